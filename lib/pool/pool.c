#include "pool/pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/size.h"

/* All but the last are for each worker. */
#define RESERVATIONS 4            /* in flight, */
#define SMALL_BYTES DC_MIB        /* or any number that come to less than this */
#define AHEAD_BYTES (32 * DC_MIB) /* or than this, for a job that runs ahead */
#define QUEUED_JOBS 2             /* spawned and not yet running */
#define LINE_LENGTH 64            /* jobs that are running or hold results */
#define FRONT_RESERVATIONS 2 /* the first input may have these and one a worker, whatever later ones hold */

typedef struct pool pool;

struct dc_job {
    dc_job *ahead, *behind;
    pool *pool;
    enum { QUEUED, RUNNING, ENDED } state;
    dc_job_function *function;
    void *argument;
    int worker;
    size_t cost, reserved;
    dc_result *first, *last; /* waiting to leave, ahead of anything else that this job will make */
    int reservations;        /* that end among those results */

    size_t wanted; /* bytes that it waits for, */
    bool joins;    /* unless it waits for all that is ahead of it */
    bool granted, runs_ahead;
    pthread_cond_t *sleeper; /* set while it sleeps meanwhile */
};

typedef struct {
    pool *pool;
    pthread_t thread;
    int number;
} worker;

struct pool {
    const dc_pool_setup *setup;
    pthread_mutex_t lock;
    pthread_cond_t work; /* for idle workers */
    atomic_bool stopped;
    bool delivering, out_of_memory;

    dc_job *front, *back, *spare;
    dc_job *first_queued;
    size_t length, queued, running, sleeping;
    size_t started, finished;   /* of the numbered jobs */
    size_t bytes, reservations; /* in flight */

    worker *workers;
    int threads, idle;
};

/* Everything below runs under the lock, unless it says that it lets go. */

static size_t each(const pool *p, size_t amount)
{
    return amount * (size_t)p->setup->workers;
}

/* A new job, just ahead of `behind`, or at the back if that is NULL. */
static dc_job *join_line(pool *p, dc_job *behind)
{
    dc_job *job = p->spare ? p->spare : malloc(sizeof *job);
    if (!job)
        return NULL;
    p->spare = p->spare ? job->behind : NULL;
    *job = (dc_job){.ahead = behind ? behind->ahead : p->back, .behind = behind, .pool = p};
    *(job->ahead ? &job->ahead->behind : &p->front) = job;
    *(behind ? &behind->ahead : &p->back) = job;
    p->length++;
    return job;
}

static void leave_line(pool *p, dc_job *job)
{
    *(job->ahead ? &job->ahead->behind : &p->front) = job->behind;
    *(job->behind ? &job->behind->ahead : &p->back) = job->ahead;
    job->behind = p->spare;
    p->spare = job;
    p->length--;
}

static bool can_start_next(const pool *p)
{
    return !p->stopped && p->started < p->setup->count && p->length < each(p, LINE_LENGTH);
}

static void *work(void *argument);

static void call_worker(pool *p)
{
    if (p->idle) {
        pthread_cond_signal(&p->work);
    } else if (p->threads < p->setup->workers) {
        /* If the system has no more threads, those we have will do. */
        worker *fresh = &p->workers[p->threads];
        *fresh = (worker){.pool = p, .number = p->threads};
        p->threads += pthread_create(&fresh->thread, NULL, work, fresh) == 0;
    }
}

/* Whether `job` is, but for its own helpers, at the front, with only a few results still to leave. */
static bool leads(const pool *p, const dc_job *job)
{
    int reservations = job->reservations, most = p->setup->workers + FRONT_RESERVATIONS;
    for (const dc_job *ahead = p->front; ahead != job; ahead = ahead->behind) {
        reservations += ahead->reservations + (ahead->reserved > 0);
        if (reservations >= most || (ahead->state != ENDED && !ahead->function))
            return false;
    }
    return reservations < most;
}

/* Once *may_lead is false, it is so for all the jobs behind. */
static bool has_room(const pool *p, const dc_job *job, bool *may_lead)
{
    size_t total = dc_add(p->bytes, job->wanted);
    if (total > p->setup->memory)
        return false;
    if (job->reserved || p->reservations < each(p, RESERVATIONS) || total <= each(p, SMALL_BYTES))
        return true;
    if (job->runs_ahead && total <= DC_MIN(each(p, AHEAD_BYTES), p->setup->memory / 2))
        return true;
    return *may_lead = *may_lead && leads(p, job);
}

