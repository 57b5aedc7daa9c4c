#include "video/planes.h"

#include <string.h>

#include "base/size.h"

#define SLACK 64 /* bytes that the pipeline's kernels may read past a row */

typedef struct {
    const uint8_t *data;
    ptrdiff_t stride;
    int samples, rows;
} plane;

/* Two neighbours, and the second's share in eighths. */
typedef struct {
    int first, second, share;
} between;

static plane plane_of(const dc_picture *picture, int c)
{
    const dc_format *f = &picture->format;
    bool is_chroma = f->model == DC_YUV && c > 0;

    return (plane){picture->data[c], picture->stride[c],
                   ((f->width - 1) >> (is_chroma ? f->chroma_shift_x : 0)) + 1,
                   ((f->height - 1) >> (is_chroma ? f->chroma_shift_y : 0)) + 1};
}

/* The even rows, or the odd. */
static plane field_of(plane whole, int parity)
{
    return (plane){whole.data + parity * whole.stride, 2 * whole.stride, whole.samples,
                   (whole.rows + 1 - parity) / 2};
}

static const void *row_of(plane p, int y)
{
    return p.data + DC_CLAMP(y, 0, p.rows - 1) * p.stride;
}

static between place(int eighths, int count)
{
    eighths = DC_CLAMP(eighths, 0, 8 * (count - 1));
    return (between){eighths / 8, DC_MIN(eighths / 8 + 1, count - 1), eighths % 8};
}

/* As in the pipeline, chroma lies midway between its luma samples. */
static between place_chroma(int luma, int shift, int count)
{
    return place(((8 * luma + 4) >> shift) - 4, count);
}

static size_t stride_for(const dc_format *format, int samples)
{
    return dc_round_up((size_t)samples * dc_dtype_size(format->type), SLACK) + SLACK;
}

static void blend_rows(dc_dtype type, void *restrict out, plane in, between at)
{
    const void *a = row_of(in, at.first), *b = row_of(in, at.second);
    uint16_t second = (uint16_t)at.share, first = 8 - second;

    if (type == DC_U8)
        for (int x = 0; x < in.samples; x++)
            ((uint8_t *)out)[x] = (uint8_t)((uint16_t)(((const uint8_t *)a)[x] * first +
                                                       ((const uint8_t *)b)[x] * second + 4) >>
                                            3);
    else
        for (int x = 0; x < in.samples; x++)
            ((uint16_t *)out)[x] =
                (uint16_t)((((const uint16_t *)a)[x] * first + ((const uint16_t *)b)[x] * second + 4) >> 3);
}

/* A field's chroma lies a quarter of the way between two of its rows, or in the bottom field three. */
bool dc_expand_chroma_rows(dc_picture *picture, bool by_field, dc_buffer *memory)
{
    dc_format *format = &picture->format;
    size_t stride = stride_for(format, plane_of(picture, 1).samples);
    uint8_t *out = dc_buffer_scratch(memory, 2 * stride * (size_t)format->height);

    if (!out)
        return false;
    for (int c = 1; c < 3; c++) {
        plane whole = plane_of(picture, c);
        picture->data[c] = out;
        picture->stride[c] = (ptrdiff_t)stride;
        for (int y = 0; y < format->height; y++, out += stride) {
            plane in = by_field ? field_of(whole, y % 2) : whole;
            blend_rows(format->type, out, in,
                       by_field ? place(2 * y - 1 - 4 * (y % 2), in.rows)
                                : place_chroma(y, format->chroma_shift_y, in.rows));
        }
    }
    format->chroma_shift_y = 0;
    return true;
}

static void widen_row(const dc_format *format, void *restrict out, const void *in, int samples)
{
    for (int x = 0, width = format->width; x < width; x++) {
        between at = place_chroma(x, format->chroma_shift_x, samples);
        if (format->type == DC_U8)
            ((uint8_t *)out)[x] = (uint8_t)((((const uint8_t *)in)[at.first] * (8 - at.share) +
                                             ((const uint8_t *)in)[at.second] * at.share + 4) >>
                                            3);
        else
            ((uint16_t *)out)[x] = (uint16_t)((((const uint16_t *)in)[at.first] * (8 - at.share) +
                                               ((const uint16_t *)in)[at.second] * at.share + 4) >>
                                              3);
    }
}

