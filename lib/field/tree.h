/* Structured data as a record's field. */
#pragma once

#include "base/limits.h"
#include "record/record.h"

typedef enum { DC_NPY, DC_NPZ, DC_TENBIN, DC_MSGPACK, DC_CBOR, DC_PICKLE, DC_PTH } dc_tree_format;

/* A bare array becomes a field of the kind "array". Anything else becomes "json", in which {"$tensor": NAME}
 * stands for each array and byte string. NAME is the field, a colon, and the keys and positions that lead
 * there, joined by slashes; if the record has that name already, ~2 or a later number is added.
 *
 * The record owns all that is added, and on failure holds what it held before. DC_UNSUPPORTED means that the
 * bytes may be audio, but hold something other than plain data. */
bool dc_add_tree(dc_record *record, const char *field, dc_tree_format format, const uint8_t *bytes,
                 size_t size, const dc_limits *limits, dc_error *err);
