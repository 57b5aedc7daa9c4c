/* FFmpeg's frames as pictures for the pixel pipeline. */
#pragma once

#include "video/video.h"

/* Another reference to the same pixels, or NULL. */
dc_frame *dc_frame_keep(const dc_frame *frame);
void dc_frame_free(dc_frame *frame);

/* The frame's size and channels. */
bool dc_frame_format(const dc_frame *frame, dc_format *format, dc_error *err);

/* One thread's means of unpacking the rarer pixel formats. Zeroed to begin with. */
typedef struct {
    struct SwsContext *scaler;
    dc_buffer pixels;
} dc_unpacker;

/* A view of the frame's own memory wherever the pipeline can read that; else of the unpacker's, until its
 * next use. Without `needs_alpha`, the picture may lack the frame's alpha. */
bool dc_frame_picture(const dc_frame *frame, bool needs_alpha, dc_unpacker *unpacker, dc_picture *picture,
                      dc_error *err);
void dc_unpacker_free(dc_unpacker *unpacker);
