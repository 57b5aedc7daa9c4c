#include "container/mp4.h"

#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "base/size.h"
#include "codec/blank.h"
#include "container/peek.h"

#define LONG_RUN (1 << 20) /* samples in one fragment; a cut file may well lack fewer */

typedef struct {
    char type[5];
    int64_t body, end;
} mp4_box;

static bool read_box(dc_source *source, int64_t offset, mp4_box *box)
{
    uint8_t header[16];
    if (!dc_peek(source, offset, header, 8))
        return false;
    uint64_t size = dc_load_be(header, 4);
    box->body = offset + (size == 1 ? 16 : 8);
    if (size == 1)
        size = dc_peek(source, offset, header, 16) ? dc_load_be(header + 8, 8) : 0;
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

/* The first long run of zeros from `at` to `end`, or -1. */
static int64_t find_blank(dc_source *source, int64_t at, int64_t end)
{
    uint8_t block[32 * DC_KIB];

    for (size_t size; end - at >= DC_LEAST_BLANK; at += (int64_t)(size - DC_LEAST_BLANK + 1)) {
        size = (size_t)DC_MIN((int64_t)sizeof block, end - at);
        if (!dc_peek(source, at, block, size))
            break;
        size_t start = dc_first_blank(block, size);
        if (start < size)
            return at + (int64_t)start;
    }
    return -1;
}

/* No table of pictures or audio has many zeros in a row. A camera may leave room after the entries. */
static int64_t find_blank_entries(dc_source *source, const mp4_box *box)
{
    static const struct {
        const char *type;
        int lead, entry; /* bytes: up to the end of the count, and of each entry */
    } tables[] = {{"stts", 8, 8},  {"ctts", 8, 8}, {"stss", 8, 4}, {"stsc", 8, 12},
                  {"stsz", 12, 4}, {"stco", 8, 4}, {"co64", 8, 8}};
    uint8_t count[4];

    for (size_t i = 0; i < DC_COUNT(tables); i++) {
        int64_t start = box->body + tables[i].lead;
        if (strcmp(box->type, tables[i].type) == 0 && dc_peek(source, start - 4, count, 4))
            return find_blank(source, start,
                              DC_MIN(box->end, start + (int64_t)dc_load_be(count, 4) * tables[i].entry));
    }
    return -1;
}

static bool is_padding(dc_source *source, int64_t at, int64_t end)
{
    uint8_t block[4 * DC_KIB];

    for (size_t size; at < end; at += (int64_t)size) {
        size = (size_t)DC_MIN((int64_t)sizeof block, end - at);
        if (dc_peek(source, at, block, size) && !dc_is_zeroed(block, size))
            return false;
    }
    return true;
}

/* Subtitles and other notes may well have empty samples. */
static bool holds_notes(dc_source *source, const mp4_box *box)
{
    mp4_box handler;
    uint8_t kind[4];
    return strcmp(box->type, "mdia") == 0 && find_box(source, box->body, box->end, "hdlr", &handler) &&
           dc_peek(source, handler.body + 8, kind, 4) && memcmp(kind, "vide", 4) != 0 &&
           memcmp(kind, "soun", 4) != 0;
}

/* Follows the boxes from the movie down to the tables of samples. Any of them may end in a few zeros, and the
 * movie in any number. */
static int64_t find_blank_in(dc_source *source, const mp4_box *parent, size_t depth)
{
    static const char *const path[] = {"trak", "mdia", "minf", "stbl"};
    const int64_t terminator = 16;
    int64_t at = parent->body, blank = -1;

    for (mp4_box box; blank < 0 && at < parent->end && read_box(source, at, &box) && box.type[0];
         at = box.end)
        if (depth == DC_COUNT(path))
            blank = find_blank_entries(source, &box);
        else if (strcmp(box.type, path[depth]) == 0 && box.end <= parent->end && !holds_notes(source, &box))
            blank = find_blank_in(source, &box, depth + 1);
    if (blank >= 0 || parent->end - at <= terminator)
        return blank;
    return is_padding(source, at + 4, at + 8) && (depth || !is_padding(source, at, parent->end)) ? at : -1;
}

bool dc_mp4_check_index(dc_source *source, dc_error *err)
{
    mp4_box movie;
    int64_t at = find_box(source, 0, INT64_MAX, "moov", &movie) && movie.end <= source->size
                     ? find_blank_in(source, &movie, 0)
                     : -1;
    return at < 0 || dc_fail_at(err, at, "damaged near byte %" PRId64 ": part of its index is blank", at);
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

/* Where the fragments that a segment index lists end, or -1. */
static int64_t listed_end(dc_source *source, const mp4_box *index)
{
    uint8_t head[32], entry[4];

    if (!dc_peek(source, index->body, head, sizeof head))
        return -1;
    int wide = head[0] ? 8 : 4;
    int64_t end = index->end + (int64_t)DC_MIN(dc_load_be(head + 12 + wide, wide), (uint64_t)1 << 60);
    int64_t at = index->body + 16 + 2 * (int64_t)wide;
    for (uint64_t count = dc_load_be(head + (at - index->body) - 2, 2);
         count && at < index->end && dc_peek(source, at, entry, sizeof entry); count--, at += 12)
        end += (int64_t)(dc_load_be(entry, 4) & INT32_MAX);
    return end;
}

int64_t dc_mp4_size(dc_source *source, AVFormatContext *context)
{
    int64_t size = samples_end(context), at = 0;
    bool fragmented = false;
    uint8_t first;

    for (mp4_box box; read_box(source, at, &box); at = box.end) {
        fragmented |= strcmp(box.type, "moof") == 0;
        if (strcmp(box.type, "mdat") == 0 || strcmp(box.type, "moov") == 0 || strcmp(box.type, "moof") == 0)
            size = DC_MAX(size, box.end);
        int64_t listed = strcmp(box.type, "sidx") == 0 ? listed_end(source, &box) : -1;
        size = DC_MAX(size, listed);
    }
    /* The start of a box's length, rather than a stray newline */
    if (fragmented && source->size - at < 8 && dc_peek(source, at, &first, 1) && !first)
        size = DC_MAX(size, at + 8);
    return size;
}

/* Where the fragments' own index starts, which its last box tells; without one, the end of the file. */
static int64_t fragments_end(dc_source *source)
{
    uint8_t last[16];
    bool indexed = source->size >= 16 && dc_peek(source, source->size - 16, last, 16) &&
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
        if (!dc_peek(source, offset, block, size))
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
            if (dc_peek(source, run.body + 4, count, sizeof count) &&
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

    if (at >= 0 && at < fragments_end(source) && !dc_peek(source, at, header, 1))
        return at;
    for (; at >= 0 && read_whole_box(source, at, &box); at = box.end)
        if (strcmp(box.type, "mfra") == 0)
            return -1;
    bool blank = at >= 0 && dc_peek(source, at, header, sizeof header) && !dc_load_be(header, 8);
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
