/* TIFF, through libtiff. FFmpeg 5.1 reads neither its tiles nor its orientation. */
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

#include "base/bytes.h"
#include "base/library.h"
#include "image/codec.h"

#define FUNCTIONS(X)                                                                                         \
    X(TIFFClientOpenExt)                                                                                     \
    X(TIFFClose)                                                                                             \
    X(TIFFComputeStrip)                                                                                      \
    X(TIFFComputeTile)                                                                                       \
    X(TIFFCurrentStrip)                                                                                      \
    X(TIFFCurrentTile)                                                                                       \
    X(TIFFGetFieldDefaulted)                                                                                 \
    X(TIFFGetStrileByteCount)                                                                                \
    X(TIFFGetStrileOffset)                                                                                   \
    X(TIFFIsTiled)                                                                                           \
    X(TIFFNumberOfStrips)                                                                                    \
    X(TIFFNumberOfTiles)                                                                                     \
    X(TIFFOpenOptionsAlloc)                                                                                  \
    X(TIFFOpenOptionsFree)                                                                                   \
    X(TIFFOpenOptionsSetErrorHandlerExtR)                                                                    \
    X(TIFFOpenOptionsSetMaxSingleMemAlloc)                                                                   \
    X(TIFFOpenOptionsSetWarningHandlerExtR)                                                                  \
    X(TIFFRGBAImageOK)                                                                                       \
    X(TIFFReadEncodedStrip)                                                                                  \
    X(TIFFReadEncodedTile)                                                                                   \
    X(TIFFReadRGBAImageOriented)                                                                             \
    X(TIFFStripSize)                                                                                         \
    X(TIFFTileSize)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} tiff;

typedef struct {
    dc_image *image;
    TIFF *file;
    int64_t position;
    bool decoding, lenient;
    dc_error trouble;        /* the first that libtiff has reported */
    uint32_t troubled_block; /* the strip or tile that it was then at */
    const char *lost_tag;    /* one that the colours depend on */

    uint16_t samples, bits, photometric, planar, sample_format, orientation;
    bool premultiplied;
    bool plain; /* its samples are used as they are; any other kind goes through libtiff's RGBA */
    dc_buffer block;
} reading;

static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
static dc_library library = {"libtiff.so.6", names, &tiff, NULL, false};

static tmsize_t on_read(thandle_t handle, void *into, tmsize_t size)
{
    reading *r = handle;
    size_t got = dc_image_read(r->image, r->position, into, (size_t)size);
    r->position += (int64_t)got;
    return (tmsize_t)got;
}

static toff_t on_size(thandle_t handle)
{
    return (toff_t)((reading *)handle)->image->source->size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    reading *r = handle;
    offset += whence == SEEK_CUR ? (toff_t)r->position : whence == SEEK_END ? on_size(handle) : 0;
    r->position = (int64_t)DC_MIN(offset, (toff_t)INT64_MAX / 2);
    return offset;
}

