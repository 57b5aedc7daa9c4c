/* Whose turn it is at each position, among inputs with weights. Item k of an input falls due at the time
 * (k + u) / share, with u drawn from 0 to 1, and the items go by time. So no input strays from its share by
 * as many items as there are inputs, there is no period for a part to fall in with, and any position is found
 * without going through those before it. */
#pragma once

#include "base/buffer.h"
#include "base/rng.h"

typedef DC_VECTOR(double) dc_weights; /* none below 0, and some above */

typedef struct {
    double share; /* of 1 */
    dc_rng rng;
    uint64_t taken; /* items so far */
    double due;     /* the time of the next */
} dc_ingredient;

/* For one thread at a time. */
typedef struct {
    dc_ingredient *inputs;
    size_t count;
    uint64_t position; /* of the next item */
} dc_mixture;

bool dc_mixture_open(dc_mixture *mixture, const dc_weights *weights, dc_rng rng, dc_error *err);
/* The input at `position`. *taken is how many of its items come before. */
size_t dc_mixture_at(dc_mixture *mixture, uint64_t position, uint64_t *taken);
void dc_mixture_free(dc_mixture *mixture);
