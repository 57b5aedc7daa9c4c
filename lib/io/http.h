/* A file on a web server, as the byte source sees it. */
#ifndef DC_IO_HTTP_H
#define DC_IO_HTTP_H

#include <stdatomic.h>

#include "base/buffer.h"

typedef struct dc_remote dc_remote;

/* *size is -1 if the file can be read only forward, by one thread. */
dc_remote *dc_remote_open(const char *url, const atomic_bool *stop, int64_t *size, dc_error *err);
void dc_remote_close(dc_remote *remote);

/* At least one byte from an offset before the end, from any thread. Once a download has been given up, what
 * would need another fails at once, in the same words. */
bool dc_remote_read_at(dc_remote *remote, int64_t offset, void *into, size_t size, size_t *got,
                       dc_error *err);
/* The next bytes of a file that is read only forward. *got is 0 at its end. */
bool dc_remote_read_next(dc_remote *remote, void *into, size_t size, size_t *got, dc_error *err);

/* Takes over an empty file, in which to keep what is fetched. */
void dc_remote_keep_in(dc_remote *remote, int fd);

#endif
