#include "image/image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "ffmpeg/ffmpeg.h"
#include "image/codec.h"
#include "video/video.h"

/* Is read in one call. A larger one must first show that it is a picture. */
#define SMALL_FILE (32 * DC_MIB)
#define PADDING_STEP 6 /* times the length so far */
#define MOST_PADDING_RATIO 400
#define MOST_PADDING (256 * DC_MIB)

static const dc_image_codec *const codecs[DC_IMAGE_CODECS] = {
    &dc_jpeg_codec, &dc_png_codec,  &dc_webp_codec,     &dc_avif_codec,
    &dc_heif_codec, &dc_tiff_codec, &dc_radiance_codec, &dc_other_codec};

dc_image *dc_image_new(void)
{
    return calloc(1, sizeof(dc_image));
}

void dc_image_free(dc_image *image)
{
    if (!image)
        return;
    for (size_t i = 0; i < DC_IMAGE_CODECS; i++) {
        if (image->states[i] && codecs[i]->free_state)
            codecs[i]->free_state(image->states[i]);
        free(image->states[i]);
    }
    dc_buffer_free(&image->file);
    dc_buffer_free(&image->pixels);
    dc_buffer_free(&image->profile);
    dc_icc_free(image->icc);
    free(image);
}

void dc_image_salvage(dc_image *image, dc_error *damage)
{
    image->damage = damage;
}

void dc_image_use_profiles(dc_image *image, bool wanted)
{
    image->uses_profiles = wanted;
}

bool dc_image_load(dc_image *image, dc_error *err)
{
    size_t most = DC_MAX(image->limits->record, SMALL_FILE);
    if (image->source->memory)
        return true;
    bool too_large = image->source->seekable && (size_t)image->source->size > most;
    if (!too_large && !dc_source_read_all(image->source, dc_add(most, 1), &image->file, err))
        return false;
    if (too_large || image->file.size > most)
        return dc_fail(err, DC_LIMIT, "the file is over the limit of %s (raise it with --limit-record)",
                       dc_size_text(image->limits->record).text);
    dc_source_from_memory(&image->loaded, image->file.data, image->file.size);
    image->source = &image->loaded;
    return true;
}

int64_t dc_image_data_end(const dc_image *image)
{
    int64_t end = image->source->size;
    while (end && !image->source->memory[end - 1])
        end--;
    return end;
}

bool dc_image_pad(dc_image *image, bool *grown, dc_error *err)
{
    const dc_source *source = image->source;
    size_t size = (size_t)source->size, own = size - image->padding;
    size_t padding = DC_MIN(image->padding + PADDING_STEP * size, MOST_PADDING);

    if (!(*grown = padding > image->padding && padding / MOST_PADDING_RATIO <= own))
        return true;
    if (source != &image->loaded) {
        dc_buffer_clear(&image->file);
        dc_buffer_append(&image->file, source->memory, size);
    }
    dc_buffer_fill(&image->file, 0, padding - image->padding);
    image->padding = padding;
    dc_source_from_memory(&image->loaded, image->file.data, image->file.size);
    image->source = &image->loaded;
    return dc_buffer_check(&image->file, err);
}

size_t dc_image_read(dc_image *image, int64_t offset, void *into, size_t size)
{
    size_t got;
    if (image->unread.fault)
        return 0;
    return dc_source_read(image->source, offset, into, size, &got, &image->unread) ? got : 0;
}

bool dc_image_peek(dc_image *image, int64_t offset, void *into, size_t size)
{
    return dc_image_read(image, offset, into, size) == size;
}

void dc_image_append(dc_image *image, int64_t offset, size_t size, dc_buffer *out)
{
    size = DC_MIN(size, (size_t)DC_MAX(image->source->size - offset, 0));
    void *room = dc_buffer_extend(out, size);
    if (room)
        out->size -= size - dc_image_read(image, offset, room, size);
}

/* The brand may be the main one or any of the compatible ones. */
bool dc_has_brand(const uint8_t head[DC_SIGNATURE_BYTES], const char *brands)
{
    size_t end = memcmp(head + 4, "ftyp", 4) == 0 ? DC_MIN(dc_load_be(head, 4), DC_SIGNATURE_BYTES) : 0;
    for (size_t at = 8; at + 4 <= end; at += 4)
        if (dc_span_is_listed((dc_span){(const char *)head + at, 4}, brands, ' '))
            return true;
    return false;
}

