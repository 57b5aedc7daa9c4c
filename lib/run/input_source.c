/* The source that makes a task of each input. */
#include "run/run.h"

static bool prepare(dc_task_source *source, dc_run *run, dc_error *err)
{
    (void)source;
    return dc_schedule_open(&run->schedule, run->options, &run->order, NULL, err);
}

static size_t count(dc_task_source *source, const dc_run *run)
{
    (void)source;
    return run->schedule.turns;
}

static void take(dc_job *job, dc_task_source *source, dc_task *task)
{
    (void)source;
    task->input = &task->run->inputs.list.at[task->turn.item];
    dc_run_task(job, task);
}

static void take_turn(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    dc_turn turn = dc_schedule_turn(&run->schedule, number);
    dc_task task = dc_run_turn_task(run, &turn);

    task.number = number;
    task.done = (double)number;
    task.span = 1;
    if (turn.first_copy < turn.end_copy)
        take(job, source, &task);
    if (turn.ends_pass)
        dc_run_end_pass(job, run, dc_schedule_pass_is_partial(&run->schedule, number));
}

static const dc_input *input_at(dc_run *run, size_t number)
{
    return &run->inputs.list.at[dc_schedule_turn(&run->schedule, number).item];
}

static bool goes_on(dc_run *run, size_t number)
{
    bool may_have_neighbours = run->options->inputs.manifest.name && !run->options->order.shuffle;

    if (!may_have_neighbours || !number || number >= run->jobs)
        return false;
    return dc_input_leads_to(input_at(run, number - 1), input_at(run, number));
}

/* Neighbouring segments of a video are one job's, so that one decoder goes through them. */
static void start(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    if (goes_on(run, number))
        return;
    if (goes_on(run, number + 1))
        dc_job_run_ahead(job);
    do
        take_turn(job, source, run, number++);
    while (goes_on(run, number) && !*dc_job_stop_flag(job));
}

dc_task_source dc_input_source = {start, count, prepare, .stand_in = take};
