/* Reading a container's own bytes, beside its demuxer. */
#pragma once

#include <stdlib.h>

#include "base/bytes.h"
#include "base/size.h"
#include "container/container.h"

#define DC_FIRST_PROBE (2 * DC_KIB)
#define DC_LAST_PROBE DC_MIB /* how far into a pipe one may peek */
#define DC_SECTOR 512
#define DC_LONGEST_STATED ((int64_t)1 << 56) /* more stands for a length that was not known */

/* These bytes, if the source has them and can reach them. A check that cannot see does not object. */
bool dc_peek(dc_source *source, int64_t offset, uint8_t *into, size_t size);
/* Whether the source has this text there, of up to 16 characters. */
bool dc_peek_is(dc_source *source, int64_t offset, const char *text);
/* The bytes that come `after` a marker near the start. */
bool dc_find_in_head(dc_source *source, const void *marker, size_t length, size_t after, uint8_t *into,
                     size_t size);

/* A server that fails in mid-transfer may finish with its error page. */
bool dc_ends_in_web_page(dc_source *source);

/* `offset` if that many bytes there, of a sector at most, are zeros; else -1. */
int64_t dc_blank_at(dc_source *source, int64_t offset, size_t size);
int64_t dc_blank_tail(const dc_ending *ending); /* the same for the last sector */

/* A writer that could not seek back leaves 0, two billion, or about the most that 32 or 31 bits hold. */
bool dc_is_known_size(uint64_t size);
/* Where the RIFF chunk at `offset` ends; -1 if there is none, or it does not say. */
int64_t dc_riff_end(dc_source *source, int64_t offset);
