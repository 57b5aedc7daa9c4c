#include "audit/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/size.h"

#define TICK_MS 20 /* between looks at the boards and the clocks */
/* In seconds. For the rest of a longer one, the audit was suspended or its reader slow. */
#define LONGEST_TICK 0.5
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

static void learn(supervisor *s, worker *w, dc_status status, dc_span line_end)
{
    char *copy = strndup(line_end.text, line_end.length);

    s->slots[w->left.first++] = (slot){KNOWN, status, copy};
    s->out_of_memory |= !copy;
    s->bytes += copy ? strlen(copy) : 0;
    s->known++;
    w->seconds = 0;
}

/* Returns whether there were any. */
static bool collect_verdicts(supervisor *s, worker *w)
{
    size_t before = w->left.first;
    dc_status status;
    dc_span line_end;

    while (w->left.first < w->left.end && dc_worker_read(&w->process, &status, &line_end))
        learn(s, w, status, line_end);
    return w->left.first > before;
}

static void take_back(supervisor *s, worker *w)
{
    w->appetite = w->left.first < w->left.end ? 1 : DC_MIN(2 * w->appetite, LARGEST_BATCH);
    for (; w->left.first < w->left.end; w->left.end--) {
        s->slots[w->left.end - 1].state = WAITING;
        s->first_waiting = DC_MIN(s->first_waiting, w->left.first);
    }
    w->busy = false;
}

/* The input under way is lost, if there is a cause, and the rest wait for another worker. */
static void dismiss(supervisor *s, worker *w, const dc_error *cause)
{
    if (cause && w->left.first < w->left.end) {
        dc_buffer text = {0};
        dc_put_line_end(&text, &(dc_verdict){.flaw = *cause});
        learn(s, w, DC_IS_UNREADABLE, dc_span_of(dc_buffer_text(&text)));
        s->out_of_memory |= text.failed;
        dc_buffer_free(&text);
    }
    take_back(s, w);
    dc_worker_free(&w->process);
}

static void bury(supervisor *s, worker *w)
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
    collect_verdicts(s, w);
    dismiss(s, w, &cause);
}

/* It may finish the late input as it is being stopped, and the next is not to blame. */
static void time_out(supervisor *s, worker *w)
{
    dc_error cause;
    dc_error_set(&cause, DC_SYSTEM, "timed out after %g s (raise that with --timeout)", s->setup->timeout);
    dc_worker_stop(&w->process);
    dismiss(s, w, collect_verdicts(s, w) ? NULL : &cause);
}

static void attend(supervisor *s, worker *w, bool calls, double elapsed)
{
    w->seconds += elapsed;
    collect_verdicts(s, w);
    if (calls && dc_worker_is_back(&w->process))
        take_back(s, w);
    else if (calls)
        bury(s, w);
    else if (w->busy && s->setup->timeout > 0 && w->seconds > s->setup->timeout)
        time_out(s, w);
}

/* The input that the others wait for always proceeds. */
static bool has_work(supervisor *s)
{
    for (; s->first_waiting < s->setup->count; s->first_waiting++)
        if (s->slots[s->first_waiting].state == WAITING)
            return s->bytes < s->setup->memory || s->first_waiting == s->delivered;
    return false;
}

/* Batches shrink towards the end, so that the workers finish together. */
static dc_input_batch next_batch(supervisor *s, size_t appetite)
{
    size_t count = s->setup->count, share = (count - s->known) / s->worker_count / 2;
    dc_input_batch batch = {s->first_waiting, s->first_waiting};
    size_t end = DC_MIN(batch.first + DC_CLAMP(share, 1, appetite), count);

    while (batch.end < end && s->slots[batch.end].state == WAITING)
        s->slots[batch.end++].state = GIVEN;
    return batch;
}

/* If the system has no more processes or files, the workers that there are will do. */
static bool assign(supervisor *s, dc_error *err)
{
    size_t open = DC_MAX(s->setup->count - s->known, 1), cores = (size_t)s->setup->cores;
    bool refused = false;

    s->watched = 0;
    for (size_t i = 0; i < s->worker_count; i++) {
        worker *w = &s->workers[i];
        if (!w->process.pid && !refused && has_work(s)) {
            refused = !dc_worker_start(&w->process, s->setup->serve, s->setup->context, err);
            w->appetite = 1;
        }
        s->sockets[i] = (struct pollfd){w->process.pid ? w->process.socket : -1, POLLIN, 0};
        if (!w->process.pid)
            continue;
        s->watched = i + 1;
        dc_worker_allow(&w->process, (int)((cores + open - 1) / open));
        if (!w->busy && has_work(s)) {
            w->left = next_batch(s, w->appetite);
            w->busy = true;
            w->seconds = 0;
            dc_worker_give(&w->process, w->left);
        }
    }
    if (refused && !s->watched)
        return dc_context(err, "cannot start a worker");
    return true;
}

/* Returns whether more verdicts are wanted. */
static bool deliver(supervisor *s)
{
    while (s->delivered < s->setup->count) {
        const slot *next = &s->slots[s->delivered];
        if (next->state != KNOWN)
            return true;
        dc_span line_end = dc_span_of(next->line_end);
        bool more = s->setup->deliver(s->setup->context, s->delivered++, next->status, line_end);
        s->bytes -= line_end.length;
        free(next->line_end);
        if (!more)
            break;
    }
    return false;
}

static bool flush(supervisor *s)
{
    double done = (double)s->known;

    for (size_t i = 0; i < s->worker_count; i++)
        if (s->workers[i].process.pid)
            done += dc_worker_progress(&s->workers[i].process, &s->steps);
    return s->setup->flush(s->setup->context, done, s->steps);
}

static bool supervise(supervisor *s, dc_error *err)
{
    double then = dc_steady_seconds();

    while (deliver(s)) {
        if (!assign(s, err))
            return false;
        if (!flush(s))
            break;
        poll(s->sockets, s->watched, TICK_MS);
        double now = dc_steady_seconds();
        for (size_t i = 0; i < s->worker_count; i++)
            if (s->workers[i].process.pid)
                attend(s, &s->workers[i], s->sockets[i].revents != 0, DC_MIN(now - then, LONGEST_TICK));
        then = now;
        if (s->out_of_memory)
            return dc_fail_memory(err);
    }
    return true;
}

bool dc_supervisor_run(const dc_supervisor_setup *setup, dc_error *err)
{
    supervisor s = {.setup = setup};
    size_t worker_count = DC_MIN((size_t)setup->cores, setup->count);

    if (!setup->count)
        return true;
    s.slots = dc_alloc(setup->count * sizeof *s.slots, err);
    s.workers = dc_alloc(worker_count * sizeof *s.workers, err);
    s.sockets = dc_alloc(worker_count * sizeof *s.sockets, err);
    s.worker_count = s.workers ? worker_count : 0;
    bool ok = s.slots && s.workers && s.sockets && supervise(&s, err);

    flush(&s);
    dc_worker_end_all();
    for (size_t i = 0; i < s.worker_count; i++)
        dc_worker_free(&s.workers[i].process);
    for (size_t i = s.delivered; s.slots && i < setup->count; i++)
        free(s.slots[i].line_end);
    free(s.slots);
    free(s.workers);
    free(s.sockets);
    return ok;
}
