#include "select/sampler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_FRAMES 8

const char *const dc_sampler_names[] = {
    "uniform", "segments", "regular-indices", "random-indices", "regular-times", "random-times", NULL};
const char *const dc_policy_names[] = {"repeat_last", "wrap", "error", NULL};
const char *const dc_rule_names[] = {"round", "floor", NULL};

static bool by_indices(const dc_sampling *s)
{
    return DC_IS_ONE_OF(s->sampler, DC_REGULAR_INDICES, DC_RANDOM_INDICES);
}

static bool by_times(const dc_sampling *s)
{
    return DC_IS_ONE_OF(s->sampler, DC_REGULAR_TIMES, DC_RANDOM_TIMES);
}

bool dc_sampling_is_random(const dc_sampling *s)
{
    return DC_IS_ONE_OF(s->sampler, DC_RANDOM_INDICES, DC_RANDOM_TIMES) || s->jitter;
}

bool dc_sampling_has_options(const dc_sampling *s)
{
    const bool given[] = {s->policy,          s->rule,
                          s->frames,          s->clips,
                          dc_given(s->snap),  dc_given(s->fps),
                          s->min_frames,      s->frame_multiple,
                          s->total_pixels,    s->jitter,
                          s->stride,          dc_given(s->interval),
                          dc_given(s->every), dc_window_is_given(&s->range)};
    return memchr(given, true, sizeof given) != NULL;
}

static bool check_range(const dc_sampling *s, dc_error *err)
{
    dc_ratio start = s->range.start, end = s->range.end;
    if (by_indices(s) && DC_MAX(start.den, end.den) > 1)
        return dc_fail(err, DC_INVALID, "--range: expected frame numbers for --sampler %s",
                       dc_sampler_names[s->sampler]);
    if (by_times(s) && DC_MIN(start.num, end.num) < 0)
        return dc_fail(err, DC_INVALID, "--range: expected times from 0 for --sampler %s",
                       dc_sampler_names[s->sampler]);
    if (dc_given(start) && dc_given(end) && (start.num < 0) == (end.num < 0) &&
        dc_ratio_compare(start, end) >= 0)
        return dc_fail(err, DC_INVALID, "--range: expected its start before its end");
    return true;
}

bool dc_sampling_check(const dc_sampling *s, dc_error *err)
{
    bool ranged = dc_window_is_given(&s->range);
    const struct {
        bool given, applies;
        const char *option, *needs;
    } rules[] = {
        {s->rule != DC_RULE_ROUND, s->sampler == DC_UNIFORM, "rule", "--sampler uniform"},
        {dc_given(s->fps), s->sampler == DC_UNIFORM, "fps", "--sampler uniform"},
        {s->min_frames > 0, dc_given(s->fps), "min-frames", "--fps"},
        {s->frame_multiple > 0, dc_given(s->fps), "frame-multiple", "--fps"},
        {s->jitter, s->sampler == DC_SEGMENTS, "jitter", "--sampler segments"},
        {s->stride > 0, by_indices(s), "stride", "--sampler regular-indices and random-indices"},
        {dc_given(s->interval), by_times(s), "interval", "--sampler regular-times and random-times"},
        {dc_given(s->every), s->sampler == DC_REGULAR_TIMES, "every", "--sampler regular-times"},
        {s->clips > 0, s->sampler != DC_REGULAR_TIMES, "clips", "every sampler but regular-times"},
        {ranged, by_indices(s) || by_times(s), "range", "the index and time samplers; try --start and --end"},
    };
    for (size_t i = 0; i < DC_COUNT(rules); i++)
        if (rules[i].given && !rules[i].applies)
            return dc_fail(err, DC_INVALID, "--%s applies to %s", rules[i].option, rules[i].needs);
    if (s->sampler == DC_REGULAR_TIMES && !dc_given(s->every))
        return dc_fail(err, DC_INVALID,
                       "--sampler regular-times needs --every, the time between clips' starts");
    return check_range(s, err) && dc_window_check(&s->window, err);
}

typedef struct {
    const dc_sampling *options;
    const dc_timeline *timeline;
    const dc_limits *limits;
    dc_rng rng;
    int64_t first, end;           /* the frames left by --start and --end */
    DC_VECTOR(int64_t) keyframes; /* among them, if snapping */
    dc_clips *out;
} sampler;

