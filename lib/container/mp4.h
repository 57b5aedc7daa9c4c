/* Walking an MP4's boxes and fragments. */
#pragma once

#include "container/container.h"

bool dc_mp4_is_fragmented(dc_source *source);
/* Whether its index is free of wiped stretches, which FFmpeg takes for fewer frames, or other times. */
bool dc_mp4_check_index(dc_source *source, dc_error *err);
/* The size that the file should have at least, or -1. */
int64_t dc_mp4_size(dc_source *source, AVFormatContext *context);
/* From where fragments have been passed over, or -1. */
int64_t dc_mp4_lost_fragments(dc_source *source, AVFormatContext *context);
