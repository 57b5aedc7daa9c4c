/* Filling records whose frames may come in any order. */
#pragma once

#include "extract/media.h"

typedef struct {
    int64_t frame;
    dc_destination to;
} dc_want;

/* Settles the views, for a video whose frames are chosen and will be gathered. */
bool dc_gather_begin(dc_media *media, dc_error *err);

/* Decodes each wanted frame once, in the video's order, and converts it to its places. The work is split at
 * keyframes into jobs, so whatever the result, the records must now be emitted rather than discarded.
 * `record` is the number of the first of them. */
bool dc_gather(dc_job *job, dc_media *media, size_t record, dc_want *wants, size_t count, dc_error *err);
/* The same for one record that has all the chosen frames, and its copies. `here` keeps it to this job, so
 * that a failure is the caller's to report. */
bool dc_gather_all(dc_job *job, dc_media *media, const dc_slots *slots, bool here, dc_error *err);
