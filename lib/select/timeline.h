/* When each frame of a video is shown. */
#pragma once

#include "base/buffer.h"
#include "base/ratio.h"

#define DC_NO_TIMESTAMP INT64_MIN
#define DC_TIME_BYTES 32 /* that a record holds for each frame: index, pts, seconds and duration */

typedef struct {
    int64_t pts;   /* the stream's own, or one that the frame rate supplied */
    int64_t ticks; /* since the first frame; never less than the frame before's */
    bool key;
} dc_frame_time;

/* Where a frame or some audio is stored. */
typedef struct {
    int64_t dts;    /* may be DC_NO_TIMESTAMP */
    int64_t offset; /* in the file; -1 if it is unknown */
    int64_t bytes;
} dc_packet_place;

/* It grows a frame at a time, in the order shown. Until it is complete, its last duration is a guess. */
typedef struct {
    dc_ratio timebase; /* seconds in a tick */
    dc_ratio fps;      /* as the stream states it */
    DC_VECTOR(dc_frame_time) frames;
    int64_t end; /* ticks */
    bool complete;
    bool timestamped; /* some frame has had a timestamp of its own */
    size_t anchor;    /* the latest frame that had a timestamp of its own */
} dc_timeline;

/* `pts` may be DC_NO_TIMESTAMP and `duration` 0. */
bool dc_timeline_add(dc_timeline *timeline, int64_t pts, int64_t duration, bool key, dc_error *err);
void dc_timeline_free(dc_timeline *timeline);

static inline int64_t dc_timeline_count(const dc_timeline *timeline)
{
    return (int64_t)timeline->frames.count;
}

/* When a frame starts; for the frame after the last, when the video ends. */
int64_t dc_timeline_ticks(const dc_timeline *timeline, int64_t index);
dc_ratio dc_timeline_seconds(const dc_timeline *timeline, int64_t index);

/* In the next three, a frame within half a millisecond of the time counts as exactly on it, since Matroska
 * and FLV round timestamps to milliseconds. */
#define DC_TIME_SLACK ((dc_ratio){1, 2000})

/* The last frame whose time is not after `seconds`, which is not negative. */
int64_t dc_timeline_frame_at(const dc_timeline *timeline, dc_ratio seconds);
/* The first frame of a range that starts at `seconds`, which is also the frame after one that ends there. */
int64_t dc_timeline_frame_from(const dc_timeline *timeline, dc_ratio seconds);
/* The latest start of a range that holds this frame. */
dc_ratio dc_timeline_latest(const dc_timeline *timeline, int64_t index);

/* How long frames `first` to `end` - 1 last. If they keep to the stated rate but for rounding, it is exactly
 * their count over that rate. */
dc_ratio dc_timeline_span(const dc_timeline *timeline, int64_t first, int64_t end);
