/* How this process reads remote inputs, and what it has learnt of their hosts. Like libcurl's own state and
 * the proxy variables, it is one for the process. */
#pragma once

#include "base/buffer.h"
#include "base/ratio.h"

typedef DC_VECTOR(char *) dc_headers;

typedef struct {
    dc_headers headers;
    dc_ratio retry_seconds;
    const char *cache;  /* a folder, or NULL */
    size_t cache_bytes; /* 0 if not given */
    /* From any thread. It may be NULL. */
    void (*warn)(void *context, const char *subject, const char *text);
    void *context;
} dc_network_options;

extern dc_network_options dc_network; /* set before any input is opened */

/* "Name: value", or "@FILE" for a file with one on each line. No error quotes a header. */
bool dc_headers_add(dc_headers *headers, const char *given, dc_error *err);
void dc_network_warn(const char *subject, const char *format, ...) DC_PRINTF(2, 3);

/* A host is "scheme://name:port". One that has delivered part of a shard is worth waiting for. */
void dc_host_note_delivery(const char *host);
bool dc_host_has_delivered(const char *host);
/* Adds 1 or -1 to the downloads that wait for the host, and returns how many do. */
int dc_host_count_waiting(const char *host, int change);
