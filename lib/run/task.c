
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "record/write.h"
#include "run/run.h"

bool dc_task_alive(const dc_job *job, const dc_task *task, dc_error *err)
{
    return !(*dc_job_stop_flag(job) || task->abandoned) || dc_fail_stopped(err);
}

bool dc_task_open(const dc_job *job, const dc_task *task, dc_source *source, dc_error *err)
{
    return dc_input_open(&task->run->inputs, task->input, source, dc_job_stop_flag(job), err);
}

bool dc_task_open_shard(const dc_job *job, const dc_task *task, dc_shard *shard, dc_error *err)
{
    return dc_shard_open_input(shard, &task->run->inputs, task->input, dc_job_stop_flag(job),
                               dc_task_limits(task), err);
}

void dc_task_note(const dc_task *task, unsigned met)
{
    if (~task->run->met & met)
        task->run->met |= met;
}

static unsigned met_by(const dc_pixel_options *o)
{
    bool warps = o->common_augment.warps || o->augment.warps;

    return (dc_pixel_options_resize(o) ? DC_MET_RESIZE : 0) | (warps ? DC_MET_RESIZE | DC_MET_WARP : 0) |
           (o->crop == DC_CENTRE_CROP ? DC_MET_CENTRE_CROP : 0) |
           (o->crop == DC_RANDOM_RESIZED_CROP ? DC_MET_RESIZED_CROP : 0) |
           (o->short_side ? DC_MET_SHORT : 0) | (o->erase_chance > 0 ? DC_MET_ERASE : 0);
}

void dc_task_note_pixels(const dc_task *task, const dc_pixel_options *options, unsigned met)
{
    for (size_t i = 0; i < dc_view_count(options); i++)
        met |= met_by(dc_view_options(options, i));
    dc_task_note(task, met);
}

void dc_input_pixels(const dc_input *input, const dc_pixel_options *given, dc_pixel_options *options)
{
    memcpy(options, given, sizeof *options);
    if (input->row && input->row->box.width)
        options->box = input->row->box;
}

bool dc_task_is_crowded(const dc_task *task)
{
    size_t count = task->run->jobs;
    return task->number < count - count % (size_t)task->run->workers;
}

static dc_scratch **idle_scratch(const dc_job *job, const dc_task *task)
{
    return &task->run->idle_scratch[task->is_nested ? task->run->workers : dc_job_worker(job)];
}

dc_scratch *dc_task_borrow_scratch(const dc_job *job, const dc_task *task, dc_error *err)
{
    dc_scratch **idle = idle_scratch(job, task), *scratch = *idle;

    if (!scratch)
        return dc_alloc(sizeof *scratch, err);
    *idle = scratch->next_idle;
    return scratch;
}

void dc_task_return_scratch(const dc_job *job, const dc_task *task, dc_scratch *scratch)
{
    dc_scratch **idle = idle_scratch(job, task);

    if (!scratch)
        return;
    scratch->next_idle = *idle;
    *idle = scratch;
}

const char *dc_task_key(const dc_task *task)
{
    return task->sample ? dc_sample_key(task->sample) : task->input->key;
}

dc_rng dc_task_rng(const dc_task *task, const char *key)
{
    return dc_rng_start(task->run->seed, task->epoch, key);
}

void dc_task_advance(const dc_task *task, int steps, double share)
{
    dc_run *run = task->run;

    if (!run->tool->step_name)
        return;
    pthread_mutex_lock(&run->telling);
    run->steps += steps;
    if (run->told.done >= task->done) /* it is at the front */
        run->advanced = task->done + DC_MIN(share, 1) * task->span;
    dc_run_show_progress(run);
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
        dc_error_memory(err);
        return NULL;
    }
    item->kind = kind;
    item->record.arena.lends = task->run->writer.lends;
    item->task = task;
    item->subject = task->input->name;
    return item;
}

