/* A file on a web server, as a byte source. It is like a file if the server allows that, and else like a
 * pipe. */
#pragma once

#include "io/source.h"

typedef struct {
    const char *url;
    const char *name; /* for warnings; it and the next must outlast the source */
    const atomic_bool *stop;
    const char *authorization; /* a header for the URL's own host, or NULL */
    bool is_shard;             /* so its host, once it has delivered, is waited for */
    bool has_fallback;         /* so a server that is down is not waited for at all */
    int64_t first_bytes;       /* to ask for at first; 0 for all */
    bool is_scattered; /* each read asks for just its bytes, and between reads it holds no connection */
} dc_url_request;

/* Once a download has been given up, a read that would need another fails at once, in the same words. */
bool dc_source_from_url(dc_source *source, const dc_url_request *request, dc_error *err);
