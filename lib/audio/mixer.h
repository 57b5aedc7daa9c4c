/* Sample formats and channels, through libswresample. */
#pragma once

#include "audio/audio.h"
#include "ffmpeg/ffmpeg.h"

typedef struct {
    int format, channels;
    uint64_t mask; /* 0 if the channels have no known places */
} dc_frame_shape;

typedef struct {
    int channels; /* of the output; 0 until the first frame sets it to its own */
    struct SwrContext *context;
    dc_frame_shape source;
} dc_mixer;

/* Appends the frame's samples as rows of floats. */
bool dc_mix(dc_mixer *mixer, const AVFrame *frame, dc_buffer *out, dc_error *err);
void dc_mixer_free(dc_mixer *mixer);
