/* Still pictures in the formats that FFmpeg decodes. */
#ifndef DC_AV_STILL_H
#define DC_AV_STILL_H

#include "av/frame.h"

/* The name of FFmpeg's decoder for a file that starts with these bytes, or NULL in *name if it has none. */
bool dc_still_identify(const uint8_t *bytes, size_t size, const char **name, dc_error *err);

typedef struct {
    const char *decoder;
    const uint8_t *bytes;
    size_t size;
    const dc_limits *limits;
    uint32_t clear; /* the ARGB of a GIF's transparent pixels */
} dc_still;

/* The first picture, which the caller frees. */
dc_frame *dc_still_decode(const dc_still *still, dc_error *err);
/* Whether it has a palette, and nothing in that is transparent. */
bool dc_frame_has_opaque_palette(const dc_frame *frame);

#endif
