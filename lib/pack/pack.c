/* shardcat pack: list every member, group and label the samples, then write them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pack/packing.h"

#define USUAL_SHARD_BYTES DC_GIB
#define USUAL_BATCH 1024 /* as Paddle's */

static bool check_output(dc_pack_options *o, const char *output, dc_error *err)
{
    dc_shard_set shard_set;
    bool ok = dc_shard_set_open(&shard_set, output, o->format, err) &&
              (strcmp(output, "-") != 0 || !isatty(STDOUT_FILENO) ||
               dc_fail(err, DC_INVALID, "this is a terminal"));

    if (o->format == DC_PADDLE && !o->max_count)
        o->max_count = USUAL_BATCH;
    if (shard_set.numbered && !o->max_count && !o->max_bytes)
        o->max_bytes = USUAL_SHARD_BYTES;
    dc_shard_set_close(&shard_set);
    return ok || dc_context(err, "-o %s", output);
}

bool dc_pack_options_finish(dc_pack_options *o, const dc_run_options *run, dc_error *err)
{
    if (!run->output)
        return dc_fail(err, DC_INVALID, "expected -o with %s",
                       o->format == DC_PADDLE ? "a folder for the batches"
                                              : "the shards' name, such as 'train-%06d.tar'");
    if (o->labels.name && o->label_by_folder)
        return dc_fail(err, DC_INVALID, "expected only one of --labels and --label-by-folder");
    if (run->inputs.manifest.name && (dc_pack_is_labelled(o) || o->format == DC_PADDLE))
        return dc_fail(err, DC_INVALID,
                       "--manifest brings its own labels, so it takes no --labels, --label-by-folder or "
                       "--format paddle");
    if (!run->inputs.manifest.name && !dc_pack_is_labelled(o) && run->inputs.classes.name)
        return dc_fail(err, DC_INVALID, "--classes applies to --manifest, --labels and --label-by-folder");
    if (!run->inputs.manifest.name && !o->labels.name && dc_columns_are_given(&run->inputs.columns))
        return dc_fail(err, DC_INVALID, "--column applies to --manifest and --labels");
    for (dc_role role = DC_START; o->labels.name && role < DC_ROLES; role++)
        if (run->inputs.columns.of[role] && role != DC_LABEL)
            return dc_fail(err, DC_INVALID, "--labels has no use for --column %s; --manifest has",
                           dc_role_names[role]);
    if (o->format == DC_PADDLE && (o->recoding.to_video || o->recoding.to_audio))
        return dc_fail(err, DC_INVALID, "--format paddle holds pictures, so --to takes only jpg, png or ppm");
    if (o->format == DC_PADDLE && !dc_pack_is_labelled(o))
        return dc_fail(err, DC_INVALID, "--format paddle needs --labels or --label-by-folder");
    if (run->seed.given && !o->shuffle && !dc_pixel_options_are_random(&o->recoding.pixels))
        return dc_fail(err, DC_INVALID, "--seed applies to --shuffle, and to random crops and flips");
    return dc_recoding_finish(&o->recoding, err) &&
           (o->format == DC_PADDLE || dc_check_output_name(run->output, DC_HOLDS_SHARD, err)) &&
           check_output(o, run->output, err);
}

dc_recoder dc_packing_recoder(dc_job *job, const dc_packing *p, dc_error *err)
{
    dc_scratch *scratch = dc_task_alive(job, p->task, err) ? dc_task_borrow_scratch(job, p->task, err) : NULL;
    return (dc_recoder){&p->options->recoding, dc_task_limits(p->task), scratch, job, .task = p->task};
}

void dc_packing_return(dc_packing *p, dc_recoder *recoder)
{
    p->losses |= recoder->losses;
    dc_task_return_scratch(recoder->job, p->task, recoder->scratch);
}

bool dc_packing_settle(dc_packing *p, dc_error *err)
{
    dc_job_join(p->job);
    return dc_task_alive(p->job, p->task, err);
}

static void on_problem(void *context, const dc_input *input, bool is_warning, const dc_error *err)
{
    dc_packing *p = context;
    dc_task_report_on(p->job, p->task, input ? input : p->task->input,
                      is_warning ? DC_ITEM_WARNING : DC_ITEM_FLAW, err);
}

