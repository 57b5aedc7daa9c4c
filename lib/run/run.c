#include "run/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "run/advice.h"

#define SPARE_BYTES (64 * DC_MIB) /* of recycled items, for each worker */

const char *const dc_on_error_names[] = {"continue", "stop", "skip", NULL};

bool dc_run_options_check(const dc_run_options *options, dc_error *err)
{
    dc_pattern pattern;
    if (options->output) {
        if (strstr(options->output, "://") || strncmp(options->output, "pipe:", 5) == 0)
            return dc_fail(err, DC_INVALID,
                           "-o: output goes to local files, or down a pipe to a store's own client");
        if (!dc_pattern_open(&pattern, options->output, err))
            return dc_context(err, "-o %s", options->output);
        dc_pattern_close(&pattern);
    }
    if (options->order.shuffle && !options->seed.given &&
        (options->inputs.part.count || options->order.resumes))
        return dc_fail(err, DC_INVALID,
                       "with --part or --skip, --shuffle needs --seed, so that every run has the same order");
    if (options->batch.drop_last && !options->batch.size)
        return dc_fail(err, DC_INVALID, "--drop-last applies to --batch");
    for (size_t i = 0; options->order.repeat && i < options->inputs.path_count; i++)
        if (strcmp(options->inputs.paths[i], "-") == 0)
            return dc_fail(err, DC_INVALID, "--repeat cannot read standard input again; save it to a file");
    return dc_input_options_check(&options->inputs, err);
}

static void do_task(dc_job *job, const dc_task *wanted)
{
    dc_run *run = wanted->run;
    dc_item *end = dc_item_take(&run->ends); /* the task lives in the item that ends it */
    dc_task *task = end ? dc_buffer_extend(&end->bytes, sizeof *task) : NULL;

    if (!task) {
        dc_item_return(&run->ends, end);
        run->out_of_memory = true;
        return;
    }
    memcpy(task, wanted, sizeof *task);
    end->kind = DC_ITEM_END;
    end->task = task;
    if (task->input->problem)
        dc_error_set(&task->end_error, DC_SYSTEM, "%s", task->input->problem);
    else if (run->tool->work(job, task, run->tool->options, &task->end_error))
        task->end_error.fault = DC_OK;
    dc_job_emit(job, &end->link, 0);
}

static void start_input(dc_job *job, void *context, size_t number)
{
    dc_run *run = context;
    const dc_order_options *order = &run->options->order;
    uint64_t position = (uint64_t)order->skip + number,
             epoch = (uint64_t)order->epoch + position / run->order.count;
    size_t place = position % run->order.count;

    do_task(job, &(dc_task){.run = run,
                            .input = dc_order_input(&run->order, epoch, place),
                            .number = number,
                            .epoch = epoch,
                            .position = position,
                            .ends_pass = place + 1 == run->order.count,
                            .resumed = place > number});
}

/* One after another, since where a pass starts depends on what the one before it found. */
static void start_passes(dc_job *job, void *context, size_t number)
{
    static const dc_input everything = {.source.name = "", .key = ""};
    dc_run *run = context;

    for (; number < run->tasks && !*dc_job_stop_flag(job) && !run->out_of_memory; number++)
        do_task(job, &(dc_task){.run = run,
                                .input = &everything,
                                .number = number,
                                .epoch = (uint64_t)run->options->order.epoch + number,
                                .ends_pass = true});
}

/* From here on, one thread at a time, in the order of the output. Each returns whether the run goes on. */

static void tell(dc_run *run, const char *subject, const char *cause, bool is_warning)
{
    pthread_mutex_lock(&run->telling);
    run->reporter->problem(run->reporter->context, subject, cause, is_warning);
    pthread_mutex_unlock(&run->telling);
}

static void make_room(dc_run *run)
{
    if (!run->sink.on_terminal || !run->reporter->make_room)
        return;
    pthread_mutex_lock(&run->telling);
    run->reporter->make_room(run->reporter->context);
    pthread_mutex_unlock(&run->telling);
}

static void tell_progress(dc_run *run)
{
    pthread_mutex_lock(&run->telling);
    run->told = run->tally;
    dc_run_show_progress(run);
    pthread_mutex_unlock(&run->telling);
}

static void advise_on_output(dc_run *run)
{
    const char *advice = dc_advice_on_output(run->options->output, run->sink.count == 2);
    if (advice)
        tell(run, run->options->output, advice, true);
}

