/* Labels for a catalog's samples. A sample that gets none is dropped, with a warning that counts them. */
#pragma once

#include "pack/catalog.h"

/* The words that labels stand for, in sorted order and in the catalog's memory. None if they were numbers. */
typedef DC_VECTOR(const char *) dc_classes;

/* `text` is the table's file, and `table` names it in complaints. Matching nothing is a failure. */
bool dc_label_from_table(dc_catalog *catalog, const dc_input *table, dc_buffer *text, const dc_limits *limits,
                         dc_classes *classes, dc_error *err);
bool dc_label_by_folder(dc_catalog *catalog, dc_classes *classes, dc_error *err);
