/* What FFmpeg passes over in a Matroska file: its stated length, and the checksums of its clusters. */
#include <inttypes.h>
#include <isa-l.h>

#include "container/demux.h"
#include "container/peek.h"

enum { EBML = 0x1a45dfa3, SEGMENT = 0x18538067, CLUSTER = 0x1f43b675 };

#define CHECKSUM_HEADER 0xbf84
#define CHECKSUM_BYTES 6 /* with that header */

typedef struct {
    int64_t start, end; /* of the element that has been reached; no end until its header has come */
    int64_t next;       /* the byte that is wanted */
    uint8_t head[18];
    uint32_t stated, sum;
    bool is_lost;    /* no element starts at `start`, or none of a known size */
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

static int64_t element_end(dc_source *source, int64_t offset, uint32_t id)
{
    uint8_t header[12];

    if (offset < 0 || !dc_peek(source, offset, header, sizeof header))
        return -1;
    int64_t size = dc_load_be(header, 4) == id && header[4] ? load_size(header + 4) : -1;
    return size < 0 ? -1 : offset + 4 + number_bytes(header[4]) + size;
}

static int64_t stated_size(const dc_ending *ending)
{
    return element_end(ending->source, element_end(ending->source, 0, EBML), SEGMENT);
}

/* Once enough of a header has come, goes into the segment or a cluster with a checksum, or else past. */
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
    int64_t size = id == SEGMENT ? 0 : load_size(s->head + id_bytes);
    bool may_be_summed = id == CLUSTER && size > CHECKSUM_BYTES;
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
                                       .state_bytes = sizeof(cluster_sums),
                                       .on_bytes = sum_clusters,
                                       .heeds = heeds,
                                       .check = check,
                                       .stated_size = stated_size};
