/* The formats of video and audio that are written, and the settings of their encoders. */
#pragma once

#include "base/error.h"
#include "base/parse.h"

enum { DC_H264, DC_HEVC, DC_VP9, DC_AV1, DC_FFV1, DC_RAW_VIDEO };
enum { DC_NO_AUDIO, DC_AAC, DC_OPUS, DC_MP3, DC_FLAC, DC_PCM };

extern const char *const dc_video_codec_names[], *const dc_effort_names[], *const dc_media_format_names[];

typedef struct {
    const char *muxer; /* FFmpeg's */
    unsigned codecs;   /* a bit for each video codec that it takes */
    int usual_codec, audio_codec;
} dc_media_format;

/* Each number is -1 until it is given or settled. */
typedef struct {
    int codec, crf, effort, gop, bits;
    bool for_sampling; /* it is to be decoded fast, from any frame */
    const dc_media_format *format;
    const char *extension;
    int audio_codec;
    bool is_gop_free; /* no distance between keyframes was asked for */
} dc_media_encoding;

#define DC_UNSET_ENCODING                                                                                    \
    {                                                                                                        \
        .codec = -1, .crf = -1, .effort = -1, .gop = -1, .bits = -1                                          \
    }

/* A place in dc_media_format_names, or -1. */
int dc_media_format_for(dc_span extension);
/* Settles the rest for a format, and fails if the options do not suit it or FFmpeg lacks an encoder. `rate`
 * and `channels` are those asked of the audio, or 0. */
bool dc_media_encoding_finish(dc_media_encoding *encoding, int format, int rate, int channels, dc_error *err);
bool dc_encoding_has_video_options(const dc_media_encoding *encoding);

static inline bool dc_holds_video(const dc_media_encoding *encoding)
{
    return encoding->format->codecs != 0;
}

/* FFmpeg's names. */
const char *dc_video_encoder_name(const dc_media_encoding *encoding);
const char *dc_audio_encoder_name(const dc_media_encoding *encoding);
/* The nearest that the audio's encoder takes. */
int dc_encodable_rate(const dc_media_encoding *encoding, int rate);
int dc_encodable_channels(const dc_media_encoding *encoding, int channels);
