#include "field/pixels.h"

#include <stdlib.h>

#include "input/locator.h"
#include "record/read.h"

static dc_shape shape_of(const dc_shape *leading, int layout, const dc_geometry *g)
{
    dc_shape shape = *leading;
    if (layout != DC_HWC)
        shape.sides[shape.rank++] = g->channels;
    if (layout == DC_CTHW && leading->rank) {
        shape.sides[shape.rank - 1] = leading->sides[leading->rank - 1];
        shape.sides[shape.rank - 2] = g->channels;
    }
    shape.sides[shape.rank++] = g->output.height;
    shape.sides[shape.rank++] = g->output.width;
    if (layout == DC_HWC)
        shape.sides[shape.rank++] = g->channels;
    return shape;
}

void dc_name_pixels(dc_record *record, const char *field, int time_axes, int layout)
{
    static const char *const layouts[3][3] = {
        {"hwc", "chw", "chw"}, {"thwc", "tchw", "cthw"}, {"nthwc", "ntchw", "ncthw"}};
    dc_record_set(record, field, "kind", time_axes ? "video" : "image");
    dc_record_set(record, field, "layout", layouts[DC_MIN(time_axes, 2)][layout]);
}

bool dc_add_pixels(dc_record *record, const char *field, const dc_shape *leading,
                   const dc_pixel_options *options, const dc_geometry *g, void *data, dc_slots *slots,
                   dc_error *err)
{
    dc_shape shape = shape_of(leading, options->layout, g);
    dc_tensor *tensor = dc_record_declare(record, field, NULL, options->type, &shape);

    if (!tensor || !(tensor->data = data ? data : dc_arena_take(&record->arena, tensor->bytes)))
        return dc_fail_memory(err);
    *slots = (dc_slots){.data = tensor->data,
                        .plane_bytes = dc_geometry_bytes(g, options->type) / (size_t)g->channels,
                        .channels = (size_t)g->channels,
                        .frames = leading->rank ? (size_t)leading->sides[leading->rank - 1] : 1,
                        .layout = options->layout};
    dc_name_pixels(record, field, leading->rank, options->layout);
    if (options->color == DC_COLOR_BGR)
        dc_record_set(record, field, "color", "bgr");
    if (options->is_mask)
        dc_record_set(record, field, "mask", "1");
    if (options->crop)
        dc_record_add(record, field, "crop", DC_I64, DC_SHAPE(4),
                      (int64_t[]){g->crop.x, g->crop.y, g->crop.width, g->crop.height});
    if (options->flip)
        dc_record_add(record, field, "flip", DC_I64, DC_SCALAR, &(int64_t){g->flip});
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

bool dc_load_mean_picture(dc_pixel_options *options, const dc_limits *limits, dc_error *err)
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
