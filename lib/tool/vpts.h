#pragma once

#include "extract/media.h"
#include "report/columns.h"

enum { DC_VPTS_TABLE, DC_VPTS_TENSOR, DC_VPTS_JSON };

extern const char *const dc_vpts_format_names[];

typedef struct {
    int format;
    dc_stream_choice chosen;
    dc_frame_columns columns; /* none for the usual ones */
    bool keyframes, audio, info, plot, summary, streams, check;
    int width; /* of the terminal; 0 if the output is not one */
    bool unicode;
} dc_vpts_options;

bool dc_vpts_options_check(const dc_vpts_options *options, const dc_run_options *run, dc_error *err);
dc_tally dc_vpts(const dc_run_options *run, const dc_vpts_options *options, const dc_reporter *reporter);
