#include "tool/vpts.h"

#include <stdlib.h>

#include "base/text.h"
#include "extract/audio.h"
#include "field/times.h"
#include "report/survey.h"

#define HEADING "index\tpts\tseconds\tduration\tkeyframe\n"
#define ROW_BYTES 48 /* about */
#define USUAL_COLUMNS 80

const char *const dc_vpts_format_names[] = {"table", "tensor", "json", NULL};

static const dc_audio_options as_it_is = {.wanted = true};

static bool surveys(const dc_vpts_options *o)
{
    return o->info || o->plot || o->format == DC_VPTS_JSON;
}

bool dc_vpts_options_check(const dc_vpts_options *o, dc_error *err)
{
    if (o->check && (o->keyframes || o->audio || o->info || o->plot || o->format == DC_VPTS_TENSOR))
        return dc_fail(err, DC_INVALID,
                       "--check decodes video and sound and prints the facts as JSON, so it takes none of "
                       "--keyframes, --audio, --info, --plot and --format tensor");
    if ((o->plot && o->format != DC_VPTS_TABLE) || (o->info && o->format == DC_VPTS_TENSOR))
        return dc_fail(err, DC_INVALID, "--%s is for people, so it takes no --format %s",
                       o->plot ? "plot" : "info", dc_vpts_format_names[o->format]);
    if (o->audio && (surveys(o) || o->keyframes))
        return dc_fail(err, DC_INVALID,
                       "--audio lists the sound's frames, so it takes none of --keyframes, --info, "
                       "--plot and --format json");
    return !o->keyframes || !surveys(o) ||
           dc_fail(err, DC_INVALID, "--keyframes applies to --format table and tensor");
}

/* A frame of either kind, in ticks of the listing's unit. */
typedef struct {
    int64_t index, pts, start, end;
    bool key;
} row;

typedef struct {
    DC_VECTOR(row) rows;
    dc_ratio unit;
} listing;

static void put_table(dc_item *item, const listing *list)
{
    const dc_task *task = item->task;
    dc_buffer name = {0}, *out = &item->bytes;

    item->heading = task->run->inputs.several ? "file\t" HEADING : HEADING;
    if (task->run->inputs.several) {
        dc_put_cell(&name, task->input->key);
        dc_buffer_putc(&name, '\t');
    }
    for (size_t i = 0; i < list->rows.count; i++) {
        const row *r = &list->rows.at[i];
        dc_buffer_append(out, name.data, name.size);
        dc_buffer_put_int(out, r->index);
        dc_buffer_putc(out, '\t');
        dc_buffer_put_int(out, r->pts);
        dc_buffer_putc(out, '\t');
        dc_put_seconds(out, r->start, list->unit);
        dc_buffer_putc(out, '\t');
        dc_put_seconds(out, r->end - r->start, list->unit);
        dc_buffer_puts(out, r->key ? "\t1\n" : "\t0\n");
    }
    out->failed |= name.failed;
    dc_buffer_free(&name);
}

static void add_audio_times(dc_record *record, const dc_audio *audio, const listing *list)
{
    dc_times_tensors to;
    if (!dc_add_times(record, "audio", DC_SHAPE((int64_t)list->rows.count),
                      dc_audio_describe(audio)->timebase, &to))
        return;
    for (size_t i = 0; i < list->rows.count; i++) {
        const row *r = &list->rows.at[i];
        dc_set_times(&to, i, r->index, r->pts, r->start, r->end, list->unit);
    }
    dc_record_set_unsigned(record, "audio", "sample_rate", (uint64_t)dc_audio_describe(audio)->rate);
}

static bool list_frames(dc_media *media, const dc_vpts_options *options, const dc_window *window,
                        listing *list, dc_error *err)
{
    const dc_timeline *timeline = media->timeline;
    int64_t first, end;

    if (!dc_video_index(media->video, err))
        return false;
    list->unit = timeline->timebase;
    dc_window_frames(window, timeline, &first, &end);
    for (int64_t i = first; i < end; i++) {
        const dc_frame_time *time = &timeline->frames.at[i];
        if (options->keyframes && !time->key)
            continue;
        if (options->format == DC_VPTS_TENSOR
                ? !DC_PUSH(&media->frames, i)
                : !DC_PUSH(&list->rows,
                           (row){i, time->pts, time->ticks, dc_timeline_ticks(timeline, i + 1), time->key}))
            return dc_fail_memory(err);
    }
    return true;
}

