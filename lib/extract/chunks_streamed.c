/* vread in one pass. */
#include <stdlib.h>
#include <string.h>

#include "extract/chunks.h"
#include "extract/visitor.h"

#define SMALL_BYTES DC_MIB
#define LUMP_BYTES                                                                                           \
    (16 * DC_MIB) /* small records are reserved together, so that a later input can run ahead */

/* The media's frames are those of the record being made. */
typedef struct {
    dc_visitor visitor;
    int64_t chunk_frames;
    size_t credit; /* reserved and not yet used */
    /* A record of several frames grows in its item's buffer, since their number is unknown until it ends. */
    dc_item *item;
    int64_t chunk;
    DC_VECTOR(dc_slots) staged; /* one frame's views, in that buffer */
} stream;

static bool afford(stream *s, size_t bytes, dc_error *err)
{
    dc_task *task = s->visitor.media->task;
    size_t lump = bytes <= SMALL_BYTES
                      ? DC_MIN(LUMP_BYTES, task->run->options->memory / 4 / (size_t)task->run->workers)
                      : 0;

    if (s->credit < bytes) {
        s->credit = DC_MAX(lump / bytes, 1) * bytes;
        if (!dc_task_reserve(s->visitor.job, task, s->credit, err))
            return false;
    }
    s->credit -= bytes;
    return true;
}

static bool emit_single(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    size_t bytes = DC_MAX(v->media->frame_bytes, DC_LEAST_RESULT);
    dc_destination to = {0};

    if (!dc_limit_record(dc_task_limits(v->media->task), v->media->frame_bytes, err) ||
        !afford((stream *)v, bytes, err))
        return false;
    dc_item *item = dc_media_record(v->job, v->media, &v->pick.frame, DC_SHAPE(1), &to.slots, err);
    return item &&
           dc_task_emit(v->job, item, bytes, dc_media_convert_aside(v->job, v->media, frame, to, err), err);
}

static bool stage_frame(stream *s, const dc_frame *frame, dc_error *err)
{
    dc_media *media = s->visitor.media;

    if (!dc_limit_record(dc_task_limits(media->task), dc_mul(media->frames.count + 1, media->frame_bytes),
                         err) ||
        !afford(s, media->frame_bytes, err))
        return false;
    if (!s->item && !(s->item = dc_task_record(media->task, err)))
        return false;
    uint8_t *pixels = dc_buffer_extend(&s->item->bytes, dc_views_bytes(&media->views));
    if (!pixels || !DC_PUSH(&media->frames, s->visitor.pick.frame) ||
        !DC_RESERVE(&s->staged, media->views.count))
        return dc_fail_memory(err);
    for (size_t i = 0; i < media->views.count; i++) {
        s->staged.at[i] = dc_view_slots(&media->views.at[i], pixels);
        pixels += s->staged.at[i].channels * s->staged.at[i].plane_bytes;
    }
    return dc_media_convert(s->visitor.job, media, frame, (dc_destination){.slots = s->staged.at}, err);
}

static void unstage(const uint8_t *staged, size_t frames, const dc_slots *slots, size_t views)
{
    for (size_t frame = 0; frame < frames; frame++) {
        for (const dc_slots *view = slots; view < slots + views; view++) {
            dc_target target = dc_slot(view, frame);
            for (size_t c = 0; c < view->channels; c++, staged += view->plane_bytes)
                memcpy((uint8_t *)target.data + c * target.channel_bytes, staged, view->plane_bytes);
        }
    }
}

static bool end_chunk(stream *s, dc_error *err)
{
    dc_media *media = s->visitor.media;
    dc_item *item = s->item;
    size_t count = media->frames.count, bytes = count * media->frame_bytes,
           weight = DC_MAX(bytes, DC_LEAST_RESULT);

    if (!item)
        return true;
    s->item = NULL;
    media->frames.count = 0;
    bool in_place = media->views.count == 1 && media->views.at->options.layout != DC_CTHW;
    const dc_slots *slots = dc_views_add(&media->views, &item->record, "video", DC_SHAPE((int64_t)count),
                                         in_place ? item->bytes.data : NULL, err);
    if (slots && !in_place)
        unstage(item->bytes.data, count, slots, media->views.count);
    dc_media_add_times(media, &item->record, "video", media->frames.at, DC_SHAPE((int64_t)count));
    dc_mark_salvaged(&item->record, &media->damage);
    return dc_task_emit(s->visitor.job, item, weight, slots && afford(s, weight - bytes, err), err);
}

static bool add_to_chunk(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    stream *s = (stream *)v;

    if (v->pick.chunk != s->chunk && !end_chunk(s, err))
        return false;
    s->chunk = v->pick.chunk;
    if (!stage_frame(s, frame, err))
        return false;
    return (int64_t)v->media->frames.count != s->chunk_frames || end_chunk(s, err);
}

bool dc_emit_streamed(dc_job *job, dc_media *media, dc_picker *picker, dc_error *err)
{
    int64_t frames = picker->selection->chunk.frames;
    stream s = {{job, media, .consume = frames == 1 ? emit_single : add_to_chunk}, .chunk_frames = frames};
    bool ok = dc_visit_streamed(&s.visitor, picker, err) && end_chunk(&s, err);

    dc_task_discard(media->task, s.item);
    free(s.staged.at);
    return ok;
}
