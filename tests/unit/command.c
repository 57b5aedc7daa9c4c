/* Commands as sources and filters: their bytes, their failures, and that they leave nothing behind. */
#include "io/command.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/size.h"
#include "check.h"

#define PATIENCE_MS 20000
#define STUBBORN "trap '' TERM; sleep 60 & echo ready; wait"

static uint8_t large[4 * DC_MIB];

/* Whether the filter gives `expected` or, if `fault` is not DC_OK, fails with it among its words. */
static bool filters(const char *command, const char *const *variables, size_t most, dc_fault fault,
                    const char *expected)
{
    dc_buffer output = {0};
    dc_error err = {0};
    bool ok = dc_filter_through(command, variables, large, sizeof large, most, NULL, &output, &err);
    bool right = fault ? !ok && err.fault == fault && strstr(err.text, expected)
                       : ok && strcmp(dc_buffer_text(&output), expected) == 0;
    dc_buffer_free(&output);
    return right;
}

static bool has_no_children(void)
{
    return waitpid(-1, NULL, WNOHANG) < 0;
}

/* Everything started while the pipe is open inherits it, so it hangs up when the last of them has gone. */
static bool all_have_gone(const int witness[2])
{
    close(witness[1]);
    bool gone = poll(&(struct pollfd){witness[0], POLLIN, 0}, 1, PATIENCE_MS) == 1;
    close(witness[0]);
    return gone;
}

static bool start_stubborn(dc_source *source)
{
    dc_error err;
    return dc_source_from_command(source, STUBBORN, NULL, &err) &&
           dc_source_need(source, 0, NULL, 6, "its greeting", &err);
}

static void a_failure_comes_after_the_data_and_stays(void)
{
    dc_source source;
    dc_error err;
    char text[8] = "";
    size_t got;

    CHECK(dc_source_from_command(&source, "printf abc; exit 3", NULL, &err));
    CHECK(!dc_source_peek(&source, 0, text, sizeof text, &got, &err));
    CHECK(dc_source_need(&source, 0, text, 3, "", &err) && strcmp(text, "abc") == 0);
    CHECK(!dc_source_read_some(&source, 3, text, 1, &got, &err) && strstr(err.text, "exit status 3"));
    dc_source_close(&source);
    CHECK(has_no_children());
}

static void a_source_leaves_standard_input_alone(void)
{
    dc_source source;
    dc_buffer output = {0};
    dc_error err;
    int ends[2];

    if (!CHECK(pipe2(ends, O_CLOEXEC) == 0 && write(ends[1], "mine", 4) == 4 && dup2(ends[0], 0) == 0))
        return;
    close(ends[1]);
    CHECK(dc_source_from_command(&source, "cat; echo end", NULL, &err) &&
          dc_source_read_all(&source, SIZE_MAX, &output, &err));
    CHECK(strcmp(dc_buffer_text(&output), "end\n") == 0);
    dc_source_close(&source);
    dc_buffer_free(&output);
}

static void opening_a_path_runs_nothing(void)
{
    dc_source source;
    dc_error err;
    CHECK(!dc_source_open(&source, "pipe:true", NULL, &err) && has_no_children());
}

static void closing_ends_the_children_too(void)
{
    dc_source source;
    int witness[2];

    if (!CHECK(pipe(witness) == 0))
        return;
    CHECK(start_stubborn(&source));
    dc_source_close(&source);
    CHECK(has_no_children() && all_have_gone(witness));
}

static void on_signal(int number)
{
    dc_command_end_all(); /* NOLINT(bugprone-signal-handler): it makes only system calls */
    _exit(number);
}

static void a_signal_handler_ends_them_all(void)
{
    dc_source first, second;
    int witness[2], status = 0;

    if (!CHECK(pipe(witness) == 0))
        return;
    pid_t tool = fork();
    if (!tool) {
        signal(SIGTERM, on_signal);
        _exit(start_stubborn(&first) && start_stubborn(&second) ? raise(SIGTERM) : 1);
    }
    CHECK(waitpid(tool, &status, 0) == tool && WEXITSTATUS(status) == SIGTERM);
    CHECK(all_have_gone(witness));
}

static void the_stop_flag_ends_a_wait(void)
{
    atomic_bool stop = true;
    dc_buffer output = {0};
    dc_error err;

    CHECK(!dc_filter_through("sleep 60", NULL, NULL, 0, 1, &stop, &output, &err) && err.fault == DC_STOPPED);
    CHECK(has_no_children());
}

static void *copy_large(void *right)
{
    dc_buffer output = {0};
    dc_error err;
    *(bool *)right = dc_filter_through("cat", NULL, large, sizeof large, sizeof large, NULL, &output, &err) &&
                     output.size == sizeof large && memcmp(output.data, large, sizeof large) == 0;
    dc_buffer_free(&output);
    return NULL;
}

static void threads_filter_more_than_a_pipe_holds(void)
{
    pthread_t threads[8];
    bool right[DC_COUNT(threads)] = {0};

    for (size_t i = 0; i < DC_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, copy_large, &right[i]);
    for (size_t i = 0; i < DC_COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && right[i]);
}

static void a_filter_reads_as_much_as_it_likes(void)
{
    CHECK(filters("exec <&-; echo none", NULL, 100, DC_OK, "none\n"));
    CHECK(filters("exec >&-; test $(wc -c) = 4194304", NULL, 100, DC_OK, ""));
}

static void variables_replace_the_inherited(void)
{
    const char *const variables[] = {"DECANT_KEY=$(exit 1); b", NULL};
    setenv("DECANT_KEY", "old", 1);
    setenv("DECANT_KEYS", "kept", 1);
    CHECK(filters("printf %s \"$DECANT_KEY $DECANT_KEYS\"", variables, 100, DC_OK, "$(exit 1); b kept"));
}

static void a_filter_fails_with_its_cause(void)
{
    CHECK(filters("printf abc", NULL, 2, DC_LIMIT, "2 B"));
    CHECK(filters("yes", NULL, DC_MIB, DC_LIMIT, "limit"));
    CHECK(filters("echo half; exit 7", NULL, 100, DC_TRANSIENT, "exit status 7"));
    signal(SIGPIPE, SIG_IGN); /* as the tools do, and the command must not */
    CHECK(filters("kill -PIPE $$", NULL, 100, DC_TRANSIENT, "signal 13"));
    signal(SIGPIPE, SIG_DFL);
    CHECK(has_no_children());
}

int main(void)
{
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (uint8_t)(i % 251);
    RUN(a_failure_comes_after_the_data_and_stays);
    RUN(a_source_leaves_standard_input_alone);
    RUN(opening_a_path_runs_nothing);
    RUN(closing_ends_the_children_too);
    RUN(a_signal_handler_ends_them_all);
    RUN(the_stop_flag_ends_a_wait);
    RUN(threads_filter_more_than_a_pipe_holds);
    RUN(a_filter_reads_as_much_as_it_likes);
    RUN(variables_replace_the_inherited);
    RUN(a_filter_fails_with_its_cause);
    return check_status();
}
