/* Stand-ins, for --even. That an input is bad may not be known until its results are leaving, and its
 * stand-in must leave next. So that is made on the spot, by the thread that delivers, in a pool of its own.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/batch.h"
#include "run/run.h"

#define MOST_ATTEMPTS 1000

typedef struct {
    dc_run *run;
    dc_turn turn;
    dc_items *results;
    bool bad;
} attempt;

static void start_attempt(dc_job *job, void *context, size_t number)
{
    const attempt *a = context;
    dc_task task = dc_run_turn_task(a->run, &a->turn);

    (void)number;
    task.is_nested = true;
    task.done = a->run->tally.done;
    a->run->source->stand_in(job, a->run->source, &task);
}

static bool take_result(void *context, dc_result *result, bool unwanted)
{
    attempt *a = context;
    dc_item *item = (dc_item *)result;
    dc_task *task = item->task;
    dc_item_kind kind = item->kind;

    a->bad |= unwanted;
    if (kind == DC_ITEM_END) {
        a->bad |= !task->abandoned && task->end_error.fault;
        dc_item_return(&a->run->ends, item);
        return true;
    }
    if (!task->abandoned) {
        if (kind <= DC_ITEM_BYTES && DC_PUSH(a->results, item))
            return true;
        a->bad |= !DC_IS_ONE_OF(kind, DC_ITEM_WARNING, DC_ITEM_REDONE, DC_ITEM_SPENT);
        task->abandoned = DC_IS_ONE_OF(kind, DC_ITEM_FAILURE, DC_ITEM_REDONE);
    }
    dc_item_return(&a->run->stock, item);
    return true;
}

static bool can_share(const dc_run *run, const dc_record *model, const dc_item *item, dc_error *why)
{
    return dc_batch_accepts(model, &item->record, &run->options->limits, why);
}

static bool is_good(const attempt *a, const dc_record *model)
{
    dc_error ignored;

    if (a->bad || !a->results->count)
        return false;
    return !model || can_share(a->run, model, a->results->at[0], &ignored);
}

bool dc_run_stand_in(dc_run *run, const dc_turn *turn, const dc_record *model, dc_items *results)
{
    dc_error err;
    uint64_t tried = 0;

    for (attempt a = {run, .results = results};
         tried < MOST_ATTEMPTS && dc_schedule_stand_in(&run->schedule, turn, tried, &a.turn); tried++) {
        dc_items_return(&run->stock, results);
        a.bad = a.turn.item == turn->item;
        if (!a.bad &&
            !dc_pool_run(&(dc_pool_setup){1, run->options->memory, &a, 1, start_attempt, take_result}))
            run->out_of_memory = true;
        if (run->out_of_memory)
            return false;
        if (is_good(&a, model))
            return true;
    }
    dc_items_return(&run->stock, results);
    dc_error_set(&err, DC_INVALID,
                 "--even: none of %" PRIu64 " inputs is fit to stand in at position %" PRIu64, tried,
                 turn->position);
    return dc_run_fail(run, NULL, err.text);
}

/* The sink that sees a batch's members together, and replaces those whose fields are not the others'. */

typedef struct {
    dc_sink sink, *batches;
    dc_items members, stand_ins, referee;
    DC_VECTOR(dc_turn) turns; /* of the members */
} mender;

static bool are_alike(const mender *m, const dc_run *run)
{
    dc_error ignored;

    for (size_t i = 0; i < m->members.count; i++)
        if (!can_share(run, &m->members.at[0]->record, m->members.at[i], &ignored))
            return false;
    return true;
}

/* The fields of the majority, by Boyer and Moore's vote. A stand-in votes too, which settles a tie. */
static const dc_record *elect_model(const mender *m, const dc_run *run)
{
    const dc_record *model = &m->referee.at[0]->record;
    dc_error ignored;
    size_t lead = can_share(run, model, m->referee.at[0], &ignored);

    for (size_t i = 0; i < m->members.count; i++) {
        const dc_item *member = m->members.at[i];
        if (!can_share(run, &member->record, member, &ignored))
            continue;
        model = lead ? model : &member->record;
        lead = can_share(run, model, member, &ignored) ? lead + 1 : lead - 1;
    }
    return model;
}

