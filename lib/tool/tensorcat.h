#pragma once

#include "run/run.h"

extern const char *const dc_tensorcat_target_names[];

typedef struct {
    bool list, json, stats;
    int to; /* a place in dc_tensorcat_target_names, or -1 */
    const char *select;
    int64_t head; /* -1 for all */
} dc_tensorcat_options;

bool dc_tensorcat_options_check(const dc_tensorcat_options *options, dc_error *err);
dc_tally dc_tensorcat(const dc_run_options *run, const dc_tensorcat_options *options,
                      const dc_reporter *reporter);
