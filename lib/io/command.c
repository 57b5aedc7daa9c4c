#include "io/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/size.h"
#include "base/text.h"
#include "io/output.h"

#define BLOCK (64 * DC_KIB)
#define GRACE_MS 500 /* between SIGTERM and SIGKILL */
#define STARTING (-1)

/* A signal handler walks these, so they are reused and never freed. */
struct dc_command {
    dc_command *next;
    atomic_bool taken;
    _Atomic pid_t pid; /* also its group's number; 0 from just before it is reaped, when the number is free */
    int status;
};

static _Atomic(dc_command *) commands;
static atomic_bool ending;

static void halt_if_ending(void)
{
    while (ending)
        pause();
}

static dc_command *claim(void)
{
    dc_command *c;
    for (c = commands; c; c = c->next)
        if (!atomic_exchange(&c->taken, true))
            return c;
    if (!(c = calloc(1, sizeof *c)))
        return NULL;
    c->taken = true;
    c->next = commands;
    while (!atomic_compare_exchange_weak(&commands, &c->next, c))
        continue;
    return c;
}

/* It is left unreaped, which keeps its group's number from going to a stranger. */
static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static void signal_group(pid_t pid, int number)
{
    if (pid > 0)
        kill(-pid, number);
}

static void kill_after_grace(pid_t pid, int *ms_left)
{
    for (; pid > 0 && *ms_left > 0 && !has_exited(pid); --*ms_left)
        poll(NULL, 0, 1);
    signal_group(pid, SIGKILL);
}

void dc_command_end_all(void)
{
    int ms_left = GRACE_MS;

    ending = true;
    for (dc_command *c = commands; c; c = c->next) {
        for (int waited = 0; c->pid == STARTING && waited < GRACE_MS; waited++)
            poll(NULL, 0, 1);
        signal_group(c->pid, SIGTERM);
    }
    for (dc_command *c = commands; c; c = c->next)
        kill_after_grace(c->pid, &ms_left);
}

static void reap(dc_command *c)
{
    halt_if_ending();
    pid_t pid = atomic_exchange(&c->pid, 0);
    halt_if_ending(); /* a handler may have read the number in between */
    c->status = -1;
    while (waitpid(pid, &c->status, 0) < 0 && errno == EINTR)
        continue;
}

