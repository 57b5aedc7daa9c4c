#include "run/outcome.h"

bool dc_outcome_is_kept(const dc_outcome *outcome, dc_output *output)
{
    if (!output->path.size)
        return true;
    if (!outcome->finished)
        return false;
    if (!outcome->has_results)
        return !outcome->flawed && dc_output_old_size(output) <= 0;
    return !outcome->flawed || dc_output_old_size(output) < 0;
}

bool dc_outcome_set_aside(const dc_outcome *outcome, dc_output *output, dc_inputs *inputs, dc_error *err)
{
    bool has_old = dc_output_old_size(output) >= 0;
    const char *state = has_old ? "the older file stays" : "it is not written";

    if (!outcome->has_results)
        return !has_old || dc_fail(err, DC_INVALID, "this run gave nothing, so %s", state);
    const char *partial = dc_output_divert(output);
    dc_error note;
    dc_error_set(&note, DC_INVALID, "%s; the good results of this run are in %.400s", state, partial);
    if (!dc_inputs_check_output(inputs, partial, err) || !dc_output_commit(output, err))
        return dc_context(err, "%s, and the good results of this run cannot be kept", state);
    *err = note;
    return false;
}
