/* Each pixel depends on the one to its left, so a vector holds one pixel's channels, and what matters is the
 * length of the chain of instructions from one pixel to the next. */
#include "image/unfilter.h"

#include <immintrin.h>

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
static void undo_paeth(uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step, size_t n)
{
    __m128i left = _mm_setzero_si128(), corner = left;
    for (size_t i = 0; i < n; i += step) {
        __m128i up = _mm_cvtepu8_epi16(_mm_loadu_si64(above + i)),
                own = _mm_cvtepu8_epi16(_mm_loadu_si64(in + i));
        __m128i known = _mm_sub_epi16(_mm_mullo_epi16(corner, _mm_set1_epi16(3)), up);
        __m128i threshold = _mm_sub_epi16(known, left), low = _mm_min_epi16(left, up),
                high = _mm_max_epi16(left, up);
        __m128i otherwise = _mm_blendv_epi8(_mm_add_epi8(low, own), _mm_add_epi8(corner, own),
                                            _mm_cmpgt_epi16(high, threshold));
        left = _mm_blendv_epi8(_mm_add_epi8(high, own), otherwise, _mm_cmpgt_epi16(threshold, low));
        corner = up;
        _mm_storeu_si64(out + i, _mm_packus_epi16(left, left));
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
