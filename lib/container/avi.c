#include "container/avi.h"

#include <ctype.h>

#include "container/peek.h"

#define CHUNK_HEADER 8

int64_t dc_avi_follow(dc_avi_tracker *t, dc_source *source, AVStream *stream, int64_t pos)
{
    const AVIndexEntry *entry;
    uint8_t number[2]; /* of the stream, with which a chunk's name starts */

    while ((entry = dc_av.avformat_index_get_entry(stream, t->next)) && entry->pos < pos) {
        t->next++;
        if (entry->pos + CHUNK_HEADER == pos) {
            t->trusted = true;
            return entry->timestamp;
        }
        if (t->trusted && !t->lost_at && dc_peek(source, entry->pos, number, sizeof number) &&
            !(isxdigit(number[0]) && isxdigit(number[1])))
            t->lost_at = entry->pos;
    }
    return AV_NOPTS_VALUE;
}

/* The demuxer adds each chunk that it meets to the index. */
bool dc_avi_lacks_frames(AVFormatContext *context)
{
    for (unsigned i = 0; context && i < context->nb_streams; i++) {
        AVStream *stream = context->streams[i];
        const AVIndexEntry *last =
            dc_av.avformat_index_get_entry(stream, dc_av.avformat_index_get_entries_count(stream) - 1);
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && last &&
            last->timestamp + 1 < stream->nb_frames)
            return true;
    }
    return false;
}
