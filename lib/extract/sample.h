/* One sample of a shard, to one record. Whatever goes wrong costs that sample alone. */
#pragma once

#include "extract/media.h"
#include "field/decoders.h"

typedef struct {
    const char *only, *select, *require; /* fields, with commas */
    bool raw;
    dc_suffix_rules as, handlers, renamings;
    int image_spec; /* -1 for none */
    dc_pixel_options pixels;
    dc_sampling sampling; /* its sampler is -1 to take every frame */
    dc_audio_options audio;
} dc_sample_options;

/* Emits the record of the task's sample. `options` is a dc_sample_options. */
bool dc_decode_sample(dc_job *job, dc_task *task, const void *options, dc_error *err);

/* What an audit does with pictures, video and audio, instead of putting them in the record. */
typedef struct {
    bool (*picture)(dc_image_reader *reader, dc_error *err);
    bool (*media)(dc_job *job, dc_task *task, const dc_media_request *request, bool needs_audio,
                  dc_error *err);
} dc_member_checks;

/* Decodes the task's sample only to learn whether that works. */
bool dc_try_sample(dc_job *job, dc_task *task, const dc_sample_options *options,
                   const dc_member_checks *checks, dc_error *err);

/* Changes one view's options for pictures under an image spec. Unless the spec is `alone` in its run, one for
 * bytes leaves out the normalising that other fields may want. */
bool dc_options_for_spec(dc_pixel_options *options, int spec, bool alone, dc_error *err);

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
    dc_task *task;
    const dc_sample_options *options;
    const dc_member_checks *checks; /* NULL but in an audit */
    dc_scratch *scratch;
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
