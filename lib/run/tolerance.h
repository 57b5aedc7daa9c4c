/* --max-errors: how many bad inputs or samples a run puts up with. */
#pragma once

#include "base/error.h"
#include "base/ratio.h"

#define DC_ERROR_WINDOW 1000

typedef struct {
    dc_ratio most; /* not given for no limit */
    bool is_percent;
} dc_max_errors;

/* Zeroed to begin with, but for the limit. */
typedef struct {
    dc_max_errors limit;
    int64_t count, bad;
    int bad_lately;
    bool lately[DC_ERROR_WINDOW];
} dc_tolerance;

/* Counts the next outcome. False, with the reason, if there have now been too many bad ones. */
bool dc_tolerate(dc_tolerance *tolerance, bool bad, dc_error *err);
