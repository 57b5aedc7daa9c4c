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
    dc_pixel_options *o = &r->pixels;

    r->changes_pixels = dc_pixel_options_are_given(o);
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

static bool encode(dc_recoder *r, dc_span field, const dc_raster *raster, const char **extension,
                   dc_error *err)
{
    const dc_recoding *given = r->options;
    dc_encoding encoding = {is_jpeg(field) ? DC_JPEG : DC_PNG,
                            given->quality >= 0 ? given->quality : DC_USUAL_QUALITY,
                            given->compression >= 0 ? given->compression : DC_USUAL_COMPRESSION};
    dc_buffer *out = &r->scratch->encoded;

    *extension = named_format(field) < 0 ? ".png" : "";
    dc_buffer_clear(out);
    return dc_encode(&r->scratch->encoder, &encoding, raster, out, err) && dc_buffer_check(out, err);
}

/* Whether decoding widens it, as it does a palette, so that the encoder could not store it as it was. */
static bool is_stored_narrowly(const dc_image_info *info)
{
    return info->bits < 8 || info->channels != info->format.channels;
}

static bool keep_as_stored(dc_buffer *out, const void *bytes, size_t size, const char **extension,
                           dc_error *err)
{
    *extension = "";
    dc_buffer_clear(out);
    dc_buffer_append(out, bytes, size);
    return dc_buffer_check(out, err);
}

/* Gives the open picture's view the depth that its file can keep; and under --compression alone, its colours.
 */
static bool settle_view(dc_recoder *r, dc_span name, bool mask, dc_error *err)
{
    dc_image_reader *reader = &r->scratch->reader;
    dc_pixel_options *options = &reader->views.at->options;

    if (mask && !dc_image_reader_as_mask(reader, err))
        return false;
    if (is_jpeg(name))
        return options->type == DC_U8 ||
               dc_fail(err, DC_INVALID, "a JPEG cannot hold a mask of more than 8 bits");
    if (mask)
        return dc_dtype_class(options->type) != 'f' ||
               dc_fail(err, DC_INVALID, "a PNG cannot hold a mask of floats");
    if (!options->has_type && reader->format.type == DC_U16)
        options->type = DC_U16;
    if (r->options->changes_pixels)
        return true;
    options->color = DC_COLOR_KEEP;
    return dc_views_plan(&reader->views, &reader->format, (dc_ratio){0}, &r->framing, r->limits, err);
}

bool dc_recode_member(dc_recoder *r, const char *field, const void *bytes, size_t size,
                      const char **extension, dc_error *err)
{
    dc_scratch *s = r->scratch;
    dc_span name = dc_span_of(field);
    bool gzip = dc_drop_suffix(&name, dc_span_of("gz")), mask = has_rule(r->options, name, DC_AS_MASK);
    dc_pixel_options options;
    dc_source source;
    dc_picture picture;
    dc_raster raster;

    if (gzip && !dc_gunzip(bytes, size, r->limits, &s->inflated, err))
        return false;
    dc_source_from_memory(&source, gzip ? dc_buffer_text(&s->inflated) : bytes,
                          gzip ? s->inflated.size : size);
    dc_buffer_clear(&s->text);
    dc_buffer_printf(&s->text, ".%.*s", (int)name.length, name.text);
    choose_options(r, name, &options);
    s->reader.salvage = false;
    if (!dc_image_reader_open(&s->reader, &source, dc_buffer_text(&s->text), &options, &r->framing, r->limits,
                              err) ||
        !settle_view(r, name, mask, err))
        return false;
    if (!dc_image_reader_decode(&s->reader, &s->converters, &picture, err) ||
        !dc_scratch_raster(s, s->reader.views.at, &picture, &raster, err))
        return false;
    if (mask)
        dc_restore_mask(&s->reader, s->pixels.data, s->pixels.size);
    else if (!is_jpeg(name) && !r->options->changes_pixels && is_stored_narrowly(s->reader.info))
        return keep_as_stored(&s->encoded, bytes, size, extension,
                              err); /* only now is it known to be whole */
    raster.palette = s->reader.info->palette;
    if (!encode(r, name, &raster, extension, err))
        return false;
    return !gzip || dc_recoder_gzip(r, err);
}

/* As in imgcodec transform, the colour and the depth stay the record's unless an option changes them. */
bool dc_encode_picture(dc_recoder *r, dc_span field, const dc_pictures *pictures, const char **extension,
                       dc_error *err)
{
    dc_picture picture = dc_picture_at(pictures, 0);
    bool mask = has_rule(r->options, field, DC_AS_MASK) || pictures->is_mask;
    dc_view view = {0};
    dc_pixel_options *o = &view.options;
    dc_raster raster;

    if (!has_rule(r->options, field, DC_AS_BYTES)) {
        choose_options(r, field, o);
        if (mask)
            dc_options_for_mask(&r->options->pixels, o);
    }
    bool loses_alpha = is_jpeg(field) || o->has_background,
         is_deep = picture.format.type == DC_U16 && !is_jpeg(field);
    if (mask || !o->has_color)
        o->color = picture.format.has_alpha && loses_alpha ? DC_COLOR_RGB : DC_COLOR_KEEP;
    if (is_deep && (mask || !o->has_type))
        o->type = DC_U16;
    if (!dc_pictures_check_range(pictures, err) ||
        !dc_geometry_choose(&view.geometry, o, &picture.format, (dc_ratio){0}, &r->framing, r->limits, err))
        return false;
    return dc_scratch_raster(r->scratch, &view, &picture, &raster, err) &&
           encode(r, field, &raster, extension, err);
}

bool dc_recoder_gzip(dc_recoder *r, dc_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    dc_buffer *out = &r->scratch->encoded, *spare = &r->scratch->inflated, plain = *out;
    bool ok = compressor && dc_buffer_scratch(spare, libdeflate_gzip_compress_bound(compressor, plain.size));

    if (ok) {
        *out = *spare;
        *spare = plain;
        out->size = libdeflate_gzip_compress(compressor, plain.data, plain.size, out->data, out->size);
    }
    libdeflate_free_compressor(compressor);
    return ok || dc_fail_memory(err);
}
