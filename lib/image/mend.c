/* Where FFmpeg's decoders go wrong: a copy of the file is changed before them, or the picture after. */
#include <string.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "image/other.h"

/* EXR */

#define EXR_CHANNEL_BYTES 16 /* after its name */
#define EXR_UINT 0

size_t dc_exr_after_attribute(const uint8_t *file, size_t size, size_t at, size_t *value)
{
    for (int i = 0; i < 2 && at < size; i++)
        at += strnlen((const char *)file + at, size - at) + 1;
    *value = at + 4;
    return *value + (*value <= size ? dc_load_le(file + at, 4) : 0);
}

/* FFmpeg knows a lone channel only as Y. The header and the table of blocks close up, and the blocks stay. */
static bool rename_channel(uint8_t *file, size_t size, dc_error *err)
{
    static const char attribute[] = "channels\0chlist";
    size_t at = 8, name = 0, list_end = 0, first_block = size;

    for (size_t value, next; at < size && file[at]; at = next) {
        next = dc_exr_after_attribute(file, size, at, &value);
        if (next <= size && value - at == sizeof attribute + 4 &&
            memcmp(file + at, attribute, sizeof attribute) == 0) {
            name = value;
            list_end = next;
        }
    }
    size_t length = strnlen((const char *)file + name, list_end - name);
    if (!length || list_end - name != length + 1 + EXR_CHANNEL_BYTES + 1)
        return true;
    if (dc_load_le(file + name + length + 1, 4) == EXR_UINT)
        return dc_fail(err, DC_UNSUPPORTED, "an EXR of integers is not supported");
    for (at++; at + 8 <= first_block; at += 8)
        first_block = DC_MIN(first_block, dc_load_le(file + at, 8));
    if (at > size)
        return true;
    file[name] = 'Y';
    memmove(file + name + 1, file + name + length, at - name - length);
    dc_store_le(file + name - 4, 4, 2 + EXR_CHANNEL_BYTES + 1);
    return true;
}

/* DDS */

#define DDS_CODE 84 /* where its four letters are, and after them a count of bits or an order of channels */
#define DDS_DXGI 128

typedef enum {
    AS_IT_IS,
    NOT_SUPPORTED,
    RGBA,
    BGRA,
    BGRX,
    RED_AND_GREEN,
    SIGNED_RED_AND_GREEN,
    PREMULTIPLIED
} dds_kind;

static dds_kind kind_of_dds(const uint8_t *file, size_t size)
{
    static const uint8_t dxgi[] = {[9] = RGBA,
                                   NOT_SUPPORTED,
                                   RGBA,
                                   RGBA,
                                   NOT_SUPPORTED,
                                   NOT_SUPPORTED,
                                   [27] = RGBA,
                                   RGBA,
                                   RGBA,
                                   RGBA,
                                   NOT_SUPPORTED,
                                   NOT_SUPPORTED,
                                   [82] = RED_AND_GREEN,
                                   RED_AND_GREEN,
                                   SIGNED_RED_AND_GREEN,
                                   [87] = BGRA,
                                   BGRX,
                                   [90] = BGRA,
                                   BGRA,
                                   BGRX,
                                   BGRX};
    bool has_code = size >= DDS_DXGI + 4 && file[DDS_CODE - 4] & 4;
    dc_span code = {(const char *)file + DDS_CODE, 4};

    if (!has_code)
        return AS_IT_IS;
    uint64_t number = dc_load_le(file + DDS_DXGI, 4);
    if (dc_span_is(code, "DX10"))
        return number < DC_COUNT(dxgi) ? dxgi[number] : AS_IT_IS;
    if (dc_span_is_listed(code, "ATI2 BC5U", ' '))
        return RED_AND_GREEN;
    if (dc_span_is_listed(code, "DXT2 DXT4", ' '))
        return PREMULTIPLIED;
    return dc_span_is(code, "BC5S") ? SIGNED_RED_AND_GREEN : AS_IT_IS;
}

/* To FFmpeg, ATI2 has green before red, and the premultiplied kinds are to be multiplied again. */
static bool rename_dds(uint8_t *file, size_t size, dc_error *err)
{
    dds_kind kind = kind_of_dds(file, size);

    if (kind == NOT_SUPPORTED)
        return dc_fail(err, DC_UNSUPPORTED, "a DDS of signed or float samples is not supported");
    if (kind == PREMULTIPLIED)
        file[DDS_CODE + 3]++;
    if (kind == RED_AND_GREEN && file[DDS_CODE] == 'A')
        memcpy(file + DDS_CODE, "BC5U\0\0\0", 8);
    return true;
}

/* FFmpeg makes up a third channel, as for a map of normals. */
static void clear_blue(const dc_picture *picture, uint8_t zero)
{
    for (int y = 0; y < picture->format.height; y++)
        for (ptrdiff_t x = 0; x < picture->format.width; x++)
            ((uint8_t *)dc_picture_row(picture, 2, y))[x * picture->format.step] = zero;
}

/* Uncompressed pixels are only copied, so they lie as in the file, whatever FFmpeg calls them. */
static void mend_dds(dds_kind kind, dc_picture *picture)
{
    const uint8_t *first = DC_MIN(picture->data[0], picture->data[2]),
                  *third = DC_MAX(picture->data[0], picture->data[2]);

    switch (kind) {
    case RGBA:
    case BGRA:
    case BGRX:
        picture->data[0] = kind == RGBA ? first : third;
        picture->data[2] = kind == RGBA ? third : first;
        break;
    case RED_AND_GREEN:
    case SIGNED_RED_AND_GREEN:
        clear_blue(picture, kind == RED_AND_GREEN ? 0 : 128);
        break;
    case PREMULTIPLIED:
        dc_unpremultiply(picture);
        break;
    default:
        break;
    }
    if (kind == BGRX) {
        picture->format.channels = 3;
        picture->format.has_alpha = false;
    }
}

bool dc_mend_file(dc_still *still, dc_buffer *copy, dc_error *err)
{
    bool is_exr = strcmp(still->decoder, "exr") == 0;

    if (!is_exr && strcmp(still->decoder, "dds") != 0)
        return true;
    dc_buffer_clear(copy);
    dc_buffer_append(copy, still->bytes, still->size);
    still->bytes = copy->data;
    return dc_buffer_check(copy, err) && (is_exr ? rename_channel : rename_dds)(copy->data, copy->size, err);
}

void dc_mend_picture(const char *decoder, const dc_source *file, dc_picture *picture)
{
    if (strcmp(decoder, "dds") == 0 && picture->format.channels == 4)
        mend_dds(kind_of_dds(file->memory, (size_t)file->size), picture);
}
