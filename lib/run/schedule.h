/* Which item a run takes at each of its turns, and at what position. An item is a file, or a sample of an
 * index. All of it is arithmetic, so any turn costs the same to reach. */
#pragma once

#include "run/options.h"

typedef struct {
    uint64_t position, epoch;
    uint64_t item;  /* counted through the list of inputs */
    size_t operand; /* of the command line, under --weights */
    bool is_stand_in;
    uint64_t first_copy, end_copy; /* those of its records that are wanted, which may be none */
    bool ends_pass;
} dc_turn;

typedef struct {
    const dc_order_options *options; /* NULL until it has been opened */
    dc_order *files;                 /* which permutes the list, unless the items are samples or are mixed */
    uint64_t seed;
    uint64_t *bounds; /* of the items of each operand under --weights; else of all */
    size_t operands;
    dc_mixture mixture;
    pthread_mutex_t lock; /* for that */

    uint64_t part, parts, batch, copies;
    uint64_t items, own; /* in an epoch, and in this part of one */
    uint64_t records;    /* that an even part has yet to give */
    uint64_t steps;      /* that this run gives of those */
    uint64_t turns;      /* UINT64_MAX without end */
    uint64_t pass;       /* turns in which every item has had its chance */
} dc_schedule;

/* `starts` has the number of each input's first sample, and then their total; NULL if each input is an item.
 */
bool dc_schedule_open(dc_schedule *schedule, const dc_run_options *options, dc_order *order,
                      const uint64_t *starts, dc_error *err);
/* For any thread. */
dc_turn dc_schedule_turn(dc_schedule *schedule, uint64_t number);
/* Whether --skip or --steps took some of the pass that ends with that turn. */
bool dc_schedule_pass_is_partial(const dc_schedule *schedule, uint64_t number);
/* The candidates to stand in at a turn, from `attempt` 0. They depend on its position and epoch alone. False
 * once every item of its operand has been offered. */
bool dc_schedule_stand_in(const dc_schedule *schedule, const dc_turn *turn, uint64_t attempt,
                          dc_turn *stand_in);
void dc_schedule_free(dc_schedule *schedule);

/* The turns that --weights draws. */
bool dc_mixture_for(dc_mixture *mixture, const dc_order_options *options, uint64_t seed, dc_error *err);
