/* The source that makes a task of each sample of the shards. One job reads them one after another, since
 * positions and the shuffle run on across them. */
#pragma once

#include "field/unmatched.h"
#include "run/run.h"
#include "shard/shard.h"

typedef struct {
    dc_task_source source;
    const char *fields;     /* as for dc_shard_request */
    dc_unmatched unmatched; /* sees every field, and is reported after the first whole pass */
    dc_task whole;
} dc_sample_source;

dc_sample_source dc_sample_source_of(const char *fields, int64_t buffer);

/* Warns if the sample's key has come before. */
void dc_warn_of_returning(dc_job *job, dc_task *task, const dc_input *shard, const dc_shard_sample *sample);
