/* For a job whose items each take two steps, such as decoding and encoding. It does both itself until some
 * worker has nothing to do, which then takes over the second. Either way the items are consumed in order and
 * one at a time. Between opening and closing a relay, the job must not wait for the pool. */
#pragma once

#include "base/error.h"
#include "pool/pool.h"

typedef struct dc_relay dc_relay;
typedef bool dc_relay_consumer(void *context, const void *item, dc_error *err);

dc_relay *dc_relay_open(dc_job *job, size_t item_bytes, dc_relay_consumer *consume, void *context,
                        dc_error *err);
/* Where to make the next item. NULL if an earlier one could not be consumed, or memory has run out. */
void *dc_relay_room(dc_relay *relay, dc_error *err);
/* The item there is ready. */
void dc_relay_pass(dc_relay *relay);
/* Returns once every item has been consumed, or one could not be. */
bool dc_relay_close(dc_relay *relay, dc_error *err);
