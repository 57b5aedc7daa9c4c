#include "av/mp4.h"

#include <inttypes.h>
#include <string.h>

#include "av/look.h"
#include "base/bytes.h"
#include "base/size.h"

#define LONG_RUN (1 << 20) /* samples in one fragment; a cut file may well lack fewer */

typedef struct {
    char type[5];
    int64_t body, end;
} mp4_box;

static bool read_box(dc_source *source, int64_t offset, mp4_box *box)
{
    uint8_t header[16];
    if (!dc_container_look(source, offset, header, 8))
        return false;
    uint64_t size = dc_load_be(header, 4);
    box->body = offset + (size == 1 ? 16 : 8);
    if (size == 1)
        size = dc_container_look(source, offset, header, 16) ? dc_load_be(header + 8, 8) : 0;
    memcpy(box->type, header + 4, 4);
    box->type[4] = 0;
    box->end = offset + (int64_t)DC_MIN(size, (uint64_t)1 << 60);
    return box->end >= box->body; /* a size of 0 runs to the end of the file, wherever that is */
}

static bool find_box(dc_source *source, int64_t offset, int64_t end, const char *type, mp4_box *box)
{
    for (; offset < end && read_box(source, offset, box); offset = box->end)
        if (strcmp(box->type, type) == 0)
            return true;
    return false;
}

bool dc_mp4_is_fragmented(dc_source *source)
{
    mp4_box movie, extends;
    return find_box(source, 0, INT64_MAX, "moov", &movie) &&
           find_box(source, movie.body, movie.end, "mvex", &extends);
}

static int64_t samples_end(AVFormatContext *context)
{
    int64_t size = -1;
    for (unsigned s = 0; context && s < context->nb_streams; s++) {
        for (int i = dc_av.avformat_index_get_entries_count(context->streams[s]) - 1; i >= 0; i--) {
            const AVIndexEntry *entry = dc_av.avformat_index_get_entry(context->streams[s], i);
            size = DC_MAX(size, DC_MIN(entry->pos, INT64_MAX / 2) + entry->size);
        }
    }
    return size;
}

int64_t dc_mp4_size(dc_source *source, AVFormatContext *context)
{
    int64_t size = samples_end(context);
    mp4_box box = {0};
    while (read_box(source, box.end, &box))
        if (strcmp(box.type, "mdat") == 0 || strcmp(box.type, "moov") == 0 || strcmp(box.type, "moof") == 0)
            size = DC_MAX(size, box.end);
    return size;
}

/* Where the fragments' own index starts, which its last box tells; without one, the end of the file. */
static int64_t fragments_end(dc_source *source)
{
    uint8_t last[16];
    bool indexed = source->size >= 16 && dc_container_look(source, source->size - 16, last, 16) &&
                   memcmp(last + 4, "mfro", 4) == 0;
    return source->size - (indexed ? (int64_t)dc_load_be(last + 12, 4) : 0);
}

static bool read_whole_box(dc_source *source, int64_t offset, mp4_box *box)
{
    bool whole = read_box(source, offset, box) && box->end <= source->size;
    for (int i = 0; whole && i < 4; i++)
        whole = box->type[i] >= ' ' && box->type[i] <= '~';
    return whole;
}

/* Where the next fragment starts, or -1. */
static int64_t find_fragment(dc_source *source, int64_t offset)
{
    const size_t lead = 16; /* its length and name, and those of its first box */
    uint8_t block[16 * DC_KIB];

    for (size_t size; source->size - offset >= (int64_t)lead; offset += (int64_t)(size - lead + 1)) {
        size = DC_MIN(sizeof block, (size_t)(source->size - offset));
        if (!dc_container_look(source, offset, block, size))
            break;
        const uint8_t *found = memmem(block + 4, size - 4, "moof\0\0\0\020mfhd", lead - 4);
        if (found)
            return offset + (found - block) - 4;
    }
    return -1;
}

/* FFmpeg believes a run's count of samples, and fills gigabytes of index before it finds them missing. */
static bool overstates_samples(dc_source *source, const mp4_box *fragment)
{
    mp4_box track = {.end = fragment->body}, run;
    uint8_t count[4];

    while (strcmp(fragment->type, "moof") == 0 && find_box(source, track.end, fragment->end, "traf", &track))
        for (run.end = track.body; find_box(source, run.end, track.end, "trun", &run);)
            if (dc_container_look(source, run.body + 4, count, sizeof count) &&
                (int64_t)dc_load_be(count, 4) > DC_MAX(source->size, LONG_RUN))
                return true;
    return false;
}

bool dc_container_check_counts(const dc_container *container, dc_source *source, dc_error *err)
{
    mp4_box box = {0};

    if (container->kind != DC_FRAGMENTED_MP4 || !source->seekable || source->remote)
        return true;
    for (int64_t at = 0; read_box(source, at, &box); at = box.end)
        if (overstates_samples(source, &box))
            return dc_fail_at(
                err, at,
                "damaged near byte %" PRId64 ": a fragment claims more samples than the file has bytes", at);
    return true;
}

/* FFmpeg takes zeros or noise for a box that runs to the end of the file, and so drops the fragments after
 * them. A pipe has kept only its tail: if the last sample lies before that, much has been passed over. */
int64_t dc_mp4_lost_fragments(dc_source *source, AVFormatContext *context)
{
    int64_t at = source->seekable ? 0 : samples_end(context);
    uint8_t header[8];
    mp4_box box;

    if (at >= 0 && at < fragments_end(source) && !dc_container_look(source, at, header, 1))
        return at;
    for (; at >= 0 && read_whole_box(source, at, &box); at = box.end)
        if (strcmp(box.type, "mfra") == 0)
            return -1;
    bool blank = at >= 0 && dc_container_look(source, at, header, sizeof header) && !dc_load_be(header, 8);
    return blank || (at >= 0 && find_fragment(source, at) >= 0) ? at : -1;
}

bool dc_container_find_gaps(dc_container *container, dc_source *source, dc_error *err)
{
    mp4_box box;

    for (int64_t at = 0; container->kind == DC_FRAGMENTED_MP4 && source->seekable && at < source->size &&
                         container->gap_count < DC_MOST_GAPS;
         at = box.end) {
        bool overstated = read_box(source, at, &box) && overstates_samples(source, &box);
        if (!overstated && read_whole_box(source, at, &box))
            continue;
        if ((box.end = find_fragment(source, at + 8)) < 0 && overstated)
            box.end = source->size;
        if (box.end < 0 || box.end - at > UINT32_MAX)
            break;
        container->gaps[container->gap_count].start = at;
        container->gaps[container->gap_count++].end = box.end;
    }
    return !container->gap_count ||
           dc_fail_at(err, container->gaps->start, "damaged near byte %" PRId64 ": a fragment is lost",
                      container->gaps->start);
}

void dc_container_bridge_gaps(const dc_container *container, int64_t offset, uint8_t *bytes, size_t size)
{
    for (int g = 0; g < container->gap_count; g++) {
        int64_t start = container->gaps[g].start;
        uint64_t header =
            (uint64_t)(container->gaps[g].end - start) << 32 | dc_load_be((const uint8_t *)"free", 4);
        for (int64_t at = DC_MAX(start, offset); at < DC_MIN(start + 8, offset + (int64_t)size); at++)
            bytes[at - offset] = (uint8_t)(header >> 8 * (start + 7 - at));
    }
}
