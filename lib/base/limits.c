#include "base/limits.h"

#include <inttypes.h>

#include "base/text.h"

/* Keeps every offset into a row, at 16 bytes a pixel, inside an int. */
#define MAX_SIDE (1 << 26)

const dc_limits dc_default_limits = {
    .pixels = 256000000, .record = 4 * DC_GIB, .header = 16 * DC_MIB, .depth = 256, .member = 2 * DC_GIB};

bool dc_limit_picture(const dc_limits *limits, int64_t width, int64_t height, dc_error *err)
{
    if (dc_mul((size_t)width, (size_t)height) > limits->pixels)
        return dc_fail(err, DC_LIMIT,
                       "a picture of %" PRId64 "x%" PRId64
                       " is over the limit of %zu pixels (raise it with --limit-pixels)",
                       width, height, limits->pixels);
    if (width > MAX_SIDE || height > MAX_SIDE)
        return dc_fail(err, DC_LIMIT, "a picture of %" PRId64 "x%" PRId64 " is over the limit of %d a side",
                       width, height, MAX_SIDE);
    return true;
}

static bool limit_bytes(const char *what, size_t bytes, size_t limit, dc_error *err)
{
    if (bytes <= limit)
        return true;
    return dc_fail(err, DC_LIMIT, "a %s of %s is over the limit of %s (raise it with --limit-%s)", what,
                   dc_size_text(bytes).text, dc_size_text(limit).text, what);
}

bool dc_limit_record(const dc_limits *limits, size_t bytes, dc_error *err)
{
    return limit_bytes("record", bytes, limits->record, err);
}

bool dc_limit_header(const dc_limits *limits, size_t bytes, dc_error *err)
{
    return limit_bytes("header", bytes, limits->header, err);
}

bool dc_limit_member(const dc_limits *limits, size_t bytes, dc_error *err)
{
    return limit_bytes("member", bytes, limits->member, err);
}
