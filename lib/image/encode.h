/* Pictures to JPEG and PNG. */
#pragma once

#include "base/buffer.h"
#include "pixel/picture.h"

#define DC_USUAL_QUALITY 75
#define DC_USUAL_COMPRESSION 6

enum { DC_JPEG, DC_PNG };

extern const char *const dc_encoding_names[];

typedef struct {
    int format;
    int quality;     /* of JPEG, 1 to 100 */
    int compression; /* of PNG, 0 to 9 */
} dc_encoding;

/* Rows of whole pixels with no gaps: gray or RGB, and alpha if the channels are even. */
typedef struct {
    const uint8_t *pixels;
    int width, height, channels;
    int bytes;          /* in a sample: 1, or for PNG also 2 */
    dc_palette palette; /* for PNG, if the one channel holds its indices */
} dc_raster;

/* One thread's compressors, kept from picture to picture. Zeroed to begin with. */
typedef struct {
    struct dc_jpeg_encoder *jpeg;
    struct libdeflate_compressor *deflater;
    int level;
    dc_buffer filtered, rows;
} dc_encoder;

/* The format that a file's name asks for, or -1. */
int dc_encoding_for_name(const char *name);

/* Each appends a whole file to `out`. */
bool dc_encode(dc_encoder *encoder, const dc_encoding *encoding, const dc_raster *raster, dc_buffer *out,
               dc_error *err);
bool dc_encode_png(dc_encoder *encoder, int level, const dc_raster *raster, dc_buffer *out, dc_error *err);
void dc_encoder_free(dc_encoder *encoder);