static int64_t scale(int64_t value, int64_t num, int64_t den)
{
    return (int64_t)((dc_wide)value * num / den);
}

static bool allocate_clips(dc_clips *clips, bool with_starts, dc_error *err)
{
    clips->index = calloc((size_t)(clips->clips * clips->frames), sizeof *clips->index);
    clips->starts = with_starts ? calloc((size_t)clips->clips, sizeof *clips->starts) : NULL;
    if (!clips->index || (with_starts && !clips->starts))
        return dc_fail_memory(err);
    return true;
}

static bool allocate(sampler *s, bool with_starts, dc_error *err)
{
    size_t count = dc_mul((size_t)s->out->clips, (size_t)s->out->frames);
    return dc_limit_record(s->limits, dc_mul(count, DC_TIME_BYTES), err) &&
           allocate_clips(s->out, with_starts, err);
}

static dc_ratio mean_period(const dc_timeline *timeline)
{
    int64_t total = dc_timeline_count(timeline);
    return dc_ratio_div(dc_timeline_span(timeline, 0, total), dc_whole(total));
}

/* The keyframe nearest to `seconds`, the earlier of two, if one is within --snap; else -1. */
static int64_t keyframe_near(const sampler *s, dc_ratio seconds)
{
    size_t low = 0, high = s->keyframes.count;
    int64_t best = -1;
    dc_ratio reach = s->options->snap;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (dc_ratio_compare(dc_timeline_seconds(s->timeline, s->keyframes.at[middle]), seconds) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = DC_MIN(low + 1, s->keyframes.count); i-- > (low ? low - 1 : 0);) {
        dc_ratio distance =
            dc_ratio_abs(dc_ratio_sub(dc_timeline_seconds(s->timeline, s->keyframes.at[i]), seconds));
        if (dc_ratio_compare(distance, reach) <= 0) {
            best = s->keyframes.at[i];
            reach = distance;
        }
    }
    return best;
}

static int64_t snap_frame(const sampler *s, int64_t frame)
{
    bool moves = s->keyframes.count && !s->timeline->frames.at[frame].key;
    int64_t key = moves ? keyframe_near(s, dc_timeline_seconds(s->timeline, frame)) : -1;
    return key >= 0 ? key : frame;
}

/* uniform and segments */

static bool count_frames_by_rate(sampler *s, dc_error *err)
{
    const dc_sampling *o = s->options;
    int64_t multiple = DC_MAX(o->frame_multiple, 1), available = (s->end - s->first) / s->out->clips;
    dc_ratio seconds = dc_ratio_div(dc_timeline_span(s->timeline, s->first, s->end), dc_whole(s->out->clips));
    int64_t least = dc_ratio_ceil(dc_ratio_of(DC_MAX(o->min_frames, 1), multiple)) * multiple;
    int64_t most = o->frames ? DC_MIN(available, o->frames) : available;
    int64_t count = dc_ratio_floor(dc_ratio_mul(seconds, o->fps));

    s->out->frames = DC_MIN(DC_MAX(count, least), most) / multiple * multiple;
    if (!s->out->frames)
        return dc_fail(err, DC_INVALID,
                       "a clip can have %" PRId64 " frames, too few for a multiple of %" PRId64, most,
                       multiple);
    return true;
}

/* Which of n frames stands at place i of a clip. */
static int64_t spread(sampler *s, int64_t i, int64_t n)
{
    int64_t t = s->out->frames, start = scale(i, n, t), width = scale(i + 1, n, t) - start;
    if (s->options->jitter)
        return start + dc_rng_below(&s->rng, DC_MAX(width, 1));
    if (s->options->sampler == DC_SEGMENTS)
        return scale(2 * i + 1, n, 2 * t);
    if (s->options->rule == DC_RULE_FLOOR)
        return start;
    return t == 1 ? n / 2 : dc_ratio_round(dc_ratio_of((dc_wide)i * (n - 1), t - 1));
}

static bool sample_parts(sampler *s, dc_error *err)
{
    dc_clips *out = s->out;
    if (dc_given(s->options->fps) && !count_frames_by_rate(s, err))
        return false;
    if (!allocate(s, false, err))
        return false;
    for (int64_t clip = 0; clip < out->clips; clip++) {
        int64_t start = scale(clip, s->end - s->first, out->clips);
        int64_t n = DC_MAX(scale(clip + 1, s->end - s->first, out->clips) - start, 1);
        for (int64_t i = 0; i < out->frames; i++)
            out->index[clip * out->frames + i] = snap_frame(s, s->first + start + spread(s, i, n));
    }
    return true;
}

