#include "field/image.h"

#include <stdlib.h>

#include "field/pictures.h"

void dc_image_reader_free(dc_image_reader *reader)
{
    dc_image_free(reader->image);
    free(reader->views.at);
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

bool dc_image_reader_open(dc_image_reader *reader, dc_source *source, const char *name,
                          const dc_pixel_options *options, dc_framing *framing, const dc_limits *limits,
                          dc_error *err)
{
    dc_image_use use = options->color == DC_COLOR_KEEP   ? DC_FOR_STORED
                       : options->color == DC_COLOR_GRAY ? DC_FOR_GRAY
                                                         : DC_FOR_COLOR;

    if (!open_image(reader, source, name, use, options->srgb, limits, err) ||
        !dc_views_set(&reader->views, options, err))
        return false;
    reader->format = reader->info->format;
    if (options->no_orient)
        reader->format.orientation = reader->info->unturning;
    if (!dc_views_plan(&reader->views, &reader->format, (dc_ratio){0}, framing, limits, err))
        return false;
    return dc_limit_record(limits, dc_views_bytes(&reader->views), err);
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
static bool check_floats(const dc_picture *picture, dc_box part, dc_error *err)
{
    for (int c = 0; c < picture->format.channels; c++) {
        for (int y = part.y; y < part.y + part.height; y++) {
            const float *row = (const float *)dc_picture_row(picture, c, y - picture->y);
            for (ptrdiff_t x = part.x; x < part.x + part.width; x++) {
                float value = row[(x - picture->x) * picture->format.step];
                if (!(value >= -DC_OVERSHOOT && value <= 1 + DC_OVERSHOOT))
                    return dc_fail(
                        err, DC_INVALID,
                        "its floats reach %.3g, and pixels run from 0 to 1; decode it with --dtype f32",
                        value);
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

    format.shrink = choose_shrink(reader);
    if (!check_views(reader, err) || !dc_views_read(&reader->views, converters, &format, &part, err))
        return false;
    if (!dc_image_decode(reader->image, format.shrink, part, picture, err))
        return false;
    picture->format.orientation = format.orientation;
    if (format.type == DC_F32 && gives_integers(&reader->views))
        return check_floats(picture, part, err);
    return true;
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
    return dc_views_convert(&reader->views, converters, &picture, (dc_destination){slots, 0}, err);
}
