#include "base/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

dc_span dc_span_of(const char *text)
{
    return (dc_span){text, strlen(text)};
}

static void skip(dc_span *span, size_t count)
{
    span->text += count;
    span->length -= count;
}

static bool is_among(char letter, const char *choices)
{
    return letter && strchr(choices, letter);
}

/* Takes the next character if it is one of `choices`. */
static bool accept(dc_span *span, const char *choices)
{
    if (!span->length || !is_among(span->text[0], choices))
        return false;
    skip(span, 1);
    return true;
}

bool dc_span_ends_in(dc_span span, const char *choices)
{
    return span.length && is_among(span.text[span.length - 1], choices);
}

dc_span dc_span_trim(dc_span span)
{
    while (accept(&span, " \t"))
        continue;
    while (dc_span_ends_in(span, " \t"))
        span.length--;
    return span;
}

bool dc_span_is(dc_span span, const char *text)
{
    return strlen(text) == span.length && (!span.length || memcmp(span.text, text, span.length) == 0);
}

bool dc_is_listed(const char *text, const char *words)
{
    for (dc_span rest = dc_span_of(words), word; dc_span_split(&rest, ' ', &word);)
        if (dc_span_is(word, text))
            return true;
    return false;
}

bool dc_span_is_like(dc_span span, dc_span other)
{
    return span.length == other.length &&
           (!span.length || strncasecmp(span.text, other.text, span.length) == 0);
}

bool dc_span_is_listed(dc_span span, const char *words, char separator)
{
    for (dc_span rest = dc_span_of(words), word; dc_span_split(&rest, separator, &word);)
        if (dc_span_is_like(span, word))
            return true;
    return false;
}

bool dc_span_split(dc_span *rest, char separator, dc_span *part)
{
    if (!rest->text)
        return false;
    const char *found = memchr(rest->text, separator, rest->length);
    *part = (dc_span){rest->text, found ? (size_t)(found - rest->text) : rest->length};
    if (found)
        skip(rest, part->length + 1);
    else
        *rest = (dc_span){0};
    return true;
}

const char *dc_getenv(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int accept_sign(dc_span *span)
{
    return !accept(span, "+") && accept(span, "-") ? -1 : 1;
}

bool dc_parse_unsigned(dc_span span, uint64_t *value)
{
    uint64_t total = 0;
    span = dc_span_trim(span);
    for (size_t i = 0; i < span.length; i++)
        if (!isdigit((unsigned char)span.text[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, span.text[i] - '0', &total))
            return false;
    *value = total;
    return span.length > 0;
}

bool dc_parse_int(dc_span span, int64_t *value)
{
    uint64_t size;
    span = dc_span_trim(span);
    int sign = accept_sign(&span);
    if (accept(&span, " \t") || !dc_parse_unsigned(span, &size) || size > (uint64_t)INT64_MAX + (sign < 0))
        return false;
    *value = (int64_t)(sign * (dc_wide)size);
    return true;
}

/* Arithmetic saturates, so the greatest value stands for any that is too large. */
static bool fits(dc_ratio value)
{
    return dc_ratio_floor(dc_ratio_abs(value)) < INT64_MAX;
}

static bool parse_decimal(dc_span span, dc_ratio *value)
{
    const dc_wide full = (dc_wide)1000000000000000000 * 1000000000000000000;
    dc_wide num = 0, den = 1;
    int64_t exponent = 0;
    bool digits = false, point = false;

    span = dc_span_trim(span);
    int sign = accept_sign(&span);
    while (span.length) {
        if (!point && accept(&span, ".")) {
            point = true;
        } else if (accept(&span, "eE")) {
            if (accept(&span, " \t") || !dc_parse_int(span, &exponent) || !dc_in_range(exponent, -18, 18))
                return false;
            break;
        } else if (!accept(&span, "0123456789") || (num >= full && !point)) {
            return false;
        } else if (num < full && den < full) { /* further decimals are past what a fraction holds */
            num = 10 * num + (span.text[-1] - '0');
            den *= point ? 10 : 1;
            digits = true;
        }
    }
    for (; exponent > 0 && den > 1; exponent--) /* before a tiny fraction can lose its digits */
        den /= 10;
    *value = dc_ratio_of(sign * num, den);
    for (; exponent && fits(*value); exponent += exponent < 0 ? 1 : -1)
        *value = (exponent < 0 ? dc_ratio_div : dc_ratio_mul)(*value, dc_whole(10));
    return digits && fits(*value);
}

bool dc_parse_ratio(dc_span span, dc_ratio *value)
{
    dc_span top;
    dc_ratio bottom;
    if (!dc_span_split(&span, '/', &top) || !parse_decimal(top, value))
        return false;
    if (!span.text)
        return true;
    /* A smaller divisor would magnify the digits that a fraction does not hold. */
    if (!parse_decimal(span, &bottom) || dc_ratio_compare(bottom, (dc_ratio){1, 1000000000}) < 0)
        return false;
    *value = dc_ratio_div(*value, bottom);
    return fits(*value);
}

bool dc_parse_time(dc_span span, dc_ratio *value)
{
    dc_span part;
    dc_ratio total = dc_whole(0), amount;
    for (int parts = 0; dc_span_split(&span, ':', &part); parts++) {
        uint64_t whole;
        if (parts == 3 || !dc_parse_ratio(part, &amount))
            return false;
        if (!dc_in_range(dc_ratio_floor(amount), 0, parts ? 59 : INT64_MAX))
            return false;
        if (span.text && !dc_parse_unsigned(part, &whole))
            return false;
        total = dc_ratio_add(dc_ratio_mul(total, dc_whole(60)), amount);
    }
    *value = total;
    return fits(total);
}

bool dc_parse_size(dc_span span, int thousand, size_t *value)
{
    static const char *const prefixes[] = {"kK", "mM", "gG", "tT"};
    dc_ratio amount, unit = dc_whole(1);
    dc_span suffix = {span.text + span.length, 0};

    while (span.length && isalpha((unsigned char)span.text[span.length - 1]))
        suffix = (dc_span){span.text + --span.length, suffix.length + 1};
    if (!dc_parse_ratio(span, &amount) || amount.num < 0)
        return false;
    for (int i = 0; i < 4; i++) {
        unit.num *= thousand;
        if (accept(&suffix, prefixes[i])) {
            amount = dc_ratio_mul(amount, accept(&suffix, "i") ? dc_whole((int64_t)1024 << 10 * i) : unit);
            break;
        }
    }
    accept(&suffix, "bB");
    *value = (size_t)dc_ratio_floor(amount);
    return !suffix.length;
}

bool dc_parse_whole(dc_span text, int64_t *value)
{
    size_t digits = DC_MIN(strspn(text.text, "+-0123456789"), text.length), rest = text.length - digits;
    dc_ratio ratio;

    if (!rest || (strchr(".,", text.text[digits]) && strspn(text.text + digits + 1, "0") == rest - 1))
        return rest != 4 && dc_parse_int((dc_span){text.text, digits}, value);
    if (!memchr(text.text + digits, '+', rest) || !dc_parse_ratio(text, &ratio))
        return false;
    *value = ratio.num;
    return ratio.den == 1;
}
