/* The kernels of pixel/kernels.h for AVX2. Where a picture's or record's row does not end on a whole vector,
 * the last vector overlaps the one before, or the portable twin takes the rest. */
#include <immintrin.h>
#include <stdbool.h>

#include "pixel/kernels.h"

typedef __m256i vector;

static inline vector load(const void *from)
{
    return _mm256_loadu_si256(from);
}

static inline void store(void *to, vector value)
{
    _mm256_storeu_si256(to, value);
}

static inline vector load_halves(const void *low, const void *high)
{
    return _mm256_loadu2_m128i(high, low);
}

static inline vector twice(__m128i half)
{
    return _mm256_broadcastsi128_si256(half);
}

static inline vector weight_pair(const int16_t *weights)
{
    return _mm256_broadcastd_epi32(_mm_loadu_si32(weights));
}

static inline vector multiply_add(vector sum, vector pairs, vector weights)
{
    return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, weights));
}

/* A record is larger than the nearer caches, so its memory is asked for well before it is written. */
static inline void fetch_for_writing(const void *at)
{
    __builtin_prefetch((const char *)at + 2048, 1);
}

/* Where the next vector of `width` starts, or n once the row is done. */
static inline int advance(int i, int width, int n)
{
    return i + 2 * width <= n ? i + width : i + width < n ? n - width : n;
}

static void column_copy(int16_t *out, const uint8_t *row, int n)
{
    for (int i = 0; i < n; i = advance(i, 16, n))
        store(out + i,
              _mm256_slli_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(row + i))), DC_Q6_BITS));
}

__attribute__((always_inline)) static inline void column_with(int16_t *restrict out, const uint8_t *rows,
                                                              ptrdiff_t stride, const int16_t *weights,
                                                              int taps, int n)
{
    const int bits = DC_Q14_BITS - DC_Q6_BITS;
    const vector half = _mm256_set1_epi32(1 << (bits - 1)), zero = _mm256_setzero_si256();

    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector s0 = half, s1 = half, s2 = half, s3 = half;
        const uint8_t *at = rows + i;
        if (i % 64 == 0)
            dc_fetch_next_rows(at, stride, taps);
        for (int k = 0; k < taps; k += 2, at += 2 * stride) {
            vector a = load(at), b = k + 1 < taps ? load(at + stride) : zero, w = weight_pair(weights + k);
            vector low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b);
            s0 = multiply_add(s0, _mm256_unpacklo_epi8(low, zero), w);
            s1 = multiply_add(s1, _mm256_unpackhi_epi8(low, zero), w);
            s2 = multiply_add(s2, _mm256_unpacklo_epi8(high, zero), w);
            s3 = multiply_add(s3, _mm256_unpackhi_epi8(high, zero), w);
        }
        vector first = _mm256_packs_epi32(_mm256_srai_epi32(s0, bits), _mm256_srai_epi32(s1, bits));
        vector second = _mm256_packs_epi32(_mm256_srai_epi32(s2, bits), _mm256_srai_epi32(s3, bits));
        _mm256_storeu2_m128i((void *)(out + i + 16), (void *)(out + i), first);
        _mm256_storeu2_m128i((void *)(out + i + 24), (void *)(out + i + 8), second);
    }
}

/* The common lengths get loops of their own, unrolled. */
static void column_u8(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                      int n)
{
    if (n < 32)
        dc_portable_kernels.column_u8(out, rows, stride, weights, taps, n);
    else if (taps == 1 && weights[0] == 1 << DC_Q14_BITS)
        column_copy(out, rows, n);
    else if (taps == 2)
        column_with(out, rows, stride, weights, 2, n);
    else if (taps == 3)
        column_with(out, rows, stride, weights, 3, n);
    else if (taps == 4)
        column_with(out, rows, stride, weights, 4, n);
    else if (taps == 6)
        column_with(out, rows, stride, weights, 6, n);
    else if (taps == 7)
        column_with(out, rows, stride, weights, 7, n);
    else
        column_with(out, rows, stride, weights, taps, n);
}

