#include "run/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "io/cache.h"
#include "io/network.h"
#include "run/rescan.h"
#include "shard/placed.h"

#define MOST_OPEN 16384
#define RETRY_SECONDS 60.0 /* before a shard that did not open is tried again */

typedef struct {
    dc_shard_file *file;
    bool is_opening;
    dc_error *failure;
    double failed_at;
} slot;

struct dc_sample_store {
    dc_run *run;
    dc_shard_request request;
    size_t count;     /* of shards */
    uint64_t *starts; /* the number of each one's first sample, and then the total */
    bool uses_cache;
    const atomic_bool *stop;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t opened;
    slot *slots;
    slot **ring; /* those that hold a descriptor; the oldest gives way */
    size_t ring_size, ring_turn;
};

static bool refuse_shuffle(const dc_input *shard, dc_error *err)
{
    return dc_fail(
        err, DC_INVALID,
        "%.250s: --shuffle through an index needs a plain tar or a zip%s; decompress or repack the "
        "shards, or name them in place of the index",
        shard->name, dc_locator_is_remote(shard->source) ? ", on a server with ranges" : "");
}

/* `shards` are its own. */
static bool prepare_index(dc_run *run, const dc_input *shards, dc_error *err)
{
    const dc_order_options *order = &run->options->order;
    dc_index *index = shards->listed->index;
    const dc_input *streamed = NULL;

    if (!dc_places_open(index, err))
        return false;
    if (order->describe)
        return true;
    if (index->state == DC_PLACES_STALE)
        dc_run_warn(run, index->places_source.name,
                    "it is of another index, and is not used; shardcat index makes both");
    if (!order->shuffle)
        return true;
    if (index->state != DC_PLACES_OPEN && !dc_rescan(run, shards, &streamed, err))
        return false;
    for (size_t i = 0; !streamed && i < index->shard_count; i++)
        streamed = index->shards[i].is_streamed ? &shards[i] : NULL;
    return !streamed || refuse_shuffle(streamed, err);
}

/* In a shuffle every shard is wanted all the time, so a cache that cannot hold them all would fetch a shard
 * for a sample. */
static bool fits_cache(dc_run *run)
{
    size_t bytes = 0;

    for (size_t i = 0; i < run->order.all; i++) {
        const dc_input *shard = &run->inputs.list.at[i];
        if (dc_locator_is_remote(shard->source))
            bytes = dc_add(bytes, (size_t)DC_MAX(shard->listed->bytes, 0));
    }
    if (bytes <= dc_cache_capacity() || !run->options->order.shuffle)
        return true;
    dc_run_warn(run, NULL,
                "the shards are larger than --cache-size, so samples are fetched singly and not kept");
    return false;
}

static bool fill(dc_sample_store *s, dc_error *err)
{
    dc_run *run = s->run;
    const dc_input *shards = run->inputs.list.at;
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    s->ring_size = DC_CLAMP(files.rlim_cur / 4, 1, MOST_OPEN);
    s->starts = calloc(s->count + 1, sizeof *s->starts);
    s->slots = calloc(s->count + 1, sizeof *s->slots);
    s->ring = calloc(s->ring_size, sizeof(slot *));
    if (!s->starts || !s->slots || !s->ring)
        return dc_fail_memory(err);
    if (!run->inputs.versions && !dc_inputs_watch(&run->inputs, err))
        return false;
    for (size_t i = 0; i < s->count; i++) {
        const dc_listed_shard *listed = shards[i].listed;
        if (listed == listed->index->shards && !prepare_index(run, &shards[i], err))
            return false;
        if ((s->starts[i + 1] = s->starts[i] + (uint64_t)listed->samples) > INT64_MAX)
            return dc_fail(err, DC_LIMIT, "the indexes list too many samples to count");
    }
    s->uses_cache = dc_network.cache && fits_cache(run);
    return dc_schedule_open(&run->schedule, run->options, &run->order, s->starts, err);
}

