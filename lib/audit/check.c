#include "audit/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "audit/report.h"
#include "audit/supervisor.h"
#include "base/cpu.h"

typedef struct {
    bool is_shared;
    dc_status status;
    dc_span line_end;
} finding;

typedef struct {
    dc_task_source source; /* in a worker, of what the parent posts */
    const dc_run_options *options;
    const dc_examiner *examiner;
    const dc_reporter *reporter;
    dc_inputs inputs;
    dc_input_list rows; /* of this part, less those in the report already */
    /* Rows that name one file share its audit. */
    dc_input_list list;
    size_t *audit_of, next_row;
    finding *findings;
    dc_arena kept;
    dc_tolerance tolerance;
    int cores;
    dc_post *post; /* in a worker */

    int fd;
    dc_buffer lines; /* not yet written */
    dc_audit_tally result;
} audit;

bool dc_audit_options_check(const dc_run_options *run, dc_error *err)
{
    dc_pattern pattern = {0};
    bool ok = !run->output || dc_pattern_open(&pattern, run->output, err), varies = pattern.varies;

    dc_pattern_close(&pattern);
    return ok && dc_check_output_name(run->output, DC_HOLDS_JSON, err) &&
           (!varies || dc_fail(err, DC_INVALID, "an audit writes one report, so -o takes no pattern"));
}

/* Inside a worker */

void dc_check_advance(const dc_check *check, double share)
{
    if (check->post)
        dc_post_advance(check->post, share);
}

int dc_check_cores(const dc_check *check)
{
    return check->post ? dc_post_cores(check->post) : 1;
}

static void run_part(dc_job *job, void *argument)
{
    dc_check_part *part = argument;
    dc_check *check = part->check;
    part->run(job, part);
    check->parts--;
}

/* Each helper has one part in hand and one waiting. With every core, the pool sees to that itself. */
void dc_check_share(dc_job *job, dc_check_part *part)
{
    dc_check *check = part->check;
    int cores = dc_check_cores(check);

    if (cores > 1 && (cores == check->task->run->workers || check->parts < 2 * (cores - 1))) {
        check->parts++;
        dc_job_spawn(job, run_part, part);
    } else {
        part->run(job, part);
    }
}

void dc_check_join(dc_job *job, const dc_check *check)
{
    if (check->post)
        dc_job_join(job);
}

void dc_check_note(dc_check *check, double rank, const dc_error *flaw)
{
    pthread_mutex_lock(&check->lock);
    if (!check->flaws++ || rank < check->flaw_rank) {
        check->verdict.flaw = *flaw;
        check->flaw_rank = rank;
    }
    pthread_mutex_unlock(&check->lock);
}

bool dc_check_is_settled(dc_check *check, double rank)
{
    pthread_mutex_lock(&check->lock);
    bool settled = check->flaws && check->flaw_rank < rank;
    pthread_mutex_unlock(&check->lock);
    return settled;
}

static void examine_all(dc_job *job, dc_task_source *source, dc_run *run, size_t number)
{
    const audit *a = (audit *)source;
    dc_buffer info = {0};
    dc_error err;

    while (!*dc_job_stop_flag(job) && dc_post_take(a->post, &number)) {
        const dc_input *input = a->list.at[number];
        dc_task task = {.run = run, .input = input};
        dc_check check = {&task, a->post, .lock = PTHREAD_MUTEX_INITIALIZER, .verdict.info = info};
        if (input->problem ? !dc_fail(&err, DC_SYSTEM, "%s", input->problem)
                           : !a->examiner->examine(job, &check, a->examiner->options, &err))
            dc_check_note(&check, INFINITY, &err);
        dc_post_answer(a->post, &check.verdict);
        info = check.verdict.info;
        dc_buffer_clear(&info);
    }
    dc_buffer_free(&info);
}

static void ignore_problem(void *context, const char *subject, const char *cause, bool is_warning)
{
    (void)context, (void)subject, (void)cause, (void)is_warning;
}

static void ignore_progress(void *context, const dc_tally *tally)
{
    (void)context, (void)tally;
}

/* A worker is a run of its own with no output, so its threads and decoders serve every input. */
static void serve(void *context, dc_post *post)
{
    audit *a = context;
    dc_run_options options = {.jobs = a->cores, .memory = a->options->memory, .limits = a->options->limits};
    dc_tool tool = {a->examiner->files, .source = &a->source};

    a->post = post;
    close(a->fd);
    dc_run_tool(&options, &tool, &(dc_reporter){NULL, ignore_problem, .progress = ignore_progress});
}

/* In the parent */

static bool fail(audit *a, const char *subject, const dc_error *err)
{
    if (err->fault != DC_CLOSED) {
        a->reporter->problem(a->reporter->context, subject, err->text, false);
        a->result.tally.failed = true;
    }
    return false;
}

static const char *output_name(const audit *a)
{
    return a->options->output ? a->options->output : "standard output";
}

static bool write_lines(audit *a)
{
    dc_error err;

    if (a->lines.size && a->reporter->make_room && isatty(a->fd))
        a->reporter->make_room(a->reporter->context);
    bool ok = dc_buffer_check(&a->lines, &err) &&
              (!a->lines.size || dc_write_all(a->fd, &(struct iovec){a->lines.data, a->lines.size}, 1, &err));

    a->result.tally.bytes += a->lines.size;
    dc_buffer_clear(&a->lines);
    return ok || fail(a, output_name(a), &err);
}

static bool flush(void *context, double done, int64_t steps)
{
    audit *a = context;
    bool ok = write_lines(a);

    a->result.tally.done = done * (double)a->rows.count / (double)DC_MAX(a->list.count, 1);
    a->result.tally.steps = steps;
    a->reporter->progress(a->reporter->context, &a->result.tally);
    return ok;
}

