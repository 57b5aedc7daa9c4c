/* How a table of labels is laid out: its separator, its header, its two columns, and what its names mean. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "pack/labeller.h"

#define TOP_ROWS 100 /* in which a header is looked for */
#define KEY_COLUMNS 4
#define NO_COLUMN SIZE_MAX

static dc_span cell(const dc_table_row *row, size_t place)
{
    return dc_span_trim(dc_span_of(place < row->count ? row->cells[place].text : ""));
}

static dc_span cell_in(const dc_table_row *row, dc_label_column column)
{
    const dc_cell *named = column.key ? dc_table_cell(row, column.key) : NULL;
    return cell(row, named ? (size_t)(named - row->cells) : column.key ? NO_COLUMN : column.place);
}

dc_span dc_name_in_row(const dc_labeller *l, const dc_table_row *row)
{
    return cell_in(row, l->name);
}

dc_span dc_label_in_row(const dc_labeller *l, const dc_table_row *row)
{
    return cell_in(row, l->label);
}

/* Names */

/* A table made on Windows may have backslashes between folders. */
static size_t find_sample(dc_labeller *l, dc_span written)
{
    dc_buffer *text = &l->catalog->text;
    size_t sample = DC_NO_SAMPLE;

    if (dc_map_get(&l->samples, dc_spell_word(l, written), &sample))
        return sample;
    for (size_t i = 0; i < text->size; i++)
        text->data[i] = text->data[i] == '\\' ? '/' : text->data[i];
    char *name = strdup(dc_buffer_text(text));
    l->failed |= !name;
    dc_buffer_clear(text);
    dc_put_member_name(text, name ? name : "");
    free(name);
    if (dc_map_get(&l->samples, dc_buffer_text(text), &sample) || !(name = strdup(dc_buffer_text(text))))
        return sample;
    dc_map_get(&l->aliases, dc_compose_word(l, dc_span_of(name)), &sample);
    free(name);
    return sample;
}

size_t dc_sample_of_row(dc_labeller *l, const dc_table_row *row)
{
    return find_sample(l, dc_name_in_row(l, row));
}

/* One that two samples share names neither. */
static void add_alias(dc_labeller *l, const char *name, size_t sample)
{
    size_t other;
    bool shared = dc_map_get(&l->aliases, dc_compose_word(l, dc_span_of(name)), &other) && other != sample;
    dc_put_composed(l, &l->aliases, name, shared ? DC_NO_SAMPLE : sample);
}

static void add_name(dc_labeller *l, const char *name, size_t sample)
{
    l->failed |= !dc_map_put(&l->samples, name, sample);
    if (!dc_is_ascii(dc_span_of(name)))
        add_alias(l, name, sample);
}

static void add_path(dc_labeller *l, const char *path, size_t sample)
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
static void list_loose_names(dc_labeller *l)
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

static void list_samples(dc_labeller *l)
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

static dc_span heading(const dc_table_row *header, size_t place)
{
    return place < header->count && header->cells[place].name ? dc_span_of(header->cells[place].name)
                                                              : cell(header, place);
}

/* Such as Labels, class_id or ClassName. */
static bool is_like_label(dc_span text)
{
    dc_span stems = dc_span_of("label class cls category target"), stem;

    while (dc_span_split(&stems, ' ', &stem)) {
        if (text.length < stem.length || !dc_span_is_like((dc_span){text.text, stem.length}, stem))
            continue;
        size_t at = stem.length + (text.length > stem.length && strchr("_- ", text.text[stem.length]));
        return at == text.length ||
               dc_span_is_listed((dc_span){text.text + at, text.length - at}, "s es id idx index name", ' ');
    }
    return false;
}

static bool says_label(const dc_table_row *header, size_t place)
{
    return dc_span_is_like(heading(header, place), dc_span_of("label"));
}

static size_t find_label_heading(const dc_table_row *header)
{
    size_t found = NO_COLUMN;
    for (size_t c = 0; c < header->count; c++) {
        if (says_label(header, c))
            return c;
        found = found == NO_COLUMN && is_like_label(heading(header, c)) ? c : found;
    }
    return found;
}

/* pandas and R number the rows in a first column without a name, and in another each time that is saved. */
static size_t count_row_numberings(const dc_table_row *header)
{
    size_t c = 0;
    for (; c + 2 < header->count; c++) {
        dc_span text = heading(header, c);
        if (text.length && strncmp(text.text, "Unnamed: ", 9) != 0 &&
            !dc_span_is_listed(text, "index idx row level_0 #", ' '))
            break;
    }
    return c;
}

static size_t count_filled(const dc_table_row *row, size_t from)
{
    size_t count = 0;
    for (size_t c = from; c < row->count; c++)
        count += cell(row, c).length > 0;
    return count;
}

/* The table may lie among the files as label.csv, so such a word names nothing. */
static bool names_a_sample(dc_labeller *l, const dc_table_row *row)
{
    for (size_t c = 0; c < row->count; c++)
        if (find_sample(l, cell(row, c)) != DC_NO_SAMPLE && !is_like_label(cell(row, c)))
            return true;
    return false;
}

