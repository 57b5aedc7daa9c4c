/* Inside a table's reader: text to rows of cells, once the separator is chosen. */
#pragma once

#include "input/table.h"

/* Replaces the table's rows. A separator of 0 is for JSON Lines, and a space splits each line at its last. */
bool dc_table_split(dc_table *table, dc_span text, char separator, size_t most_rows, const dc_limits *limits,
                    dc_error *err);
/* The first character that is in no comment, Markdown fence or empty line. */
const char *dc_past_remarks(dc_span text);
