/* The order of an epoch. It depends on the seed and the epoch alone, so a run can be repeated and resumed. */
#ifndef DC_INPUT_ORDER_H
#define DC_INPUT_ORDER_H

#include "base/draw.h"
#include "input/inputs.h"

typedef struct {
    bool shuffle;
    int64_t epoch;
    bool resumes;
    int64_t skip;
} dc_order_options;

/* Whether records state their position. */
static inline bool dc_order_has_positions(const dc_order_options *order)
{
    return order->shuffle || order->resumes;
}

/* Permutes a list of all the inputs, then keeps one part of it. */
void dc_shuffle_inputs(dc_inputs *inputs, dc_draw draw, dc_part part);

/* Mixes a sequence too long to permute, through a buffer. Zeroed to begin with, but for the first two. */
typedef struct {
    size_t size;
    dc_draw draw;
    DC_VECTOR(void *) held;
} dc_shuffler;

/* Takes `in`, and gives back one of those held once the buffer is full; else NULL. False if memory ran out.
 */
bool dc_shuffler_put(dc_shuffler *shuffler, void *in, void **out);
/* Those that are left, one by one. With the last it gives NULL, and has freed itself. */
void *dc_shuffler_drain(dc_shuffler *shuffler);

#endif
