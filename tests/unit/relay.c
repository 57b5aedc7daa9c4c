/* The relay, among jobs that keep the other workers busy for a while or not at all. */
#include <sched.h>
#include <unistd.h>

#include "base/size.h"
#include "chance.h"
#include "check.h"
#include "pool/relay.h"

#define MOST_JOBS 4

typedef struct {
    int count, fails_at; /* or -1 */
    int consumed;
    bool is_in_order, ok;
    dc_error err;
} run;

static bool consume(void *context, const void *item, dc_error *err)
{
    run *r = context;

    sched_yield();
    r->is_in_order &= *(const int *)item == r->consumed;
    if (r->consumed++ == r->fails_at)
        return dc_fail(err, DC_INVALID, "it was told to fail");
    return true;
}

static void produce(dc_job *job, void *context, size_t number)
{
    run *r = (run *)context + number;
    dc_relay *relay = dc_relay_open(job, sizeof(int), consume, r, &r->err);

    if (!relay)
        return;
    for (int i = 0, *item; i < r->count && (item = dc_relay_room(relay, &r->err)); i++) {
        *item = i;
        dc_relay_pass(relay);
    }
    r->ok = dc_relay_close(relay, &r->err);
}

static void try_relays(bool fails)
{
    run runs[MOST_JOBS];
    dc_pool_setup setup = {(int)between(1, 6), DC_GIB, runs, (size_t)between(1, MOST_JOBS), produce, NULL};

    for (size_t i = 0; i < setup.count; i++) {
        int count = (int)between(1, 300);
        runs[i] = (run){count, fails ? (int)between(0, count - 1) : -1, .is_in_order = true};
    }
    CHECK(dc_pool_run(&setup));
    for (size_t i = 0; i < setup.count; i++) {
        CHECK(runs[i].is_in_order);
        CHECK(runs[i].consumed == (fails ? runs[i].fails_at + 1 : runs[i].count));
        CHECK(fails ? runs[i].err.fault == DC_INVALID : runs[i].ok);
    }
}

static void every_item_is_consumed_in_order(void)
{
    for (int round = 0; round < 100; round++)
        try_relays(false);
}

static void a_failure_reaches_the_job_and_nothing_follows_it(void)
{
    for (int round = 0; round < 100; round++)
        try_relays(true);
}

int main(void)
{
    alarm(300); /* so that a deadlock fails, and does not hang */
    RUN(every_item_is_consumed_in_order);
    RUN(a_failure_reaches_the_job_and_nothing_follows_it);
    return check_status();
}
