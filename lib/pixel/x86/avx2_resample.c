/* The sums down columns and along rows, for the fixed-point and float engines. */
#include "base/size.h"
#include "pixel/x86/avx2.h"

static void column_copy(int16_t *out, const uint8_t *row, int n)
{
    for (int i = 0; i < n; i = advance(i, 16, n))
        store(out + i,
              _mm256_slli_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(row + i))), DC_Q6_BITS));
}

static void column_wide(int16_t *restrict out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights,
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

#define MOST_SPLIT_TAPS 16

/* Splits each weight into a byte times 2^bits and a small rest. Tap k is paired with tap k + pairs, so that a
 * large weight goes with a small one. False unless every sum of products with bytes is then sure to fit 16
 * bits. */
ALWAYS_INLINE bool split_weights(const int16_t *weights, int taps, int bits, vector *coarse, vector *rests)
{
    int pairs = (taps + 1) / 2, total = 0, above = 0, below = 0;
    bool fits = true;

    for (int k = 0; k < pairs; k++) {
        int both[2] = {weights[k], k + pairs < taps ? weights[k + pairs] : 0}, high[2], rest[2];
        for (int j = 0; j < 2; j++) {
            high[j] = (both[j] + (1 << (bits - 1))) >> bits;
            rest[j] = both[j] - high[j] * (1 << bits);
            above += DC_MAX(rest[j], 0);
            below += DC_MAX(-rest[j], 0);
            total += both[j];
            fits &= both[j] >= 0 && high[j] <= INT8_MAX;
        }
        fits &= high[0] + high[1] <= 128;
        coarse[k] = _mm256_set1_epi16((int16_t)(high[1] * 256 + (uint8_t)high[0]));
        rests[k] = _mm256_set1_epi16((int16_t)(rest[1] * 256 + (uint8_t)rest[0]));
    }
    return fits && total == 1 << DC_Q14_BITS && above <= 128 && below <= 128;
}

/* The same bits as column_wide gives, in 16-bit lanes and with a third fewer instructions. */
ALWAYS_INLINE bool column_split(int16_t *restrict out, const uint8_t *rows, ptrdiff_t stride,
                                const int16_t *weights, int taps, int n)
{
    const int pairs = (taps + 1) / 2, bits = taps <= 4 ? 7 : 6, spare = DC_Q14_BITS - DC_Q6_BITS - bits;
    const vector half = _mm256_set1_epi16((int16_t)(1 << (spare - 1)));
    vector coarse[MOST_SPLIT_TAPS / 2], rests[MOST_SPLIT_TAPS / 2];

    if (!split_weights(weights, taps, bits, coarse, rests))
        return false;
    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector sums[2] = {half, half}, fine[2] = {0};
        const uint8_t *at = rows + i;
        if (i % 64 == 0)
            dc_fetch_next_rows(at, stride, taps);
        for (int k = 0; k < pairs; k++, at += stride) {
            vector a = load(at), b = k + pairs < taps ? load(at + pairs * stride) : a;
            vector mixed[2] = {_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)};
            for (int j = 0; j < 2; j++) {
                sums[j] = _mm256_add_epi16(sums[j], _mm256_maddubs_epi16(mixed[j], coarse[k]));
                fine[j] = _mm256_add_epi16(fine[j], _mm256_maddubs_epi16(mixed[j], rests[k]));
            }
        }
        for (ptrdiff_t j = 0; j < 2; j++)
            _mm256_storeu2_m128i(
                (void *)(out + i + 16 + 8 * j), (void *)(out + i + 8 * j),
                _mm256_srli_epi16(_mm256_add_epi16(sums[j], _mm256_srai_epi16(fine[j], bits)), spare));
    }
    return true;
}

/* The common lengths get loops of their own, unrolled. */
static bool column_narrow(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights,
                          int taps, int n)
{
    switch (taps) {
    case 2:
        return column_split(out, rows, stride, weights, 2, n);
    case 3:
        return column_split(out, rows, stride, weights, 3, n);
    case 4:
        return column_split(out, rows, stride, weights, 4, n);
    case 5:
        return column_split(out, rows, stride, weights, 5, n);
    case 6:
        return column_split(out, rows, stride, weights, 6, n);
    case 7:
        return column_split(out, rows, stride, weights, 7, n);
    default:
        return taps > 7 && taps <= MOST_SPLIT_TAPS && column_split(out, rows, stride, weights, taps, n);
    }
}

static void column_u8(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                      int n)
{
    if (n < 32)
        dc_portable_kernels.column_u8(out, rows, stride, weights, taps, n);
    else if (taps == 1 && weights[0] == 1 << DC_Q14_BITS)
        column_copy(out, rows, n);
    else if (!column_narrow(out, rows, stride, weights, taps, n))
        column_wide(out, rows, stride, weights, taps, n);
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

/* Four partial sums for each of two neighbouring outputs, whose weights lie together. */
ALWAYS_INLINE vector far_pair(const int16_t *in, const int32_t *starts, const int16_t *weights,
                              ptrdiff_t taps)
{
    const int16_t *low = in + starts[0], *high = in + starts[1];

    if (taps == 16) {
        vector a = _mm256_madd_epi16(load(low), load(weights)),
               b = _mm256_madd_epi16(load(high), load(weights + 16));
        return _mm256_add_epi32(_mm256_blend_epi32(a, b, 0xf0), _mm256_permute2x128_si256(a, b, 0x21));
    }
    vector sums = _mm256_madd_epi16(load_halves(low, high),
                                    taps == 8 ? load(weights) : load_halves(weights, weights + taps));
    for (ptrdiff_t k = 8; k < taps; k += 8)
        sums =
            multiply_add(sums, load_halves(low + k, high + k), load_halves(weights + k, weights + taps + k));
    return sums;
}

/* In each half, the sums of a's and b's alternate lanes, side by side. */
static inline vector fold(vector a, vector b)
{
    return _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

ALWAYS_INLINE void row_far_with(int16_t *out, const int16_t *in, const dc_row_filter *filter, ptrdiff_t taps)
{
    const int16_t *weights = filter->weights, *end = out + filter->count;
    const int32_t *starts = filter->starts;

    for (; out < end; out += 8, starts += 8, weights += 8 * taps) {
        vector pairs[4];
        for (ptrdiff_t j = 0; j < 4; j++)
            pairs[j] = far_pair(in, starts + 2 * j, weights + 2 * j * taps, taps);
        /* The even outputs end in the lower half, and the odd ones in the upper. */
        vector total = fold(fold(pairs[0], pairs[2]), fold(pairs[1], pairs[3]));
        total = _mm256_srai_epi32(_mm256_add_epi32(total, _mm256_set1_epi32(1 << (DC_Q14_BITS - 1))),
                                  DC_Q14_BITS);
        total = _mm256_packs_epi32(total, total);
        _mm_storeu_si128((void *)out, _mm_unpacklo_epi16(_mm256_castsi256_si128(total),
                                                         _mm256_extracti128_si256(total, 1)));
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

void dc_add_avx2_resampling(dc_kernels *kernels)
{
    kernels->column_u8 = column_u8;
    kernels->column_u16 = column_u16;
    kernels->split = split;
    kernels->row_near = row_near;
    kernels->row_far = row_far;
    kernels->widen = widen;
    kernels->row_float = row_float;
    kernels->accumulate = accumulate;
    kernels->quantise = quantise;
}
