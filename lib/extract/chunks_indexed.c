/* vread on an indexed video. Its records are divided into stretches, each of which is made in one of three
 * ways:
 *
 *  - Records that are small for the decoding they take go to a job of their own, from keyframe to keyframe.
 *  - Large ones would fill the memory before that job's turn came. Their job takes memory record by record,
 *    gets as far ahead as the pool allows, and has other workers convert.
 *  - Records whose frames are out of order, or spread over many keyframes, are gathered. */
#include <stdlib.h>

#include "extract/chunks.h"
#include "extract/gather.h"
#include "extract/visitor.h"

#define MOST_PICKS ((size_t)1 << 27)
#define JOINED_BYTES (64 * DC_MIB) /* of records that share a job without having to */
#define SMALL_BYTES DC_MIB         /* of output for each frame decoded */
#define FEW_RECORDS 2

typedef struct {
    dc_item *item;
    const dc_slots *slots;
} unfilled;

/* Record r holds video->frames from bounds[r] to bounds[r + 1]. */
typedef struct {
    dc_media *media;
    const size_t *bounds;
    size_t records;
    size_t first;           /* the number of its first record among the video's */
    bool spawned, reserved; /* it has a job of its own; that has reserved all its records at once */
    unfilled *made; /* its records, if they have been made ahead, with their audio; each is taken in turn */
} stretch;

typedef DC_VECTOR(size_t) size_list;

static size_t frames_in(const stretch *s)
{
    return s->bounds[s->records] - s->bounds[0];
}

static dc_shape shape_of(const stretch *s, size_t r)
{
    return *DC_SHAPE((int64_t)(s->bounds[r + 1] - s->bounds[r]));
}

static dc_item *make_record(dc_job *job, const stretch *s, size_t r, const dc_slots **slots, dc_error *err)
{
    const dc_media *media = s->media;
    dc_shape shape = shape_of(s, r);
    dc_item *item = dc_media_record(job, media, media->frames.at + s->bounds[r], &shape, slots, err);
    if (item)
        item->progress = (float)s->bounds[r + 1] / (float)media->frames.count;
    return item;
}

static size_t record_bytes(const stretch *s, size_t r)
{
    dc_shape shape = shape_of(s, r);
    return dc_media_record_bytes(s->media, s->media->frames.at + s->bounds[r], &shape);
}

/* What it takes in memory. */
static size_t record_weight(const stretch *s, size_t r)
{
    size_t bytes = record_bytes(s, r);
    return DC_MAX(bytes, DC_LEAST_RESULT);
}

/* The same for the first few records together, leaving out any audio. */
static size_t rough_weight(const stretch *s, size_t records)
{
    return DC_MAX((s->bounds[records] - s->bounds[0]) * s->media->frame_bytes, records * DC_LEAST_RESULT);
}

static size_t all_bytes(const stretch *s)
{
    size_t bytes = 0;
    for (size_t r = 0; r < s->records; r++)
        bytes = dc_add(bytes, record_weight(s, r));
    return bytes;
}

typedef struct {
    dc_visitor visitor;
    const stretch *stretch;
    dc_destination to;
} filler;

static bool fill_slot(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    filler *f = (filler *)v;
    dc_destination to = {f->to.slots, .number = f->to.number++};

    return (f->stretch->reserved ? dc_media_convert : dc_media_convert_aside)(v->job, v->media, frame, to,
                                                                              err);
}

static bool decode_record(dc_job *job, filler *f, size_t r, dc_error *err)
{
    const stretch *s = f->stretch;
    dc_media *media = s->media;
    size_t first = s->bounds[r], horizon = s->spawned ? s->bounds[s->records] : media->frames.count;
    unfilled made = {0};

    if (s->made) {
        made = s->made[r];
        s->made[r].item = NULL;
    } else if (s->reserved || dc_task_reserve(job, media->task, record_weight(s, r), err)) {
        made.item = make_record(job, s, r, &made.slots, err);
    }
    if (!made.item)
        return false;
    f->to = (dc_destination){.slots = made.slots};
    if (dc_visit_indexed(&f->visitor, media->frames.at + first, s->bounds[r + 1] - first, horizon - first,
                         err))
        return dc_task_emit(job, made.item, record_weight(s, r), true, err);
    made.item->kind = DC_ITEM_SPENT;
    dc_job_emit(job, &made.item->link, record_weight(s, r));
    return dc_media_fail(job, media, s->first + r, err);
}

static bool decode_in_order(dc_job *job, const stretch *s, dc_error *err)
{
    filler f = {{job, s->media, .consume = fill_slot}, .stretch = s};
    size_t r = 0;

    while (r < s->records && decode_record(job, &f, r, err))
        r++;
    dc_visitor_end(&f.visitor);
    return r == s->records;
}