static bool fail_run(dc_run *run, const char *cause)
{
    tell(run, NULL, cause, false);
    run->tally.failed = run->cut_short = true;
    return false;
}

static bool count_outcome(dc_run *run, bool bad)
{
    dc_error err;
    return !run->cut_short && (dc_tolerate(&run->tolerance, bad, &err) || fail_run(run, err.text));
}

void dc_run_count_good(dc_run *run, size_t count)
{
    while (count-- && count_outcome(run, false))
        continue;
}

/* Whether --max-errors counts records, since one input has many that each stand alone. */
static bool counts_records(const dc_run *run)
{
    return run->tool->as_one || run->tool->files == &dc_record_files;
}

static bool blame(dc_run *run, dc_task *task, const char *subject, const char *cause)
{
    bool counts = !task->bad || counts_records(run);

    run->tally.bad_inputs += !task->bad || run->tool->as_one;
    task->bad = true;
    tell(run, subject, cause, false);
    run->cut_short |= run->options->on_error == DC_ON_ERROR_STOP;
    return counts ? count_outcome(run, true) : !run->cut_short;
}

static void blame_left_out(void *context, const dc_item *item, dc_error *why)
{
    dc_run *run = context;
    const char *key = dc_record_get(&item->record, "key", NULL);

    if (key && strcmp(key, item->subject) != 0)
        dc_error_prefix(why, "%.127s", key);
    run->tally.bad_inputs += item->subject != run->left_out || run->tool->as_one;
    run->left_out = item->subject;
    tell(run, item->subject, why->text, false);
    count_outcome(run, true);
}

static bool settle(dc_run *run, dc_sinking result, const dc_error *err)
{
    if (result == DC_SATISFIED || (result == DC_BROKEN && err->fault == DC_CLOSED)) {
        run->satisfied = true;
    } else if (result != DC_TAKEN) {
        tell(run, run->sink.name, err->text, false);
        run->tally.failed = true;
        run->broken |= result == DC_BROKEN;
        run->cut_short |= result == DC_BROKEN || run->options->on_error == DC_ON_ERROR_STOP;
    }
    return !run->satisfied && !run->cut_short;
}

static bool deliver_result(dc_run *run, dc_item *item)
{
    dc_task *task = item->task;
    char key[128] = "";
    dc_error err;
    const char *own = item->key ? item->key : dc_record_get(&item->record, "key", NULL);

    if (own && own != task->input->key && strcmp(own, task->input->key) != 0)
        snprintf(key, sizeof key, "%s", own); /* the item will be gone when an error needs it */
    run->tally.done = dc_task_done(task, item->progress);
    if (run->tool->collect) {
        bool ok = run->tool->collect(run->tool->collection, item, &err);
        dc_item_return(&run->stock, item);
        return settle(run, ok ? DC_TAKEN : DC_BROKEN, &err);
    }
    const char *subject = item->subject;
    int64_t before = run->sink.count;
    make_room(run);
    dc_sinking result = dc_sink_put(&run->sink, item, task->input->key, &err);
    if (run->options->output && run->sink.count > before && run->sink.count <= 2)
        advise_on_output(run);
    run->pass_yielded |= result == DC_TAKEN;
    if (result != DC_REFUSED && result != DC_MISFIT)
        return settle(run, result, &err) && (!counts_records(run) || count_outcome(run, false));
    if (key[0])
        dc_error_prefix(&err, "%s", key);
    run->cut_short |= result == DC_MISFIT;
    run->tally.failed |= result == DC_MISFIT;
    return blame(run, task, subject, err.text);
}

static bool deliver_report(dc_run *run, dc_item *item)
{
    dc_task *task = item->task;
    const char *cause = item->bytes.failed ? "out of memory" : dc_buffer_text(&item->bytes);
    bool more = true;

    run->cut_short |= item->kind == DC_ITEM_FATAL;
    run->tally.failed |= item->kind == DC_ITEM_FATAL;
    if (item->kind == DC_ITEM_WARNING || item->kind == DC_ITEM_REDONE)
        tell(run, item->subject, cause, true);
    else
        more = blame(run, task, item->subject, cause);
    task->abandoned = item->kind == DC_ITEM_FAILURE || item->kind == DC_ITEM_REDONE;
    dc_item_return(&run->stock, item);
    return more;
}

