#include "audio/clock.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

#define LONGEST_OVERLAP 0.5 /* seconds */
#define FURTHEST 0x1p52     /* samples; any timestamp beyond is nonsense, and must not overflow */

int64_t dc_clock_read(const dc_clock *clock, int64_t pts)
{
    double samples = ((double)pts - (double)clock->anchor_pts) * (double)clock->timebase.num * clock->rate /
                     (double)clock->timebase.den;
    return clock->anchor + llrint(DC_CLAMP(samples, -FURTHEST, FURTHEST));
}

bool dc_clock_restarts(double seconds_late)
{
    return seconds_late < -LONGEST_OVERLAP;
}

/* After a join the video carries on from its last frame, and the audio keeps its place beside the video. */
static void restart(dc_clock *clock, int64_t pts)
{
    const dc_timeline *video = clock->video;

    clock->anchor_pts = pts;
    clock->anchor = clock->next;
    while (video && video->complete && ++clock->video_frame < video->frames.count) {
        const dc_frame_time *frame = &video->frames.at[clock->video_frame];
        if (frame->pts >= frame[-1].pts)
            continue;
        dc_ratio shift = dc_ratio_mul(dc_whole(frame->ticks - frame->pts), video->timebase);
        dc_ratio seconds = dc_ratio_add(dc_ratio_mul(dc_whole(pts), clock->timebase), shift);
        clock->anchor = llrint(DC_CLAMP(dc_ratio_value(seconds) * clock->rate, -FURTHEST, FURTHEST));
        return;
    }
}

int64_t dc_clock_place(dc_clock *clock, int64_t pts, int64_t samples)
{
    int64_t start = clock->next;
    if (pts != DC_NO_TIMESTAMP && clock->slack >= 0) {
        if (dc_clock_restarts((double)(dc_clock_read(clock, pts) - start) / clock->rate))
            restart(clock, pts);
        int64_t timestamped = dc_clock_read(clock, pts);
        start = llabs(timestamped - start) > clock->slack ? timestamped : start;
    }
    clock->next = start + samples;
    return start;
}
