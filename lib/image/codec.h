/* Inside image/: what a format provides, and what it is given. */
#pragma once

#include "image/image.h"

#define DC_SIGNATURE_BYTES 64
#define DC_IMAGE_CODECS 6

typedef struct {
    /* `head` has the file's first bytes, and zeros past its end. NULL in the last codec, which takes any. */
    bool (*matches)(const uint8_t head[DC_SIGNATURE_BYTES]);
    /* Fills in image->info. `state` is the codec's own: zeroed once, then kept from picture to picture. */
    bool (*open)(dc_image *image, void *state, dc_error *err);
    /* picture->format is the one that `open` gave, with its shrink. */
    bool (*decode)(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err);
    /* Optional. After `decode` has found damage: all of the picture, with a filler for what is lost. */
    bool (*salvage)(dc_image *image, void *state, dc_picture *picture, dc_error *err);
    size_t state_bytes;
    void (*free_state)(void *state); /* optional */
} dc_image_codec;

extern const dc_image_codec dc_jpeg_codec, dc_png_codec, dc_webp_codec, dc_avif_codec, dc_tiff_codec,
    dc_other_codec;

struct dc_image {
    dc_source *source;
    const char *name;
    dc_image_use use;
    const dc_limits *limits;
    uint8_t head[DC_SIGNATURE_BYTES];
    dc_image_info info;
    dc_error *damage; /* NULL unless it salvages */
    dc_error unread;  /* why dc_image_read first failed */

    size_t codec;
    void *states[DC_IMAGE_CODECS];
    dc_source loaded;
    size_t padding; /* of `loaded` */
    dc_buffer file, pixels;
};

/* Makes image->source a source in memory, if it is not one yet. */
bool dc_image_load(dc_image *image, dc_error *err);
/* Where the loaded file ends, less the zeros that stand for the rest of a stopped download. */
int64_t dc_image_data_end(const dc_image *image);
/* Lengthens the file with zeros, for a decoder that gives nothing of a short one. It grows by steps, each
 * several times the last, and *grown is false once there is no sense in more. */
bool dc_image_pad(dc_image *image, bool *grown, dc_error *err);
/* How many of these bytes the source has. A failure to read looks like its end; but whatever the codec makes
 * of that, the failure is what is reported. */
size_t dc_image_read(dc_image *image, int64_t offset, void *into, size_t size);
/* Whether it has them all. */
bool dc_image_peek(dc_image *image, int64_t offset, void *into, size_t size);
bool dc_image_fail_cut(const dc_image *image, dc_error *err);
/* Makes info.format a plain one, and keeps its orientation. */
bool dc_image_describe(dc_image *image, int64_t width, int64_t height, int channels, dc_dtype type,
                       dc_error *err);
/* Memory for all of such a picture, to which it is pointed. */
uint8_t *dc_image_pixels(dc_image *image, dc_picture *picture, dc_error *err);

/* The orientation in an Exif block, which starts with a TIFF header or "Exif". A broken block has none. */
int dc_exif_orientation(const uint8_t *block, size_t size);
/* The same from a part of the source. */
int dc_image_exif_at(dc_image *image, int64_t offset, size_t size);
int dc_orientation_of_tag(unsigned tag);

/* False for a file that is cut where this decoder of FFmpeg's would not notice. */
bool dc_still_is_whole(const char *decoder, const uint8_t *file, size_t size);

void dc_jpeg_put_version(dc_buffer *out);
void dc_png_put_version(dc_buffer *out);
