#include "input/table.h"

#include <cjson/cJSON.h>
#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/json.h"
#include "base/text.h"
#include "input/locator.h"

#define HEADER_WITHIN 100 /* rows from the top */

static const char separators[] = "\t;,";

typedef struct {
    dc_table *table;
    const dc_limits *limits;
    DC_VECTOR(dc_cell) cells; /* of the row being read */
    int64_t line, row_line;
    bool failed;
} reader;

static const char *keep(reader *r, const char *text, size_t length)
{
    const char *copy = dc_arena_text(&r->table->arena, length ? text : "", length);
    r->failed |= !copy;
    return copy ? copy : "";
}

static void end_row(reader *r, const char *problem)
{
    bool empty = !problem;
    for (size_t i = 0; i < r->cells.count; i++)
        empty &= !*r->cells.at[i].text;
    if (!empty) {
        dc_cell *cells = dc_arena_take(&r->table->arena, r->cells.count * sizeof *cells);
        if (cells && r->cells.count)
            memcpy(cells, r->cells.at, r->cells.count * sizeof *cells);
        dc_table_row row = {r->row_line, cells, r->cells.count,
                            problem ? keep(r, problem, strlen(problem)) : NULL};
        r->failed |= !cells || !DC_PUSH(&r->table->rows, row);
    }
    r->cells.count = 0;
    r->row_line = 0;
}

/* A line with its end, which may be any of the three kinds. */
static bool next_line(dc_span *rest, dc_span *line)
{
    size_t length = 0;
    while (length < rest->length && rest->text[length] != '\n' && rest->text[length] != '\r')
        length++;
    length += dc_starts_with(rest->text + length, rest->length - length, "\r\n") ? 2 : length < rest->length;
    *line = (dc_span){rest->text, length};
    *rest = (dc_span){rest->text + length, rest->length - length};
    return length > 0;
}

static bool check_encoding(dc_span text, dc_error *err)
{
    dc_span line;
    if (memchr(text.text, 0, text.length))
        return dc_fail(err, DC_UNSUPPORTED,
                       "it is not UTF-8 text: it may be UTF-16 or a workbook; save it as CSV in UTF-8");
    for (int64_t number = 1; next_line(&text, &line); number++)
        if (!dc_utf8_valid(line.text, line.length))
            return dc_fail(err, DC_UNSUPPORTED, "line %" PRId64 " is not UTF-8; save the table as UTF-8",
                           number);
    return true;
}

/* JSON Lines */

/* Nothing, a comment, or a fence from Markdown */
static bool is_remark(dc_span line)
{
    const char *start = line.text + strspn(line.text, " \t");
    if (strspn(line.text, " \t\r\n") >= line.length)
        return true;
    return *start == '#' || strncmp(start, "//", 2) == 0 || strncmp(start, "```", 3) == 0;
}

static const char *past_remarks(dc_span text)
{
    dc_span line;
    while (next_line(&text, &line) && is_remark(line))
        continue;
    return line.text + strspn(line.text, " \t");
}

static const char *unquote(reader *r, const char *json)
{
    cJSON *value = dc_json_parse(json);
    const char *text = cJSON_GetStringValue(value);
    text = text ? keep(r, text, strlen(text)) : json;
    cJSON_Delete(value);
    return text;
}

static void read_json_line(reader *r, dc_span line)
{
    dc_span name, value;
    dc_error err;

    if (!dc_json_check(line.text, line.length, &(dc_json_rules){r->limits->depth, true, NULL}, &err)) {
        end_row(r, err.text);
        return;
    }
    bool is_object = *dc_span_trim(line).text == '{';
    while (dc_json_next_member(&line, &name, &value)) {
        dc_cell cell = {unquote(r, keep(r, name.text, name.length)),
                        .json = keep(r, value.text, value.length)};
        cell.text = *cell.json == '"' ? unquote(r, cell.json) : dc_span_is(value, "null") ? "" : cell.json;
        r->failed |= !DC_PUSH(&r->cells, cell);
    }
    end_row(r, is_object ? NULL : "expected a JSON object");
}

static void read_json_lines(reader *r, dc_span text)
{
    dc_span line;
    for (r->line = 1; next_line(&text, &line); r->line++) {
        r->row_line = r->line;
        if (!is_remark(line))
            read_json_line(r, line);
    }
}

/* CSV */

