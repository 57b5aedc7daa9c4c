/* FFmpeg's AVI demuxer passes in silence over whatever is no chunk, and timestamps chunks by counting them.
 * The file's index and header tell what it has missed. */
#pragma once

#include "ffmpeg/ffmpeg.h"
#include "io/source.h"

/* Follows one stream's packets, from front to back, through its index. Zeroed to begin with. */
typedef struct {
    int next;        /* entry */
    bool trusted;    /* an entry has led to a packet, as those of some writers never do */
    int64_t lost_at; /* the first chunk that is not where the index says, or 0 */
} dc_avi_tracker;

/* Moves on to the packet at `pos`. Returns the timestamp that the index gives it, or AV_NOPTS_VALUE. */
int64_t dc_avi_follow(dc_avi_tracker *tracker, dc_source *source, AVStream *stream, int64_t pos);
/* Once the file has been read: whether its header counts more frames than were indexed or met. */
bool dc_avi_lacks_frames(AVFormatContext *context);
