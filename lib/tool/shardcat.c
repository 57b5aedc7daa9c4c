/* shardcat. One job reads the shards one after another, since positions and the shuffle run on across them.
 * It finds the samples, and a job for each decodes it. */
#include "tool/shardcat.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "extract/sample.h"
#include "field/unmatched.h"
#include "input/opener.h"

#define USUAL_BUFFER 1000
#define OPEN_SHARDS 6               /* that a shuffle buffer may keep so */
#define LISTING_BYTES (64 * DC_KIB) /* written at a time */

typedef struct walk walk;

struct walk {
    dc_job *job;
    dc_task *task;
    const dc_shardcat_options *options;
    dc_shard_request request;
    bool (*take)(walk *w, dc_sample_job *sample, dc_error *err); /* and frees it */
    uint64_t position;
    int64_t *counts; /* if set, the samples in each listed shard, plus one; 0 until it has been read */
    size_t number;   /* of the shard being read */
    int64_t found;   /* samples, in it */
    dc_opener opener;
    dc_unmatched unmatched;
    dc_shuffler shuffler;
    size_t held_bytes;    /* of its samples, in memory */
    dc_open_shard *spool; /* for those that do not fit there */
    size_t spilled;       /* samples, in that */
    dc_item *listing;
};

static bool check_spec(const dc_pixel_options *pixels, int spec, bool alone, dc_error *err)
{
    dc_pixel_options o;
    return spec < 0 || dc_options_for_spec(pixels, spec, alone, &o, &(bool){0}, err) ||
           dc_context(err, "with %s", dc_image_spec_names[spec]);
}

static bool asks_for_decoding(const dc_shardcat_options *o)
{
    static const dc_pixel_options untouched;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both start as static zeros, padding too */
    return memcmp(&o->pixels, &untouched, sizeof untouched) != 0 || o->only || o->as.count ||
           o->handlers.count || o->image_spec >= 0 || o->sampling.sampler >= 0 || o->audio.wanted ||
           o->audio.rate || o->audio.channels;
}

bool dc_shardcat_options_finish(dc_shardcat_options *o, const dc_run_options *run, dc_error *err)
{
    dc_sampling sampling = o->sampling;

    if (o->raw && asks_for_decoding(o))
        return dc_fail(err, DC_INVALID,
                       "--raw decodes nothing, so it takes no --only, --as, --handler or --image, and no "
                       "options for pixels, clips or sound");
    if (!dc_pixel_options_finish(&o->pixels, err))
        return false;
    if (o->buffer && !run->order.shuffle)
        return dc_fail(err, DC_INVALID, "--buffer applies to --shuffle");
    if (sampling.sampler < 0 && dc_sampling_has_options(&sampling))
        return dc_fail(err, DC_INVALID, "the options for sampling clips need --sampler");
    for (size_t i = 0; i < o->as.count; i++)
        if (!check_spec(&o->pixels, o->as.at[i].decoder.spec, false, err))
            return false;
    return check_spec(&o->pixels, o->image_spec, true, err) &&
           (sampling.sampler < 0 || dc_sampling_check(&sampling, err));
}

static const dc_input *shard_at(const walk *w, size_t number)
{
    return dc_order_input(&w->task->run->order, w->task->epoch, number);
}

static int64_t *count_of(const walk *w, size_t number)
{
    return &w->counts[shard_at(w, number) - w->task->run->inputs.list.at];
}

