/* Worker processes over a list of inputs: they are kept busy, timed, and replaced when they die, and their
 * verdicts leave in the order of the list.
 *
 * This runs on one thread and not on the pool, since only a process with one thread can safely fork at any
 * time. Each worker has a pool of its own. */
#pragma once

#include "audit/worker.h"

typedef struct {
    size_t count;   /* of inputs */
    int cores;      /* and so the most processes */
    double timeout; /* seconds for each input; 0 for no limit */
    size_t memory;  /* for verdicts that wait for an earlier one */
    void *context;
    void (*serve)(void *context, dc_post *post); /* a worker's whole life */
    /* Takes each verdict, in order. The second runs before every wait. False from either ends the run. */
    bool (*deliver)(void *context, size_t number, dc_status status, dc_span line_end);
    bool (*flush)(void *context, double done, int64_t steps); /* `done` counts inputs, and shares of them */
} dc_supervisor_setup;

/* Fails only if no worker can be started, or memory runs out. */
bool dc_supervisor_run(const dc_supervisor_setup *setup, dc_error *err);
