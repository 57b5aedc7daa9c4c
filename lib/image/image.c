#include "image/image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    &dc_jpeg_codec, &dc_png_codec, &dc_webp_codec, &dc_avif_codec, &dc_tiff_codec, &dc_other_codec};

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
    free(image);
}

void dc_image_salvage(dc_image *image, dc_error *damage)
{
    image->damage = damage;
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
    image->info = (dc_image_info){0};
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
    if (!*state)
        return NULL;
    bool ok = codecs[image->codec]->open(image, *state, err);
    return was_readable(image, err) && ok ? &image->info : NULL;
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
                if (memcmp(picture->data[c] + y * picture->stride[c] + x * step, picture->data[c], size) != 0)
                    return false;
    }
    return true;
}

bool dc_image_decode(dc_image *image, int shrink, dc_box part, dc_picture *picture, dc_error *err)
{
    const dc_image_codec *codec = codecs[image->codec];
    void *state = image->states[image->codec];
    dc_picture blank = {.format = image->info.format};

    blank.format.shrink = shrink;
    *picture = blank;
    bool ok = codec->decode(image, state, part, picture, err);
    if (!was_readable(image, err))
        return false;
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

void dc_image_put_versions(dc_buffer *out)
{
    dc_jpeg_put_version(out);
    dc_png_put_version(out);
    dc_buffer_puts(out, "Loaded when needed: libwebp, libavif, libtiff, cairo and\n");
    dc_av_put_version(out);
}
