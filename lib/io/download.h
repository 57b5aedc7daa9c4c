/* A place in a remote file that moves forward, whatever becomes of the connection under it. */
#pragma once

#include "io/http.h"
#include "io/route.h"

/* What the downloads of one file share, and what the first reply told, to which every later one is held. */
typedef struct {
    dc_url_request request;
    dc_route *route;
    dc_reply first;
    bool ranged; /* parts can be fetched, and be told from parts of another version */
    bool begun;  /* it has had that reply */
} dc_origin;

/* For one thread at a time. A zeroed value is valid. */
typedef struct {
    dc_transfer *transfer;
    bool live;           /* a request is under way */
    int64_t next, until; /* the byte to give next, and where a request for it would end */
    int64_t at, end;     /* where the request stands, never past `next`, and where it ends, or -1 */
    uint32_t given_sum, repeated_sum;
    bool has_delivered;

    /* Since the last new byte */
    int failures;
    double failing_since;
    const char *awaited; /* the host, once this counts among those that wait for it */
} dc_download;

/* Asks for the file and fills in the rest of `origin`. */
bool dc_download_start(dc_download *download, dc_origin *origin, dc_error *err);
/* Moves to the bytes from `start` up to `until` of a ranged origin. The next read asks for them. */
void dc_download_aim(dc_download *download, int64_t start, int64_t until);
/* From 1 to `size` bytes; none only at the end of an origin that is not ranged. */
bool dc_download_read(dc_download *download, const dc_origin *origin, void *into, size_t size, size_t *got,
                      dc_error *err);
void dc_download_close(dc_download *download);
