/* Where bytes go: standard output, or a file that appears whole or not at all. */
#ifndef DC_IO_OUTPUT_H
#define DC_IO_OUTPUT_H

#include <sys/uio.h>

#include "base/buffer.h"

typedef struct {
    int fd;
    bool open, standard;
    bool unnamed;      /* the file has no name until it is committed */
    dc_buffer path;    /* the final name; empty for standard output, devices and FIFOs, written in place */
    dc_buffer interim; /* the name until then, where the file system needs one */
} dc_output;

/* NULL and "-" are standard output. */
bool dc_output_open(dc_output *output, const char *path, dc_error *err);
/* Either of these ends an output. Abandoning one that has ended, or a zeroed one, does nothing. */
bool dc_output_commit(dc_output *output, dc_error *err);
void dc_output_abandon(dc_output *output);

/* Removes every unfinished file. It is safe in a signal handler, after which the process must end. */
void dc_output_abandon_all(void);

/* Uses up `parts` as it goes. */
bool dc_write_all(int fd, struct iovec *parts, size_t count, dc_error *err);
/* The same, but a pipe is given the pages themselves, which must never be written again. */
bool dc_lend_all(int fd, struct iovec *parts, size_t count, dc_error *err);
bool dc_is_pipe(int fd); /* that can be written */
/* Lets a pipe hold a megabyte, if `fd` is one and the system allows it. */
void dc_widen_pipe(int fd);
/* Creates the folders that lead to `path`. */
bool dc_make_folders(const char *path, dc_error *err);

#endif
