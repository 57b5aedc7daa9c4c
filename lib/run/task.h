/* One unit of work, and what the jobs that do it may ask of their run. */
#pragma once

#include "field/scratch.h"
#include "run/options.h"
#include "run/schedule.h"
#include "run/sink.h"
#include "shard/shard.h"

/* It lasts until all that was emitted for it has left. */
typedef struct dc_task {
    dc_run *run;
    const dc_input *input;
    dc_shard_sample *sample; /* if it is one of that input's; only while the tool's function runs */
    size_t number;           /* of the source's job */
    uint64_t epoch, position;
    double done, span;     /* for progress: the inputs before it, and how many it stands for */
    atomic_bool abandoned; /* a failure has left, so whatever is still being made for it will be dropped */
    bool is_whole_run;     /* so that each of its errors is another input's or sample's */
    dc_turn turn;          /* if a schedule gave it */
    bool is_nested;        /* it is done while a result is being delivered, by a pool of its own */
    bool is_told;          /* its error has been reported for an earlier task, and is only counted */
    bool bad, has_results;
    dc_error end_error; /* if the source sets it, the task is not done */
} dc_task;

bool dc_task_open(const dc_job *job, const dc_task *task, dc_source *source, dc_error *err); /* its input */
bool dc_task_open_shard(const dc_job *job, const dc_task *task, dc_shard *shard, dc_error *err);
void dc_task_note(const dc_task *task, unsigned met);
void dc_task_note_pixels(const dc_task *task, const dc_pixel_options *options, unsigned met);

/* The options for one input: its row's box takes the place of --box. */
void dc_input_pixels(const dc_input *input, const dc_pixel_options *given, dc_pixel_options *options);
/* Whether there is still a use for what this job makes. If not, err is DC_STOPPED. */
bool dc_task_alive(const dc_job *job, const dc_task *task, dc_error *err);
/* Whether this is one of a full round of inputs, which keep every worker busy without being split. */
bool dc_task_is_crowded(const dc_task *task);
/* This job has it to itself until it gives it back. */
dc_scratch *dc_task_borrow_scratch(const dc_job *job, const dc_task *task, dc_error *err);
void dc_task_return_scratch(const dc_job *job, const dc_task *task, dc_scratch *scratch);
const char *dc_task_key(const dc_task *task);
dc_rng dc_task_rng(const dc_task *task, const char *key);

/* Counts steps of work, with which `share` of the task is done. */
void dc_task_advance(const dc_task *task, int steps, double share);

bool dc_task_reserve(dc_job *job, const dc_task *task, size_t bytes, dc_error *err);
/* An item to fill, and then to emit or discard. */
dc_item *dc_task_item(dc_task *task, dc_item_kind kind, dc_error *err);
/* The same, with a record that has its key, source, seed and position, and a manifest's label and other
 * columns. Under --copies the others hang from that record, and are emitted or discarded with it. */
dc_item *dc_task_record(dc_task *task, dc_error *err);
void dc_task_discard(dc_task *task, dc_item *item);
/* Emits the item with `bytes` of the job's reservation. If it was not `made`, or memory ran out while it was,
 * the failure is reported in its place, and err becomes DC_STOPPED. */
bool dc_task_emit(dc_job *job, dc_item *item, size_t bytes, bool made, dc_error *err);
/* `kind` is a warning, a flaw or a failure. */
void dc_task_report(dc_job *job, dc_task *task, dc_item_kind kind, const dc_error *err);
void dc_task_warn(dc_job *job, dc_task *task, const char *format, ...) DC_PRINTF(3, 4);
/* Marks a record as salvaged, if there is any `damage`. */
void dc_mark_salvaged(dc_record *record, const dc_error *damage);
/* Warns that the input was salvaged, if there is any `damage`. `kind` is a warning or a redoing. */
void dc_task_report_salvage(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                            const dc_error *damage);
void dc_task_report_on(dc_job *job, dc_task *task, const dc_input *input, dc_item_kind kind,
                       const dc_error *err);