static void on_cell(void *text, size_t length, void *context)
{
    reader *r = context;
    r->failed |= !DC_PUSH(&r->cells, (dc_cell){.text = keep(r, text, length)});
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    end_row(context, NULL);
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

/* In `"Stop" she said`, the quotes are text. Taken for CSV's, they would leave the cell open, to swallow the
 * rows below. */
static bool quotes_are_text(dc_span line, char separator)
{
    const char ends[] = {separator, '\r', '\n', 0};
    bool at_start = true, open = false, stray = false;

    for (const char *at = line.text; at < line.text + line.length; at++) {
        if (!open) {
            open = at_start && *at == '"';
            at_start = *at == separator || (at_start && *at == ' ');
        } else if (*at == '"' && at[1] == '"') {
            at++;
        } else if (*at == '"') {
            open = stray = !strchr(ends, at[1 + strspn(at + 1, " ")]);
        }
    }
    return stray;
}

/* A line at a time, so that each row knows where it started. */
static void read_csv(reader *r, dc_span text, char separator, size_t most_rows)
{
    struct csv_parser parser;
    dc_span line;

    r->table->rows.count = r->cells.count = 0;
    r->table->separator = separator;
    r->row_line = 0;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_space);
    for (r->line = 1; !r->failed && r->table->rows.count < most_rows && next_line(&text, &line); r->line++) {
        csv_set_quote(&parser, !r->row_line && quotes_are_text(line, separator) ? 0 : CSV_QUOTE);
        if (!r->row_line && strspn(line.text, " \r\n") < line.length)
            r->row_line = r->line;
        r->failed |= csv_parse(&parser, line.text, line.length, on_cell, on_row, r) != line.length;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, on_cell, on_row, r) != 0)
        end_row(r, "a quote is never closed, so the rest of the table is lost");
    csv_free(&parser);
}

/* As in the lists of Caffe and Paddle, where a name may have spaces of its own. */
static void read_spaced(reader *r, dc_span text)
{
    dc_span line;

    r->table->separator = ' ';
    for (r->line = 1; next_line(&text, &line); r->line++) {
        line = dc_span_trim((dc_span){line.text, strcspn(line.text, "\r\n")});
        const char *space = memrchr(line.text, ' ', line.length);
        size_t split = space ? (size_t)(space - line.text) : line.length;
        dc_span first = dc_span_trim((dc_span){line.text, split});
        size_t quoted = first.length > 1 && first.text[0] == '"' && dc_span_ends_in(first, "\"");
        r->row_line = r->line;
        on_cell((char *)first.text + quoted, first.length - 2 * quoted, r);
        if (space)
            on_cell((char *)space + 1, line.length - split - 1, r);
        end_row(r, NULL);
    }
}

static bool is_named(const char *name, const char *wanted)
{
    return dc_span_is_like(dc_span_trim(dc_span_of(name)), dc_span_of(wanted));
}

static const dc_table_row *find_header(const dc_table *table, const char *column)
{
    for (size_t i = 0; i < DC_MIN(table->rows.count, HEADER_WITHIN); i++)
        for (size_t c = 0; c < table->rows.at[i].count; c++)
            if (is_named(table->rows.at[i].cells[c].text, column))
                return &table->rows.at[i];
    return NULL;
}

/* With one column, any separator finds the header. The comma, which comes last, is then taken. */
static bool choose_separator(reader *r, dc_span text, const char *column, char *chosen, dc_error *err)
{
    size_t most = 0;
    int64_t line = INT64_MAX, ambiguous = 0; /* a later separator may yet find a header above that line */

    *chosen = ',';
    for (const char *separator = separators; *separator; separator++) {
        read_csv(r, text, *separator, HEADER_WITHIN);
        const dc_table_row *header = find_header(r->table, column);
        if (!header || header->line > line)
            continue;
        bool has_rival = header->line == line && most > 1;
        if (has_rival && header->count == 1)
            continue;
        if (has_rival)
            ambiguous = line;
        *chosen = *separator;
        most = header->count;
        line = header->line;
    }
    if (ambiguous == line)
        return dc_fail(err, DC_INVALID,
                       "line %" PRId64 " is ambiguous: two separators each give a '%s' column", line, column);
    if (!most)
        return dc_fail(err, DC_INVALID, "it has no '%s' column; give that header to the files' names",
                       column);
    return true;
}

static bool check_header(const dc_table_row *header, dc_error *err)
{
    for (size_t c = 0; c < header->count; c++)
        for (size_t other = 0; *header->cells[c].text && other < c; other++)
            if (strcasecmp(header->cells[c].text, header->cells[other].text) == 0)
                return dc_fail(err, DC_INVALID,
                               "line %" PRId64 " is ambiguous: it names two columns '%.100s'", header->line,
                               header->cells[c].text);
    return true;
}

