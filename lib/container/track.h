/* Choosing one stream of a container, and what is known of it. */
#pragma once

#include "base/limits.h"
#include "base/ratio.h"
#include "container/container.h"
#include "pixel/picture.h"

/* The part that is shown of frames of this size. */
typedef struct {
    int width, height;
    dc_box box;
} dc_aperture;

/* A stretch of an edit list: from `start` to `end` of the movie, the media plays from `from`. In seconds. */
typedef struct {
    dc_ratio start, end, from;
    dc_ratio speed; /* 0 holds a frame */
} dc_edit;

/* In order, without the empty stretches, which lie between the others and up to `end`. */
typedef struct {
    dc_edit *at;
    size_t count, capacity;
    dc_ratio end;
    dc_ratio tick; /* to which lengths were rounded */
} dc_edit_list;

/* What every demuxer and decoder of one stream shares. The first demuxer fills it in. */
struct dc_track {
    dc_source *source;
    const dc_limits *limits;
    dc_error *damage; /* NULL unless it is salvaged. Only the thread that opened the video looks inside. */
    int seen_at;      /* the short side to which all its frames are shrunk; 0 if they may not be */
    dc_container container;
    int number;
    const struct dc_track
        *beside; /* the video that an audio stream goes with, from whose programme it is chosen */
    AVCodecParameters *codec;
    bool is_audio;
    int64_t duration; /* in ticks, if the container states it */
    dc_ratio timebase, fps, aspect;
    char timecode[32], creation_time[64]; /* as their tags have them; empty if there are none */
    bool has_matrix;
    int32_t matrix[9];
    dc_aperture aperture; /* zeroed if it is all shown */
    bool has_side_alpha;  /* WebM's: a second stream, in the packets' side data */
    /* Only a list that FFmpeg would get wrong. Timestamps are then the media's, and readers apply it. */
    dc_edit_list edits;
};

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
/* Keeps a crop that leaves something, and takes something off: left, top, right, bottom. */
void dc_track_set_aperture(dc_track *track, int64_t width, int64_t height, const int64_t margins[4]);
void dc_track_free(dc_track *track);
