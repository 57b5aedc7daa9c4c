#include "job/vread.h"

#include "job/chunks.h"

#define HEAD_SECONDS 10 /* decoding this much is quicker than scanning a large file */

static void warn(dc_job *job, const dc_film *film, const dc_picker *picker)
{
    const dc_timeline *timeline = film->timeline;
    double length = dc_ratio_value(dc_timeline_seconds(timeline, dc_timeline_count(timeline)));
    dc_error note;

    if (picker->past_end)
        dc_error_set(&note, DC_INVALID, "a time after its end (%g s) gave its last frame", length);
    else if (!picker->count && timeline->complete)
        dc_error_set(&note, DC_INVALID, "no frame is selected; it lasts %g s, frames 0 to %zu", length,
                     timeline->frames.count - 1);
    else if (!picker->count)
        dc_error_set(&note, DC_INVALID, "no frame is selected");
    else
        return;
    dc_task_report(job, film->task, DC_ITEM_WARNING, &note);
}

/* An index is made unless there is a better way, which there can be only for a forward selection: on a pipe,
 * for the head of a large file, and where making the index would itself decode everything. */
static bool prepare(dc_film *film, const dc_selection *selection, dc_error *err)
{
    if (!dc_selection_is_forward(selection))
        return dc_video_index(film->video, err);
    if (!film->source.seekable ||
        (!dc_video_scans_quickly(film->video) &&
         dc_selection_ends_by(selection, dc_whole(HEAD_SECONDS), film->timeline->fps)))
        return true;
    return dc_video_scan(film->video, err);
}

static bool read_video(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vread_options *options = context;
    dc_access access = dc_selection_is_forward(&options->selection) ? DC_FRONT_TO_BACK : DC_ANY_ORDER;
    dc_film *film = dc_film_open(job, task, options->stream, &options->pixels, access, err);

    if (!film)
        return false;
    dc_picker picker = {.selection = &options->selection, .timeline = film->timeline};
    bool ok = prepare(film, &options->selection, err) &&
              (film->timeline->complete ? dc_emit_indexed : dc_emit_streamed)(job, film, &picker, err);
    if (ok)
        warn(job, film, &picker);
    dc_film_release(film);
    return ok;
}

dc_tally dc_vread(const dc_run_options *run, const dc_vread_options *options, const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_video_files,
                    .is_random = dc_pixel_options_are_random(&options->pixels),
                    .work = read_video,
                    .options = options,
                    .bench_bytes = sizeof(dc_film_bench),
                    .free_bench = dc_film_bench_free};
    return dc_run_tool(run, &tool, reporter);
}
