#include "container/peek.h"

#define TAG_FRAME 15 /* bytes around a tag's data */

/* The tags after the last packet are followed, and the header may know of more. */
static int64_t stated_size(const dc_ending *ending)
{
    dc_source *source = ending->source;
    uint8_t bytes[8];
    int64_t end = ending->last_pos;
    double declared = 0;

    while (end >= 0 && dc_peek(source, end, bytes, 1)) {
        if (!dc_in_range(bytes[0], 1, 31))
            break;
        end += TAG_FRAME + (dc_peek(source, end, bytes, 4) ? (int64_t)dc_load_be(bytes + 1, 3) : 0);
    }
    if (dc_find_in_head(source, "\0\010filesize\0", 11, 0, bytes, 8))
        memcpy(&declared, &(uint64_t){dc_load_be(bytes, 8)}, sizeof declared);
    return declared > (double)end && declared < 0x1p60 ? (int64_t)declared : end;
}

const dc_container_type dc_flv = {"flv", .stated_size = stated_size};
