/* Records as text. */
#pragma once

#include "base/limits.h"
#include "record/record.h"

/* The listing shows the first values of tensors up to this size, and needs no data of larger ones. */
#define DC_LIST_DATA_BYTES (64 * DC_KIB)

/* For people: the key, then a row for each tensor. */
void dc_record_put_list(const dc_record *record, dc_buffer *out);

/* One line of strict JSON. */
bool dc_record_put_json(const dc_record *record, const dc_limits *limits, dc_buffer *out, dc_error *err);

/* Tab-separated rows, one for each tensor of numbers. */
#define DC_STATS_HEADER "key\ttensor\tdtype\tshape\tmin\tmax\tmean\tstd\tnonfinite\n"
void dc_record_put_stats(const dc_record *record, dc_buffer *out);