static bool list_audio(dc_media *media, const dc_vpts_options *options, const dc_window *window,
                       listing *list, dc_error *err)
{
    size_t count;
    int64_t index = 0;

    if (!dc_media_open_audio_alone(media, options->stream, &as_it_is, err) ||
        !dc_audio_list(media->audio, &count, err))
        return false;
    dc_samples_span span = dc_span_of_range(media->audio, window, &as_it_is.pts);
    list->unit = dc_ratio_of(1, dc_audio_describe(media->audio)->rate);
    for (size_t i = 0; i < count; i++) {
        dc_audio_packet packet = dc_audio_packet_at(media->audio, i);
        if (packet.to > packet.from && packet.from >= span.first && packet.from < span.end &&
            !DC_PUSH(&list->rows, (row){index, packet.pts, packet.from, packet.to, true}))
            return dc_fail_memory(err);
        index += packet.to > packet.from;
    }
    return true;
}

static bool emit_listing(dc_job *job, dc_media *media, const dc_vpts_options *options, dc_error *err)
{
    bool table = options->format == DC_VPTS_TABLE;
    dc_window window = dc_input_window(media->task->input, (dc_window){0});
    listing list = {0};
    dc_item *item = NULL;

    if ((options->audio ? list_audio : list_frames)(media, options, &window, &list, err) &&
        dc_task_reserve(job, media->task, (list.rows.count + media->frames.count) * ROW_BYTES, err))
        item = table ? dc_task_item(media->task, DC_ITEM_BYTES, err) : dc_task_record(media->task, err);
    if (item && table)
        put_table(item, &list);
    else if (item && options->audio)
        add_audio_times(&item->record, media->audio, &list);
    else if (item)
        dc_add_frame_times(&item->record, "video", media->timeline, media->frames.at,
                           DC_SHAPE((int64_t)media->frames.count));
    if (item && !table)
        dc_mark_salvaged(&item->record, &media->damage);
    free(list.rows.at);
    return item && dc_task_emit(job, item, SIZE_MAX, true, err);
}

/* The first frame is decoded: only it can tell the size, the colours and an orientation that the codec
 * carries. */
static bool survey_media(dc_job *job, dc_media *media, dc_survey *survey, dc_error *err)
{
    if (dc_video_has_frames(media->video)) {
        if (!dc_video_index(media->video, err) || !dc_media_frame_first(media, NULL, 0, err))
            return dc_media_fail(job, media, 0, err);
        survey->timeline = media->timeline;
        survey->info = media->info;
    }
    if (!dc_media_open_audio(media, &as_it_is, err) ||
        (media->audio && !dc_audio_list(media->audio, &survey->audio_packets, err)))
        return false;
    survey->audio = media->audio;
    survey->damage = media->damage.fault ? media->damage.text : NULL;
    return dc_survey_measure(survey, err);
}

static bool emit_survey(dc_job *job, dc_media *media, const dc_vpts_options *options, dc_error *err)
{
    dc_task *task = media->task;
    dc_survey survey = {.source = task->input->source.name};
    dc_item *item = survey_media(job, media, &survey, err) &&
                            dc_task_reserve(job, task, media->timeline->frames.count * sizeof(int64_t), err)
                        ? dc_task_item(task, DC_ITEM_BYTES, err)
                        : NULL;
    if (!item)
        return false;
    if (options->format == DC_VPTS_JSON) {
        dc_survey_put_json(&survey, &item->bytes);
        return dc_task_emit(job, item, SIZE_MAX, true, err);
    }
    if (options->info)
        dc_survey_put_info(&survey, options->columns ? options->columns : INT32_MAX, &item->bytes);
    dc_buffer_puts(&item->bytes, options->info && options->plot ? "\n" : "");
    if (options->plot)
        dc_survey_put_plot(&survey, options->columns ? options->columns : USUAL_COLUMNS, options->unicode,
                           &item->bytes);
    dc_buffer_puts(&item->bytes, task->number + 1 < task->run->order.count ? "\n" : "");
    return dc_task_emit(job, item, SIZE_MAX, true, err);
}

static bool describe(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    const dc_vpts_options *options = media->task->run->tool->options;
    (void)first; /* there is only one */
    return (surveys(options) ? emit_survey : emit_listing)(job, media, options, err);
}

static bool list_times(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vpts_options *options = context;
    dc_media_request request = {.stream = options->audio ? -1 : options->stream,
                                .any_order = true,
                                .accepts_audio = options->audio || surveys(options)};

    return dc_media_read(job, task, &request, describe, err);
}

dc_tally dc_vpts(const dc_run_options *run, const dc_vpts_options *options, const dc_reporter *reporter)
{
    static const dc_contents contents[] = {DC_HOLDS_TEXT, DC_HOLDS_RECORDS, DC_HOLDS_JSON};
    dc_tool tool = {.files = options->audio || surveys(options) ? &dc_media_files : &dc_video_files,
                    .contents = contents[options->format],
                    .work = list_times,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
