/* Where an audio stream's packets belong, in samples from time zero.
 *
 * Samples are counted, since timestamps are rounded and jitter. Where the count and the timestamps come
 * apart, the timestamps win: that is a gap or an overlap, or drift that has added up. */
#pragma once

#include "select/timeline.h"

#define DC_AUDIO_SLACK 0.010 /* seconds by which a timestamp may miss */

typedef struct {
    int rate;
    dc_ratio timebase;
    int64_t slack;            /* samples; negative if the timestamps are only ever a count themselves */
    const dc_timeline *video; /* whose restarts it follows, if that is complete */

    int64_t anchor_pts, anchor; /* one timestamp, and its sample */
    int64_t next;
    size_t video_frame; /* at the last restart */
} dc_clock;

/* The sample that a timestamp names. */
int64_t dc_clock_read(const dc_clock *clock, int64_t pts);
/* The first sample of the next packet. `pts` may be DC_NO_TIMESTAMP. */
int64_t dc_clock_place(dc_clock *clock, int64_t pts, int64_t samples);
/* Whether a timestamp that far from where it was due starts the timestamps afresh, rather than overlapping.
 */
bool dc_clock_restarts(double seconds_late);