/* A repeat of passes that give nothing would keep its reader waiting for ever. */
static bool end_pass(dc_run *run, const dc_task *task)
{
    bool barren = !run->pass_yielded && !task->resumed;
    bool is_whole = run->pass_yielded && !task->resumed;

    if (is_whole && !run->reviewed && run->reporter->review) {
        pthread_mutex_lock(&run->telling);
        run->reporter->review(run->reporter->context, run->met);
        pthread_mutex_unlock(&run->telling);
    }
    run->reviewed |= is_whole;
    run->pass_yielded = false;
    return !barren || !run->options->order.repeat ||
           fail_run(run, "a whole pass over the inputs gave nothing, so --repeat ends");
}

static bool blame_for_end(dc_run *run, dc_task *task)
{
    dc_error err;
    dc_error_set(&err, task->end_error.fault, "%s%s", task->end_error.text,
                 dc_run_weigh(run, task->input, &task->end_error));
    return blame(run, task, task->input->name, err.text);
}

static bool deliver(void *context, dc_result *result, bool unwanted)
{
    dc_run *run = context;
    dc_item *item = (dc_item *)result;
    dc_task *task = item->task;
    bool dropped = unwanted || task->abandoned || run->out_of_memory, more = true;

    if (item->kind == DC_ITEM_END) {
        if (!dropped && task->end_error.fault != DC_OK && task->end_error.fault != DC_STOPPED)
            more = blame_for_end(run, task);
        if (!task->bad && more && !unwanted && !counts_records(run))
            more = count_outcome(run, false);
        if (task->ends_pass && more && !unwanted)
            more = end_pass(run, task);
        run->tally.done = (double)(run->tool->as_one ? run->tally.inputs : task->number + 1);
        dc_item_return(&run->ends, item);
    } else if (dropped || item->kind == DC_ITEM_SPENT) {
        dc_item_return(&run->stock, item);
    } else {
        more = item->kind <= DC_ITEM_BYTES ? deliver_result(run, item) : deliver_report(run, item);
    }
    run->tally.results = run->sink.count;
    run->tally.bytes = run->sink.bytes;
    if (!unwanted)
        tell_progress(run);
    return more && !run->out_of_memory;
}

static dc_sinking conclude(dc_run *run, dc_error *err)
{
    dc_item *item = dc_item_take(&run->stock);
    bool ok = (item || dc_fail_memory(err)) && run->tool->conclude(run->tool->collection, &item->bytes, err);

    if (ok && item->bytes.size) {
        item->kind = DC_ITEM_BYTES;
        return dc_sink_put(&run->sink, item, "", err);
    }
    dc_item_return(&run->stock, item);
    if (ok && !run->tally.bad_inputs)
        ok = dc_fail(err, DC_INVALID, "there is nothing to put in it");
    run->cut_short = true;
    return ok ? DC_TAKEN : DC_BROKEN;
}

static void work_through(dc_run *run)
{
    dc_pool_setup setup = {.workers = run->workers,
                           .memory = run->options->memory,
                           .context = run,
                           .count = run->tool->as_one ? 1 : run->tasks,
                           .start = run->tool->as_one ? start_passes : start_input,
                           .deliver = deliver};
    dc_error err;

    if (run->tool->sink.has_head && !run->tool->sink.head)
        return;
    if (run->options->order.repeat && !run->order.count) {
        fail_run(run, "this part has no inputs for --repeat; there must be at least as many as parts");
        return;
    }
    run->scratches = calloc((size_t)run->workers, sizeof(struct dc_scratch *));
    if (!run->scratches || !dc_pool_run(&setup) || run->out_of_memory)
        fail_run(run, "out of memory");
    dc_run_free_scratches(run);
    make_room(run);
    if (!run->cut_short && !run->satisfied)
        settle(run, run->tool->conclude ? conclude(run, &err) : dc_sink_flush(&run->sink, &err), &err);
    settle(run, dc_sink_wait(&run->sink, &err), &err);
}

bool dc_run_list(dc_inputs *inputs, dc_order *order, const dc_run_options *options, const dc_file_kind *files,
                 uint64_t seed, const dc_reporter *reporter, dc_error *err)
{
    dc_part part = options->inputs.part;

    if (!dc_inputs_list(inputs, &options->inputs, files, &options->limits, err) ||
        !dc_order_open(order, inputs, part, &options->order, seed, err))
        return false;
    if (!order->count && part.count > 1 && !options->order.repeat) {
        dc_error_set(err, DC_INVALID,
                     "--part %" PRId64 "/%" PRId64 " is empty: there are more parts than inputs (%zu)",
                     part.index, part.count, inputs->list.count);
        reporter->problem(reporter->context, NULL, err->text, true);
    }
    return true;
}

