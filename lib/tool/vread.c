#include "tool/vread.h"

#include "extract/audio.h"
#include "extract/chunks.h"

static void warn(dc_job *job, const dc_media *media, const dc_picker *picker)
{
    const dc_timeline *timeline = media->timeline;
    double length = dc_ratio_value(dc_timeline_seconds(timeline, dc_timeline_count(timeline)));

    if (picker->past_end)
        dc_task_warn(job, media->task, "a time after its end (%g s) gave its last frame", length);
    else if (!picker->count && timeline->complete)
        dc_task_warn(job, media->task, "no frame is selected; it lasts %g s, frames 0 to %zu", length,
                     timeline->frames.count - 1);
    else if (!picker->count)
        dc_task_warn(job, media->task, "no frame is selected");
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
    if (o->no_video && o->stream >= 0 && o->audio.has_stream)
        return dc_fail(err, DC_INVALID, "with --no-video, expected only one of --stream and --audio-stream");
    if (dc_given(o->audio.pts.timebase) && !o->audio.pts.given)
        return dc_fail(err, DC_INVALID, "--audio-timebase applies to --audio-pts-range");
    if (o->audio.wanted && o->audio.pts.given && !o->no_video && !makes_one_record(&o->selection))
        return dc_fail(err, DC_INVALID, "with video, --audio-pts-range needs --chunk all");
    return dc_selection_check(&o->selection, err);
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
        dc_task_warn(job, task, "--index and --at count in the whole video, not in the row's segment");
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
    if (!(audio.wanted ? dc_video_index(media->video, err) : dc_media_prepare(media, &selection, err)))
        return dc_media_fail(job, media, first, err);
    if (!dc_media_open_audio(media, &audio, err))
        return false;
    if (!(media->timeline->complete ? dc_emit_indexed(job, media, &picker, first, err)
                                    : dc_emit_streamed(job, media, &picker, err)))
        return false;
    warn(job, media, &picker);
    return true;
}

static bool read_audio(dc_job *job, dc_media *media, dc_error *err)
{
    const dc_vread_options *options = media->task->run->tool->options;
    dc_selection selection = selection_for(media->task, options);
    int64_t count;

    if (names_frames(&selection))
        return dc_fail(err, DC_ABSENT, "it has no video to choose frames from");
    if (!dc_media_open_audio_alone(media, options->stream, &options->audio, err) ||
        !dc_emit_audio(job, media, &selection.window, selection.chunk.seconds, &count, err))
        return false;
    if (!count)
        dc_task_warn(job, media->task, "no audio is selected");
    return true;
}

static bool read_media(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    const dc_vread_options *options = media->task->run->tool->options;

    if (options->no_video || !dc_video_has_frames(media->video))
        return read_audio(job, media, err);
    if (!media->origin && !check_fit(job, media->task, options, err))
        return false;
    return read_frames(job, media, first, err);
}

/* Audio beside video is read by a second demuxer, so a pipe is spooled for it. */
static bool may_read_audio_apart(const dc_vread_options *o)
{
    return o->no_video || o->audio.wanted || o->audio.pts.given || o->audio.has_stream;
}

static bool read_input(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vread_options *options = context;
    dc_media_request request = {.stream = options->no_video ? -1 : options->stream,
                                .pixels = &options->pixels,
                                .any_order = !dc_selection_is_forward(&options->selection) ||
                                             options->audio.random_start || may_read_audio_apart(options),
                                .accepts_audio = true};

    return dc_media_read(job, task, &request, read_media, err);
}

dc_tally dc_vread(const dc_run_options *run, const dc_vread_options *options, const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_media_files,
                    .step_name = "frames",
                    .is_random = dc_pixel_options_are_random(&options->pixels) || options->audio.random_start,
                    .why_uneven = makes_one_record(&options->selection)
                                      ? NULL
                                      : "one record for each input, as with --chunk all",
                    .work = read_input,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
