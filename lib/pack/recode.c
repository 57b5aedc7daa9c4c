#include "pack/recode.h"

#include <libdeflate.h>
#include <string.h>

#include "field/mask.h"
#include "io/gzip.h"

#define GZIP_LEVEL 6
#define PPM (DC_PNG + 1)

bool dc_recoding_is_wanted(const dc_recoding *r)
{
    return r->changes_pixels || DC_MAX(r->quality, r->compression) >= 0 || r->to_picture || r->to_video ||
           r->to_audio;
}

bool dc_recoding_set_formats(dc_recoding *r, const char *list, dc_error *err)
{
    static const char *const extensions[] = {"mp4", "webm", "flac", "opus", "wav", "jpg", "png", "ppm"};

    r->to_picture = r->to_video = r->to_audio = NULL;
    for (dc_span rest = dc_span_of(list), name; dc_span_split(&rest, ',', &name);) {
        size_t i = 0;
        while (i < DC_COUNT(extensions) && !dc_span_is_like(dc_span_trim(name), dc_span_of(extensions[i])))
            i++;
        const char **to = i < 2 ? &r->to_video : i < 5 ? &r->to_audio : &r->to_picture;
        if (i == DC_COUNT(extensions) || *to)
            return dc_fail(
                err, DC_INVALID,
                "expected at most one each of mp4 or webm; flac, opus or wav; and jpg, png or ppm");
        *to = extensions[i];
    }
    return true;
}

static bool finish_kind(dc_transcoding *o, const char *extension, dc_error *err)
{
    return !extension || (dc_media_encoding_finish(&o->encoding, dc_media_format_for(dc_span_of(extension)),
                                                   o->audio.rate, o->audio.channels, err) &&
                          dc_transcoding_finish(o, err));
}

static bool finish_media(dc_recoding *r, dc_error *err)
{
    dc_transcoding *video = &r->video;

    if (!r->to_video && (dc_encoding_has_video_options(&video->encoding) || dc_given(video->selection.fps) ||
                         video->no_audio))
        return dc_fail(err, DC_INVALID,
                       "--codec, --crf, --effort, --gop, --fps and --no-audio need --to mp4 or webm");
    if (!r->to_audio && (video->encoding.bits >= 0 || (!r->to_video && dc_audio_has_options(&video->audio))))
        return dc_fail(
            err, DC_INVALID,
            "--bits, --audio-stream, --sample-rate and --channels need --to with a format of audio");
    r->audio = (dc_transcoding){DC_UNSET_ENCODING, .audio = video->audio, .stream = -1};
    r->audio.audio.has_stream &= !r->to_video; /* it is then meant for the audio beside video */
    r->audio.encoding.bits = video->encoding.bits;
    video->encoding.bits = -1;
    video->encoding.for_sampling = true;
    video->pixels = r->pixels;
    return finish_kind(video, r->to_video, err) && finish_kind(&r->audio, r->to_audio, err);
}

bool dc_recoding_finish(dc_recoding *r, dc_error *err)
{
    dc_pixel_options *o = &r->pixels;

    r->changes_pixels = dc_pixel_options_are_given(o);
    if (!dc_pixel_options_finish(o, err))
        return false;
    if (!dc_pixel_options_suit_files(o, err))
        return false;
    if (dc_dtype_class(o->type) == 'f' || o->layout != DC_HWC || o->color == DC_COLOR_BGR)
        return dc_fail(err, DC_INVALID,
                       "a JPEG or PNG cannot hold floats, planes or BGR, so give --preset, --mean, --std, "
                       "--scale, --layout and the like when the shards are read");
    for (size_t i = 0; i < r->as.count; i++)
        if (r->as.at[i].decoder.kind != DC_AS_MASK && r->as.at[i].decoder.kind != DC_AS_BYTES)
            return dc_fail(err, DC_INVALID, "--as takes mask or bytes when packing");
    if (r->to_picture && r->quality >= 0 && strcmp(r->to_picture, "jpg") != 0)
        return dc_fail(err, DC_INVALID, "--quality applies to JPEG, and --to makes none");
    if (!finish_media(r, err))
        return false;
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
    return r->changes_pixels || r->to_picture || (named_format(name) == DC_JPEG && r->quality >= 0) ||
           (named_format(name) == DC_PNG && r->compression >= 0);
}

const dc_transcoding *dc_transcodes(const dc_recoding *r, const char *field)
{
    if (!dc_recoding_is_wanted(r) || has_rule(r, dc_span_of(field), DC_AS_BYTES))
        return NULL;
    dc_member_kind kind = dc_decoder_by_extension(dc_span_of(field)).kind;
    if (kind == DC_AS_VIDEO && r->to_video)
        return &r->video;
    return kind == DC_AS_AUDIO && r->to_audio ? &r->audio : NULL;
}

bool dc_recodes_as_mask(const dc_recoding *r, const char *field)
{
    dc_span name = dc_span_of(field);
    dc_drop_suffix(&name, dc_span_of("gz"));
    return has_rule(r, name, DC_AS_MASK);
}

