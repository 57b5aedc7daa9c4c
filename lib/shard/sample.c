#include "shard/sample.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

dc_shard_file *dc_shard_file_hold(dc_shard_file *file)
{
    file->holders++;
    return file;
}

void dc_shard_file_release(dc_shard_file *file)
{
    if (!file || --file->holders)
        return;
    (file->is_spool ? dc_spool_close : dc_source_close)(&file->source);
    free(file);
}

void dc_shard_sample_free(dc_shard_sample *sample)
{
    bool is_spilled = sample->file && sample->file->is_spool;

    for (size_t i = 0; is_spilled && i < sample->parts.count; i++) {
        const dc_sample_part *part = &sample->parts.at[i];
        if (part->where == DC_PART_IN_SOURCE)
            fallocate(sample->file->source.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, part->place,
                      (off_t)part->size);
    }
    dc_shard_file_release(sample->file);
    dc_buffer_free(&sample->text);
    dc_buffer_free(&sample->data);
    free(sample->parts.at);
}

bool dc_sample_read(const dc_shard_sample *sample, const dc_sample_part *part, void *into, dc_error *err)
{
    if (!into)
        return dc_fail_memory(err);
    if (part->where == DC_PART_IN_SOURCE)
        return dc_source_need(&sample->file->source, part->place, into, part->size, "the member", err);
    if (part->size)
        memcpy(into, sample->data.data + part->place, part->size);
    return true;
}

void dc_sample_detach(dc_shard_sample *sample, const dc_limits *limits)
{
    for (size_t i = 0; i < sample->parts.count && !sample->flaw.fault; i++) {
        dc_sample_part *part = &sample->parts.at[i];
        size_t place = sample->data.size;
        if (part->where != DC_PART_IN_SOURCE)
            continue;
        if (!dc_limit_member(limits, part->size, &sample->flaw) ||
            !dc_sample_read(sample, part, dc_buffer_extend(&sample->data, part->size), &sample->flaw))
            dc_error_prefix(&sample->flaw, "%s", dc_sample_field(sample, i));
        part->where = DC_PART_IN_SAMPLE;
        part->place = (int64_t)place;
    }
    dc_shard_file_release(sample->file);
    sample->file = NULL;
}

bool dc_sample_spill(dc_shard_sample *sample, dc_shard_file *spool, dc_error *err)
{
    int64_t offset;

    if (!dc_spool_append(&spool->source, sample->data.data, sample->data.size, &offset, err))
        return false;
    for (size_t i = 0; i < sample->parts.count; i++) {
        dc_sample_part *part = &sample->parts.at[i];
        if (part->where == DC_PART_IN_SAMPLE) {
            part->where = DC_PART_IN_SOURCE;
            part->place += offset;
        }
    }
    dc_buffer_free(&sample->data);
    sample->file = dc_shard_file_hold(spool);
    return true;
}
