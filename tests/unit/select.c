/* The choices that are made before any pixel is read: timelines, picks, clips and geometry. */
#include <string.h>

#include "chance.h"
#include "check.h"
#include "pixel/geometry.h"
#include "select/sampler.h"

#define MOST_PICKS 4000

static dc_timeline timeline;
static dc_error err;

/* Timestamps are rounded to milliseconds, as Matroska has them. Every tenth frame is a keyframe. */
static void make_steady(int count, int fps)
{
    dc_timeline_free(&timeline);
    timeline = (dc_timeline){.timebase = {1, 1000}, .fps = dc_whole(fps), .complete = true};
    for (int i = 0; i < count; i++)
        CHECK(dc_timeline_add(&timeline, 500 + (i * 1000 + fps / 2) / fps, 0, i % 10 == 0, &err));
}

/* With gaps, repeated timestamps and restarts. */
static void make_uneven(void)
{
    dc_timeline_free(&timeline);
    timeline = (dc_timeline){.timebase = {1, 1000}, .fps = {25, 1}, .complete = true};
    for (int left = between(1, 60), pts = between(-100, 100); left > 0; left--) {
        CHECK(dc_timeline_add(&timeline, pts, 0, one_in(5), &err));
        pts += one_in(4) ? 10 * between(-3, 20) : 40;
    }
}

static dc_ratio any_time(void)
{
    return dc_ratio_of(between(0, 300), 100);
}

static dc_window any_window(void)
{
    dc_ratio start = any_time(), none = {0};
    dc_window window = {.end = one_in(2) ? dc_ratio_add(start, any_time()) : none};
    window.start = one_in(2) ? start : none;
    return window;
}

static void time_carries_on_over_missing_and_restarted_timestamps(void)
{
    static const int64_t timestamps[] = {900, DC_NO_TIMESTAMP, DC_NO_TIMESTAMP, 1100, 0, 50};
    static const int64_t ticks[] = {0, 33, 67, 200, 233, 283, 316};
    dc_timeline own = {.timebase = {1, 1000}, .fps = {30, 1}};

    for (size_t i = 0; i < DC_COUNT(timestamps); i++)
        CHECK(dc_timeline_add(&own, timestamps[i], 0, true, &err));
    for (size_t i = 0; i < DC_COUNT(ticks); i++)
        CHECK(dc_timeline_ticks(&own, (int64_t)i) == ticks[i]);
    CHECK(!dc_timeline_add(&own, INT64_MAX, 0, true, &err) && err.fault == DC_DAMAGED);
    dc_timeline_free(&own);
}

static void rounded_timestamps_count_as_exact(void)
{
    make_steady(100, 30);
    for (int i = 0; i < 100; i++) {
        CHECK(dc_timeline_frame_at(&timeline, dc_ratio_of(i, 30)) == i);
        CHECK(dc_timeline_frame_from(&timeline, dc_ratio_of(i, 30)) == i);
        CHECK(dc_timeline_frame_at(&timeline, dc_ratio_of(2 * i + 1, 60)) == i);
        CHECK(dc_timeline_frame_from(&timeline, dc_ratio_of(2 * i + 1, 60)) == i + 1);
    }
    CHECK(dc_ratio_compare(dc_timeline_span(&timeline, 0, 100), dc_ratio_of(10, 3)) == 0);
}

typedef struct {
    dc_pick at[MOST_PICKS];
    int count;
    dc_picking ending;
} picks;

/* If it grows, the picker sees another frame of the timeline only when it asks for one. */
static void pick_all(const dc_selection *selection, bool grows, picks *out)
{
    dc_timeline part = {.timebase = timeline.timebase, .fps = timeline.fps};
    dc_picker picker = {.selection = selection, .timeline = grows ? &part : &timeline};

    out->count = 0;
    out->ending = grows ? DC_PICK_LATER : DC_PICKED;
    while (out->ending == DC_PICKED || (out->ending == DC_PICK_LATER && CHECK(grows && !part.complete))) {
        const dc_frame_time *next = timeline.frames.at + part.frames.count;
        if (out->ending == DC_PICK_LATER && !(part.complete = part.frames.count == timeline.frames.count))
            CHECK(dc_timeline_add(&part, next->pts, 0, next->key, &err));
        out->ending = dc_pick_next(&picker, &out->at[out->count], &err);
        if (out->ending == DC_PICKED && !CHECK(++out->count < MOST_PICKS))
            break;
    }
    dc_timeline_free(&part);
}

