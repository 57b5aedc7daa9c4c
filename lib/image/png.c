/* PNG. The common kinds are inflated by libdeflate in one call and unfiltered here. libpng takes the rest,
 * and has the last word on any stream that libdeflate refuses. */
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

#include "base/bytes.h"
#include "image/png_file.h"
#include "image/unfilter.h"

#define CHUNK_OVERHEAD 12 /* its length, type and CRC */
#define BEST_DEFLATE_RATIO 1032

typedef dc_png_chunk chunk;

static bool read_chunk(dc_image *image, int64_t offset, chunk *c)
{
    uint8_t header[8];
    if (!dc_image_peek(image, offset, header, sizeof header))
        return false;
    *c = (chunk){.start = offset + 8, .length = dc_load_be(header, 4)};
    c->end = offset + CHUNK_OVERHEAD + (int64_t)c->length;
    memcpy(c->type, header + 4, 4);
    return true;
}

static bool is(const chunk *c, const char *type)
{
    return strcmp(c->type, type) == 0;
}

static int stored_channels(const dc_png *png)
{
    return png->color_type & DC_PNG_PALETTE ? 1
                                            : 1 + (png->color_type & DC_PNG_COLOR) + (png->color_type >> 2);
}

static bool read_ihdr(const uint8_t *head, dc_png *png, dc_error *err)
{
    static const int depths[] = {
        [0] = 1 | 2 | 4 | 8 | 16, [2] = 8 | 16, [3] = 1 | 2 | 4 | 8, [4] = 8 | 16, [6] = 8 | 16};
    png->depth = head[24];
    png->color_type = head[25];
    png->interlaced = head[28];
    if (memcmp(head + 12, "CgBI", 4) == 0)
        return dc_fail(err, DC_UNSUPPORTED, "it is Apple's CgBI variant of PNG");
    if (memcmp(head + 8, "\0\0\0\rIHDR", 8) != 0 ||
        libdeflate_crc32(0, head + 12, 17) != dc_load_be(head + 29, 4))
        return dc_fail(err, DC_DAMAGED, "its header is cut or fails its checksum");
    bool known_depth =
        png->color_type <= 6 && depths[png->color_type] & png->depth && !(png->depth & (png->depth - 1));
    if (!known_depth || dc_load_be(head + 26, 3) > 1) /* compression and filter are 0, and interlace 0 or 1 */
        return dc_fail(err, DC_DAMAGED, "its header names no kind of PNG");
    return true;
}

static void read_palette(dc_image *image, dc_png *png, const chunk *c)
{
    uint8_t bytes[3 * 256];
    size_t size = DC_MIN(c->length, sizeof bytes);

    if (!dc_image_peek(image, c->start, bytes, size))
        return;
    if (is(c, "PLTE")) {
        png->palette_size = (int)size / 3;
        for (size_t i = 0; i < size / 3; i++)
            memcpy(png->palette[i], bytes + 3 * i, 3);
    } else if (png->color_type & DC_PNG_PALETTE) {
        /* libpng passes over a tRNS of the wrong length, as here. */
        size = size <= (size_t)png->palette_size ? size : 0;
        png->has_trns = size > 0;
        for (size_t i = 0; i < size; i++)
            png->palette[i][3] = bytes[i];
    } else {
        png->has_trns = !(png->color_type & DC_PNG_ALPHA) && size == 2 * (size_t)stored_channels(png);
    }
}

/* Exif may follow the pixels, so this hops to the end. Of a repeated palette or tRNS the first counts, as in
 * libpng. */
