/* shardcat check. shardcat's own code decodes the samples, but makes no pixels. Flaws rank by position. */
#include <stdlib.h>

#include "audit/check.h"
#include "shard/shard.h"

typedef struct {
    dc_check_part part;
    const dc_sample_options *options;
    dc_task task;
    dc_shard_sample sample;
} sample_part;

/* Whatever keeps a sample from decoding is the shard's damage, unless the machine, a limit or a missing
 * feature is to blame. */
static void check_sample(dc_job *job, dc_check_part *part)
{
    static const dc_member_checks checks = {dc_check_picture, dc_check_media_member};
    sample_part *p = (sample_part *)part;
    dc_error err;

    if (!dc_try_sample(job, &p->task, p->options, &checks, &err)) {
        err.fault = err.fault >= DC_LIMIT || err.fault == DC_UNSUPPORTED ? err.fault : DC_DAMAGED;
        err.place = (dc_place){.has_offset = true, .offset = p->sample.offset};
        dc_check_note(part->check, (double)p->task.position, &err);
    }
    dc_shard_sample_free(&p->sample);
    free(p);
}

static bool share_samples(dc_job *job, dc_check *check, const dc_sample_options *options, dc_shard *shard,
                          dc_error *err)
{
    dc_shard_request request = {.fields = options->select, .may_leave = true};

    for (sample_part *p; (p = dc_alloc(sizeof *p, err));) {
        *p = (sample_part){
            {check, check_sample},
            options,
            .task = {check->task->run, check->task->input, &p->sample, .position = shard->count}};
        bool found, ok = dc_shard_next(shard, &request, &p->sample, &found, err);
        if (!ok || !found) {
            dc_shard_sample_free(&p->sample);
            free(p);
            return ok;
        }
        if (p->sample.returning)
            check->verdict.traits |= DC_TRAIT_SCATTERED;
        dc_check_share(job, &p->part);
        dc_check_advance(check, dc_source_share(&shard->file->source));
    }
    return false;
}

/* A bad sample must not hide that the shard is also cut. */
static void add_cause(dc_error *first, const dc_error *later)
{
    dc_error both;
    dc_error_set(&both, later->fault == DC_DAMAGED ? DC_DAMAGED : first->fault, "%.250s; later, %.250s",
                 first->text, later->text);
    both.place = first->place;
    *first = both;
}

static bool examine_shard(dc_job *job, dc_check *check, const void *options, dc_error *err)
{
    dc_shard shard;

    if (!dc_task_open_shard(job, check->task, &shard, err)) {
        dc_shard_close(&shard);
        return false;
    }
    bool ok = share_samples(job, check, options, &shard, err);
    if (!ok && !err->place.has_offset)
        dc_at_byte(err, dc_archive_position(shard.archive));
    dc_check_join(job, check);
    dc_buffer_printf(&check->verdict.info, ",\"samples\":%zu,\"bad_samples\":%zu", shard.count, check->flaws);
    if (!ok && check->flaws)
        add_cause(&check->verdict.flaw, err);
    dc_shard_close(&shard);
    return ok;
}

dc_audit_tally dc_audit_shards(const dc_run_options *run, const dc_audit_options *audit,
                               const dc_sample_options *options, const dc_reporter *reporter)
{
    return dc_audit(run, audit, &(dc_examiner){&dc_shard_files, examine_shard, options, "samples"}, reporter);
}
