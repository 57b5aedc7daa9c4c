/* vpts's table of a file's streams. */
#pragma once

#include "base/limits.h"
#include "io/source.h"

#define DC_STREAMS_HEADING "file\tstream\tkind\tcodec\tlanguage\tdefault\tdetail\n"

bool dc_put_streams(dc_buffer *out, const char *file, dc_source *source, const dc_limits *limits,
                    dc_error *err);
