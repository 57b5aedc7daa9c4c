/* Augmentation's hot loops. Each has a portable version, and a vector twin that gives the same bits. All the
 * rows are the canvas's own, with DC_ROW_SLACK further items that kernels may read and write. */
#pragma once

#include <stdbool.h>

#include "pixel/kernels.h"

#define DC_BLUR_BITS 4      /* of fraction, between a blur's passes */
#define DC_MOST_BOX_REACH 4 /* beyond this, a box's sum leaves 16 bits */
#define DC_WARP_BORDER 2    /* repeated pixels around a plane that is warped */
#define DC_WARP_DROPPED 7   /* bits, between a warp's sums along and across the rows */

/* A mean of 2 * reach + 1 samples that lie `step` apart, and of a lighter one at each end. */
typedef struct {
    ptrdiff_t step;
    int reach;
    int16_t inner, outer; /* the weights, in Q15 */
} dc_blur_box;

/* Points along a line through planes with a border. Whole coordinates are the centres of pixels. */
typedef struct {
    const uint8_t *planes[4]; /* at the border's corner */
    int channels, stride, width, height;
    bool cubic;
    float x, y, step_x, step_y;
} dc_warp_line;

typedef struct {
    void (*look_up)(uint8_t *levels, const uint8_t table[256], size_t n);
    void (*luma)(uint8_t *out, uint8_t *const rgb[3], size_t n);
    /* base + factor * (level - base), clipped and truncated. */
    void (*blend)(uint8_t *levels, const uint8_t *base, float factor, size_t n);
    void (*turn_hue)(uint8_t *const rgb[3], int sixths, size_t n); /* of a turn, from 0 to 6, in Q12 */
    void (*box)(int16_t *out, const int16_t *in, const dc_blur_box *box, size_t n);
    void (*warp)(uint8_t *const out[4], const dc_warp_line *line, int n);
} dc_augment_kernels;

extern const dc_augment_kernels dc_portable_augment_kernels, dc_avx2_augment_kernels;

const dc_augment_kernels *dc_best_augment_kernels(void);

static inline uint8_t dc_blend_level(int level, int base, float factor)
{
    float value = (float)base + factor * (float)(level - base);
    return (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
}

static inline int dc_luma_level(int red, int green, int blue)
{
    return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
}
