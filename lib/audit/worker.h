/* A process that judges inputs, so that its death costs only the one in hand.
 *
 * It is given a batch of inputs at a time, by number, and pins each verdict to a board in memory that it
 * shares with its parent. So a quick input costs no system call, and finished work outlives the process. */
#pragma once

#include <sys/types.h>

#include "audit/verdict.h"
#include "base/parse.h"

typedef struct {
    size_t first, end;
} dc_input_batch;

/* Inside the process */

typedef struct dc_post dc_post;

/* Waits for the next input. False when there will be no more. */
bool dc_post_take(dc_post *post, size_t *number);
void dc_post_answer(dc_post *post, const dc_verdict *verdict);
/* Counts a step of work, with which `share` of the input in hand is done. From any thread. */
void dc_post_advance(const dc_post *post, double share);
/* How many threads it may keep busy now. That grows as other workers run out of inputs. */
int dc_post_cores(const dc_post *post);

/* In the parent, which must have one thread. Zeroed, a worker is one that is not running. */

typedef struct dc_worker {
    struct dc_worker *next;
    pid_t pid;
    int socket; /* readable when a batch is over, or the process has died */
    struct dc_board *board;
    size_t read; /* bytes of the board */
} dc_worker;

/* The process is a copy of this one, and ends when `serve` returns or this one ends. */
bool dc_worker_start(dc_worker *worker, void (*serve)(void *context, dc_post *post), void *context,
                     dc_error *err);
/* It answers in order, at least for the first, and leaves the rest if that takes long. */
void dc_worker_give(dc_worker *worker, dc_input_batch batch);
void dc_worker_allow(dc_worker *worker, int cores);
/* The next verdict, if there is one: the end of a line, which lasts until the next batch. */
bool dc_worker_read(dc_worker *worker, dc_status *status, dc_span *line_end);
/* The share that is done of the input in hand. It adds the steps since it was last asked. */
double dc_worker_progress(const dc_worker *worker, int64_t *steps);
/* Once the socket is readable: true if a batch is over, false if the process has died. */
bool dc_worker_is_back(const dc_worker *worker);
/* Ends the process and any command that it runs, and says how it ended, as waitpid does. Its verdicts can
 * still be read, until it is freed. */
int dc_worker_stop(dc_worker *worker);
void dc_worker_free(dc_worker *worker);

/* Ends every worker. It is safe in a signal handler. */
void dc_worker_end_all(void);
