/* TIFF, through libtiff. FFmpeg 5.1 reads neither its tiles nor its orientation. */
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

#include "base/bytes.h"
#include "base/library.h"
#include "image/tiff_samples.h"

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

    dc_tiff_kind kind;
    uint16_t planar, orientation;
    bool plain;     /* any other kind goes through libtiff's RGBA */
    dc_format read; /* in which a plain one's samples are read */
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

static void read_fields(reading *r)
{
    dc_tiff_kind *kind = &r->kind;
    uint16_t extras = 0, *meanings = NULL, inks = INKSET_CMYK;

    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_SAMPLESPERPIXEL, &kind->samples);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_BITSPERSAMPLE, &kind->bits);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_PLANARCONFIG, &r->planar);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_SAMPLEFORMAT, &kind->sample_format);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_ORIENTATION, &r->orientation);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_INKSET, &inks);
    if (!tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_PHOTOMETRIC, &kind->photometric))
        kind->photometric = kind->samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    kind->is_cmyk = kind->photometric == PHOTOMETRIC_SEPARATED && inks == INKSET_CMYK;
    if (extras && meanings[0] != EXTRASAMPLE_UNSPECIFIED)
        kind->alpha = meanings[0] == EXTRASAMPLE_ASSOCALPHA ? DC_PREMULTIPLIED_ALPHA : DC_STRAIGHT_ALPHA;
    r->plain = dc_tiff_is_plain(kind);
}

static bool describe_plain(reading *r, dc_error *err)
{
    dc_image_info *info = &r->image->info;

    r->read = dc_tiff_read_format(&r->kind, r->image->use);
    r->read.width = info->format.width;
    r->read.height = info->format.height;
    r->read.orientation = info->format.orientation;
    info->format = r->read;
    info->format.channels = dc_tiff_final_channels(&r->kind, &r->read);
    info->format.step = DC_MIN(r->read.step, info->format.channels);
    info->measures = r->read.type == DC_F32 && r->kind.sample_format != SAMPLEFORMAT_IEEEFP;
    if (r->image->use == DC_FOR_PROFILE && r->read.channels > 4)
        return dc_fail(err, DC_UNSUPPORTED, "--srgb cannot convert a TIFF of %d bands", r->read.channels);
    return true;
}

static bool describe_rgba(reading *r, dc_error *err)
{
    const dc_tiff_kind *kind = &r->kind;
    const char *numbers = kind->sample_format == SAMPLEFORMAT_IEEEFP ? ", floats"
                          : kind->sample_format == SAMPLEFORMAT_INT  ? ", signed"
                                                                     : ", complex";
    char reason[1024];

    r->image->info.format.step = 4;
    if (r->image->use == DC_FOR_INFO)
        return true;
    if (dc_tiff_is_unsigned(kind) && tiff.TIFFRGBAImageOK(r->file, reason))
        return true;
    return dc_fail(err, DC_UNSUPPORTED, "this kind of TIFF (%d samples of %d bits%s) is not supported",
                   kind->samples, kind->bits, dc_tiff_is_unsigned(kind) ? "" : numbers);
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
    read_fields(r);
    image->info = (dc_image_info){"tiff", r->kind.samples, r->kind.bits,
                                  .format.orientation = dc_orientation_of_tag(r->orientation),
                                  .inks = r->kind.photometric == PHOTOMETRIC_SEPARATED};
    if (!dc_image_describe(image, width, height, r->kind.alpha ? 4 : 3, DC_U8, err))
        return false;
    return r->plain ? describe_plain(r, err) : describe_rgba(r, err);
}

/* The samples of each pixel in a strip or tile. */
static size_t block_samples(const reading *r)
{
    return r->planar == PLANARCONFIG_CONTIG ? r->kind.samples : 1;
}

static size_t block_stride(const reading *r, uint32_t width)
{
    return ((size_t)width * block_samples(r) * r->kind.bits + 7) / 8;
}

static void unpack_row(const reading *r, const uint8_t *row, int plane, dc_box place,
                       const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    size_t step = (size_t)format->step, size = dc_dtype_size(format->type), samples = block_samples(r);
    dc_sample_run run = {0, (size_t)place.width, samples, step};
    size_t runs = DC_MIN(samples, (size_t)format->channels);

    if (samples == step) { /* whole pixels lie alike on both sides */
        run = (dc_sample_run){0, run.count * step, 1, 1};
        runs = 1;
    }
    for (; run.first < runs; run.first++) {
        uint8_t *out = (uint8_t *)dc_picture_row(picture, plane + (int)run.first, place.y);
        dc_tiff_unpack(&r->kind, row, run, format->type, out + (size_t)place.x * step * size);
    }
}

/* One strip or tile, of all the samples or of the one in `plane`. */
static bool read_block(reading *r, dc_box box, size_t stride, uint16_t plane, const dc_picture *picture)
{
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
    for (const uint8_t *row = r->block.data; box.height--; row += stride, box.y++)
        unpack_row(r, row, plane, box, picture);
    return true;
}

