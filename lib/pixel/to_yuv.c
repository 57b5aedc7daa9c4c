#include "pixel/to_yuv.h"

#include <math.h>

#include "base/size.h"

#define SHIFT 14

const double dc_luma_weights[][2] = {
    [DC_BT601] = {0.299, 0.114}, [DC_BT709] = {0.2126, 0.0722},  [DC_BT2020] = {0.2627, 0.0593},
    [DC_FCC] = {0.30, 0.11},     [DC_SMPTE240] = {0.212, 0.087}, [DC_YCGCO] = {0.25, 0.25}};

/* The weights of red, green and blue. They are 16 bits wide so that the compiler can vectorise the loops. */
typedef struct {
    int16_t r, g, b;
    int32_t offset;
} weights;

/* Green takes up the rounding, so that gray stays gray. */
static weights weigh(double red, double blue, double sum, double scale, int offset)
{
    weights w = {(int16_t)lround(red * scale), .b = (int16_t)lround(blue * scale), .offset = offset};

    w.g = (int16_t)(lround(sum * scale) - w.r - w.b);
    return w;
}

static void make_luma(uint8_t *restrict out, const uint8_t *r, const uint8_t *g, const uint8_t *b,
                      size_t count, weights w)
{
    for (size_t x = 0; x < count; x++)
        out[x] =
            (uint8_t)((w.r * (int16_t)r[x] + w.g * (int16_t)g[x] + w.b * (int16_t)b[x] + w.offset) >> SHIFT);
}

static int16_t sum_of_four(const uint8_t *row, size_t stride, size_t x)
{
    return (int16_t)(row[2 * x] + row[2 * x + 1] + row[stride + 2 * x] + row[stride + 2 * x + 1]);
}

static void make_chroma(uint8_t *restrict u, uint8_t *restrict v, const uint8_t *const rgb[3], size_t stride,
                        size_t count, weights wu, weights wv)
{
    const uint8_t *red = rgb[0], *green = rgb[1], *blue = rgb[2];

    for (size_t x = 0; x < count; x++) {
        int16_t r = sum_of_four(red, stride, x), g = sum_of_four(green, stride, x),
                b = sum_of_four(blue, stride, x);
        int16_t cb = (int16_t)((wu.r * r + wu.g * g + wu.b * b + wu.offset) >> (SHIFT + 2));
        int16_t cr = (int16_t)((wv.r * r + wv.g * g + wv.b * b + wv.offset) >> (SHIFT + 2));
        u[x] = (uint8_t)DC_MIN(cb, 255);
        v[x] = (uint8_t)DC_MIN(cr, 255);
    }
}

void dc_rgb_to_yuv420(const uint8_t *const rgb[3], size_t stride, const dc_format *f, uint8_t *planes)
{
    size_t width = (size_t)f->width, height = (size_t)f->height;
    uint8_t *u = planes + width * height, *v = u + width * height / 4;
    double kr = dc_luma_weights[f->matrix][0], kb = dc_luma_weights[f->matrix][1];
    double luma = (f->limited_range ? 219.0 / 255 : 1) * (1 << SHIFT),
           chroma = (f->limited_range ? 224.0 / 255 : 1) * (1 << SHIFT);
    int centre = 257 << (SHIFT + 1); /* 128 and a half, of a sum of four */
    weights wy = weigh(kr, kb, 1, luma, (f->limited_range ? 33 : 1) << (SHIFT - 1));
    weights wu = weigh(-kr / (2 - 2 * kb), 0.5, 0, chroma, centre),
            wv = weigh(0.5, -kb / (2 - 2 * kr), 0, chroma, centre);

    for (size_t y = 0; y < height; y++) {
        const uint8_t *rows[] = {rgb[0] + y * stride, rgb[1] + y * stride, rgb[2] + y * stride};
        make_luma(planes + y * width, rows[0], rows[1], rows[2], width, wy);
        if (y % 2)
            continue;
        make_chroma(u + y * width / 4, v + y * width / 4, rows, stride, width / 2, wu, wv);
    }
}
