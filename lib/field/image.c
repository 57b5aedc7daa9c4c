#include "field/image.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "field/pictures.h"

void dc_image_reader_free(dc_image_reader *reader)
{
    dc_image_free(reader->image);
    free(reader->views.at);
    dc_buffer_free(&reader->labels);
}

static bool open_image(dc_image_reader *reader, dc_source *source, const char *name, dc_image_use use,
                       bool srgb, const dc_limits *limits, dc_error *err)
{
    if (!reader->image && !(reader->image = dc_image_new()))
        return dc_fail_memory(err);
    dc_image_salvage(reader->image, reader->salvage ? &reader->damage : NULL);
    dc_image_use_profiles(reader->image, srgb);
    reader->info = dc_image_open(reader->image, source, name, use, limits, err);
    return reader->info != NULL;
}

bool dc_image_reader_probe(dc_image_reader *reader, dc_source *source, const char *name, dc_image_use use,
                           const dc_limits *limits, dc_error *err)
{
    return open_image(reader, source, name, use, false, limits, err);
}

static dc_image_use use_of(const dc_pixel_options *options)
{
    return options->color == DC_COLOR_KEEP   ? DC_FOR_STORED
           : options->color == DC_COLOR_GRAY ? DC_FOR_GRAY
                                             : DC_FOR_COLOR;
}

/* Views that differ in this are all made from colour. */
static dc_image_use common_use(const dc_views *views)
{
    for (size_t i = 1; i < views->count; i++)
        if (use_of(&views->at[i].options) != use_of(&views->at->options))
            return DC_FOR_COLOR;
    return use_of(&views->at->options);
}

bool dc_image_reader_begin(dc_image_reader *reader, dc_source *source, const char *name, dc_framing *framing,
                           const dc_limits *limits, dc_error *err)
{
    const dc_pixel_options *options = &reader->views.at->options;

    if (!open_image(reader, source, name, common_use(&reader->views), options->srgb, limits, err))
        return false;
    reader->format = reader->info->format;
    if (options->no_orient)
        reader->format.orientation = reader->info->unturning;
    if (options->is_mask && reader->format.channels != 1)
        return dc_fail(err, DC_INVALID, "a mask has one channel, and this has %d", reader->format.channels);
    for (size_t i = 0; options->is_mask && i < reader->views.count; i++)
        reader->views.at[i].options.type = reader->format.type;
    if (!dc_views_plan(&reader->views, &reader->format, (dc_ratio){0}, framing, limits, err))
        return false;
    return dc_limit_record(limits, dc_views_bytes(&reader->views), err);
}

bool dc_image_reader_open(dc_image_reader *reader, dc_source *source, const char *name,
                          const dc_pixel_options *options, dc_framing *framing, const dc_limits *limits,
                          dc_error *err)
{
    return dc_views_set(&reader->views, options, 1, err) &&
           dc_image_reader_begin(reader, source, name, framing, limits, err);
}

/* Scaled decoding averages blocks. That is cruder than a filter, so it never goes below the output's size;
 * and filters that do not antialias pick out single pixels, which it would have averaged. */
static int choose_shrink(const dc_image_reader *reader)
{
    int shrink = reader->info->most_shrink;

    for (const dc_view *view = reader->views.at; view < reader->views.at + reader->views.count; view++) {
        if (!view->options.fast || view->options.filter > DC_LANCZOS)
            return 0;
        while (shrink && dc_geometry_reduction(&view->geometry, &reader->format) < 1 << shrink)
            shrink--;
    }
    return shrink;
}

/* Measurements, such as heights in a TIFF, would be clipped to black and white. */
static bool check_floats(const dc_picture *picture, dc_box part, const char *advice, dc_error *err)
{
    for (int c = 0; c < picture->format.channels; c++) {
        for (int y = part.y; y < part.y + part.height; y++) {
            const float *row = (const float *)dc_picture_row(picture, c, y - picture->y);
            for (ptrdiff_t x = part.x; x < part.x + part.width; x++) {
                float value = row[(x - picture->x) * picture->format.step];
                if (!(value >= -DC_OVERSHOOT && value <= 1 + DC_OVERSHOOT))
                    return dc_fail(err, DC_INVALID, "its floats reach %.3g, and pixels run from 0 to 1; %s",
                                   value, advice);
            }
        }
    }
    return true;
}

static bool gives_integers(const dc_views *views)
{
    for (size_t i = 0; i < views->count; i++)
        if (dc_dtype_class(views->at[i].options.type) != 'f')
            return true;
    return false;
}

