/* A decoded picture as its decoder holds it: what the pixel pipeline reads. */
#pragma once

#include "base/dtype.h"
#include "base/ratio.h"

/* From stored to upright: mirror the stored axes, then swap them. */
enum { DC_MIRROR_X = 1, DC_MIRROR_Y = 2, DC_TRANSPOSE = 4 };

typedef enum {
    DC_GRAY,
    DC_RGB,
    DC_YUV,
    DC_OPAQUE_VALUES, /* palette indices, inks, bands: channels that only --color keep can take */
} dc_model;

typedef enum { DC_BT601, DC_BT709, DC_BT2020, DC_FCC, DC_SMPTE240, DC_YCGCO } dc_matrix;

extern const double dc_luma_weights[][2]; /* of red and blue, for each matrix */

typedef enum { DC_SDR, DC_PQ, DC_HLG } dc_transfer;

typedef struct {
    int x, y, width, height;
} dc_box;

typedef struct {
    const uint8_t (*colors)[4]; /* RGBA */
    int count;
} dc_palette;

/* Everything about a picture but where its pixels are. A plan serves all pictures of one format. Having no
 * padding, formats can be compared as bytes. */
typedef struct {
    int width, height; /* as stored */
    int orientation;
    int shrink; /* the decoder has halved both sides this many times, rounding up */
    dc_model model;
    int channels; /* counting alpha, which comes last */
    int has_alpha;
    dc_dtype type; /* of a sample: one of the pixel types, or F64 from a user's array */
    int bits;      /* in use, of an integer type */
    int step;      /* samples from one pixel to the next: 1 if the channels have a plane each */

    dc_transfer transfer;
    int primaries; /* of HDR, by their number in H.273 */

    /* For YUV, and gray that was YUV's first plane */
    int limited_range;
    dc_matrix matrix;
    int chroma_shift_x, chroma_shift_y;
} dc_format;

typedef struct {
    dc_format format;
    /* Each channel's sample at x, y: R, G, B or Y, U, V in that order, wherever they lie in memory. A decoder
     * may hold just the part that the plan reads. More than four channels are evenly spaced planes. */
    const uint8_t *data[4];
    ptrdiff_t stride[4]; /* bytes */
    int x, y;
} dc_picture;

/* Channel c's first sample in row y of those that are held. */
static inline const uint8_t *dc_picture_row(const dc_picture *picture, int c, int y)
{
    if (c < 4)
        return picture->data[c] + y * picture->stride[c];
    return picture->data[0] + c * (picture->data[1] - picture->data[0]) + y * picture->stride[0];
}

/* Rows of whole pixels: gray or RGB, and alpha if the channels are even. */
static inline dc_format dc_plain_format(int width, int height, int channels, dc_dtype type)
{
    return (dc_format){.width = width,
                       .height = height,
                       .model = channels > 2 ? DC_RGB : DC_GRAY,
                       .channels = channels,
                       .has_alpha = channels % 2 == 0,
                       .type = type,
                       .bits = 8 * (int)dc_dtype_size(type),
                       .step = channels};
}

/* For palette indices, inks and bands, of which the last is no alpha. */
static inline void dc_format_make_opaque(dc_format *format)
{
    format->model = DC_OPAQUE_VALUES;
    format->has_alpha = false;
}

/* From the numbers of H.273, which every container and codec uses. */
static inline void dc_format_set_light(dc_format *format, int transfer, int primaries)
{
    format->transfer = format->model == DC_GRAY ? DC_SDR
                       : transfer == 16         ? DC_PQ
                       : transfer == 18         ? DC_HLG
                                                : DC_SDR;
    format->primaries = format->transfer ? primaries : 0;
}

static inline int dc_upright_width(const dc_format *format)
{
    return format->orientation & DC_TRANSPOSE ? format->height : format->width;
}

static inline int dc_upright_height(const dc_format *format)
{
    return format->orientation & DC_TRANSPOSE ? format->width : format->height;
}

/* Points the channels at rows of whole pixels, in the format's order. */
static inline void dc_picture_interleave(dc_picture *picture, const void *pixels, size_t stride)
{
    picture->format.step = picture->format.channels;
    for (int c = 0; c < picture->format.channels; c++) {
        picture->data[c] = (const uint8_t *)pixels + (size_t)c * dc_dtype_size(picture->format.type);
        picture->stride[c] = (ptrdiff_t)stride;
    }
}

/* The same for pixels of `step` samples, which start with the colours and end with any alpha. */
static inline void dc_picture_pick(dc_picture *picture, const void *pixels, size_t stride)
{
    int step = picture->format.step;

    dc_picture_interleave(picture, pixels, stride);
    picture->format.step = step;
    if (picture->format.has_alpha)
        picture->data[picture->format.channels - 1] =
            (const uint8_t *)pixels + (size_t)(step - 1) * dc_dtype_size(picture->format.type);
}
