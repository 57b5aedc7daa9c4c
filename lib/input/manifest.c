#include "input/manifest.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/parse.h"
#include "base/text.h"
#include "input/secrets.h"
#include "pixel/options.h"

#define DIGITS "0123456789"

#define PATH_HEADINGS "path\nsource"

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

static void survey_marks(dc_manifest *m)
{
    for (size_t i = 0; i < m->table.rows.count; i++) {
        for (dc_role role = DC_START; role <= DC_DURATION; role++) {
            const dc_cell *time = dc_column_cell(&m->table.rows.at[i], m->columns.of[role]);
            int mark = !time || may_be_thousands(time->text) ? 0 : last_mark(time->text);
            m->decimal_commas |= mark == ',';
            m->decimal_points |= mark == '.';
        }
    }
}

static bool has_role(const dc_manifest *m, dc_role role)
{
    return m->columns.of[role] && *m->columns.of[role];
}

/* A duration alone, or beside an end, is the whole file's. */
static void take_usual_columns(dc_manifest *m)
{
    for (dc_role role = DC_PATH; role <= DC_LABEL; role++) {
        bool is_idle = role == DC_DURATION && (!has_role(m, DC_START) || has_role(m, DC_END));
        if (!m->columns.of[role] && !is_idle)
            m->columns.of[role] =
                dc_table_heading(&m->table, role == DC_PATH ? PATH_HEADINGS : dc_role_names[role]);
    }
}

/* Words end at capitals, and at all but letters. */
static bool speaks_of_start(const char *name)
{
    for (size_t length; *name; name += DC_MAX(length, 1)) {
        size_t capitals = 0;
        while (isupper((unsigned char)name[capitals]))
            capitals++;
        if (capitals > 1)
            length = capitals - (islower((unsigned char)name[capitals]) != 0);
        else
            length = capitals + strspn(name + capitals, "abcdefghijklmnopqrstuvwxyz");
        if (dc_span_is_listed((dc_span){name, length}, "start begin onset", ' '))
            return true;
    }
    return false;
}

static bool lists_pictures(dc_manifest *m)
{
    dc_error err;

    dc_buffer_clear(&m->text);
    dc_column_put(&m->text, m->table.rows.at, m->columns.of[DC_PATH], &err);
    return m->inputs->kind == &dc_picture_files ||
           dc_has_extension(dc_buffer_text(&m->text), dc_picture_files.extensions);
}

/* Reading whole files where segments were meant would give wrong samples without a word. */
static bool check_start(dc_manifest *m, dc_error *err)
{
    if (m->columns.of[DC_START] || lists_pictures(m))
        return true;
    for (size_t c = 0; c < m->table.header.count; c++) {
        const char *name = m->table.header.cells[c].name, *quote = strpbrk(name, " ()[]&;") ? "'" : "";
        if (speaks_of_start(name))
            return dc_fail(
                err, DC_INVALID,
                "is '%.80s' where a segment starts in the file? If so, give --column %sstart=%.80s%s, and "
                "likewise the end; if the files are to be read whole, give --column start=",
                name, quote, name, quote);
    }
    return true;
}

static bool read_table(dc_manifest *m, const dc_limits *limits, dc_error *err)
{
    dc_table_request request = dc_columns_request(&m->columns, PATH_HEADINGS, &m->text);
    dc_table_file file;
    bool ok = dc_table_load(&file, m->file, limits, err) &&
              dc_table_parse(&m->table, file.text, &request, limits, err);

    dc_buffer_free(&file.bytes);
    if (!file.is_pipe)
        m->base = m->file;
    if (!ok && err->fault == DC_ABSENT) {
        dc_error cause = *err;
        dc_error_set(err, DC_ABSENT,
                     "%.300s; say which has the files' names with --column path=HEADING, or path=1 if there "
                     "is no header",
                     cause.text);
    }
    return ok;
}

bool dc_manifest_open(dc_manifest *m, dc_inputs *inputs, const dc_limits *limits, dc_error *err)
{
    static const dc_locator working_folder = {.name = ""};

    *m =
        (dc_manifest){inputs, inputs->options->manifest, working_folder, .columns = inputs->options->columns};
    if (!read_table(m, limits, err))
        return false;
    if (!m->table.rows.count)
        return dc_fail(err, DC_ABSENT, "it has no rows below its header");
    if (!dc_columns_check(&m->columns, &m->table, err))
        return false;
    take_usual_columns(m);
    const char *path = m->columns.of[DC_PATH];
    if (dc_is_template(path) || dc_span_is_like(dc_span_of(path), dc_span_of("source")))
        m->base = working_folder;
    survey_marks(m);
    return check_start(m, err);
}

