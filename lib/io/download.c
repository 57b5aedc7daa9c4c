#include "io/download.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/size.h"

#define RETRIES 5
#define FIRST_WAIT_MS 250
#define LONGEST_WAIT_SECONDS 10
#define STOP_CHECK_MS 50
#define EMPTY_SUM 0xcbf29ce484222325

static bool rest(int64_t ms, const atomic_bool *stop, dc_error *err)
{
    for (; ms > 0 && !(stop && *stop); ms -= STOP_CHECK_MS)
        poll(NULL, 0, STOP_CHECK_MS);
    return !(stop && *stop) || dc_fail_stopped(err);
}

/* After a failure: whether to try again, once the wait is over, and then the failure is forgotten. The first
 * try is at once, since a server drops a connection that has been idle. A stall has been a long wait already,
 * and counts twice. */
static bool recover(dc_download *d, const dc_origin *origin, dc_error *err)
{
    dc_setback setback = dc_transfer_setback(d->transfer);

    d->live = false;
    if (!setback.passing)
        return false;
    d->failures += setback.stalled ? 2 : 1;
    if (d->failures > RETRIES)
        return d->next ? dc_context(err, "gave up retrying at byte %" PRId64, d->next)
                       : dc_context(err, "gave up retrying");
    int64_t own = d->failures > 1 ? FIRST_WAIT_MS << (d->failures - 2) : 0;
    err->fault = DC_OK;
    return rest(DC_MAX(own, 1000 * DC_CLAMP(setback.wait_seconds, 0, LONGEST_WAIT_SECONDS)), origin->stop,
                err);
}

/* FNV-1a. libdeflate's CRC is faster, but every program that uses decant.h would have to link it. */
static uint64_t add_to_sum(uint64_t sum, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * 0x100000001b3;
    return sum;
}

static bool fail_changed(dc_error *err)
{
    return dc_fail(err, DC_SYSTEM, "it changed on the server while it was being read");
}

static void follow(dc_download *d, const dc_reply *reply)
{
    d->live = true;
    d->at = reply->start;
    d->end = reply->end;
    d->repeated_sum = EMPTY_SUM;
}

static bool ask_first(dc_download *d, dc_origin *origin, dc_error *err)
{
    dc_reply *first = &origin->first;

    if (!dc_transfer_begin(d->transfer, 0, -1, first, err))
        return false;
    origin->ranged = first->partial && !first->start && first->size > 0 && first->version[0];
    /* Some servers cap a range. Where the rest could not safely be joined to it, only the whole will do. */
    if (!origin->ranged && first->partial && (first->start || first->end != first->size) &&
        !dc_transfer_begin(d->transfer, -1, -1, first, err))
        return false;
    return origin->ranged || (!first->start && first->end == first->size) ||
           dc_fail(err, DC_SYSTEM, "the server sends only part of the file");
}

bool dc_download_start(dc_download *d, dc_origin *origin, dc_error *err)
{
    if (!(d->transfer = dc_transfer_new(origin->url, origin->stop, err)))
        return false;
    while (!ask_first(d, origin, err))
        if (!recover(d, origin, err))
            return false;
    d->until = origin->first.size;
    d->given_sum = EMPTY_SUM;
    follow(d, &origin->first);
    return true;
}

void dc_download_aim(dc_download *d, int64_t start, int64_t until)
{
    d->live = false;
    d->next = start;
    d->until = until;
}

/* The reply itself is checked, since servers that ignore If-Range exist. */
static bool ask_again(dc_download *d, const dc_origin *origin, dc_error *err)
{
    const dc_reply *first = &origin->first;
    dc_reply reply;

    if (!dc_transfer_begin(d->transfer, origin->ranged ? d->next : -1, d->until, &reply, err))
        return false;
    if ((reply.size >= 0 && first->size >= 0 && reply.size != first->size) ||
        (origin->ranged && strcmp(reply.version, first->version) != 0))
        return fail_changed(err);
    if (reply.partial && (origin->ranged ? reply.start > d->next || reply.end <= d->next
                                         : reply.start || reply.end != reply.size))
        return dc_fail(err, DC_SYSTEM, "the server sent a part of the file that was not asked for");
    follow(d, &reply);
    return true;
}

/* Passes over what has been given already. Without ranges that is all of the file so far, and its checksum
 * shows whether this is still the same file. */
static bool catch_up(dc_download *d, const dc_origin *origin, dc_error *err)
{
    while (d->at < d->next) {
        const uint8_t *bytes;
        size_t got;
        if (!dc_transfer_take(d->transfer, (size_t)(d->next - d->at), &bytes, &got, err))
            return false;
        d->at += (int64_t)got;
        d->repeated_sum = add_to_sum(d->repeated_sum, bytes, got);
        if (!got || (!origin->ranged && d->at == d->next && d->repeated_sum != d->given_sum))
            return fail_changed(err);
    }
    return true;
}

static bool try_read(dc_download *d, const dc_origin *origin, void *into, size_t size, size_t *got,
                     dc_error *err)
{
    const uint8_t *bytes;

    if (origin->ranged && d->at == d->end) /* the server capped the range */
        d->live = false;
    if ((!d->live && !ask_again(d, origin, err)) || !catch_up(d, origin, err))
        return false;
    if (origin->ranged && d->end >= 0)
        size = DC_MIN(size, (size_t)(d->end - d->at));
    if (!dc_transfer_take(d->transfer, size, &bytes, got, err))
        return false;
    if (!*got && d->next < origin->first.size)
        return dc_fail(err, DC_SYSTEM, "the server ended it at byte %" PRId64 " of %" PRId64, d->next,
                       origin->first.size);
    memcpy(into, bytes, *got);
    if (!origin->ranged)
        d->given_sum = add_to_sum(d->given_sum, bytes, *got);
    d->at = d->next += (int64_t)*got;
    d->failures = 0;
    return true;
}

bool dc_download_read(dc_download *d, const dc_origin *origin, void *into, size_t size, size_t *got,
                      dc_error *err)
{
    if (!d->transfer && !(d->transfer = dc_transfer_new(origin->url, origin->stop, err)))
        return false;
    while (!try_read(d, origin, into, size, got, err))
        if (!recover(d, origin, err))
            return false;
    return true;
}

void dc_download_close(dc_download *d)
{
    dc_transfer_free(d->transfer);
    *d = (dc_download){0};
}
