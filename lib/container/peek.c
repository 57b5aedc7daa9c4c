#include "container/peek.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

bool dc_peek(dc_source *source, int64_t offset, uint8_t *into, size_t size)
{
    dc_error ignored;
    size_t got = 0;
    if (!source->seekable && source->size < 0)
        return offset <= (int64_t)DC_LAST_PROBE &&
               dc_source_peek(source, offset, into, size, &got, &ignored) && got == size;
    return dc_source_read(source, offset, into, size, &got, &ignored) && got == size;
}

bool dc_is_known_size(uint64_t size)
{
    return size && size < UINT32_MAX - 64 && llabs((int64_t)size - INT32_MAX) > 0x1100000;
}

int64_t dc_riff_end(dc_source *source, int64_t offset)
{
    uint8_t header[8];
    if (!dc_peek(source, offset, header, 8) || memcmp(header, "RIFF", 4) != 0)
        return -1;
    uint64_t size = dc_load_le(header + 4, 4);
    return dc_is_known_size(size) ? offset + 8 + (int64_t)size : -1;
}

bool dc_find_in_head(dc_source *source, const void *marker, size_t length, size_t after, uint8_t *into,
                     size_t size)
{
    uint8_t head[DC_FIRST_PROBE];
    size_t seen = DC_MIN(sizeof head, (size_t)source->size);
    const uint8_t *found = dc_peek(source, 0, head, seen) ? memmem(head, seen, marker, length) : NULL;
    return found && dc_peek(source, found - head + (int64_t)(length + after), into, size);
}

bool dc_read_asf_fields(dc_source *source, uint8_t fields[DC_ASF_FIELDS])
{
    static const char file_properties[] = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";
    return dc_find_in_head(source, file_properties, 16, 24, fields, DC_ASF_FIELDS) && !(fields[48] & 1);
}
