#include <string.h>

#include "base/bytes.h"
#include "image/codec.h"

#define ORIENTATION_TAG 274
#define ENTRY_BYTES 12
#define SHORT_TYPE 3
#define LONG_TYPE 4

int dc_orientation_of_tag(unsigned tag)
{
    static const int orientations[] = {[2] = DC_MIRROR_X,
                                       [3] = DC_MIRROR_X | DC_MIRROR_Y,
                                       [4] = DC_MIRROR_Y,
                                       [5] = DC_TRANSPOSE,
                                       [6] = DC_TRANSPOSE | DC_MIRROR_Y,
                                       [7] = DC_TRANSPOSE | DC_MIRROR_X | DC_MIRROR_Y,
                                       [8] = DC_TRANSPOSE | DC_MIRROR_X};
    return tag < DC_COUNT(orientations) ? orientations[tag] : 0;
}

int dc_then_mirror(int orientation, bool left_and_right)
{
    return orientation ^ (left_and_right != !!(orientation & DC_TRANSPOSE) ? DC_MIRROR_X : DC_MIRROR_Y);
}

int dc_then_turn(int orientation, int quarters)
{
    while (quarters--)
        orientation = dc_then_mirror(orientation, true) ^ DC_TRANSPOSE;
    return orientation;
}

/* Only the first directory counts: the second describes the thumbnail. */
unsigned dc_exif_tag(const uint8_t *block, size_t size)
{
    if (size >= 6 && memcmp(block, "Exif", 5) == 0) {
        block += 6;
        size -= 6;
    }
    if (size < 8 || memcmp(block, *block == 'I' ? "II" : "MM", 2) != 0)
        return 0;
    uint64_t (*load)(const uint8_t *, int) = block[0] == 'I' ? dc_load_le : dc_load_be;
    uint64_t at = load(block + 4, 4) + 2;
    if (at > size)
        return 0;
    for (uint64_t left = DC_MIN(load(block + at - 2, 2), (size - at) / ENTRY_BYTES); left;
         left--, at += ENTRY_BYTES) {
        uint64_t type = load(block + at + 2, 2);
        if (load(block + at, 2) == ORIENTATION_TAG && (type == SHORT_TYPE || type == LONG_TYPE))
            return (unsigned)load(block + at + 8, type == SHORT_TYPE ? 2 : 4);
    }
    return 0;
}

unsigned dc_image_exif_at(dc_image *image, int64_t offset, size_t size)
{
    uint8_t block[64 * DC_KIB]; /* as much as a JPEG can hold, and the first directory comes early */
    return dc_exif_tag(block, dc_image_read(image, offset, block, DC_MIN(size, sizeof block)));
}
