#include "shot/shots.h"

#include <stdlib.h>

#include "base/size.h"
#include "shot/detect.h"

#define MICROSECONDS 1000000
#define BRIEF_FRAMES 5 /* light on a bar for fewer is a flash */

static const dc_ratio rounding = {1, 1000}; /* of timestamps, in Matroska and FLV */

/* Here frames are counted from the footage's first. */

static dc_ratio seconds_between(const dc_footage *f, int64_t first, int64_t end)
{
    return dc_ratio_sub(dc_timeline_seconds(f->timeline, f->first + end),
                        dc_timeline_seconds(f->timeline, f->first + first));
}

/* No time can part frames that start together, so a shot begins with the first of them. */
static int64_t first_at_its_time(const dc_footage *f, int64_t frame)
{
    while (frame > 0 && !seconds_between(f, frame - 1, frame).num)
        frame--;
    return frame;
}

/* A range takes in frames that start a little before it, so above 2,000 a second it must start late. */
static dc_ratio time_of(const dc_footage *f, int64_t frame)
{
    const dc_ratio million = dc_whole(MICROSECONDS);
    int64_t index = f->first + frame;
    dc_ratio time = dc_ratio_of(
        dc_ratio_round(dc_ratio_mul(dc_timeline_seconds(f->timeline, index), million)), MICROSECONDS);

    if (dc_timeline_frame_from(f->timeline, time) == index)
        return time;
    return dc_ratio_of(dc_ratio_floor(dc_ratio_mul(dc_timeline_latest(f->timeline, index), million)),
                       MICROSECONDS);
}

/* Scores */

/* The thinnest that it stays for some frames running, since a dark scene makes it seem thicker. */
static int bar_of(const dc_measures *m, int64_t first, int64_t end, int side)
{
    int64_t window = DC_MIN(BRIEF_FRAMES, end - first);
    int thinnest = INT32_MAX;

    for (int64_t i = first; i + window <= end; i++) {
        int thickest = -1;
        for (int64_t k = i; k < i + window; k++)
            thickest = DC_MAX(thickest, m[k].black ? -1 : m[k].bars[side]);
        if (thickest >= 0)
            thinnest = DC_MIN(thinnest, thickest);
    }
    return thinnest == INT32_MAX ? 0 : thinnest;
}

static bool shows_edge(const dc_measures *m, int64_t first, int64_t end, int side, int thickness)
{
    int64_t frames = 0;

    for (int64_t i = first; i < end; i++)
        frames += m[i].is_straight[side] && m[i].bars[side] <= thickness + 1;
    return frames >= DC_MIN(BRIEF_FRAMES, (end - first + 1) / 2);
}

/* Darkness without a straight edge is the scene's own, but for as much as matches a bar across from it. */
static dc_box box_of(const dc_footage *f, int64_t first, int64_t end)
{
    int dark[DC_SIDES], proven[DC_SIDES], bars[DC_SIDES];

    for (int side = 0; side < DC_SIDES; side++) {
        dark[side] = bar_of(f->measures, first, end, side);
        proven[side] = shows_edge(f->measures, first, end, side, dark[side]) ? dark[side] : 0;
    }
    for (int side = 0; side < DC_SIDES; side++)
        bars[side] = proven[side] ? proven[side] : DC_MIN(dark[side], proven[side ^ 2]);
    dc_box box = {bars[DC_LEFT], bars[DC_TOP], f->shown.width - bars[DC_LEFT] - bars[DC_RIGHT],
                  f->shown.height - bars[DC_TOP] - bars[DC_BOTTOM]};
    return DC_MIN(box.width, box.height) > 0 ? box : (dc_box){0, 0, f->shown.width, f->shown.height};
}

/* The box is of the frames between any dissolves at the shot's ends, which show another shot's bars too. */
static dc_shot score(const dc_footage *f, int64_t first, int64_t end, const dc_boundary ends[2])
{
    dc_shot shot = {f->first + first, f->first + end, time_of(f, first), time_of(f, end),
                    .hash = f->measures[first + (end - first) / 2].hash};
    int64_t own_first = DC_MAX(first, ends[0].until), own_end = DC_MIN(end, ends[1].from);
    double count = (double)(end - first);

    for (int64_t i = first; i < end; i++) {
        const dc_measures *m = &f->measures[i];
        shot.brightness += m->mean;
        shot.motion += i > first ? m->motion : 0;
        shot.sharpness += m->sharpness;
        shot.black += m->black;
        shot.frozen += dc_is_frozen(f->measures, f->count, i);
    }
    shot.brightness /= 255 * count;
    shot.motion /= 255 * DC_MAX(count - 1, 1);
    shot.motion = DC_MIN(shot.motion, 1); /* limited range has codes beyond black and white */
    shot.sharpness /= count;
    shot.black /= count;
    shot.frozen /= count;
    shot.box = own_first < own_end ? box_of(f, own_first, own_end) : box_of(f, first, end);
    return shot;
}

