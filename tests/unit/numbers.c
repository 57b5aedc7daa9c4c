/* Fractions, numbers as people type them, and small floats. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/parse.h"
#include "base/size.h"
#include "chance.h"
#include "check.h"

static bool is(dc_ratio value, int64_t num, int64_t den)
{
    return value.num == num && value.den == den;
}

static void ratios_are_exact(void)
{
    CHECK(is(dc_ratio_of(6, -4), -3, 2));
    CHECK(is(dc_ratio_of(0, 7), 0, 1));
    CHECK(!dc_given(dc_ratio_of(1, 0)));
    for (int round = 0; round < 5000; round++) {
        dc_ratio a = dc_ratio_of(between(-1000000, 1000000), between(1, 90000));
        dc_ratio b = dc_ratio_of(between(1, 1000000), between(1, 90000));
        CHECK(is(dc_ratio_sub(dc_ratio_add(a, b), b), a.num, a.den));
        CHECK(is(dc_ratio_div(dc_ratio_mul(a, b), b), a.num, a.den));
        CHECK(dc_ratio_compare(a, dc_ratio_add(a, b)) < 0);
    }
}

static void ratios_round_as_floats_do(void)
{
    for (int num = -50; num <= 50; num++) {
        for (int den = 1; den <= 8; den++) {
            dc_ratio value = dc_ratio_of(num, den);
            CHECK(dc_ratio_floor(value) == lrint(floor((double)num / den)));
            CHECK(dc_ratio_ceil(value) == lrint(ceil((double)num / den)));
            CHECK(dc_ratio_round(value) == lrint((double)num / den));
        }
    }
}

static void overflow_saturates(void)
{
    dc_ratio most = dc_whole(INT64_MAX), near_one = {INT64_MAX, INT64_MAX - 1};
    CHECK(is(dc_ratio_mul(most, most), INT64_MAX, 1));
    CHECK(is(dc_ratio_mul(most, dc_whole(-2)), -INT64_MAX, 1));
    CHECK(fabs(dc_ratio_value(dc_ratio_mul(near_one, near_one)) - 1) < 1e-15);
    CHECK(dc_add(dc_mul(DC_GIB << 10, DC_GIB), 1) == SIZE_MAX);
    CHECK(dc_round_up(SIZE_MAX - 1, 64) == SIZE_MAX);
}

static void integers_parse_to_their_ends(void)
{
    static const char *const refused[] = {"", "-", "+-1", "- 1", "1 2", "0x10", "1.0", "9223372036854775808"};
    int64_t value;
    uint64_t size;

    CHECK(dc_parse_int(dc_span_of(" -9223372036854775808 "), &value) && value == INT64_MIN);
    CHECK(dc_parse_int(dc_span_of("+010"), &value) && value == 10);
    CHECK(dc_parse_unsigned(dc_span_of("18446744073709551615"), &size) && size == UINT64_MAX);
    CHECK(!dc_parse_unsigned(dc_span_of("18446744073709551616"), &size));
    for (size_t i = 0; i < DC_COUNT(refused); i++)
        CHECK(!dc_parse_int(dc_span_of(refused[i]), &value));
}

static bool time_is(const char *text, int64_t num, int64_t den)
{
    dc_ratio value;
    return dc_parse_time(dc_span_of(text), &value) && is(value, num, den);
}

static void times_parse(void)
{
    static const char *const refused[] = {"",    ".",   "-1",    "1:60",    "1.5:00", "1:",  ":1",   "1/0",
                                          "1,5", "nan", "1.2.3", "1:2:3:4", "1e",     "inf", "1e19", "1/2/3"};
    dc_ratio value;

    CHECK(time_is("0.1", 1, 10));
    CHECK(time_is(".5", 1, 2));
    CHECK(time_is("2e-3", 1, 500));
    CHECK(time_is("1001/30000", 1001, 30000));
    CHECK(time_is("90:00", 5400, 1));
    CHECK(time_is("1:02:03.5", 7447, 2));
    CHECK(time_is("1.50000000000000000000000000000000000000000000", 3, 2));
    for (size_t i = 0; i < DC_COUNT(refused); i++)
        CHECK(!dc_parse_time(dc_span_of(refused[i]), &value));
}

static void extreme_numbers_are_right_or_refused(void)
{
    static const char *const refused[] = {"4777777774555577577:7", "9e18/0.5", "1/1.23e-18", "2e 4",
                                          "100000000000000000000e-5"};
    dc_ratio value;

    CHECK(dc_parse_time(dc_span_of("3000000000000000000.3333"), &value) &&
          dc_ratio_floor(value) == 3000000000000000000);
    CHECK(time_is("0.00000000000000000000123e18", 123, 100000));
    CHECK(time_is("0.000000000000000000000000000001", 0, 1));
    for (size_t i = 0; i < DC_COUNT(refused); i++)
        CHECK(!dc_parse_time(dc_span_of(refused[i]), &value));
}

static void sizes_parse(void)
{
    static const char *const refused[] = {"", "G", "-1K", "1X", "1KK", "1iB", "1GiBs"};
    size_t size;

    CHECK(dc_parse_size(dc_span_of("4096"), 1024, &size) && size == 4096);
    CHECK(dc_parse_size(dc_span_of("1.5G"), 1024, &size) && size == 1536 * DC_MIB);
    CHECK(dc_parse_size(dc_span_of("64MiB"), 1024, &size) && size == 64 * DC_MIB);
    CHECK(dc_parse_size(dc_span_of("2k"), 1000, &size) && size == 2000);
    for (size_t i = 0; i < DC_COUNT(refused); i++)
        CHECK(!dc_parse_size(dc_span_of(refused[i]), 1024, &size));
}

static float widened(dc_dtype type, int code)
{
    return (float)dc_dtype_value(type, &code, 0);
}

/* Every finite code, the point halfway to the next, and the floats on either side of that. */
static void check_narrowing(dc_dtype type, uint16_t (*narrow)(float), int infinity)
{
    for (int code = 0; code + 1 < infinity; code++) {
        float value = widened(type, code), middle = value + (widened(type, code + 1) - value) / 2;
        CHECK(narrow(value) == code && narrow(-value) == (code | 0x8000));
        CHECK(narrow(middle) == code + code % 2);
        CHECK(narrow(nextafterf(middle, 0)) == code && narrow(nextafterf(middle, INFINITY)) == code + 1);
    }
    CHECK(narrow(INFINITY) == infinity && narrow(3.4e38F) == infinity);
    CHECK(isnan(widened(type, narrow(NAN))));
}

