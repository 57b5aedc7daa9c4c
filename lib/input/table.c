/* A table's layout: its encoding, its separator and its header. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/size.h"
#include "base/text.h"
#include "input/locator.h"
#include "input/table_rows.h"
#include "io/gzip.h"

#define TOP_ROWS 100 /* that show the layout */

typedef struct {
    dc_table *table;
    dc_span text;
    const dc_table_request *request;
    const dc_limits *limits;
} parser;

static bool check_encoding(dc_span text, dc_error *err)
{
    dc_span line;
    if (memchr(text.text, 0, text.length))
        return dc_fail(err, DC_UNSUPPORTED,
                       "it is not UTF-8 text: it may be UTF-16 or a workbook; save it as CSV in UTF-8");
    for (int64_t number = 1; dc_next_line(&text, &line); number++)
        if (!dc_utf8_valid(line.text, line.length))
            return dc_fail(err, DC_UNSUPPORTED, "line %" PRId64 " is not UTF-8; save the table as UTF-8",
                           number);
    return true;
}

static bool is_pipe(dc_locator locator)
{
    struct stat info;

    if (dc_locator_is_remote(locator))
        return false;
    if (dc_locator_is_standard_input(locator) || strncmp(locator.name, "/dev/fd/", 8) == 0 ||
        strcmp(locator.name, "/dev/stdin") == 0)
        return true;
    return stat(locator.name, &info) == 0 && !S_ISREG(info.st_mode);
}

bool dc_table_load(dc_table_file *file, dc_locator locator, const dc_limits *limits, dc_error *err)
{
    *file = (dc_table_file){.is_pipe = is_pipe(locator)};
    if (!dc_locator_read(locator, &file->bytes, err))
        return false;
    if (dc_is_gzip(file->bytes.data, file->bytes.size)) {
        dc_buffer packed = file->bytes;
        file->bytes = (dc_buffer){0};
        bool ok = dc_gunzip(packed.data, packed.size, limits, &file->bytes, err);
        dc_buffer_free(&packed);
        if (!ok)
            return false;
    }
    const char *text = dc_buffer_text(&file->bytes);
    size_t bom = dc_utf8_bom(text, file->bytes.size);
    file->text = (dc_span){text + bom, file->bytes.size - bom};
    return dc_buffer_check(&file->bytes, err) && check_encoding(file->text, err);
}

static bool split(const parser *p, char separator, size_t most_rows, dc_error *err)
{
    return dc_table_split(p->table, p->text, separator, most_rows, p->limits, err);
}

/* With a header */

static bool is_comment(const dc_table_row *row)
{
    return row->count && *row->cells->text == '#';
}

/* Without the mark of a comment, unless that is all of it. */
static const char *heading_at(const dc_table_row *row, size_t place)
{
    const char *text = row->cells[place].text, *bare = text + strspn(text, "# ");
    return !place && *text == '#' && *bare ? bare : text;
}

static bool has_heading(const dc_table_row *row, const char *headings)
{
    for (size_t c = 0; c < row->count; c++)
        if (dc_span_is_listed(dc_span_trim(dc_span_of(heading_at(row, c))), headings, '\n'))
            return true;
    return false;
}

/* A comment is the header only if the next row is not. */
static const dc_table_row *find_header(const dc_table *table, const char *headings)
{
    const dc_table_row *found = NULL;

    for (size_t i = 0; i < DC_MIN(table->rows.count, TOP_ROWS); i++) {
        const dc_table_row *row = &table->rows.at[i];
        if (has_heading(row, headings))
            found = row;
        if (found && !is_comment(row))
            break;
    }
    return found;
}

static bool fail_headless(const char *headings, dc_error *err)
{
    return dc_fail(err, DC_ABSENT, "it has no '%.*s' column", (int)DC_MIN(strcspn(headings, "\n"), 100),
                   headings);
}

