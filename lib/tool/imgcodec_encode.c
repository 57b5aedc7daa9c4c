/* imgcodec encode. */
#include <string.h>
#include <unistd.h>

#include "extract/each_picture.h"
#include "run/records.h"
#include "tool/imgcodec.h"

bool dc_encoding_finish(dc_encoding *encoding, const char *output, int otherwise, dc_error *err)
{
    bool standard = !output || strcmp(output, "-") == 0;
    int named = standard ? -1 : dc_encoding_for_name(output);

    if (standard && isatty(STDOUT_FILENO))
        return dc_fail(err, DC_INVALID,
                       "expected -o with a name that ends in .jpg or .png, since this is a terminal");
    if (named >= 0 && encoding->format >= 0 && named != encoding->format)
        return dc_fail(err, DC_INVALID, "--format %s disagrees with -o %s",
                       dc_encoding_names[encoding->format], output);
    if (encoding->format < 0)
        encoding->format = standard ? otherwise : named;
    if (encoding->format < 0)
        return dc_fail(err, DC_INVALID,
                       "expected --format jpeg or png, or -o with a name that ends in .jpg or .png");
    if (encoding->format == DC_JPEG ? encoding->compression >= 0 : encoding->quality >= 0)
        return dc_fail(err, DC_INVALID, "--quality applies to JPEG, and --compression to PNG");
    encoding->quality = encoding->quality >= 0 ? encoding->quality : DC_USUAL_QUALITY;
    encoding->compression = encoding->compression >= 0 ? encoding->compression : DC_USUAL_COMPRESSION;
    return true;
}

static bool encode_picture(dc_job *job, const dc_picture_job *p, dc_scratch *scratch, dc_error *err)
{
    static const dc_pixel_options narrow = {.color = DC_COLOR_KEEP},
                                  deep = {.color = DC_COLOR_KEEP, .type = DC_U16};
    const dc_encoding *encoding = p->context;
    dc_picture picture = dc_picture_at(p->pictures, p->number);
    const dc_format *format = &picture.format;
    const dc_pixel_options *options = format->type == DC_U16 && encoding->format == DC_PNG ? &deep : &narrow;
    dc_raster raster = {picture.data[0], format->width, format->height, format->channels,
                        .bytes = (int)dc_dtype_size(format->type)};
    bool ready = format->type == options->type && format->step == format->channels && !p->pictures->bgr;
    size_t bytes = p->pictures->slots.plane_bytes * p->pictures->slots.channels;
    dc_item *item =
        dc_task_reserve(job, p->task, bytes, err) ? dc_task_item(p->task, DC_ITEM_BYTES, err) : NULL;

    if (!item)
        return false;
    item->naming = p->naming;
    if ((ready || dc_picture_to_raster(scratch, &picture, options, dc_task_limits(p->task), &raster, err)) &&
        dc_encode(&scratch->encoder, encoding, &raster, &item->bytes, err))
        return dc_task_emit(job, item, bytes, true, err);
    dc_task_discard(p->task, item);
    return false;
}

static bool encode_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    const dc_imgcodec_options *options = context;
    dc_picture_job model = {
        .work = encode_picture, .on_failure = DC_ITEM_FLAW, .context = &options->encoding};
    dc_pictures *fields;
    size_t count;
    bool ok = dc_item_pictures(item, options->input_layout, &fields, &count, err);

    for (size_t i = 0; ok && i < count; i++)
        ok = dc_pictures_check_range(&fields[i], err);
    if (!ok) {
        dc_reject_record(job, item, bytes, err);
        return true;
    }
    for (model.pictures = fields; ok && model.pictures < fields + count; model.pictures++)
        ok = dc_spawn_pictures(job, item, model, err);
    item->kind = DC_ITEM_SPENT;
    return dc_task_emit(job, item, bytes, ok, err);
}

static bool encode_stream(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    return dc_read_records(job, task, SIZE_MAX, encode_record, options, err);
}

dc_tally dc_imgcodec_encode(const dc_run_options *run, const dc_imgcodec_options *options,
                            const dc_reporter *reporter)
{
    dc_tool tool = {.files = &dc_record_files,
                    .writer.one_to_a_file = true,
                    .contents = DC_HOLDS_PICTURES,
                    .work = encode_stream,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
