#include "pixel/x86/avx2.h"

#include <math.h>

#include "augment/kernels.h"

/* A shuffle looks up 16 entries, and gives 0 for a negative index. So each row of the table is stored as its
 * difference from the row before, and the rows that an index reaches add up to its own. */
static void look_up(uint8_t *levels, const uint8_t table[256], size_t n)
{
    vector rows[16];

    for (ptrdiff_t k = 0; k < 16; k++) {
        __m128i row = _mm_loadu_si128((const void *)(table + 16 * k));
        rows[k] =
            twice(k % 8 ? _mm_xor_si128(row, _mm_loadu_si128((const void *)(table + 16 * k - 16))) : row);
    }
    for (size_t i = 0; i < n; i += 32) {
        vector in = load(levels + i), index = in & _mm256_set1_epi8(0x7f), dark = {0}, light = {0};
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            dark ^= _mm256_shuffle_epi8(rows[k], index);
            light ^= _mm256_shuffle_epi8(rows[k + 8], index);
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        store(levels + i, _mm256_blendv_epi8(dark, light, in));
    }
}

/* Packing the two halves restores their order. */
static inline vector widen_half(vector bytes, int half)
{
    return half ? _mm256_unpackhi_epi8(bytes, (vector){0}) : _mm256_unpacklo_epi8(bytes, (vector){0});
}

static inline vector pair_half(vector a, vector b, int half)
{
    return half ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
}

/* Green's weight does not fit 16 bits, so half of it goes with each of the others. */
static void luma(uint8_t *out, uint8_t *const rgb[3], size_t n)
{
    const vector warm = _mm256_set1_epi32(19235 << 16 | 19595), cool = _mm256_set1_epi32(19235 << 16 | 7471);
    const uint8_t *reds = rgb[0], *greens = rgb[1], *blues = rgb[2];

    for (size_t i = 0; i < n; i += 32) {
        vector shorts[2], sums[2];
#pragma GCC unroll 2
        for (int j = 0; j < 2; j++) {
            vector r = widen_half(load(reds + i), j), g = widen_half(load(greens + i), j),
                   b = widen_half(load(blues + i), j);
#pragma GCC unroll 2
            for (int k = 0; k < 2; k++)
                sums[k] = _mm256_srli_epi32(_mm256_add_epi32(_mm256_madd_epi16(pair_half(r, g, k), warm),
                                                             _mm256_madd_epi16(pair_half(b, g, k), cool)),
                                            15);
            shorts[j] = _mm256_avg_epu16(_mm256_packs_epi32(sums[0], sums[1]), (vector){0});
        }
        store(out + i, _mm256_packus_epi16(shorts[0], shorts[1]));
    }
}

static void blend(uint8_t *levels, const uint8_t *base, float factor, size_t n)
{
    for (size_t i = 0; i < n; i += 32) {
        vector shorts[2], values[2];
#pragma GCC unroll 2
        for (int j = 0; j < 2; j++) {
            vector own = widen_half(load(levels + i), j), other = widen_half(load(base + i), j);
#pragma GCC unroll 2
            for (int k = 0; k < 2; k++) {
                __m256 from = _mm256_cvtepi32_ps(pair_half(other, (vector){0}, k));
                __m256 to = _mm256_cvtepi32_ps(pair_half(own, (vector){0}, k));
                values[k] = _mm256_cvttps_epi32(from + factor * (to - from));
            }
            shorts[j] = _mm256_packs_epi32(values[0], values[1]);
        }
        store(levels + i, _mm256_packus_epi16(shorts[0], shorts[1]));
    }
}

/* Unsigned, so that sums wrap, as those of unset slack may. The functions on them take them as signed. */
typedef uint16_t words __attribute__((vector_size(32)));

static inline words least(words a, words b)
{
    return (words)_mm256_min_epi16((vector)a, (vector)b);
}

static inline words greatest(words a, words b)
{
    return (words)_mm256_max_epi16((vector)a, (vector)b);
}

static inline words choose(words mask, words yes, words no)
{
    return (words)_mm256_blendv_epi8((vector)no, (vector)yes, (vector)mask);
}

static inline words wrap(words angle, words turn)
{
    return (words)_mm256_min_epu16((vector)angle, (vector)(angle - turn));
}

static inline words times_q15(words value, int factor)
{
    return (words)_mm256_mulhrs_epi16((vector)value, _mm256_set1_epi16((int16_t)factor));
}

static void turn_hue(uint8_t *const rgb[3], int sixths, size_t n)
{
    uint8_t *planes[3] = {rgb[0], rgb[1], rgb[2]};

    for (size_t i = 0; i < n; i += 32) {
        words turned[3][2];
#pragma GCC unroll 2
        for (int j = 0; j < 2; j++) {
            words r = (words)widen_half(load(planes[0] + i), j),
                  g = (words)widen_half(load(planes[1] + i), j),
                  b = (words)widen_half(load(planes[2] + i), j);
            words most = greatest(r, greatest(g, b)), chroma = most - least(r, least(g, b));
            words third = chroma + chroma, two_thirds = third + third, turn = third + two_thirds;
            words hue = choose(most == r, g - b, choose(most == g, third + b - r, two_thirds + r - g));
            hue = wrap(hue + chroma + times_q15(chroma << 3, sixths), turn);
            words angles[3] = {wrap(hue + two_thirds, turn), wrap(hue + third, turn), hue};
#pragma GCC unroll 3
            for (int c = 0; c < 3; c++)
                turned[c][j] =
                    most - greatest(least(least(angles[c], two_thirds - angles[c]), chroma), (words){0});
        }
#pragma GCC unroll 3
        for (int c = 0; c < 3; c++)
            store(planes[c] + i, _mm256_packus_epi16((vector)turned[c][0], (vector)turned[c][1]));
    }
}

