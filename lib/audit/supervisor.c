#include "audit/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/size.h"

#define TICK_MS 20 /* between looks at the boards and the clocks */
#define LONGEST_TICK                                                                                         \
    0.5 /* seconds; for the rest of a longer one, the audit was suspended or its reader slow */
#define LARGEST_BATCH 512
#define OWN_SIGNAL_MS 250

typedef struct {
    enum { WAITING, GIVEN, KNOWN } state;
    dc_status status;
    char *line_end; /* once it is known */
} slot;

typedef struct {
    dc_worker process;
    dc_input_batch left; /* of what it was given; the first is under way */
    bool busy;           /* until it is back, which is a little after its last verdict */
    size_t appetite;     /* inputs in its next batch: it grows for as long as they are quick */
    double seconds;      /* on the input under way */
} worker;

typedef struct {
    const dc_supervisor_setup *setup;
    slot *slots;
    size_t delivered, known, first_waiting;
    size_t bytes; /* known and not delivered */
    worker *workers;
    struct pollfd *sockets; /* one for each worker */
    size_t worker_count;
    size_t watched; /* sockets, up to the last in use: poll refuses more than the limit on open files */
    int64_t steps;
    bool out_of_memory;
} supervisor;

static void learn(supervisor *c, worker *w, dc_status status, dc_span line_end)
{
    char *copy = strndup(line_end.text, line_end.length);

    c->slots[w->left.first++] = (slot){KNOWN, status, copy};
    c->out_of_memory |= !copy;
    c->bytes += copy ? strlen(copy) : 0;
    c->known++;
    w->seconds = 0;
}

/* Returns whether there were any. */
static bool collect_verdicts(supervisor *c, worker *w)
{
    size_t before = w->left.first;
    dc_status status;
    dc_span line_end;

    while (w->left.first < w->left.end && dc_worker_read(&w->process, &status, &line_end))
        learn(c, w, status, line_end);
    return w->left.first > before;
}

static void take_back(supervisor *c, worker *w)
{
    w->appetite = w->left.first < w->left.end ? 1 : DC_MIN(2 * w->appetite, LARGEST_BATCH);
    for (; w->left.first < w->left.end; w->left.end--) {
        c->slots[w->left.end - 1].state = WAITING;
        c->first_waiting = DC_MIN(c->first_waiting, w->left.first);
    }
    w->busy = false;
}

/* The input under way is lost, if there is a cause, and the rest wait for another worker. */
static void dismiss(supervisor *c, worker *w, const dc_error *cause)
{
    if (cause && w->left.first < w->left.end) {
        dc_buffer text = {0};
        dc_put_line_end(&text, &(dc_verdict){.flaw = *cause});
        learn(c, w, DC_IS_UNREADABLE, dc_span_of(dc_buffer_text(&text)));
        c->out_of_memory |= text.failed;
        dc_buffer_free(&text);
    }
    take_back(c, w);
    dc_worker_free(&w->process);
}

static void bury(supervisor *c, worker *w)
{
    int status = dc_worker_stop(&w->process), number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    dc_error cause;

    /* A scheduler signals a job's processes one by one. If ours is on its way, the input must get no line. */
    if (number == SIGTERM || number == SIGINT || number == SIGHUP)
        poll(NULL, 0, OWN_SIGNAL_MS);
    if (number) /* SIGKILL is how a system that is out of memory ends a process */
        dc_error_set(&cause, number == SIGKILL ? DC_TRANSIENT : DC_SYSTEM,
                     "its worker was killed by signal %d (%s)", number, strsignal(number));
    else
        dc_error_set(&cause, DC_SYSTEM, "its worker ended with exit status %d", WEXITSTATUS(status));
    collect_verdicts(c, w);
    dismiss(c, w, &cause);
}

/* It may finish the late input as it is being stopped, and the next is not to blame. */
static void time_out(supervisor *c, worker *w)
{
    dc_error cause;
    dc_error_set(&cause, DC_SYSTEM, "timed out after %g s (raise that with --timeout)", c->setup->timeout);
    dc_worker_stop(&w->process);
    dismiss(c, w, collect_verdicts(c, w) ? NULL : &cause);
}

static void attend(supervisor *c, worker *w, bool calls, double elapsed)
{
    w->seconds += elapsed;
    collect_verdicts(c, w);
    if (calls && dc_worker_is_back(&w->process))
        take_back(c, w);
    else if (calls)
        bury(c, w);
    else if (w->busy && c->setup->timeout > 0 && w->seconds > c->setup->timeout)
        time_out(c, w);
}

