#include "input/manifest.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/parse.h"
#include "input/secrets.h"

#define DIGITS "0123456789"

static const char *const own_columns[] = {"path", "start", "end", "key", "label"};

static const char *text_of(const dc_table_row *row, const char *column)
{
    const dc_cell *cell = dc_table_cell(row, column);
    return cell ? cell->text : "";
}

/* 1,234 and 1.234 could each be a thousand and more, or one and a bit. */
static bool may_be_thousands(const char *text)
{
    size_t lead = strspn(text, DIGITS);
    if (!dc_in_range(lead, 1, 3) || *text == '0')
        return false;
    return DC_IS_ONE_OF(text[lead], ',', '.') && strspn(text + lead + 1, DIGITS) == 3 && !text[lead + 4];
}

/* Of two kinds of mark in a number, the later is the decimal one. */
static char last_mark(const char *text)
{
    const char *comma = strrchr(text, ',');
    if (strchr(comma ? comma : text, '.'))
        return '.';
    return comma ? ',' : 0;
}

bool dc_manifest_open(dc_manifest *m, dc_locator file, const dc_limits *limits, dc_error *err)
{
    *m = (dc_manifest){.file = file};
    if (!dc_table_read(&m->table, file, "path", limits, err))
        return false;
    for (size_t i = 0; i < 2 * m->table.rows.count; i++) {
        const char *time = text_of(&m->table.rows.at[i / 2], i % 2 ? "end" : "start");
        int mark = may_be_thousands(time) ? 0 : last_mark(time);
        m->decimal_commas |= mark == ',';
        m->decimal_points |= mark == '.';
    }
    return m->table.rows.count || dc_fail(err, DC_INVALID, "it has no rows below its header");
}

void dc_manifest_close(dc_manifest *manifest)
{
    dc_table_free(&manifest->table);
    dc_buffer_free(&manifest->text);
}

/* The decimal mark in this time, by what the rest of the table shows; 0 if nothing does. */
static char decimal_mark(const dc_manifest *m, const char *text)
{
    char mark = last_mark(text);
    if (!may_be_thousands(text))
        return (char)(mark ? mark : '.');
    if (m->decimal_commas != m->decimal_points)
        return m->decimal_commas ? ',' : '.';
    return (char)(mark == '.' || (m->table.separator == ';' && !m->decimal_points) ? mark : 0);
}

static bool read_time(dc_manifest *m, const dc_table_row *row, const char *column, dc_ratio *time,
                      dc_error *err)
{
    const char *text = text_of(row, column);
    char mark = decimal_mark(m, text);

    if (!dc_span_trim(dc_span_of(text)).length)
        return true;
    if (!mark)
        return dc_fail(err, DC_INVALID,
                       "the %s '%.40s' is ambiguous: write it without a comma, or with a decimal point",
                       column, text);
    dc_buffer_clear(&m->text);
    for (const char *at = text; *at; at++)
        if (*at == mark || !strchr(",.", *at) || strspn(at + 1, DIGITS) != 3)
            dc_buffer_putc(&m->text, *at == mark ? '.' : *at);
    if (!dc_parse_time(dc_span_of(dc_buffer_text(&m->text)), time))
        return dc_fail(err, DC_INVALID, "the %s '%.40s' is not a time such as 1.5 or 1:02:03.5", column,
                       text);
    return true;
}

/* In JSON, a string stays text. */
static bool is_whole_number(const dc_cell *cell, int64_t *value)
{
    return !(cell->json && *cell->json == '"') && dc_parse_whole(dc_span_of(cell->text), value);
}

/* A first column without a name is a data frame's index. */
static bool is_other(const dc_table_row *row, size_t c)
{
    for (size_t i = 0; i < DC_COUNT(own_columns); i++)
        if (dc_table_cell(row, own_columns[i]) == &row->cells[c])
            return false;
    return *row->cells[c].name || row->cells[c].json || (c && *row->cells[c].text);
}

