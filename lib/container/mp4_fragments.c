#include <inttypes.h>

#include "container/demux.h"
#include "container/mp4.h"

#define LONG_RUN (1 << 20) /* samples in one fragment; a cut file may well lack fewer */

/* Where the fragments' own index starts, which its last box tells; without one, the end of the file. */
static int64_t fragments_end(dc_source *source)
{
    uint8_t last[16];

    if (source->size < 16 || !dc_peek(source, source->size - 16, last, 16))
        return source->size;
    return source->size - (memcmp(last + 4, "mfro", 4) == 0 ? (int64_t)dc_load_be(last + 12, 4) : 0);
}

static bool read_whole_box(dc_source *source, int64_t offset, dc_mp4_box *box)
{
    if (!dc_mp4_read_box(source, offset, box))
        return false;
    for (int i = 0; i < 4; i++)
        if (!dc_in_range(box->type[i], ' ', '~'))
            return false;
    return box->end <= source->size;
}

/* Where the next fragment starts, or -1. */
static int64_t find_fragment(dc_source *source, int64_t offset)
{
    const size_t lead = 16; /* its length and name, and those of its first box */
    uint8_t block[16 * DC_KIB];

    for (size_t size; source->size - offset >= (int64_t)lead; offset += (int64_t)(size - lead + 1)) {
        size = DC_MIN(sizeof block, (size_t)(source->size - offset));
        if (!dc_peek(source, offset, block, size))
            break;
        const uint8_t *found = memmem(block + 4, size - 4, "moof\0\0\0\020mfhd", lead - 4);
        if (found)
            return offset + (found - block) - 4;
    }
    return -1;
}

/* FFmpeg believes a run's count of samples, and fills gigabytes of index before it finds them missing. */
static bool overstates_samples(dc_source *source, const dc_mp4_box *fragment)
{
    dc_mp4_box track = {.end = fragment->body}, run;
    uint8_t count[4];

    if (!dc_mp4_is(fragment, "moof"))
        return false;
    while (dc_mp4_find_box(source, track.end, fragment->end, "traf", &track))
        for (run.end = track.body; dc_mp4_find_box(source, run.end, track.end, "trun", &run);)
            if (dc_peek(source, run.body + 4, count, sizeof count) &&
                (int64_t)dc_load_be(count, 4) > DC_MAX(source->size, LONG_RUN))
                return true;
    return false;
}

static bool check_counts(dc_source *source, dc_error *err)
{
    dc_mp4_box box = {0};

    for (int64_t at = 0; dc_mp4_read_box(source, at, &box); at = box.end)
        if (overstates_samples(source, &box))
            return dc_fail_at(
                err, at,
                "damaged near byte %" PRId64 ": a fragment claims more samples than the file has bytes", at);
    return true;
}

/* FFmpeg would stop at the first. */
static void find_gaps(dc_container *container, dc_source *source)
{
    dc_mp4_box box;

    for (int64_t at = 0; at < source->size && container->gap_count < DC_MOST_GAPS; at = box.end) {
        bool overstated = dc_mp4_read_box(source, at, &box) && overstates_samples(source, &box);
        if (!overstated && read_whole_box(source, at, &box))
            continue;
        if ((box.end = find_fragment(source, at + 8)) < 0 && overstated)
            box.end = source->size;
        if (!dc_in_range(box.end - at, 0, UINT32_MAX))
            break;
        container->gaps[container->gap_count].start = at;
        container->gaps[container->gap_count++].end = box.end;
    }
}

static bool check_head(dc_container *container, dc_source *source, dc_error *damage, dc_error *err)
{
    if (!source->seekable)
        return true;
    if (!damage)
        return source->remote || check_counts(source, err);
    find_gaps(container, source);
    if (!container->gap_count)
        return true;
    dc_fail_at(err, container->gaps->start, "damaged near byte %" PRId64 ": a fragment is lost",
               container->gaps->start);
    return dc_salvage(err, damage);
}

/* Makes each gap a box that is skipped. */
static void bridge_gaps(dc_demuxer *d, uint8_t *bytes, size_t size)
{
    const dc_container *container = &d->track->container;
    int64_t offset = d->position;

    for (int g = 0; g < container->gap_count; g++) {
        int64_t start = container->gaps[g].start;
        uint64_t header =
            (uint64_t)(container->gaps[g].end - start) << 32 | dc_load_be((const uint8_t *)"free", 4);
        for (int64_t at = DC_MAX(start, offset); at < DC_MIN(start + 8, offset + (int64_t)size); at++)
            bytes[at - offset] = (uint8_t)(header >> 8 * (start + 7 - at));
    }
}

/* FFmpeg takes zeros or noise for a box that runs to the end of the file, and so drops the fragments after
 * them. A pipe has kept only its tail: if the last sample lies before that, much has been passed over. */
static int64_t lost_fragments(const dc_ending *ending)
{
    dc_source *source = ending->source;
    int64_t at = source->seekable ? 0 : dc_mp4_samples_end(ending->context);
    dc_mp4_box box;

    if (at < 0)
        return -1;
    if (at < fragments_end(source) && !dc_peek(source, at, &(uint8_t){0}, 1))
        return at;
    for (; read_whole_box(source, at, &box); at = box.end)
        if (dc_mp4_is(&box, "mfra"))
            return -1;
    return dc_blank_at(source, at, 8) >= 0 || find_fragment(source, at) >= 0 ? at : -1;
}

/* Its demuxer stops at a box that it cannot pass, however much of a pipe is left. */
const dc_container_type dc_fragmented_mp4 = {"mov",
                                             DC_SEEKS_BY_PTS | DC_STOPS_EARLY,
                                             .check_head = check_head,
                                             .describe = dc_mp4_describe,
                                             .on_bytes = bridge_gaps,
                                             .stated_size = dc_mp4_stated_size,
                                             .blank_at = lost_fragments};
