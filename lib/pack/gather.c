/* The first half of packing: every input is gone through for its members' names. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "field/subject.h"
#include "pack/members.h"
#include "pack/packing.h"
#include "record/read.h"
#include "run/records.h"
#include "shard/roll.h"

typedef struct {
    dc_packing *packing;
    const dc_input *input;
    dc_item *item;
} record_job;

static void encode_record(dc_job *job, void *argument)
{
    const record_job *r = argument;
    dc_task *task = r->packing->task;
    dc_record *record = &r->item->record;
    const char *key = dc_record_get(record, "key", NULL);
    dc_error err;
    dc_recoder recoder = dc_packing_recoder(job, r->packing, &err);

    recoder.framing.rng = dc_task_rng(task, key);
    dc_where *where = task->run->options->inputs.where;
    bool keeps = true, ok = recoder.scratch && (!where || dc_record_test(record, where, &keeps, &err));
    if (!ok || (keeps && !dc_record_to_members(record, &recoder, &r->item->bytes, &err))) {
        dc_buffer_clear(&r->item->bytes);
        dc_error_prefix(&err, "%.200s", key);
        dc_task_report_on(job, task, r->input, DC_ITEM_FLAW, &err);
    }
    dc_packing_return(r->packing, &recoder);
}

/* The item leaves after the job that fills it with pieces. */
static bool take_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    dc_packing *p = (dc_packing *)context;
    record_job *own = dc_arena_take(&item->record.arena, sizeof *own);

    item->task = p->task;
    item->kind = DC_ITEM_BYTES;
    if (own) {
        *own = (record_job){p, p->stream, item};
        dc_job_spawn(job, encode_record, own);
    }
    dc_job_emit(job, &item->link, bytes);
    return own || dc_fail_memory(err);
}

/* The reader names a record without a key by its task's input. */
static bool add_records(dc_packing *p, const dc_input *input, dc_source *source, dc_error *err)
{
    dc_task reading = {.run = p->task->run, .input = input};
    dc_error stopped;

    if (!dc_packing_settle(p, err))
        return false;
    p->stream = input;
    bool ok = dc_read_records_from(p->job, &reading, source, SIZE_MAX, take_record, p, err);
    if (dc_packing_settle(p, &stopped))
        p->stream = NULL;
    return ok;
}

static bool add_members(dc_packing *p, const dc_input *input, dc_archive *archive, const dc_source *source,
                        dc_error *err)
{
    double inputs = (double)p->task->run->inputs.list.count;
    dc_roll roll = {.listed = input->listed};
    dc_member member;
    bool ok = dc_roll_begin(&roll, source, err);

    if (p->options->label_by_folder)
        dc_archive_list_folders(archive);
    for (bool found = true; ok && found;) {
        bool wanted = false;
        ok = dc_task_alive(p->job, p->task, err) && dc_archive_next(archive, &member, &found, err);
        if (ok)
            ok = found ? dc_roll_call(&roll, member.name, &wanted, err) : dc_roll_end(&roll, err);
        if (ok && wanted)
            ok = dc_catalog_add_member(&p->catalog, input, archive, &member, err);
        dc_task_advance(p->task, 1, ((double)p->place + dc_source_share(source)) / inputs);
    }
    dc_roll_free(&roll);
    return ok;
}

/* Members may be scattered, so a cut may have taken some from any sample; and a compressor's checksum speaks
 * of all of them. A broken archive therefore gives nothing. */
static bool add_archive(dc_packing *p, const dc_input *input, dc_source *source, dc_error *err)
{
    dc_catalog *catalog = &p->catalog;
    dc_archive *archive = dc_archive_open(source, dc_task_limits(p->task), err);
    size_t before = catalog->entries.count;

    if (!archive)
        return false;
    bool ok = add_members(p, input, archive, source, err);
    dc_archive_close(archive);
    if (ok) {
        dc_source_vouch(source);
    } else if (catalog->entries.count > before && !catalog->spool_failed) {
        dc_error cause = *err;
        dc_error_set(err, cause.fault, "%.450s; none of it is packed", cause.text);
        catalog->entries.count = before;
    }
    return ok;
}

static bool is_local_with_extension(const dc_input *input)
{
    if (dc_locator_is_remote(input->source) || dc_locator_is_standard_input(input->source))
        return false;
    return strchr(basename(input->source.name), '.');
}

/* By name, since an npz is a zip and an npy a record. */
static bool is_named_as_member(const dc_input *input)
{
    dc_span name = dc_span_of(input->source.name);

    dc_drop_suffix(&name, dc_span_of("gz"));
    return is_local_with_extension(input) && dc_decoder_by_extension(name).kind != DC_AS_BYTES;
}

/* Whether a file that is no archive can be packed as it is, or was meant to be one. */
static bool may_be_member(const dc_input *input, const dc_source *source)
{
    const char *containers[] = {dc_shard_files.extensions, dc_record_files.extensions,
                                "gz bz2 xz zst zstd lz4 7z rar tbz tbz2 txz tzst"};

    for (size_t i = 0; i < DC_COUNT(containers); i++)
        if (dc_has_extension(input->source.name, containers[i]))
            return false;
    return source->seekable && is_local_with_extension(input);
}

