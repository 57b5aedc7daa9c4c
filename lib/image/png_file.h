/* A PNG's header, and the two ways to its pixels. Both give samples of 8 or 16 bits, with a palette looked up
 * and tRNS made into alpha unless the stored channels are wanted. */
#pragma once

#include "image/codec.h"

#define DC_PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

enum { DC_PNG_PALETTE = 1, DC_PNG_COLOR = 2, DC_PNG_ALPHA = 4 }; /* the bits of a colour type */

typedef struct {
    int depth, color_type;
    bool interlaced, has_trns;
    uint8_t palette[256][4];
    int palette_size;
    int64_t first_idat;

    struct libdeflate_decompressor *inflater;
    dc_buffer deflated, indices;
} dc_png;

/* Through libpng, which takes every kind. */
bool dc_png_decode_any(dc_image *image, const dc_png *png, dc_picture *picture, dc_error *err);
/* The same as far as the rows can be made out, whatever the checksums say. The rest is zeros. */
bool dc_png_salvage(dc_image *image, void *png, dc_picture *picture, dc_error *err);
