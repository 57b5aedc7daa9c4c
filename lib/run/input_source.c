/* The source that makes a task of each input. */
#include "run/run.h"

static size_t count(dc_task_source *source, const dc_run *run)
{
    const dc_order_options *order = &run->options->order;

    (void)source;
    return order->repeat ? SIZE_MAX : run->order.count - DC_MIN(run->order.count, (size_t)order->skip);
}

static void start(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    const dc_order_options *order = &run->options->order;
    uint64_t position = (uint64_t)order->skip + number,
             epoch = (uint64_t)order->epoch + position / run->order.count;
    size_t place = position % run->order.count;

    (void)source;
    dc_run_task(job, &(dc_task){run, dc_order_input(&run->order, epoch, place), .number = number,
                                .epoch = epoch, .position = position, .done = (double)number, .span = 1});
    if (place + 1 == run->order.count)
        dc_run_end_pass(job, run, place > number);
}

dc_task_source dc_input_source = {start, .count = count};
