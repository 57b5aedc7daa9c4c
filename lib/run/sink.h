/* The end of the line: results are batched, put in the form asked for, and written to one output or a file
 * each. */
#pragma once

#include "base/limits.h"
#include "io/output.h"
#include "io/pattern.h"
#include "record/write.h"
#include "run/item.h"
#include "run/outcome.h"

typedef enum {
    DC_AS_STREAM,
    DC_AS_NPY,
    DC_AS_RAW,
    DC_AS_WAV,
    DC_AS_SAFETENSORS,
    DC_AS_LIST,
    DC_AS_JSON,
    DC_AS_STATS
} dc_form;

typedef struct {
    int64_t size; /* 0 for no batches */
    bool drop_last;
} dc_batch_options;

typedef struct {
    dc_form form;
    const char *field; /* whose tensor npy, raw and wav write; NULL for the only one */
    dc_batch_options batch;
    /* Takes word of a record that was held for a batch and is left out after all. Its task may have ended.
     * Without this, a record that is unlike the first of its batch is refused at once. */
    void (*left_out)(void *context, const dc_item *item, dc_error *why);
    void *context;
    dc_inputs *inputs;  /* which no file may replace */
    size_t memory;      /* that batches may hold */
    bool one_to_a_file; /* a named file takes only one result */
    bool has_head;
    int64_t head; /* stop after this many, counting a batch as one */
} dc_sink_options;

typedef enum {
    DC_TAKEN,
    DC_REFUSED,     /* this result cannot be written, through a fault of its own */
    DC_MISFIT,      /* its shape does not suit its batch, and the next is no likelier to */
    DC_NOT_WRITTEN, /* its file could not be made, but others may be */
    DC_BROKEN,      /* the output has failed or closed */
    DC_SATISFIED,
} dc_sinking;

typedef struct {
    DC_VECTOR(dc_item *) members;
    DC_VECTOR(const dc_record *) records; /* theirs */
    dc_record stacked;                    /* points into them */
} dc_held_batch;

typedef struct {
    dc_sink_options options;
    const dc_limits *limits;
    dc_item_stock *stock;
    dc_pattern pattern;
    dc_output output;
    dc_unsynced unsynced;
    const char *name; /* of the output, for messages */
    bool headed, on_terminal;
    bool lends; /* it can lend records' memory to a pipe */
    int64_t count;
    size_t bytes;
    dc_held_batch batches[3], *filling, *rival, *leaving;
    dc_background_write write; /* of the last of those */
    dc_buffer text, key;
} dc_sink;

/* `path` is a file, a pattern, or NULL for standard output. A terminal gets the listing, not binary. */
bool dc_sink_open(dc_sink *sink, const char *path, const dc_sink_options *options, const dc_limits *limits,
                  dc_item_stock *stock, dc_error *err);
/* Takes over a record or bytes. `key` is the input's. */
dc_sinking dc_sink_put(dc_sink *sink, dc_item *item, const char *key, dc_error *err);
/* Writes a last, short batch. */
dc_sinking dc_sink_flush(dc_sink *sink, dc_error *err);
/* Waits until all that was put has been written. */
dc_sinking dc_sink_wait(dc_sink *sink, dc_error *err);
/* Without an outcome, as after a failed write, no file appears. */
bool dc_sink_close(dc_sink *sink, const dc_outcome *outcome, dc_error *err);