dc_sample_store *dc_store_open(dc_run *run, dc_shard_request request, dc_error *err)
{
    dc_sample_store *s = dc_alloc(sizeof *s, err);

    if (!s)
        return NULL;
    *s = (dc_sample_store){run,
                           request,
                           run->order.all,
                           .stop = &run->is_over,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .opened = PTHREAD_COND_INITIALIZER};
    if (fill(s, err))
        return s;
    dc_store_close(s);
    return NULL;
}

void dc_store_close(dc_sample_store *s)
{
    if (!s)
        return;
    for (size_t i = 0; s->slots && i < s->count; i++) {
        dc_shard_file_release(s->slots[i].file);
        free(s->slots[i].failure);
    }
    free(s->starts);
    free(s->slots);
    free(s->ring);
    free(s);
}

const dc_input *dc_store_find(const dc_sample_store *s, uint64_t item, int64_t *sample)
{
    size_t low = 0, high = s->count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(s->starts[middle] <= item ? &low : &high) = middle;
    }
    *sample = (int64_t)(item - s->starts[low]);
    return &s->run->inputs.list.at[low];
}

bool dc_store_can_reach(const dc_input *shard)
{
    return shard->listed->index->state == DC_PLACES_OPEN && !shard->listed->is_streamed;
}

size_t dc_store_most_waiting(const dc_sample_store *store)
{
    return store->ring_size;
}

/* Opening */

/* The first opening fetches all of it, and the second finds the copy. If the cache has failed, there is none.
 */
static bool open_through_cache(const dc_sample_store *s, const dc_input *shard, dc_source *source,
                               dc_error *err)
{
    for (int opening = 0; opening < 2; opening++) {
        dc_source_close(source);
        if (!dc_input_open(&s->run->inputs, shard, source, s->stop, err))
            return false;
        if (!source->remote)
            return true;
        if (!opening && dc_check_listed_size(shard->listed, source, err))
            dc_source_vouch(source);
    }
    dc_source_close(source);
    return dc_locator_open_scattered(source, shard->source, s->stop, err);
}

static bool open_source(const dc_sample_store *s, const dc_input *shard, dc_source *source, dc_error *err)
{
    if (!dc_locator_is_remote(shard->source))
        return dc_input_open(&s->run->inputs, shard, source, s->stop, err);
    if (s->uses_cache)
        return open_through_cache(s, shard, source, err);
    return dc_locator_open_scattered(source, shard->source, s->stop, err);
}

/* One that is cut can still be salvaged, since each sample is checked too. */
static bool check_source(const dc_sample_store *s, const dc_input *shard, const dc_source *source,
                         dc_error *err)
{
    if (source->seekable)
        return s->request.salvage || dc_check_listed_size(shard->listed, source, err);
    if (source->remote)
        return dc_fail(err, DC_UNSUPPORTED,
                       "its server gives no ranges, which an index needs; --cache would fetch it whole");
    dc_error_set(err, DC_DAMAGED, "it is empty, or is not a file");
    return dc_fail_unlisted(shard->listed, err);
}

static dc_shard_file *open_file(const dc_sample_store *s, const dc_input *shard, dc_error *err)
{
    dc_shard_file *file = dc_alloc(sizeof *file, err);

    if (!file)
        return NULL;
    *file = (dc_shard_file){.holders = 1, .source = DC_NO_SOURCE};
    if (!open_source(s, shard, &file->source, err) || !check_source(s, shard, &file->source, err)) {
        dc_shard_file_release(file);
        return NULL;
    }
    if (s->run->options->order.shuffle && !file->source.remote)
        posix_fadvise(file->source.fd, 0, 0, POSIX_FADV_RANDOM);
    return file;
}

