#include "audit/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "io/command.h"

#define BOARD_BYTES (128 * DC_KIB)
#define LONGEST_ENTRY (8 * DC_KIB) /* a cause with every byte escaped, and the metadata */
#define BATCH_SECONDS 0.05         /* after this, other workers should have the rest */
#define GRACE_MS 1000              /* longer than a worker gives its own commands */

/* An entry is a status in one byte, then the end of a line. */
typedef struct dc_board {
    atomic_int cores;
    atomic_size_t used;
    atomic_uint steps;
    _Atomic(float) share;
    char entries[BOARD_BYTES];
} board;

struct dc_post {
    int socket;
    board *board;
    dc_input_batch batch;
    double deadline; /* 0 before the first batch */
    dc_buffer entry;
};

/* Changed only while signals are held off. */
static dc_worker *running;

static bool receive(int socket, void *into, size_t size)
{
    ssize_t got;
    while ((got = recv(socket, into, size, MSG_WAITALL)) < 0 && errno == EINTR)
        continue;
    return got == (ssize_t)size;
}

/* Inside the process */

bool dc_post_take(dc_post *post, size_t *number)
{
    bool board_is_full = post->board->used > BOARD_BYTES - LONGEST_ENTRY;
    if (post->batch.first == post->batch.end || board_is_full || dc_steady_seconds() > post->deadline) {
        if (post->deadline > 0)
            send(post->socket, "", 1, MSG_NOSIGNAL);
        if (!receive(post->socket, &post->batch, sizeof post->batch))
            return false;
        post->deadline = dc_steady_seconds() + BATCH_SECONDS;
    }
    *number = post->batch.first++;
    return true;
}

void dc_post_answer(dc_post *post, const dc_verdict *verdict)
{
    size_t used = post->board->used;

    dc_buffer_clear(&post->entry);
    dc_buffer_putc(&post->entry, (int)dc_verdict_status(verdict));
    dc_put_line_end(&post->entry, verdict);
    if (post->entry.failed || post->entry.size > LONGEST_ENTRY)
        _exit(1); /* the parent answers for a worker that ends */
    memcpy(post->board->entries + used, post->entry.data, post->entry.size);
    post->board->share = 0;
    post->board->used = used + post->entry.size;
}

void dc_post_advance(const dc_post *post, double share)
{
    post->board->steps++;
    post->board->share = (float)share;
}

int dc_post_cores(const dc_post *post)
{
    return post->board->cores;
}

static void end_with_commands(int number)
{
    dc_command_end_all(); /* NOLINT(bugprone-signal-handler): it makes only system calls */
    signal(number, SIG_DFL);
    raise(number);
}

static void become_worker(pid_t parent)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    struct sigaction before;
    sigset_t none;

    for (; running; running = running->next) {
        close(running->socket);
        munmap(running->board, sizeof(board));
    }
    signal(SIGTERM, end_with_commands);
    for (size_t i = 0; i < DC_COUNT(crashes); i++) /* a sanitizer keeps its own handlers */
        if (sigaction(crashes[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            signal(crashes[i], end_with_commands);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(1);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* In the parent */

static sigset_t hold_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    return before;
}

bool dc_worker_start(dc_worker *worker, void (*serve)(void *context, dc_post *post), void *context,
                     dc_error *err)
{
    board *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];

    if (shared == MAP_FAILED)
        return dc_fail_errno(err);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        dc_error_from_errno(err);
        munmap(shared, sizeof *shared);
        return false;
    }
    sigset_t before = hold_signals();
    pid_t parent = getpid(), pid = fork();
    if (!pid) {
        close(ends[0]);
        become_worker(parent);
        serve(context, &(dc_post){.socket = ends[1], .board = shared});
        _exit(0);
    }
    if (pid > 0) {
        *worker = (dc_worker){running, pid, ends[0], shared, 0};
        running = worker;
    } else {
        dc_error_from_errno(err);
        close(ends[0]);
        munmap(shared, sizeof *shared);
    }
    close(ends[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid > 0;
}

/* If the process has gone, its socket will say so. */
void dc_worker_give(dc_worker *worker, dc_input_batch batch)
{
    worker->board->used = worker->read = 0;
    send(worker->socket, &batch, sizeof batch, MSG_NOSIGNAL);
}

void dc_worker_allow(dc_worker *worker, int cores)
{
    worker->board->cores = cores;
}

/* A process on its way to a crash may have written anything. */
bool dc_worker_read(dc_worker *worker, dc_status *status, dc_span *line_end)
{
    size_t used = worker->board->used;
    const char *entry = worker->board->entries + worker->read;
    const char *end =
        used > worker->read && used <= BOARD_BYTES ? memchr(entry, '\n', used - worker->read) : NULL;

    if (!end || (uint8_t)*entry >= DC_STATUSES)
        return false;
    *status = (dc_status)*entry;
    *line_end = (dc_span){entry + 1, (size_t)(end - entry)};
    worker->read += 1 + line_end->length;
    return true;
}

double dc_worker_progress(const dc_worker *worker, int64_t *steps)
{
    float share = worker->board->share;
    *steps += atomic_exchange(&worker->board->steps, 0);
    return share > 0 && share <= 1 ? share * 0.999 : 0; /* only a verdict completes an input */
}

bool dc_worker_is_back(const dc_worker *worker)
{
    return receive(worker->socket, &(char){0}, 1);
}

static bool hangs_up(const dc_worker *worker)
{
    return poll(&(struct pollfd){worker->socket, 0, 0}, 1, GRACE_MS) > 0;
}

/* After SIGTERM. False for a process that not even SIGKILL ends, as on a file system that has hung. */
static bool see_off(const dc_worker *worker)
{
    return hangs_up(worker) || (kill(worker->pid, SIGKILL) == 0 && hangs_up(worker));
}

int dc_worker_stop(dc_worker *worker)
{
    dc_worker **link = &running;
    int status = SIGKILL;

    if (!worker->pid)
        return 0;
    sigset_t before = hold_signals();
    kill(worker->pid, SIGTERM);
    if (see_off(worker))
        waitpid(worker->pid, &status, 0);
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(worker->socket);
    worker->pid = 0;
    return status;
}

void dc_worker_free(dc_worker *worker)
{
    dc_worker_stop(worker);
    if (worker->board)
        munmap(worker->board, sizeof(board));
    *worker = (dc_worker){0};
}

void dc_worker_end_all(void)
{
    for (const dc_worker *worker = running; worker; worker = worker->next)
        kill(worker->pid, SIGTERM);
    for (const dc_worker *worker = running; worker; worker = worker->next)
        see_off(worker);
}
