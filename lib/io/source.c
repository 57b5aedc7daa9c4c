#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/size.h"
#include "io/command.h"
#include "io/output.h"

#define BLOCK (64 * DC_KIB)

bool dc_source_from_fd(dc_source *source, int fd, dc_error *err)
{
    *source = (dc_source){.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .size = -1};
    return source->fd >= 0 || dc_fail_errno(err);
}

/* Not the time of the inode's change, which a new link or new permissions would move. */
static uint64_t content_version(const struct stat *info)
{
    uint64_t nanoseconds = (uint64_t)info->st_mtim.tv_sec * 1000000000 + (uint64_t)info->st_mtim.tv_nsec;
    return (nanoseconds + (uint64_t)info->st_size * 0x9e3779b97f4a7c15) << 1 | 1;
}

bool dc_source_open(dc_source *source, const char *path, const atomic_bool *stop, dc_error *err)
{
    struct stat info;
    bool standard = strcmp(path, "-") == 0;
    /* Without O_NONBLOCK, opening a FIFO waits for its writer where `stop` cannot reach. */
    int fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    *source = (dc_source){.fd = fd, .size = -1, .stop = stop};
    if (fd < 0 || fstat(fd, &info) != 0) {
        dc_error_from_errno(err);
        dc_source_close(source);
        return false;
    }
    if (S_ISREG(info.st_mode) && info.st_size > 0) { /* files under /proc claim to be empty */
        source->base = standard ? lseek(fd, 0, SEEK_CUR) : 0;
        source->size = DC_MAX(info.st_size - source->base, 0);
        source->seekable = true;
        source->watched = content_version(&info);
        source->version = (dc_version){source->watched, info.st_ino};
    } else if (S_ISFIFO(info.st_mode)) {
        dc_widen_pipe(fd);
    }
    return true;
}

void dc_source_from_memory(dc_source *source, const void *bytes, size_t size)
{
    *source = (dc_source){.fd = -1, .memory = bytes, .size = (int64_t)size, .seekable = true};
}

void dc_source_close(dc_source *source)
{
    dc_command_close(source->command); /* before its pipe, or it might complain of that */
    if (source->ops)
        source->ops->close(source->state);
    if (source->fd >= 0)
        close(source->fd);
    dc_buffer_free(&source->head);
    dc_buffer_free(&source->tail);
    source->fd = -1;
    source->command = NULL;
    source->ops = NULL;
}

void dc_source_vouch(dc_source *source)
{
    if (source->ops && source->ops->vouch)
        source->ops->vouch(source->state);
}

/* Mounts of object stores and Windows shares make up an inode's number each time that they meet the file. */
static bool has_steady_inodes(int fd)
{
    struct statfs info;
    if (fstatfs(fd, &info) != 0)
        return false;
    return !DC_IS_ONE_OF((uint32_t)info.f_type, FUSE_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC);
}

bool dc_source_is_still(const dc_source *source, dc_version before, dc_error *err)
{
    bool replaced = source->version.inode != before.inode && has_steady_inodes(source->fd);
    if (replaced || source->version.content != before.content)
        return dc_fail(err, DC_TRANSIENT, "it has changed since this run first read it");
    return true;
}

/* A write moves the file's time before it changes any byte, so a look after the read vouches for the read. */
static bool check_unchanged(const dc_source *source, dc_error *err)
{
    struct stat info;

    if (fstat(source->fd, &info) != 0)
        return dc_fail_errno(err);
    if (content_version(&info) == source->watched)
        return true;
    return dc_fail(err, DC_TRANSIENT, "it %s while it was being read",
                   info.st_size < source->base + source->size ? "was shortened" : "changed");
}

static bool read_file(const dc_source *source, int64_t offset, void *into, size_t size, size_t *got,
                      dc_error *err)
{
    ssize_t count;
    if (source->fd < 0)
        return source->ops->read(source->state, offset, into, size, got, err);
    while ((count = pread(source->fd, into, size, source->base + offset)) < 0)
        if (errno != EINTR)
            return dc_fail_errno(err);
    if (source->watched && !check_unchanged(source, err))
        return false;
    *got = (size_t)count;
    return true;
}