/* This saves a copy. Besides, reading by calls, libtiff 4.5 refuses tiles that are not whole KiB. */
static int on_map(thandle_t handle, void **memory, toff_t *size)
{
    *memory = (void *)((reading *)handle)->image->source->memory;
    *size = on_size(handle);
    return *memory != NULL;
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

static int on_error(TIFF *file, void *context, const char *module, const char *format, va_list args)
{
    reading *r = context;
    (void)module;
    if (r->trouble.fault)
        return 1;
    vsnprintf(r->trouble.text, sizeof r->trouble.text, format, args);
    r->trouble.fault = DC_DAMAGED;
    if (r->decoding && file)
        r->troubled_block = (tiff.TIFFIsTiled(file) ? tiff.TIFFCurrentTile : tiff.TIFFCurrentStrip)(file);
    return 1;
}

/* libtiff only warns of a tag that it cannot read, and would then show a palette's indices as gray. */
static void note_lost_tag(reading *r, const char *format, va_list args)
{
    static const char *const needed[] = {"ColorMap", "JPEGTables", "ReferenceBlackWhite",
                                         "YCbCrCoefficients"};
    char text[256];

    vsnprintf(text, sizeof text, format, args);
    if (!strstr(text, "tag ignored"))
        return;
    for (size_t i = 0; i < DC_COUNT(needed); i++)
        if (strstr(text, needed[i]))
            r->lost_tag = needed[i];
}

/* The JPEG and fax decoders only warn of broken data. */
static int on_warning(TIFF *file, void *context, const char *module, const char *format, va_list args)
{
    reading *r = context;
    if (!r->decoding)
        note_lost_tag(r, format, args);
    else if (module && (strcmp(module, "JPEGLib") == 0 || strncmp(module, "Fax", 3) == 0))
        on_error(file, context, module, format, args);
    return 1;
}

static uint32_t count_blocks(const reading *r)
{
    return (tiff.TIFFIsTiled(r->file) ? tiff.TIFFNumberOfTiles : tiff.TIFFNumberOfStrips)(r->file);
}

static uint64_t end_of_blocks(const reading *r)
{
    uint32_t last = count_blocks(r) - 1;
    return tiff.TIFFGetStrileOffset(r->file, last) + tiff.TIFFGetStrileByteCount(r->file, last);
}

static uint64_t start_of_directory(const uint8_t *head)
{
    int bytes = memchr(head + 2, '+', 2) ? 8 : 4;
    return (head[0] == 'I' ? dc_load_le : dc_load_be)(head + bytes, bytes);
}

static bool fail_trouble(const reading *r, dc_error *err)
{
    const char *cause = r->trouble.fault ? r->trouble.text : "a short strip";
    uint64_t size = (uint64_t)r->image->source->size;

    cause += strspn(cause, ": "); /* after the file's name, which libtiff is not told */
    dc_error_set(err, DC_DAMAGED, "its TIFF data is cut or broken: %s", cause);
    if (!r->file)
        return dc_at_byte(err, (int64_t)DC_MIN(start_of_directory(r->image->head), size));
    if (end_of_blocks(r) > size)
        return dc_at_byte(err, (int64_t)size);
    if (!r->trouble.fault || r->troubled_block >= count_blocks(r))
        return false;
    return dc_at_byte(err, (int64_t)DC_MIN(tiff.TIFFGetStrileOffset(r->file, r->troubled_block), size));
}

static void end_file(reading *r)
{
    if (r->file)
        tiff.TIFFClose(r->file);
    r->file = NULL;
}

static bool begin_file(reading *r, dc_error *err)
{
    TIFFOpenOptions *options = tiff.TIFFOpenOptionsAlloc();
    if (!options)
        return dc_fail_memory(err);
    tiff.TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, r);
    tiff.TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, r);
    tiff.TIFFOpenOptionsSetMaxSingleMemAlloc(
        options, (tmsize_t)DC_MIN(dc_mul(r->image->limits->pixels, 8), PTRDIFF_MAX));
    r->file = tiff.TIFFClientOpenExt("", "r", r, on_read, on_read, on_seek, on_close, on_size, on_map, NULL,
                                     options);
    tiff.TIFFOpenOptionsFree(options);
    return r->file || fail_trouble(r, err);
}

/* Returns whether the first extra sample is alpha. */
static bool read_fields(reading *r)
{
    uint16_t extras = 0, *kinds = NULL;
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_SAMPLESPERPIXEL, &r->samples);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_BITSPERSAMPLE, &r->bits);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_PLANARCONFIG, &r->planar);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_SAMPLEFORMAT, &r->sample_format);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_ORIENTATION, &r->orientation);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (!tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_PHOTOMETRIC, &r->photometric))
        r->photometric = r->samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    r->premultiplied = extras && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    return extras &&
           (kinds[0] != EXTRASAMPLE_UNSPECIFIED || (r->photometric == PHOTOMETRIC_RGB && r->samples == 4));
}

static bool is_unsigned(const reading *r)
{
    return r->sample_format == SAMPLEFORMAT_UINT || r->sample_format == SAMPLEFORMAT_VOID;
}

