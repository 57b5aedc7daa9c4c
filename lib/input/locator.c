#include "input/locator.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "input/secrets.h"
#include "input/spelling.h"
#include "io/cache.h"
#include "io/command.h"
#include "io/http.h"
#include "io/hub.h"
#include "io/network.h"

typedef enum { HTTP, HUB, COMMAND, OTHER_SCHEME } address_kind;

typedef struct dc_address {
    address_kind kind;
    char text[];
} address;

static bool keep(dc_locator *locator, dc_buffer *name, address_kind kind, const char *text, dc_arena *arena)
{
    address *a = dc_arena_take(arena, sizeof *a + strlen(text) + 1);

    *locator = (dc_locator){name->failed ? NULL : dc_arena_text(arena, dc_buffer_text(name), name->size), a};
    dc_buffer_free(name);
    if (!a)
        return false;
    a->kind = kind;
    memcpy(a->text, text, strlen(text) + 1);
    return locator->name != NULL;
}

static address_kind kind_of(const char *url)
{
    if (strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0)
        return HTTP;
    return strncasecmp(url, DC_HUB_SCHEME, strlen(DC_HUB_SCHEME)) == 0 ? HUB : OTHER_SCHEME;
}

/* What looks like a command and may not be run is no file's name either, or it would be there. */
bool dc_locator_of(dc_locator *locator, const char *text, dc_arena *arena)
{
    size_t prefix = strlen(DC_COMMAND_PREFIX);
    const char *url = text + strspn(text, " \t");
    dc_buffer name = {0};

    if (dc_has_scheme(url)) {
        dc_put_url_name(&name, url);
        return keep(locator, &name, kind_of(url), url, arena);
    }
    if (strncmp(text, DC_COMMAND_PREFIX, prefix) == 0 && !dc_name_exists(text)) {
        dc_buffer_puts(&name, DC_COMMAND_PREFIX);
        dc_put_command_name(&name, text + prefix);
        return keep(locator, &name, OTHER_SCHEME, "", arena);
    }
    *locator = (dc_locator){dc_arena_text(arena, text, strlen(text)), NULL};
    return locator->name != NULL;
}

bool dc_locator_of_command(dc_locator *locator, const char *command, dc_arena *arena)
{
    dc_buffer name = {0};

    dc_buffer_puts(&name, DC_COMMAND_PREFIX);
    dc_put_command_name(&name, command);
    return keep(locator, &name, COMMAND, command, arena);
}

bool dc_locator_beside(dc_locator *locator, dc_locator table, const char *path, dc_arena *arena)
{
    const char *base = table.address ? table.address->text : table.name;
    size_t length = table.address && table.address->kind == HTTP ? strcspn(base, "?#") : strlen(base);
    const char *slash = memrchr(base, '/', length);
    dc_buffer whole = {0};

    if (*path == '/' || dc_has_scheme(path + strspn(path, " \t")))
        slash = NULL;
    dc_buffer_append(&whole, base, slash ? (size_t)(slash - base) + 1 : 0);
    dc_buffer_puts(&whole, !slash && strcmp(path, "-") == 0 ? "./-" : path);
    dc_respell_path(&whole);
    bool ok = !whole.failed && dc_locator_of(locator, dc_buffer_text(&whole), arena);
    dc_buffer_free(&whole);
    return ok;
}

bool dc_locator_is_same(dc_locator a, dc_locator b)
{
    if (a.address && b.address)
        return strcmp(a.address->text, b.address->text) == 0;
    return a.address == b.address && strcmp(a.name, b.name) == 0;
}

bool dc_locator_is_remote(dc_locator locator)
{
    return locator.address != NULL;
}

bool dc_locator_is_standard_input(dc_locator locator)
{
    return locator.name && strcmp(locator.name, "-") == 0;
}

typedef struct {
    const address *address;
    dc_url_request request;
} opening;

static bool open_remote(dc_source *source, const void *context, bool has_fallback, dc_error *err)
{
    const opening *o = context;
    dc_url_request request = o->request;

    if (o->address->kind == COMMAND)
        return dc_source_from_command(source, o->address->text, request.stop, err);
    request.has_fallback = has_fallback;
    return dc_source_from_url(source, &request, err);
}

/* A command that names no URL may well mean another file in another folder. */
static void put_identity(dc_buffer *out, const opening *o)
{
    char folder[PATH_MAX];

    if (o->address->kind != COMMAND) {
        dc_put_url_identity(out, o->request.url);
        for (size_t i = 0; i < dc_network.headers.count; i++)
            if (strncasecmp(dc_network.headers.at[i], "Authorization:", strlen("Authorization:")) != 0)
                dc_buffer_printf(out, "\n%s", dc_network.headers.at[i]);
        return;
    }
    if (!strstr(o->request.name, "://") && getcwd(folder, sizeof folder))
        dc_buffer_printf(out, "%s\n", folder);
    dc_buffer_puts(out, o->address->text);
}

static bool open_cached(dc_source *source, opening *o, dc_error *err)
{
    dc_buffer identity = {0};

    put_identity(&identity, o);
    o->request.first_bytes = 4 * DC_CACHE_PROBE; /* one block, since the rest may be here already */
    dc_cache_request request = {o->request.name, dc_buffer_text(&identity), o->address->kind != COMMAND,
                                open_remote, o};
    bool ok = dc_buffer_check(&identity, err) && dc_cache_open(source, &request, err);
    dc_buffer_free(&identity);
    return ok;
}

static bool open_as(dc_source *source, dc_locator locator, dc_url_request request, dc_error *err)
{
    const address *a = locator.address;
    dc_buffer url = {0}, authorization = {0};
    bool ok = false;

    if (!a)
        return dc_source_open(source, locator.name, request.stop, err);
    *source = DC_NO_SOURCE;
    if (a->kind == OTHER_SCHEME)
        return dc_fail(err, DC_INVALID, "%s",
                       *a->text
                           ? "URLs are http, https or hf; shardcat reads other stores through pipe:COMMAND"
                           : "No such file or directory; only a shard on the command line can be a command");
    request.url = a->text;
    request.name = locator.name;
    opening o = {a, request};
    if (a->kind == HUB) {
        if (!dc_hub_put_url(&url, a->text, err))
            goto done;
        dc_hub_put_authorization(&authorization);
        o.request.url = dc_buffer_text(&url);
        o.request.authorization = authorization.size ? dc_buffer_text(&authorization) : NULL;
    }
    bool is_cached = request.is_shard && !request.is_scattered && dc_network.cache;
    ok = is_cached ? open_cached(source, &o, err) : open_remote(source, &o, false, err);
done:
    dc_buffer_free(&url);
    dc_buffer_free(&authorization);
    return ok;
}

bool dc_locator_open(dc_source *source, dc_locator locator, bool is_shard, const atomic_bool *stop,
                     dc_error *err)
{
    return open_as(source, locator, (dc_url_request){.stop = stop, .is_shard = is_shard}, err);
}

bool dc_locator_open_scattered(dc_source *source, dc_locator locator, const atomic_bool *stop, dc_error *err)
{
    return open_as(source, locator, (dc_url_request){.stop = stop, .is_shard = true, .is_scattered = true},
                   err);
}

bool dc_locator_read(dc_locator locator, dc_buffer *into, dc_error *err)
{
    dc_source source;
    bool ok = dc_locator_open(&source, locator, false, NULL, err) &&
              dc_source_read_all(&source, SIZE_MAX, into, err);

    dc_source_close(&source);
    return ok;
}
