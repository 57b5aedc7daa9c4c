#include "extract/media.h"

#include <stdlib.h>

#include "base/text.h"
#include "extract/audio.h"
#include "field/times.h"

#define HEAD_SECONDS 10     /* decoding this much is quicker than scanning a large file */
#define KEPT_FILES 8        /* that rows share and nobody is using, besides one for each worker */
#define ASIDE_PIXELS 100000 /* a smaller frame is converted sooner than another worker wakes */

static bool has_shared_video(const dc_media *media)
{
    return media->shared && media->shared->video;
}

/* Each salvage has its own account of the damage, so it shares nothing. */
static bool take_shared(dc_media *media, dc_error *err)
{
    const dc_row *row = media->task->input->row;

    if (!row || !row->is_shared || media->opening.damage)
        return true;
    dc_shared_file *file = media->shared = dc_shared_take(&media->task->run->shared, row->file, err);
    if (!file)
        return false;
    pthread_mutex_lock(&file->opening);
    if (!file->is_tried &&
        dc_input_open(&media->run->inputs, media->task->input, &file->source, &media->run->is_over, err))
        dc_shared_scan(file, &media->opening);
    file->is_tried = true;
    pthread_mutex_unlock(&file->opening);
    return true;
}

static bool open_video(dc_job *job, dc_media *media, const dc_media_request *request, dc_error *err)
{
    if (!request->bytes && !take_shared(media, err))
        return false;
    if (has_shared_video(media)) {
        media->source = media->shared->as_scanned;
        media->video = media->shared->video;
        return true;
    }
    if (request->bytes)
        dc_source_from_memory(&media->source, request->bytes, request->size);
    else if (request->source)
        media->source = *request->source;
    else if (!dc_task_open(job, media->task, &media->source, err))
        return false;
    if (request->source)
        *request->source = DC_NO_SOURCE;
    if (request->any_order && !dc_source_make_seekable(&media->source, err))
        return false;
    media->video = dc_video_open(&media->source, &media->opening, err);
    return media->video != NULL;
}

dc_media *dc_media_open(dc_job *job, dc_task *task, const dc_media_request *request, dc_error *err)
{
    const dc_pixel_options *pixels = request->pixels;
    dc_media *media = dc_alloc(sizeof *media, err);

    if (!media)
        return NULL;
    *media = (dc_media){.holders = 1,
                        .task = task,
                        .run = task->run,
                        .source = DC_NO_SOURCE,
                        .own_framing.rng = dc_task_rng(task, task->input->key),
                        .framing = request->framing ? request->framing : &media->own_framing,
                        .opening = {request->stream, pixels, request->accepts_audio, dc_task_limits(task),
                                    .damage = task->run->options->salvage ? &media->damage : NULL,
                                    .seen_at = request->seen_at}};
    if (pixels)
        dc_input_pixels(task->input, pixels, &media->asked);
    media->pixels = media->asked;
    if (!open_video(job, media, request, err)) {
        dc_media_release(media);
        return NULL;
    }
    media->timeline = dc_video_timeline(media->video);
    return media;
}

dc_media *dc_media_hold(dc_media *media)
{
    media->holders++;
    return media;
}

void dc_media_release(dc_media *media)
{
    if (--media->holders)
        return;
    dc_audio_owner_close(media->audio_owner);
    if (!has_shared_video(media))
        dc_video_close(media->video);
    if (media->origin)
        dc_media_release(media->origin);
    else if (!has_shared_video(media))
        dc_source_close(&media->source);
    if (media->shared)
        dc_shared_return(&media->run->shared, media->shared, KEPT_FILES + (size_t)media->run->workers);
    free(media->views.at);
    free(media->frames.at);
    free(media->clips.starts);
    free(media);
}

static bool is_salvaged(const dc_media *media, const dc_error *err)
{
    return media->opening.damage && err->fault == DC_DAMAGED;
}