/* Gives the cells their names, and drops the header and the title above it. */
static bool apply_header(dc_table *table, const char *column, dc_error *err)
{
    const dc_table_row *found = find_header(table, column), header = *found;
    size_t skipped = (size_t)(found - table->rows.at) + 1;

    table->rows.count -= skipped;
    memmove(table->rows.at, found + 1, table->rows.count * sizeof *found);
    for (dc_table_row *row = table->rows.at; row < table->rows.at + table->rows.count; row++) {
        for (size_t c = header.count; c < row->count; c++)
            if (*row->cells[c].text && !row->problem)
                row->problem = "it has more cells than the header; quote any that holds the separator";
        row->count = DC_MIN(row->count, header.count);
        for (size_t c = 0; c < row->count; c++)
            ((dc_cell *)row->cells)[c].name = header.cells[c].text;
    }
    return check_header(&header, err);
}

static bool has_column(const dc_table *table, const char *column)
{
    for (size_t i = 0; i < table->rows.count; i++)
        if (dc_table_cell(&table->rows.at[i], column))
            return true;
    return false;
}

/* The opening one passes for a title. */
static dc_span without_closing_fence(dc_span text)
{
    dc_span rest = text;

    while (dc_span_ends_in(rest, " \t\r\n"))
        rest.length--;
    rest.length -= DC_MIN(rest.length, 3);
    return dc_span_ends_in(rest, "\r\n") && strncmp(rest.text + rest.length, "```", 3) == 0 ? rest : text;
}

/* It is given either a column or a separator. */
static bool parse(reader *r, dc_span text, const char *column, char separator, dc_error *err)
{
    const char *first = past_remarks(text);

    if (!check_encoding(text, err))
        return false;
    if (*first == '[' && strchr("{\"", first[1 + strspn(first + 1, " \t\r\n")]))
        return dc_fail(err, DC_UNSUPPORTED,
                       "it is a JSON array; expected an object on each line, as from jq -c '.[]'");
    if (*first == '{') {
        read_json_lines(r, text);
        if (!column || has_column(r->table, column))
            return true;
        const dc_table_row *row = r->table->rows.at;
        if (r->table->rows.count && row->problem)
            return dc_fail(err, DC_INVALID, "line %" PRId64 ": %s", row->line, row->problem);
        return dc_fail(err, DC_INVALID, "it has no '%s' column: expected an object with one on each line",
                       column);
    }
    text = without_closing_fence(text);
    if (column && !choose_separator(r, text, column, &separator, err))
        return false;
    if (separator == ' ')
        read_spaced(r, text);
    else
        read_csv(r, text, separator, SIZE_MAX);
    return r->failed || !column || apply_header(r->table, column, err);
}

static bool parse_file(dc_table *table, dc_buffer *file, const char *column, char separator,
                       const dc_limits *limits, dc_error *err)
{
    reader r = {.table = table, .limits = limits};
    const char *text = dc_buffer_text(file);
    size_t bom = dc_utf8_bom(text, file->size);

    *table = (dc_table){0};
    bool ok = parse(&r, (dc_span){text + bom, file->size - bom}, column, separator, err);
    if (r.failed)
        ok = dc_fail_memory(err);
    free(r.cells.at);
    if (!ok)
        dc_table_free(table);
    return ok;
}

bool dc_table_read(dc_table *table, dc_locator locator, const char *column, const dc_limits *limits,
                   dc_error *err)
{
    dc_buffer file = {0};

    *table = (dc_table){0};
    bool ok = dc_locator_read(locator, &file, err) && parse_file(table, &file, column, 0, limits, err);

    dc_buffer_free(&file);
    return ok;
}

bool dc_table_split(dc_table *table, dc_buffer *file, char separator, const dc_limits *limits, dc_error *err)
{
    return parse_file(table, file, NULL, separator, limits, err);
}

void dc_table_free(dc_table *table)
{
    free(table->rows.at);
    dc_arena_free(&table->arena);
    *table = (dc_table){0};
}

const dc_cell *dc_table_cell(const dc_table_row *row, const char *name)
{
    for (size_t c = 0; c < row->count; c++)
        if (row->cells[c].name && is_named(row->cells[c].name, name))
            return &row->cells[c];
    return NULL;
}