static void add_row(dc_record *record, const dc_row *row)
{
    if (row->label && row->label_is_int) {
        dc_record_add(record, "label", NULL, DC_I64, DC_SCALAR, &row->label_value);
        dc_record_set(record, "label", "kind", "int");
    } else if (row->label) {
        dc_record_add_bytes(record, "label", "text", row->label, strlen(row->label));
    }
    if (row->text)
        dc_record_add_bytes(record, "text", "text", row->text, strlen(row->text));
    if (row->meta)
        dc_record_add_bytes(record, "meta", "json", row->meta, strlen(row->meta));
}

static dc_item *add_copies(dc_item *first, dc_error *err)
{
    dc_record *last = &first->record;

    dc_record_set(last, "copy", NULL, "0");
    for (int number = 1; number < dc_task_copies(first->task); number++) {
        dc_item *copy = dc_task_item(first->task, DC_ITEM_RECORD, err);
        if (!copy) {
            dc_task_discard(first->task, first);
            return NULL;
        }
        last = last->next_copy = &copy->record;
        dc_record_set_unsigned(last, "copy", NULL, (uint64_t)number);
    }
    return first;
}

dc_item *dc_task_record(dc_task *task, dc_error *err)
{
    const dc_input *input = task->input;
    dc_item *item = dc_task_item(task, DC_ITEM_RECORD, err);
    if (!item)
        return NULL;
    const dc_order_options *order = &task->run->options->order;
    dc_record_identify(&item->record, dc_task_key(task), input->source.name);
    if (dc_run_has_seed(task->run))
        dc_record_set_unsigned(&item->record, "seed", NULL, task->run->seed);
    if (dc_order_has_positions(order))
        dc_record_set_unsigned(&item->record, "position", NULL, task->position);
    if (dc_run_has_seed(task->run) || dc_order_has_positions(order))
        dc_record_set_unsigned(&item->record, "epoch", NULL, task->epoch);
    if (order->id)
        dc_record_set(&item->record, "order", NULL, task->run->order_id.text);
    if (order->even)
        dc_record_add(&item->record, "valid", NULL, DC_BOOL, DC_SCALAR, &(bool){!task->turn.is_stand_in});
    if (input->row)
        add_row(&item->record, input->row);
    return task->run->options->copies ? add_copies(item, err) : item;
}

void dc_task_discard(dc_task *task, dc_item *item)
{
    dc_item_return(&task->run->stock, item);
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
    if (err->fault == DC_DAMAGED && kind != DC_ITEM_WARNING && kind != DC_ITEM_REDONE)
        task->run->met_damage = true;
    dc_job_emit(job, &item->link, 0);
}

void dc_task_warn(dc_job *job, dc_task *task, const char *format, ...)
{
    dc_error note = {.fault = DC_INVALID};
    va_list args;

    va_start(args, format);
    vsnprintf(note.text, sizeof note.text, format, args);
    va_end(args);
    dc_task_report(job, task, DC_ITEM_WARNING, &note);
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

/* A record that will be written as it is gets its header here, and not on the thread that delivers. */
static bool complete(dc_item *item, dc_error *err)
{
    const dc_run *run = item->task->run;
    bool is_final = !run->options->batch.size && run->writer.options.form == DC_AS_STREAM;

    if (item->record.failed || item->bytes.failed)
        return dc_fail_memory(err);
    if (item->kind != DC_ITEM_RECORD || item->record.header.size || !is_final)
        return true;
    return dc_record_seal(&item->record, &run->options->limits, err);
}

/* Even a spoilt item must take its turn: jobs ahead of it may still be writing into it. */
bool dc_task_emit(dc_job *job, dc_item *item, size_t bytes, bool made, dc_error *err)
{
    bool ok = made && complete(item, err);

    for (dc_item *copy = dc_item_next_copy(item); ok && copy; copy = dc_item_next_copy(copy)) {
        dc_record_inherit(&copy->record, &item->record);
        copy->progress = item->progress;
        ok = complete(copy, err);
    }
    if (!ok)
        dc_task_report(job, item->task, DC_ITEM_FAILURE, err);
    for (dc_item *next; ok && (next = dc_item_next_copy(item)); item = next) {
        item->record.next_copy = NULL;
        dc_job_emit(job, &item->link, 0);
    }
    dc_job_emit(job, &item->link, bytes);
    return ok || dc_fail_stopped(err);
}
