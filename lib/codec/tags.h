/* Making a decoded frame say what it is, where FFmpeg's decoder has guessed or has not looked. */
#pragma once

#include "codec/sps.h"

/* `stated` has the container's colour tags, which serve where the stream has none of its own. */
void dc_settle_tags(AVFrame *frame, const AVCodecParameters *stated, dc_sps sps);
/* H.264's decoder would give a sequence that has no tags those of the one before. */
void dc_forget_tags(AVCodecContext *context);
