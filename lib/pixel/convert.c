#include "pixel/convert.h"

#include <stdlib.h>
#include <string.h>

#include "pixel/plan.h"

struct dc_converter {
    dc_plan plan;
    bool planned;
    /* For a random resized crop of a picture that was already resized or padded. */
    dc_converter *second;
    dc_buffer between;
    /* For one band of many, and its part of a mean picture. */
    dc_buffer band, band_mean;
};

dc_converter *dc_converter_new(void)
{
    return calloc(1, sizeof(dc_converter));
}

void dc_converter_free(dc_converter *converter)
{
    if (!converter)
        return;
    dc_converter_free(converter->second);
    dc_buffer_free(&converter->between);
    dc_buffer_free(&converter->band);
    dc_buffer_free(&converter->band_mean);
    dc_taps_free(&converter->plan.rows);
    dc_taps_free(&converter->plan.columns);
    dc_taps_free(&converter->plan.fixed.chroma_rows);
    dc_taps_free(&converter->plan.fixed.chroma_columns);
    dc_tone_mapper_free(converter->plan.tones);
    dc_arena_free(&converter->plan.arena);
    free(converter);
}

void *dc_plan_row(dc_plan *plan, size_t count, size_t item_size)
{
    size_t bytes = dc_mul(dc_add(count, DC_ROW_SLACK), item_size);
    void *row = dc_arena_take(&plan->arena, bytes);
    plan->failed |= !row;
    return row ? memset(row, 0, bytes) : NULL;
}

static bool resizes_crop(const dc_geometry *g)
{
    return g->output.width != g->crop.width || g->output.height != g->crop.height;
}

/* One upright axis. *offset is where the picture starts in the output, after any padding. */
static dc_axis lay_axis(int source, int resized, int padded, int crop_at, int crop_length, int output,
                        bool twice, int *offset)
{
    int margin = (padded - resized) / 2, skip = DC_MAX(crop_at - margin, 0);
    *offset = DC_MAX(margin - crop_at, 0);
    if (twice)
        return (dc_axis){crop_at, crop_length, output, 0, output};
    return (dc_axis){0, source, resized, skip, DC_MIN(resized - skip, output - *offset)};
}

/* For one stored axis of `size` pixels. A shrunken picture's last sample may stand for only a few of them. */
static bool plan_axis(dc_taps *taps, const dc_plan *plan, dc_axis axis, int size, int mirror)
{
    const dc_format *format = &plan->format;
    bool mirrored = format->orientation & mirror,
         indices = format->model == DC_OPAQUE_VALUES && format->channels == 1;
    int samples = ((size - 1) >> format->shrink) + 1;
    double factor = 1 << format->shrink;

    axis.origin = axis.origin / factor + (mirrored ? samples - size / factor : 0);
    axis.length /= factor;
    if (!dc_taps_make(taps, indices ? DC_NEAREST : plan->options.filter, &axis))
        return false;
    if (mirrored)
        dc_taps_mirror(taps, samples);
    return true;
}

static bool plan_taps(dc_plan *plan)
{
    const dc_geometry *g = &plan->geometry;
    const dc_format *format = &plan->format;
    bool turned = format->orientation & DC_TRANSPOSE;
    dc_box *content = &plan->content, source = dc_geometry_source(g, format);
    dc_axis across = lay_axis(source.width, g->resized.width, g->padded.width, g->crop.x, g->crop.width,
                              g->output.width, resizes_crop(g), &content->x);
    dc_axis down = lay_axis(source.height, g->resized.height, g->padded.height, g->crop.y, g->crop.height,
                            g->output.height, resizes_crop(g), &content->y);

    across.origin += source.x;
    down.origin += source.y;
    content->width = across.count;
    content->height = down.count;
    if (DC_MIN(across.count, down.count) <= 0) { /* the crop fell on padding alone */
        *content = (dc_box){0};
        return true;
    }
    if (!plan_axis(&plan->columns, plan, turned ? down : across, format->width, DC_MIRROR_X) ||
        !plan_axis(&plan->rows, plan, turned ? across : down, format->height, DC_MIRROR_Y))
        return false;
    /* Mirroring a row takes a filter, but storing rows in the opposite order costs nothing. */
    if ((plan->bottom_up = turned && format->orientation & DC_MIRROR_X))
        dc_taps_reverse(&plan->columns);
    if (g->flip) {
        dc_taps_reverse(turned ? &plan->rows : &plan->columns);
        content->x = g->output.width - content->x - content->width;
    }
    return true;
}

