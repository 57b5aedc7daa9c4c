/* Undoing PNG's row filters. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DC_PNG_NONE, DC_PNG_SUB, DC_PNG_UP, DC_PNG_AVERAGE, DC_PNG_PAETH, DC_PNG_FILTERS };

#define DC_UNFILTER_SLACK 64

/* Makes a row of n bytes from its filtered bytes `in` and the row above. A pixel is `step` bytes, 1 to 8.
 * It may read and write up to 32 bytes past the rows' ends. `out` may overlap `in` if it starts at least
 * DC_UNFILTER_SLACK bytes before it. */
typedef void dc_unfilter(int filter, uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step,
                         size_t n);

dc_unfilter dc_unfilter_portable, dc_unfilter_avx2;
dc_unfilter *dc_best_unfilter(void);

/* Undoes two neighbouring rows with Paeth's filter, which most rows of a photograph have. The row above ends
 * at `out`. The second filtered row starts n + 1 bytes after `in`, which lies at least n + DC_UNFILTER_SLACK
 * bytes after `out`. */
typedef void dc_unfilter_pair(uint8_t *out, const uint8_t *in, size_t step, size_t n);

dc_unfilter_pair dc_unfilter_pair_portable, dc_unfilter_pair_avx2;
dc_unfilter_pair *dc_best_unfilter_pair(void);

/* Whichever neighbour is nearest to left + above - corner, in a form with a short chain from `left`. */
static inline int dc_paeth(int left, int above, int corner)
{
    int threshold = 3 * corner - above - left, low = left < above ? left : above,
        high = left < above ? above : left;
    int otherwise = high <= threshold ? low : corner;
    return threshold <= low ? high : otherwise;
}