/* The input that the others wait for always proceeds. */
static bool has_work(supervisor *c)
{
    while (c->first_waiting < c->setup->count && c->slots[c->first_waiting].state != WAITING)
        c->first_waiting++;
    return c->first_waiting < c->setup->count &&
           (c->bytes < c->setup->memory || c->first_waiting == c->delivered);
}

/* Batches shrink towards the end, so that the workers finish together. */
static dc_input_batch next_batch(supervisor *c, size_t appetite)
{
    size_t count = c->setup->count, share = (count - c->known) / c->worker_count / 2;
    dc_input_batch batch = {c->first_waiting, c->first_waiting};

    appetite = DC_CLAMP(share, 1, appetite);
    while (appetite-- && batch.end < count && c->slots[batch.end].state == WAITING)
        c->slots[batch.end++].state = GIVEN;
    return batch;
}

/* If the system has no more processes or files, the workers that there are will do. */
static bool assign(supervisor *c, dc_error *err)
{
    size_t open = DC_MAX(c->setup->count - c->known, 1), cores = (size_t)c->setup->cores;
    bool refused = false;

    c->watched = 0;
    for (size_t i = 0; i < c->worker_count; i++) {
        worker *w = &c->workers[i];
        if (!w->process.pid && !refused && has_work(c)) {
            refused = !dc_worker_start(&w->process, c->setup->serve, c->setup->context, err);
            w->appetite = 1;
        }
        c->sockets[i] = (struct pollfd){w->process.pid ? w->process.socket : -1, POLLIN, 0};
        if (!w->process.pid)
            continue;
        c->watched = i + 1;
        dc_worker_allow(&w->process, (int)((cores + open - 1) / open));
        if (!w->busy && has_work(c)) {
            w->left = next_batch(c, w->appetite);
            w->busy = true;
            w->seconds = 0;
            dc_worker_give(&w->process, w->left);
        }
    }
    return c->watched || !refused || dc_context(err, "cannot start a worker");
}

static bool deliver(supervisor *c)
{
    const dc_supervisor_setup *setup = c->setup;
    bool more = true;

    for (; more && c->delivered < setup->count && c->slots[c->delivered].state == KNOWN; c->delivered++) {
        slot *s = &c->slots[c->delivered];
        dc_span line_end = dc_span_of(s->line_end);
        more = setup->deliver(setup->context, c->delivered, s->status, line_end);
        c->bytes -= line_end.length;
        free(s->line_end);
    }
    return more && c->delivered < setup->count;
}

static bool flush(supervisor *c)
{
    double done = (double)c->known;

    for (size_t i = 0; c->workers && i < c->worker_count; i++)
        if (c->workers[i].process.pid)
            done += dc_worker_progress(&c->workers[i].process, &c->steps);
    return c->setup->flush(c->setup->context, done, c->steps);
}

static bool supervise(supervisor *c, dc_error *err)
{
    double then = dc_steady_seconds();

    while (deliver(c)) {
        if (!assign(c, err))
            return false;
        if (!flush(c))
            break;
        poll(c->sockets, c->watched, TICK_MS);
        double now = dc_steady_seconds();
        for (size_t i = 0; i < c->worker_count; i++)
            if (c->workers[i].process.pid)
                attend(c, &c->workers[i], c->sockets[i].revents != 0, DC_MIN(now - then, LONGEST_TICK));
        then = now;
        if (c->out_of_memory)
            return dc_fail_memory(err);
    }
    return true;
}

bool dc_supervisor_run(const dc_supervisor_setup *setup, dc_error *err)
{
    supervisor c = {.setup = setup, .worker_count = DC_MIN((size_t)setup->cores, setup->count)};

    if (!setup->count)
        return true;
    c.slots = calloc(setup->count, sizeof *c.slots);
    c.workers = calloc(c.worker_count, sizeof *c.workers);
    c.sockets = calloc(c.worker_count, sizeof *c.sockets);
    bool ok = ((c.slots && c.workers && c.sockets) || dc_fail_memory(err)) && supervise(&c, err);

    flush(&c);
    dc_worker_end_all();
    for (size_t i = 0; c.workers && i < c.worker_count; i++)
        dc_worker_free(&c.workers[i].process);
    for (size_t i = c.delivered; c.slots && i < setup->count; i++)
        free(c.slots[i].line_end);
    free(c.slots);
    free(c.workers);
    free(c.sockets);
    return ok;
}
