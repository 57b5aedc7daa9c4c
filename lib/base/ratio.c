#include "base/ratio.h"

static dc_wide magnitude(dc_wide value)
{
    return value < 0 ? -value : value;
}

static dc_wide common_divisor(dc_wide a, dc_wide b)
{
    while (b) {
        dc_wide rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

dc_ratio dc_ratio_of(dc_wide num, dc_wide den)
{
    int sign = (num < 0) != (den < 0) ? -1 : 1;
    dc_wide divisor = common_divisor(magnitude(num), magnitude(den));
    if (!den || !divisor)
        return (dc_ratio){0};
    num = magnitude(num) / divisor;
    den = magnitude(den) / divisor;
    if (num < INT64_MAX && den < INT64_MAX)
        return (dc_ratio){sign * (int64_t)num, (int64_t)den};

    /* Only what is past the whole part gives up bits, or a large value would drift with its short divisor. */
    dc_wide whole = num / den, rest = num % den;
    if (whole >= INT64_MAX)
        return dc_whole(sign * INT64_MAX);
    for (dc_wide most = (INT64_MAX - 1) / (whole + 1); den > most && den > 1; den >>= 1)
        rest >>= 1;
    return dc_ratio_of(sign * (whole * den + rest), den);
}

dc_ratio dc_ratio_add(dc_ratio a, dc_ratio b)
{
    return dc_ratio_of((dc_wide)a.num * b.den + (dc_wide)b.num * a.den, (dc_wide)a.den * b.den);
}

dc_ratio dc_ratio_sub(dc_ratio a, dc_ratio b)
{
    return dc_ratio_of((dc_wide)a.num * b.den - (dc_wide)b.num * a.den, (dc_wide)a.den * b.den);
}

dc_ratio dc_ratio_mul(dc_ratio a, dc_ratio b)
{
    return dc_ratio_of((dc_wide)a.num * b.num, (dc_wide)a.den * b.den);
}

dc_ratio dc_ratio_div(dc_ratio a, dc_ratio b)
{
    return dc_ratio_of((dc_wide)a.num * b.den, (dc_wide)a.den * b.num);
}

dc_ratio dc_ratio_abs(dc_ratio a)
{
    return dc_ratio_of(magnitude(a.num), a.den);
}

int dc_ratio_compare(dc_ratio a, dc_ratio b)
{
    dc_wide left = (dc_wide)a.num * b.den, right = (dc_wide)b.num * a.den;
    return (left > right) - (left < right);
}

dc_ratio dc_ratio_min(dc_ratio a, dc_ratio b)
{
    return !dc_given(a) || dc_ratio_compare(b, a) < 0 ? b : a;
}

dc_ratio dc_ratio_max(dc_ratio a, dc_ratio b)
{
    return !dc_given(a) || dc_ratio_compare(b, a) > 0 ? b : a;
}

int64_t dc_ratio_floor(dc_ratio a)
{
    return a.num / a.den - (a.num % a.den < 0);
}

int64_t dc_ratio_ceil(dc_ratio a)
{
    return a.num / a.den + (a.num % a.den > 0);
}

int64_t dc_ratio_round(dc_ratio a)
{
    int64_t below = dc_ratio_floor(a);
    dc_wide twice_rest = 2 * (a.num - (dc_wide)below * a.den);
    return below + (twice_rest > a.den || (twice_rest == a.den && below % 2));
}

double dc_ratio_value(dc_ratio a)
{
    return (double)a.num / (double)a.den;
}
