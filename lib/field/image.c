#include "field/image.h"

#include "field/pictures.h"

/* Scaled decoding averages blocks, which is cruder than a filter, so the filter must have some work left. */
#define LEAST_REDUCTION_LEFT 1.0

bool dc_image_reader_start(dc_image_reader *reader, dc_error *err)
{
    return ((reader->image || (reader->image = dc_image_new())) &&
            (reader->converter || (reader->converter = dc_converter_new()))) ||
           dc_fail_memory(err);
}

void dc_image_reader_free(dc_image_reader *reader)
{
    dc_image_free(reader->image);
    dc_converter_free(reader->converter);
}

bool dc_image_reader_open(dc_image_reader *reader, dc_source *source, const char *name,
                          const dc_pixel_options *options, dc_framing *framing, const dc_limits *limits,
                          dc_error *err)
{
    dc_image_use use = options->color == DC_COLOR_KEEP   ? DC_FOR_STORED
                       : options->color == DC_COLOR_GRAY ? DC_FOR_GRAY
                                                         : DC_FOR_COLOR;
    if (!dc_image_reader_start(reader, err))
        return false;
    dc_image_salvage(reader->image, reader->salvage ? &reader->damage : NULL);
    if (!(reader->info = dc_image_open(reader->image, source, name, use, limits, err)))
        return false;
    reader->format = reader->info->format;
    if (options->no_orient)
        reader->format.orientation = 0;
    return dc_geometry_choose(&reader->geometry, options, &reader->format, (dc_ratio){0}, framing, limits,
                              err) &&
           dc_limit_record(limits, dc_geometry_bytes(&reader->geometry, options->type), err);
}

/* Filters that do not antialias pick out single pixels, which scaled decoding would have averaged. */
static int choose_shrink(const dc_image_reader *reader, const dc_pixel_options *options)
{
    double reduction = dc_geometry_reduction(&reader->geometry, &reader->format);
    int shrink = 0;
    while (options->fast && options->filter <= DC_LANCZOS && shrink < reader->info->most_shrink &&
           reduction / (2 << shrink) >= LEAST_REDUCTION_LEFT)
        shrink++;
    return shrink;
}

/* Measurements, such as heights in a TIFF, would be clipped to black and white. */
static bool check_floats(const dc_picture *picture, dc_box part, dc_error *err)
{
    for (int c = 0; c < picture->format.channels; c++) {
        for (int y = part.y; y < part.y + part.height; y++) {
            const float *row = (const float *)(picture->data[c] + (y - picture->y) * picture->stride[c]);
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

bool dc_image_reader_convert(dc_image_reader *reader, const dc_pixel_options *options, dc_target target,
                             dc_error *err)
{
    dc_format format = reader->format;
    dc_picture picture;
    dc_box part;

    format.shrink = choose_shrink(reader, options);
    if (!dc_converter_reads(reader->converter, options, &reader->geometry, &format, &part, err) ||
        !dc_image_decode(reader->image, format.shrink, part, &picture, err))
        return false;
    if (format.type == DC_F32 && dc_dtype_class(options->type) != 'f' && !check_floats(&picture, part, err))
        return false;
    picture.format.orientation = format.orientation;
    return dc_convert(reader->converter, options, &reader->geometry, &picture, target, err);
}

bool dc_image_reader_add(dc_image_reader *reader, const dc_pixel_options *options, dc_record *record,
                         const char *field, dc_error *err)
{
    dc_slots slots;
    if (!dc_add_pixels(record, field, DC_SCALAR, options, &reader->geometry, NULL, &slots, err))
        return false;
    dc_record_set(record, field, "format", reader->info->name);
    dc_record_set_unsigned(record, field, "width", (uint64_t)dc_upright_width(&reader->format));
    dc_record_set_unsigned(record, field, "height", (uint64_t)dc_upright_height(&reader->format));
    return dc_image_reader_convert(reader, options, dc_slot(&slots, 0), err);
}
