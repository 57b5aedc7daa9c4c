/* Where bytes go: standard output, or a file that appears whole or not at all. */
#pragma once

#include <sys/stat.h>
#include <sys/uio.h>

#include "base/buffer.h"

typedef struct {
    int fd;
    bool open, standard;
    bool unnamed;      /* the file has no name until it is committed */
    dc_buffer path;    /* the final name; empty for standard output, devices and FIFOs, written in place */
    int64_t hurried;   /* bytes that the disk has been asked to take */
    dc_buffer interim; /* the name until then, where the file system needs one */
} dc_output;

/* NULL and "-" are standard output. */
bool dc_output_open(dc_output *output, const char *path, dc_error *err);
/* Says how much has been written, so that the disk can keep up and a commit has little to wait for. */
void dc_output_hurry(dc_output *output, int64_t size);
/* The size of the file that a commit would replace, or -1. */
int64_t dc_output_old_size(dc_output *output);
/* Makes FILE.partial its final name, and returns that. */
const char *dc_output_divert(dc_output *output);

/* Either of these ends an output. A committed file is on the disk, as is its name. Abandoning one that has
 * ended, or a zeroed one, does nothing. */
bool dc_output_commit(dc_output *output, dc_error *err);
void dc_output_abandon(dc_output *output);

/* File systems with files that are still to be synced. A sync for each small file would take thirty times as
 * long as writing it. Zeroed to begin with. */
typedef DC_VECTOR(struct dc_unsynced_disk) dc_unsynced;

bool dc_output_commit_unsynced(dc_output *output, dc_unsynced *later, dc_error *err);
bool dc_sync_all(dc_unsynced *later, dc_error *err); /* and frees it */

/* What cannot be synced, such as a pipe, passes. */
bool dc_sync(int fd, dc_error *err);
bool dc_sync_folder_of(const char *path, dc_error *err);

/* Removes every unfinished file. It is safe in a signal handler, after which the process must end. */
void dc_output_abandon_all(void);

/* Uses up `parts` as it goes. */
bool dc_write_all(int fd, struct iovec *parts, size_t count, dc_error *err);
/* The same, but a pipe is given the pages themselves, which must never be written again. */
bool dc_lend_all(int fd, struct iovec *parts, size_t count, dc_error *err);
bool dc_is_pipe(int fd); /* that can be written */
/* Whether `path` names a regular file, which `info` then describes. "-" never does. */
bool dc_is_regular_file(const char *path, struct stat *info);
/* Lets a pipe hold a megabyte, if `fd` is one and the system allows it. */
void dc_widen_pipe(int fd);
/* Creates the folders that lead to `path`. */
bool dc_make_folders(const char *path, bool synced, dc_error *err);