/* All its records are reserved at once, so that they count as one among those in flight. */
static bool decode_alone(dc_job *job, const stretch *s, dc_error *err)
{
    return dc_task_reserve(job, s->media->task, all_bytes(s), err) && decode_in_order(job, s, err);
}

static void discard_made(const stretch *s)
{
    for (size_t r = 0; s->made && r < s->records; r++)
        dc_task_discard(s->media->task, s->made[r].item);
    free(s->made);
}

static void stretch_job(dc_job *job, void *argument)
{
    stretch *s = argument;
    dc_error err;

    if (!s->reserved)
        dc_job_run_ahead(job);
    if (!(s->reserved && !s->made ? decode_alone : decode_in_order)(job, s, &err))
        dc_task_report(job, s->media->task, DC_ITEM_FAILURE, &err);
    discard_made(s);
    dc_media_release(s->media);
    free(s);
}

static bool spawn_stretch(dc_job *job, const stretch *s, size_t cost, dc_error *err)
{
    stretch *copy = malloc(sizeof *copy + (s->records + 1) * sizeof(size_t));
    if (!copy)
        return dc_fail_memory(err);
    size_t *bounds = (size_t *)(copy + 1);
    for (size_t r = 0; r <= s->records; r++)
        bounds[r] = s->bounds[r];
    *copy = (stretch){dc_media_hold(s->media), bounds, s->records, s->first, true, s->reserved, s->made};
    dc_job_spawn_costing(job, cost, stretch_job, copy);
    return true;
}

/* Returns how many could be made. */
static size_t make_records(dc_job *job, const stretch *s, unfilled *made, dc_error *err)
{
    size_t r = 0;

    while (r < s->records && (made[r].item = make_record(job, s, r, &made[r].slots, err)))
        r++;
    return r;
}

/* Only this job may read the audio, so it makes the records, and holds their memory until they have left. */
static bool spawn_with_audio(dc_job *job, stretch s, size_t cost, dc_error *err)
{
    dc_task *task = s.media->task;
    size_t wanted = s.records, bytes = all_bytes(&s);
    dc_item *holder = dc_task_reserve(job, task, bytes, err) ? dc_task_item(task, DC_ITEM_SPENT, err) : NULL;

    if (!holder)
        return false;
    s.made = dc_alloc(wanted * sizeof *s.made, err);
    s.records = s.made ? make_records(job, &s, s.made, err) : 0;
    bool ok = s.records == wanted;
    if (!s.records || !spawn_stretch(job, &s, cost, err)) {
        discard_made(&s);
        ok = false;
    }
    dc_job_emit(job, &holder->link, bytes);
    return ok;
}

/* If a record cannot be made, those before it still come out, as they would from any other way of dividing
 * the work. */
static bool gather_stretch(dc_job *job, const stretch *s, dc_error *err)
{
    dc_media *media = s->media;
    dc_want *wants = dc_alloc(frames_in(s) * sizeof *wants, err);
    unfilled *made = wants ? dc_alloc(s->records * sizeof *made, err) : NULL;
    bool ok = made && dc_task_reserve(job, media->task, all_bytes(s), err);
    dc_error unmade;
    size_t count = ok ? make_records(job, s, made, &unmade) : 0;

    for (size_t r = 0; r < count; r++)
        for (size_t i = s->bounds[r]; i < s->bounds[r + 1]; i++)
            wants[i - s->bounds[0]] =
                (dc_want){media->frames.at[i], {made[r].slots, .number = i - s->bounds[r]}};
    ok = ok && dc_gather(job, media, s->first, wants, s->bounds[count] - s->bounds[0], err);
    for (size_t r = 0; r < count; r++)
        ok = dc_task_emit(job, made[r].item, record_weight(s, r), ok, err);
    if (ok && count < s->records) {
        *err = unmade;
        ok = false;
    }
    free(made);
    free(wants);
    return ok;
}

static int64_t start_of(const dc_media *media, size_t pick)
{
    return dc_video_start_of(media->video, media->frames.at[pick]);
}

/* How many keyframes the picks from `first` to `end` start from, and what decoding them costs. */
static size_t count_starts(const dc_media *media, size_t first, size_t end, size_t *cost)
{
    size_t starts = 0;
    for (size_t i = first; i < end; i++) {
        if (i + 1 == end || start_of(media, i + 1) != start_of(media, i)) {
            starts++;
            *cost += dc_media_cost(media, media->frames.at[i]);
        }
    }
    return starts;
}

