#include "film/film.h"

#include <stdlib.h>

#include "base/text.h"
#include "field/times.h"
#include "film/listen.h"

#define ASIDE_PIXELS 100000 /* a smaller frame is converted sooner than another worker wakes */

void dc_film_bench_free(void *bench)
{
    dc_film_bench *tools = bench;
    dc_converter_free(tools->converter);
    dc_unpacker_free(&tools->unpacker);
    dc_resampler_free(&tools->resampler);
}

dc_film *dc_film_open(dc_job *job, dc_task *task, const dc_film_request *request, dc_error *err)
{
    const dc_pixel_options *pixels = request->pixels;
    dc_film *film = malloc(sizeof *film);

    if (!film) {
        dc_error_memory(err);
        return NULL;
    }
    *film = (dc_film){.holders = 1,
                      .task = task,
                      .own_framing.draw = dc_task_draw(task, task->input->key),
                      .framing = request->framing ? request->framing : &film->own_framing,
                      .opening = {request->stream, pixels && pixels->fast, request->sound_will_do,
                                  dc_task_limits(task),
                                  .damage = task->run->options->salvage ? &film->damage : NULL}};
    if (request->key)
        dc_source_from_memory(&film->source, request->bytes, request->size);
    if (pixels)
        film->pixels = *(film->asked = pixels);
    if ((!request->key && !dc_task_open(job, task, &film->source, err)) ||
        (request->any_order && !dc_source_make_seekable(&film->source, err)) ||
        !(film->video = dc_video_open(&film->source, &film->opening, err))) {
        dc_film_release(film);
        return NULL;
    }
    film->timeline = dc_video_timeline(film->video);
    return film;
}

dc_film *dc_film_hold(dc_film *film)
{
    film->holders++;
    return film;
}

void dc_film_release(dc_film *film)
{
    if (--film->holders)
        return;
    dc_video_close(film->video);
    if (film->origin)
        dc_film_release(film->origin);
    else
        dc_source_close(&film->source);
    free(film->frames.at);
    free(film->clips.starts);
    free(film);
}

dc_film *dc_film_reopen(dc_film *film, dc_error *err)
{
    dc_error cause = *err;

    if (cause.fault != DC_DAMAGED || !film->opening.damage || film->origin || !film->source.seekable)
        return NULL;
    dc_film *again = malloc(sizeof *again);
    if (!again) {
        dc_error_memory(err);
        return NULL;
    }
    *again = (dc_film){.holders = 1,
                       .task = film->task,
                       .own_framing.draw = film->framing->draw,
                       .framing = film->framing == &film->own_framing ? &again->own_framing : film->framing,
                       .source = film->source,
                       .opening = film->opening,
                       .asked = film->asked,
                       .pixels = film->asked ? *film->asked : film->pixels,
                       .origin = dc_film_hold(film)};
    again->opening.damage = &again->damage;
    again->opening.known_damaged = true;
    if (!(again->video = dc_video_open(&again->source, &again->opening, err)) ||
        !dc_video_index(again->video, err)) {
        dc_film_release(again);
        return NULL;
    }
    again->timeline = dc_video_timeline(again->video);
    dc_put_up_with(&cause, &again->damage); /* a frame can go missing without a word from the decoder */
    return again;
}

bool dc_film_fail(dc_job *job, dc_film *film, size_t record, dc_error *err)
{
    dc_task *task = film->task;
    bool may_redo = film->work && film->opening.damage && err->fault == DC_DAMAGED;

    /* Other jobs may meet damage too, and only the first's salvage counts. */
    if (may_redo && film->holders > 1)
        dc_job_join(job);
    dc_film *again = may_redo && dc_task_alive(job, task, err) ? dc_film_reopen(film, err) : NULL;

    if (again && film->work(job, again, record, err))
        dc_task_report_salvage(job, task, task->input, DC_ITEM_REDONE, &again->damage);
    else
        dc_task_report(job, task, DC_ITEM_FAILURE, err);
    if (again)
        dc_film_release(again);
    return dc_fail_stopped(err);
}

