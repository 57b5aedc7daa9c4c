/* From resampled rows to levels of RGB, and the tone curve. */
#include "pixel/x86/avx2.h"

/* Rounds away `bits` bits from 32 samples, and stores them as bytes. */
static inline void store_levels(uint8_t *out, vector first, vector second, int bits)
{
    vector factor = _mm256_set1_epi16((int16_t)(1 << (15 - bits)));
    vector packed =
        _mm256_packus_epi16(_mm256_mulhrs_epi16(first, factor), _mm256_mulhrs_epi16(second, factor));
    store(out, _mm256_permute4x64_epi64(packed, 0xd8));
}

static void narrow(uint8_t *out, const int16_t *in, int n)
{
    for (int i = 0; i < n; i += 32)
        store_levels(out + i, load(in + i), load(in + i + 16), DC_Q6_BITS);
}

static void yuv_to_u8(uint8_t *const rgb[3], const int16_t *const yuv[3], const dc_yuv_fixed *m, int n)
{
    const vector black = _mm256_set1_epi16(m->black), luma = _mm256_set1_epi16(m->luma);
    const vector middle = _mm256_set1_epi16(DC_Q6_MIDDLE);
    const int16_t *ys = yuv[0], *us = yuv[1], *vs = yuv[2];
    uint8_t *out[3] = {rgb[0], rgb[1], rgb[2]};
    vector from_u[3], from_v[3];

    for (int c = 0; c < 3; c++) {
        from_u[c] = _mm256_set1_epi16(m->chroma[c][0]);
        from_v[c] = _mm256_set1_epi16(m->chroma[c][1]);
    }
    for (int i = 0; i < n; i += 32) {
        vector sums[3][2];
        for (int half = 0, at = i; half < 2; half++, at += 16) {
            vector y = _mm256_mulhrs_epi16(_mm256_subs_epi16(load(ys + at), black), luma);
            vector u = _mm256_subs_epi16(load(us + at), middle), v = _mm256_subs_epi16(load(vs + at), middle);
            for (int c = 0; c < 3; c++)
                sums[c][half] = _mm256_adds_epi16(y, _mm256_adds_epi16(_mm256_mulhrs_epi16(u, from_u[c]),
                                                                       _mm256_mulhrs_epi16(v, from_v[c])));
        }
        for (int c = 0; c < 3; c++)
            store_levels(out[c] + i, sums[c][0], sums[c][1], 4);
    }
}

/* The chroma under 16 even pixels and under the odd ones after them, less its middle. */
static inline void double_chroma(vector out[2], const int16_t *in)
{
    vector own = load(in), near = _mm256_add_epi16(_mm256_add_epi16(own, own), own);
    near = _mm256_add_epi16(near, _mm256_set1_epi16((int16_t)(2 - 4 * DC_Q6_MIDDLE)));
    out[0] = _mm256_srai_epi16(_mm256_add_epi16(near, load(in - 1)), 2);
    out[1] = _mm256_srai_epi16(_mm256_add_epi16(near, load(in + 1)), 2);
}

static inline vector add_product(vector sum, vector samples, int16_t factor)
{
    return _mm256_add_epi16(sum, _mm256_mulhrs_epi16(samples, _mm256_set1_epi16(factor)));
}

/* Even and odd pixels go their own ways until they are bytes again. Samples in range overflow no sum. */
ALWAYS_INLINE void half_chroma_with(uint8_t *const rgb[3], const uint8_t *luma,
                                    const int16_t *const chroma[2], const dc_yuv_fixed m, int n, bool sparse)
{
    const vector black = _mm256_set1_epi16(m.black), half = _mm256_set1_epi16(8);
    const vector merge = twice(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    const int16_t *us = chroma[0], *vs = chroma[1];
    uint8_t *out[3] = {rgb[0], rgb[1], rgb[2]};

    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector bytes = load(luma + i), y[2], u[2], v[2];
        double_chroma(u, us + i / 2);
        double_chroma(v, vs + i / 2);
        for (int odd = 0; odd < 2; odd++) {
            vector q6 =
                _mm256_maddubs_epi16(bytes, _mm256_set1_epi16((int16_t)(1 << (DC_Q6_BITS + 8 * odd))));
            y[odd] = add_product(half, _mm256_sub_epi16(q6, black), m.luma);
        }
        for (int c = 0; c < 3; c++) {
            vector sums[2];
            for (int odd = 0; odd < 2; odd++) {
                sums[odd] = sparse && c == 0 ? y[odd] : add_product(y[odd], u[odd], m.chroma[c][0]);
                sums[odd] = sparse && c == 2 ? sums[odd] : add_product(sums[odd], v[odd], m.chroma[c][1]);
                sums[odd] = _mm256_srai_epi16(sums[odd], 4);
            }
            store(out[c] + i, _mm256_shuffle_epi8(_mm256_packus_epi16(sums[0], sums[1]), merge));
        }
    }
}

/* In all matrices but YCgCo's, red takes nothing from U, nor blue from V. */
static void half_chroma_to_u8(uint8_t *const rgb[3], const uint8_t *luma, const int16_t *const chroma[2],
                              const dc_yuv_fixed *m, int n)
{
    if (n < 32 || n % 2)
        dc_portable_kernels.half_chroma_to_u8(rgb, luma, chroma, m, n);
    else if (m->chroma[0][0] || m->chroma[2][1])
        half_chroma_with(rgb, luma, chroma, *m, n, false);
    else
        half_chroma_with(rgb, luma, chroma, *m, n, true);
}

static inline __m256 load_as_float(const int16_t *samples, float offset)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)samples))) - offset;
}

static void yuv_to_float(float *const rgb[3], const int16_t *const yuv[3], const dc_yuv_float *matrix, int n)
{
    const dc_yuv_float m = *matrix;
    for (int i = 0; i < n; i += 8) {
        __m256 y = load_as_float(yuv[0] + i, m.black) * m.luma;
        __m256 u = load_as_float(yuv[1] + i, DC_Q6_MIDDLE), v = load_as_float(yuv[2] + i, DC_Q6_MIDDLE);
        for (int c = 0; c < 3; c++)
            _mm256_storeu_ps(rgb[c] + i, clamp(y + u * m.chroma[c][0] + v * m.chroma[c][1], 1));
    }
}

static void squeeze_light(float *const rgb[3], int n)
{
    const __m256 zero = _mm256_setzero_ps(), knee = _mm256_set1_ps(DC_KNEE);
    float *reds = rgb[0], *greens = rgb[1], *blues = rgb[2];

    for (int i = 0; i < n; i += 8) {
        __m256 red = _mm256_max_ps(_mm256_loadu_ps(reds + i), zero),
               green = _mm256_max_ps(_mm256_loadu_ps(greens + i), zero),
               blue = _mm256_max_ps(_mm256_loadu_ps(blues + i), zero);
        __m256 peak = _mm256_max_ps(_mm256_max_ps(red, green), _mm256_max_ps(blue, knee)), over = peak - knee;
        __m256 gain = (knee + over * (1 - DC_KNEE) / (over + (1 - DC_KNEE))) / peak;
        _mm256_storeu_ps(reds + i, red * gain);
        _mm256_storeu_ps(greens + i, green * gain);
        _mm256_storeu_ps(blues + i, blue * gain);
    }
}

void dc_add_avx2_color(dc_kernels *kernels)
{
    kernels->narrow = narrow;
    kernels->yuv_to_u8 = yuv_to_u8;
    kernels->half_chroma_to_u8 = half_chroma_to_u8;
    kernels->yuv_to_float = yuv_to_float;
    kernels->squeeze_light = squeeze_light;
}
