#include "report/survey.h"

#include <math.h>
#include <stdlib.h>

#define GAP_FACTOR 1.5
/* Seconds by which intervals differ in a steady stream with millisecond timestamps. */
#define ROUNDING 0.0015

double dc_survey_seconds(const dc_survey *survey, int64_t frame)
{
    return (double)dc_timeline_ticks(survey->timeline, frame) * dc_ratio_value(survey->timeline->timebase);
}

int dc_survey_rotation(const dc_survey *survey, bool *mirrored)
{
    static const struct {
        int degrees;
        bool mirrored;
    } meanings[] = {
        [0] = {0, false},
        [DC_MIRROR_X] = {0, true},
        [DC_MIRROR_Y] = {180, true},
        [DC_MIRROR_X | DC_MIRROR_Y] = {180, false},
        [DC_TRANSPOSE] = {270, true},
        [DC_TRANSPOSE | DC_MIRROR_X] = {270, false},
        [DC_TRANSPOSE | DC_MIRROR_Y] = {90, false},
        [DC_TRANSPOSE | DC_MIRROR_X | DC_MIRROR_Y] = {90, true},
    };
    *mirrored = meanings[survey->info.format.orientation].mirrored;
    return meanings[survey->info.format.orientation].degrees;
}

static void add_incident(dc_incidents *incidents, double seconds, double at)
{
    if (!incidents->count++ || seconds > incidents->seconds) {
        incidents->seconds = seconds;
        incidents->at = at;
    }
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* In ticks, doubled so that it stays whole. A lone frame has its own duration. */
static bool twice_median(const dc_timeline *timeline, int64_t *twice, dc_error *err)
{
    size_t count = DC_MAX(timeline->frames.count - 1, 1);
    int64_t *intervals = calloc(count, sizeof *intervals);

    if (!intervals)
        return dc_fail_memory(err);
    for (int64_t i = 0; i < (int64_t)count; i++)
        intervals[i] = dc_timeline_ticks(timeline, i + 1) - dc_timeline_ticks(timeline, i);
    qsort(intervals, count, sizeof *intervals, by_size);
    *twice = intervals[(count - 1) / 2] + intervals[count / 2];
    free(intervals);
    return true;
}

static bool measure_frames(dc_survey *s, dc_error *err)
{
    const dc_frame_time *frames = s->timeline->frames.at;
    int64_t count = dc_timeline_count(s->timeline), twice, group = 0;
    double tick = dc_ratio_value(s->timeline->timebase), period = 1 / dc_ratio_value(s->timeline->fps);

    if (!twice_median(s->timeline, &twice, err))
        return false;
    s->median = s->shortest = s->longest = (double)twice * tick / 2;
    for (int64_t i = 0; i < count; i++) {
        double at = dc_survey_seconds(s, i), slip = fabs(at - (double)i * period);
        s->keyframes += frames[i].key;
        group = frames[i].key ? 1 : group + 1;
        s->longest_group = DC_MAX(s->longest_group, group);
        if (slip > s->worst_slip) {
            s->worst_slip = slip;
            s->worst_slip_at = at;
        }
        if (i + 1 == count)
            break;
        int64_t ticks = frames[i + 1].ticks - frames[i].ticks;
        double interval = (double)ticks * tick;
        s->repeats += frames[i + 1].pts == frames[i].pts;
        s->restarts += frames[i + 1].pts < frames[i].pts;
        s->variable |= fabs(interval - s->median) > ROUNDING;
        if (2 * (double)ticks > GAP_FACTOR * (double)twice) {
            add_incident(&s->gaps, interval, at);
            s->dropped += twice ? llround(2 * (double)ticks / (double)twice) - 1 : 0;
        } else if (ticks) {
            s->shortest = fmin(s->shortest, interval);
            s->longest = fmax(s->longest, interval);
        }
    }
    return true;
}

static void measure_audio(dc_survey *s)
{
    const dc_audio_info *info = dc_audio_describe(s->audio);

    s->audio_start = s->audio_end = (double)info->first / info->rate;
    for (size_t i = 0; i < s->audio_packets; i++) {
        dc_audio_packet packet = dc_audio_packet_at(s->audio, i);
        if (packet.is_after_gap)
            add_incident(&s->audio_gaps, packet.late, s->audio_end);
        else
            s->drift += packet.late;
        s->audio_end = (double)packet.to / info->source_rate;
    }
}

bool dc_survey_measure(dc_survey *survey, dc_error *err)
{
    if (survey->audio)
        measure_audio(survey);
    return !survey->timeline || measure_frames(survey, err);
}
