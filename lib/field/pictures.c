#include "field/pictures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "record/fields.h"

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

static bool is_declared(const dc_record *record, const dc_tensor *tensor)
{
    return dc_record_kind_is(record, tensor->name, "image") ||
           dc_record_kind_is(record, tensor->name, "video");
}

static bool could_be_pictures(const dc_record *record, const dc_tensor *tensor)
{
    return tensor->rank >= 2 && dc_record_kind_is(record, tensor->name, "array") &&
           !dc_record_is_attribute(record, tensor->name);
}

static bool read_layout(const dc_record *record, const dc_tensor *tensor, int array_layout, dc_pictures *p,
                        dc_error *err)
{
    const char *name = dc_record_get(record, tensor->name, "layout");

    if (!name)
        name = tensor->rank == 2 ? "hw" : dc_layout_names[array_layout];
    p->slots.layout = ends_with(name, "cthw") ? DC_CTHW : ends_with(name, "chw") ? DC_CHW : DC_HWC;
    p->bare = p->slots.layout == DC_HWC && !ends_with(name, "hwc");
    if ((p->bare && !ends_with(name, "hw")) || strlen(name) > (size_t)tensor->rank)
        return dc_fail(err, DC_INVALID, "its layout, %.20s, does not fit its %d axes", name, tensor->rank);
    p->leading = dc_tensor_shape(tensor);
    p->leading.rank -= p->bare ? 2 : 3;
    p->time_axes = (int)strlen(name) - (p->bare ? 2 : 3);
    /* A video's layout need only end rightly. */
    if (!p->time_axes && dc_record_kind_is(record, tensor->name, "video"))
        p->time_axes = DC_MIN(p->leading.rank, 2);
    return true;
}

static bool describe(const dc_record *record, const dc_tensor *tensor, int array_layout,
                     const dc_limits *limits, dc_pictures *p, dc_error *err)
{
    const char *color = dc_record_get(record, tensor->name, "color"),
               *mask = dc_record_get(record, tensor->name, "mask");

    *p = (dc_pictures){.field = tensor->name, .bgr = color && strcmp(color, "bgr") == 0};
    p->is_mask = mask && strcmp(mask, "1") == 0;
    if (!read_layout(record, tensor, array_layout, p, err))
        return false;
    int rank = p->leading.rank, layout = p->slots.layout;
    const int64_t *sides = tensor->sides + rank + (layout != DC_HWC);
    int64_t channels = p->bare ? 1 : layout == DC_HWC ? sides[2] : layout == DC_CHW ? sides[-1] : sides[-2];
    if (layout == DC_CTHW)
        p->leading.sides[rank - 1] = sides[-1];
    if (channels < 1 || channels > 4)
        return dc_fail(err, DC_INVALID, "as %s it has %" PRId64 " channels, and a picture has 1 to 4%s",
                       dc_layout_names[layout], channels,
                       is_declared(record, tensor) ? "" : "; see --input-layout");
    if (tensor->type > DC_BF16 && tensor->type != DC_F64)
        return dc_fail(err, DC_INVALID, "its type is %s, and pixels are U8, U16 or floats",
                       dc_dtype_name(tensor->type));
    if (!sides[0] || !sides[1])
        return dc_fail(err, DC_INVALID, "it has no pixels");
    if (!dc_limit_picture(limits, sides[1], sides[0], err))
        return false;
    size_t size = dc_dtype_size(tensor->type);
    p->format = dc_plain_format((int)sides[1], (int)sides[0], (int)channels, tensor->type);
    if (layout != DC_HWC)
        p->format.step = 1;
    p->slots = (dc_slots){tensor->data, (size_t)(sides[0] * sides[1]) * size, (size_t)channels,
                          rank ? (size_t)p->leading.sides[rank - 1] : 1, layout};
    p->count = dc_element_count(rank, p->leading.sides);
    p->each_member = dc_element_count(p->time_axes, p->leading.sides + rank - p->time_axes);
    return true;
}

bool dc_find_pictures(const dc_record *record, int array_layout, const dc_limits *limits,
                      dc_picture_fields *found, dc_error *err)
{
    found->count = 0;
    for (int arrays = 0; arrays < 2 && !found->count; arrays++) {
        for (size_t i = 0; i < record->tensors.count; i++) {
            const dc_tensor *tensor = &record->tensors.at[i];
            dc_pictures pictures;
            if (arrays ? !could_be_pictures(record, tensor) : !is_declared(record, tensor))
                continue;
            if (!describe(record, tensor, array_layout, limits, &pictures, err))
                return dc_context(err, "%s", tensor->name);
            if (!DC_PUSH(found, pictures))
                return dc_fail_memory(err);
        }
    }
    return found->count || dc_fail(err, DC_ABSENT, "it holds no picture");
}

dc_picture dc_picture_at(const dc_pictures *p, size_t number)
{
    dc_target at = dc_slot(&p->slots, number);
    dc_picture picture = {.format = p->format};
    size_t size = dc_dtype_size(p->format.type), apart = p->slots.layout == DC_HWC ? size : at.channel_bytes;

    for (int c = 0; c < p->format.channels; c++) {
        picture.data[c] =
            (uint8_t *)at.data + (size_t)(p->bgr && p->format.channels > 2 && c < 3 ? 2 - c : c) * apart;
        picture.stride[c] = (ptrdiff_t)size * p->format.width * p->format.step;
    }
    return picture;
}

size_t dc_batch_member(const dc_pictures *p, size_t number)
{
    return p->leading.rank > p->time_axes && p->count ? number / (p->count / (size_t)p->leading.sides[0]) : 0;
}

void dc_pictures_range(const dc_pictures *p, double *least, double *most)
{
    size_t count = p->count * p->slots.channels * (size_t)p->format.width * (size_t)p->format.height;
    *least = INFINITY;
    *most = -INFINITY;
    for (size_t i = 0; i < count && !isnan(*least); i++) {
        double value = p->format.type == DC_F32 ? ((float *)p->slots.data)[i]
                                                : dc_dtype_value(p->format.type, p->slots.data, i);
        *least = *least <= value ? *least : value;
        *most = *most >= value ? *most : value;
    }
}

bool dc_pictures_check_range(const dc_pictures *p, dc_error *err)
{
    double least, most;
    if (dc_dtype_class(p->format.type) != 'f')
        return true;
    dc_pictures_range(p, &least, &most);
    if (least >= -DC_OVERSHOOT && most <= 1 + DC_OVERSHOOT)
        return true;
    return dc_fail(err, DC_INVALID, "%.100s: its floats run from %.3g to %.3g, and pixels run from 0 to 1",
                   p->field, least, most);
}
