#include "extract/types.h"

#include <stdlib.h>

#include "extract/visitor.h"

typedef struct {
    dc_visitor visitor;
    size_t first, count;
    char *types;
    dc_error failure;
} stretch;

static bool note_type(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    const stretch *s = (stretch *)v;

    (void)err;
    s->types[s->first + v->done] = dc_frame_type(frame);
    return true;
}

static void visit(dc_job *job, void *argument)
{
    stretch *s = argument;
    dc_visitor *v = &s->visitor;

    v->job = job;
    if (dc_visit_indexed(v, v->media->frames.at + s->first, s->count, s->count, &s->failure))
        s->failure.fault = DC_OK;
    dc_visitor_end(v);
}

/* Waiting for other jobs means waiting for earlier inputs too, so one of many is not divided. */
bool dc_media_frame_types(dc_job *job, dc_media *media, char *types, dc_error *err)
{
    DC_VECTOR(stretch) stretches = {0};
    size_t all = media->frames.count;
    bool is_divided = !dc_task_is_crowded(media->task);
    bool ok = dc_media_frame_first(media, media->frames.at, all, err);

    for (size_t first = 0, count; ok && first < all; first += count) {
        count = is_divided ? dc_frames_for_job(media, media->frames.at + first, all - first,
                                               dc_media_least_cost(media))
                           : all;
        stretch s = {{job, media, .consume = note_type}, first, count, .types = types};
        ok = DC_PUSH(&stretches, s) || dc_fail_memory(err);
    }
    for (size_t i = 0; ok && i + 1 < stretches.count; i++)
        dc_job_spawn(job, visit, &stretches.at[i]);
    if (ok && stretches.count)
        visit(job, &stretches.at[stretches.count - 1]);
    if (stretches.count > 1)
        dc_job_join(job);
    for (size_t i = 0; ok && i < stretches.count; i++)
        ok = dc_check_kept(&stretches.at[i].failure, err);
    free(stretches.at);
    return ok;
}
