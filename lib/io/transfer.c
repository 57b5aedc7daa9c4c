#include "io/transfer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/size.h"
#include "decant.h"
#include "io/curl.h"
#include "io/network.h"
#include "io/source.h"

#define SHORTEST_STALL 5 /* seconds; --retry-seconds chooses between these two */
#define LONGEST_STALL 20
#define RECEIVE_BYTES (64 * DC_KIB)
#define MOST_IDLE 64

struct dc_transfer {
    dc_transfer *next_idle;
    CURLM *multi; /* holds the connections between requests */
    CURL *easy;
    const atomic_bool *stop;
    dc_buffer body; /* what one turn of libcurl gave */
    size_t used;
    bool has_head, paused, done;
    CURLcode result;
    dc_setback setback;
    char cause[CURL_ERROR_SIZE];
};

static struct {
    pthread_mutex_t lock;
    pid_t owner; /* a forked child must leave its parent's connections alone */
    dc_transfer *first, *inherited;
    int count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* libcurl takes a connection that drops inside the headers for a whole reply with no body. */
static size_t on_header(char *line, size_t size, size_t count, void *opaque)
{
    dc_transfer *t = opaque;
    if (dc_starts_with(line, size * count, "HTTP/"))
        t->has_head = false;
    t->has_head |= DC_IS_ONE_OF(*line, '\r', '\n');
    return size * count;
}

/* Left alone, libcurl fills its buffer a hundred times in one turn if the server keeps up. */
static size_t on_body(char *bytes, size_t size, size_t count, void *opaque)
{
    dc_transfer *t = opaque;
    if (t->body.size >= RECEIVE_BYTES) {
        t->paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    dc_buffer_append(&t->body, bytes, size * count);
    return t->body.failed ? 0 : size * count;
}

/* A command that inherited the socket would keep an abandoned download open. */
static curl_socket_t on_socket(void *opaque, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)opaque, (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

#define SET(option, value) (dc_curl.curl_easy_setopt(t->easy, CURLOPT_##option, value) == CURLE_OK)

/* libcurl reads none of these. Environments set the last for their own ends, so it yields to the others. */
static bool name_authority(dc_transfer *t)
{
    static const char *const variables[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    struct stat info;

    for (size_t i = 0; i < DC_COUNT(variables); i++) {
        const char *path = dc_getenv(variables[i]);
        if (path)
            return stat(path, &info) == 0 && S_ISDIR(info.st_mode) ? SET(CAPATH, path) : SET(CAINFO, path);
    }
    return true;
}

/* HTTP/2 would let a server send a whole window, tens of megabytes, to a reader that has gone elsewhere. */
static bool configure(dc_transfer *t, const dc_request *request)
{
    char range[48];
    int length = snprintf(range, sizeof range, "%" PRId64 "-", request->start);

    if (request->end >= 0)
        snprintf(range + length, sizeof range - (size_t)length, "%" PRId64, request->end - 1);
    dc_curl.curl_easy_reset(t->easy);
    bool ok = SET(URL, request->url);
    ok &= SET(RANGE, request->start < 0 ? NULL : range);
    ok &= SET(HTTPHEADER, request->headers);
    ok &= SET(PROTOCOLS_STR, "http,https");
    ok &= SET(FAILONERROR, 1L);
    ok &= SET(NOSIGNAL, 1L);
    ok &= SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    ok &= SET(USERAGENT, "decant/" DECANT_VERSION);
    ok &= SET(BUFFERSIZE, (long)RECEIVE_BYTES);
    ok &= SET(ERRORBUFFER, t->cause);
    ok &= SET(HEADERFUNCTION, on_header);
    ok &= SET(HEADERDATA, t);
    ok &= SET(WRITEFUNCTION, on_body);
    ok &= SET(WRITEDATA, t);
    ok &= SET(OPENSOCKETFUNCTION, on_socket);
    if (request->uses_netrc) {
        ok &= SET(NETRC, (long)CURL_NETRC_OPTIONAL);
        ok &= SET(NETRC_FILE, dc_getenv("NETRC"));
    }
    return ok && name_authority(t);
}

static void destroy(dc_transfer *t)
{
    dc_curl.curl_easy_cleanup(t->easy);
    dc_curl.curl_multi_cleanup(t->multi);
    dc_buffer_free(&t->body);
    free(t);
}

static dc_transfer *take_idle(void)
{
    pthread_mutex_lock(&idle.lock);
    if (idle.owner != getpid()) {
        idle.owner = getpid();
        idle.inherited = idle.first;
        idle.first = NULL;
        idle.count = 0;
    }
    dc_transfer *t = idle.first;
    if (t) {
        idle.first = t->next_idle;
        idle.count--;
    }
    pthread_mutex_unlock(&idle.lock);
    return t;
}

dc_transfer *dc_transfer_acquire(const atomic_bool *stop, dc_error *err)
{
    if (!dc_curl_load(err))
        return NULL;
    dc_transfer *t = take_idle();
    if (t) {
        t->stop = stop;
        return t;
    }
    if (!(t = dc_alloc(sizeof *t, err)))
        return NULL;
    *t = (dc_transfer){.multi = dc_curl.curl_multi_init(), .easy = dc_curl.curl_easy_init(), .stop = stop};
    if (t->multi && t->easy)
        return t;
    dc_error_set(err, DC_TRANSIENT, "libcurl cannot start a transfer");
    destroy(t);
    return NULL;
}

dc_setback dc_transfer_setback(const dc_transfer *t)
{
    return t->setback;
}

static long status_of(const dc_transfer *t)
{
    long status = 0;
    dc_curl.curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* It lasts until the next call. */
static const char *header(const dc_transfer *t, const char *name)
{
    struct curl_header *found;
    return dc_curl.curl_easy_header(t->easy, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                             : "";
}

/* The Hub's `RateLimit: "resolvers";r=0;t=55` leaves no request for 55 seconds, rounded down. */
static int64_t rate_limit_seconds(const dc_transfer *t)
{
    dc_span policies = dc_span_of(header(t, "RateLimit")), policy, part, name;
    int64_t longest = 0;

    while (dc_span_split(&policies, ',', &policy)) {
        int64_t left = -1, seconds = -1;
        while (dc_span_split(&policy, ';', &part)) {
            dc_span_split(&part, '=', &name);
            name = dc_span_trim(name);
            if (dc_span_is(name, "r"))
                dc_parse_int(part, &left);
            else if (dc_span_is(name, "t"))
                dc_parse_int(part, &seconds);
        }
        if (!left)
            longest = DC_MAX(longest, DC_MIN(seconds, INT32_MAX) + 1);
    }
    return longest;
}

static bool fail_status(dc_transfer *t, dc_error *err)
{
    long status = status_of(t);
    const char *who = status ? "server" : "proxy";

    if (!status) /* it would not open a tunnel */
        dc_curl.curl_easy_getinfo(t->easy, CURLINFO_HTTP_CONNECTCODE, &status);
    bool passing = status >= 500 || DC_IS_ONE_OF(status, 408, 429);
    curl_off_t wait = 0;

    dc_curl.curl_easy_getinfo(t->easy, CURLINFO_RETRY_AFTER, &wait);
    if (status == 429 && !wait)
        wait = rate_limit_seconds(t);
    t->setback = (dc_setback){.refused = !passing, .wait_seconds = wait};
    return dc_fail(
        err, passing ? DC_TRANSIENT : DC_SYSTEM, "the %s answered with HTTP status %ld%s", who, status,
        DC_IS_ONE_OF(status, 401, 407) ? ": it wants a token or a password, and got none that it accepts"
                                       : "");
}

static bool fail_transfer(dc_transfer *t, dc_error *err)
{
    const char *cause = t->cause[0] ? t->cause : dc_curl.curl_easy_strerror(t->result);

    if (t->result == CURLE_HTTP_RETURNED_ERROR)
        return fail_status(t, err);
    if (t->result == CURLE_PARTIAL_FILE || t->result == CURLE_OK)
        return dc_fail(err, DC_TRANSIENT, "the connection was dropped");
    if (t->result == CURLE_PEER_FAILED_VERIFICATION)
        return dc_fail(err, DC_SYSTEM, "%s; SSL_CERT_FILE names a private authority's certificate", cause);
    bool may_pass = DC_IS_ONE_OF(t->result, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_RESOLVE_HOST,
                                 CURLE_COULDNT_CONNECT, CURLE_SSL_CONNECT_ERROR, CURLE_OPERATION_TIMEDOUT,
                                 CURLE_GOT_NOTHING, CURLE_WEIRD_SERVER_REPLY, CURLE_OUT_OF_MEMORY,
                                 CURLE_SEND_ERROR, CURLE_RECV_ERROR);
    return dc_fail(err, may_pass ? DC_TRANSIENT : DC_SYSTEM, "%s", cause);
}

static bool fail_turn(dc_error *err)
{
    return dc_fail(err, DC_SYSTEM, "libcurl cannot go on with the transfer");
}

static bool turn(dc_transfer *t, dc_error *err)
{
    bool was_paused = t->paused;
    int count;

    t->paused = false;
    if (was_paused && dc_curl.curl_easy_pause(t->easy, CURLPAUSE_CONT) != CURLE_OK)
        return fail_turn(err);
    if (dc_curl.curl_multi_perform(t->multi, &count) != CURLM_OK)
        return fail_turn(err);
    const CURLMsg *message = dc_curl.curl_multi_info_read(t->multi, &count);
    if (message && message->msg == CURLMSG_DONE) {
        t->done = true;
        t->result = message->data.result;
    }
    return dc_buffer_check(&t->body, err);
}

/* Until there are bytes or the request is over. libcurl's own clock for stalls would count the time that the
 * reader spends elsewhere. */
static bool await(dc_transfer *t, dc_error *err)
{
    if (t->used < t->body.size)
        return true;
    dc_buffer_clear(&t->body);
    t->used = 0;
    int patience = (int)DC_CLAMP(dc_ratio_ceil(dc_network.retry_seconds), SHORTEST_STALL, LONGEST_STALL);
    for (double since = dc_steady_seconds(); !t->done;) {
        if (dc_is_stopped(t->stop))
            return dc_fail_stopped(err);
        if (!turn(t, err))
            return false;
        if (t->body.size || t->done)
            break;
        if (dc_steady_seconds() - since > patience) {
            t->setback.stalled_seconds = patience;
            return dc_fail(err, DC_TRANSIENT, "the server sent nothing for %d seconds", patience);
        }
        if (dc_curl.curl_multi_poll(t->multi, NULL, 0, DC_STOP_CHECK_MS, NULL) != CURLM_OK)
            return fail_turn(err);
    }
    return true;
}

/* A connection can serve another request only once its reply is over, so a short rest is read and dropped. */
static void end_request(dc_transfer *t)
{
    dc_error ignored;

    dc_buffer_clear(&t->body);
    if (t->has_head && !t->done)
        turn(t, &ignored);
    dc_curl.curl_multi_remove_handle(t->multi, t->easy);
    dc_buffer_clear(&t->body);
    t->used = 0;
    t->has_head = t->paused = t->done = false;
    t->result = CURLE_OK;
    t->setback = (dc_setback){0};
}

void dc_transfer_release(dc_transfer *t)
{
    if (!t)
        return;
    end_request(t);
    pthread_mutex_lock(&idle.lock);
    bool kept = idle.count < MOST_IDLE;
    if (kept) {
        t->next_idle = idle.first;
        idle.first = t;
        idle.count++;
    }
    pthread_mutex_unlock(&idle.lock);
    if (!kept)
        destroy(t);
}

/* "bytes FIRST-LAST/SIZE", where the size may be a star. */
static bool parse_range(const char *text, dc_reply *reply)
{
    dc_span rest = dc_span_of(text), unit = {0}, first = {0}, last = {0};
    int64_t final;

    dc_span_split(&rest, ' ', &unit);
    dc_span_split(&rest, '-', &first);
    dc_span_split(&rest, '/', &last);
    if (!dc_span_is(unit, "bytes") || !dc_parse_int(first, &reply->start))
        return false;
    if (!dc_parse_int(last, &final) || !dc_in_range(final, reply->start, INT64_MAX / 4))
        return false;
    reply->end = final + 1;
    if (dc_span_is(rest, "*"))
        return true;
    return dc_parse_int(rest, &reply->size) && dc_in_range(reply->size, reply->end, INT64_MAX / 4);
}

static bool read_reply(dc_transfer *t, dc_reply *reply, dc_error *err)
{
    long status = status_of(t);
    curl_off_t length = -1;

    dc_curl.curl_easy_getinfo(t->easy, CURLINFO_REDIRECT_URL, &reply->location);
    if (status / 100 == 3 && reply->location)
        return true;
    reply->location = NULL;
    if (status != 200 && status != 206)
        return fail_status(t, err);
    reply->gzip = dc_span_is_listed(dc_span_of(header(t, "Content-Encoding")), "gzip x-gzip", ' ');
    const char *tag = header(t, "ETag");
    /* A weak tag promises the same meaning, not the same bytes. */
    snprintf(reply->version, sizeof reply->version, "%s",
             *tag && strncmp(tag, "W/", 2) != 0 ? tag : header(t, "Last-Modified"));
    reply->partial = status == 206;
    if (reply->partial)
        return parse_range(header(t, "Content-Range"), reply) ||
               dc_fail(err, DC_SYSTEM, "the server sent part of the file and did not say which");
    dc_curl.curl_easy_getinfo(t->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    reply->end = reply->size = length;
    return true;
}

/* libcurl names a redirect's target only once its body is over. */
static bool pass_redirect_body(dc_transfer *t, dc_error *err)
{
    for (size_t passed = 0; status_of(t) / 100 == 3 && !t->done;) {
        if ((passed += t->body.size) > DC_MIB)
            return dc_fail(err, DC_SYSTEM, "the server's redirect has no end");
        t->used = t->body.size;
        if (!await(t, err))
            return false;
    }
    return true;
}

bool dc_transfer_begin(dc_transfer *t, dc_request request, dc_reply *reply, dc_error *err)
{
    *reply = (dc_reply){.end = -1, .size = -1};
    end_request(t);
    if (!configure(t, &request) || dc_curl.curl_multi_add_handle(t->multi, t->easy) != CURLM_OK)
        return dc_fail_memory(err);
    if (!await(t, err) || !pass_redirect_body(t, err))
        return false;
    bool has_data = t->body.size && status_of(t) / 100 == 2;
    if (has_data || (t->result == CURLE_OK && t->has_head))
        return read_reply(t, reply, err);
    if (status_of(t) != 416)
        return fail_transfer(t, err);
    if (request.start)
        return dc_fail(err, DC_SYSTEM, "it shrank on the server while it was being read (HTTP status 416)");
    request.start = -1; /* an empty file has no byte 0 */
    return dc_transfer_begin(t, request, reply, err);
}

bool dc_transfer_take(dc_transfer *t, size_t most, const uint8_t **bytes, size_t *got, dc_error *err)
{
    if (!await(t, err))
        return false;
    *got = DC_MIN(most, t->body.size - t->used);
    *bytes = *got ? t->body.data + t->used : (const uint8_t *)"";
    t->used += *got;
    if (!*got && t->result != CURLE_OK)
        return fail_transfer(t, err);
    return true;
}
