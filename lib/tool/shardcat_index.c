/* shardcat index. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "run/sample_source.h"
#include "shard/filter.h"
#include "shard/index_writer.h"
#include "shard/scan.h"
#include "tool/shardcat.h"

typedef struct {
    dc_sink sink;
    dc_index_writer writer;
    const dc_index *old; /* at that name, for as long as it lists the same shards */
    size_t shards;
    dc_buffer url;
} indexer;

typedef struct {
    dc_job *job;
    dc_task *task;
} scanning;

bool dc_shardcat_index_check(const dc_run_options *run, dc_error *err)
{
    if (!run->output || !dc_is_named_as_index((dc_locator){.name = run->output}))
        return dc_fail(err, DC_INVALID,
                       "expected -o with a name that ends in .json, such as train-index.json");
    return true;
}

static bool see_sample(void *context, dc_shard *shard, dc_shard_sample *sample, bool *keeps, dc_error *err)
{
    const scanning *s = context;
    const dc_run_options *run = s->task->run->options;
    dc_member_filter filter = {run->inputs.where, NULL};

    *keeps = true;
    if (filter.where && !dc_sample_test(sample, &filter, false, &run->limits, keeps, err)) {
        *keeps = false;
        dc_task_report(s->job, s->task, DC_ITEM_FLAW, err);
    }
    dc_warn_of_returning(s->job, s->task, s->task->input, sample);
    dc_task_advance(s->task, 1, dc_source_share(&shard->file->source));
    return dc_task_alive(s->job, s->task, err);
}

/* An item's bytes are the places, their entries and their table. */
static bool emit_places(dc_job *job, dc_task *task, const dc_shard_places *places, dc_error *err)
{
    size_t bytes = places->entries.size + places->table.size;
    dc_item *item = dc_task_reserve(job, task, bytes, err) ? dc_task_item(task, DC_ITEM_BYTES, err) : NULL;

    if (!item)
        return false;
    dc_buffer_append(&item->bytes, places, sizeof *places);
    dc_buffer_append(&item->bytes, places->entries.data, places->entries.size);
    dc_buffer_append(&item->bytes, places->table.data, places->table.size);
    return dc_task_emit(job, item, bytes, true, err);
}

static dc_shard_places places_in(const dc_item *item)
{
    dc_shard_places places;

    memcpy(&places, item->bytes.data, sizeof places);
    places.entries.data = item->bytes.data + sizeof places;
    places.table.data = places.entries.data + places.entries.size;
    return places;
}

static bool has_lasting_name(dc_locator shard)
{
    struct stat info;

    if (dc_locator_is_remote(shard))
        return strncmp(shard.name, DC_COMMAND_PREFIX, strlen(DC_COMMAND_PREFIX)) != 0;
    if (dc_locator_is_standard_input(shard))
        return false;
    return stat(shard.name, &info) != 0 || S_ISREG(info.st_mode);
}

static bool scan_shard(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    dc_scan scan = {{task->run->options->inputs.where, NULL}, see_sample, &(scanning){job, task}};
    dc_shard_places places = {0};
    dc_shard shard;

    (void)options;
    if (!task->input->problem && !has_lasting_name(task->input->source))
        return dc_fail(err, DC_INVALID, "an index names files and URLs, and not pipes or commands");
    bool ok = dc_task_open_shard(job, task, &shard, err) && dc_scan_shard(&shard, &scan, &places, err) &&
              emit_places(job, task, &places, err);
    dc_shard_places_free(&places);
    dc_shard_close(&shard);
    return ok;
}

static size_t folder_length(const char *path)
{
    return (size_t)(basename(path) - path);
}

/* It ends with a slash. */
static bool resolve_folder(const char *path, dc_buffer *folder, dc_error *err)
{
    char resolved[PATH_MAX];

    dc_buffer_printf(folder, "%.*s.", (int)folder_length(path), path);
    if (!realpath(dc_buffer_text(folder), resolved))
        return dc_fail_errno(err);
    dc_buffer_clear(folder);
    dc_buffer_printf(folder, "%s%s", resolved, resolved[1] ? "/" : "");
    return dc_buffer_check(folder, err);
}

