#pragma once

#include "field/audio.h"
#include "field/decoders.h"
#include "run/run.h"
#include "select/sampler.h"

typedef struct {
    const char *only, *select, *require; /* fields, with commas */
    bool raw;
    dc_suffix_rules as, handlers, renamings;
    int image_spec; /* -1 for none */
    dc_pixel_options pixels;
    dc_sampling sampling; /* its sampler is -1 to take every frame */
    dc_audio_options audio;
    int64_t buffer; /* 0 if not given */
    bool count;     /* for list */
} dc_shardcat_options;

bool dc_shardcat_options_finish(dc_shardcat_options *options, const dc_run_options *run, dc_error *err);
dc_tally dc_shardcat(const dc_run_options *run, const dc_shardcat_options *options,
                     const dc_reporter *reporter);
dc_tally dc_shardcat_list(const dc_run_options *run, const dc_shardcat_options *options,
                          const dc_reporter *reporter);
