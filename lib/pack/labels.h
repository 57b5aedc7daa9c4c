/* Labels for a catalog's samples. A sample that gets none is dropped, with a warning that counts them. The
 * classes stay empty if the labels were numbers. */
#pragma once

#include "pack/catalog.h"

/* `table` names the file in complaints. Matching nothing is a failure. */
bool dc_label_from_table(dc_catalog *catalog, const dc_input *table, dc_span text, const dc_limits *limits,
                         dc_classes *classes, dc_error *err);
bool dc_label_by_folder(dc_catalog *catalog, dc_classes *classes, dc_error *err);
/* From a manifest's rows. A row without a label keeps its sample. */
bool dc_label_from_rows(dc_catalog *catalog, dc_classes *classes, dc_error *err);
