/* Records to bytes. */
#ifndef DC_RECORD_WRITE_H
#define DC_RECORD_WRITE_H

#include "base/limits.h"
#include "record/record.h"

/* Makes the header. The names, shapes and metadata are then fixed; the data can still be filled in. */
bool dc_record_seal(dc_record *record, const dc_limits *limits, dc_error *err);
/* Writes a sealed record, straight from its tensors' memory. */
bool dc_record_write(const dc_record *record, int fd, dc_error *err);

#endif
