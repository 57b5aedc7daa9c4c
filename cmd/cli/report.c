/* The process around a run: signals, messages, progress and the exit status. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "audit/worker.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "io/command.h"
#include "io/network.h"

#define CLEAR_LINE "\r\033[K"
#define FIRST_PROGRESS 1.0 /* seconds; shorter work shows none */
#define TERMINAL_PERIOD 0.2
#define LOG_PERIOD 10.0

static void write_error(dc_buffer *text)
{
    dc_error ignored; /* there is nowhere left to say it */
    dc_write_all(STDERR_FILENO, &(struct iovec){text->data, text->size}, 1, &ignored);
    dc_buffer_free(text);
}

/* One write for the whole line, so that tools in a pipeline do not mix theirs. */
void cli_say(const cli_tool *tool, const char *subject, const char *prefix, const char *text)
{
    dc_buffer line = {0};
    dc_buffer_printf(&line, "%s%s: ", tool->shows_progress ? CLEAR_LINE : "", tool->name);
    if (subject) {
        dc_put_visible(&line, subject, strlen(subject));
        dc_buffer_puts(&line, ": ");
    }
    dc_buffer_puts(&line, prefix);
    dc_put_visible(&line, text, strlen(text));
    dc_buffer_putc(&line, '\n');
    write_error(&line);
}

static void on_problem(void *context, const char *subject, const char *cause, bool is_warning)
{
    cli_say(context, subject, is_warning ? "warning: " : "", cause);
}

static void on_network_warning(void *context, const char *subject, const char *text)
{
    cli_say(context, subject, "warning: ", text);
}

static void review_options(void *context, unsigned met)
{
    static const struct {
        unsigned needs;
        const char *lack;
    } lacks[] = {{DC_MET_PIXELS, "no picture or video was decoded"},
                 {DC_MET_PICTURE, "no picture was decoded"},
                 {DC_MET_VIDEO, "no video was decoded"},
                 {DC_MET_AUDIO, "no audio was read (beside video, it takes --audio)"},
                 {DC_MET_RESIZE, "nothing was resized"},
                 {DC_MET_CENTRE_CROP, "nothing got a centre crop"},
                 {DC_MET_RESIZED_CROP, "nothing got a random resized crop"},
                 {DC_MET_SHORT, "nothing was resized by --short"},
                 {DC_MET_WARP, "--augment turned, sheared and shifted nothing"},
                 {DC_MET_ERASE, "nothing went through --random-erase"},
                 {DC_MET_MASK, "there was no mask"},
                 {DC_MET_AUDIO_WINDOW, "no audio without frames was cut by --audio-seconds"}};
    const cli_tool *tool = context;
    dc_error note;

    for (size_t i = 0; i < tool->given.count; i++) {
        const cli_option *o = tool->given.at[i];
        for (size_t k = 0; !(o->needs & met) && k < DC_COUNT(lacks); k++) {
            if (lacks[k].needs != o->needs)
                continue;
            dc_error_set(&note, DC_INVALID, "--%s had no effect: %s", o->name,
                         strcmp(o->name, "audio") == 0 ? "no input has audio" : lacks[k].lack);
            cli_say(tool, NULL, "warning: ", note.text);
        }
    }
}

void cli_print_line(void *context, const char *text)
{
    cli_tool *tool = context;
    struct iovec line[] = {{(void *)text, strlen(text)}, {"\n", 1}};
    dc_error err;

    if (tool->shows_progress && isatty(STDOUT_FILENO))
        dc_write_all(STDERR_FILENO, &(struct iovec){CLEAR_LINE, strlen(CLEAR_LINE)}, 1, &err);
    if (tool->line_lost || dc_write_all(STDOUT_FILENO, line, DC_COUNT(line), &err) || err.fault == DC_CLOSED)
        return;
    tool->line_lost = true;
    cli_say(tool, "standard output", "", err.text);
}

