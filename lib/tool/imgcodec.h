/* imgcodec's commands. */
#pragma once

#include "field/image.h"
#include "image/encode.h"
#include "run/run.h"

typedef struct {
    dc_pixel_options pixels;
    dc_encoding encoding; /* each member is -1 until it is given */
    int input_layout;
    int64_t epoch; /* -1 for each record's own */
    int cell, columns;
} dc_imgcodec_options;

/* Settles the format from the output's name or else from `otherwise`, which may be -1, and fills in the
 * defaults. */
bool dc_encoding_finish(dc_encoding *encoding, const char *output, int otherwise, dc_error *err);

typedef dc_tally dc_imgcodec_command(const dc_run_options *run, const dc_imgcodec_options *options,
                                     const dc_reporter *reporter);

dc_imgcodec_command dc_imgcodec_decode, dc_imgcodec_info, dc_imgcodec_encode, dc_imgcodec_transform,
    dc_imgcodec_sheet;