/* Moves what has been written to the inputs' memory. */
static const char *take_text(dc_manifest *m)
{
    const char *copy =
        dc_arena_text(&m->inputs->names, dc_buffer_text(&m->text), m->text.failed ? 0 : m->text.size);

    m->failed |= !copy || m->text.failed;
    dc_buffer_clear(&m->text);
    return copy ? copy : "";
}

/* "" if the row has none. */
static bool read_cell(dc_manifest *m, const dc_table_row *row, dc_role role, const char **text, dc_error *err)
{
    const dc_cell *cell = dc_column_cell(row, m->columns.of[role]);

    *text = cell ? cell->text : "";
    if (!has_role(m, role) || !dc_is_template(m->columns.of[role]))
        return true;
    dc_buffer_clear(&m->text);
    if (!dc_column_put(&m->text, row, m->columns.of[role], err))
        return false;
    *text = take_text(m);
    return true;
}

/* NULL for "". */
static const char *keep(dc_manifest *m, const char *text)
{
    dc_buffer_clear(&m->text);
    dc_buffer_puts(&m->text, text);
    return *text ? take_text(m) : NULL;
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

static bool read_time(dc_manifest *m, const char *text, const char *column, dc_ratio *time, dc_error *err)
{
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

/* A first column without a name is a data frame's index. */
static bool is_other(const dc_manifest *m, const dc_table_row *row, size_t c)
{
    for (dc_role role = 0; role < DC_ROLES; role++)
        if (dc_column_cell(row, m->columns.of[role]) == &row->cells[c])
            return false;
    return *row->cells[c].name || row->cells[c].json || (c && *row->cells[c].text);
}

static void put_meta(const dc_manifest *m, const dc_table_row *row, dc_buffer *out)
{
    for (size_t c = 0; c < row->count; c++) {
        const dc_cell *cell = &row->cells[c];
        if (!is_other(m, row, c))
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

void dc_put_segment(dc_buffer *out, dc_window segment)
{
    dc_buffer_putc(out, '@');
    put_time(out, segment.start);
    dc_buffer_putc(out, '-');
    put_time(out, segment.end);
}

static void put_clean(dc_buffer *out, const char *cell)
{
    const char *start = cell + strspn(cell, " \t");
    if (dc_has_scheme(start))
        dc_put_url_name(out, start);
    else
        dc_buffer_puts(out, cell);
}

static bool read_segment(dc_manifest *m, const char *const *cells, dc_window *segment, dc_error *err)
{
    dc_ratio times[DC_DURATION + 1] = {0};

    for (dc_role role = DC_START; role <= DC_DURATION; role++)
        if (!read_time(m, cells[role], dc_role_names[role], &times[role], err))
            return false;
    *segment = (dc_window){times[DC_START], times[DC_END]};
    if (dc_given(times[DC_DURATION]) && !dc_given(segment->end))
        segment->end = dc_ratio_add(dc_ratio_max(segment->start, dc_whole(0)), times[DC_DURATION]);
    return dc_window_check(segment, err);
}

/* In JSON, a string stays text. */
static bool read_label(dc_manifest *m, const dc_table_row *row, const char *text, dc_row *info, dc_error *err)
{
    const dc_cell *cell = dc_column_cell(row, m->columns.of[DC_LABEL]);
    bool is_string = cell && cell->json && *cell->json == '"';
    dc_classes *classes = &m->inputs->classes;

    if (!*text)
        return true;
    info->label_is_int = !is_string && dc_parse_whole(dc_span_of(text), &info->label_value);
    if (classes->is_fixed && (classes->has_numbers || !info->label_is_int)) {
        info->label_is_int = true;
        if (!dc_classes_number(classes, dc_span_of(text), &info->label_value, err))
            return false;
    }
    dc_buffer_clear(&m->text);
    if (info->label_is_int)
        dc_buffer_put_int(&m->text, info->label_value);
    else
        dc_buffer_puts(&m->text, text);
    info->label = take_text(m);
    return true;
}

static bool read_row(dc_manifest *m, const dc_table_row *row, const char **cells, dc_row *info, dc_error *err)
{
    if (row->problem)
        return dc_fail(err, DC_INVALID, "%s", row->problem);
    for (dc_role role = 0; role < DC_ROLES; role++)
        if (!read_cell(m, row, role, &cells[role], err))
            return false;
    if (!*cells[DC_PATH])
        return dc_fail(err, DC_INVALID, "it has no path");
    if (dc_table_find(row, dc_span_of("source:escaped"))) { /* as reports spell a name that is not UTF-8 */
        dc_buffer_clear(&m->text);
        dc_put_unescaped_name(&m->text, cells[DC_PATH]);
        cells[DC_PATH] = take_text(m);
    }
    if (*cells[DC_BOX] && !dc_parse_box(cells[DC_BOX], &info->box))
        return dc_fail(err, DC_INVALID, "the box '%.60s' is not X,Y,W,H in whole pixels", cells[DC_BOX]);
    if (has_role(m, DC_TEXT))
        info->text = *cells[DC_TEXT] ? keep(m, cells[DC_TEXT]) : "";
    return read_segment(m, cells, &info->segment, err) && read_label(m, row, cells[DC_LABEL], info, err);
}

/* Appends a cell as JSON if it is a number as people and spreadsheets write one. 007 is a name. */
static bool put_number(const dc_manifest *m, const char *cell, dc_buffer *out)
{
    dc_span span = dc_span_trim(dc_span_of(cell));
    const char *digits = span.text + (span.length && strchr("+-", *span.text));
    char text[64], *end;

    if (span.length >= sizeof text || (*digits == '0' && isdigit((unsigned char)digits[1])))
        return false;
    snprintf(text, sizeof text, "%.*s", (int)span.length, span.text);
    char *comma = strchr(text, ',');
    if (comma && (m->decimal_commas || m->table.separator == ';'))
        *comma = '.';
    if (text[strspn(text, DIGITS "+-.eE")])
        return false;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        return false;
    dc_buffer_printf(out, "%.17g", value);
    return true;
}

static void put_subject(const dc_manifest *m, const dc_table_row *row, dc_buffer *out)
{
    dc_buffer_putc(out, '{');
    for (const dc_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        dc_buffer_puts(out, cell > row->cells ? "," : "");
        dc_json_put_string(out, cell->name);
        dc_buffer_putc(out, ':');
        if (cell->json || !*cell->text)
            dc_buffer_puts(out, cell->json ? cell->json : "null");
        else if (!put_number(m, cell->text, out))
            dc_json_put_string(out, cell->text);
    }
    dc_buffer_putc(out, '}');
}

bool dc_manifest_keeps(dc_manifest *m, size_t number)
{
    dc_where *where = m->inputs->options->where;
    dc_table_row *row = &m->table.rows.at[number];
    bool keeps;
    dc_error err;

    if (!where || row->problem)
        return true;
    dc_buffer_clear(&m->text);
    put_subject(m, row, &m->text);
    if (dc_where_test(where, &m->text, &keeps, &err))
        return keeps;
    row->problem = keep(m, err.text);
    return true;
}

bool dc_manifest_input(dc_manifest *m, size_t number, dc_input *input)
{
    const dc_table_row *row = &m->table.rows.at[number];
    const char *cells[DC_ROLES];
    dc_row *info = dc_arena_take(&m->inputs->names, sizeof *info);
    dc_buffer *text = &m->text;
    dc_error err;

    if (!info)
        return false;
    *info = (dc_row){0};
    *input = (dc_input){.row = info};
    bool good = read_row(m, row, cells, info, &err);
    dc_buffer_clear(text);
    dc_buffer_printf(text, "%s: line %" PRId64 "%s", m->file.name, row->line, good ? ": " : "");
    put_clean(text, good ? cells[DC_PATH] : "");
    input->name = input->source.name = input->key = take_text(m);
    if (!good) {
        input->problem = keep(m, err.text);
        return !m->failed;
    }
    m->failed |= !dc_locator_beside(&input->source, m->base, cells[DC_PATH], &m->inputs->names);
    info->has_key = *cells[DC_KEY] != 0;
    put_clean(text, cells[info->has_key ? DC_KEY : DC_PATH]);
    if (!info->has_key && dc_input_has_segment(input))
        dc_put_segment(text, info->segment);
    input->key = take_text(m);
    put_meta(m, row, text);
    info->meta = text->size || text->failed ? take_text(m) : NULL;
    return !m->failed;
}