static bool take_pieces(dc_packing *p, const dc_item *item, dc_error *err)
{
    const dc_piece *pieces = (const dc_piece *)item->bytes.data;
    size_t count = item->bytes.size / sizeof *pieces, start = 0, bytes = 0;
    dc_writer *writer = &item->task->run->writer; /* whose name a failure here is reported under */

    if (p->stream) {
        writer->name = p->stream->name;
        p->catalog.origin++;
        for (size_t i = 0; i < count; i++)
            if (!dc_catalog_add_encoded(&p->catalog, p->stream, pieces[i].name, pieces[i].bytes,
                                        pieces[i].size, err))
                return false;
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        bytes += pieces[i].size;
        if (!pieces[i].ends_sample)
            continue;
        if (!dc_packer_put(&p->packer, pieces + start, i + 1 - start, err)) {
            writer->name = p->packer.path;
            return false;
        }
        p->samples++;
        dc_run_count_good(item->task->run, 1);
        start = i + 1;
    }
    p->bytes += bytes;
    p->progress = item->progress;
    return true;
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    bool ok = take_pieces((dc_packing *)run->source, item, err);

    (void)sink;
    dc_item_return(&run->stock, item);
    return ok ? DC_TAKEN : DC_BROKEN;
}

static bool label_samples(dc_packing *p, const dc_input *table, dc_span text, dc_error *err)
{
    dc_classes *classes = &p->task->run->inputs.classes;

    if (!p->catalog.samples.count)
        return true;
    if (p->options->label_by_folder)
        return dc_label_by_folder(&p->catalog, classes, err);
    if (!table->name)
        return dc_label_from_rows(&p->catalog, classes, err);
    return dc_label_from_table(&p->catalog, table, text, dc_task_limits(p->task), classes, err) ||
           dc_context(err, "%s", table->name);
}

/* The table is read first, so that a mistake in its name costs no wait. */
static bool list_samples(dc_packing *p, const dc_input *table, dc_error *err)
{
    dc_table_file file = {0};
    bool ok = !table->name || dc_table_load(&file, p->options->labels, dc_task_limits(p->task), err) ||
              dc_context(err, "%s", table->name);

    ok = ok && dc_shard_set_survey(&p->shard_set, err) && dc_pack_gather(p, err);
    ok = ok && dc_catalog_group(&p->catalog, err) && label_samples(p, table, file.text, err);
    dc_buffer_free(&file.bytes);
    return ok;
}

/* Ends the open shard. A single archive is kept or set aside as any -o FILE is. */
static bool end_last_shard(dc_packing *p, bool finished, dc_error *err)
{
    dc_outcome outcome = {true, dc_run_is_flawed(p->task->run), finished};
    dc_update *file = &p->packer.file;
    bool ok = dc_packer_end_shard(&p->packer, err);

    bool kept =
        finished && (p->shard_set.numbered || file->agrees || dc_outcome_is_kept(&outcome, &file->output));
    if (ok && kept)
        ok = dc_packer_commit_shard(&p->packer, err);
    else if (ok && file->output.path.size)
        ok = dc_outcome_set_aside(&outcome, &file->output, &p->task->run->inputs, err);
    return ok || dc_context(err, "%s", p->packer.path);
}

/* After an error this run may be the shorter for it, so an earlier one's shards are not removed. */
static bool finish(dc_packing *p, dc_error *err)
{
    bool flawless = !p->task->run->tally.bad_inputs;

    for (unsigned loss = 1; loss <= p->losses; loss *= 2)
        if (p->losses & loss)
            dc_task_warn(p->job, p->task, "%s", dc_loss_text(loss));
    if (!p->samples)
        return !flawless || dc_fail(err, DC_INVALID, "there is no sample to pack");
    if (!end_last_shard(p, true, err))
        return false;
    dc_shard_set_clear_stale(&p->shard_set, p->packer.shards, flawless, on_problem, p);
    return dc_shard_set_write_index(&p->shard_set, &p->task->run->inputs.classes, err);
}

