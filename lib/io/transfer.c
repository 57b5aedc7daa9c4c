#include "io/transfer.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/library.h"
#include "base/parse.h"
#include "base/size.h"
#include "decant.h"

#define STALL_SECONDS 20
#define STOP_CHECK_MS 50
#define MOST_REDIRECTS 10L
#define RECEIVE_BYTES (64 * DC_KIB)
#define PROTOCOLS "http,https"

#define FUNCTIONS(X)                                                                                         \
    X(curl_easy_cleanup)                                                                                     \
    X(curl_easy_getinfo)                                                                                     \
    X(curl_easy_header)                                                                                      \
    X(curl_easy_init)                                                                                        \
    X(curl_easy_pause)                                                                                       \
    X(curl_easy_setopt)                                                                                      \
    X(curl_easy_strerror)                                                                                    \
    X(curl_global_init)                                                                                      \
    X(curl_multi_add_handle)                                                                                 \
    X(curl_multi_cleanup)                                                                                    \
    X(curl_multi_info_read)                                                                                  \
    X(curl_multi_init)                                                                                       \
    X(curl_multi_perform)                                                                                    \
    X(curl_multi_poll)                                                                                       \
    X(curl_multi_remove_handle)

/* The header wraps these in macros, which would take the pointers' names for calls. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} curl;

struct dc_transfer {
    CURLM *multi; /* holds the connection between requests */
    CURL *easy;
    const atomic_bool *stop;
    dc_buffer body; /* what one turn of libcurl gave */
    size_t used;
    bool paused, done;
    CURLcode result;
    dc_setback setback;
    char cause[CURL_ERROR_SIZE];
};

static CURLcode started; /* after a failure, nothing else of libcurl's may be called */

static void prepare(void)
{
    started = curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

static bool load(dc_error *err)
{
    static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {"libcurl.so.4", names, &curl, prepare, false};
    return dc_library_load(&library, err) &&
           (started == CURLE_OK ||
            dc_fail(err, DC_SYSTEM, "libcurl does not start (its error %d)", (int)started));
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

#define SET(option, value) (curl.curl_easy_setopt(t->easy, CURLOPT_##option, value) == CURLE_OK)

/* HTTP/2 would let a server send a whole window, tens of megabytes, to a reader that has gone elsewhere. */
static bool configure(dc_transfer *t, const char *url)
{
    return SET(URL, url) && SET(PROTOCOLS_STR, PROTOCOLS) && SET(REDIR_PROTOCOLS_STR, PROTOCOLS) &&
           SET(FOLLOWLOCATION, 1L) && SET(MAXREDIRS, MOST_REDIRECTS) && SET(FAILONERROR, 1L) &&
           SET(NOSIGNAL, 1L) && SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(USERAGENT, "decant/" DECANT_VERSION) && SET(BUFFERSIZE, (long)RECEIVE_BYTES) &&
           SET(ERRORBUFFER, t->cause) && SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, t) &&
           SET(OPENSOCKETFUNCTION, on_socket);
}

dc_transfer *dc_transfer_new(const char *url, const atomic_bool *stop, dc_error *err)
{
    if (!load(err))
        return NULL;
    dc_transfer *t = calloc(1, sizeof *t);
    if (!t || !(t->multi = curl.curl_multi_init()) || !(t->easy = curl.curl_easy_init()) ||
        !configure(t, url)) {
        dc_error_set(err, DC_SYSTEM, "libcurl cannot start a transfer");
        dc_transfer_free(t);
        return NULL;
    }
    t->stop = stop;
    return t;
}

void dc_transfer_free(dc_transfer *t)
{
    if (!t)
        return;
    if (t->easy) {
        curl.curl_multi_remove_handle(t->multi, t->easy);
        curl.curl_easy_cleanup(t->easy);
    }
    if (t->multi)
        curl.curl_multi_cleanup(t->multi);
    dc_buffer_free(&t->body);
    free(t);
}

dc_setback dc_transfer_setback(const dc_transfer *t)
{
    return t->setback;
}

static long status_of(const dc_transfer *t)
{
    long status = 0;
    curl.curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool fail_status(dc_transfer *t, dc_error *err)
{
    long status = status_of(t);
    curl_off_t wait = 0;

    curl.curl_easy_getinfo(t->easy, CURLINFO_RETRY_AFTER, &wait);
    t->setback =
        (dc_setback){.passing = status >= 500 || status == 408 || status == 429, .wait_seconds = wait};
    return dc_fail(err, DC_SYSTEM, "the server answered with HTTP status %ld", status);
}

static bool may_pass(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return true;
    default:
        return false;
    }
}

static bool fail_transfer(dc_transfer *t, dc_error *err)
{
    if (t->result == CURLE_HTTP_RETURNED_ERROR)
        return fail_status(t, err);
    if (t->result == CURLE_UNSUPPORTED_PROTOCOL && status_of(t) / 100 == 3)
        return dc_fail(err, DC_UNSUPPORTED, "it redirects to something other than http or https");
    t->setback.passing = may_pass(t->result);
    if (t->result == CURLE_PARTIAL_FILE)
        return dc_fail(err, DC_SYSTEM, "the connection was dropped");
    return dc_fail(err, DC_SYSTEM, "%s", t->cause[0] ? t->cause : curl.curl_easy_strerror(t->result));
}

static int64_t now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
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
    if ((was_paused && curl.curl_easy_pause(t->easy, CURLPAUSE_CONT) != CURLE_OK) ||
        curl.curl_multi_perform(t->multi, &count) != CURLM_OK)
        return fail_turn(err);
    const CURLMsg *message = curl.curl_multi_info_read(t->multi, &count);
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
    for (int64_t since = now_ms(); !t->done;) {
        if (t->stop && *t->stop)
            return dc_fail_stopped(err);
        if (!turn(t, err))
            return false;
        if (t->body.size || t->done)
            break;
        if (now_ms() - since > (int64_t)STALL_SECONDS * 1000) {
            t->setback = (dc_setback){.passing = true, .stalled = true};
            return dc_fail(err, DC_SYSTEM, "the server sent nothing for %d seconds", STALL_SECONDS);
        }
        if (curl.curl_multi_poll(t->multi, NULL, 0, STOP_CHECK_MS, NULL) != CURLM_OK)
            return fail_turn(err);
    }
    return true;
}

