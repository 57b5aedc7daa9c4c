#include "tool/clipsample.h"

#include <inttypes.h>

#include "base/json.h"
#include "extract/audio.h"
#include "extract/gather.h"

static bool emit_plan(dc_job *job, const dc_media *media, int copy, dc_error *err)
{
    dc_task *task = media->task;
    int64_t clips = dc_media_clip_shape(media).sides[0], frames = media->clips.frames;
    const int64_t *index = media->clips.index + copy % dc_media_clip_sets(media) * clips * frames;
    size_t bytes = (size_t)(clips * frames) * sizeof(int64_t);
    dc_item *item = dc_task_reserve(job, task, bytes, err) ? dc_task_item(task, DC_ITEM_BYTES, err) : NULL;
    if (!item)
        return false;
    dc_buffer *out = &item->bytes;
    dc_buffer_putc(out, '{');
    dc_json_put_name(out, "key", task->input->key);
    if (dc_run_has_seed(task->run))
        dc_buffer_printf(out, ",\"seed\":\"%" PRIu64 "\"", task->run->seed);
    if (dc_order_has_positions(&task->run->options->order))
        dc_buffer_printf(out, ",\"position\":\"%" PRIu64 "\"", task->position);
    if (dc_run_has_seed(task->run) || dc_order_has_positions(&task->run->options->order))
        dc_buffer_printf(out, ",\"epoch\":\"%" PRIu64 "\"", task->epoch);
    if (task->run->options->copies)
        dc_buffer_printf(out, ",\"copy\":\"%d\"", copy);
    if (task->run->options->order.even)
        dc_buffer_printf(out, ",\"valid\":%s", task->turn.is_stand_in ? "false" : "true");
    dc_task_note(task, DC_MET_ALL); /* a plan stands for the command without --plan */
    if (media->damage.fault) {
        dc_buffer_puts(out, ",\"damaged\":");
        dc_json_put_string(out, media->damage.text);
    }
    dc_buffer_puts(out, ",\"index\":");
    for (int64_t c = 0; c < clips; c++) {
        dc_buffer_putc(out, c ? ',' : '[');
        dc_put_sides(out, (int)frames, index + c * frames);
    }
    dc_buffer_puts(out, "]}\n");
    return dc_task_emit(job, item, bytes, true, err);
}

static bool emit_clips(dc_job *job, dc_media *media, const dc_audio_options *audio, dc_error *err)
{
    const dc_shape clips = dc_media_clip_shape(media), *shape = &clips;
    const dc_slots *slots;

    if (!dc_gather_begin(media, err))
        return dc_media_fail(job, media, 0, err);
    if (!dc_media_open_audio(media, audio, err))
        return false;
    size_t bytes = dc_media_record_bytes(media, media->frames.at, shape);
    if (!dc_limit_record(dc_task_limits(media->task), bytes, err) ||
        !dc_task_reserve(job, media->task, bytes, err))
        return false;
    dc_item *item = dc_media_record(job, media, media->frames.at, shape, &slots, err);
    if (!item)
        return false;
    return dc_task_emit(job, item, bytes, dc_gather_all(job, media, slots, false, err), err);
}

static bool sample_media(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    const dc_clipsample_options *options = media->task->run->tool->options;
    dc_sampling sampling = options->sampling;

    sampling.window = dc_input_window(media->task->input, sampling.window);
    if (!dc_video_index(media->video, err))
        return dc_media_fail(job, media, first, err);
    if (!dc_media_sample(media, &sampling, NULL, NULL, err))
        return false;
    for (int copy = 0; options->plan && copy < dc_task_copies(media->task); copy++)
        if (!emit_plan(job, media, copy, err))
            return false;
    return options->plan || emit_clips(job, media, &options->audio, err);
}

static bool sample(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_clipsample_options *options = context;
    return dc_media_read(job, task, &(dc_media_request){options->stream, &options->pixels, .any_order = true},
                         sample_media, err);
}

bool dc_clipsample_options_check(const dc_clipsample_options *o, const dc_run_options *run, dc_error *err)
{
    if (o->plan && run->batch.size)
        return dc_fail(err, DC_INVALID, "--plan prints a line for each input, so it takes no --batch");
    if (!o->audio.wanted && dc_audio_has_options(&o->audio))
        return dc_fail(err, DC_INVALID,
                       "--audio-stream, --sample-rate, --channels and --audio-seconds apply to --audio");
    return dc_sampling_check(&o->sampling, err);
}

dc_tally dc_clipsample(const dc_run_options *run, const dc_clipsample_options *options,
                       const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_video_files,
                    .contents = options->plan ? DC_HOLDS_JSON : DC_HOLDS_RECORDS,
                    .step_name = "frames",
                    .is_random = dc_sampling_is_random(&options->sampling) ||
                                 dc_pixel_options_are_random(&options->pixels),
                    .work = sample,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
