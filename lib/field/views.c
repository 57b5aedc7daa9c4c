#include "field/views.h"

#include <stdlib.h>
#include <string.h>

bool dc_views_set(dc_views *views, const dc_pixel_options *options, dc_error *err)
{
    if (!DC_RESERVE(views, 1))
        return dc_fail_memory(err);
    views->count = 1;
    memcpy(&views->at->options, options, sizeof *options); /* with its padding, as plans compare bytes */
    return true;
}

bool dc_views_plan(dc_views *views, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                   const dc_limits *limits, dc_error *err)
{
    for (dc_view *view = views->at; view < views->at + views->count; view++)
        if (!dc_geometry_choose(&view->geometry, &view->options, format, aspect, framing, limits, err))
            return false;
    return true;
}

size_t dc_views_bytes(const dc_views *views)
{
    size_t bytes = 0;
    for (size_t i = 0; i < views->count; i++)
        bytes = dc_add(bytes, dc_geometry_bytes(&views->at[i].geometry, views->at[i].options.type));
    return bytes;
}

bool dc_views_need_alpha(const dc_views *views)
{
    for (size_t i = 0; i < views->count; i++)
        if (views->at[i].geometry.channels % 2 == 0 || views->at[i].options.has_background)
            return true;
    return false;
}

const dc_slots *dc_views_add(const dc_views *views, dc_record *record, const char *field,
                             const dc_shape *leading, void *data, dc_error *err)
{
    dc_slots *slots = dc_arena_take(&record->arena, views->count * sizeof *slots);

    if (!slots)
        dc_error_memory(err);
    for (size_t i = 0; slots && i < views->count; i++)
        if (!dc_add_pixels(record, field, leading, &views->at[i].options, &views->at[i].geometry, data,
                           &slots[i], err))
            return NULL;
    return slots;
}

static bool have_converters(dc_converters *converters, size_t count, dc_error *err)
{
    if (!DC_RESERVE(converters, count))
        return dc_fail_memory(err);
    for (; converters->count < count; converters->count++)
        if (!(converters->at[converters->count] = dc_converter_new()))
            return dc_fail_memory(err);
    return true;
}

static dc_box join_boxes(dc_box a, dc_box b)
{
    int x = DC_MIN(a.x, b.x), y = DC_MIN(a.y, b.y);
    return (dc_box){x, y, DC_MAX(a.x + a.width, b.x + b.width) - x,
                    DC_MAX(a.y + a.height, b.y + b.height) - y};
}

bool dc_views_read(const dc_views *views, dc_converters *converters, const dc_format *format, dc_box *box,
                   dc_error *err)
{
    if (!have_converters(converters, views->count, err))
        return false;
    for (size_t i = 0; i < views->count; i++) {
        dc_box own;
        if (!dc_converter_reads(converters->at[i], &views->at[i].options, &views->at[i].geometry, format,
                                &own, err))
            return false;
        *box = i ? join_boxes(*box, own) : own;
    }
    return true;
}

bool dc_views_convert(const dc_views *views, dc_converters *converters, const dc_picture *picture,
                      dc_destination to, dc_error *err)
{
    if (!have_converters(converters, views->count, err))
        return false;
    for (size_t i = 0; i < views->count; i++)
        if (!dc_convert(converters->at[i], &views->at[i].options, &views->at[i].geometry, picture,
                        dc_slot(&to.slots[i], to.number), err))
            return false;
    return true;
}

void dc_converters_free(dc_converters *converters)
{
    while (converters->count)
        dc_converter_free(converters->at[--converters->count]);
    free(converters->at);
}

dc_slots dc_view_slots(const dc_view *view, void *data)
{
    size_t channels = (size_t)view->geometry.channels;
    return (dc_slots){data, dc_geometry_bytes(&view->geometry, view->options.type) / channels, channels, 1,
                      view->options.layout};
}

bool dc_view_convert(const dc_view *view, dc_converters *converters, const dc_picture *picture,
                     dc_target target, dc_error *err)
{
    return have_converters(converters, 1, err) &&
           dc_convert(converters->at[0], &view->options, &view->geometry, picture, target, err);
}
