/* AVIF, through libavif. FFmpeg 5.1 reads neither its alpha nor its orientation. */
#include <avif/avif.h>
#include <string.h>

#include "base/library.h"
#include "image/codec.h"

#if AVIF_VERSION_MAJOR >= 1
#define SONAME "libavif.so.16"
#define MIRRORS_LEFT_AND_RIGHT(image) ((image)->imir.axis == 1)
#else
#define SONAME "libavif.so.15"
#define MIRRORS_LEFT_AND_RIGHT(image) ((image)->imir.mode == 1)
#endif

#define FUNCTIONS(X)                                                                                         \
    X(avifCodecName)                                                                                         \
    X(avifCropRectConvertCleanApertureBox)                                                                   \
    X(avifDecoderCreate)                                                                                     \
    X(avifDecoderDestroy)                                                                                    \
    X(avifDecoderNextImage)                                                                                  \
    X(avifDecoderParse)                                                                                      \
    X(avifDecoderSetIO)                                                                                      \
    X(avifImageYUVToRGB)                                                                                     \
    X(avifRGBImageSetDefaults)                                                                               \
    X(avifResultToString)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} avif;

typedef struct {
    avifIO io;
    avifDecoder *decoder;
    avifCropRect shown;
    dc_buffer block;
    int64_t latest; /* where the latest read started */
} reading;

static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
static dc_library library = {SONAME, names, &avif, NULL, false};

static avifResult on_read(avifIO *io, uint32_t flags, uint64_t offset, size_t size, avifROData *out)
{
    reading *r = (reading *)io;
    dc_image *image = io->data;
    uint64_t total = (uint64_t)image->source->size;

    if (flags || offset > total)
        return AVIF_RESULT_IO_ERROR;
    r->latest = (int64_t)offset;
    out->size = DC_MIN(size, total - offset);
    out->data = dc_buffer_scratch(&r->block, out->size);
    bool ok = out->data && dc_image_peek(image, (int64_t)offset, r->block.data, out->size);
    return ok ? AVIF_RESULT_OK : AVIF_RESULT_IO_ERROR;
}

static bool check(const reading *r, avifResult result, dc_error *err)
{
    const char *detail = r->decoder->diag.error;
    if (result == AVIF_RESULT_OK)
        return true;
    if (strstr(detail, "too large"))
        return dc_fail(err, DC_LIMIT, "the picture is over libavif's limit of %u pixels",
                       r->decoder->imageSizeLimit);
    if (result == AVIF_RESULT_TRUNCATED_DATA || strstr(detail, "truncated"))
        return dc_image_fail_cut(r->io.data, err);
    if (strstr(detail, "getNextImage"))
        detail = "the AV1 picture in it is broken";
    return dc_fail_at(err, r->latest, "its AVIF data does not decode: %s",
                      *detail ? detail : avif.avifResultToString(result));
}

/* It is turned anticlockwise, then mirrored. */
static int orientation_of(const avifImage *image)
{
    int turned = dc_then_turn(0, image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle % 4 : 0);
    return image->transformFlags & AVIF_TRANSFORM_IMIR ? dc_then_mirror(turned, MIRRORS_LEFT_AND_RIGHT(image))
                                                       : turned;
}

static void end_decoder(reading *r)
{
    if (r->decoder)
        avif.avifDecoderDestroy(r->decoder);
    r->decoder = NULL;
}

static bool open_avif(dc_image *image, void *state, dc_error *err)
{
    reading *r = state;

    end_decoder(r);
    if (!dc_library_load(&library, err))
        return false;
    if (!(r->decoder = avif.avifDecoderCreate()))
        return dc_fail_memory(err);
    r->io = (avifIO){.read = on_read, .sizeHint = (uint64_t)image->source->size, .data = image};
    r->decoder->strictFlags = AVIF_STRICT_DISABLED; /* older encoders leave out boxes that no pixel needs */
    r->decoder->ignoreExif = r->decoder->ignoreXMP = AVIF_TRUE;
    /* dav1d, the usual choice, prints complaints that libavif cannot silence, and misses most damage. */
    if (avif.avifCodecName(AVIF_CODEC_CHOICE_AOM, AVIF_CODEC_FLAG_CAN_DECODE))
        r->decoder->codecChoice = AVIF_CODEC_CHOICE_AOM;
    avif.avifDecoderSetIO(r->decoder, &r->io);
    if (!check(r, avif.avifDecoderParse(r->decoder), err))
        return false;
    const avifImage *coded = r->decoder->image;
    if (!(coded->transformFlags & AVIF_TRANSFORM_CLAP) ||
        !avif.avifCropRectConvertCleanApertureBox(&r->shown, &coded->clap, coded->width, coded->height,
                                                  coded->yuvFormat, &r->decoder->diag))
        r->shown = (avifCropRect){0, 0, coded->width, coded->height};
    int channels = (coded->yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3) + !!r->decoder->alphaPresent;
    image->info =
        (dc_image_info){"avif", channels, (int)coded->depth, .format.orientation = orientation_of(coded)};
    if (!dc_image_describe(image, r->shown.width, r->shown.height, channels,
                           coded->depth > 8 ? DC_U16 : DC_U8, err))
        return false;
    dc_format_set_light(&image->info.format, coded->transferCharacteristics, coded->colorPrimaries);
    image->info.format.step = r->decoder->alphaPresent ? 4 : 3; /* libavif gives gray as RGB */
    return image->use == DC_FOR_INFO || dc_limit_picture(image->limits, coded->width, coded->height, err);
}

static bool decode_avif(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    reading *r = state;
    const dc_format *format = &picture->format;
    size_t pixel = dc_dtype_size(format->type) * (size_t)format->step;
    avifRGBImage rgb;

    (void)part;
    if (!check(r, avif.avifDecoderNextImage(r->decoder), err))
        return false;
    avif.avifRGBImageSetDefaults(&rgb, r->decoder->image);
    if (rgb.width < r->shown.x + r->shown.width || rgb.height < r->shown.y + r->shown.height)
        return dc_fail(err, DC_DAMAGED, "its picture is smaller than its header says");
    rgb.depth = (uint32_t)format->bits;
    rgb.format = format->has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.avoidLibYUV = AVIF_TRUE; /* whose BT.709 blues are several levels off */
    rgb.rowBytes = (uint32_t)(rgb.width * pixel);
    if (!(rgb.pixels = dc_buffer_scratch(&image->pixels, (size_t)rgb.rowBytes * rgb.height)))
        return dc_fail_memory(err);
    dc_picture_pick(picture, rgb.pixels + r->shown.y * (size_t)rgb.rowBytes + r->shown.x * pixel,
                    rgb.rowBytes);
    bool ok = check(r, avif.avifImageYUVToRGB(r->decoder->image, &rgb), err);
    end_decoder(r);
    return ok;
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return dc_has_brand(head, "avif avis");
}

static bool read_profile(dc_image *image, void *state, dc_buffer *out)
{
    const avifRWData *icc = &((reading *)state)->decoder->image->icc;
    (void)image;
    dc_buffer_append(out, icc->data, icc->size);
    return icc->size > 0;
}

static void free_reading(void *state)
{
    end_decoder(state);
    dc_buffer_free(&((reading *)state)->block);
}

const dc_image_codec dc_avif_codec = {matches,         open_avif,    decode_avif, NULL,
                                      sizeof(reading), free_reading, read_profile};
