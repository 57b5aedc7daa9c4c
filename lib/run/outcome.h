/* What becomes of -o FILE, by how the run went. An older file gives way only to a whole result. */
#pragma once

#include "input/inputs.h"
#include "io/output.h"

typedef struct {
    bool has_results;
    bool flawed;   /* it will exit 1 */
    bool finished; /* it reached the end of its inputs */
} dc_outcome;

/* Whether the output may take its own name. */
bool dc_outcome_is_kept(const dc_outcome *outcome, dc_output *output);
/* Ends one that may not: its results go to FILE.partial. False if there is anything to tell, which fails the
 * run. */
bool dc_outcome_set_aside(const dc_outcome *outcome, dc_output *output, dc_inputs *inputs, dc_error *err);
