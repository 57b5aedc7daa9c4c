/* Looking at a container's own bytes, beside its demuxer. */
#pragma once

#include "base/size.h"
#include "io/source.h"

#define DC_FIRST_PROBE (2 * DC_KIB)
#define DC_LAST_PROBE DC_MIB /* how far into a pipe one may look */
#define DC_ASF_FIELDS 56

/* These bytes, if the source has them and can reach them. A check that cannot see does not object. */
bool dc_peek(dc_source *source, int64_t offset, uint8_t *into, size_t size);
/* The bytes that come `after` a marker near the start. */
bool dc_find_in_head(dc_source *source, const void *marker, size_t length, size_t after, uint8_t *into,
                     size_t size);

/* A writer that could not seek back leaves 0, all ones, or about the greatest signed number. */
bool dc_is_known_size(uint64_t size);
/* Where the RIFF chunk at `offset` ends; -1 if there is none, or it does not say. */
int64_t dc_riff_end(dc_source *source, int64_t offset);
/* The file's size at 0, the count of packets at 16, the flags at 48 and a packet's size at 52. False for a
 * broadcast, which knows neither of the first two. */
bool dc_read_asf_fields(dc_source *source, uint8_t fields[DC_ASF_FIELDS]);
