#include "container/peek.h"

bool dc_peek(dc_source *source, int64_t offset, uint8_t *into, size_t size)
{
    bool is_flowing = source->size < 0;
    dc_error ignored;
    size_t got = 0;

    if (is_flowing && offset > (int64_t)DC_LAST_PROBE)
        return false;
    if (!(is_flowing ? dc_source_peek : dc_source_read)(source, offset, into, size, &got, &ignored))
        return false;
    return got == size;
}

bool dc_peek_is(dc_source *source, int64_t offset, const char *text)
{
    uint8_t bytes[16];
    return dc_peek(source, offset, bytes, strlen(text)) && memcmp(bytes, text, strlen(text)) == 0;
}

bool dc_find_in_head(dc_source *source, const void *marker, size_t length, size_t after, uint8_t *into,
                     size_t size)
{
    uint8_t head[DC_FIRST_PROBE];
    size_t seen = DC_MIN(sizeof head, (size_t)source->size);
    const uint8_t *found = dc_peek(source, 0, head, seen) ? memmem(head, seen, marker, length) : NULL;
    if (!found)
        return false;
    return dc_peek(source, found - head + (int64_t)(length + after), into, size);
}

bool dc_ends_in_web_page(dc_source *source)
{
    char tail[17] = "";
    return dc_peek(source, source->size - 16, (uint8_t *)tail, 16) && strcasestr(tail, "</html>");
}

int64_t dc_blank_at(dc_source *source, int64_t offset, size_t size)
{
    uint8_t bytes[DC_SECTOR];

    if (offset < 0 || !dc_peek(source, offset, bytes, size))
        return -1;
    return dc_is_zeroed(bytes, size) ? offset : -1;
}

int64_t dc_blank_tail(const dc_ending *ending)
{
    return dc_blank_at(ending->source, ending->source->size - DC_SECTOR, DC_SECTOR);
}

bool dc_is_known_size(uint64_t size)
{
    if (!dc_in_range(size, 1, UINT32_MAX - 8 * DC_KIB))
        return false;
    return llabs((int64_t)size - INT32_MAX) > 0x1100000 && llabs((int64_t)size - 2000000000) > 128;
}

int64_t dc_riff_end(dc_source *source, int64_t offset)
{
    uint8_t header[8];
    if (!dc_peek(source, offset, header, 8) || memcmp(header, "RIFF", 4) != 0)
        return -1;
    uint64_t size = dc_load_le(header + 4, 4);
    return dc_is_known_size(size) ? offset + 8 + (int64_t)size : -1;
}
