#include "io/pattern.h"

#include <inttypes.h>
#include <string.h>

#include "base/template.h"

typedef struct {
    dc_pattern *pattern;
    int64_t n;
    size_t i;
    const dc_naming *naming;
    size_t folder; /* the bytes that the pattern alone names */
    bool has_field;
} filling;

const char *dc_key_segment(const char *key)
{
    const char *at = strrchr(key, '@'), *end = key + strlen(key);

    if (!at)
        return end;
    const char *dash = at + 1 + strspn(at + 1, "0123456789.");
    return *dash == '-' && dash + 1 + strspn(dash + 1, "0123456789.") == end ? at : end;
}

static void put_stem(dc_buffer *out, const char *key)
{
    const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key, *segment = dc_key_segment(name);
    const char *dot = memrchr(name, '.', (size_t)(segment - name));

    dc_buffer_append(out, name, (size_t)((dot && dot > name ? dot : segment) - name));
    dc_buffer_puts(out, segment);
}

static bool put_number(dc_buffer *out, int width, int64_t value)
{
    dc_buffer_printf(out, "%0*" PRId64, width, value);
    return true;
}

static bool put_label(dc_buffer *out, const char *label, int width, dc_error *err)
{
    int64_t value;

    if (dc_span_is_listed(dc_span_of(".."), label, '/'))
        return dc_fail(err, DC_INVALID, "its label, %.100s, would lead out of the output folder", label);
    if (!width)
        dc_buffer_puts(out, label);
    else if (dc_parse_int(dc_span_of(label), &value))
        put_number(out, width, value);
    else
        return dc_fail(err, DC_INVALID, "its label, %.100s, is no whole number, so it takes no width", label);
    return true;
}

static bool fail_lacking(const char *what, dc_error *err)
{
    return dc_fail(err, DC_INVALID, "it has no %s for the name in -o", what);
}

static bool put_field(void *context, dc_template_field field, dc_buffer *out, dc_error *err)
{
    filling *f = context;
    dc_pattern *pattern = f->pattern;
    const dc_naming *naming = f->naming;
    const uint8_t *slash = out->size && !f->has_field ? memrchr(out->data, '/', out->size) : NULL;
    bool is_n = dc_span_is(field.name, "n"), is_key = dc_span_is(field.name, "key"),
         is_stem = dc_span_is(field.name, "stem");
    bool is_label = dc_span_is(field.name, "label");

    f->folder = slash ? (size_t)(slash - out->data) + 1 : f->folder;
    f->has_field = pattern->varies = true;
    pattern->keyed |= !is_n;
    pattern->has_key |= is_key || is_stem;
    pattern->needs_result |= !is_key && !is_stem && !is_label;
    if (is_n || dc_span_is(field.name, "i"))
        return put_number(out, field.width, is_n ? f->n : (int64_t)f->i);
    if (dc_span_is(field.name, "index"))
        return naming->has_index ? put_number(out, field.width, naming->index)
                                 : fail_lacking("frame number", err);
    if (is_label)
        return naming->label ? put_label(out, naming->label, field.width, err) : fail_lacking("label", err);
    if (field.width || !(is_key || is_stem || dc_span_is(field.name, "seconds")))
        return dc_fail(err, DC_INVALID,
                       "expected {n}, {n:04}, {key}, {stem}, {i}, {index}, {seconds} or {label}, or {{ and "
                       "}} for braces");
    if (is_key)
        dc_buffer_puts(out, naming->key);
    else if (is_stem)
        put_stem(out, naming->key);
    else if (naming->has_seconds)
        dc_buffer_printf(out, "%.3f", naming->seconds);
    else
        return fail_lacking("time", err);
    return true;
}

static bool expand(filling *f, dc_error *err)
{
    dc_buffer_clear(&f->pattern->path);
    return dc_template_put(&f->pattern->path, f->pattern->text, put_field, f, err);
}

bool dc_pattern_open(dc_pattern *pattern, const char *text, dc_error *err)
{
    *pattern = (dc_pattern){.text = text};
    if (expand(&(filling){pattern, .naming = &(dc_naming){"", "0", true, .has_seconds = true}}, err))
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

static bool count_result(dc_pattern *pattern, const char *key, size_t *before, dc_error *err)
{
    dc_map_get(&pattern->counts, key, before);
    return dc_map_put_copy(&pattern->counts, &pattern->names, key, *before + 1) || dc_fail_memory(err);
}

const char *dc_pattern_name(dc_pattern *pattern, int64_t n, const dc_naming *naming, dc_error *err)
{
    filling f = {pattern, n, .naming = naming};

    if (!pattern->keyed)
        return expand(&f, err) ? dc_buffer_text(&pattern->path) : NULL;
    if (pattern->needs_result && !count_result(pattern, naming->key, &f.i, err))
        return NULL;
    if (!expand(&f, err) || !confine(&pattern->path, f.folder, err))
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
    dc_map_free(&pattern->counts);
    dc_arena_free(&pattern->names);
    dc_buffer_free(&pattern->path);
}