/* *loose is set if it fails for being an ordinary file. */
static bool add_contents(dc_packing *p, const dc_input *input, dc_source *source, bool *loose, dc_error *err)
{
    uint8_t start[16];
    size_t got;

    if (!dc_input_open(p->catalog.inputs, input, source, dc_job_stop_flag(p->job), err))
        return false;
    if (!dc_source_peek(source, 0, start, sizeof start, &got, err))
        return false;
    if (dc_starts_records(start, got))
        return add_records(p, input, source, err);
    if (add_archive(p, input, source, err))
        return true;
    *loose = err->fault == DC_FOREIGN && may_be_member(input, source);
    return false;
}

/* The length of the name of the folder that it was found in, or 0. */
static size_t folder_length(const dc_input *input)
{
    return input->within ? (size_t)(input->within - input->source.name) : 0;
}

static bool in_one_folder(const dc_input *a, const dc_input *b)
{
    size_t length = folder_length(a);
    if (!length || length != folder_length(b))
        return false;
    return memcmp(a->source.name, b->source.name, length) == 0;
}

static bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* The folders in the one where `first` was found, but for any that the shards go to. */
static bool add_top_folders(dc_packing *p, const dc_input *first, dc_error *err)
{
    size_t length = folder_length(first);
    dc_buffer path = {0};
    bool ok = true;

    if (!length)
        return true;
    dc_buffer_append(&path, first->source.name, length);
    DIR *folder = opendir(dc_buffer_text(&path));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        path.size = length;
        dc_buffer_puts(&path, entry->d_name);
        if (entry->d_type == DT_REG || !is_folder(dc_buffer_text(&path)))
            continue;
        if (dc_shard_set_is_in(&p->shard_set, dc_buffer_text(&path)))
            continue;
        if (!(ok = dc_catalog_add_folder(&p->catalog, entry->d_name, err)))
            break;
    }
    if (folder)
        closedir(folder);
    dc_buffer_free(&path);
    return ok;
}

static bool add_input(dc_packing *p, const dc_input *input, dc_error *err)
{
    if (input->problem)
        return dc_fail(err, DC_SYSTEM, "%s", input->problem);
    if (input->row)
        return dc_pack_add_row(p, input, err);
    if (input->within) {
        if (dc_shard_set_holds(&p->shard_set, input->source.name, false))
            return true; /* a rerun must not pack the shards that it finds there */
        return dc_catalog_add_file(&p->catalog, input, input->within, err);
    }
    bool loose = is_named_as_member(input), ok = false;
    if (!loose) {
        dc_source source = {.fd = -1};
        ok = add_contents(p, input, &source, &loose, err);
        dc_source_close(&source);
    }
    return loose ? dc_catalog_add_file(&p->catalog, input, input->source.name, err) : ok;
}

/* Archives are divided as they are for reading. The files of a sample must stay together, and classes must be
 * numbered alike in every part, so otherwise it is the samples that are divided. */
static bool divides_inputs(const dc_packing *p)
{
    const dc_inputs *inputs = &p->task->run->inputs;

    for (size_t i = 0; i < inputs->list.count; i++)
        if (inputs->list.at[i].within || is_named_as_member(&inputs->list.at[i]))
            return false;
    return !dc_pack_is_labelled(p->options) && !inputs->options->manifest.name;
}

static bool is_safe(const dc_packing *p, const char *path, dc_error *err)
{
    p->task->run->tally.misused = dc_shard_set_holds(&p->shard_set, path, true);
    if (p->task->run->tally.misused)
        return dc_fail(err, DC_INVALID, "%.300s is an input, and -o would replace it", path);
    return true;
}

bool dc_pack_gather(dc_packing *p, dc_error *err)
{
    const dc_input_options *named = &p->task->run->options->inputs;
    const dc_input *inputs = p->task->run->inputs.list.at;
    size_t count = p->task->run->inputs.list.count;
    dc_part part = {0};

    for (size_t i = 0; i < count; i++) {
        const char *path =
            dc_locator_is_standard_input(inputs[i].source) ? "/dev/stdin" : inputs[i].source.name;
        if (!inputs[i].within && !is_safe(p, path, err))
            return false;
    }
    for (size_t i = 0; i < named->tables.count; i++)
        if (!is_safe(p, named->tables.at[i], err))
            return false;
    if (!dc_pack_check_rows(p, err))
        return false;
    if (p->part.count && divides_inputs(p)) {
        part = p->part;
        p->part = (dc_part){0};
    }
    for (size_t i = (size_t)part.index; i < count; i += (size_t)DC_MAX(part.count, 1)) {
        p->place = i;
        if (!i || !in_one_folder(&inputs[i - 1], &inputs[i])) {
            p->catalog.origin++;
            if (p->options->label_by_folder && !add_top_folders(p, &inputs[i], err))
                return false;
        }
        if (!dc_task_alive(p->job, p->task, err))
            return false;
        if (add_input(p, &inputs[i], err))
            continue;
        if (p->catalog.spool_failed)
            return err->fault == DC_STOPPED ? false : dc_context(err, "%s", inputs[i].name);
        dc_task_report_on(p->job, p->task, &inputs[i], DC_ITEM_FLAW, err);
    }
    return true;
}
