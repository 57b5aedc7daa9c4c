/* The facts that say which frames a record holds, and when they are shown. */
#ifndef DC_FIELD_TIMES_H
#define DC_FIELD_TIMES_H

#include "record/record.h"
#include "select/timeline.h"

#define DC_TIME_BYTES 32 /* for each frame */

/* `frames` has an index for each element of `shape`. */
void dc_add_frame_times(dc_record *record, const char *field, const dc_timeline *timeline,
                        const int64_t *frames, const dc_shape *shape);

#endif
