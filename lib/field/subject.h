/* What --where sees of a sample or a record: its key, and its text, int and json fields by name. */
#pragma once

#include "field/decoders.h"
#include "select/where.h"

/* `as` may be NULL. */
typedef struct {
    dc_where *where;
    const dc_suffix_rules *as;
} dc_member_filter;

/* Whether it needs that member's bytes. A pickle or its kin may be large, and is seen only if it is named. */
bool dc_filter_reads(const dc_member_filter *filter, const char *field);

/* A subject is a buffer that is empty to begin with. The caller frees it. */
bool dc_subject_add_member(dc_buffer *subject, const dc_member_filter *filter, const char *field,
                           const uint8_t *bytes, size_t size, const dc_limits *limits, dc_error *err);
bool dc_subject_test(dc_buffer *subject, dc_where *where, const char *key, bool *keeps, dc_error *err);

bool dc_record_test(const dc_record *record, dc_where *where, bool *keeps, dc_error *err);
