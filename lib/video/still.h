/* Still pictures in the formats that FFmpeg decodes. */
#pragma once

#include "video/frame.h"

/* The name of FFmpeg's decoder for a file that starts with these bytes, or NULL in *name if it has none. */
bool dc_still_identify(const uint8_t *bytes, size_t size, const char **name, dc_error *err);

typedef struct {
    const char *decoder;
    const uint8_t *bytes;
    size_t size;
    const dc_limits *limits;
    uint32_t clear;      /* the ARGB of a GIF's transparent pixels */
    bool gray_and_alpha; /* a TGA's 16 bits are, which FFmpeg takes for a colour */
    bool lenient;        /* a picture will do even if the decoder complains of it */
} dc_still;

/* The first picture, which the caller frees. */
dc_frame *dc_still_decode(const dc_still *still, dc_error *err);
/* As dc_frame_picture, but floats stay floats, and a palette gives alpha and colour only if it holds any. */
bool dc_still_picture(const dc_frame *frame, dc_unpacker *unpacker, dc_picture *picture, dc_error *err);
/* Whether the decoder gave it an ICC profile, which is appended. */
bool dc_still_profile(const dc_frame *frame, dc_buffer *out);