static void column_u16(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                       int n, int bits)
{
    const vector zero = _mm256_setzero_si256(), half = _mm256_set1_epi32(1 << (bits - 1));
    const __m128i shift = _mm_cvtsi32_si128(bits);

    if (n < 16) {
        dc_portable_kernels.column_u16(out, rows, stride, weights, taps, n, bits);
        return;
    }
    for (int i = 0; i < n; i = advance(i, 16, n)) {
        vector low = half, high = half;
        const uint8_t *at = rows + 2 * (ptrdiff_t)i;
        if (i % 32 == 0)
            dc_fetch_next_rows(at, stride, taps);
        for (int k = 0; k < taps; k += 2, at += 2 * stride) {
            vector a = load(at), b = k + 1 < taps ? load(at + stride) : zero, w = weight_pair(weights + k);
            low = multiply_add(low, _mm256_unpacklo_epi16(a, b), w);
            high = multiply_add(high, _mm256_unpackhi_epi16(a, b), w);
        }
        store(out + i, _mm256_packs_epi32(_mm256_sra_epi32(low, shift), _mm256_sra_epi32(high, shift)));
    }
}

/* Three registers hold eight pixels in each half. Two blends gather a channel's samples, and a shuffle sorts
 * them. */
static void split3(int16_t *const out[4], const int16_t *in, int n)
{
    const vector sort0 = twice(_mm_setr_epi8(0, 1, 6, 7, 12, 13, 2, 3, 8, 9, 14, 15, 4, 5, 10, 11));
    const vector sort1 = twice(_mm_setr_epi8(2, 3, 8, 9, 14, 15, 4, 5, 10, 11, 0, 1, 6, 7, 12, 13));
    const vector sort2 = twice(_mm_setr_epi8(4, 5, 10, 11, 0, 1, 6, 7, 12, 13, 2, 3, 8, 9, 14, 15));
    int16_t *out0 = out[0], *out1 = out[1], *out2 = out[2];

    for (int i = 0; i < n; i += 16, in += 48) {
        vector a = load_halves(in, in + 24), b = load_halves(in + 8, in + 32),
               c = load_halves(in + 16, in + 40);
        store(out0 + i,
              _mm256_shuffle_epi8(_mm256_blend_epi16(_mm256_blend_epi16(a, b, 0x92), c, 0x24), sort0));
        store(out1 + i,
              _mm256_shuffle_epi8(_mm256_blend_epi16(_mm256_blend_epi16(a, b, 0x24), c, 0x49), sort1));
        store(out2 + i,
              _mm256_shuffle_epi8(_mm256_blend_epi16(_mm256_blend_epi16(a, b, 0x49), c, 0x92), sort2));
    }
}

static void split4(int16_t *const out[4], const int16_t *in, int n)
{
    for (int i = 0; i < n; i += 16, in += 64) {
        vector a = load_halves(in, in + 32), b = load_halves(in + 8, in + 40);
        vector c = load_halves(in + 16, in + 48), d = load_halves(in + 24, in + 56);
        vector ab0 = _mm256_unpacklo_epi16(a, b), ab1 = _mm256_unpackhi_epi16(a, b);
        vector cd0 = _mm256_unpacklo_epi16(c, d), cd1 = _mm256_unpackhi_epi16(c, d);
        vector early01 = _mm256_unpacklo_epi16(ab0, ab1), early23 = _mm256_unpackhi_epi16(ab0, ab1);
        vector late01 = _mm256_unpacklo_epi16(cd0, cd1), late23 = _mm256_unpackhi_epi16(cd0, cd1);
        store(out[0] + i, _mm256_unpacklo_epi64(early01, late01));
        store(out[1] + i, _mm256_unpackhi_epi64(early01, late01));
        store(out[2] + i, _mm256_unpacklo_epi64(early23, late23));
        store(out[3] + i, _mm256_unpackhi_epi64(early23, late23));
    }
}

static void split(int16_t *const out[4], const int16_t *in, int step, int n)
{
    if (step == 3)
        split3(out, in, n);
    else if (step == 4)
        split4(out, in, n);
    else
        dc_portable_kernels.split(out, in, step, n);
}