/* Ends a job's wait, if it can be ended. After a stop there is room for anything, since nothing is made. */
static bool grant(pool *p, dc_job *job, bool *may_lead)
{
    bool alone_at_front = job == p->front && !job->first && !p->delivering;

    job->granted = alone_at_front || (!job->joins && (p->stopped || has_room(p, job, may_lead)));
    if (job->granted && !p->stopped) {
        p->reservations += !job->reserved && job->wanted;
        p->bytes += job->wanted;
        job->reserved += job->wanted;
    }
    return job->granted;
}

/* Wakes only those that can go on, or can help with a job ahead of them. Behind a slow reader nearly every
 * worker sleeps, and waking them all for each result would keep the writer from the lock. */
static void wake_sleepers(pool *p)
{
    size_t left = p->sleeping, unhelped = 0;
    bool may_lead = true;

    for (dc_job *job = p->front; left && job; job = job->behind) {
        unhelped += job->state == QUEUED;
        if (!job->sleeper)
            continue;
        left--;
        if (!grant(p, job, &may_lead)) {
            if (!unhelped)
                continue;
            unhelped--;
        }
        pthread_cond_signal(job->sleeper);
        job->sleeper = NULL;
        p->sleeping--;
    }
}

static void stop_for_memory(pool *p)
{
    p->stopped = p->out_of_memory = true;
    wake_sleepers(p);
}

static bool can_deliver(const pool *p)
{
    return p->front && (p->front->first || p->front->state == ENDED);
}

/* Sends off whatever is ready at the front, letting go of the lock for each result. */
static void deliver(pool *p)
{
    if (p->delivering || !can_deliver(p))
        return;
    p->delivering = true;
    while (can_deliver(p)) {
        dc_job *job = p->front;
        dc_result *result = job->first;
        if (!result) {
            leave_line(p, job);
            continue;
        }
        dc_result leaving = *result;
        job->first = leaving.next;
        job->reservations -= leaving.last;
        pthread_mutex_unlock(&p->lock);
        bool more = p->setup->deliver(p->setup->context, result, p->stopped);
        pthread_mutex_lock(&p->lock);
        if (!more)
            p->stopped = true;
        p->bytes -= leaving.bytes;
        p->reservations -= leaving.last;
        if (leaving.bytes || !more)
            wake_sleepers(p);
        if (p->idle && can_start_next(p))
            call_worker(p);
    }
    p->delivering = false;
    wake_sleepers(p);
}

static void end_job(pool *p, dc_job *job)
{
    p->bytes -= job->reserved;
    p->reservations -= job->reserved > 0;
    job->state = ENDED;
    if (!job->first)
        leave_line(p, job);
    wake_sleepers(p);
    deliver(p);
    p->running--;
}

/* Lets go of the lock while the job runs. A job without a function is the next of the numbered ones. */
static void run_job(pool *p, dc_job *job, int worker_number)
{
    size_t number = job->function ? 0 : p->started++;
    p->queued -= job->function != NULL;
    p->running++;
    job->state = RUNNING;
    job->worker = worker_number;
    if (!p->queued)
        p->first_queued = NULL;
    while (p->first_queued && p->first_queued->state != QUEUED)
        p->first_queued = p->first_queued->behind;
    if (p->queued || can_start_next(p))
        call_worker(p);
    pthread_mutex_unlock(&p->lock);
    if (job->function)
        job->function(job, job->argument);
    else
        p->setup->start(job, p->setup->context, number);
    pthread_mutex_lock(&p->lock);
    p->finished += !job->function;
    end_job(p, job);
}

/* The first queued job, if it is ahead of this one. Jobs that ask are near the back: a short search. */
static dc_job *queued_ahead_of(const pool *p, const dc_job *job)
{
    for (job = p->first_queued ? job->behind : NULL; job; job = job->behind)
        if (job == p->first_queued)
            return NULL;
    return p->first_queued;
}

/* Of the last few jobs the costliest goes first, so that it does not run on while other workers idle. */
static dc_job *choose_queued(const pool *p)
{
    dc_job *best = p->first_queued;
    for (dc_job *job = p->finished == p->setup->count ? best : NULL; job; job = job->behind)
        if (job->state == QUEUED && job->cost > best->cost)
            best = job;
    return best;
}

