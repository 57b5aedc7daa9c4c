/* The samples of bare shards. A walk goes through its shards epoch after epoch, several at once and through a
 * buffer if they are shuffled. Under --weights each of the command line's inputs has a walk. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "run/sample_source.h"
#include "shard/buffer.h"

typedef struct {
    dc_feed *feed;
    const dc_input *shard;
} lane;

/* What the walks share */
typedef struct {
    dc_job *job;
    dc_run *run;
    dc_sample_source *source;
    uint64_t position;
    int64_t *counts; /* of the samples in each listed shard, plus one; 0 until it has been read */
} leader;

typedef struct {
    leader *leader;
    dc_order *order;
    uint64_t epoch;
    dc_feeder feeder;
    lane *lanes; /* shards that are being read, which take turns */
    size_t width, lane_count, turn;
    size_t begun, ended; /* shards of this pass */
    dc_sample_buffer buffer;
} walk;

static const dc_input *shard_at(const walk *w, size_t number)
{
    return dc_order_input(w->order, w->epoch, number);
}

static int64_t *count_of(const leader *l, const dc_input *shard)
{
    return &l->counts[shard - l->run->inputs.list.at];
}

static bool is_skipping(const leader *l)
{
    return l->position < (uint64_t)l->run->options->order.skip;
}

/* Whether the next sample that is read is sure to be skipped. */
static bool needs_no_bytes(const leader *l)
{
    return is_skipping(l) && !l->run->options->order.shuffle;
}

static bool is_going(const leader *l)
{
    return !*dc_job_stop_flag(l->job) && !l->run->out_of_memory;
}

static void dispatch(leader *l, dc_pending *p)
{
    p->task.position = l->position;
    if (is_skipping(l))
        dc_pending_free(p);
    else
        dc_pending_spawn(l->job, p);
    l->position++;
}

/* False if no shard is left for it. */
static bool fill_lane(walk *w, lane *into)
{
    if (w->begun == w->order->count || !is_going(w->leader))
        return false;
    into->shard = shard_at(w, w->begun++);
    if (!(into->feed = dc_feeder_take(&w->feeder, into->shard)))
        return false;
    if (needs_no_bytes(w->leader))
        return true;
    dc_feed_start(into->feed);
    size_t next = w->begun + w->feeder.ahead_count;
    while (next < w->order->count && dc_feeder_expect(&w->feeder, shard_at(w, next)))
        next++;
    return true;
}

/* Ends the shard whose turn it is, and starts the next in its place. `cause` is NULL if its feed has ended.
 */
static void end_shard(walk *w, const dc_error *cause)
{
    leader *l = w->leader;
    lane *ended = &w->lanes[w->turn];
    dc_error err;
    dc_shard *shard = dc_feed_outcome(ended->feed, &err);

    cause = cause ? cause : &err;
    if (!cause->fault)
        dc_task_report_salvage(l->job, &l->source->whole, ended->shard, DC_ITEM_WARNING, &shard->damage);
    else if (dc_sample_source_survives(l->job, l->source, ended->shard, is_skipping(l), cause))
        dc_task_report_on(l->job, &l->source->whole, ended->shard, DC_ITEM_FLAW, cause);
    *count_of(l, ended->shard) = (int64_t)shard->count + 1;
    dc_sample_buffer_end_shard(&w->buffer, shard->file);
    dc_feed_close(ended->feed);
    w->ended++;
    if (fill_lane(w, ended))
        return;
    w->lane_count--;
    memmove(ended, ended + 1, (w->lane_count - w->turn) * sizeof *ended);
}

