#include "field/views.h"

#include <string.h>

#include "base/parse.h"

#define MOST_VIEWS 65536

static bool count_views(const dc_pixel_options *options, int copies, size_t *count, dc_error *err)
{
    *count = 0;
    for (size_t i = 0; i < dc_view_count(options); i++)
        *count += (size_t)DC_MAX(dc_view_options(options, i)->stack, 1) * (size_t)copies;
    return *count <= MOST_VIEWS ||
           dc_fail(err, DC_LIMIT, "its views and copies come to %zu, and the most is %d", *count, MOST_VIEWS);
}

bool dc_views_share_framing(dc_framing *framing, const dc_pixel_options *options, int copies, dc_arena *arena,
                            dc_error *err)
{
    size_t count;

    if (!options->views.count && copies == 1)
        return true;
    if (!count_views(options, copies, &count, err))
        return false;
    if (!(framing->each = dc_arena_take(arena, count * sizeof *framing)))
        return dc_fail_memory(err);
    memset(framing->each, 0, count * sizeof *framing);
    return true;
}

static void start_view(dc_view *view, const dc_pixel_options *all, size_t number, int member, int copy)
{
    /* With their padding, as plans compare bytes. */
    memcpy(&view->options, dc_view_options(all, number), sizeof *all);
    view->options.is_video = all->is_video;
    if (!view->options.box.width)
        view->options.box = all->box;
    view->member = member;
    view->copy = copy;
}

bool dc_views_set(dc_views *views, const dc_pixel_options *options, int copies, dc_error *err)
{
    size_t count;

    if (!count_views(options, copies, &count, err))
        return false;
    if (!DC_RESERVE(views, count))
        return dc_fail_memory(err);
    views->count = 0;
    for (int copy = 0; copy < copies; copy++)
        for (size_t i = 0; i < dc_view_count(options); i++)
            for (int member = 0; member < DC_MAX(dc_view_options(options, i)->stack, 1); member++)
                start_view(&views->at[views->count++], options, i, member, copy);
    return true;
}

bool dc_view_plan(dc_view *view, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                  const dc_limits *limits, dc_error *err)
{
    dc_geometry *g = &view->geometry;

    if (!dc_geometry_choose(g, &view->options, format, aspect, framing, limits, err) ||
        !dc_draws_choose(&view->draws, &view->options, g, format, framing, err))
        return view->options.name && dc_context(err, "--view %s", view->options.name);
    if (view->options.affine)
        view->affine = dc_draws_affine(&view->draws, g->output, dc_geometry_affine(g, format));
    return true;
}

/* By its name, so that another view before it does not change its draws. */
static dc_rng rng_of(const dc_view *view, dc_rng input)
{
    dc_rng rng = dc_rng_for_number(input, "copy", (uint64_t)view->copy);

    if (view->options.name)
        rng = dc_rng_for(dc_rng_for(rng, "view"), view->options.name);
    return dc_rng_for_number(rng, "member", (uint64_t)view->member);
}

