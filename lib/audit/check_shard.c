/* shardcat check. shardcat's own code decodes the samples, but makes no pixels. Flaws rank by position. */
#include <stdlib.h>

#include "audit/check.h"
#include "extract/sample.h"

typedef struct {
    dc_check_part part;
    dc_sample_job *sample;
} sample_part;

/* Whatever keeps a sample from decoding is the shard's damage, unless the machine, a limit or a missing
 * feature is to blame. */
static void check_sample(dc_job *job, dc_check_part *part)
{
    sample_part *p = (sample_part *)part;
    dc_error err;

    if (!dc_try_sample(job, p->sample, &err)) {
        err.fault = err.fault >= DC_LIMIT || err.fault == DC_UNSUPPORTED ? err.fault : DC_DAMAGED;
        err.place = (dc_place){.has_offset = true, .offset = p->sample->sample.offset};
        dc_check_note(part->check, (double)p->sample->position, &err);
    }
    dc_sample_job_free(p->sample);
    free(p);
}

static bool share_samples(dc_job *job, dc_check *check, const dc_shardcat_options *options, dc_shard *shard,
                          dc_open_shard *origin, size_t *count, dc_error *err)
{
    dc_shard_request request = {.fields = options->select, .may_leave = true};

    for (bool found;; ++*count) {
        sample_part *p = malloc(sizeof *p);
        dc_sample_job *s = p ? malloc(sizeof *s) : NULL;
        if (!s) {
            free(p);
            return dc_fail_memory(err);
        }
        *s = (dc_sample_job){check->task,        options,
                             check->task->input, dc_open_shard_hold(origin),
                             .position = *count, .only_checks = true};
        *p = (sample_part){{check, check_sample}, s};
        bool ok = dc_shard_next(shard, &request, &s->sample, &found, err);
        if (!ok || !found) {
            dc_sample_job_free(s);
            free(p);
            return ok;
        }
        if (s->sample.returning)
            check->verdict.traits |= DC_TRAIT_SCATTERED;
        dc_check_share(job, &p->part);
        dc_check_advance(check, dc_source_share(&origin->source));
    }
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
    dc_shard shard = {0};
    dc_source source;
    size_t count = 0;

    bool opened = dc_task_open(job, check->task, &source, err);
    dc_open_shard *origin = dc_open_shard_new(&source, opened, check->task, &shard, err);
    if (!origin)
        return false;
    bool ok = share_samples(job, check, options, &shard, origin, &count, err);
    if (ok)
        dc_source_vouch(&origin->source);
    else if (!err->place.has_offset)
        dc_at_byte(err, dc_archive_position(shard.archive));
    dc_check_join(job, check);
    dc_buffer_printf(&check->verdict.info, ",\"samples\":%zu,\"bad_samples\":%zu", count, check->flaws);
    if (!ok && check->flaws)
        add_cause(&check->verdict.flaw, err);
    dc_shard_close(&shard);
    dc_open_shard_release(origin);
    return ok;
}

dc_audit_tally dc_audit_shards(const dc_run_options *run, const dc_audit_options *audit,
                               const dc_shardcat_options *options, const dc_reporter *reporter)
{
    dc_examiner examiner = {&dc_shard_files,           examine_shard,         options, "samples",
                            sizeof(dc_sample_scratch), dc_sample_scratch_free};
    return dc_audit(run, audit, &examiner, reporter);
}
