/* imgcodec check. */
#include "job/check.h"
#include "job/imgcodec.h"

/* A decoder that shrinks still reads every bit of the file. */
bool dc_check_picture(dc_image_reader *reader, dc_error *err)
{
    int shrink = reader->facts->most_shrink;
    dc_box all = {0, 0, ((reader->format.width - 1) >> shrink) + 1,
                  ((reader->format.height - 1) >> shrink) + 1};
    return dc_image_decode(reader->image, shrink, all, &(dc_picture){0}, err);
}

static void describe(dc_check *check, const dc_image_facts *facts)
{
    dc_verdict *verdict = &check->verdict;

    verdict->traits = (facts->format.orientation ? DC_TRAIT_ROTATED : 0) | (facts->inks ? DC_TRAIT_CMYK : 0) |
                      (facts->format.transfer != DC_SDR ? DC_TRAIT_HDR : 0);
    if (dc_has_wrong_extension(check->task->input->source.name, facts->name))
        verdict->traits |= DC_TRAIT_WRONG_EXTENSION;
    dc_buffer_printf(&verdict->facts,
                     ",\"format\":\"%s\",\"width\":%d,\"height\":%d,\"channels\":%d,\"bits\":%d", facts->name,
                     dc_upright_width(&facts->format), dc_upright_height(&facts->format), facts->channels,
                     facts->bits);
}

static bool examine_picture(dc_job *job, dc_check *check, const void *pixels, dc_error *err)
{
    dc_task *task = check->task;
    dc_source source;

    if (dc_input_has_segment(task->input))
        return dc_fail(err, DC_INVALID, "a picture has no start or end");
    bool ok = dc_task_open(job, task, &source, err);
    dc_image_bench *bench = ok ? dc_task_borrow_bench(job, task, err) : NULL;

    ok = bench && dc_image_reader_open(&bench->reader, &source, task->input->source.name, pixels,
                                       &(dc_framing){0}, dc_task_limits(task), err);
    if (ok)
        describe(check, bench->reader.facts);
    ok = ok && dc_check_picture(&bench->reader, err);
    dc_task_return_bench(job, task, bench);
    dc_source_close(&source);
    return ok;
}

dc_audit_tally dc_audit_pictures(const dc_run_options *run, const dc_audit_options *audit,
                                 const dc_reporter *reporter)
{
    static const dc_pixel_options as_they_are;
    static const dc_examiner examiner = {&dc_picture_files, examine_picture, &as_they_are,
                                         .bench_bytes = sizeof(dc_image_bench),
                                         .free_bench = dc_image_bench_free};
    return dc_audit(run, audit, &examiner, reporter);
}
