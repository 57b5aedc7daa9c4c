#include "input/columns.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "base/template.h"

const char *const dc_role_names[] = {"path", "start", "end", "duration", "key", "label", "text", "box", NULL};

bool dc_is_template(const char *column)
{
    return strpbrk(column, "{}") != NULL;
}

/* 0 for a heading. */
static size_t number_of(dc_span name)
{
    uint64_t number;
    return dc_parse_unsigned(name, &number) ? number : 0;
}

static const dc_cell *find_cell(const dc_table_row *row, dc_span name)
{
    size_t number = number_of(name);

    if (!number)
        return dc_table_find(row, name);
    return number <= row->count ? &row->cells[number - 1] : NULL;
}

/* Calls `see` for the column, or for each field of its template. */
static bool each_name(const char *column, dc_template_filler *see, void *context, dc_error *err)
{
    dc_buffer unused = {0};
    bool ok = true;

    if (!column || !*column)
        return true;
    if (dc_is_template(column))
        ok = dc_template_put(&unused, column, see, context, err);
    else
        ok = see(context, (dc_template_field){dc_span_of(column), 0}, &unused, err);
    dc_buffer_free(&unused);
    return ok;
}

static bool check_name(void *context, dc_template_field field, dc_buffer *out, dc_error *err)
{
    (void)context, (void)out;
    return field.name.length || dc_fail(err, DC_INVALID, "expected a heading or a number between the braces");
}

bool dc_columns_set(dc_columns *columns, const char *text, dc_error *err)
{
    dc_span column = dc_span_of(text), name;

    dc_span_split(&column, '=', &name);
    for (dc_role role = 0; column.text && role < DC_ROLES; role++) {
        if (!dc_span_is_like(name, dc_span_of(dc_role_names[role])))
            continue;
        if (role == DC_PATH && !column.length)
            return dc_fail(err, DC_INVALID, "some column must be the path");
        columns->of[role] = column.text;
        return each_name(column.text, check_name, NULL, err);
    }
    return dc_fail(err, DC_INVALID,
                   "expected NAME=COLUMN, where NAME is path, start, end, duration, key, label, text or box");
}

bool dc_columns_are_given(const dc_columns *columns)
{
    for (dc_role role = 0; role < DC_ROLES; role++)
        if (columns->of[role])
            return true;
    return false;
}

typedef struct {
    dc_span heading;
    size_t highest;
} survey;

static bool note_name(void *context, dc_template_field field, dc_buffer *out, dc_error *err)
{
    survey *s = context;
    size_t number = number_of(field.name);

    (void)out, (void)err;
    s->highest = DC_MAX(s->highest, number);
    if (!number && !s->heading.length)
        s->heading = field.name;
    return true;
}

dc_table_request dc_columns_request(const dc_columns *columns, const char *usual, dc_buffer *memory)
{
    survey s = {0};
    dc_error none;

    if (!columns->of[DC_PATH])
        return (dc_table_request){.headings = usual};
    for (dc_role role = 0; role < DC_ROLES; role++)
        each_name(columns->of[role], note_name, &s, &none);
    dc_buffer_clear(memory);
    dc_buffer_append(memory, s.heading.text, s.heading.length);
    return (dc_table_request){s.heading.length ? dc_buffer_text(memory) : NULL, .least_columns = s.highest};
}

static bool check_presence(void *context, dc_template_field field, dc_buffer *list, dc_error *err)
{
    const dc_table *table = context;

    if (find_cell(&table->header, field.name))
        return true;
    dc_buffer_clear(list);
    dc_table_put_columns(&table->header, list);
    return dc_fail(err, DC_INVALID, "it has no column '%.*s', only %.350s",
                   (int)DC_MIN(field.name.length, 80), field.name.text, dc_buffer_text(list));
}

bool dc_columns_check(const dc_columns *columns, const dc_table *table, dc_error *err)
{
    for (dc_role role = 0; role < DC_ROLES; role++)
        if (!each_name(columns->of[role], check_presence, (void *)table, err))
            return dc_context(err, "--column %s", dc_role_names[role]);
    return true;
}

const dc_cell *dc_column_cell(const dc_table_row *row, const char *column)
{
    if (!column || !*column || dc_is_template(column))
        return NULL;
    return find_cell(row, dc_span_of(column));
}

static bool put_cell(void *row, dc_template_field field, dc_buffer *out, dc_error *err)
{
    const dc_cell *cell = find_cell(row, field.name);
    int length = (int)DC_MIN(field.name.length, 80);
    int64_t value;

    if (!cell || !*cell->text)
        return dc_fail(err, DC_INVALID, "it has no %.*s for the template", length, field.name.text);
    if (!field.width)
        dc_buffer_puts(out, cell->text);
    else if (dc_parse_whole(dc_span_of(cell->text), &value))
        dc_buffer_printf(out, "%0*" PRId64, field.width, value);
    else
        return dc_fail(err, DC_INVALID, "its %.*s, '%.40s', is no whole number, so it takes no width", length,
                       field.name.text, cell->text);
    return true;
}

bool dc_column_put(dc_buffer *out, const dc_table_row *row, const char *column, dc_error *err)
{
    const dc_cell *cell = dc_column_cell(row, column);

    if (column && dc_is_template(column))
        return dc_template_put(out, column, put_cell, (void *)row, err);
    dc_buffer_puts(out, cell ? cell->text : "");
    return dc_buffer_check(out, err);
}
