/* The order of an epoch. It depends on the seed and the epoch alone, so a run can be repeated and resumed. */
#pragma once

#include <pthread.h>

#include "base/digest.h"
#include "base/rng.h"
#include "input/inputs.h"
#include "input/mixture.h"

typedef struct {
    bool shuffle, repeat;
    int64_t epoch;
    bool resumes;
    int64_t skip;
    const char *id; /* if set, records state the order's digest, which unless this is "-" must be this */
    bool even;
    dc_part steps; /* of an even part, those to give; the first may be any */
    dc_weights weights;
    bool describe;
} dc_order_options;

/* Whether records state their position. */
static inline bool dc_order_has_positions(const dc_order_options *order)
{
    return order->shuffle || order->repeat || order->resumes || order->even;
}

/* How bare shards are shuffled. Zeros for any other shuffle. */
typedef struct {
    int64_t buffer, interleave;
} dc_mixing;

/* The inputs that one part takes in each epoch. */
typedef struct {
    const dc_inputs *inputs;
    size_t first, all; /* the stretch of the list that the parts divide */
    size_t count;      /* in an epoch */
    size_t own;        /* of those, less the lists that could not be read */

    dc_part part;
    uint64_t seed, epoch;
    size_t *places; /* in the list, as permuted for that epoch; NULL if the order is the list's */
    pthread_mutex_t lock;
} dc_order;

/* With a shuffle, all the inputs are permuted before a part is taken, which so gets others in each epoch. */
bool dc_order_open(dc_order *order, const dc_inputs *inputs, dc_part part, const dc_order_options *options,
                   uint64_t seed, dc_error *err);
/* The same for those that one of the command line's inputs came to. */
bool dc_order_open_operand(dc_order *order, const dc_inputs *inputs, size_t operand, dc_part part,
                           const dc_order_options *options, uint64_t seed, dc_error *err);
/* A digest of all that decides what a position means, but for the epoch and the part. Inputs count by the
 * last part of their names, so that data may move. `mixing` is what else a shuffle depends on. */
dc_digest dc_order_digest(const dc_order *order, const dc_weights *weights, dc_mixing mixing);
/* For any thread. A change of epoch permutes the list again. The first counts in the part, and the second in
 * the whole epoch. */
const dc_input *dc_order_input(dc_order *order, uint64_t epoch, size_t number);
const dc_input *dc_order_input_at(dc_order *order, uint64_t epoch, size_t place);
void dc_order_free(dc_order *order);

/* Mixes a sequence too long to permute, through a buffer. Zeroed to begin with, but for the first two. */
typedef struct {
    size_t size;
    dc_rng rng;
    DC_VECTOR(void *) held;
} dc_shuffler;

/* Takes `in`. *out is one of those held once the buffer is full; else NULL. False if memory ran out. */
bool dc_shuffler_put(dc_shuffler *shuffler, void *in, void **out);
/* Those that are left, one by one. With the last it gives NULL, and has freed itself. */
void *dc_shuffler_drain(dc_shuffler *shuffler);
