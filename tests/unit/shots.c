/* The detector on measures that are made up, the meter on pictures that are, and the division into shots. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "chance.h"
#include "check.h"
#include "select/selection.h"
#include "shot/detect.h"
#include "shot/match.h"
#include "shot/meter.h"
#include "shot/shots.h"

enum { FRAMES = 200, RATE = 25, WIDTH = 96, HEIGHT = 54 };

static dc_error err;
static dc_measures measures[FRAMES];
static int scene[FRAMES]; /* which picture each frame shows */

/* Frames of different scenes are unrelated, and those of one move by `movement` a frame. */
static void measure_scenes(float movement)
{
    for (int i = 0; i < FRAMES; i++) {
        measures[i] = (dc_measures){.mean = 100, .contrast = 40, .motion = 10, .stir = 10, .drift = 20};
        for (int k = 0; k < DC_LAGS && dc_lags[k] <= i; k++)
            measures[i].change[k] =
                scene[i] == scene[i - dc_lags[k]] ? fminf(movement * sqrtf((float)dc_lags[k]), 0.5f) : 0.5f;
    }
}

static void show(int number, int first, int end)
{
    for (int i = first; i < end; i++)
        scene[i] = number;
}

static void dim(int first, int end, float from, float to)
{
    for (int i = first; i < end; i++) {
        float share = from + (to - from) * (float)(i - first + 1) / (float)(end - first + 1);
        measures[i].mean *= share;
        measures[i].contrast *= share;
        measures[i].black = share < 0.05f;
    }
}

static bool finds(float threshold, const char *expected)
{
    dc_boundaries found = {0};
    dc_buffer text = {0};
    bool ok = dc_detect(measures, FRAMES, RATE, threshold, &found, &err);

    for (size_t i = 0; i < found.count; i++)
        dc_buffer_printf(&text, "%s%d", i ? " " : "", (int)found.at[i].frame);
    ok = ok && strcmp(dc_buffer_text(&text), expected) == 0;
    if (!ok)
        printf("# found '%s'\n", dc_buffer_text(&text));
    dc_buffer_free(&text);
    free(found.at);
    return ok;
}

static void cuts_are_found_to_the_frame(void)
{
    for (int round = 0; round < 200; round++) {
        int first = between(1, 90), second = between(first + 8, FRAMES - 1);
        char expected[32];
        show(0, 0, first);
        show(1, first, second);
        show(2, second, FRAMES);
        measure_scenes((float)between(0, 15) / 100);
        snprintf(expected, sizeof expected, "%d %d", first, second);
        CHECK(finds(1, expected));
        CHECK(finds(10, ""));
    }
}

static void a_flash_is_no_cut_and_hides_none(void)
{
    for (int length = 1; length <= 5; length++) {
        show(0, 0, 100);
        show(1, 100, FRAMES);
        show(2, 40, 40 + length);
        show(3, 103, 104);
        measure_scenes(0.03f);
        CHECK(finds(1, "100"));
    }
}

static void movement_is_no_cut_even_with_repeated_frames(void)
{
    for (int repeats = 1; repeats <= 5; repeats++) {
        show(0, 0, FRAMES);
        measure_scenes(0.3f);
        for (int i = 0; i < FRAMES; i++)
            if (i % repeats)
                measures[i].change[0] = measures[i].motion = measures[i].stir = measures[i].drift = 0;
        CHECK(finds(1, ""));
    }
}

static void a_keyframe_in_a_dim_still_is_no_cut(void)
{
    show(0, 0, 80);
    show(1, 80, FRAMES);
    measure_scenes(0);
    measures[80].motion = 1;
    CHECK(finds(1, ""));
}

static void a_jump_within_one_scene_is_a_cut(void)
{
    show(0, 0, 80);
    show(1, 80, FRAMES);
    measure_scenes(0.02f);
    for (int i = 0; i < FRAMES; i++) {
        measures[i].jolt = 2;
        for (int k = 0; k < DC_LAGS; k++)
            measures[i].change[k] = fminf(measures[i].change[k], 0.09f);
    }
    measures[80].stir = 30;
    CHECK(finds(1, "")); /* as for a subtitle */
    measures[80].jolt = 8;
    CHECK(finds(1, "80"));
}

