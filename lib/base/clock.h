/* The time, for deadlines and progress. */
#pragma once

#include <time.h>

/* From an arbitrary start, to a few milliseconds. It costs no system call. */
static inline double dc_steady_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
