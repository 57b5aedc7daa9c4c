/* Arithmetic on sizes that come from outside. */
#pragma once

#include <stddef.h>

#include "base/ratio.h"

#define DC_KIB ((size_t)1 << 10)
#define DC_MIB ((size_t)1 << 20)
#define DC_GIB ((size_t)1 << 30)

#define DC_COUNT(array) (sizeof(array) / sizeof *(array))
#define DC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define DC_CLAMP(value, low, high) DC_MAX(low, DC_MIN(value, high))

/* Both ends are included. The type holds any signed or unsigned integer as it is. */
static inline bool dc_in_range(dc_wide value, dc_wide least, dc_wide most)
{
    return value >= least && value <= most;
}

static inline bool dc_is_among(int64_t value, const int64_t *choices, size_t count)
{
    while (count && choices[count - 1] != value)
        count--;
    return count > 0;
}

#define DC_IS_ONE_OF(value, ...)                                                                             \
    dc_is_among(value, (int64_t[]){__VA_ARGS__}, DC_COUNT(((int64_t[]){__VA_ARGS__})))

/* These stick at SIZE_MAX, which is over every limit, so a whole formula needs one check at its end. */
static inline size_t dc_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t dc_mul(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t dc_round_up(size_t value, size_t multiple)
{
    return dc_add(value, (multiple - value % multiple) % multiple);
}