static void fade_with(int hold)
{
    show(0, 0, 60);
    show(1, 60, 60 + hold);
    show(2, 60 + hold, FRAMES);
    measure_scenes(0.03f);
    dim(50, 60, 1, 0);
    dim(60, 60 + hold, 0, 0);
    dim(60 + hold, 70 + hold, 0, 1);
}

static void a_fade_is_one_boundary_unless_its_black_lasts(void)
{
    fade_with(20);
    CHECK(finds(1, "70"));
    fade_with(60);
    CHECK(finds(1, "60 120"));

    show(0, 0, 5);
    show(1, 5, FRAMES);
    measure_scenes(0.03f);
    dim(0, 5, 0, 0);
    dim(5, 20, 0, 1);
    CHECK(finds(1, ""));
}

static void a_dissolve_is_one_boundary_and_needs_all_its_signs(void)
{
    const dc_blend dissolve = {0.5f, 0.9f, 1, 0}, light = {0.05f, 1, 0.5f, 0.5f}, pan = {0.5f, 0.7f, 0, 0},
                   pan_to_sky = {0.5f, 0.6f, 1, 1};
    const dc_blend blends[] = {dissolve, light, pan, pan_to_sky};

    for (size_t b = 0; b < DC_COUNT(blends); b++) {
        show(0, 0, FRAMES);
        measure_scenes(0.05f);
        for (int k = 2; k < DC_SPANS; k++) {
            for (int off = -8; off <= 8; off++) {
                dc_blend *at = &measures[100 + off + dc_spans[k] / 2].blends[k];
                *at = blends[b];
                at->fit -= (float)abs(off) / 30;
            }
        }
        CHECK(finds(1, b ? "" : "100"));
    }
}

static void slow_movement_is_not_frozen(void)
{
    measure_scenes(0);
    for (int i = 0; i < FRAMES; i++) {
        measures[i].motion = 0.4f;
        measures[i].stir = 0.6f;
        measures[i].drift = i < 100 ? 0.6f : 2;
    }
    CHECK(!dc_is_frozen(measures, FRAMES, 0) && dc_is_frozen(measures, FRAMES, 1));
    CHECK(dc_is_frozen(measures, FRAMES, 99) && !dc_is_frozen(measures, FRAMES, 100));
}

static void the_vector_match_equals_the_portable_one(void)
{
    for (int round = 0; round < 200; round++) {
        dc_normalised *pair = noise(2 * sizeof *pair);
        if (one_in(2))
            memcpy(&pair[1], (uint8_t *)pair + between(0, 200), sizeof *pair - 200);
        unsigned sum = dc_match_portable(&pair[0], &pair[1]);
        CHECK(dc_best_match()(&pair[0], &pair[1]) == sum);
        CHECK(dc_best_match()(&pair[0], &pair[0]) == 0);
        check_result(&sum, sizeof sum);
        free(pair);
    }
}

/* Two drifting patterns, with a dissolve from one to the other and bars on the second. */
static bool put_frame(dc_meter *meter, int number, dc_measures *out)
{
    static uint8_t pixels[HEIGHT][WIDTH];
    dc_picture picture = {.format = dc_plain_format(WIDTH, HEIGHT, 1, DC_U8)};
    int share = DC_CLAMP(number - 90, 0, 20);

    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            int one = (x + number / 2) / 7 * (y / 5 + 3) * 37 % 200,
                other = (x / 9 + 2) * (y / 4) * 53 % 180 + 40;
            pixels[y][x] = (uint8_t)((one * (20 - share) + (y < 6 || y >= 48 ? 0 : other) * share) / 20);
        }
    }
    dc_picture_interleave(&picture, pixels, WIDTH);
    return dc_meter_put(meter, &picture, out, &err);
}

static bool are_equal(const dc_measures *a, const dc_measures *b)
{
    bool same = a->hash == b->hash && a->motion == b->motion && a->jolt == b->jolt && a->stir == b->stir &&
                a->drift == b->drift;

    for (int k = 0; k < DC_LAGS; k++)
        same &= a->change[k] == b->change[k];
    for (int k = 0; k < DC_SPANS; k++)
        same &= a->blends[k].change == b->blends[k].change && a->blends[k].fit == b->blends[k].fit;
    return same;
}

