#include "augment/list.h"

#include <math.h>

#include "base/parse.h"

#define expected(err, ...) dc_fail(err, DC_INVALID, "expected " __VA_ARGS__)

double dc_step_value(double value)
{
    return rint(value * 1e6) / 1e6 + 0.0;
}

static bool parse_between(dc_span text, double least, double most, double *value)
{
    dc_ratio ratio;

    if (!text.text || !dc_parse_ratio(text, &ratio))
        return false;
    *value = dc_ratio_value(ratio);
    return *value >= least && *value <= most;
}

static bool parse_whole(dc_span text, double least, double most, double *value)
{
    return parse_between(text, least, most, value) && *value == floor(*value);
}

static bool parse_op(dc_span value, dc_augment_entry *e, dc_error *err)
{
    const dc_op *op = &dc_ops[e->op];
    bool (*parse)(dc_span, double, double, double *) = op->is_whole ? parse_whole : parse_between;
    dc_span first = {0};

    e->draw = dc_draw_op;
    if (!dc_op_has_value(op))
        return !value.text || expected(err, "no value");
    dc_span_split(&value, ':', &first);
    if (parse(first, op->least, op->most, &e->values[0]) &&
        parse(value.text ? value : first, e->values[0], op->most, &e->values[1]))
        return true;
    return expected(err, "%s=N or a rising %s=A:B, of %snumbers from %.15g to %.15g", op->name, op->name,
                    op->is_whole ? "whole " : "", op->least, op->most);
}

static bool parse_jitter(dc_span value, dc_augment_entry *e, dc_error *err)
{
    dc_span part;

    e->draw = dc_draw_jitter;
    for (e->count = 0; e->count < 4 && dc_span_split(&value, ',', &part); e->count++)
        if (!parse_between(part, 0, e->count == DC_OP_HUE ? 0.5 : 1000, &e->values[e->count]))
            break;
    return (e->count == 4 && !value.text) ||
           expected(err, "jitter=BRIGHTNESS,CONTRAST,SATURATION,HUE, each from 0, and the last at most 0.5");
}

static bool parse_randaugment(dc_span value, dc_augment_entry *e, dc_error *err)
{
    dc_span first = {0};
    double count;

    e->draw = dc_draw_randaugment;
    dc_span_split(&value, ',', &first);
    if (!parse_whole(first, 0, DC_MOST_STEPS, &count) || !parse_whole(value, 0, 30, &e->magnitude))
        return expected(err, "randaugment=N,M: up to %d operations, and a magnitude from 0 to 30",
                        DC_MOST_STEPS);
    e->count = (int)count;
    return true;
}

static bool parse_timm_part(dc_span part, dc_augment_entry *e)
{
    size_t letters = DC_MIN(strspn(part.text, "abcdefghijklmnopqrstuvwxyz"), part.length);
    dc_span key = {part.text, letters}, value = {part.text + letters, part.length - letters};
    double number;

    if (dc_span_is(key, "m"))
        return parse_between(value, 0, 1000, &e->magnitude);
    if (dc_span_is(key, "mstd"))
        return parse_between(value, 0, INFINITY, &e->deviation);
    if (dc_span_is(key, "mmax"))
        return parse_between(value, 0, 1000, &e->most_magnitude);
    if (dc_span_is(key, "p"))
        return parse_between(value, 0, 1, &e->each_chance);
    if (!parse_whole(value, 0, DC_MOST_STEPS, &number))
        return false;
    if (dc_span_is(key, "inc")) /* timm takes any digit for yes, even 0 */
        return e->increasing = true;
    e->count = (int)number;
    return dc_span_is(key, "n");
}

static bool parse_timm(dc_span parts, dc_augment_entry *e, dc_error *err)
{
    e->draw = dc_draw_timm;
    e->count = 2;
    e->magnitude = e->most_magnitude = 10;
    e->each_chance = 0.5;
    for (dc_span part; dc_span_split(&parts, '-', &part);)
        if (!parse_timm_part(part, e))
            return expected(err, "timm's m, n, p, mstd, mmax and inc, as in rand-m9-mstd0.5-inc1");
    return true;
}