ALWAYS_INLINE void box_of_reach(int16_t *out, const int16_t *in, dc_blur_box b, int reach, size_t n)
{
    ptrdiff_t end = (reach + 1) * b.step;

    for (size_t i = 0; i < n; i += 16, in += 16) {
        words centre = (words)load(in), both = centre + centre, inner = {0};
        for (int k = 1; k <= reach; k++)
            inner += (words)load(in - k * b.step) + (words)load(in + k * b.step) - both;
        if (reach)
            centre += times_q15(inner, b.inner);
        store(out + i,
              (vector)(centre + times_q15((words)load(in - end) + (words)load(in + end) - both, b.outer)));
    }
}

static void box(int16_t *out, const int16_t *in, const dc_blur_box *b, size_t n)
{
    if (b->reach == 0)
        box_of_reach(out, in, *b, 0, n);
    else if (b->reach == 1)
        box_of_reach(out, in, *b, 1, n);
    else
        box_of_reach(out, in, *b, b->reach, n);
}

typedef int32_t ints __attribute__((vector_size(32)));

ALWAYS_INLINE ints weigh(ints weights[4], __m256 at, int size, bool cubic)
{
    at = _mm256_max_ps(_mm256_min_ps(at, _mm256_set1_ps((float)size - 0.5F)), _mm256_set1_ps(-0.5F));
    __m256 whole = _mm256_floor_ps(at), t = at - whole, rest = 1 - t,
           bend = cubic ? _mm256_mul_ps(t, rest) : _mm256_setzero_ps();

    weights[0] = cubic ? (ints)_mm256_cvtps_epi32(bend * rest * -16384) : (ints){0};
    weights[2] = (ints)_mm256_cvtps_epi32((t + bend * t) * 16384);
    weights[3] = cubic ? (ints)_mm256_cvtps_epi32(bend * t * -16384) : (ints){0};
    weights[1] = 16384 - weights[0] - weights[2] - weights[3];
    return (ints)_mm256_cvttps_epi32(whole) - 1 + DC_WARP_BORDER;
}

static inline vector pair_words(ints low, ints high)
{
    return _mm256_blend_epi16((vector)low, _mm256_slli_epi32((vector)high, 16), 0xaa);
}

/* One gather brings four neighbours for each of eight points. Only the rows from `top` to `bottom` have
 * weight. */
ALWAYS_INLINE void warp_with(uint8_t *const out[4], dc_warp_line line, int n, bool cubic, ptrdiff_t top,
                             ptrdiff_t bottom)
{
    for (int i = 0; i < n; i += 8) {
        __m256 place = _mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7) + (float)i;
        ints across[4], down[4], x = weigh(across, line.x + place * line.step_x, line.width, cubic);
        ints first = weigh(down, line.y + place * line.step_y, line.height, cubic) * line.stride + x;
        vector even = pair_words(across[0], across[2]), odd = pair_words(across[1], across[3]);
        for (int c = 0; c < line.channels; c++) {
            ints sum = {0};
#pragma GCC unroll 4
            for (ptrdiff_t k = top; k <= bottom; k++) {
                vector p = _mm256_i32gather_epi32((const void *)(line.planes[c] + k * line.stride),
                                                  (vector)first, 1);
                ints row = (ints)_mm256_madd_epi16(p & _mm256_set1_epi16(0xff), even) +
                           (ints)_mm256_madd_epi16(_mm256_srli_epi16(p, 8), odd);
                sum += (row >> DC_WARP_DROPPED) * down[k];
            }
            sum >>= 2 * DC_Q14_BITS - DC_WARP_DROPPED;
            __m128i levels = _mm_packs_epi32(_mm256_castsi256_si128((vector)sum),
                                             _mm256_extracti128_si256((vector)sum, 1));
            _mm_storeu_si64(out[c] + i, _mm_packus_epi16(levels, levels));
        }
    }
}

static void warp(uint8_t *const out[4], const dc_warp_line *line, int n)
{
    bool keeps_to_a_row =
        line->step_y == 0 && line->y == floorf(line->y) && line->y >= 0 && line->y < (float)line->height;

    if (keeps_to_a_row)
        warp_with(out, *line, n, line->cubic, 1, 1);
    else if (line->cubic)
        warp_with(out, *line, n, true, 0, 3);
    else
        warp_with(out, *line, n, false, 1, 2);
}

const dc_augment_kernels dc_avx2_augment_kernels = {look_up, luma, blend, turn_hue, box, warp};