/* Under the lock. Returns the file that gives way, if any does. A remote one holds nothing between reads. */
static dc_shard_file *settle(dc_sample_store *s, slot *own, dc_shard_file *file, const dc_error *err)
{
    own->is_opening = false;
    own->file = file;
    pthread_cond_broadcast(&s->opened);
    if (!file && (own->failure = malloc(sizeof *own->failure))) {
        *own->failure = *err;
        own->failed_at = dc_steady_seconds();
    }
    if (!file || file->source.remote)
        return NULL;
    slot **place = &s->ring[s->ring_turn++ % s->ring_size], *oldest = *place;
    *place = own;
    if (!oldest)
        return NULL;
    dc_shard_file *ousted = oldest->file;
    oldest->file = NULL;
    return ousted;
}

static dc_shard_file *hold_file(dc_sample_store *s, const dc_input *shard, dc_error *err)
{
    slot *own = &s->slots[shard - s->run->inputs.list.at];
    dc_shard_file *ousted = NULL;

    pthread_mutex_lock(&s->lock);
    while (own->is_opening)
        pthread_cond_wait(&s->opened, &s->lock);
    if (own->failure && dc_steady_seconds() < own->failed_at + RETRY_SECONDS) {
        *err = *own->failure;
    } else if (!own->file) {
        free(own->failure);
        *own = (slot){.is_opening = true};
        pthread_mutex_unlock(&s->lock);
        dc_shard_file *fresh = open_file(s, shard, err);
        pthread_mutex_lock(&s->lock);
        ousted = settle(s, own, fresh, err);
    }
    dc_shard_file *file = own->file ? dc_shard_file_hold(own->file) : NULL;
    pthread_mutex_unlock(&s->lock);
    dc_shard_file_release(ousted);
    return file;
}

/* Reading */

static bool read_from_front(const dc_sample_store *s, const dc_input *input, int64_t number,
                            dc_shard_sample *sample, dc_error *err)
{
    dc_shard_request request = s->request;
    dc_shard shard;
    bool found = true,
         ok = dc_shard_open_input(&shard, &s->run->inputs, input, s->stop, &s->run->options->limits, err);

    for (int64_t i = 0; ok && i <= number; i++) {
        dc_shard_sample_free(sample);
        *sample = (dc_shard_sample){0};
        request.names_only = i < number;
        ok = dc_shard_next(&shard, &request, sample, &found, err);
        if (ok && !found)
            ok = dc_fail(err, DC_DAMAGED, "it has fewer samples than its index lists");
    }
    dc_shard_close(&shard);
    return ok;
}

static bool read_sample(dc_sample_store *s, const dc_input *shard, int64_t number, dc_gate *gate,
                        dc_sample_place *place, dc_shard_sample *sample, dc_error *err)
{
    if (!dc_store_can_reach(shard))
        return read_from_front(s, shard, number, sample, err);
    if (!dc_places_read(shard->listed, number, place, err))
        return false;
    if (gate)
        gate->pass(gate, dc_placed_bytes(place, &s->request));
    if (dc_is_stopped(s->stop))
        return dc_fail_stopped(err);
    if (!dc_sample_is_placed(place, &s->request))
        return read_from_front(s, shard, number, sample, err);
    dc_shard_file *file = hold_file(s, shard, err);
    bool ok = file &&
              dc_read_placed(shard->listed, file, place, &s->request, &s->run->options->limits, sample, err);
    dc_shard_file_release(file);
    return ok;
}

dc_pending *dc_store_read(dc_sample_store *s, const dc_task *task, dc_gate *gate)
{
    dc_pending *p = calloc(1, sizeof *p);
    dc_sample_place place = {0};
    int64_t number;
    dc_error err;

    if (!p) {
        s->run->out_of_memory = true;
        return NULL;
    }
    memcpy(&p->task, task, sizeof *task);
    p->task.input = dc_store_find(s, task->turn.item, &number);
    if (read_sample(s, p->task.input, number, gate, &place, &p->sample, &err))
        p->task.sample = &p->sample;
    else
        p->task.end_error = err;
    dc_sample_place_free(&place);
    return p;
}
