/* Where bytes come from: a file, memory, a pipe or a URL, all read by position.
 *
 * A file or memory can be read anywhere, from any number of threads. A pipe has one reader, which goes
 * forward; besides, it can read again what dc_source_peek has seen and, if asked to keep them, its latest
 * bytes. A URL is like a file if its server allows that, and otherwise like a pipe. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

#define DC_SOURCE_TAIL ((size_t)128 << 10)
#define DC_STOP_CHECK_MS 50 /* how often a wait looks at its stop flag */

static inline bool dc_is_stopped(const atomic_bool *stop)
{
    return stop && *stop;
}

typedef struct dc_command dc_command;

/* A source that is neither a descriptor nor memory. If it is not seekable, its offsets come in order. */
typedef struct {
    bool (*read)(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err);
    void (*close)(void *state);
    void (*expect_seeks)(void *state); /* optional, as is the next */
    void (*vouch)(void *state);
} dc_source_ops;

/* Tells one version of a file from another. Zeros tell nothing. */
typedef struct {
    uint64_t content, inode;
} dc_version;

typedef struct {
    int fd;                /* -1 for memory, and for what `ops` read until it is spooled */
    const uint8_t *memory; /* borrowed */
    int64_t base;          /* where a file on standard input stood */
    int64_t size;          /* -1 for a pipe that has not ended */
    bool seekable;
    bool remote;    /* so its bytes are dear to read twice */
    bool keep_tail; /* a pipe keeps at least its latest DC_SOURCE_TAIL bytes */
    dc_version version;

    _Atomic(int64_t) latest; /* the offset of the latest read */
    int64_t taken;           /* from a pipe so far, or put in a spool */
    uint64_t watched;        /* if set, a file's reads fail once this is no longer its content's version */
    dc_buffer head, tail;
    const atomic_bool *stop;
    const dc_source_ops *ops;
    void *state;
    dc_command *command; /* that writes to the pipe */
} dc_source;

#define DC_NO_SOURCE ((dc_source){.fd = -1, .size = -1}) /* which may be closed */

/* A local file, or "-" for standard input. Waiting on a pipe or a server ends with DC_STOPPED soon after
 * *stop, which may be NULL, is set. */
bool dc_source_open(dc_source *source, const char *path, const atomic_bool *stop, dc_error *err);
/* Reads `fd` as a pipe, whatever it is, so that its position moves. The caller keeps its descriptor. */
bool dc_source_from_fd(dc_source *source, int fd, dc_error *err);
void dc_source_from_memory(dc_source *source, const void *bytes, size_t size);
void dc_source_close(dc_source *source);

/* Up to `size` bytes, without waiting for more than a pipe has. *got is 0 only at the end. */
bool dc_source_read_some(dc_source *source, int64_t offset, void *into, size_t size, size_t *got,
                         dc_error *err);
/* *got is less than `size` only at the end. */
bool dc_source_read(dc_source *source, int64_t offset, void *into, size_t size, size_t *got, dc_error *err);
/* The same before reading has begun. A pipe keeps everything up to the last byte seen, for its reader. */
bool dc_source_peek(dc_source *source, int64_t offset, void *into, size_t size, size_t *got, dc_error *err);
/* Exactly `size` bytes, or DC_DAMAGED: "ends inside WHAT". If `into` is NULL they are passed over. */
bool dc_source_need(dc_source *source, int64_t offset, void *into, size_t size, const char *what,
                    dc_error *err);
/* Replaces the contents of `into` with all of the source's, or with the first `most` bytes. */
bool dc_source_read_all(dc_source *source, size_t most, dc_buffer *into, dc_error *err);

/* Says that all of it has been read and found whole, so that a cache may keep it. */
void dc_source_vouch(dc_source *source);
/* Whether a source that was opened again is still the version that it was. */
bool dc_source_is_still(const dc_source *source, dc_version before, dc_error *err);

/* How far along the latest read was, from 0 to 1; 0 for a pipe. Any thread may ask. */
double dc_source_share(const dc_source *source);

/* Copies a pipe that has only been peeked at to an unlinked file in TMPDIR. A seekable URL keeps there
 * what it fetches from now on, if it can, so as to fetch nothing twice. Other sources stay as they are. */
bool dc_source_make_seekable(dc_source *source, dc_error *err);
/* A new, unlinked file in the folder that TMPDIR names. */
bool dc_open_spool(int *fd, dc_error *err);
/* Appends to such a file, which is made if `spool` is zeroed. Other threads may read what it had before. */
bool dc_spool_append(dc_source *spool, const void *bytes, size_t size, int64_t *offset, dc_error *err);
void dc_spool_close(dc_source *spool);
