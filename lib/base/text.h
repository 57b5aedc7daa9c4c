/* Users' text, kept as text wherever it is shown. */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"

/* The bytes in the UTF-8 character that starts `text`, or 0 if none does. */
size_t dc_utf8_length(const char *text, size_t size);
bool dc_utf8_valid(const char *text, size_t size);
size_t dc_utf8_bom(const char *text, size_t size); /* the bytes of a leading byte order mark: 3 or 0 */

/* Whether the character that starts `text`, given its dc_utf8_length, is neither stray nor a control. */
static inline bool dc_is_printable(const char *text, size_t length)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (length == 2 && bytes[0] == 0xc2) /* the C1 controls are among these */
        return bytes[1] >= 0xa0;
    return length == 1 ? bytes[0] >= ' ' && bytes[0] != 0x7f : length > 0;
}

/* A failed download often leaves one under the name of the file that was wanted. */
bool dc_looks_like_web_page(const void *start, size_t size);

/* For people: control characters and stray bytes are spelled \n, \t, \r or \xNN, so a line stays one line and
 * a terminal obeys nothing in it. */
void dc_put_visible(dc_buffer *out, const char *text, size_t size);
/* For a cell of a tab-separated table: the same with backslashes doubled, so that it can be undone. */
void dc_put_cell(dc_buffer *out, const char *text);

/* A name that is not UTF-8 has each stray byte, and each '%', spelled %NN. True if that was needed. */
bool dc_put_name(dc_buffer *out, const char *name);
/* Undoes that escaping. */
void dc_put_unescaped_name(dc_buffer *out, const char *escaped);

/* `ticks` of `timebase` seconds each, rounded to six decimals. */
void dc_put_seconds(dc_buffer *out, int64_t ticks, dc_ratio timebase);

/* Continues the line that began at `line` with words that start at column `indent` and stay within `width`,
 * and ends it. */
void dc_put_wrapped(dc_buffer *out, size_t line, dc_span words, size_t indent, size_t width);

typedef struct {
    char text[48];
} dc_short_text;

dc_short_text dc_size_text(size_t bytes);    /* "812 B", "1.5 MiB" */
dc_short_text dc_ratio_text(dc_ratio value); /* "30000/1001", "25/1" */

dc_short_text dc_duration_text(double seconds); /* "33 ms", "1.04 s" */
dc_short_text dc_clock_text(double seconds);    /* "0:01.500", "1:02:03.000" */
