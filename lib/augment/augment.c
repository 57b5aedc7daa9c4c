#include "augment/augment.h"

#include "augment/erase.h"

/* Choosing */

static void keep_moves(dc_steps *steps)
{
    int kept = 0;

    for (int i = 0; i < steps->count; i++)
        if (dc_ops[steps->at[i].op].source_of)
            steps->at[kept++] = steps->at[i];
    steps->count = kept;
}

static void rescale(dc_draws *draws, dc_size to, dc_size from)
{
    for (dc_step *step = draws->steps.at; step < draws->steps.at + draws->steps.count; step++) {
        if (step->op == DC_OP_TRANSLATE_X)
            step->value = dc_step_value(step->value * to.width / from.width);
        else if (step->op == DC_OP_TRANSLATE_Y)
            step->value = dc_step_value(step->value * to.height / from.height);
    }
    if (draws->erased.width)
        dc_scale_box(&draws->erased, to, from);
}

/* Pictures of one aspect show one scene, so shifts and boxes are drawn for the first, and scaled. */
bool dc_draws_choose(dc_draws *draws, const dc_pixel_options *o, const dc_geometry *g,
                     const dc_format *format, dc_framing *framing, dc_error *err)
{
    dc_size size = g->output;

    if (dc_pixel_options_augment(o) && format->model == DC_OPAQUE_VALUES && !o->is_mask)
        return dc_fail(err, DC_INVALID,
                       "--augment needs gray or RGB, and --color keep leaves this one's values as stored");
    if (!framing->drawn_for.width)
        framing->drawn_for = size;
    if (dc_is_same_aspect(size, framing->drawn_for))
        size = framing->drawn_for;
    draws->steps.count = 0;
    dc_draw_steps(&o->common_augment, size, dc_rng_for(framing->rng, "common augment"), &draws->steps);
    dc_draw_steps(&o->augment, size, dc_rng_for(framing->rng, "augment"), &draws->steps);
    if (o->is_mask)
        keep_moves(&draws->steps);
    draws->erased = dc_erase_choose(o->erase_chance, size, dc_rng_for(framing->rng, "erase"));
    draws->noise = dc_rng_for(framing->rng, "noise");
    rescale(draws, g->output, size);
    return true;
}

dc_affine dc_draws_affine(const dc_draws *draws, dc_size size, dc_affine before)
{
    for (const dc_step *step = draws->steps.at; step < draws->steps.at + draws->steps.count; step++)
        if (dc_ops[step->op].source_of)
            before = dc_affine_then(before, dc_affine_inverse(dc_ops[step->op].source_of(size, step->value)));
    return before;
}

/* Doing */

void dc_augmenter_free(dc_augmenter *augmenter)
{
    dc_buffer_free(&augmenter->canvas.pixels);
    dc_buffer_free(&augmenter->canvas.spare);
    dc_converter_free(augmenter->finisher);
}

const dc_pixel_options *dc_augment_first_options(const dc_pixel_options *options, const dc_draws *draws,
                                                 dc_pixel_options *room)
{
    if (!draws->steps.count || options->is_mask)
        return options;
    memcpy(room, options, sizeof *room);
    dc_keep_values(room);
    room->type = DC_U8;
    room->layout = DC_CHW;
    if (room->color == DC_COLOR_BGR)
        room->color = DC_COLOR_RGB;
    return room;
}

static void choose_fill(dc_canvas *canvas, const dc_pixel_options *o)
{
    const uint8_t *rgb = o->fill;

    for (int c = 0; c < canvas->channels; c++)
        canvas->fill[c][0] = c == canvas->colours   ? 255
                             : canvas->colours == 1 ? (uint8_t)dc_luma_level(rgb[0], rgb[1], rgb[2])
                                                    : rgb[c];
    if (o->is_mask)
        dc_dtype_put(o->type, canvas->fill[0], o->mask_fill);
}

/* Returns the bytes from one plane to the next, or 0 if memory ran out. */
static size_t prepare_canvas(dc_canvas *canvas, const dc_pixel_options *o, const dc_geometry *g)
{
    static const int filters[] = {
        [DC_BILINEAR] = DC_BILINEAR, [DC_BICUBIC] = DC_BICUBIC,    [DC_LANCZOS] = DC_BICUBIC,
        [DC_NEAREST] = DC_NEAREST,   [DC_CV_LINEAR] = DC_BILINEAR, [DC_CV_CUBIC] = DC_BICUBIC};

    canvas->width = g->output.width;
    canvas->height = g->output.height;
    canvas->count = (size_t)canvas->width * (size_t)canvas->height;
    canvas->channels = g->channels;
    canvas->colours = g->channels > 2 ? 3 : 1;
    canvas->sample_bytes = o->is_mask ? dc_dtype_size(o->type) : 1;
    canvas->filter = filters[o->filter];
    canvas->has_tables = false;
    if (!canvas->kernels)
        canvas->kernels = dc_best_augment_kernels();
    choose_fill(canvas, o);

    size_t apart = dc_round_up(canvas->count * canvas->sample_bytes + DC_ROW_SLACK, 64);
    uint8_t *memory = dc_buffer_scratch(&canvas->pixels, apart * (size_t)g->channels + 64);
    for (int c = 0; memory && c < g->channels; c++)
        canvas->planes[c] = memory + -(uintptr_t)memory % 64 + (size_t)c * apart;
    return memory ? apart : 0;
}

static bool finish(dc_augmenter *a, const dc_pixel_options *o, const dc_geometry *g, dc_target target,
                   dc_error *err)
{
    dc_canvas_settle(&a->canvas);
    if (o->is_mask) {
        memcpy(target.data, a->canvas.planes[0], a->canvas.count * a->canvas.sample_bytes);
        return true;
    }
    if (!a->finisher && !(a->finisher = dc_converter_new()))
        return dc_fail_memory(err);
    return dc_convert_planes(a->finisher, o, g, a->canvas.planes, target, err);
}

static bool take_steps(dc_augmenter *a, dc_converter *converter, const dc_pixel_options *o,
                       const dc_geometry *g, const dc_draws *draws, const dc_picture *picture, dc_error *err)
{
    size_t apart = prepare_canvas(&a->canvas, o, g);
    dc_pixel_options room;

    if (!apart)
        return dc_fail_memory(err);
    if (!dc_convert(converter, dc_augment_first_options(o, draws, &room), g, picture,
                    (dc_target){a->canvas.planes[0], apart}, err))
        return false;
    for (const dc_step *step = draws->steps.at; step < draws->steps.at + draws->steps.count; step++)
        if (!dc_canvas_apply(&a->canvas, &dc_ops[step->op], step->value))
            return dc_fail_memory(err);
    return true;
}

bool dc_augment(dc_augmenter *a, dc_converter *converter, const dc_pixel_options *o, const dc_geometry *g,
                const dc_draws *draws, const dc_picture *picture, dc_target target, dc_error *err)
{
    bool ok = draws->steps.count
                  ? take_steps(a, converter, o, g, draws, picture, err) && finish(a, o, g, target, err)
                  : dc_convert(converter, o, g, picture, target, err);

    if (ok && draws->erased.width)
        dc_erase(o, g, draws->erased, draws->noise, target);
    return ok;
}
