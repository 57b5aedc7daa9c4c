#include "extract/footage.h"

#include <stdlib.h>

#include "extract/visitor.h"
#include "shot/meter.h"

/* For a job. With fewer, joining its frames to the ones before would be much of the work. */
#define LEAST_FRAMES ((size_t)2 * DC_LOOK_BACK)

typedef struct {
    atomic_int holders;
    atomic_bool failed;
    dc_media *media;
    dc_footage_consumer *consume;
    int64_t first;
    DC_VECTOR(dc_measures) measures;
    DC_VECTOR(struct stretch) stretches;
} scan;

/* What a job has measured. Its meter lasts until it has been joined to both its neighbours. */
typedef struct stretch {
    scan *scan;
    size_t first, count;
    dc_meter *meter;
    struct stretch *before, *after;
    atomic_int awaited; /* of this and the one before; the second to end joins them */
    atomic_int holders; /* its job, and each seam that is still to be joined */
} stretch;

typedef struct {
    dc_visitor visitor;
    scan *scan;
    dc_meter *meter;
    dc_unpacker unpacker;
} scanner;

static dc_size shown_size(const dc_media *media)
{
    return (dc_size){dc_upright_width(&media->info.format), dc_upright_height(&media->info.format)};
}

static bool measure(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    scanner *s = (scanner *)v;
    dc_picture picture;

    if (!s->meter && !(s->meter = dc_meter_new(shown_size(v->media), err)))
        return false;
    if (!dc_frame_picture(frame, false, &s->unpacker, &picture, err))
        return false;
    picture.format.orientation = v->media->info.format.orientation;
    dc_media_count_frame(v->media);
    return dc_meter_put(s->meter, &picture, &s->scan->measures.at[v->pick.frame - s->scan->first], err);
}

/* The last to let go passes the measures on. */
static void release_scan(dc_job *job, scan *s)
{
    dc_media *media = s->media;
    dc_error err;

    if (--s->holders)
        return;
    dc_footage footage = {media->timeline, shown_size(media), s->first, (int64_t)s->measures.count,
                          s->measures.at};
    if (!s->failed && !s->consume(job, media, &footage, &err))
        dc_task_report(job, media->task, DC_ITEM_FAILURE, &err);
    free(s->measures.at);
    free(s->stretches.at);
    free(s);
    dc_media_release(media);
}

/* In one pass */

static bool measure_next(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    scan *s = ((scanner *)v)->scan;

    if (!s->measures.count)
        s->first = v->pick.frame;
    if (!DC_PUSH(&s->measures, (dc_measures){0}))
        return dc_fail_memory(err);
    return measure(v, frame, err);
}

static bool scan_streamed(dc_job *job, scan *s, const dc_selection *selection, dc_error *err)
{
    dc_picker picker = {.selection = selection, .timeline = s->media->timeline};
    scanner own = {{job, s->media, .consume = measure_next}, .scan = s};
    bool ok = dc_visit_streamed(&own.visitor, &picker, err);

    dc_meter_free(own.meter);
    dc_unpacker_free(&own.unpacker);
    return ok;
}

/* By the index */

static void release_stretch(stretch *s)
{
    if (!--s->holders)
        dc_meter_free(s->meter);
}

/* One side of the seam before `s` is ready. */
static void reach_seam(stretch *s)
{
    if (--s->awaited)
        return;
    if (!s->scan->failed)
        dc_meter_join(s->before->meter, s->meter, s->scan->measures.at + s->first);
    release_stretch(s->before);
    release_stretch(s);
}

static void stretch_job(dc_job *job, void *argument)
{
    stretch *s = argument;
    dc_media *media = s->scan->media;
    scanner own = {{job, media, .consume = measure}, .scan = s->scan};
    dc_error err;
    bool ok = dc_visit_indexed(&own.visitor, media->frames.at + s->first, s->count, s->count, &err);

    dc_visitor_end(&own.visitor);
    dc_unpacker_free(&own.unpacker);
    s->meter = own.meter;
    if (!ok) {
        s->scan->failed = true;
        dc_media_fail(job, media, 0, &err);
    }
    if (s->before)
        reach_seam(s);
    if (s->after)
        reach_seam(s->after);
    release_stretch(s);
    release_scan(job, s->scan);
}

static size_t frames_for_job(const dc_media *media, size_t first)
{
    size_t rest = media->frames.count - first, least = LEAST_FRAMES - 1;

    if (media->task->run->workers == 1 || rest <= LEAST_FRAMES)
        return rest;
    return least + dc_frames_for_job(media, media->frames.at + first + least, rest - least,
                                     dc_media_least_cost(media));
}

static bool divide(scan *s, dc_error *err)
{
    for (size_t first = 0, count; first < s->measures.count; first += count) {
        count = frames_for_job(s->media, first);
        if (!DC_PUSH(&s->stretches, (stretch){s, first, count, .awaited = 2, .holders = 1}))
            return dc_fail_memory(err);
    }
    for (size_t i = 1; i < s->stretches.count; i++) {
        stretch *before = &s->stretches.at[i - 1], *after = before + 1;
        before->after = after;
        after->before = before;
        before->holders++;
        after->holders++;
    }
    return true;
}

static bool scan_indexed(dc_job *job, scan *s, const dc_window *window, dc_error *err)
{
    dc_media *media = s->media;
    int64_t end;

    dc_window_frames(window, media->timeline, &s->first, &end);
    if (end <= s->first)
        return true;
    size_t count = (size_t)(end - s->first);
    if (!DC_RESERVE(&media->frames, count) || !DC_RESERVE(&s->measures, count))
        return dc_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        media->frames.at[i] = s->first + (int64_t)i;
    media->frames.count = s->measures.count = count;
    if (!dc_media_frame_first(media, media->frames.at, count, err))
        return dc_media_fail(job, media, 0, err);
    if (!divide(s, err))
        return false;
    s->holders += (int)s->stretches.count;
    for (size_t i = 0; i < s->stretches.count; i++)
        dc_job_spawn(job, stretch_job, &s->stretches.at[i]);
    return true;
}

bool dc_measure_footage(dc_job *job, dc_media *media, dc_window window, dc_footage_consumer *consume,
                        dc_error *err)
{
    const dc_selection selection = {.window = window};

    if (!dc_media_prepare(media, &selection, err))
        return dc_media_fail(job, media, 0, err);
    scan *s = dc_alloc(sizeof *s, err);
    if (!s)
        return false;
    *s = (scan){.holders = 1, .media = dc_media_hold(media), .consume = consume};
    bool ok = media->timeline->complete ? scan_indexed(job, s, &window, err)
                                        : scan_streamed(job, s, &selection, err);
    if (!ok)
        s->failed = true;
    release_scan(job, s);
    return ok;
}
