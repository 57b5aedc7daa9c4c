/* A WebDataset shard: an archive whose neighbouring members with one key make a sample. */
#pragma once

#include "archive/archive.h"

typedef struct {
    size_t field; /* where its name is in the sample's text */
    size_t size;
    int64_t place; /* of its bytes, in the sample's data or else in the source */
    enum { DC_PART_IN_SAMPLE, DC_PART_IN_SOURCE, DC_PART_UNREAD } where;
    bool spoilt; /* its bytes are cut short, or fail their checksum */
} dc_sample_part;

/* Zeroed to begin with. */
typedef struct {
    dc_buffer text; /* its key, then its fields, each ending with NUL */
    dc_buffer data;
    DC_VECTOR(dc_sample_part) parts;
    int64_t offset;  /* of its first member's bytes, in the archive */
    dc_error flaw;   /* if set, the sample is bad, and this names the field */
    dc_error damage; /* if set, it was salvaged, and may lack members */
    bool returning;  /* its key has been seen before in this shard */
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

typedef struct {
    const char *fields; /* with commas: those whose bytes are wanted; NULL for all */
    bool names_only;    /* none are */
    bool may_leave;     /* large members may be left in the source, which the caller will keep open */
    bool salvage; /* damage is noted in the samples that it touches and in the shard, and reading goes on */
} dc_shard_request;

/* Zeroed to begin with, but for the archive. */
typedef struct {
    dc_archive *archive;
    dc_member member; /* read ahead: it starts the next sample */
    bool begun, has_member;
    uint64_t *seen; /* a hash table of the keys' hashes */
    size_t seen_count, seen_capacity;
    dc_error damage; /* the first to the archive itself, if it has been salvaged */
    dc_error gap;    /* what came before `member` */
} dc_shard;

/* Fills an empty sample. *found is false at the end. A sample comes out only once what follows it has shown
 * it to be whole; a failure is the shard's, and ends it. */
bool dc_shard_next(dc_shard *shard, const dc_shard_request *request, dc_shard_sample *sample, bool *found,
                   dc_error *err);
void dc_shard_close(dc_shard *shard); /* and its archive */
