#include "run/sample_source.h"

#include <stdio.h>
#include <stdlib.h>

#include "input/opener.h"
#include "shard/buffer.h"

typedef struct {
    dc_shard_sample sample;
    dc_task task;
} pending;

typedef struct {
    dc_job *job;
    dc_run *run;
    dc_sample_source *source;
    uint64_t epoch, position;
    int64_t *counts; /* of the samples in each listed shard, plus one; 0 until it has been read */
    dc_opener opener;
    dc_sample_buffer buffer;
} walk;

static const dc_input *shard_at(const walk *w, size_t number)
{
    return dc_order_input(&w->run->order, w->epoch, number);
}

static int64_t *count_of(const walk *w, size_t number)
{
    return &w->counts[shard_at(w, number) - w->run->inputs.list.at];
}

static bool is_skipping(const walk *w)
{
    return w->position < (uint64_t)w->run->options->order.skip;
}

static void free_pending(pending *p)
{
    dc_shard_sample_free(&p->sample);
    free(p);
}

static void run_sample(dc_job *job, void *argument)
{
    pending *p = argument;
    dc_run_task(job, &p->task);
    free_pending(p);
}

static void dispatch(walk *w, dc_shard_sample *sample)
{
    pending *p = (pending *)sample;

    p->task.position = w->position;
    if (is_skipping(w))
        free_pending(p);
    else
        dc_job_spawn(w->job, run_sample, p);
    w->position++;
}

void dc_warn_of_returning(dc_job *job, dc_task *task, const dc_input *shard, const dc_shard_sample *sample)
{
    dc_error note;

    if (!sample->returning)
        return;
    dc_error_set(&note, DC_INVALID, "%.300s: the key returns after others, so it makes a second sample",
                 dc_sample_key(sample));
    dc_task_report_on(job, task, shard, DC_ITEM_WARNING, &note);
}

/* On success the sample has been taken over. */
static bool take(walk *w, pending *p, dc_error *err)
{
    dc_shard_sample *ready = &p->sample;

    dc_warn_of_returning(w->job, &w->source->whole, p->task.input, ready);
    for (size_t i = 0; w->source->unmatched.names.count && i < ready->parts.count; i++)
        dc_unmatched_see(&w->source->unmatched, dc_sample_field(ready, i));
    if (w->buffer.shuffler.size && !dc_sample_buffer_put(&w->buffer, ready, &ready, err))
        return false;
    if (ready)
        dispatch(w, ready);
    return true;
}

static bool read_samples(walk *w, dc_shard *shard, size_t number, dc_error *err)
{
    const dc_run_options *options = w->run->options;
    dc_shard_request request = {w->source->fields, .may_leave = true, .salvage = options->salvage};

    for (bool found; dc_task_alive(w->job, &w->source->whole, err);) {
        pending *p = dc_alloc(sizeof *p, err);
        if (!p)
            return false;
        request.names_only = !options->order.shuffle && is_skipping(w);
        bool ok = dc_shard_next(shard, &request, &p->sample, &found, err);
        p->sample.shard_number = number;
        p->task = (dc_task){w->run, shard_at(w, number), &p->sample, .epoch = w->epoch,
                            .done = (double)number + dc_source_share(&shard->file->source)};
        if (!ok || !found || !take(w, p, err)) {
            free_pending(p);
            return ok && !found;
        }
    }
    return false;
}

/* Without the rest of a shard, later positions would name other samples; and a run without end would never
 * fail. */
static void report_lost_shard(walk *w, const dc_input *input, dc_error *err)
{
    const dc_run_options *run = w->run->options;
    bool is_lenient = run->on_error == DC_ON_ERROR_SKIP || run->salvage;
    const char *consequence = NULL;
    dc_error cause = *err;

    if (is_skipping(w))
        consequence = "--skip cannot count its samples";
    else if (run->order.repeat && !is_lenient)
        consequence = "that ends --repeat, unless --on-error skip is given";
    if (consequence)
        dc_error_set(err, cause.fault, "%.440s; %s", cause.text, consequence);
    dc_task_report_on(w->job, &w->source->whole, input, consequence ? DC_ITEM_FATAL : DC_ITEM_FLAW, err);
    if (consequence)
        dc_job_join(w->job); /* by when the run has stopped */
}

