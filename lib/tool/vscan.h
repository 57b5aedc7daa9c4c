#pragma once

#include "run/run.h"
#include "shot/shots.h"

typedef struct {
    dc_shot_options shots;
    int stream;
} dc_vscan_options;

/* Gives the defaults to what was left out, and rejects options that disagree. */
bool dc_vscan_options_finish(dc_vscan_options *options, dc_error *err);
dc_tally dc_vscan(const dc_run_options *run, const dc_vscan_options *options, const dc_reporter *reporter);
