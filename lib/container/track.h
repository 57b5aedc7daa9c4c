/* Choosing one stream of a container, and what is known of it. */
#pragma once

#include "base/limits.h"
#include "base/ratio.h"
#include "container/container.h"

/* What every demuxer and decoder of one stream shares. The first demuxer fills it in. */
typedef struct dc_track {
    dc_source *source;
    const dc_limits *limits;
    dc_error *damage; /* NULL unless it is salvaged. Only the thread that opened the video looks inside. */
    dc_container container;
    int number;
    const struct dc_track
        *beside; /* the video that an audio stream goes with, from whose programme it is chosen */
    AVCodecParameters *codec;
    bool is_audio;
    int64_t duration; /* in ticks, if the container states it */
    dc_ratio timebase, fps, aspect;
    bool has_matrix;
    int32_t matrix[9];
} dc_track;

static inline bool dc_track_has(const dc_track *track, unsigned trait)
{
    return track->container.traits & trait;
}

/* Whether damage has been put up with. */
static inline bool dc_track_is_salvaged(const dc_track *track)
{
    return track->damage && track->damage->fault;
}

typedef enum {
    DC_WANT_VIDEO,
    DC_WANT_AUDIO,
    DC_WANT_EITHER
} dc_stream_want; /* either is video if there is any */

/* Whether there are several streams of the kind to choose from. */
bool dc_track_has_rivals(const AVFormatContext *context, dc_stream_want want);
/* Fills in the track from stream `number`, or if that is negative from the best of the kind. If there is none
 * of that kind, the fault is DC_ABSENT. */
bool dc_track_choose(dc_track *track, AVFormatContext *context, dc_stream_want want, int number,
                     dc_error *err);
void dc_track_free(dc_track *track);
