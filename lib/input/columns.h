/* Which column of a table has which meaning. A column is given as a heading, a number from 1, or a template
 * of those in braces. */
#pragma once

#include "input/table.h"

typedef enum { DC_PATH, DC_START, DC_END, DC_DURATION, DC_KEY, DC_LABEL, DC_TEXT, DC_BOX, DC_ROLES } dc_role;

extern const char *const dc_role_names[];

typedef struct {
    const char *of[DC_ROLES]; /* NULL if it was not named, and "" if none is */
} dc_columns;

/* Takes NAME=COLUMN. */
bool dc_columns_set(dc_columns *columns, const char *text, dc_error *err);
bool dc_columns_are_given(const dc_columns *columns);
/* What finds their header: a heading of theirs, kept in `memory`, or else `usual`. If all go by number, there
 * is none. */
dc_table_request dc_columns_request(const dc_columns *columns, const char *usual, dc_buffer *memory);
/* Fails, with a list of the table's columns, if one that was named is not there. */
bool dc_columns_check(const dc_columns *columns, const dc_table *table, dc_error *err);

bool dc_is_template(const char *column);
/* NULL if the row has none, or for a template. `column` may be NULL. */
const dc_cell *dc_column_cell(const dc_table_row *row, const char *column);
/* Appends the cell or the template's result. A template fails where a cell of its own is missing or empty. */
bool dc_column_put(dc_buffer *out, const dc_table_row *row, const char *column, dc_error *err);
