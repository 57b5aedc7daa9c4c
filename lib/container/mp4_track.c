/* What FFmpeg leaves out of an MP4's track, or gets wrong: its clean aperture, and all but the simplest edit
 * lists. */
#include "container/mp4.h"
#include "container/track.h"

#define NORMAL_SPEED 65536
#define MOST_SPEED 256         /* either way */
#define MOST_SECONDS INT32_MAX /* of a movie */
#define VISUAL_ENTRY 78        /* bytes before the boxes in a video's sample entry */

typedef struct {
    int64_t length; /* in the movie's ticks */
    int64_t from;   /* in the media's; negative for an empty stretch */
    int64_t speed;  /* over NORMAL_SPEED */
} edit_row;

typedef struct {
    dc_source *source;
    int64_t at, end;
    int wide; /* the bytes of a time */
} edit_table;

/* `path` is the boxes' names, one after another. */
static bool descend(dc_source *source, dc_mp4_box parent, const char *path, dc_mp4_box *box)
{
    char type[5] = "";

    memcpy(type, path, 4);
    if (!dc_mp4_find_box(source, parent.body, parent.end, type, box))
        return false;
    return !path[4] || descend(source, *box, path + 4, box);
}

static bool find_movie(dc_source *source, dc_mp4_box *movie)
{
    return dc_mp4_find_box(source, 0, INT64_MAX, "moov", movie);
}

/* What follows the two dates in a header: a movie's timescale, or a track's ID. 0 if there is none. */
static int64_t header_field(dc_source *source, const dc_mp4_box *parent, const char *type)
{
    dc_mp4_box header;
    uint8_t bytes[24];

    if (!descend(source, *parent, type, &header) || !dc_peek(source, header.body, bytes, sizeof bytes))
        return 0;
    return (int64_t)dc_load_be(bytes + (bytes[0] == 1 ? 20 : 12), 4);
}

/* It is empty if the track has none. */
static edit_table open_edits(dc_source *source, const dc_mp4_box *track)
{
    dc_mp4_box list;
    uint8_t head[8];

    if (!descend(source, *track, "edtselst", &list) || !dc_peek(source, list.body, head, sizeof head))
        return (edit_table){source, .wide = 4};
    int64_t wide = head[0] == 1 ? 8 : 4, at = list.body + 8;
    return (edit_table){source, at, DC_MIN(list.end, at + (int64_t)dc_load_be(head + 4, 4) * (2 * wide + 4)),
                        (int)wide};
}

static bool next_row(edit_table *table, edit_row *row)
{
    int wide = table->wide, size = 2 * wide + 4;
    uint8_t bytes[20];

    if (table->at + size > table->end || !dc_peek(table->source, table->at, bytes, (size_t)size))
        return false;
    table->at += size;
    row->length = (int64_t)DC_MIN(dc_load_be(bytes, wide), INT64_MAX);
    row->from = bytes[wide] & 0x80 ? -1 : (int64_t)dc_load_be(bytes + wide, wide);
    row->speed = (int32_t)dc_load_be(bytes + size - 4, 4);
    if (dc_in_range(row->speed, 1, NORMAL_SPEED / MOST_SPEED - 1)) /* written without its fraction */
        row->speed = NORMAL_SPEED;
    return true;
}

/* FFmpeg is right about one stretch at normal speed, perhaps after an empty one. A list in which nothing
 * moves is a writer's mistake, and one that ends in a length of 0 belongs to fragments yet to be written. */
static bool is_hard(edit_table table)
{
    bool is_unusual = false, moves = false;
    edit_row row = {0};

    for (int64_t number = 0, shown = 0; next_row(&table, &row); number++) {
        if (row.from < 0) {
            is_unusual |= number > 0;
            continue;
        }
        is_unusual |= shown++ > 0;
        is_unusual |= row.speed != NORMAL_SPEED;
        moves |= row.speed != 0;
    }
    if (!row.length)
        return false;
    return is_unusual && moves;
}

bool dc_mp4_has_hard_edits(dc_source *source)
{
    dc_mp4_box movie, track;

    if (!find_movie(source, &movie))
        return false;
    for (track.end = movie.body; dc_mp4_find_box(source, track.end, movie.end, "trak", &track);)
        if (is_hard(open_edits(source, &track)))
            return true;
    return false;
}

