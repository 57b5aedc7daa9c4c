/* Decoding a video from front to back, which is what defines its frames and their order. */
#pragma once

#include "codec/decoder.h"
#include "codec/sniff.h"
#include "select/timeline.h"

#define DC_WALK_MEMORY 256 /* packets; no decoder holds a frame back for as long */

typedef struct {
    int64_t pts, duration;
    bool key, hidden, pending;
} dc_sent_packet;

typedef struct {
    dc_demuxer *demuxer; /* borrowed */
    dc_timeline *timeline;
    dc_decoder decoder;
    dc_sniffer head; /* sees the first keyframe and its leading pictures, which timestamps may not tell */
    AVPacket *packet;
    AVFrame *frame;

    int64_t packets;   /* read so far */
    int64_t first_key; /* its number, or -1 */
    int64_t first_pts, latest_pts, latest_dts;
    bool timestamps_reordered;
    /* For AVI: by how many packets, and how many ticks, the first frame came out late */
    int64_t lag_packets, lag_ticks;
    bool has_b_frames, has_placeholders, draining;
    dc_sent_packet sent[DC_WALK_MEMORY];
} dc_walk;

bool dc_walk_open(dc_walk *walk, dc_demuxer *demuxer, dc_timeline *timeline, bool fast, dc_error *err);
/* Adds the next frame to the timeline and leaves it in walk->frame, with its packet's number for a pts. At
 * the end it completes the timeline instead. */
bool dc_walk_next(dc_walk *walk, dc_error *err);
void dc_walk_close(dc_walk *walk);

/* Puts where it happened before a decoder's report of damage. */
bool dc_fail_at_frame(const dc_error *damage, const dc_timeline *timeline, int64_t frame, dc_error *err);
