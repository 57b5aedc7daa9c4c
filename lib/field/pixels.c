#include "field/pixels.h"

#include <stdlib.h>

#include "base/json.h"
#include "input/locator.h"
#include "record/read.h"

static dc_shape join_shapes(dc_shape shape, const dc_shape *more)
{
    for (int i = 0; i < more->rank; i++)
        shape.sides[shape.rank++] = more->sides[i];
    return shape;
}

static dc_shape shape_of(const dc_shape *members, const dc_shape *time, const dc_view *view)
{
    const dc_geometry *g = &view->geometry;
    dc_shape shape = join_shapes(*members, time);
    int layout = view->options.layout;

    if (layout != DC_HWC)
        shape.sides[shape.rank++] = g->channels;
    if (layout == DC_CTHW && time->rank) {
        shape.sides[shape.rank - 1] = shape.sides[shape.rank - 2];
        shape.sides[shape.rank - 2] = g->channels;
    }
    shape = join_shapes(shape, DC_SHAPE(g->output.height, g->output.width));
    if (layout == DC_HWC && !view->options.is_bare)
        shape.sides[shape.rank++] = g->channels;
    return shape;
}

static void describe(dc_record *record, const char *field, int time_axes, const dc_pixel_options *o)
{
    static const char *const layouts[3][3] = {
        {"hwc", "chw", "chw"}, {"thwc", "tchw", "cthw"}, {"nthwc", "ntchw", "ncthw"}};

    dc_record_set(record, field, "kind", time_axes ? "video" : "image");
    dc_record_set(record, field, "layout", o->is_bare ? "hw" : layouts[DC_MIN(time_axes, 2)][o->layout]);
    if (o->color == DC_COLOR_BGR)
        dc_record_set(record, field, "color", "bgr");
    if (o->is_mask)
        dc_record_set(record, field, "mask", "1");
    if (o->is_mask && o->mask_fill)
        dc_record_set_unsigned(record, field, "fill", (uint64_t)o->mask_fill);
}

/* The views of one field, counted through the batch and the stack. */
typedef struct {
    const dc_view *first;
    size_t count, stack, each;
    dc_shape shape;
} view_grid;

static size_t place_of(const view_grid *grid, size_t number)
{
    return number / grid->stack * grid->each + number % grid->stack;
}

static void *add_choice(dc_record *record, const char *field, const char *name, dc_dtype type,
                        const view_grid *grid, const dc_shape *each)
{
    dc_shape shape = join_shapes(grid->shape, each);
    return dc_record_add(record, field, name, type, &shape, NULL);
}

static void put_box(int64_t *boxes, size_t number, dc_box box)
{
    if (boxes)
        memcpy(boxes + 4 * number, (int64_t[]){box.x, box.y, box.width, box.height}, 4 * sizeof *boxes);
}

static void add_choices(dc_record *record, const char *field, const view_grid *grid)
{
    const dc_pixel_options *o = &grid->first->options;
    int64_t *crops = o->crop ? add_choice(record, field, "crop", DC_I64, grid, DC_SHAPE(4)) : NULL;
    int64_t *flips = o->flip ? add_choice(record, field, "flip", DC_I64, grid, DC_SCALAR) : NULL;
    int64_t *erased =
        o->erase_chance > 0 ? add_choice(record, field, "erase", DC_I64, grid, DC_SHAPE(4)) : NULL;
    dc_affine *affines = o->affine ? add_choice(record, field, "affine", DC_F64, grid, DC_SHAPE(2, 3)) : NULL;

    for (size_t i = 0; i < grid->count; i++) {
        const dc_view *view = &grid->first[place_of(grid, i)];
        put_box(crops, i, view->geometry.crop);
        put_box(erased, i, view->draws.erased);
        if (flips)
            flips[i] = view->geometry.flip;
        if (affines)
            affines[i] = view->affine;
    }
}

/* As a batch has its members' metadata: one text where they agree, and else an array of texts. */
static void put_steps(dc_buffer *out, const view_grid *grid, int axis, size_t number)
{
    dc_buffer first = {0}, own = {0};
    bool agree = true;

    if (axis == grid->shape.rank) {
        dc_put_steps(out, &grid->first[place_of(grid, number)].draws.steps);
        return;
    }
    size_t count = (size_t)grid->shape.sides[axis];
    for (size_t i = 0; i < count; i++) {
        dc_buffer *text = i ? &own : &first;
        dc_buffer_clear(text);
        put_steps(text, grid, axis + 1, number * count + i);
        dc_buffer_putc(out, i ? ',' : '[');
        dc_json_put_string(out, dc_buffer_text(text));
        agree &= strcmp(dc_buffer_text(text), dc_buffer_text(&first)) == 0;
    }
    dc_buffer_putc(out, ']');
    if (agree) {
        dc_buffer_clear(out);
        dc_buffer_puts(out, dc_buffer_text(&first));
    }
    out->failed |= first.failed | own.failed;
    dc_buffer_free(&first);
    dc_buffer_free(&own);
}

