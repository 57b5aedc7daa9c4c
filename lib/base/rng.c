#include "base/rng.h"

#include <sys/random.h>

#include "base/map.h"
#include "base/ratio.h"

uint64_t dc_rng_bits(dc_rng *rng)
{
    uint64_t z = rng->state += 0x9e3779b97f4a7c15; /* SplitMix64 */
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

dc_rng dc_rng_nth(dc_rng input, uint64_t number)
{
    return (dc_rng){dc_rng_bits(&input) ^ number};
}

dc_rng dc_rng_start(uint64_t seed, uint64_t epoch, const char *key)
{
    return dc_rng_nth(dc_rng_nth((dc_rng){seed}, epoch), dc_hash_text(key));
}

dc_rng dc_rng_for(dc_rng input, const char *purpose)
{
    return dc_rng_nth(input, dc_hash_text(purpose));
}

dc_rng dc_rng_for_number(dc_rng input, const char *purpose, uint64_t number)
{
    return number ? dc_rng_nth(dc_rng_for(input, purpose), number) : input;
}

int64_t dc_rng_below(dc_rng *rng, int64_t count)
{
    return (int64_t)((dc_wide)dc_rng_bits(rng) * count >> 64);
}

double dc_rng_between(dc_rng *rng, double low, double high)
{
    return low + (high - low) * ((double)(dc_rng_bits(rng) >> 11) * 0x1p-53);
}

uint64_t dc_fresh_seed(void)
{
    uint32_t seed = 0;
    /* A signal can interrupt the wait for entropy, just after boot. */
    while (getrandom(&seed, sizeof seed, 0) < 0)
        continue;
    return seed;
}
