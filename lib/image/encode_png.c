/* PNG is written here rather than by libpng, which can only use zlib: libdeflate is faster at every level. */
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "image/encode.h"
#include "image/png_file.h"
#include "image/unfilter.h"

#define MARGIN 8 /* zeros to the left of a row */

static void put_chunk(dc_buffer *out, const char *type, const void *data, size_t size)
{
    dc_buffer_put_be(out, 4, size);
    dc_buffer_puts(out, type);
    dc_buffer_append(out, data, size);
    dc_buffer_put_be(out, 4, libdeflate_crc32(libdeflate_crc32(0, type, 4), data, size));
}

static inline size_t apply(int filter, uint8_t *restrict out, const uint8_t *row, const uint8_t *above,
                           ptrdiff_t step, ptrdiff_t n)
{
    uint32_t cost = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        int16_t left = row[i - step], up = above[i], corner = above[i - step];
        int guess = filter == DC_PNG_NONE      ? 0
                    : filter == DC_PNG_SUB     ? left
                    : filter == DC_PNG_UP      ? up
                    : filter == DC_PNG_AVERAGE ? (left + up) / 2
                                               : dc_paeth(left, up, corner);
        out[i] = (uint8_t)(row[i] - guess);
        cost += (uint32_t)abs((int8_t)out[i]);
    }
    return cost;
}

/* Takes the filter whose bytes are nearest to zero, as the standard suggests. */
static void filter_row(uint8_t *out, uint8_t *trial, const uint8_t *row, const uint8_t *above, ptrdiff_t step,
                       ptrdiff_t n, bool tries)
{
    size_t least = apply(DC_PNG_NONE, out + 1, row, above, step, n);
    out[0] = DC_PNG_NONE;
    for (int filter = DC_PNG_SUB; tries && least && filter < DC_PNG_FILTERS; filter++) {
        size_t cost = filter == DC_PNG_SUB       ? apply(DC_PNG_SUB, trial, row, above, step, n)
                      : filter == DC_PNG_UP      ? apply(DC_PNG_UP, trial, row, above, step, n)
                      : filter == DC_PNG_AVERAGE ? apply(DC_PNG_AVERAGE, trial, row, above, step, n)
                                                 : apply(DC_PNG_PAETH, trial, row, above, step, n);
        if (cost < least) {
            least = cost;
            out[0] = (uint8_t)filter;
            memcpy(out + 1, trial, (size_t)n);
        }
    }
}

static bool filter_rows(dc_encoder *e, const dc_raster *raster, bool tries)
{
    size_t step = (size_t)raster->channels * (size_t)raster->bytes, n = step * (size_t)raster->width,
           stride = MARGIN + n;
    uint8_t *out = dc_buffer_scratch(&e->filtered, (n + 1) * (size_t)raster->height);
    uint8_t *rows = dc_buffer_scratch(&e->rows, 3 * stride);

    if (!out || !rows)
        return false;
    memset(rows, 0, 2 * stride);
    for (size_t y = 0; y < (size_t)raster->height; y++, out += n + 1) {
        uint8_t *row = rows + y % 2 * stride + MARGIN;
        const uint8_t *from = raster->pixels + y * n;
        if (raster->bytes == 1)
            memcpy(row, from, n);
        for (size_t i = 0; raster->bytes == 2 && i < n; i++)
            row[i] = from[i ^ 1];
        filter_row(out, rows + 2 * stride, row, rows + (y + 1) % 2 * stride + MARGIN, (ptrdiff_t)step,
                   (ptrdiff_t)n, tries);
    }
    return true;
}

/* It has a colour for every index in use, or a reader could refuse the file. */
static void put_palette(dc_buffer *out, const dc_raster *raster)
{
    uint8_t colors[256][3] = {0}, alphas[256];
    size_t count = (size_t)raster->palette.count, translucent = 0;

    for (size_t i = 0; i < count; i++) {
        memcpy(colors[i], raster->palette.colors[i], 3);
        alphas[i] = raster->palette.colors[i][3];
        translucent = alphas[i] < 255 ? i + 1 : translucent;
    }
    for (size_t i = 0; i < (size_t)raster->width * (size_t)raster->height; i++)
        count = DC_MAX(count, raster->pixels[i] + 1U);
    put_chunk(out, "PLTE", colors, 3 * count);
    if (translucent)
        put_chunk(out, "tRNS", alphas, translucent);
}

bool dc_encode_png(dc_encoder *e, int level, const dc_raster *raster, dc_buffer *out, dc_error *err)
{
    uint32_t sides[] = {__builtin_bswap32((uint32_t)raster->width),
                        __builtin_bswap32((uint32_t)raster->height)};
    uint8_t header[13] = {[8] = (uint8_t)(8 * raster->bytes),
                          [9] = (raster->channels > 2 ? DC_PNG_COLOR : 0) |
                                (raster->channels % 2 ? 0 : DC_PNG_ALPHA)};

    if (raster->palette.count)
        header[9] = DC_PNG_COLOR | DC_PNG_PALETTE;
    if (!e->deflater || e->level != level) {
        libdeflate_free_compressor(e->deflater);
        e->deflater = libdeflate_alloc_compressor(e->level = level);
    }
    if (!e->deflater || !filter_rows(e, raster, level > 0))
        return dc_fail_memory(err);
    size_t room = libdeflate_zlib_compress_bound(e->deflater, e->filtered.size);
    uint8_t *stream = dc_buffer_scratch(&e->rows, room);
    if (!stream)
        return dc_fail_memory(err);
    size_t size = libdeflate_zlib_compress(e->deflater, e->filtered.data, e->filtered.size, stream, room);
    dc_buffer_puts(out, DC_PNG_SIGNATURE);
    put_chunk(out, "IHDR", memcpy(header, sides, sizeof sides), sizeof header);
    if (raster->palette.count)
        put_palette(out, raster);
    for (size_t done = 0; done < size; done += DC_GIB)
        put_chunk(out, "IDAT", stream + done, DC_MIN(size - done, DC_GIB));
    put_chunk(out, "IEND", "", 0);
    return dc_buffer_check(out, err);
}
