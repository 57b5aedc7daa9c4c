#pragma once

#include "field/audio.h"
#include "pixel/options.h"
#include "run/run.h"
#include "select/selection.h"

typedef struct {
    dc_selection selection;
    dc_pixel_options pixels;
    dc_audio_options audio;
    bool no_video;
    int stream;
} dc_vread_options;

bool dc_vread_options_check(const dc_vread_options *options, dc_error *err);
dc_tally dc_vread(const dc_run_options *run, const dc_vread_options *options, const dc_reporter *reporter);
