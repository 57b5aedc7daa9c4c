#include "run/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"

#define SPARE_BYTES (64 * DC_MIB) /* of recycled items, for each worker */

void dc_run_task(dc_job *job, const dc_task *wanted)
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
    bool is_due = !task->end_error.fault && !task->input->is_done;
    if (task->input->problem)
        dc_error_set(&task->end_error, DC_SYSTEM, "%s", task->input->problem);
    else if (is_due && run->tool->work(job, task, run->tool->options, &task->end_error))
        task->end_error.fault = DC_OK;
    dc_job_emit(job, &end->link, 0);
}

dc_task dc_run_turn_task(dc_run *run, const dc_turn *turn)
{
    return (dc_task){run, .epoch = turn->epoch, .position = turn->position, .turn = *turn};
}

dc_task dc_run_whole_task(dc_run *run)
{
    static const dc_input everything = {.source.name = "", .key = ""};
    return (dc_task){run, &everything, .epoch = (uint64_t)run->options->order.epoch,
                     .span = (double)run->tally.inputs, .is_whole_run = true};
}

void dc_run_end_pass(dc_job *job, dc_run *run, bool resumed)
{
    dc_item *end = dc_item_take(&run->ends);

    if (!end) {
        run->out_of_memory = true;
        return;
    }
    end->kind = resumed ? DC_ITEM_RESUMED_PASS_END : DC_ITEM_PASS_END;
    dc_job_emit(job, &end->link, 0);
}

static void start(dc_job *job, void *context, size_t number)
{
    dc_run *run = context;
    run->source->start(job, run->source, run, number);
}

/* Under --weights, each operand is divided by itself. */
static bool is_part_empty(const dc_run *run)
{
    if (run->schedule.options)
        return !run->schedule.own;
    return !run->order.count && !run->options->order.weights.count;
}

static const char *why_uneven(const dc_run *run)
{
    if (run->options->inputs.where && run->options->inputs.has_samples)
        return "an index of the subset in place of --where: shardcat index --where makes one";
    if (run->schedule.options)
        return run->tool->why_uneven;
    return "an index, and no bare shard beside it; shardcat index makes one";
}

static void describe(dc_run *run)
{
    const dc_schedule *s = &run->schedule;
    dc_item line = {.kind = DC_ITEM_BYTES, .naming.key = ""};
    dc_error err;

    dc_buffer_printf(&line.bytes, "{\"order\":\"%s\",\"can_be_even\":%s", run->order_id.text,
                     why_uneven(run) ? "false" : "true");
    if (s->options)
        dc_buffer_printf(&line.bytes, ",\"inputs\":%" PRIu64, s->items);
    if (run->options->order.even && !run->options->order.repeat)
        dc_buffer_printf(&line.bytes, ",\"steps\":%" PRIu64, s->steps);
    dc_buffer_puts(&line.bytes, "}\n");
    dc_run_settle(
        run, dc_buffer_check(&line.bytes, &err) ? dc_writer_put(&run->writer, &line, &err) : DC_BROKEN, &err);
    dc_buffer_free(&line.bytes);
}

static void work_through(dc_run *run)
{
    dc_pool_setup setup = {run->workers, run->options->memory, run, run->jobs, start, dc_run_deliver};
    dc_error err;

    if (run->writer.options.has_head && !run->writer.options.head)
        return;
    if (run->options->order.repeat && is_part_empty(run)) {
        dc_run_fail(run, NULL,
                    "this part has no inputs for --repeat; there must be at least as many as parts");
        return;
    }
    run->idle_scratch = calloc((size_t)run->workers + 1, sizeof(dc_scratch *));
    if (!run->idle_scratch || !dc_pool_run(&setup))
        run->out_of_memory = true;
    dc_run_make_room(run);
    bool reached_end = !run->cut_short && !run->satisfied && !run->out_of_memory;
    if (reached_end && run->sink->flush)
        dc_run_settle(run, run->sink->flush(run->sink, run, &err), &err);
    if (run->out_of_memory)
        dc_run_fail(run, NULL, "out of memory");
}

