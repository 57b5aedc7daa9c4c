/* A file's samples to packets. Unlike video it is one encoder's work, since no codec's chunks join without a
 * seam. */
#pragma once

#include "encode/chunk.h"
#include "ffmpeg/ffmpeg.h"

/* Zeroed to begin with, but for the first two. */
typedef struct {
    bool (*take)(void *owner, AVPacket *packet, dc_error *err);
    void *owner;
    AVCodecContext *context;
    AVFrame *frame;
    AVPacket *packet;
    int bits;
    struct SwrContext *converter; /* for rows of another rate or other channels */
    int from_rate, from_channels;
    dc_buffer waiting; /* rows that fill no frame yet */
    int64_t count;     /* of rows sent */
    bool clipped;
} dc_audio_encoder;

bool dc_audio_encoder_open(dc_audio_encoder *encoder, const dc_media_encoding *encoding,
                           const dc_streams *streams, dc_error *err);
/* `samples` may be NULL, for silence. */
bool dc_audio_encoder_put(dc_audio_encoder *encoder, const float *samples, size_t rows, int rate,
                          int channels, dc_error *err);
bool dc_audio_encoder_finish(dc_audio_encoder *encoder, dc_error *err);
void dc_audio_encoder_close(dc_audio_encoder *encoder);
