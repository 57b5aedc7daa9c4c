#include "pack/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/unicode.h"
#include "pack/label_table.h"

typedef struct {
    dc_catalog *catalog;
    dc_classes *classes;
    const dc_input *file; /* of a table */
} labeller;

DC_PRINTF(2, 3) static void warn(const labeller *l, const char *format, ...)
{
    dc_error warning = {.fault = DC_INVALID};
    va_list args;

    va_start(args, format);
    vsnprintf(warning.text, sizeof warning.text, format, args);
    va_end(args);
    l->catalog->on_problem(l->catalog->context, l->file, true, &warning);
}

static void drop_unlabelled(const labeller *l, const char *which)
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
    labeller l = {c, classes, NULL};
    dc_pack_sample *end = c->samples.at + c->samples.count;
    bool has_folders = false;

    for (dc_pack_sample *sample = c->samples.at; sample < end; sample++) {
        if ((sample->labelled = top_folder(sample).length > 0))
            dc_classes_add(classes, top_folder(sample));
        has_folders |= sample->labelled;
    }
    if (!has_folders)
        return dc_fail(err, DC_INVALID,
                       "--label-by-folder found no folders: give the one that holds a folder for each class");
    for (size_t i = 0; i < c->folders.count; i++) /* so that sets agree, though one lacks a class */
        dc_classes_add(classes, dc_span_of(c->folders.at[i]));
    dc_classes_sort(classes);
    if (classes->failed)
        return dc_fail_memory(err);
    for (dc_pack_sample *sample = c->samples.at; sample < end; sample++) {
        if (!sample->labelled || dc_classes_number(classes, top_folder(sample), &sample->label, err))
            continue;
        sample->dropped = true;
        c->on_problem(c->context, dc_first_entry(c, sample)->input, false, err);
    }
    if (classes->count == 1)
        warn(&l, "the only top folder is %.300s, so every label is 0", classes->at[0]);
    drop_unlabelled(&l, "in no folder or a hidden one");
    return true;
}

/* Words */

/* "Dog", "dog" and "dog." are three classes, which is seldom what was meant. */
static void warn_of_likenesses(const labeller *l)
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
        l->classes->failed |= !dc_map_put_copy(&plain, &l->catalog->names, dc_buffer_text(text), i);
    }
    dc_map_free(&plain);
}

/* `word` is the first label that is no whole number. */
static void number_words(const labeller *l, const char *word, bool has_numbers)
{
    if (!word || l->classes->is_fixed)
        return;
    dc_classes_sort(l->classes);
    if (has_numbers)
        warn(l, "'%.100s' is not a whole number, so all labels are taken as words, and numbered afresh",
             word);
    else
        warn_of_likenesses(l);
}

static bool read_label(dc_classes *classes, const char *label, int64_t *value, dc_error *err)
{
    bool takes_numbers = classes->is_fixed ? !classes->has_numbers : !classes->count;

    if (takes_numbers && dc_parse_whole(dc_span_of(label), value))
        return true;
    return dc_classes_number(classes, dc_span_of(label), value, err);
}

static bool is_number(const char *label)
{
    return dc_parse_ratio(dc_span_of(label), &(dc_ratio){0});
}

/* Manifests */

bool dc_label_from_rows(dc_catalog *c, dc_classes *classes, dc_error *err)
{
    const dc_input *first = c->inputs->list.at, *end = first + c->inputs->list.count;
    const char *word = NULL;
    bool has_numbers = false;

    for (const dc_input *input = first; input < end; input++) {
        if (!input->row || !input->row->label)
            continue;
        has_numbers |= input->row->label_is_int;
        word = word || input->row->label_is_int ? word : input->row->label;
    }
    for (const dc_input *input = first; word && input < end; input++)
        if (input->row && input->row->label)
            dc_classes_add(classes, dc_span_of(input->row->label));
    number_words(&(labeller){c, classes, NULL}, word, has_numbers);
    for (dc_pack_sample *sample = c->samples.at; sample < c->samples.at + c->samples.count; sample++) {
        const dc_row *row = dc_first_entry(c, sample)->input->row;
        sample->labelled = row && row->label;
        if (sample->labelled)
            sample->label = row->label_value;
        if (sample->labelled && word &&
            !dc_classes_number(classes, dc_span_of(row->label), &sample->label, err))
            return dc_fail_memory(err); /* every word has a number */
    }
    return !classes->failed || dc_fail_memory(err);
}

/* Tables */

/* Rows for absent files count towards the classes, so that one table numbers a training set and a test set
 * alike. */
static void survey_rows(const labeller *l, const dc_label_row *rows, size_t count)
{
    const dc_label_row *absent = NULL;
    const char *word = NULL;
    size_t absences = 0;
    bool has_numbers = false;

    for (const dc_label_row *row = rows; row < rows + count; row++) {
        if (row->problem || !*row->label)
            continue;
        if (row->sample == DC_NO_SAMPLE) {
            absent = absences++ ? absent : row;
            continue;
        }
        has_numbers |= is_number(row->label);
        if (!word && !dc_parse_whole(dc_span_of(row->label), &(int64_t){0}))
            word = row->label;
    }
    for (const dc_label_row *row = rows; word && row < rows + count; row++) {
        bool is_total = row->sample == DC_NO_SAMPLE && !has_numbers && is_number(row->label);
        if (*row->label && !row->problem && !is_total)
            dc_classes_add(l->classes, dc_span_of(row->label));
    }
    number_words(l, word, has_numbers);
    if (absent)
        warn(l, "line %" PRId64 ": no member is named %.300s (%zu such in all)", absent->line, absent->name,
             absences);
}

static bool apply_row(const labeller *l, const dc_label_row *row, dc_pack_sample *sample, dc_error *err)
{
    int64_t value = 0;

    if (row->problem)
        return dc_fail(err, DC_INVALID, "%s", row->problem);
    if (!sample)
        return true;
    if (!*row->label)
        return dc_fail(err, DC_INVALID, "the row has no label, so the sample is left out");
    if (!read_label(l->classes, row->label, &value, err))
        return false;
    if (sample->labelled && sample->label != value)
        return dc_fail(err, DC_INVALID, "an earlier row gives it another label, so the sample is left out");
    sample->label = value;
    return sample->labelled = true;
}

bool dc_label_from_table(dc_catalog *c, const dc_input *table, dc_span text, const dc_limits *limits,
                         dc_classes *classes, dc_error *err)
{
    labeller l = {c, classes, table};
    dc_label_table labels = {.catalog = c};
    bool ok = dc_label_table_read(&labels, text, limits, err);

    if (ok)
        survey_rows(&l, labels.rows.at, labels.rows.count);
    for (size_t i = 0; ok && i < labels.rows.count; i++) {
        const dc_label_row *row = &labels.rows.at[i];
        dc_pack_sample *sample = row->sample == DC_NO_SAMPLE ? NULL : &c->samples.at[row->sample];
        if (apply_row(&l, row, sample, err))
            continue;
        if (row->sample != DC_NO_SAMPLE) {
            c->samples.at[row->sample].dropped = true;
            dc_error_prefix(err, "%.300s", row->name);
        }
        dc_error_prefix(err, "line %" PRId64, row->line);
        c->on_problem(c->context, table, false, err);
    }
    if (ok)
        drop_unlabelled(&l, "that it does not list");
    dc_label_table_free(&labels);
    return classes->failed ? dc_fail_memory(err) : ok;
}
