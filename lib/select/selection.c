#include "select/selection.h"

#include <inttypes.h>

#include "base/size.h"

bool dc_window_is_given(const dc_window *window)
{
    return dc_given(window->start) || dc_given(window->end);
}

bool dc_window_check(const dc_window *window, dc_error *err)
{
    if (dc_ratio_compare(window->start, window->end) > 0)
        return dc_fail(err, DC_INVALID, "the start (%g s) is after the end (%g s)",
                       dc_ratio_value(window->start), dc_ratio_value(window->end));
    return true;
}

void dc_window_frames(const dc_window *window, const dc_timeline *timeline, int64_t *first, int64_t *end)
{
    *first = dc_given(window->start) ? dc_timeline_frame_from(timeline, window->start) : 0;
    *end =
        dc_given(window->end) ? dc_timeline_frame_from(timeline, window->end) : dc_timeline_count(timeline);
}

bool dc_selection_check(const dc_selection *s, dc_error *err)
{
    bool listed = s->index.count || s->at.count;

    if ((s->index.count > 0) + (s->at.count > 0) + dc_given(s->fps) + s->keyframes > 1)
        return dc_fail(err, DC_INVALID, "expected only one of --index, --at, --fps and --keyframes");
    if (listed && (dc_window_is_given(&s->window) || s->pts.given))
        return dc_fail(err, DC_INVALID, "--index and --at name their frames, so they take no range");
    if (dc_given(s->fps) && s->pts.given)
        return dc_fail(err, DC_INVALID, "--fps counts from --start to --end, not over a --pts-range");
    if (dc_given(s->pts.timebase) && !s->pts.given)
        return dc_fail(err, DC_INVALID, "--timebase applies to --pts-range");
    if ((s->nearest || dc_given(s->tolerance)) && !s->at.count && !dc_given(s->fps))
        return dc_fail(err, DC_INVALID, "--%s applies to the times of --at and --fps",
                       s->nearest ? "nearest" : "tolerance");
    return dc_window_check(&s->window, err);
}

/* The highest index that the slices can reach; INT64_MAX if they are open and -1 if they go back. */
static int64_t furthest_index(const dc_slices *slices)
{
    int64_t reached = 0;
    for (size_t i = 0; i < slices->count; i++) {
        const dc_slice *slice = &slices->at[i];
        int64_t start = slice->start == DC_OPEN ? 0 : slice->start;
        int64_t stop = slice->step ? slice->stop : 0;
        if (start < reached || slice->step < 0 || dc_in_range(stop, DC_OPEN + 1, -1))
            return -1;
        reached = stop == DC_OPEN ? INT64_MAX : DC_MAX(start, stop - 1);
    }
    return reached;
}

bool dc_selection_is_forward(const dc_selection *selection)
{
    for (size_t i = 1; i < selection->at.count; i++)
        if (dc_ratio_compare(selection->at.at[i], selection->at.at[i - 1]) < 0)
            return false;
    return furthest_index(&selection->index) >= 0;
}

bool dc_selection_ends_by(const dc_selection *selection, dc_ratio seconds, dc_ratio fps)
{
    dc_ratio end = selection->window.end;
    if (selection->index.count)
        end = dc_ratio_div(dc_whole(furthest_index(&selection->index)), fps);
    else if (selection->at.count)
        end = selection->at.at[selection->at.count - 1];
    return dc_selection_is_forward(selection) && dc_given(end) && dc_ratio_compare(end, seconds) <= 0;
}

static dc_picking settled(const dc_timeline *timeline, int64_t frame)
{
    return timeline->complete || frame < dc_timeline_count(timeline) - 1 ? DC_PICKED : DC_PICK_LATER;
}

static int64_t resolve_bound(int64_t bound, int64_t if_open, int64_t count, bool backward)
{
    if (bound == DC_OPEN)
        return if_open;
    bound += bound < 0 ? count : 0;
    return backward ? DC_CLAMP(bound, -1, count - 1) : DC_CLAMP(bound, 0, count);
}

static dc_picking next_by_index(dc_picker *p, int64_t *frame, dc_error *err)
{
    int64_t count = p->timeline->complete ? dc_timeline_count(p->timeline) : INT64_MAX;

    for (; p->item < p->selection->index.count; p->item++, p->step = 0) {
        const dc_slice *slice = &p->selection->index.at[p->item];
        bool backward = slice->step < 0;
        if (!slice->step && p->step)
            continue;
        if (!slice->step) {
            *frame = slice->start + (slice->start < 0 ? count : 0);
            if (dc_in_range(*frame, 0, p->timeline->complete ? count - 1 : INT64_MAX))
                return settled(p->timeline, *frame);
            dc_error_set(err, DC_INVALID, "no frame %" PRId64 ": it has %" PRId64 ", counted from 0",
                         slice->start, count);
            return DC_PICK_FAILED;
        }
        int64_t stop = resolve_bound(slice->stop, backward ? -1 : count, count, backward);
        dc_wide index = resolve_bound(slice->start, backward ? count - 1 : 0, count, backward) +
                        (dc_wide)p->step * slice->step;
        if (backward ? index > stop : index < stop) {
            *frame = (int64_t)index;
            return settled(p->timeline, *frame);
        }
    }
    return DC_PICKS_OVER;
}

