/* The source that makes a task of each sample of the shards. One job hands them out, since positions and the
 * shuffle run on across shards. If every input is an index it follows the schedule, in index_source.c;
 * otherwise it walks through the shards, in walk.c. */
#pragma once

#include "field/unmatched.h"
#include "run/feed.h"

typedef struct {
    dc_task_source source;
    const char *fields;        /* as for dc_shard_request */
    const dc_suffix_rules *as; /* for --where; may be NULL */
    dc_unmatched unmatched;    /* sees every field, and is reported after the first whole pass */
    bool has_seen;             /* any */
    dc_task whole;
    struct dc_sample_store *store; /* of the indexes */
} dc_sample_source;

/* Zeros in `mixing` stand for the defaults. */
dc_sample_source dc_sample_source_of(const char *fields, dc_mixing mixing);
void dc_sample_source_free(dc_sample_source *source);

/* Warns if the sample's key has come before. */
void dc_warn_of_returning(dc_job *job, dc_task *task, const dc_input *shard, const dc_shard_sample *sample);

/* Inside run/ */

dc_shard_request dc_sample_source_request(const dc_sample_source *source, const dc_run *run);
/* Each sample goes by this on its way to a job. */
void dc_sample_source_see(dc_job *job, dc_sample_source *source, const dc_pending *pending);
void dc_sample_source_end_pass(dc_job *job, dc_sample_source *source, bool is_partial);
/* For a shard that cannot be read to its end. If that must end the run, it does, and this is false. */
bool dc_sample_source_survives(dc_job *job, dc_sample_source *source, const dc_input *shard, bool is_skipping,
                               const dc_error *cause);

void dc_walk_shards(dc_job *job, dc_sample_source *source, dc_run *run);
void dc_follow_schedule(dc_job *job, dc_sample_source *source, dc_run *run);
