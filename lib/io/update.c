#include "io/update.h"

#include <string.h>
#include <unistd.h>

#include "base/size.h"

#define BLOCK (256 * DC_KIB)
#define WORTH_A_CALL (64 * DC_KIB) /* smaller pieces are copied together */

bool dc_update_open(dc_update *u, const char *path, dc_error *err)
{
    struct stat info;
    dc_error ignored; /* what cannot be read is replaced */

    *u = (dc_update){.path = path};
    u->agrees =
        dc_is_regular_file(path, &info) && info.st_size > 0 && dc_source_open(&u->old, path, NULL, &ignored);
    if (!u->agrees)
        return dc_make_folders(path, true, err) && dc_output_open(&u->output, path, err);
    dc_buffer_scratch(&u->block, BLOCK);
    return dc_buffer_check(&u->block, err);
}

static bool old_holds(dc_update *u, int64_t offset, struct iovec part)
{
    dc_error ignored;
    for (size_t done = 0, step; done < part.iov_len; done += step) {
        step = DC_MIN(part.iov_len - done, BLOCK);
        if (!dc_source_need(&u->old, offset + (int64_t)done, u->block.data, step, "", &ignored) ||
            memcmp(u->block.data, (const char *)part.iov_base + done, step) != 0)
            return false;
    }
    return true;
}

/* Starts the new file with the part of the old one that was right. */
static bool diverge(dc_update *u, dc_error *err)
{
    bool ok = dc_output_open(&u->output, u->path, err);

    for (size_t done = 0, step; ok && done < (size_t)u->size; done += step) {
        step = DC_MIN((size_t)u->size - done, BLOCK);
        ok = dc_source_need(&u->old, (int64_t)done, u->block.data, step, "its earlier contents", err) &&
             dc_write_all(u->output.fd, &(struct iovec){u->block.data, step}, 1, err);
    }
    dc_source_close(&u->old);
    u->agrees = false;
    return ok;
}

/* Sends what is pending, and then these bytes. */
static bool send_with(dc_update *u, const void *bytes, size_t size, dc_error *err)
{
    struct iovec parts[] = {{u->pending.data, u->pending.size}, {(void *)bytes, size}};
    int64_t middle = u->size + (int64_t)u->pending.size;

    bool differs = u->agrees && !(old_holds(u, u->size, parts[0]) && old_holds(u, middle, parts[1]));
    if (differs && !diverge(u, err))
        return false;
    u->size = middle + (int64_t)size;
    dc_buffer_clear(&u->pending);
    if (u->agrees)
        return true;
    bool ok = dc_write_all(u->output.fd, parts, DC_COUNT(parts), err);
    dc_output_hurry(&u->output, u->size);
    return ok;
}

bool dc_update_put(dc_update *u, const void *bytes, size_t size, dc_error *err)
{
    if (size >= WORTH_A_CALL || u->pending.size + size > BLOCK)
        return send_with(u, bytes, size, err);
    dc_buffer_append(&u->pending, bytes, size);
    return dc_buffer_check(&u->pending, err);
}

bool dc_update_flush(dc_update *u, dc_error *err)
{
    if (!send_with(u, NULL, 0, err))
        return false;
    if (u->agrees && u->size != u->old.size)
        return diverge(u, err);
    return true;
}

/* The dependent goes only once the new file is safe, so that a full disk costs neither. */
bool dc_update_commit(dc_update *u, const char *dependent, dc_error *err)
{
    if (!dc_update_flush(u, err))
        return false;
    if (u->agrees)
        return true;
    if (dependent && access(dependent, F_OK) == 0) {
        if (!dc_sync(u->output.fd, err))
            return false;
        unlink(dependent);
    }
    return dc_output_commit(&u->output, err);
}

void dc_update_close(dc_update *u)
{
    if (u->agrees)
        dc_source_close(&u->old);
    dc_output_abandon(&u->output);
    dc_buffer_free(&u->pending);
    dc_buffer_free(&u->block);
    *u = (dc_update){0};
}

bool dc_update_file(const char *path, const dc_buffer *contents, dc_error *err)
{
    dc_update u = {0};
    bool ok = dc_buffer_check(contents, err) && dc_update_open(&u, path, err) &&
              dc_update_put(&u, contents->data, contents->size, err) && dc_update_commit(&u, NULL, err);
    dc_update_close(&u);
    return ok;
}