static bool is_small(const stretch *s, size_t cost)
{
    const dc_media *media = s->media;
    size_t bytes = rough_weight(s, s->records);
    size_t decoded = cost / ((size_t)media->info.format.width * (size_t)media->info.format.height);
    return (s->records <= FEW_RECORDS || bytes / SMALL_BYTES < decoded) &&
           bytes <= media->task->run->options->memory / 4;
}

/* Takes records from `rest` until the next starts from a later keyframe, and on to further keyframes while
 * that is too little for a job. Returns their cost. */
static size_t take_in_order(stretch *s, size_t rest)
{
    const dc_media *media = s->media;
    size_t cost = 0, taken = 0;

    for (s->records = 1;; s->records++) {
        size_t from = s->bounds[taken], next = s->bounds[s->records], total = cost;
        if (s->records < rest && start_of(media, next) <= start_of(media, from))
            continue;
        count_starts(media, from, next, &total);
        if (taken && (!is_small(s, total) || rough_weight(s, s->records) > JOINED_BYTES)) {
            s->records = taken;
            return cost;
        }
        if (s->records == rest || total >= dc_media_least_cost(media))
            return total;
        cost = total;
        taken = s->records;
    }
}

static bool emit_in_order(dc_job *job, stretch *s, size_t rest, dc_error *err)
{
    const dc_media *media = s->media;
    const dc_run *run = media->task->run;
    size_t cost = take_in_order(s, rest);
    bool everything = frames_in(s) == media->frames.count;

    if (s->records == 1 && (everything || count_starts(media, s->bounds[0], s->bounds[1], &(size_t){0}) > 2))
        return gather_stretch(job, s, err);
    bool small = is_small(s, cost);
    bool stays_here = small ? everything && run->jobs == 1 : everything || media->audio;
    if (run->workers == 1 || stays_here)
        return decode_in_order(job, s, err);
    if (!small) /* at no cost, since only one that starts in its turn gets far */
        return spawn_stretch(job, s, 0, err);
    s->reserved = true;
    if (everything)
        return decode_alone(job, s, err);
    return media->audio ? spawn_with_audio(job, *s, cost, err) : spawn_stretch(job, s, cost, err);
}

static bool emit_out_of_order(dc_job *job, stretch *s, size_t rest, dc_error *err)
{
    for (s->records = 1; s->records < rest; s->records++)
        if (rough_weight(s, s->records + 1) > DC_MIN(JOINED_BYTES, s->media->task->run->options->memory))
            break;
    return gather_stretch(job, s, err);
}

static bool list_picks(dc_media *media, dc_picker *picker, size_list *bounds, bool *in_order, dc_error *err)
{
    dc_pick pick, last = {0};
    dc_picking state;

    *in_order = true;
    for (; (state = dc_pick_next(picker, &pick, err)) == DC_PICKED; last = pick) {
        size_t count = media->frames.count;
        if (count == MOST_PICKS)
            return dc_fail(err, DC_LIMIT, "the selection has more than %zu frames", MOST_PICKS);
        bool starts_record = !count || pick.chunk != last.chunk;
        if (starts_record && !DC_PUSH(bounds, count))
            return dc_fail_memory(err);
        if (!DC_PUSH(&media->frames, pick.frame))
            return dc_fail_memory(err);
        *in_order &= pick.frame >= last.frame;
    }
    if (!DC_PUSH(bounds, media->frames.count))
        return dc_fail_memory(err);
    return state != DC_PICK_FAILED;
}

static bool emit_records(dc_job *job, const stretch *all, bool in_order, dc_error *err)
{
    dc_media *media = all->media;

    if (!all->records)
        return true;
    if (!dc_media_frame_first(media, media->frames.at, in_order ? media->frames.count : 0, err))
        return dc_media_fail(job, media, all->first, err);
    for (size_t r = 0; r < all->records; r++)
        if (!dc_limit_record(dc_task_limits(media->task), record_bytes(all, r), err))
            return false;
    for (size_t done = all->first; done < all->records;) {
        stretch s = {media, all->bounds + done, .first = done};
        if (!dc_task_alive(job, media->task, err) ||
            !(in_order ? emit_in_order : emit_out_of_order)(job, &s, all->records - done, err))
            return false;
        done += s.records;
    }
    return true;
}

bool dc_emit_indexed(dc_job *job, dc_media *media, dc_picker *picker, size_t first, dc_error *err)
{
    size_list bounds = {0};
    bool in_order,
        ok = list_picks(media, picker, &bounds, &in_order, err) &&
             emit_records(job, &(stretch){media, bounds.at, bounds.count - 1, .first = first}, in_order, err);

    free(bounds.at);
    return ok;
}
