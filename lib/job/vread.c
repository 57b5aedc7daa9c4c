#include "job/vread.h"

#include "film/chunks.h"
#include "film/listen.h"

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
 * for the head of a large file, and where making the index would itself download or decode everything. */
static bool prepare(dc_film *film, const dc_selection *selection, dc_error *err)
{
    if (!dc_selection_is_forward(selection))
        return dc_video_index(film->video, err);
    if (!film->source.seekable ||
        (!dc_video_scans_quickly(film->video) &&
         (film->source.remote ||
          dc_selection_ends_by(selection, dc_whole(HEAD_SECONDS), film->timeline->fps))))
        return true;
    return dc_video_scan(film->video, err);
}

static bool names_frames(const dc_selection *s)
{
    return s->index.count || s->at.count || dc_given(s->fps) || s->keyframes || s->pts.given;
}

static bool makes_one_record(const dc_selection *s)
{
    return !s->chunk.frames && !dc_given(s->chunk.seconds);
}

bool dc_vread_options_check(const dc_vread_options *o, dc_error *err)
{
    if (o->no_video && (names_frames(&o->selection) || o->selection.chunk.frames > 1))
        return dc_fail(err, DC_INVALID,
                       "--no-video has no frames to choose or count; use --start, --end and --chunk 30s");
    if (dc_given(o->sound.pts.timebase) && !o->sound.pts.given)
        return dc_fail(err, DC_INVALID, "--audio-timebase applies to --audio-pts-range");
    if (o->sound.wanted && o->sound.pts.given && !o->no_video && !makes_one_record(&o->selection))
        return dc_fail(err, DC_INVALID, "with video, --audio-pts-range needs --chunk all");
    return dc_selection_check(&o->selection, err);
}

static void caution(dc_job *job, dc_task *task, const char *text)
{
    dc_error note;
    dc_error_set(&note, DC_INVALID, "%s", text);
    dc_task_report(job, task, DC_ITEM_WARNING, &note);
}

static dc_selection selection_for(const dc_task *task, const dc_vread_options *options)
{
    dc_selection selection = options->selection;
    selection.window = dc_input_window(task->input, selection.window);
    return selection;
}

static bool check_fit(dc_job *job, dc_task *task, const dc_vread_options *options, dc_error *err)
{
    const dc_selection *selection = &options->selection;
    const dc_sound_options *sound = &options->sound;

    if (sound->pts.given && !makes_one_record(selection))
        return dc_fail(err, DC_INVALID, "it has video, so --audio-pts-range needs --chunk all or --no-video");
    if ((selection->index.count || selection->at.count) && dc_input_has_segment(task->input))
        caution(job, task, "--index and --at count in the whole video, not in the row's segment");
    return true;
}

static bool read_frames(dc_job *job, dc_film *film, size_t first, dc_error *err)
{
    const dc_vread_options *options = film->task->run->tool->options;
    dc_selection selection = selection_for(film->task, options);
    dc_picker picker = {.selection = &selection, .timeline = film->timeline};
    dc_sound_options sound = options->sound;

    sound.wanted |= sound.pts.given;
    film->rate = selection.fps;
    film->window = selection.window;
    if (!(sound.wanted ? dc_video_index(film->video, err) : prepare(film, &selection, err)))
        return dc_film_fail(job, film, first, err);
    if (!dc_film_open_sound(film, &sound, err) ||
        !(film->timeline->complete ? dc_emit_indexed(job, film, &picker, first, err)
                                   : dc_emit_streamed(job, film, &picker, err)))
        return false;
    warn(job, film, &picker);
    return true;
}

static bool read_sound(dc_job *job, dc_film *film, size_t first, dc_error *err)
{
    const dc_vread_options *options = film->task->run->tool->options;
    dc_selection selection = selection_for(film->task, options);
    int64_t count;

    (void)first; /* sound is salvaged as it is read, and never done again */
    if (names_frames(&selection))
        return dc_fail(err, DC_ABSENT, "it has no video to choose frames from");
    if (!dc_film_open_sound_alone(film, options->stream, &options->sound, err) ||
        !dc_emit_sound(job, film, &selection.window, selection.chunk.seconds, &count, err))
        return false;
    if (!count)
        caution(job, film->task, "no sound is selected");
    return true;
}

/* Sound beside video is read by a second demuxer, so a pipe is spooled for it. */
static bool read_input(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vread_options *options = context;
    dc_film_request request = {.stream = options->no_video ? -1 : options->stream,
                               .pixels = &options->pixels,
                               .any_order = !dc_selection_is_forward(&options->selection) ||
                                            options->no_video || options->sound.wanted ||
                                            options->sound.pts.given,
                               .sound_will_do = true};
    dc_film *film = dc_film_open(job, task, &request, err);

    if (!film)
        return false;
    bool ok = dc_video_has_frames(film->video) && !options->no_video
                  ? check_fit(job, task, options, err) && dc_film_do(job, film, read_frames, err)
                  : dc_film_do(job, film, read_sound, err);
    dc_film_release(film);
    return ok;
}

dc_tally dc_vread(const dc_run_options *run, const dc_vread_options *options, const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_media_files,
                    .step_name = "frames",
                    .is_random = dc_pixel_options_are_random(&options->pixels),
                    .work = read_input,
                    .options = options,
                    .bench_bytes = sizeof(dc_film_bench),
                    .free_bench = dc_film_bench_free};
    return dc_run_tool(run, &tool, reporter);
}