/* What to do about floats that do not run from 0 to 1, or NULL if the views can take them. */
static const char *advice_on_floats(const dc_views *views)
{
    for (size_t i = 0; i < views->count; i++)
        if (dc_pixel_options_augment(&views->at[i].options) && !views->at[i].options.is_mask)
            return "--augment works on 8 bits";
    return gives_integers(views) ? "decode it with --dtype f32" : NULL;
}

/* A decoder may stretch gray of 4 or 12 bits, say, to its type's range: by so many bits. */
static int stretched_bits(const dc_image_reader *reader)
{
    const dc_format *format = &reader->format;
    bool is_stretched = format->model == DC_GRAY && dc_dtype_class(format->type) == 'u';

    return is_stretched ? DC_MAX(format->bits - reader->info->bits, 0) : 0;
}

/* Undoes that for a mask, before any fill is put in. */
static bool restore_labels(dc_image_reader *reader, dc_picture *picture, dc_box part, dc_error *err)
{
    int size = (int)dc_dtype_size(picture->format.type), spare = stretched_bits(reader);
    size_t stride = (size_t)part.width * (size_t)size;
    uint8_t *labels = dc_buffer_scratch(&reader->labels, stride * (size_t)part.height), *out = labels;

    if (!labels)
        return dc_fail_memory(err);
    for (int y = part.y; y < part.y + part.height; y++) {
        const uint8_t *row = dc_picture_row(picture, 0, y - picture->y);
        for (ptrdiff_t x = part.x; x < part.x + part.width; x++, out += size)
            dc_store_le(out, size,
                        dc_load_le(row + (x - picture->x) * picture->format.step * size, size) >> spare);
    }
    picture->x = part.x;
    picture->y = part.y;
    dc_picture_interleave(picture, labels, stride);
    return true;
}

/* Bands have no colours, and measurements no level for white. */
static bool check_views(const dc_image_reader *reader, dc_error *err)
{
    bool needs_keep = false, needs_floats = reader->info->measures && gives_integers(&reader->views);

    for (size_t i = 0; i < reader->views.count; i++)
        needs_keep |=
            reader->format.model == DC_OPAQUE_VALUES && reader->views.at[i].options.color != DC_COLOR_KEEP;
    if (needs_keep)
        return dc_fail(err, DC_INVALID, "it has %d bands; decode it with --color keep%s",
                       reader->format.channels, needs_floats ? " --dtype f32" : "");
    if (needs_floats)
        return dc_fail(err, DC_INVALID,
                       "its samples are signed or of over 16 bits; decode it with --dtype f32");
    return true;
}

bool dc_image_reader_decode(dc_image_reader *reader, dc_converters *converters, dc_picture *picture,
                            dc_error *err)
{
    dc_format format = reader->format;
    dc_box part = {0};
    bool is_mask = reader->views.at->options.is_mask;

    format.shrink = choose_shrink(reader);
    if (is_mask) /* so that the views stretch nothing either */
        format.bits = 8 * (int)dc_dtype_size(format.type);
    if (!check_views(reader, err) || !dc_views_read(&reader->views, converters, &format, &part, err))
        return false;
    if (!dc_image_decode(reader->image, format.shrink, part, picture, err))
        return false;
    picture->format.orientation = format.orientation;
    if (is_mask)
        picture->format.bits = format.bits;
    if (is_mask && stretched_bits(reader))
        return restore_labels(reader, picture, part, err);
    const char *advice = format.type == DC_F32 ? advice_on_floats(&reader->views) : NULL;
    return !advice || check_floats(picture, part, advice, err);
}

bool dc_image_reader_add(dc_image_reader *reader, dc_converters *converters, dc_record *record,
                         const char *field, dc_error *err)
{
    const dc_slots *slots = dc_views_add(&reader->views, record, field, DC_SCALAR, NULL, err);
    dc_picture picture;

    if (!slots || !dc_image_reader_decode(reader, converters, &picture, err))
        return false;
    dc_record_set(record, field, "format", reader->info->name);
    dc_record_set_unsigned(record, field, "width", (uint64_t)dc_upright_width(&reader->format));
    dc_record_set_unsigned(record, field, "height", (uint64_t)dc_upright_height(&reader->format));
    dc_views_take_attributes(&reader->views, record, field, 0);
    return dc_views_convert(&reader->views, converters, &picture, (dc_destination){.slots = slots}, err);
}
