#include "shot/match.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "base/size.h"

enum { BLOCK_CELLS = DC_BLOCK_WIDTH * DC_BLOCK_HEIGHT };

/* In one run, which compilers turn into vector code. */
static void copy_block(const dc_normalised *from, int x, int y, uint8_t block[BLOCK_CELLS])
{
    for (ptrdiff_t row = 0; row < DC_BLOCK_HEIGHT; row++)
        memcpy(block + row * DC_BLOCK_WIDTH, &from->cells[y + row][x], DC_BLOCK_WIDTH);
}

static unsigned match_block(const dc_normalised *now, const dc_normalised *before, int x, int y)
{
    uint8_t block[BLOCK_CELLS], other[BLOCK_CELLS];
    unsigned least = UINT_MAX;

    copy_block(now, x + DC_REACH_X, y + DC_REACH_Y, block);
    for (int dy = 0; dy <= 2 * DC_REACH_Y; dy++) {
        for (int dx = 0; dx <= 2 * DC_REACH_X; dx++) {
            unsigned sum = 0;
            copy_block(before, x + dx, y + dy, other);
            for (int i = 0; i < BLOCK_CELLS; i++)
                sum += (unsigned)abs(block[i] - other[i]);
            least = DC_MIN(least, sum);
        }
    }
    return least;
}

unsigned dc_match_portable(const dc_normalised *now, const dc_normalised *before)
{
    unsigned total = 0;

    for (int y = 0; y < DC_THUMB_HEIGHT; y += DC_BLOCK_HEIGHT)
        for (int x = 0; x < DC_THUMB_WIDTH; x += DC_BLOCK_WIDTH)
            total += match_block(now, before, x, y);
    return total;
}

dc_match *dc_best_match(void)
{
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        return dc_match_avx2;
#endif
    return dc_match_portable;
}