/* From the index's folder, so that the two can move together. Links are resolved only if the way leads up. */
static bool put_way(dc_buffer *out, const char *index, const char *shard, dc_error *err)
{
    size_t length = folder_length(index), shared = 0;
    dc_buffer from = {0}, to = {0};

    if (strncmp(shard, index, length) == 0 && shard[length] != '/' && !strstr(shard + length, "../")) {
        dc_buffer_puts(out, shard + length);
        return true;
    }
    bool ok = dc_make_folders(index, true, err) && resolve_folder(index, &from, err) &&
              resolve_folder(shard, &to, err);
    for (size_t i = 0; ok && i < DC_MIN(from.size, to.size) && from.data[i] == to.data[i]; i++)
        shared = from.data[i] == '/' ? i + 1 : shared;
    for (size_t i = shared; ok && i < from.size; i++)
        dc_buffer_puts(out, from.data[i] == '/' ? "../" : "");
    dc_buffer_printf(out, "%s%s", dc_buffer_text(&to) + shared, basename(shard));
    dc_buffer_free(&from);
    dc_buffer_free(&to);
    return ok;
}

static bool was_listed(const indexer *x, const dc_input *shard, const dc_shard_places *places)
{
    if (!x->old || x->shards >= x->old->shard_count)
        return false;
    const dc_listed_shard *old = &x->old->shards[x->shards];
    bool is_alike = old->samples == places->samples && old->bytes == places->bytes;
    return is_alike && strcmp(basename(old->source.name), basename(shard->source.name)) == 0;
}

static bool add_shard(indexer *x, const dc_item *item, dc_error *err)
{
    const dc_input *shard = item->task->input;
    dc_shard_places places = places_in(item);

    x->old = was_listed(x, shard, &places) ? x->old : NULL;
    x->shards++;
    dc_buffer_clear(&x->url);
    if (dc_locator_is_remote(shard->source))
        dc_buffer_puts(&x->url, shard->source.name);
    else if (!put_way(&x->url, x->writer.path, shard->source.name, err))
        return false;
    return dc_buffer_check(&x->url, err) &&
           dc_index_writer_add(&x->writer, dc_buffer_text(&x->url), &places, err);
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    bool ok = add_shard((indexer *)sink, item, err);

    run->writer.name = NULL; /* the cause names the file */
    dc_item_return(&run->stock, item);
    return ok ? DC_TAKEN : DC_BROKEN;
}

/* Shards do not hold the names of their classes, so those are kept from the index that they came by. */
static const dc_index *find_classes(const indexer *x, const dc_run *run)
{
    const dc_index *named = run->inputs.indexes;

    if (x->old && x->old->shard_count == x->shards)
        return x->old;
    return named && named->shard_count == run->inputs.list.count ? named : NULL;
}

static dc_sink_status finish(dc_sink *sink, dc_run *run, dc_error *err)
{
    indexer *x = (indexer *)sink;
    const dc_index *namer = find_classes(x, run);

    run->writer.name = NULL;
    if (dc_run_is_flawed(run) || !x->shards) {
        dc_error_set(err, DC_INVALID, "%.300s is not written%s", x->writer.path,
                     x->shards ? "; --on-error skip would leave out what is bad"
                               : ": there is no shard to list");
        return DC_BROKEN;
    }
    bool ok = dc_index_writer_finish(&x->writer, run->options->inputs.part, namer ? namer->classes : NULL,
                                     namer ? namer->class_count : 0, err);
    return ok ? DC_TAKEN : DC_BROKEN;
}

static bool prepare(dc_task_source *source, dc_run *run, dc_error *err)
{
    indexer *x = (indexer *)run->tool->sink;
    dc_buffer places = {0};
    struct stat info;

    dc_put_places_name(&places, dc_span_of(x->writer.path));
    bool ok = dc_inputs_check_output(&run->inputs, x->writer.path, err) &&
              dc_inputs_check_output(&run->inputs, dc_buffer_text(&places), err);
    dc_buffer_free(&places);
    if (dc_is_regular_file(x->writer.path, &info))
        x->old = dc_index_read((dc_locator){.name = x->writer.path}, &run->inputs.names, &(dc_error){0});
    return ok && dc_input_source.prepare(source, run, err);
}

dc_tally dc_shardcat_index(const dc_run_options *given, const dc_reporter *reporter)
{
    indexer x = {.sink = {put, .flush = finish}, .writer.path = given->output};
    dc_task_source source = dc_input_source;
    dc_tool tool = {&dc_shard_files, &source, scan_shard, .sink = &x.sink, .step_name = "samples"};
    dc_run_options run = *given;

    source.prepare = prepare;
    run.output = NULL;
    dc_tally tally = dc_run_tool(&run, &tool, reporter);
    dc_index_writer_close(&x.writer);
    dc_buffer_free(&x.url);
    return tally;
}