static bool read_edits(dc_track *track, edit_table table, int64_t timescale, dc_error *err)
{
    dc_edit_list *edits = &track->edits;
    dc_wide ticks = 0;

    edits->tick = dc_ratio_of(1, timescale);
    for (edit_row row; next_row(&table, &row);) {
        dc_edit edit = {dc_ratio_of(ticks, timescale), dc_ratio_of(ticks + row.length, timescale),
                        dc_ratio_mul(dc_whole(row.from), track->timebase),
                        dc_ratio_of(row.speed, NORMAL_SPEED)};
        ticks += row.length;
        edits->end = edit.end;
        if (DC_MAX(dc_ratio_floor(edit.end), dc_ratio_floor(edit.from)) > MOST_SECONDS)
            return dc_fail(err, DC_DAMAGED, "its edit list has an impossible time");
        if (row.from < 0 || !row.length)
            continue;
        if (!dc_in_range(row.speed, 0, (dc_wide)MOST_SPEED * NORMAL_SPEED))
            return dc_fail(err, DC_UNSUPPORTED,
                           "its edit list plays at a speed of %g, which is not supported",
                           dc_ratio_value(edit.speed));
        if (!DC_PUSH(edits, edit))
            return dc_fail_memory(err);
    }
    if (edits->count)
        track->duration = 0; /* FFmpeg's is that of the edits, not of the media */
    return true;
}

static dc_ratio load_fraction(const uint8_t *bytes)
{
    int64_t den = (int64_t)dc_load_be(bytes + 4, 4);
    return dc_ratio_of((int32_t)dc_load_be(bytes, 4), DC_MAX(den, 1));
}

/* The first entry of the track's sample descriptions, and the clean aperture in that. */
static bool find_aperture(dc_source *source, const dc_mp4_box *trak, dc_mp4_box *entry, dc_mp4_box *clap)
{
    dc_mp4_box descriptions;

    if (!descend(source, *trak, "mdiaminfstblstsd", &descriptions))
        return false;
    if (!dc_mp4_read_box(source, descriptions.body + 8, entry))
        return false;
    return dc_mp4_find_box(source, entry->body + VISUAL_ENTRY, entry->end, "clap", clap);
}

void dc_mp4_hide_apertures(dc_container *container, dc_source *source)
{
    dc_mp4_box movie, trak, entry, clap;

    if (!find_movie(source, &movie))
        return;
    for (trak.end = movie.body; dc_mp4_find_box(source, trak.end, movie.end, "trak", &trak);)
        if (find_aperture(source, &trak, &entry, &clap) && dc_peek_is(source, clap.body - 4, "clap"))
            dc_container_add_patch(container, (dc_patch){clap.body - 4, 4, "free"});
}

/* It is four fractions: a width, a height, and how far the centre lies right of and below the picture's. */
static void read_aperture(dc_track *track, const dc_mp4_box *trak)
{
    dc_source *source = track->source;
    dc_mp4_box entry, clap;
    uint8_t sides[4], fractions[32];
    int64_t size[2], margins[4];

    if (!find_aperture(source, trak, &entry, &clap))
        return;
    if (!dc_peek(source, entry.body + 24, sides, 4) ||
        !dc_peek(source, clap.body, fractions, sizeof fractions))
        return;
    for (size_t axis = 0; axis < 2; axis++) {
        size[axis] = (int64_t)dc_load_be(sides + 2 * axis, 2);
        int64_t spare = size[axis] - dc_ratio_round(load_fraction(fractions + 8 * axis));
        int64_t before =
            dc_ratio_floor(dc_ratio_add(dc_ratio_of(spare, 2), load_fraction(fractions + 16 + 8 * axis)));
        margins[axis] = DC_CLAMP(before, 0, spare);
        margins[axis + 2] = spare - margins[axis];
    }
    dc_track_set_aperture(track, size[0], size[1], margins);
}

bool dc_mp4_describe(dc_track *track, const AVFormatContext *context, dc_error *err)
{
    dc_source *source = track->source;
    dc_mp4_box movie, trak;

    if (!find_movie(source, &movie))
        return true;
    trak.end = movie.body;
    do {
        if (!dc_mp4_find_box(source, trak.end, movie.end, "trak", &trak))
            return true;
    } while (header_field(source, &trak, "tkhd") != (uint32_t)context->streams[track->number]->id);
    if (!track->is_audio)
        read_aperture(track, &trak);
    edit_table table = open_edits(source, &trak);
    int64_t timescale = source->seekable && is_hard(table) ? header_field(source, &movie, "mvhd") : 0;
    if (!timescale)
        return true;
    return read_edits(track, table, timescale, err);
}