static void read_extras(dc_image *image, dc_png *png)
{
    chunk c = {.end = 8};
    png->first_idat = png->palette_size = png->has_trns = 0;
    png->exif = png->hex_exif = png->xmp = png->profile = (chunk){0};
    for (size_t i = 0; i < DC_COUNT(png->palette); i++)
        memcpy(png->palette[i], "\0\0\0\xff", 4);
    while (read_chunk(image, c.end, &c) && !is(&c, "IEND")) {
        if (is(&c, "eXIf"))
            png->exif = c;
        else if (is(&c, "iCCP"))
            png->profile = c;
        else if (strcmp(c.type + 2, "Xt") == 0) /* tEXt, zTXt and iTXt */
            dc_png_note_text(image, png, &c);
        if (png->first_idat)
            continue;
        if (is(&c, "IDAT"))
            png->first_idat = c.start - 8;
        else if (is(&c, "PLTE") ? !png->palette_size : is(&c, "tRNS") && !png->has_trns)
            read_palette(image, png, &c);
    }
}

static bool open_png(dc_image *image, void *state, dc_error *err)
{
    dc_png *png = state;
    if (!read_ihdr(image->head, png, err))
        return false;
    read_extras(image, png);
    if (!dc_png_find_orientation(image, png, err))
        return false;
    bool stored = image->use == DC_FOR_STORED, indexed = png->color_type & DC_PNG_PALETTE;
    int channels = stored ? stored_channels(png) : (indexed ? 3 : stored_channels(png)) + png->has_trns;
    image->info.name = "png";
    image->info.channels = stored_channels(png);
    image->info.bits = png->depth;
    if (!dc_image_describe(image, (int64_t)dc_load_be(image->head + 16, 4),
                           (int64_t)dc_load_be(image->head + 20, 4), channels,
                           png->depth == 16 ? DC_U16 : DC_U8, err))
        return false;
    if (stored && indexed) {
        image->info.format.model = DC_OPAQUE_VALUES;
        image->info.palette = (dc_palette){(const uint8_t(*)[4])png->palette, png->palette_size};
    }
    return true;
}

/* Checks the chunks that pixels depend on, and finds the compressed stream in one piece. */
static bool gather_stream(dc_image *image, dc_png *png, const uint8_t **stream, size_t *size, dc_error *err)
{
    const uint8_t *file = image->source->memory;
    chunk c = {.end = 8};

    *size = 0;
    dc_buffer_clear(&png->deflated);
    while (read_chunk(image, c.end, &c) && (is(&c, "IDAT") || c.start < png->first_idat)) {
        if (c.end > image->source->size)
            return dc_fail_at(err, image->source->size,
                              "the file is cut: it has %" PRId64 " bytes and should have at least %" PRId64,
                              image->source->size, c.end);
        bool needed = is(&c, "tRNS") ? png->has_trns : is(&c, "IDAT") || is(&c, "PLTE");
        if (needed &&
            libdeflate_crc32(0, file + c.start - 4, c.length + 4) != dc_load_be(file + c.end - 4, 4))
            return dc_fail_at(err, c.start - 8, "the %s chunk at byte %" PRId64 " fails its checksum", c.type,
                              c.start - 8);
        if (!is(&c, "IDAT"))
            continue;
        if (*size) {
            dc_buffer_append(&png->deflated, *stream, png->deflated.size ? 0 : *size);
            dc_buffer_append(&png->deflated, file + c.start, c.length);
        }
        *stream = *size ? png->deflated.data : file + c.start;
        *size += c.length;
    }
    return dc_buffer_check(&png->deflated, err);
}

static void swap_bytes(uint8_t *samples, size_t size)
{
    for (uint16_t *at = (uint16_t *)samples; size; size -= 2, at++)
        *at = __builtin_bswap16(*at);
}

static bool look_up_palette(dc_image *image, const dc_png *png, const uint8_t *indices, dc_box part,
                            dc_picture *picture, dc_error *err)
{
    size_t width = (size_t)part.width, step = (size_t)picture->format.channels;
    uint8_t *pixels = dc_buffer_scratch(&image->pixels, width * step * (size_t)part.height + 1),
            *out = pixels;

    if (!pixels)
        return dc_fail_memory(err);
    for (int y = part.y; y < part.y + part.height; y++) {
        const uint8_t *row = indices + (size_t)y * (size_t)picture->format.width + (size_t)part.x;
        for (size_t x = 0; x < width; x++, out += step)
            memcpy(out, png->palette[row[x]], 4);
    }
    dc_picture_interleave(picture, pixels, width * step);
    picture->x = part.x;
    picture->y = part.y;
    return true;
}