/* The samplers that choose where clips start, as torchcodec's do */

static bool apply_policy(const sampler *s, int64_t *clip, int64_t filled, dc_error *err)
{
    if (filled < s->out->frames && s->options->policy == DC_POLICY_ERROR)
        return dc_fail(err, DC_INVALID,
                       "the clip from frame %" PRId64 " runs past the end, with %" PRId64 " of its %" PRId64
                       " frames (--policy error)",
                       clip[0], filled, s->out->frames);
    for (int64_t i = filled; i < s->out->frames; i++)
        clip[i] = clip[s->options->policy == DC_WRAP ? i - filled : i - 1];
    return true;
}

static bool sample_indices(sampler *s, dc_error *err)
{
    const dc_window *range = &s->options->range;
    dc_clips *out = s->out;
    int64_t total = dc_timeline_count(s->timeline), stride = DC_MAX(s->options->stride, 1);
    int64_t low = DC_MAX(range->start.num + (range->start.num < 0 ? total : 0), s->first);
    int64_t high = DC_MIN(range->end.num + (range->end.num < 0 ? total : 0), s->end);

    if (!dc_given(range->end)) /* the last start that leaves room for a whole clip; failing that, just one */
        high = DC_MIN(DC_MAX(s->end - stride * (out->frames - 1), low + 1), s->end);
    if (low >= high)
        return dc_fail(err, DC_INVALID,
                       "no clip can start in that --range: the frames are %" PRId64 " to %" PRId64, s->first,
                       s->end - 1);
    if (!allocate(s, true, err))
        return false;
    for (int64_t c = 0; c < out->clips; c++) {
        int64_t *clip = out->index + c * out->frames, filled = 0;
        int64_t offset = s->options->sampler == DC_RANDOM_INDICES
                             ? dc_rng_below(&s->rng, high - low)
                             : scale(c, high - low - 1, DC_MAX(out->clips - 1, 1));
        for (int64_t frame = snap_frame(s, low + offset); filled < out->frames && frame < s->end;
             frame += stride)
            clip[filled++] = frame;
        out->starts[c] = dc_timeline_seconds(s->timeline, clip[0]);
        if (!apply_policy(s, clip, filled, err))
            return false;
    }
    out->seconds = dc_ratio_mul(dc_whole(out->frames * stride), mean_period(s->timeline));
    return true;
}

static dc_ratio step_from(dc_ratio start, int64_t steps, dc_ratio step)
{
    return dc_ratio_add(start, dc_ratio_mul(dc_whole(steps), step));
}

/* The first frame always stands, even if a snap has moved it to the very end. */
static int64_t fill_by_time(const sampler *s, int64_t *clip, dc_ratio start, dc_ratio interval, dc_ratio end)
{
    int64_t filled = 0;
    for (dc_ratio time = start; filled < s->out->frames && (!filled || dc_ratio_compare(time, end) < 0);
         time = step_from(start, filled, interval)) {
        int64_t frame = dc_timeline_frame_at(s->timeline, time);
        clip[filled++] = DC_CLAMP(frame, s->first, s->end - 1);
    }
    return filled;
}