/* Eight Q20 sums, which already hold their rounding, as Q6. */
static inline void store_sums(int16_t *out, vector sums)
{
    sums = _mm256_srai_epi32(sums, DC_Q14_BITS);
    _mm_storeu_si128((void *)out,
                     _mm_packs_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1)));
}

static inline void row_near_with(int16_t *out, const int16_t *in, const dc_row_filter *filter, int taps)
{
    const int16_t *weights = filter->weights, *end = out + filter->count;
    const int32_t *starts = filter->starts;
    const uint8_t *shuffles = filter->shuffles;

    for (; out < end; out += 8, starts += 2, shuffles += 32) {
        const int16_t *low = in + starts[0], *high = in + starts[1];
        vector sums = _mm256_set1_epi32(1 << (DC_Q14_BITS - 1)), shuffle = load(shuffles);
        for (int k = 0; k < taps; k += 2, weights += 16)
            sums = multiply_add(sums, _mm256_shuffle_epi8(load_halves(low + k, high + k), shuffle),
                                load(weights));
        store_sums(out, sums);
    }
}

static void row_near(int16_t *out, const int16_t *in, const dc_row_filter *filter)
{
    if (filter->taps == 2)
        row_near_with(out, in, filter, 2);
    else if (filter->taps == 4)
        row_near_with(out, in, filter, 4);
    else
        row_near_with(out, in, filter, filter->taps);
}

static inline void row_far_with(int16_t *out, const int16_t *in, const dc_row_filter *filter, ptrdiff_t taps)
{
    const int16_t *weights = filter->weights, *end = out + filter->count;
    const int32_t *starts = filter->starts;

    for (; out < end; out += 8, starts += 8, weights += 8 * taps) {
        vector sums[4];
        for (int j = 0; j < 4; j++) {
            const int16_t *low = in + starts[j], *high = in + starts[j + 4], *w = weights + j * taps;
            sums[j] = _mm256_madd_epi16(load_halves(low, high), load_halves(w, w + 4 * taps));
            for (ptrdiff_t k = 8; k < taps; k += 8)
                sums[j] = multiply_add(sums[j], load_halves(low + k, high + k),
                                       load_halves(w + k, w + 4 * taps + k));
        }
        vector total =
            _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
        store_sums(out, _mm256_add_epi32(total, _mm256_set1_epi32(1 << (DC_Q14_BITS - 1))));
    }
}

static void row_far(int16_t *out, const int16_t *in, const dc_row_filter *filter)
{
    if (filter->taps == 8)
        row_far_with(out, in, filter, 8);
    else if (filter->taps == 16)
        row_far_with(out, in, filter, 16);
    else
        row_far_with(out, in, filter, filter->taps);
}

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

/* Even and odd pixels go their own ways until they are bytes again. Samples in range cannot overflow a sum.
 */
__attribute__((always_inline)) static inline void half_chroma_with(uint8_t *const rgb[3], const uint8_t *luma,
                                                                   const int16_t *const chroma[2],
                                                                   const dc_yuv_fixed m, int n, bool sparse)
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

static inline __m256 clamp(__m256 value, float top)
{
    return _mm256_min_ps(_mm256_max_ps(value, _mm256_setzero_ps()), _mm256_set1_ps(top));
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

/* Interleaving rows k and k + 8 rotates a byte's 8-bit address by one, so four rounds swap row and column. */
static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride)
{
    vector rows[2][16]; /* a square in each half */
    for (int k = 0; k < 16; k++)
        rows[0][k] = _mm256_loadu_si256((const void *)(in + k * in_stride));
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        const vector *from = rows[round % 2];
        vector *to = rows[1 - round % 2];
        for (ptrdiff_t k = 0; k < 8; k++) {
            to[2 * k] = _mm256_unpacklo_epi8(from[k], from[k + 8]);
            to[2 * k + 1] = _mm256_unpackhi_epi8(from[k], from[k + 8]);
        }
    }
    for (int k = 0; k < 16; k++)
        _mm256_storeu2_m128i((void *)(out + (k + 16) * out_stride), (void *)(out + k * out_stride),
                             rows[0][k]);
}