static void *work(void *argument)
{
    const worker *self = argument;
    pool *p = self->pool;

    pthread_mutex_lock(&p->lock);
    for (;;) {
        dc_job *job = choose_queued(p);
        if (!job && can_start_next(p) && !(job = join_line(p, NULL)))
            stop_for_memory(p);
        if (job) {
            run_job(p, job, self->number);
        } else if (p->running) {
            p->idle++;
            pthread_cond_wait(&p->work, &p->lock);
            p->idle--;
        } else {
            break;
        }
    }
    pthread_cond_broadcast(&p->work);
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

bool dc_pool_run(const dc_pool_setup *setup)
{
    pool p = {.setup = setup,
              /* It is held for less time than sleeping takes. */
              .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
              .work = PTHREAD_COND_INITIALIZER,
              .workers = calloc((size_t)setup->workers, sizeof(worker)),
              .threads = 1};
    if (!p.workers)
        return false;
    p.workers[0].pool = &p;
    work(&p.workers[0]);
    for (int i = 1; i < p.threads; i++)
        pthread_join(p.workers[i].thread, NULL);
    for (dc_job *next; p.spare; p.spare = next) {
        next = p.spare->behind;
        free(p.spare);
    }
    free(p.workers);
    return !p.out_of_memory;
}

static void sleep_until_woken(pool *p, dc_job *job)
{
    pthread_cond_t woken = PTHREAD_COND_INITIALIZER;

    job->sleeper = &woken;
    p->sleeping++;
    while (job->sleeper)
        pthread_cond_wait(&woken, &p->lock);
    pthread_cond_destroy(&woken);
}

/* Takes the lock. Returns false if the pool has stopped. */
static bool wait_for(dc_job *job, size_t bytes, bool joins)
{
    pool *p = job->pool;

    pthread_mutex_lock(&p->lock);
    job->wanted = bytes;
    job->joins = joins;
    job->granted = false;
    while (!job->granted && !grant(p, job, &(bool){true})) {
        dc_job *ahead = queued_ahead_of(p, job);
        if (ahead)
            run_job(p, ahead, job->worker);
        else
            sleep_until_woken(p, job);
    }
    bool ok = !p->stopped;
    pthread_mutex_unlock(&p->lock);
    return ok;
}

bool dc_job_reserve(dc_job *job, size_t bytes)
{
    return wait_for(job, bytes, false);
}

void dc_job_run_ahead(dc_job *job)
{
    job->runs_ahead = true;
}

void dc_job_join(dc_job *job)
{
    wait_for(job, 0, true);
}

void dc_job_emit(dc_job *job, dc_result *result, size_t bytes)
{
    pool *p = job->pool;
    pthread_mutex_lock(&p->lock);
    bytes = DC_MIN(bytes, job->reserved);
    *result = (dc_result){.bytes = DC_MAX(bytes, DC_LEAST_RESULT), .last = bytes && bytes == job->reserved};
    p->bytes += result->bytes - bytes;
    job->reserved -= bytes;
    job->reservations += result->last;
    *(job->first ? &job->last->next : &job->first) = result;
    job->last = result;
    deliver(p);
    pthread_mutex_unlock(&p->lock);
}

void dc_job_spawn(dc_job *job, dc_job_function *function, void *argument)
{
    dc_job_spawn_costing(job, 0, function, argument);
}

static bool queue_child(pool *p, dc_job *job, size_t cost, dc_job_function *function, void *argument)
{
    dc_job *child = join_line(p, job);

    if (!child)
        return false;
    child->function = function;
    child->argument = argument;
    child->cost = cost;
    /* What the parent has emitted so far stays ahead of what the child will. */
    child->first = job->first;
    child->last = job->last;
    child->reservations = job->reservations;
    job->first = NULL;
    job->reservations = 0;
    if (!queued_ahead_of(p, job))
        p->first_queued = child;
    p->queued++;
    call_worker(p);
    wake_sleepers(p);
    return true;
}

void dc_job_spawn_costing(dc_job *job, size_t cost, dc_job_function *function, void *argument)
{
    pool *p = job->pool;
    pthread_mutex_lock(&p->lock);
    if (!queue_child(p, job, cost, function, argument)) {
        stop_for_memory(p);
        pthread_mutex_unlock(&p->lock);
        function(job, argument);
        return;
    }

    /* A job that runs ahead has its like queued behind it, which must leave room for its helpers. */
    size_t most = p->setup->workers > 1 ? each(p, QUEUED_JOBS) << job->runs_ahead : 0;
    for (dc_job *ahead; p->queued > most && (ahead = queued_ahead_of(p, job));)
        run_job(p, ahead, job->worker);
    pthread_mutex_unlock(&p->lock);
}

static bool has_spare_worker(const pool *p)
{
    if (p->queued || can_start_next(p))
        return false;
    return p->idle || p->threads < p->setup->workers;
}

bool dc_job_offer(dc_job *job, dc_job_function *function, void *argument)
{
    pool *p = job->pool;
    pthread_mutex_lock(&p->lock);
    bool queued = has_spare_worker(p) && queue_child(p, job, 0, function, argument);
    pthread_mutex_unlock(&p->lock);
    return queued;
}

int dc_job_worker(const dc_job *job)
{
    return job->worker;
}

const atomic_bool *dc_job_stop_flag(const dc_job *job)
{
    return &job->pool->stopped;
}