static void warn_of_empty_part(const dc_run_options *options, uint64_t count, const dc_reporter *reporter)
{
    dc_part part = options->inputs.part;
    dc_error note;

    if (part.count <= 1 || options->order.repeat)
        return;
    dc_error_set(&note, DC_INVALID,
                 "--part %" PRId64 "/%" PRId64 " is empty: there are more parts than inputs (%" PRIu64 ")",
                 part.index, part.count, count);
    reporter->problem(reporter->context, NULL, note.text, true);
}

static bool list_and_order(dc_inputs *inputs, dc_order *order, const dc_run_options *options,
                           const dc_file_kind *files, uint64_t seed, dc_error *err)
{
    return dc_inputs_list(inputs, &options->inputs, files, &options->limits, err) &&
           dc_order_open(order, inputs, options->inputs.part, &options->order, seed, err);
}

bool dc_run_list(dc_inputs *inputs, dc_order *order, const dc_run_options *options, const dc_file_kind *files,
                 uint64_t seed, const dc_reporter *reporter, dc_error *err)
{
    if (!list_and_order(inputs, order, options, files, seed, err))
        return false;
    if (!order->count)
        warn_of_empty_part(options, inputs->list.count, reporter);
    return true;
}

/* Without a list or an index, positions would name other inputs here than on a rank that has it. An empty
 * folder would leave the others its weight. */
static const dc_input *find_fatal_loss(const dc_run *run)
{
    const dc_order_options *o = &run->options->order;
    const dc_inputs *inputs = &run->inputs;
    bool needs_all = o->even || o->weights.count || (inputs->lost_indexes && dc_order_has_positions(o));

    if (inputs->unlisted && needs_all)
        return &inputs->list.at[inputs->list.count - inputs->unlisted];
    for (size_t i = 0; i < o->weights.count; i++) {
        const size_t *bounds = inputs->operands.at + i;
        if (bounds[1] == bounds[0] + 1 && inputs->list.at[bounds[0]].problem)
            return &inputs->list.at[bounds[0]];
    }
    return NULL;
}

static bool check_order(dc_run *run, dc_error *err)
{
    const dc_order_options *o = &run->options->order;

    if (o->even && why_uneven(run))
        return dc_fail(err, DC_INVALID, "--even needs %s", why_uneven(run));
    if (o->id || o->describe)
        run->order_id = dc_order_digest(&run->order, &o->weights, run->source->mixing);
    if (!o->id || strcmp(o->id, "-") == 0 || strcmp(o->id, run->order_id.text) == 0)
        return true;
    return dc_fail(err, DC_INVALID,
                   "this is not the order that was saved (--order-id): the inputs, --shuffle, --seed, "
                   "--weights, --buffer or --interleave differ");
}

static bool list_inputs(dc_run *run, dc_error *err)
{
    bool repeats = run->options->order.repeat, is_one_job = !run->source->count;

    if (!list_and_order(&run->inputs, &run->order, run->options, run->tool->files, run->seed, err))
        return false;
    if (run->options->skip_existing && !dc_mark_done(&run->inputs, run->options->output, err))
        return false;
    const dc_input *lost = find_fatal_loss(run);
    if (lost)
        return dc_fail(err, DC_SYSTEM, "%.200s: %.300s", lost->name, lost->problem);
    if (repeats && !dc_inputs_watch(&run->inputs, err))
        return false;
    if (run->source->prepare && !run->source->prepare(run->source, run, err))
        return false;
    if (is_part_empty(run))
        warn_of_empty_part(run->options, run->schedule.options ? run->schedule.items : run->inputs.list.count,
                           run->reporter);
    run->jobs = is_one_job ? 1 : run->source->count(run->source, run);
    if (!repeats)
        run->tally.inputs = is_one_job ? run->order.count : run->jobs;
    run->tally.counts_errors = is_one_job || repeats;
    run->tally.step_name = run->tool->step_name;
    run->told = run->tally;
    return true;
}

