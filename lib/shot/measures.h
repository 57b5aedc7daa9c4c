/* What is kept of each frame of a scan. Levels are of luma at full range, from 0 to 255. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DC_PLANE_WIDTH 320 /* to which each frame is resized */
#define DC_PLANE_HEIGHT 180
#define DC_LAGS 6
#define DC_SPANS 6
#define DC_DRIFT_LAG 4
#define DC_FLAT_CONTRAST 2.0f /* a picture with less shows nothing */

/* Both are in frames. */
static const int dc_lags[DC_LAGS] = {1, 2, 3, 4, 6, 10};
static const int dc_spans[DC_SPANS] = {4, 8, 14, 24, 40, 64};
#define DC_LOOK_BACK 64 /* the most of either */

enum { DC_LEFT, DC_TOP, DC_RIGHT, DC_BOTTOM, DC_SIDES };

/* How the frame half a span back stands between this one and the one a whole span back. All 0 if it is far
 * from being their mean. */
typedef struct {
    float change; /* between the two ends */
    float fit;    /* 1 if it is their mean; 0.5 if it is one of them */
    float dip;    /* 1 if it has lost as much detail as their mean has, and 0 if none */
    float skew;   /* 0 if the ends have equal detail, and 1 if one has it all */
} dc_blend;

typedef struct {
    uint64_t hash;
    float mean, contrast; /* in levels: of the whole frame, and the deviation inside its bars */
    float sharpness;
    uint16_t bars[DC_SIDES];    /* in pixels of the upright picture */
    bool is_straight[DC_SIDES]; /* the picture begins all along that bar, as it does not beside a dark sky */
    bool black;

    /* The rest compare it with earlier frames, and are 0 where there is none. */
    float motion; /* in levels */
    float jolt;   /* the same for the cells, less any change of their mean, and above where subtitles go */
    /* The most that any cell has changed since the frame before, and in DC_DRIFT_LAG frames. Coding noise
     * comes to about 1. */
    float stir, drift;
    /* What neither movement nor light explains, since each lag, as a share of the contrast. Unrelated
     * pictures give about 0.4. */
    float change[DC_LAGS];
    dc_blend blends[DC_SPANS];
} dc_measures;
