/* Output names made from a pattern, such as out/{stem}-{i:04}.png. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/parse.h"

/* What a result has to name its file by. */
typedef struct {
    const char *key;
    const char *label; /* NULL if it has none */
    bool has_index, has_seconds;
    int64_t index; /* of its first frame */
    double seconds;
} dc_naming;

typedef struct {
    const char *text; /* borrowed */
    bool varies;      /* it has a field, so it names a file for each result */
    bool keyed;       /* a field comes from the result, so two can get one name */
    bool has_key;
    bool needs_result;    /* a field is not known from the input alone */
    dc_map given, counts; /* the second is of each key's results */
    dc_arena names;
    dc_buffer path;
} dc_pattern;

bool dc_pattern_open(dc_pattern *pattern, const char *text, dc_error *err);
/* The path for result `n`, valid until the next call. Fails if it has been given before, or if the result
 * lacks a field, or would be led out of the pattern's folder. `naming` may be NULL if it is not keyed. */
const char *dc_pattern_name(dc_pattern *pattern, int64_t n, const dc_naming *naming, dc_error *err);
void dc_pattern_close(dc_pattern *pattern);

/* The @START-END that ends a segment's key, or else the key's end. */
const char *dc_key_segment(const char *key);
