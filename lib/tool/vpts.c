#include "tool/vpts.h"

#include <stdlib.h>

#include "audit/verdict.h"
#include "base/text.h"
#include "extract/audio.h"
#include "extract/types.h"
#include "field/times.h"
#include "report/streams.h"
#include "report/survey.h"

#define ROW_BYTES 48 /* about */
#define USUAL_WIDTH 80

const char *const dc_vpts_format_names[] = {"table", "tensor", "json", NULL};

static bool surveys(const dc_vpts_options *o)
{
    return o->info || o->plot || o->summary || o->format == DC_VPTS_JSON;
}

/* The first of the options that choose what is printed. */
static const char *mode_of(const dc_vpts_options *o)
{
    const struct {
        bool given;
        const char *name;
    } modes[] = {{o->check, "check"}, {o->summary, "summary"}, {o->streams, "streams"},
                 {o->plot, "plot"},   {o->info, "info"},       {o->format == DC_VPTS_JSON, "format json"}};

    for (size_t i = 0; i < DC_COUNT(modes); i++)
        if (modes[i].given)
            return modes[i].name;
    return NULL;
}

static bool check_mode(const dc_vpts_options *o, const char *mode, dc_error *err)
{
    bool may_be_json = !o->summary && !o->streams && !o->plot;

    if (o->check + o->summary + o->streams + (o->info || o->plot) > 1)
        return dc_fail(err, DC_INVALID,
                       "expected only one of --check, --summary, --streams, and --info or --plot");
    if (o->format == DC_VPTS_TENSOR || (o->format == DC_VPTS_JSON && !may_be_json))
        return dc_fail(err, DC_INVALID, "--%s takes no --format %s", mode, dc_vpts_format_names[o->format]);
    if (o->keyframes || o->audio || o->columns.count)
        return dc_fail(err, DC_INVALID,
                       "--%s lists no frames, so it takes none of --keyframes, --audio and --columns", mode);
    return true;
}

static bool check_listing(const dc_vpts_options *o, dc_error *err)
{
    if (o->audio && o->keyframes)
        return dc_fail(err, DC_INVALID, "--audio lists the audio's frames, so it takes no --keyframes");
    if (o->columns.count && o->format != DC_VPTS_TABLE)
        return dc_fail(err, DC_INVALID, "--columns applies to --format table");
    if (o->chosen.audio.has_stream && !o->audio)
        return dc_fail(err, DC_INVALID,
                       "--audio-stream applies to --audio, and to what describes a whole file");
    if (o->chosen.audio.has_stream && o->chosen.video >= 0)
        return dc_fail(err, DC_INVALID, "with --audio, expected only one of --stream and --audio-stream");
    return true;
}

bool dc_vpts_options_check(const dc_vpts_options *o, const dc_run_options *run, dc_error *err)
{
    if (o->check && run->salvage)
        return dc_fail(err, DC_INVALID, "--check reports damage, so it takes no --salvage");
    if (o->streams && (o->chosen.video >= 0 || o->chosen.audio.has_stream || run->salvage))
        return dc_fail(err, DC_INVALID,
                       "--streams reads only the headers of all, so it takes none of --stream, "
                       "--audio-stream and --salvage");
    return mode_of(o) ? check_mode(o, mode_of(o), err) : check_listing(o, err);
}

static dc_audio_options audio_of(const dc_vpts_options *options)
{
    dc_audio_options audio = options->chosen.audio;

    audio.wanted = true;
    return audio;
}

typedef struct {
    DC_VECTOR(dc_frame_row) rows;
    dc_ratio unit;
} listing;

static dc_item *make_table(dc_media *media, const dc_vpts_options *options, const listing *list,
                           dc_error *err)
{
    dc_task *task = media->task;
    dc_item *item = dc_task_item(task, DC_ITEM_BYTES, err);
    dc_frame_columns columns =
        options->columns.count ? options->columns : dc_usual_frame_columns(task->run->inputs.several);
    dc_buffer text = {0};

    if (!item)
        return NULL;
    dc_put_frame_heading(&text, &columns);
    item->heading = dc_arena_text(&item->record.arena, dc_buffer_text(&text), text.size);
    dc_buffer_clear(&text);
    dc_put_cell(&text, task->input->key);
    dc_span file = dc_span_of(dc_buffer_text(&text));
    for (size_t i = 0; i < list->rows.count; i++)
        dc_put_frame_row(&item->bytes, &columns, file, &list->rows.at[i], list->unit);
    item->bytes.failed |= text.failed || !item->heading;
    dc_buffer_free(&text);
    return item;
}

