#include "container/matroska.h"

#include <isa-l.h>

#include "base/bytes.h"
#include "container/peek.h"

enum { EBML = 0x1a45dfa3, SEGMENT = 0x18538067, CLUSTER = 0x1f43b675 };

#define CHECKSUM_HEADER 0xbf84
#define CHECKSUM_BYTES 6 /* with that header */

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
    if (offset < 0 || !dc_peek(source, offset, header, sizeof header) || dc_load_be(header, 4) != id ||
        !header[4] || load_size(header + 4) < 0)
        return -1;
    return offset + 4 + number_bytes(header[4]) + load_size(header + 4);
}

int64_t dc_matroska_size(dc_source *source)
{
    return element_end(source, element_end(source, 0, EBML), SEGMENT);
}

/* Once enough of a header has come, goes into the segment or a cluster with a checksum, or else past. */
static void take_header_byte(dc_cluster_sums *s, uint8_t byte)
{
    int have = (int)(++s->next - s->start);

    s->head[have - 1] = byte;
    int id_bytes = number_bytes(s->head[0] | 1);
    s->is_lost = id_bytes > 4 || (have > id_bytes && !s->head[id_bytes]);
    if (s->is_lost || have <= id_bytes)
        return;
    int length = id_bytes + number_bytes(s->head[id_bytes]);
    if (have < length)
        return;
    uint64_t id = dc_load_be(s->head, id_bytes);
    int64_t size = id == SEGMENT ? 0 : load_size(s->head + id_bytes);
    bool may_be_summed = id == CLUSTER && size > CHECKSUM_BYTES;
    if ((s->is_lost = size < 0) || (may_be_summed && have < length + CHECKSUM_BYTES))
        return;
    if (may_be_summed && dc_load_be(s->head + length, 2) == CHECKSUM_HEADER) {
        s->end = s->start + length + size;
        s->stated = (uint32_t)dc_load_le(s->head + length + 2, 4);
        s->sum = 0;
    } else {
        s->start = s->next = s->start + length + size;
    }
}

void dc_sum_clusters(dc_cluster_sums *s, int64_t offset, const uint8_t *bytes, size_t size)
{
    int64_t end = offset + (int64_t)size;

    while (!s->is_lost && !s->has_failed && s->next >= offset && s->next < end) {
        if (!s->end) {
            take_header_byte(s, bytes[s->next - offset]);
            continue;
        }
        int64_t count = DC_MIN(end, s->end) - s->next;
        s->sum = crc32_gzip_refl(s->sum, bytes + (s->next - offset), (uint64_t)count);
        s->next += count;
        if (s->next == s->end && !(s->has_failed = s->sum != s->stated)) {
            s->start = s->end;
            s->end = 0;
        }
    }
}
