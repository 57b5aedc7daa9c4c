#include "pack/label_table.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

#define NAME_HEADINGS "path\nfile\nfilename"

/* Names */

static const char *compose(dc_label_table *l, const char *name)
{
    dc_buffer_clear(&l->composed);
    dc_put_respelled(&l->composed, dc_span_of(name), DC_COMPOSED);
    l->failed |= l->composed.failed;
    return dc_buffer_text(&l->composed);
}

/* A table made on Windows may have backslashes between folders. */
static size_t find_sample(dc_label_table *l, const char *written)
{
    dc_buffer *path = &l->composed;
    size_t sample = DC_NO_SAMPLE;

    if (dc_map_get(&l->samples, written, &sample))
        return sample;
    dc_buffer_clear(path);
    for (const char *at = written; *at; at++)
        dc_buffer_putc(path, *at == '\\' ? '/' : *at);
    dc_buffer_clear(&l->text);
    dc_put_member_name(&l->text, dc_buffer_text(path));
    if (!dc_map_get(&l->samples, dc_buffer_text(&l->text), &sample))
        dc_map_get(&l->aliases, compose(l, dc_buffer_text(&l->text)), &sample);
    return sample;
}

/* One that two samples share names neither. */
static void add_alias(dc_label_table *l, const char *name, size_t sample)
{
    size_t other;
    bool shared = dc_map_get(&l->aliases, compose(l, name), &other) && other != sample;

    l->failed |=
        !dc_map_put_copy(&l->aliases, &l->catalog->names, compose(l, name), shared ? DC_NO_SAMPLE : sample);
}

static void add_name(dc_label_table *l, const char *name, size_t sample)
{
    l->failed |= !dc_map_put(&l->samples, name, sample);
    if (!dc_is_ascii(dc_span_of(name)))
        add_alias(l, name, sample);
}

static void add_path(dc_label_table *l, const char *path, size_t sample)
{
    dc_catalog *c = l->catalog;

    dc_buffer_clear(&c->text);
    dc_put_member_name(&c->text, path);
    const char *kept = dc_arena_text(&c->names, dc_buffer_text(&c->text), c->text.size);
    l->failed |= !kept;
    if (kept)
        add_alias(l, kept, sample);
}

/* A table may give a name or a key without its folders, or a file's path as it was found or from the root. */
static void list_loose_names(dc_label_table *l)
{
    const dc_catalog *c = l->catalog;
    char absolute[PATH_MAX];

    for (size_t i = 0; i < c->samples.count; i++) {
        add_alias(l, basename(c->samples.at[i].key), i);
        for (const dc_entry *e = dc_first_entry(c, &c->samples.at[i]); e; e = dc_next_entry(c, e)) {
            add_alias(l, basename(e->name), i);
            if (e->where != DC_IN_FILE)
                continue;
            add_path(l, e->input->source.name, i);
            if (realpath(e->input->source.name, absolute))
                add_path(l, absolute, i);
        }
    }
}

static void list_samples(dc_label_table *l)
{
    const dc_catalog *c = l->catalog;
    for (size_t i = 0; i < c->samples.count; i++) {
        add_name(l, c->samples.at[i].key, i);
        for (const dc_entry *e = dc_first_entry(c, &c->samples.at[i]); e; e = dc_next_entry(c, e))
            add_name(l, e->name, i);
    }
}

static bool has_extension(dc_span name)
{
    const char *dot = memrchr(name.text, '.', name.length);
    size_t length = dot ? (size_t)(name.text + name.length - dot - 1) : 0;
    return length && strcspn(dot + 1, " /") >= length;
}

/* Columns */

static bool names_a_sample(void *context, const dc_table_row *row)
{
    for (size_t c = 0; c < row->count; c++)
        if (find_sample(context, row->cells[c].text) != DC_NO_SAMPLE)
            return true;
    return false;
}