/* The geometry's channel count decides, so a video that changes its format still gives one shape. */
static void plan_channels(dc_plan *plan)
{
    const dc_format *format = &plan->format;
    int wanted = plan->geometry.channels, colours = format->channels - format->has_alpha;
    bool wants_alpha = format->model != DC_OPAQUE_VALUES && wanted % 2 == 0;

    plan->keeps_alpha = wants_alpha && format->has_alpha;
    plan->blends = !wants_alpha && format->has_alpha && plan->options.has_background;
    plan->to_gray = wanted <= 2 && format->model != DC_OPAQUE_VALUES;
    plan->maps_tones = format->transfer != DC_SDR && !plan->options.no_tonemap;
    plan->gray_after = plan->to_gray && plan->maps_tones;
    plan->to_gray &= !plan->gray_after;
    if (plan->to_gray)
        colours = 1;
    else if (plan->blends)
        colours = 3;
    plan->channels = colours + plan->keeps_alpha;
    for (int c = 0; c < wanted; c++)
        plan->order[c] = colours == 1 || plan->gray_after      ? 0
                         : plan->options.color == DC_COLOR_BGR ? 2 - c
                                                               : c;
    if (wants_alpha)
        plan->order[wanted - 1] = plan->keeps_alpha ? colours : DC_OPAQUE;
}

static bool is_planned(const dc_converter *converter, const dc_pixel_options *options,
                       const dc_geometry *geometry, const dc_format *format)
{
    const dc_plan *plan = &converter->plan;
    const void *ours = &plan->options, *theirs = options; /* unequal padding costs only a new plan */
    return converter->planned && memcmp(&plan->geometry, geometry, sizeof *geometry) == 0 &&
           memcmp(&plan->format, format, sizeof *format) == 0 && memcmp(ours, theirs, sizeof *options) == 0;
}

static void choose_engine(dc_plan *plan)
{
    if (dc_fixed_suits(plan)) {
        dc_fixed_prepare(plan);
        plan->run = dc_fixed_run;
    } else if (dc_bytes_suit(plan)) {
        dc_bytes_prepare(plan);
        plan->run = dc_bytes_run;
    } else {
        dc_float_prepare(plan);
        plan->run = dc_float_run;
    }
}

static bool make_plan(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                      const dc_format *format, dc_error *err)
{
    dc_plan *plan = &converter->plan;

    if (is_planned(converter, options, geometry, format))
        return true;
    memcpy(&plan->options, options, sizeof *options);
    plan->geometry = *geometry;
    plan->format = *format;
    plan->kernels = dc_best_kernels();
    dc_arena_reset(&plan->arena);
    plan_channels(plan);
    converter->planned = false;
    if (plan->maps_tones && !dc_tone_mapper_prepare(&plan->tones, format, err))
        return false;
    plan->failed = !plan_taps(plan);
    plan->store = (dc_store){.top = 255};
    if (options->is_mask && options->type != DC_U8) /* for a crop that falls on padding alone */
        plan->store = (dc_store){.floats = true, .top = options->type == DC_U16 ? UINT16_MAX : 1};
    if (!plan->failed && plan->content.width)
        choose_engine(plan);
    if (!plan->failed)
        dc_store_prepare(plan);
    converter->planned = !plan->failed;
    return converter->planned || dc_fail_memory(err);
}

static bool convert_once(dc_converter *converter, const dc_pixel_options *options,
                         const dc_geometry *geometry, const dc_picture *picture, dc_target target,
                         dc_error *err)
{
    dc_plan *plan = &converter->plan;
    if (!make_plan(converter, options, geometry, &picture->format, err))
        return false;
    plan->target = target;
    dc_store_padding(plan);
    if (plan->content.width) {
        plan->run(plan, picture);
        dc_store_finish(plan);
    }
    return true;
}

static bool needs_two_passes(const dc_geometry *g, const dc_format *format)
{
    return resizes_crop(g) && !dc_geometry_crops_source(g, format);
}

/* The first pass stops at the crop, with plain values in RGB order. */
static void split_passes(const dc_pixel_options *options, const dc_geometry *geometry,
                         const dc_format *format, dc_pixel_options *first_options, dc_geometry *first)
{
    memset(first_options, 0, sizeof *first_options);
    first_options->filter = options->filter;
    first_options->is_mask = options->is_mask;
    first_options->mask_fill = options->mask_fill;
    first_options->no_tonemap = options->no_tonemap;
    first_options->has_background = options->has_background;
    memcpy(first_options->background, options->background, sizeof options->background);
    /* Integers stay integers, so that the second pass clips what its filter overshoots. */
    first_options->type = dc_dtype_class(format->type) == 'f' ? DC_F32 : format->type;
    *first = *geometry;
    first->output = (dc_size){geometry->crop.width, geometry->crop.height};
    first->flip = 0;
}

static bool convert_twice(dc_converter *converter, const dc_pixel_options *options,
                          const dc_geometry *geometry, const dc_picture *picture, dc_target target,
                          dc_error *err)
{
    dc_pixel_options first_options;
    dc_geometry first, second = *geometry;

    split_passes(options, geometry, &picture->format, &first_options, &first);
    size_t bytes = dc_geometry_bytes(&first, first_options.type);
    void *pixels = dc_buffer_scratch(&converter->between, bytes);
    if (!converter->second)
        converter->second = dc_converter_new();
    if (!pixels || !converter->second)
        return dc_fail_memory(err);
    if (!convert_once(converter, &first_options, &first, picture, (dc_target){pixels, 0}, err))
        return false;

    dc_picture cropped = {.format = dc_plain_format(first.output.width, first.output.height, first.channels,
                                                    first_options.type)};
    if (picture->format.model == DC_OPAQUE_VALUES)
        dc_format_make_opaque(&cropped.format);
    dc_picture_interleave(&cropped, pixels, bytes / (size_t)first.output.height);
    second.source = (dc_box){0};
    second.resized = second.padded = first.output;
    second.crop.x = second.crop.y = 0;
    return convert_once(converter->second, options, &second, &cropped, target, err);
}