bool dc_views_plan(dc_views *views, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                   const dc_limits *limits, dc_error *err)
{
    if (views->count == 1 && !views->at->options.name)
        return dc_view_plan(views->at, format, aspect, framing, limits, err);
    for (size_t i = 0; i < views->count; i++) {
        dc_framing alone = {0}, *own = framing->each ? &framing->each[i] : &alone;
        own->rng = rng_of(&views->at[i], framing->rng);
        if (!dc_view_plan(&views->at[i], format, aspect, own, limits, err))
            return false;
    }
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

static const char *join_names(dc_record *record, const char *first, const char *between, const char *second)
{
    char *name = dc_arena_take(&record->arena, strlen(first) + strlen(between) + strlen(second) + 1);

    record->failed |= !name;
    if (name)
        stpcpy(stpcpy(stpcpy(name, first), between), second);
    return name;
}

const char *dc_view_field(const dc_view *view, dc_record *record, const char *field)
{
    return view->options.name ? join_names(record, field, ".", view->options.name) : field;
}

static bool add_view(const dc_view *view, dc_record *record, const char *field, const dc_field_axes *axes,
                     void *data, dc_slots *slots, dc_error *err)
{
    const char *name = dc_view_field(view, record, field);

    if (!name)
        return dc_fail_memory(err);
    if (name != field && !view->copy && dc_record_tensor(record, name, NULL))
        return dc_fail(err, DC_INVALID, "--view %s would make a second %.100s", view->options.name, name);
    return dc_add_pixels(record, name, axes, view, data, slots, err);
}

const dc_slots *dc_views_add_batch(const dc_views *views, dc_record *record, const char *field,
                                   const dc_field_axes *axes, void *data, dc_error *err)
{
    size_t members = dc_element_count(axes->batch.rank, axes->batch.sides);
    dc_slots *slots = dc_arena_take(&record->arena, dc_mul(dc_mul(members, views->count), sizeof *slots));

    if (!slots)
        dc_error_memory(err);
    for (size_t i = 0; slots && i < views->count; i++) {
        const dc_view *view = &views->at[i];
        if (i && view->copy != view[-1].copy)
            record = record->next_copy;
        if (!view->member && !add_view(view, record, field, axes, data, &slots[i], err))
            return NULL;
    }
    return slots;
}

const dc_slots *dc_views_add(const dc_views *views, dc_record *record, const char *field,
                             const dc_shape *time, void *data, dc_error *err)
{
    return dc_views_add_batch(views, record, field, &(dc_field_axes){.time = *time}, data, err);
}

/* NULL unless `name` is of the field's pixels. The audio of a video is none of any view's. */
static const char *attribute_of(const char *name, const char *field)
{
    size_t length = strlen(field);

    if (strncmp(name, field, length) != 0 || name[length] != ':')
        return NULL;
    const char *attribute = name + length + 1;
    return dc_span_is((dc_span){attribute, strcspn(attribute, ":")}, "audio") ? NULL : attribute;
}

static bool is_of_another(const char *name, bool is_tensor, const void *field)
{
    return !attribute_of(name, field) && !(is_tensor && strcmp(name, field) == 0);
}

/* Once for each of a stack of views, after the batch's axes. */
static void add_repeated(dc_record *record, const char *field, const char *attribute, dc_tensor tensor,
                         int stack, int batch_axes)
{
    dc_shape shape = dc_tensor_shape(&tensor);
    size_t members = 1, times = 1;

    if (stack && dc_in_range(shape.rank, batch_axes, DC_MAX_RANK - 1)) {
        members = dc_element_count(batch_axes, shape.sides);
        times = (size_t)stack;
        for (int axis = shape.rank++; axis > batch_axes; axis--)
            shape.sides[axis] = shape.sides[axis - 1];
        shape.sides[batch_axes] = stack;
    }
    uint8_t *out = dc_record_add(record, field, attribute, tensor.type, &shape, NULL);
    for (size_t i = 0; out && tensor.bytes && i < members * times; i++)
        out = mempcpy(out, (uint8_t *)tensor.data + i / times * (tensor.bytes / members),
                      tensor.bytes / members);
}

static void take_attributes(const dc_view *view, dc_record *record, const char *field, int batch_axes)
{
    const char *name = dc_view_field(view, record, field);

    for (size_t i = 0, count = record->tensors.count; name && i < count; i++) {
        const char *attribute = attribute_of(record->tensors.at[i].name, field);
        if (attribute && !dc_record_tensor(record, name, attribute))
            add_repeated(record, name, attribute, record->tensors.at[i], view->options.stack, batch_axes);
    }
    for (size_t i = 0, count = record->metadata.count; name && i < count; i++) {
        const char *attribute = attribute_of(record->metadata.at[i].name, field);
        if (attribute && !dc_record_get(record, name, attribute))
            dc_record_set(record, name, attribute, record->metadata.at[i].value);
    }
}

void dc_views_take_attributes(const dc_views *views, dc_record *record, const char *field, int batch_axes)
{
    if (!views->count || !views->at->options.name)
        return;
    for (const dc_view *view = views->at; view < views->at + views->count && !view->copy; view++)
        if (!view->member)
            take_attributes(view, record, field, batch_axes);
    dc_record_filter(record, is_of_another, field);
}

static dc_converter *converter_for(dc_converters *converters, size_t view, dc_error *err)
{
    dc_converter **converter = &converters->at[view % DC_KEPT_PLANS];

    if (!*converter && !(*converter = dc_converter_new()))
        dc_error_memory(err);
    return *converter;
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
    for (size_t i = 0; i < views->count; i++) {
        const dc_view *view = &views->at[i];
        dc_converter *converter = converter_for(converters, i, err);
        dc_pixel_options room;
        dc_box own;
        if (!converter ||
            !dc_converter_reads(converter, dc_augment_first_options(&view->options, &view->draws, &room),
                                &view->geometry, format, &own, err))
            return false;
        *box = i ? join_boxes(*box, own) : own;
    }
    return true;
}

static bool convert(const dc_view *view, dc_converters *converters, size_t number, const dc_picture *picture,
                    dc_target target, dc_error *err)
{
    dc_converter *converter = converter_for(converters, number, err);

    return converter && dc_augment(&converters->augmenter, converter, &view->options, &view->geometry,
                                   &view->draws, picture, target, err);
}

bool dc_views_convert(const dc_views *views, dc_converters *converters, const dc_picture *picture,
                      dc_destination to, dc_error *err)
{
    for (size_t i = 0; i < views->count; i++) {
        const dc_view *view = &views->at[i];
        bool is_wanted = !to.only_copy || to.only_copy == view->copy + 1;
        if (is_wanted && !convert(view, converters, i, picture, dc_slot(&to.slots[i], to.number), err))
            return false;
    }
    return true;
}

void dc_converters_free(dc_converters *converters)
{
    for (size_t i = 0; i < DC_KEPT_PLANS; i++)
        dc_converter_free(converters->at[i]);
    dc_augmenter_free(&converters->augmenter);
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
    return convert(view, converters, 0, picture, target, err);
}
