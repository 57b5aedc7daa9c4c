/* Any sample of a run's indexes, by its number among them all, for any thread. Only so many shards stay open.
 */
#pragma once

#include "run/feed.h"

typedef struct dc_sample_store dc_sample_store;

/* Also opens the run's schedule. Indexes that are to be shuffled and lack their places are scanned. */
dc_sample_store *dc_store_open(dc_run *run, dc_shard_request request, dc_error *err);
void dc_store_close(dc_sample_store *store); /* which may be NULL */

/* The shard that has a sample, and which of its listed samples that is. */
const dc_input *dc_store_find(const dc_sample_store *store, uint64_t item, int64_t *sample);
/* Whether the shard's samples can be reached without going through those before them. */
bool dc_store_can_reach(const dc_input *shard);
/* How many samples may wait, each holding its shard open. */
size_t dc_store_most_waiting(const dc_sample_store *store);

/* Is told a sample's size before it is read, and may wait. The first member of its own struct. */
typedef struct dc_gate {
    void (*pass)(struct dc_gate *gate, size_t bytes);
} dc_gate;

/* The sample of a turn's task. A failure is its shard's, and is the task's `end_error`. NULL if memory ran
 * out, which stops the run. `gate` may be NULL. */
dc_pending *dc_store_read(dc_sample_store *store, const dc_task *task, dc_gate *gate);
