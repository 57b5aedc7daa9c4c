/* What the kernels for AVX2 share. Where a picture's or record's row does not end on a whole vector, the last
 * vector overlaps the one before, or the portable twin takes the rest. */
#pragma once

#include <immintrin.h>
#include <stdbool.h>

#include "pixel/kernels.h"

void dc_add_avx2_resampling(dc_kernels *kernels);
void dc_add_avx2_bytes(dc_kernels *kernels);
void dc_add_avx2_color(dc_kernels *kernels);
void dc_add_avx2_storing(dc_kernels *kernels);

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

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

static inline __m256 clamp(__m256 value, float top)
{
    return _mm256_min_ps(_mm256_max_ps(value, _mm256_setzero_ps()), _mm256_set1_ps(top));
}

/* Where the next vector of `width` starts, or n once the row is done. */
static inline int advance(int i, int width, int n)
{
    return i + 2 * width <= n ? i + width : i + width < n ? n - width : n;
}
