/* Which packet holds each frame, and where decoding must start to get it.
 *
 * A scan of the packets is enough where each is one frame and their timestamps give the order. Otherwise the
 * video is decoded once, and the index records what came out. */
#pragma once

#include "codec/setup.h"
#include "container/cursor.h"
#include "select/timeline.h"

typedef struct {
    int32_t packet, start;
} dc_frame_entry;

typedef struct {
    dc_packet_list packets;
    DC_VECTOR(dc_frame_entry) frames;
    dc_setup_log setup; /* empty under DC_EXACT_INDEX, where the scan reads no packet */
    int32_t first_key;
    int leading;     /* how many leading pictures a decode found after the first keyframe */
    int delay;       /* the most frames stored before one that is shown before them */
    bool sequential; /* frames are known only by counting from the start */
    bool salvaged;   /* and by putting up with damage on the way */
} dc_index;

/* Reads `demuxer` to its end. If that was enough, the timeline is complete. It never is for a video that is
 * `known_damaged`, nor for one whose packets go on after damage; for a cut one it may be. */
bool dc_index_scan(dc_index *index, dc_demuxer *demuxer, bool known_damaged, dc_timeline *timeline,
                   dc_error *err);
/* Completes it after a scan that was not enough. */
bool dc_index_decode(dc_index *index, const dc_track *track, dc_timeline *timeline, dc_error *err);
void dc_index_free(dc_index *index);
