#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/size.h"

/* mbrtowc would tie this to the user's locale, and it takes code points past U+10FFFF. */
size_t dc_utf8_length(const char *text, size_t size)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;

    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (!dc_in_range(bytes[0], 0xc0, 0xf4) || length > size)
        return 0;
    uint32_t code = bytes[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = dc_in_range(code, 0xd800, 0xdfff);
    return dc_in_range(code, least[length], 0x10ffff) && !is_surrogate ? length : 0;
}

bool dc_utf8_valid(const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length)
        if (!(length = dc_utf8_length(text + at, size - at)))
            return false;
    return true;
}

size_t dc_utf8_bom(const char *text, size_t size)
{
    return dc_starts_with(text, size, "\xef\xbb\xbf") ? 3 : 0;
}

bool dc_looks_like_web_page(const void *start, size_t size)
{
    const char *text = start, *end = text + size;
    for (text += dc_utf8_bom(text, size); text < end && isspace((unsigned char)*text);)
        text++;
    return end - text >= 14 &&
           (strncasecmp(text, "<!doctype html", 14) == 0 || strncasecmp(text, "<html", 5) == 0);
}

static void put_escaped(dc_buffer *out, const char *text, size_t size, bool backslashes)
{
    for (size_t at = 0, length; at < size; at += length) {
        uint8_t byte = (uint8_t)text[at];
        length = dc_utf8_length(text + at, size - at);
        if (dc_is_printable(text + at, length) && !(backslashes && byte == '\\')) {
            dc_buffer_append(out, text + at, length);
            continue;
        }
        static const char named[] = "\n\t\r\\", letters[] = "ntr\\";
        const char *found = byte ? strchr(named, byte) : NULL;
        if (found)
            dc_buffer_printf(out, "\\%c", letters[found - named]);
        else
            dc_buffer_printf(out, "\\x%02x", byte);
        length = 1;
    }
}

void dc_put_visible(dc_buffer *out, const char *text, size_t size)
{
    put_escaped(out, text, size, false);
}

void dc_put_cell(dc_buffer *out, const char *text)
{
    put_escaped(out, text, strlen(text), true);
}

bool dc_put_name(dc_buffer *out, const char *name)
{
    size_t size = strlen(name);
    if (dc_utf8_valid(name, size)) {
        dc_buffer_append(out, name, size);
        return false;
    }
    for (size_t at = 0; at < size;) {
        size_t length = name[at] == '%' ? 0 : dc_utf8_length(name + at, size - at);
        if (length)
            dc_buffer_append(out, name + at, length);
        else
            dc_buffer_printf(out, "%%%02X", (uint8_t)name[at++]);
        at += length;
    }
    return true;
}

void dc_put_unescaped_name(dc_buffer *out, const char *escaped)
{
    for (const char *at = escaped; *at; at++) {
        bool coded = at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        int byte = coded ? (int)strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;
        dc_buffer_putc(out, byte ? byte : *at);
        at += byte ? 2 : 0;
    }
}

void dc_put_seconds(dc_buffer *out, int64_t ticks, dc_ratio timebase)
{
    dc_wide scaled = (dc_wide)ticks * timebase.num, size = scaled < 0 ? -scaled : scaled;
    dc_wide whole = size / timebase.den;
    int micro = (int)((size % timebase.den * 2000000 + timebase.den) / (2 * (dc_wide)timebase.den));
    char decimals[7] = {'.'};

    whole += micro / 1000000;
    if (scaled < 0 && (whole || micro))
        dc_buffer_putc(out, '-');
    dc_buffer_put_int(out, whole > INT64_MAX ? INT64_MAX : (int64_t)whole);
    for (int i = 6; i > 0; i--, micro /= 10)
        decimals[i] = (char)('0' + micro % 10);
    dc_buffer_append(out, decimals, sizeof decimals);
}

dc_short_text dc_size_text(size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    dc_short_text result;
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", amount != (int)amount, amount, units[unit]);
    return result;
}

dc_short_text dc_ratio_text(dc_ratio value)
{
    dc_short_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "/%" PRId64, value.num, value.den);
    return result;
}

dc_short_text dc_duration_text(double seconds)
{
    dc_short_text result;
    if (seconds < 0.9995)
        snprintf(result.text, sizeof result.text, "%.3g ms", 1000 * seconds);
    else
        snprintf(result.text, sizeof result.text, seconds < 999 ? "%.3g s" : "%.0f s", fmin(seconds, 1e15));
    return result;
}

dc_short_text dc_clock_text(double seconds)
{
    int64_t milliseconds = llround(fmin(fmax(seconds, 0), 1e9) * 1000);
    int minutes = (int)(milliseconds / 60000), rest = (int)(milliseconds % 60000);
    dc_short_text result;

    if (minutes >= 60)
        snprintf(result.text, sizeof result.text, "%d:%02d:%02d.%03d", minutes / 60, minutes % 60,
                 rest / 1000, rest % 1000);
    else
        snprintf(result.text, sizeof result.text, "%d:%02d.%03d", minutes, rest / 1000, rest % 1000);
    return result;
}

void dc_put_wrapped(dc_buffer *out, size_t line, dc_span words, size_t indent, size_t width)
{
    dc_span word;
    for (bool first = true; dc_span_split(&words, ' ', &word); first = false) {
        size_t column = out->size - line;
        if (first ? column && column + 1 >= indent : column + word.length >= width) {
            dc_buffer_putc(out, '\n');
            line = out->size;
            column = 0;
        }
        dc_buffer_fill(out, ' ', column < indent ? indent - column : column > 0);
        dc_buffer_append(out, word.text, word.length);
    }
    dc_buffer_putc(out, '\n');
}