bool dc_film_do(dc_job *job, dc_film *film, dc_film_work *work, dc_error *err)
{
    film->work = work;
    if (!work(job, film, 0, err))
        return false;
    dc_task_report_salvage(job, film->task, film->task->input, DC_ITEM_WARNING, &film->damage);
    return true;
}

bool dc_film_frame(dc_film *film, const dc_frame *first, dc_error *err)
{
    const dc_task *task = film->task;
    if (!dc_video_look(film->video, first, &film->look, err))
        return false;
    if (film->pixels.no_orient)
        film->look.format.orientation = 0;
    film->pixels.is_video = true;
    if (!dc_geometry_choose(&film->geometry, &film->pixels, &film->look.format, film->look.aspect,
                            film->framing, dc_task_limits(task), err))
        return false;
    film->frame_bytes = dc_geometry_bytes(&film->geometry, film->pixels.type) + DC_TIME_BYTES;
    film->framed = true;
    dc_task_note_pixels(task, &film->pixels, DC_MET_VIDEO);
    return true;
}

bool dc_film_frame_first(dc_film *film, const int64_t *upcoming, size_t count, dc_error *err)
{
    dc_reader *reader = dc_video_borrow_reader(film->video, err);
    const dc_frame *first = reader ? dc_reader_get(reader, 0, upcoming, count, err) : NULL;
    bool ok = first && dc_film_frame(film, first, err);
    dc_video_return_reader(film->video, reader);
    return ok;
}

dc_sound_cue dc_film_cue(const dc_film *film, const int64_t *frames, const dc_shape *shape, dc_ratio *start)
{
    dc_sound_cue cue = {film->timeline,      frames,          shape, film->clips.starts,
                        film->clips.seconds, film->window.end};

    if (!film->clips.index && dc_given(film->rate)) {
        *start = dc_ratio_div(dc_whole(frames - film->frames.at), film->rate);
        if (dc_given(film->window.start))
            *start = dc_ratio_add(*start, film->window.start);
        cue.starts = start;
        cue.seconds = dc_ratio_div(dc_whole(shape->sides[0]), film->rate);
    }
    return cue;
}

void dc_film_add_times(const dc_film *film, dc_record *record, const char *field, const int64_t *frames,
                       const dc_shape *shape)
{
    dc_add_frame_times(record, field, film->timeline, frames, shape);
    if (dc_given(film->rate))
        dc_record_set(record, field, "rate", dc_ratio_text(film->rate).text);
}

size_t dc_film_record_bytes(const dc_film *film, const int64_t *frames, const dc_shape *shape)
{
    size_t bytes = dc_mul(dc_element_count(shape->rank, shape->sides), film->frame_bytes);
    dc_ratio start;

    if (!film->sound || film->sound_range.given)
        return bytes;
    dc_sound_cue cue = dc_film_cue(film, frames, shape, &start);
    return dc_add(bytes, dc_sound_bytes(film->sound, &cue));
}

dc_item *dc_film_record(dc_job *job, const dc_film *film, const int64_t *frames, const dc_shape *shape,
                        dc_slots *slots, dc_error *err)
{
    dc_item *item = dc_task_record(film->task, err);
    if (!item)
        return NULL;
    bool ok = dc_add_pixels(&item->record, "video", shape, &film->pixels, &film->geometry, NULL, slots, err);
    dc_film_add_times(film, &item->record, "video", frames, shape);
    if (ok && dc_film_add_sound(job, film, item, frames, shape, err)) {
        dc_mark_salvaged(&item->record, &film->damage);
        return item;
    }
    dc_task_discard(film->task, item);
    return NULL;
}

static bool convert(dc_job *job, const dc_film *film, const dc_frame *frame, dc_target target, dc_error *err)
{
    dc_film_bench *bench = dc_task_borrow_bench(job, film->task, err);
    bool needs_alpha = film->geometry.channels % 2 == 0 || film->pixels.has_background;
    dc_picture picture;
    bool ok = bench && (bench->converter || (bench->converter = dc_converter_new()) || dc_fail_memory(err)) &&
              dc_frame_picture(frame, needs_alpha, &bench->unpacker, &picture, err);

    picture.format.orientation = film->look.format.orientation;
    ok = ok && dc_convert(bench->converter, &film->pixels, &film->geometry, &picture, target, err);
    dc_task_return_bench(job, film->task, bench);
    return ok;
}