static void choose_forward(dc_selection *s)
{
    int kind = between(0, 3), reached = 0;

    for (int i = 0; kind == 0 && i < 3; i++) {
        dc_slice slice = {.start = reached += between(0, 9), .step = between(0, 3)};
        slice.stop = i == 2 && one_in(2) ? DC_OPEN : (reached += between(0, 9));
        CHECK(DC_PUSH(&s->index, slice));
    }
    for (int i = 0; kind == 1 && i < 4; i++)
        CHECK(DC_PUSH(&s->at, dc_ratio_of(reached += between(0, 80), 100)));
    if (kind >= 2)
        s->window = any_window();
    if (kind == 2)
        s->fps = dc_ratio_of(between(1, 120), 2);
    s->keyframes = kind == 3 && one_in(2);
    if (kind == 3 && one_in(2))
        s->pts = (dc_pts_range){true, between(0, 500), between(500, 2000), {0}};
    if (one_in(2))
        s->chunk.frames = between(0, 5);
    else
        s->chunk.seconds = dc_ratio_of(between(1, 10), 10);
}

static void a_growing_timeline_gives_the_same_picks(void)
{
    static picks whole, grown;
    for (int round = 0; round < 2000; round++) {
        dc_selection s = {0};
        make_uneven();
        choose_forward(&s);
        if (s.at.count || dc_given(s.fps)) {
            s.nearest = one_in(2);
            s.tolerance = one_in(4) ? dc_ratio_of(between(0, 100), 1000) : (dc_ratio){0};
        }
        CHECK(dc_selection_check(&s, &err) && dc_selection_is_forward(&s));
        pick_all(&s, false, &whole);
        pick_all(&s, true, &grown);
        CHECK(whole.ending == grown.ending && whole.count == grown.count);
        CHECK(memcmp(whole.at, grown.at, (size_t)whole.count * sizeof *whole.at) == 0);
        free(s.index.at);
        free(s.at.at);
    }
}

static void neighbouring_ranges_tile(void)
{
    static picks early, late;
    for (int round = 0; round < 500; round++) {
        dc_ratio cut = any_time();
        make_uneven();
        pick_all(&(dc_selection){.window.end = cut}, false, &early);
        pick_all(&(dc_selection){.window.start = cut}, false, &late);
        CHECK(early.count + late.count == dc_timeline_count(&timeline));
        CHECK(!late.count || late.at[0].frame == early.count);
    }
}

static bool samples(dc_sampling sampling, const char *expected)
{
    dc_clips clips;
    dc_buffer text = {0};

    if (!dc_sampling_check(&sampling, &err) ||
        !dc_sample(&sampling, &timeline, chance, &dc_default_limits, &clips, &err))
        return !expected;
    dc_put_sides(&text, (int)(clips.clips * clips.frames), clips.index);
    bool same = expected && strcmp(dc_buffer_text(&text), expected) == 0;
    dc_buffer_free(&text);
    dc_clips_free(&clips);
    return same;
}

static void samplers_follow_their_formulas(void)
{
    dc_sampling late = {DC_REGULAR_INDICES, .frames = 5, .range = {{23, 1}, {24, 1}}};

    make_steady(26, 10);
    CHECK(samples((dc_sampling){.frames = 3}, "[0,12,25]"));
    CHECK(samples((dc_sampling){.frames = 1}, "[13]"));
    CHECK(samples((dc_sampling){.frames = 3, .rule = DC_RULE_FLOOR}, "[0,8,17]"));
    CHECK(samples((dc_sampling){.frames = 2, .clips = 2}, "[0,12,13,25]"));
    CHECK(samples((dc_sampling){.frames = 3, .snap = {1, 5}}, "[0,10,25]"));
    CHECK(samples((dc_sampling){.fps = {2, 1}, .frame_multiple = 2}, "[0,8,17,25]"));
    CHECK(samples((dc_sampling){DC_SEGMENTS, .frames = 3}, "[4,13,21]"));
    CHECK(samples((dc_sampling){DC_REGULAR_INDICES, .frames = 2, .clips = 3, .stride = 5},
                  "[0,5,10,15,20,25]"));
    CHECK(samples((dc_sampling){DC_REGULAR_TIMES, .frames = 2, .interval = {1, 4}, .every = {1, 1}},
                  "[0,2,10,12,20,22]"));
    CHECK(samples(late, "[23,24,25,25,25]"));
    late.policy = DC_WRAP;
    CHECK(samples(late, "[23,24,25,23,24]"));
    late.policy = DC_POLICY_ERROR;
    CHECK(samples(late, NULL));
}

static dc_sampling any_sampling(void)
{
    dc_sampling s = {between(DC_UNIFORM, DC_RANDOM_TIMES), .frames = between(1, 12), .window = any_window()};
    bool by_time = s.sampler >= DC_REGULAR_TIMES;

    s.jitter = s.sampler == DC_SEGMENTS && one_in(2);
    s.stride = s.sampler > DC_SEGMENTS && !by_time ? between(0, 5) : 0;
    if (s.sampler == DC_REGULAR_TIMES)
        s.every = dc_ratio_of(between(1, 20), 10);
    else
        s.clips = between(1, 5);
    if (by_time && one_in(2))
        s.interval = dc_ratio_of(between(1, 30), 100);
    if (one_in(3))
        s.snap = any_time();
    return s;
}