static bool remember_tail(dc_source *source, const void *bytes, size_t size, dc_error *err)
{
    dc_buffer *tail = &source->tail;
    if (tail->size > 4 * DC_SOURCE_TAIL) {
        memcpy(tail->data, tail->data + tail->size - DC_SOURCE_TAIL, DC_SOURCE_TAIL);
        tail->size = DC_SOURCE_TAIL;
    }
    dc_buffer_append(tail, bytes, size);
    return dc_buffer_check(tail, err);
}

static bool read_descriptor(const dc_source *source, void *into, size_t size, size_t *got, dc_error *err)
{
    ssize_t count = -1;
    while (count < 0) {
        if (dc_is_stopped(source->stop))
            return dc_fail_stopped(err);
        if (poll(&(struct pollfd){source->fd, POLLIN, 0}, 1, DC_STOP_CHECK_MS) <= 0)
            continue;
        if ((count = read(source->fd, into, size)) < 0 && !DC_IS_ONE_OF(errno, EINTR, EAGAIN))
            return dc_fail_errno(err);
    }
    *got = (size_t)count;
    if (!count && source->command)
        return dc_command_finish(source->command, source->stop, err);
    return true;
}

static bool read_pipe(dc_source *source, void *into, size_t size, size_t *got, dc_error *err)
{
    if (!(source->ops ? source->ops->read(source->state, source->taken, into, size, got, err)
                      : read_descriptor(source, into, size, got, err)))
        return false;
    source->taken += (int64_t)*got;
    if (!*got)
        source->size = source->taken;
    return !source->keep_tail || remember_tail(source, into, *got, err);
}

static bool copy_from(const uint8_t *bytes, size_t available, void *into, size_t size, size_t *got)
{
    *got = DC_MIN(size, available);
    memcpy(into, bytes, *got);
    return true;
}

bool dc_source_read_some(dc_source *source, int64_t offset, void *into, size_t size, size_t *got,
                         dc_error *err)
{
    *got = 0;
    if (!size || !dc_in_range(offset, 0, source->size >= 0 ? source->size - 1 : INT64_MAX))
        return true;
    atomic_store_explicit(&source->latest, offset, memory_order_relaxed);
    if (source->memory)
        return copy_from(source->memory + offset, (size_t)(source->size - offset), into, size, got);
    if (source->seekable)
        return read_file(source, offset, into, DC_MIN(size, (size_t)(source->size - offset)), got, err);
    if (offset == source->taken)
        return read_pipe(source, into, size, got, err);
    if ((size_t)offset < source->head.size)
        return copy_from(source->head.data + offset, source->head.size - (size_t)offset, into, size, got);
    size_t behind = (size_t)(source->taken - offset);
    if (offset < source->taken && behind <= source->tail.size)
        return copy_from(source->tail.data + source->tail.size - behind, behind, into, size, got);
    return dc_fail(err, DC_UNSUPPORTED, "cannot seek in a pipe");
}

bool dc_source_read(dc_source *source, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    size_t part = 1;
    for (*got = 0; *got < size && part; *got += part)
        if (!dc_source_read_some(source, offset + (int64_t)*got, (uint8_t *)into + *got, size - *got, &part,
                                 err))
            return false;
    return true;
}

double dc_source_share(const dc_source *source)
{
    return source->seekable && source->size > 0 ? (double)source->latest / (double)source->size : 0;
}

bool dc_source_peek(dc_source *source, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    size_t kept = source->head.size, wanted = dc_add((size_t)offset, size);
    if (!source->seekable && wanted > kept) {
        void *room = dc_buffer_extend(&source->head, wanted - kept);
        if (!room)
            return dc_fail_memory(err);
        source->head.size = kept;
        bool ok = dc_source_read(source, (int64_t)kept, room, wanted - kept, got, err);
        source->head.size += *got; /* what came before a failure can still be read */
        if (!ok)
            return false;
    }
    return dc_source_read(source, offset, into, size, got, err);
}

