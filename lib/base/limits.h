/* What one input may ask for. Each limit is checked before the memory is taken. */
#pragma once

#include "base/error.h"
#include "base/size.h"

typedef struct {
    size_t pixels; /* of one picture, read or made */
    size_t record; /* bytes of one record's data */
    size_t header; /* bytes of one record's header */
    size_t depth;  /* levels of nesting */
    size_t member; /* bytes of an archive's member, once inflated */
} dc_limits;

extern const dc_limits dc_default_limits;

bool dc_limit_picture(const dc_limits *limits, int64_t width, int64_t height, dc_error *err);
bool dc_limit_record(const dc_limits *limits, size_t bytes, dc_error *err);
bool dc_limit_header(const dc_limits *limits, size_t bytes, dc_error *err);
bool dc_limit_member(const dc_limits *limits, size_t bytes, dc_error *err);

/* Whether what has grown to `bytes` should now be measured, where it can be, and not left to grow to its
 * limit. */
static inline bool dc_nears_limit(size_t bytes, size_t limit)
{
    return bytes > limit / 8;
}
