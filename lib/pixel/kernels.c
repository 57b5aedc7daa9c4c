#include "pixel/kernels.h"

#include <pthread.h>

#include "base/cpu.h"
#include "base/dtype.h"
#include "base/size.h"

static int16_t saturate(int32_t value)
{
    return (int16_t)DC_CLAMP(value, INT16_MIN, INT16_MAX);
}

static int16_t descale(int32_t sum, int bits)
{
    return saturate((sum + (1 << (bits - 1))) >> bits);
}

static void column_u8(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                      int n)
{
    for (int i = 0; i < n; i++) {
        int32_t sum = 0;
        for (int k = 0; k < taps; k++)
            sum += rows[k * stride + i] * weights[k];
        out[i] = descale(sum, DC_Q14_BITS - DC_Q6_BITS);
    }
}

static void column_u16(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                       int n, int bits)
{
    for (int i = 0; i < n; i++) {
        int32_t sum = 0;
        for (int k = 0; k < taps; k++)
            sum += ((const int16_t *)(rows + k * stride))[i] * weights[k];
        out[i] = descale(sum, bits);
    }
}

static void split(int16_t *const out[4], const int16_t *in, int step, int n)
{
    for (int c = 0; c < step; c++)
        for (int i = 0; i < n; i++)
            out[c][i] = in[i * step + c];
}

static void row_near(int16_t *out, const int16_t *in, const dc_row_filter *filter)
{
    for (ptrdiff_t i = 0; i < filter->count; i++) {
        const int16_t *samples = in + filter->starts[i / 4] + filter->shuffles[4 * i] / 2;
        const int16_t *weights = (const int16_t *)filter->weights + i / 8 * 8 * filter->taps + i % 8 * 2;
        int32_t sum = 0;
        for (int k = 0; k < filter->taps; k++)
            sum += samples[k] * weights[k / 2 * 16 + k % 2];
        out[i] = descale(sum, DC_Q14_BITS);
    }
}

static void row_far(int16_t *out, const int16_t *in, const dc_row_filter *filter)
{
    const int16_t *weights = filter->weights;
    for (int i = 0; i < filter->count; i++, weights += filter->taps) {
        int32_t sum = 0;
        for (int k = 0; k < filter->taps; k++)
            sum += in[filter->starts[i] + k] * weights[k];
        out[i] = descale(sum, DC_Q14_BITS);
    }
}

static uint8_t to_level(int value, int bits)
{
    value = (value + (1 << (bits - 1))) >> bits;
    return (uint8_t)DC_CLAMP(value, 0, 255);
}

static void column_bytes(uint8_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights,
                         int taps, int n)
{
    for (int i = 0; i < n; i++) {
        int32_t sum = 0;
        for (int k = 0; k < taps; k++)
            sum += rows[k * stride + i] * weights[k];
        out[i] = to_level(sum, DC_Q14_BITS);
    }
}

static void split_bytes(uint8_t *const out[3], const uint8_t *in, int n)
{
    uint8_t *restrict first = out[0], *restrict second = out[1], *restrict third = out[2];

    for (int i = 0; i < n; i++, in += 3) {
        first[i] = in[0];
        second[i] = in[1];
        third[i] = in[2];
    }
}

static void row_bytes(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride, int rows,
                      const dc_row_filter *filter)
{
    for (; rows; rows--, out += out_stride, in += in_stride) {
        for (ptrdiff_t i = 0; i < filter->count; i++) {
            const uint8_t *samples = in + filter->starts[i / 4] + filter->shuffles[4 * i];
            const int16_t *weights = (const int16_t *)filter->weights + i / 8 * 16 * filter->taps + i % 8 * 2;
            int32_t sum = 0;
            for (int k = 0; k < filter->taps; k += 2, weights += 32)
                sum += samples[k] * (weights[0] * 256 + weights[16]) +
                       samples[k + 1] * (weights[1] * 256 + weights[17]);
            out[i] = to_level(sum, DC_Q22_BITS);
        }
    }
}

static void narrow(uint8_t *out, const int16_t *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = to_level(in[i], DC_Q6_BITS);
}

/* Q6 times Q13 gives Q4. */
static int multiply(int sample, int factor)
{
    return (saturate(sample) * factor + (1 << 14)) >> 15;
}

static uint8_t level_of(int y, int u, int v, const dc_yuv_fixed *m, int c)
{
    return to_level(multiply(y - m->black, m->luma) + multiply(u - DC_Q6_MIDDLE, m->chroma[c][0]) +
                        multiply(v - DC_Q6_MIDDLE, m->chroma[c][1]),
                    4);
}

static void yuv_to_u8(uint8_t *const rgb[3], const int16_t *const yuv[3], const dc_yuv_fixed *m, int n)
{
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < n; i++)
            rgb[c][i] = level_of(yuv[0][i], yuv[1][i], yuv[2][i], m, c);
}

static int doubled(const int16_t *chroma, int i)
{
    return (3 * chroma[i / 2] + chroma[i / 2 + (i % 2 ? 1 : -1)] + 2) >> 2;
}

