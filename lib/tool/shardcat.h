#pragma once

#include "extract/sample.h"

typedef struct {
    dc_sample_options sample;
    dc_mixing mixing; /* 0 for what is not given */
    bool count;       /* for list */
} dc_shardcat_options;

bool dc_shardcat_options_finish(dc_shardcat_options *options, const dc_run_options *run, dc_error *err);
dc_tally dc_shardcat(const dc_run_options *run, const dc_shardcat_options *options,
                     const dc_reporter *reporter);
dc_tally dc_shardcat_list(const dc_run_options *run, const dc_shardcat_options *options,
                          const dc_reporter *reporter);

bool dc_shardcat_index_check(const dc_run_options *run, dc_error *err);
dc_tally dc_shardcat_index(const dc_run_options *run, const dc_reporter *reporter);
