/* The arithmetic is Pillow's, with its roundings. */
#include "augment/ops.h"

#include <math.h>

#define LARGE 1e6

void dc_canvas_settle(dc_canvas *canvas)
{
    for (int c = 0; canvas->has_tables && c < canvas->colours; c++)
        canvas->kernels->look_up(canvas->planes[c], canvas->tables[c], canvas->count);
    canvas->has_tables = false;
}

static void remap(dc_canvas *canvas, int c, const uint8_t table[256])
{
    for (int v = 0; !canvas->has_tables && v < 256; v++)
        canvas->tables[0][v] = canvas->tables[1][v] = canvas->tables[2][v] = (uint8_t)v;
    canvas->has_tables = true;
    canvas->kernels->look_up(canvas->tables[c], table, 256);
}

static void remap_colours(dc_canvas *canvas, const uint8_t table[256])
{
    for (int c = 0; c < canvas->colours; c++)
        remap(canvas, c, table);
}

/* Levels */

static int brightness(int level, double factor)
{
    return dc_blend_level(level, 0, (float)factor);
}

static int invert(int level, double none)
{
    (void)none;
    return 255 - level;
}

static int posterize(int level, double bits)
{
    return level & 0xff00 >> (int)bits;
}

static int solarize(int level, double threshold)
{
    return level < threshold ? level : 255 - level;
}

static int solarize_add(int level, double added)
{
    return level < 128 ? DC_MIN(level + (int)added, 255) : level;
}

/* Levels, by the picture's statistics */

static uint8_t *spare_plane(dc_canvas *canvas)
{
    return dc_buffer_scratch(&canvas->spare, canvas->count + DC_ROW_SLACK);
}

static const uint8_t *luma_plane(dc_canvas *canvas)
{
    uint8_t *luma = canvas->colours == 1 ? canvas->planes[0] : spare_plane(canvas);

    if (luma && canvas->colours == 3)
        canvas->kernels->luma(luma, canvas->planes, canvas->count);
    return luma;
}

/* In blocks whose sums fit 16 bits, which vectors add best. */
static uint64_t sum_levels(const uint8_t *levels, size_t count)
{
    uint64_t total = 0;

    for (; count >= 256; count -= 256, levels += 256) {
        uint16_t block = 0;
        for (int i = 0; i < 256; i++)
            block += levels[i];
        total += block;
    }
    while (count)
        total += levels[--count];
    return total;
}

static bool contrast(dc_canvas *canvas, double factor)
{
    const uint8_t *luma = luma_plane(canvas);
    uint8_t table[256];

    if (!luma)
        return false;
    int mean = (int)((double)sum_levels(luma, canvas->count) / (double)canvas->count + 0.5);
    for (int v = 0; v < 256; v++)
        table[v] = dc_blend_level(v, mean, (float)factor);
    remap_colours(canvas, table);
    return true;
}

static bool autocontrast(dc_canvas *canvas, double none)
{
    (void)none;
    for (int c = 0; c < canvas->colours; c++) {
        const uint8_t *levels = canvas->planes[c];
        uint8_t least = 255, most = 0, table[256];
        for (size_t i = 0; i < canvas->count; i++) {
            least = DC_MIN(least, levels[i]);
            most = DC_MAX(most, levels[i]);
        }
        if (least == most)
            continue;
        double scale = 255.0 / (most - least);
        for (int v = 0; v < 256; v++)
            table[v] = (uint8_t)DC_CLAMP(v * scale - least * scale, 0, 255);
        remap(canvas, c, table);
    }
    return true;
}

/* Neighbours are often equal, and would wait for each other in one table. */
static void count_levels(const uint8_t *levels, size_t count, size_t totals[256])
{
    size_t counts[4][256] = {0}, i = 0;

    for (; i + 4 <= count; i += 4)
        for (size_t k = 0; k < 4; k++)
            counts[k][levels[i + k]]++;
    for (; i < count; i++)
        counts[0][levels[i]]++;
    for (int v = 0; v < 256; v++)
        totals[v] = counts[0][v] + counts[1][v] + counts[2][v] + counts[3][v];
}

static bool equalize(dc_canvas *canvas, double none)
{
    (void)none;
    for (int c = 0; c < canvas->colours; c++) {
        size_t counts[256];
        uint8_t table[256];
        int most = 255;
        count_levels(canvas->planes[c], canvas->count, counts);
        while (!counts[most])
            most--;
        size_t step = (canvas->count - counts[most]) / 255, below = step / 2;
        if (!step)
            continue;
        for (int v = 0; v < 256; below += counts[v++])
            table[v] = (uint8_t)DC_MIN(below / step, 255);
        remap(canvas, c, table);
    }
    return true;
}

/* Colour */

static bool saturation(dc_canvas *canvas, double factor)
{
    const uint8_t *luma = luma_plane(canvas);

    for (int c = 0; luma && canvas->colours == 3 && c < 3; c++)
        canvas->kernels->blend(canvas->planes[c], luma, (float)factor, canvas->count);
    return luma != NULL;
}

static bool gray(dc_canvas *canvas, double none)
{
    const uint8_t *luma = luma_plane(canvas);

    (void)none;
    for (int c = 0; luma && canvas->colours == 3 && c < 3; c++)
        memcpy(canvas->planes[c], luma, canvas->count);
    return luma != NULL;
}

