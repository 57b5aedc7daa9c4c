#include "audio/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define LONGEST_OVERLAP 0.5 /* seconds */
#define STEADY_SECONDS 1.0  /* for which timestamps that keep a jump exactly prove it */
#define JUDGED_SECONDS 3.0  /* within which others must come back */
#define MOST_JUDGED 512     /* packets */
#define MOST_WANDER 0.1     /* seconds */
#define FURTHEST 0x1p52     /* samples; any timestamp beyond is nonsense, and must not overflow */

int64_t dc_sample_at_rate(int64_t sample, int rate, int new_rate)
{
    if (rate == new_rate)
        return sample;
    dc_wide most = (dc_wide)FURTHEST * rate;
    return dc_ratio_round(dc_ratio_of(DC_CLAMP((dc_wide)sample * new_rate, -most, most), rate));
}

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

static void change_rate(dc_clock *clock, int rate)
{
    clock->anchor = dc_sample_at_rate(clock->anchor, clock->rate, rate);
    clock->next = dc_sample_at_rate(clock->next, clock->rate, rate);
    clock->reach = dc_sample_at_rate(clock->reach, clock->rate, rate);
    clock->rate = rate;
}

/* An edit list's hidden packets lie at the start, as priming, or between edits, out of time. */
static bool takes_time(const dc_clock *clock, const dc_timing *packet)
{
    return packet->count && !(packet->hidden && clock->has_begun);
}

/* What the packets after a jump make of it. Offsets are seconds from the count of samples to a timestamp. */
typedef struct {
    double first, least, most;
    double rise, fall; /* the largest, starting from the 0 before the jump */
    double elapsed;    /* from the first packet to the latest */
} offsets;

static void add_offset(offsets *o, double offset)
{
    o->rise = fmax(o->rise, offset - fmin(o->least, 0));
    o->fall = fmax(o->fall, fmax(o->most, 0) - offset);
    o->least = fmin(o->least, offset);
    o->most = fmax(o->most, offset);
}

/* As much of the jump as every timestamp keeps. */
static double kept_of(const offsets *o)
{
    return o->first > 0 ? fmax(o->least, 0) : fmin(o->most, 0);
}

/* False if the queue ends too soon to tell. */
static bool follow_jump(const dc_clock *clock, const dc_timing_queue *queue, double slack, offsets *o)
{
    double elapsed = 0;

    for (const dc_timing *packet = queue->at; packet < queue->at + queue->count; packet++) {
        if (!takes_time(clock, packet))
            continue;
        if (packet->pts != DC_NO_TIMESTAMP) {
            double offset = (double)(dc_clock_read(clock, packet->pts) - clock->next) / clock->rate - elapsed;
            if (dc_clock_restarts(offset - fmin(o->first, 0)))
                return true;
            add_offset(o, offset);
            o->elapsed = elapsed;
        }
        bool is_steady = o->most - o->least <= slack;
        if (fabs(kept_of(o)) <= slack || o->elapsed >= (is_steady ? STEADY_SECONDS : JUDGED_SECONDS))
            return true;
        elapsed += (double)packet->count / packet->rate;
    }
    return queue->count >= MOST_JUDGED;
}

/* The samples by which the first packet's timestamp moves it from the count. False if it is too soon to tell.
 */
static bool judge(dc_clock *clock, const dc_timing_queue *queue, bool has_ended, int64_t *shift)
{
    int64_t pts = queue->at->pts, slack = DC_MAX((int64_t)(DC_AUDIO_SLACK * clock->rate), clock->least_slack);

    *shift = 0;
    if (pts == DC_NO_TIMESTAMP || queue->at->is_only_counted)
        return true;
    int64_t jump = dc_clock_read(clock, pts) - clock->next;
    if ((clock->never_overlaps ? jump : llabs(jump)) <= slack &&
        !dc_clock_restarts((double)jump / clock->rate))
        return true;
    double seconds = (double)jump / clock->rate, slack_seconds = (double)slack / clock->rate;
    offsets o = {seconds, seconds, seconds, 0, 0, 0};
    if (!follow_jump(clock, queue, slack_seconds, &o) && !has_ended)
        return false;
    bool is_steady = o.most - o.least <= slack_seconds;
    if (!is_steady)
        clock->wander = DC_CLAMP(fmin(o.rise, o.fall), clock->wander, MOST_WANDER);
    /* A few timestamps before the end may agree by chance, and a lone one proves little. */
    double doubt = is_steady && o.elapsed >= STEADY_SECONDS ? 0 : o.elapsed > 0 ? clock->wander : MOST_WANDER;
    if (fabs(kept_of(&o)) <= slack_seconds + doubt)
        return true;
    if (dc_clock_restarts(kept_of(&o))) {
        restart(clock, pts);
        *shift = llabs(clock->anchor - clock->next) > slack ? clock->anchor - clock->next : 0;
    } else {
        *shift = is_steady ? jump : llrint(kept_of(&o) * clock->rate);
    }
    *shift = clock->never_overlaps ? DC_MAX(*shift, 0) : *shift;
    return true;
}

bool dc_clock_place(dc_clock *clock, dc_timing_queue *queue, bool has_ended, dc_placement *place)
{
    const dc_timing *packet = queue->at;
    int64_t shift;

    if (!queue->count)
        return false;
    if (takes_time(clock, packet)) {
        change_rate(clock, packet->rate);
        if (!judge(clock, queue, has_ended, &shift))
            return false;
        int64_t start = clock->next + shift, from = DC_MAX(start, clock->reach);
        bool is_heard = start + packet->kept > from;
        clock->next = start + packet->count;
        clock->reach = is_heard ? start + packet->kept : clock->reach;
        clock->has_begun |= is_heard;
        *place =
            (dc_placement){start, is_heard ? from : clock->reach, clock->reach, packet->count, clock->rate};
    } else {
        *place = (dc_placement){packet->count ? clock->reach : clock->next, clock->reach, clock->reach,
                                packet->count, clock->rate};
    }
    memmove(queue->at, queue->at + 1, --queue->count * sizeof *queue->at);
    return true;
}