static void clips_run_forward_inside_their_window(void)
{
    for (int round = 0; round < 3000; round++) {
        dc_sampling s = any_sampling();
        dc_clips clips, again;
        int64_t first, end;

        make_uneven();
        dc_window_frames(&s.window, &timeline, &first, &end);
        CHECK(dc_sampling_check(&s, &err));
        bool sampled = dc_sample(&s, &timeline, chance, &dc_default_limits, &clips, &err);
        if (!CHECK(sampled == (first < end)) || !sampled)
            continue;
        CHECK(clips.frames == s.frames && (!s.clips || clips.clips == s.clips));
        CHECK(dc_sample(&s, &timeline, chance, &dc_default_limits, &again, &err));
        for (int64_t i = 0; i < clips.clips * clips.frames; i++) {
            CHECK(clips.index[i] >= first && clips.index[i] < end && clips.index[i] == again.index[i]);
            CHECK(i % s.frames == 0 || clips.index[i] >= clips.index[i - 1]);
        }
        dc_clips_free(&clips);
        dc_clips_free(&again);
    }
}

static bool shape(dc_geometry *g, dc_pixel_options options, int width, int height)
{
    dc_format format = {.width = width, .height = height, .channels = 3};
    return dc_geometry_choose(g, &options, &format, (dc_ratio){4, 3}, &(dc_framing){.rng = chance},
                              &dc_default_limits, &err);
}

static bool resizes(dc_pixel_options options, int width, int height, int to_width, int to_height)
{
    dc_geometry g;
    return shape(&g, options, width, height) && g.output.width == to_width && g.output.height == to_height;
}

static void sizes_round_as_stated(void)
{
    CHECK(resizes((dc_pixel_options){.short_side = 256}, 1280, 720, 455, 256));
    CHECK(resizes((dc_pixel_options){.long_side = 100}, 720, 1280, 56, 100));
    CHECK(resizes((dc_pixel_options){.size.width = 10}, 1000, 3, 10, 1));
    CHECK(resizes((dc_pixel_options){.square_pixels = true}, 1440, 1080, 1920, 1080));
    CHECK(resizes((dc_pixel_options){.multiple = 28}, 70, 98, 56, 112));
    CHECK(resizes((dc_pixel_options){.multiple = 28, .max_pixels = {200704, 1}}, 1280, 720, 588, 336));
    CHECK(resizes((dc_pixel_options){.multiple = 28, .min_pixels = 3136}, 20, 10, 84, 56));
    CHECK(resizes((dc_pixel_options){.pad = {50, 50}}, 64, 36, 64, 50));
    CHECK(!resizes((dc_pixel_options){.short_side = INT32_MAX}, 9, 1, 0, 0) && err.fault == DC_LIMIT);
}

static void crops_fit_and_do_not_move_with_the_flip(void)
{
    int flips = 0;
    for (int round = 0; round < 2000; round++) {
        int width = between(1, 300), height = between(1, 300);
        dc_pixel_options o = {.crop = between(DC_CENTRE_CROP, DC_RANDOM_RESIZED_CROP),
                              .crop_size = {between(1, 100), between(1, 100)}};
        bool fits =
            o.crop == DC_RANDOM_RESIZED_CROP || (o.crop_size.width <= width && o.crop_size.height <= height);
        dc_geometry g, flipped;

        if (!CHECK(shape(&g, o, width, height) == fits) || !fits)
            continue;
        CHECK(g.crop.x >= 0 && g.crop.width > 0 && g.crop.x + g.crop.width <= width);
        CHECK(g.crop.y >= 0 && g.crop.height > 0 && g.crop.y + g.crop.height <= height);
        CHECK(o.crop != DC_CENTRE_CROP || g.crop.x == (width - o.crop_size.width) / 2);
        o.flip = DC_RANDOM_FLIP;
        CHECK(shape(&flipped, o, width, height) && memcmp(&g.crop, &flipped.crop, sizeof g.crop) == 0);
        flips += flipped.flip ? 1 : -1;
    }
    CHECK(abs(flips) < 200);
}

int main(void)
{
    RUN(time_carries_on_over_missing_and_restarted_timestamps);
    RUN(rounded_timestamps_count_as_exact);
    RUN(a_growing_timeline_gives_the_same_picks);
    RUN(neighbouring_ranges_tile);
    RUN(samplers_follow_their_formulas);
    RUN(clips_run_forward_inside_their_window);
    RUN(sizes_round_as_stated);
    RUN(crops_fit_and_do_not_move_with_the_flip);
    dc_timeline_free(&timeline);
    return check_status();
}