static bool next_sample(walk *w, dc_shard *shard, dc_open_shard *origin, bool *found, dc_error *err)
{
    const dc_run_options *run = w->task->run->options;
    dc_shard_request request = w->request;
    dc_sample_job *s = calloc(1, sizeof *s);
    dc_error note;

    if (!s)
        return dc_fail_memory(err);
    request.names_only |= !run->order.shuffle && w->position < (uint64_t)run->order.skip;
    *s = (dc_sample_job){
        .task = w->task, .options = w->options, .input = shard_at(w, w->number), .shard_number = w->number};

    bool ok = dc_task_alive(w->job, w->task, err) && dc_shard_next(shard, &request, &s->sample, found, err);
    if (!ok || !*found) {
        dc_sample_job_free(s);
        return ok;
    }
    double share = ((double)w->number + dc_source_share(&origin->source)) / (double)w->task->run->order.count;
    s->progress = (float)share;
    if (w->options->count)
        dc_task_advance(w->task, 1, share);
    s->is_remnant = w->found++ && shard->gap.fault && !shard->has_member;
    for (size_t i = 0; i < s->sample.parts.count && !s->origin; i++)
        if (s->sample.parts.at[i].where == DC_PART_IN_SOURCE)
            s->origin = dc_open_shard_hold(origin);
    if (s->sample.returning) {
        dc_error_set(&note, DC_INVALID, "%.300s: the key returns after others, so it makes a second sample",
                     dc_sample_key(&s->sample));
        dc_task_report_on(w->job, w->task, s->input, DC_ITEM_WARNING, &note);
    }
    return w->take(w, s, err);
}

static bool read_shard(walk *w, dc_error *err)
{
    const dc_input *input = shard_at(w, w->number);
    dc_shard shard = {0};
    dc_source source;
    bool opened = dc_opener_open(&w->opener, input, &source, err);
    dc_open_shard *origin = dc_open_shard_new(&source, opened, w->task, &shard, err);
    bool found = true, ok = origin != NULL;

    if (w->number + 1 < w->task->run->order.count)
        dc_opener_expect(&w->opener, shard_at(w, w->number + 1));
    while (ok && found)
        ok = next_sample(w, &shard, origin, &found, err);
    if (ok && !shard.damage.fault)
        dc_source_vouch(&origin->source);
    if (ok)
        dc_task_report_salvage(w->job, w->task, input, DC_ITEM_WARNING, &shard.damage);
    dc_shard_close(&shard);
    dc_open_shard_release(origin);
    return ok;
}

/* Without the rest of a shard, later positions would name other samples; and a run without end would never
 * fail. */
static bool report_lost_shard(walk *w, dc_error *err)
{
    const dc_run_options *run = w->task->run->options;
    const char *consequence = NULL;
    dc_error cause = *err;

    if (w->position < (uint64_t)run->order.skip)
        consequence = "--skip cannot count its samples";
    else if (run->order.repeat && run->on_error != DC_ON_ERROR_SKIP && !run->salvage)
        consequence = "that ends --repeat, unless --on-error skip is given";
    if (consequence)
        dc_error_set(err, cause.fault, "%.440s; %s", cause.text, consequence);
    dc_task_report_on(w->job, w->task, shard_at(w, w->number), consequence ? DC_ITEM_FATAL : DC_ITEM_FLAW,
                      err);
    return !consequence;
}

static void read_shards(walk *w, void (*after_each)(walk *w))
{
    dc_error err;

    w->opener = (dc_opener){.inputs = &w->task->run->inputs, .stop = dc_job_stop_flag(w->job)};
    for (w->number = 0; w->number < w->task->run->order.count && dc_task_alive(w->job, w->task, &err);
         w->number++) {
        w->found = 0;
        bool ok = read_shard(w, &err);
        after_each(w);
        if (w->counts)
            *count_of(w, w->number) = w->found + 1;
        if (!ok && !report_lost_shard(w, &err))
            dc_job_join(w->job); /* by when the run has stopped */
    }
    dc_opener_close(&w->opener);
}

/* Decoding */

static void dispatch(walk *w, dc_sample_job *sample)
{
    w->held_bytes -= w->shuffler.size ? sample->sample.data.capacity : 0;
    sample->position = w->position++;
    if (sample->position >= (uint64_t)w->task->run->options->order.skip)
        dc_job_spawn(w->job, dc_decode_sample, sample);
    else
        dc_sample_job_free(sample);
}

