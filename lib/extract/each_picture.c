#include "extract/each_picture.h"

#include <stdlib.h>
#include <string.h>

#include "record/read.h"

bool dc_item_pictures(dc_item *item, int array_layout, dc_pictures **fields, size_t *count, dc_error *err)
{
    dc_picture_fields found = {0};
    bool ok = dc_find_pictures(&item->record, array_layout, dc_task_limits(item->task), &found, err);

    if (ok && !(*fields = dc_arena_take(&item->record.arena, found.count * sizeof *found.at)))
        ok = dc_fail_memory(err);
    if (ok)
        memcpy(*fields, found.at, found.count * sizeof *found.at);
    *count = found.count;
    free(found.at);
    return ok;
}

const char *dc_item_picture_key(dc_item *item, const dc_pictures *pictures, size_t number, dc_error *err)
{
    dc_buffer *key = &item->bytes;
    dc_buffer_clear(key);
    if (pictures->leading.rank > pictures->time_axes)
        dc_record_put_member_key(&item->record, dc_batch_member(pictures, number), key);
    else
        dc_record_put_key(&item->record, key);
    const char *kept =
        key->failed ? NULL : dc_arena_text(&item->record.arena, dc_buffer_text(key), key->size);
    if (!kept)
        dc_error_memory(err);
    return kept;
}

static void picture_job(dc_job *job, void *argument)
{
    const dc_picture_job *p = argument;
    dc_error err;
    dc_scratch *scratch =
        dc_task_alive(job, p->task, &err) ? dc_task_borrow_scratch(job, p->task, &err) : NULL;

    if (!scratch || !p->work(job, p, scratch, &err)) {
        if (strcmp(p->naming.key, p->task->input->key) != 0)
            dc_error_prefix(&err, "%s", p->naming.key);
        dc_task_report(job, p->task, p->on_failure, &err);
    }
    dc_task_return_scratch(job, p->task, scratch);
}

bool dc_spawn_pictures(dc_job *job, dc_item *item, dc_picture_job model, dc_error *err)
{
    bool is_keyed = item->task->run->writer.pattern.keyed;
    const char *key = NULL;

    model.task = item->task;
    for (model.number = 0; model.number < model.pictures->count; model.number++) {
        dc_picture_job *own = dc_arena_take(&item->record.arena, sizeof *own);
        if (!own)
            return dc_fail_memory(err);
        if (model.number % model.pictures->each_member == 0)
            key = dc_item_picture_key(item, model.pictures, model.number, err);
        if (!key || !dc_task_alive(job, item->task, err))
            return false;
        if (is_keyed &&
            !dc_record_naming(&item->record, model.pictures->field, model.number, &model.naming, err))
            return false;
        model.naming.key = key;
        *own = model;
        dc_job_spawn(job, picture_job, own);
    }
    return true;
}

bool dc_picture_to_raster(dc_scratch *scratch, const dc_picture *picture, const dc_pixel_options *options,
                          const dc_limits *limits, dc_raster *raster, dc_error *err)
{
    dc_view view = {.options = *options};

    return dc_view_plan(&view, &picture->format, (dc_ratio){0}, &(dc_framing){0}, limits, err) &&
           dc_scratch_raster(scratch, &view, picture, raster, err);
}
