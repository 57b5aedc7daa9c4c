/* Augmentation's kernels against their portable twins, and what must hold for any picture and any draw. */
#include "augment/augment.h"

#include <math.h>

#include "augment/erase.h"
#include "chance.h"
#include "check.h"

static dc_arena arena;
static dc_error err;

static dc_steps steps_of(const char *text, dc_size size)
{
    dc_augmentation list = {0};
    dc_steps steps = {0};

    CHECK(dc_parse_augmentation(text, &arena, &list, &err));
    dc_draw_steps(&list, size, (dc_rng){dc_rng_bits(&chance)}, &steps);
    CHECK(steps.count <= list.most_steps);
    return steps;
}

/* Each plane is a block of its own, so that a sanitizer sees any step past its slack. */
static dc_canvas canvas_like(const dc_canvas *model, const dc_augment_kernels *kernels)
{
    dc_canvas canvas = *model;

    canvas.kernels = kernels;
    canvas.spare = (dc_buffer){0};
    for (int c = 0; c < canvas.channels; c++) {
        canvas.planes[c] = noise(canvas.count + DC_ROW_SLACK);
        if (model->planes[c])
            memcpy(canvas.planes[c], model->planes[c], canvas.count);
    }
    return canvas;
}

static dc_canvas any_canvas(void)
{
    static const int filters[] = {DC_NEAREST, DC_BILINEAR, DC_BICUBIC};
    dc_canvas model = {between(1, 70), between(1, 40), .channels = between(1, 4), .sample_bytes = 1,
                       .filter = filters[between(0, 2)]};

    model.colours = model.channels > 2 ? 3 : 1;
    model.count = (size_t)model.width * (size_t)model.height;
    return canvas_like(&model, dc_best_augment_kernels());
}

static void discard(dc_canvas *canvas)
{
    for (int c = 0; c < canvas->channels; c++)
        free(canvas->planes[c]);
    dc_buffer_free(&canvas->spare);
}

static void apply(dc_canvas *canvas, const dc_steps *steps, bool fuses)
{
    for (int i = 0; i < steps->count; i++) {
        CHECK(dc_canvas_apply(canvas, &dc_ops[steps->at[i].op], steps->at[i].value));
        if (!fuses)
            dc_canvas_settle(canvas);
    }
    dc_canvas_settle(canvas);
}

static bool are_equal(const dc_canvas *a, const dc_canvas *b)
{
    bool equal = true;
    for (int c = 0; c < a->channels; c++)
        equal &= b->planes[c] && memcmp(a->planes[c], b->planes[c], a->count) == 0;
    return equal;
}

static const char everything[] = "jitter=2,2,2,0.5@0.5 blur=0:8@0.3 trivial gray@0.1 rand-n4-m7-mstd101 "
                                 "rotate=-180:180@0.3 vflip@0.2 randaugment=2,15";

static void kernels_and_fusing_change_no_bit(void)
{
    for (int round = 0; round < 1500; round++) {
        dc_canvas best = any_canvas(), portable = canvas_like(&best, &dc_portable_augment_kernels);
        dc_steps steps = steps_of(everything, (dc_size){best.width, best.height});
        steps.count = between(0, steps.count); /* so that later steps hide nothing */
        apply(&best, &steps, true);
        apply(&portable, &steps, false);
        CHECK(are_equal(&best, &portable));
        check_result(best.planes[0], best.count);
        discard(&best);
        discard(&portable);
    }
}

static void some_lists_change_nothing(void)
{
    static const char *const lists[] = {"brightness=1 contrast=1 saturation=1 sharpness=1",
                                        "hue=0 blur=0",
                                        "invert invert",
                                        "hue=0.5 hue=-0.5",
                                        "posterize=8 solarize=256 solarize-add=0",
                                        "vflip vflip",
                                        "rotate=180 rotate=-540",
                                        "rotate=360 shear-x=0"};

    for (int round = 0; round < 400; round++) {
        dc_canvas canvas = any_canvas(), before = canvas_like(&canvas, NULL);
        dc_steps steps = steps_of(lists[round % DC_COUNT(lists)], (dc_size){0});
        apply(&canvas, &steps, true);
        CHECK(are_equal(&canvas, &before));
        discard(&canvas);
        discard(&before);
    }
}

static void flat_pictures_stay_flat(void)
{
    for (int round = 0; round < 300; round++) {
        dc_canvas canvas = any_canvas();
        for (size_t c = 0; c < DC_COUNT(canvas.fill); c++)
            canvas.fill[c][0] = (uint8_t)between(0, 255);
        for (int c = 0; c < canvas.channels; c++)
            memset(canvas.planes[c], canvas.fill[c][0], canvas.count);
        dc_canvas before = canvas_like(&canvas, NULL);
        dc_steps steps =
            steps_of("blur=0:12 rotate=0:360 shear-y=-1:1 sharpness=0:3 equalize autocontrast", (dc_size){0});
        apply(&canvas, &steps, true);
        CHECK(are_equal(&canvas, &before));
        discard(&canvas);
        discard(&before);
    }
}

