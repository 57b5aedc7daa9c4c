#include "image/unfilter.h"

#include <string.h>

#include "base/cpu.h"

static inline void undo(int filter, uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step,
                        size_t n)
{
    uint8_t left[8] = {0}, corner[8] = {0};
    for (size_t i = 0; i < n; i += step) {
        for (size_t c = 0; c < step; c++) {
            int up = above[i + c];
            int guess = filter == DC_PNG_SUB       ? left[c]
                        : filter == DC_PNG_AVERAGE ? (left[c] + up) / 2
                                                   : dc_paeth(left[c], up, corner[c]);
            out[i + c] = left[c] = (uint8_t)(in[i + c] + guess);
            corner[c] = (uint8_t)up;
        }
    }
}

void dc_unfilter_portable(int filter, uint8_t *out, const uint8_t *in, const uint8_t *above, size_t step,
                          size_t n)
{
    if (filter == DC_PNG_NONE) {
        memmove(out, in, n);
    } else if (filter == DC_PNG_UP) {
        for (size_t i = 0; i < n; i++)
            out[i] = (uint8_t)(in[i] + above[i]);
    } else if (step == 1) { /* the neighbours then stay in registers */
        undo(filter, out, in, above, 1, n);
    } else {
        undo(filter, out, in, above, step, n);
    }
}

dc_unfilter *dc_best_unfilter(void)
{
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        return dc_unfilter_avx2;
#endif
    return dc_unfilter_portable;
}

void dc_unfilter_pair_portable(uint8_t *out, const uint8_t *in, size_t step, size_t n)
{
    dc_unfilter_portable(DC_PNG_PAETH, out, in, out - n, step, n);
    dc_unfilter_portable(DC_PNG_PAETH, out + n, in + n + 1, out, step, n);
}

dc_unfilter_pair *dc_best_unfilter_pair(void)
{
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        return dc_unfilter_pair_avx2;
#endif
    return dc_unfilter_pair_portable;
}
