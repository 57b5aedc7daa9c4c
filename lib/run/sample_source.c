#include "run/sample_source.h"

#include <stdlib.h>

#include "run/store.h"

#define USUAL_BUFFER 1000
#define USUAL_INTERLEAVE 8

void dc_warn_of_returning(dc_job *job, dc_task *task, const dc_input *shard, const dc_shard_sample *sample)
{
    dc_error note;

    if (!sample->returning)
        return;
    dc_error_set(&note, DC_INVALID, "%.300s: the key returns after others, so it makes a second sample",
                 dc_sample_key(sample));
    dc_task_report_on(job, task, shard, DC_ITEM_WARNING, &note);
}

dc_shard_request dc_sample_source_request(const dc_sample_source *source, const dc_run *run)
{
    return (dc_shard_request){source->fields, .may_leave = true, .salvage = run->options->salvage,
                              .filter = {run->options->inputs.where, source->as}};
}

void dc_sample_source_see(dc_job *job, dc_sample_source *source, const dc_pending *p)
{
    dc_warn_of_returning(job, &source->whole, p->task.input, &p->sample);
    for (size_t i = 0; source->unmatched.names.count && i < p->sample.parts.count; i++)
        dc_unmatched_see(&source->unmatched, dc_sample_field(&p->sample, i));
    source->has_seen |= p->sample.parts.count > 0;
}

void dc_sample_source_end_pass(dc_job *job, dc_sample_source *source, bool is_partial)
{
    dc_error note;

    while (source->has_seen && !is_partial && dc_unmatched_take(&source->unmatched, &note))
        dc_task_report(job, &source->whole, DC_ITEM_WARNING, &note);
    dc_run_end_pass(job, source->whole.run, is_partial);
}

/* Without the rest of a shard, later positions would name other samples; and a run without end would never
 * fail. */
bool dc_sample_source_survives(dc_job *job, dc_sample_source *source, const dc_input *shard, bool is_skipping,
                               const dc_error *cause)
{
    const dc_run_options *run = source->whole.run->options;
    bool is_lenient = run->on_error == DC_ON_ERROR_SKIP || run->salvage;
    dc_error err;

    if (!is_skipping && (!run->order.repeat || is_lenient))
        return true;
    dc_error_set(&err, cause->fault, "%.440s; %s", cause->text,
                 is_skipping ? "--skip cannot count its samples"
                             : "that ends --repeat, unless --on-error skip is given");
    dc_task_report_on(job, &source->whole, shard, DC_ITEM_FATAL, &err);
    dc_job_join(job); /* by when the run has stopped */
    return false;
}

static void start(dc_job *job, dc_task_source *base, dc_run *run, size_t number)
{
    dc_sample_source *source = (dc_sample_source *)base;

    (void)number;
    source->whole = dc_run_whole_task(run);
    (source->store ? dc_follow_schedule : dc_walk_shards)(job, source, run);
}

static void stand_in(dc_job *job, dc_task_source *source, dc_task *task)
{
    dc_pending *p = dc_store_read(((dc_sample_source *)source)->store, task, NULL);

    if (p)
        dc_run_task(job, &p->task);
    dc_pending_free(p);
}

static bool are_all_indexed(const dc_run *run)
{
    for (size_t i = 0; i < run->order.all; i++)
        if (!run->inputs.list.at[i].listed)
            return false;
    return run->inputs.indexes && !run->inputs.unlisted;
}

static bool prepare(dc_task_source *base, dc_run *run, dc_error *err)
{
    dc_sample_source *source = (dc_sample_source *)base;
    const dc_order_options *order = &run->options->order;
    dc_mixing *mixing = &base->mixing;

    if (are_all_indexed(run)) {
        if (mixing->buffer || mixing->interleave)
            dc_run_warn(run, NULL,
                        "--buffer and --interleave have no effect: an index shuffles all its samples");
        *mixing = (dc_mixing){0};
        source->store = dc_store_open(run, dc_sample_source_request(source, run), err);
        return source->store != NULL;
    }
    if (run->inputs.indexes && order->shuffle && !order->even)
        dc_run_warn(
            run, run->inputs.indexes->source.name,
            "beside bare shards, its own are shuffled as those are, through a buffer; index them all");
    mixing->buffer = mixing->buffer ? mixing->buffer : USUAL_BUFFER;
    mixing->interleave = mixing->interleave ? mixing->interleave : USUAL_INTERLEAVE;
    return true;
}

dc_sample_source dc_sample_source_of(const char *fields, dc_mixing mixing)
{
    return (dc_sample_source){{start, NULL, prepare, stand_in, mixing}, .fields = fields};
}

void dc_sample_source_free(dc_sample_source *source)
{
    dc_store_close(source->store);
    free(source->unmatched.names.at);
}