static bool skip(dc_source *source, int64_t offset, size_t size, size_t *got, dc_error *err)
{
    uint8_t block[BLOCK];
    size_t part = 1;

    if (source->seekable) {
        *got = offset < source->size ? DC_MIN(size, (size_t)(source->size - offset)) : 0;
        return true;
    }
    for (*got = 0; *got < size && part; *got += part)
        if (!dc_source_read_some(source, offset + (int64_t)*got, block, DC_MIN(size - *got, BLOCK), &part,
                                 err))
            return false;
    return true;
}

bool dc_source_need(dc_source *source, int64_t offset, void *into, size_t size, const char *what,
                    dc_error *err)
{
    size_t got;
    if (!(into ? dc_source_read(source, offset, into, size, &got, err)
               : skip(source, offset, size, &got, err)))
        return false;
    if (got < size)
        return dc_fail(err, DC_DAMAGED, "ends inside %s, after %zu of %zu bytes", what, got, size);
    return true;
}

bool dc_source_read_all(dc_source *source, size_t most, dc_buffer *into, dc_error *err)
{
    size_t step = source->seekable ? (size_t)source->size + 1 : BLOCK, got;

    dc_buffer_clear(into);
    do {
        size_t start = into->size;
        step = DC_MIN(step, most - start);
        void *room = dc_buffer_extend(into, step);
        if (!room)
            return dc_fail_memory(err);
        if (!dc_source_read(source, (int64_t)start, room, step, &got, err))
            return false;
        into->size = start + got;
    } while (got == step && into->size < most);
    return true;
}

static const char *spool_folder(void)
{
    const char *folder = dc_getenv("TMPDIR");
    return folder ? folder : "/tmp";
}

bool dc_open_spool(int *fd, dc_error *err)
{
    dc_buffer path = {0};
    dc_buffer_printf(&path, "%s/decant-XXXXXX", spool_folder());
    if (!dc_buffer_check(&path, err))
        return false;
    *fd = mkostemp((char *)path.data, O_CLOEXEC);
    if (*fd < 0)
        dc_error_from_errno(err);
    else
        unlink(dc_buffer_text(&path));
    dc_buffer_free(&path);
    return *fd >= 0;
}

bool dc_spool_append(dc_source *spool, const void *bytes, size_t size, int64_t *offset, dc_error *err)
{
    int fd;

    if (!spool->seekable && dc_open_spool(&fd, err))
        *spool = (dc_source){.fd = fd, .size = INT64_MAX, .seekable = true};
    if (!spool->seekable || !dc_write_all(spool->fd, &(struct iovec){(void *)bytes, size}, 1, err))
        return dc_context(err, "cannot keep a copy in %s (TMPDIR chooses that)", spool_folder());
    *offset = spool->taken;
    spool->taken += (int64_t)size;
    return true;
}

void dc_spool_close(dc_source *spool)
{
    if (spool->seekable)
        dc_source_close(spool);
}

bool dc_source_make_seekable(dc_source *source, dc_error *err)
{
    uint8_t block[BLOCK];
    dc_source copy = {0};

    if (source->seekable) {
        if (source->ops && source->ops->expect_seeks)
            source->ops->expect_seeks(source->state);
        return true;
    }
    for (size_t got = 1; got;) {
        if (!dc_source_read_some(source, copy.taken, block, sizeof block, &got, err) ||
            !dc_spool_append(&copy, block, got, &(int64_t){0}, err)) {
            dc_spool_close(&copy);
            return false;
        }
    }
    dc_buffer_free(&source->head);
    dc_buffer_free(&source->tail);
    if (source->fd >= 0)
        close(source->fd);
    source->fd = copy.fd;
    source->size = copy.taken;
    source->seekable = true;
    source->remote = false;
    return true;
}
