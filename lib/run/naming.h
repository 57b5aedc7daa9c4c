/* What inputs and records give to the patterns in -o. */
#pragma once

#include "input/inputs.h"
#include "io/pattern.h"
#include "record/record.h"

dc_naming dc_input_naming(const dc_input *input);
/* For one picture of a field; or if that is NULL, for the record's first frame or else its audio. The text is
 * in the record's memory. */
bool dc_record_naming(dc_record *record, const char *field, size_t picture, dc_naming *naming, dc_error *err);

/* For --skip-existing: marks the inputs whose files are there. */
bool dc_mark_done(dc_inputs *inputs, const char *output, dc_error *err);
