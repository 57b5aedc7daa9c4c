/* A copy is named by a digest of its URL's name, size, version and first bytes. So a URL that is signed
 * afresh finds it, and two shards of one name do not meet. For when the server is down, a pointer leads from
 * the URL's identity to the copy that it last had. A command has only its identity. */
#include "io/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/map.h"
#include "base/parse.h"
#include "base/size.h"
#include "io/network.h"
#include "io/output.h"

#define COPY ".shard1" /* the digit is the version of the layout */
#define POINTER ".last1"
#define USUAL_CACHE_BYTES (100 * DC_GIB)
#define LEAST_FILE (4 * DC_KIB)
#define BLOCK (64 * DC_KIB)

typedef struct {
    char text[PATH_MAX];
} cache_path;

static cache_path path_of(const dc_digest *digest, const char *ending)
{
    cache_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", dc_network.cache, digest->text, ending);
    return path;
}

size_t dc_cache_capacity(void)
{
    return dc_network.cache_bytes ? dc_network.cache_bytes : USUAL_CACHE_BYTES;
}

/* The copies that this run has made or checked, by their identities. */
static struct {
    pthread_mutex_t lock;
    dc_map places;
    DC_VECTOR(dc_digest) copies;
    dc_arena identities;
} checked = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool recall(const dc_digest *identity, dc_digest *copy)
{
    size_t place;

    pthread_mutex_lock(&checked.lock);
    bool known = dc_map_get(&checked.places, identity->text, &place);
    if (known)
        *copy = checked.copies.at[place];
    pthread_mutex_unlock(&checked.lock);
    return known;
}

/* If memory runs out, it is checked again. */
static void remember(const dc_digest *identity, const dc_digest *copy)
{
    pthread_mutex_lock(&checked.lock);
    if (DC_PUSH(&checked.copies, *copy))
        dc_map_put_copy(&checked.places, &checked.identities, identity->text, checked.copies.count - 1);
    pthread_mutex_unlock(&checked.lock);
}

/* Use is kept in the time of access, since readers watch the other. */
static void touch(const char *path)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}, 0);
}

static bool read_pointer(const dc_digest *identity, dc_digest *copy)
{
    dc_source file;
    dc_error ignored;

    *copy = (dc_digest){0};
    bool ok = dc_source_open(&file, path_of(identity, POINTER).text, NULL, &ignored) &&
              dc_source_need(&file, 0, copy->text, DC_DIGEST_DIGITS, "", &ignored);
    dc_source_close(&file);
    return ok && strspn(copy->text, "0123456789abcdef") == DC_DIGEST_DIGITS;
}

/* The copy that it led to before is out of date. */
static void write_pointer(const dc_digest *identity, const dc_digest *copy)
{
    dc_digest old;
    dc_output file;
    dc_error ignored; /* it serves only in an outage */

    bool had_one = read_pointer(identity, &old);
    if (had_one && strcmp(old.text, copy->text) == 0) {
        touch(path_of(identity, POINTER).text);
        return;
    }
    if (had_one)
        unlink(path_of(&old, COPY).text);
    if (dc_output_open(&file, path_of(identity, POINTER).text, &ignored) &&
        dc_write_all(file.fd, &(struct iovec){(void *)copy->text, DC_DIGEST_DIGITS}, 1, &ignored))
        dc_output_commit(&file, &ignored);
    dc_output_abandon(&file);
}

static dc_version version_of(const dc_digest *copy)
{
    return (dc_version){.content = dc_hash_text(copy->text) | 1};
}

static bool open_copy(dc_source *source, const dc_digest *copy)
{
    dc_error ignored;

    if (!dc_source_open(source, path_of(copy, COPY).text, NULL, &ignored))
        return false;
    touch(path_of(copy, COPY).text);
    source->version = version_of(copy);
    return true;
}

/* Making room */

typedef struct {
    char name[DC_DIGEST_DIGITS + sizeof COPY];
    size_t bytes;
    double used;
} entry;