static void widen(float *out, const uint8_t *in, int step, int n)
{
    const int zeros = (int)0x80808000; /* a shuffle clears the bytes whose top bit is set */
    const vector pick = twice(_mm_setr_epi32(zeros, zeros + step, zeros + 2 * step, zeros + 3 * step));
    int i = 0;
    for (; (i + 4) * step + 15 <= (n - 1) * step; i += 8, in += 8 * (ptrdiff_t)step)
        _mm256_storeu_ps(out + i, _mm256_cvtepi32_ps(
                                      _mm256_shuffle_epi8(load_halves(in, in + 4 * (ptrdiff_t)step), pick)));
    dc_portable_kernels.widen(out + i, in, step, n - i);
}

static void row_float(float *out, const float *in, const dc_row_filter *filter)
{
    const float *weights = filter->weights, *end = out + filter->count;
    const int32_t *starts = filter->starts;
    ptrdiff_t taps = filter->taps;

    for (; out < end; out += 8, starts += 8, weights += 8 * taps) {
        __m256 sums[4] = {0};
        for (ptrdiff_t k = 0; k < taps; k += 4)
            for (int j = 0; j < 4; j++)
                sums[j] += _mm256_loadu2_m128(in + starts[j + 4] + k, in + starts[j] + k) *
                           _mm256_loadu2_m128(weights + (j + 4) * taps + k, weights + j * taps + k);
        _mm256_storeu_ps(out,
                         _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3])));
    }
}

static void accumulate(float *sum, const float *in, float weight, int n)
{
    for (int i = 0; i < n; i += 8)
        _mm256_storeu_ps(sum + i, _mm256_loadu_ps(sum + i) + _mm256_loadu_ps(in + i) * weight);
}

static void quantise(float *row, int n)
{
    for (int i = 0; i < n; i += 8)
        _mm256_storeu_ps(row + i, _mm256_floor_ps(clamp(_mm256_loadu_ps(row + i), 255) + 0.5F));
}

/* A shuffle puts each channel's 16 samples where one of the three outputs needs them, and blends pick them
 * out. */
static void interleave3(uint8_t *out, const uint8_t *const rows[4], int n)
{
    const vector place0 = twice(_mm_setr_epi8(0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5));
    const vector place1 = twice(_mm_setr_epi8(5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10));
    const vector place2 = twice(_mm_setr_epi8(10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15));
    const vector third1 = twice(_mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0));
    const vector third2 = twice(_mm_setr_epi8(0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0));
    const uint8_t *reds = rows[0], *greens = rows[1], *blues = rows[2];

    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector r = _mm256_shuffle_epi8(load(reds + i), place0),
               g = _mm256_shuffle_epi8(load(greens + i), place1);
        vector b = _mm256_shuffle_epi8(load(blues + i), place2);
        vector first = _mm256_blendv_epi8(_mm256_blendv_epi8(r, g, third1), b, third2);
        vector second = _mm256_blendv_epi8(_mm256_blendv_epi8(g, b, third1), r, third2);
        vector third = _mm256_blendv_epi8(_mm256_blendv_epi8(b, r, third1), g, third2);
        uint8_t *at = out + 3 * (ptrdiff_t)i;
        fetch_for_writing(at);
        fetch_for_writing(at + 64);
        store(at, _mm256_permute2x128_si256(first, second, 0x20));
        store(at + 32, _mm256_blend_epi32(third, first, 0xf0));
        store(at + 64, _mm256_permute2x128_si256(second, third, 0x31));
    }
}

