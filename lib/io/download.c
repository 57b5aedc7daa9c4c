#include "io/download.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <math.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "io/network.h"

#define QUICK_TRIES 5
#define FIRST_WAIT 0.25 /* seconds, which double up to the next */
#define LONGEST_WAIT 8.0
#define NOTICEABLE_WAIT 4.0

static bool rest(double seconds, const atomic_bool *stop, dc_error *err)
{
    for (double until = dc_steady_seconds() + seconds; !dc_is_stopped(stop); poll(NULL, 0, DC_STOP_CHECK_MS))
        if (dc_steady_seconds() >= until)
            return true;
    return dc_fail_stopped(err);
}

static void forget_failures(dc_download *d)
{
    if (d->awaited)
        dc_host_count_waiting(d->awaited, -1);
    d->awaited = NULL;
    d->failures = 0;
}

/* The first download that has to wait for a host speaks for all. */
static void announce_wait(dc_download *d, const dc_origin *origin, const dc_error *cause)
{
    if (d->awaited)
        return;
    d->awaited = dc_route_host(origin->route);
    if (dc_host_count_waiting(d->awaited, 1) == 1)
        dc_network_warn(origin->request.name, "%s; trying again for up to %g s (--retry-seconds)",
                        cause->text, dc_ratio_value(dc_network.retry_seconds));
}

/* The first try again is always made, and at once, since a server drops a connection that has been idle. */
static bool is_worth_a_try(const dc_download *d, const dc_origin *origin, double seconds_left)
{
    if (d->failures == 1)
        return true;
    if (seconds_left <= 0)
        return false;
    return d->failures <= QUICK_TRIES || dc_host_has_delivered(dc_route_host(origin->route));
}

/* After a failure: whether to try again, once the wait is over. A stall has been a long wait already, and
 * counts twice. */
static bool recover(dc_download *d, const dc_origin *origin, dc_error *err)
{
    dc_setback setback = dc_transfer_setback(d->transfer);
    bool may_wait = !origin->request.has_fallback || origin->begun;

    d->live = false;
    if (err->fault != DC_TRANSIENT)
        return false;
    if (!d->failures)
        d->failing_since = dc_steady_seconds() - setback.stalled_seconds;
    d->failures += setback.stalled_seconds ? 2 : 1;
    double left = d->failing_since + dc_ratio_value(dc_network.retry_seconds) - dc_steady_seconds();
    if (!is_worth_a_try(d, origin, may_wait ? left : 0))
        return d->next ? dc_context(err, "gave up retrying at byte %" PRId64, d->next)
                       : dc_context(err, "gave up retrying");
    double wait = d->failures > 1 ? fmin(ldexp(FIRST_WAIT, d->failures - 2), LONGEST_WAIT) : 0;
    if (may_wait)
        wait = fmin(fmax(wait, (double)setback.wait_seconds), left);
    if (d->failures > QUICK_TRIES || wait > NOTICEABLE_WAIT)
        announce_wait(d, origin, err);
    err->fault = DC_OK;
    return rest(wait, origin->request.stop, err);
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
    d->repeated_sum = 0;
}

static bool is_whole(const dc_reply *reply)
{
    return !reply->start && reply->end == reply->size;
}

static bool ask_first(dc_download *d, dc_origin *origin, dc_error *err)
{
    dc_reply *first = &origin->first;

    if (!dc_route_request(origin->route, d->transfer, 0,
                          origin->request.first_bytes ? origin->request.first_bytes : -1, first, err))
        return false;
    origin->ranged = first->partial && !first->start && first->size > 0 && first->version[0];
    if (origin->ranged || is_whole(first))
        return true;
    /* Some servers cap a range. Where the rest could not safely be joined to it, only the whole will do. */
    if (!dc_route_request(origin->route, d->transfer, -1, -1, first, err))
        return false;
    if (!is_whole(first))
        return dc_fail(err, DC_SYSTEM, "the server sends only part of the file");
    return true;
}

bool dc_download_start(dc_download *d, dc_origin *origin, dc_error *err)
{
    if (!(d->transfer = dc_transfer_acquire(origin->request.stop, err)))
        return false;
    while (!ask_first(d, origin, err))
        if (!recover(d, origin, err))
            return false;
    d->until = origin->first.size;
    origin->begun = true;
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

    if (!dc_route_request(origin->route, d->transfer, origin->ranged ? d->next : -1, d->until, &reply, err))
        return false;
    bool resized = DC_MIN(reply.size, first->size) >= 0 && reply.size != first->size;
    if (resized || (origin->ranged && strcmp(reply.version, first->version) != 0))
        return fail_changed(err);
    bool as_asked = origin->ranged ? dc_in_range(d->next, reply.start, reply.end - 1) : is_whole(&reply);
    if (reply.partial && !as_asked)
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
        d->repeated_sum = libdeflate_crc32(d->repeated_sum, bytes, got);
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
    if (!d->live && !ask_again(d, origin, err))
        return false;
    if (!catch_up(d, origin, err))
        return false;
    if (origin->ranged && d->end >= 0)
        size = DC_MIN(size, (size_t)(d->end - d->at));
    if (!dc_transfer_take(d->transfer, size, &bytes, got, err))
        return false;
    if (!*got && d->next < origin->first.size)
        return dc_fail(err, DC_TRANSIENT, "the server ended it at byte %" PRId64 " of %" PRId64, d->next,
                       origin->first.size);
    memcpy(into, bytes, *got);
    if (!origin->ranged)
        d->given_sum = libdeflate_crc32(d->given_sum, bytes, *got);
    d->at = d->next += (int64_t)*got;
    if (origin->request.is_shard && !d->has_delivered)
        dc_route_note_delivery(origin->route);
    d->has_delivered = true;
    forget_failures(d);
    return true;
}

bool dc_download_read(dc_download *d, const dc_origin *origin, void *into, size_t size, size_t *got,
                      dc_error *err)
{
    if (!d->transfer && !(d->transfer = dc_transfer_acquire(origin->request.stop, err)))
        return false;
    while (!try_read(d, origin, into, size, got, err))
        if (!recover(d, origin, err))
            return false;
    return true;
}

void dc_download_close(dc_download *d)
{
    forget_failures(d);
    dc_transfer_release(d->transfer);
    *d = (dc_download){0};
}
