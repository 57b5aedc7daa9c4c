/* A table of inputs: a path, and optionally a start, an end, a key, a label and any other columns. */
#pragma once

#include "input/inputs.h"
#include "input/table.h"

typedef struct {
    dc_locator file;
    dc_table table;
    bool decimal_commas, decimal_points; /* some time shows that the table has them */
    dc_buffer text;
} dc_manifest;

/* On failure it has no rows, and must still be closed. */
bool dc_manifest_open(dc_manifest *manifest, dc_locator file, const dc_limits *limits, dc_error *err);
void dc_manifest_close(dc_manifest *manifest);

/* The input for a row, with its text kept in `arena`. A bad row has a problem. False if memory ran out. */
bool dc_manifest_input(dc_manifest *manifest, size_t row, dc_arena *arena, dc_input *input);
