/* vread in one pass. A frame's duration, and whether it is "the frame at" a time, are known only once the
 * next has been decoded, so the choosing runs one frame behind the decoder. */
#include <string.h>

#include "film/chunks.h"

#define SMALL_BYTES DC_MIB
#define LUMP_BYTES                                                                                           \
    (16 * DC_MIB) /* small records are reserved together, so that a later input can run ahead */

typedef struct {
    dc_job *job;
    dc_film *film; /* its frames are those of the record being made */
    size_t credit; /* reserved and not yet used */

    /* A record of several frames grows in its item's buffer, since their number is unknown until it ends. */
    dc_item *item;
    int64_t chunk;
} stream;

static bool afford(stream *s, size_t bytes, dc_error *err)
{
    const dc_run *run = s->film->task->run;
    size_t lump =
        bytes <= SMALL_BYTES ? DC_MIN(LUMP_BYTES, run->options->memory / 4 / (size_t)run->workers) : 0;

    if (s->credit < bytes) {
        s->credit = DC_MAX(lump / bytes, 1) * bytes;
        if (!dc_task_reserve(s->job, s->film->task, s->credit, err))
            return false;
    }
    s->credit -= bytes;
    return true;
}

static bool emit_single(stream *s, const dc_frame *frame, int64_t index, dc_error *err)
{
    dc_slots slots;
    size_t bytes = DC_MAX(s->film->frame_bytes, DC_LEAST_RESULT);
    dc_item *item =
        dc_limit_record(dc_task_limits(s->film->task), s->film->frame_bytes, err) && afford(s, bytes, err)
            ? dc_film_record(s->job, s->film, &index, DC_SHAPE(1), &slots, err)
            : NULL;
    return item && dc_task_emit(s->job, item, bytes,
                                dc_film_convert_aside(s->job, s->film, frame, dc_slot(&slots, 0), err), err);
}

static bool add_to_chunk(stream *s, const dc_frame *frame, int64_t index, dc_error *err)
{
    dc_film *film = s->film;
    size_t pixel_bytes = film->frame_bytes - DC_TIME_BYTES;

    if (!dc_limit_record(dc_task_limits(film->task), dc_mul(film->frames.count + 1, film->frame_bytes),
                         err) ||
        !afford(s, film->frame_bytes, err) || (!s->item && !(s->item = dc_task_record(film->task, err))))
        return false;
    void *pixels = dc_buffer_extend(&s->item->bytes, pixel_bytes);
    if (!pixels || !DC_PUSH(&film->frames, index))
        return dc_fail_memory(err);
    return dc_film_convert(s->job, film, frame,
                           (dc_target){pixels, pixel_bytes / (size_t)film->geometry.channels}, err);
}

static bool end_chunk(stream *s, dc_error *err)
{
    dc_film *film = s->film;
    dc_item *item = s->item;
    size_t count = film->frames.count;
    bool in_place = film->pixels.layout != DC_CTHW;
    dc_slots slots;

    if (!item)
        return true;
    s->item = NULL;
    film->frames.count = 0;
    bool ok = dc_add_pixels(&item->record, "video", DC_SHAPE((int64_t)count), &film->pixels, &film->geometry,
                            in_place ? item->bytes.data : NULL, &slots, err);
    for (size_t plane = 0; ok && !in_place && plane < count * slots.channels; plane++) {
        dc_target target = dc_slot(&slots, plane / slots.channels);
        memcpy((uint8_t *)target.data + plane % slots.channels * target.channel_bytes,
               item->bytes.data + plane * slots.plane_bytes, slots.plane_bytes);
    }
    dc_film_add_times(film, &item->record, "video", film->frames.at, DC_SHAPE((int64_t)count));
    dc_mark_salvaged(&item->record, &film->damage);
    size_t bytes = count * film->frame_bytes, weight = DC_MAX(bytes, DC_LEAST_RESULT);
    ok = ok && (weight == bytes || afford(s, weight - bytes, err));
    return dc_task_emit(s->job, item, weight, ok, err);
}

static bool take(stream *s, const dc_chunking *chunking, const dc_pick *pick, const dc_frame *frame,
                 dc_error *err)
{
    if (chunking->frames == 1)
        return emit_single(s, frame, pick->frame, err);
    if ((pick->chunk != s->chunk && !end_chunk(s, err)) || !add_to_chunk(s, frame, pick->frame, err))
        return false;
    s->chunk = pick->chunk;
    return (int64_t)s->film->frames.count != chunking->frames || end_chunk(s, err);
}

bool dc_emit_streamed(dc_job *job, dc_film *film, dc_picker *picker, dc_error *err)
{
    stream s = {.job = job, .film = film};
    dc_frame *behind = NULL;
    dc_picking state = DC_PICK_LATER;
    bool ok = true;

    while (ok && state == DC_PICK_LATER) {
        const dc_frame *frame;
        dc_pick pick;
        ok = dc_task_alive(job, film->task, err) && dc_video_stream(film->video, &frame, err) &&
             (film->framed || dc_film_frame(film, frame, err));
        while (ok && (state = dc_pick_next(picker, &pick, err)) == DC_PICKED)
            ok = take(&s, &picker->selection->chunk, &pick, behind, err);
        dc_frame_free(behind);
        behind = ok && frame ? dc_frame_keep(frame) : NULL;
        ok = ok && (behind || !frame || dc_fail_memory(err));
    }
    dc_frame_free(behind);
    ok = ok && state == DC_PICKS_OVER && end_chunk(&s, err);
    dc_task_discard(film->task, s.item);
    return ok;
}