static bool fail_unknown(dc_error *err)
{
    dc_buffer names = {0};

    for (int op = 0; op < DC_OP_COUNT; op++)
        dc_buffer_printf(&names, "%s, ", dc_ops[op].name);
    dc_error_set(err, DC_INVALID, "expected %sjitter, trivial, randaugment or rand-..., with spaces between",
                 dc_buffer_text(&names));
    dc_buffer_free(&names);
    return false;
}

static bool parse_entry(dc_span word, dc_augment_entry *e, dc_error *err)
{
    dc_span value, name, family;

    *e = (dc_augment_entry){.chance = 1, .count = 1};
    dc_span_split(&word, '@', &value);
    if (word.text && !parse_between(word, 0, 1, &e->chance))
        return expected(err, "a probability from 0 to 1 after the @");
    dc_span_split(&value, '=', &name);
    for (e->op = 0; e->op < DC_OP_COUNT; e->op++)
        if (dc_span_is(name, dc_ops[e->op].name))
            return parse_op(value, e, err);
    if (dc_span_is(name, "jitter"))
        return parse_jitter(value, e, err);
    if (dc_span_is(name, "randaugment"))
        return parse_randaugment(value, e, err);
    bool is_trivial = dc_span_is(name, "trivial");
    dc_span_split(&name, '-', &family);
    if (!is_trivial && !dc_span_is(family, "rand"))
        return fail_unknown(err);
    if (value.text)
        return expected(err, "no value");
    e->draw = dc_draw_trivial;
    return is_trivial || parse_timm(name, e, err);
}

static void describe(dc_augmentation *list, const dc_augment_entry *e)
{
    bool is_op = e->draw == dc_draw_op, is_certain = e->chance == 0 || e->chance == 1;

    list->most_steps += e->count;
    list->is_random |= !is_op || !is_certain || e->values[0] != e->values[1];
    list->warps |= is_op ? dc_ops[e->op].source_of && e->op != DC_OP_VFLIP : e->draw != dc_draw_jitter;
}

bool dc_parse_augmentation(const char *text, dc_arena *arena, dc_augmentation *list, dc_error *err)
{
    static const char blanks[] = " \t\r\n";
    dc_augment_entry *entries = dc_arena_take(arena, (strlen(text) / 2 + 1) * sizeof *entries);

    if (!entries)
        return dc_fail_memory(err);
    *list = (dc_augmentation){.entries = entries};
    while (*(text += strspn(text, blanks))) {
        dc_span word = {text, strcspn(text, blanks)};
        if (!parse_entry(word, &entries[list->count], err))
            return dc_context(err, "%.*s", (int)DC_MIN(word.length, 60), word.text);
        describe(list, &entries[list->count++]);
        text += word.length;
    }
    return true;
}

/* Each entry has a sequence of its own, so what one draws does not move the others. */
void dc_draw_steps(const dc_augmentation *list, dc_size size, dc_rng rng, dc_steps *steps)
{
    for (int i = 0; i < list->count; i++) {
        const dc_augment_entry *entry = &list->entries[i];
        dc_rng own = {dc_rng_bits(&rng)};
        if (dc_rng_between(&own, 0, 1) < entry->chance)
            entry->draw(entry, size, &own, steps);
    }
}

void dc_put_steps(dc_buffer *out, const dc_steps *steps)
{
    for (int i = 0; i < steps->count; i++) {
        const dc_op *op = &dc_ops[steps->at[i].op];
        dc_buffer_puts(out, i ? " " : "");
        dc_buffer_puts(out, op->name);
        if (dc_op_has_value(op))
            dc_buffer_printf(out, "=%.15g", steps->at[i].value);
    }
}
