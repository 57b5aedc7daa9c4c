/* imgcodec decode and info. */
#include "base/text.h"
#include "tool/imgcodec.h"

static bool emit_picture(dc_job *job, dc_task *task, dc_scratch *scratch, dc_source *source,
                         const dc_pixel_options *pixels, dc_error *err)
{
    dc_image_reader *reader = &scratch->reader;

    dc_pixel_options own;

    dc_input_pixels(task->input, pixels, &own);
    reader->salvage = task->run->options->salvage;
    if (!dc_views_set(&reader->views, &own, dc_task_copies(task), err) ||
        !dc_image_reader_begin(reader, source, task->input->source.name,
                               &(dc_framing){.rng = dc_task_rng(task, task->input->key)},
                               dc_task_limits(task), err))
        return false;
    dc_task_note_pixels(task, pixels, DC_MET_PICTURE);
    size_t bytes = dc_views_bytes(&reader->views);
    dc_item *item = dc_task_reserve(job, task, bytes, err) ? dc_task_record(task, err) : NULL;
    if (!item)
        return false;
    bool made = dc_image_reader_add(reader, &scratch->converters, &item->record, "image", err);
    if (made) {
        dc_mark_salvaged(&item->record, &reader->damage);
        dc_task_report_salvage(job, task, task->input, DC_ITEM_WARNING, &reader->damage);
    }
    return dc_task_emit(job, item, bytes, made, err);
}

static bool emit_info(dc_job *job, dc_task *task, dc_image_reader *reader, dc_source *source, dc_error *err)
{
    if (!dc_image_reader_probe(reader, source, task->input->source.name, DC_FOR_INFO, dc_task_limits(task),
                               err))
        return false;
    const dc_image_info *info = reader->info;
    dc_item *item = dc_task_item(task, DC_ITEM_BYTES, err);
    if (!item)
        return false;
    item->heading = "file\tformat\twidth\theight\tchannels\tbits\n";
    dc_put_cell(&item->bytes, task->input->key);
    dc_buffer_printf(&item->bytes, "\t%s\t%d\t%d\t%d\t%d\n", info->name, dc_upright_width(&info->format),
                     dc_upright_height(&info->format), info->channels, info->bits);
    return dc_task_emit(job, item, 0, true, err);
}

/* Without pixel options, it gives the metadata. */
static bool read_picture(dc_job *job, dc_task *task, const void *pixels, dc_error *err)
{
    dc_source source;

    if (dc_input_has_segment(task->input))
        return dc_fail(err, DC_INVALID, "a picture has no start or end");
    bool ok = dc_task_open(job, task, &source, err);
    dc_scratch *scratch = ok ? dc_task_borrow_scratch(job, task, err) : NULL;

    ok = scratch && (pixels ? emit_picture(job, task, scratch, &source, pixels, err)
                            : emit_info(job, task, &scratch->reader, &source, err));
    dc_task_return_scratch(job, task, scratch);
    dc_source_close(&source);
    return ok;
}

static dc_tally read_pictures(const dc_run_options *run, const dc_pixel_options *pixels,
                              const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_picture_files,
                    .contents = pixels ? DC_HOLDS_RECORDS : DC_HOLDS_TEXT,
                    .is_random = pixels && dc_pixel_options_are_random(pixels),
                    .work = read_picture,
                    .options = pixels};
    return dc_run_tool(run, &tool, reporter);
}

dc_tally dc_imgcodec_decode(const dc_run_options *run, const dc_imgcodec_options *options,
                            const dc_reporter *reporter)
{
    return read_pictures(run, &options->pixels, reporter);
}

dc_tally dc_imgcodec_info(const dc_run_options *run, const dc_imgcodec_options *options,
                          const dc_reporter *reporter)
{
    (void)options;
    return read_pictures(run, NULL, reporter);
}
