#include "run/options.h"

#include <string.h>

#include "io/pattern.h"

const char *const dc_on_error_names[] = {"continue", "stop", "skip", NULL};

static bool check_output(const char *output, dc_error *err)
{
    dc_pattern pattern;

    if (strstr(output, "://") || strncmp(output, "pipe:", 5) == 0)
        return dc_fail(err, DC_INVALID,
                       "-o: output goes to local files, or down a pipe to a store's own client");
    if (!dc_pattern_open(&pattern, output, err))
        return dc_context(err, "-o %s", output);
    dc_pattern_close(&pattern);
    return true;
}

bool dc_run_options_check(const dc_run_options *options, dc_error *err)
{
    bool must_agree = options->inputs.part.count || options->order.resumes;

    if (options->output && !check_output(options->output, err))
        return false;
    if (must_agree && options->order.shuffle && !options->seed.given)
        return dc_fail(err, DC_INVALID,
                       "with --part or --skip, --shuffle needs --seed, so that every run has the same order");
    if (options->batch.drop_last && !options->batch.size)
        return dc_fail(err, DC_INVALID, "--drop-last applies to --batch");
    for (size_t i = 0; options->order.repeat && i < options->inputs.path_count; i++)
        if (strcmp(options->inputs.paths[i], "-") == 0)
            return dc_fail(err, DC_INVALID, "--repeat cannot read standard input again; save it to a file");
    return dc_input_options_check(&options->inputs, err);
}