static void add_audio_times(dc_record *record, const dc_audio *audio, const listing *list)
{
    dc_times_tensors to;
    if (!dc_add_times(record, "audio", DC_SHAPE((int64_t)list->rows.count),
                      dc_audio_describe(audio)->timebase, &to))
        return;
    for (size_t i = 0; i < list->rows.count; i++) {
        const dc_frame_row *r = &list->rows.at[i];
        dc_set_times(&to, i, r->index, r->pts, r->start, r->end, list->unit);
    }
    dc_record_set_unsigned(record, "audio", "sample_rate", (uint64_t)dc_audio_describe(audio)->rate);
}

static bool add_types(dc_job *job, dc_media *media, listing *list, dc_error *err)
{
    char *types = dc_alloc(media->frames.count + 1, err);
    bool ok = types && (dc_media_frame_types(job, media, types, err) || dc_media_fail(job, media, 0, err));

    for (size_t i = 0; ok && i < list->rows.count; i++)
        list->rows.at[i].type = types[i];
    free(types);
    return ok;
}

static bool list_frames(dc_job *job, dc_media *media, const dc_vpts_options *options, const dc_window *window,
                        listing *list, dc_error *err)
{
    const dc_timeline *timeline = media->timeline;
    int64_t first, end;

    if (!dc_video_index(media->video, err))
        return false;
    dc_window_frames(window, timeline, &first, &end);
    for (int64_t i = first; i < end; i++)
        if ((timeline->frames.at[i].key || !options->keyframes) && !DC_PUSH(&media->frames, i))
            return dc_fail_memory(err);
    if (options->format == DC_VPTS_TENSOR || !media->frames.count)
        return true;
    if (!DC_RESERVE(&list->rows, media->frames.count))
        return dc_fail_memory(err);
    list->unit = timeline->timebase;
    for (; list->rows.count < media->frames.count; list->rows.count++) {
        int64_t i = media->frames.at[list->rows.count];
        const dc_frame_time *time = &timeline->frames.at[i];
        list->rows.at[list->rows.count] = (dc_frame_row){i,
                                                         time->pts,
                                                         time->ticks,
                                                         dc_timeline_ticks(timeline, i + 1),
                                                         dc_video_packet_of(media->video, i),
                                                         time->key,
                                                         0};
    }
    return !dc_frame_columns_have(&options->columns, DC_COLUMN_TYPE) || add_types(job, media, list, err);
}

static bool list_audio(dc_media *media, const dc_vpts_options *options, const dc_window *window,
                       listing *list, dc_error *err)
{
    dc_audio_options audio = audio_of(options);
    size_t count;
    int64_t index = 0;

    if (!dc_media_open_audio_alone(media, options->chosen.video, &audio, err) ||
        !dc_audio_list(media->audio, &count, err))
        return false;
    dc_samples_span span = dc_span_of_range(media->audio, window, &audio.pts);
    list->unit = dc_ratio_of(1, dc_audio_describe(media->audio)->rate);
    for (size_t i = 0; i < count; i++) {
        dc_audio_packet packet = dc_audio_packet_at(media->audio, i);
        if (packet.to <= packet.from)
            continue;
        dc_frame_row row = {index++, packet.pts, packet.from, packet.to, packet.place, true, 0};
        if (dc_in_range(packet.from, span.first, (dc_wide)span.end - 1) && !DC_PUSH(&list->rows, row))
            return dc_fail_memory(err);
    }
    return true;
}

static dc_item *make_record(dc_media *media, const dc_vpts_options *options, const listing *list,
                            dc_error *err)
{
    dc_item *item = dc_task_record(media->task, err);

    if (!item)
        return NULL;
    if (options->audio)
        add_audio_times(&item->record, media->audio, list);
    else
        dc_add_frame_times(&item->record, "video", media->timeline, media->frames.at,
                           DC_SHAPE((int64_t)media->frames.count));
    dc_mark_salvaged(&item->record, &media->damage);
    return item;
}

static bool emit_listing(dc_job *job, dc_media *media, const dc_vpts_options *options, dc_error *err)
{
    dc_window window = dc_input_window(media->task->input, (dc_window){0});
    listing list = {0};
    dc_item *item = NULL;
    bool ok = options->audio ? list_audio(media, options, &window, &list, err)
                             : list_frames(job, media, options, &window, &list, err);

    if (ok &&
        dc_task_reserve(job, media->task, DC_MAX(list.rows.count, media->frames.count) * ROW_BYTES, err))
        item = (options->format == DC_VPTS_TABLE ? make_table : make_record)(media, options, &list, err);
    free(list.rows.at);
    return item && dc_task_emit(job, item, SIZE_MAX, true, err);
}