static bool take_pixels(reading *r, dc_picture *picture, dc_error *err)
{
    const dc_format *format = &r->read;
    size_t size = dc_dtype_size(format->type), stride = (size_t)format->width * (size_t)format->step * size;
    size_t plane = dc_mul(stride, (size_t)format->height);
    size_t bytes = dc_mul(plane, (size_t)(format->channels / format->step));

    if (format->channels > 4 && !dc_limit_record(r->image->limits, bytes, err))
        return false;
    uint8_t *pixels = dc_buffer_scratch(&r->image->pixels, bytes);
    if (!pixels)
        return dc_fail_memory(err);
    picture->format = *format;
    for (int c = 0; c < DC_MIN(format->channels, 4); c++) {
        picture->data[c] = pixels + (size_t)c * (format->step > 1 ? size : plane);
        picture->stride[c] = (ptrdiff_t)stride;
    }
    return true;
}

static bool read_plain(reading *r, dc_picture *picture, dc_error *err)
{
    uint32_t width = (uint32_t)picture->format.width, height = (uint32_t)picture->format.height,
             across = width, down = 0;
    bool tiled = tiff.TIFFIsTiled(r->file);

    if (!take_pixels(r, picture, err))
        return false;
    if (tiled)
        tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_TILEWIDTH, &across);
    tiff.TIFFGetFieldDefaulted(r->file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &down);
    down = tiled ? down : DC_MIN(down, height);
    size_t stride = block_stride(r, across), bytes = dc_mul(stride, down);
    if (!bytes)
        return fail_trouble(r, err);
    if (!dc_limit_picture(r->image->limits, across, down, err) ||
        !dc_limit_record(r->image->limits, bytes, err))
        return false;
    if (!dc_buffer_scratch(&r->block, bytes))
        return dc_fail_memory(err);
    for (int plane = 0; plane < (r->planar == PLANARCONFIG_CONTIG ? 1 : picture->format.channels); plane++) {
        for (uint32_t y = 0; y < height; y += down) {
            for (uint32_t x = 0; x < width; x += across) {
                dc_box box = {(int)x, (int)y, (int)DC_MIN(across, width - x), (int)DC_MIN(down, height - y)};
                if (!read_block(r, box, stride, (uint16_t)plane, picture))
                    return fail_trouble(r, err);
            }
        }
    }
    dc_tiff_finish(&r->kind, picture);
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
    dc_picture_pick(picture, pixels, stride);
    /* Asked for the file's own orientation, it turns nothing. */
    bool whole = tiff.TIFFReadRGBAImageOriented(r->file, (uint32_t)format->width, (uint32_t)format->height,
                                                pixels, r->orientation, !r->lenient);
    if (!whole && !r->lenient)
        return fail_trouble(r, err);
    if (format->has_alpha) /* libtiff gives it premultiplied */
        dc_unpremultiply(picture);
    return true;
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
    if (r->lost_tag && (r->kind.samples == 1 || r->kind.photometric != PHOTOMETRIC_RGB))
        return dc_fail(err, DC_DAMAGED, "its TIFF data is cut or broken: its %s cannot be read", r->lost_tag);
    r->decoding = true;
    r->trouble.fault = DC_OK; /* a broken tag that did not stop it opening costs no pixel */
    bool ok = r->plain ? read_plain(r, picture, err) : read_as_rgba(r, picture, err);
    if (ok && !r->lenient)
        ok = r->trouble.fault ? fail_trouble(r, err) : check_deflated(r, err);
    end_file(r);
    return ok;
}

/* libtiff reads nothing of a strip that the file's end cuts, and many files are one strip. It also takes the
 * length of such a strip for a mistake, and corrects it, so the file is made longer before it is asked. */
static bool salvage_tiff(dc_image *image, void *state, dc_picture *picture, dc_error *err)
{
    reading *r = state;
    bool grown;

    do {
        if (!dc_image_pad(image, &grown, err) || !open_tiff(image, r, err))
            return false;
    } while (grown && end_of_blocks(r) >= (uint64_t)image->source->size);
    r->lenient = true;
    if (memcmp(&picture->format, &image->info.format, sizeof picture->format) != 0)
        return fail_trouble(r, err);
    return decode_tiff(image, r, (dc_box){0}, picture, err);
}

/* Lab is converted without one. */
static bool read_profile(dc_image *image, void *state, dc_buffer *out)
{
    const reading *r = state;
    uint32_t size = 0;
    const void *bytes = NULL;

    (void)image;
    if (r->kind.photometric >= PHOTOMETRIC_CIELAB ||
        !tiff.TIFFGetFieldDefaulted(r->file, TIFFTAG_ICCPROFILE, &size, &bytes))
        return false;
    dc_buffer_append(out, bytes, size);
    return true;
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

const dc_image_codec dc_tiff_codec = {matches,         open_tiff,    decode_tiff, salvage_tiff,
                                      sizeof(reading), free_reading, read_profile};
