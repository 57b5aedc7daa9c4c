#pragma once

#include "transcode/transcode.h"

typedef struct {
    dc_transcoding transcoding;
    int format; /* a place in dc_media_format_names, or -1 */
} dc_vwrite_options;

bool dc_vwrite_options_finish(dc_vwrite_options *options, const dc_run_options *run, dc_error *err);
dc_tally dc_vwrite(const dc_run_options *run, const dc_vwrite_options *options, const dc_reporter *reporter);