static bool add_line(audit *a, const dc_input *input, dc_status status, dc_span line_end)
{
    dc_tally *tally = &a->result.tally;
    bool bad = status >= DC_IS_DAMAGED;
    dc_error err;

    dc_put_line_start(&a->lines, input);
    dc_buffer_append(&a->lines, line_end.text, line_end.length);
    a->result.counts[status]++;
    tally->bad_inputs += bad;
    tally->results++;
    if (!dc_tolerate(&a->tolerance, bad, &err))
        return write_lines(a) && fail(a, NULL, &err);
    return !(bad && a->options->on_error == DC_ON_ERROR_STOP) && (a->lines.size < DC_MIB || write_lines(a));
}

static bool add_lines(void *context, size_t number, dc_status status, dc_span line_end)
{
    audit *a = context;
    finding *found = &a->findings[number];
    dc_error err;

    if (found->is_shared && !(line_end.text = dc_arena_text(&a->kept, line_end.text, line_end.length))) {
        dc_error_memory(&err);
        return fail(a, NULL, &err);
    }
    found->status = status;
    found->line_end = line_end;
    for (; a->next_row < a->rows.count && a->audit_of[a->next_row] <= number; a->next_row++) {
        found = &a->findings[a->audit_of[a->next_row]];
        if (!add_line(a, a->rows.at[a->next_row], found->status, found->line_end))
            return false;
    }
    return true;
}

/* A picture cannot have a segment, so rows with and without one may fare differently. */
static bool share_audits(audit *a)
{
    size_t(*audits)[2] = calloc(a->inputs.list.count + 1, sizeof *audits); /* of each file, from 1 */

    a->audit_of = calloc(a->rows.count + 1, sizeof *a->audit_of);
    a->findings = calloc(a->rows.count + 1, sizeof *a->findings);
    bool ok = audits && a->audit_of && a->findings;
    for (size_t i = 0; ok && i < a->rows.count; i++) {
        const dc_input *input = a->rows.at[i];
        size_t own = 0, *number = input->row ? &audits[input->row->file][dc_input_has_segment(input)] : &own;
        if (*number)
            a->findings[*number - 1].is_shared = true;
        else if ((ok = DC_PUSH(&a->list, input)))
            *number = a->list.count;
        a->audit_of[i] = *number - 1;
    }
    free(audits);
    return ok;
}

static bool open_report(audit *a, const char *resumed)
{
    dc_pattern pattern = {0};
    const char *path = a->options->output;
    dc_error err;
    bool ok =
        !path || (dc_pattern_open(&pattern, path, &err) && (path = dc_pattern_name(&pattern, 0, NULL, &err)));

    if (ok && path && !dc_report_is_resumed(path, resumed))
        a->result.tally.misused = !(ok = dc_inputs_check_output(&a->inputs, path, &err));
    ok = ok && dc_report_open(path, resumed, &a->fd, &err);
    if (ok && path && strcmp(path, "-") != 0)
        ok = dc_sync_folder_of(path, &err);
    dc_pattern_close(&pattern);
    return ok || fail(a, a->result.tally.misused ? NULL : output_name(a), &err);
}

static bool list_part(audit *a, dc_error *err)
{
    dc_order order = {0};
    bool ok = dc_run_list(&a->inputs, &order, a->options, a->examiner->files, 0, a->reporter, err);

    for (size_t i = 0; ok && i < order.count; i++)
        ok = DC_PUSH(&a->rows, dc_order_input(&order, 0, i)) || dc_fail_memory(err);
    dc_order_free(&order);
    return ok;
}

static bool audit_inputs(audit *a, const dc_audit_options *options)
{
    const dc_run_options *run = a->options;
    dc_error err;

    if (!list_part(a, &err)) {
        a->result.tally.misused = err.fault == DC_INVALID;
        return fail(a, NULL, &err);
    }
    size_t listed = a->rows.count;
    if (options->resume.name && !dc_report_leave_out(&a->rows, options->resume, &err))
        return fail(a, options->resume.name, &err);
    if (!share_audits(a)) {
        dc_error_memory(&err);
        return fail(a, NULL, &err);
    }
    a->result.resumed = listed - a->rows.count;
    a->result.tally.step_name = a->examiner->step_name;
    a->result.tally.inputs = a->rows.count;
    a->tolerance.limit = run->max_errors;
    if (!open_report(a, options->resume.name))
        return false;
    dc_supervisor_setup setup = {.count = a->list.count,
                                 .cores = a->cores,
                                 .timeout = dc_given(options->timeout) ? dc_ratio_value(options->timeout) : 0,
                                 .memory = run->memory,
                                 .context = a,
                                 .serve = serve,
                                 .deliver = add_lines,
                                 .flush = flush};
    return dc_supervisor_run(&setup, &err) || fail(a, NULL, &err);
}

dc_audit_tally dc_audit(const dc_run_options *run, const dc_audit_options *options,
                        const dc_examiner *examiner, const dc_reporter *reporter)
{
    audit a = {{.start = examine_all},
               run,
               examiner,
               reporter,
               .cores = run->jobs ? run->jobs : dc_cpu_count(),
               .fd = -1};
    dc_error err;

    audit_inputs(&a, options);
    if (a.fd >= 0 && run->output && !dc_sync(a.fd, &err))
        fail(&a, output_name(&a), &err);
    if (a.fd >= 0 && close(a.fd) != 0 && !a.result.tally.failed) {
        dc_error_from_errno(&err);
        fail(&a, output_name(&a), &err);
    }
    dc_buffer_free(&a.lines);
    free(a.rows.at);
    free(a.list.at);
    free(a.audit_of);
    free(a.findings);
    dc_arena_free(&a.kept);
    dc_inputs_free(&a.inputs);
    return a.result;
}