/* What a single archive has so far is whole, unless it was a write that stopped the run. */
static void keep_stopped_archive(dc_packing *p)
{
    const dc_run *run = p->task->run;
    dc_error err;

    dc_job_join(p->job);
    if (p->packer.count && !p->shard_set.numbered && !run->broken && !end_last_shard(p, false, &err))
        p->reporter->problem(p->reporter->context, NULL, err.text, false);
}

static bool pack_all(dc_packing *p, const dc_input *table, dc_error *err)
{
    dc_rng rng = dc_rng_for(dc_task_rng(p->task, ""), "pack");

    if (!dc_inputs_watch(&p->task->run->inputs, err) || !list_samples(p, table, err))
        return false;
    dc_pack_warn(p);
    if (!dc_pack_filter(p, err))
        return false;
    dc_catalog_arrange(&p->catalog, p->options->shuffle ? &rng : NULL, p->part);
    return dc_pack_fill(p, err) && dc_packing_settle(p, err) && finish(p, err);
}

static void lead(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    dc_packing *p = (dc_packing *)source;
    dc_error err;

    (void)number;
    p->job = job;
    p->whole = dc_run_whole_task(run);
    p->task = &p->whole;
    p->catalog.inputs = &run->inputs;
    p->packer.workers = run->workers;
    if (pack_all(p, run->tool->options, &err))
        err.fault = DC_OK;
    if (err.fault == DC_STOPPED)
        keep_stopped_archive(p);
    else if ((p->failed = err.fault && err.fault != DC_CLOSED))
        dc_task_report(job, p->task, DC_ITEM_FLAW, &err);
    dc_run_end_pass(job, run, false);
}

static void tell(void *context, const char *subject, const char *cause, bool is_warning)
{
    const dc_reporter *reporter = ((dc_packing *)context)->reporter;
    reporter->problem(reporter->context, subject, cause, is_warning);
}

static void review(void *context, unsigned met)
{
    const dc_reporter *reporter = ((dc_packing *)context)->reporter;
    reporter->review(reporter->context, met);
}

/* The run counts inputs and what reaches standard output. Once they are being written, samples count. */
static dc_tally recount(const dc_packing *p, dc_tally tally)
{
    tally.stage = 1;
    tally.steps = 0;
    tally.inputs = 1;
    tally.done = p->progress;
    tally.results = (int64_t)p->samples;
    tally.bytes = p->bytes;
    return tally;
}

static void show_progress(void *context, const dc_tally *tally)
{
    const dc_packing *p = context;
    dc_tally own = p->samples ? recount(p, *tally) : *tally;
    p->reporter->progress(p->reporter->context, &own);
}

dc_tally dc_shardcat_pack(const dc_run_options *given, const dc_pack_options *o, const dc_reporter *reporter)
{
    static const dc_file_kind any_files = {"visible", NULL, true};
    dc_packing p = {.source.start = lead, .options = o, .reporter = reporter, .part = given->inputs.part};
    dc_input table = {.name = o->labels.name};
    dc_run_options run = *given;
    dc_tally tally = {.failed = true};
    dc_error err;
    dc_tool tool = {&any_files, &p.source, .options = &table, .sink = &(dc_sink){.put = put},
                    .step_name = "members"};

    run.output = NULL;
    run.inputs.part = (dc_part){0};
    run.seed.given = true; /* as 0 if it was not, since a rerun must give the same bytes */
    p.catalog = (dc_catalog){.on_problem = on_problem, .context = &p, .ungrouped = o->format == DC_PADDLE};
    p.packer = (dc_packer){&p.shard_set, &p.catalog, o->max_count,
                           o->max_bytes, o->written, .context = reporter->context};
    bool ok = dc_shard_set_open(&p.shard_set, given->output, o->format, &err);
    p.shard_set.part = given->inputs.part;
    if (ok)
        tally = dc_run_tool(&run, &tool, &(dc_reporter){&p, tell, show_progress, NULL, review});
    else
        tell(&p, given->output, err.text, false);
    tally.failed |= p.failed;
    dc_packer_close(&p.packer);
    dc_catalog_free(&p.catalog);
    dc_shard_set_close(&p.shard_set);
    return recount(&p, tally);
}
