/* Turning a packet of audio into rows of floats, or only counting them. */
#pragma once

#include "audio/mixer.h"
#include "codec/decoder.h"

typedef struct {
    const dc_track *track;
    dc_decoder decoder;
    dc_pcm_format format; /* that the decoder was opened for, if not the track's */
    AVFrame *frame;
    dc_mixer mixer;
    int source_channels; /* of the first frame */
} dc_audio_decoder;

/* What a packet gave. Any complaint about it is in decoder.damage, until the next. */
typedef struct {
    int count, rate;
    int clean; /* samples that came before the complaint */
} dc_decoded;

/* `channels` is as for the mixer. It must be closed even after a failure. */
bool dc_audio_decoder_open(dc_audio_decoder *decoder, const dc_track *track, int channels, dc_error *err);
void dc_audio_decoder_close(dc_audio_decoder *decoder);
/* Starts afresh, since some decoders keep noise generators and overlap through a flush. */
bool dc_audio_decoder_reset(dc_audio_decoder *decoder, dc_error *err);
/* Appends to `rows`, unless that is NULL, the samples of the packet that the demuxer has just given; or if
 * there is none, those still in the decoder. */
bool dc_audio_decode(dc_audio_decoder *decoder, const dc_demuxer *demuxer, const AVPacket *packet,
                     dc_buffer *rows, dc_decoded *decoded, dc_error *err);
