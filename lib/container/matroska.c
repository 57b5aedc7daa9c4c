/* What FFmpeg passes over in a Matroska file: its stated length, and the checksums of its clusters. */
#include "container/matroska.h"

#include <inttypes.h>
#include <isa-l.h>

enum { SIMPLE_BLOCK = 0xa3, BLOCK_GROUP = 0xa0 };

#define CHECKSUM_HEADER 0xbf84
#define CHECKSUM_BYTES 6 /* with that header */

typedef struct {
    int64_t start, end; /* of the element that has been reached; no end until its header has come */
    int64_t next;       /* the byte that is wanted */
    uint8_t head[18];
    uint32_t stated, sum;
    bool is_lost;    /* no element starts at `start`, or none that can be followed */
    bool is_open;    /* a cluster has not stated its size, as a browser's never do */
    bool has_failed; /* the cluster from `start` to `end` has */
} cluster_sums;

/* Of an ID or a size, from its first byte, which is not 0. */
static int number_bytes(uint8_t first)
{
    return __builtin_clz(first) - 23;
}

/* All ones mean that it is unknown, which gives -1. */
static int64_t load_size(const uint8_t *bytes)
{
    int length = number_bytes(bytes[0]);
    uint64_t all = ((uint64_t)1 << 7 * length) - 1, size = dc_load_be(bytes, length) & all;
    return size == all ? -1 : (int64_t)size;
}

bool dc_ebml_read(dc_source *source, int64_t offset, dc_ebml_element *element)
{
    uint8_t header[12] = {0};

    if (!dc_peek(source, offset, header, 1) || header[0] < 0x10)
        return false;
    int id_bytes = number_bytes(header[0]);
    if (!dc_peek(source, offset, header, (size_t)id_bytes + 1) || !header[id_bytes])
        return false;
    int length = id_bytes + number_bytes(header[id_bytes]);
    if (!dc_peek(source, offset, header, (size_t)length))
        return false;
    int64_t size = load_size(header + id_bytes);
    *element = (dc_ebml_element){(uint32_t)dc_load_be(header, id_bytes), offset + length,
                                 size < 0 ? -1 : offset + length + size};
    return true;
}

bool dc_matroska_find_segment(dc_source *source, dc_ebml_element *segment)
{
    dc_ebml_element header;

    if (!dc_ebml_read(source, 0, &header) || header.id != DC_EBML)
        return false;
    if (header.end < 0 || !dc_ebml_read(source, header.end, segment))
        return false;
    return segment->id == DC_SEGMENT;
}

static int64_t stated_size(const dc_ending *ending)
{
    dc_ebml_element segment;
    return dc_matroska_find_segment(ending->source, &segment) ? segment.end : -1;
}

/* Once enough of a header has come, goes into the segment, an open cluster or one with a checksum, or else
 * past. */
static void take_header_byte(cluster_sums *s, uint8_t byte)
{
    int have = (int)(++s->next - s->start);

    s->head[have - 1] = byte;
    int id_bytes = number_bytes(s->head[0] | 1);
    s->is_lost = id_bytes > 4;
    if (have <= id_bytes)
        return;
    if ((s->is_lost = !s->head[id_bytes]))
        return;
    int length = id_bytes + number_bytes(s->head[id_bytes]);
    if (have < length)
        return;
    uint64_t id = dc_load_be(s->head, id_bytes);
    int64_t size = id == DC_SEGMENT ? 0 : load_size(s->head + id_bytes);
    if (id == DC_CLUSTER) {
        s->is_open = size < 0;
        size = DC_MAX(size, 0);
    }
    bool may_be_summed = id == DC_CLUSTER && size > CHECKSUM_BYTES;
    if ((s->is_lost = size < 0))
        return;
    if (have < length + (may_be_summed ? CHECKSUM_BYTES : 0))
        return;
    if (may_be_summed && dc_load_be(s->head + length, 2) == CHECKSUM_HEADER) {
        s->end = s->start + length + size;
        s->stated = (uint32_t)dc_load_le(s->head + length + 2, 4);
        s->sum = 0;
    } else {
        s->start = s->next = s->start + length + size;
    }
}

/* Bytes that do not follow on from the rest are ignored. */
static void sum_clusters(dc_demuxer *d, uint8_t *bytes, size_t size)
{
    cluster_sums *s = (void *)d->state;
    int64_t offset = d->position, end = offset + (int64_t)size;

    while (dc_in_range(s->next, offset, end - 1)) {
        if (s->is_lost || s->has_failed)
            return;
        if (!s->end) {
            take_header_byte(s, bytes[s->next - offset]);
            continue;
        }
        int64_t count = DC_MIN(end, s->end) - s->next;
        s->sum = crc32_gzip_refl(s->sum, bytes + (s->next - offset), (uint64_t)count);
        s->next += count;
        if (s->next < s->end)
            return;
        if ((s->has_failed = s->sum != s->stated))
            return;
        s->start = s->end;
        s->end = 0;
    }
}

/* The demuxer reads on into the data if the start of the frames is lost. But it also goes looking for what
 * it can do without, so its errors count only if the outer elements do not follow on from each other. */
static bool heeds(const dc_demuxer *d, const char *message)
{
    const cluster_sums *s = (void *)d->state;

    if (!s->is_lost)
        return false;
    return strstr(message, "EBML number") || strstr(message, "exceeds containing");
}

/* A browser hands over its recording in pieces, and the last may end with the ID of a block or cluster that
 * was never written, or a part of that. Anything more of a block is a frame that has been cut. */
static bool excuses_message(const dc_demuxer *d, const char *message)
{
    const cluster_sums *s = (void *)d->state;
    int64_t over = s->next - s->start;

    if (!s->is_open || s->next != d->track->source->size)
        return false;
    if (!dc_in_range(over, 1, 4))
        return false;
    int64_t id = (int64_t)dc_load_be(s->head, (int)over);
    return DC_IS_ONE_OF(id, SIMPLE_BLOCK, BLOCK_GROUP, DC_CLUSTER >> 8 * (4 - over)) &&
           strstr(message, "ended prematurely");
}

/* It is told only when the packets have got past it, so that how far the reading is ahead does not matter. */
static bool check(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const cluster_sums *s = (void *)d->state;

    if (!s->has_failed || position < s->end)
        return true;
    return dc_fail_at(err, s->start,
                      "damaged between bytes %" PRId64 " and %" PRId64 ": a cluster fails its checksum",
                      s->start, s->end);
}

const dc_container_type dc_matroska = {"matroska",
                                       DC_SEEKS_BY_PTS | DC_OPEN_ENDED,
                                       dc_matroska_prepare,
                                       .describe = dc_matroska_describe,
                                       .state_bytes = sizeof(cluster_sums),
                                       .on_bytes = sum_clusters,
                                       .on_packet = dc_matroska_check_key,
                                       .heeds = heeds,
                                       .excuses_message = excuses_message,
                                       .check = check,
                                       .stated_size = stated_size};