/* Of the last reply, after any redirects. It lasts until the next call. */
static const char *header(const dc_transfer *t, const char *name)
{
    struct curl_header *found;
    return curl.curl_easy_header(t->easy, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

/* "bytes FIRST-LAST/SIZE", where the size may be a star. */
static bool parse_range(const char *text, dc_reply *reply)
{
    dc_span rest = dc_span_of(text), unit, first, last;
    int64_t final;

    if (!dc_span_split(&rest, ' ', &unit) || !dc_span_is(unit, "bytes") ||
        !dc_span_split(&rest, '-', &first) || !dc_span_split(&rest, '/', &last) || !rest.text ||
        !dc_parse_int(first, &reply->start) || !dc_parse_int(last, &final) || final < reply->start ||
        final > INT64_MAX / 4)
        return false;
    reply->end = final + 1;
    return dc_span_is(rest, "*") ||
           (dc_parse_int(rest, &reply->size) && reply->size >= reply->end && reply->size <= INT64_MAX / 4);
}

static bool read_reply(dc_transfer *t, dc_reply *reply, dc_error *err)
{
    long status = status_of(t);
    curl_off_t length = -1;

    if (status != 200 && status != 206)
        return fail_status(t, err);
    const char *tag = header(t, "ETag");
    /* A weak tag promises the same meaning, not the same bytes. */
    snprintf(reply->version, sizeof reply->version, "%s",
             *tag && strncmp(tag, "W/", 2) != 0 ? tag : header(t, "Last-Modified"));
    reply->partial = status == 206;
    if (reply->partial)
        return parse_range(header(t, "Content-Range"), reply) ||
               dc_fail(err, DC_SYSTEM, "the server sent part of the file and did not say which");
    curl.curl_easy_getinfo(t->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    reply->end = reply->size = length;
    return true;
}

static bool send_request(dc_transfer *t, int64_t start, int64_t end, dc_error *err)
{
    char range[48];
    int length = snprintf(range, sizeof range, "%" PRId64 "-", start);

    if (end >= 0)
        snprintf(range + length, sizeof range - (size_t)length, "%" PRId64, end - 1);
    curl.curl_multi_remove_handle(t->multi, t->easy);
    t->used = t->body.size;
    t->paused = t->done = false;
    t->result = CURLE_OK;
    t->setback = (dc_setback){0};
    return (SET(RANGE, start < 0 ? NULL : range) &&
            curl.curl_multi_add_handle(t->multi, t->easy) == CURLM_OK) ||
           dc_fail_memory(err);
}

bool dc_transfer_begin(dc_transfer *t, int64_t start, int64_t end, dc_reply *reply, dc_error *err)
{
    *reply = (dc_reply){.end = -1, .size = -1};
    if (!send_request(t, start, end, err) || !await(t, err))
        return false;
    if (t->body.size || t->result == CURLE_OK)
        return read_reply(t, reply, err);
    if (status_of(t) == 416 && start == 0) /* an empty file has no byte 0 */
        return dc_transfer_begin(t, -1, -1, reply, err);
    if (status_of(t) == 416)
        return dc_fail(err, DC_SYSTEM, "it shrank on the server while it was being read (HTTP status 416)");
    return fail_transfer(t, err);
}

bool dc_transfer_take(dc_transfer *t, size_t most, const uint8_t **bytes, size_t *got, dc_error *err)
{
    if (!await(t, err))
        return false;
    *got = DC_MIN(most, t->body.size - t->used);
    *bytes = *got ? t->body.data + t->used : (const uint8_t *)"";
    t->used += *got;
    return *got || t->result == CURLE_OK || fail_transfer(t, err);
}
