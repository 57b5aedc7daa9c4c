#ifndef DC_JOB_VPTS_H
#define DC_JOB_VPTS_H

#include "job/run.h"

enum { DC_VPTS_TABLE, DC_VPTS_TENSOR };

extern const char *const dc_vpts_format_names[];

typedef struct {
    int format, stream;
    bool keyframes;
} dc_vpts_options;

dc_tally dc_vpts(const dc_run_options *run, const dc_vpts_options *options, const dc_reporter *reporter);

#endif
