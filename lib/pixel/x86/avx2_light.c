/* The kernels that HDR adds: the tone curve, and floats back to bytes. */
#include <immintrin.h>

#include "pixel/kernels.h"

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

static __m256i levels(const float *in, float factor)
{
    __m256 above_black = _mm256_max_ps(_mm256_loadu_ps(in) * factor, _mm256_setzero_ps());
    return _mm256_cvttps_epi32(_mm256_min_ps(above_black, _mm256_set1_ps(255)) + 0.5F);
}

static void to_u8(uint8_t *out, const float *in, float factor, int n)
{
    const __m256i across_halves = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    int i = 0;

    for (; i + 32 <= n; i += 32) {
        __m256i first = _mm256_packs_epi32(levels(in + i, factor), levels(in + i + 8, factor)),
                second = _mm256_packs_epi32(levels(in + i + 16, factor), levels(in + i + 24, factor));
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), across_halves));
    }
    dc_portable_kernels.to_u8(out + i, in + i, factor, n - i);
}

void dc_add_avx2_light_kernels(dc_kernels *kernels)
{
    kernels->squeeze_light = squeeze_light;
    kernels->to_u8 = to_u8;
}