static size_t count_names(dc_label_table *l, const char *column)
{
    size_t count = 0;

    for (size_t i = 0; i < l->table.rows.count; i++) {
        const dc_cell *cell = dc_column_cell(&l->table.rows.at[i], column);
        count += cell && find_sample(l, cell->text) != DC_NO_SAMPLE;
    }
    return count;
}

static bool is_filled(const dc_table_row *row, const char *column)
{
    const dc_cell *cell = dc_column_cell(row, column);
    return cell && *cell->text;
}

/* The first of the widest rows, which is the header if there is one. */
static const dc_table_row *find_top(const dc_table *table)
{
    const dc_table_row *top = table->rows.at;

    for (const dc_table_row *row = top; row < table->rows.at + DC_MIN(table->rows.count, 5); row++)
        if (row->count > top->count || (row->count == top->count && !is_filled(top, "2")))
            top = row;
    return table->separator ? top : &table->header;
}

/* Empty columns do not count, nor a first one without a heading, which is a data frame's index. */
static bool take_two_columns(dc_label_table *l, dc_columns *columns, dc_error *err)
{
    const dc_table *table = &l->table;
    const dc_table_row *top = find_top(table);
    const char *found[2] = {0};
    size_t count = 0;

    for (size_t c = top->count > 2 && !*top->cells->text; c < table->header.count; c++) {
        size_t filled = 0;
        for (size_t i = 0; i < table->rows.count; i++)
            filled += is_filled(&table->rows.at[i], table->header.cells[c].name);
        if (filled)
            found[count++ % 2] = table->header.cells[c].name;
    }
    if (count != 2) {
        dc_buffer_clear(&l->text);
        dc_table_put_columns(top, &l->text);
        return dc_fail(err, DC_INVALID,
                       "which of %.330s are the name and the label? Say so with --column path=COLUMN "
                       "--column label=COLUMN, by heading or by number",
                       dc_buffer_text(&l->text));
    }
    const dc_cell *first = dc_column_cell(top, found[0]);
    bool is_swapped = first && strcasecmp(table->separator ? first->text : first->name, "label") == 0;
    is_swapped |= !count_names(l, found[0]) && count_names(l, found[1]);
    columns->of[DC_PATH] = found[is_swapped];
    columns->of[DC_LABEL] = found[!is_swapped];
    return true;
}

/* *has_header is false if any header is still among the rows. */
static bool read_table(dc_label_table *l, dc_span text, const dc_limits *limits, dc_columns *columns,
                       bool *has_header, dc_error *err)
{
    dc_buffer heading = {0};
    dc_table_request request = dc_columns_request(columns, NAME_HEADINGS, &heading);
    bool is_named = dc_columns_are_given(columns),
         ok = dc_table_parse(&l->table, text, &request, limits, err);

    *has_header = request.headings != NULL;
    dc_buffer_free(&heading);
    if (!ok && (is_named || err->fault != DC_ABSENT))
        return false;
    if (!dc_columns_check(columns, &l->table, err))
        return false;
    if (!columns->of[DC_PATH])
        columns->of[DC_PATH] = dc_table_heading(&l->table, NAME_HEADINGS);
    if (!columns->of[DC_LABEL])
        columns->of[DC_LABEL] = dc_table_heading(&l->table, "label");
    if (columns->of[DC_PATH] && columns->of[DC_LABEL])
        return true;
    if (is_named)
        return dc_fail(err, DC_INVALID, "say which column has the labels, with --column label=COLUMN");
    dc_table_free(&l->table);
    request = (dc_table_request){.least_columns = 2, .fits = names_a_sample, .context = l};
    if (!dc_table_parse(&l->table, text, &request, limits, err))
        return false;
    *has_header = !l->table.separator;
    return l->table.rows.count ? take_two_columns(l, columns, err)
                               : dc_fail(err, DC_ABSENT, "the table is empty");
}

/* Rows */

