/* A video and its audio, through FFmpeg's libraries. No header of theirs is needed to use it.
 *
 * There are two ways to its frames. Once indexed, any number of readers fetch any frames, on any threads. Or
 * it is streamed, once, from front to back, while its timeline grows; that alone works on a pipe. */
#pragma once

#include "audio/audio.h"
#include "base/limits.h"
#include "io/source.h"
#include "pixel/options.h"
#include "pixel/picture.h"
#include "select/timeline.h"

typedef struct dc_video dc_video;
typedef struct dc_reader dc_reader;
typedef struct AVFrame dc_frame;

typedef struct {
    int stream;                     /* the container's number, or -1 for the best */
    const dc_pixel_options *pixels; /* for those that concern decoding; may be NULL */
    bool accepts_audio;             /* for a file without video, where `stream` then names the audio */
    const dc_limits *limits;
    /* To salvage: where the first damage is kept, instead of being an error. A reader alone still fails at
     * it, since the frames may then not be those that were listed. The video is opened again for that, as
     * `known_damaged`, and a decode from front to back lists them. */
    dc_error *damage;
    bool known_damaged;
    int seen_at; /* as in dc_track */
} dc_video_options;

/* The source must outlast the video. If it is a pipe and the container needs seeking, it is spooled. */
dc_video *dc_video_open(dc_source *source, const dc_video_options *options, dc_error *err);
void dc_video_close(dc_video *video);
const dc_timeline *dc_video_timeline(const dc_video *video);
/* FFmpeg's names for its format, with commas. */
const char *dc_video_container(const dc_video *video);

/* If not, it is an audio file, and nothing applies to it but dc_video_audio. */
bool dc_video_has_frames(const dc_video *video);
/* Opens the audio, once: stream `number`, or if that is negative the best. Beside video, the source must be
 * seekable and the timeline have its first frame. The fault is DC_ABSENT if there is none. It closes with the
 * video. */
dc_audio *dc_video_audio(dc_video *video, int number, int rate, int channels, dc_error *err);

/* The same for a video that is shared. The caller closes *owner, even after a failure. */
typedef struct dc_audio_owner dc_audio_owner;
dc_audio *dc_video_audio_apart(dc_video *video, int number, dc_audio_setup setup, dc_audio_owner **owner,
                               dc_error *err);
void dc_audio_owner_close(dc_audio_owner *owner);

/* Whether a scan takes next to no time, however large the file. */
bool dc_video_scans_quickly(const dc_video *video);
/* Reads the packets of a seekable source, checking the container. This completes the timeline, unless only
 * decoding can tell the frames. */
bool dc_video_scan(dc_video *video, dc_error *err);
/* Completes the timeline of a seekable source, by whatever that takes. */
bool dc_video_index(dc_video *video, dc_error *err);

const struct dc_track *dc_video_track(const dc_video *video);
/* The packet that holds a frame of an indexed video. */
dc_packet_place dc_video_packet_of(const dc_video *video, int64_t frame);
/* Of the packets of all its frames, once it has been scanned. */
int64_t dc_video_bytes(const dc_video *video);

/* Frames with the same start are decoded from the same keyframe, so they are best given to one reader. */
int64_t dc_video_start_of(const dc_video *video, int64_t frame);
/* How many packets must be decoded, at most, to get this frame from its start. */
int64_t dc_video_distance_of(const dc_video *video, int64_t frame);

/* From now on an indexed video serves many segments, so its readers stay ready for the frames after their
 * last. */
void dc_video_share(dc_video *video);
/* The one that is nearest to `frame`. */
dc_reader *dc_video_borrow_reader(dc_video *video, int64_t frame, dc_error *err);
void dc_video_return_reader(dc_video *video, dc_reader *reader);
/* The frame, until the reader's next call. `upcoming` lists in order the frames that will be asked for next:
 * what they and this one do not need is not decoded. */
const dc_frame *dc_reader_get(dc_reader *reader, int64_t frame, const int64_t *upcoming, size_t count,
                              dc_error *err);

/* Adds a frame to the timeline and gives it, until the next call. At the end *frame is NULL. */
bool dc_video_stream(dc_video *video, const dc_frame **frame, dc_error *err);

/* How the video is shown: settled by its first frame, and kept for all. */
typedef struct {
    dc_format format;                      /* with the orientation */
    dc_ratio aspect;                       /* of a pixel; not given if it is unknown */
    int primaries_number, transfer_number; /* in H.273 */
    /* As ffprobe names them */
    const char *codec, *matrix, *range, *transfer, *pixel_format;
    const char *field_order; /* NULL if it is unknown */
    bool interlaced;         /* by that, or by the frame */
} dc_video_info;

bool dc_video_describe(const dc_video *video, const dc_frame *first, dc_video_info *info, dc_error *err);
