/* shardcat. One job reads the shards one after another, since positions and the shuffle run on across them.
 * It finds the samples, and a job for each decodes it. */
#include "job/shardcat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/command.h"
#include "job/sample.h"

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
    bool selects;    /* --select has named a field that is there, or has had its warning */
    dc_shuffler shuffler;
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
           o->handlers.count || o->image_spec >= 0 || o->sampling.sampler >= 0 || o->sound.wanted ||
           o->sound.rate || o->sound.channels;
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
    dc_open_shard *origin = dc_open_shard_new(w->job, w->task, input, &shard, err);
    bool found = true, ok = origin != NULL;

    while (ok && found)
        ok = next_sample(w, &shard, origin, &found, err);
    if (ok)
        dc_task_report_salvage(w->job, w->task, input, DC_ITEM_WARNING, &shard.damage);
    dc_shard_close(&shard);
    dc_open_shard_release(origin);
    return ok;
}

static void read_shards(walk *w, void (*after_each)(walk *w))
{
    dc_error err;

    for (w->number = 0; w->number < w->task->run->order.count && dc_task_alive(w->job, w->task, &err);
         w->number++) {
        w->found = 0;
        bool ok = read_shard(w, &err);
        after_each(w);
        if (w->counts)
            *count_of(w, w->number) = w->found + 1;
        if (!ok)
            dc_task_report_on(w->job, w->task, shard_at(w, w->number), DC_ITEM_FLAW, &err);
    }
}

/* Decoding */

static void dispatch(walk *w, dc_sample_job *sample)
{
    sample->position = w->position++;
    if (sample->position >= (uint64_t)w->task->run->options->order.skip)
        dc_job_spawn(w->job, dc_decode_sample, sample);
    else
        dc_sample_job_free(sample);
}

static bool take_to_decode(walk *w, dc_sample_job *sample, dc_error *err)
{
    void *ready = sample;
    for (size_t i = 0; !w->selects && i < sample->sample.parts.count; i++)
        w->selects =
            dc_span_is_listed(dc_span_of(dc_sample_field(&sample->sample, i)), w->options->select, ',');
    if (w->shuffler.size && !dc_shuffler_put(&w->shuffler, sample, &ready)) {
        dc_sample_job_free(sample);
        return dc_fail_memory(err);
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
        if (sample->origin && w->number - sample->shard_number >= OPEN_SHARDS)
            dc_sample_job_detach(sample);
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
            w->shuffler.size = (size_t)(w->options->buffer ? w->options->buffer : USUAL_BUFFER);
            w->shuffler.draw = dc_draw_for(dc_task_draw(task, shard_at(w, 0)->key), "buffer");
        }
        read_shards(w, detach_held);
        for (dc_sample_job *sample; (sample = dc_shuffler_drain(&w->shuffler));)
            dispatch(w, sample);
    }
    if (!w->selects && w->position > start) {
        dc_error_set(err, DC_INVALID,
                     "no sample has a field of --select %.200s; shardcat list shows their fields",
                     w->options->select);
        dc_task_report(job, task, DC_ITEM_WARNING, err);
        w->selects = true;
    }
    task->resumed = start < DC_MIN(w->position, (uint64_t)order->skip);
    return true;
}

dc_tally dc_shardcat(const dc_run_options *run, const dc_shardcat_options *options,
                     const dc_reporter *reporter)
{
    walk w = {.options = options,
              .request = {.fields = options->select, .may_leave = true, .salvage = run->salvage},
              .selects = !options->select,
              .take = take_to_decode};
    dc_tool tool = {.files = &dc_shard_files,
                    .as_one = true,
                    .is_random = dc_pixel_options_are_random(&options->pixels) ||
                                 dc_sampling_is_random(&options->sampling),
                    .work = decode_pass,
                    .options = &w,
                    .bench_bytes = sizeof(dc_sample_bench),
                    .free_bench = dc_sample_bench_free};
    dc_tally tally = dc_run_tool(run, &tool, reporter);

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
        const char *cells[] = {s->input->path, dc_sample_key(&s->sample), dc_sample_field(&s->sample, i)};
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
                                  .step_name = "samples",
                                  .work = list_all,
                                  .options = options},
                       reporter);
}
