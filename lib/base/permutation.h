/* A random order of any length, computed for each place and never stored. Users' seeds depend on its
 * arithmetic. */
#pragma once

#include "base/rng.h"

/* What stands at `place`, which is below `count`, in the order that `rng` stands for. */
uint64_t dc_permute(dc_rng rng, uint64_t count, uint64_t place);