static void half_chroma_to_u8(uint8_t *const rgb[3], const uint8_t *luma, const int16_t *const chroma[2],
                              const dc_yuv_fixed *m, int n)
{
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < n; i++)
            rgb[c][i] = level_of(luma[i] << DC_Q6_BITS, doubled(chroma[0], i), doubled(chroma[1], i), m, c);
}

static void yuv_to_float(float *const rgb[3], const int16_t *const yuv[3], const dc_yuv_float *m, int n)
{
    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < n; i++) {
            float value = ((float)yuv[0][i] - m->black) * m->luma +
                          (float)(yuv[1][i] - DC_Q6_MIDDLE) * m->chroma[c][0] +
                          (float)(yuv[2][i] - DC_Q6_MIDDLE) * m->chroma[c][1];
            rgb[c][i] = DC_MIN(DC_MAX(value, 0.0F), 1.0F);
        }
    }
}

static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride)
{
    for (int y = 0; y < 32; y++)
        for (int x = 0; x < 16; x++)
            out[y * out_stride + x] = in[x * in_stride + y];
}

static void widen(float *out, const uint8_t *in, int step, int n)
{
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] = in[i * step];
}

/* Float addition depends on its order, so this keeps four sums as the vector twin does. */
static void row_float(float *out, const float *in, const dc_row_filter *filter)
{
    const float *weights = filter->weights;
    for (int i = 0; i < filter->count; i++, weights += filter->taps) {
        float sums[4] = {0};
        for (int k = 0; k < filter->taps; k += 4)
            for (int lane = 0; lane < 4; lane++)
                sums[lane] += in[filter->starts[i] + k + lane] * weights[k + lane];
        out[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

static void accumulate(float *sum, const float *in, float weight, int n)
{
    for (int i = 0; i < n; i++)
        sum[i] += in[i] * weight;
}

static void quantise(float *row, int n)
{
    for (int i = 0; i < n; i++)
        row[i] = (float)(int)(DC_MIN(DC_MAX(row[i], 0.0F), 255.0F) + 0.5F);
}

static void interleave(uint8_t *out, const uint8_t *const rows[4], int channels, int n)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < n; i++)
            out[i * channels + c] = rows[c][i];
}

static void normalise_u8(float *out, const uint8_t *in, float divisor, const float *mean, const float *gain,
                         int n)
{
    for (int i = 0; i < n; i++)
        out[i] = ((float)in[i] / divisor - mean[i]) * gain[i];
}

static void normalise(float *out, const float *in, float divisor, const float *mean, const float *gain, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = (in[i] / divisor - mean[i]) * gain[i];
}

static void squeeze_light(float *const rgb[3], int n)
{
    float *restrict reds = rgb[0], *restrict greens = rgb[1], *restrict blues = rgb[2];

    for (int i = 0; i < n; i++) {
        float red = DC_MAX(reds[i], 0), green = DC_MAX(greens[i], 0), blue = DC_MAX(blues[i], 0);
        float warm = DC_MAX(red, green), cool = DC_MAX(blue, DC_KNEE), peak = DC_MAX(warm, cool),
              over = peak - DC_KNEE;
        float gain = (DC_KNEE + over * (1 - DC_KNEE) / (over + (1 - DC_KNEE))) / peak;
        reds[i] = red * gain;
        greens[i] = green * gain;
        blues[i] = blue * gain;
    }
}

static void to_u8(uint8_t *out, const float *in, float factor, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = (uint8_t)(DC_MIN(DC_MAX(in[i] * factor, 0), 255) + 0.5F);
}

static void to_f16(uint16_t *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = dc_f16_from_float(in[i]);
}

static void to_bf16(uint16_t *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = dc_bf16_from_float(in[i]);
}

const dc_kernels dc_portable_kernels = {
    .column_u8 = column_u8,
    .column_u16 = column_u16,
    .split = split,
    .row_near = row_near,
    .row_far = row_far,
    .column_bytes = column_bytes,
    .split_bytes = split_bytes,
    .row_bytes = row_bytes,
    .narrow = narrow,
    .yuv_to_u8 = yuv_to_u8,
    .half_chroma_to_u8 = half_chroma_to_u8,
    .yuv_to_float = yuv_to_float,
    .transpose = transpose,
    .widen = widen,
    .row_float = row_float,
    .accumulate = accumulate,
    .quantise = quantise,
    .squeeze_light = squeeze_light,
    .interleave = interleave,
    .normalise_u8 = normalise_u8,
    .normalise = normalise,
    .to_u8 = to_u8,
    .to_f16 = to_f16,
    .to_bf16 = to_bf16,
};

static dc_kernels best;

static void choose_kernels(void)
{
    best = dc_portable_kernels;
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        dc_add_avx2_kernels(&best);
    if (dc_cpu_has_avx512())
        dc_add_avx512_kernels(&best);
#endif
}

const dc_kernels *dc_best_kernels(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_kernels);
    return &best;
}
