/* Output names made from a pattern: {n}, {n:04}, {key} and {stem}, with {{ and }} for braces. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"

typedef struct {
    const char *text; /* borrowed */
    bool varies;      /* it has a field, so it names a file for each result */
    bool keyed;       /* a field comes from the key, so two results can get one name */
    dc_map given;
    dc_arena names;
    dc_buffer path;
} dc_pattern;

bool dc_pattern_open(dc_pattern *pattern, const char *text, dc_error *err);
/* The path for result `n`, valid until the next call. Fails if it has been given before, or if the key would
 * lead it out of the pattern's folder. */
const char *dc_pattern_name(dc_pattern *pattern, int64_t n, const char *key, dc_error *err);
void dc_pattern_close(dc_pattern *pattern);
