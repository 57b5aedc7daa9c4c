/* A sink takes a run's results in order, on one thread at a time. The last is the writer; a batch, a sheet or
 * a set of shards is made by a sink in front of it or in its place. */
#pragma once

#include "run/item.h"

typedef enum {
    DC_TAKEN,
    DC_SKIPPED,     /* its file is there already */
    DC_REFUSED,     /* this result cannot be written, through a fault of its own */
    DC_MISFIT,      /* its shape does not suit its batch, and the next is no likelier to */
    DC_NOT_WRITTEN, /* its file could not be made, but others may be */
    DC_BROKEN,      /* the output has failed or closed */
    DC_SATISFIED,
} dc_sink_status;

typedef struct dc_run dc_run;
typedef struct dc_sink dc_sink;

/* The first member of a sink's own struct. */
struct dc_sink {
    /* Takes over a record or bytes. */
    dc_sink_status (*put)(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err);
    /* Writes what it has held back, if the run has reached its end. May be NULL, as may the next. */
    dc_sink_status (*flush)(dc_sink *sink, dc_run *run, dc_error *err);
    dc_sink_status (*close)(dc_sink *sink, dc_run *run, dc_error *err);
    /* Is told that a task which has given results will give no more, though it had more. May be NULL. */
    void (*lose)(dc_sink *sink, dc_run *run);
};

/* Stacks records as the run's options say. Closing it frees it. NULL if memory ran out. */
dc_sink *dc_batch_sink_new(dc_error *err);
/* Stands in front of that under --even, and takes it over, even if it is NULL. */
dc_sink *dc_even_sink_new(dc_run *run, dc_sink *batches, dc_error *err);
