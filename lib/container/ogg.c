#include "container/demux.h"
#include "container/peek.h"

/* After the header the demuxer goes looking for the last page, where any bytes may pass for one. */
static bool heeds(const dc_demuxer *d, const char *message)
{
    return !d->has_sought && strstr(message, "CRC");
}

/* From the last page's header, which is within 64 KiB of the end. Unless it ends a stream, another must
 * follow. */
static int64_t stated_size(const dc_ending *ending)
{
    dc_source *source = ending->source;
    uint8_t tail[64 * DC_KIB];
    int64_t seen = DC_MIN((int64_t)sizeof tail, source->size), start = source->size - seen;

    for (int64_t at = dc_peek(source, start, tail, (size_t)seen) ? seen - 5 : -1; at >= 0; at--) {
        if (memcmp(tail + at, "OggS", 5) != 0)
            continue;
        int64_t table = at + 27, end = table + (table <= seen ? tail[table - 1] : 0), body = 0;
        for (int64_t i = table; i < DC_MIN(end, seen); i++)
            body += tail[i];
        return start + end + body + (table <= seen && !(tail[at + 5] & 4) ? 27 : 0);
    }
    return -1;
}

const dc_container_type dc_ogg = {"ogg", DC_COUNTS_SAMPLES, .heeds = heeds, .stated_size = stated_size};