/* By the nearest pixel, each one that is not the fill must lie where the map puts its source. */
static void the_affine_map_follows_the_pixels(void)
{
    static const char *const moves[] = {"rotate=-180:180",  "shear-x=-1:1",     "shear-y=-1:1",
                                        "translate-x=-5:5", "translate-y=-5:5", "vflip"};

    for (int round = 0; round < 120; round++) {
        dc_canvas canvas =
            canvas_like(&(dc_canvas){17, 15, 1, 1, 1, 255, .filter = DC_NEAREST}, dc_best_augment_kernels());
        dc_draws draws = {.steps = steps_of(moves[round % DC_COUNT(moves)], (dc_size){0})};
        dc_affine back = dc_affine_inverse(
            dc_draws_affine(&draws, (dc_size){17, 15}, (dc_affine){{{1, 0, 0}, {0, 1, 0}}}));
        for (int i = 0; i < 255; i++)
            canvas.planes[0][i] = (uint8_t)(i + 1);
        apply(&canvas, &draws.steps, true);
        for (int i = 0; i < 255; i++) {
            int from = canvas.planes[0][i] - 1, now[] = {i % 17, i / 17}, before[] = {from % 17, from / 17};
            for (int axis = 0; from >= 0 && axis < 2; axis++) {
                const double *row = back.rows[axis];
                CHECK(fabs(row[0] * (now[0] + 0.5) + row[1] * (now[1] + 0.5) + row[2] - before[axis] - 0.5) <
                      0.501);
            }
        }
        discard(&canvas);
    }
}

static void the_text_of_steps_gives_them_back(void)
{
    dc_buffer text = {0};

    for (int round = 0; round < 2000; round++) {
        dc_steps drawn = steps_of(everything, (dc_size){between(1, 5000), between(1, 5000)});
        dc_buffer_clear(&text);
        dc_put_steps(&text, &drawn);
        dc_steps again = steps_of(dc_buffer_text(&text), (dc_size){0});
        for (int i = 0; CHECK(again.count == drawn.count) && i < drawn.count; i++)
            CHECK(again.at[i].op == drawn.at[i].op && again.at[i].value == drawn.at[i].value);
        dc_arena_reset(&arena);
    }
    dc_buffer_free(&text);
}

static void policies_draw_each_of_their_operations_evenly(void)
{
    static const struct {
        const char *text;
        int kinds, each; /* in 21000 draws */
    } policies[] = {{"trivial", 13, 1500},
                    {"randaugment=2,9", 13, 3000},
                    {"rand-m9-inc1", 15, 1400},
                    {"jitter=1,0,1,0.1@0.5", 3, 10500}};

    for (size_t p = 0; p < DC_COUNT(policies); p++) {
        int counts[DC_OP_COUNT] = {0}, kinds = 0;
        for (int round = 0; round < 21000; round++) {
            dc_steps steps = steps_of(policies[p].text, (dc_size){224, 224});
            while (steps.count)
                counts[steps.at[--steps.count].op]++;
            dc_arena_reset(&arena);
        }
        for (int op = 0; op < DC_OP_COUNT; op++) {
            kinds += counts[op] > 0;
            CHECK(!counts[op] || abs(counts[op] - policies[p].each) < 5 * sqrt(policies[p].each));
        }
        CHECK(kinds == policies[p].kinds);
    }
}

static void erased_boxes_fit(void)
{
    for (int round = 0; round < 5000; round++) {
        dc_size size = {between(1, 300), between(1, 300)};
        dc_box box = dc_erase_choose(1, size, (dc_rng){dc_rng_bits(&chance)});
        CHECK(box.width < size.width && dc_in_range(box.x, 0, size.width - box.width));
        CHECK(box.height < size.height && dc_in_range(box.y, 0, size.height - box.height));
        CHECK((box.width - 1) * (box.height - 1) <= 0.33 * size.width * size.height || !box.width);
    }
}

static void noise_is_standard_normal(void)
{
    enum { SIDE = 600, COUNT = SIDE * SIDE };
    float *values = noise(COUNT * sizeof *values);
    double moments[5] = {0};

    dc_erase(&(dc_pixel_options){.type = DC_F32, .erase_fill = DC_ERASE_NOISE},
             &(dc_geometry){.output = {SIDE, SIDE}, .channels = 1}, (dc_box){0, 0, SIDE, SIDE}, chance,
             (dc_target){values, 0});
    for (int i = 0; i < COUNT; i++)
        for (int k = 1; k <= 4; k++)
            moments[k] += pow(values[i], k) / COUNT;
    CHECK(fabs(moments[1]) < 0.01 && fabs(moments[2] - 1) < 0.01);
    CHECK(fabs(moments[3]) < 0.03 && fabs(moments[4] - 3) < 0.07);
    free(values);
}

int main(void)
{
    RUN(kernels_and_fusing_change_no_bit);
    RUN(some_lists_change_nothing);
    RUN(flat_pictures_stay_flat);
    RUN(the_affine_map_follows_the_pixels);
    RUN(the_text_of_steps_gives_them_back);
    RUN(policies_draw_each_of_their_operations_evenly);
    RUN(erased_boxes_fit);
    RUN(noise_is_standard_normal);
    dc_arena_free(&arena);
    return check_status();
}