dc_media *dc_media_reopen(dc_media *media, dc_error *err)
{
    dc_error cause = *err;

    if (!is_salvaged(media, err) || media->origin || !media->source.seekable)
        return NULL;
    dc_media *again = dc_alloc(sizeof *again, err);
    if (!again)
        return NULL;
    *again =
        (dc_media){.holders = 1,
                   .task = media->task,
                   .own_framing.rng = media->framing->rng,
                   .framing = media->framing == &media->own_framing ? &again->own_framing : media->framing,
                   .source = media->source,
                   .opening = media->opening,
                   .asked = media->asked,
                   .pixels = media->asked,
                   .origin = dc_media_hold(media)};
    again->opening.damage = &again->damage;
    again->opening.known_damaged = true;
    if (!(again->video = dc_video_open(&again->source, &again->opening, err)) ||
        !dc_video_index(again->video, err)) {
        dc_media_release(again);
        return NULL;
    }
    again->timeline = dc_video_timeline(again->video);
    dc_salvage(&cause, &again->damage); /* a frame can go missing without a word from the decoder */
    return again;
}

bool dc_media_fail(dc_job *job, dc_media *media, size_t record, dc_error *err)
{
    dc_task *task = media->task;
    bool may_redo = media->work && is_salvaged(media, err);

    /* Other jobs may meet damage too, and only the first's salvage counts. */
    if (may_redo && media->holders > 1)
        dc_job_join(job);
    dc_media *again = may_redo && dc_task_alive(job, task, err) ? dc_media_reopen(media, err) : NULL;

    if (again && media->work(job, again, record, err))
        dc_task_report_salvage(job, task, task->input, DC_ITEM_REDONE, &again->damage);
    else
        dc_task_report(job, task, DC_ITEM_FAILURE, err);
    if (again)
        dc_media_release(again);
    return dc_fail_stopped(err);
}

bool dc_media_read(dc_job *job, dc_task *task, const dc_media_request *request, dc_media_work *work,
                   dc_error *err)
{
    dc_media *media = dc_media_open(job, task, request, err);

    if (!media)
        return false;
    media->work = work;
    bool ok = work(job, media, 0, err);
    if (ok)
        dc_task_report_salvage(job, task, task->input, DC_ITEM_WARNING, &media->damage);
    dc_media_release(media);
    return ok;
}

/* As Qwen-VL, which leaves a little room above the least area. */
static void share_pixels(dc_pixel_options *pixels, dc_ratio share)
{
    dc_ratio floor = dc_whole(dc_ratio_floor(dc_ratio_of((dc_wide)pixels->min_pixels * 105, 100)));

    if (dc_ratio_compare(share, floor) < 0)
        share = floor;
    if (!dc_given(pixels->max_pixels) || dc_ratio_compare(share, pixels->max_pixels) < 0)
        pixels->max_pixels = share;
}

static bool plan_views(dc_media *media, dc_error *err)
{
    const dc_task *task = media->task;

    if (media->pixels.no_orient)
        media->info.format.orientation = 0;
    media->pixels.is_video = true;
    if (!dc_views_set(&media->views, &media->pixels, dc_task_copies(task), err))
        return false;
    for (dc_view *view = media->views.at; view < media->views.at + media->views.count; view++) {
        if (dc_given(media->pixel_share))
            share_pixels(&view->options, media->pixel_share);
        dc_task_note_pixels(task, &view->options, DC_MET_VIDEO);
    }
    if (!dc_views_plan(&media->views, &media->info.format, media->info.aspect, media->framing,
                       dc_task_limits(task), err))
        return false;
    media->frame_bytes = dc_views_bytes(&media->views) + DC_TIME_BYTES;
    media->framed = true;
    return true;
}

bool dc_media_frame(dc_media *media, const dc_frame *first, dc_error *err)
{
    return dc_video_describe(media->video, first, &media->info, err) && plan_views(media, err);
}

bool dc_media_frame_first(dc_media *media, const int64_t *upcoming, size_t count, dc_error *err)
{
    if (has_shared_video(media)) {
        media->info = media->shared->info;
        return plan_views(media, err);
    }
    dc_reader *reader = dc_video_borrow_reader(media->video, 0, err);
    const dc_frame *first = reader ? dc_reader_get(reader, 0, upcoming, count, err) : NULL;
    bool ok = first && dc_media_frame(media, first, err);
    dc_video_return_reader(media->video, reader);
    return ok;
}

