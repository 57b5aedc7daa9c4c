#include "dsp/resample.h"

#include <immintrin.h>

void dc_weigh_four_avx2(float sums[4], const float *const runs[4], const float *weights, int taps)
{
    __m256 s[4] = {0};

    for (int k = 0; k < taps; k += 8) {
        __m256 w = _mm256_loadu_ps(weights + k);
        for (int run = 0; run < 4; run++)
            s[run] += _mm256_loadu_ps(runs[run] + k) * w;
    }
    __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(s[0], s[1]), _mm256_hadd_ps(s[2], s[3]));
    _mm_storeu_ps(sums, _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}
