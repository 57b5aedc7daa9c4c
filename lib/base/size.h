/* Arithmetic on sizes that come from outside. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DC_KIB ((size_t)1 << 10)
#define DC_MIB ((size_t)1 << 20)
#define DC_GIB ((size_t)1 << 30)

#define DC_COUNT(array) (sizeof(array) / sizeof *(array))
#define DC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define DC_CLAMP(value, low, high) DC_MAX(low, DC_MIN(value, high))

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