/* With one column, any separator finds the header. The comma, which comes last, is then taken. */
static bool choose_by_header(const parser *p, char *chosen, dc_error *err)
{
    const char *headings = p->request->headings;
    size_t most = 0;
    int64_t line = INT64_MAX, ambiguous = 0; /* a later separator may yet find a header above that line */

    for (const char *separator = "\t|;, "; *separator && !(*separator == ' ' && most); separator++) {
        if (!split(p, *separator, *separator == ' ' ? 1 : TOP_ROWS, err))
            return false;
        const dc_table_row *header = find_header(p->table, headings);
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
        return dc_fail(err, DC_UNSUPPORTED,
                       "line %" PRId64 " is ambiguous: two separators each give a '%.*s' column", line,
                       (int)strcspn(headings, "\n"), headings);
    return most || fail_headless(headings, err);
}

static bool check_header(const dc_table_row *header, dc_error *err)
{
    for (size_t c = 0; c < header->count; c++)
        for (size_t other = 0; *header->cells[c].name && other < c; other++)
            if (strcasecmp(header->cells[c].name, header->cells[other].name) == 0)
                return dc_fail(err, DC_UNSUPPORTED,
                               "line %" PRId64 " is ambiguous: it names two columns '%.100s'", header->line,
                               header->cells[c].name);
    return true;
}

static void drop_rows(dc_table *table, size_t count)
{
    table->rows.count -= count;
    if (count)
        memmove(table->rows.at, table->rows.at + count, table->rows.count * sizeof *table->rows.at);
}

static void name_cells(dc_table *table)
{
    const dc_table_row *header = &table->header;

    for (size_t r = 0; r < table->rows.count; r++) {
        dc_table_row *row = &table->rows.at[r];
        for (size_t c = header->count; c < row->count; c++)
            if (*row->cells[c].text && !row->problem)
                row->problem = "it has more cells than the header; quote any that holds the separator";
        row->count = DC_MIN(row->count, header->count);
        for (size_t c = 0; c < row->count; c++)
            ((dc_cell *)row->cells)[c].name = header->cells[c].name;
    }
}

/* Drops the header, and the title above it. */
static bool read_headed(const parser *p, dc_error *err)
{
    dc_table *table = p->table;
    char separator = ',';

    if (!choose_by_header(p, &separator, err) || !split(p, separator, SIZE_MAX, err))
        return false;
    const dc_table_row *found = find_header(table, p->request->headings);
    table->header = *found;
    for (size_t c = 0; c < found->count; c++) {
        const char *name = heading_at(found, c);
        ((dc_cell *)found->cells)[c] = (dc_cell){name, name, NULL};
    }
    drop_rows(table, (size_t)(found - table->rows.at) + 1);
    name_cells(table);
    return check_header(&table->header, err);
}

/* Without a header */

/* The most rows that are wide enough, fit, and have the same number of cells. */
static size_t count_alike(const parser *p)
{
    const dc_table_request *request = p->request;
    size_t with_width[TOP_ROWS] = {0}, most = 0;

    for (size_t r = 0; r < p->table->rows.count; r++) {
        const dc_table_row *row = &p->table->rows.at[r];
        if (row->count < DC_MAX(request->least_columns, 2) ||
            (request->fits && !request->fits(request->context, row)))
            continue;
        size_t alike = ++with_width[request->fits ? 0 : row->count % TOP_ROWS];
        most = DC_MAX(most, alike);
    }
    return most;
}

/* Where one column is all that was asked for, a space is likelier to be a path's own, unless a number
 * follows. */
static bool may_be_spaced(const parser *p)
{
    const dc_table_row *first = p->table->rows.at;

    if (p->request->least_columns > 1)
        return true;
    return p->table->rows.count && first->count == 2 &&
           dc_parse_whole(dc_span_of(first->cells[1].text), &(int64_t){0});
}

static bool choose_by_rows(const parser *p, char *chosen, dc_error *err)
{
    size_t most = 0;

    for (const char *separator = "\t|;, "; *separator; separator++) {
        if (!split(p, *separator, p->request->fits ? SIZE_MAX : TOP_ROWS, err))
            return false;
        size_t alike = *separator != ' ' || may_be_spaced(p) ? count_alike(p) : 0;
        if (alike > most) {
            most = alike;
            *chosen = *separator;
        }
        if (most == p->table->rows.count)
            break;
    }
    return true;
}

static bool read_numbered(const parser *p, dc_error *err)
{
    dc_table *table = p->table;
    char separator = ',';
    size_t comments = 0, width = 0;

    if (!choose_by_rows(p, &separator, err) || !split(p, separator, SIZE_MAX, err))
        return false;
    while (!p->request->fits && comments < table->rows.count && is_comment(&table->rows.at[comments]))
        comments++;
    drop_rows(table, comments);
    for (size_t i = 0; i < table->rows.count; i++)
        width = DC_MAX(width, table->rows.at[i].count);
    dc_cell *cells = dc_arena_take(&table->arena, width * sizeof *cells);
    dc_short_text *numbers = dc_arena_take(&table->arena, width * sizeof *numbers);
    if (!cells || !numbers)
        return dc_fail_memory(err);
    for (size_t c = 0; c < width; c++) {
        snprintf(numbers[c].text, sizeof numbers[c].text, "%zu", c + 1);
        cells[c] = (dc_cell){numbers[c].text, numbers[c].text, NULL};
    }
    table->header = (dc_table_row){.cells = cells, .count = width};
    name_cells(table);
    return true;
}

/* JSON Lines */

static bool gather_keys(dc_table *table)
{
    DC_VECTOR(dc_cell) keys = {0};
    dc_map seen = {0};
    bool ok = true;

    for (size_t r = 0; r < table->rows.count; r++) {
        for (size_t c = 0; ok && c < table->rows.at[r].count; c++) {
            const char *name = table->rows.at[r].cells[c].name;
            if (!dc_map_get(&seen, name, NULL))
                ok = dc_map_put(&seen, name, 0) && DC_PUSH(&keys, (dc_cell){name, name, NULL});
        }
    }
    dc_cell *cells = ok ? dc_arena_take(&table->arena, keys.count * sizeof *cells) : NULL;
    if (cells && keys.count)
        table->header =
            (dc_table_row){.cells = memcpy(cells, keys.at, keys.count * sizeof *cells), .count = keys.count};
    free(keys.at);
    dc_map_free(&seen);
    return cells != NULL;
}

static bool read_json_lines(const parser *p, dc_error *err)
{
    const char *headings = p->request->headings;

    if (!split(p, 0, SIZE_MAX, err))
        return false;
    if (!gather_keys(p->table))
        return dc_fail_memory(err);
    if (!headings || dc_table_heading(p->table, headings))
        return true;
    const dc_table_row *row = p->table->rows.at;
    if (p->table->rows.count && row->problem)
        return dc_fail(err, DC_UNSUPPORTED, "line %" PRId64 ": %s", row->line, row->problem);
    return fail_headless(headings, err);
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

bool dc_table_parse(dc_table *table, dc_span text, const dc_table_request *request, const dc_limits *limits,
                    dc_error *err)
{
    parser p = {table, without_closing_fence(text), request, limits};
    const char *first = dc_past_remarks(text);

    *table = (dc_table){0};
    if (*first == '[' && strchr("{\"", first[1 + strspn(first + 1, " \t\r\n")]))
        return dc_fail(err, DC_UNSUPPORTED,
                       "it is a JSON array; expected an object on each line, as from jq -c '.[]'");
    if ((*first == '{' ? read_json_lines : request->headings ? read_headed : read_numbered)(&p, err))
        return true;
    dc_table_free(table);
    return false;
}

void dc_table_free(dc_table *table)
{
    free(table->rows.at);
    dc_arena_free(&table->arena);
    *table = (dc_table){0};
}

const dc_cell *dc_table_find(const dc_table_row *row, dc_span name)
{
    for (size_t c = 0; c < row->count; c++)
        if (dc_span_is_like(dc_span_trim(dc_span_of(row->cells[c].name)), dc_span_trim(name)))
            return &row->cells[c];
    return NULL;
}

const char *dc_table_heading(const dc_table *table, const char *headings)
{
    for (dc_span rest = dc_span_of(headings), name; dc_span_split(&rest, '\n', &name);) {
        const dc_cell *cell = dc_table_find(&table->header, name);
        if (cell)
            return cell->name;
    }
    return NULL;
}

void dc_table_put_columns(const dc_table_row *header, dc_buffer *out)
{
    for (size_t c = 0; c < header->count; c++)
        dc_buffer_printf(out, "%s'%.40s'", c ? ", " : "", header->cells[c].text);
}
