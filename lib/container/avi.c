/* FFmpeg's AVI demuxer passes in silence over whatever is no chunk, and times chunks by counting them. The
 * file's index and header tell what it has missed. */
#include <ctype.h>
#include <inttypes.h>

#include "container/demux.h"
#include "container/peek.h"

#define CHUNK_HEADER 8

/* Follows the track's packets, from front to back, through its index. */
typedef struct {
    int next;        /* entry */
    bool trusted;    /* an entry has led to a packet, as those of some writers never do */
    int64_t lost_at; /* the first chunk that is not where the index says, or 0 */
} tracker;

/* The index, last, has the keyframes. A file that was written to a pipe has none. */
static bool prepare(dc_container *container, dc_source *source, dc_error *err)
{
    (void)container;
    return dc_riff_end(source, 0) < 0 || dc_source_make_seekable(source, err);
}

/* A chunk's name starts with the number of its stream. */
static bool is_lost(dc_source *source, int64_t pos)
{
    uint8_t number[2];

    if (!dc_peek(source, pos, number, sizeof number))
        return false;
    return !isxdigit(number[0]) || !isxdigit(number[1]);
}

/* Once chunks have been lost, only the index knows the timestamps of the rest. */
static void follow(dc_demuxer *d, AVPacket *packet)
{
    const dc_track *track = d->track;
    int64_t pos = packet ? packet->pos : INT64_MAX;
    tracker *t = (void *)d->state;
    const AVIndexEntry *entry;
    bool is_wanted = d->validates || track->damage;

    if (!track->source->seekable)
        return;
    if (!is_wanted || d->has_jumped)
        return;
    AVStream *stream = d->context->streams[track->number];
    while ((entry = dc_av.avformat_index_get_entry(stream, t->next)) && entry->pos < pos) {
        t->next++;
        if (packet && entry->pos + CHUNK_HEADER == pos) {
            t->trusted = true;
            if (t->lost_at && !track->is_audio)
                packet->dts = entry->timestamp;
            return;
        }
        if (t->trusted && !t->lost_at && is_lost(track->source, entry->pos))
            t->lost_at = entry->pos;
    }
}

/* The demuxer reads on into the data unawares if the start of the frames is lost. */
static bool heeds(const dc_demuxer *d, const char *message)
{
    (void)d;
    return strstr(message, "header parsing, tag [");
}

static bool check(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const tracker *t = (void *)d->state;

    (void)position;
    if (!t->lost_at)
        return true;
    return dc_fail_at(err, t->lost_at, "damaged near byte %" PRId64 ": a chunk that its index lists is lost",
                      t->lost_at);
}

static int64_t stated_size(const dc_ending *ending)
{
    int64_t size = -1;
    for (int64_t end = 0; (end = dc_riff_end(ending->source, end + end % 2)) >= 0;)
        size = end;
    return size;
}

/* Only if the header counts more frames than the index has, to which the demuxer adds each that it meets. */
static int64_t blank_at(const dc_ending *ending)
{
    if (!ending->context)
        return -1;
    for (unsigned i = 0; i < ending->context->nb_streams; i++) {
        AVStream *stream = ending->context->streams[i];
        const AVIndexEntry *last =
            dc_av.avformat_index_get_entry(stream, dc_av.avformat_index_get_entries_count(stream) - 1);
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO)
            continue;
        if (last && last->timestamp + 1 < stream->nb_frames)
            return dc_blank_at(ending->source, stated_size(ending) - DC_SECTOR, DC_SECTOR);
    }
    return -1;
}

const dc_container_type dc_avi = {"avi",
                                  DC_DTS_ONLY | DC_ROUGH_TIMESTAMPS,
                                  prepare,
                                  .state_bytes = sizeof(tracker),
                                  .on_packet = follow,
                                  .heeds = heeds,
                                  .check = check,
                                  .stated_size = stated_size,
                                  .blank_at = blank_at};