static bool is_ours(const char *name)
{
    return strspn(name, "0123456789abcdef") == DC_DIGEST_DIGITS &&
           dc_is_listed(name + DC_DIGEST_DIGITS, COPY " " POINTER);
}

static int by_use(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return (a->used > b->used) - (a->used < b->used);
}

/* A reader keeps a copy that it has open, name or no name. */
static void make_room(DIR *folder, size_t bytes)
{
    DC_VECTOR(entry) entries = {0};
    struct stat info;

    for (const struct dirent *found; (found = readdir(folder));) {
        if (!is_ours(found->d_name) || fstatat(dirfd(folder), found->d_name, &info, 0) != 0)
            continue;
        entry e = {.bytes = DC_MAX((size_t)info.st_size, LEAST_FILE),
                   .used = (double)info.st_atim.tv_sec + (double)info.st_atim.tv_nsec / 1e9};
        memcpy(e.name, found->d_name, strlen(found->d_name));
        bytes += DC_PUSH(&entries, e) ? e.bytes : 0;
    }
    if (entries.count)
        qsort(entries.at, entries.count, sizeof *entries.at, by_use);
    for (size_t i = 0; i < entries.count && bytes > dc_cache_capacity(); i++)
        if (unlinkat(dirfd(folder), entries.at[i].name, 0) == 0)
            bytes -= entries.at[i].bytes;
    free(entries.at);
}

/* Copying */

typedef struct {
    dc_source shard;
    const char *name;
    dc_digest identity, copy;
    bool is_url;
    pthread_mutex_t lock; /* for the rest */
    dc_output file;       /* open for as long as the copy is wanted */
    int64_t filled;
} copier;

static void give_up(copier *c, const dc_error *cause)
{
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        dc_network_warn(c->name, "it is not kept in %s: %s", dc_network.cache, cause->text);
    dc_output_abandon(&c->file);
}

static bool fits(int64_t bytes, dc_error *err)
{
    if ((size_t)bytes + LEAST_FILE > dc_cache_capacity())
        return dc_fail(err, DC_LIMIT, "it is larger than --cache-size");
    return true;
}

/* Reads the shard's next bytes, and adds them to the copy. */
static bool copy_next(copier *c, void *into, size_t size, size_t *got, dc_error *err)
{
    dc_error cause;

    if (!dc_source_read_some(&c->shard, c->filled, into, size, got, err))
        return false;
    c->filled += (int64_t)*got;
    if (!fits(c->filled, &cause) || !dc_write_all(c->file.fd, &(struct iovec){into, *got}, 1, &cause))
        give_up(c, &cause);
    return true;
}

static bool copy_until(copier *c, int64_t end, dc_error *err)
{
    uint8_t block[BLOCK];

    for (size_t got = 1; c->file.open && got && c->filled < end;)
        if (!copy_next(c, block, sizeof block, &got, err))
            return false;
    return true;
}

/* What a reader skips is fetched all the same, and what it goes back for comes from the copy. */
static bool read_and_copy(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    copier *c = state;

    pthread_mutex_lock(&c->lock);
    bool ok = copy_until(c, offset, err);
    dc_source copy = {.fd = c->file.fd, .size = c->filled, .seekable = true};
    if (ok && c->file.open && offset == c->filled)
        ok = copy_next(c, into, size, got, err);
    else if (ok)
        ok = dc_source_read_some(c->file.open ? &copy : &c->shard, offset, into, size, got, err);
    pthread_mutex_unlock(&c->lock);
    return ok;
}

/* The folder's lock keeps two processes from each counting on the same room. */
static bool add_to_folder(copier *c, dc_error *err)
{
    DIR *folder = dc_sync(c->file.fd, err) ? opendir(dc_network.cache) : NULL;

    if (!folder)
        return dc_fail_errno(err);
    flock(dirfd(folder), LOCK_EX);
    if (c->is_url)
        write_pointer(&c->identity, &c->copy);
    unlink(path_of(&c->copy, COPY).text);
    make_room(folder, (size_t)c->filled);
    bool ok = dc_output_commit(&c->file, err);
    touch(path_of(&c->copy, COPY).text);
    closedir(folder);
    return ok;
}

