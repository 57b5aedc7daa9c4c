#include "job/clipsample.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "film/gather.h"
#include "film/listen.h"

static bool emit_plan(dc_job *job, const dc_film *film, const dc_clips *clips, dc_error *err)
{
    dc_task *task = film->task;
    size_t bytes = (size_t)(clips->clips * clips->frames) * sizeof(int64_t);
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
    dc_task_note(task, DC_MET_ALL); /* a plan stands for the command without --plan */
    if (film->damage.fault) {
        dc_buffer_puts(out, ",\"damaged\":");
        dc_json_put_string(out, film->damage.text);
    }
    dc_buffer_puts(out, ",\"index\":");
    for (int64_t c = 0; c < clips->clips; c++) {
        dc_buffer_putc(out, c ? ',' : '[');
        dc_put_sides(out, (int)clips->frames, clips->index + c * clips->frames);
    }
    dc_buffer_puts(out, "]}\n");
    return dc_task_emit(job, item, bytes, true, err);
}

static bool emit_clips(dc_job *job, dc_film *film, const dc_clips *clips, const dc_sound_options *sound,
                       dc_error *err)
{
    size_t count = film->frames.count;
    const dc_shape *shape = DC_SHAPE(clips->clips, clips->frames);
    dc_slots slots;

    if (!dc_gather_begin(film, err))
        return dc_film_fail(job, film, 0, err);
    if (!dc_film_open_sound(film, sound, err))
        return false;
    size_t bytes = dc_film_record_bytes(film, film->frames.at, shape);
    if (!dc_limit_record(dc_task_limits(film->task), bytes, err) ||
        !dc_task_reserve(job, film->task, bytes, err))
        return false;
    dc_want *wants = calloc(count, sizeof *wants);
    dc_item *item =
        wants || dc_fail_memory(err) ? dc_film_record(job, film, film->frames.at, shape, &slots, err) : NULL;
    if (!item) {
        free(wants);
        return false;
    }
    dc_record_set_unsigned(&item->record, "video", "frames", film->timeline->frames.count);
    for (size_t i = 0; i < count; i++)
        wants[i] = (dc_want){film->frames.at[i], dc_slot(&slots, i)};
    bool ok = dc_gather(job, film, 0, wants, count, err);
    free(wants);
    return dc_task_emit(job, item, bytes, ok, err);
}

static bool sample_film(dc_job *job, dc_film *film, size_t first, dc_error *err)
{
    const dc_clipsample_options *options = film->task->run->tool->options;
    dc_sampling sampling = options->sampling;
    const dc_clips *clips = &film->clips;

    sampling.window = dc_input_window(film->task->input, sampling.window);
    if (!dc_video_index(film->video, err))
        return dc_film_fail(job, film, first, err);
    return dc_film_sample(film, &sampling, NULL, NULL, err) &&
           (options->plan ? emit_plan(job, film, clips, err)
                          : emit_clips(job, film, clips, &options->sound, err));
}

static bool sample(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_clipsample_options *options = context;
    dc_film *film = dc_film_open(
        job, task, &(dc_film_request){options->stream, &options->pixels, .any_order = true}, err);

    if (!film)
        return false;
    bool ok = dc_film_do(job, film, sample_film, err);
    dc_film_release(film);
    return ok;
}

bool dc_clipsample_options_check(const dc_clipsample_options *o, const dc_run_options *run, dc_error *err)
{
    if (o->plan && run->batch.size)
        return dc_fail(err, DC_INVALID, "--plan prints a line for each input, so it takes no --batch");
    if (!o->sound.wanted && (o->sound.rate || o->sound.channels))
        return dc_fail(err, DC_INVALID, "--sample-rate and --channels apply to --audio");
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
                    .options = options,
                    .bench_bytes = sizeof(dc_film_bench),
                    .free_bench = dc_film_bench_free};
    return dc_run_tool(run, &tool, reporter);
}
