/* Pillow's affine transform. A pixel whose centre comes from outside the picture is the fill, unblended. */
#include <math.h>

#include "augment/ops.h"

/* The canvas as it was, with a border, and the way into it for one row of the result. */
typedef struct {
    dc_canvas *canvas;
    dc_affine source_of;
    dc_warp_line line;
    double x, y; /* where the row's left edge comes from */
} warping;

static double source_x(const warping *w, int column)
{
    return w->x + w->source_of.rows[0][0] * (column + 0.5);
}

static double source_y(const warping *w, int column)
{
    return w->y + w->source_of.rows[1][0] * (column + 0.5);
}

static bool is_inside(const warping *w, int column)
{
    double x = source_x(w, column), y = source_y(w, column);
    return x >= 0 && x < w->canvas->width && y >= 0 && y < w->canvas->height;
}

static void copy_with_border(uint8_t *out, size_t stride, const dc_canvas *canvas, int c)
{
    size_t size = canvas->sample_bytes, bytes = (size_t)canvas->width * size;

    for (int y = -DC_WARP_BORDER; y < canvas->height + DC_WARP_BORDER; y++, out += stride) {
        const uint8_t *row = canvas->planes[c] + (size_t)DC_CLAMP(y, 0, canvas->height - 1) * bytes;
        memcpy(out + DC_WARP_BORDER * size, row, bytes);
        for (size_t k = 0; size == 1 && k < DC_WARP_BORDER; k++) {
            out[k] = row[0];
            out[DC_WARP_BORDER + bytes + k] = row[bytes - 1];
        }
    }
}

static const uint8_t *nearest(const warping *w, int column, size_t size)
{
    size_t x = (size_t)(int)source_x(w, column) + DC_WARP_BORDER,
           y = (size_t)(int)source_y(w, column) + DC_WARP_BORDER;
    return w->line.planes[0] + (y * (size_t)w->line.stride + x) * size;
}

static void pick_nearest(warping w, uint8_t *const out[4], int first, int count)
{
    size_t size = w.canvas->sample_bytes;

    if (w.source_of.rows[0][0] == 1 && w.source_of.rows[1][0] == 0) {
        for (int c = 0; c < w.line.channels; c++)
            memcpy(out[c], nearest(&w, first, size) + (w.line.planes[c] - w.line.planes[0]),
                   (size_t)count * size);
        return;
    }
    for (int i = 0; i < count; i++) {
        const uint8_t *from = nearest(&w, first + i, size);
        if (size > 1)
            memcpy(out[0] + (size_t)i * size, from, size);
        for (int c = 0; size == 1 && c < w.line.channels; c++)
            out[c][i] = from[w.line.planes[c] - w.line.planes[0]];
    }
}

static void fill(const dc_canvas *canvas, int c, size_t first, size_t count)
{
    size_t size = canvas->sample_bytes;
    uint8_t *out = canvas->planes[c] + first * size;

    if (size == 1)
        memset(out, canvas->fill[c][0], count);
    for (size_t i = 0; size > 1 && i < count; i++)
        memcpy(out + i * size, canvas->fill[c], size);
}

/* What a kernel writes past its end is covered by the fill, or by the next row. */
static void warp_row(warping *w, int y, bool interpolates)
{
    dc_canvas *canvas = w->canvas;
    size_t row = (size_t)y * (size_t)canvas->width;
    int first = 0, end = canvas->width;
    uint8_t *out[4] = {0};

    w->x = w->source_of.rows[0][1] * (y + 0.5) + w->source_of.rows[0][2];
    w->y = w->source_of.rows[1][1] * (y + 0.5) + w->source_of.rows[1][2];
    while (first < end && !is_inside(w, first))
        first++;
    while (first < end && !is_inside(w, end - 1))
        end--;
    for (int c = 0; c < canvas->channels; c++)
        out[c] = canvas->planes[c] + (row + (size_t)first) * canvas->sample_bytes;
    w->line.x = (float)(source_x(w, first) - 0.5);
    w->line.y = (float)(source_y(w, first) - 0.5);
    if (interpolates)
        canvas->kernels->warp(out, &w->line, end - first);
    else if (first < end)
        pick_nearest(*w, out, first, end - first);
    for (int c = 0; c < canvas->channels; c++) {
        fill(canvas, c, row, (size_t)first);
        fill(canvas, c, row + (size_t)end, (size_t)(canvas->width - end));
    }
}

static bool meets_centres(const double row[3])
{
    double centre = (row[0] + row[1] - 1) / 2 + row[2];
    return row[0] == rint(row[0]) && row[1] == rint(row[1]) && centre == rint(centre);
}

static bool is_upside_down(const dc_affine *map, int height)
{
    const double *x = map->rows[0], *y = map->rows[1];
    bool keeps_columns = x[0] == 1 && x[1] == 0 && x[2] == 0;

    return keeps_columns && y[0] == 0 && y[1] == -1 && y[2] == height;
}

static bool reverse_rows(dc_canvas *canvas)
{
    size_t bytes = (size_t)canvas->width * canvas->sample_bytes, all = canvas->count * canvas->sample_bytes;
    uint8_t *held = dc_buffer_scratch(&canvas->spare, all);

    for (int c = 0; held && c < canvas->channels; c++) {
        memcpy(held, canvas->planes[c], all);
        for (size_t at = 0; at < all; at += bytes)
            memcpy(canvas->planes[c] + at, held + all - bytes - at, bytes);
    }
    return held != NULL;
}

bool dc_warp(dc_canvas *canvas, dc_affine source_of)
{
    if (is_upside_down(&source_of, canvas->height))
        return reverse_rows(canvas);

    size_t stride = (size_t)canvas->width + (size_t)2 * DC_WARP_BORDER;
    size_t samples = dc_mul(stride, (size_t)canvas->height + (size_t)2 * DC_WARP_BORDER),
           bytes = samples * canvas->sample_bytes;
    uint8_t *memory =
        samples <= INT32_MAX ? dc_buffer_scratch(&canvas->spare, bytes * (size_t)canvas->channels) : NULL;
    warping w = {canvas, source_of,
                 .line = {.channels = canvas->channels,
                          .stride = (int)stride,
                          .width = canvas->width,
                          .height = canvas->height,
                          .cubic = canvas->filter == DC_BICUBIC,
                          .step_x = (float)source_of.rows[0][0],
                          .step_y = (float)source_of.rows[1][0]}};
    bool is_whole = meets_centres(source_of.rows[0]) && meets_centres(source_of.rows[1]);

    if (!memory)
        return false;
    for (int c = 0; c < canvas->channels; c++, memory += bytes) {
        copy_with_border(memory, stride * canvas->sample_bytes, canvas, c);
        w.line.planes[c] = memory;
    }
    for (int y = 0; y < canvas->height; y++)
        warp_row(&w, y, canvas->filter != DC_NEAREST && !is_whole);
    return true;
}
