/* The samples of indexes, as the schedule has them. Most are read from where they lie, ahead of their turn. A
 * shard that can only be read from its front, or is best read so, is streamed; the turns then come in its
 * order. */
#include <stdlib.h>
#include <string.h>

#include "run/lookahead.h"
#include "run/sample_source.h"

/* Where one of the command line's inputs stands in a streamed shard */
typedef struct {
    dc_feeder feeder;
    dc_feed *feed;
    const dc_input *shard;
    uint64_t epoch;
    int64_t next; /* sample of the feed */
} cursor;

typedef struct {
    dc_job *job;
    dc_run *run;
    dc_sample_source *source;
    dc_lookahead *lookahead;
    cursor *cursors;
    uint64_t *told; /* for each shard, the epoch after the latest in which it was reported as lost */
    bool takes_all; /* of the samples, in their order */
} follower;

static bool is_going(const follower *f)
{
    return !*dc_job_stop_flag(f->job) && !f->run->out_of_memory;
}

static bool is_streamed(const follower *f, const dc_input *shard)
{
    return !dc_store_can_reach(shard) || (f->takes_all && dc_locator_is_remote(shard->source));
}

/* Whether this is the first word of the shard's loss in that epoch. */
static bool is_news(follower *f, const dc_input *shard, uint64_t epoch)
{
    uint64_t *told = &f->told[shard - f->run->inputs.list.at], before = *told;

    *told = epoch + 1;
    return before != *told;
}

/* Only its end shows that a shard was whole, so that is read even if other parts have the last samples. */
static void leave_shard(follower *f, cursor *c)
{
    dc_task *whole = &f->source->whole;
    dc_error err;

    if (!c->feed)
        return;
    for (dc_pending *p; is_going(f) && (p = dc_feed_next(c->feed, true));)
        dc_pending_free(p);
    const dc_shard *shard = dc_feed_outcome(c->feed, &err);
    if (!err.fault)
        dc_task_report_salvage(f->job, whole, c->shard, DC_ITEM_WARNING, &shard->damage);
    else if (is_news(f, c->shard, c->epoch) &&
             dc_sample_source_survives(f->job, f->source, c->shard, false, &err))
        dc_task_report_on(f->job, whole, c->shard, DC_ITEM_FLAW, &err);
    dc_feed_close(c->feed);
    c->feed = NULL;
}

static void enter_shard(follower *f, cursor *c, const dc_input *shard, const dc_turn *turn)
{
    const dc_input *last =
        dc_store_find(f->source->store, f->run->schedule.bounds[turn->operand + 1] - 1, &(int64_t){0});

    leave_shard(f, c);
    c->feed = dc_feeder_take(&c->feeder, shard);
    c->shard = shard;
    c->epoch = turn->epoch;
    c->next = 0;
    const dc_input *next = shard + 1 + c->feeder.ahead_count;
    while (next <= last && is_streamed(f, next) && dc_feeder_expect(&c->feeder, next))
        next++;
}

/* NULL if memory ran out. */
static dc_pending *read_streamed(follower *f, const dc_turn *turn)
{
    cursor *c = &f->cursors[turn->operand];
    int64_t number;
    const dc_input *shard = dc_store_find(f->source->store, turn->item, &number);
    dc_task task = dc_run_turn_task(f->run, turn);
    dc_pending *p = NULL;

    if (c->shard != shard || c->epoch != turn->epoch)
        enter_shard(f, c, shard, turn);
    if (!c->feed || number < c->next) /* its copies span two steps */
        return dc_store_read(f->source->store, &task, NULL);
    for (; c->next <= number; c->next++) {
        dc_pending_free(p);
        p = dc_feed_next(c->feed, c->next < number);
    }
    task.input = shard;
    if (p) {
        task.sample = &p->sample;
    } else {
        dc_feed_outcome(c->feed, &task.end_error);
        if (!task.end_error.fault)
            dc_error_set(&task.end_error, DC_DAMAGED, "it has fewer samples than its index lists");
        p = calloc(1, sizeof *p);
    }
    if (p)
        memcpy(&p->task, &task, sizeof task);
    return p;
}

/* A filler comes from anywhere, so it is not for a cursor. */
static bool is_for_cursor(const follower *f, const dc_turn *turn)
{
    return !turn->is_stand_in && is_streamed(f, dc_store_find(f->source->store, turn->item, &(int64_t){0}));
}

static void hand_out(follower *f, dc_pending *p, uint64_t number)
{
    dc_task *task = &p->task;
    double span = (double)f->run->tally.inputs / (double)f->run->schedule.turns;

    task->done = (double)number * span;
    task->span = span;
    if (task->sample) {
        dc_sample_source_see(f->job, f->source, p);
    } else if (!task->turn.is_stand_in) {
        task->is_told = !is_news(f, task->input, task->epoch);
        if (!dc_sample_source_survives(f->job, f->source, task->input, false, &task->end_error)) {
            dc_pending_free(p);
            return;
        }
    }
    dc_pending_spawn(f->job, p);
}

static void take_turn(follower *f, uint64_t number)
{
    dc_turn turn;
    dc_pending *p = dc_lookahead_take(f->lookahead, &turn);

    if (turn.first_copy < turn.end_copy) {
        if (is_for_cursor(f, &turn))
            p = read_streamed(f, &turn);
        if (p)
            hand_out(f, p, number);
        else
            f->run->out_of_memory = true;
    }
    if (turn.ends_pass)
        dc_sample_source_end_pass(f->job, f->source, dc_schedule_pass_is_partial(&f->run->schedule, number));
}

static void take_turns(follower *f)
{
    dc_schedule *schedule = &f->run->schedule;

    for (uint64_t number = 0, added = 0; number < schedule->turns && is_going(f); number++) {
        for (size_t room = dc_lookahead_room(f->lookahead); room && added < schedule->turns; room--) {
            dc_turn turn = dc_schedule_turn(schedule, added++);
            dc_lookahead_add(f->lookahead, &turn,
                             turn.first_copy < turn.end_copy && !is_for_cursor(f, &turn));
        }
        take_turn(f, number);
    }
}

void dc_follow_schedule(dc_job *job, dc_sample_source *source, dc_run *run)
{
    const dc_order_options *order = &run->options->order;
    size_t operands = run->schedule.operands;
    follower f = {job,
                  run,
                  source,
                  dc_lookahead_open(run, source->store, &(dc_error){0}),
                  calloc(operands, sizeof *f.cursors),
                  calloc(run->inputs.list.count + 1, sizeof *f.told),
                  !order->shuffle && run->schedule.parts == 1 && order->steps.count <= 1};

    if (f.lookahead && f.cursors && f.told) {
        for (size_t i = 0; i < operands; i++)
            f.cursors[i].feeder = (dc_feeder){run, dc_sample_source_request(source, run),
                                              dc_job_stop_flag(job), .at_once = operands};
        take_turns(&f);
        for (size_t i = 0; i < operands; i++) {
            leave_shard(&f, &f.cursors[i]);
            dc_feeder_close(&f.cursors[i].feeder);
        }
    } else {
        run->out_of_memory = true;
    }
    dc_lookahead_close(f.lookahead);
    free(f.cursors);
    free(f.told);
}