static void keep_copy(void *state)
{
    copier *c = state;
    dc_error cause;

    pthread_mutex_lock(&c->lock);
    if (copy_until(c, INT64_MAX, &cause) && c->file.open) {
        if (add_to_folder(c, &cause))
            remember(&c->identity, &c->copy);
        else
            give_up(c, &cause);
    }
    pthread_mutex_unlock(&c->lock);
}

static void close_copier(void *state)
{
    copier *c = state;
    dc_output_abandon(&c->file);
    dc_source_close(&c->shard);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

static bool begin_copy(dc_source *source, const dc_cache_request *request, const dc_digest *identity,
                       const dc_digest *copy, dc_error *err)
{
    static const dc_source_ops ops = {read_and_copy, close_copier, .vouch = keep_copy};
    cache_path path = path_of(copy, COPY);
    copier *c = dc_alloc(sizeof *c, err);
    dc_error cause;

    if (!c)
        return false;
    *c = (copier){*source, request->name,   *identity,
                  *copy,   request->is_url, .lock = PTHREAD_MUTEX_INITIALIZER};
    *source = (dc_source){.fd = -1,
                          .size = source->seekable ? source->size : -1,
                          .seekable = source->seekable,
                          .remote = true,
                          .version = version_of(copy),
                          .ops = &ops,
                          .state = c};
    if (!fits(DC_MAX(source->size, 0), &cause) || !dc_make_folders(path.text, false, &cause) ||
        !dc_output_open(&c->file, path.text, &cause))
        give_up(c, &cause);
    return true;
}

static bool identify_copy(dc_source *shard, const dc_cache_request *request, dc_digest *copy, dc_error *err)
{
    dc_digester digester = dc_digest_start();
    uint8_t start[DC_CACHE_PROBE];
    size_t got;

    if (!dc_source_peek(shard, 0, start, sizeof start, &got, err))
        return false;
    dc_digest_add_text(&digester, shard->version.content ? request->name : request->identity);
    dc_digest_add(&digester, &shard->version.content, sizeof shard->version.content);
    dc_digest_add(&digester, start, got);
    *copy = dc_digest_finish(&digester);
    return true;
}

/* A server that states no version cannot vouch for an earlier run's copy. */
static bool open_url(dc_source *source, const dc_cache_request *request, const dc_digest *identity,
                     dc_error *err)
{
    static atomic_bool warned;
    dc_source fallback = DC_NO_SOURCE, found;
    dc_digest last, copy;

    bool has_fallback = read_pointer(identity, &last) && open_copy(&fallback, &last);
    bool ok = request->open(source, request->context, has_fallback, err) &&
              identify_copy(source, request, &copy, err);
    if (!ok && has_fallback && err->fault == DC_TRANSIENT) {
        if (!atomic_exchange(&warned, true))
            dc_network_warn(request->name, "%s; copies in %s serve unchecked", err->text, dc_network.cache);
        dc_source_close(source);
        *source = fallback;
        remember(identity, &last);
        return true;
    }
    dc_source_close(&fallback);
    if (!ok)
        return false;
    if (!source->version.content || !open_copy(&found, &copy))
        return begin_copy(source, request, identity, &copy, err);
    dc_source_close(source);
    *source = found;
    write_pointer(identity, &copy);
    remember(identity, &copy);
    return true;
}

bool dc_cache_open(dc_source *source, const dc_cache_request *request, dc_error *err)
{
    dc_digest identity = dc_digest_of(request->identity, strlen(request->identity)), copy = identity;
    bool needs_check = request->is_url && !recall(&identity, &copy);

    *source = DC_NO_SOURCE;
    if (!needs_check && open_copy(source, &copy))
        return true;
    if (request->is_url)
        return open_url(source, request, &identity, err);
    if (!request->open(source, request->context, false, err))
        return false;
    return begin_copy(source, request, &identity, &copy, err);
}