static void joined_meters_measure_as_one(void)
{
    static dc_measures parts[FRAMES];
    const dc_size size = {WIDTH, HEIGHT};
    dc_meter *whole = dc_meter_new(size, &err);

    for (int i = 0; i < FRAMES; i++)
        CHECK(put_frame(whole, i, &measures[i]));
    dc_meter_free(whole);
    CHECK(measures[112].blends[3].fit > 0 && measures[150].bars[DC_TOP] == 6 &&
          measures[150].bars[DC_BOTTOM] == 6);
    for (int round = 0; round < 3; round++) {
        int seams[] = {DC_LOOK_BACK + round, between(2 * DC_LOOK_BACK + round, FRAMES - 1)};
        dc_meter *meters[] = {dc_meter_new(size, &err), dc_meter_new(size, &err), dc_meter_new(size, &err)};
        for (int i = 0; i < FRAMES; i++)
            CHECK(put_frame(meters[(i >= seams[0]) + (i >= seams[1])], i, &parts[i]));
        for (int k = 0; k < 2; k++) {
            int seam = (k + round) % 2;
            dc_meter_join(meters[seam], meters[seam + 1], parts + seams[seam]);
        }
        for (int i = 0; i < FRAMES; i++)
            CHECK(are_equal(&parts[i], &measures[i]));
        for (int k = 0; k < 3; k++)
            dc_meter_free(meters[k]);
    }
}

/* With gaps, repeated timestamps, and frames a tenth of a millisecond apart. */
static void make_timeline(dc_timeline *timeline)
{
    static const int steps[] = {400, 400, 400, 400, 333, 0, 1, 30000};

    *timeline = (dc_timeline){.timebase = {1, 10000}, .fps = dc_whole(RATE), .complete = true};
    for (int i = 0, pts = 0, kinds = between(1, DC_COUNT(steps)); i < FRAMES; i++) {
        CHECK(dc_timeline_add(timeline, pts, 400, true, &err));
        pts += steps[between(0, kinds - 1)];
    }
}

static void check_shot(const dc_shot *shot, const dc_timeline *timeline, const dc_shot_options *options)
{
    double seconds = dc_ratio_value(dc_ratio_sub(shot->stop, shot->start));
    int64_t first, end;

    dc_window_frames(&(dc_window){shot->start, shot->stop}, timeline, &first, &end);
    CHECK(first == shot->first && end == shot->end && first < end);
    if (!dc_given(options->max))
        CHECK(seconds > dc_ratio_value(options->min) - 0.002 || end - first == FRAMES);
    else if (dc_timeline_ticks(timeline, end - 1) > dc_timeline_ticks(timeline, first))
        CHECK(seconds < dc_ratio_value(options->max) + 0.002);
}

static void shots_tile_and_their_times_select_their_frames(void)
{
    for (int round = 0; round < 300; round++) {
        dc_shot_options options = {false, dc_whole(1), dc_ratio_of(between(0, 20), 10),
                                   one_in(2) ? dc_ratio_of(between(1, 200), 100) : (dc_ratio){0}};
        dc_timeline timeline;
        dc_shots shots = {0};
        int64_t reached = 0;

        make_timeline(&timeline);
        for (int i = 0, number = 0; i < FRAMES; i++)
            scene[i] = number += one_in(20);
        measure_scenes(0.02f);
        CHECK(dc_find_shots(&(dc_footage){&timeline, {WIDTH, HEIGHT}, 0, FRAMES, measures}, &options, &shots,
                            &err));
        for (size_t i = 0; i < shots.count; reached = shots.at[i++].end) {
            CHECK(shots.at[i].first == reached);
            check_shot(&shots.at[i], &timeline, &options);
        }
        CHECK(reached == FRAMES);
        free(shots.at);
        dc_timeline_free(&timeline);
    }
}

int main(void)
{
    RUN(cuts_are_found_to_the_frame);
    RUN(a_flash_is_no_cut_and_hides_none);
    RUN(movement_is_no_cut_even_with_repeated_frames);
    RUN(a_keyframe_in_a_dim_still_is_no_cut);
    RUN(a_jump_within_one_scene_is_a_cut);
    RUN(a_fade_is_one_boundary_unless_its_black_lasts);
    RUN(a_dissolve_is_one_boundary_and_needs_all_its_signs);
    RUN(slow_movement_is_not_frozen);
    RUN(the_vector_match_equals_the_portable_one);
    RUN(joined_meters_measure_as_one);
    RUN(shots_tile_and_their_times_select_their_frames);
    return check_status();
}
