/* Between labels.c, which numbers classes and labels the samples, and label_table.c, which makes sense of a
 * table. */
#pragma once

#include "base/map.h"
#include "base/parse.h"
#include "input/table.h"
#include "pack/labels.h"

#define DC_NO_SAMPLE SIZE_MAX

typedef struct {
    size_t place;
    const char *key; /* in JSON Lines, whose rows may have their values in any order */
} dc_label_column;

typedef struct {
    dc_catalog *catalog;
    dc_classes *classes;
    dc_map numbers; /* of the classes, by their composed spellings */
    bool failed;    /* memory ran out */

    const dc_input *file;
    dc_table table;
    dc_map samples;             /* by the names of their members, and by their keys */
    dc_map aliases;             /* the same by other names, in their composed spellings */
    const dc_table_row *header; /* NULL unless it says something about the columns */
    dc_label_column name, label;
    bool is_headed;     /* the header says where the labels are */
    bool guessed;       /* other columns might have been meant */
    size_t first_match; /* a row */
} dc_labeller;

/* The word as a string, valid until the catalog's text is next used. */
const char *dc_spell_word(dc_labeller *l, dc_span word);
/* The same, in the one spelling that all its equivalents share. */
const char *dc_compose_word(dc_labeller *l, dc_span word);
void dc_put_composed(dc_labeller *l, dc_map *map, const char *word, size_t value);

/* Fills in the table and its layout. It fails unless some row names a sample. */
bool dc_read_label_table(dc_labeller *l, dc_buffer *text, const dc_limits *limits, dc_error *err);
dc_span dc_name_in_row(const dc_labeller *l, const dc_table_row *row);
dc_span dc_label_in_row(const dc_labeller *l, const dc_table_row *row);
size_t dc_sample_of_row(dc_labeller *l, const dc_table_row *row);
/* Whether it has more cells than the header, as when a label has a comma and no quotes. */
bool dc_row_overflows(const dc_labeller *l, const dc_table_row *row);
/* Whether a row that names no member is about a file all the same, and is no title or header. */
bool dc_names_absent_file(const dc_labeller *l, size_t number);
