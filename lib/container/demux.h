/* The packets of one stream of a container, read through a byte source. */
#pragma once

#include "container/track.h"
#include "ffmpeg/log.h"

#define DC_LOOK_AHEAD 4
#define DC_MOST_AHEAD 64

typedef struct {
    enum AVCodecID codec;
    int rate, channels;
} dc_pcm_format;

struct dc_demuxer {
    const dc_track *track;
    AVFormatContext *context;
    AVIOContext *io;
    int64_t position;
    dc_error io_error;
    bool hollow; /* reads only move the position */

    /* Damage is looked for by the demuxer that reads a stream first, front to back. */
    bool validates;
    struct {
        int64_t position;
        dc_log_message message;
    } logged[16];
    int logged_count;
    bool has_sought; /* FFmpeg has */
    bool has_jumped; /* the caller has */
    AVPacket *ahead[DC_MOST_AHEAD];
    int ahead_count;
    int ahead_code;               /* of the read that failed after those, or 0 */
    bool is_open;                 /* its header has been read and its streams probed */
    dc_pcm_format changed_format; /* of the latest packet, if that is not the track's; else zeros */
    int64_t surplus_at;           /* where bytes that may be more samples were left out, or 0 */
    dc_ending ending;
    max_align_t state[]; /* its container's own */
};

/* FFmpeg counts a picture with its padding, so its limit is set looser than ours, which each frame then
 * meets. */
static inline int64_t dc_av_max_pixels(const dc_limits *limits)
{
    return (int64_t)DC_MIN(dc_add(limits->pixels, limits->pixels / 8 + DC_MIB), INT_MAX);
}

/* Identifies track->source, and fills in the track as dc_track_choose does. */
dc_demuxer *dc_demux_first(dc_track *track, dc_stream_want want, int number, dc_error *err);
/* The same, but it chooses no stream and serves only to look at them all. */
dc_demuxer *dc_demux_probe(dc_track *track, dc_error *err);
/* Another, at the start of the same stream of a seekable source. */
dc_demuxer *dc_demux_again(const dc_track *track, dc_error *err);
void dc_demux_close(dc_demuxer *demuxer);

/* Replaces `packet` with the next, whose pts is the timestamp to go by, or AV_NOPTS_VALUE. *got is false at
 * the end. */
bool dc_demux_read(dc_demuxer *demuxer, AVPacket *packet, bool *got, dc_error *err);
/* Queues one more packet for that, so that the container sees it early. False if it cannot. */
bool dc_demux_read_ahead(dc_demuxer *demuxer);
/* The packet that will come after `count` others, which are queued too; or NULL. */
const AVPacket *dc_demux_peek(dc_demuxer *demuxer, int count);
/* Under DC_EXACT_INDEX: while this is on, packets' data is not read. */
void dc_demux_set_hollow(dc_demuxer *demuxer, bool hollow);

/* Whether seeking in this container lands on packets that can be told by their position. */
bool dc_demux_can_seek(const dc_track *track);
/* Moves to somewhere near a packet. The caller must look at where it landed. */
bool dc_demux_seek(dc_demuxer *demuxer, int64_t pos, int64_t pts, int64_t dts);