static bool replace(mender *m, dc_run *run, size_t place, const dc_record *model, dc_error *why)
{
    dc_item **member = &m->members.at[place];
    const dc_turn *turn = &m->turns.at[place];

    if (!turn->is_stand_in) {
        dc_run_leave_out(run, *member, why);
        run->cut_short |= run->options->on_error == DC_ON_ERROR_STOP;
    }
    if (run->cut_short || !dc_run_stand_in(run, turn, model, &m->stand_ins))
        return false;
    dc_item *odd = *member, **stand_in = &m->stand_ins.at[odd->number % m->stand_ins.count];
    *member = *stand_in;
    *stand_in = odd;
    return true;
}

static bool mend(mender *m, dc_run *run)
{
    dc_error why;

    if (!dc_run_stand_in(run, m->turns.at, NULL, &m->referee))
        return false;
    const dc_record *model = elect_model(m, run);
    for (size_t i = 0; i < m->members.count; i++)
        if (!can_share(run, model, m->members.at[i], &why) && !replace(m, run, i, model, &why))
            return false;
    return true;
}

/* A member that is refused after all would leave this part a record short, so it ends the run. */
static dc_sink_status pass_member(mender *m, dc_run *run, dc_item *member, dc_error *err)
{
    const char *subject = member->subject;
    char key[128];

    snprintf(key, sizeof key, "%s", dc_record_get(&member->record, "key", NULL));
    member->task = NULL; /* which has ended */
    dc_sink_status status = m->batches->put(m->batches, run, member, err);
    if (status != DC_REFUSED && status != DC_MISFIT)
        return status;
    if (strncmp(key, subject, sizeof key - 1) != 0)
        dc_error_prefix(err, "%s", key);
    dc_run_fail(run, subject, err->text);
    return DC_TAKEN;
}

static dc_sink_status pass_on(mender *m, dc_run *run, dc_error *err)
{
    dc_sink_status status = DC_TAKEN;
    bool is_sound = are_alike(m, run) || mend(m, run);

    for (size_t i = 0; i < m->members.count; i++) {
        if (is_sound && status == DC_TAKEN && !run->cut_short)
            status = pass_member(m, run, m->members.at[i], err);
        else
            dc_item_return(&run->stock, m->members.at[i]);
    }
    m->members.count = m->turns.count = 0;
    dc_items_return(&run->stock, &m->stand_ins);
    dc_items_return(&run->stock, &m->referee);
    return status;
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    mender *m = (mender *)sink;

    if (!DC_PUSH(&m->turns, item->task->turn) || !DC_PUSH(&m->members, item)) {
        dc_item_return(&run->stock, item);
        dc_error_memory(err);
        return DC_BROKEN;
    }
    return (int64_t)m->members.count == run->options->batch.size ? pass_on(m, run, err) : DC_TAKEN;
}

static dc_sink_status flush(dc_sink *sink, dc_run *run, dc_error *err)
{
    mender *m = (mender *)sink;
    dc_sink_status status = pass_on(m, run, err);

    return status == DC_TAKEN && !run->cut_short ? m->batches->flush(m->batches, run, err) : status;
}

static dc_sink_status close_mender(dc_sink *sink, dc_run *run, dc_error *err)
{
    mender *m = (mender *)sink;
    dc_sink_status status = m->batches->close(m->batches, run, err);

    dc_items_return(&run->stock, &m->members);
    free(m->members.at);
    free(m->stand_ins.at);
    free(m->referee.at);
    free(m->turns.at);
    free(m);
    return status;
}

dc_sink *dc_even_sink_new(dc_run *run, dc_sink *batches, dc_error *err)
{
    mender *m = batches ? dc_alloc(sizeof *m, err) : NULL;

    if (m)
        *m = (mender){{put, flush, .close = close_mender}, .batches = batches};
    else if (batches)
        batches->close(batches, run, &(dc_error){0});
    return (dc_sink *)m;
}
