/* gzip, to its very end: libarchive never checks the CRC. ISA-L inflates a stream faster than zlib, and
 * libdeflate takes only whole buffers. */
#pragma once

#include "base/limits.h"
#include "io/source.h"

typedef struct dc_gzip dc_gzip;

bool dc_is_gzip(const uint8_t *start, size_t size);

dc_gzip *dc_gzip_open(dc_source *source, dc_error *err);
/* Up to `size` inflated bytes, through any number of joined streams. *got is 0 only at the end. */
bool dc_gzip_read(dc_gzip *gzip, void *into, size_t size, size_t *got, dc_error *err);
void dc_gzip_close(dc_gzip *gzip);

/* Makes `source` a pipe of its own inflated bytes. */
bool dc_source_inflate(dc_source *source, dc_error *err);

/* Replaces the contents of `out`, within the limit on a member. */
bool dc_gunzip(const uint8_t *bytes, size_t size, const dc_limits *limits, dc_buffer *out, dc_error *err);

void dc_gzip_put_version(dc_buffer *out);