static void read_shard(walk *w, size_t number)
{
    const dc_input *input = shard_at(w, number);
    dc_source source;
    dc_shard shard;
    dc_error err;
    bool opened = dc_opener_open(&w->opener, input, &source, &err);
    bool ok = dc_shard_open(&shard, &source, opened, &w->run->options->limits, &err);

    if (number + 1 < w->run->order.count)
        dc_opener_expect(&w->opener, shard_at(w, number + 1));
    if (ok && read_samples(w, &shard, number, &err))
        dc_task_report_salvage(w->job, &w->source->whole, input, DC_ITEM_WARNING, &shard.damage);
    else
        report_lost_shard(w, input, &err);
    *count_of(w, number) = (int64_t)shard.count + 1;
    dc_shard_close(&shard);
    dc_sample_buffer_end_shard(&w->buffer, number);
}

/* Once a pass's shards have all been counted, --skip can step over it without opening them. */
static bool skip_pass(walk *w)
{
    uint64_t end = w->position;

    for (size_t i = 0; i < w->run->order.count; i++) {
        if (!*count_of(w, i))
            return false;
        end += (uint64_t)*count_of(w, i) - 1;
    }
    if (end == w->position || end > (uint64_t)w->run->options->order.skip)
        return false;
    w->position = end;
    return true;
}

static void read_pass(walk *w)
{
    dc_run *run = w->run;

    if (run->options->order.shuffle && run->order.count) {
        char first[24]; /* its place in the list, which tells the parts apart */
        snprintf(first, sizeof first, "%td", shard_at(w, 0) - run->inputs.list.at);
        w->buffer.shuffler.size = (size_t)run->source->buffer;
        w->buffer.shuffler.rng = dc_rng_for(dc_rng_start(run->seed, w->epoch, first), "buffer");
    }
    for (size_t number = 0; number < run->order.count && !*dc_job_stop_flag(w->job); number++)
        read_shard(w, number);
    dc_opener_close(&w->opener);
    for (dc_shard_sample *sample; (sample = dc_sample_buffer_drain(&w->buffer));)
        dispatch(w, sample);
}

static void read_passes(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    const dc_order_options *order = &run->options->order;
    walk w = {job,
              run,
              (dc_sample_source *)source,
              (uint64_t)order->epoch,
              .counts = calloc(run->inputs.list.count + 1, sizeof *w.counts),
              .opener = {&run->inputs, .stop = dc_job_stop_flag(job)},
              .buffer = {.memory = run->options->memory / 2, .limits = &run->options->limits}};
    dc_error note;

    (void)number;
    w.source->whole = dc_run_whole_task(run);
    if (!w.counts)
        run->out_of_memory = true;
    for (bool more = true; more && !run->out_of_memory;
         more = order->repeat && !*dc_job_stop_flag(job), w.epoch++) {
        uint64_t start = w.position;
        if (!skip_pass(&w))
            read_pass(&w);
        bool resumed =
            start<DC_MIN(w.position, (uint64_t)order->skip), is_whole = w.position> start && !resumed;
        while (is_whole && dc_unmatched_take(&w.source->unmatched, &note))
            dc_task_report(job, &w.source->whole, DC_ITEM_WARNING, &note);
        dc_run_end_pass(job, run, resumed);
    }
    dc_shard_file_release(w.buffer.spool);
    free(w.counts);
}

dc_sample_source dc_sample_source_of(const char *fields, int64_t buffer)
{
    return (dc_sample_source){{read_passes, .buffer = buffer}, .fields = fields};
}
