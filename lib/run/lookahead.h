/* The turns that are soon to come. Threads of its own read their samples, many at a time, so that a disk, a
 * network file system or a server always has requests to answer. They mostly wait, so they are not the
 * pool's. */
#pragma once

#include "run/store.h"

typedef struct dc_lookahead dc_lookahead;

dc_lookahead *dc_lookahead_open(dc_run *run, dc_sample_store *store, dc_error *err);
void dc_lookahead_close(dc_lookahead *lookahead);

/* How many more turns to add now. They come in bursts, so that threads are not woken for each. */
size_t dc_lookahead_room(const dc_lookahead *lookahead);
/* Without `is_read`, the turn only keeps its place. */
void dc_lookahead_add(dc_lookahead *lookahead, const dc_turn *turn, bool is_read);
/* The first turn, and its sample as from dc_store_read if it was to be read. */
dc_pending *dc_lookahead_take(dc_lookahead *lookahead, dc_turn *turn);
