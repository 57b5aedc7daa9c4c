/* --cache: copies of remote shards, in a folder that processes may share; see decant-network(7). */
#pragma once

#include "io/source.h"

#define DC_CACHE_PROBE ((size_t)16 << 10) /* bytes of a URL that tell which copy is its */

typedef struct {
    const char *name;     /* without secrets; it must outlast the source */
    const char *identity; /* all that could tell this shard from another of its name */
    bool is_url;          /* so a copy can be checked */
    /* Opens the shard itself. With a fallback, it should not wait for a server that is down. */
    bool (*open)(dc_source *source, const void *context, bool has_fallback, dc_error *err);
    const void *context;
} dc_cache_request;

/* Opens the copy; or else the shard, which is then copied as it is read, and kept by dc_source_vouch. Trouble
 * with the cache costs one warning, and no shard. */
bool dc_cache_open(dc_source *source, const dc_cache_request *request, dc_error *err);
size_t dc_cache_capacity(void); /* in bytes */
