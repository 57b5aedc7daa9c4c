/* Random choices that depend on the seed, the epoch and the key alone. Changing how a draw is made changes
 * what users' seeds give. */
#ifndef DC_BASE_DRAW_H
#define DC_BASE_DRAW_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} dc_draw;

dc_draw dc_draw_start(uint64_t seed, uint64_t epoch, const char *key);
/* An independent sequence for one kind of choice, so that asking for a random flip does not move the crop. */
dc_draw dc_draw_for(dc_draw input, const char *purpose);

uint64_t dc_draw_bits(dc_draw *draw);
int64_t dc_draw_below(dc_draw *draw, int64_t count);            /* 0 to count - 1 */
double dc_draw_between(dc_draw *draw, double low, double high); /* never `high` */

uint64_t dc_fresh_seed(void); /* 32 bits: short enough to type back in */

#endif