/* Of whatever has been counted most finely. */
static void put_rate(dc_buffer *out, const dc_tally *tally, double elapsed)
{
    if (tally->steps > tally->results)
        dc_buffer_printf(out, "%.*f %s/s", (double)tally->steps < 10 * elapsed,
                         (double)tally->steps / elapsed, tally->step_name);
    else if (tally->results || tally->inputs > 1) {
        double count = tally->results ? (double)tally->results : tally->done;
        dc_buffer_printf(out, "%.*f/s", count < 10 * elapsed, count / elapsed);
    } else
        dc_buffer_printf(out, "%.1f%%/s", 100 * tally->done / elapsed);
}

static void put_progress(dc_buffer *out, const dc_tally *tally, double elapsed)
{
    double share = tally->inputs ? tally->done / (double)tally->inputs : 0;

    if (tally->inputs > 1)
        dc_buffer_printf(out, "%zu/%zu inputs, ", (size_t)tally->done, tally->inputs);
    if (tally->results || !(share > 0 && share < 1))
        dc_buffer_printf(out, "%" PRId64 " written (%s), ", tally->results, dc_size_text(tally->bytes).text);
    put_rate(out, tally, DC_MAX(elapsed, 1e-6));
    if (tally->bad_inputs)
        dc_buffer_printf(out, ", %zu bad", tally->bad_inputs);
    if (share > 0 && share < 1) {
        long left = (long)DC_MIN(elapsed * (1 - share) / share + 0.5, 1e9);
        dc_buffer_printf(out, ", %d%%, %ld:%02ld:%02ld left", (int)(100 * share), left / 3600, left / 60 % 60,
                         left % 60);
    }
}

static void show_progress(cli_tool *tool, const dc_tally *tally, bool in_place)
{
    dc_buffer line = {0};
    struct winsize window;

    dc_buffer_printf(&line, "%s%s: ", in_place || tool->shows_progress ? CLEAR_LINE : "", tool->name);
    put_progress(&line, tally, dc_steady_seconds() - tool->started);
    if (!in_place)
        dc_buffer_putc(&line, '\n');
    else if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 &&
             window.ws_col) /* a wrapped line cannot be cleared */
        line.size = DC_MIN(line.size, strlen(CLEAR_LINE) + window.ws_col - 1);
    tool->shows_progress = in_place;
    write_error(&line);
}

static void on_progress(void *context, const dc_tally *tally)
{
    cli_tool *tool = context;
    if (tally->stage != tool->stage) {
        tool->stage = tally->stage;
        tool->started = dc_steady_seconds();
        tool->next_progress = DC_MAX(tool->next_progress, tool->started + TERMINAL_PERIOD);
    }
    if (tool->quiet || dc_steady_seconds() < tool->next_progress)
        return;
    bool terminal = isatty(STDERR_FILENO);
    pid_t foreground = terminal ? tcgetpgrp(STDERR_FILENO) : -1;
    tool->next_progress = dc_steady_seconds() + (terminal ? TERMINAL_PERIOD : LOG_PERIOD);
    if (tool->progress || (terminal && (foreground < 0 || foreground == getpgrp())))
        show_progress(tool, tally, terminal);
}

/* While results keep coming to the terminal, they are progress enough. */
static void make_room(void *context)
{
    cli_tool *tool = context;
    dc_error ignored;

    if (tool->shows_progress)
        dc_write_all(STDERR_FILENO, &(struct iovec){CLEAR_LINE, strlen(CLEAR_LINE)}, 1, &ignored);
    tool->shows_progress = false;
    tool->next_progress = dc_steady_seconds() + FIRST_PROGRESS;
}

static void on_signal(int number)
{
    dc_worker_end_all();     /* NOLINT(bugprone-signal-handler): it makes only system calls */
    dc_command_end_all();    /* NOLINT(bugprone-signal-handler): it makes only system calls */
    dc_output_abandon_all(); /* NOLINT(bugprone-signal-handler): it calls only unlink */
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    _exit(128 + number); /* as process 1, which its own signals do not end */
}