static bool spans_a_row(dc_labeller *l, const dc_table_row *header)
{
    for (size_t i = 0; i < l->table.rows.count; i++) {
        const dc_table_row *row = &l->table.rows.at[i];
        if (!count_filled(row, header->count) && names_a_sample(l, row))
            return true;
    }
    return false;
}

/* The keys of the first row serve, unless the next has none of them: then it describes the table. */
static const dc_table_row *find_json_header(const dc_table_row *rows, size_t count)
{
    if (count == 1)
        return &rows[0];
    for (size_t c = 0; c < rows[0].count; c++)
        if (dc_table_cell(&rows[1], rows[0].cells[c].name))
            return &rows[0];
    return rows[1].count ? &rows[1] : &rows[0];
}

/* The last row above the data that heads a column of labels, since a title may seem to; or else the first
 * that heads row numbers. */
static const dc_table_row *find_header(dc_labeller *l)
{
    const dc_table_row *rows = l->table.rows.at, *header = NULL;
    size_t count = l->table.rows.count, top = 0;

    for (; top < DC_MIN(count, TOP_ROWS); top++) {
        if (rows[top].count && rows[top].cells[0].name)
            return find_json_header(rows + top, count - top);
        if (names_a_sample(l, &rows[top]))
            break;
        if (count_filled(&rows[top], 0) < 2)
            continue;
        if (find_label_heading(&rows[top]) != NO_COLUMN || (!header && count_row_numberings(&rows[top])))
            header = &rows[top];
    }
    return header && (top == count || spans_a_row(l, header)) ? header : NULL;
}

static size_t count_in_column(const dc_labeller *l, size_t place)
{
    size_t count = 0;
    for (size_t i = 0; i < l->table.rows.count; i++)
        count += cell(&l->table.rows.at[i], place).length > 0;
    return count;
}

/* The first row that names a file with its extension shows where the names are, if any does. A column that is
 * mostly empty holds remarks, such as which file another is a copy of. */
static size_t find_file_column(dc_labeller *l, size_t usual)
{
    for (size_t i = 0; i < l->table.rows.count; i++) {
        const dc_table_row *row = &l->table.rows.at[i];
        for (size_t c = 0; c < row->count; c++) {
            size_t sample = has_extension(cell(row, c)) ? find_sample(l, cell(row, c)) : DC_NO_SAMPLE;
            if (sample == DC_NO_SAMPLE)
                continue;
            size_t keyed = find_sample(l, cell(row, usual));
            if (c <= usual + 1 || keyed == DC_NO_SAMPLE)
                return c;
            return keyed == sample                                         ? usual
                   : 2 * count_in_column(l, c) > count_in_column(l, usual) ? c
                                                                           : NO_COLUMN;
        }
    }
    return NO_COLUMN;
}

typedef enum { NO_KEYS, REPEATED_KEYS, DISTINCT_KEYS } keyness;

static keyness judge_keys(dc_labeller *l, size_t place)
{
    bool *seen = calloc(l->catalog->samples.count + 1, sizeof *seen);
    size_t matches = 0, distinct = 0;

    l->failed |= !seen;
    for (size_t i = 0; seen && i < l->table.rows.count; i++) {
        size_t sample = find_sample(l, cell(&l->table.rows.at[i], place));
        if (sample == DC_NO_SAMPLE)
            continue;
        matches++;
        distinct += !seen[sample];
        seen[sample] = true;
    }
    free(seen);
    return !matches ? NO_KEYS : 4 * distinct > 3 * matches ? DISTINCT_KEYS : REPEATED_KEYS;
}

/* Where files are numbered, a label, a fold or a row's number can pass for a key, but the first two repeat.
 * The first of these columns that does best is taken: the `usual` one; if the header rules out the labels,
 * the few after it; and the table's first, which a header may only seem to give to row numbers or labels. */
static size_t find_key_column(dc_labeller *l, size_t usual, size_t headed)
{
    size_t end = headed == NO_COLUMN ? usual + 1 : DC_MIN(l->header->count, usual + KEY_COLUMNS),
           best = usual;
    keyness most = NO_KEYS;

    for (size_t c = usual; c < end && most < DISTINCT_KEYS; c++) {
        keyness keys = c == headed ? NO_KEYS : judge_keys(l, c);
        best = keys > most ? c : best;
        most = DC_MAX(keys, most);
    }
    if (!usual || most == DISTINCT_KEYS || (!headed && says_label(l->header, 0)))
        return best;
    return judge_keys(l, 0) > most ? 0 : best;
}

static bool is_in_use(dc_labeller *l, size_t place, size_t names)
{
    for (size_t i = 0; i < l->table.rows.count; i++) {
        const dc_table_row *row = &l->table.rows.at[i];
        if (cell(row, place).length && find_sample(l, cell(row, names)) != DC_NO_SAMPLE)
            return true;
    }
    return false;
}

