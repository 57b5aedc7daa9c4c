#include "io/pattern.h"

#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "base/size.h"

#define MAX_DIGITS 32

static void put_stem(dc_buffer *out, const char *key)
{
    const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key, *dot = strrchr(name, '.');
    dc_buffer_append(out, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

static bool put_field(dc_pattern *pattern, dc_span field, int64_t n, const char *key)
{
    dc_span name;
    uint64_t digits = 0;

    dc_span_split(&field, ':', &name);
    pattern->varies = true;
    if (dc_span_is(name, "n")) {
        field.length -= dc_span_ends_in(field, "d"); /* as Python has it */
        if (field.text && (!dc_parse_unsigned(field, &digits) || digits > MAX_DIGITS))
            return false;
        dc_buffer_printf(&pattern->path, "%0*" PRId64, (int)digits, n);
        return true;
    }
    pattern->keyed = true;
    if (dc_span_is(name, "key"))
        dc_buffer_puts(&pattern->path, key);
    else if (dc_span_is(name, "stem"))
        put_stem(&pattern->path, key);
    else
        return false;
    return !field.text;
}

/* Fills in pattern->path. Its first *folder bytes are the folder that the pattern alone names. */
static bool expand(dc_pattern *pattern, int64_t n, const char *key, size_t *folder, dc_error *err)
{
    bool fixed = true;
    *folder = 0;
    dc_buffer_clear(&pattern->path);
    for (const char *at = pattern->text; *at; at++) {
        bool brace = DC_IS_ONE_OF(*at, '{', '}');
        if (!brace || at[1] == at[0]) {
            dc_buffer_putc(&pattern->path, *at);
            if (fixed && *at == '/')
                *folder = pattern->path.size;
            at += brace;
            continue;
        }
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        if (!end || !put_field(pattern, (dc_span){at + 1, (size_t)(end - at - 1)}, n, key))
            return dc_fail(err, DC_INVALID, "expected {n}, {n:04}, {key} or {stem}, or {{ and }} for braces");
        fixed = false;
        at = end;
    }
    return dc_buffer_check(&pattern->path, err);
}

bool dc_pattern_open(dc_pattern *pattern, const char *text, dc_error *err)
{
    size_t folder;
    *pattern = (dc_pattern){.text = text};
    if (expand(pattern, 0, "", &folder, err))
        return true;
    dc_pattern_close(pattern);
    return false;
}

/* Drops empty and "." parts after the folder, so an absolute key lands inside and a file has one name. */
static bool confine(dc_buffer *path, size_t folder, dc_error *err)
{
    dc_span rest = {(char *)path->data + folder, path->size - folder}, part;
    size_t size = folder;

    while (dc_span_split(&rest, '/', &part)) {
        if (dc_span_is(part, ".."))
            return dc_fail(err, DC_INVALID, "its key would lead out of the output folder; use {stem} or {n}");
        if (!part.length || dc_span_is(part, "."))
            continue;
        if (size > folder)
            path->data[size++] = '/';
        memmove(path->data + size, part.text, part.length);
        size += part.length;
    }
    path->size = size;
    if (size == 1 && path->data[0] == '-') { /* alone, that would mean standard output */
        path->data[0] = '.';
        dc_buffer_puts(path, "/-");
    }
    if (size == folder)
        return dc_fail(err, DC_INVALID, "its key gives an empty file name; use {n}");
    return true;
}

const char *dc_pattern_name(dc_pattern *pattern, int64_t n, const char *key, dc_error *err)
{
    size_t folder;
    if (!expand(pattern, n, key, &folder, err))
        return NULL;
    if (!pattern->keyed)
        return dc_buffer_text(&pattern->path);
    if (!confine(&pattern->path, folder, err))
        return NULL;
    const char *path = dc_buffer_text(&pattern->path);
    if (dc_map_get(&pattern->given, path, NULL)) {
        dc_error_set(err, DC_INVALID, "%s has already been written by this run; add {n} to the pattern",
                     path);
        return NULL;
    }
    path = dc_map_put_copy(&pattern->given, &pattern->names, path, 0);
    if (!path)
        dc_error_memory(err);
    return path;
}

void dc_pattern_close(dc_pattern *pattern)
{
    dc_map_free(&pattern->given);
    dc_arena_free(&pattern->names);
    dc_buffer_free(&pattern->path);
}
