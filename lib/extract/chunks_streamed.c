/* vread in one pass. A frame's duration, and whether it is "the frame at" a time, are known only once the
 * next has been decoded, so the choosing runs one frame behind the decoder. */
#include <string.h>

#include "extract/chunks.h"

#define SMALL_BYTES DC_MIB
#define LUMP_BYTES                                                                                           \
    (16 * DC_MIB) /* small records are reserved together, so that a later input can run ahead */

typedef struct {
    dc_job *job;
    dc_media *media; /* its frames are those of the record being made */
    size_t credit;   /* reserved and not yet used */

    /* A record of several frames grows in its item's buffer, since their number is unknown until it ends. */
    dc_item *item;
    int64_t chunk;
} stream;

static bool afford(stream *s, size_t bytes, dc_error *err)
{
    const dc_run *run = s->media->task->run;
    size_t lump =
        bytes <= SMALL_BYTES ? DC_MIN(LUMP_BYTES, run->options->memory / 4 / (size_t)run->workers) : 0;

    if (s->credit < bytes) {
        s->credit = DC_MAX(lump / bytes, 1) * bytes;
        if (!dc_task_reserve(s->job, s->media->task, s->credit, err))
            return false;
    }
    s->credit -= bytes;
    return true;
}

static bool emit_single(stream *s, const dc_frame *frame, int64_t index, dc_error *err)
{
    dc_slots slots;
    size_t bytes = DC_MAX(s->media->frame_bytes, DC_LEAST_RESULT);
    dc_item *item =
        dc_limit_record(dc_task_limits(s->media->task), s->media->frame_bytes, err) && afford(s, bytes, err)
            ? dc_media_record(s->job, s->media, &index, DC_SHAPE(1), &slots, err)
            : NULL;
    return item &&
           dc_task_emit(s->job, item, bytes,
                        dc_media_convert_aside(s->job, s->media, frame, dc_slot(&slots, 0), err), err);
}

static bool add_to_chunk(stream *s, const dc_frame *frame, int64_t index, dc_error *err)
{
    dc_media *media = s->media;
    size_t pixel_bytes = media->frame_bytes - DC_TIME_BYTES;

    if (!dc_limit_record(dc_task_limits(media->task), dc_mul(media->frames.count + 1, media->frame_bytes),
                         err) ||
        !afford(s, media->frame_bytes, err) || (!s->item && !(s->item = dc_task_record(media->task, err))))
        return false;
    void *pixels = dc_buffer_extend(&s->item->bytes, pixel_bytes);
    if (!pixels || !DC_PUSH(&media->frames, index))
        return dc_fail_memory(err);
    return dc_media_convert(s->job, media, frame,
                            (dc_target){pixels, pixel_bytes / (size_t)media->geometry.channels}, err);
}

static bool end_chunk(stream *s, dc_error *err)
{
    dc_media *media = s->media;
    dc_item *item = s->item;
    size_t count = media->frames.count;
    bool in_place = media->pixels.layout != DC_CTHW;
    dc_slots slots;

    if (!item)
        return true;
    s->item = NULL;
    media->frames.count = 0;
    bool ok = dc_add_pixels(&item->record, "video", DC_SHAPE((int64_t)count), &media->pixels,
                            &media->geometry, in_place ? item->bytes.data : NULL, &slots, err);
    for (size_t plane = 0; ok && !in_place && plane < count * slots.channels; plane++) {
        dc_target target = dc_slot(&slots, plane / slots.channels);
        memcpy((uint8_t *)target.data + plane % slots.channels * target.channel_bytes,
               item->bytes.data + plane * slots.plane_bytes, slots.plane_bytes);
    }
    dc_media_add_times(media, &item->record, "video", media->frames.at, DC_SHAPE((int64_t)count));
    dc_mark_salvaged(&item->record, &media->damage);
    size_t bytes = count * media->frame_bytes, weight = DC_MAX(bytes, DC_LEAST_RESULT);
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
    return (int64_t)s->media->frames.count != chunking->frames || end_chunk(s, err);
}

bool dc_emit_streamed(dc_job *job, dc_media *media, dc_picker *picker, dc_error *err)
{
    stream s = {.job = job, .media = media};
    dc_frame *behind = NULL;
    dc_picking state = DC_PICK_LATER;
    bool ok = true;

    while (ok && state == DC_PICK_LATER) {
        const dc_frame *frame;
        dc_pick pick;
        ok = dc_task_alive(job, media->task, err) && dc_video_stream(media->video, &frame, err) &&
             (media->framed || dc_media_frame(media, frame, err));
        while (ok && (state = dc_pick_next(picker, &pick, err)) == DC_PICKED)
            ok = take(&s, &picker->selection->chunk, &pick, behind, err);
        dc_frame_free(behind);
        behind = ok && frame ? dc_frame_keep(frame) : NULL;
        ok = ok && (behind || !frame || dc_fail_memory(err));
    }
    dc_frame_free(behind);
    ok = ok && state == DC_PICKS_OVER && end_chunk(&s, err);
    dc_task_discard(media->task, s.item);
    return ok;
}