static void add_steps(dc_record *record, const char *field, const view_grid *grid)
{
    dc_buffer text = {0};

    put_steps(&text, grid, 0, 0);
    dc_record_set(record, field, "augment", dc_buffer_text(&text));
    record->failed |= text.failed;
    dc_buffer_free(&text);
}

static bool check_sizes(const view_grid *grid, const char *field, dc_error *err)
{
    dc_size first = grid->first->geometry.output;

    for (size_t i = 1; i < grid->count; i++) {
        dc_size own = grid->first[place_of(grid, i)].geometry.output;
        if (own.width != first.width || own.height != first.height)
            return dc_fail(err, DC_INVALID, "%.100s cannot stack pictures of %dx%d and %dx%d; add a crop",
                           field, first.width, first.height, own.width, own.height);
    }
    return true;
}

bool dc_add_pixels(dc_record *record, const char *field, const dc_field_axes *axes, const dc_view *views,
                   void *data, dc_slots *slots, dc_error *err)
{
    const dc_pixel_options *o = &views->options;
    const dc_shape *time = &axes->time;
    view_grid grid = {views, .stack = (size_t)DC_MAX(o->stack, 1), axes->views_each, axes->batch};

    if (axes->batch.rank + (o->stack > 0) + time->rank + 3 > DC_MAX_RANK)
        return dc_fail(err, DC_LIMIT, "%.100s has too many axes", field);
    if (o->stack)
        grid.shape.sides[grid.shape.rank++] = o->stack;
    grid.count = dc_element_count(grid.shape.rank, grid.shape.sides);
    if (!check_sizes(&grid, field, err))
        return false;

    dc_shape shape = shape_of(&grid.shape, time, views);
    dc_tensor *tensor = dc_record_declare(record, field, NULL, o->type, &shape);
    size_t channels = (size_t)views->geometry.channels;
    if (!tensor || !(tensor->data = data ? data : dc_arena_take(&record->arena, tensor->bytes)))
        return dc_fail_memory(err);
    for (size_t i = 0; i < grid.count; i++)
        slots[place_of(&grid, i)] =
            (dc_slots){.data = (uint8_t *)tensor->data + i * (tensor->bytes / grid.count),
                       .plane_bytes = dc_geometry_bytes(&views->geometry, o->type) / channels,
                       .channels = channels,
                       .frames = time->rank ? (size_t)time->sides[time->rank - 1] : 1,
                       .layout = o->layout};
    describe(record, field, time->rank, o);
    add_choices(record, field, &grid);
    if (dc_pixel_options_augment(o))
        add_steps(record, field, &grid);
    return true;
}

dc_target dc_slot(const dc_slots *s, size_t picture)
{
    if (s->layout != DC_CTHW)
        return (dc_target){s->data + picture * s->channels * s->plane_bytes, s->plane_bytes};
    size_t clip = picture / s->frames, frame = picture % s->frames;
    return (dc_target){s->data + (clip * s->channels * s->frames + frame) * s->plane_bytes,
                       s->frames * s->plane_bytes};
}

static bool take_mean(dc_pixel_options *options, const dc_record *record, dc_error *err)
{
    if (record->tensors.count != 1)
        return dc_fail(err, DC_INVALID, "expected one array");
    const dc_tensor *tensor = &record->tensors.at[0];
    size_t count = dc_element_count(tensor->rank, tensor->sides);
    if (!(options->mean_picture = calloc(count + 1, sizeof(float))))
        return dc_fail_memory(err);
    options->mean_shape = dc_tensor_shape(tensor);
    for (size_t i = 0; i < count; i++)
        options->mean_picture[i] = (float)dc_dtype_value(tensor->type, tensor->data, i);
    return true;
}

static bool load_mean(dc_pixel_options *options, const dc_limits *limits, dc_error *err)
{
    dc_source source;
    dc_record_reader reader = {.source = &source, .name = options->mean_file.name, .limits = limits};
    dc_record record = {0};
    bool found;

    if (!options->mean_file.name)
        return true;
    bool ok = dc_locator_open(&source, options->mean_file, false, NULL, err) &&
              dc_read_header(&reader, &record, &found, err) &&
              (!found || dc_read_data(&reader, &record, SIZE_MAX, err)) && take_mean(options, &record, err);
    dc_record_free(&record);
    dc_source_close(&source);
    return ok || dc_context(err, "--mean-file %s", options->mean_file.name);
}

/* A view may have its file from the options before it, and that may be a pipe. */
bool dc_load_mean_picture(dc_pixel_options *options, const dc_limits *limits, dc_error *err)
{
    dc_pixel_options *views = options->views.at;

    for (size_t i = 0; i < options->views.count; i++) {
        size_t same = 0;
        while (views[same].mean_file.name != views[i].mean_file.name)
            same++;
        if (same == i && !load_mean(&views[i], limits, err))
            return false;
        views[i].mean_picture = views[same].mean_picture;
        views[i].mean_shape = views[same].mean_shape;
    }
    return options->views.count || load_mean(options, limits, err);
}
