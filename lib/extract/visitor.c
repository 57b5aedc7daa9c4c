#include "extract/visitor.h"

static bool hand_over(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    if (!v->consume(v, frame, err))
        return false;
    v->done++;
    return true;
}

bool dc_visit_indexed(dc_visitor *v, const int64_t *frames, size_t count, size_t horizon, dc_error *err)
{
    if (count && !v->reader && !(v->reader = dc_video_borrow_reader(v->media->video, *frames, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!dc_task_alive(v->job, v->media->task, err))
            return false;
        v->pick.frame = frames[i];
        const dc_frame *frame = dc_reader_get(v->reader, frames[i], frames + i, horizon - i, err);
        if (!frame || !hand_over(v, frame, err))
            return false;
    }
    return true;
}

void dc_visitor_end(dc_visitor *v)
{
    dc_video_return_reader(v->media->video, v->reader);
    v->reader = NULL;
}

static bool decode_next(dc_visitor *v, const dc_frame **frame, dc_error *err)
{
    if (!dc_task_alive(v->job, v->media->task, err) || !dc_video_stream(v->media->video, frame, err))
        return false;
    return v->media->framed || dc_media_frame(v->media, *frame, err);
}

static bool visit_all(dc_visitor *v, dc_error *err)
{
    for (const dc_frame *frame; decode_next(v, &frame, err); v->pick.frame++) {
        if (!frame)
            return true;
        if (!hand_over(v, frame, err))
            break;
    }
    return false;
}

/* A frame's duration, and whether it is "the frame at" a time, are known only once the next has been decoded,
 * so the choosing runs one frame behind the decoder. */
static dc_picking step(dc_visitor *v, dc_picker *picker, dc_frame **behind, dc_error *err)
{
    const dc_frame *frame;
    dc_picking state;

    if (!decode_next(v, &frame, err))
        return DC_PICK_FAILED;
    while ((state = dc_pick_next(picker, &v->pick, err)) == DC_PICKED)
        if (!hand_over(v, *behind, err))
            return DC_PICK_FAILED;
    dc_frame_free(*behind);
    *behind = frame ? dc_frame_keep(frame) : NULL;
    if (*behind || !frame)
        return state;
    dc_error_memory(err);
    return DC_PICK_FAILED;
}

bool dc_visit_streamed(dc_visitor *v, dc_picker *picker, dc_error *err)
{
    dc_frame *behind = NULL;
    dc_picking state = DC_PICK_LATER;

    if (!picker)
        return visit_all(v, err);
    while (state == DC_PICK_LATER)
        state = step(v, picker, &behind, err);
    dc_frame_free(behind);
    return state == DC_PICKS_OVER;
}

size_t dc_frames_for_job(const dc_media *media, const int64_t *frames, size_t count, size_t least_cost)
{
    for (size_t i = 1, cost = 0; i < count; i++) {
        if (dc_video_start_of(media->video, frames[i]) <= dc_video_start_of(media->video, frames[i - 1]))
            continue;
        cost += dc_media_cost(media, frames[i - 1]);
        if (cost >= least_cost)
            return i;
    }
    return count;
}