static bool check_kind(const reading *r, int channels, bool gray, dc_error *err)
{
    const char *numbers = r->sample_format == SAMPLEFORMAT_IEEEFP ? ", floats" : ", signed";
    char reason[1024];

    if (r->plain) {
        /* Extra samples may be an editor's masks, but several after a gray one are a sensor's bands. */
        bool needs_all = r->image->use == DC_FOR_STORED || (gray && r->samples > 2);
        if (needs_all && r->samples > channels)
            return dc_fail(err, DC_UNSUPPORTED, "a TIFF of %d bands is not supported", r->samples);
    } else if (!is_unsigned(r) || !tiff.TIFFRGBAImageOK(r->file, reason)) {
        return dc_fail(err, DC_UNSUPPORTED, "this kind of TIFF (%d samples of %d bits%s) is not supported",
                       r->samples, r->bits, is_unsigned(r) ? "" : numbers);
    }
    return true;
}

static bool open_tiff(dc_image *image, void *state, dc_error *err)
{
    reading *r = state;
    uint32_t width = 0, height = 0;

    end_file(r);
    *r = (reading){.image = image, .block = r->block};
    if (!dc_library_load(&library, err) || !begin_file(r, err))
        return false;
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_IMAGEWIDTH, &width);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_IMAGELENGTH, &height);
    bool alpha = read_fields(r), gray = r->photometric <= PHOTOMETRIC_MINISBLACK;
    bool floats = r->sample_format == SAMPLEFORMAT_IEEEFP && r->bits == 32;
    bool integers = is_unsigned(r) && (r->bits == 8 || r->bits == 16);
    bool cmyk = r->photometric == PHOTOMETRIC_SEPARATED && r->samples == 4 && !alpha;
    bool keeps_inks = cmyk && integers && image->use == DC_FOR_STORED;
    bool plain_colours = r->photometric <= PHOTOMETRIC_RGB || keeps_inks;
    int channels = keeps_inks ? 4 : (gray ? 1 : 3) + alpha;
    r->plain = plain_colours && r->samples >= channels && (floats || integers);
    image->info = (dc_image_info){"tiff", r->samples, r->bits,
                                  .format.orientation = dc_orientation_of_tag(r->orientation)};
    if (image->use != DC_FOR_INFO && !check_kind(r, channels, gray, err))
        return false;
    dc_dtype type = r->bits == 8 ? DC_U8 : DC_U16;
    if (floats)
        type = DC_F32;
    if (!dc_image_describe(image, width, height, channels, r->plain ? type : DC_U8, err))
        return false;
    image->info.format.step = r->plain ? channels : 4;
    image->info.inks = r->photometric == PHOTOMETRIC_SEPARATED;
    if (keeps_inks)
        dc_format_make_opaque(&image->info.format);
    return true;
}

/* One strip or tile, of all the samples or of the one in `plane`. */
static bool read_block(reading *r, dc_box box, uint32_t block_width, uint16_t plane,
                       const dc_picture *picture)
{
    size_t size = r->bits / 8, channels = (size_t)picture->format.channels;
    size_t step = r->planar == PLANARCONFIG_CONTIG ? r->samples : 1, taken = DC_MIN(step, channels) * size;
    size_t stride = block_width * step * size;
    tmsize_t wanted = (tmsize_t)(stride * (size_t)box.height), got;
    uint32_t x = (uint32_t)box.x, y = (uint32_t)box.y;

    if (r->lenient)
        memset(r->block.data, 0, r->block.size);
    if (tiff.TIFFIsTiled(r->file))
        got = tiff.TIFFReadEncodedTile(r->file, tiff.TIFFComputeTile(r->file, x, y, 0, plane), r->block.data,
                                       (tmsize_t)r->block.size);
    else
        got = tiff.TIFFReadEncodedStrip(r->file, tiff.TIFFComputeStrip(r->file, y, plane), r->block.data,
                                        wanted);
    if (got < wanted && !r->lenient)
        return false;
    for (size_t row = 0; row < (size_t)box.height; row++) {
        uint8_t *out =
            (uint8_t *)picture->data[plane] + (y + row) * (size_t)picture->stride[0] + x * channels * size;
        const uint8_t *in = r->block.data + row * stride;
        if (step == channels)
            memcpy(out, in, (size_t)box.width * taken);
        else
            for (size_t i = 0; i < (size_t)box.width; i++)
                memcpy(out + i * channels * size, in + i * step * size, taken);
    }
    return true;
}

