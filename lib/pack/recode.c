#include "pack/recode.h"

#include <libdeflate.h>
#include <string.h>

#include "field/mask.h"
#include "io/gzip.h"

#define GZIP_LEVEL 6

bool dc_recoding_is_wanted(const dc_recoding *r)
{
    return r->changes_pixels || r->quality >= 0 || r->compression >= 0;
}

bool dc_recoding_finish(dc_recoding *r, dc_error *err)
{
    static const dc_pixel_options untouched;
    dc_pixel_options *o = &r->pixels;

    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both start as static zeros, padding too */
    r->changes_pixels = memcmp(o, &untouched, sizeof untouched) != 0;
    if (!dc_pixel_options_finish(o, err))
        return false;
    if (dc_dtype_class(o->type) == 'f' || o->layout != DC_HWC || o->color == DC_COLOR_BGR)
        return dc_fail(err, DC_INVALID,
                       "a JPEG or PNG cannot hold floats, planes or BGR, so give --preset, --mean, --std, "
                       "--scale, --layout and the like when the shards are read");
    for (size_t i = 0; i < r->as.count; i++)
        if (r->as.at[i].decoder.kind != DC_AS_MASK && r->as.at[i].decoder.kind != DC_AS_BYTES)
            return dc_fail(err, DC_INVALID, "--as takes mask or bytes when packing");
    return !r->as.count || dc_recoding_is_wanted(r) ||
           dc_fail(err, DC_INVALID, "--as applies to re-encoding, and no option asks for that");
}

static bool has_rule(const dc_recoding *r, dc_span field, dc_member_kind kind)
{
    const dc_suffix_rule *rule = dc_find_rule(&r->as, field);
    return rule && rule->decoder.kind == kind;
}

/* The format that the field names, or -1. */
static int named_format(dc_span field)
{
    char tail[8] = ".";
    size_t length = DC_MIN(field.length, sizeof tail - 2);

    memcpy(tail + 1, field.text + field.length - length, length);
    return dc_encoding_for_name(tail);
}

bool dc_recodes(const dc_recoding *r, const char *field)
{
    dc_span name = dc_span_of(field);

    if (!dc_recoding_is_wanted(r))
        return false;
    dc_drop_suffix(&name, dc_span_of("gz"));
    if (dc_decoder_by_extension(name).kind != DC_AS_IMAGE || has_rule(r, name, DC_AS_BYTES))
        return false;
    return r->changes_pixels || (named_format(name) == DC_JPEG && r->quality >= 0) ||
           (named_format(name) == DC_PNG && r->compression >= 0);
}

bool dc_recodes_as_mask(const dc_recoding *r, const char *field)
{
    dc_span name = dc_span_of(field);
    dc_drop_suffix(&name, dc_span_of("gz"));
    return has_rule(r, name, DC_AS_MASK);
}

void dc_recoder_free(dc_recoder *r)
{
    dc_image_reader_free(&r->reader);
    dc_encoder_free(&r->encoder);
    dc_buffer_free(&r->pixels);
    dc_buffer_free(&r->inflated);
    dc_buffer_free(&r->name);
    dc_buffer_free(&r->out);
}

static bool is_jpeg(dc_span field)
{
    return named_format(field) == DC_JPEG;
}

/* Of what was asked, a JPEG gets what it can hold. */
static void choose_options(const dc_recoder *r, dc_span field, dc_pixel_options *o)
{
    memcpy(o, &r->options->pixels, sizeof *o);
    if (has_rule(r->options, field, DC_AS_MASK))
        dc_options_for_mask(&r->options->pixels, o);
    if (is_jpeg(field) && o->color == DC_COLOR_RGBA)
        o->color = DC_COLOR_RGB;
    if (is_jpeg(field))
        o->type = DC_U8;
}

static bool make_room(dc_recoder *r, const dc_geometry *g, const dc_pixel_options *o, dc_error *err)
{
    return dc_buffer_scratch(&r->pixels, dc_geometry_bytes(g, o->type)) || dc_fail_memory(err);
}

static bool encode(dc_recoder *r, dc_span field, const dc_geometry *g, const dc_pixel_options *o,
                   dc_palette palette, const char **extension, dc_error *err)
{
    const dc_recoding *given = r->options;
    dc_encoding encoding = {is_jpeg(field) ? DC_JPEG : DC_PNG,
                            given->quality >= 0 ? given->quality : DC_USUAL_QUALITY,
                            given->compression >= 0 ? given->compression : DC_USUAL_COMPRESSION};
    dc_raster raster = {
        r->pixels.data, g->output.width, g->output.height, g->channels, (int)dc_dtype_size(o->type), palette};

    *extension = named_format(field) < 0 ? ".png" : "";
    dc_buffer_clear(&r->out);
    return dc_encode(&r->encoder, &encoding, &raster, &r->out, err) && dc_buffer_check(&r->out, err);
}

