/* Where the samples lie in Sun's, SoX's and NIST's formats, in which they follow one header. */
#include "container/chunks.h"
#include "container/peek.h"

#define SPHERE_HEADER 1024 /* at least */

/* The number after a field's name and type, or 0. */
static int64_t sphere_field(const char *header, const char *name, int64_t most)
{
    const char *line = strstr(header, name), *value = line ? strchr(line + strlen(name), ' ') : NULL;
    int64_t number = value ? strtoll(value, NULL, 10) : 0;

    return dc_in_range(number, 0, most) ? number : 0;
}

static int64_t sphere_bytes(const char *header, int64_t room)
{
    int64_t count = sphere_field(header, "\nsample_count ", (int64_t)1 << 40);
    int64_t bytes = count * sphere_field(header, "\nsample_n_bytes ", 8);

    if (bytes == room) /* some count the samples of all channels together */
        return bytes;
    return bytes * sphere_field(header, "\nchannel_count ", UINT16_MAX);
}

bool dc_find_headed_samples(dc_byte_view *view, dc_sample_chunk *chunk)
{
    uint8_t head[SPHERE_HEADER + 1] = {0};
    size_t size;
    const uint8_t *bytes = dc_view_at(view, 0, SPHERE_HEADER, &size);
    int64_t length = 0;

    memcpy(head, bytes, DC_MIN(size, SPHERE_HEADER));
    if (memcmp(head, ".snd", 4) == 0) {
        chunk->start = (int64_t)dc_load_be(head + 4, 4);
        length = dc_is_known_size(dc_load_be(head + 8, 4)) ? (int64_t)dc_load_be(head + 8, 4) : 0;
    } else if (memcmp(head, ".SoX", 4) == 0) {
        uint64_t samples = dc_load_le(head + 8, 8);
        chunk->start = (int64_t)dc_round_up(dc_load_le(head + 4, 4), 8); /* some do not count the magic */
        length = samples < DC_LONGEST_STATED ? 4 * (int64_t)samples : 0;
    } else if (memcmp(head, "NIST_1A", 7) == 0 && !strstr((char *)head, ",embedded-")) {
        int64_t start = strtoll((char *)head + 7, NULL, 10);
        chunk->start = dc_in_range(start, 1, INT32_MAX) ? start : 0;
        length = sphere_bytes((char *)head, view->source->size - chunk->start);
    }
    chunk->end = length ? chunk->start + length : INT64_MAX;
    return chunk->start > 0;
}
