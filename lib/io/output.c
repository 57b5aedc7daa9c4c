#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/rng.h"
#include "base/size.h"

#define HURRY_BYTES (4 * (int64_t)DC_MIB)

typedef struct dc_unsynced_disk {
    dev_t device;
    int fd; /* of the first file, since syncfs reports the failures that came after it was opened */
} unsynced_disk;

/* The interim names that a signal handler must remove. Outputs are written in order, so few are open. */
static _Atomic(const char *) unfinished[16];

static void swap_unfinished(const char *from, const char *to)
{
    for (size_t i = 0; i < DC_COUNT(unfinished); i++) {
        const char *expected = from;
        if (atomic_compare_exchange_strong(&unfinished[i], &expected, to))
            return;
    }
}

void dc_output_abandon_all(void)
{
    for (size_t i = 0; i < DC_COUNT(unfinished); i++) {
        const char *name = atomic_exchange(&unfinished[i], NULL);
        if (name)
            unlink(name);
    }
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Hidden, so that a tool reading the folder passes it by. */
static const char *choose_interim(dc_output *output)
{
    const char *path = dc_buffer_text(&output->path);
    dc_buffer_printf(&output->interim, "%.*s.decant-%d-%08" PRIx64, folder_length(path), path, (int)getpid(),
                     dc_fresh_seed());
    const char *name = dc_buffer_text(&output->interim);
    swap_unfinished(NULL, name);
    return name;
}

/* A file without a name leaves nothing behind even after SIGKILL. NFS and some others cannot make one. */
static int create_beside(dc_output *output)
{
    char folder[PATH_MAX];
    const char *path = dc_buffer_text(&output->path);

    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    int fd = access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;
    output->unnamed = fd >= 0;
    return fd >= 0 ? fd : open(choose_interim(output), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool is_standard_output(const struct stat *info)
{
    struct stat ours;
    return fstat(STDOUT_FILENO, &ours) == 0 && ours.st_dev == info->st_dev && ours.st_ino == info->st_ino;
}

bool dc_output_open(dc_output *output, const char *path, dc_error *err)
{
    struct stat old;
    char resolved[PATH_MAX];
    bool dash = !path || strcmp(path, "-") == 0, exists = !dash && stat(path, &old) == 0;

    *output = (dc_output){.standard = dash || (exists && is_standard_output(&old))};
    if (output->standard) {
        output->fd = STDOUT_FILENO;
    } else if (exists && !S_ISREG(old.st_mode)) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* through links */
        dc_buffer_puts(&output->path, exists && realpath(path, resolved) ? resolved : path);
        if (!dc_buffer_check(&output->path, err))
            return false;
        output->fd = exists && access(path, W_OK) != 0 ? -1 : create_beside(output);
        if (exists && output->fd >= 0)
            fchmod(output->fd, old.st_mode & 0777);
    }
    if (output->fd < 0) {
        dc_error_from_errno(err);
        dc_output_abandon(output);
        return false;
    }
    output->open = true;
    if (!output->path.size)
        dc_widen_pipe(output->fd);
    return true;
}

void dc_output_hurry(dc_output *output, int64_t size)
{
    int64_t whole = size / HURRY_BYTES * HURRY_BYTES;
    if (output->path.size && whole > output->hurried)
        sync_file_range(output->fd, output->hurried, whole - output->hurried, SYNC_FILE_RANGE_WRITE);
    output->hurried = whole;
}

int64_t dc_output_old_size(dc_output *output)
{
    struct stat old;
    return output->path.size && stat(dc_buffer_text(&output->path), &old) == 0 ? old.st_size : -1;
}

const char *dc_output_divert(dc_output *output)
{
    dc_buffer_puts(&output->path, ".partial");
    return dc_buffer_text(&output->path);
}

static bool check_sync(int result, dc_error *err)
{
    if (result != 0 && !DC_IS_ONE_OF(errno, EINVAL, ENOTSUP, ENOSYS))
        return dc_fail_errno(err);
    return true;
}

bool dc_sync(int fd, dc_error *err)
{
    return check_sync(fsync(fd), err);
}

/* A folder that can be written and not read cannot be synced. */
bool dc_sync_folder_of(const char *path, dc_error *err)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES || dc_fail_errno(err);
    bool ok = dc_sync(fd, err);
    close(fd);
    return ok;
}

/* A link cannot replace a file, so an unnamed file takes an interim name first if its own is in use. */
static bool give_name(dc_output *output)
{
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    if (linkat(AT_FDCWD, self, AT_FDCWD, dc_buffer_text(&output->path), AT_SYMLINK_FOLLOW) == 0)
        return true;
    return errno == EEXIST &&
           linkat(AT_FDCWD, self, AT_FDCWD, choose_interim(output), AT_SYMLINK_FOLLOW) == 0;
}

static bool publish(dc_output *output, dc_error *err)
{
    if (output->standard)
        return true;
    if (!dc_buffer_check(&output->path, err))
        return false;
    if (output->unnamed && !give_name(output))
        return dc_fail_errno(err);
    output->open = false;
    if (close(output->fd) != 0) /* where a network file system reports a failed write */
        return dc_fail_errno(err);
    if (output->interim.size && rename(dc_buffer_text(&output->interim), dc_buffer_text(&output->path)) != 0)
        return dc_fail_errno(err);
    return true;
}

bool dc_output_commit(dc_output *output, dc_error *err)
{
    bool ok = output->path.size ? dc_sync(output->fd, err) && publish(output, err) &&
                                      dc_sync_folder_of(dc_buffer_text(&output->path), err)
                                : publish(output, err);
    dc_output_abandon(output);
    return ok;
}

static bool note_disk(dc_unsynced *later, int fd, dc_error *err)
{
    struct stat info;

    if (fstat(fd, &info) != 0)
        return dc_fail_errno(err);
    for (size_t i = 0; i < later->count; i++)
        if (later->at[i].device == info.st_dev)
            return true;
    if (!DC_RESERVE(later, later->count + 1))
        return dc_fail_memory(err);
    later->at[later->count] = (unsynced_disk){info.st_dev, fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (later->at[later->count].fd < 0)
        return dc_fail_errno(err);
    later->count++;
    return true;
}

bool dc_output_commit_unsynced(dc_output *output, dc_unsynced *later, dc_error *err)
{
    bool ok = (!output->path.size || note_disk(later, output->fd, err)) && publish(output, err);
    dc_output_abandon(output);
    return ok;
}

bool dc_sync_all(dc_unsynced *later, dc_error *err)
{
    bool ok = true;

    for (size_t i = 0; i < later->count; i++) {
        ok &= check_sync(syncfs(later->at[i].fd), err);
        close(later->at[i].fd);
    }
    free(later->at);
    *later = (dc_unsynced){0};
    return ok;
}

void dc_output_abandon(dc_output *output)
{
    if (output->open && !output->standard)
        close(output->fd);
    if (output->interim.size) {
        unlink(dc_buffer_text(&output->interim));
        swap_unfinished(dc_buffer_text(&output->interim), NULL);
    }
    dc_buffer_free(&output->path);
    dc_buffer_free(&output->interim);
    *output = (dc_output){0};
}

static bool send_all(int fd, struct iovec *parts, size_t count, bool lends, dc_error *err)
{
    while (count) {
        size_t most = DC_MIN(count, IOV_MAX);
        ssize_t result = lends ? vmsplice(fd, parts, most, 0) : writev(fd, parts, (int)most);
        int code = result < 0 ? errno : 0;
        if (code == EINTR)
            continue;
        if (code == EAGAIN) /* another process made a shared pipe non-blocking */
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (code && lends) /* a sandbox may forbid it, and a write names any other cause */
            lends = false;
        else if (code)
            return dc_fail_errno(err);
        size_t written = (size_t)DC_MAX(result, 0);
        for (; count && written >= parts->iov_len; parts++, count--)
            written -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - written};
    }
    return true;
}

bool dc_write_all(int fd, struct iovec *parts, size_t count, dc_error *err)
{
    return send_all(fd, parts, count, false, err);
}

bool dc_lend_all(int fd, struct iovec *parts, size_t count, dc_error *err)
{
    return send_all(fd, parts, count, true, err);
}

/* On a pipe's reading end, vmsplice would read. */
bool dc_is_pipe(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool dc_is_regular_file(const char *path, struct stat *info)
{
    return strcmp(path, "-") != 0 && stat(path, info) == 0 && S_ISREG(info->st_mode);
}

void dc_widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, (int)DC_MIB);
}

bool dc_make_folders(const char *path, bool synced, dc_error *err)
{
    char folder[PATH_MAX];
    int length = folder_length(path);

    snprintf(folder, sizeof folder, "%.*s", length, path);
    if (!length || access(folder, F_OK) == 0)
        return true;
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        bool made = mkdir(folder, 0777) == 0;
        if (!made && errno != EEXIST)
            return dc_fail_errno(err);
        if (made && synced && !dc_sync_folder_of(folder, err))
            return false;
    }
    return true;
}
