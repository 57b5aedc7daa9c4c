#include "container/demux.h"
#include "container/peek.h"

#define PAGE_HEADER 27
#define LONGEST_PAGE 65307

/* After the header the demuxer goes looking for the last page, where any bytes may pass for one. */
static bool heeds(const dc_demuxer *d, const char *message)
{
    return !d->has_sought && strstr(message, "CRC");
}

/* The last page that starts in a page's length before `until`. */
typedef struct {
    int64_t end; /* -1 if there is none */
    bool closes; /* a stream */
} page;

static page last_page(dc_source *source, int64_t until)
{
    uint8_t tail[LONGEST_PAGE];
    int64_t earliest = source->seekable ? 0 : DC_MAX(source->taken - (int64_t)DC_SOURCE_TAIL, 0);
    int64_t seen = DC_CLAMP(until - earliest, 0, LONGEST_PAGE), start = until - seen;
    dc_error ignored;

    for (int64_t at = dc_source_need(source, start, tail, (size_t)seen, "", &ignored) ? seen - 5 : -1;
         at >= 0; at--) {
        if (memcmp(tail + at, "OggS", 5) != 0)
            continue;
        int64_t table = at + PAGE_HEADER, end = table + (table <= seen ? tail[table - 1] : 0), body = 0;
        for (int64_t i = table; i < DC_MIN(end, seen); i++)
            body += tail[i];
        return (page){start + end + body, table <= seen && tail[at + 5] & 4};
    }
    return (page){-1, false};
}

/* Unless the last page ends a stream, another must follow. */
static int64_t stated_size(const dc_ending *ending)
{
    page last = last_page(ending->source, ending->source->size);
    return last.closes || last.end < 0 ? last.end : last.end + PAGE_HEADER;
}

/* The demuxer fails once it has searched a page's length in vain, as in a tag or padding after the last. */
static int read_packet(dc_demuxer *d, AVPacket *packet)
{
    int code = dc_av.av_read_frame(d->context, packet);
    int64_t given_up_at = d->position - (d->io->buf_end - d->io->buf_ptr);

    if (code != AVERROR_INVALIDDATA || last_page(d->track->source, given_up_at).end >= 0)
        return code;
    return last_page(d->track->source, given_up_at - LONGEST_PAGE + DC_SECTOR).closes ? AVERROR_EOF : code;
}

const dc_container_type dc_ogg = {"ogg", DC_COUNTS_SAMPLES, .read = read_packet, .heeds = heeds,
                                  .stated_size = stated_size};
