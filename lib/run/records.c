#include "run/records.h"

#include <string.h>

#include "record/read.h"

bool dc_read_records(dc_job *job, dc_task *task, size_t largest, dc_record_taker *take, const void *context,
                     dc_error *err)
{
    dc_source source;
    bool ok = dc_task_open(job, task, &source, err) &&
              dc_read_records_from(job, task, &source, largest, take, context, err);
    dc_source_close(&source);
    return ok;
}

static bool read_record(dc_job *job, dc_record_reader *reader, dc_item *item, size_t largest, size_t *bytes,
                        bool *found, dc_error *err)
{
    if (!dc_read_header(reader, &item->record, found, err))
        return false;
    if (!*found)
        return true;
    *bytes = dc_record_bytes(&item->record) + reader->header_bytes;
    return dc_task_reserve(job, item->task, *bytes, err) && dc_read_data(reader, &item->record, largest, err);
}

bool dc_read_records_from(dc_job *job, dc_task *task, dc_source *source, size_t largest,
                          dc_record_taker *take, const void *context, dc_error *err)
{
    dc_record_reader reader = {.source = source, .name = task->input->key, .limits = dc_task_limits(task)};
    size_t bytes = 0;
    bool found;

    for (dc_item *item; (item = dc_task_item(task, DC_ITEM_RECORD, err));) {
        bool ok = read_record(job, &reader, item, largest, &bytes, &found, err);
        if (!ok || !found) {
            dc_task_discard(task, item);
            return ok;
        }
        item->progress = source->seekable ? (float)reader.offset / (float)source->size : 0;
        if (!take(job, item, bytes, context, err))
            break;
    }
    return false;
}

void dc_reject_record(dc_job *job, dc_item *item, size_t bytes, dc_error *err)
{
    const char *key = dc_record_get(&item->record, "key", NULL);
    if (key && strcmp(key, item->task->input->key) != 0)
        dc_error_prefix(err, "%s", key);
    item->kind = DC_ITEM_FLAW;
    dc_buffer_clear(&item->bytes);
    dc_buffer_puts(&item->bytes, err->text);
    dc_job_emit(job, &item->link, bytes);
}