static bool check_order(dc_run *run, dc_error *err)
{
    const char *id = run->options->order.id;

    if (!id)
        return true;
    run->order_id = dc_order_digest(&run->order, run->tool->buffer);
    return strcmp(id, "-") == 0 || strcmp(id, run->order_id.text) == 0 ||
           dc_fail(err, DC_INVALID,
                   "this is not the order that was saved (--order-id): the inputs, --shuffle, --seed or "
                   "--buffer differ");
}

static bool list_inputs(dc_run *run, dc_error *err)
{
    const dc_run_options *options = run->options;
    const dc_order_options *order = &options->order;

    if (!dc_run_list(&run->inputs, &run->order, options, run->tool->files, run->seed, run->reporter, err) ||
        (order->repeat && !dc_inputs_watch(&run->inputs, err)))
        return false;
    size_t count = run->order.count, left = count - DC_MIN(count, (size_t)order->skip);
    run->tasks = order->repeat ? SIZE_MAX : run->tool->as_one ? 1 : left;
    run->tally.inputs = order->repeat ? 0 : run->tool->as_one ? count : left;
    run->tally.counts_errors = run->tool->as_one || order->repeat;
    run->tally.step_name = run->tool->step_name;
    run->told = run->tally;
    return true;
}

bool dc_run_is_flawed(const dc_run *run)
{
    return run->tally.failed || (run->tally.bad_inputs && run->options->on_error != DC_ON_ERROR_SKIP);
}

static bool misuse(dc_run *run, const dc_error *err)
{
    run->tally.misused = true;
    return fail_run(run, err->text);
}

static bool begin(dc_run *run, const dc_sink_options *sink)
{
    const dc_run_options *options = run->options;
    dc_error err;

    if (!dc_check_output_name(options->output, run->tool->contents, &err))
        return misuse(run, &err);
    if (!list_inputs(run, &err))
        return fail_run(run, err.text);
    if (!check_order(run, &err))
        return misuse(run, &err);
    if (dc_sink_open(&run->sink, options->output, sink, &options->limits, &run->stock, &err))
        return true;
    return err.fault == DC_INVALID ? misuse(run, &err) : settle(run, DC_BROKEN, &err);
}

dc_tally dc_run_tool(const dc_run_options *options, const dc_tool *tool, const dc_reporter *reporter)
{
    dc_run run = {.options = options,
                  .tool = tool,
                  .reporter = reporter,
                  .workers = options->jobs ? options->jobs : dc_cpu_count(),
                  .seed = options->seed.given || !(tool->is_random || options->order.shuffle)
                              ? options->seed.value
                              : dc_fresh_seed(),
                  .telling = PTHREAD_MUTEX_INITIALIZER,
                  .stock = {.lock = PTHREAD_MUTEX_INITIALIZER},
                  .ends = {.lock = PTHREAD_MUTEX_INITIALIZER, .most_bytes = SIZE_MAX}};
    dc_sink_options sink = tool->sink;
    dc_error err;

    sink.batch = options->batch;
    sink.left_out = options->on_error == DC_ON_ERROR_STOP ? NULL : blame_left_out;
    sink.context = &run;
    sink.inputs = &run.inputs;
    run.tolerance.limit = options->max_errors;
    if (options->order.repeat && !dc_given(options->max_errors.most))
        run.tolerance.limit = (dc_max_errors){{50, 1}, true};
    sink.memory = options->memory;
    /* A batch's members all come back at once. */
    run.stock.most_bytes =
        sink.batch.size ? options->memory : DC_MIN(SPARE_BYTES * (size_t)run.workers, options->memory / 4);
    if (begin(&run, &sink))
        work_through(&run);
    dc_outcome outcome = {run.sink.count > 0, dc_run_is_flawed(&run), !run.cut_short};
    if (!dc_sink_close(&run.sink, run.broken ? NULL : &outcome, &err)) {
        tell(&run, options->output, err.text, false);
        run.tally.failed = true;
    }
    dc_item_stock_free(&run.stock);
    dc_item_stock_free(&run.ends);
    dc_order_free(&run.order);
    dc_inputs_free(&run.inputs);
    run.tally.met_damage = run.met_damage;
    return run.tally;
}
