/* A WebDataset shard: an archive whose neighbouring members with one key make a sample. */
#pragma once

#include "field/subject.h"
#include "input/inputs.h"
#include "shard/roll.h"
#include "shard/sample.h"

typedef struct {
    const char *fields; /* with commas: those whose bytes are wanted; NULL for all */
    bool names_only;    /* none are */
    bool may_leave;     /* large members may be left in the source */
    bool salvage; /* damage is noted in the samples that it touches and in the shard, and reading goes on */
    dc_sample_place *place;  /* if set, gets where the sample lies, for as long as the sample lasts */
    dc_member_filter filter; /* if it has an expression, the members that it reads are wanted as well */
} dc_shard_request;

bool dc_shard_request_wants(const dc_shard_request *request, const char *field);

typedef struct {
    dc_shard_file *file;
    dc_archive *archive;
    size_t count;     /* of samples so far */
    dc_member member; /* read ahead: it starts the next sample */
    bool begun, has_member;
    uint64_t *seen; /* a hash table of the keys' hashes */
    size_t seen_count, seen_capacity;
    dc_error damage; /* the first to the archive itself, if it has been salvaged */
    dc_error gap;    /* what came before `member` */
    dc_roll roll;
} dc_shard;

/* Takes over the source, even one that has not `opened`. The shard must be closed even after a failure. */
bool dc_shard_open(dc_shard *shard, dc_source *source, bool opened, const dc_limits *limits, dc_error *err);
/* The same for an input. If an index named it, it must match that, and gives only the samples listed there.
 */
bool dc_shard_open_input(dc_shard *shard, const dc_inputs *inputs, const dc_input *input,
                         const atomic_bool *stop, const dc_limits *limits, dc_error *err);
/* Fills an empty sample. *found is false at the end. A sample comes out only once what follows it has shown
 * it to be whole; a failure is the shard's, and ends it. */
bool dc_shard_next(dc_shard *shard, const dc_shard_request *request, dc_shard_sample *sample, bool *found,
                   dc_error *err);
void dc_shard_close(dc_shard *shard);