bool dc_image_fail_cut(const dc_image *image, dc_error *err)
{
    int64_t size = image->source->size;
    return dc_fail_at(err, size, "the file is cut: it ends at byte %" PRId64 ", inside the picture", size);
}

static bool was_readable(const dc_image *image, dc_error *err)
{
    if (image->unread.fault)
        *err = image->unread;
    return !image->unread.fault;
}

bool dc_image_describe(dc_image *image, int64_t width, int64_t height, int channels, dc_dtype type,
                       dc_error *err)
{
    int orientation = image->info.format.orientation;
    if (DC_MIN(width, height) < 1 || DC_MAX(width, height) > INT32_MAX)
        return dc_fail(err, DC_DAMAGED, "its header gives an impossible size, %" PRId64 "x%" PRId64, width,
                       height);
    image->info.format = dc_plain_format((int)width, (int)height, channels, type);
    image->info.format.orientation = orientation;
    return image->use == DC_FOR_INFO || dc_limit_picture(image->limits, width, height, err);
}

uint8_t *dc_image_pixels(dc_image *image, dc_picture *picture, dc_error *err)
{
    const dc_format *format = &picture->format;
    size_t stride = (size_t)format->width * (size_t)format->channels * dc_dtype_size(format->type);
    uint8_t *pixels = dc_buffer_scratch(&image->pixels, dc_mul(stride, (size_t)format->height));
    if (pixels)
        dc_picture_interleave(picture, pixels, stride);
    else
        dc_error_memory(err);
    return pixels;
}

void dc_unpremultiply(const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    size_t end = (size_t)format->width * (size_t)format->step;
    double top = format->type == DC_F32 ? 1 : (1 << format->bits) - 1;

    for (int y = 0; y < format->height; y++) {
        const uint8_t *alphas = dc_picture_row(picture, format->channels - 1, y);
        for (int c = 0; c < format->channels - 1; c++) {
            void *row = (void *)dc_picture_row(picture, c, y);
            for (size_t i = 0; i < end; i += (size_t)format->step) {
                double alpha = dc_dtype_value(format->type, alphas, i);
                if (alpha > 0)
                    dc_set_sample(format->type, row, i,
                                  DC_MIN(dc_dtype_value(format->type, row, i) * top / alpha, top));
            }
        }
    }
}

/* Reads the open picture's profile, if it has one, and readies image->icc for it. */
static bool judge_profile(dc_image *image, dc_icc_verdict *verdict, dc_error *err)
{
    const dc_image_codec *codec = codecs[image->codec];

    *verdict = DC_ICC_SRGB;
    dc_buffer_clear(&image->profile);
    if (!codec->profile || !codec->profile(image, image->states[image->codec], &image->profile))
        return was_readable(image, err);
    if (!was_readable(image, err) || !dc_buffer_check(&image->profile, err))
        return false;
    return dc_icc_choose(&image->icc, &image->profile, verdict, err);
}

bool dc_image_has_other_colours(dc_image *image, bool *other, dc_error *err)
{
    dc_icc_verdict verdict;
    bool ok = judge_profile(image, &verdict, err);
    *other = verdict == DC_ICC_OTHER;
    return ok;
}

static bool open_as(dc_image *image, dc_image_use use, dc_error *err)
{
    image->use = use;
    image->info = (dc_image_info){0};
    image->inverted_inks = false;
    bool ok = codecs[image->codec]->open(image, image->states[image->codec], err);
    return was_readable(image, err) && ok;
}

/* One who salvages gets a picture with a bad profile as it is stored. Tone mapping already leads to BT.709.
 */
static bool plan_conversion(dc_image *image, dc_error *err)
{
    dc_image_use use = image->use;
    dc_icc_verdict verdict;

    if (image->info.format.transfer != DC_SDR)
        return true;
    if (!judge_profile(image, &verdict, err))
        return false;
    if (verdict == DC_ICC_SRGB)
        return true;
    if (verdict == DC_ICC_BROKEN) {
        dc_error_set(err, DC_DAMAGED, "its ICC profile is broken, so --srgb cannot convert it");
        return dc_salvage(err, image->damage);
    }
    bool is_as_needed = use == DC_FOR_COLOR && !image->info.inks;
    if (!is_as_needed && !open_as(image, DC_FOR_PROFILE, err))
        return false;
    dc_format given = image->info.format;
    if (image->info.measures || (given.model == DC_OPAQUE_VALUES && !image->info.inks))
        return dc_fail(err, DC_UNSUPPORTED, "--srgb cannot convert bands, or signed or wide samples");
    if (!dc_icc_plan(image->icc, image->inverted_inks, &image->info.format, err))
        return dc_salvage(err, image->damage) && open_as(image, use, err);
    image->unconverted = given;
    return true;
}

