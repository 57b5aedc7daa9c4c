/* The byte engine's passes. */
#include "pixel/x86/avx2.h"

/* The reverse of interleave3: two blends gather a channel's bytes, and a shuffle sorts them. */
static void split_bytes(uint8_t *const out[3], const uint8_t *in, int n)
{
    const vector sort0 = twice(_mm_setr_epi8(0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14, 1, 4, 7, 10, 13));
    const vector sort1 = twice(_mm_setr_epi8(1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14));
    const vector sort2 = twice(_mm_setr_epi8(2, 5, 8, 11, 14, 1, 4, 7, 10, 13, 0, 3, 6, 9, 12, 15));
    const vector third1 = twice(_mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0));
    const vector third2 = twice(_mm_setr_epi8(0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0));
    uint8_t *out0 = out[0], *out1 = out[1], *out2 = out[2];

    if (n < 32) {
        dc_portable_kernels.split_bytes(out, in, n);
        return;
    }
    for (int i = 0; i < n; i = advance(i, 32, n)) {
        const uint8_t *at = in + 3 * (ptrdiff_t)i;
        vector a = load_halves(at, at + 48), b = load_halves(at + 16, at + 64),
               c = load_halves(at + 32, at + 80);
        store(out0 + i,
              _mm256_shuffle_epi8(_mm256_blendv_epi8(_mm256_blendv_epi8(a, c, third1), b, third2), sort0));
        store(out1 + i,
              _mm256_shuffle_epi8(_mm256_blendv_epi8(_mm256_blendv_epi8(b, a, third1), c, third2), sort1));
        store(out2 + i,
              _mm256_shuffle_epi8(_mm256_blendv_epi8(_mm256_blendv_epi8(c, b, third1), a, third2), sort2));
    }
}

/* Two taps of eight outputs. */
ALWAYS_INLINE void add_pair(vector sums[2], vector bytes, vector shuffle, const int16_t *weights)
{
    vector pairs = _mm256_shuffle_epi8(bytes, shuffle);

    sums[0] = multiply_add(sums[0], pairs, load(weights));
    sums[1] = multiply_add(sums[1], pairs, load(weights + 16));
}

/* One load serves four taps of four outputs. */
ALWAYS_INLINE vector filter_block(const uint8_t *low, const uint8_t *high, vector first, vector second,
                                  const int16_t *weights, ptrdiff_t taps)
{
    vector sums[2] = {_mm256_set1_epi32(1 << (DC_Q14_BITS - 1))};
    ptrdiff_t k = 0;

    for (; k + 4 <= taps; k += 4, weights += 64) {
        vector bytes = load_halves(low + k, high + k);
        add_pair(sums, bytes, first, weights);
        add_pair(sums, bytes, second, weights + 32);
    }
    if (k < taps)
        add_pair(sums, load_halves(low + k, high + k), first, weights);
    return _mm256_srai_epi32(_mm256_add_epi32(sums[0], _mm256_srai_epi32(sums[1], 8)), DC_Q14_BITS);
}

ALWAYS_INLINE void row_bytes_with(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                                  int rows, dc_row_filter filter, ptrdiff_t taps)
{
    const int16_t *weights = filter.weights;
    const uint8_t *end = out + filter.count;

    for (; out < end; out += 8, weights += 16 * taps, filter.starts += 2, filter.shuffles += 32) {
        const uint8_t *low = in + filter.starts[0], *high = in + filter.starts[1];
        vector first = load(filter.shuffles), second = _mm256_add_epi16(first, _mm256_set1_epi16(2));
        vector a = filter_block(low, high, first, second, weights, taps), b = a, c = a;
        if (rows > 1) {
            b = filter_block(low + in_stride, high + in_stride, first, second, weights, taps);
            c = filter_block(low + 2 * in_stride, high + 2 * in_stride, first, second, weights, taps);
        }
        vector levels = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, c));
        __m128i lower = _mm256_castsi256_si128(levels), upper = _mm256_extracti128_si256(levels, 1);
        __m128i two = _mm_unpacklo_epi32(lower, upper);
        _mm_storeu_si64(out, two);
        if (rows > 1) {
            _mm_storeu_si64(out + out_stride, _mm_unpackhi_epi64(two, two));
            _mm_storeu_si64(out + 2 * out_stride, _mm_unpackhi_epi32(lower, upper));
        }
    }
}

/* The common lengths get loops of their own, unrolled. */
static void row_bytes(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride, int rows,
                      const dc_row_filter *filter)
{
    if (rows == 1)
        row_bytes_with(out, out_stride, in, in_stride, 1, *filter, filter->taps);
    else if (filter->taps == 4)
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, 4);
    else if (filter->taps == 6)
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, 6);
    else if (filter->taps == 8)
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, 8);
    else if (filter->taps == 10)
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, 10);
    else if (filter->taps == 12)
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, 12);
    else
        row_bytes_with(out, out_stride, in, in_stride, 3, *filter, filter->taps);
}

ALWAYS_INLINE void add_rows(vector sums[4], vector a, vector b, vector weights)
{
    vector low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b);

    sums[0] = multiply_add(sums[0], _mm256_unpacklo_epi8(low, (vector){0}), weights);
    sums[1] = multiply_add(sums[1], _mm256_unpackhi_epi8(low, (vector){0}), weights);
    sums[2] = multiply_add(sums[2], _mm256_unpacklo_epi8(high, (vector){0}), weights);
    sums[3] = multiply_add(sums[3], _mm256_unpackhi_epi8(high, (vector){0}), weights);
}

static void column_bytes(uint8_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights,
                         int taps, int n)
{
    const vector half = _mm256_set1_epi32(1 << (DC_Q14_BITS - 1));

    for (int i = 0; i < n; i += 32) {
        vector sums[4] = {half, half, half, half};
        const uint8_t *at = rows + i;
        int k = 0;
        for (; k + 2 <= taps; k += 2, at += 2 * stride)
            add_rows(sums, load(at), load(at + stride), weight_pair(weights + k));
        if (k < taps)
            add_rows(sums, load(at), (vector){0}, weight_pair(weights + k));
        vector first = _mm256_packs_epi32(_mm256_srai_epi32(sums[0], DC_Q14_BITS),
                                          _mm256_srai_epi32(sums[1], DC_Q14_BITS));
        vector second = _mm256_packs_epi32(_mm256_srai_epi32(sums[2], DC_Q14_BITS),
                                           _mm256_srai_epi32(sums[3], DC_Q14_BITS));
        store(out + i, _mm256_packus_epi16(first, second));
    }
}

void dc_add_avx2_bytes(dc_kernels *kernels)
{
    kernels->split_bytes = split_bytes;
    kernels->row_bytes = row_bytes;
    kernels->column_bytes = column_bytes;
}
