/* Reading by position. A reader takes its block from the cache, or else from a lane: a download that has
 * reached the block or soon will. The first lane asks for the whole file, so reading from front to back is
 * one request. After a seek a lane asks for little, and for twice as much each time that it all gets used. */
#include "io/http.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "io/blocks.h"
#include "io/download.h"
#include "io/gzip.h"

#define LANES 8
#define FIRST_SPAN (2 * DC_BLOCK_BYTES)
#define LONGEST_SPAN (1024 * DC_BLOCK_BYTES)
#define NEAR (8 * DC_BLOCK_BYTES) /* reading on this far takes about as long as a new request */

typedef struct {
    int64_t next, until; /* the blocks that it has yet to put in the cache */
    int64_t span;        /* of its latest request; 0 if there has been none */
    uint64_t used;
    bool busy; /* one thread has the two below, and does not hold the lock */
    dc_download download;
    dc_buffer block;
} lane;

typedef struct {
    dc_origin origin;
    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t lane_freed;
    lane lanes[LANES];
    dc_blocks cache;
    dc_error failure;
} dc_remote;

static lane *find_approaching(dc_remote *r, int64_t start)
{
    lane *best = NULL;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++)
        if (dc_in_range(start, l->next, DC_MIN(l->next + NEAR, l->until - 1)) &&
            (!best || l->next > best->next))
            best = l;
    return best;
}

/* What is lost by sending an idle lane to `start`: nothing if it stopped just there, a warm connection if it
 * stopped elsewhere, a handshake if it is new, and bytes on their way if it has not finished. */
static int cost_of_moving(const lane *l, int64_t start)
{
    if (!l->span)
        return 2;
    return l->next < l->until ? 3 : l->until != start;
}

static lane *find_idle(dc_remote *r, int64_t start)
{
    lane *best = NULL;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        int dearer = best ? cost_of_moving(l, start) - cost_of_moving(best, start) : -1;
        if (!l->busy && (dearer ? dearer < 0 : l->used < best->used))
            best = l;
    }
    return best;
}

/* The request stops short of what is here already or on its way. */
static void aim(dc_remote *r, lane *l, int64_t start)
{
    l->span = cost_of_moving(l, start) ? FIRST_SPAN : DC_MIN(2 * l->span, LONGEST_SPAN);
    l->next = l->until = start;
    int64_t until = start + DC_BLOCK_BYTES, most = DC_MIN(start + l->span, r->origin.first.size);
    while (until < most && !dc_blocks_has(&r->cache, until) && !find_approaching(r, until))
        until += DC_BLOCK_BYTES;
    l->until = DC_MIN(until, most);
    dc_download_aim(&l->download, start, l->until);
}

static bool fill_block(lane *l, const dc_origin *origin, size_t size, dc_error *err)
{
    uint8_t *bytes = dc_buffer_scratch(&l->block, size);
    if (!bytes)
        return dc_fail_memory(err);
    for (size_t have = 0, got; have < size; have += got)
        if (!dc_download_read(&l->download, origin, bytes + have, size - have, &got, err))
            return false;
    return true;
}

/* Lets go of the lock while it waits for the network. */
static void fetch_block(dc_remote *r, lane *l)
{
    int64_t size = DC_MIN(DC_BLOCK_BYTES, l->until - l->next);
    dc_error err;

    l->busy = true;
    pthread_mutex_unlock(&r->lock);
    bool ok = fill_block(l, &r->origin, (size_t)size, &err);
    pthread_mutex_lock(&r->lock);
    l->busy = false;
    if (ok) {
        dc_blocks_put(&r->cache, l->next, &l->block);
        l->next += size;
        l->used = r->cache.clock;
    } else if (!r->failure.fault) {
        r->failure = err;
    }
    pthread_cond_broadcast(&r->lane_freed);
}

