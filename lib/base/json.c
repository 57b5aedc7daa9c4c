#include "base/json.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"

void dc_json_put_text(dc_buffer *out, const char *text, size_t size)
{
    static const char named[] = "\"\\\n\t\r", letters[] = "\"\\ntr";
    size_t plain = 0; /* where the bytes that need no escaping began */

    dc_buffer_putc(out, '"');
    for (size_t at = 0; at < size;) {
        uint8_t byte = (uint8_t)text[at];
        size_t length = byte < 0x80 ? 1 : dc_utf8_length(text + at, size - at);
        if (dc_is_printable(text + at, length) && byte != '"' && byte != '\\') {
            at += length;
            continue;
        }
        dc_buffer_append(out, text + plain, at - plain);
        const char *found = byte ? strchr(named, byte) : NULL;
        if (found)
            dc_buffer_printf(out, "\\%c", letters[found - named]);
        else
            dc_buffer_printf(out, "\\u%04x", length ? (uint8_t)text[at + length - 1] : 0xfffd);
        plain = at += length ? length : 1;
    }
    dc_buffer_append(out, text + plain, size - plain);
    dc_buffer_putc(out, '"');
}

void dc_json_put_string(dc_buffer *out, const char *text)
{
    dc_json_put_text(out, text, strlen(text));
}

void dc_json_put_name(dc_buffer *out, const char *member, const char *name)
{
    dc_buffer spelled = {0};
    bool escaped = dc_put_name(&spelled, name);
    dc_buffer_printf(out, "\"%s\":", member);
    dc_json_put_string(out, dc_buffer_text(&spelled));
    if (escaped)
        dc_buffer_printf(out, ",\"%s:escaped\":\"percent\"", member);
    out->failed |= spelled.failed;
    dc_buffer_free(&spelled);
}

