/* Inside image/: what a format provides, and what it is given. */
#pragma once

#include "image/icc.h"
#include "image/image.h"

#define DC_SIGNATURE_BYTES 64
#define DC_IMAGE_CODECS 8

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
    /* Optional. After `open`: whether the file has an ICC profile, of which it appends what can be read. */
    bool (*profile)(dc_image *image, void *state, dc_buffer *out);
} dc_image_codec;

extern const dc_image_codec dc_jpeg_codec, dc_png_codec, dc_webp_codec, dc_avif_codec, dc_heif_codec,
    dc_tiff_codec, dc_radiance_codec, dc_other_codec;

struct dc_image {
    dc_source *source;
    const char *name;
    dc_image_use use;
    const dc_limits *limits;
    uint8_t head[DC_SIGNATURE_BYTES];
    dc_image_info info;
    dc_error *damage; /* NULL unless it salvages */
    bool salvaged;    /* the codec has salvaged by itself, in `open` or `decode` */
    dc_error unread;  /* why dc_image_read first failed */

    size_t codec;
    void *states[DC_IMAGE_CODECS];
    dc_source loaded;
    size_t padding; /* of `loaded` */
    dc_buffer file, pixels;

    bool uses_profiles;
    bool inverted_inks; /* 0 is full ink */
    dc_icc *icc;
    dc_buffer profile;
    dc_format unconverted; /* what the codec gives, if it is then converted to sRGB; otherwise zeros */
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
/* Appends as many of them as there are. */
void dc_image_append(dc_image *image, int64_t offset, size_t size, dc_buffer *out);
/* Whether the file is ISO media with one of these brands, which are separated by spaces. */
bool dc_has_brand(const uint8_t head[DC_SIGNATURE_BYTES], const char *brands);
bool dc_image_fail_cut(const dc_image *image, dc_error *err);
/* Makes info.format a plain one, and keeps its orientation. */
bool dc_image_describe(dc_image *image, int64_t width, int64_t height, int channels, dc_dtype type,
                       dc_error *err);
/* Memory for all of such a picture, to which it is pointed. */
uint8_t *dc_image_pixels(dc_image *image, dc_picture *picture, dc_error *err);

/* Of a picture's types: U8, U16 or F32. Integers are rounded down. */
static inline void dc_set_sample(dc_dtype type, void *samples, size_t index, double value)
{
    if (type == DC_F32)
        ((float *)samples)[index] = (float)value;
    else if (type == DC_U16)
        ((uint16_t *)samples)[index] = (uint16_t)value;
    else
        ((uint8_t *)samples)[index] = (uint8_t)value;
}

/* Takes alpha back out of the colours of a whole picture. */
void dc_unpremultiply(const dc_picture *picture);

/* The value of the orientation tag in an Exif block, which starts with a TIFF header or "Exif"; or 0. */
unsigned dc_exif_tag(const uint8_t *block, size_t size);
/* The same from a part of the source. */
unsigned dc_image_exif_at(dc_image *image, int64_t offset, size_t size);
int dc_orientation_of_tag(unsigned tag);
/* An orientation that is followed by a mirroring, or by quarter turns anticlockwise. */
int dc_then_mirror(int orientation, bool left_and_right);
int dc_then_turn(int orientation, int quarters);

void dc_jpeg_put_version(dc_buffer *out);
void dc_png_put_version(dc_buffer *out);
