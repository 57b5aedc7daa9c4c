/* The two kernels that shrink a picture, for AVX-512 with VNNI. Sizes that do not suit them go to AVX2. */
#include <immintrin.h>

#include "pixel/kernels.h"

typedef __m512i vector;

static dc_kernels narrower;

/* A masked load touches nothing past the row's end, and the output row is padded. */
static void column_u8(int16_t *out, const uint8_t *rows, ptrdiff_t stride, const int16_t *weights, int taps,
                      int n)
{
    const int bits = DC_Q14_BITS - DC_Q6_BITS;
    const vector zero = _mm512_setzero_si512(), half = _mm512_set1_epi32(1 << (bits - 1));
    const vector early = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11),
                 late = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);

    if (taps == 1) {
        narrower.column_u8(out, rows, stride, weights, taps, n);
        return;
    }
    for (int i = 0; i < n; i += 64) {
        __mmask64 inside = n - i < 64 ? (1ULL << (n - i)) - 1 : ~0ULL;
        vector s0 = half, s1 = half, s2 = half, s3 = half;
        const uint8_t *at = rows + i;
        dc_fetch_next_rows(at, stride, taps);
        for (int k = 0; k < taps; k += 2, at += 2 * stride) {
            vector a = _mm512_maskz_loadu_epi8(inside, at),
                   b = k + 1 < taps ? _mm512_maskz_loadu_epi8(inside, at + stride) : zero;
            vector w = _mm512_broadcastd_epi32(_mm_loadu_si32(weights + k));
            vector low = _mm512_unpacklo_epi8(a, b), high = _mm512_unpackhi_epi8(a, b);
            s0 = _mm512_dpwssd_epi32(s0, _mm512_unpacklo_epi8(low, zero), w);
            s1 = _mm512_dpwssd_epi32(s1, _mm512_unpackhi_epi8(low, zero), w);
            s2 = _mm512_dpwssd_epi32(s2, _mm512_unpacklo_epi8(high, zero), w);
            s3 = _mm512_dpwssd_epi32(s3, _mm512_unpackhi_epi8(high, zero), w);
        }
        vector first = _mm512_packs_epi32(_mm512_srai_epi32(s0, bits), _mm512_srai_epi32(s1, bits));
        vector second = _mm512_packs_epi32(_mm512_srai_epi32(s2, bits), _mm512_srai_epi32(s3, bits));
        _mm512_storeu_si512(out + i, _mm512_permutex2var_epi64(first, early, second));
        _mm512_storeu_si512(out + i + 32, _mm512_permutex2var_epi64(first, late, second));
    }
}

/* The sums of neighbours: those in a, then those in b. */
static inline vector fold(vector a, vector b)
{
    const vector even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const vector odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    return _mm512_add_epi32(_mm512_permutex2var_epi32(a, even, b), _mm512_permutex2var_epi32(a, odd, b));
}

static inline vector weigh(__m256i low, __m256i high, const int16_t *weights)
{
    return _mm512_madd_epi16(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1),
                             _mm512_loadu_si512(weights));
}

/* Four outputs, as four partial sums each. */
static inline vector four_of(const int16_t *in, const int32_t *starts, const int16_t *weights, ptrdiff_t taps)
{
    const void *a = in + starts[0], *b = in + starts[1], *c = in + starts[2], *d = in + starts[3];
    if (taps == 8)
        return weigh(_mm256_loadu2_m128i(b, a), _mm256_loadu2_m128i(d, c), weights);
    return fold(weigh(_mm256_loadu_si256(a), _mm256_loadu_si256(b), weights),
                weigh(_mm256_loadu_si256(c), _mm256_loadu_si256(d), weights + 32));
}

static inline void row_far_with(int16_t *out, const int16_t *in, const dc_row_filter *filter, ptrdiff_t taps)
{
    const int16_t *weights = filter->weights, *end = out + filter->count;
    const int32_t *starts = filter->starts;
    const vector half = _mm512_set1_epi32(1 << (DC_Q14_BITS - 1));

    for (; out < end; out += 8, starts += 8, weights += 8 * taps) {
        vector pairs =
            fold(four_of(in, starts, weights, taps), four_of(in, starts + 4, weights + 4 * taps, taps));
        /* Each total lands in the upper half of 64 bits. */
        vector totals = _mm512_add_epi32(_mm512_add_epi32(pairs, half), _mm512_slli_epi64(pairs, 32));
        _mm_storeu_si128((void *)out, _mm512_cvtsepi64_epi16(_mm512_srai_epi64(totals, 32 + DC_Q14_BITS)));
    }
}

static void row_far(int16_t *out, const int16_t *in, const dc_row_filter *filter)
{
    if (filter->taps == 8)
        row_far_with(out, in, filter, 8);
    else if (filter->taps == 16)
        row_far_with(out, in, filter, 16);
    else
        narrower.row_far(out, in, filter);
}

void dc_add_avx512_kernels(dc_kernels *kernels)
{
    narrower = *kernels;
    kernels->column_u8 = column_u8;
    kernels->row_far = row_far;
}
