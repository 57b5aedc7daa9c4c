/* A table of labels: its two columns, and the samples that its names mean. */
#pragma once

#include "pack/catalog.h"

#define DC_NO_SAMPLE SIZE_MAX

typedef struct {
    const char *name, *label;
    size_t sample;
    int64_t line;
    const char *problem; /* if set, it costs the sample, if it names one */
} dc_label_row;

/* Zeroed to begin with, but for the first. */
typedef struct {
    dc_catalog *catalog;
    DC_VECTOR(dc_label_row) rows; /* without any title, header or total */
    dc_table table;
    dc_map samples; /* by the names of their members, and by their keys */
    dc_map aliases; /* the same by other names, in their composed spellings */
    dc_buffer text, composed;
    bool failed; /* memory ran out */
} dc_label_table;

/* Fails unless some row names a sample. It must be freed even then. */
bool dc_label_table_read(dc_label_table *labels, dc_span text, const dc_limits *limits, dc_error *err);
void dc_label_table_free(dc_label_table *labels);
