/* One video or audio file being read: what the jobs on it share. */
#pragma once

#include "field/audio.h"
#include "field/views.h"
#include "run/run.h"
#include "select/sampler.h"
#include "video/frame.h"

typedef struct dc_media dc_media;

/* Makes a video's records, from record `first` on. */
typedef bool dc_media_work(dc_job *job, dc_media *media, size_t first, dc_error *err);

struct dc_media {
    atomic_int holders;
    dc_task *task;
    dc_run *run; /* which outlasts the task */
    dc_framing own_framing, *framing;
    dc_source source;
    dc_video_options opening;
    dc_video *video;
    dc_shared_file *shared; /* held, if other rows name the file; the video may then be its */
    dc_audio_owner *audio_owner;
    const dc_timeline *timeline;
    DC_VECTOR(int64_t) frames; /* that were chosen, in the order of the output */
    dc_clips clips;            /* if a sampler chose them; its index is those */
    int clip_sets;    /* if set, there are so many copies, and they have their own clips one after another */
    dc_ratio rate;    /* that was asked for, by --fps or --interval */
    dc_window window; /* in which they were chosen */
    atomic_size_t fetched; /* of those, for progress */

    dc_pixel_options asked;
    dc_pixel_options pixels; /* the same, for this video */
    dc_ratio pixel_share;    /* of --total-pixels, for each frame */
    bool framed;             /* the first frame has been seen, and these are settled */
    dc_video_info info;
    dc_views views;
    size_t frame_bytes;             /* in a record, with its times */
    dc_audio *audio;                /* NULL unless it is wanted and there */
    dc_audio_options audio_options; /* as it was opened */
    bool gets_silence;              /* in place of audio that is not there */

    /* For salvage */
    dc_error damage;     /* the first that has been put up with; it marks every record from then on */
    dc_media_work *work; /* to do again if a frame turns out to be damaged; may be NULL */
    dc_media *origin;    /* held, for its source, by a video that has been opened again */
};

typedef struct {
    int video; /* the container's number, or -1 for the best */
    dc_audio_options audio;
} dc_stream_choice;

typedef struct {
    int stream;
    const dc_pixel_options *pixels; /* NULL if none will be made */
    bool any_order;                 /* so a pipe must be spooled */
    bool accepts_audio;
    int seen_at;       /* the short side to which every frame will be shrunk, if that is known */
    dc_source *source; /* the task's input, if it is open already; it is taken over */
    /* For a shard's member, in place of the task's input */
    const uint8_t *bytes;
    dc_framing *framing; /* may be NULL */
    size_t size;
} dc_media_request;

/* A job that is given the video holds it, and the last to let go closes it. */
dc_media *dc_media_open(dc_job *job, dc_task *task, const dc_media_request *request, dc_error *err);
dc_media *dc_media_hold(dc_media *media);
void dc_media_release(dc_media *media);

/* To salvage after an indexed video has failed with `err`: the same video once more, indexed by a decode that
 * puts up with damage. NULL, with the error to report, if that is not wanted or cannot help. */
dc_media *dc_media_reopen(dc_media *media, dc_error *err);
/* Reports why `record` of an indexed video cannot be made, or salvages it and all after it. That takes the
 * place of whatever other jobs make of them, so nothing has to be undone. Returns false, with DC_STOPPED. */
bool dc_media_fail(dc_job *job, dc_media *media, size_t record, dc_error *err);
/* Opens the task's input and does all its work, with a warning if it was salvaged. */
bool dc_media_read(dc_job *job, dc_task *task, const dc_media_request *request, dc_media_work *work,
                   dc_error *err);

/* Makes an index unless one pass is better, which it can be only for a forward selection: on a pipe, for the
 * head of a large file, and where making the index would itself download or decode everything. The timeline
 * is complete if there is one. */
bool dc_media_prepare(dc_media *media, const dc_selection *selection, dc_error *err);
bool dc_media_choose_all(dc_media *media, dc_error *err);
/* Chooses an indexed video's clips. With a `leader`, they are at its `times`, one for each of its frames. */
bool dc_media_sample(dc_media *media, const dc_sampling *sampling, const dc_clips *leader,
                     const dc_ratio *times, dc_error *err);
static inline int dc_media_clip_sets(const dc_media *media)
{
    return DC_MAX(media->clip_sets, 1);
}

/* [N,T], of one copy. */
static inline dc_shape dc_media_clip_shape(const dc_media *media)
{
    return *DC_SHAPE(media->clips.clips / dc_media_clip_sets(media), media->clips.frames);
}

/* For some of the video's own frames. Under --fps the cue points to *start. */
dc_audio_cue dc_media_cue(const dc_media *media, const int64_t *frames, const dc_shape *shape,
                          dc_ratio *start);
/* Which frames a field holds, and when they are shown. Its views must have been added. */
void dc_media_add_times(const dc_media *media, dc_record *record, const char *field, const int64_t *frames,
                        const dc_shape *shape);

/* Settles the views from the video's first frame. */
bool dc_media_frame(dc_media *media, const dc_frame *first, dc_error *err);
/* The same for an indexed video, fetching that frame. `upcoming` is as for dc_reader_get. */
bool dc_media_frame_first(dc_media *media, const int64_t *upcoming, size_t count, dc_error *err);

/* The bytes of a record for these frames, with their audio. */
size_t dc_media_record_bytes(const dc_media *media, const int64_t *frames, const dc_shape *shape);
/* That record, complete but for its pixels. */
dc_item *dc_media_record(dc_job *job, const dc_media *media, const int64_t *frames, const dc_shape *shape,
                         const dc_slots **slots, dc_error *err);

void dc_media_count_frame(dc_media *media); /* for progress; the next two do so themselves */
bool dc_media_convert(dc_job *job, dc_media *media, const dc_frame *frame, dc_destination to, dc_error *err);
/* The same on another worker, if that is worth it, so that this one can go on decoding. */
bool dc_media_convert_aside(dc_job *job, dc_media *media, const dc_frame *frame, dc_destination to,
                            dc_error *err);

/* About how long decoding up to `frame` from its keyframe takes, in pixels. */
size_t dc_media_cost(const dc_media *media, int64_t frame);
/* The least that is worth a job of its own. */
size_t dc_media_least_cost(const dc_media *media);