/* Rows are unfiltered within the buffer that they were inflated into, each moving towards its start,
 * where a row of zeros stands above the first. Returns the first row, or NULL if the stream is not as it
 * should be. */
static uint8_t *inflate_rows(dc_png *png, uint8_t *memory, const uint8_t *stream, size_t size,
                             size_t row_bytes, size_t height, size_t needed)
{
    dc_unfilter *unfilter = dc_best_unfilter();
    dc_unfilter_pair *unfilter_pair = dc_best_unfilter_pair();
    uint8_t *rows = memory + row_bytes, *filtered = rows + row_bytes + DC_UNFILTER_SLACK;
    size_t step = (size_t)(stored_channels(png) * png->depth / 8);

    if (libdeflate_zlib_decompress(png->inflater, stream, size, filtered, height * (row_bytes + 1), NULL))
        return NULL;
    memset(memory, 0, row_bytes);
    for (size_t y = 0; y < height; y++, filtered += row_bytes + 1) {
        if (*filtered >= DC_PNG_FILTERS)
            return NULL;
        if (y + 1 < needed && *filtered == DC_PNG_PAETH && filtered[row_bytes + 1] == DC_PNG_PAETH) {
            unfilter_pair(rows + y++ * row_bytes, filtered + 1, step, row_bytes);
            filtered += row_bytes + 1;
        } else if (y < needed) {
            unfilter(*filtered, rows + y * row_bytes, filtered + 1, memory + y * row_bytes, step, row_bytes);
        }
    }
    if (png->depth == 16)
        swap_bytes(rows, needed * row_bytes);
    return rows;
}

static bool decode_png(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    dc_png *png = state;
    const uint8_t *stream = NULL;
    size_t height = (size_t)picture->format.height, size;
    size_t row_bytes = ((size_t)picture->format.width * (size_t)(stored_channels(png) * png->depth) + 7) / 8;
    bool stored = image->use == DC_FOR_STORED, looks_up = png->color_type & DC_PNG_PALETTE && !stored;

    if (!dc_image_load(image, err) || !gather_stream(image, png, &stream, &size, err))
        return false;
    if (height * row_bytes / BEST_DEFLATE_RATIO >= size)
        return dc_fail(err, DC_DAMAGED, "the file is cut: %zu bytes cannot hold its %dx%d pixels", size,
                       picture->format.width, picture->format.height);
    if (png->interlaced || png->depth < 8 || (looks_up ? !png->palette_size : png->has_trns && !stored))
        return dc_png_decode_any(image, png, picture, err);
    uint8_t *memory = dc_buffer_scratch(looks_up ? &png->indices : &image->pixels,
                                        (height + 2) * (row_bytes + 1) + 2 * (size_t)DC_UNFILTER_SLACK);
    if (!png->inflater)
        png->inflater = libdeflate_alloc_decompressor();
    if (!memory || !png->inflater)
        return dc_fail_memory(err);
    uint8_t *rows =
        inflate_rows(png, memory, stream, size, row_bytes, height, (size_t)part.y + (size_t)part.height);
    if (!rows)
        return dc_png_decode_any(image, png, picture, err);
    if (looks_up)
        return look_up_palette(image, png, rows, part, picture, err);
    dc_picture_interleave(picture, rows, row_bytes);
    return true;
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return memcmp(head, DC_PNG_SIGNATURE, 8) == 0;
}

static void free_png(void *state)
{
    dc_png *png = state;
    libdeflate_free_decompressor(png->inflater);
    dc_buffer_free(&png->deflated);
    dc_buffer_free(&png->indices);
    dc_buffer_free(&png->text);
}

const dc_image_codec dc_png_codec = {matches,        open_png, decode_png,    dc_png_salvage,
                                     sizeof(dc_png), free_png, dc_png_profile};
