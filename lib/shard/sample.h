/* One sample of a shard: its key, its fields, and where their bytes lie. */
#pragma once

#include "base/limits.h"
#include "io/source.h"

/* A shard's source, or a shuffle buffer's spool, open for as long as any sample has bytes left in it. */
typedef struct {
    atomic_int holders;
    bool is_spool;
    size_t ended; /* for a shuffle buffer: how many shards had been read once this was; 0 until then */
    dc_source source;
} dc_shard_file;

dc_shard_file *dc_shard_file_hold(dc_shard_file *file);
void dc_shard_file_release(dc_shard_file *file);

typedef struct {
    size_t field; /* where its name is in the sample's text */
    size_t size;
    int64_t place; /* of its bytes, in the sample's data or else in its file */
    enum { DC_PART_IN_SAMPLE, DC_PART_IN_SOURCE, DC_PART_UNREAD } where;
    bool spoilt; /* its bytes are cut short, or fail their checksum */
} dc_sample_part;

/* Zeroed to begin with. */
typedef struct {
    dc_buffer text; /* its key, then its fields, each ending with NUL */
    dc_buffer data;
    DC_VECTOR(dc_sample_part) parts;
    dc_shard_file *file; /* held; NULL if no part is in it */
    int64_t offset;      /* of its first member's bytes, in the archive */
    dc_error flaw;       /* if set, the sample is bad, and this names the field */
    dc_error damage;     /* if set, it was salvaged, and may lack members */
    bool returning;      /* its key has been seen before in this shard */
    bool is_remnant; /* it ends a salvaged shard, whose own warning will do if nothing of it can be read */
} dc_shard_sample;

static inline const char *dc_sample_key(const dc_shard_sample *sample)
{
    return (const char *)sample->text.data;
}

static inline const char *dc_sample_field(const dc_shard_sample *sample, size_t part)
{
    return (const char *)sample->text.data + sample->parts.at[part].field;
}

void dc_shard_sample_free(dc_shard_sample *sample);
/* `into` may be NULL, for memory that could not be had. */
bool dc_sample_read(const dc_shard_sample *sample, const dc_sample_part *part, void *into, dc_error *err);
/* Reads in the bytes that are still in its file, and lets go of that. A failure becomes the sample's flaw. */
void dc_sample_detach(dc_shard_sample *sample, const dc_limits *limits);
/* Moves the bytes that it has in memory to `spool`, which it then holds. */
bool dc_sample_spill(dc_shard_sample *sample, dc_shard_file *spool, dc_error *err);
