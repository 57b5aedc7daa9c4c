#include "job/vpts.h"

#include "base/text.h"
#include "field/times.h"
#include "job/film.h"

#define HEADING "index\tpts\tseconds\tduration\tkeyframe\n"
#define ROW_BYTES 48 /* about */

const char *const dc_vpts_format_names[] = {"table", "tensor", NULL};

static void put_row(dc_buffer *out, const dc_timeline *timeline, int64_t index)
{
    const dc_frame_time *time = &timeline->frames.at[index];
    dc_buffer_put_int(out, index);
    dc_buffer_putc(out, '\t');
    dc_buffer_put_int(out, time->pts);
    dc_buffer_putc(out, '\t');
    dc_put_seconds(out, time->ticks, timeline->timebase);
    dc_buffer_putc(out, '\t');
    dc_put_seconds(out, dc_timeline_ticks(timeline, index + 1) - time->ticks, timeline->timebase);
    dc_buffer_puts(out, time->key ? "\t1\n" : "\t0\n");
}

static void put_table(dc_item *item, const dc_film *film)
{
    const dc_task *task = film->task;
    dc_buffer name = {0};

    item->heading = task->run->inputs.several ? "file\t" HEADING : HEADING;
    if (task->run->inputs.several) {
        dc_put_cell(&name, task->input->key);
        dc_buffer_putc(&name, '\t');
    }
    for (size_t i = 0; i < film->frames.count; i++) {
        dc_buffer_append(&item->bytes, name.data, name.size);
        put_row(&item->bytes, film->timeline, film->frames.at[i]);
    }
    item->bytes.failed |= name.failed;
    dc_buffer_free(&name);
}

static bool emit_times(dc_job *job, dc_film *film, const dc_vpts_options *options, dc_error *err)
{
    bool table = options->format == DC_VPTS_TABLE;

    for (int64_t i = 0; i < dc_timeline_count(film->timeline); i++)
        if ((film->timeline->frames.at[i].key || !options->keyframes) && !DC_PUSH(&film->frames, i))
            return dc_fail_memory(err);
    size_t bytes = film->frames.count * (table ? ROW_BYTES : DC_TIME_BYTES);
    if (!dc_task_reserve(job, film->task, bytes, err))
        return false;
    dc_item *item = table ? dc_task_item(film->task, DC_ITEM_BYTES, err) : dc_task_record(film->task, err);
    if (!item)
        return false;
    if (table)
        put_table(item, film);
    else
        dc_add_frame_times(&item->record, "video", film->timeline, film->frames.at,
                           DC_SHAPE((int64_t)film->frames.count));
    return dc_task_emit(job, item, bytes, true, err);
}

static bool list_times(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vpts_options *options = context;
    dc_film *film = dc_film_open(job, task, options->stream, NULL, DC_ANY_ORDER, err);
    if (!film)
        return false;
    bool ok = dc_video_index(film->video, err) && emit_times(job, film, options, err);
    dc_film_release(film);
    return ok;
}

dc_tally dc_vpts(const dc_run_options *run, const dc_vpts_options *options, const dc_reporter *reporter)
{
    return dc_run_tool(run, &(dc_tool){.files = &dc_video_files, .work = list_times, .options = options},
                       reporter);
}
