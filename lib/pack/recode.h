/* What packing encodes anew; and pictures through the pixel options to JPEG, PNG or PPM. */
#pragma once

#include "field/decoders.h"
#include "field/pictures.h"
#include "transcode/transcode.h"

typedef struct {
    dc_pixel_options pixels;
    bool changes_pixels;      /* some pixel option was given */
    int quality, compression; /* -1 unless given */
    dc_suffix_rules as;       /* masks, and pictures to leave as bytes */
    /* From --to: an extension for each kind, or NULL to leave that kind's format as it is */
    const char *to_picture, *to_video, *to_audio;
    dc_transcoding video, audio; /* the options are given to the first */
} dc_recoding;

/* Takes the list of --to. */
bool dc_recoding_set_formats(dc_recoding *recoding, const char *list, dc_error *err);

/* Settles the pixel options, and refuses those whose result no JPEG or PNG can hold. */
bool dc_recoding_finish(dc_recoding *recoding, dc_error *err);
bool dc_recoding_is_wanted(const dc_recoding *recoding);
/* Whether the stored member with this field is to be decoded and encoded again. */
bool dc_recodes(const dc_recoding *recoding, const char *field);
/* How it is, if it is video or audio; else NULL. */
const dc_transcoding *dc_transcodes(const dc_recoding *recoding, const char *field);

bool dc_recodes_as_mask(const dc_recoding *recoding, const char *field);

typedef struct {
    const dc_recoding *options;
    const dc_limits *limits;
    dc_scratch *scratch;
    dc_job *job;
    const dc_task *task;
    dc_box box;         /* its row's, if that has one */
    unsigned losses;    /* of video and audio */
    dc_framing framing; /* the caller starts one for each sample */
} dc_recoder;

/* Each fills in scratch->encoded: with the format of --to; without that, with a JPEG if the field says so,
 * and else with a PNG. *extension is then what the field lacks to say so, as for dc_member_name. The first
 * takes a stored member, which stays gzip if it was. */
bool dc_recode_member(dc_recoder *recoder, const char *field, const void *bytes, size_t size,
                      const char **extension, dc_error *err);
bool dc_encode_picture(dc_recoder *recoder, dc_span field, const dc_pictures *pictures,
                       const char **extension, dc_error *err);
/* Compresses scratch->encoded. */
bool dc_recoder_gzip(dc_recoder *recoder, dc_error *err);
