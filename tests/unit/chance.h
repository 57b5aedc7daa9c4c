/* Random cases for the C tests. The seed is fixed, so a failure comes back on every run. */
#pragma once

#include <stdlib.h>

#include "base/rng.h"

static dc_rng chance = {1};

/* Both ends are included. */
static inline int between(int low, int high)
{
    return low + (int)dc_rng_below(&chance, (int64_t)high - low + 1);
}

static inline int one_in(int count)
{
    return between(1, count) == 1;
}

/* Random bytes in a block of just that size, so that a sanitizer sees any step past its end. */
static inline void *noise(size_t bytes)
{
    uint8_t *block = malloc(bytes ? bytes : 1);
    if (!block)
        abort();
    for (size_t i = 0; i < bytes; i++)
        block[i] = (uint8_t)dc_rng_bits(&chance);
    return block;
}
