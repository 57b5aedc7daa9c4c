/* Some of FFmpeg's decoders make what they can of a cut file, and say nothing. These formats are measured. */
#include <string.h>

#include "base/bytes.h"
#include "image/other.h"

/* Past the pieces that start at `at`, each led by its length, and the 0 that ends them. */
static size_t after_gif_pieces(const uint8_t *file, size_t size, size_t at)
{
    while (at < size && file[at])
        at += 1U + file[at];
    return at + 1;
}

static size_t gif_table_bytes(uint8_t flags)
{
    return flags & 0x80 ? (size_t)6 << (flags & 7) : 0;
}

static bool gif_is_whole(const uint8_t *file, size_t size)
{
    size_t at = 13 + gif_table_bytes(file[10]);
    while (at < size && file[at] == '!')
        at = after_gif_pieces(file, size, at + 2);
    if (at + 10 > size)
        return false;
    if (file[at] != ',')
        return true;
    return after_gif_pieces(file, size, at + 11 + gif_table_bytes(file[at + 9])) <= size + 1;
}

static bool qoi_is_whole(const uint8_t *file, size_t size)
{
    return memmem(file, size, "\0\0\0\0\0\0\0\1", 8) != NULL;
}

static bool pcx_is_whole(const uint8_t *file, size_t size)
{
    size_t rows = (uint16_t)(dc_load_le(file + 10, 2) - dc_load_le(file + 6, 2) + 1), made = 0;
    size_t wanted = rows * file[65] * dc_load_le(file + 66, 2), at = 128;

    for (; at < size && made < wanted; at++)
        made += file[2] && file[at] >= 0xc0 ? file[at++] & 0x3fU : 1;
    return made >= wanted && at <= size;
}

static bool sunrast_is_whole(const uint8_t *file, size_t size)
{
    size_t row = (dc_load_be(file + 4, 4) * dc_load_be(file + 12, 4) + 7) / 8, made = 0;
    size_t rows = dc_load_be(file + 8, 4), at = 32 + dc_load_be(file + 28, 4);
    size_t wanted = dc_mul(dc_round_up(row, 2), rows) - row % 2; /* the last row's padding costs no pixel */
    bool has_runs = dc_load_be(file + 20, 4) == 2;

    for (; at < size && made < wanted; at++, made++) {
        if (!has_runs || file[at] != 0x80 || ++at >= size)
            continue;
        made += file[at];
        at += file[at] != 0;
    }
    return made >= wanted && at <= size;
}

/* Its decoder takes zeros for data. The end marker cannot occur inside that. */
static bool jpeg2000_is_whole(const uint8_t *file, size_t size)
{
    return dc_load_le(file + size - 8, 8) || memmem(file, size, "\xff\xd9", 2);
}

static bool dpx_is_whole(const uint8_t *file, size_t size)
{
    return (file[0] == 'S' ? dc_load_be : dc_load_le)(file + 16, 4) <= size;
}

/* Attributes, then a table of blocks that lasts until the first. */
static bool exr_is_whole(const uint8_t *file, size_t size)
{
    size_t at = 8, lead = file[5] & 2 ? 20 : 8; /* a tile's place or a row's, and the block's length */

    if (file[5] & 0x18) /* several parts, or deep pixels, are laid out otherwise */
        return true;
    for (size_t value; at < size && file[at];)
        at = dc_exr_after_attribute(file, size, at, &value);
    size_t first = size;
    for (at++; at + 8 <= first; at += 8) {
        size_t block = dc_load_le(file + at, 8);
        if (block > size - lead || dc_load_le(file + block + lead - 4, 4) > size - lead - block)
            return false;
        first = DC_MIN(first, block);
    }
    return first < size;
}

bool dc_still_is_whole(const char *decoder, const uint8_t *file, size_t size)
{
    static const struct {
        const char *decoder;
        size_t header;
        bool (*is_whole)(const uint8_t *file, size_t size);
    } formats[] = {{"gif", 13, gif_is_whole},         {"qoi", 14, qoi_is_whole}, {"pcx", 128, pcx_is_whole},
                   {"sunrast", 32, sunrast_is_whole}, {"dpx", 20, dpx_is_whole}, {"exr", 20, exr_is_whole},
                   {"jpeg2000", 8, jpeg2000_is_whole}};

    for (size_t i = 0; i < DC_COUNT(formats); i++)
        if (strcmp(decoder, formats[i].decoder) == 0)
            return size >= formats[i].header && formats[i].is_whole(file, size);
    return true;
}