static bool read_head(dc_image *image, dc_error *err)
{
    const dc_source *source = image->source;
    bool whole = !source->seekable || (image->use != DC_FOR_INFO && (size_t)source->size <= SMALL_FILE);
    size_t got;

    memset(image->head, 0, sizeof image->head);
    if (whole && !dc_image_load(image, err))
        return false;
    if (!dc_source_read(image->source, 0, image->head, sizeof image->head, &got, err))
        return false;
    return got || dc_fail(err, DC_FOREIGN, "the file is empty");
}

const dc_image_info *dc_image_open(dc_image *image, dc_source *source, const char *name, dc_image_use use,
                                   const dc_limits *limits, dc_error *err)
{
    image->source = source;
    image->name = name;
    image->use = use;
    image->limits = limits;
    image->unconverted = (dc_format){0};
    image->salvaged = false;
    image->padding = 0;
    image->unread.fault = DC_OK;
    if (image->damage)
        image->damage->fault = DC_OK;
    if (!read_head(image, err))
        return NULL;
    image->codec = 0;
    while (codecs[image->codec]->matches && !codecs[image->codec]->matches(image->head))
        image->codec++;
    void **state = &image->states[image->codec];
    if (!*state)
        *state = dc_alloc(codecs[image->codec]->state_bytes + 1, err);
    if (!*state || !open_as(image, use, err))
        return NULL;
    if (image->uses_profiles && !plan_conversion(image, err))
        return NULL;
    return &image->info;
}

static bool is_flat(const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    size_t size = dc_dtype_size(format->type), step = size * (size_t)format->step;

    for (int c = 0; c < format->channels; c++) {
        bool chroma = format->model == DC_YUV && c % 3;
        int width = format->width >> (chroma ? format->chroma_shift_x : 0);
        int height = format->height >> (chroma ? format->chroma_shift_y : 0);
        for (int y = 0; y < height; y++)
            for (size_t x = 0; x < (size_t)width; x++)
                if (memcmp(dc_picture_row(picture, c, y) + x * step, dc_picture_row(picture, c, 0), size) !=
                    0)
                    return false;
    }
    return true;
}

static bool decode_or_salvage(dc_image *image, int shrink, dc_box part, dc_picture *picture, dc_error *err)
{
    const dc_image_codec *codec = codecs[image->codec];
    void *state = image->states[image->codec];
    dc_picture blank = {.format = image->unconverted.width ? image->unconverted : image->info.format};

    blank.format.shrink = shrink;
    *picture = blank;
    bool ok = codec->decode(image, state, part, picture, err);
    if (!was_readable(image, err))
        return false;
    if (ok && !image->salvaged)
        return true;
    if (!ok && codec->salvage && dc_salvage(err, image->damage)) {
        *picture = blank;
        ok = dc_image_load(image, err) && codec->salvage(image, state, picture, err);
    }
    if (!ok && err->fault != DC_DAMAGED)
        return false;
    if (!image->damage || !image->damage->fault)
        return ok;
    *err = *image->damage;
    return ok && !is_flat(picture); /* which would be the filler alone */
}

bool dc_image_decode(dc_image *image, int shrink, dc_box part, dc_picture *picture, dc_error *err)
{
    dc_format converted = image->info.format;

    if (!decode_or_salvage(image, shrink, part, picture, err))
        return false;
    image->info.format = converted; /* the codec may have read the header again */
    return !image->unconverted.width || dc_icc_convert(image->icc, part, picture, err);
}

void dc_image_put_versions(dc_buffer *out)
{
    dc_jpeg_put_version(out);
    dc_png_put_version(out);
    dc_buffer_puts(out, "Loaded when needed: libwebp, libavif, libheif, libtiff, Little CMS, cairo and\n");
    dc_av_put_version(out);
}