/* Counts the memory of a sample in the shuffle buffer, whose bytes go to a file if there is too much. Where
 * holes cannot be punched in that, starting another now and then bounds what they all take. */
static bool hold(walk *w, dc_sample_job *sample, dc_error *err)
{
    size_t room = w->task->run->options->memory / 2;

    if (w->held_bytes + sample->sample.data.capacity > room && sample->sample.data.size) {
        if (!w->spool || w->spilled >= w->shuffler.size) {
            dc_open_shard_release(w->spool);
            if (!(w->spool = dc_alloc(sizeof *w->spool, err)))
                return false;
            *w->spool = (dc_open_shard){.holders = 1, .is_spool = true};
            w->spilled = 0;
        }
        w->spilled++;
        if (sample->origin)
            dc_sample_job_detach(sample);
        if (!dc_sample_job_spill(sample, w->spool, err))
            return dc_context(err, "the shuffle buffer is over --memory");
    }
    w->held_bytes += sample->sample.data.capacity;
    return true;
}

static bool take_to_decode(walk *w, dc_sample_job *sample, dc_error *err)
{
    void *ready = sample;

    for (size_t i = 0; w->unmatched.names.count && i < sample->sample.parts.count; i++)
        dc_unmatched_see(&w->unmatched, dc_sample_field(&sample->sample, i));
    if (w->shuffler.size &&
        !(hold(w, sample, err) && (dc_shuffler_put(&w->shuffler, sample, &ready) || dc_fail_memory(err)))) {
        dc_sample_job_free(sample);
        return false;
    }
    if (ready)
        dispatch(w, ready);
    return true;
}

/* Samples wait in a shuffle buffer with their bytes still in their shards, for the workers to read. But the
 * buffer may span more shards than can be kept open. */
static void detach_held(walk *w)
{
    for (size_t i = 0; i < w->shuffler.held.count; i++) {
        dc_sample_job *sample = w->shuffler.held.at[i];
        if (!sample->origin || sample->origin->is_spool || w->number - sample->shard_number < OPEN_SHARDS)
            continue;
        w->held_bytes -= sample->sample.data.capacity;
        dc_sample_job_detach(sample);
        if (!hold(w, sample, &sample->sample.flaw))
            w->held_bytes += sample->sample.data.capacity;
    }
}

/* Once a pass's shards have all been counted, --skip can step over it without opening them. */
static bool skip_pass(walk *w)
{
    uint64_t end = w->position;

    for (size_t i = 0; i < w->task->run->order.count; i++) {
        if (!*count_of(w, i))
            return false;
        end += (uint64_t)*count_of(w, i) - 1;
    }
    if (end == w->position || end > (uint64_t)w->task->run->options->order.skip)
        return false;
    w->position = end;
    return true;
}

/* `context` is the walk, which lasts from pass to pass. */
static bool decode_pass(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    walk *w = (walk *)context;
    const dc_order_options *order = &task->run->options->order;
    uint64_t start = w->position;

    w->job = job;
    w->task = task;
    if (!w->counts && !(w->counts = calloc(task->run->inputs.list.count + 1, sizeof *w->counts)))
        return dc_fail_memory(err);
    if (!skip_pass(w)) {
        if (order->shuffle && task->run->order.count) {
            char first[24]; /* its place in the list, which tells the parts apart */
            snprintf(first, sizeof first, "%td", shard_at(w, 0) - task->run->inputs.list.at);
            w->shuffler.size = (size_t)task->run->tool->buffer;
            w->shuffler.rng = dc_rng_for(dc_task_rng(task, first), "buffer");
        }
        read_shards(w, detach_held);
        for (dc_sample_job *sample; (sample = dc_shuffler_drain(&w->shuffler));)
            dispatch(w, sample);
        w->held_bytes = 0;
    }
    task->resumed = start < DC_MIN(w->position, (uint64_t)order->skip);
    while (w->position > start && !task->resumed && dc_unmatched_take(&w->unmatched, err))
        dc_task_report(job, task, DC_ITEM_WARNING, err);
    return true;
}

