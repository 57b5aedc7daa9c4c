/* An index: wids's JSON list of shards, and the name of the file of places beside it. See decant(5). */
#pragma once

#include <pthread.h>

#include "base/parse.h"
#include "input/locator.h"

#define DC_WIDS_KIND "wids-shard-index-v1"
#define DC_SUBSET_KIND "decant-subset-index-v1"

typedef struct dc_index dc_index;

typedef struct {
    dc_index *index;
    dc_locator source;
    int64_t samples, bytes; /* the second is -1 if the index does not say */

    /* From the file of places */
    int64_t entries_at, table_at;
    bool is_streamed; /* it can only be read from its front */
} dc_listed_shard;

struct dc_index {
    dc_locator source, places_source;
    dc_listed_shard *shards;
    size_t shard_count;
    const char **classes;
    size_t class_count;
    bool is_subset;
    dc_index *next;

    /* The file of places is opened when it is first needed, by shard/places.c. */
    pthread_mutex_t lock;
    enum { DC_PLACES_UNSEEN, DC_PLACES_ABSENT, DC_PLACES_STALE, DC_PLACES_OPEN } state;
    dc_source places;
};

bool dc_is_named_as_index(dc_locator locator);
/* The name of the file of places that goes with an index of that name. */
void dc_put_places_name(dc_buffer *out, dc_span index_name);

/* It lives in `arena`. NULL with DC_FOREIGN if the file is something else. */
dc_index *dc_index_read(dc_locator source, dc_arena *arena, dc_error *err);
dc_index *dc_index_parse(dc_locator source, const char *text, dc_arena *arena, dc_error *err);
void dc_index_close(dc_index *index); /* and those that follow it */