/* One step towards the block at `start`. A busy lane watches the stop flag for those who wait on it. */
static void approach(dc_remote *r, int64_t start)
{
    lane *l = find_approaching(r, start);
    if (!l && (l = find_idle(r, start)))
        aim(r, l, start);
    if (l && !l->busy)
        fetch_block(r, l);
    else
        pthread_cond_wait(&r->lane_freed, &r->lock);
}

static bool read_at(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    dc_remote *r = state;

    pthread_mutex_lock(&r->lock);
    while (!(*got = dc_blocks_read(&r->cache, offset, into, size)) && dc_check_kept(&r->failure, err))
        approach(r, offset - offset % DC_BLOCK_BYTES);
    pthread_mutex_unlock(&r->lock);
    return *got > 0;
}

static bool read_next(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    dc_remote *r = state;

    *got = 0;
    if (offset == r->origin.first.size)
        return true;
    if (!dc_check_kept(&r->failure, err))
        return false;
    if (dc_download_read(&r->lanes[0].download, &r->origin, into, size, got, err))
        return true;
    r->failure = *err;
    return false;
}

/* Without the file, it only has to fetch more. */
static void keep_what_is_fetched(void *state)
{
    dc_remote *r = state;
    dc_error ignored;
    int fd;

    if (r->origin.first.size <= DC_MEMORY_BLOCKS * DC_BLOCK_BYTES || !dc_open_spool(&fd, &ignored))
        return;
    pthread_mutex_lock(&r->lock);
    dc_blocks_use_file(&r->cache, fd);
    pthread_mutex_unlock(&r->lock);
}

static void close_remote(void *state)
{
    dc_remote *r = state;

    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        dc_download_close(&l->download);
        dc_buffer_free(&l->block);
    }
    dc_route_free(r->origin.route);
    dc_blocks_free(&r->cache);
    pthread_cond_destroy(&r->lane_freed);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

static bool read_exactly(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    const dc_remote *r = state;
    dc_download download = {0};
    size_t part;

    dc_download_aim(&download, offset, offset + (int64_t)size);
    *got = 0;
    while (*got < size &&
           dc_download_read(&download, &r->origin, (uint8_t *)into + *got, size - *got, &part, err))
        *got += part;
    dc_download_close(&download);
    return *got == size;
}

/* The first reply is read to its end, which keeps its connection fit for another request. */
static bool scatter(dc_source *source, dc_remote *r, dc_error *err)
{
    static const dc_source_ops ops = {.read = read_exactly, .close = close_remote};
    bool ok = dc_download_read(&r->lanes[0].download, &r->origin, &(uint8_t){0}, 1, &(size_t){0}, err);

    dc_download_close(&r->lanes[0].download);
    source->ops = &ops;
    return ok;
}

bool dc_source_from_url(dc_source *source, const dc_url_request *request, dc_error *err)
{
    static const dc_source_ops like_file = {read_at, close_remote, .expect_seeks = keep_what_is_fetched},
                               like_pipe = {.read = read_next, .close = close_remote};
    dc_remote *r = dc_alloc(sizeof *r, err);

    *source = DC_NO_SOURCE;
    if (!r)
        return false;
    *source = (dc_source){
        .fd = -1, .size = -1, .remote = true, .stop = request->stop, .ops = &like_pipe, .state = r};
    r->origin.request = *request;
    if (request->is_scattered)
        r->origin.request.first_bytes = 1;
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->lane_freed, NULL);
    r->origin.route = dc_route_new(request->url, request->authorization, err);
    if (!r->origin.route || !dc_download_start(&r->lanes[0].download, &r->origin, err))
        return false;
    const dc_reply *first = &r->origin.first;
    if (first->version[0])
        source->version.content = (dc_hash_text(first->version) + (uint64_t)first->size) << 1 | 1;
    if (first->gzip)
        return dc_source_inflate(source, err);
    if (r->origin.ranged) {
        source->size = r->lanes[0].until = first->size;
        source->seekable = true;
        source->ops = &like_file;
        r->lanes[0].span = FIRST_SPAN;
    }
    return request->is_scattered && source->seekable ? scatter(source, r, err) : true;
}
