/* Block matching: how much of one thumbnail cannot be found nearby in another. */
#pragma once

#include "shot/thumbnail.h"

enum { DC_BLOCK_WIDTH = 8, DC_BLOCK_HEIGHT = 6, DC_REACH_X = 7, DC_REACH_Y = 4 };

/* A thumbnail at a standard mean and contrast, with its edges repeated as far as a block can move. */
typedef struct {
    uint8_t cells[DC_THUMB_HEIGHT + 2 * DC_REACH_Y][DC_THUMB_WIDTH + 2 * DC_REACH_X];
} dc_normalised;

/* The sum, over the blocks of `now`, of each one's least sum of absolute differences from `before`. */
typedef unsigned dc_match(const dc_normalised *now, const dc_normalised *before);
dc_match dc_match_portable, dc_match_avx2;
dc_match *dc_best_match(void);