bool dc_expand_chroma_columns(dc_picture *picture, dc_buffer *memory)
{
    dc_format *format = &picture->format;
    size_t stride = stride_for(format, format->width);
    uint8_t *out = dc_buffer_scratch(memory, 2 * stride * (size_t)plane_of(picture, 1).rows);

    if (!out)
        return false;
    for (int c = 1; c < 3; c++) {
        plane in = plane_of(picture, c);
        picture->data[c] = out;
        picture->stride[c] = (ptrdiff_t)stride;
        for (int y = 0; y < in.rows; y++, out += stride)
            widen_row(format, out, row_of(in, y), in.samples);
    }
    format->chroma_shift_x = 0;
    return true;
}

/* Midway between the field's rows y and y + 1, by a cubic. */
static void interpolate_row(const dc_format *format, void *restrict out, plane field, int y)
{
    int top = (1 << format->bits) - 1;

    if (format->type == DC_U8) {
        const uint8_t *a = row_of(field, y - 1), *b = row_of(field, y), *c = row_of(field, y + 1),
                      *d = row_of(field, y + 2);
        for (int x = 0; x < field.samples; x++) {
            int16_t sum = (int16_t)(9 * (b[x] + c[x]) - a[x] - d[x] + 8);
            ((uint8_t *)out)[x] = (uint8_t)(DC_CLAMP(sum, 0, 255 * 16) >> 4);
        }
        return;
    }
    const uint16_t *a = row_of(field, y - 1), *b = row_of(field, y), *c = row_of(field, y + 1),
                   *d = row_of(field, y + 2);
    for (int x = 0; x < field.samples; x++) {
        int sum = 9 * (b[x] + c[x]) - a[x] - d[x] + 8;
        ((uint16_t *)out)[x] = (uint16_t)(DC_CLAMP(sum, 0, top * 16) >> 4);
    }
}

static void fill_from_field(const dc_format *format, uint8_t *out, size_t stride, plane in, int parity)
{
    plane field = field_of(in, in.rows > 1 ? parity : 0);

    for (int y = 0; y < in.rows; y++, out += stride) {
        if (y % 2 == parity)
            memcpy(out, row_of(in, y), (size_t)in.samples * dc_dtype_size(format->type));
        else
            interpolate_row(format, out, field, (y + 1 - parity) / 2 - 1);
    }
}

/* Channels that share their rows, as one plane. */
static plane packed_plane(const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    const uint8_t *lowest = picture->data[0], *highest = lowest;

    for (int c = 1; c < format->channels; c++) {
        lowest = DC_MIN(lowest, picture->data[c]);
        highest = DC_MAX(highest, picture->data[c]);
    }
    int last = (int)((size_t)(highest - lowest) / dc_dtype_size(format->type));
    return (plane){lowest, picture->stride[0], (format->width - 1) * format->step + last + 1, format->height};
}

bool dc_keep_field(dc_picture *picture, int parity, dc_buffer *memory)
{
    const dc_format *format = &picture->format;
    bool is_packed = format->step > 1;
    size_t stride = stride_for(format, format->width * format->step), bytes = stride * (size_t)format->height;
    uint8_t *out = dc_buffer_scratch(memory, bytes * (size_t)(is_packed ? 1 : format->channels));
    plane packed = is_packed ? packed_plane(picture) : (plane){0};

    if (!out)
        return false;
    if (is_packed)
        fill_from_field(format, out, stride, packed, parity);
    for (int c = 0; c < format->channels; c++) {
        uint8_t *own = is_packed ? out + (picture->data[c] - packed.data) : out + (size_t)c * bytes;
        if (!is_packed)
            fill_from_field(format, own, stride, plane_of(picture, c), parity);
        picture->data[c] = own;
        picture->stride[c] = (ptrdiff_t)stride;
    }
    return true;
}

void dc_crop_picture(dc_picture *picture, dc_box box)
{
    dc_format *format = &picture->format;
    ptrdiff_t pixel = format->step * (ptrdiff_t)dc_dtype_size(format->type);

    for (int c = 0; c < format->channels; c++) {
        int x = c ? box.x >> format->chroma_shift_x : box.x, y = c ? box.y >> format->chroma_shift_y : box.y;
        picture->data[c] += y * picture->stride[c] + x * pixel;
    }
    format->width = box.width;
    format->height = box.height;
}
