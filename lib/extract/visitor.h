/* The one way through a video's frames: a visitor fetches those that were chosen, by the index or in one
 * pass, and hands each to its consumer. */
#pragma once

#include "extract/media.h"

/* The first member of a consumer's own struct. Zeroed to begin with, but for the first three. */
typedef struct dc_visitor dc_visitor;
struct dc_visitor {
    dc_job *job;
    dc_media *media;
    /* The frame lasts until this returns, unless it is kept with dc_frame_keep. */
    bool (*consume)(dc_visitor *visitor, const dc_frame *frame, dc_error *err);
    dc_pick pick; /* that frame's number; and in one pass, its chunk */
    size_t done;  /* frames consumed */
    dc_reader *reader;
};

/* `count` frames of an indexed video. The list goes on to `horizon` with those that will be asked for next.
 * The visitor keeps its decoder from call to call, until it is ended. */
bool dc_visit_indexed(dc_visitor *visitor, const int64_t *frames, size_t count, size_t horizon,
                      dc_error *err);
void dc_visitor_end(dc_visitor *visitor);

/* One pass of the decoder, which settles the views at the first frame. Without a picker, every frame. */
bool dc_visit_streamed(dc_visitor *visitor, dc_picker *picker, dc_error *err);

/* To divide an indexed video's rising frames among jobs: how many of them reach up to a keyframe, and cost at
 * least this much to decode. */
size_t dc_frames_for_job(const dc_media *media, const int64_t *frames, size_t count, size_t least_cost);