static bool hue(dc_canvas *canvas, double turns)
{
    if (canvas->colours == 3)
        canvas->kernels->turn_hue(canvas->planes, (int)lrint((turns - floor(turns)) * 6 * 4096),
                                  canvas->count);
    return true;
}

/* Neighbours */

static void smooth_row(uint8_t *restrict out, const uint8_t *row, ptrdiff_t width)
{
    const uint8_t *above = row - width, *below = row + width;

    for (ptrdiff_t x = 1; x < width - 1; x++) {
        uint16_t sum = (uint16_t)(above[x - 1] + above[x] + above[x + 1] + row[x - 1] + 5 * row[x] +
                                  row[x + 1] + below[x - 1] + below[x] + below[x + 1] + 6);
        out[x] = (uint8_t)(sum / 13);
    }
}

static bool sharpness(dc_canvas *canvas, double factor)
{
    uint8_t *smooth = spare_plane(canvas);
    ptrdiff_t width = canvas->width;

    for (int c = 0; smooth && c < canvas->colours; c++) {
        memcpy(smooth, canvas->planes[c], canvas->count);
        for (int y = 1; y < canvas->height - 1; y++)
            smooth_row(smooth + y * width, canvas->planes[c] + y * width, width);
        canvas->kernels->blend(canvas->planes[c], smooth, (float)factor, canvas->count);
    }
    return smooth != NULL;
}

/* Geometry */

/* So that right angles are exact. */
static double tidy(double ratio)
{
    return rint(ratio * 1e15) / 1e15;
}

static dc_affine rotate(dc_size size, double degrees)
{
    double angle = fmod(degrees, 360) * M_PI / 180, cosine = tidy(cos(angle)), sine = tidy(sin(angle));
    double x = size.width / 2.0, y = size.height / 2.0;

    return (dc_affine){
        {{cosine, -sine, x - cosine * x + sine * y}, {sine, cosine, y - sine * x - cosine * y}}};
}

static dc_affine shear_x(dc_size size, double slope)
{
    (void)size;
    return (dc_affine){{{1, slope, 0}, {0, 1, 0}}};
}

static dc_affine shear_y(dc_size size, double slope)
{
    (void)size;
    return (dc_affine){{{1, 0, 0}, {slope, 1, 0}}};
}

static dc_affine translate_x(dc_size size, double pixels)
{
    (void)size;
    return (dc_affine){{{1, 0, pixels}, {0, 1, 0}}};
}

static dc_affine translate_y(dc_size size, double pixels)
{
    (void)size;
    return (dc_affine){{{1, 0, 0}, {0, 1, pixels}}};
}

static dc_affine vflip(dc_size size, double none)
{
    (void)none;
    return (dc_affine){{{1, 0, 0}, {0, -1, size.height}}};
}

const dc_op dc_ops[] = {
    [DC_OP_BRIGHTNESS] = {"brightness", 0, LARGE, .level = brightness},
    [DC_OP_CONTRAST] = {"contrast", 0, LARGE, .run = contrast},
    [DC_OP_SATURATION] = {"saturation", 0, LARGE, .run = saturation},
    [DC_OP_HUE] = {"hue", -0.5, 0.5, .run = hue},
    [DC_OP_SHARPNESS] = {"sharpness", 0, LARGE, .run = sharpness},
    [DC_OP_GRAY] = {"gray", .run = gray},
    [DC_OP_INVERT] = {"invert", .level = invert},
    [DC_OP_AUTOCONTRAST] = {"autocontrast", .run = autocontrast},
    [DC_OP_EQUALIZE] = {"equalize", .run = equalize},
    [DC_OP_POSTERIZE] = {"posterize", 0, 8, true, .level = posterize},
    [DC_OP_SOLARIZE] = {"solarize", 0, 256, .level = solarize},
    [DC_OP_SOLARIZE_ADD] = {"solarize-add", 0, 255, .level = solarize_add},
    [DC_OP_BLUR] = {"blur", 0, 1000, .run = dc_blur},
    [DC_OP_ROTATE] = {"rotate", -LARGE, LARGE, .source_of = rotate},
    [DC_OP_SHEAR_X] = {"shear-x", -LARGE, LARGE, .source_of = shear_x},
    [DC_OP_SHEAR_Y] = {"shear-y", -LARGE, LARGE, .source_of = shear_y},
    [DC_OP_TRANSLATE_X] = {"translate-x", -LARGE, LARGE, .source_of = translate_x},
    [DC_OP_TRANSLATE_Y] = {"translate-y", -LARGE, LARGE, .source_of = translate_y},
    [DC_OP_VFLIP] = {"vflip", .source_of = vflip},
};

bool dc_canvas_apply(dc_canvas *canvas, const dc_op *op, double value)
{
    uint8_t table[256];

    if (!op->level) {
        dc_canvas_settle(canvas);
        return op->run ? op->run(canvas, value)
                       : dc_warp(canvas, op->source_of((dc_size){canvas->width, canvas->height}, value));
    }
    for (int v = 0; v < 256; v++)
        table[v] = (uint8_t)op->level(v, value);
    remap_colours(canvas, table);
    return true;
}
