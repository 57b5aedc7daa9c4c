#include "run/options.h"

#include <string.h>

#include "io/pattern.h"

const char *const dc_on_error_names[] = {"continue", "stop", "skip", NULL};

static bool check_output(const char *output, bool *by_key, dc_error *err)
{
    dc_pattern pattern;

    if (strstr(output, "://") || strncmp(output, "pipe:", 5) == 0)
        return dc_fail(err, DC_INVALID,
                       "-o: output goes to local files, or down a pipe to a store's own client");
    if (!dc_pattern_open(&pattern, output, err))
        return dc_context(err, "-o %s", output);
    *by_key = pattern.has_key && !pattern.needs_result;
    dc_pattern_close(&pattern);
    return true;
}

static bool check_weights(const dc_run_options *options, dc_error *err)
{
    const dc_input_options *inputs = &options->inputs;
    size_t count = options->order.weights.count;

    if (!options->order.repeat)
        return dc_fail(err, DC_INVALID, "--weights needs --repeat, since each input has epochs of its own");
    if (inputs->files_from.name || inputs->manifest.name)
        return dc_fail(err, DC_INVALID,
                       "--weights mixes the command line's inputs, so it takes no list or table");
    if (count != inputs->path_count)
        return dc_fail(
            err, DC_INVALID,
            "--weights has %zu for %zu inputs: expected one each; quote a pattern, for it to be one input",
            count, inputs->path_count);
    return true;
}

static bool check_order(const dc_run_options *options, dc_error *err)
{
    const dc_order_options *order = &options->order;

    if (order->steps.count && !order->even)
        return dc_fail(err, DC_INVALID, "--steps applies to --even");
    if (order->even && options->skip_existing)
        return dc_fail(err, DC_INVALID,
                       "--even gives a record at every position, so it takes no --skip-existing");
    if (order->describe && options->output)
        return dc_fail(err, DC_INVALID, "--describe prints a line and no record, so it takes no -o");
    for (size_t i = 0; (order->repeat || order->even) && i < options->inputs.path_count; i++)
        if (strcmp(options->inputs.paths[i], "-") == 0)
            return dc_fail(err, DC_INVALID, "%s cannot read standard input again; save it to a file",
                           order->repeat ? "--repeat" : "--even");
    return !order->weights.count || check_weights(options, err);
}

bool dc_run_options_check(const dc_run_options *options, dc_error *err)
{
    bool must_agree = options->inputs.part.count || options->order.resumes, by_key = false;

    if (options->output && !check_output(options->output, &by_key, err))
        return false;
    if (options->skip_existing && (!by_key || options->batch.size || options->order.repeat))
        return dc_fail(err, DC_INVALID,
                       "--skip-existing needs a file for each input: -o with {key} or {stem} and perhaps "
                       "{label}, and no --batch or --repeat");
    if (must_agree && options->order.shuffle && !options->seed.given)
        return dc_fail(err, DC_INVALID,
                       "with --part or --skip, --shuffle needs --seed, so that every run has the same order");
    if (options->batch.drop_last && !options->batch.size)
        return dc_fail(err, DC_INVALID, "--drop-last applies to --batch");
    if (options->batch.padding.wanted && !options->batch.size)
        return dc_fail(err, DC_INVALID, "--pad-batch applies to --batch");
    if (options->batch.padding.has_mask_fill && !options->batch.padding.wanted)
        return dc_fail(err, DC_INVALID, "--mask-fill applies to --pad-batch");
    return dc_input_options_check(&options->inputs, err) && check_order(options, err);
}
