/* Records to bytes. */
#pragma once

#include <pthread.h>

#include "base/limits.h"
#include "record/record.h"

/* Makes the header. The names, shapes and metadata are then fixed; the data can still be filled in. */
bool dc_record_seal(dc_record *record, const dc_limits *limits, dc_error *err);
/* Writes a sealed record, straight from its tensors' memory. */
bool dc_record_write(const dc_record *record, int fd, dc_error *err);

/* The same write, while the caller goes on. Zeroed to begin with. */
typedef struct {
    bool begun, has_thread, ok;
    const dc_record *record; /* which must stay as it is until the end */
    int fd;
    pthread_t thread;
    dc_error err;
} dc_background_write;

void dc_record_write_begin(dc_background_write *write, const dc_record *record, int fd);
/* Waits for it, if one has begun. */
bool dc_record_write_end(dc_background_write *write, dc_error *err);