void cli_prepare_run(cli_tool *tool)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};

    /* If one of the three is closed, no file of ours may take its number. Opened the wrong way, it still
     * fails. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd ? O_RDONLY : O_WRONLY);
    for (size_t i = 0; i < DC_COUNT(endings); i++)
        if (signal(endings[i], on_signal) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* left ignored by a parent, it would discard the exit status of commands */
#ifdef __GLIBC__
    /* libjxl, for one, prints its troubles there, though they are reported too. The tools write to the
     * descriptor. */
    FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){0});
    stderr = nowhere ? nowhere : stderr;
    /* Decoders free their frames after each file. Kept, that memory need not be faulted in again for the
     * next. */
    mallopt(M_MMAP_THRESHOLD, (int)(16 * DC_MIB));
    mallopt(M_TRIM_THRESHOLD, (int)(64 * DC_MIB));
    /* FFmpeg's aligned packets leave slivers in the fast bins. Merging those took a third of a long scan. */
    mallopt(M_MXFAST, 0);
#endif
    tool->started = dc_steady_seconds();
    tool->next_progress = tool->started + FIRST_PROGRESS;
    tool->reporter = (dc_reporter){tool, on_problem, on_progress, make_room, review_options};
    dc_network.warn = on_network_warning;
    dc_network.context = tool;
}

void cli_describe_terminal(const cli_tool *tool, int *columns, bool *unicode)
{
    struct winsize window;
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);

    *columns = !tool->run.output && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    *unicode = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    if (locale)
        freelocale(locale);
}

int cli_misuse(const cli_tool *tool, const dc_error *err)
{
    cli_say(tool, NULL, "", err->text);
    return 2;
}

int cli_finish_saying(cli_tool *tool, dc_tally tally, dc_buffer *summary)
{
    bool skips = tool->run.on_error == DC_ON_ERROR_SKIP;
    dc_buffer text = {0};
    dc_error err;

    if (tool->run.inputs.where && !tally.misused && dc_where_kept_nothing(tool->run.inputs.where))
        cli_say(tool, NULL, "warning: ", "--where kept nothing; to jq, a name that is misspelt is null");
    dc_where_free(tool->run.inputs.where);
    tool->run.inputs.where = NULL;
    if (tool->progress && !tool->quiet)
        show_progress(tool, &tally, false);
    if (tool->shows_progress)
        dc_buffer_puts(&text, CLEAR_LINE);
    tool->shows_progress = false;
    dc_buffer_append(&text, summary->data, summary->size);
    dc_buffer_free(summary);
    if (text.size)
        write_error(&text);
    dc_buffer_free(&text);
    if (close(STDOUT_FILENO) != 0 && !tally.failed) { /* where a network file system reports a failed write */
        dc_error_from_errno(&err);
        cli_say(tool, "standard output", "", err.text);
        return 1;
    }
    return tally.misused ? 2 : tally.failed || tool->line_lost || (tally.bad_inputs && !skips);
}

int cli_finish(cli_tool *tool, dc_tally tally)
{
    dc_buffer text = {0};

    if (tally.bad_inputs > 1 && tally.counts_errors)
        dc_buffer_printf(&text, "%s: %zu errors\n", tool->name, tally.bad_inputs);
    else if (tally.bad_inputs > 1)
        dc_buffer_printf(&text, "%s: %zu of %zu inputs %s\n", tool->name, tally.bad_inputs, tally.inputs,
                         tool->run.on_error == DC_ON_ERROR_SKIP ? "were skipped" : "failed");
    if (tally.met_damage && !tool->run.salvage && cli_has_option(tool, "salvage") && isatty(STDERR_FILENO))
        dc_buffer_printf(&text, "%s: --salvage gives what can be read of a damaged input\n", tool->name);
    return cli_finish_saying(tool, tally, &text);
}