static bool has_many_bands(const dc_format *format)
{
    return format->channels > 4;
}

static void copy_spaced(void *to, size_t to_step, const void *from, size_t from_step, size_t size,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy((uint8_t *)to + i * to_step * size, (const uint8_t *)from + i * from_step * size, size);
}

static void pick_value(dc_per_channel *own, const dc_per_channel *all, size_t c)
{
    if (all->count > 1)
        *own = (dc_per_channel){1, {all->values[c]}, false};
}

/* Each band goes through as a gray picture. */
static bool convert_bands(dc_converter *converter, const dc_pixel_options *options,
                          const dc_geometry *geometry, const dc_picture *picture, dc_target target,
                          dc_error *err)
{
    size_t bands = (size_t)geometry->channels, size = dc_dtype_size(options->type);
    size_t count = (size_t)geometry->output.width * (size_t)geometry->output.height;
    bool interleaves = options->layout == DC_HWC;
    void *plane = dc_buffer_scratch(&converter->band, interleaves ? count * size : 0);
    float *mean = dc_buffer_scratch(&converter->band_mean, options->mean_picture ? count * sizeof *mean : 0);
    dc_geometry gray_geometry = *geometry;
    dc_picture gray = *picture;
    dc_pixel_options own;

    if (!plane || !mean)
        return dc_fail_memory(err);
    memcpy(&own, options, sizeof own);
    memset(own.background, 0, sizeof own.background);
    own.mean_picture = options->mean_picture ? mean : NULL;
    gray_geometry.channels = gray.format.channels = 1;
    gray.format.model = DC_GRAY;
    for (size_t c = 0; c < bands; c++) {
        uint8_t *place = (uint8_t *)target.data + c * (interleaves ? size : target.channel_bytes);
        gray.data[0] = dc_picture_row(picture, (int)c, 0);
        pick_value(&own.mean, &options->mean, c);
        pick_value(&own.std, &options->std, c);
        if (options->mean_picture)
            copy_spaced(mean, 1, options->mean_picture + c * (interleaves ? 1 : count),
                        interleaves ? bands : 1, sizeof *mean, count);
        if (!dc_convert(converter, &own, &gray_geometry, &gray, (dc_target){interleaves ? plane : place, 0},
                        err))
            return false;
        if (interleaves)
            copy_spaced(place, bands, plane, 1, size, count);
    }
    return true;
}

bool dc_convert(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                const dc_picture *picture, dc_target target, dc_error *err)
{
    if (has_many_bands(&picture->format))
        return convert_bands(converter, options, geometry, picture, target, err);
    return (needs_two_passes(geometry, &picture->format) ? convert_twice : convert_once)(
        converter, options, geometry, picture, target, err);
}

bool dc_convert_planes(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                       uint8_t *const planes[4], dc_target target, dc_error *err)
{
    dc_plan *plan = &converter->plan;
    dc_size size = geometry->output;

    converter->planned = plan->failed = false;
    plan->options = *options;
    plan->geometry = *geometry;
    plan->format = dc_plain_format(size.width, size.height, geometry->channels, DC_U8);
    plan->kernels = dc_best_kernels();
    plan->content = (dc_box){0, 0, size.width, size.height};
    plan->store = (dc_store){.top = 255};
    plan->target = target;
    dc_arena_reset(&plan->arena);
    plan_channels(plan);
    dc_store_prepare(plan);
    for (int y = 0; !plan->failed && y < size.height; y++) {
        void *rows[4] = {0};
        for (int c = 0; c < geometry->channels; c++)
            rows[c] = planes[c] + (ptrdiff_t)y * size.width;
        dc_store_row(plan, y, rows);
    }
    return !plan->failed || dc_fail_memory(err);
}

bool dc_converter_reads(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                        const dc_format *format, dc_box *box, dc_error *err)
{
    const dc_plan *plan = &converter->plan;
    dc_pixel_options first_options;
    dc_geometry first;

    if (has_many_bands(format)) {
        *box = (dc_box){0, 0, format->width, format->height};
        return true;
    }
    if (needs_two_passes(geometry, format)) {
        split_passes(options, geometry, format, &first_options, &first);
        options = &first_options;
        geometry = &first;
    }
    if (!make_plan(converter, options, geometry, format, err))
        return false;
    *box = (dc_box){0, 0, 1, 1};
    if (plan->content.width)
        *box = (dc_box){plan->columns.first, plan->rows.first, plan->columns.end - plan->columns.first,
                        plan->rows.end - plan->rows.first};
    return true;
}