/* Whether decoding widens it, as it does a palette, so that the encoder could not store it as it was. */
static bool is_stored_narrowly(const dc_image_info *info)
{
    return info->bits < 8 || info->channels != info->format.channels;
}

static bool keep_as_stored(dc_recoder *r, const void *bytes, size_t size, const char **extension,
                           dc_error *err)
{
    *extension = "";
    dc_buffer_clear(&r->out);
    dc_buffer_append(&r->out, bytes, size);
    return dc_buffer_check(&r->out, err);
}

bool dc_recode_member(dc_recoder *r, const char *field, const void *bytes, size_t size,
                      const char **extension, dc_error *err)
{
    dc_span name = dc_span_of(field);
    bool gzip = dc_drop_suffix(&name, dc_span_of("gz")), mask = has_rule(r->options, name, DC_AS_MASK);
    const dc_geometry *geometry = &r->reader.geometry;
    dc_pixel_options options;
    dc_source source;

    if (gzip && !dc_gunzip(bytes, size, r->limits, &r->inflated, err))
        return false;
    dc_source_from_memory(&source, gzip ? dc_buffer_text(&r->inflated) : bytes,
                          gzip ? r->inflated.size : size);
    dc_buffer_clear(&r->name);
    dc_buffer_printf(&r->name, ".%.*s", (int)name.length, name.text);
    choose_options(r, name, &options);
    if (!dc_image_reader_open(&r->reader, &source, dc_buffer_text(&r->name), &options, &r->framing, r->limits,
                              err) ||
        (mask && !dc_image_reader_as_mask(&r->reader, &options, err)))
        return false;
    if (!mask && !is_jpeg(name) && !options.has_type && r->reader.format.type == DC_U16)
        options.type = DC_U16;
    bool lossless = !mask && !is_jpeg(name) && !r->options->changes_pixels; /* --compression alone */
    if (lossless) {
        options.color = DC_COLOR_KEEP;
        if (!dc_geometry_choose(&r->reader.geometry, &options, &r->reader.format, (dc_ratio){0}, &r->framing,
                                r->limits, err))
            return false;
    }
    if (is_jpeg(name) && options.type != DC_U8)
        return dc_fail(err, DC_INVALID, "a JPEG cannot hold a mask of more than 8 bits");
    if (dc_dtype_class(options.type) == 'f')
        return dc_fail(err, DC_INVALID, "a PNG cannot hold a mask of floats");
    if (!make_room(r, geometry, &options, err) ||
        !dc_image_reader_convert(&r->reader, &options, (dc_target){r->pixels.data, 0}, err))
        return false;
    if (lossless && is_stored_narrowly(r->reader.info)) /* only now is it known to be whole */
        return keep_as_stored(r, bytes, size, extension, err);
    if (mask)
        dc_restore_mask(&r->reader, r->pixels.data, r->pixels.size);
    return encode(r, name, geometry, &options, r->reader.info->palette, extension, err) &&
           (!gzip || dc_recoder_gzip(r, err));
}

/* As in imgcodec transform, the colour and the depth stay the record's unless an option changes them. */
bool dc_encode_picture(dc_recoder *r, dc_span field, const dc_pictures *pictures, const char **extension,
                       dc_error *err)
{
    dc_picture picture = dc_picture_at(pictures, 0);
    dc_pixel_options options = {0};
    dc_geometry geometry;

    if (!has_rule(r->options, field, DC_AS_BYTES))
        choose_options(r, field, &options);
    bool mask = has_rule(r->options, field, DC_AS_MASK) || pictures->is_mask;
    if (mask && !has_rule(r->options, field, DC_AS_BYTES))
        dc_options_for_mask(&r->options->pixels, &options);
    if (mask || !options.has_color)
        options.color = picture.format.has_alpha && (is_jpeg(field) || options.has_background)
                            ? DC_COLOR_RGB
                            : DC_COLOR_KEEP;
    if ((mask || !options.has_type) && picture.format.type == DC_U16 && !is_jpeg(field))
        options.type = DC_U16;
    return dc_pictures_check_range(pictures, err) && dc_image_reader_start(&r->reader, err) &&
           dc_geometry_choose(&geometry, &options, &picture.format, (dc_ratio){0}, &r->framing, r->limits,
                              err) &&
           make_room(r, &geometry, &options, err) &&
           dc_convert(r->reader.converter, &options, &geometry, &picture, (dc_target){r->pixels.data, 0},
                      err) &&
           encode(r, field, &geometry, &options, (dc_palette){0}, extension, err);
}

bool dc_recoder_gzip(dc_recoder *r, dc_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    dc_buffer plain = r->out;
    bool ok =
        compressor && dc_buffer_scratch(&r->inflated, libdeflate_gzip_compress_bound(compressor, plain.size));

    if (ok) {
        r->out = r->inflated;
        r->inflated = plain;
        r->out.size = libdeflate_gzip_compress(compressor, plain.data, plain.size, r->out.data, r->out.size);
    }
    libdeflate_free_compressor(compressor);
    return ok || dc_fail_memory(err);
}
