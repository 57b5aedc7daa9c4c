/* Choosing fields by name. A field is the tensor of that name and everything named `FIELD:attribute`. */
#pragma once

#include "record/record.h"

/* Keeps the comma-separated `fields`, and the metadata that belongs to no field. Each must be there. */
bool dc_record_select(dc_record *record, const char *fields, dc_error *err);

/* The tensor that stands for a record: the one named `field`, or if that is NULL the only one which is not a
 * attribute of another. */
const dc_tensor *dc_record_main_tensor(const dc_record *record, const char *field, dc_error *err);

/* Whether `name` is `FIELD:attribute` for a field that has a tensor in the record. */
bool dc_record_is_attribute(const dc_record *record, const char *name);