static void begin_pass(walk *w)
{
    dc_run *run = w->leader->run;

    if (run->options->order.shuffle && w->order->count) {
        char first[24]; /* its place in the list, which tells the parts apart */
        snprintf(first, sizeof first, "%td", shard_at(w, 0) - run->inputs.list.at);
        w->buffer.shuffler.size = (size_t)run->source->mixing.buffer;
        w->buffer.shuffler.rng = dc_rng_for(dc_rng_start(run->seed, w->epoch, first), "buffer");
    }
    w->begun = w->ended = w->turn = 0;
    while (w->lane_count < w->width && fill_lane(w, &w->lanes[w->lane_count]))
        w->lane_count++;
}

/* NULL at the end of the pass. */
static dc_pending *next_sample(walk *w)
{
    leader *l = w->leader;

    while (w->lane_count) {
        w->turn %= w->lane_count;
        dc_pending *p = is_going(l) ? dc_feed_next(w->lanes[w->turn].feed, needs_no_bytes(l)) : NULL;
        dc_error err;
        if (!p) {
            end_shard(w, is_going(l) ? NULL : &(dc_error){.fault = DC_STOPPED});
            continue;
        }
        dc_shard_sample *ready = &p->sample;
        p->task.epoch = w->epoch;
        p->task.done = (double)w->ended + p->task.done * (double)w->lane_count;
        dc_sample_source_see(l->job, l->source, p);
        if (w->buffer.shuffler.size && !dc_sample_buffer_put(&w->buffer, ready, &ready, &err)) {
            dc_pending_free(p);
            end_shard(w, &err);
            continue;
        }
        w->turn++;
        if (ready)
            return (dc_pending *)ready;
    }
    return (dc_pending *)dc_sample_buffer_drain(&w->buffer);
}

static bool open_walk(walk *w, leader *l, dc_order *order, size_t walks)
{
    const dc_run_options *options = l->run->options;
    size_t width = options->order.shuffle ? (size_t)l->run->source->mixing.interleave : 1;

    width = DC_MAX(DC_MIN(width, order->count), 1);
    *w = (walk){l,
                order,
                (uint64_t)options->order.epoch,
                {l->run, dc_sample_source_request(l->source, l->run), dc_job_stop_flag(l->job),
                 .at_once = width * walks},
                calloc(width, sizeof *w->lanes),
                width,
                .buffer = {.memory = options->memory / 2 / walks, .limits = &options->limits}};
    return w->lanes != NULL;
}

static void close_walk(walk *w)
{
    while (w->lane_count)
        dc_feed_close(w->lanes[--w->lane_count].feed);
    for (dc_shard_sample *sample; (sample = dc_sample_buffer_drain(&w->buffer));)
        dc_pending_free((dc_pending *)sample);
    dc_feeder_close(&w->feeder);
    dc_shard_file_release(w->buffer.spool);
    free(w->lanes);
}

/* Once a pass's shards have all been counted, --skip can step over it without opening them. */
static bool skip_pass(walk *w)
{
    leader *l = w->leader;
    uint64_t end = l->position;

    for (size_t i = 0; i < w->order->count; i++) {
        int64_t count = *count_of(l, shard_at(w, i));
        if (!count)
            return false;
        end += (uint64_t)count - 1;
    }
    if (end == l->position || end > (uint64_t)l->run->options->order.skip)
        return false;
    l->position = end;
    return true;
}

static bool walk_alone(leader *l)
{
    const dc_order_options *order = &l->run->options->order;
    walk w;
    bool opened = open_walk(&w, l, &l->run->order, 1);

    for (bool more = opened; more; more = order->repeat && is_going(l), w.epoch++) {
        uint64_t start = l->position;
        if (!skip_pass(&w)) {
            begin_pass(&w);
            for (dc_pending *p; (p = next_sample(&w));)
                dispatch(l, p);
        }
        dc_sample_source_end_pass(l->job, l->source, start < DC_MIN(l->position, (uint64_t)order->skip));
    }
    close_walk(&w);
    return opened;
}

/* Mixing */

typedef struct {
    walk walk;
    dc_order order;
    dc_part share;    /* of its samples, where it has too few shards to divide */
    uint64_t samples; /* so far */
    bool is_in_pass, has_passed;
} strand;

