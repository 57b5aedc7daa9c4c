#include "video/rate.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"

#define MOST_LIKELY_FPS 240
#define LEAST_INTERVALS 8 /* that can tell against a likely rate */
#define ROUNDING 0.001    /* seconds, as Matroska's and FLV's timestamps are */
#define TOLERANCE 0.02

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t interval_after(const dc_timeline *timeline, size_t frame)
{
    return timeline->frames.at[frame + 1].ticks - timeline->frames.at[frame].ticks;
}

/* Whether the period is neither the mean interval nor within the usual ones, so that a rate that varies may
 * be stated either way. */
static bool is_contradicted(const dc_timeline *timeline)
{
    double tick = dc_ratio_value(timeline->timebase), period = 1 / dc_ratio_value(timeline->fps);
    double slack = fmax(ROUNDING, TOLERANCE * period);
    size_t count = timeline->frames.count - 1, shorter = 0, longer = 0;

    for (size_t i = 0; i < count; i++) {
        double excess = (double)interval_after(timeline, i) * tick - period;
        shorter += excess < -slack;
        longer += excess > slack;
    }
    double mean = (double)timeline->frames.at[count].ticks * tick / (double)count;
    return 10 * DC_MAX(shorter, longer) > 9 * count && fabs(mean - period) > slack;
}

/* A whole rate or one of NTSC's, if rounding can account for the difference. */
static dc_ratio plainest_rate(double frames, double seconds)
{
    double fps = frames / seconds;
    dc_ratio rates[] = {dc_whole(llrint(fps)), dc_ratio_of((dc_wide)1000 * llrint(fps * 1.001), 1001)};

    for (size_t i = 0; i < DC_COUNT(rates); i++)
        if (rates[i].num && fabs(frames / dc_ratio_value(rates[i]) - seconds) < ROUNDING)
            return rates[i];
    return dc_ratio_of(DC_MAX(llrint(fps * 1000), 1), 1000);
}

/* From the intervals near the median, since gaps and repeats say nothing of the rate. */
static void measure(int64_t *intervals, size_t count, dc_ratio timebase, dc_ratio *fps)
{
    double frames = 0, ticks = 0;

    qsort(intervals, count, sizeof *intervals, by_value);
    int64_t median = intervals[count / 2];
    for (size_t i = 0; i < count; i++) {
        bool is_usual = dc_in_range(intervals[i], median / 2, (dc_wide)median * 7 / 4);
        frames += is_usual;
        ticks += is_usual ? (double)intervals[i] : 0;
    }
    if (median > 0)
        *fps = plainest_rate(frames, ticks * dc_ratio_value(timebase));
}

dc_ratio dc_opening_rate(dc_demuxer *demuxer)
{
    const dc_track *track = demuxer->track;
    dc_ratio fps = track->fps, measured = fps;
    int64_t times[DC_MOST_AHEAD];
    int count = 0;

    /* An index gives a true mean, and joins are found by a few packets that are read ahead. */
    if (dc_ratio_floor(fps) <= MOST_LIKELY_FPS || dc_track_has(track, DC_EXACT_INDEX | DC_VAGUE_LOSSES))
        return fps;
    for (const AVPacket *packet; (packet = dc_demux_peek(demuxer, count)); count++) {
        times[count] = dc_track_has(track, DC_DTS_ONLY) ? packet->dts : packet->pts;
        if (!dc_in_range(times[count], INT64_MIN / 2, INT64_MAX / 2))
            return fps;
    }
    if (count < 2)
        return fps;
    qsort(times, (size_t)count, sizeof *times, by_value);
    for (int i = 0; i + 1 < count; i++)
        times[i] = times[i + 1] - times[i];
    measure(times, (size_t)count - 1, track->timebase, &measured);
    return dc_ratio_value(measured) < 0.75 * dc_ratio_value(fps) ? measured : fps;
}

static bool remeasure(dc_timeline *timeline, dc_error *err)
{
    size_t count = timeline->frames.count - 1;
    int64_t *intervals = dc_alloc(count * sizeof *intervals, err);

    if (!intervals)
        return false;
    for (size_t i = 0; i < count; i++)
        intervals[i] = interval_after(timeline, i);
    measure(intervals, count, timeline->timebase, &timeline->fps);
    free(intervals);
    return true;
}

static dc_ratio period_in_ticks(dc_ratio fps, dc_ratio timebase)
{
    return dc_ratio_div(dc_whole(1), dc_ratio_mul(fps, timebase));
}

bool dc_complete_timeline(dc_timeline *timeline, const dc_track *track, dc_error *err)
{
    bool is_true_mean = dc_track_has(track, DC_EXACT_INDEX) && !track->edits.count;

    timeline->complete = true;
    if (timeline->frames.count < 2 || is_true_mean)
        return true;
    bool is_wrong = timeline->frames.count > LEAST_INTERVALS && is_contradicted(timeline);
    if (is_wrong && !remeasure(timeline, err))
        return false;
    if (!dc_ratio_compare(timeline->fps, track->fps))
        return true;
    /* A duration that only repeats the stated rate is as wrong as that. */
    int64_t start = timeline->frames.at[timeline->frames.count - 1].ticks;
    dc_ratio stated = period_in_ticks(track->fps, timeline->timebase);
    if (dc_in_range(timeline->end - start, dc_ratio_floor(stated), dc_ratio_ceil(stated)))
        timeline->end = start + DC_CLAMP(dc_ratio_round(period_in_ticks(timeline->fps, timeline->timebase)),
                                         1, INT32_MAX);
    return true;
}
