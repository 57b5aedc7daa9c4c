/* Reading an indexed stream's packets by number. */
#pragma once

#include "video/index.h"

typedef struct {
    const dc_track *track;
    const dc_index *index;
    dc_demuxer *demuxer; /* owned; NULL until it is needed */
    AVPacket *packet;
    int64_t next; /* the number of the packet that the demuxer will give, or -1 if that is not known */
    bool seeks_fail;
} dc_cursor;

/* Leaves packet `number` in cursor->packet. */
bool dc_cursor_read(dc_cursor *cursor, int64_t number, dc_error *err);
void dc_cursor_close(dc_cursor *cursor);
