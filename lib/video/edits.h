/* A video as its edit list shows it: a second timeline, whose frames are those of the media in another order.
 * To a reader, each cut is a seek. */
#pragma once

#include "container/track.h"
#include "select/timeline.h"

typedef struct {
    int32_t frame; /* of the media */
    int32_t run;   /* the first frame shown since the last cut */
} dc_shown_frame;

typedef struct {
    dc_timeline timeline;
    DC_VECTOR(dc_shown_frame) frames;
} dc_edited;

/* The track's own, unless that is too coarse for the edits. */
dc_ratio dc_edited_timebase(const dc_track *track);
/* From the media's complete timeline. */
bool dc_apply_edits(dc_edited *edited, const dc_track *track, const dc_timeline *media, dc_error *err);
void dc_edited_free(dc_edited *edited);
