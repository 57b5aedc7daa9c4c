#include "extract/gather.h"

#include <stdlib.h>
#include <string.h>

#include "extract/visitor.h"

typedef struct {
    dc_visitor visitor;
    size_t count, record;
    bool alone; /* no other part is being decoded, so other workers are free to convert */
    dc_destination *places;
    int64_t frames[];
} part;

static int by_frame(const void *a, const void *b) /* of a dc_want, or of a bare frame number */
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

bool dc_gather_begin(dc_media *media, dc_error *err)
{
    size_t count = media->frames.count;
    int64_t *sorted = malloc(count * sizeof *sorted);

    if (!sorted)
        return dc_fail_memory(err);
    qsort(memcpy(sorted, media->frames.at, count * sizeof *sorted), count, sizeof *sorted, by_frame);
    bool ok = dc_media_frame_first(media, sorted, count, err);
    free(sorted);
    return ok;
}

static bool place_frame(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    const part *p = (part *)v;
    return (p->alone ? dc_media_convert_aside : dc_media_convert)(v->job, v->media, frame, p->places[v->done],
                                                                  err);
}

static bool fill(dc_job *job, part *p, dc_error *err)
{
    p->visitor.job = job;
    bool ok = dc_visit_indexed(&p->visitor, p->frames, p->count, p->count, err);
    dc_visitor_end(&p->visitor);
    return ok;
}

static void fill_job(dc_job *job, void *argument)
{
    part *p = argument;
    dc_media *media = p->visitor.media;
    dc_error err;

    if (!dc_task_alive(job, media->task, &err) || !fill(job, p, &err))
        dc_media_fail(job, media, p->record, &err);
    dc_media_release(media);
    free(p);
}

static part *make_part(dc_media *media, const dc_want *wants, size_t count, dc_error *err)
{
    part *p = dc_alloc(sizeof *p + count * (sizeof *p->frames + sizeof *p->places), err);

    if (!p)
        return NULL;
    *p = (part){
        {.media = media, .consume = place_frame}, count, .places = (dc_destination *)(p->frames + count)};
    for (size_t i = 0; i < count; i++) {
        p->frames[i] = wants[i].frame;
        p->places[i] = wants[i].to;
    }
    return p;
}

static bool share_out(dc_job *job, const part *all, const dc_want *wants, size_t record, dc_error *err)
{
    dc_media *media = all->visitor.media;
    size_t least = media->task->run->workers > 1 ? dc_media_least_cost(media) : SIZE_MAX;

    for (size_t first = 0, count; dc_task_alive(job, media->task, err); first += count) {
        if (first == all->count)
            return true;
        count = dc_frames_for_job(media, all->frames + first, all->count - first, least);
        part *p = make_part(media, wants + first, count, err);
        if (!p)
            break;
        dc_media_hold(media);
        p->record = record;
        if (count < media->frames.count) {
            dc_job_spawn(job, fill_job, p);
        } else {
            p->alone = !dc_task_is_crowded(media->task);
            fill_job(job, p);
        }
    }
    return false;
}

static bool gather(dc_job *job, dc_media *media, size_t record, dc_want *wants, size_t count, bool here,
                   dc_error *err)
{
    qsort(wants, count, sizeof *wants, by_frame);
    part *all = make_part(media, wants, count, err);
    bool ok = all && (here ? fill(job, all, err) : share_out(job, all, wants, record, err));
    free(all);
    return ok;
}

bool dc_gather(dc_job *job, dc_media *media, size_t record, dc_want *wants, size_t count, dc_error *err)
{
    return gather(job, media, record, wants, count, false, err);
}

bool dc_gather_all(dc_job *job, dc_media *media, const dc_slots *slots, bool here, dc_error *err)
{
    dc_want *wants = calloc(media->frames.count, sizeof *wants);

    if (!wants)
        return dc_fail_memory(err);
    size_t each = media->frames.count / (size_t)dc_media_clip_sets(media);
    for (size_t i = 0; i < media->frames.count; i++)
        wants[i] =
            (dc_want){media->frames.at[i], {slots, i % each, media->clip_sets ? (int)(i / each) + 1 : 0}};
    bool ok = gather(job, media, 0, wants, media->frames.count, here, err);
    free(wants);
    return ok;
}
