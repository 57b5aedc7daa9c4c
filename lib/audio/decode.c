#include "audio/decode.h"

#include <string.h>

#include "container/frame_header.h"

#define MOST_RATE (1 << 22)

bool dc_audio_decoder_open(dc_audio_decoder *a, const dc_track *track, int channels, dc_error *err)
{
    *a = (dc_audio_decoder){.track = track, .frame = dc_av.av_frame_alloc(), .mixer.channels = channels};
    if (!a->frame)
        return dc_fail_memory(err);
    return dc_audio_decoder_reset(a, err);
}

void dc_audio_decoder_close(dc_audio_decoder *a)
{
    dc_decoder_close(&a->decoder);
    dc_av.av_frame_free(&a->frame);
    dc_mixer_free(&a->mixer);
}

bool dc_audio_decoder_reset(dc_audio_decoder *a, dc_error *err)
{
    AVCodecParameters codec = *a->track->codec;
    dc_track changed = *a->track;

    if (a->format.rate) {
        codec = (AVCodecParameters){AVMEDIA_TYPE_AUDIO, a->format.codec, .sample_rate = a->format.rate};
        dc_av.av_channel_layout_default(&codec.ch_layout, a->format.channels);
    }
    changed.codec = &codec;
    dc_decoder_close(&a->decoder);
    bool ok = dc_decoder_open(&a->decoder, &changed, 0, false, err);
    a->decoder.track = a->track;
    return ok;
}

static bool take_frame(dc_audio_decoder *a, dc_buffer *rows, dc_decoded *decoded, dc_error *err)
{
    AVFrame *frame = a->frame;
    dc_error *damage = &a->decoder.damage;

    /* After a change, these label one more frame with the old rate. */
    if (DC_IS_ONE_OF(a->decoder.context->codec_id, AV_CODEC_ID_MP1, AV_CODEC_ID_MP2, AV_CODEC_ID_MP3))
        frame->sample_rate = a->decoder.context->sample_rate;
    if (!dc_in_range(frame->sample_rate, 1, MOST_RATE) || frame->ch_layout.nb_channels <= 0) {
        dc_error_set(damage, DC_DAMAGED, "it has an impossible sample rate or no channels");
        return true;
    }
    if (frame->nb_samples > INT32_MAX / 2 - decoded->count)
        return dc_fail(err, DC_LIMIT, "a packet of its audio has over 2^30 samples");
    if (!a->source_channels)
        a->source_channels = frame->ch_layout.nb_channels;
    decoded->rate = frame->sample_rate;
    decoded->count += frame->nb_samples;
    decoded->clean = damage->fault ? decoded->clean : decoded->count;
    return rows ? dc_mix(&a->mixer, frame, rows, err) : true;
}

static bool run(dc_audio_decoder *a, const AVPacket *packet, dc_buffer *rows, dc_decoded *decoded,
                dc_error *err)
{
    AVPacket sent = packet ? *packet : (AVPacket){0}; /* whose timestamps are overwritten */

    dc_decoder_send(&a->decoder, packet ? &sent : NULL, 0, false);
    while (dc_decoder_receive(&a->decoder, a->frame) == DC_GOT_FRAME)
        if (!take_frame(a, rows, decoded, err))
            return false;
    return true;
}

static bool add_silence(dc_audio_decoder *a, dc_frame_header frame, dc_buffer *rows, dc_decoded *decoded,
                        dc_error *err)
{
    a->source_channels = 1;
    a->mixer.channels = DC_MAX(a->mixer.channels, 1);
    decoded->rate = frame.rate;
    decoded->count += frame.samples;
    decoded->clean = a->decoder.damage.fault ? decoded->clean : decoded->count;
    if (!rows)
        return true;
    dc_buffer_fill(rows, 0, (size_t)frame.samples * (size_t)a->mixer.channels * sizeof(float));
    return dc_buffer_check(rows, err);
}

/* FFmpeg refuses the frames of AMR that hold no speech, and with one the rest of its packet. */
static bool run_amr(dc_audio_decoder *a, const AVPacket *packet, dc_buffer *rows, dc_decoded *decoded,
                    dc_error *err)
{
    enum AVCodecID codec = a->decoder.context->codec_id;
    AVPacket part = *packet;

    for (int left = packet->size; left; left -= part.size, part.data += part.size) {
        dc_frame_header frame = dc_frame_header_of(codec, part.data, (size_t)left);
        bool is_whole = dc_in_range(frame.size, 1, left);
        bool is_silence = is_whole && dc_amr_is_silence(codec, part.data[0]);

        part.size = is_whole ? frame.size : left;
        if (!(is_silence ? add_silence(a, frame, rows, decoded, err) : run(a, &part, rows, decoded, err)))
            return false;
    }
    return true;
}

bool dc_audio_decode(dc_audio_decoder *a, const dc_demuxer *demuxer, const AVPacket *packet, dc_buffer *rows,
                     dc_decoded *decoded, dc_error *err)
{
    const AVCodecParameters *codec = a->track->codec;
    bool is_amr = DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_AMR_NB, AV_CODEC_ID_AMR_WB);

    *decoded = (dc_decoded){0};
    a->decoder.damage.fault = DC_OK;
    if (!packet)
        return run(a, NULL, rows, decoded, err);
    if (memcmp(&a->format, &demuxer->changed_format, sizeof a->format) != 0) {
        a->format = demuxer->changed_format;
        if (!dc_audio_decoder_reset(a, err))
            return false;
    }
    bool is_mono = a->decoder.context->ch_layout.nb_channels <= 1;
    return (is_amr && is_mono ? run_amr : run)(a, packet, rows, decoded, err);
}