/* The first frame is decoded: only it can tell the size, the colours and an orientation that the codec
 * carries. */
static bool survey_media(dc_job *job, dc_media *media, dc_audio_options audio, dc_survey *survey,
                         dc_error *err)
{
    if (dc_video_has_frames(media->video)) {
        if (!dc_video_index(media->video, err) || !dc_media_frame_first(media, NULL, 0, err))
            return dc_media_fail(job, media, 0, err);
        survey->timeline = media->timeline;
        survey->info = media->info;
    }
    if (!dc_media_open_audio(media, &audio, err) ||
        (media->audio && !dc_audio_list(media->audio, &survey->audio_packets, err)))
        return false;
    survey->audio = media->audio;
    survey->damage = media->damage.fault ? media->damage.text : NULL;
    return dc_survey_measure(survey, err);
}

static void put_summary(dc_item *item, const dc_media *media, const dc_survey *survey)
{
    unsigned traits = dc_traits_of_survey(survey);

    if (dc_has_wrong_extension(survey->source, dc_video_container(media->video)))
        traits |= DC_TRAIT_WRONG_EXTENSION;
    if (media->audio && dc_audio_take_surplus(media->audio))
        traits |= DC_TRAIT_SURPLUS;
    item->heading = DC_SUMMARY_HEADING;
    dc_put_cell(&item->bytes, media->task->input->key);
    dc_survey_put_summary(survey, &item->bytes);
    dc_put_trait_names(&item->bytes, traits);
    dc_buffer_putc(&item->bytes, '\n');
}

static void put_for_people(dc_item *item, const dc_vpts_options *options, const dc_survey *survey)
{
    const dc_task *task = item->task;

    if (options->info)
        dc_survey_put_info(survey, options->width ? options->width : INT32_MAX, &item->bytes);
    dc_buffer_puts(&item->bytes, options->info && options->plot ? "\n" : "");
    if (options->plot)
        dc_survey_put_plot(survey, options->width ? options->width : USUAL_WIDTH, options->unicode,
                           &item->bytes);
    dc_buffer_puts(&item->bytes, task->number + 1 < task->run->order.count ? "\n" : "");
}

static bool emit_survey(dc_job *job, dc_media *media, const dc_vpts_options *options, dc_error *err)
{
    dc_task *task = media->task;
    dc_survey survey = {.source = task->input->source.name, .video = media->video};

    if (!survey_media(job, media, audio_of(options), &survey, err) ||
        !dc_task_reserve(job, task, media->timeline->frames.count * sizeof(int64_t), err))
        return false;
    dc_item *item = dc_task_item(task, DC_ITEM_BYTES, err);
    if (!item)
        return false;
    if (options->summary)
        put_summary(item, media, &survey);
    else if (options->format == DC_VPTS_JSON)
        dc_survey_put_json(&survey, &item->bytes);
    else
        put_for_people(item, options, &survey);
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
    static const dc_pixel_options unseen = {.fast = true};
    dc_media_request request = {.stream = options->audio ? -1 : options->chosen.video,
                                .pixels =
                                    dc_frame_columns_have(&options->columns, DC_COLUMN_TYPE) ? &unseen : NULL,
                                .any_order = true,
                                .accepts_audio = options->audio || surveys(options)};

    return dc_media_read(job, task, &request, describe, err);
}

static bool list_streams(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    dc_item *item =
        dc_task_reserve(job, task, DC_LEAST_RESULT, err) ? dc_task_item(task, DC_ITEM_BYTES, err) : NULL;
    dc_source source;

    (void)options;
    if (!item)
        return false;
    item->heading = DC_STREAMS_HEADING;
    bool ok = dc_task_open(job, task, &source, err) &&
              dc_put_streams(&item->bytes, task->input->key, &source, dc_task_limits(task), err);
    dc_source_close(&source);
    return dc_task_emit(job, item, SIZE_MAX, ok, err);
}

dc_tally dc_vpts(const dc_run_options *run, const dc_vpts_options *options, const dc_reporter *reporter)
{
    static const dc_contents contents[] = {DC_HOLDS_TEXT, DC_HOLDS_RECORDS, DC_HOLDS_JSON};
    dc_tool tool = {.files = options->audio || mode_of(options) ? &dc_media_files : &dc_video_files,
                    .contents = contents[options->format],
                    .work = options->streams ? list_streams : list_times,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
