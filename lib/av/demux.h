/* The packets of one stream of a container, read through a byte source. */
#ifndef DC_AV_DEMUX_H
#define DC_AV_DEMUX_H

#include "av/container.h"
#include "av/log.h"
#include "base/limits.h"
#include "base/ratio.h"

#define DC_LOOK_AHEAD 4

/* What every demuxer and decoder of one stream shares. The first demuxer fills it in. */
typedef struct {
    dc_source *source;
    const dc_limits *limits;
    dc_error *damage; /* NULL unless it is salvaged. Only the thread that opened the video looks inside. */
    dc_container container;
    int number;
    AVCodecParameters *codec;
    bool is_sound;
    int64_t duration; /* in ticks, if the container states it */
    dc_ratio timebase, fps, aspect;
    bool has_matrix;
    int32_t matrix[9];
} dc_track;

/* Whether damage has been put up with. */
static inline bool dc_track_is_salvaged(const dc_track *track)
{
    return track->damage && track->damage->fault;
}

typedef struct {
    const dc_track *track;
    AVFormatContext *context;
    AVIOContext *io;
    int64_t position;
    dc_error io_error;
    bool hollow; /* reads only move the position */

    /* Damage is looked for by the demuxer that reads a stream first, front to back. */
    bool vigilant;
    struct {
        int64_t position;
        dc_complaint complaint;
    } heard[16];
    int heard_count;
    int64_t blank_at; /* the first wiped packet that has been read, or 0 */
    AVPacket *ahead[DC_LOOK_AHEAD];
    int ahead_count, since_restart;
    int64_t last_dts, last_pos;
    int last_size;
} dc_demuxer;

/* FFmpeg counts a picture with its padding, so its limit is set looser than ours, which each frame then
 * meets. */
static inline int64_t dc_av_max_pixels(const dc_limits *limits)
{
    return (int64_t)DC_MIN(dc_add(limits->pixels, limits->pixels / 8 + DC_MIB), INT_MAX);
}

typedef enum {
    DC_WANT_VIDEO,
    DC_WANT_SOUND,
    DC_WANT_EITHER
} dc_stream_want; /* either is video if there is any */

/* Identifies track->source and chooses stream `number`, or if that is negative the best of the kind. If there
 * is none of that kind, the fault is DC_ABSENT. */
dc_demuxer *dc_demux_first(dc_track *track, dc_stream_want want, int number, dc_error *err);
/* Another, at the start of the same stream of a seekable source. */
dc_demuxer *dc_demux_again(const dc_track *track, dc_error *err);
void dc_demux_close(dc_demuxer *demuxer);
void dc_track_free(dc_track *track);

/* Replaces `packet` with the next, whose pts is the stamp to go by, or AV_NOPTS_VALUE. *got is false at the
 * end. */
bool dc_demux_read(dc_demuxer *demuxer, AVPacket *packet, bool *got, dc_error *err);
/* For plain MP4, whose index says everything about a packet: while this is on, packets' data is not read. */
void dc_demux_set_hollow(dc_demuxer *demuxer, bool hollow);

/* Whether seeking in this container lands on packets that can be told by their position. */
bool dc_demux_can_seek(const dc_track *track);
/* Moves to somewhere near a packet. The caller must look at where it landed. */
bool dc_demux_seek(dc_demuxer *demuxer, int64_t pos, int64_t pts, int64_t dts);

#endif
