#include "tool/vread.h"

#include "extract/audio.h"
#include "extract/chunks.h"

#define HEAD_SECONDS 10 /* decoding this much is quicker than scanning a large file */

static void warn(dc_job *job, const dc_media *media, const dc_picker *picker)
{
    const dc_timeline *timeline = media->timeline;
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
    dc_task_report(job, media->task, DC_ITEM_WARNING, &note);
}

/* An index is made unless there is a better way, which there can be only for a forward selection: on a pipe,
 * for the head of a large file, and where making the index would itself download or decode everything. */
static bool prepare(dc_media *media, const dc_selection *selection, dc_error *err)
{
    if (!dc_selection_is_forward(selection))
        return dc_video_index(media->video, err);
    if (!media->source.seekable ||
        (!dc_video_scans_quickly(media->video) &&
         (media->source.remote ||
          dc_selection_ends_by(selection, dc_whole(HEAD_SECONDS), media->timeline->fps))))
        return true;
    return dc_video_scan(media->video, err);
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
    if (dc_given(o->audio.pts.timebase) && !o->audio.pts.given)
        return dc_fail(err, DC_INVALID, "--audio-timebase applies to --audio-pts-range");
    if (o->audio.wanted && o->audio.pts.given && !o->no_video && !makes_one_record(&o->selection))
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
    const dc_audio_options *audio = &options->audio;

    if (audio->pts.given && !makes_one_record(selection))
        return dc_fail(err, DC_INVALID, "it has video, so --audio-pts-range needs --chunk all or --no-video");
    if ((selection->index.count || selection->at.count) && dc_input_has_segment(task->input))
        caution(job, task, "--index and --at count in the whole video, not in the row's segment");
    return true;
}

static bool read_frames(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    const dc_vread_options *options = media->task->run->tool->options;
    dc_selection selection = selection_for(media->task, options);
    dc_picker picker = {.selection = &selection, .timeline = media->timeline};
    dc_audio_options audio = options->audio;

    audio.wanted |= audio.pts.given;
    media->rate = selection.fps;
    media->window = selection.window;
    if (!(audio.wanted ? dc_video_index(media->video, err) : prepare(media, &selection, err)))
        return dc_media_fail(job, media, first, err);
    if (!dc_media_open_audio(media, &audio, err) ||
        !(media->timeline->complete ? dc_emit_indexed(job, media, &picker, first, err)
                                    : dc_emit_streamed(job, media, &picker, err)))
        return false;
    warn(job, media, &picker);
    return true;
}

static bool read_audio(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    const dc_vread_options *options = media->task->run->tool->options;
    dc_selection selection = selection_for(media->task, options);
    int64_t count;

    (void)first; /* audio is salvaged as it is read, and never done again */
    if (names_frames(&selection))
        return dc_fail(err, DC_ABSENT, "it has no video to choose frames from");
    if (!dc_media_open_audio_alone(media, options->stream, &options->audio, err) ||
        !dc_emit_audio(job, media, &selection.window, selection.chunk.seconds, &count, err))
        return false;
    if (!count)
        caution(job, media->task, "no sound is selected");
    return true;
}

/* Audio beside video is read by a second demuxer, so a pipe is spooled for it. */
static bool read_input(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vread_options *options = context;
    dc_media_request request = {.stream = options->no_video ? -1 : options->stream,
                                .pixels = &options->pixels,
                                .any_order = !dc_selection_is_forward(&options->selection) ||
                                             options->no_video || options->audio.wanted ||
                                             options->audio.pts.given,
                                .accepts_audio = true};
    dc_media *media = dc_media_open(job, task, &request, err);

    if (!media)
        return false;
    bool ok = dc_video_has_frames(media->video) && !options->no_video
                  ? check_fit(job, task, options, err) && dc_media_do(job, media, read_frames, err)
                  : dc_media_do(job, media, read_audio, err);
    dc_media_release(media);
    return ok;
}

dc_tally dc_vread(const dc_run_options *run, const dc_vread_options *options, const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_media_files,
                    .step_name = "frames",
                    .is_random = dc_pixel_options_are_random(&options->pixels),
                    .work = read_input,
                    .options = options,
                    .scratch_bytes = sizeof(dc_media_scratch),
                    .free_scratch = dc_media_scratch_free};
    return dc_run_tool(run, &tool, reporter);
}
