#include "job/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "base/text.h"
#include "job/advice.h"
#include "record/write.h"

#define SPARE_BYTES (64 * DC_MIB) /* of recycled items, for each worker */

const char *const dc_on_error_names[] = {"continue", "stop", "skip", NULL};

bool dc_run_options_check(const dc_run_options *options, dc_error *err)
{
    dc_pattern pattern;
    if (options->output) {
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

bool dc_task_alive(const dc_job *job, const dc_task *task, dc_error *err)
{
    return !(*dc_job_stop_flag(job) || task->abandoned) || dc_fail_stopped(err);
}

bool dc_task_is_crowded(const dc_task *task)
{
    size_t count = task->run->tasks;
    return task->number < count - count % (size_t)task->run->workers;
}

typedef struct dc_bench {
    struct dc_bench *next;
    max_align_t tools[];
} bench_link;

void *dc_task_borrow_bench(const dc_job *job, const dc_task *task, dc_error *err)
{
    bench_link **idle = &task->run->benches[dc_job_worker(job)], *link = *idle;
    if (link)
        *idle = link->next;
    else if (!(link = calloc(1, sizeof *link + task->run->tool->bench_bytes)))
        dc_error_set(err, DC_SYSTEM, "out of memory");
    return link ? link->tools : NULL;
}

void dc_task_return_bench(const dc_job *job, const dc_task *task, void *bench)
{
    bench_link **idle = &task->run->benches[dc_job_worker(job)];
    if (!bench)
        return;
    bench_link *link = (bench_link *)((char *)bench - offsetof(bench_link, tools));
    link->next = *idle;
    *idle = link;
}

static void free_benches(dc_run *run)
{
    for (int i = 0; run->benches && i < run->workers; i++) {
        for (bench_link *link; (link = run->benches[i]); free(link)) {
            run->benches[i] = link->next;
            run->tool->free_bench(link->tools);
        }
    }
    free(run->benches);
}

dc_draw dc_task_draw(const dc_task *task, const char *key)
{
    return dc_draw_start(task->run->seed, task->epoch, key);
}

static double done_with(const dc_task *task, double share)
{
    return (double)task->number + share * (double)(task->run->tool->as_one ? task->run->tally.inputs : 1);
}

/* With the lock held. */
static void show_progress(const dc_run *run)
{
    dc_tally tally = run->told;
    tally.done = DC_MAX(tally.done, run->advanced);
    tally.steps = run->steps;
    run->reporter->progress(run->reporter->context, &tally);
}

void dc_task_advance(const dc_task *task, int steps, double share)
{
    dc_run *run = task->run;

    pthread_mutex_lock(&run->telling);
    run->steps += steps;
    if (run->tool->as_one || task->number == (size_t)run->told.done)
        run->advanced = done_with(task, DC_MIN(share, 1));
    show_progress(run);
    pthread_mutex_unlock(&run->telling);
}

bool dc_task_reserve(dc_job *job, const dc_task *task, size_t bytes, dc_error *err)
{
    return (dc_job_reserve(job, bytes) || dc_fail_stopped(err)) && dc_task_alive(job, task, err);
}

dc_item *dc_task_item(dc_task *task, dc_item_kind kind, dc_error *err)
{
    dc_item *item = dc_item_take(&task->run->stock);
    if (!item) {
        dc_error_set(err, DC_SYSTEM, "out of memory");
        return NULL;
    }
    item->kind = kind;
    item->record.arena.lends = task->run->sink.lends;
    item->task = task;
    item->subject = task->input->name;
    return item;
}

static void add_row(dc_record *record, const dc_row_facts *row)
{
    if (row->label && row->label_is_int) {
        dc_record_add(record, "label", NULL, DC_I64, DC_SCALAR, &row->label_value);
        dc_record_set(record, "label", "kind", "int");
    } else if (row->label) {
        dc_record_add_bytes(record, "label", "text", row->label, strlen(row->label));
    }
    if (row->meta)
        dc_record_add_bytes(record, "meta", "json", row->meta, strlen(row->meta));
}

dc_item *dc_task_record_of(dc_task *task, const char *key, const dc_input *input, uint64_t position,
                           dc_error *err)
{
    dc_item *item = dc_task_item(task, DC_ITEM_RECORD, err);
    if (!item)
        return NULL;
    item->subject = input->name;
    dc_record_identify(&item->record, key, input->path);
    if (task->run->tool->is_random || task->run->options->order.shuffle)
        dc_record_set_unsigned(&item->record, "seed", NULL, task->run->seed);
    if (dc_order_has_positions(&task->run->options->order))
        dc_record_set_unsigned(&item->record, "position", NULL, position);
    if (input->row)
        add_row(&item->record, input->row);
    return item;
}

dc_item *dc_task_record(dc_task *task, dc_error *err)
{
    return dc_task_record_of(task, task->input->key, task->input, task->position, err);
}

void dc_task_discard(dc_task *task, dc_item *item)
{
    dc_item_return(&task->run->stock, item);
}

/* Takes note of an input's error, and returns the advice that should follow it. */
static const char *weigh(dc_run *run, const dc_input *input, const dc_error *err)
{
    if (err->fault == DC_DAMAGED)
        run->met_damage = true;
    return err->fault == DC_UNSUPPORTED ? dc_advice_on_input(input->path, run->tool->files) : "";
}

void dc_task_report(dc_job *job, dc_task *task, dc_item_kind kind, const dc_error *err)
{
    dc_task_report_on(job, task, task->input, kind, err);
}

void dc_task_report_on(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                       const dc_error *err)
{
    dc_error ignored;
    if (err->fault == DC_STOPPED)
        return;
    dc_item *item = dc_task_item(task, kind, &ignored);
    if (!item) {
        task->run->out_of_memory = true;
        return;
    }
    item->subject = input->name;
    dc_buffer_puts(&item->bytes, err->text);
    if (kind == DC_ITEM_FLAW || kind == DC_ITEM_FAILURE)
        dc_buffer_puts(&item->bytes, weigh(task->run, input, err));
    dc_job_emit(job, &item->link, 0);
}

void dc_mark_salvaged(dc_record *record, const dc_error *damage)
{
    dc_buffer text = {0};
    if (!damage->fault)
        return;
    dc_put_visible(&text, damage->text, strlen(damage->text)); /* it may quote the file */
    dc_record_set(record, "damaged", NULL, dc_buffer_text(&text));
    record->failed |= text.failed;
    dc_buffer_free(&text);
}

void dc_task_report_salvage(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                            const dc_error *damage)
{
    if (!damage->fault)
        return;
    dc_error note = *damage;
    dc_error_prefix(&note, "salvaged");
    dc_task_report_on(job, task, input, kind, &note);
}

/* Even a spoilt item must take its turn: jobs ahead of it may still be writing into it. */
bool dc_task_emit(dc_job *job, dc_item *item, size_t bytes, bool made, dc_error *err)
{
    const dc_sink_options *sink = &item->task->run->sink.options;
    bool seals = item->kind == DC_ITEM_RECORD && !item->record.header.size && !sink->batch.size &&
                 sink->form == DC_AS_STREAM;
    bool ok = made && (!item->record.failed || dc_fail_memory(err)) && dc_buffer_check(&item->bytes, err) &&
              (!seals || dc_record_seal(&item->record, dc_task_limits(item->task), err));

    if (!ok)
        dc_task_report(job, item->task, DC_ITEM_FAILURE, err);
    dc_job_emit(job, &item->link, bytes);
    return ok || dc_fail_stopped(err);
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
    static const dc_input everything = {.path = "", .key = ""};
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
    show_progress(run);
    pthread_mutex_unlock(&run->telling);
}

static void advise_on_output(dc_run *run, const dc_item *first)
{
    const char *advice = dc_advice_on_output(
        run->options->output, first->kind == DC_ITEM_RECORD && run->sink.options.form == DC_AS_STREAM);
    if (advice)
        tell(run, run->options->output, advice, true);
    run->advised = true;
}

static bool blame(dc_run *run, dc_task *task, const char *subject, const char *cause)
{
    run->tally.bad_inputs += !task->bad || run->tool->as_one;
    task->bad = true;
    tell(run, subject, cause, false);
    run->cut_short |= run->options->on_error == DC_ON_ERROR_STOP;
    return !run->cut_short;
}

static bool settle(dc_run *run, dc_sinking result, const dc_error *err)
{
    if (result == DC_SATISFIED || (result == DC_BROKEN && err->fault == DC_CLOSED)) {
        run->satisfied = true;
    } else if (result != DC_TAKEN) {
        tell(run, run->sink.name, err->text, false);
        run->tally.failed = true;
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
    run->tally.done = done_with(task, item->progress);
    if (run->tool->collect) {
        bool ok = run->tool->collect(run->tool->collection, item, &err);
        dc_item_return(&run->stock, item);
        return settle(run, ok ? DC_TAKEN : DC_BROKEN, &err);
    }
    const char *subject = item->subject;
    if (run->options->output && !run->advised)
        advise_on_output(run, item);
    make_room(run);
    dc_sinking result = dc_sink_put(&run->sink, item, task->input->key, &err);
    run->pass_yielded |= result == DC_TAKEN;
    if (result == DC_REFUSED && key[0])
        dc_error_prefix(&err, "%s", key);
    return result == DC_REFUSED ? blame(run, task, subject, err.text) : settle(run, result, &err);
}

static bool deliver_report(dc_run *run, dc_item *item)
{
    dc_task *task = item->task;
    const char *cause = item->bytes.failed ? "out of memory" : dc_buffer_text(&item->bytes);
    bool more = true;

    if (item->kind == DC_ITEM_WARNING || item->kind == DC_ITEM_REDONE)
        tell(run, item->subject, cause, true);
    else
        more = blame(run, task, item->subject, cause);
    task->abandoned = item->kind == DC_ITEM_FAILURE || item->kind == DC_ITEM_REDONE;
    dc_item_return(&run->stock, item);
    return more;
}

static bool fail_run(dc_run *run, const char *cause)
{
    tell(run, NULL, cause, false);
    run->tally.failed = run->cut_short = true;
    return false;
}

/* A repeat of passes that give nothing would keep its reader waiting for ever. */
static bool end_pass(dc_run *run, const dc_task *task)
{
    bool barren = !run->pass_yielded && !task->resumed;
    run->pass_yielded = false;
    return !barren || !run->options->order.repeat ||
           fail_run(run, "a whole pass over the inputs gave nothing, so --repeat ends");
}

static bool blame_for_end(dc_run *run, dc_task *task)
{
    dc_error err;
    dc_error_set(&err, task->end_error.fault, "%s%s", task->end_error.text,
                 weigh(run, task->input, &task->end_error));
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
    run->benches = calloc((size_t)run->workers, sizeof(bench_link *));
    if (!run->benches || !dc_pool_run(&setup) || run->out_of_memory)
        fail_run(run, "out of memory");
    free_benches(run);
    make_room(run);
    if (!run->cut_short && !run->satisfied)
        settle(run, run->tool->conclude ? conclude(run, &err) : dc_sink_flush(&run->sink, &err), &err);
    settle(run, dc_sink_wait(&run->sink, &err), &err);
}

static bool list_inputs(dc_run *run, dc_error *err)
{
    const dc_run_options *options = run->options;
    const dc_order_options *order = &options->order;
    dc_input_options named = options->inputs;

    if (order->shuffle)
        named.part = (dc_part){0};
    if (!dc_inputs_list(&run->inputs, &named, run->tool->files, &options->limits, err))
        return false;
    run->order = dc_order_as_listed(&run->inputs);
    if (order->shuffle && !dc_order_shuffled(&run->order, &run->inputs, options->inputs.part, run->seed,
                                             (uint64_t)order->epoch, err))
        return false;
    size_t count = run->order.count, left = count - DC_MIN(count, (size_t)order->skip);
    run->tasks = order->repeat ? SIZE_MAX : run->tool->as_one ? 1 : left;
    run->tally.inputs = order->repeat ? 0 : run->tool->as_one ? count : left;
    run->tally.counts_errors = run->tool->as_one || order->repeat;
    run->tally.step_name = run->tool->step_name;
    run->told = run->tally;
    return true;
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
    sink.memory = options->memory;
    /* A batch's members all come back at once. */
    run.stock.most_bytes =
        sink.batch.size ? options->memory : DC_MIN(SPARE_BYTES * (size_t)run.workers, options->memory / 4);
    if (!list_inputs(&run, &err))
        fail_run(&run, err.text);
    else if (!dc_sink_open(&run.sink, options->output, &sink, &options->limits, &run.stock, &err))
        settle(&run, DC_BROKEN, &err);
    else
        work_through(&run);
    /* A run that got nothing but errors does not put an empty file in place of an old one. */
    bool fruitless = run.tally.bad_inputs && !run.sink.count && options->on_error != DC_ON_ERROR_SKIP;
    if (!dc_sink_close(&run.sink, !run.cut_short && !fruitless, &err)) {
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
