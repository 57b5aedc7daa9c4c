/* What people type on a command line: patterns of names, and numbers. */
#include "fuzz.h"

#include <math.h>

#include "augment/list.h"
#include "base/text.h"
#include "input/braces.h"
#include "input/secrets.h"
#include "io/pattern.h"

typedef struct {
    const char *pattern;
    size_t count;
} expansion;

/* What stands before the first brace and after the last is in every name. */
static void take_name(void *context, const char *name)
{
    expansion *e = context;
    const char *close = strrchr(e->pattern, '}'), *tail = close ? close + 1 : e->pattern;

    REQUIRE(strncmp(name, e->pattern, strcspn(e->pattern, "{")) == 0);
    REQUIRE(strlen(name) >= strlen(tail) && strcmp(name + strlen(name) - strlen(tail), tail) == 0);
    e->count++;
}

/* No key leads out of the folder that the pattern names, or to standard output. */
static void require_confined(const char *pattern, const char *path)
{
    size_t folder = strcspn(pattern, "{}");
    dc_span rest, part;

    while (folder && pattern[folder - 1] != '/')
        folder--;
    REQUIRE(strncmp(path, pattern, folder) == 0 && path[folder] != '/' && strcmp(path, "-") != 0);
    if (strstr(pattern + folder, "/..")) /* the user's own doing */
        return;
    for (rest = dc_span_of(path + folder); dc_span_split(&rest, '/', &part);)
        REQUIRE(!dc_span_is(part, ".."));
}

static void name_outputs(const char *text, const char *key)
{
    dc_pattern pattern;
    dc_error err = {0};

    if (!dc_pattern_open(&pattern, text, &err)) {
        require_refusal(&err);
        return;
    }
    const char *path = dc_pattern_name(&pattern, 7, &(dc_naming){.key = key}, &err);
    if (!path) {
        require_refusal(&err);
    } else if (pattern.keyed) {
        require_confined(text, path);
        REQUIRE(!dc_pattern_name(&pattern, 7, &(dc_naming){.key = key}, &err));
    }
    dc_pattern_close(&pattern);
}

/* The first line is a pattern, of either kind, and the rest is a key. */
void fuzz_pattern(const uint8_t *data, size_t size)
{
    char *key = fuzz_text(data, size), *text = strsep(&key, "\n");
    expansion e = {text, 0};
    dc_error err = {0};

    if (dc_expand_braces(text, take_name, &e, &err))
        REQUIRE(e.count);
    else
        REQUIRE(err.fault == DC_LIMIT && !e.count);
    name_outputs(text, key ? key : "");
    free(text);
}

/* What the C library makes of a fraction. Moves *text past it. */
static long double read_fraction(char **text)
{
    long double value = strtold(*text, text);
    *text += strspn(*text, " \t");
    if (**text == '/')
        value /= strtold(*text + 1, text);
    *text += strspn(*text, " \t");
    return value;
}

static long double read_clock(char *text)
{
    long double value = read_fraction(&text);
    while (*text++ == ':')
        value = 60 * value + read_fraction(&text);
    return value;
}

static void require_near(dc_ratio got, long double wanted)
{
    REQUIRE(got.den > 0 && fabsl((long double)got.num / got.den - wanted) <= 1e-9L * fmaxl(1, fabsl(wanted)));
}

static void require_printable(dc_ratio time)
{
    dc_buffer out = {0};
    dc_ratio again;

    REQUIRE(dc_parse_time(dc_span_of(dc_ratio_text(time).text), &again) && !dc_ratio_compare(time, again));
    dc_put_seconds(&out, 1, time);
    REQUIRE(fabsl(strtold(dc_buffer_text(&out), NULL) - dc_ratio_value(time)) <=
            1e-6L * fmax(1, dc_ratio_value(time)));
    REQUIRE(dc_ratio_floor(time) <= dc_ratio_round(time) && dc_ratio_round(time) <= dc_ratio_ceil(time));
    dc_buffer_free(&out);
}

void fuzz_time(const uint8_t *data, size_t size)
{
    dc_span span = {(const char *)data, size};
    char *text = fuzz_text(data, size), *rest = text;
    dc_ratio ratio;
    int64_t integer;
    size_t bytes;

    if (dc_parse_int(span, &integer))
        REQUIRE(integer == strtoll(text, NULL, 10));
    if (dc_parse_ratio(span, &ratio))
        require_near(ratio, read_clock(text));
    if (dc_parse_time(span, &ratio)) {
        REQUIRE(ratio.num >= 0);
        require_near(ratio, read_clock(text));
        require_printable(ratio);
    }
    if (dc_parse_size(span, 1024, &bytes)) {
        long double wanted = read_fraction(&rest);
        const char *units = "kmgt", *unit = *rest ? strchr(units, *rest | ' ') : NULL;
        wanted = fminl(ldexpl(wanted, unit ? 10 * (int)(unit - units + 1) : 0), INT64_MAX);
        REQUIRE(fabsl(bytes - wanted) <= 1 + 1e-9L * wanted);
    }
    free(text);
}

/* Whatever follows it, a login is gone from the name. */
void fuzz_secrets(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    dc_buffer name = {0}, url = {0};

    dc_put_command_name(&name, text);
    dc_buffer_printf(&url, "https://user:\1\2@host/%s", text);
    dc_buffer_clear(&name);
    dc_put_url_name(&name, dc_buffer_text(&url));
    REQUIRE(!strstr(dc_buffer_text(&name), "\1\2") || strstr(text, "\1\2"));
    dc_buffer_clear(&name);
    dc_put_url_identity(&name, dc_buffer_text(&url));
    REQUIRE(name.size < url.size);
    dc_buffer_free(&name);
    dc_buffer_free(&url);
    free(text);
}

/* Whatever list is accepted can be drawn and done, and the text of its steps is accepted too. */
void fuzz_augment(const uint8_t *data, size_t size)
{
    enum { WIDTH = 9, HEIGHT = 5, COUNT = WIDTH * HEIGHT };
    char *text = fuzz_text(data, size);
    uint8_t planes[3][COUNT + DC_ROW_SLACK] = {{1, 200}, {0, 90, 255}, {77}};
    dc_canvas canvas = {WIDTH,
                        HEIGHT,
                        3,
                        3,
                        1,
                        COUNT,
                        {planes[0], planes[1], planes[2]},
                        DC_BICUBIC,
                        .kernels = dc_best_augment_kernels()};
    dc_arena arena = {0};
    dc_buffer done = {0};
    dc_augmentation list;
    dc_steps steps = {0};
    dc_error err;

    if (dc_parse_augmentation(text, &arena, &list, &err) && list.most_steps <= DC_MOST_STEPS) {
        dc_draw_steps(&list, (dc_size){WIDTH, HEIGHT}, (dc_rng){size}, &steps);
        REQUIRE(steps.count <= list.most_steps);
        for (int i = 0; i < steps.count; i++)
            REQUIRE(dc_canvas_apply(&canvas, &dc_ops[steps.at[i].op], steps.at[i].value));
        dc_put_steps(&done, &steps);
        REQUIRE(dc_parse_augmentation(dc_buffer_text(&done), &arena, &list, &err) &&
                list.count == steps.count);
    }
    dc_buffer_free(&canvas.spare);
    dc_buffer_free(&done);
    dc_arena_free(&arena);
    free(text);
}
