#include "container/peek.h"

#define KEY 16

/* The header partition says where the footer's key stands, or has 0 there. */
static int64_t stated_size(const dc_ending *ending)
{
    dc_source *source = ending->source;
    uint8_t pack[64];

    if (!dc_peek(source, 0, pack, sizeof pack))
        return -1;
    if (dc_load_be(pack, 4) != 0x060e2b34 || pack[16] > 0x88)
        return -1;
    int value = 17 + (pack[16] & 0x80 ? pack[16] & 0x7f : 0);
    return (int64_t)DC_MIN(dc_load_be(pack + value + 24, 8), (uint64_t)1 << 60) + KEY;
}

static int64_t blank_at(const dc_ending *ending)
{
    return dc_blank_at(ending->source, stated_size(ending) - KEY, KEY);
}

const dc_container_type dc_mxf = {"mxf", DC_NEEDS_SEEKING, .stated_size = stated_size, .blank_at = blank_at};
