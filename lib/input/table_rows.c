#include "input/table_rows.h"

#include <cjson/cJSON.h>
#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/json.h"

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

bool dc_next_line(dc_span *rest, dc_span *line)
{
    size_t length = 0;
    while (length < rest->length && rest->text[length] != '\n' && rest->text[length] != '\r')
        length++;
    length += dc_starts_with(rest->text + length, rest->length - length, "\r\n") ? 2 : length < rest->length;
    *line = (dc_span){rest->text, length};
    *rest = (dc_span){rest->text + length, rest->length - length};
    return length > 0;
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

const char *dc_past_remarks(dc_span text)
{
    dc_span line;
    while (dc_next_line(&text, &line) && is_remark(line))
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
    for (r->line = 1; dc_next_line(&text, &line); r->line++) {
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

static size_t count_separators(const char *line, char separator)
{
    size_t count = 0;

    for (size_t length = strcspn(line, "\r\n"); length--;)
        count += line[length] == separator;
    return count;
}

/* Tables with tabs or bars seldom quote, so there a cell goes on to further lines only if the next is no row
 * like this one, and a later quote closes it as in CSV. */
static bool cell_goes_on(dc_span line, char separator, const char *ends)
{
    const char *next = line.text + line.length, *quote = strchr(next, '"');
    size_t separators = count_separators(line.text, separator);

    if (separators && count_separators(next, separator) == separators)
        return false;
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    return quote && strchr(ends, quote[1 + strspn(quote + 1, " ")]);
}

/* In `"Stop" she said`, the quotes are text. Taken for CSV's, they would leave the cell open, to swallow the
 * rows below. */
static bool quotes_are_text(dc_span line, char separator)
{
    const char ends[] = {separator, '\r', '\n', 0};
    bool at_start = true, open = false, seldom_quotes = strchr("\t|", separator);

    for (const char *at = line.text; at < line.text + line.length; at++) {
        if (!open) {
            open = at_start && *at == '"';
            at_start = *at == separator || (at_start && *at == ' ');
        } else if (*at == '"' && at[1] == '"') {
            at++;
        } else if (*at == '"') {
            if (!strchr(ends, at[1 + strspn(at + 1, " ")]))
                return true;
            open = false;
        }
    }
    return open && seldom_quotes && !cell_goes_on(line, separator, ends);
}

/* A line at a time, so that each row knows where it started. */
static void read_csv(reader *r, dc_span text, char separator, size_t most_rows)
{
    struct csv_parser parser;
    dc_span line;

    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_space);
    for (r->line = 1; !r->failed && r->table->rows.count < most_rows && dc_next_line(&text, &line);
         r->line++) {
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
static void read_spaced(reader *r, dc_span text, size_t most_rows)
{
    dc_span line;

    for (r->line = 1; r->table->rows.count < most_rows && dc_next_line(&text, &line); r->line++) {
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

bool dc_table_split(dc_table *table, dc_span text, char separator, size_t most_rows, const dc_limits *limits,
                    dc_error *err)
{
    reader r = {.table = table, .limits = limits};

    table->rows.count = 0;
    table->separator = separator;
    dc_arena_reset(&table->arena);
    if (!separator)
        read_json_lines(&r, text);
    else if (separator == ' ')
        read_spaced(&r, text, most_rows);
    else
        read_csv(&r, text, separator, most_rows);
    free(r.cells.at);
    return !r.failed || dc_fail_memory(err);
}
