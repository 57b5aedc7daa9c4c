/* Reading by position. A reader takes its block from the cache, or else from a lane: a download that has
 * reached the block or soon will. The first lane asks for the whole file, so reading from front to back is
 * one request. After a seek a lane asks for little, and for twice as much each time that it all gets used. */
#include "io/http.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "io/cache.h"
#include "io/download.h"

#define LANES 8
#define FIRST_SPAN (2 * DC_CACHE_BLOCK)
#define LONGEST_SPAN (1024 * DC_CACHE_BLOCK)
#define NEAR (8 * DC_CACHE_BLOCK) /* reading on this far takes about as long as a new request */

typedef struct {
    int64_t next, until; /* the blocks that it has yet to put in the cache */
    int64_t span;        /* of its latest request; 0 if there has been none */
    uint64_t used;
    bool busy; /* one thread has the two below, and does not hold the lock */
    dc_download download;
    dc_buffer block;
} lane;

struct dc_remote {
    dc_origin origin;
    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t lane_freed;
    lane lanes[LANES];
    dc_cache cache;
    dc_error failure;
    char url[];
};

dc_remote *dc_remote_open(const char *url, const atomic_bool *stop, int64_t *size, dc_error *err)
{
    size_t url_bytes = strlen(url) + 1;
    dc_remote *r = calloc(1, sizeof *r + url_bytes);

    if (!r) {
        dc_error_set(err, DC_SYSTEM, "out of memory");
        return NULL;
    }
    r->origin = (dc_origin){.url = memcpy(r->url, url, url_bytes), .stop = stop};
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->lane_freed, NULL);
    if (!dc_download_start(&r->lanes[0].download, &r->origin, err)) {
        dc_remote_close(r);
        return NULL;
    }
    *size = r->lanes[0].until = r->origin.ranged ? r->origin.first.size : -1;
    r->lanes[0].span = FIRST_SPAN;
    return r;
}

void dc_remote_close(dc_remote *r)
{
    if (!r)
        return;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        dc_download_close(&l->download);
        dc_buffer_free(&l->block);
    }
    dc_cache_free(&r->cache);
    pthread_cond_destroy(&r->lane_freed);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

static lane *find_approaching(dc_remote *r, int64_t start)
{
    lane *best = NULL;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++)
        if (l->next <= start && start < l->until && start - l->next <= NEAR &&
            (!best || l->next > best->next))
            best = l;
    return best;
}

/* What is lost by sending an idle lane to `start`: nothing if it stopped just there, a warm connection if it
 * stopped elsewhere, a handshake if it is new, and bytes on their way if it has not finished. */
static int cost_of_moving(const lane *l, int64_t start)
{
    return !l->span ? 2 : l->next < l->until ? 3 : l->until != start;
}

static lane *find_idle(dc_remote *r, int64_t start)
{
    lane *best = NULL;
    for (lane *l = r->lanes; l < r->lanes + LANES; l++) {
        int dearer = best ? cost_of_moving(l, start) - cost_of_moving(best, start) : -1;
        if (!l->busy && (dearer < 0 || (best && !dearer && l->used < best->used)))
            best = l;
    }
    return best;
}

/* The request stops short of what is here already or on its way. */
static void aim(dc_remote *r, lane *l, int64_t start)
{
    l->span = cost_of_moving(l, start) ? FIRST_SPAN : DC_MIN(2 * l->span, LONGEST_SPAN);
    l->next = l->until = start;
    int64_t until = start + DC_CACHE_BLOCK, most = DC_MIN(start + l->span, r->origin.first.size);
    while (until < most && !dc_cache_has(&r->cache, until) && !find_approaching(r, until))
        until += DC_CACHE_BLOCK;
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
    int64_t size = DC_MIN(DC_CACHE_BLOCK, l->until - l->next);
    dc_error err;

    l->busy = true;
    pthread_mutex_unlock(&r->lock);
    bool ok = fill_block(l, &r->origin, (size_t)size, &err);
    pthread_mutex_lock(&r->lock);
    l->busy = false;
    if (ok) {
        dc_cache_put(&r->cache, l->next, &l->block);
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

static bool check(const dc_remote *r, dc_error *err)
{
    if (r->failure.fault)
        *err = r->failure;
    return !r->failure.fault;
}

bool dc_remote_read_at(dc_remote *r, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    pthread_mutex_lock(&r->lock);
    while (!(*got = dc_cache_read(&r->cache, offset, into, size)) && check(r, err))
        approach(r, offset - offset % DC_CACHE_BLOCK);
    pthread_mutex_unlock(&r->lock);
    return *got > 0;
}

bool dc_remote_read_next(dc_remote *r, void *into, size_t size, size_t *got, dc_error *err)
{
    if (check(r, err) && dc_download_read(&r->lanes[0].download, &r->origin, into, size, got, err))
        return true;
    r->failure = *err;
    return false;
}

void dc_remote_keep_in(dc_remote *r, int fd)
{
    pthread_mutex_lock(&r->lock);
    dc_cache_use_file(&r->cache, fd);
    pthread_mutex_unlock(&r->lock);
}