static bool read_plain(reading *r, dc_picture *picture, dc_error *err)
{
    uint32_t width = (uint32_t)picture->format.width, height = (uint32_t)picture->format.height,
             across = width, down = 0;
    bool contiguous = r->planar == PLANARCONFIG_CONTIG, tiled = tiff.TIFFIsTiled(r->file);

    if (!dc_image_pixels(r->image, picture, err))
        return false;
    if (tiled)
        tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_TILEWIDTH, &across);
    tiff.TIFFGetFieldDefaulted(r->file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &down);
    down = tiled ? down : DC_MIN(down, height);
    size_t bytes = dc_mul(dc_mul(across, down), (size_t)(contiguous ? r->samples : 1) * r->bits / 8);
    if (!bytes)
        return fail_trouble(r, err);
    if (!dc_limit_picture(r->image->limits, across, down, err) ||
        !dc_limit_record(r->image->limits, bytes, err))
        return false;
    if (!dc_buffer_scratch(&r->block, bytes))
        return dc_fail_memory(err);
    for (int plane = 0; plane < (contiguous ? 1 : picture->format.channels); plane++)
        for (uint32_t y = 0; y < height; y += down)
            for (uint32_t x = 0; x < width; x += across)
                if (!read_block(r,
                                (dc_box){(int)x, (int)y, (int)DC_MIN(across, width - x),
                                         (int)DC_MIN(down, height - y)},
                                across, (uint16_t)plane, picture))
                    return fail_trouble(r, err);
    return true;
}

static bool read_as_rgba(reading *r, dc_picture *picture, dc_error *err)
{
    const dc_format *format = &picture->format;
    size_t stride = 4 * (size_t)format->width;
    uint32_t *pixels = dc_buffer_scratch(&r->image->pixels, stride * (size_t)format->height);

    if (!pixels)
        return dc_fail_memory(err);
    if (r->lenient)
        memset(pixels, 0, r->image->pixels.size);
    for (int c = 0; c < format->channels; c++) {
        picture->data[c] = (uint8_t *)pixels + (format->has_alpha && c == format->channels - 1 ? 3 : c);
        picture->stride[c] = (ptrdiff_t)stride;
    }
    r->premultiplied = true; /* as libtiff gives it */
    /* Asked for the file's own orientation, it turns nothing. */
    if (tiff.TIFFReadRGBAImageOriented(r->file, (uint32_t)format->width, (uint32_t)format->height, pixels,
                                       r->orientation, !r->lenient))
        return true;
    return r->lenient || fail_trouble(r, err);
}

/* Makes 0 black, and takes alpha back out of the colours. */
static void straighten(const reading *r, const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    bool inverts = r->plain && r->photometric == PHOTOMETRIC_MINISWHITE,
         divides = r->premultiplied && format->has_alpha;
    size_t count = (size_t)format->width * (size_t)format->height * (size_t)format->step;
    double top = format->type == DC_F32 ? 1 : (1 << format->bits) - 1;

    if (!inverts && !divides)
        return;
    for (int c = 0; c < format->channels - format->has_alpha; c++) {
        void *samples = (void *)picture->data[c];
        for (size_t i = 0; i < count; i += (size_t)format->step) {
            double value = dc_dtype_value(format->type, samples, i);
            double alpha =
                divides ? dc_dtype_value(format->type, picture->data[format->channels - 1], i) : top;
            value = alpha > 0 ? DC_MIN(value * top / alpha, top) : value;
            value = inverts ? top - value : value;
            if (format->type == DC_F32)
                ((float *)samples)[i] = (float)value;
            else if (format->type == DC_U16)
                ((uint16_t *)samples)[i] = (uint16_t)value;
            else
                ((uint8_t *)samples)[i] = (uint8_t)value;
        }
    }
}

