/* The samples of one shard, from its front. A compressed or remote shard is read ahead by a thread of its
 * own, so that several inflate at once, and the next is on its way while this one is read. Those threads are
 * not the pool's, since they wait for their reader, which is. */
#pragma once

#include "run/run.h"

#define DC_MOST_AHEAD 8

/* A sample on its way to a job. */
typedef struct dc_pending {
    dc_shard_sample sample;
    dc_task task; /* its `done` starts as the share of the shard that has been read */
    struct dc_pending *next;
} dc_pending;

void dc_pending_free(dc_pending *pending); /* which may be NULL */
/* Has a job do its task, and free it. */
void dc_pending_spawn(dc_job *job, dc_pending *pending);

typedef struct dc_feed dc_feed;

/* Makes the feeds of a series of shards. Zeroed to begin with, but for those above the gap. */
typedef struct {
    dc_run *run;
    dc_shard_request request;
    const atomic_bool *stop;
    size_t at_once; /* feeds that the run reads by turns */

    dc_feed *ahead[DC_MOST_AHEAD];
    size_t ahead_count;
} dc_feeder;

/* Starts on the shard that is to follow those ahead. False if there is no use in that yet. */
bool dc_feeder_expect(dc_feeder *feeder, const dc_input *input);
/* The shard's feed, whether or not it was expected. NULL if memory ran out, which stops the run. */
dc_feed *dc_feeder_take(dc_feeder *feeder, const dc_input *input);
void dc_feeder_close(dc_feeder *feeder);

/* Lets it read ahead before its first sample is asked for. */
void dc_feed_start(dc_feed *feed);
/* The next sample, or NULL after the last. If it `is_skipped` it may lack its bytes. */
dc_pending *dc_feed_next(dc_feed *feed, bool is_skipped);
/* After the last: the shard, and why it ended early, if err->fault is set. */
dc_shard *dc_feed_outcome(dc_feed *feed, dc_error *err);
void dc_feed_close(dc_feed *feed); /* which may be NULL */
