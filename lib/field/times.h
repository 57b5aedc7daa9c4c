/* The attributes that say which frames a record holds, and when they are shown. */
#pragma once

#include "record/record.h"
#include "select/timeline.h"

/* `frames` has an index for each element of `shape`. */
void dc_add_frame_times(dc_record *record, const char *field, const dc_timeline *timeline,
                        const int64_t *frames, const dc_shape *shape);

/* The same a frame at a time, for frames that are on no timeline. */
typedef struct {
    int64_t *index, *pts;
    double *seconds, *durations;
} dc_times_tensors;

bool dc_add_times(dc_record *record, const char *field, const dc_shape *shape, dc_ratio timebase,
                  dc_times_tensors *to);
/* `start` and `end` are in units of `unit` seconds. */
void dc_set_times(const dc_times_tensors *to, size_t place, int64_t index, int64_t pts, int64_t start,
                  int64_t end, dc_ratio unit);
