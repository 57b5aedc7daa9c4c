#include "container/mp4.h"

#include <inttypes.h>

#include "base/zeros.h"

bool dc_mp4_read_box(dc_source *source, int64_t offset, dc_mp4_box *box)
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

bool dc_mp4_find_box(dc_source *source, int64_t offset, int64_t end, const char *type, dc_mp4_box *box)
{
    for (; offset < end && dc_mp4_read_box(source, offset, box); offset = box->end)
        if (dc_mp4_is(box, type))
            return true;
    return false;
}

static bool is_fragmented(dc_source *source)
{
    dc_mp4_box movie, extends;

    if (!dc_mp4_find_box(source, 0, INT64_MAX, "moov", &movie))
        return false;
    return dc_mp4_find_box(source, movie.body, movie.end, "mvex", &extends);
}

/* The index may come last, and the tracks need not alternate. Fragments can be read from a pipe, though their
 * demuxer goes back over what it has read if it can. */
static bool prepare(dc_container *container, dc_source *source, dc_error *err)
{
    bool needs_seeking = source->seekable || !is_fragmented(source) || dc_mp4_has_hard_edits(source);

    if (needs_seeking && !dc_source_make_seekable(source, err))
        return false;
    dc_mp4_hide_apertures(container, source);
    if (is_fragmented(source)) {
        container->type = &dc_fragmented_mp4;
        container->traits = dc_fragmented_mp4.traits;
    }
    return true;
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
static int64_t find_blank_entries(dc_source *source, const dc_mp4_box *box)
{
    static const struct {
        const char *type;
        int lead, entry; /* bytes: up to the end of the count, and of each entry */
    } tables[] = {{"stts", 8, 8},  {"ctts", 8, 8}, {"stss", 8, 4}, {"stsc", 8, 12},
                  {"stsz", 12, 4}, {"stco", 8, 4}, {"co64", 8, 8}};
    uint8_t count[4];

    for (size_t i = 0; i < DC_COUNT(tables); i++) {
        int64_t start = box->body + tables[i].lead;
        if (dc_mp4_is(box, tables[i].type) && dc_peek(source, start - 4, count, 4))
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
static bool holds_notes(dc_source *source, const dc_mp4_box *box)
{
    dc_mp4_box handler;

    if (!dc_mp4_is(box, "mdia"))
        return false;
    if (!dc_mp4_find_box(source, box->body, box->end, "hdlr", &handler))
        return false;
    return !dc_peek_is(source, handler.body + 8, "vide") && !dc_peek_is(source, handler.body + 8, "soun");
}

/* Follows the boxes from the movie down to the tables of samples. Any of them may end in a few zeros, and the
 * movie in any number. */
static int64_t find_blank_in(dc_source *source, const dc_mp4_box *parent, size_t depth)
{
    static const char *const path[] = {"trak", "mdia", "minf", "stbl"};
    const int64_t terminator = 16;
    int64_t at = parent->body, blank = -1;

    for (dc_mp4_box box; at < parent->end; at = box.end) {
        if (!dc_mp4_read_box(source, at, &box) || !box.type[0])
            break;
        if (!box.type[3] && is_padding(source, box.body, box.body + terminator))
            return at; /* the zeros start inside its name */
        if (depth == DC_COUNT(path))
            blank = find_blank_entries(source, &box);
        else if (!dc_mp4_is(&box, path[depth]))
            continue;
        else if (box.end <= parent->end && !holds_notes(source, &box))
            blank = find_blank_in(source, &box, depth + 1);
        if (blank >= 0)
            return blank;
    }
    if (parent->end - at <= terminator || !is_padding(source, at + 4, at + 8))
        return -1;
    if (depth)
        return at;
    return is_padding(source, at, parent->end) ? -1 : at;
}

/* FFmpeg takes wiped stretches of the index for fewer frames, or other times. */
static bool check_index(dc_container *container, dc_source *source, dc_error *damage, dc_error *err)
{
    dc_mp4_box movie;

    (void)container;
    if (!dc_mp4_find_box(source, 0, INT64_MAX, "moov", &movie) || movie.end > source->size)
        return true;
    int64_t at = find_blank_in(source, &movie, 0);
    if (at < 0)
        return true;
    dc_fail_at(err, at, "damaged near byte %" PRId64 ": part of its index is blank", at);
    return dc_salvage(err, damage);
}

int64_t dc_mp4_samples_end(AVFormatContext *context)
{
    int64_t size = -1;
    for (unsigned s = 0; s < (context ? context->nb_streams : 0); s++) {
        for (int i = dc_av.avformat_index_get_entries_count(context->streams[s]) - 1; i >= 0; i--) {
            const AVIndexEntry *entry = dc_av.avformat_index_get_entry(context->streams[s], i);
            size = DC_MAX(size, DC_MIN(entry->pos, INT64_MAX / 2) + entry->size);
        }
    }
    return size;
}

/* Where the fragments that a segment index lists end, or -1. */
static int64_t listed_end(dc_source *source, const dc_mp4_box *index)
{
    uint8_t head[32], entry[4];

    if (!dc_peek(source, index->body, head, sizeof head))
        return -1;
    int wide = head[0] ? 8 : 4;
    int64_t end = index->end + (int64_t)DC_MIN(dc_load_be(head + 12 + wide, wide), (uint64_t)1 << 60);
    int64_t at = index->body + 16 + 2 * (int64_t)wide;
    int64_t table_end = at + 12 * (int64_t)dc_load_be(head + (at - index->body) - 2, 2);
    for (; at < DC_MIN(table_end, index->end) && dc_peek(source, at, entry, sizeof entry); at += 12)
        end += (int64_t)(dc_load_be(entry, 4) & INT32_MAX);
    return end;
}

int64_t dc_mp4_stated_size(const dc_ending *ending)
{
    dc_source *source = ending->source;
    int64_t size = dc_mp4_samples_end(ending->context), at = 0;
    bool fragmented = false;

    for (dc_mp4_box box; dc_mp4_read_box(source, at, &box); at = box.end) {
        fragmented |= dc_mp4_is(&box, "moof");
        if (dc_mp4_is(&box, "mdat") || dc_mp4_is(&box, "moov") || dc_mp4_is(&box, "moof"))
            size = DC_MAX(size, box.end);
        int64_t listed = dc_mp4_is(&box, "sidx") ? listed_end(source, &box) : -1;
        size = DC_MAX(size, listed);
    }
    if (!fragmented || source->size - at >= 8)
        return size;
    bool starts_box = dc_blank_at(source, at, 1) >= 0; /* unlike a stray newline */
    return starts_box ? DC_MAX(size, at + 8) : size;
}

const dc_container_type dc_mp4 = {"mov",           DC_EXACT_INDEX | DC_NO_GUESSING | DC_SEEKS_BY_PTS,
                                  prepare,         check_index,
                                  dc_mp4_describe, .stated_size = dc_mp4_stated_size};
