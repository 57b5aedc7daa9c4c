/* The pool, given random trees of jobs. A job owns a stretch of numbers and emits them, or hands some on to a
 * job that it spawns, so the results must count up from 0 however the threads run. */
#include <sched.h>
#include <unistd.h>

#include "base/size.h"
#include "chance.h"
#include "check.h"
#include "pool/pool.h"

#define EACH 40 /* numbers that a starting job owns */
#define LARGEST (3 * DC_MIB)

typedef struct {
    dc_pool_setup setup;
    uint64_t seed;
    int stop_after; /* results, or -1 */
    int wanted, unwanted;
    atomic_int spawned, run, emitted, delivering, busy[8];
    atomic_size_t held;
    atomic_bool over_bound, out_of_order, overlapped;
} trial;

typedef struct {
    trial *trial;
    int first, end;
} stretch;

typedef struct {
    dc_result link;
    int number;
    size_t bytes;
} result;

static void run_spawned(dc_job *job, void *argument);

static void use_worker(const dc_job *job, trial *t)
{
    int worker = dc_job_worker(job);
    if (worker < 0 || worker >= t->setup.workers || t->busy[worker]++) {
        t->overlapped = true;
        return;
    }
    sched_yield();
    t->busy[worker]--;
}

static void work(dc_job *job, stretch own)
{
    trial *t = own.trial;
    dc_rng rng = {t->seed + (uint64_t)own.first * 1000 + (uint64_t)own.end};

    while (own.first < own.end) {
        if (dc_rng_below(&rng, 32) == 0) {
            dc_job_join(job);
            if (t->stop_after < 0 && t->wanted != own.first)
                t->out_of_order = true;
        }
        if (dc_rng_below(&rng, 8) == 0)
            use_worker(job, t);
        if (own.end - own.first > 1 && dc_rng_below(&rng, 3) == 0) {
            stretch *part = malloc(sizeof *part);
            *part = (stretch){t, own.first, own.first + 1 + (int)dc_rng_below(&rng, own.end - own.first - 1)};
            own.first = part->end;
            t->spawned++;
            dc_job_spawn_costing(job, (size_t)dc_rng_below(&rng, 4), run_spawned, part);
            continue;
        }
        size_t bytes = (size_t)dc_rng_below(&rng, dc_rng_below(&rng, 2) ? LARGEST : 3);
        if (!dc_job_reserve(job, bytes))
            return;
        if (atomic_fetch_add(&t->held, bytes) + bytes > t->setup.memory + LARGEST)
            t->over_bound = true;
        result *made = malloc(sizeof *made);
        *made = (result){.number = own.first++, .bytes = bytes};
        t->emitted++;
        dc_job_emit(job, &made->link, bytes);
    }
}

static void run_spawned(dc_job *job, void *argument)
{
    stretch own = *(stretch *)argument;
    free(argument);
    own.trial->run++;
    work(job, own);
}

static void start(dc_job *job, void *context, size_t number)
{
    work(job, (stretch){context, (int)number * EACH, (int)(number + 1) * EACH});
}

static bool deliver(void *context, dc_result *link, bool unwanted)
{
    trial *t = context;
    result *made = (result *)link;

    if (t->delivering++)
        t->overlapped = true;
    if (made->number % 7 == 0)
        sched_yield();
    if (unwanted)
        t->unwanted++;
    else if (made->number != t->wanted++)
        t->out_of_order = true;
    t->held -= made->bytes;
    free(made);
    t->delivering--;
    return t->wanted != t->stop_after;
}

static void try_pool(size_t memory, bool stops)
{
    int count = between(stops, 8);
    trial t = {.setup = {between(1, 8), memory, &t, (size_t)count, start, deliver},
               .seed = dc_rng_bits(&chance),
               .stop_after = stops ? between(1, count * EACH) : -1};

    CHECK(dc_pool_run(&t.setup));
    CHECK(!t.out_of_order);
    CHECK(!t.overlapped);
    CHECK(!t.over_bound);
    CHECK(t.wanted == (stops ? t.stop_after : count * EACH));
    CHECK(t.wanted + t.unwanted == t.emitted);
    CHECK(t.run == t.spawned);
}

static void results_leave_in_order(void)
{
    for (int round = 0; round < 20; round++)
        try_pool(DC_GIB, false);
}

static void reservations_keep_to_the_bound(void)
{
    for (int round = 0; round < 20; round++)
        try_pool((size_t)between(1, 8) * DC_MIB, false);
}

static void the_front_proceeds_with_no_room_at_all(void)
{
    for (int round = 0; round < 20; round++)
        try_pool(1, false);
}

static void a_stop_still_runs_and_returns_everything(void)
{
    for (int round = 0; round < 30; round++)
        try_pool(one_in(2) ? 1 : DC_GIB, true);
}

int main(void)
{
    alarm(300); /* so that a deadlock fails, and does not hang */
    RUN(results_leave_in_order);
    RUN(reservations_keep_to_the_bound);
    RUN(the_front_proceeds_with_no_room_at_all);
    RUN(a_stop_still_runs_and_returns_everything);
    return check_status();
}
