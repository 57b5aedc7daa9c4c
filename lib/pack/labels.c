#include "pack/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "pack/labeller.h"

DC_PRINTF(2, 3) static void warn(const dc_labeller *l, const char *format, ...)
{
    dc_error warning = {.fault = DC_INVALID};
    va_list args;

    va_start(args, format);
    vsnprintf(warning.text, sizeof warning.text, format, args);
    va_end(args);
    l->catalog->on_problem(l->catalog->context, l->file, true, &warning);
}

const char *dc_spell_word(dc_labeller *l, dc_span word)
{
    dc_buffer *text = &l->catalog->text;
    dc_buffer_clear(text);
    dc_buffer_append(text, word.text, word.length);
    l->failed |= text->failed;
    return dc_buffer_text(text);
}

const char *dc_compose_word(dc_labeller *l, dc_span word)
{
    dc_buffer *text = &l->catalog->text;
    dc_buffer_clear(text);
    dc_put_respelled(text, word, DC_COMPOSED);
    l->failed |= text->failed;
    return dc_buffer_text(text);
}

void dc_put_composed(dc_labeller *l, dc_map *map, const char *word, size_t value)
{
    const char *composed = dc_compose_word(l, dc_span_of(word));
    const char *kept =
        strcmp(composed, word) == 0 ? word : dc_arena_text(&l->catalog->names, composed, strlen(composed));
    l->failed |= !kept || !dc_map_put(map, kept, value);
}

static void add_class(dc_labeller *l, dc_span word)
{
    if (dc_map_get(&l->numbers, dc_compose_word(l, word), NULL))
        return;
    const char *kept = dc_arena_text(&l->catalog->names, word.text, word.length);
    l->failed |= !kept || !DC_PUSH(l->classes, kept);
    if (kept)
        dc_put_composed(l, &l->numbers, kept, 0);
}

/* Bytes of UTF-8 sort as Python sorts the characters, so the numbers are torchvision's. */
static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void number_classes(dc_labeller *l)
{
    if (l->classes->count)
        qsort(l->classes->at, l->classes->count, sizeof *l->classes->at, by_bytes);
    for (size_t i = 0; i < l->classes->count; i++)
        dc_put_composed(l, &l->numbers, l->classes->at[i], i);
}

static int64_t class_number(dc_labeller *l, dc_span word)
{
    size_t number = 0;
    dc_map_get(&l->numbers, dc_compose_word(l, word), &number);
    return (int64_t)number;
}

static void drop_unlabelled(dc_labeller *l, const char *which)
{
    dc_catalog *c = l->catalog;
    const char *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < c->samples.count; i++) {
        dc_pack_sample *sample = &c->samples.at[i];
        if (sample->labelled || sample->dropped)
            continue;
        if (!count++)
            first = dc_first_entry(c, sample)->name;
        sample->dropped = true;
    }
    if (first)
        warn(l, "samples %s are left out: %.300s (%zu in all)", which, first, count);
}

/* Folders */

/* An archive may hold hidden folders, which the walk of a folder would have passed over. */
static dc_span top_folder(const dc_pack_sample *sample)
{
    const char *slash = strchr(sample->key, '/');
    bool hidden = sample->key[0] == '.' || strstr(sample->key, "/.");
    return (dc_span){sample->key, slash && !hidden ? (size_t)(slash - sample->key) : 0};
}

bool dc_label_by_folder(dc_catalog *c, dc_classes *classes, dc_error *err)
{
    dc_labeller l = {.catalog = c, .classes = classes};

    for (size_t i = 0; i < c->samples.count; i++)
        if ((c->samples.at[i].labelled = top_folder(&c->samples.at[i]).length > 0))
            add_class(&l, top_folder(&c->samples.at[i]));
    size_t folders = classes->count ? c->folders.count : 0;
    for (size_t i = 0; i < folders; i++) /* so that sets agree, though one lacks a class */
        add_class(&l, dc_span_of(c->folders.at[i]));
    number_classes(&l);
    for (size_t i = 0; i < c->samples.count; i++)
        c->samples.at[i].label = class_number(&l, top_folder(&c->samples.at[i]));
    dc_map_free(&l.numbers);
    if (l.failed)
        return dc_fail_memory(err);
    if (!classes->count)
        return dc_fail(err, DC_INVALID,
                       "--label-by-folder found no folders: give the one that holds a folder for each class");
    if (classes->count == 1)
        warn(&l, "the only top folder is %.300s, so every label is 0", classes->at[0]);
    drop_unlabelled(&l, "in no folder or a hidden one");
    return true;
}

/* Tables */