static bool sample_times(sampler *s, dc_error *err)
{
    static const int64_t ticks =
        1000000; /* a random start falls on a microsecond, which keeps fractions small */
    const dc_sampling *o = s->options;
    dc_clips *out = s->out;
    int64_t total = dc_timeline_count(s->timeline);
    dc_ratio length = dc_timeline_span(s->timeline, 0, total);
    dc_ratio interval = dc_given(o->interval) ? o->interval : mean_period(s->timeline);
    dc_ratio end = s->end < total ? dc_timeline_span(s->timeline, 0, s->end) : length;
    dc_ratio begin = dc_timeline_span(s->timeline, 0, s->first), low = dc_ratio_max(begin, o->range.start);
    dc_ratio high =
        dc_given(o->range.end) ? dc_ratio_min(end, o->range.end) : step_from(end, 1 - out->frames, interval);

    if (dc_ratio_compare(low, dc_given(o->range.end) ? high : end) >= 0)
        return dc_fail(err, DC_INVALID, "no clip can start in that --range: the frames run from %g s to %g s",
                       dc_ratio_value(begin), dc_ratio_value(end));
    dc_ratio room = dc_ratio_sub(dc_ratio_max(low, high), low); /* none if the video is shorter than a clip */
    int64_t choices = DC_MAX(dc_ratio_ceil(dc_ratio_mul(room, dc_whole(ticks))), 1);
    if (o->sampler == DC_REGULAR_TIMES)
        out->clips = DC_MAX(dc_ratio_ceil(dc_ratio_div(room, o->every)), 1);
    if (!allocate(s, true, err))
        return false;
    for (int64_t c = 0; c < out->clips; c++) {
        int64_t *clip = out->index + c * out->frames;
        dc_ratio start = o->sampler == DC_REGULAR_TIMES
                             ? step_from(low, c, o->every)
                             : step_from(low, dc_rng_below(&s->rng, choices), (dc_ratio){1, ticks});
        int64_t key = keyframe_near(s, start);
        out->starts[c] = key >= 0 ? dc_timeline_seconds(s->timeline, key) : start;
        if (!apply_policy(s, clip, fill_by_time(s, clip, out->starts[c], interval, end), err))
            return false;
    }
    out->seconds = dc_ratio_mul(dc_whole(out->frames), interval);
    return true;
}

static bool sample(sampler *s, dc_error *err)
{
    for (int64_t i = s->first; dc_given(s->options->snap) && i < s->end; i++)
        if (s->timeline->frames.at[i].key && !DC_PUSH(&s->keyframes, i))
            return dc_fail_memory(err);
    if (by_indices(s->options))
        return sample_indices(s, err);
    return by_times(s->options) ? sample_times(s, err) : sample_parts(s, err);
}

bool dc_sample(const dc_sampling *sampling, const dc_timeline *timeline, dc_rng rng, const dc_limits *limits,
               dc_clips *clips, dc_error *err)
{
    sampler s = {sampling, timeline, limits, dc_rng_for(rng, "sampler"), .out = clips};

    *clips = (dc_clips){DC_MAX(sampling->clips, 1),
                        .frames = sampling->frames ? sampling->frames : DEFAULT_FRAMES};
    dc_window_frames(&sampling->window, timeline, &s.first, &s.end);
    if (s.first >= s.end)
        return dc_fail(err, DC_INVALID, "no frame starts in that range: the video lasts %g s",
                       dc_ratio_value(dc_timeline_seconds(timeline, dc_timeline_count(timeline))));
    bool ok = sample(&s, err);
    free(s.keyframes.at);
    if (!ok)
        dc_clips_free(clips);
    return ok;
}

bool dc_clips_follow(const dc_clips *leader, const dc_ratio *times, const dc_timeline *timeline,
                     dc_clips *clips, dc_error *err)
{
    *clips = *leader;
    if (!allocate_clips(clips, leader->starts != NULL, err))
        return false;
    if (leader->starts)
        memcpy(clips->starts, leader->starts, (size_t)clips->clips * sizeof *clips->starts);
    for (int64_t i = 0; i < clips->clips * clips->frames; i++)
        clips->index[i] = dc_timeline_frame_at(timeline, times[i]);
    return true;
}

bool dc_clips_append(dc_clips *clips, const dc_clips *more, const dc_limits *limits, dc_error *err)
{
    size_t before = (size_t)clips->clips, added = (size_t)more->clips,
           each = (size_t)clips->frames * sizeof *clips->index;

    if (!dc_limit_record(limits, dc_mul(before + added, each), err))
        return false;
    int64_t *index = realloc(clips->index, (before + added) * each);
    if (!index)
        return dc_fail_memory(err);
    clips->index = index;
    memcpy(index + clips->clips * clips->frames, more->index, added * each);
    if (clips->starts) {
        dc_ratio *starts = realloc(clips->starts, (before + added) * sizeof *starts);
        if (!starts)
            return dc_fail_memory(err);
        clips->starts = starts;
        memcpy(starts + before, more->starts, added * sizeof *starts);
    }
    clips->clips += more->clips;
    return true;
}

void dc_clips_free(dc_clips *clips)
{
    free(clips->index);
    free(clips->starts);
    clips->index = NULL;
    clips->starts = NULL;
}