/* --max */

/* The first frame from `first` to `end` that starts more than `seconds` after it; or the one after `end`. */
static int64_t first_beyond(const dc_footage *f, int64_t first, int64_t end, dc_ratio seconds)
{
    int64_t low = first, high = end + 1;

    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (dc_ratio_compare(seconds_between(f, first, middle), seconds) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The end of the longest piece that lasts no more than `seconds`, or else of the shortest there can be. */
static int64_t reach(const dc_footage *f, int64_t first, int64_t end, dc_ratio seconds)
{
    int64_t last = first_beyond(f, first, end, dc_ratio_add(seconds, rounding)) - 1;
    int64_t least = DC_MIN(first_beyond(f, first, end, dc_whole(0)), end);

    return last == end ? end : DC_MAX(first_at_its_time(f, last), least);
}

static bool add_pieces(const dc_footage *f, const dc_boundary ends[2], dc_ratio max, dc_shots *shots)
{
    int64_t first = ends[0].frame, end = ends[1].frame, pieces = 0;

    for (int64_t at = first; dc_given(max) && at < end; pieces++)
        at = reach(f, at, end, max);
    for (int64_t next; first < end; first = next, pieces--) {
        next = dc_given(max) ? reach(f, first, end, max) : end;
        if (pieces > 1) {
            dc_ratio equal = dc_ratio_div(seconds_between(f, first, end), dc_whole(pieces));
            next = reach(f, first, next, equal);
        }
        if (!DC_PUSH(shots, score(f, first, next, ends)))
            return false;
    }
    return true;
}

/* --min */

static bool has_room(const dc_footage *f, const bool *starts_shot, int64_t frame, dc_ratio min)
{
    dc_ratio least = dc_ratio_sub(min, rounding);

    for (int64_t i = frame; i >= 0 && dc_ratio_compare(seconds_between(f, i, frame), least) < 0; i--)
        if (starts_shot[i])
            return false;
    for (int64_t i = frame; i <= f->count && dc_ratio_compare(seconds_between(f, frame, i), least) < 0; i++)
        if (starts_shot[i])
            return false;
    return !starts_shot[frame];
}

/* The stronger boundaries are placed first, so a short shot joins the neighbour that is more like it. */
static bool join_short_shots(const dc_footage *f, dc_ratio min, dc_boundaries *list, dc_error *err)
{
    bool *starts_shot = dc_alloc((size_t)f->count + 1, err);
    size_t kept = 0;

    if (!starts_shot)
        return false;
    starts_shot[0] = starts_shot[f->count] = true;
    dc_sort_by_strength(list);
    for (size_t i = 0; i < list->count; i++) {
        dc_boundary boundary = list->at[i];
        boundary.frame = first_at_its_time(f, boundary.frame);
        if (!has_room(f, starts_shot, boundary.frame, min))
            continue;
        starts_shot[boundary.frame] = true;
        list->at[kept++] = boundary;
    }
    list->count = kept;
    dc_sort_by_frame(list);
    free(starts_shot);
    return true;
}

static bool find_boundaries(const dc_footage *f, const dc_shot_options *options, dc_boundaries *list,
                            dc_error *err)
{
    double seconds = dc_ratio_value(seconds_between(f, 0, f->count));
    double rate = seconds > 0 ? (double)f->count / seconds : 1;

    if (!dc_detect(f->measures, f->count, rate, (float)dc_ratio_value(options->threshold), list, err))
        return false;
    return join_short_shots(f, options->min, list, err);
}

bool dc_find_shots(const dc_footage *f, const dc_shot_options *options, dc_shots *shots, dc_error *err)
{
    dc_boundaries list = {0};
    dc_boundary ends[2] = {0};
    bool ok = options->whole || find_boundaries(f, options, &list, err);

    for (size_t i = 0; ok && i <= list.count; i++) {
        ends[0] = ends[1];
        ends[1] = i < list.count ? list.at[i] : (dc_boundary){f->count, f->count, f->count, 0};
        if (!add_pieces(f, ends, options->max, shots))
            ok = dc_fail_memory(err);
    }
    free(list.at);
    return ok;
}
