/* Exact fractions, for times and rates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

__extension__ typedef __int128 dc_wide;

/* In lowest terms with den > 0. A zeroed value (den == 0) stands for "not given". */
typedef struct {
    int64_t num, den;
} dc_ratio;

/* A fraction whose lowest terms pass 63 bits keeps its leading 63; one too large for that saturates. */
dc_ratio dc_ratio_of(dc_wide num, dc_wide den);

static inline dc_ratio dc_whole(int64_t value)
{
    return (dc_ratio){value, 1};
}

static inline bool dc_given(dc_ratio value)
{
    return value.den != 0;
}

dc_ratio dc_ratio_add(dc_ratio a, dc_ratio b);
dc_ratio dc_ratio_sub(dc_ratio a, dc_ratio b);
dc_ratio dc_ratio_mul(dc_ratio a, dc_ratio b);
dc_ratio dc_ratio_div(dc_ratio a, dc_ratio b); /* b is not 0 */
dc_ratio dc_ratio_abs(dc_ratio a);
int dc_ratio_compare(dc_ratio a, dc_ratio b); /* 0 if either is not given */
/* If one is not given, the other. */
dc_ratio dc_ratio_min(dc_ratio a, dc_ratio b);
dc_ratio dc_ratio_max(dc_ratio a, dc_ratio b);

int64_t dc_ratio_floor(dc_ratio a);
int64_t dc_ratio_ceil(dc_ratio a);
int64_t dc_ratio_round(dc_ratio a); /* ties go to even */
double dc_ratio_value(dc_ratio a);
