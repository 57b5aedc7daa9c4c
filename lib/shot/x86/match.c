#include "shot/match.h"

#include <immintrin.h>

static __m256i load(const dc_normalised *from, int x, int y)
{
    return _mm256_loadu_si256((const __m256i *)&from->cells[y][x]);
}

/* Four blocks side by side, one in each quarter of a vector. */
static __m256i match_blocks(const dc_normalised *now, const dc_normalised *before, int x, int y)
{
    __m256i rows[DC_BLOCK_HEIGHT], least = _mm256_set1_epi64x(INT32_MAX);

    for (int row = 0; row < DC_BLOCK_HEIGHT; row++)
        rows[row] = load(now, x + DC_REACH_X, y + DC_REACH_Y + row);
    for (int dx = 0; dx <= 2 * DC_REACH_X; dx++) {
#pragma GCC unroll 9
        for (int dy = 0; dy <= 2 * DC_REACH_Y; dy++) {
            __m256i sum = _mm256_setzero_si256();
            for (int row = 0; row < DC_BLOCK_HEIGHT; row++)
                sum = _mm256_add_epi32(sum, _mm256_sad_epu8(rows[row], load(before, x + dx, y + dy + row)));
            least = _mm256_min_epi32(least, sum);
        }
    }
    return least;
}

unsigned dc_match_avx2(const dc_normalised *now, const dc_normalised *before)
{
    __m256i totals = _mm256_setzero_si256();

    for (int y = 0; y < DC_THUMB_HEIGHT; y += DC_BLOCK_HEIGHT)
        for (int x = 0; x < DC_THUMB_WIDTH; x += 4 * DC_BLOCK_WIDTH)
            totals += match_blocks(now, before, x, y);
    return (unsigned)(totals[0] + totals[1] + totals[2] + totals[3]);
}