static void put_meta(const dc_table_row *row, dc_buffer *out)
{
    for (size_t c = 0; c < row->count; c++) {
        const dc_cell *cell = &row->cells[c];
        if (!is_other(row, c))
            continue;
        dc_buffer_putc(out, out->size ? ',' : '{');
        if (*cell->name || cell->json)
            dc_json_put_string(out, cell->name);
        else
            dc_buffer_printf(out, "\"column %zu\"", c + 1);
        dc_buffer_putc(out, ':');
        if (cell->json)
            dc_buffer_puts(out, cell->json);
        else
            dc_json_put_string(out, cell->text);
    }
    dc_buffer_puts(out, out->size ? "}" : "");
}

/* In the fewest decimals that give it back, and never with an exponent. */
static void put_time(dc_buffer *out, dc_ratio time)
{
    size_t start = out->size;
    dc_ratio read;
    for (int decimals = 0; dc_given(time) && decimals <= 17; decimals++) {
        out->size = start;
        dc_buffer_printf(out, "%.*f", decimals, dc_ratio_value(time));
        if (out->failed || (dc_parse_ratio(dc_span_of(dc_buffer_text(out) + start), &read) &&
                            dc_ratio_value(read) == dc_ratio_value(time)))
            return;
    }
}

/* Moves what has been written to the arena. */
static const char *take_text(dc_manifest *m, dc_arena *arena, bool *ok)
{
    const char *copy = dc_arena_text(arena, dc_buffer_text(&m->text), m->text.failed ? 0 : m->text.size);
    *ok &= copy && !m->text.failed;
    dc_buffer_clear(&m->text);
    return copy;
}

static void put_clean(dc_buffer *out, const char *cell)
{
    const char *start = cell + strspn(cell, " \t");
    if (dc_has_scheme(start))
        dc_put_url_name(out, start);
    else
        dc_buffer_puts(out, cell);
}

static bool check_row(dc_manifest *m, const dc_table_row *row, dc_window *segment, dc_error *err)
{
    if (row->problem)
        return dc_fail(err, DC_INVALID, "%s", row->problem);
    if (!*text_of(row, "path"))
        return dc_fail(err, DC_INVALID, "it has no path");
    return read_time(m, row, "start", &segment->start, err) && read_time(m, row, "end", &segment->end, err) &&
           dc_window_check(segment, err);
}

bool dc_manifest_input(dc_manifest *m, size_t number, dc_arena *arena, dc_input *input)
{
    const dc_table_row *row = &m->table.rows.at[number];
    const char *path = text_of(row, "path"), *key = text_of(row, "key");
    const dc_cell *label = dc_table_cell(row, "label");
    dc_row *info = dc_arena_take(arena, sizeof *info);
    dc_buffer *text = &m->text;
    dc_error err;
    bool ok = true;

    if (!info)
        return false;
    *info = (dc_row){0};
    *input = (dc_input){.row = info};
    bool good = check_row(m, row, &info->segment, &err);
    dc_buffer_clear(text);
    dc_buffer_printf(text, "%s: line %" PRId64 "%s", m->file.name, row->line, good ? ": " : "");
    put_clean(text, good ? path : "");
    input->name = input->source.name = input->key = take_text(m, arena, &ok);
    if (!good) {
        dc_buffer_puts(text, err.text);
        input->problem = take_text(m, arena, &ok);
        return ok;
    }
    ok &= dc_locator_beside(&input->source, m->file, path, arena);
    put_clean(text, *key ? key : path);
    if (!*key && dc_input_has_segment(input)) {
        dc_buffer_putc(text, '@');
        put_time(text, info->segment.start);
        dc_buffer_putc(text, '-');
        put_time(text, info->segment.end);
    }
    input->key = take_text(m, arena, &ok);
    if (label && *label->text) {
        info->label_is_int = is_whole_number(label, &info->label_value);
        dc_buffer_puts(text, label->text);
        info->label = take_text(m, arena, &ok);
    }
    put_meta(row, text);
    info->meta = text->size || text->failed ? take_text(m, arena, &ok) : NULL;
    return ok;
}
