#include "container/peek.h"

static int64_t gif_table_bytes(uint8_t flags)
{
    return flags & 0x80 ? 6 << (flags & 7) : 0;
}

/* Each block is a header, then pieces that are led by their lengths, then a 0. Only a file that lacks the
 * trailer need be gone through. */
static int64_t stated_size(const dc_ending *ending)
{
    dc_source *source = ending->source;
    uint8_t bytes[13];

    if (!dc_peek(source, source->size - 2, bytes, 2) || memcmp(bytes, "\0;", 2) == 0)
        return -1;
    if (!dc_peek(source, 0, bytes, 13))
        return -1;
    int64_t at = 13 + gif_table_bytes(bytes[10]);
    while (dc_peek(source, at, bytes, 1)) {
        if (bytes[0] == ';')
            return at + 1;
        if (!DC_IS_ONE_OF(bytes[0], '!', ',')) /* the rest is lost, unless it is a stray byte or two */
            return source->size - at > DC_SECTOR ? source->size + 1 : -1;
        at += bytes[0] == '!' ? 2 : 11 + (dc_peek(source, at, bytes, 10) ? gif_table_bytes(bytes[9]) : 0);
        while (dc_peek(source, at++, bytes, 1) && bytes[0])
            at += bytes[0];
    }
    return at;
}

static bool cut_at_trailer(dc_container *container, dc_source *source, dc_error *err)
{
    int64_t end = stated_size(&(dc_ending){.source = source});

    (void)err;
    if (dc_in_range(end, 1, source->size - 1))
        container->cut_off = end;
    return true;
}

const dc_container_type dc_gif = {"gif", DC_NEEDS_SEEKING, cut_at_trailer, .stated_size = stated_size};