static bool misuse(dc_run *run, const dc_error *err)
{
    run->tally.misused = true;
    return dc_run_fail(run, NULL, err->text);
}

static dc_sink_status write_item(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    dc_sink_status status = dc_writer_put(&run->writer, item, err);

    (void)sink;
    dc_item_return(&run->stock, item);
    return status;
}

static bool begin(dc_run *run)
{
    static dc_sink writer_alone = {.put = write_item};
    dc_error err;

    if (!dc_check_output_name(run->options->output, run->tool->contents, &err))
        return misuse(run, &err);
    if (!list_inputs(run, &err))
        return err.fault == DC_INVALID ? misuse(run, &err) : dc_run_fail(run, NULL, err.text);
    if (!check_order(run, &err))
        return misuse(run, &err);
    if (!dc_writer_open(&run->writer, run->options->output, &err))
        return err.fault == DC_INVALID ? misuse(run, &err) : dc_run_settle(run, DC_BROKEN, &err);
    run->sink = run->tool->sink            ? run->tool->sink
                : run->options->batch.size ? dc_batch_sink_new(&err)
                                           : &writer_alone;
    if (run->options->batch.size && run->options->order.even)
        run->sink = dc_even_sink_new(run, run->sink, &err);
    return run->sink || dc_run_fail(run, NULL, err.text);
}

static void end(dc_run *run)
{
    dc_error err;

    if (run->sink && run->sink->close)
        dc_run_settle(run, run->sink->close(run->sink, run, &err), &err);
    dc_outcome outcome = {run->writer.count > 0, dc_run_is_flawed(run), !run->cut_short};
    if (!dc_writer_close(&run->writer, run->broken ? NULL : &outcome, &err))
        dc_run_fail(run, run->options->output, err.text);
    dc_shared_return(&run->shared, NULL, 0);
    for (int i = 0; run->idle_scratch && i <= run->workers; i++)
        dc_scratch_free(run->idle_scratch[i]);
    free(run->idle_scratch);
    dc_items_return(&run->stock, &run->held);
    free(run->held.at);
    dc_schedule_free(&run->schedule);
    dc_item_stock_free(&run->stock);
    dc_item_stock_free(&run->ends);
    dc_order_free(&run->order);
    dc_inputs_free(&run->inputs);
    run->tally.met_damage = run->met_damage;
}

dc_tally dc_run_tool(const dc_run_options *options, const dc_tool *tool, const dc_reporter *reporter)
{
    dc_run run = {
        .options = options,
        .tool = tool,
        .reporter = reporter,
        .source = tool->source ? tool->source : &dc_input_source,
        .writer = {tool->writer, &options->limits, &run.inputs, .skips_existing = options->skip_existing},
        .workers = options->jobs ? options->jobs : dc_cpu_count(),
        .seed = options->seed.value,
        .tolerance.limit = options->max_errors,
        .telling = PTHREAD_MUTEX_INITIALIZER,
        .shared.lock = PTHREAD_MUTEX_INITIALIZER,
        .stock = {.lock = PTHREAD_MUTEX_INITIALIZER},
        .ends = {.lock = PTHREAD_MUTEX_INITIALIZER, .most_bytes = SIZE_MAX}};

    if (!options->seed.given && dc_run_has_seed(&run))
        run.seed = dc_fresh_seed();
    if (options->order.repeat && !dc_given(options->max_errors.most))
        run.tolerance.limit = (dc_max_errors){{50, 1}, true};
    /* A batch's members all come back at once. */
    run.stock.most_bytes = options->batch.size
                               ? options->memory
                               : DC_MIN(SPARE_BYTES * (size_t)run.workers, options->memory / 4);
    if (begin(&run))
        (options->order.describe ? describe : work_through)(&run);
    end(&run);
    return run.tally;
}
