/* A Feistel network permutes the numbers of some width. One that lands beyond the count goes through again,
 * until it lands within. */
#include "base/permutation.h"

/* With fewer of either, small sets favour some orders. */
#define ROUNDS 12
#define LEAST_BITS 8

static uint64_t scramble(const uint64_t keys[ROUNDS], int bits, uint64_t value)
{
    for (int round = 0, low_bits = bits / 2; round < ROUNDS; round++, low_bits = bits - low_bits) {
        int high_bits = bits - low_bits;
        uint64_t low = value & (((uint64_t)1 << low_bits) - 1), high = value >> low_bits;
        value = low << high_bits | (high ^ dc_rng_bits(&(dc_rng){keys[round] + low}) >> (64 - high_bits));
    }
    return value;
}

uint64_t dc_permute(dc_rng rng, uint64_t count, uint64_t place)
{
    int bits = count >> LEAST_BITS ? 64 - __builtin_clzll(count - 1) : LEAST_BITS;
    uint64_t keys[ROUNDS];

    for (int round = 0; round < ROUNDS; round++)
        keys[round] = dc_rng_bits(&rng);
    do
        place = scramble(keys, bits, place);
    while (place >= count);
    return place;
}
