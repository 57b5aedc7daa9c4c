/* One sample of a shard, to one record. Whatever goes wrong costs that sample alone. */
#pragma once

#include "extract/media.h"
#include "field/image.h"
#include "shard/shard.h"
#include "tool/shardcat.h"

/* A shard's source, open for as long as any sample has bytes left in it. */
typedef struct {
    atomic_int holders;
    bool is_spool; /* of a shuffle buffer */
    dc_source source;
} dc_open_shard;

/* Takes over the source, which may not have `opened`, and gives `shard` its archive. The caller closes that,
 * and then releases the source. */
dc_open_shard *dc_open_shard_new(dc_source *source, bool opened, const dc_task *task, dc_shard *shard,
                                 dc_error *err);
dc_open_shard *dc_open_shard_hold(dc_open_shard *shard);
void dc_open_shard_release(dc_open_shard *shard);

typedef struct {
    dc_task *task;
    const dc_shardcat_options *options;
    const dc_input *input;
    dc_open_shard *origin; /* held; may be NULL */
    dc_shard_sample sample;
    uint64_t position;
    size_t shard_number; /* in its pass */
    float progress;
    bool is_remnant;  /* it ends a salvaged shard, whose own warning will do if nothing of it can be read */
    bool only_checks; /* pictures, video and audio are decoded, and left out of the record */
} dc_sample_job;

void dc_sample_job_free(dc_sample_job *sample);
/* Reads in the bytes that are still in the shard, and lets go of it. A failure becomes the sample's flaw. */
void dc_sample_job_detach(dc_sample_job *sample);
/* Moves the bytes that it has in memory to `spool`, which it then holds. */
bool dc_sample_job_spill(dc_sample_job *sample, dc_open_shard *spool, dc_error *err);
/* Takes over a dc_sample_job. */
dc_job_function dc_decode_sample;
/* Decodes it only to learn whether that works. */
bool dc_try_sample(dc_job *job, dc_sample_job *sample, dc_error *err);

typedef struct {
    dc_media_scratch media; /* first, since a video borrows a scratch as this */
    dc_image_reader reader;
    dc_buffer stored, inflated, handled, text;
} dc_sample_scratch;

void dc_sample_scratch_free(void *scratch);

/* The options for pictures under an image spec, and whether they then have no channel axis. Unless the spec
 * is `alone` in its run, one for bytes leaves out the normalising that other fields may want. */
bool dc_options_for_spec(const dc_pixel_options *given, int spec, bool alone, dc_pixel_options *options,
                         bool *bare, dc_error *err);

/* Between sample.c and sample_media.c */

/* What the first picture and the first video of a sample have chosen for the rest. */
typedef struct {
    dc_framing framing;
    dc_clips clips;
    dc_ratio *times; /* of their frames */
} dc_sample_choices;

/* A member on its way into a record. */
typedef struct {
    dc_job *job;
    const dc_sample_job *sample;
    dc_sample_scratch *scratch;
    dc_record *record;
    const char *field;  /* in the record */
    const char *stored; /* its field in the shard */
    const uint8_t *bytes;
    size_t size;
    dc_error *damage; /* of the sample; NULL unless it is salvaged */
    dc_sample_choices *choices;
} dc_member_job;

/* Notes that the member was salvaged, if there is any `damage`. */
void dc_member_note_damage(const dc_member_job *member, const dc_error *damage);

/* Reserves memory for more of the record, within its limit. */
bool dc_member_reserve(const dc_member_job *member, size_t bytes, dc_error *err);
bool dc_add_picture_member(const dc_member_job *member, const dc_member_decoder *decoder, dc_error *err);
bool dc_add_media_member(const dc_member_job *member, bool audio_alone, dc_error *err);
