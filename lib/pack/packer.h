/* Samples into shards, one after another: each shard appears whole, and one that is already right stays. */
#pragma once

#include "io/update.h"
#include "pack/shard_set.h"

/* A member on its way to a shard. */
typedef struct {
    const char *name;
    size_t size;
    const void *bytes;     /* or NULL: */
    const dc_entry *entry; /* it is too large to hold, and is copied from where it lies */
    bool ends_sample;
    int64_t label; /* for Paddle */
} dc_piece;

/* Zeroed to begin with, but for those above the gap. */
typedef struct {
    dc_shard_set *shard_set;
    dc_catalog *catalog;
    int64_t max_count; /* 0 for no limit, in both */
    size_t max_bytes;
    void (*written)(void *context, const char *path);
    void *context;
    int workers; /* that compress */

    const char *path; /* of the latest shard, which any failure is about */
    int64_t shards;   /* finished */
    int64_t count;    /* samples in the open shard; 0 if none is open */
    size_t bytes;     /* the most that it will take */
    dc_update file;
    dc_archive_writer *archive;
    dc_buffer labels, block;
    dc_entry_reader reader;
} dc_packer;

/* Takes the pieces of one sample. After a failure it can only be closed. */
bool dc_packer_put(dc_packer *packer, const dc_piece *pieces, size_t count, dc_error *err);
/* The first writes the end of the open shard, and the second gives it its name. */
bool dc_packer_end_shard(dc_packer *packer, dc_error *err);
bool dc_packer_commit_shard(dc_packer *packer, dc_error *err);
void dc_packer_close(dc_packer *packer);
