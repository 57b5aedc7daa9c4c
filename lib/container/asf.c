/* ASF (WMV and WMA), whose demuxer passes over a wiped packet in silence. */
#include <inttypes.h>

#include "container/demux.h"
#include "container/peek.h"

#define FIELDS 56
#define DATA_HEADER 50

/* The file's size at 0, the count of packets at 16, the flags at 48 and a packet's size at 52. False for a
 * broadcast, which knows neither of the first two. */
static bool read_fields(dc_source *source, uint8_t fields[FIELDS])
{
    static const char file_properties[] = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";
    return dc_find_in_head(source, file_properties, 16, 24, fields, FIELDS) && !(fields[48] & 1);
}

static bool find_packets(dc_container *container, dc_source *source, dc_error *err)
{
    uint8_t fields[FIELDS], header_size[4];

    (void)err;
    if (!read_fields(source, fields) || !dc_peek(source, 16, header_size, 4))
        return true;
    container->packets.start = (int64_t)dc_load_le(header_size, 4) + DATA_HEADER;
    container->packets.step = (int64_t)dc_load_le(fields + 52, 3);
    container->packets.end =
        container->packets.start + (int64_t)dc_load_le(fields + 16, 4) * container->packets.step;
    return true;
}

/* The state is where the first packet that starts with zeros lies, or 0. */
static void find_blank_packet(dc_demuxer *d, uint8_t *bytes, size_t size)
{
    const dc_container *container = &d->track->container;
    int64_t at = container->packets.start, step = container->packets.step, *blank = (void *)d->state;
    int64_t end = DC_MIN(d->position + (int64_t)size, container->packets.end);

    if (!step)
        return;
    if (at < d->position)
        at += (d->position - at + step - 1) / step * step;
    for (; !*blank && at + 8 <= end; at += step)
        if (!dc_load_le(bytes + (at - d->position), 8))
            *blank = at;
}

static bool check(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const int64_t *blank = (void *)d->state;

    if (!*blank || position < *blank)
        return true;
    return dc_fail_at(err, *blank, "damaged near byte %" PRId64 ": part of the file is blank", *blank);
}

static int64_t stated_size(const dc_ending *ending)
{
    uint8_t fields[FIELDS];
    return read_fields(ending->source, fields) ? (int64_t)(dc_load_le(fields, 8) & INT64_MAX) : -1;
}

/* Unless it has been probed, the parser of its H.264 loses a timestamp. */
const dc_container_type dc_asf = {"asf",
                                  DC_DTS_ONLY | DC_NEEDS_PROBING | DC_ROUGH_TIMESTAMPS,
                                  find_packets,
                                  .state_bytes = sizeof(int64_t),
                                  .on_bytes = find_blank_packet,
                                  .check = check,
                                  .stated_size = stated_size};
