/* Where bytes come from: a file, memory, a pipe or a URL, all read by position.
 *
 * A file or memory can be read anywhere, from any number of threads. A pipe has one reader, which goes
 * forward; besides, it can read again what dc_source_peek has seen and, if asked to keep them, its latest
 * bytes. A URL is like a file if its server allows that, and otherwise like a pipe. */
#ifndef DC_IO_SOURCE_H
#define DC_IO_SOURCE_H

#include <stdatomic.h>

#include "base/buffer.h"

#define DC_SOURCE_TAIL ((size_t)128 << 10)

typedef struct dc_command dc_command;

typedef struct {
    int fd;                /* -1 for memory and URLs */
    const uint8_t *memory; /* borrowed */
    int64_t base;          /* where a file on standard input stood */
    int64_t size;          /* -1 for a pipe that has not ended */
    bool seekable;
    bool keep_tail; /* a pipe keeps at least its latest DC_SOURCE_TAIL bytes */

    _Atomic(int64_t) latest; /* the offset of the latest read */
    int64_t taken;           /* from a pipe so far */
    dc_buffer head, tail;
    const atomic_bool *stop;
    struct dc_remote *remote; /* set for a URL, whose bytes are dear to read twice */
    dc_command *command;      /* that writes to the pipe */
} dc_source;

/* Whether it starts with http:// or https://, in any case. */
bool dc_is_url(const char *path);

/* "-" is standard input. Waiting on a pipe or a server ends with DC_STOPPED soon after *stop, which may be
 * NULL, is set. No path runs a command. */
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

/* How far along the latest read was, from 0 to 1; 0 for a pipe. Any thread may ask. */
double dc_source_share(const dc_source *source);

/* Copies a pipe that has only been peeked at to an unlinked file in TMPDIR. A seekable URL keeps there
 * what it fetches from now on, if it can, so as to fetch nothing twice. Other sources stay as they are. */
bool dc_source_make_seekable(dc_source *source, dc_error *err);
/* A new, unlinked file in the folder that TMPDIR names. */
bool dc_open_spool(int *fd, dc_error *err);
const char *dc_spool_folder(void);

#endif
