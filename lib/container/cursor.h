/* Reading an indexed stream's packets by number. */
#pragma once

#include "container/demux.h"

typedef struct {
    int64_t pos, pts, dts;
    int32_t size, duration;
    int32_t frame; /* -1 if it shows none */
    bool key;
    bool hidden;  /* by an edit list: decoded for the sake of others */
    bool leading; /* shown before the keyframe that it follows, so it needs the one before */
} dc_packet_entry;

typedef DC_VECTOR(dc_packet_entry) dc_packet_list;

typedef struct {
    const dc_track *track;
    const dc_packet_list *packets;
    dc_demuxer *demuxer; /* owned; NULL until it is needed */
    AVPacket *packet;
    int64_t next; /* the number of the packet that the demuxer will give, or -1 if that is not known */
    bool seeks_fail;
    bool in_order; /* it must not try any */
} dc_cursor;

/* Leaves packet `number` in cursor->packet. */
bool dc_cursor_read(dc_cursor *cursor, int64_t number, dc_error *err);
void dc_cursor_close(dc_cursor *cursor);
