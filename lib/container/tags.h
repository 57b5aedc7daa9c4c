/* The tags that programs put before and after audio of any format: ID3, APE and Lyrics3. */
#pragma once

#include "container/container.h"

#define DC_LONGEST_LYRICS (16 * DC_KIB) /* that are looked through for their end */
#define DC_FEW_STRAY_BYTES 128

/* The whole size of the tag with which these bytes start, or end; else 0. */
int64_t dc_tag_starting(const uint8_t *bytes, size_t size);
int64_t dc_tag_ending(const uint8_t *bytes, size_t size);
/* Where the tags at the end start, in a source whose size is known. */
int64_t dc_start_of_tags(dc_source *source);
/* Whether these bytes are only tags, zeros and a few others. */
bool dc_is_harmless_tail(const uint8_t *bytes, size_t size);

/* To prepare a container, so that FFmpeg does not meet a file's tags. */
bool dc_cut_off_tags(dc_container *container, dc_source *source, dc_error *err);
