#include "run/rescan.h"

#include <stdlib.h>

#include "shard/scan.h"

typedef struct {
    dc_run *run;
    const dc_input *shards, *streamed;
    dc_places_writer writer;
    dc_error *err;
    atomic_bool out_of_memory;
} rescan;

typedef struct {
    dc_result link;
    const dc_input *shard;
    dc_shard_places places;
    dc_error failure;
} scanned;

static bool append(void *spool, const void *bytes, size_t size, dc_error *err)
{
    return dc_spool_append(spool, bytes, size, &(int64_t){0}, err);
}

static void scan_one(dc_job *job, void *context, size_t number)
{
    rescan *r = context;
    scanned *s = calloc(1, sizeof *s);
    dc_shard shard;
    dc_error err;

    if (!s) {
        r->out_of_memory = true;
        return;
    }
    s->shard = &r->shards[number];
    bool ok = dc_shard_open_input(&shard, &r->run->inputs, s->shard, dc_job_stop_flag(job),
                                  &r->run->options->limits, &err);
    s->places.is_streamed = ok && !dc_archive_has_places(shard.archive);
    if (!ok || (!s->places.is_streamed && !dc_scan_shard(&shard, &(dc_scan){0}, &s->places, &err)))
        s->failure = err;
    dc_shard_close(&shard);
    dc_job_reserve(job, s->places.entries.capacity);
    dc_job_emit(job, &s->link, SIZE_MAX);
}

static bool take_places(rescan *r, const scanned *s)
{
    if (!dc_check_kept(&s->failure, r->err))
        return dc_context(r->err, "%s", s->shard->name);
    if (s->places.is_streamed)
        r->streamed = s->shard;
    return !r->streamed && dc_places_write_shard(&r->writer, &s->places, r->err);
}

static bool take_one(void *context, dc_result *result, bool unwanted)
{
    scanned *s = (scanned *)result;
    bool more = !unwanted && take_places(context, s);

    dc_shard_places_free(&s->places);
    free(s);
    return more;
}

bool dc_rescan(dc_run *run, const dc_input *shards, const dc_input **streamed, dc_error *err)
{
    dc_index *index = shards->listed->index;
    dc_source spool = {0};
    rescan r = {run, shards, .writer = {append, .context = &spool}, err};
    dc_pool_setup setup = {run->workers, run->options->memory, &r, index->shard_count, scan_one, take_one};

    err->fault = DC_OK;
    if (!dc_pool_run(&setup) || r.out_of_memory)
        dc_error_memory(err);
    *streamed = r.streamed;
    bool is_whole = !err->fault && !r.streamed && dc_places_write_end(&r.writer, err);
    dc_buffer_free(&r.writer.directory);
    if (!is_whole) {
        dc_spool_close(&spool);
        return !err->fault;
    }
    spool.size = spool.taken;
    return dc_places_adopt(index, &spool, err);
}
