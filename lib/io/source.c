#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"
#include "io/cache.h"
#include "io/command.h"
#include "io/http.h"
#include "io/output.h"

#define BLOCK (64 * DC_KIB)
#define STOP_CHECK_MS 50

static bool adopt(dc_source *source, int fd, const atomic_bool *stop, dc_error *err)
{
    *source = (dc_source){.fd = fd, .size = -1, .stop = stop};
    return fd >= 0 || dc_fail_errno(err);
}

bool dc_source_from_fd(dc_source *source, int fd, dc_error *err)
{
    return adopt(source, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL, err);
}

bool dc_is_url(const char *path)
{
    return strncasecmp(path, "http://", 7) == 0 || strncasecmp(path, "https://", 8) == 0;
}

static bool open_url(dc_source *source, const char *url, const atomic_bool *stop, dc_error *err)
{
    *source = (dc_source){.fd = -1, .size = -1, .stop = stop};
    source->remote = dc_remote_open(url, stop, &source->size, err);
    source->seekable = source->size >= 0;
    return source->remote != NULL;
}

static bool open_path(dc_source *source, const char *path, const atomic_bool *stop, dc_error *err)
{
    struct stat facts;
    bool standard = strcmp(path, "-") == 0;
    /* Without O_NONBLOCK, opening a FIFO waits for its writer where `stop` cannot reach. */
    int fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (!adopt(source, fd, stop, err))
        return false;
    if (fstat(fd, &facts) != 0) {
        dc_error_from_errno(err);
        dc_source_close(source);
        return false;
    }
    if (S_ISREG(facts.st_mode) && facts.st_size > 0) { /* files under /proc claim to be empty */
        source->base = standard ? lseek(fd, 0, SEEK_CUR) : 0;
        source->size = DC_MAX(facts.st_size - source->base, 0);
        source->seekable = true;
    } else if (S_ISFIFO(facts.st_mode)) {
        dc_widen_pipe(fd);
    }
    return true;
}

bool dc_source_open(dc_source *source, const char *path, const atomic_bool *stop, dc_error *err)
{
    return (dc_is_url(path) ? open_url : open_path)(source, path, stop, err);
}

void dc_source_from_memory(dc_source *source, const void *bytes, size_t size)
{
    *source = (dc_source){.fd = -1, .memory = bytes, .size = (int64_t)size, .seekable = true};
}

void dc_source_close(dc_source *source)
{
    dc_command_close(source->command); /* before its pipe, or it might complain of that */
    dc_remote_close(source->remote);
    if (source->fd >= 0)
        close(source->fd);
    dc_buffer_free(&source->head);
    dc_buffer_free(&source->tail);
    source->fd = -1;
    source->command = NULL;
    source->remote = NULL;
}

static bool read_file(const dc_source *source, int64_t offset, void *into, size_t size, size_t *got,
                      dc_error *err)
{
    ssize_t count;
    if (source->remote)
        return dc_remote_read_at(source->remote, offset, into, size, got, err);
    while ((count = pread(source->fd, into, size, source->base + offset)) < 0)
        if (errno != EINTR)
            return dc_fail_errno(err);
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
        if (source->stop && *source->stop)
            return dc_fail_stopped(err);
        if (poll(&(struct pollfd){source->fd, POLLIN, 0}, 1, STOP_CHECK_MS) <= 0)
            continue;
        if ((count = read(source->fd, into, size)) < 0 && errno != EINTR && errno != EAGAIN)
            return dc_fail_errno(err);
    }
    *got = (size_t)count;
    return count || !source->command || dc_command_finish(source->command, source->stop, err);
}

static bool read_pipe(dc_source *source, void *into, size_t size, size_t *got, dc_error *err)
{
    if (!(source->remote ? dc_remote_read_next(source->remote, into, size, got, err)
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
    if (!size || offset < 0 || (source->size >= 0 && offset >= source->size))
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
    return got == size || dc_fail(err, DC_DAMAGED, "ends inside %s, after %zu of %zu bytes", what, got, size);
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

const char *dc_spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

bool dc_open_spool(int *fd, dc_error *err)
{
    dc_buffer path = {0};
    dc_buffer_printf(&path, "%s/decant-XXXXXX", dc_spool_folder());
    bool ok = dc_buffer_check(&path, err) &&
              ((*fd = mkostemp((char *)path.data, O_CLOEXEC)) >= 0 || dc_fail_errno(err));
    if (ok)
        unlink(dc_buffer_text(&path));
    dc_buffer_free(&path);
    return ok;
}

/* Without the file, it only has to fetch more. */
static void keep_what_is_fetched(const dc_source *source)
{
    dc_error ignored;
    int fd;
    if (source->size > DC_CACHE_BLOCKS * DC_CACHE_BLOCK && dc_open_spool(&fd, &ignored))
        dc_remote_keep_in(source->remote, fd);
}

bool dc_source_make_seekable(dc_source *source, dc_error *err)
{
    uint8_t block[BLOCK];
    int64_t size = 0;
    size_t got = 1;
    int fd = -1;

    if (source->seekable && source->remote)
        keep_what_is_fetched(source);
    if (source->seekable)
        return true;
    bool readable = true, writable = dc_open_spool(&fd, err);
    for (; readable && writable && got; size += (int64_t)got) {
        readable = dc_source_read_some(source, size, block, sizeof block, &got, err);
        writable = !readable || dc_write_all(fd, &(struct iovec){block, got}, 1, err);
    }
    if (!readable || !writable) {
        if (fd >= 0)
            close(fd);
        return writable ? false : dc_context(err, "cannot keep a copy of the pipe in %s", dc_spool_folder());
    }
    dc_source_close(source);
    *source = (dc_source){.fd = fd, .size = size, .seekable = true};
    return true;
}
