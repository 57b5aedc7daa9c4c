/* One chunk's frames to packets, on one thread. */
#pragma once

#include "encode/chunk.h"

/* Zeroed to begin with, but for the first three. */
typedef struct {
    const dc_media_encoding *encoding;
    const dc_streams *streams;
    dc_buffer *packets;
    struct AVCodecContext *context;
    struct AVFrame *frame;
    struct AVPacket *packet;
    int32_t count;
    bool has_header;
} dc_video_encoder;

bool dc_video_encoder_put(dc_video_encoder *encoder, const uint8_t *planes, dc_error *err);
bool dc_video_encoder_finish(dc_video_encoder *encoder, dc_error *err);
void dc_video_encoder_close(dc_video_encoder *encoder);

/* Whether ffv1 can hold such planes as they are. */
bool dc_ffv1_holds(const dc_format *format);

/* For the muxer: the picture's size, pixel format and tags. */
struct AVCodecParameters;
void dc_describe_video(const dc_media_encoding *encoding, const dc_streams *streams,
                       struct AVCodecParameters *parameters);