/* NULL if the run is over. */
static dc_pending *next_in_any_epoch(strand *s, size_t operand)
{
    walk *w = &s->walk;
    leader *l = w->leader;
    dc_pending *p = s->is_in_pass ? next_sample(w) : NULL;
    dc_error err;

    if (!p) {
        w->epoch += s->is_in_pass;
        s->has_passed |= s->is_in_pass;
        s->is_in_pass = true;
        begin_pass(w);
        p = next_sample(w);
    }
    if (!p && is_going(l)) {
        dc_error_set(&err, DC_ABSENT, "a whole pass over input %zu gave no sample for --weights to draw",
                     operand + 1);
        dc_task_report_on(l->job, &l->source->whole, &l->run->inputs.list.at[s->order.first], DC_ITEM_FATAL,
                          &err);
    }
    return p;
}

static dc_pending *next_of_share(strand *s, size_t operand)
{
    dc_pending *p;

    while ((p = next_in_any_epoch(s, operand)) &&
           s->samples++ % (uint64_t)s->share.count != (uint64_t)s->share.index)
        dc_pending_free(p);
    return p;
}

/* A pass is over once every input that has a weight has been through one. */
static bool take_pass(strand *strands, const dc_weights *weights)
{
    for (size_t i = 0; i < weights->count; i++)
        if (weights->at[i] > 0 && !strands[i].has_passed)
            return false;
    for (size_t i = 0; i < weights->count; i++)
        strands[i].has_passed = false;
    return true;
}

static bool open_strand(strand *s, leader *l, size_t operand)
{
    const dc_run *run = l->run;
    const size_t *bounds = run->inputs.operands.at + operand;
    dc_part whole = {0, 1}, part = run->order.part;
    bool is_divided = bounds[1] - bounds[0] >= (size_t)part.count;

    s->share = is_divided ? whole : part;
    return dc_order_open_operand(&s->order, &run->inputs, operand, is_divided ? part : whole,
                                 &run->options->order, run->seed, &(dc_error){0}) &&
           open_walk(&s->walk, l, &s->order, run->options->order.weights.count);
}

static void take_turns(leader *l, strand *strands, dc_mixture *mixture)
{
    const dc_order_options *order = &l->run->options->order;

    for (uint64_t pass_start = 0; is_going(l);) {
        size_t operand = dc_mixture_at(mixture, l->position, &(uint64_t){0});
        dc_pending *p = next_of_share(&strands[operand], operand);
        if (!p)
            return;
        dispatch(l, p);
        if (take_pass(strands, &order->weights)) {
            dc_sample_source_end_pass(l->job, l->source, pass_start < (uint64_t)order->skip);
            pass_start = l->position;
        }
    }
}

static bool mix_walks(leader *l)
{
    const dc_order_options *order = &l->run->options->order;
    strand *strands = calloc(order->weights.count, sizeof *strands);
    dc_mixture mixture = {0};
    bool opened = strands && dc_mixture_for(&mixture, order, l->run->seed, &(dc_error){0});

    for (size_t i = 0; opened && i < order->weights.count; i++)
        opened = open_strand(&strands[i], l, i);
    if (opened)
        take_turns(l, strands, &mixture);
    for (size_t i = 0; strands && i < order->weights.count; i++) {
        close_walk(&strands[i].walk);
        dc_order_free(&strands[i].order);
    }
    dc_mixture_free(&mixture);
    free(strands);
    return opened;
}

void dc_walk_shards(dc_job *job, dc_sample_source *source, dc_run *run)
{
    leader l = {job, run, source, .counts = calloc(run->inputs.list.count + 1, sizeof *l.counts)};

    if (!l.counts || !(run->options->order.weights.count ? mix_walks : walk_alone)(&l))
        run->out_of_memory = true;
    free(l.counts);
}