static const char *read_cell(dc_label_table *l, const dc_table_row *row, const char *column,
                             const char **problem)
{
    dc_error err;

    dc_buffer_clear(&l->text);
    if (!dc_column_put(&l->text, row, column, &err))
        *problem = "the row does not suit the template";
    dc_span text = dc_span_trim(dc_span_of(dc_buffer_text(&l->text)));
    const char *kept = dc_arena_text(&l->table.arena, text.text, text.length);
    l->failed |= !kept;
    return kept ? kept : "";
}

static dc_label_row read_row(dc_label_table *l, const dc_table_row *row, const dc_columns *columns)
{
    dc_label_row r = {.line = row->line, .problem = row->problem};

    r.name = read_cell(l, row, columns->of[DC_PATH], &r.problem);
    r.label = read_cell(l, row, columns->of[DC_LABEL], &r.problem);
    r.sample = find_sample(l, r.name);
    return r;
}

/* Whether a row that names no member is about a file all the same.
 * Tables that were joined repeat their header. */
static bool is_about_a_file(const dc_label_row *row, const dc_label_row *first, const char *header,
                            bool is_below_header)
{
    if (!*row->name || !*row->label)
        return false;
    if (has_extension(dc_span_of(first->name)))
        return has_extension(dc_span_of(row->name));
    return is_below_header && strcasecmp(row->name, header) != 0;
}

static void drop_titles(dc_label_table *l, size_t first_match, const char *header)
{
    dc_label_row *rows = l->rows.at, first = rows[first_match];
    size_t top = 0, count = 0;

    while (!header && top < first_match && !*rows[top].label)
        top++;
    if (!header)
        header = top < first_match ? rows[top++].name : "";
    for (size_t i = 0; i < l->rows.count; i++)
        if (rows[i].sample != DC_NO_SAMPLE || rows[i].problem ||
            is_about_a_file(&rows[i], &first, header, i >= top))
            rows[count++] = rows[i];
    l->rows.count = count;
}

static bool read_rows(dc_label_table *l, dc_span text, const dc_limits *limits, dc_error *err)
{
    dc_columns columns = l->catalog->inputs->options->columns;
    bool has_header;
    size_t first_match = DC_NO_SAMPLE;

    l->rows.count = 0;
    dc_table_free(&l->table);
    if (!read_table(l, text, limits, &columns, &has_header, err))
        return false;
    for (size_t i = 0; i < l->table.rows.count; i++) {
        dc_label_row row = read_row(l, &l->table.rows.at[i], &columns);
        if (!DC_PUSH(&l->rows, row))
            return dc_fail_memory(err);
        first_match = row.sample == DC_NO_SAMPLE ? first_match : DC_MIN(first_match, i);
    }
    if (first_match != DC_NO_SAMPLE) {
        drop_titles(l, first_match, has_header ? columns.of[DC_PATH] : NULL);
        return true;
    }
    if (!l->rows.count)
        return dc_fail(err, DC_ABSENT, "the table is empty");
    const dc_label_row *last = &l->rows.at[l->rows.count - 1];
    return dc_fail(err, DC_ABSENT,
                   "no row has a member's name and then a label: line %" PRId64
                   " has '%.150s', and members are named like '%.150s'",
                   last->line, last->name, l->catalog->entries.at[0].name);
}

bool dc_label_table_read(dc_label_table *l, dc_span text, const dc_limits *limits, dc_error *err)
{
    list_samples(l);
    bool ok = read_rows(l, text, limits, err);
    if (!ok) {
        list_loose_names(l);
        ok = read_rows(l, text, limits, err);
    }
    return l->failed ? dc_fail_memory(err) : ok;
}

void dc_label_table_free(dc_label_table *l)
{
    free(l->rows.at);
    dc_table_free(&l->table);
    dc_map_free(&l->samples);
    dc_map_free(&l->aliases);
    dc_buffer_free(&l->text);
    dc_buffer_free(&l->composed);
}