static bool check_status(int status, dc_error *err)
{
    if (status == -1)
        return dc_fail(err, DC_SYSTEM, "the command's exit status was lost");
    if (WIFSIGNALED(status))
        return dc_fail(err, DC_TRANSIENT, "the command was killed by signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status))
        return dc_fail(err, DC_TRANSIENT, "the command failed with exit status %d", WEXITSTATUS(status));
    return true;
}

/* Nearly every command exits within microseconds of closing its output, so the naps start short. */
bool dc_command_finish(dc_command *c, const atomic_bool *stop, dc_error *err)
{
    for (long nap_ns = 50000; c->pid && !has_exited(c->pid);
         nap_ns = DC_MIN(2 * nap_ns, DC_STOP_CHECK_MS * 1000000L)) {
        if (dc_is_stopped(stop))
            return dc_fail_stopped(err);
        nanosleep(&(struct timespec){0, nap_ns}, NULL);
    }
    if (c->pid)
        reap(c);
    return check_status(c->status, err);
}

void dc_command_close(dc_command *c)
{
    if (!c)
        return;
    if (c->pid) {
        signal_group(c->pid, SIGTERM);
        kill_after_grace(c->pid, &(int){GRACE_MS});
        reap(c);
    }
    c->taken = false;
}

/* Signals are held off until the command is on the list, so a handler on another thread can wait for that. */
static int spawn_listed(dc_command *c, const char *command, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const *environment)
{
    char *arguments[] = {"sh", "-c", "--", (char *)command, NULL};
    sigset_t all, before;
    pid_t pid = 0;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    c->pid = STARTING;
    int code = ending ? EINTR : posix_spawn(&pid, "/bin/sh", actions, attributes, arguments, environment);
    c->pid = code ? 0 : pid;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    halt_if_ending();
    return code;
}

/* The tool ignores SIGPIPE and SIGXFSZ, and a child would inherit that. */
static void set_attributes(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
}

/* Gives an error number, or 0. An input of -1 is empty. */
static int spawn(dc_command *c, const char *command, char *const *environment, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes);
    int code = input < 0 ? posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
                         : posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!code)
        code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!code)
        code = spawn_listed(c, command, &actions, &attributes, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static bool start(dc_source *source, const char *command, char *const *environment, int input,
                  const atomic_bool *stop, dc_error *err)
{
    int ends[2];

    *source = (dc_source){.fd = -1, .size = -1, .stop = stop};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return dc_fail_errno(err);
    source->fd = ends[0];
    source->command = claim();
    int code = source->command ? spawn(source->command, command, environment, input, ends[1]) : ENOMEM;
    close(ends[1]);
    if (!code)
        return true;
    dc_source_close(source);
    errno = code;
    dc_error_from_errno(err);
    return dc_context(err, "cannot run the command");
}

bool dc_source_from_command(dc_source *source, const char *command, const atomic_bool *stop, dc_error *err)
{
    if (!start(source, command, environ, -1, stop, err))
        return false;
    dc_widen_pipe(source->fd);
    return true;
}

static bool is_set_in(const char *const *variables, const char *entry)
{
    for (; variables && *variables; variables++)
        if (strncmp(*variables, entry, strcspn(*variables, "=") + 1) == 0)
            return true;
    return false;
}

/* The caller frees the list, which borrows its strings. */
static char **environment_with(const char *const *variables)
{
    dc_buffer list = {0};

    for (const char *const *added = variables; added && *added; added++)
        dc_buffer_append(&list, added, sizeof *added);
    for (char **own = environ; own && *own; own++)
        if (!is_set_in(variables, *own))
            dc_buffer_append(&list, own, sizeof *own);
    dc_buffer_append(&list, &(char *){NULL}, sizeof(char *));
    if (list.failed)
        dc_buffer_free(&list);
    return (char **)list.data;
}

typedef struct {
    dc_source from;
    int to; /* -1 once the input is all written */
    const uint8_t *input;
    size_t left, most;
    dc_buffer *output;
} filter;

static bool feed(filter *f, dc_error *err)
{
    ssize_t count = f->left ? write(f->to, f->input, f->left) : 0;
    if (count < 0)
        return DC_IS_ONE_OF(errno, EAGAIN, EINTR) || dc_fail_errno(err);
    f->left -= (size_t)count;
    if (f->left) {
        f->input += count;
    } else {
        close(f->to);
        f->to = -1;
    }
    return true;
}

static bool collect(filter *f, bool *ended, dc_error *err)
{
    uint8_t block[BLOCK];
    ssize_t count = read(f->from.fd, block, sizeof block);

    if (count < 0)
        return errno == EINTR || dc_fail_errno(err);
    if ((size_t)count > f->most - f->output->size)
        return dc_fail(err, DC_LIMIT, "the command's output is over the limit of %s",
                       dc_size_text(f->most).text);
    *ended = !count;
    dc_buffer_append(f->output, block, (size_t)count);
    return dc_buffer_check(f->output, err);
}

/* A command may close its output and go on reading, so it is fed for as long as it lives. */
static bool exchange(filter *f, dc_error *err)
{
    const atomic_bool *stop = f->from.stop;

    for (bool ended = false; !ended || (f->to >= 0 && !has_exited(f->from.command->pid));) {
        struct pollfd ends[] = {{f->to, POLLOUT, 0}, {ended ? -1 : f->from.fd, POLLIN, 0}};
        if (dc_is_stopped(stop))
            return dc_fail_stopped(err);
        if (poll(ends, DC_COUNT(ends), ended ? 1 : DC_STOP_CHECK_MS) <= 0)
            continue;
        if (ends[0].revents && !feed(f, err))
            return false;
        if (ends[1].revents && !collect(f, &ended, err))
            return false;
    }
    return dc_command_finish(f->from.command, stop, err);
}

/* The input's reading end stays open here too, so writing to a command that has gone raises no SIGPIPE. */
bool dc_filter_through(const char *command, const char *const *variables, const uint8_t *input, size_t size,
                       size_t most, const atomic_bool *stop, dc_buffer *output, dc_error *err)
{
    int ends[2];

    dc_buffer_clear(output);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return dc_fail_errno(err);
    filter f = {{.fd = -1}, ends[1], input, size, most, output};
    char **environment = environment_with(variables);
    bool ok = false;
    if (!environment)
        dc_error_memory(err);
    else if (fcntl(f.to, F_SETFL, O_NONBLOCK) != 0)
        dc_error_from_errno(err);
    else if (start(&f.from, command, environment, ends[0], stop, err))
        ok = exchange(&f, err);
    dc_source_close(&f.from); /* first, or it would take the end of its input for the real one */
    if (f.to >= 0)
        close(f.to);
    close(ends[0]);
    free(environment);
    return ok;
}
