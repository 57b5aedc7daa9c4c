/* A UTF-8 table as people and spreadsheets save one: CSV with commas, semicolons, tabs, bars or a last space,
 * or JSON Lines. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/limits.h"
#include "base/locator.h"
#include "base/parse.h"

typedef struct {
    const char *name; /* its column's, as written; its number in a table without a header */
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
    dc_table_row header;          /* a cell with the name of each column that any row has */
    char separator;               /* 0 for JSON Lines */
    dc_arena arena;
} dc_table;

/* A file's text, checked and without a byte order mark. */
typedef struct {
    dc_span text;
    bool is_pipe;
    dc_buffer bytes; /* the caller frees it, even after a failure */
} dc_table_file;

/* It may be gzipped. */
bool dc_table_load(dc_table_file *file, dc_locator locator, const dc_limits *limits, dc_error *err);

typedef struct {
    /* The header is the first row with a cell named as one of these lines, in any case, and the separator is
     * the one that finds it. If there is no such row, the fault is DC_ABSENT. */
    const char *headings;
    /* Without those there is no header. The separator is then the one that gives most rows the same number of
     * cells, and at least this many; counting only rows that fit, if that is given. */
    size_t least_columns;
    bool (*fits)(void *context, const dc_table_row *row);
    void *context;
} dc_table_request;

/* On failure the table is empty. */
bool dc_table_parse(dc_table *table, dc_span text, const dc_table_request *request, const dc_limits *limits,
                    dc_error *err);
void dc_table_free(dc_table *table);

/* By its column's name, in any case; or NULL. */
const dc_cell *dc_table_find(const dc_table_row *row, dc_span name);
/* The first of these lines that names a column, as the table spells it; or NULL. */
const char *dc_table_heading(const dc_table *table, const char *headings);
void dc_table_put_columns(const dc_table_row *header, dc_buffer *out); /* the cells, for a message */

/* A line with its end, which may be any of the three kinds. */
bool dc_next_line(dc_span *rest, dc_span *line);
