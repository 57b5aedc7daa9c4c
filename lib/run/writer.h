/* The end of the line: results are put in the form asked for, and written to one output or a file each. */
#pragma once

#include "io/output.h"
#include "io/pattern.h"
#include "record/write.h"
#include "run/outcome.h"
#include "run/sink.h"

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
    dc_form form;
    const char *field;  /* whose tensor npy, raw and wav write; NULL for the only one */
    bool one_to_a_file; /* a named file takes only one result */
    bool has_head;
    int64_t head; /* stop after this many, counting a batch as one */
} dc_writer_options;

typedef struct {
    dc_writer_options options;
    const dc_limits *limits;
    dc_inputs *inputs; /* which no file may replace */
    bool skips_existing;
    dc_pattern pattern;
    dc_output output;
    dc_unsynced unsynced;
    const char *name; /* of the output, for messages */
    bool headed, on_terminal;
    bool lends; /* it can lend records' memory to a pipe */
    int64_t count;
    size_t bytes;
    dc_buffer text;
} dc_writer;

/* Its first four members are set. `path` is a file, a pattern, or NULL for standard output. A terminal gets
 * the listing, not binary. */
bool dc_writer_open(dc_writer *writer, const char *path, dc_error *err);
/* The item stays the caller's. */
dc_sink_status dc_writer_put(dc_writer *writer, dc_item *item, dc_error *err);
/* Any file is named after `namesake`. With `background`, the caller must end that write before the next. */
dc_sink_status dc_writer_put_record(dc_writer *writer, dc_record *record, dc_record *namesake,
                                    dc_background_write *background, dc_error *err);

/* A result that is written in parts. If it does not begin as DC_TAKEN, it takes none. A pattern's file that
 * is not ended never appears. */
dc_sink_status dc_writer_begin(dc_writer *writer, const dc_naming *naming, dc_error *err);
bool dc_writer_append(dc_writer *writer, const void *bytes, size_t size, dc_error *err);
dc_sink_status dc_writer_end(dc_writer *writer, dc_error *err);

/* Without an outcome, as after a failed write, no file appears. */
bool dc_writer_close(dc_writer *writer, const dc_outcome *outcome, dc_error *err);
