/* A table of inputs: a path, and optionally a segment, a key, a label, a text, a box and any other columns.
 */
#pragma once

#include "input/inputs.h"

typedef struct {
    dc_inputs *inputs; /* whose options and classes it obeys, and in whose memory it keeps its inputs' text */
    dc_locator file, base; /* paths are relative to the second */
    dc_table table;
    dc_columns columns;                  /* those named, and the usual ones that it has */
    bool decimal_commas, decimal_points; /* some time shows that the table has them */
    bool failed;                         /* memory ran out */
    dc_buffer text;
} dc_manifest;

/* It must be closed even after a failure. The fault is DC_INVALID where the options are to blame. */
bool dc_manifest_open(dc_manifest *manifest, dc_inputs *inputs, const dc_limits *limits, dc_error *err);
void dc_manifest_close(dc_manifest *manifest);

/* Whether --where, if there is any, leaves the row in. One on which it fails stays, as a bad row. */
bool dc_manifest_keeps(dc_manifest *manifest, size_t row);
/* The input for a row. A bad row has a problem. False if memory ran out. */
bool dc_manifest_input(dc_manifest *manifest, size_t row, dc_input *input);

/* @START-END in the shortest decimal seconds, as in a segment's key. */
void dc_put_segment(dc_buffer *out, dc_window segment);
