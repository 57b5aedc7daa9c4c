/* The headers that a decoder has missed by seeking.
 *
 * A scan that reads the packets has listed them. An MP4's does not, so a reader looks at the heads of earlier
 * packets as it needs them: always the first, and the keyframes where that is cheap or the stream is of a
 * kind that keeps its headers there. */
#pragma once

#include "video/index.h"

/* Zeroed to begin with. */
typedef struct {
    dc_setup_log log;
    int64_t looked_until; /* a packet's number */
    bool is_thorough;
    dc_buffer head, headers;
} dc_recap;

/* Leaves in recap->headers what must lead `packet`, number `start`, for a decoder that has seen those before
 * `known`. */
bool dc_recap_make(dc_recap *recap, const dc_track *track, const dc_index *index, int64_t known,
                   int64_t start, const AVPacket *packet, dc_error *err);
/* After a decoder has complained: spares no effort from now on. */
void dc_recap_try_harder(dc_recap *recap);
void dc_recap_free(dc_recap *recap);