void dc_json_put_number(dc_buffer *out, double value, bool single)
{
    char text[40] = "null";
    for (int digits = single ? 6 : 15; isfinite(value) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    dc_buffer_puts(out, text);
}

typedef struct {
    const char *at, *end;
    const dc_json_rules *rules;
} scanner;

/* NUL at the end, which JSON allows nowhere. */
static char peek(const scanner *s)
{
    return (char)(s->at < s->end ? *s->at : 0);
}

static bool skip_one(scanner *s, const char *choices)
{
    bool found = peek(s) && strchr(choices, *s->at);
    s->at += found;
    return found;
}

static bool skip_many(scanner *s, const char *choices)
{
    const char *start = s->at;
    while (skip_one(s, choices))
        continue;
    return s->at > start;
}

static void skip_space(scanner *s)
{
    skip_many(s, " \t\r\n");
}

static bool skip_word(scanner *s, const char *word)
{
    bool found = dc_starts_with(s->at, (size_t)(s->end - s->at), word);
    s->at += found ? strlen(word) : 0;
    return found;
}

/* Passes on what has been scanned since `start`. */
static bool keep(const scanner *s, const char *start)
{
    if (s->rules->compact)
        dc_buffer_append(s->rules->compact, start, (size_t)(s->at - start));
    return true;
}

static bool scan_mark(scanner *s, char mark)
{
    skip_space(s);
    return peek(s) == mark && keep(s, s->at++);
}

/* What follows a backslash. */
static bool skip_escape(scanner *s)
{
    if (!skip_one(s, "u"))
        return skip_one(s, "\"\\/bfnrt");
    for (int i = 0; i < 4; i++)
        if (!skip_one(s, "0123456789abcdefABCDEF"))
            return false;
    return true;
}

static bool scan_string(scanner *s)
{
    skip_space(s);
    const char *start = s->at;
    if (!skip_one(s, "\""))
        return false;
    for (char letter; (letter = peek(s)) != '"';) {
        size_t length = (uint8_t)letter < ' ' ? 0 : dc_utf8_length(s->at, (size_t)(s->end - s->at));
        if (!length)
            return false;
        s->at += length;
        if (letter == '\\' && !skip_escape(s))
            return false;
    }
    s->at++;
    return keep(s, start);
}

static bool scan_number(scanner *s)
{
    static const char digits[] = "0123456789";
    const char *start = s->at;
    skip_one(s, "-");
    if (!skip_one(s, "0") && !skip_many(s, digits))
        return false;
    if (skip_one(s, ".") && !skip_many(s, digits))
        return false;
    if (skip_one(s, "eE")) {
        skip_one(s, "+-");
        if (!skip_many(s, digits))
            return false;
    }
    return keep(s, start);
}

static bool scan_scalar(scanner *s)
{
    const char *start = s->at;
    if (peek(s) == '"')
        return scan_string(s);
    if (skip_word(s, "true") || skip_word(s, "false") || skip_word(s, "null"))
        return keep(s, start);
    if (s->rules->non_finite &&
        (skip_word(s, "NaN") || skip_word(s, "Infinity") || skip_word(s, "-Infinity"))) {
        if (s->rules->compact)
            dc_buffer_puts(s->rules->compact, "null");
        return true;
    }
    return scan_number(s);
}

/* `open` holds the closing mark of each level entered. A loop, so that depth costs no stack. */
static bool scan_value(scanner *s, dc_buffer *open)
{
    do {
        if (open->size && open->data[open->size - 1] == '}' && !(scan_string(s) && scan_mark(s, ':')))
            return false;
        int closer = scan_mark(s, '{') ? '}' : scan_mark(s, '[') ? ']' : 0;
        if (closer) {
            dc_buffer_putc(open, closer);
            if (open->failed || open->size > s->rules->max_depth)
                return false;
            if (!scan_mark(s, (char)closer))
                continue;
            open->size--;
        } else if (!scan_scalar(s)) {
            return false;
        }
        while (open->size && scan_mark(s, (char)open->data[open->size - 1]))
            open->size--;
        if (open->size && !scan_mark(s, ','))
            return false;
    } while (open->size);
    return true;
}

bool dc_json_check(const char *text, size_t size, const dc_json_rules *rules, dc_error *err)
{
    scanner s = {text, text + size, rules};
    dc_buffer open = {0};
    bool ok = scan_value(&s, &open);

    if (ok)
        skip_space(&s);
    if (open.failed)
        ok = dc_fail_memory(err);
    else if (open.size > rules->max_depth)
        ok = dc_fail(err, DC_LIMIT, "JSON nested past the limit of %zu levels (raise it with --limit-depth)",
                     rules->max_depth);
    else if (!ok || s.at < s.end)
        ok = dc_fail(err, DC_DAMAGED, "not valid JSON at byte %td", s.at - text);
    dc_buffer_free(&open);
    return ok;
}

static bool take_value(scanner *s, dc_span *rest, dc_span *value)
{
    dc_buffer open = {0};

    skip_space(s);
    value->text = s->at;
    bool ok = scan_value(s, &open);
    value->length = (size_t)(s->at - value->text);
    *rest = (dc_span){s->at, (size_t)(s->end - s->at)};
    dc_buffer_free(&open);
    return ok;
}

bool dc_json_next_element(dc_span *rest, dc_span *value)
{
    scanner s = {rest->text, rest->text + rest->length, &(dc_json_rules){SIZE_MAX, true, NULL}};
    return (scan_mark(&s, '[') || scan_mark(&s, ',')) && take_value(&s, rest, value);
}

bool dc_json_next_member(dc_span *rest, dc_span *name, dc_span *value)
{
    scanner s = {rest->text, rest->text + rest->length, &(dc_json_rules){SIZE_MAX, true, NULL}};

    if (!scan_mark(&s, '{') && !scan_mark(&s, ','))
        return false;
    if (!take_value(&s, &(dc_span){0}, name))
        return false;
    scan_mark(&s, ':');
    return take_value(&s, rest, value);
}

cJSON *dc_json_parse(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* every parse writes cJSON's global error */
    pthread_mutex_lock(&lock);
    cJSON *value = cJSON_Parse(text);
    pthread_mutex_unlock(&lock);
    return value;
}
