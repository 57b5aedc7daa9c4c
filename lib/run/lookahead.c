#include "run/lookahead.h"

#include <stdlib.h>

#define MOST_TURNS 256
#define MOST_BYTES (64 * DC_MIB)
#define LOCAL_THREADS 16
#define REMOTE_THREADS 32
#define STACK_BYTES DC_MIB

typedef struct {
    dc_gate gate;
    dc_lookahead *owner;
    dc_turn turn;
    bool is_read, is_ready;
    size_t bytes;
    dc_pending *pending;
} place;

struct dc_lookahead {
    dc_run *run;
    dc_sample_store *store;
    size_t size, most_bytes;
    uint64_t added; /* turns; only the caller knows of those beyond `offered` */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t work, room, ready;
    uint64_t taken, claimed, offered;
    size_t bytes;
    bool closing;
    int thread_count, most_threads, idle;
    pthread_t threads[REMOTE_THREADS];
    place places[MOST_TURNS];
};

static place *place_of(dc_lookahead *a, uint64_t number)
{
    return &a->places[number % a->size];
}

/* The first never waits, so one sample always proceeds. */
static void wait_for_room(dc_gate *gate, size_t bytes)
{
    place *own = (place *)gate;
    dc_lookahead *a = own->owner;

    pthread_mutex_lock(&a->lock);
    own->bytes = DC_MIN(bytes, a->most_bytes);
    while (a->bytes + own->bytes > a->most_bytes && own != place_of(a, a->taken) && !a->closing)
        pthread_cond_wait(&a->room, &a->lock);
    a->bytes += own->bytes;
    pthread_mutex_unlock(&a->lock);
}

static void *work(void *argument);

/* These two run under the lock. If the system has no more threads, those we have will do. */
static void call_thread(dc_lookahead *a)
{
    pthread_attr_t small;

    if (a->idle) {
        pthread_cond_signal(&a->work);
    } else if (a->thread_count < a->most_threads && !a->closing) {
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, STACK_BYTES);
        a->thread_count += pthread_create(&a->threads[a->thread_count], &small, work, a) == 0;
        pthread_attr_destroy(&small);
    }
}

static void read_next(dc_lookahead *a)
{
    place *own = place_of(a, a->claimed++);

    if (own->is_read) {
        if (a->claimed < a->offered)
            call_thread(a);
        pthread_mutex_unlock(&a->lock);
        dc_task task = dc_run_turn_task(a->run, &own->turn);
        own->pending = dc_store_read(a->store, &task, &own->gate);
        pthread_mutex_lock(&a->lock);
    }
    own->is_ready = true;
    if (own == place_of(a, a->taken))
        pthread_cond_signal(&a->ready);
}

static void *work(void *argument)
{
    dc_lookahead *a = argument;

    pthread_mutex_lock(&a->lock);
    while (!a->closing) {
        if (a->claimed < a->offered) {
            read_next(a);
            continue;
        }
        a->idle++;
        pthread_cond_wait(&a->work, &a->lock);
        a->idle--;
    }
    pthread_mutex_unlock(&a->lock);
    return NULL;
}

dc_lookahead *dc_lookahead_open(dc_run *run, dc_sample_store *store, dc_error *err)
{
    dc_lookahead *a = dc_alloc(sizeof *a, err);

    if (!a)
        return NULL;
    a->run = run;
    a->store = store;
    a->size = DC_MIN(dc_store_most_waiting(store), MOST_TURNS);
    a->most_bytes = DC_MIN(run->options->memory / 4, MOST_BYTES);
    a->most_threads = LOCAL_THREADS;
    for (size_t i = 0; i < run->inputs.list.count; i++)
        if (dc_locator_is_remote(run->inputs.list.at[i].source))
            a->most_threads = REMOTE_THREADS;
    pthread_mutex_init(&a->lock, NULL);
    pthread_cond_init(&a->work, NULL);
    pthread_cond_init(&a->room, NULL);
    pthread_cond_init(&a->ready, NULL);
    return a;
}

void dc_lookahead_close(dc_lookahead *a)
{
    if (!a)
        return;
    pthread_mutex_lock(&a->lock);
    a->closing = true;
    pthread_cond_broadcast(&a->work);
    pthread_cond_broadcast(&a->room);
    pthread_mutex_unlock(&a->lock);
    for (int i = 0; i < a->thread_count; i++)
        pthread_join(a->threads[i], NULL);
    for (; a->taken < a->added; a->taken++)
        dc_pending_free(place_of(a, a->taken)->pending);
    pthread_cond_destroy(&a->work);
    pthread_cond_destroy(&a->room);
    pthread_cond_destroy(&a->ready);
    pthread_mutex_destroy(&a->lock);
    free(a);
}

size_t dc_lookahead_room(const dc_lookahead *a)
{
    size_t room = a->size - (a->added - a->taken);
    return room >= a->size / 4 ? room : 0;
}

void dc_lookahead_add(dc_lookahead *a, const dc_turn *turn, bool is_read)
{
    *place_of(a, a->added++) = (place){{wait_for_room}, a, *turn, .is_read = is_read};
}

dc_pending *dc_lookahead_take(dc_lookahead *a, dc_turn *turn)
{
    place *first = place_of(a, a->taken);

    pthread_mutex_lock(&a->lock);
    bool has_news = a->offered < a->added;
    a->offered = a->added;
    if (a->claimed == a->taken)
        read_next(a);
    else if (has_news && place_of(a, a->added - 1)->is_read)
        call_thread(a);
    while (!first->is_ready)
        pthread_cond_wait(&a->ready, &a->lock);
    a->taken++;
    a->bytes -= first->bytes;
    pthread_cond_broadcast(&a->room);
    pthread_mutex_unlock(&a->lock);
    *turn = first->turn;
    return first->pending;
}
