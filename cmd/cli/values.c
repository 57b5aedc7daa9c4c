#include "cli/values.h"

#include <string.h>

#include "base/parse.h"
#include "base/text.h"

#define MOST_COUNT INT32_MAX

bool cli_flag(const cli_option *option, const char *text, void *member, dc_error *err)
{
    *(bool *)member = true;
    return true;
}

bool cli_text(const cli_option *option, const char *text, void *member, dc_error *err)
{
    *(const char **)member = text;
    return *text || cli_expected(err, "%s", option->value);
}

bool cli_locator(const cli_option *option, const char *text, void *member, dc_error *err)
{
    static dc_arena names;
    if (!*text)
        return cli_expected(err, "%s", option->value);
    return dc_locator_of(member, text, &names) || dc_fail_memory(err);
}

bool cli_choice(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_buffer choices = {0};
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(option->choices[i], text) == 0) {
            *(int *)member = i;
            return true;
        }
    }
    cli_put_choices(option->choices, &choices);
    dc_error_set(err, DC_INVALID, "expected %s", dc_buffer_text(&choices));
    dc_buffer_free(&choices);
    return false;
}

bool cli_count(const cli_option *option, const char *text, void *member, dc_error *err)
{
    int64_t *count = member;
    if (!dc_parse_int(dc_span_of(text), count) || *count < option->code)
        return cli_expected(err, "a whole number from %d up", option->code);
    return *count <= MOST_COUNT || cli_expected(err, "at most %d", MOST_COUNT);
}

bool cli_int(const cli_option *option, const char *text, void *member, dc_error *err)
{
    int64_t count;
    if (!cli_count(option, text, &count, err))
        return false;
    *(int *)member = (int)count;
    return true;
}

bool cli_pixels(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_span rest = dc_span_of(text), factor;
    size_t product = 1, value;

    while (product && dc_span_split(&rest, '*', &factor))
        product = dc_parse_size(factor, 1000, &value) ? dc_mul(product, value) : 0;
    *(int64_t *)member = (int64_t)product;
    return (product && product >> 50 == 0) ||
           cli_expected(err, "a count of pixels, such as 50176, 1.5M or 768*28*28");
}

bool cli_bytes(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return (dc_parse_size(dc_span_of(text), 1024, member) && *(size_t *)member) ||
           cli_expected(err, "a size in bytes, such as 4096, 64M or 1.5G");
}

bool cli_time(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_span span = dc_span_of(text);
    span.length -= span.length && text[span.length - 1] == 's';
    return dc_parse_time(span, member) ||
           cli_expected(err, "a time from 0, such as 1.5, 1:02:03.5 or 1001/30000");
}

bool cli_duration(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_time(option, text, member, err) &&
           (((dc_ratio *)member)->num || cli_expected(err, "a time above 0"));
}

bool cli_rate(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return (dc_parse_ratio(dc_span_of(text), member) && ((dc_ratio *)member)->num > 0) ||
           cli_expected(err, "a number above 0, such as 2, 0.5 or 30000/1001");
}

bool cli_int_between(const char *text, int least, int most, int *member, dc_error *err)
{
    return (cli_int(&(cli_option){.code = least}, text, member, err) && *member <= most) ||
           cli_expected(err, "a whole number from %d to %d", least, most);
}

bool cli_quality(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 1, 100, member, err);
}

bool cli_compression(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 0, 9, member, err);
}

static bool add_lines(dc_span rest, cli_list_adder *add, void *list, dc_error *err)
{
    bool is_empty = true;
    dc_span line;

    if (memchr(rest.text, 0, rest.length))
        return dc_fail(err, DC_INVALID, "the list has NUL bytes: save it as UTF-8");
    for (size_t number = 1; dc_next_line(&rest, &line); number++) {
        while (dc_span_ends_in(line, "\r\n"))
            line.length--;
        line = dc_span_trim(line);
        is_empty &= !line.length;
        if (line.length && !add(line, list, err))
            return dc_context(err, "line %zu, '%.*s', is not one value", number, (int)DC_MIN(line.length, 40),
                              line.text);
    }
    return !is_empty || dc_fail(err, DC_INVALID, "the list is empty");
}

static bool add_file(const char *name, cli_list_adder *add, void *list, dc_error *err)
{
    dc_arena names = {0};
    dc_buffer text = {0};
    dc_locator file;
    bool ok = dc_locator_of(&file, name, &names) ? dc_locator_read(file, &text, err) : dc_fail_memory(err);
    size_t bom = dc_utf8_bom(dc_buffer_text(&text), text.size);

    ok = ok && add_lines((dc_span){dc_buffer_text(&text) + bom, text.size - bom}, add, list, err);
    dc_buffer_free(&text);
    dc_arena_free(&names);
    return ok;
}

bool cli_list(const char *text, cli_list_adder *add, void *list, dc_error *err)
{
    if (*text == '@')
        return add_file(text + 1, add, list, err);
    for (dc_span rest = dc_span_of(text), value; dc_span_split(&rest, ',', &value);)
        if (!add(value, list, err))
            return false;
    return true;
}
