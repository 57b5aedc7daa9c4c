/* imgcodec check. */
#include "audit/check.h"

/* A decoder that shrinks still reads every bit of the file. */
bool dc_check_picture(dc_image_reader *reader, dc_error *err)
{
    int shrink = reader->info->most_shrink;
    dc_box all = {0, 0, ((reader->format.width - 1) >> shrink) + 1,
                  ((reader->format.height - 1) >> shrink) + 1};
    return dc_image_decode(reader->image, shrink, all, &(dc_picture){0}, err);
}

static bool describe(dc_check *check, const dc_image_reader *reader, dc_error *err)
{
    const dc_image_info *info = reader->info;
    dc_verdict *verdict = &check->verdict;
    bool has_other_colours;

    if (!dc_image_has_other_colours(reader->image, &has_other_colours, err))
        return false;
    verdict->traits = (info->format.orientation | info->unturning ? DC_TRAIT_ROTATED : 0) |
                      (has_other_colours ? DC_TRAIT_ICC : 0) | (info->inks ? DC_TRAIT_CMYK : 0) |
                      (info->format.transfer != DC_SDR ? DC_TRAIT_HDR : 0);
    if (dc_has_wrong_extension(check->task->input->source.name, info->name))
        verdict->traits |= DC_TRAIT_WRONG_EXTENSION;
    dc_buffer_printf(&verdict->info,
                     ",\"format\":\"%s\",\"width\":%d,\"height\":%d,\"channels\":%d,\"bits\":%d", info->name,
                     dc_upright_width(&info->format), dc_upright_height(&info->format), info->channels,
                     info->bits);
    return true;
}

static bool examine_picture(dc_job *job, dc_check *check, const void *pixels, dc_error *err)
{
    dc_task *task = check->task;
    dc_source source;

    if (dc_input_has_segment(task->input))
        return dc_fail(err, DC_INVALID, "a picture has no start or end");
    bool ok = dc_task_open(job, task, &source, err);
    dc_scratch *scratch = ok ? dc_task_borrow_scratch(job, task, err) : NULL;

    ok = scratch && dc_image_reader_open(&scratch->reader, &source, task->input->source.name, pixels,
                                         &(dc_framing){0}, dc_task_limits(task), err);
    if (ok)
        ok = describe(check, &scratch->reader, err) && dc_check_picture(&scratch->reader, err);
    dc_task_return_scratch(job, task, scratch);
    dc_source_close(&source);
    return ok;
}

dc_audit_tally dc_audit_pictures(const dc_run_options *run, const dc_audit_options *audit,
                                 const dc_reporter *reporter)
{
    static const dc_pixel_options as_they_are;
    static const dc_examiner examiner = {&dc_picture_files, examine_picture, .options = &as_they_are};
    return dc_audit(run, audit, &examiner, reporter);
}
