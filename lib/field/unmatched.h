/* The fields and suffixes that options name, for as long as no member has had them. */
#pragma once

#include "field/decoders.h"

typedef struct {
    const char *option;
    dc_span name;
    bool is_suffix;
    const char *list; /* if set, those that have the same are all matched by one */
} dc_named_field;

/* Zeroed to begin with. */
typedef struct {
    DC_VECTOR(dc_named_field) names;
    const dc_suffix_rules *handlers; /* whose suffixes others may stand before; may be NULL */
} dc_unmatched;

/* Each is false if memory ran out. `fields` has commas, and may be NULL. */
bool dc_unmatched_add_fields(dc_unmatched *unmatched, const char *option, const char *fields);
bool dc_unmatched_add_rules(dc_unmatched *unmatched, const char *option, const dc_suffix_rules *rules);

void dc_unmatched_see(dc_unmatched *unmatched, const char *field);
/* Takes out the first of those left, as a warning. With the last gone it is false, and has freed itself. */
bool dc_unmatched_take(dc_unmatched *unmatched, dc_error *warning);
