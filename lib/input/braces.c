#include "input/braces.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "base/size.h"

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MOST_NAMES 500 /* or the fuzzer would spend its time counting */
#else
#define MOST_NAMES 10000000
#endif
#define MOST_GROUPS 64

typedef struct {
    void (*take)(void *context, const char *name); /* NULL while counting */
    void *context;
    size_t count;
    bool failed;
} expansion;

/* The first comma or closing brace of this level, or NULL. */
static const char *end_of_choice(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (!depth && DC_IS_ONE_OF(*at, ',', '}'))
            return at;
        depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

typedef struct {
    int64_t first, last, step;
    int digits;
} range;

static bool parse_range(dc_span text, range *r)
{
    int64_t *numbers[] = {&r->first, &r->last, &r->step};
    dc_span part, gap;
    size_t count = 0;

    *r = (range){.step = 1};
    for (; count < 3 && dc_span_split(&text, '.', &part); count++) {
        if (!dc_parse_int(part, numbers[count]) || llabs(*numbers[count] / 2) > INT64_MAX / 8)
            return false;
        if (dc_span_split(&text, '.', &gap) && (gap.length || !text.text))
            return false;
        if (count < 2 && part.length > 1 && part.text[0] == '0')
            r->digits = DC_MAX(r->digits, (int)part.length);
    }
    r->step = r->first <= r->last ? llabs(r->step) : -llabs(r->step);
    return count >= 2 && !text.text && r->step;
}

static void expand(expansion *e, const char *pattern, int depth);

static void expand_with(expansion *e, const char *pattern, const char *open, dc_span choice,
                        const char *close, int depth)
{
    dc_buffer name = {0};
    dc_buffer_append(&name, pattern, (size_t)(open - pattern));
    dc_buffer_append(&name, choice.text, choice.length);
    dc_buffer_puts(&name, close + 1);
    e->failed |= name.failed;
    expand(e, dc_buffer_text(&name), depth + 1);
    dc_buffer_free(&name);
}

static bool expand_range(expansion *e, const char *pattern, const char *open, const char *close, int depth)
{
    char number[64];
    range r;

    if (!parse_range((dc_span){open + 1, (size_t)(close - open - 1)}, &r))
        return false;
    if ((r.last - r.first) / r.step >= MOST_NAMES)
        e->count = MOST_NAMES + 1;
    for (int64_t i = 0; i <= (r.last - r.first) / r.step && e->count <= MOST_NAMES; i++) {
        snprintf(number, sizeof number, "%0*" PRId64, DC_MIN(r.digits, 40), r.first + i * r.step);
        expand_with(e, pattern, open, dc_span_of(number), close, depth);
    }
    return true;
}

/* Returns false if the brace at `open` starts no group. */
static bool expand_group(expansion *e, const char *pattern, const char *open, int depth)
{
    const char *end = end_of_choice(open + 1), *close = end;

    while (close && *close == ',')
        close = end_of_choice(close + 1);
    if (!close)
        return false;
    if (end == close)
        return expand_range(e, pattern, open, close, depth);
    for (const char *at = open; at != close && e->count <= MOST_NAMES; at = end) {
        end = end_of_choice(at + 1);
        expand_with(e, pattern, open, (dc_span){at + 1, (size_t)(end - at - 1)}, close, depth);
    }
    return true;
}

static void expand(expansion *e, const char *pattern, int depth)
{
    for (const char *open = depth < MOST_GROUPS ? pattern : ""; (open = strchr(open, '{')); open++) {
        if (dc_span_ends_in((dc_span){pattern, (size_t)(open - pattern)}, "$"))
            continue;
        if (expand_group(e, pattern, open, depth))
            return;
    }
    e->count++;
    if (e->take && !e->failed)
        e->take(e->context, pattern);
}

bool dc_expand_braces(const char *pattern, void (*take)(void *context, const char *name), void *context,
                      dc_error *err)
{
    expansion counted = {0}, taken = {take, context, 0, false};

    expand(&counted, pattern, 0);
    if (counted.count > MOST_NAMES)
        return dc_fail(err, DC_LIMIT, "the pattern gives more than %d names", MOST_NAMES);
    expand(&taken, pattern, 0);
    return taken.failed ? dc_fail_memory(err) : true;
}
