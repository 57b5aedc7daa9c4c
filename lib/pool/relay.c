#include "pool/relay.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/buffer.h"

#define SLOTS 8 /* enough for both sides to stay busy, though frames differ much in cost */

struct dc_relay {
    dc_job *job;
    size_t item_bytes;
    dc_relay_consumer *consume;
    void *context;
    dc_buffer slots[SLOTS];
    dc_error failure;
    bool has_offered;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    size_t passed, consumed; /* since the helper came; until then the first slot serves */
    int users;               /* the helper may start only after the job has closed it */
    bool has_helper, has_failed, is_closed;
};

dc_relay *dc_relay_open(dc_job *job, size_t item_bytes, dc_relay_consumer *consume, void *context,
                        dc_error *err)
{
    dc_relay *r = dc_alloc(sizeof *r, err);

    if (r)
        *r = (dc_relay){job,
                        item_bytes,
                        consume,
                        context,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .users = 1};
    return r;
}

/* Lets go of the lock. */
static void leave(dc_relay *r)
{
    bool is_last = !--r->users;

    pthread_mutex_unlock(&r->lock);
    if (!is_last)
        return;
    for (int i = 0; i < SLOTS; i++)
        dc_buffer_free(&r->slots[i]);
    pthread_cond_destroy(&r->changed);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

/* Lets go of the lock meanwhile. */
static void consume_next(dc_relay *r)
{
    const void *item = r->slots[r->consumed % SLOTS].data;
    bool has_failed = r->has_failed;

    pthread_mutex_unlock(&r->lock);
    has_failed = has_failed || !r->consume(r->context, item, &r->failure);
    pthread_mutex_lock(&r->lock);
    r->has_failed = has_failed;
}

static void help(dc_job *job, void *argument)
{
    dc_relay *r = argument;

    (void)job;
    pthread_mutex_lock(&r->lock);
    r->has_helper = true;
    while (!r->is_closed) {
        if (r->consumed == r->passed) {
            pthread_cond_wait(&r->changed, &r->lock);
            continue;
        }
        consume_next(r);
        r->consumed++;
        pthread_cond_signal(&r->changed);
    }
    leave(r);
}

/* Takes the lock, and waits until no more than so many items are left to consume. */
static bool wait_for_helper(dc_relay *r, size_t most, dc_error *err)
{
    pthread_mutex_lock(&r->lock);
    while (r->passed - r->consumed > most)
        pthread_cond_wait(&r->changed, &r->lock);
    if (r->has_failed)
        *err = r->failure;
    return !r->has_failed;
}

void *dc_relay_room(dc_relay *r, dc_error *err)
{
    bool ok = wait_for_helper(r, SLOTS - 1, err);

    pthread_mutex_unlock(&r->lock);
    if (!ok)
        return NULL;
    void *room = dc_buffer_scratch(&r->slots[r->passed % SLOTS], r->item_bytes);
    if (!room)
        dc_error_memory(err);
    return room;
}

void dc_relay_pass(dc_relay *r)
{
    pthread_mutex_lock(&r->lock);
    if (!r->has_offered && (r->has_offered = dc_job_offer(r->job, help, r)))
        r->users++;
    if (r->has_helper) {
        r->passed++;
        pthread_cond_signal(&r->changed);
    } else {
        consume_next(r);
    }
    pthread_mutex_unlock(&r->lock);
}

bool dc_relay_close(dc_relay *r, dc_error *err)
{
    bool ok = wait_for_helper(r, 0, err);

    r->is_closed = true;
    pthread_cond_signal(&r->changed);
    leave(r);
    return ok;
}