/* "Dog", "dog" and "dog." are three classes, which is seldom what was meant. */
static void warn_of_likenesses(dc_labeller *l)
{
    dc_buffer *text = &l->catalog->text;
    dc_map plain = {0};
    size_t earlier;

    for (size_t i = 0; i < l->classes->count; i++) {
        dc_buffer_clear(text);
        dc_put_respelled(text, dc_span_of(l->classes->at[i]), DC_FOLDED);
        size_t length = 0;
        for (size_t at = 0; at < text->size; at++)
            if (!ispunct(text->data[at]) && !isspace(text->data[at]))
                text->data[length++] = text->data[at];
        text->size = length;
        if (text->size && dc_map_get(&plain, dc_buffer_text(text), &earlier)) {
            warn(l, "'%.100s' and '%.100s' are taken as two classes", l->classes->at[earlier],
                 l->classes->at[i]);
            break;
        }
        const char *kept = dc_arena_text(&l->table.arena, dc_buffer_text(text), text->size);
        l->failed |= !kept || !dc_map_put(&plain, kept, i);
    }
    dc_map_free(&plain);
}

/* Rows for absent files count towards the classes, so that one table numbers a training set and a test set
 * alike. */
static void survey_rows(dc_labeller *l)
{
    const dc_table_row *rows = l->table.rows.at, *word = NULL, *absent = NULL;
    size_t absences = 0;
    bool numbers = false;
    int64_t value;

    for (size_t i = 0; i < l->table.rows.count; i++) {
        dc_span label = dc_label_in_row(l, &rows[i]);
        if (dc_sample_of_row(l, &rows[i]) == DC_NO_SAMPLE) {
            if (dc_names_absent_file(l, i) && !absences++)
                absent = &rows[i];
        } else if (label.length) {
            numbers |= dc_parse_ratio(label, &(dc_ratio){0});
            word = word || dc_parse_whole(label, &value) ? word : &rows[i];
        }
    }
    for (size_t i = 0; word && i < l->table.rows.count; i++) {
        dc_span label = dc_label_in_row(l, &rows[i]);
        bool is_total = !numbers && dc_parse_ratio(label, &(dc_ratio){0});
        if (!label.length)
            continue;
        if (dc_sample_of_row(l, &rows[i]) != DC_NO_SAMPLE || (dc_names_absent_file(l, i) && !is_total))
            add_class(l, label);
    }
    number_classes(l);
    if (!numbers)
        warn_of_likenesses(l);
    if (word && numbers)
        warn(l,
             "line %" PRId64
             ": '%.100s' is not a whole number, so all labels are taken as words, and numbered afresh",
             word->line, dc_spell_word(l, dc_label_in_row(l, word)));
    if (l->guessed) {
        dc_span name = dc_name_in_row(l, &rows[l->first_match]);
        warn(l,
             "names are taken from column %zu and labels from column %zu, as in '%.*s' and '%.100s'; "
             "to choose the labels, head their column 'label'",
             l->name.place + 1, l->label.place + 1, (int)DC_MIN(name.length, 100), name.text,
             dc_spell_word(l, dc_label_in_row(l, &rows[l->first_match])));
    }
    if (absent)
        warn(l, "line %" PRId64 ": no member is named %.300s (%zu such in all)", absent->line,
             dc_spell_word(l, dc_name_in_row(l, absent)), absences);
}

static bool apply_row(dc_labeller *l, const dc_table_row *row, dc_error *err)
{
    size_t number = dc_sample_of_row(l, row);
    dc_span label = dc_label_in_row(l, row);
    int64_t value = 0;

    if (row->problem)
        return dc_fail(err, DC_INVALID, "%s", row->problem);
    if (number == DC_NO_SAMPLE)
        return true;
    dc_pack_sample *sample = &l->catalog->samples.at[number];
    if (l->classes->count)
        value = class_number(l, label);
    else
        dc_parse_whole(label, &value);
    const char *flaw = !label.length                                ? "the row has no label"
                       : dc_row_overflows(l, row)                   ? "the row has more cells than the header"
                       : sample->labelled && sample->label != value ? "an earlier row gives it another label"
                                                                    : NULL;
    if (flaw) {
        sample->dropped = true;
        return dc_fail(err, DC_INVALID, "%.300s: %s, so the sample is left out",
                       dc_spell_word(l, dc_name_in_row(l, row)), flaw);
    }
    sample->label = value;
    sample->labelled = true;
    return true;
}

bool dc_label_from_table(dc_catalog *c, const dc_input *table, dc_buffer *text, const dc_limits *limits,
                         dc_classes *classes, dc_error *err)
{
    dc_labeller l = {.catalog = c, .classes = classes, .file = table};

    bool ok = dc_read_label_table(&l, text, limits, err);
    if (ok) {
        survey_rows(&l);
        for (size_t i = 0; i < l.table.rows.count; i++) {
            if (apply_row(&l, &l.table.rows.at[i], err))
                continue;
            dc_error_prefix(err, "line %" PRId64, l.table.rows.at[i].line);
            c->on_problem(c->context, table, false, err);
        }
        drop_unlabelled(&l, "that it does not list");
    }
    dc_table_free(&l.table);
    dc_map_free(&l.samples);
    dc_map_free(&l.aliases);
    dc_map_free(&l.numbers);
    return l.failed ? dc_fail_memory(err) : ok;
}