/* In one pass the frames to come are unknown, so the place in the file must do. A shard counts samples. */
static void count_frame(dc_film *film)
{
    if (!film->task->run->tool->as_one)
        dc_task_advance(film->task, 1,
                        film->timeline->complete && film->frames.count
                            ? (double)film->fetched++ / (double)film->frames.count
                            : dc_source_share(&film->source));
}

bool dc_film_convert(dc_job *job, dc_film *film, const dc_frame *frame, dc_target target, dc_error *err)
{
    count_frame(film);
    return convert(job, film, frame, target, err);
}

typedef struct {
    dc_film *film;
    dc_frame *frame;
    dc_target target;
} conversion;

static void convert_job(dc_job *job, void *argument)
{
    conversion *c = argument;
    dc_error err;
    if (dc_task_alive(job, c->film->task, &err) && !convert(job, c->film, c->frame, c->target, &err))
        dc_task_report(job, c->film->task, DC_ITEM_FAILURE, &err);
    dc_frame_free(c->frame);
    dc_film_release(c->film);
    free(c);
}

bool dc_film_convert_aside(dc_job *job, dc_film *film, const dc_frame *frame, dc_target target, dc_error *err)
{
    size_t pixels = (size_t)film->look.format.width * (size_t)film->look.format.height;
    if (film->task->run->workers == 1 || DC_MAX(pixels, film->frame_bytes / 3) < ASIDE_PIXELS)
        return dc_film_convert(job, film, frame, target, err);
    conversion *c = malloc(sizeof *c);
    dc_frame *kept = c ? dc_frame_keep(frame) : NULL;
    if (!kept) {
        free(c);
        return dc_fail_memory(err);
    }
    *c = (conversion){dc_film_hold(film), kept, target};
    count_frame(film);
    dc_job_spawn(job, convert_job, c);
    return true;
}

size_t dc_film_cost(const dc_film *film, int64_t frame)
{
    const size_t keyframe_extra = 3; /* a keyframe takes about as long as four other frames */
    return (size_t)film->look.format.width * (size_t)film->look.format.height *
           ((size_t)dc_video_distance_of(film->video, frame) + keyframe_extra);
}

/* Each further reader opens the container and a decoder again, and each job seeks. While other inputs keep
 * the workers busy, only about a second's decoding is worth that. */
size_t dc_film_least_cost(const dc_film *film)
{
    return dc_task_is_crowded(film->task) ? 500000000 : 2000000;
}

/* As Qwen-VL, whose model takes --frame-multiple frames as one. */
static void share_pixels(dc_pixel_options *pixels, const dc_sampling *sampling, int64_t frames)
{
    dc_ratio share =
        dc_ratio_of((dc_wide)sampling->total_pixels * DC_MAX(sampling->frame_multiple, 1), frames);
    dc_ratio floor = dc_whole(dc_ratio_floor(dc_ratio_of((dc_wide)pixels->min_pixels * 105, 100)));

    if (dc_ratio_compare(share, floor) < 0)
        share = floor;
    if (!dc_given(pixels->max_pixels) || dc_ratio_compare(share, pixels->max_pixels) < 0)
        pixels->max_pixels = share;
}

bool dc_film_sample(dc_film *film, const dc_sampling *sampling, const dc_clips *leader, const dc_ratio *times,
                    dc_error *err)
{
    dc_clips *clips = &film->clips;
    bool ok = leader ? dc_clips_follow(leader, times, film->timeline, clips, err)
                     : dc_sample(sampling, film->timeline, film->framing->draw, dc_task_limits(film->task),
                                 clips, err);

    film->frames.at = clips->index;
    if (!ok)
        return false;
    film->frames.count = (size_t)(clips->clips * clips->frames);
    film->window = sampling->window;
    if (dc_given(sampling->interval))
        film->rate = dc_ratio_div(dc_whole(1), sampling->interval);
    if (sampling->total_pixels)
        share_pixels(&film->pixels, sampling, clips->frames);
    return true;
}
