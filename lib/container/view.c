#include "container/view.h"

#include <string.h>

#include "container/tags.h"

#define PAST_TAG 160 /* read beyond what is wanted, to find a pipe's end before its ID3v1 tag is used */
#define MOST_PEEKED (32 * DC_MIB) /* of a pipe */

static bool read_more(dc_byte_view *v, size_t wanted, size_t *got)
{
    dc_source *source = v->source;
    int64_t offset = v->start + (int64_t)v->size;
    uint8_t *into = v->bytes + v->size;
    dc_error err;

    *got = 0;
    if (v->peeks)
        return offset > (int64_t)MOST_PEEKED ||
               dc_source_peek(source, offset, into, wanted - v->size, got, v->trouble);
    if (source->size < 0 && offset > source->taken) {
        bool has_ended =
            !dc_source_need(source, source->taken, NULL, (size_t)(offset - source->taken), "", &err);
        if (has_ended && source->size < 0)
            return dc_check_kept(&err, v->trouble);
    }
    return dc_source_read_some(source, offset, into, sizeof v->bytes - v->size, got, v->trouble);
}

static void fill(dc_byte_view *v, int64_t offset, size_t wanted)
{
    size_t kept = dc_in_range(offset - v->start, 0, v->size) ? v->size - (size_t)(offset - v->start) : 0;

    memmove(v->bytes, v->bytes + v->size - kept, kept);
    v->start = offset;
    v->size = kept;
    for (size_t got = !v->trouble->fault; got && v->size < wanted; v->size += got)
        if (!read_more(v, wanted, &got))
            return;
}

const uint8_t *dc_view_at(dc_byte_view *v, int64_t offset, size_t wanted, size_t *got)
{
    int64_t end = v->start + (int64_t)v->size;

    wanted += v->hides_tags ? PAST_TAG : 0;
    if (!dc_in_range(offset, v->start, end == v->source->size ? end : end - (int64_t)wanted))
        fill(v, offset, wanted);
    *got = v->size - (size_t)(offset - v->start);
    if (v->hides_tags && v->source->size > 0) {
        v->tags_at = v->tags_at ? v->tags_at : dc_start_of_tags(v->source);
        *got = (size_t)DC_CLAMP(v->tags_at - offset, 0, (int64_t)*got);
    }
    return v->bytes + (offset - v->start);
}
