/* Random choices that depend on the seed, the epoch and the key alone. Changing how a draw is made changes
 * what users' seeds give. */
#pragma once

#include <string.h>

#include "base/size.h"

typedef struct {
    uint64_t state;
} dc_rng;

dc_rng dc_rng_start(uint64_t seed, uint64_t epoch, const char *key);
/* An independent sequence for one kind of choice, so that asking for a random flip does not move the crop. */
dc_rng dc_rng_for(dc_rng input, const char *purpose);
dc_rng dc_rng_nth(dc_rng input, uint64_t number); /* the same, for one of many */
/* Both at once, as for copies. That of number 0 is the input's own. */
dc_rng dc_rng_for_number(dc_rng input, const char *purpose, uint64_t number);

uint64_t dc_rng_bits(dc_rng *rng);
int64_t dc_rng_below(dc_rng *rng, int64_t count);            /* 0 to count - 1 */
double dc_rng_between(dc_rng *rng, double low, double high); /* never `high` */

/* Fisher-Yates, from the last item down. Inline, so that a swap is compiled for its size. */
static inline void dc_rng_shuffle(dc_rng *rng, void *items, size_t count, size_t item_size)
{
    for (size_t left = count; left > 1; left--) {
        uint8_t *last = (uint8_t *)items + (left - 1) * item_size;
        uint8_t *chosen = (uint8_t *)items + (size_t)dc_rng_below(rng, (int64_t)left) * item_size;
        for (size_t at = 0; at < item_size; at += sizeof(uint64_t)) {
            size_t size = DC_MIN(item_size - at, sizeof(uint64_t));
            uint64_t held;
            memcpy(&held, last + at, size);
            memmove(last + at, chosen + at, size);
            memcpy(chosen + at, &held, size);
        }
    }
}

uint64_t dc_fresh_seed(void); /* 32 bits: short enough to type back in */