static void half_floats_round_to_even(void)
{
    check_narrowing(DC_F16, dc_f16_from_float, 0x7c00);
    check_narrowing(DC_BF16, dc_bf16_from_float, 0x7f80);
    CHECK(dc_f16_from_float(65519.9F) == 0x7bff && dc_f16_from_float(65520) == 0x7c00);
}

static void elements_have_their_known_values(void)
{
    CHECK(widened(DC_F16, 0x3c00) == 1 && widened(DC_F16, 1) == 0x1p-24F && widened(DC_BF16, 0xc000) == -2);
    CHECK(widened(DC_F8_E4M3, 0x7e) == 448 && isnan(widened(DC_F8_E4M3, 0x7f)));
    CHECK(widened(DC_F8_E5M2, 0x7b) == 57344 && isinf(widened(DC_F8_E5M2, 0x7c)));
    CHECK(widened(DC_I8, 0xff) == -1 && widened(DC_I16, 0x8000) == -32768 &&
          widened(DC_U16, 0x8000) == 32768);
}

int main(void)
{
    RUN(ratios_are_exact);
    RUN(ratios_round_as_floats_do);
    RUN(overflow_saturates);
    RUN(integers_parse_to_their_ends);
    RUN(times_parse);
    RUN(extreme_numbers_are_right_or_refused);
    RUN(sizes_parse);
    RUN(half_floats_round_to_even);
    RUN(elements_have_their_known_values);
    return check_status();
}
