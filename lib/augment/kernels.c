#include "augment/kernels.h"

#include <math.h>

#include "base/cpu.h"
#include "base/size.h"

static void look_up(uint8_t *levels, const uint8_t table[256], size_t n)
{
    for (size_t i = 0; i < n; i++)
        levels[i] = table[levels[i]];
}

static void luma(uint8_t *restrict out, uint8_t *const rgb[3], size_t n)
{
    const uint8_t *reds = rgb[0], *greens = rgb[1], *blues = rgb[2];

    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)dc_luma_level(reds[i], greens[i], blues[i]);
}

static void blend(uint8_t *restrict levels, const uint8_t *base, float factor, size_t n)
{
    for (size_t i = 0; i < n; i++)
        levels[i] = dc_blend_level(levels[i], base[i], factor);
}

static int times_q15(int value, int factor)
{
    return (value * factor + (1 << 14)) >> 15;
}

static int wrap(int angle, int turn)
{
    return angle >= turn ? angle - turn : angle;
}

/* Angles are measured in units of which the pixel's chroma makes a sixth of a turn, so nothing is divided. */
static void turn_hue(uint8_t *const rgb[3], int sixths, size_t n)
{
    uint8_t *restrict planes[3] = {rgb[0], rgb[1], rgb[2]};

    for (size_t i = 0; i < n; i++) {
        int r = planes[0][i], g = planes[1][i], b = planes[2][i];
        int most = DC_MAX(r, DC_MAX(g, b)), chroma = most - DC_MIN(r, DC_MIN(g, b));
        int hue = most == r ? chroma + g - b : most == g ? 3 * chroma + b - r : 5 * chroma + r - g;
        hue = wrap(hue + times_q15(chroma << 3, sixths), 6 * chroma);
        for (int c = 0; c < 3; c++) {
            int angle = wrap(hue + (4 - 2 * c) * chroma, 6 * chroma),
                fall = DC_MIN(angle, 4 * chroma - angle);
            planes[c][i] = (uint8_t)(most - DC_CLAMP(fall, 0, chroma));
        }
    }
}

/* It adds weighted differences to the centre, so flat areas stay flat however the weights were rounded. */
static void box(int16_t *restrict out, const int16_t *in, const dc_blur_box *b, size_t n)
{
    ptrdiff_t step = b->step, end = (b->reach + 1) * step;

    for (size_t i = 0; i < n; i++, in++) {
        int inner = 0;
        for (ptrdiff_t k = step; k < end; k += step)
            inner += in[-k] + in[k] - 2 * *in;
        out[i] =
            (int16_t)(*in + times_q15(inner, b->inner) + times_q15(in[-end] + in[end] - 2 * *in, b->outer));
    }
}

/* The Q14 weights of four pixels around a point, and the first of those, counted from the border. */
static int weigh(int weights[4], float at, int size, bool cubic)
{
    at = DC_CLAMP(at, -0.5F, (float)size - 0.5F);
    float whole = floorf(at), t = at - whole, rest = 1 - t, bend = cubic ? t * rest : 0;

    weights[0] = (int)lrintf(bend * rest * -16384);
    weights[2] = (int)lrintf((t + bend * t) * 16384);
    weights[3] = (int)lrintf(bend * t * -16384);
    weights[1] = 16384 - weights[0] - weights[2] - weights[3];
    return (int)whole - 1 + DC_WARP_BORDER;
}

static void warp(uint8_t *const out[4], const dc_warp_line *line, int n)
{
    for (int i = 0; i < n; i++) {
        int across[4], down[4];
        int x = weigh(across, line->x + (float)i * line->step_x, line->width, line->cubic);
        ptrdiff_t y = weigh(down, line->y + (float)i * line->step_y, line->height, line->cubic);
        for (int c = 0; c < line->channels; c++) {
            int sum = 0;
            for (int k = !line->cubic; k < 3 + line->cubic; k++) {
                const uint8_t *p = line->planes[c] + (y + k) * line->stride + x;
                int row = p[0] * across[0] + p[1] * across[1] + p[2] * across[2] + p[3] * across[3];
                sum += (row >> DC_WARP_DROPPED) * down[k];
            }
            out[c][i] = (uint8_t)DC_CLAMP(sum >> (2 * DC_Q14_BITS - DC_WARP_DROPPED), 0, 255);
        }
    }
}

const dc_augment_kernels dc_portable_augment_kernels = {look_up, luma, blend, turn_hue, box, warp};

const dc_augment_kernels *dc_best_augment_kernels(void)
{
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        return &dc_avx2_augment_kernels;
#endif
    return &dc_portable_augment_kernels;
}
