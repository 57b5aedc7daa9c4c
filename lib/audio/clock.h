/* Where an audio stream's packets belong, in samples from time zero.
 *
 * Samples are counted, since timestamps are rounded and jitter. Where the timestamps part from the count and
 * those after them stay apart, they win: that is a gap or an overlap, or drift that has added up. */
#pragma once

#include "select/timeline.h"

#define DC_AUDIO_SLACK 0.010 /* seconds by which a timestamp may miss */

/* A packet that waits for its place. */
typedef struct {
    int64_t pts;         /* may be DC_NO_TIMESTAMP */
    int32_t count, kept; /* its samples, and those before its padding */
    int32_t rate;
    bool hidden;          /* by an edit list */
    bool is_only_counted; /* so its timestamp says nothing new */
} dc_timing;

typedef DC_VECTOR(dc_timing) dc_timing_queue;

/* A packet's samples run from `start`. `from` to `to` are heard: not priming, padding or overlap. All count
 * from time zero at the packet's own rate. */
typedef struct {
    int64_t start, from, to;
    int32_t count, rate;
} dc_placement;

typedef struct {
    dc_ratio timebase;
    int least_slack;          /* samples, where that is more than DC_AUDIO_SLACK */
    bool never_overlaps;      /* timestamps that fall behind drop no sample */
    const dc_timeline *video; /* whose restarts it follows, if that is complete */

    int rate;                   /* of the latest packet, at which these count */
    int64_t anchor_pts, anchor; /* one timestamp, and its sample */
    int64_t next;
    int64_t reach; /* the end of what has been heard */
    bool has_begun;
    double wander;      /* seconds: the most by which timestamps have gone and come back */
    size_t video_frame; /* at the last restart */
} dc_clock;

/* The nearest sample at another rate. */
int64_t dc_sample_at_rate(int64_t sample, int rate, int new_rate);
/* The sample that a timestamp names. */
int64_t dc_clock_read(const dc_clock *clock, int64_t pts);
/* Places the first packet and takes it from the queue. False if there is none, or if more must be queued to
 * judge its timestamp, which is never so once the stream `has_ended`. */
bool dc_clock_place(dc_clock *clock, dc_timing_queue *queue, bool has_ended, dc_placement *place);
/* Whether a timestamp that far from where it was due starts the timestamps afresh, rather than overlapping.
 */
bool dc_clock_restarts(double seconds_late);
