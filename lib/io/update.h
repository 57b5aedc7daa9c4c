/* An output that leaves a file untouched if it already holds the right bytes. They are compared as they come,
 * and nothing is written until they differ. */
#pragma once

#include "io/output.h"
#include "io/source.h"

typedef struct {
    const char *path; /* borrowed */
    bool agrees;      /* `old` is open, and has begun with all the bytes so far */
    dc_source old;
    int64_t size; /* so far, less what is pending */
    dc_output output;
    dc_buffer pending, block;
} dc_update;

/* Creates the folders that lead to `path`. "-" is standard output. */
bool dc_update_open(dc_update *update, const char *path, dc_error *err);
bool dc_update_put(dc_update *update, const void *bytes, size_t size, dc_error *err);
/* After the last bytes: settles whether it `agrees`, and if not leaves them all in `output`. */
bool dc_update_flush(dc_update *update, dc_error *err);
/* If the file changes, `dependent`, which describes it and may be NULL, is removed first. */
bool dc_update_commit(dc_update *update, const char *dependent, dc_error *err);
/* Ends an update, committed or not. A zeroed one may be closed too. */
void dc_update_close(dc_update *update);

/* All of that at once. */
bool dc_update_file(const char *path, const dc_buffer *contents, dc_error *err);