dc_audio_cue dc_media_cue(const dc_media *media, const int64_t *frames, const dc_shape *shape,
                          dc_ratio *start)
{
    dc_audio_cue cue = {media->timeline,
                        frames,
                        shape,
                        media->clips.starts,
                        media->clips.seconds,
                        media->window.end,
                        media->audio_options.seconds};

    if (cue.starts)
        cue.starts += (frames - media->frames.at) / media->clips.frames;
    if (!media->clips.index && dc_given(media->rate)) {
        *start = dc_ratio_div(dc_whole(frames - media->frames.at), media->rate);
        if (dc_given(media->window.start))
            *start = dc_ratio_add(*start, media->window.start);
        cue.starts = start;
        cue.seconds = dc_ratio_div(dc_whole(shape->sides[0]), media->rate);
    }
    return cue;
}

void dc_media_add_times(const dc_media *media, dc_record *record, const char *field, const int64_t *frames,
                        const dc_shape *shape)
{
    for (int set = 0; set < dc_media_clip_sets(media); set++, record = record->next_copy) {
        dc_add_frame_times(record, field, media->timeline, frames, shape);
        if (dc_given(media->rate))
            dc_record_set(record, field, "rate", dc_ratio_text(media->rate).text);
        if (media->clips.index)
            dc_record_set_unsigned(record, field, "frames", media->timeline->frames.count);
        dc_views_take_attributes(&media->views, record, field, 0);
        frames += dc_element_count(shape->rank, shape->sides);
    }
}

size_t dc_media_record_bytes(const dc_media *media, const int64_t *frames, const dc_shape *shape)
{
    size_t bytes = dc_mul(dc_element_count(shape->rank, shape->sides), media->frame_bytes);
    dc_ratio start;

    if (media->gets_silence)
        return dc_add(bytes, dc_mul(dc_silence_bytes(&media->audio_options, shape),
                                    (size_t)dc_task_copies(media->task)));
    if (!media->audio || media->audio_options.pts.given)
        return bytes;
    dc_audio_cue cue = dc_media_cue(media, frames, shape, &start);
    return dc_add(bytes, dc_mul(dc_audio_bytes(media->audio, &cue), (size_t)dc_task_copies(media->task)));
}

dc_item *dc_media_record(dc_job *job, const dc_media *media, const int64_t *frames, const dc_shape *shape,
                         const dc_slots **slots, dc_error *err)
{
    dc_item *item = dc_task_record(media->task, err);
    if (!item)
        return NULL;
    *slots = dc_views_add(&media->views, &item->record, "video", shape, NULL, err);
    dc_media_add_times(media, &item->record, "video", frames, shape);
    if (*slots && dc_media_add_audio(job, media, item, frames, shape, err)) {
        dc_mark_salvaged(&item->record, &media->damage);
        return item;
    }
    dc_task_discard(media->task, item);
    return NULL;
}

static bool convert(dc_job *job, const dc_media *media, const dc_frame *frame, dc_destination to,
                    dc_error *err)
{
    dc_scratch *scratch = dc_task_borrow_scratch(job, media->task, err);
    dc_picture picture;

    if (!scratch)
        return false;
    bool ok = dc_frame_picture(frame, dc_views_need_alpha(&media->views), &scratch->unpacker, &picture, err);
    picture.format.orientation = media->info.format.orientation;
    ok = ok && dc_views_convert(&media->views, &scratch->converters, &picture, to, err);
    dc_task_return_scratch(job, media->task, scratch);
    return ok;
}

/* In one pass the frames to come are unknown, so the place in the file must do. */
void dc_media_count_frame(dc_media *media)
{
    bool is_listed = media->timeline->complete && media->frames.count;

    dc_task_advance(media->task, 1,
                    is_listed ? (double)media->fetched++ / (double)media->frames.count
                              : dc_source_share(&media->source));
}

bool dc_media_convert(dc_job *job, dc_media *media, const dc_frame *frame, dc_destination to, dc_error *err)
{
    dc_media_count_frame(media);
    return convert(job, media, frame, to, err);
}

typedef struct {
    dc_media *media;
    dc_frame *frame;
    dc_destination to;
} conversion;