static dc_label_column column_at(const dc_table_row *header, size_t place)
{
    return (dc_label_column){place, header && place < header->count ? header->cells[place].name : NULL};
}

/* Whether the table's first column, which passed for row numbers, would do as well for the keys. */
static bool has_rival_keys(dc_labeller *l, size_t first, bool is_clear)
{
    size_t name = l->name.place;

    if (!first || !name)
        return false;
    if (is_clear && l->label.place > name)
        return false;
    return (name > first || heading(l->header, 0).length) && judge_keys(l, 0) == DISTINCT_KEYS;
}

/* The label follows the name, unless a header says otherwise or nothing follows. */
static void choose_columns(dc_labeller *l)
{
    const dc_table_row *header = l->header = find_header(l);
    size_t first = header ? count_row_numberings(header) : 0;
    size_t headed = header ? find_label_heading(header) : NO_COLUMN;
    size_t usual = first + (headed == first), name = find_file_column(l, usual);
    bool has_keys = name == NO_COLUMN;

    name = has_keys ? find_key_column(l, usual, headed) : name;
    headed = headed == name ? NO_COLUMN : headed;
    size_t beside = name > first && !is_in_use(l, name + 1, name) ? name - 1 : name + 1;
    l->name = column_at(header, name);
    l->label = column_at(header, headed == NO_COLUMN ? beside : headed);
    l->is_headed = headed != NO_COLUMN;
    bool is_clear = l->is_headed && (headed == beside || says_label(header, headed));
    if (has_keys && has_rival_keys(l, first, is_clear))
        l->guessed = true;
    else if (is_clear)
        l->guessed = has_keys && name != usual && is_in_use(l, first + 2, name);
    else
        l->guessed = (has_keys && name < first) || is_in_use(l, first + 2, name);
}

static size_t count_matches(dc_labeller *l)
{
    size_t count = 0;

    choose_columns(l);
    for (size_t i = 0; i < l->table.rows.count; i++) {
        const dc_table_row *row = &l->table.rows.at[i];
        if (row->count > 1 && dc_sample_of_row(l, row) != DC_NO_SAMPLE && !count++)
            l->first_match = i;
    }
    return count;
}

/* Names and titles may hold any of the separators, so the right one makes most rows name a member. */
static bool split_table(dc_labeller *l, dc_buffer *text, const dc_limits *limits, dc_error *err)
{
    char best = 0;
    size_t most = 0;

    for (const char *separator = "\t;, "; *separator; separator++) {
        if (*separator != ' ' && !strchr(dc_buffer_text(text), *separator))
            continue;
        if (!dc_table_split(&l->table, text, *separator, limits, err))
            return false;
        size_t count = count_matches(l);
        if (2 * count > l->table.rows.count)
            return true;
        if (count > most || !best) {
            most = count;
            best = *separator;
        }
        dc_table_free(&l->table);
    }
    if (!dc_table_split(&l->table, text, best, limits, err))
        return false;
    if (count_matches(l))
        return true;
    if (!l->table.rows.count)
        return dc_fail(err, DC_INVALID, "the table is empty");
    const dc_table_row *last = &l->table.rows.at[l->table.rows.count - 1];
    dc_span name = dc_name_in_row(l, last);
    return dc_fail(err, DC_INVALID,
                   "no row has a member's name and then a label: line %" PRId64
                   " has '%.*s', and members are named like '%.150s'",
                   last->line, (int)DC_MIN(name.length, 150), name.text, l->catalog->entries.at[0].name);
}

bool dc_read_label_table(dc_labeller *l, dc_buffer *text, const dc_limits *limits, dc_error *err)
{
    list_samples(l);
    if (split_table(l, text, limits, err)) {
        dc_span key = dc_span_of(l->name.key ? l->name.key : "");
        if (has_extension(key) && find_sample(l, key) != DC_NO_SAMPLE)
            return dc_fail(err, DC_INVALID, "its keys are names; expected a line for each file");
        return true;
    }
    if (err->fault != DC_INVALID)
        return false;
    dc_table_free(&l->table);
    list_loose_names(l);
    return split_table(l, text, limits, err);
}

bool dc_row_overflows(const dc_labeller *l, const dc_table_row *row)
{
    return l->is_headed && !l->label.key && count_filled(row, l->header->count);
}

bool dc_names_absent_file(const dc_labeller *l, size_t number)
{
    const dc_table_row *rows = l->table.rows.at, *row = &rows[number];
    size_t top = l->header ? (size_t)(l->header - rows) + !l->name.key : l->first_match;

    if (!dc_name_in_row(l, row).length || !dc_label_in_row(l, row).length)
        return false;
    if (has_extension(dc_name_in_row(l, &rows[l->first_match])))
        return has_extension(dc_name_in_row(l, row));
    if (number < top)
        return false;
    /* Tables that were joined repeat their header. */
    return !top || !dc_span_is_like(dc_name_in_row(l, row), dc_name_in_row(l, &rows[top - 1]));
}
