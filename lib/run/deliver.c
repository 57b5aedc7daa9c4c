/* What leaves the pool: results go to the sink, and errors are counted and reported. All of it runs on one
 * thread at a time, in the order of the output. */
#include <stdio.h>
#include <string.h>

#include "run/run.h"

static void tell(dc_run *run, const char *subject, const char *cause, bool is_warning)
{
    pthread_mutex_lock(&run->telling);
    run->reporter->problem(run->reporter->context, subject, cause, is_warning);
    pthread_mutex_unlock(&run->telling);
}

void dc_run_warn(dc_run *run, const char *subject, const char *cause)
{
    tell(run, subject, cause, true);
}

void dc_run_make_room(dc_run *run)
{
    if (!run->writer.on_terminal || !run->reporter->make_room)
        return;
    pthread_mutex_lock(&run->telling);
    run->reporter->make_room(run->reporter->context);
    pthread_mutex_unlock(&run->telling);
}

void dc_run_show_progress(const dc_run *run)
{
    dc_tally tally = run->told;
    tally.done = DC_MAX(tally.done, run->advanced);
    tally.steps = run->steps;
    run->reporter->progress(run->reporter->context, &tally);
}

bool dc_run_fail(dc_run *run, const char *subject, const char *cause)
{
    tell(run, subject, cause, false);
    run->tally.failed = run->cut_short = true;
    return false;
}

bool dc_run_is_flawed(const dc_run *run)
{
    return run->tally.failed || (run->tally.bad_inputs && run->options->on_error != DC_ON_ERROR_SKIP);
}

static bool count_outcome(dc_run *run, bool bad)
{
    dc_error err;
    return !run->cut_short && (dc_tolerate(&run->tolerance, bad, &err) || dc_run_fail(run, NULL, err.text));
}

void dc_run_count_good(dc_run *run, size_t count)
{
    while (count-- && count_outcome(run, false))
        continue;
}

/* Whether --max-errors counts a task's results and errors, since it has many that each stand alone. */
static bool has_many(const dc_task *task)
{
    return task->is_whole_run || task->run->tool->files == &dc_record_files;
}

static bool blame(dc_run *run, dc_task *task, const char *subject, const char *cause)
{
    bool is_first = !task->bad;

    run->tally.bad_inputs += is_first || task->is_whole_run;
    task->bad = true;
    if (!task->is_told)
        tell(run, subject, cause, false);
    run->cut_short |= run->options->on_error == DC_ON_ERROR_STOP;
    return is_first || has_many(task) ? count_outcome(run, true) : !run->cut_short;
}

void dc_run_leave_out(dc_run *run, const dc_item *item, dc_error *why)
{
    const char *key = dc_record_get(&item->record, "key", NULL);

    if (key && strcmp(key, item->subject) != 0)
        dc_error_prefix(why, "%.127s", key);
    run->tally.bad_inputs += item->subject != run->left_out || !run->source->count;
    run->left_out = item->subject;
    tell(run, item->subject, why->text, false);
    count_outcome(run, true);
}

bool dc_run_settle(dc_run *run, dc_sink_status status, const dc_error *err)
{
    if (status == DC_SATISFIED || (status == DC_BROKEN && err->fault == DC_CLOSED)) {
        run->satisfied = true;
    } else if (status > DC_SKIPPED) {
        tell(run, run->writer.name, err->text, false);
        run->tally.failed = true;
        run->broken |= status == DC_BROKEN;
        run->cut_short |= status == DC_BROKEN || run->options->on_error == DC_ON_ERROR_STOP;
    }
    return !run->satisfied && !run->cut_short;
}

static bool deliver_result(dc_run *run, dc_item *item)
{
    dc_task *task = item->task;
    const char *subject = item->subject,
               *own = item->naming.key ? item->naming.key : dc_record_get(&item->record, "key", NULL);
    int64_t before = run->writer.count;
    char key[128] = "";

    dc_error err;

    if (own && strcmp(own, task->input->key) != 0)
        snprintf(key, sizeof key, "%s", own); /* the item will be gone when an error needs it */
    if (!item->naming.key)
        item->naming = dc_input_naming(task->input);
    run->tally.done = task->done + item->progress * task->span;
    dc_run_make_room(run);
    dc_sink_status status = run->sink->put(run->sink, run, item, &err);
    const char *warning =
        run->writer.count > before ? dc_output_name_warning(run->options->output, run->writer.count) : NULL;
    if (warning)
        tell(run, run->options->output, warning, true);
    run->pass_yielded |= status == DC_TAKEN;
    task->has_results = true;
    if (status == DC_REFUSED || status == DC_MISFIT) {
        if (key[0])
            dc_error_prefix(&err, "%s", key);
        run->cut_short |= status == DC_MISFIT;
        run->tally.failed |= status == DC_MISFIT;
        return blame(run, task, subject, err.text);
    }
    if (!dc_run_settle(run, status, &err))
        return false;
    bool counts = has_many(task) && !task->is_whole_run; /* whose sink counts its samples */
    return !counts || count_outcome(run, false);
}