static bool is_past_end(const dc_timeline *timeline, dc_ratio seconds)
{
    return timeline->complete &&
           dc_ratio_compare(seconds, dc_timeline_span(timeline, 0, dc_timeline_count(timeline))) >= 0;
}

static dc_ratio distance(const dc_timeline *timeline, int64_t frame, dc_ratio seconds)
{
    return dc_ratio_abs(dc_ratio_sub(dc_timeline_seconds(timeline, frame), seconds));
}

static dc_picking pick_at(const dc_picker *p, dc_ratio seconds, int64_t *frame, dc_error *err)
{
    const dc_timeline *timeline = p->timeline;

    *frame = dc_timeline_frame_at(timeline, seconds);
    if (p->selection->nearest && *frame + 1 < dc_timeline_count(timeline))
        *frame += dc_ratio_compare(distance(timeline, *frame + 1, seconds),
                                   distance(timeline, *frame, seconds)) < 0;
    if (settled(timeline, *frame) == DC_PICK_LATER)
        return DC_PICK_LATER;
    dc_ratio off = distance(timeline, *frame, seconds);
    if (dc_ratio_compare(dc_ratio_sub(off, DC_TIME_SLACK), p->selection->tolerance) <= 0)
        return DC_PICKED;
    dc_error_set(err, DC_INVALID, "the frame for %g s starts %g s from it, at %g s: beyond --tolerance",
                 dc_ratio_value(seconds), dc_ratio_value(off),
                 dc_ratio_value(dc_timeline_seconds(timeline, *frame)));
    return DC_PICK_FAILED;
}

static dc_picking next_by_time(dc_picker *p, int64_t *frame, dc_error *err)
{
    if ((size_t)p->step == p->selection->at.count)
        return DC_PICKS_OVER;
    p->past_end |= is_past_end(p->timeline, p->selection->at.at[p->step]);
    return pick_at(p, p->selection->at.at[p->step], frame, err);
}

static dc_ratio origin(const dc_selection *selection)
{
    return dc_given(selection->window.start) ? selection->window.start : dc_whole(0);
}

static dc_picking next_by_rate(dc_picker *p, int64_t *frame, dc_error *err)
{
    const dc_selection *s = p->selection;
    dc_ratio seconds = dc_ratio_add(origin(s), dc_ratio_div(dc_whole(p->step), s->fps));

    if ((dc_given(s->window.end) && dc_ratio_compare(seconds, s->window.end) >= 0) ||
        is_past_end(p->timeline, seconds))
        return DC_PICKS_OVER;
    return pick_at(p, seconds, frame, err);
}

static bool in_pts_range(const dc_pts_range *range, const dc_timeline *timeline, int64_t pts)
{
    dc_ratio timestamp = dc_whole(pts);
    if (dc_given(range->timebase))
        timestamp = dc_ratio_mul(timestamp, dc_ratio_div(timeline->timebase, range->timebase));
    return (range->first == DC_OPEN || dc_ratio_compare(timestamp, dc_whole(range->first)) >= 0) &&
           (range->last == DC_OPEN || dc_ratio_compare(timestamp, dc_whole(range->last)) <= 0);
}

static dc_picking next_in_range(dc_picker *p, int64_t *frame)
{
    const dc_selection *s = p->selection;
    int64_t first, end;

    dc_window_frames(&s->window, p->timeline, &first, &end);
    for (p->step = DC_MAX(p->step, first); p->step < end; p->step++) {
        const dc_frame_time *time = &p->timeline->frames.at[p->step];
        *frame = p->step;
        if ((time->key || !s->keyframes) && (!s->pts.given || in_pts_range(&s->pts, p->timeline, time->pts)))
            return settled(p->timeline, *frame);
    }
    return p->timeline->complete || end < dc_timeline_count(p->timeline) ? DC_PICKS_OVER : DC_PICK_LATER;
}

/* A frame lies in the chunk that has it in its range. Under --fps it is the time asked for that counts, so
 * that chunks are equal. */
static int64_t chunk_of(const dc_picker *p, int64_t frame)
{
    const dc_selection *s = p->selection;
    if (!dc_given(s->chunk.seconds))
        return s->chunk.frames ? p->count / s->chunk.frames : 0;
    dc_ratio since = dc_given(s->fps) ? dc_ratio_div(dc_whole(p->step), s->fps)
                                      : dc_ratio_sub(dc_timeline_latest(p->timeline, frame), origin(s));
    return dc_ratio_floor(dc_ratio_div(since, s->chunk.seconds));
}

dc_picking dc_pick_next(dc_picker *p, dc_pick *pick, dc_error *err)
{
    const dc_selection *s = p->selection;
    dc_picking result;

    if (s->index.count)
        result = next_by_index(p, &pick->frame, err);
    else if (s->at.count)
        result = next_by_time(p, &pick->frame, err);
    else
        result = dc_given(s->fps) ? next_by_rate(p, &pick->frame, err) : next_in_range(p, &pick->frame);
    if (result == DC_PICKED) {
        pick->chunk = chunk_of(p, pick->frame);
        p->step++;
        p->count++;
    }
    return result;
}