static void convert_job(dc_job *job, void *argument)
{
    conversion *c = argument;
    dc_error err;
    if (dc_task_alive(job, c->media->task, &err) && !convert(job, c->media, c->frame, c->to, &err))
        dc_task_report(job, c->media->task, DC_ITEM_FAILURE, &err);
    dc_frame_free(c->frame);
    dc_media_release(c->media);
    free(c);
}

bool dc_media_convert_aside(dc_job *job, dc_media *media, const dc_frame *frame, dc_destination to,
                            dc_error *err)
{
    size_t pixels = (size_t)media->info.format.width * (size_t)media->info.format.height;
    if (media->task->run->workers == 1 || DC_MAX(pixels, media->frame_bytes / 3) < ASIDE_PIXELS)
        return dc_media_convert(job, media, frame, to, err);
    conversion *c = malloc(sizeof *c);
    dc_frame *kept = c ? dc_frame_keep(frame) : NULL;
    if (!kept) {
        free(c);
        return dc_fail_memory(err);
    }
    *c = (conversion){dc_media_hold(media), kept, to};
    dc_media_count_frame(media);
    dc_job_spawn(job, convert_job, c);
    return true;
}

size_t dc_media_cost(const dc_media *media, int64_t frame)
{
    const size_t keyframe_extra = 3; /* a keyframe takes about as long as four other frames */
    return (size_t)media->info.format.width * (size_t)media->info.format.height *
           ((size_t)dc_video_distance_of(media->video, frame) + keyframe_extra);
}

/* Each further reader opens the container and a decoder again, and each job seeks. While other inputs keep
 * the workers busy, only about a second's decoding is worth that. */
size_t dc_media_least_cost(const dc_media *media)
{
    return dc_task_is_crowded(media->task) ? 500000000 : 2000000;
}

bool dc_media_prepare(dc_media *media, const dc_selection *selection, dc_error *err)
{
    if (!dc_selection_is_forward(selection))
        return dc_video_index(media->video, err);
    if (!media->source.seekable)
        return true;
    bool spares_scan =
        media->source.remote || dc_selection_ends_by(selection, dc_whole(HEAD_SECONDS), media->timeline->fps);
    if (spares_scan && !dc_video_scans_quickly(media->video))
        return true;
    return dc_video_scan(media->video, err);
}

bool dc_media_choose_all(dc_media *media, dc_error *err)
{
    for (int64_t i = 0; i < dc_timeline_count(media->timeline); i++)
        if (!DC_PUSH(&media->frames, i))
            return dc_fail_memory(err);
    return true;
}

static bool draw_clips(dc_media *media, const dc_sampling *sampling, dc_error *err)
{
    for (int copy = 0; copy < dc_media_clip_sets(media); copy++) {
        dc_rng rng = dc_rng_for_number(media->framing->rng, "copy", (uint64_t)copy);
        dc_clips more = {0};
        if (!dc_sample(sampling, media->timeline, rng, dc_task_limits(media->task),
                       copy ? &more : &media->clips, err))
            return false;
        bool ok = !copy || dc_clips_append(&media->clips, &more, dc_task_limits(media->task), err);
        dc_clips_free(&more);
        if (!ok)
            return false;
    }
    return true;
}

bool dc_media_sample(dc_media *media, const dc_sampling *sampling, const dc_clips *leader,
                     const dc_ratio *times, dc_error *err)
{
    dc_clips *clips = &media->clips;

    media->clip_sets = dc_sampling_is_random(sampling) ? media->task->run->options->copies : 0;
    bool ok = leader ? dc_clips_follow(leader, times, media->timeline, clips, err)
                     : draw_clips(media, sampling, err);
    media->frames.at = clips->index;
    if (!ok)
        return false;
    media->frames.count = (size_t)(clips->clips * clips->frames);
    media->window = sampling->window;
    if (dc_given(sampling->interval))
        media->rate = dc_ratio_div(dc_whole(1), sampling->interval);
    if (sampling->total_pixels) /* Qwen-VL's model takes --frame-multiple frames as one */
        media->pixel_share =
            dc_ratio_of((dc_wide)sampling->total_pixels * DC_MAX(sampling->frame_multiple, 1), clips->frames);
    return true;
}
