/* The shuffle buffer for samples. They wait with their bytes still in their shards, for the workers to read;
 * where too many shards would stay open, in memory; and where that would be too much, in a spool. */
#pragma once

#include "input/order.h"
#include "shard/sample.h"

/* Zeroed to begin with, but for the first three. */
typedef struct {
    dc_shuffler shuffler;
    size_t memory;
    const dc_limits *limits;
    size_t held_bytes;
    dc_shard_file *spool; /* the caller releases the last */
    size_t spilled;       /* samples, in that */
    size_t ended;         /* shards */
} dc_sample_buffer;

/* Takes `in`, unless it fails. *out is one of those held once the buffer is full; else NULL. */
bool dc_sample_buffer_put(dc_sample_buffer *buffer, dc_shard_sample *in, dc_shard_sample **out,
                          dc_error *err);
/* Those that are left, one by one, and then NULL. */
dc_shard_sample *dc_sample_buffer_drain(dc_sample_buffer *buffer);
/* After each shard: lets go of those that ended well before it. `file` is NULL if it did not open. */
void dc_sample_buffer_end_shard(dc_sample_buffer *buffer, dc_shard_file *file);