dc_tally dc_shardcat(const dc_run_options *run, const dc_shardcat_options *options,
                     const dc_reporter *reporter)
{
    walk w = {.options = options,
              .request = {.fields = options->select, .may_leave = true, .salvage = run->salvage},
              .unmatched.handlers = &options->handlers,
              .take = take_to_decode};
    dc_tool tool = {.files = &dc_shard_files,
                    .as_one = true,
                    .buffer = options->buffer ? options->buffer : USUAL_BUFFER,
                    .is_random = dc_pixel_options_are_random(&options->pixels) ||
                                 dc_sampling_is_random(&options->sampling),
                    .work = decode_pass,
                    .options = &w,
                    .scratch_bytes = sizeof(dc_sample_scratch),
                    .free_scratch = dc_sample_scratch_free};
    /* If memory runs out here, only warnings are lost. */
    dc_unmatched_add_fields(&w.unmatched, "select", options->select);
    dc_unmatched_add_fields(&w.unmatched, "only", options->only);
    dc_unmatched_add_rules(&w.unmatched, "as", &options->as);
    dc_unmatched_add_rules(&w.unmatched, "handler", &options->handlers);
    dc_unmatched_add_rules(&w.unmatched, "rename", &options->renamings);
    dc_tally tally = dc_run_tool(run, &tool, reporter);
    dc_open_shard_release(w.spool);
    free(w.unmatched.names.at);
    free(w.counts);
    return tally;
}

/* Listing */

static void flush_listing(walk *w)
{
    dc_error ignored; /* it has been reported in the item's place */
    if (w->listing)
        dc_task_emit(w->job, w->listing, 0, true, &ignored);
    w->listing = NULL;
}

static bool take_to_list(walk *w, dc_sample_job *s, dc_error *err)
{
    bool ok = w->options->count || w->listing || (w->listing = dc_task_item(w->task, DC_ITEM_BYTES, err));

    w->position++;
    for (size_t i = 0; w->listing && i < s->sample.parts.count; i++) {
        dc_buffer *out = &w->listing->bytes;
        const char *cells[] = {s->input->source.name, dc_sample_key(&s->sample),
                               dc_sample_field(&s->sample, i)};
        w->listing->heading = "shard\tkey\tfield\tsize\n";
        w->listing->key = s->input->key;
        w->listing->progress = s->progress;
        for (size_t c = 0; c < DC_COUNT(cells); c++) {
            dc_put_cell(out, cells[c]);
            dc_buffer_putc(out, '\t');
        }
        dc_buffer_printf(out, "%zu\n", s->sample.parts.at[i].size);
    }
    if (w->listing && w->listing->bytes.size >= LISTING_BYTES && !w->task->run->sink.pattern.varies)
        flush_listing(w);
    dc_sample_job_free(s);
    return ok;
}

static bool list_all(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    walk w = {job, task, context, {.names_only = true}, .take = take_to_list};

    read_shards(&w, flush_listing);
    dc_item *total = w.options->count ? dc_task_item(task, DC_ITEM_BYTES, err) : NULL;
    if (!total)
        return !w.options->count;
    dc_buffer_printf(&total->bytes, "%" PRIu64 "\n", w.position);
    return dc_task_emit(job, total, 0, true, err);
}

dc_tally dc_shardcat_list(const dc_run_options *run, const dc_shardcat_options *options,
                          const dc_reporter *reporter)
{
    return dc_run_tool(run,
                       &(dc_tool){.files = &dc_shard_files,
                                  .as_one = true,
                                  .contents = DC_HOLDS_TEXT,
                                  .step_name = "samples",
                                  .work = list_all,
                                  .options = options},
                       reporter);
}
