/* WebP, through libwebp. FFmpeg 5.1 cannot decode an animation. */
#include <string.h>
#include <webp/demux.h>

#include "base/bytes.h"
#include "base/library.h"
#include "image/codec.h"

#define FUNCTIONS(X)                                                                                         \
    X(WebPAnimDecoderDelete)                                                                                 \
    X(WebPAnimDecoderGetNext)                                                                                \
    X(WebPAnimDecoderNewInternal)                                                                            \
    X(WebPDecodeRGBAInto)                                                                                    \
    X(WebPDecodeRGBInto)                                                                                     \
    X(WebPGetFeaturesInternal)                                                                               \
    X(WebPIDelete)                                                                                           \
    X(WebPINewRGB)                                                                                           \
    X(WebPIUpdate)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} webp;

static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
static dc_library library = {"libwebpdemux.so.2", names, &webp, NULL, false}; /* which brings libwebp */

/* Where the chunk's contents start, or 0. */
static int64_t find_chunk(dc_image *image, const char *name, size_t *size)
{
    uint8_t chunk[8];
    for (int64_t at = 12; dc_image_peek(image, at, chunk, sizeof chunk);
         at += 8 + (int64_t)dc_round_up(*size, 2)) {
        *size = dc_load_le(chunk + 4, 4);
        if (memcmp(chunk, name, 4) == 0)
            return at + 8;
    }
    return 0;
}

static int find_orientation(dc_image *image)
{
    size_t size;
    int64_t at = find_chunk(image, "EXIF", &size);
    return at ? dc_orientation_of_tag(dc_image_exif_at(image, at, size)) : 0;
}

static bool read_profile(dc_image *image, void *state, dc_buffer *out)
{
    size_t size;
    int64_t at = find_chunk(image, "ICCP", &size);

    (void)state;
    if (at)
        dc_image_append(image, at, size, out);
    return at;
}

static bool open_webp(dc_image *image, void *state, dc_error *err)
{
    WebPBitstreamFeatures *features = state;
    size_t seen = DC_MIN(sizeof image->head, (size_t)image->source->size);

    if (!dc_library_load(&library, err))
        return false;
    if (webp.WebPGetFeaturesInternal(image->head, seen, features, WEBP_DECODER_ABI_VERSION) != VP8_STATUS_OK)
        return dc_fail(err, DC_DAMAGED, "its WebP header is cut or broken");
    image->info =
        (dc_image_info){"webp", 3 + !!features->has_alpha, 8, .format.orientation = find_orientation(image)};
    return dc_image_describe(image, features->width, features->height, image->info.channels, DC_U8, err);
}

static bool decode_first_frame(const dc_source *file, uint8_t *pixels, const dc_format *format)
{
    WebPData data = {file->memory, (size_t)file->size};
    WebPAnimDecoder *decoder = webp.WebPAnimDecoderNewInternal(&data, NULL, WEBP_DEMUX_ABI_VERSION);
    size_t step = (size_t)format->channels;
    uint8_t *rgba;
    int milliseconds;
    bool ok = decoder && webp.WebPAnimDecoderGetNext(decoder, &rgba, &milliseconds);

    for (size_t i = 0; ok && i < (size_t)format->width * (size_t)format->height; i++)
        memcpy(pixels + i * step, rgba + 4 * i, step);
    webp.WebPAnimDecoderDelete(decoder);
    return ok;
}

static bool decode_webp(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    const WebPBitstreamFeatures *features = state;
    uint8_t *pixels = dc_image_load(image, err) ? dc_image_pixels(image, picture, err) : NULL;
    const dc_source *file = image->source;
    size_t declared = 8 + dc_load_le(image->head + 4, 4);

    (void)part;
    if (!pixels)
        return false;
    if (features->has_animation ? decode_first_frame(file, pixels, &picture->format)
                                : (features->has_alpha ? webp.WebPDecodeRGBAInto : webp.WebPDecodeRGBInto)(
                                      file->memory, (size_t)file->size, pixels, image->pixels.size,
                                      (int)picture->stride[0]) != NULL)
        return true;
    if (declared > (size_t)file->size)
        return dc_fail_at(err, file->size, "the file is cut: it has %zu bytes and should have %zu",
                          (size_t)file->size, declared);
    return dc_fail(err, DC_DAMAGED, "its WebP data does not decode");
}

/* The incremental decoder writes each row as soon as it has it. */
static bool salvage_webp(dc_image *image, void *state, dc_picture *picture, dc_error *err)
{
    const WebPBitstreamFeatures *features = state;
    uint8_t *pixels = dc_image_pixels(image, picture, err);

    if (!pixels)
        return false;
    memset(pixels, 0, image->pixels.size);
    WebPIDecoder *decoder = webp.WebPINewRGB(features->has_alpha ? MODE_RGBA : MODE_RGB, pixels,
                                             image->pixels.size, (int)picture->stride[0]);
    if (!decoder)
        return dc_fail_memory(err);
    webp.WebPIUpdate(decoder, image->source->memory, (size_t)dc_image_data_end(image));
    webp.WebPIDelete(decoder);
    return true;
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return memcmp(head, "RIFF", 4) == 0 && memcmp(head + 8, "WEBP", 4) == 0;
}

const dc_image_codec dc_webp_codec = {
    matches, open_webp, decode_webp, salvage_webp, sizeof(WebPBitstreamFeatures), NULL, read_profile};
