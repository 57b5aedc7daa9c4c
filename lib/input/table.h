/* A UTF-8 table as people and spreadsheets save one: CSV with commas, semicolons or tabs, or JSON Lines. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/limits.h"
#include "base/locator.h"

typedef struct {
    const char *name; /* its column's, as written; NULL in a table without a header */
    const char *text; /* for JSON: a string's characters, "" for null, and anything else as written */
    const char *json; /* the value as written, in JSON Lines; else NULL */
} dc_cell;

typedef struct {
    int64_t line; /* where it starts, from 1 */
    const dc_cell *cells;
    size_t count;
    const char *problem; /* if it cannot be used */
} dc_table_row;

typedef struct {
    DC_VECTOR(dc_table_row) rows; /* without the header, anything above it, or empty rows */
    char separator;               /* 0 for JSON Lines */
    dc_arena arena;
} dc_table;

/* The header is the first row with a cell named `column`, in any case; the separator is the one that finds
 * it. On failure the table is empty. */
bool dc_table_read(dc_table *table, dc_locator locator, const char *column, const dc_limits *limits,
                   dc_error *err);
/* Every row of a file's contents, with no header. A space as the separator splits each line at its last. */
bool dc_table_split(dc_table *table, dc_buffer *file, char separator, const dc_limits *limits, dc_error *err);
void dc_table_free(dc_table *table);

/* By its column's name, in any case; or NULL. */
const dc_cell *dc_table_cell(const dc_table_row *row, const char *name);
