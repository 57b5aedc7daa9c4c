/* The executor. A source yields tasks, the pool does each with the tool's function, and the results and the
 * errors leave for a sink and a reporter in the source's order. */
#pragma once

#include "run/naming.h"
#include "run/output_name.h"
#include "run/task.h"
#include "run/writer.h"
#include "video/shared.h"

/* A source decides what comes next, and its position. This is the first member of its own struct. */
typedef struct dc_task_source dc_task_source;
struct dc_task_source {
    /* A job that gives tasks to dc_run_task, or has other jobs do so. */
    void (*start)(dc_job *job, dc_task_source *source, dc_run *run, size_t number);
    /* How many such jobs there are, once the inputs are listed; SIZE_MAX for no end. If this is NULL, one job
     * goes through all the inputs. */
    size_t (*count)(dc_task_source *source, const dc_run *run);
    /* Once the inputs are listed, if it is set. A failure with DC_INVALID is misuse. */
    bool (*prepare)(dc_task_source *source, dc_run *run, dc_error *err);
    /* If it has opened the run's schedule: does a stand-in's task, from a model that lacks only its input. */
    void (*stand_in)(dc_job *job, dc_task_source *source, dc_task *task);
    dc_mixing mixing;
};

extern dc_task_source dc_input_source; /* a task for each input */

typedef struct {
    const dc_file_kind *files;
    dc_task_source *source; /* NULL for dc_input_source */
    /* Does one task. It may spawn jobs, which report their own failures. */
    bool (*work)(dc_job *job, dc_task *task, const void *options, dc_error *err);
    const void *options;
    dc_sink *sink; /* NULL for the writer alone, or batches if they are asked for */
    dc_writer_options writer;
    dc_contents contents;
    const char *step_name;  /* what dc_task_advance counts; without it, that does nothing */
    bool is_random;         /* so it needs a seed, and records state it */
    const char *why_uneven; /* what --even needs, if an input may not give just one record */
} dc_tool;

struct dc_run {
    const dc_run_options *options;
    const dc_tool *tool;
    const dc_reporter *reporter;
    dc_task_source *source;
    dc_sink *sink;
    dc_writer writer;
    dc_inputs inputs;
    dc_order order;
    dc_schedule schedule;
    size_t jobs; /* that the source starts */
    int workers;
    uint64_t seed;
    dc_digest order_id;
    dc_item_stock stock, ends;
    dc_shared_files shared;
    dc_scratch **idle_scratch; /* a list for each worker, and one for nested tasks */
    atomic_uint met;
    atomic_bool out_of_memory, met_damage;
    atomic_bool is_over; /* as the pool's stop flag, for what outlasts the pool */

    /* For whichever thread is delivering */
    dc_tally tally;
    dc_tolerance tolerance;
    dc_items held; /* under --even, a task's results, until it has ended well */
    bool reviewed;
    bool cut_short, satisfied, broken; /* the last is of the output */
    bool pass_yielded;                 /* something, so far */
    const char *left_out;              /* the latest input to lose a record from a batch */

    pthread_mutex_t telling; /* for the reporter, and for the rest */
    dc_tally told;           /* as of the latest result */
    double advanced;         /* `done`, as the jobs have it */
    int64_t steps;
};

dc_tally dc_run_tool(const dc_run_options *options, const dc_tool *tool, const dc_reporter *reporter);

/* Lists the inputs and orders this part of them, with a warning if it is empty. */
bool dc_run_list(dc_inputs *inputs, dc_order *order, const dc_run_options *options, const dc_file_kind *files,
                 uint64_t seed, const dc_reporter *reporter, dc_error *err);

static inline bool dc_run_has_seed(const dc_run *run)
{
    return run->tool->is_random || run->options->order.shuffle;
}

static inline int dc_task_copies(const dc_task *task)
{
    return DC_MAX(task->run->options->copies, 1);
}

static inline const dc_limits *dc_task_limits(const dc_task *task)
{
    return &task->run->options->limits;
}

/* For sources */

/* Does a copy of the task in this job. */
void dc_run_task(dc_job *job, const dc_task *task);
/* The task of a turn of the schedule, but for its input. */
dc_task dc_run_turn_task(dc_run *run, const dc_turn *turn);
/* A task that only reports or emits, for a source that goes through all the inputs. It must outlast the run.
 */
dc_task dc_run_whole_task(dc_run *run);
/* Follows the last task of each pass over the inputs. It is `resumed` if --skip took some of it. */
void dc_run_end_pass(dc_job *job, dc_run *run, bool resumed);

/* For sinks */

/* Whether the run would end with status 1 as it stands. */
bool dc_run_is_flawed(const dc_run *run);
/* These return whether the run goes on. The second reports what came of a result that a sink had held back.
 */
bool dc_run_fail(dc_run *run, const char *subject, const char *cause);
bool dc_run_settle(dc_run *run, dc_sink_status status, const dc_error *err);
void dc_run_warn(dc_run *run, const char *subject, const char *cause);
/* Counts samples towards --max-errors, where a result holds several. */
void dc_run_count_good(dc_run *run, size_t count);
/* Reports a record that was taken, and cannot be written after all. Its task may have ended. */
void dc_run_leave_out(dc_run *run, const dc_item *item, dc_error *why);

/* Inside run/ */

bool dc_run_deliver(void *run, dc_result *result, bool unwanted);
/* Makes the results of the first stand-in that is good and, if there is a `model`, can share its batch. If
 * there is none, the run fails. */
bool dc_run_stand_in(dc_run *run, const dc_turn *turn, const dc_record *model, dc_items *results);
void dc_run_make_room(dc_run *run);
void dc_run_show_progress(const dc_run *run); /* under run->telling */
