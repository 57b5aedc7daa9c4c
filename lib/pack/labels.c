#include "pack/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/parse.h"
#include "base/unicode.h"
#include "input/table.h"

#define NO_SAMPLE SIZE_MAX
#define TOP_ROWS 100 /* in which a header is looked for */

typedef struct {
    dc_catalog *catalog;
    dc_classes *classes;
    dc_map numbers; /* of the classes, by their composed spellings */
    bool failed;    /* memory ran out */

    const dc_input *file;
    dc_table table;
    dc_map samples; /* by the names of their members, and by their keys */
    dc_map aliases; /* the same by other names, in their composed spellings */
    size_t name_column, label_column;
    size_t first_match; /* a row */
} labeller;

static void warn(const labeller *l, const dc_error *err)
{
    l->catalog->complain(l->catalog->context, l->file, true, err);
}

/* Valid until the catalog's text is next used. */
static const char *spell(labeller *l, dc_span word)
{
    dc_buffer *text = &l->catalog->text;
    dc_buffer_clear(text);
    dc_buffer_append(text, word.text, word.length);
    l->failed |= text->failed;
    return dc_buffer_text(text);
}

/* The same, in the one spelling that all its equivalents share. */
static const char *compose(labeller *l, dc_span word)
{
    dc_buffer *text = &l->catalog->text;
    dc_buffer_clear(text);
    dc_put_respelled(text, word, DC_COMPOSED);
    l->failed |= text->failed;
    return dc_buffer_text(text);
}

static void put_composed(labeller *l, dc_map *map, const char *word, size_t value)
{
    const char *composed = compose(l, dc_span_of(word));
    const char *kept =
        strcmp(composed, word) == 0 ? word : dc_arena_text(&l->catalog->names, composed, strlen(composed));
    l->failed |= !kept || !dc_map_put(map, kept, value);
}

static void add_class(labeller *l, dc_span word)
{
    if (dc_map_get(&l->numbers, compose(l, word), NULL))
        return;
    const char *kept = dc_arena_text(&l->catalog->names, word.text, word.length);
    l->failed |= !kept || !DC_PUSH(l->classes, kept);
    if (kept)
        put_composed(l, &l->numbers, kept, 0);
}

/* Bytes of UTF-8 sort as Python sorts the characters, so the numbers are torchvision's. */
static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void number_classes(labeller *l)
{
    if (l->classes->count)
        qsort(l->classes->at, l->classes->count, sizeof *l->classes->at, by_bytes);
    for (size_t i = 0; i < l->classes->count; i++)
        put_composed(l, &l->numbers, l->classes->at[i], i);
}

static int64_t class_number(labeller *l, dc_span word)
{
    size_t number = 0;
    dc_map_get(&l->numbers, compose(l, word), &number);
    return (int64_t)number;
}

static void drop_unlabelled(labeller *l, const char *which)
{
    dc_catalog *c = l->catalog;
    const char *first = NULL;
    size_t count = 0;
    dc_error err;

    for (size_t i = 0; i < c->samples.count; i++) {
        dc_pack_sample *sample = &c->samples.at[i];
        if (!sample->labelled && !sample->dropped && !count++)
            first = dc_first_entry(c, sample)->name;
        sample->dropped |= !sample->labelled;
    }
    if (!first)
        return;
    dc_error_set(&err, DC_INVALID, "samples %s are left out: %.300s (%zu in all)", which, first, count);
    warn(l, &err);
}

/* Folders */

static dc_span top_folder(const dc_pack_sample *sample)
{
    const char *slash = strchr(sample->key, '/');
    return (dc_span){sample->key, slash ? (size_t)(slash - sample->key) : 0};
}

bool dc_label_by_folder(dc_catalog *c, dc_classes *classes, dc_error *err)
{
    labeller l = {.catalog = c, .classes = classes};

    for (size_t i = 0; i < c->samples.count; i++)
        if ((c->samples.at[i].labelled = top_folder(&c->samples.at[i]).length > 0))
            add_class(&l, top_folder(&c->samples.at[i]));
    number_classes(&l);
    for (size_t i = 0; i < c->samples.count; i++)
        c->samples.at[i].label = class_number(&l, top_folder(&c->samples.at[i]));
    dc_map_free(&l.numbers);
    if (l.failed)
        return dc_fail_memory(err);
    if (!classes->count)
        return dc_fail(err, DC_INVALID,
                       "--label-by-folder found no folders: give the one that holds a folder for each class");
    if (classes->count == 1) {
        dc_error_set(err, DC_INVALID, "the only top folder is %.300s, so every label is 0", classes->at[0]);
        warn(&l, err);
    }
    drop_unlabelled(&l, "in no folder");
    return true;
}

/* Tables */

static dc_span cell(const dc_table_row *row, size_t column)
{
    return dc_span_trim(dc_span_of(column < row->count ? row->cells[column].text : ""));
}

static dc_span name_of(const labeller *l, const dc_table_row *row)
{
    return cell(row, l->name_column);
}