static bool deliver_report(dc_run *run, dc_item *item)
{
    dc_task *task = item->task;
    const char *cause = item->bytes.failed ? "out of memory" : dc_buffer_text(&item->bytes);
    bool more = true;

    run->cut_short |= item->kind == DC_ITEM_FATAL;
    run->tally.failed |= item->kind == DC_ITEM_FATAL;
    bool is_warning = item->kind == DC_ITEM_WARNING || item->kind == DC_ITEM_REDONE;
    if (task->turn.is_stand_in) /* which is reported at its own position */
        task->bad |= !is_warning;
    else if (is_warning)
        tell(run, item->subject, cause, true);
    else
        more = blame(run, task, item->subject, cause);
    task->abandoned = item->kind == DC_ITEM_FAILURE || item->kind == DC_ITEM_REDONE;
    dc_item_return(&run->stock, item);
    return more;
}

static bool end_pass(dc_run *run, bool resumed)
{
    bool yielded = run->pass_yielded;

    run->pass_yielded = false;
    if (resumed)
        return true;
    if (!yielded && run->options->order.repeat) /* which would keep its reader waiting for ever */
        return dc_run_fail(run, NULL, "a whole pass over the inputs gave nothing, so --repeat ends");
    if (yielded && !run->reviewed && run->reporter->review) {
        pthread_mutex_lock(&run->telling);
        run->reporter->review(run->reporter->context, run->met);
        pthread_mutex_unlock(&run->telling);
    }
    run->reviewed |= yielded;
    return true;
}

static bool end_task(dc_run *run, dc_task *task)
{
    dc_fault fault = task->end_error.fault;

    run->tally.done = task->done + task->span;
    bool has_failed = !task->abandoned && fault && fault != DC_STOPPED;
    if (task->turn.is_stand_in) {
        task->bad |= has_failed;
        return true;
    }
    if (has_failed) {
        run->met_damage = run->met_damage || fault == DC_DAMAGED;
        blame(run, task, task->input->name, task->end_error.text);
    } else if (!task->bad && !has_many(task)) {
        count_outcome(run, false);
    }
    if (run->sink->lose && task->has_results && (fault || task->abandoned))
        run->sink->lose(run->sink, run);
    return !run->cut_short;
}

static bool hold(dc_run *run, dc_item *item)
{
    if (DC_PUSH(&run->held, item))
        return true;
    dc_item_return(&run->stock, item);
    run->out_of_memory = true;
    return false;
}

/* Under --even a position gives all of one input's results: its own, or else a stand-in's. */
static bool fill_position(dc_run *run, dc_task *task)
{
    dc_items *held = &run->held;
    bool more = (held->count && !task->bad) || dc_run_stand_in(run, &task->turn, NULL, held);

    for (size_t i = 0; i < held->count; i++) {
        dc_item *item = held->at[i];
        item->task = task;
        item->number = i;
        if (more && i >= task->turn.first_copy && i < task->turn.end_copy)
            more = deliver_result(run, item);
        else
            dc_item_return(&run->stock, item);
    }
    held->count = 0;
    return more;
}

bool dc_run_deliver(void *context, dc_result *result, bool unwanted)
{
    dc_run *run = context;
    dc_item *item = (dc_item *)result;
    dc_item_kind kind = item->kind;
    bool more = true;

    if (unwanted || run->out_of_memory) {
        dc_item_return(kind >= DC_ITEM_END ? &run->ends : &run->stock, item);
        run->is_over = true;
        return false;
    }
    if (kind >= DC_ITEM_END) {
        more =
            kind == DC_ITEM_END ? end_task(run, item->task) : end_pass(run, kind == DC_ITEM_RESUMED_PASS_END);
        if (more && kind == DC_ITEM_END && run->options->order.even)
            more = fill_position(run, item->task);
        dc_item_return(&run->ends, item);
    } else if (kind == DC_ITEM_SPENT || item->task->abandoned) {
        dc_item_return(&run->stock, item);
    } else if (kind > DC_ITEM_BYTES) {
        more = deliver_report(run, item);
    } else {
        more = (run->options->order.even ? hold : deliver_result)(run, item);
    }
    run->tally.results = run->writer.count;
    run->tally.bytes = run->writer.bytes;
    pthread_mutex_lock(&run->telling);
    run->told = run->tally;
    dc_run_show_progress(run);
    pthread_mutex_unlock(&run->telling);
    if (!more)
        run->is_over = true;
    return more;
}
