/* shardcat list. */
#include <string.h>

#include "base/text.h"
#include "run/sample_source.h"
#include "tool/shardcat.h"

#define LISTING_BYTES (64 * DC_KIB) /* written at a time */

typedef struct {
    dc_sink sink;
    int64_t samples;
} counter;

static void put_rows(dc_item *item, const dc_shard_sample *sample)
{
    item->heading = "shard\tkey\tfield\tsize\n";
    for (size_t i = 0; i < sample->parts.count; i++) {
        const char *cells[] = {item->task->input->source.name, dc_sample_key(sample),
                               dc_sample_field(sample, i)};
        for (size_t c = 0; c < DC_COUNT(cells); c++) {
            dc_put_cell(&item->bytes, cells[c]);
            dc_buffer_putc(&item->bytes, '\t');
        }
        dc_buffer_printf(&item->bytes, "%zu\n", sample->parts.at[i].size);
    }
}

static bool send(dc_job *job, dc_item **item, dc_error *err)
{
    dc_item *full = *item;

    *item = NULL;
    dc_job_reserve(job, full->bytes.size);
    return dc_task_emit(job, full, SIZE_MAX, true, err);
}

static bool list_sample(dc_job *job, dc_task *task, const dc_shard_sample *sample, double share,
                        dc_item **item, dc_error *err)
{
    if (!*item && !(*item = dc_task_item(task, DC_ITEM_BYTES, err)))
        return false;
    (*item)->progress = (float)share;
    put_rows(*item, sample);
    bool is_full = (*item)->bytes.size >= LISTING_BYTES && !task->run->writer.pattern.varies;
    return !is_full || send(job, item, err);
}

static bool list_shard(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const dc_shardcat_options *options = context;
    dc_item *item = NULL;
    dc_shard shard;
    dc_error reported;
    bool ok = dc_task_open_shard(job, task, &shard, err);

    for (bool found = ok; found;) {
        dc_shard_sample sample = {0};
        ok = dc_task_alive(job, task, err) &&
             dc_shard_next(&shard, &(dc_shard_request){.names_only = true}, &sample, &found, err);
        found &= ok;
        if (found) {
            dc_warn_of_returning(job, task, task->input, &sample);
            if (options->count)
                dc_task_advance(task, 1, dc_source_share(&shard.file->source));
            else
                found = ok =
                    list_sample(job, task, &sample, dc_source_share(&shard.file->source), &item, err);
        }
        dc_shard_sample_free(&sample);
    }
    if (options->count && (item = dc_task_item(task, DC_ITEM_BYTES, &reported)))
        dc_buffer_append(&item->bytes, &shard.count, sizeof shard.count);
    if (item)
        send(job, &item, &reported);
    dc_shard_close(&shard);
    return ok;
}

static dc_sink_status add_count(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    size_t count;

    (void)err;
    memcpy(&count, item->bytes.data, sizeof count);
    ((counter *)sink)->samples += (int64_t)count;
    dc_item_return(&run->stock, item);
    return DC_TAKEN;
}

static dc_sink_status write_count(dc_sink *sink, dc_run *run, dc_error *err)
{
    dc_item total = {.kind = DC_ITEM_BYTES, .naming.key = ""};

    dc_buffer_put_int(&total.bytes, ((counter *)sink)->samples);
    dc_buffer_putc(&total.bytes, '\n');
    dc_sink_status status =
        dc_buffer_check(&total.bytes, err) ? dc_writer_put(&run->writer, &total, err) : DC_BROKEN;
    dc_buffer_free(&total.bytes);
    return status;
}

dc_tally dc_shardcat_list(const dc_run_options *run, const dc_shardcat_options *options,
                          const dc_reporter *reporter)
{
    counter count = {.sink = {add_count, .flush = write_count}};
    dc_tool tool = {&dc_shard_files,           .work = list_shard,
                    .options = options,        .sink = options->count ? &count.sink : NULL,
                    .contents = DC_HOLDS_TEXT, .step_name = "samples"};
    dc_tally tally = dc_run_tool(run, &tool, reporter);

    tally.counts_errors = true;
    return tally;
}