static dc_span label_of(const labeller *l, const dc_table_row *row)
{
    const dc_cell *named = dc_table_cell(row, "label"); /* in JSON Lines */
    return cell(row, named ? (size_t)(named - row->cells) : l->label_column);
}

/* A table made on Windows may have backslashes between folders. */
static size_t find_sample(labeller *l, dc_span written)
{
    dc_buffer *text = &l->catalog->text;
    size_t sample = NO_SAMPLE;

    if (dc_map_get(&l->samples, spell(l, written), &sample))
        return sample;
    char *name = strdup(dc_buffer_text(text));
    for (char *at = name; at && (at = strchr(at, '\\'));)
        *at = '/';
    l->failed |= !name;
    dc_buffer_clear(text);
    dc_put_member_name(text, name ? name : "");
    free(name);
    if (dc_map_get(&l->samples, dc_buffer_text(text), &sample) || !(name = strdup(dc_buffer_text(text))))
        return sample;
    dc_map_get(&l->aliases, compose(l, dc_span_of(name)), &sample);
    free(name);
    return sample;
}

static size_t sample_of(labeller *l, const dc_table_row *row)
{
    return find_sample(l, name_of(l, row));
}

/* One that two samples share names neither. */
static void add_alias(labeller *l, const char *name, size_t sample)
{
    size_t other;
    bool shared = dc_map_get(&l->aliases, compose(l, dc_span_of(name)), &other) && other != sample;
    put_composed(l, &l->aliases, name, shared ? NO_SAMPLE : sample);
}

static void add_name(labeller *l, const char *name, size_t sample)
{
    l->failed |= !dc_map_put(&l->samples, name, sample);
    if (!dc_is_ascii(dc_span_of(name)))
        add_alias(l, name, sample);
}

/* A table may give the path by which a file was found, or its name without folders. */
static void list_loose_names(labeller *l)
{
    dc_catalog *c = l->catalog;

    for (size_t i = 0; i < c->samples.count; i++) {
        for (const dc_entry *e = dc_first_entry(c, &c->samples.at[i]); e; e = dc_next_entry(c, e)) {
            const char *slash = strrchr(e->name, '/');
            add_alias(l, slash ? slash + 1 : e->name, i);
            if (e->where != DC_IN_FILE)
                continue;
            dc_buffer_clear(&c->text);
            dc_put_member_name(&c->text, e->input->path);
            const char *path = dc_arena_text(&c->names, dc_buffer_text(&c->text), c->text.size);
            l->failed |= !path;
            add_alias(l, path ? path : e->name, i);
        }
    }
}

static void list_samples(labeller *l)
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
    return length && !memchr(dot, ' ', length + 1) && !memchr(dot, '/', length + 1);
}

static bool says_label(const char *text)
{
    return dc_span_is_like(dc_span_trim(dc_span_of(text)), dc_span_of("label"));
}

/* The name comes first and the label second, unless a header says which is the label or there are just two
 * columns. A key counts only in the first column: elsewhere a label such as 3 could pass for one. */
static void choose_columns(labeller *l)
{
    size_t headed = SIZE_MAX;

    l->name_column = 0;
    l->label_column = 1;
    for (size_t i = 0; i < DC_MIN(l->table.rows.count, TOP_ROWS); i++) {
        const dc_table_row *row = &l->table.rows.at[i];
        bool is_data = sample_of(l, row) != NO_SAMPLE;
        for (size_t c = 0; c < row->count; c++) {
            bool known = headed != SIZE_MAX || row->count == 2 || dc_table_cell(row, "label");
            if (known && c != headed && has_extension(cell(row, c)) &&
                find_sample(l, cell(row, c)) != NO_SAMPLE) {
                l->name_column = c;
                l->label_column = headed != SIZE_MAX ? headed : !c;
                return;
            }
        }
        for (size_t c = 0; !is_data && headed == SIZE_MAX && c < row->count; c++)
            headed = row->count > 1 && says_label(row->cells[c].text) ? c : headed;
        l->label_column = headed && headed != SIZE_MAX ? headed : 1;
    }
}

static size_t count_matches(labeller *l)
{
    size_t count = 0;

    choose_columns(l);
    for (size_t i = 0; i < l->table.rows.count; i++)
        if (l->table.rows.at[i].count > 1 && sample_of(l, &l->table.rows.at[i]) != NO_SAMPLE && !count++)
            l->first_match = i;
    return count;
}

/* Names and titles may hold any of the separators, so the right one makes most rows name a member. */
static bool split_table(labeller *l, dc_buffer *text, const dc_limits *limits, dc_error *err)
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
    dc_span name = cell(last, 0);
    return dc_fail(err, DC_INVALID,
                   "no row has a member's name and then a label: line %" PRId64
                   " starts '%.*s', and members are named like '%.150s'",
                   last->line, (int)DC_MIN(name.length, 150), name.text, l->catalog->entries.at[0].name);
}

