/* One HTTP request at a time, whose body is pulled by the caller. Nothing moves between calls, so a slow
 * reader holds the server back. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

typedef struct dc_transfer dc_transfer;

typedef struct {
    const char *url;
    const struct curl_slist *headers;
    bool uses_netrc;
    int64_t start, end; /* An end of -1 is the file's; a start of -1 sends no range at all. */
} dc_request;

typedef struct {
    const char *location; /* of a redirect, until the next request; then nothing else is set */
    bool partial;         /* the server heeded the range */
    bool gzip;            /* is the content's encoding, whose bytes the numbers count */
    int64_t start, end;   /* of the body within the file; the end is -1 if it is not stated */
    int64_t size;         /* of the file, or -1 */
    char version[256];    /* its strong ETag, or else its Last-Modified, or empty */
} dc_reply;

/* What a failure says about trying again. That may help if its fault is DC_TRANSIENT. */
typedef struct {
    bool refused;         /* by a status that will not pass */
    int stalled_seconds;  /* for which the server has sent nothing */
    int64_t wait_seconds; /* that the server asked for */
} dc_setback;

/* One that has been released is used again, with its open connections. */
dc_transfer *dc_transfer_acquire(const atomic_bool *stop, dc_error *err);
void dc_transfer_release(dc_transfer *transfer);

/* Drops the request before, and waits for the reply to this one. Its headers must last until the next. */
bool dc_transfer_begin(dc_transfer *transfer, dc_request request, dc_reply *reply, dc_error *err);
/* Lends up to `most` bytes until the next call. *got is 0 only at the end of a whole body. */
bool dc_transfer_take(dc_transfer *transfer, size_t most, const uint8_t **bytes, size_t *got, dc_error *err);
dc_setback dc_transfer_setback(const dc_transfer *transfer);
