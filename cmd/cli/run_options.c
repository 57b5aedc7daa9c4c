/* The options for inputs, running and limits. */
#include <inttypes.h>

#include "base/parse.h"
#include "cli/values.h"
#include "select/selection.h"

#define MOST_JOBS 4096

static bool parse_part(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_part *part = member;
    dc_span count = dc_span_of(text), index;
    return (dc_span_split(&count, '/', &index) && dc_parse_int(index, &part->index) &&
            dc_parse_int(count, &part->count) && part->index >= 0 && part->index < part->count) ||
           cli_expected(err, "I/N with I from 0 to N-1, such as 0/8");
}

static bool parse_seed(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_seed *seed = member;
    seed->given = dc_parse_unsigned(dc_span_of(text), &seed->value);
    return seed->given || cli_expected(err, "a whole number from 0 to %" PRIu64, UINT64_MAX);
}

static bool parse_jobs(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int(option, text, member, err) &&
           (*(int *)member <= MOST_JOBS || cli_expected(err, "at most %d", MOST_JOBS));
}

#define AT(member) offsetof(cli_tool, member)

const cli_option cli_input_options[] = {
    {"files-from", "LIST", cli_text, AT(run.inputs.files_from),
     .help = "also read the inputs named in LIST, one a line"},
    {"null", NULL, cli_flag, AT(run.inputs.nul), .letter = '0', .help = "names in that list end with NUL"},
    {"part", "I/N", parse_part, AT(run.inputs.part), .help = "take inputs I, I+N, I+2N, ..., counted from 0"},
    {0},
};

const cli_option cli_seed_options[] = {
    {"seed", "N", parse_seed, AT(run.seed),
     .help = "fix every random choice; otherwise a seed is drawn and recorded"},
    {0},
};

const cli_option cli_run_options[] = {
    {"output", "FILE", cli_text, AT(run.output), .letter = 'o',
     .help =
         "write FILE, whole or not at all; with {n}, {n:04}, {key} or {stem} in it, a file for each result"},
    {"jobs", "N", parse_jobs, AT(run.jobs), .letter = 'j', .code = 1,
     .help = "threads (default: the CPUs allowed)"},
    {"memory", "BYTES", cli_bytes, AT(run.memory), .fallback = "1G", .help = "for records in flight"},
    {"on-error", "WHAT", cli_choice, AT(run.on_error), .choices = dc_on_error_names, .fallback = "continue",
     .help = "after a bad input"},
    {"progress", NULL, cli_flag, AT(progress),
     .help = "show progress even where standard error is not a terminal"},
    {"quiet", NULL, cli_flag, AT(quiet), .letter = 'q', .help = "never show progress"},
    {0},
};

const cli_option cli_picture_limit_options[] = {
    {"limit-pixels", "N", cli_pixels, offsetof(dc_limits, pixels), .fallback = "256M",
     .help = "largest picture"},
    {0},
};

const cli_option cli_record_limit_options[] = {
    {"limit-record", "BYTES", cli_bytes, offsetof(dc_limits, record), .fallback = "4G",
     .help = "largest record"},
    {"limit-header", "BYTES", cli_bytes, offsetof(dc_limits, header), .fallback = "16M",
     .help = "largest header"},
    {0},
};

const cli_option cli_depth_limit_options[] = {
    {"limit-depth", "N", cli_count, offsetof(dc_limits, depth), .fallback = "256", .code = 3,
     .help = "deepest JSON"},
    {0},
};

const cli_option cli_window_options[] = {
    {"start", "TIME", cli_time, offsetof(dc_window, start),
     .help = "from this time: 1.5, 1:02:03.5 or 1001/30000"},
    {"end", "TIME", cli_time, offsetof(dc_window, end), .help = "up to this time, but not including it"},
    {0},
};

const cli_option cli_stream_options[] = {
    {"stream", "N", cli_int, 0, .help = "the container's stream N (default: the best video)"},
    {0},
};
