/* Each pixel depends on the one to its left, so a vector holds one pixel's channels, and what matters is the
 * length of the chain of instructions from one pixel to the next. */
#include "image/unfilter.h"

#include <immintrin.h>
#include <string.h>

static void undo_up(uint8_t *out, const uint8_t *in, const uint8_t *above, size_t n)
{
    for (size_t i = 0; i < n; i += 32)
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_add_epi8(_mm256_loadu_si256((const void *)(in + i)),
                                            _mm256_loadu_si256((const void *)(above + i))));
}

static void undo_sub(uint8_t *out, const uint8_t *in, size_t step, size_t n)
{
    __m128i left = _mm_setzero_si128();
    for (size_t i = 0; i < n; i += step) {
        left = _mm_add_epi8(left, _mm_loadu_si64(in + i));
        _mm_storeu_si64(out + i, left);
    }
}

/* The instruction rounds up and PNG rounds down, which is the same thing for the complements. */
static void undo_average(uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step, size_t n)
{
    const __m128i ones = _mm_set1_epi8(-1);
    __m128i not_left = ones;
    for (size_t i = 0; i < n; i += step) {
        __m128i not_up = _mm_xor_si128(_mm_loadu_si64(above + i), ones);
        not_left = _mm_sub_epi8(_mm_avg_epu8(not_left, not_up), _mm_loadu_si64(in + i));
        _mm_storeu_si64(out + i, _mm_xor_si128(not_left, ones));
    }
}

/* As dc_paeth, in 16-bit lanes. Adding as bytes wraps the low half and leaves the high half 0. */
static inline __m256i add_paeth(__m256i own, __m256i left, __m256i up, __m256i corner)
{
    __m256i known = _mm256_sub_epi16(_mm256_mullo_epi16(corner, _mm256_set1_epi16(3)), up);
    __m256i threshold = _mm256_sub_epi16(known, left), low = _mm256_min_epi16(left, up),
            high = _mm256_max_epi16(left, up);
    __m256i otherwise = _mm256_blendv_epi8(_mm256_add_epi8(low, own), _mm256_add_epi8(corner, own),
                                           _mm256_cmpgt_epi16(high, threshold));
    return _mm256_blendv_epi8(_mm256_add_epi8(high, own), otherwise, _mm256_cmpgt_epi16(threshold, low));
}

static void undo_paeth(uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step, size_t n)
{
    __m256i left = _mm256_setzero_si256(), corner = left;
    for (size_t i = 0; i < n; i += step) {
        __m256i up = _mm256_cvtepu8_epi16(_mm_loadu_si64(above + i));
        left = add_paeth(_mm256_cvtepu8_epi16(_mm_loadu_si64(in + i)), left, up, corner);
        corner = up;
        _mm_storeu_si64(out + i, _mm256_castsi256_si128(_mm256_packus_epi16(left, left)));
    }
}

/* The upper half of a vector does the second row, two pixels behind the first, so its chain is no longer. */
void dc_unfilter_pair_avx2(uint8_t *out, const uint8_t *in, size_t step, size_t n)
{
    __m256i left = _mm256_setzero_si256(), earlier = left, corner = left;
    size_t lag = 2 * step;

    for (size_t i = 0; i < n + lag; i += step) {
        __m128i second = i >= lag ? _mm_loadu_si64(in + n + 1 + i - lag) : _mm_setzero_si128();
        __m256i own = _mm256_cvtepu8_epi16(_mm_unpacklo_epi64(_mm_loadu_si64(in + i), second));
        __m256i up =
            _mm256_set_m128i(_mm256_castsi256_si128(earlier), _mm_cvtepu8_epi16(_mm_loadu_si64(out - n + i)));
        earlier = left;
        left = add_paeth(own, left, up, corner);
        corner = up;
        __m256i bytes = _mm256_packus_epi16(left, left);
        int64_t first = _mm_cvtsi128_si64(_mm256_castsi256_si128(bytes));
        if (i + sizeof first <= n)
            memcpy(out + i, &first, sizeof first);
        for (size_t k = 0; i + sizeof first > n && i < n && k < step;
             k++) /* the second row starts just beyond */
            out[i + k] = (uint8_t)(first >> 8 * k);
        if (i >= lag)
            _mm_storeu_si64(out + n + i - lag, _mm256_extracti128_si256(bytes, 1));
    }
}

void dc_unfilter_avx2(int filter, uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step,
                      size_t n)
{
    if (filter == DC_PNG_UP)
        undo_up(out, in, above, n);
    else if (filter == DC_PNG_NONE || step == 1)
        dc_unfilter_portable(filter, out, in, above, step, n);
    else if (filter == DC_PNG_SUB)
        undo_sub(out, in, step, n);
    else if (filter == DC_PNG_AVERAGE)
        undo_average(out, in, above, step, n);
    else
        undo_paeth(out, in, above, step, n);
}
