#include "extract/gather.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    dc_media *media;
    size_t count, record;
    bool alone; /* no other part is being decoded, so other workers are free to convert */
    dc_target *targets;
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

static bool fill(dc_job *job, const part *p, dc_error *err)
{
    dc_media *media = p->media;
    dc_reader *reader = dc_video_borrow_reader(media->video, err);
    bool ok = reader != NULL;

    for (size_t i = 0; ok && i < p->count; i++) {
        const dc_frame *frame = dc_task_alive(job, media->task, err)
                                    ? dc_reader_get(reader, p->frames[i], p->frames + i, p->count - i, err)
                                    : NULL;
        ok = frame && (p->alone ? dc_media_convert_aside(job, media, frame, p->targets[i], err)
                                : dc_media_convert(job, media, frame, p->targets[i], err));
    }
    dc_video_return_reader(media->video, reader);
    return ok;
}

static void fill_job(dc_job *job, void *argument)
{
    part *p = argument;
    dc_error err;
    if (!dc_task_alive(job, p->media->task, &err) || !fill(job, p, &err))
        dc_media_fail(job, p->media, p->record, &err);
    dc_media_release(p->media);
    free(p);
}

/* Where the part that starts at `first` ends. */
static size_t end_of_part(const dc_media *media, const dc_want *wants, size_t first, size_t count)
{
    size_t least = dc_media_least_cost(media), cost = 0;
    for (size_t i = first + 1; media->task->run->workers > 1 && i < count; i++) {
        int64_t before = wants[i - 1].frame;
        if (dc_video_start_of(media->video, wants[i].frame) > dc_video_start_of(media->video, before) &&
            (cost += dc_media_cost(media, before)) >= least)
            return i;
    }
    return count;
}

static part *make_part(dc_media *media, const dc_want *wants, size_t count, bool alone, dc_error *err)
{
    part *p = malloc(sizeof *p + count * (sizeof *p->frames + sizeof *p->targets));
    if (!p) {
        dc_error_memory(err);
        return NULL;
    }
    *p = (part){dc_media_hold(media), count, 0, alone, (dc_target *)(p->frames + count)};
    for (size_t i = 0; i < count; i++) {
        p->frames[i] = wants[i].frame;
        p->targets[i] = wants[i].target;
    }
    return p;
}

bool dc_gather_here(dc_job *job, dc_media *media, const dc_slots *slots, dc_error *err)
{
    size_t count = media->frames.count;
    dc_want *wants = calloc(count, sizeof *wants);

    if (!wants)
        return dc_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        wants[i] = (dc_want){media->frames.at[i], dc_slot(slots, i)};
    qsort(wants, count, sizeof *wants, by_frame);
    part *p = make_part(media, wants, count, false, err);
    bool ok = p && fill(job, p, err);
    if (p)
        dc_media_release(media);
    free(p);
    free(wants);
    return ok;
}

bool dc_gather(dc_job *job, dc_media *media, size_t record, dc_want *wants, size_t count, dc_error *err)
{
    qsort(wants, count, sizeof *wants, by_frame);
    for (size_t first = 0, end; first < count && dc_task_alive(job, media->task, err); first = end) {
        end = end_of_part(media, wants, first, count);
        bool everything = end - first == media->frames.count;
        part *p =
            make_part(media, wants + first, end - first, everything && !dc_task_is_crowded(media->task), err);
        if (!p)
            return false;
        p->record = record;
        if (everything)
            fill_job(job, p);
        else
            dc_job_spawn(job, fill_job, p);
    }
    return dc_task_alive(job, media->task, err);
}
