/* Writing JSON, and checking JSON that must be passed on as it was written. cJSON can do neither for us: it
 * rounds numbers, cuts strings at \u0000 and accepts what strict readers refuse. */
#pragma once

#include "base/buffer.h"
#include "base/parse.h"

/* Quoted and escaped. Bytes that are not UTF-8 become U+FFFD. */
void dc_json_put_text(dc_buffer *out, const char *text, size_t size);
void dc_json_put_string(dc_buffer *out, const char *text);
/* `"NAME":"value"` for a name as the file system has it, then `,"NAME:escaped":"percent"` if it was not
 * UTF-8. */
void dc_json_put_name(dc_buffer *out, const char *member, const char *name);
/* The fewest digits that give the value back, as a float if `single`. NaN and the infinities become null. */
void dc_json_put_number(dc_buffer *out, double value, bool single);

typedef struct {
    size_t max_depth;
    bool non_finite;    /* take NaN, Infinity and -Infinity, which Python writes */
    dc_buffer *compact; /* if set, gets the value as strict JSON on one line */
} dc_json_rules;

/* True if `text` is one JSON value in UTF-8, with nothing but white space around it. */
bool dc_json_check(const char *text, size_t size, const dc_json_rules *rules, dc_error *err);

/* Steps through an object that has been checked. *rest starts as all of it. The name, with its quotes, and
 * the value are as they were written. */
bool dc_json_next_member(dc_span *rest, dc_span *name, dc_span *value);
/* The same for an array. */
bool dc_json_next_element(dc_span *rest, dc_span *value);

/* Through cJSON, from any thread. NULL if it is not JSON; else the caller deletes it. */
struct cJSON *dc_json_parse(const char *text);
