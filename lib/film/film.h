/* One video being turned into records: what vread and clipsample share, as do the jobs on one input. */
#pragma once

#include "av/frame.h"
#include "field/pixels.h"
#include "field/sound.h"
#include "run/run.h"
#include "select/sampler.h"

typedef struct dc_film dc_film;

/* Makes a film's records, from record `first` on. */
typedef bool dc_film_work(dc_job *job, dc_film *film, size_t first, dc_error *err);

struct dc_film {
    atomic_int holders;
    dc_task *task;
    dc_framing own_framing, *framing;
    dc_source source;
    dc_video_options opening;
    dc_video *video;
    const dc_timeline *timeline;
    DC_VECTOR(int64_t) frames; /* that were chosen, in the order of the output */
    dc_clips clips;            /* if a sampler chose them; its index is those */
    dc_ratio rate;             /* that was asked for, by --fps or --interval */
    dc_window window;          /* in which they were chosen */
    atomic_size_t fetched;     /* of those, for progress */

    const dc_pixel_options *asked;
    dc_pixel_options pixels; /* the same, as sampling has adjusted them */
    bool framed;             /* the first frame has been seen, and these are settled */
    dc_look look;
    dc_geometry geometry;
    size_t frame_bytes;       /* in a record, with its times */
    dc_sound *sound;          /* NULL unless it is wanted and there */
    dc_pts_range sound_range; /* if given, it chooses the sound, rather than the frames */

    /* For salvage */
    dc_error damage;    /* the first that has been put up with; it marks every record from then on */
    dc_film_work *work; /* to do again if a frame turns out to be damaged; may be NULL */
    dc_film *origin;    /* held, for its source, by a film that has been opened again */
};

/* A job's tools for converting frames and sound. */
typedef struct {
    dc_converter *converter;
    dc_unpacker unpacker;
    dc_resampler resampler;
} dc_film_bench;

void dc_film_bench_free(void *bench);

typedef struct {
    int stream;
    const dc_pixel_options *pixels; /* NULL if none will be made */
    bool any_order;                 /* so a pipe must be spooled */
    bool sound_will_do;
    /* For a shard's member, in place of the task's input */
    const char *key;
    dc_framing *framing; /* may be NULL */
    const uint8_t *bytes;
    size_t size;
} dc_film_request;

/* A job that is given the film holds it, and the last to let go closes it. */
dc_film *dc_film_open(dc_job *job, dc_task *task, const dc_film_request *request, dc_error *err);
dc_film *dc_film_hold(dc_film *film);
void dc_film_release(dc_film *film);

/* To salvage after an indexed film has failed with `err`: the same video once more, indexed by a decode that
 * puts up with damage. NULL, with the error to report, if that is not wanted or cannot help. */
dc_film *dc_film_reopen(dc_film *film, dc_error *err);
/* Reports why `record` of an indexed film cannot be made, or salvages it and all after it. That takes the
 * place of whatever other jobs make of them, so nothing has to be undone. Returns false, with DC_STOPPED. */
bool dc_film_fail(dc_job *job, dc_film *film, size_t record, dc_error *err);
/* Does all of a film's work, with a warning if it was salvaged. */
bool dc_film_do(dc_job *job, dc_film *film, dc_film_work *work, dc_error *err);

/* Chooses an indexed film's clips. With a `leader`, they are at its `times`, one for each of its frames. */
bool dc_film_sample(dc_film *film, const dc_sampling *sampling, const dc_clips *leader, const dc_ratio *times,
                    dc_error *err);
/* For some of the film's own frames. Under --fps the cue points to *start. */
dc_sound_cue dc_film_cue(const dc_film *film, const int64_t *frames, const dc_shape *shape, dc_ratio *start);
/* Which frames a field holds, and when they are shown. */
void dc_film_add_times(const dc_film *film, dc_record *record, const char *field, const int64_t *frames,
                       const dc_shape *shape);

/* Settles the geometry from the video's first frame. */
bool dc_film_frame(dc_film *film, const dc_frame *first, dc_error *err);
/* The same for an indexed video, fetching that frame. `upcoming` is as for dc_reader_get. */
bool dc_film_frame_first(dc_film *film, const int64_t *upcoming, size_t count, dc_error *err);

/* The bytes of a record for these frames, with their sound. */
size_t dc_film_record_bytes(const dc_film *film, const int64_t *frames, const dc_shape *shape);
/* That record, complete but for its pixels. */
dc_item *dc_film_record(dc_job *job, const dc_film *film, const int64_t *frames, const dc_shape *shape,
                        dc_slots *slots, dc_error *err);

bool dc_film_convert(dc_job *job, dc_film *film, const dc_frame *frame, dc_target target, dc_error *err);
/* The same on another worker, if that is worth it, so that this one can go on decoding. */
bool dc_film_convert_aside(dc_job *job, dc_film *film, const dc_frame *frame, dc_target target,
                           dc_error *err);

/* About how long decoding up to `frame` from its keyframe takes, in pixels. */
size_t dc_film_cost(const dc_film *film, int64_t frame);
/* The least that is worth a job of its own. */
size_t dc_film_least_cost(const dc_film *film);
