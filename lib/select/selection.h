/* vread's choice of frames: a pure function of the timeline, which may still be growing. */
#pragma once

#include "select/timeline.h"

#define DC_OPEN INT64_MIN /* a bound that was left out */

/* Half-open, in seconds. Either end may be not given. */
typedef struct {
    dc_ratio start, end;
} dc_window;

/* Inclusive, in units of `timebase` or else of the stream's own. */
typedef struct {
    bool given;
    int64_t first, last;
    dc_ratio timebase;
} dc_pts_range;

/* As in Python. A step of 0 is the single index `start`. */
typedef struct {
    int64_t start, stop, step;
} dc_slice;

typedef DC_VECTOR(dc_slice) dc_slices;
typedef DC_VECTOR(dc_ratio) dc_times;

/* Frames to a record: a count, a length of time, or with neither, all. */
typedef struct {
    int64_t frames;
    dc_ratio seconds;
} dc_chunking;

typedef struct {
    dc_window window;
    dc_pts_range pts;
    dc_slices index;
    dc_times at;
    dc_ratio fps;
    bool keyframes;
    dc_chunking chunk;
    /* For the times of `at` and `fps` */
    bool nearest;
    dc_ratio tolerance;
} dc_selection;

bool dc_window_is_given(const dc_window *window); /* either end */
bool dc_window_check(const dc_window *window, dc_error *err);
/* The frames *first to *end - 1 that start inside the window. */
void dc_window_frames(const dc_window *window, const dc_timeline *timeline, int64_t *first, int64_t *end);

bool dc_selection_check(const dc_selection *selection, dc_error *err);
/* Whether it never goes back and needs no count of the frames, so that one pass over a pipe serves it. */
bool dc_selection_is_forward(const dc_selection *selection);
/* Whether it is forward and wants nothing from `seconds` on, in a video of `fps`. */
bool dc_selection_ends_by(const dc_selection *selection, dc_ratio seconds, dc_ratio fps);

typedef struct {
    int64_t frame;
    int64_t chunk; /* a record ends where this changes */
} dc_pick;

typedef enum {
    DC_PICKED,
    DC_PICK_LATER, /* ask again when the timeline has grown */
    DC_PICKS_OVER,
    DC_PICK_FAILED,
} dc_picking;

typedef struct {
    const dc_selection *selection; /* these two are the caller's, and the rest start at zero */
    const dc_timeline *timeline;

    size_t item;
    int64_t step, count;
    bool past_end; /* a time that was asked for lies after the video, and got its last frame */
} dc_picker;

/* The next frame in output order. While the timeline grows, its last frame is never picked. */
dc_picking dc_pick_next(dc_picker *picker, dc_pick *pick, dc_error *err);
