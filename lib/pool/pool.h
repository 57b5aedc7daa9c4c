/* The ordered worker pool.
 *
 * Jobs stand in a line, and results leave in the order of that line whatever order they were made in. What a
 * job emits or spawns takes its place just ahead of the job itself. So a job that spawns others to fill a
 * record and then emits the record needs no join: the record cannot leave before they have ended.
 *
 * A job reserves memory before it allocates, and waits if too much is in flight. The job at the front never
 * waits, so one result always proceeds. A waiting job runs queued jobs from ahead of it, so the line always
 * moves. There is no writer thread: the worker that completes the front of the line delivers it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* A result counts for this much until it leaves, however little was reserved for it. It is about what a
 * record's names and header take, and it is they that fill the memory when frames or samples are tiny. */
#define DC_LEAST_RESULT ((size_t)8 << 10)

typedef struct dc_job dc_job;

/* Every job that was spawned is run, once, so it can free its argument. After a stop it should do no more. */
typedef void dc_job_function(dc_job *job, void *argument);

/* The first member of whatever a job emits. */
typedef struct dc_result {
    struct dc_result *next;
    size_t bytes; /* of the job's reservation, given back when this has left */
    bool last;    /* of that reservation */
} dc_result;

typedef struct {
    int workers;   /* threads, counting the caller's; each starts when there is work for it */
    size_t memory; /* the most that may be reserved, besides what the front job needs */
    void *context;
    /* The line starts as `count` jobs that run `start`, with numbers from 0. */
    size_t count;
    void (*start)(dc_job *job, void *context, size_t number);
    /* Takes each result, in order and one at a time. False stops the pool, and any later results
     * then come as `unwanted`. */
    bool (*deliver)(void *context, dc_result *result, bool unwanted);
} dc_pool_setup;

/* Returns when every job has ended and every result has been delivered. False if memory ran out first. */
bool dc_pool_run(const dc_pool_setup *setup);

/* Waits for room and adds `bytes` to the job's reservation. False if the pool has stopped. */
bool dc_job_reserve(dc_job *job, size_t bytes);
/* Lets a long job make many results before its turn has come, though never with more than half the memory. */
void dc_job_run_ahead(dc_job *job);
/* Hands over a result, and with it up to `bytes` of the reservation. The rest returns as the job ends. */
void dc_job_emit(dc_job *job, dc_result *result, size_t bytes);
/* Queues a job. If too many are queued already, it first helps with those. */
void dc_job_spawn(dc_job *job, dc_job_function *function, void *argument);
/* The same, for jobs that differ much in length. The cost is in any one unit. */
void dc_job_spawn_costing(dc_job *job, size_t cost, dc_job_function *function, void *argument);
/* Queues a job only if a worker has nothing else to do, and never runs it meanwhile. Returns whether it did.
 */
bool dc_job_offer(dc_job *job, dc_job_function *function, void *argument);
/* Returns once all that is ahead of the job has ended and left, helping with it meanwhile. */
void dc_job_join(dc_job *job);

/* From 0 to workers - 1. State kept by this number must not be in use across the calls above. */
int dc_job_worker(const dc_job *job);
/* Set once the pool has stopped. */
const atomic_bool *dc_job_stop_flag(const dc_job *job);