/* Whether a row that names no member is about a file all the same, and is no title, header or total. */
static bool names_absent_file(const labeller *l, size_t number)
{
    const dc_table_row *row = &l->table.rows.at[number];
    if (!name_of(l, row).length || !label_of(l, row).length)
        return false;
    return has_extension(name_of(l, &l->table.rows.at[l->first_match])) ? has_extension(name_of(l, row))
                                                                        : number > l->first_match;
}

/* "Dog", "dog" and "dog." are three classes, which is seldom what was meant. */
static void warn_of_likenesses(labeller *l)
{
    dc_buffer *text = &l->catalog->text;
    dc_map plain = {0};
    size_t earlier;
    dc_error err;

    for (size_t i = 0; i < l->classes->count; i++) {
        dc_buffer_clear(text);
        dc_put_respelled(text, dc_span_of(l->classes->at[i]), DC_FOLDED);
        size_t length = 0;
        for (size_t at = 0; at < text->size; at++)
            if (!ispunct(text->data[at]) && !isspace(text->data[at]))
                text->data[length++] = text->data[at];
        text->size = length;
        if (text->size && dc_map_get(&plain, dc_buffer_text(text), &earlier)) {
            dc_error_set(&err, DC_INVALID, "'%.100s' and '%.100s' are taken as two classes",
                         l->classes->at[earlier], l->classes->at[i]);
            warn(l, &err);
            break;
        }
        const char *kept = dc_arena_text(&l->table.arena, dc_buffer_text(text), text->size);
        l->failed |= !kept || !dc_map_put(&plain, kept, i);
    }
    dc_map_free(&plain);
}

/* Rows for absent files count towards the classes, so that one table numbers a training set and a test set
 * alike. */
static void survey_rows(labeller *l)
{
    const dc_table_row *rows = l->table.rows.at, *word = NULL, *absent = NULL;
    size_t absences = 0;
    bool numbers = false;
    int64_t value;
    dc_error err;

    for (size_t i = 0; i < l->table.rows.count; i++) {
        dc_span label = label_of(l, &rows[i]);
        if (sample_of(l, &rows[i]) == NO_SAMPLE) {
            if (names_absent_file(l, i) && !absences++)
                absent = &rows[i];
        } else if (label.length) {
            numbers |= dc_parse_ratio(label, &(dc_ratio){0});
            word = word || dc_parse_whole(label, &value) ? word : &rows[i];
        }
    }
    for (size_t i = 0; word && i < l->table.rows.count; i++)
        if (label_of(l, &rows[i]).length && (sample_of(l, &rows[i]) != NO_SAMPLE || names_absent_file(l, i)))
            add_class(l, label_of(l, &rows[i]));
    number_classes(l);
    if (!numbers)
        warn_of_likenesses(l);
    if (word && numbers) {
        dc_error_set(
            &err, DC_INVALID,
            "line %" PRId64
            ": '%.100s' is not a whole number, so all labels are taken as words, and numbered afresh",
            word->line, spell(l, label_of(l, word)));
        warn(l, &err);
    }
    if (absent) {
        dc_error_set(&err, DC_INVALID, "line %" PRId64 ": no member is named %.300s (%zu such in all)",
                     absent->line, spell(l, name_of(l, absent)), absences);
        warn(l, &err);
    }
}

static bool apply_row(labeller *l, const dc_table_row *row, dc_error *err)
{
    size_t number = sample_of(l, row);
    dc_span label = label_of(l, row);
    int64_t value = 0;

    if (row->problem)
        return dc_fail(err, DC_INVALID, "%s", row->problem);
    if (number == NO_SAMPLE)
        return true;
    dc_pack_sample *sample = &l->catalog->samples.at[number];
    if (l->classes->count)
        value = class_number(l, label);
    else
        dc_parse_whole(label, &value);
    if (!label.length || (sample->labelled && sample->label != value)) {
        sample->dropped = true;
        return dc_fail(err, DC_INVALID, "%.300s: %s, so the sample is left out", spell(l, name_of(l, row)),
                       label.length ? "an earlier row gives it another label" : "the row has no label");
    }
    sample->label = value;
    sample->labelled = true;
    return true;
}

bool dc_label_from_table(dc_catalog *c, const dc_input *table, dc_buffer *text, const dc_limits *limits,
                         dc_classes *classes, dc_error *err)
{
    labeller l = {.catalog = c, .classes = classes, .file = table};

    list_samples(&l);
    bool ok = split_table(&l, text, limits, err);
    if (!ok && err->fault == DC_INVALID) {
        dc_table_free(&l.table);
        list_loose_names(&l);
        ok = split_table(&l, text, limits, err);
    }
    if (ok) {
        survey_rows(&l);
        for (size_t i = 0; i < l.table.rows.count; i++) {
            if (apply_row(&l, &l.table.rows.at[i], err))
                continue;
            dc_error_prefix(err, "line %" PRId64, l.table.rows.at[i].line);
            c->complain(c->context, table, false, err);
        }
        drop_unlabelled(&l, "that it does not list");
    }
    dc_table_free(&l.table);
    dc_map_free(&l.samples);
    dc_map_free(&l.aliases);
    dc_map_free(&l.numbers);
    return l.failed ? dc_fail_memory(err) : ok;
}
