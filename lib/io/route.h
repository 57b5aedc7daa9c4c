/* The way from a URL to its bytes. Redirects are followed here and not by libcurl, which would send most
 * headers on to any host, and which would follow them again for each request. */
#pragma once

#include "io/transfer.h"

typedef struct dc_route dc_route;

/* `authorization` is a further header, for when the user's have none of that name; or NULL. */
dc_route *dc_route_new(const char *url, const char *authorization, dc_error *err);
void dc_route_free(dc_route *route);

/* Asks for a range, as in a dc_request, from wherever the URL last led. For any thread. */
bool dc_route_request(dc_route *route, dc_transfer *transfer, int64_t start, int64_t end, dc_reply *reply,
                      dc_error *err);

const char *dc_route_host(const dc_route *route); /* the URL's own */
/* Notes that this host and the one that it led to have delivered part of a shard. */
void dc_route_note_delivery(dc_route *route);
