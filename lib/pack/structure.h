/* A field that was decoded from npz, tenbin, MessagePack, CBOR, a pickle or torch's format, in that format
 * again. */
#pragma once

#include "field/tree.h"

/* `field` is JSON with its lifted tensors, or a bare array. False if the format cannot hold it, or memory ran
 * out; `out` then holds nothing of use. */
bool dc_put_structure(const dc_record *record, const dc_tensor *field, dc_tree_format format,
                      const dc_limits *limits, dc_buffer *out);