/* A mask is a PNG under --to. */
static int format_for(const dc_recoding *r, dc_span field, bool mask)
{
    if (!r->to_picture)
        return named_format(field) == DC_JPEG ? DC_JPEG : DC_PNG;
    if (mask || strcmp(r->to_picture, "png") == 0)
        return DC_PNG;
    return strcmp(r->to_picture, "jpg") == 0 ? DC_JPEG : PPM;
}

/* Of what was asked, a JPEG or PPM gets what it can hold. */
static void choose_options(const dc_recoder *r, int format, bool mask, dc_pixel_options *o)
{
    memcpy(o, &r->options->pixels, sizeof *o);
    if (mask)
        dc_options_for_mask(&r->options->pixels, o);
    if (r->box.width)
        o->box = r->box;
    if (format != DC_PNG && o->color == DC_COLOR_RGBA)
        o->color = DC_COLOR_RGB;
    if (format == DC_JPEG)
        o->type = DC_U8;
}

static bool put_ppm(const dc_raster *raster, dc_buffer *out, dc_error *err)
{
    size_t count = (size_t)raster->width * (size_t)raster->height * (size_t)raster->channels;

    if (raster->channels % 2 == 0)
        return dc_fail(err, DC_INVALID, "a PPM cannot hold alpha");
    dc_buffer_printf(out, "P%d\n%d %d\n%d\n", raster->channels == 1 ? 5 : 6, raster->width, raster->height,
                     raster->bytes == 1 ? UINT8_MAX : UINT16_MAX);
    if (raster->bytes == 1)
        dc_buffer_append(out, raster->pixels, count);
    for (size_t i = 0; raster->bytes == 2 && i < count; i++)
        dc_buffer_put_be(out, 2, ((const uint16_t *)raster->pixels)[i]);
    return true;
}

static bool encode(dc_recoder *r, dc_span field, int format, const dc_raster *raster, const char **extension,
                   dc_error *err)
{
    static const char *const extensions[] = {[DC_JPEG] = "jpg", [DC_PNG] = "png", [PPM] = "ppm"};
    const dc_recoding *given = r->options;
    dc_encoding encoding = {format, given->quality >= 0 ? given->quality : DC_USUAL_QUALITY,
                            given->compression >= 0 ? given->compression : DC_USUAL_COMPRESSION};
    dc_buffer *out = &r->scratch->encoded;

    *extension = given->to_picture ? extensions[format] : named_format(field) < 0 ? ".png" : "";
    dc_buffer_clear(out);
    bool ok = format == PPM ? put_ppm(raster, out, err)
                            : dc_encode(&r->scratch->encoder, &encoding, raster, out, err);
    return ok && dc_buffer_check(out, err);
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

/* Gives the open picture's view the depth that its file can keep; and as a PNG with no pixel options, its
 * colours.
 */
static bool settle_view(dc_recoder *r, int format, bool mask, dc_error *err)
{
    dc_image_reader *reader = &r->scratch->reader;
    dc_pixel_options *options = &reader->views.at->options;

    if (format == DC_JPEG)
        return options->type == DC_U8 ||
               dc_fail(err, DC_INVALID, "a JPEG cannot hold a mask of more than 8 bits");
    if (mask)
        return dc_dtype_class(options->type) != 'f' ||
               dc_fail(err, DC_INVALID, "a PNG cannot hold a mask of floats");
    if (!options->has_type && reader->format.type == DC_U16)
        options->type = DC_U16;
    if (r->options->changes_pixels || format == PPM)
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
    int format = format_for(r->options, name, mask);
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
    choose_options(r, format, mask, &options);
    s->reader.salvage = false;
    if (!dc_image_reader_open(&s->reader, &source, dc_buffer_text(&s->text), &options, &r->framing, r->limits,
                              err) ||
        !settle_view(r, format, mask, err))
        return false;
    if (!dc_image_reader_decode(&s->reader, &s->converters, &picture, err) ||
        !dc_scratch_raster(s, s->reader.views.at, &picture, &raster, err))
        return false;
    bool is_unchanged =
        format == DC_PNG && named_format(name) == DC_PNG && !r->options->changes_pixels && !r->box.width;
    if (!mask && is_unchanged && is_stored_narrowly(s->reader.info))
        return keep_as_stored(&s->encoded, bytes, size, extension,
                              err); /* only now is it known to be whole */
    raster.palette = s->reader.info->palette;
    if (!encode(r, name, format, &raster, extension, err))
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

    int format = format_for(r->options, field, mask);
    if (!has_rule(r->options, field, DC_AS_BYTES))
        choose_options(r, format, mask, o);
    bool loses_alpha = format != DC_PNG || o->has_background,
         is_deep = picture.format.type == DC_U16 && format != DC_JPEG;
    if (mask || !o->has_color)
        o->color = picture.format.has_alpha && loses_alpha ? DC_COLOR_RGB : DC_COLOR_KEEP;
    if (is_deep && (mask || !o->has_type))
        o->type = DC_U16;
    if (!dc_pictures_check_range(pictures, err) ||
        !dc_view_plan(&view, &picture.format, (dc_ratio){0}, &r->framing, r->limits, err))
        return false;
    return dc_scratch_raster(r->scratch, &view, &picture, &raster, err) &&
           encode(r, field, format, &raster, extension, err);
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
