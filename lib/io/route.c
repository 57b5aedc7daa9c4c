#include "io/route.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/curl.h"
#include "io/network.h"

#define MOST_REDIRECTS 10

typedef struct {
    char text[320]; /* DNS allows a name 253 letters */
} host_name;

struct dc_route {
    host_name host;
    struct curl_slist *headers;
    CURLU *parsed;
    pthread_mutex_t lock; /* for the next */
    dc_buffer target;     /* where the URL last led */
    char url[];
};

static bool parse(CURLU *parsed, const char *url, unsigned flags, host_name *host)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    char *texts[DC_COUNT(parts)] = {0};
    bool ok = dc_curl.curl_url_set(parsed, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME | flags) == CURLUE_OK;

    for (size_t i = 0; ok && i < DC_COUNT(parts); i++)
        ok = dc_curl.curl_url_get(parsed, parts[i], &texts[i], CURLU_DEFAULT_PORT) == CURLUE_OK;
    if (ok)
        ok = snprintf(host->text, sizeof host->text, "%s://%s:%s", texts[0], texts[1], texts[2]) <
             (int)sizeof host->text;
    for (char *at = host->text; ok && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (size_t i = 0; i < DC_COUNT(parts); i++)
        dc_curl.curl_free(texts[i]);
    return ok;
}

static bool find_host(const char *url, host_name *host)
{
    CURLU *parsed = dc_curl.curl_url();
    bool ok = parsed && parse(parsed, url, 0, host);
    dc_curl.curl_url_cleanup(parsed);
    return ok;
}

static bool add_header(dc_route *route, const char *header)
{
    struct curl_slist *longer = dc_curl.curl_slist_append(route->headers, header);
    if (longer)
        route->headers = longer;
    return longer != NULL;
}

static bool prepare(dc_route *route, const char *authorization, dc_error *err)
{
    for (size_t i = 0; i < dc_network.headers.count; i++) {
        if (!add_header(route, dc_network.headers.at[i]))
            return dc_fail_memory(err);
        if (strncasecmp(dc_network.headers.at[i], "Authorization:", strlen("Authorization:")) == 0)
            authorization = NULL;
    }
    if (authorization && !add_header(route, authorization))
        return dc_fail_memory(err);
    route->parsed = dc_curl.curl_url();
    dc_buffer_puts(&route->target, route->url);
    if (!route->parsed || route->target.failed)
        return dc_fail_memory(err);
    if (!parse(route->parsed, route->url, 0, &route->host))
        return dc_fail(err, DC_INVALID,
                       "it is not a valid URL; spaces, and signs such as @ and / in a password, need %%NN");
    return true;
}

dc_route *dc_route_new(const char *url, const char *authorization, dc_error *err)
{
    dc_route *route = dc_curl_load(err) ? dc_alloc(sizeof *route + strlen(url) + 1, err) : NULL;

    if (!route)
        return NULL;
    memcpy(route->url, url, strlen(url) + 1);
    pthread_mutex_init(&route->lock, NULL);
    if (prepare(route, authorization, err))
        return route;
    dc_route_free(route);
    return NULL;
}

void dc_route_free(dc_route *route)
{
    if (!route)
        return;
    dc_curl.curl_slist_free_all(route->headers);
    dc_curl.curl_url_cleanup(route->parsed);
    dc_buffer_free(&route->target);
    pthread_mutex_destroy(&route->lock);
    free(route);
}

const char *dc_route_host(const dc_route *route)
{
    return route->host.text;
}

void dc_route_note_delivery(dc_route *route)
{
    host_name last;

    dc_host_note_delivery(route->host.text);
    pthread_mutex_lock(&route->lock);
    if (find_host(dc_buffer_text(&route->target), &last))
        dc_host_note_delivery(last.text);
    pthread_mutex_unlock(&route->lock);
}

/* A URL's user and password go wherever its headers do. */
static void pass_login(const CURLU *from, CURLU *to)
{
    static const CURLUPart parts[] = {CURLUPART_USER, CURLUPART_PASSWORD};

    for (size_t i = 0; i < DC_COUNT(parts); i++) {
        char *text = NULL;
        if (dc_curl.curl_url_get((CURLU *)from, parts[i], &text, 0) == CURLUE_OK)
            dc_curl.curl_url_set(to, parts[i], text, 0);
        dc_curl.curl_free(text);
    }
}

static void replace(dc_buffer *text, const char *with)
{
    dc_buffer_clear(text);
    dc_buffer_puts(text, with);
}

static bool take_redirect(const dc_route *route, const char *location, dc_buffer *url, dc_error *err)
{
    char *whole = NULL;
    host_name host;

    if (strncasecmp(location, "http://", 7) != 0 && strncasecmp(location, "https://", 8) != 0)
        return dc_fail(err, DC_UNSUPPORTED, "it redirects to something other than http or https");
    CURLU *parsed = dc_curl.curl_url();
    /* Servers leave spaces in it, and browsers and curl take that. */
    bool ok = parsed && parse(parsed, location, CURLU_ALLOW_SPACE | CURLU_URLENCODE, &host);
    if (ok && strcmp(host.text, route->host.text) == 0)
        pass_login(route->parsed, parsed);
    ok = ok && dc_curl.curl_url_get(parsed, CURLUPART_URL, &whole, 0) == CURLUE_OK;
    if (ok)
        replace(url, whole);
    dc_curl.curl_free(whole);
    dc_curl.curl_url_cleanup(parsed);
    return ok || dc_fail(err, DC_SYSTEM, "it redirects to something that is not a valid URL");
}

/* Leaves in `url` where the redirects from it ended. */
static bool follow(const dc_route *route, dc_transfer *transfer, dc_buffer *url, int64_t start, int64_t end,
                   dc_reply *reply, dc_error *err)
{
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        host_name host;
        if (!find_host(dc_buffer_text(url), &host))
            return dc_fail_memory(err);
        bool trusted = strcmp(host.text, route->host.text) == 0;
        dc_request request = {dc_buffer_text(url), trusted ? route->headers : NULL, trusted, start, end};
        if (!dc_transfer_begin(transfer, request, reply, err))
            return false;
        if (!reply->location)
            return true;
        if (!take_redirect(route, reply->location, url, err))
            return false;
    }
    return dc_fail(err, DC_SYSTEM, "it has more than %d redirects", MOST_REDIRECTS);
}

/* A target that is refused may have expired, and then the URL leads to a fresh one. */
bool dc_route_request(dc_route *route, dc_transfer *transfer, int64_t start, int64_t end, dc_reply *reply,
                      dc_error *err)
{
    dc_buffer url = {0};

    pthread_mutex_lock(&route->lock);
    replace(&url, route->target.failed ? route->url : dc_buffer_text(&route->target));
    pthread_mutex_unlock(&route->lock);
    bool is_shortcut = strcmp(dc_buffer_text(&url), route->url) != 0;
    bool ok = follow(route, transfer, &url, start, end, reply, err);
    if (!ok && is_shortcut && dc_transfer_setback(transfer).refused) {
        replace(&url, route->url);
        ok = follow(route, transfer, &url, start, end, reply, err);
    }
    if (ok) {
        pthread_mutex_lock(&route->lock);
        replace(&route->target, dc_buffer_text(&url));
        pthread_mutex_unlock(&route->lock);
    }
    dc_buffer_free(&url);
    return ok;
}
