/* A stretch of a source's bytes that moves along it, for a container that finds its own packets. */
#pragma once

#include "base/size.h"
#include "io/source.h"

#define DC_VIEW_MOST (32 * DC_KIB) /* that may be wanted at once */

typedef struct {
    dc_source *source;
    dc_error *trouble; /* where a failure to read is kept, after which the bytes seem to end */
    bool peeks;        /* a pipe keeps what is seen, for its reader */
    bool hides_tags;   /* at the end of the source */
    int64_t tags_at;   /* or 0 until that is known */
    int64_t start;
    size_t size;
    uint8_t bytes[2 * DC_VIEW_MOST];
} dc_byte_view;

/* The bytes at an offset, until the next call. *got is less than `wanted` only at the end, and may be more.
 */
const uint8_t *dc_view_at(dc_byte_view *view, int64_t offset, size_t wanted, size_t *got);