/* libtiff stops inflating once it has a block's pixels. Damage tends to make too many, and then the checksum
 * is never reached. Some writers do fill up the last strip, to at most a whole one. */
static bool check_deflated(reading *r, dc_error *err)
{
    uint16_t compression = 0, order = 0;

    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_COMPRESSION, &compression);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_FILLORDER, &order);
    bool deflated = compression == COMPRESSION_DEFLATE || compression == COMPRESSION_ADOBE_DEFLATE;
    if (!deflated || order == FILLORDER_LSB2MSB)
        return true;
    size_t room =
        dc_mul((size_t)(tiff.TIFFIsTiled(r->file) ? tiff.TIFFTileSize : tiff.TIFFStripSize)(r->file), 2);
    if (!dc_buffer_scratch(&r->block, room))
        return dc_fail_memory(err);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ok = inflater ? dc_image_load(r->image, err) : dc_fail_memory(err);

    for (uint32_t i = 0; ok && i < count_blocks(r); i++) {
        uint64_t size = (uint64_t)r->image->source->size,
                 at = DC_MIN(tiff.TIFFGetStrileOffset(r->file, i), size);
        if (libdeflate_zlib_decompress(inflater, r->image->source->memory + at,
                                       DC_MIN(tiff.TIFFGetStrileByteCount(r->file, i), size - at),
                                       r->block.data, room, &(size_t){0}) == LIBDEFLATE_BAD_DATA)
            ok = dc_fail_at(err, (int64_t)at, "its TIFF data at byte %zu is broken or fails its checksum",
                            (size_t)at);
    }
    libdeflate_free_decompressor(inflater);
    return ok;
}

static bool decode_tiff(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    reading *r = state;

    (void)image, (void)part;
    if (r->lost_tag && (r->samples == 1 || r->photometric != PHOTOMETRIC_RGB))
        return dc_fail(err, DC_DAMAGED, "its TIFF data is cut or broken: its %s cannot be read", r->lost_tag);
    r->decoding = true;
    r->trouble.fault = DC_OK; /* a broken tag that did not stop it opening costs no pixel */
    bool ok = r->plain ? read_plain(r, picture, err) : read_as_rgba(r, picture, err);
    if (ok && !r->lenient)
        ok = r->trouble.fault ? fail_trouble(r, err) : check_deflated(r, err);
    if (ok)
        straighten(r, picture);
    end_file(r);
    return ok;
}

/* libtiff reads nothing of a strip that the file's end cuts, and many files are one strip. It also takes the
 * length of such a strip for a mistake, and corrects it, so the file is made longer before it is asked. */
static bool salvage_tiff(dc_image *image, void *state, dc_picture *picture, dc_error *err)
{
    reading *r = state;
    dc_format format = image->info.format;
    bool grown;

    do {
        if (!dc_image_pad(image, &grown, err) || !open_tiff(image, r, err))
            return false;
    } while (grown && end_of_blocks(r) >= (uint64_t)image->source->size);
    r->lenient = true;
    if (memcmp(&format, &image->info.format, sizeof format) != 0)
        return fail_trouble(r, err);
    return decode_tiff(image, r, (dc_box){0}, picture, err);
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    static const char *const signatures[] = {"II*\0", "MM\0*", /* and BigTIFF: */ "II+\0", "MM\0+"};
    for (size_t i = 0; i < DC_COUNT(signatures); i++)
        if (memcmp(head, signatures[i], 4) == 0)
            return true;
    return false;
}

static void free_reading(void *state)
{
    end_file(state);
    dc_buffer_free(&((reading *)state)->block);
}

const dc_image_codec dc_tiff_codec = {matches,      open_tiff,       decode_tiff,
                                      salvage_tiff, sizeof(reading), free_reading};
