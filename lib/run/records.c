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

bool dc_read_records_from(dc_job *job, dc_task *task, dc_source *source, size_t largest,
                          dc_record_taker *take, const void *context, dc_error *err)
{
    dc_record_reader reader = {.source = source, .name = task->input->key, .limits = dc_task_limits(task)};
    bool ok = true, found = true;

    while (ok && found) {
        dc_item *item = dc_task_item(task, DC_ITEM_RECORD, err);
        ok = item && dc_read_header(&reader, &item->record, &found, err);
        size_t bytes = ok && found ? dc_record_bytes(&item->record) + reader.header_bytes : 0;
        ok = ok && (!found || (dc_task_reserve(job, task, bytes, err) &&
                               dc_read_data(&reader, &item->record, largest, err)));
        if (ok && found) {
            item->progress = source->seekable ? (float)reader.offset / (float)source->size : 0;
            ok = take(job, item, bytes, context, err);
        } else {
            dc_task_discard(task, item);
        }
    }
    return ok;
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
