/* A PNG's header, and the two ways to its pixels. Both give samples of 8 or 16 bits, with a palette looked up
 * and tRNS made into alpha unless the stored channels are wanted. */
#pragma once

#include "image/codec.h"

#define DC_PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

enum { DC_PNG_PALETTE = 1, DC_PNG_COLOR = 2, DC_PNG_ALPHA = 4 }; /* the bits of a colour type */

typedef struct {
    int64_t start, end; /* of its contents, and of all of it; 0 if there is no such chunk */
    size_t length;
    char type[5];
} dc_png_chunk;

typedef struct {
    int depth, color_type;
    bool interlaced, has_trns;
    uint8_t palette[256][4];
    int palette_size;
    int64_t first_idat;

    dc_png_chunk exif, hex_exif, xmp, profile;
    struct libdeflate_decompressor *inflater;
    dc_buffer deflated, indices, text;
} dc_png;

/* Through libpng, which takes every kind. */
bool dc_png_decode_any(dc_image *image, const dc_png *png, dc_picture *picture, dc_error *err);
/* The same as far as the rows can be made out, whatever the checksums say. The rest is zeros. */
bool dc_png_salvage(dc_image *image, void *png, dc_picture *picture, dc_error *err);

/* Notes a chunk of text, if it may hold an orientation. */
void dc_png_note_text(dc_image *image, dc_png *png, const dc_png_chunk *chunk);
/* Sets the picture's orientation. As in Pillow, Exif's own chunk comes first, and XMP last. */
bool dc_png_find_orientation(dc_image *image, dc_png *png, dc_error *err);
bool dc_png_profile(dc_image *image, void *png, dc_buffer *out);
