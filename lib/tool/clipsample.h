#pragma once

#include "field/audio.h"
#include "pixel/options.h"
#include "run/run.h"
#include "select/sampler.h"

typedef struct {
    dc_sampling sampling;
    dc_pixel_options pixels;
    dc_audio_options audio;
    int stream;

    bool plan;
} dc_clipsample_options;

bool dc_clipsample_options_check(const dc_clipsample_options *options, const dc_run_options *run,
                                 dc_error *err);
dc_tally dc_clipsample(const dc_run_options *run, const dc_clipsample_options *options,
                       const dc_reporter *reporter);