static void interleave4(uint8_t *out, const uint8_t *const rows[4], int n)
{
    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector r = load(rows[0] + i), g = load(rows[1] + i), b = load(rows[2] + i), a = load(rows[3] + i);
        vector rg[2] = {_mm256_unpacklo_epi8(r, g), _mm256_unpackhi_epi8(r, g)};
        vector ba[2] = {_mm256_unpacklo_epi8(b, a), _mm256_unpackhi_epi8(b, a)};
        for (ptrdiff_t half = 0; half < 2; half++) {
            vector low = _mm256_unpacklo_epi16(rg[half], ba[half]),
                   high = _mm256_unpackhi_epi16(rg[half], ba[half]);
            uint8_t *at = out + 4 * (ptrdiff_t)i + 32 * half;
            store(at, _mm256_permute2x128_si256(low, high, 0x20));
            store(at + 64, _mm256_permute2x128_si256(low, high, 0x31));
        }
    }
}

static void interleave(uint8_t *out, const uint8_t *const rows[4], int channels, int n)
{
    if (n >= 32 && channels == 3)
        interleave3(out, rows, n);
    else if (n >= 32 && channels == 4)
        interleave4(out, rows, n);
    else
        dc_portable_kernels.interleave(out, rows, channels, n);
}

static inline void store_normalised(float *out, __m256 values, const float *mean, const float *gain)
{
    _mm256_storeu_ps(out, (values - _mm256_loadu_ps(mean)) * _mm256_loadu_ps(gain));
}

static inline __m256 load_bytes(const uint8_t *in)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(in)));
}

/* Dividing is slow. A byte times 0x1.01p-8 is exact, and adding the rest of 1/255 then rounds as a division
 * does. */
static void normalise_u8(float *out, const uint8_t *in, float divisor, const float *mean, const float *gain,
                         int n)
{
    int i = 0;
    for (; divisor == 255 && i + 16 <= n; i += 16) {
        fetch_for_writing(out + i);
        for (int at = i; at < i + 16; at += 8) {
            __m256 bytes = load_bytes(in + at);
            store_normalised(out + at, bytes * 0x1.01p-8F + bytes * 0x1.010102p-24F, mean + at, gain + at);
        }
    }
    for (; i + 8 <= n; i += 8)
        store_normalised(out + i, load_bytes(in + i) / divisor, mean + i, gain + i);
    if (i < n)
        dc_portable_kernels.normalise_u8(out + i, in + i, divisor, mean + i, gain + i, n - i);
}

static void normalise(float *out, const float *in, float divisor, const float *mean, const float *gain, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8)
        store_normalised(out + i, _mm256_loadu_ps(in + i) / divisor, mean + i, gain + i);
    dc_portable_kernels.normalise(out + i, in + i, divisor, mean + i, gain + i, n - i);
}

static void to_f16(uint16_t *out, const float *in, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
    dc_portable_kernels.to_f16(out + i, in + i, n - i);
}

static void to_bf16(uint16_t *out, const float *in, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8) {
        __m256 values = _mm256_loadu_ps(in + i);
        vector bits = _mm256_castps_si256(values),
               nan = _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
        vector odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
        bits =
            _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7fff)), odd), 16);
        bits = _mm256_blendv_epi8(bits, _mm256_set1_epi32(0x7fc0), nan);
        _mm_storeu_si128((void *)(out + i),
                         _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1)));
    }
    dc_portable_kernels.to_bf16(out + i, in + i, n - i);
}

void dc_add_avx2_kernels(dc_kernels *kernels)
{
    kernels->column_u8 = column_u8;
    kernels->column_u16 = column_u16;
    kernels->split = split;
    kernels->row_near = row_near;
    kernels->row_far = row_far;
    kernels->narrow = narrow;
    kernels->yuv_to_u8 = yuv_to_u8;
    kernels->half_chroma_to_u8 = half_chroma_to_u8;
    kernels->yuv_to_float = yuv_to_float;
    kernels->transpose = transpose;
    kernels->widen = widen;
    kernels->row_float = row_float;
    kernels->accumulate = accumulate;
    kernels->quantise = quantise;
    kernels->interleave = interleave;
    kernels->normalise_u8 = normalise_u8;
    kernels->normalise = normalise;
    kernels->to_f16 = to_f16;
    kernels->to_bf16 = to_bf16;
    dc_add_avx2_light_kernels(kernels);
}
