/* The parts of a JPEG file, for what libjpeg does not tell or does not decode. */
#pragma once

#include "image/codec.h"
#include "video/still.h"

typedef struct {
    int marker;
    int64_t start, end; /* of its contents */
} dc_jpeg_segment;

/* Moves on to the next segment, past a scan's data or stray bytes. A zeroed one stands before the first. */
bool dc_jpeg_next_segment(dc_image *image, dc_jpeg_segment *segment);
bool dc_jpeg_profile(dc_image *image, void *state, dc_buffer *out);

/* Lossless JPEG, and JPEG of more than 8 bits, through FFmpeg. Zeroed to begin with. */
typedef struct {
    int bits;
    bool in_low_bits; /* as FFmpeg gives them; otherwise they are the top ones */
    dc_frame *frame;
    dc_unpacker unpacker;
    dc_picture picture;
} dc_rare_jpeg;

/* Whether the file is one. If so, it sets the size and the stored channels and bits. */
bool dc_rare_jpeg_identify(dc_image *image, dc_rare_jpeg *jpeg);
/* Decodes it, unless only the header is wanted. */
bool dc_rare_jpeg_open(dc_image *image, dc_rare_jpeg *jpeg, dc_error *err);
void dc_rare_jpeg_free(dc_rare_jpeg *jpeg);
