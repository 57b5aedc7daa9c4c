/* The hot loops. Each has a portable version, and a vector twin that gives the same bits.
 *
 * A kernel touches exactly n items of memory that is not the pipeline's own: pictures and records. The
 * pipeline's rows, marked "padded", have DC_ROW_SLACK further items that kernels may read and write.
 *
 * Between the passes a sample is a "Q6": 8 bits of value and 6 of fraction in an int16_t, with room for a
 * filter to overshoot. Weights are Q14. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DC_ROW_SLACK 64
#define DC_Q6_BITS 6
#define DC_Q14_BITS 14
#define DC_Q22_BITS 22
#define DC_Q6_MIDDLE (128 << DC_Q6_BITS) /* neutral chroma */
#define DC_KNEE 0.4F                     /* of diffuse white: up to here, light is left as it is */

/* A filter along a row. Its outputs are padded to a multiple of 8, and its taps with zeros. */
typedef struct {
    int count, taps;
    const int32_t *starts;
    const void *weights;
    const uint8_t *shuffles;
} dc_row_filter;

/* Q13 factors that take Q6 samples, less their offsets, to levels from 0 to 255. */
typedef struct {
    int16_t black, luma, chroma[3][2];
} dc_yuv_fixed;

/* The same, to values from 0 to 1. */
typedef struct {
    float black, luma, chroma[3][2];
} dc_yuv_float;

typedef struct {
    /* Sums `taps` rows, `stride` bytes apart, into a padded row. `weights` is padded to an even count. */
    void (*column_u8)(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                      int n);
    /* The same for samples of 9 to 14 bits. */
    void (*column_u16)(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                       int n, int bits);
    /* The same straight to levels, from padded rows. */
    void (*column_bytes)(uint8_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights,
                         int taps, int n);
    /* n pixels of `step` (2 to 4) samples into a row for each. All padded. */
    void (*split)(int16_t *const out[4], const int16_t *in, int step, int n);
    /* For filters whose outputs lie close together. Four outputs share a start, and `shuffles` has the 16
     * bytes that pick each one's first two samples from the eight found there. `taps` is even, and the
     * weights go by block of 8 outputs, then by pair of taps, then by output. Both rows are padded. */
    void (*row_near)(int16_t *out, const int16_t *in, const dc_row_filter *filter);
    /* For any filter: each output has a start and `taps` weights, a multiple of 8. Both rows are padded. */
    void (*row_far)(int16_t *out, const int16_t *in, const dc_row_filter *filter);

    /* n pixels of three bytes, from a picture's own row, into a padded row for each. */
    void (*split_bytes)(uint8_t *const out[3], const uint8_t *in, int n);
    /* As row_near from bytes to bytes, for 1 or 3 rows `stride` apart, with Pillow's Q22 weights. Four
     * outputs start within 12 samples. A pair of taps has 16 weights' upper bits, and then their lowest 8. */
    void (*row_bytes)(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride, int rows,
                      const dc_row_filter *filter);

    /* All the rows of these are padded. */
    void (*narrow)(uint8_t *out, const int16_t *in, int n);
    void (*yuv_to_u8)(uint8_t *const rgb[3], const int16_t *const yuv[3], const dc_yuv_fixed *matrix, int n);
    /* The same from a picture's own row of luma, which is not padded, and chroma of half its width. Chroma is
     * interpolated, so it has a sample before its first and one after its last, all from 0 to 255 in Q6. */
    void (*half_chroma_to_u8)(uint8_t *const rgb[3], const uint8_t *luma, const int16_t *const chroma[2],
                              const dc_yuv_fixed *matrix, int n);
    void (*yuv_to_float)(float *const rgb[3], const int16_t *const yuv[3], const dc_yuv_float *matrix, int n);
    /* 16 rows of 32, into 32 of 16. */
    void (*transpose)(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride);

    /* Every `step`th (1 to 4) byte, into a padded row. */
    void (*widen)(float *out, const uint8_t *in, int step, int n);
    /* As row_far, with float weights in multiples of 4. */
    void (*row_float)(float *out, const float *in, const dc_row_filter *filter);
    void (*accumulate)(float *sum, const float *in, float weight, int n); /* padded */
    void (*quantise)(float *row, int n);                                  /* padded; to a whole 0 to 255 */
    /* The tone curve, in place on padded rows of linear light. Above the knee, light is squeezed towards 1
     * and never reaches it, so no highlight clips and no metadata is needed: a frame looks the same wherever
     * decoding began. The brightest channel sets the gain of all three, which keeps the hue. Colours outside
     * BT.709 lose their negative part. */
    void (*squeeze_light)(float *const rgb[3], int n);

    /* Rows of 3 or 4 channels into pixels. */
    void (*interleave)(uint8_t *out, const uint8_t *const rows[4], int channels, int n);
    /* (in / divisor - mean) * gain. The input may be the output. */
    void (*normalise_u8)(float *out, const uint8_t *in, float divisor, const float *mean, const float *gain,
                         int n);
    void (*normalise)(float *out, const float *in, float divisor, const float *mean, const float *gain,
                      int n);
    void (*to_u8)(uint8_t *out, const float *in, float factor, int n); /* clamped and rounded */
    void (*to_f16)(uint16_t *out, const float *in, int n);
    void (*to_bf16)(uint16_t *out, const float *in, int n);
} dc_kernels;

extern const dc_kernels dc_portable_kernels;

/* The best that this processor runs. */
const dc_kernels *dc_best_kernels(void);

/* For the vector kernels. Each set is added over the one before. */

void dc_add_avx2_kernels(dc_kernels *kernels);
void dc_add_avx512_kernels(dc_kernels *kernels);

/* The next output row takes about half as many new rows as it has taps. They have left the cache since they
 * were decoded, and rows are too short for the processor to foresee them. */
static inline void dc_fetch_next_rows(const uint8_t *at, ptrdiff_t stride, int taps)
{
    for (int k = taps; k <= taps + taps / 2; k++)
        __builtin_prefetch(at + k * stride);
}
