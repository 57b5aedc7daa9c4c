#include "base/draw.h"

#include <sys/random.h>

#include "base/map.h"
#include "base/ratio.h"

uint64_t dc_draw_bits(dc_draw *draw)
{
    uint64_t z = draw->state += 0x9e3779b97f4a7c15; /* SplitMix64 */
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static dc_draw absorb(dc_draw draw, uint64_t value)
{
    return (dc_draw){dc_draw_bits(&draw) ^ value};
}

dc_draw dc_draw_start(uint64_t seed, uint64_t epoch, const char *key)
{
    return absorb(absorb((dc_draw){seed}, epoch), dc_hash_text(key));
}

dc_draw dc_draw_for(dc_draw input, const char *purpose)
{
    return absorb(input, dc_hash_text(purpose));
}

int64_t dc_draw_below(dc_draw *draw, int64_t count)
{
    return (int64_t)((dc_wide)dc_draw_bits(draw) * count >> 64);
}

double dc_draw_between(dc_draw *draw, double low, double high)
{
    return low + (high - low) * ((double)(dc_draw_bits(draw) >> 11) * 0x1p-53);
}

uint64_t dc_fresh_seed(void)
{
    uint32_t seed = 0;
    /* A signal can interrupt the wait for entropy, just after boot. */
    while (getrandom(&seed, sizeof seed, 0) < 0)
        continue;
    return seed;
}
