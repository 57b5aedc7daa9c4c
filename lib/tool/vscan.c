#include "tool/vscan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "extract/footage.h"
#include "input/manifest.h"

#define LINE_BYTES 256 /* about */

/* A row's columns of these names are replaced, or would be misread beside the new ones. */
static const char own_names[] =
    "\"source\" \"source:escaped\" \"path\" \"start\" \"end\" \"first\" \"last\" "
    "\"brightness\" \"motion\" \"sharpness\" \"black\" \"frozen\" \"box\" \"hash\" "
    "\"damaged\"";

bool dc_vscan_options_finish(dc_vscan_options *options, dc_error *err)
{
    dc_shot_options *o = &options->shots;
    bool divides = dc_given(o->threshold) || dc_given(o->min) || dc_given(o->max);

    if (o->whole && divides)
        return dc_fail(err, DC_INVALID,
                       "--whole looks for no shots, so it takes no --threshold, --min or --max");
    if (!dc_given(o->threshold))
        o->threshold = dc_whole(1);
    if (!dc_given(o->min))
        o->min = dc_ratio_of(1, 2);
    return true;
}

static void put_number(dc_buffer *out, const char *name, double value)
{
    dc_buffer_printf(out, ",\"%s\":%.6f", name, value);
    while (!out->failed && out->data[out->size - 1] == '0')
        out->size--;
    out->size -= !out->failed && out->data[out->size - 1] == '.';
}

static void put_text(dc_buffer *out, const char *name, const char *text)
{
    dc_buffer_printf(out, ",\"%s\":", name);
    dc_json_put_string(out, text);
}

static void put_key(dc_buffer *out, const char *key, const dc_shot *shot)
{
    dc_buffer text = {0};

    dc_buffer_puts(&text, key);
    dc_put_segment(&text, (dc_window){shot->start, shot->stop});
    put_text(out, "key", dc_buffer_text(&text));
    out->failed |= text.failed;
    dc_buffer_free(&text);
}

static bool is_replaced(const dc_row *row, dc_span name)
{
    const char *const taken[] = {own_names, row->has_key ? "\"key\"" : "", row->label ? "\"label\"" : "",
                                 row->text ? "\"text\"" : ""};

    for (size_t i = 0; i < DC_COUNT(taken); i++)
        if (dc_span_is_listed(name, taken[i], ' '))
            return true;
    return false;
}

static void put_row(dc_buffer *out, const dc_input *input, const dc_shot *shot)
{
    const dc_row *row = input->row;

    if (row->has_key)
        put_key(out, input->key, shot);
    if (row->label_is_int)
        dc_buffer_printf(out, ",\"label\":%" PRId64, row->label_value);
    else if (row->label)
        put_text(out, "label", row->label);
    if (row->text)
        put_text(out, "text", row->text);
    for (dc_span rest = dc_span_of(row->meta ? row->meta : "{}"), name, value;
         dc_json_next_member(&rest, &name, &value);)
        if (!is_replaced(row, name))
            dc_buffer_printf(out, ",%.*s:%.*s", (int)name.length, name.text, (int)value.length, value.text);
}

static void put_shot(dc_buffer *out, const dc_media *media, const dc_shot *shot)
{
    const dc_input *input = media->task->input;

    dc_buffer_putc(out, '{');
    dc_json_put_name(out, "source", input->source.name);
    put_number(out, "start", dc_ratio_value(shot->start));
    put_number(out, "end", dc_ratio_value(shot->stop));
    dc_buffer_printf(out, ",\"first\":%" PRId64 ",\"last\":%" PRId64, shot->first, shot->end - 1);
    put_number(out, "brightness", shot->brightness);
    put_number(out, "motion", shot->motion);
    put_number(out, "sharpness", shot->sharpness);
    put_number(out, "black", shot->black);
    put_number(out, "frozen", shot->frozen);
    dc_buffer_printf(out, ",\"box\":[%d,%d,%d,%d],\"hash\":\"%016" PRIx64 "\"", shot->box.x, shot->box.y,
                     shot->box.width, shot->box.height, shot->hash);
    if (media->damage.fault)
        put_text(out, "damaged", media->damage.text);
    if (input->row)
        put_row(out, input, shot);
    dc_buffer_puts(out, "}\n");
}

static bool emit_lines(dc_job *job, const dc_media *media, const dc_shots *shots, dc_error *err)
{
    if (!dc_task_reserve(job, media->task, shots->count * LINE_BYTES, err))
        return false;
    dc_item *item = dc_task_item(media->task, DC_ITEM_BYTES, err);
    if (!item)
        return false;
    item->progress = 1;
    for (size_t i = 0; i < shots->count; i++)
        put_shot(&item->bytes, media, &shots->at[i]);
    return dc_task_emit(job, item, SIZE_MAX, true, err);
}

static bool emit_shots(dc_job *job, dc_media *media, const dc_footage *footage, dc_error *err)
{
    const dc_vscan_options *options = media->task->run->tool->options;
    dc_shots shots = {0};

    if (!footage->count)
        return dc_fail(err, DC_INVALID, "no frame is in its segment");
    bool ok = dc_find_shots(footage, &options->shots, &shots, err) && emit_lines(job, media, &shots, err);
    free(shots.at);
    return ok;
}

static bool scan_media(dc_job *job, dc_media *media, size_t first, dc_error *err)
{
    (void)first; /* all its lines are one result */
    return dc_measure_footage(job, media, dc_input_window(media->task->input, (dc_window){0}), emit_shots,
                              err);
}

static bool scan_input(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_vscan_options *options = context;
    dc_media_request request = {.stream = options->stream, .seen_at = DC_PLANE_HEIGHT};

    return dc_media_read(job, task, &request, scan_media, err);
}

dc_tally dc_vscan(const dc_run_options *run, const dc_vscan_options *options, const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_video_files,
                    .contents = DC_HOLDS_JSON,
                    .step_name = "frames",
                    .work = scan_input,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
