#include "select/timeline.h"

#include <stdlib.h>

#include "base/size.h"

/* No real timestamp comes near this, and below it sums of two cannot overflow. */
#define MAX_TICKS ((int64_t)1 << 61)

/* The ticks that `count` frames last at the stated rate. */
static int64_t periods(const dc_timeline *timeline, int64_t count)
{
    dc_ratio ticks = dc_ratio_div(dc_whole(count), dc_ratio_mul(timeline->fps, timeline->timebase));
    return DC_CLAMP(dc_ratio_round(ticks), count, MAX_TICKS);
}

bool dc_timeline_add(dc_timeline *timeline, int64_t pts, int64_t duration, bool key, dc_error *err)
{
    size_t index = timeline->frames.count;
    int64_t ticks = 0;
    bool new_clock = pts != DC_NO_TIMESTAMP && !timeline->timestamped; /* those before were counted from 0 */

    timeline->timestamped |= new_clock;
    if (pts != DC_NO_TIMESTAMP)
        timeline->anchor = index;
    else if (index) /* counted from the last real timestamp, so that rounding does not add up */
        pts = timeline->frames.at[timeline->anchor].pts +
              periods(timeline, (int64_t)(index - timeline->anchor));
    else
        pts = 0;
    if (!dc_in_range(pts, 1 - MAX_TICKS, MAX_TICKS - 1) || DC_MAX(timeline->end, duration) >= MAX_TICKS)
        return dc_fail(err, DC_DAMAGED, "frame %zu has an impossible timestamp", index);
    if (index) {
        const dc_frame_time *before = &timeline->frames.at[index - 1];
        ticks = pts >= before->pts && !new_clock ? before->ticks + (pts - before->pts) : timeline->end;
    }
    timeline->end = ticks + (duration > 0 ? duration : periods(timeline, 1));
    return DC_PUSH(&timeline->frames, (dc_frame_time){pts, ticks, key}) || dc_fail_memory(err);
}

void dc_timeline_free(dc_timeline *timeline)
{
    free(timeline->frames.at);
    *timeline = (dc_timeline){0};
}

int64_t dc_timeline_ticks(const dc_timeline *timeline, int64_t index)
{
    return index < dc_timeline_count(timeline) ? timeline->frames.at[index].ticks : timeline->end;
}

dc_ratio dc_timeline_seconds(const dc_timeline *timeline, int64_t index)
{
    return dc_ratio_mul(dc_whole(dc_timeline_ticks(timeline, index)), timeline->timebase);
}

/* How many frames start at or before `ticks`. */
static int64_t count_until(const dc_timeline *timeline, int64_t ticks)
{
    int64_t low = 0, high = dc_timeline_count(timeline);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (timeline->frames.at[middle].ticks <= ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t dc_timeline_frame_at(const dc_timeline *timeline, dc_ratio seconds)
{
    dc_ratio ticks = dc_ratio_div(dc_ratio_add(seconds, DC_TIME_SLACK), timeline->timebase);
    return count_until(timeline, dc_ratio_floor(ticks)) - 1;
}

int64_t dc_timeline_frame_from(const dc_timeline *timeline, dc_ratio seconds)
{
    dc_ratio ticks = dc_ratio_div(dc_ratio_sub(seconds, DC_TIME_SLACK), timeline->timebase);
    return count_until(timeline, dc_ratio_ceil(ticks) - 1);
}

dc_ratio dc_timeline_latest(const dc_timeline *timeline, int64_t index)
{
    return dc_ratio_add(dc_timeline_seconds(timeline, index), DC_TIME_SLACK);
}

dc_ratio dc_timeline_span(const dc_timeline *timeline, int64_t first, int64_t end)
{
    static const dc_ratio rounding = {2, 1000}; /* two rounded timestamps, and a duration that was cut down */
    dc_ratio measured =
        dc_ratio_sub(dc_timeline_seconds(timeline, end), dc_timeline_seconds(timeline, first));
    dc_ratio stated = dc_ratio_div(dc_whole(end - first), timeline->fps);
    return dc_ratio_compare(dc_ratio_abs(dc_ratio_sub(measured, stated)), rounding) < 0 ? stated : measured;
}
