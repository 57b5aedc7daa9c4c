/* Stacking records on a new leading axis. */
#pragma once

#include "base/limits.h"
#include "record/padding.h"

/* Whether `record` has the fields of a batch that starts with `first`. Give it as both to ask whether it can
 * start a batch. */
bool dc_batch_accepts(const dc_record *first, const dc_record *record, const dc_limits *limits,
                      dc_error *err);

/* Whether such a record has its shapes and types too. If the batch `pads`, the numbers of axes must do. */
bool dc_batch_fits(const dc_record *first, const dc_record *record, bool pads, dc_error *err);

/* Fills the empty `batch` from records that fit. Its tensors point into the members, which must
 * outlast it. */
bool dc_batch_stack(dc_record *batch, const dc_record *const *members, size_t count,
                    const dc_padding *padding, dc_error *err);
