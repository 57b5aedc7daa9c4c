#include "encode/audio.h"

#include <math.h>
#include <string.h>

#include "base/size.h"

#define STEP 4096 /* rows at a time, where the codec leaves that open */

static bool check(int code, dc_error *err)
{
    if (code == AVERROR(ENOMEM))
        return dc_fail_memory(err);
    return code >= 0 ||
           dc_fail(err, DC_UNSUPPORTED, "the audio cannot be encoded: %s", dc_av_describe(code).text);
}

static void choose_quality(AVCodecContext *c, const dc_media_encoding *encoding)
{
    int64_t channels = c->ch_layout.nb_channels;

    if (encoding->audio_codec == DC_AAC) {
        c->sample_fmt = AV_SAMPLE_FMT_FLTP;
        c->bit_rate = channels * DC_MIN(64000, 3 * c->sample_rate);
        /* Noise in place of a band would differ with where a reader starts to decode. */
        dc_av.av_opt_set_int(c->priv_data, "aac_pns", 0, 0);
    } else if (encoding->audio_codec == DC_OPUS) {
        c->sample_fmt = AV_SAMPLE_FMT_FLT;
        c->bit_rate = channels * DC_MIN(48000, 2 * c->sample_rate);
        if (DC_IS_ONE_OF(channels, 5, 7)) /* FFmpeg's own mapping puts these out of order */
            dc_av.av_opt_set_int(c->priv_data, "mapping_family", 1, 0);
    } else if (encoding->audio_codec == DC_MP3) {
        c->sample_fmt = AV_SAMPLE_FMT_FLTP;
        c->flags |= AV_CODEC_FLAG_QSCALE;
        c->global_quality = 2 * FF_QP2LAMBDA;
    } else {
        c->sample_fmt = encoding->bits == 16 ? AV_SAMPLE_FMT_S16 : AV_SAMPLE_FMT_S32;
        c->bits_per_raw_sample = encoding->bits;
    }
}

/* FFmpeg would take the third of three channels for a subwoofer's, of which AAC keeps only the bass. */
static void choose_layout(AVChannelLayout *layout, int channels)
{
    dc_av.av_channel_layout_default(layout, channels);
    if (channels == 3)
        layout->u.mask = AV_CH_LAYOUT_SURROUND;
}

bool dc_audio_encoder_open(dc_audio_encoder *e, const dc_media_encoding *encoding, const dc_streams *streams,
                           dc_error *err)
{
    const AVCodec *codec = dc_av.avcodec_find_encoder_by_name(dc_audio_encoder_name(encoding));
    AVCodecContext *c = e->context = dc_av.avcodec_alloc_context3(codec);

    e->frame = dc_av.av_frame_alloc();
    e->packet = dc_av.av_packet_alloc();
    if (!c || !e->frame || !e->packet)
        return dc_fail_memory(err);
    e->bits = encoding->bits;
    e->from_rate = c->sample_rate = dc_encodable_rate(encoding, streams->sample_rate);
    e->from_channels = dc_encodable_channels(encoding, streams->channels);
    choose_layout(&c->ch_layout, e->from_channels);
    if (encoding->audio_codec == DC_OPUS && e->from_channels == 4)
        c->ch_layout.u.mask = AV_CH_LAYOUT_QUAD; /* the only one that it has */
    c->time_base = (AVRational){1, c->sample_rate};
    c->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
    choose_quality(c, encoding);
    if (!check(dc_av.avcodec_open2(c, codec, NULL), err))
        return false;
    e->frame->format = c->sample_fmt;
    e->frame->ch_layout = c->ch_layout;
    e->frame->sample_rate = c->sample_rate;
    e->frame->nb_samples = c->frame_size ? c->frame_size : STEP;
    return check(dc_av.av_frame_get_buffer(e->frame, 0), err);
}

static bool send_frame(dc_audio_encoder *e, const AVFrame *frame, dc_error *err)
{
    int code = dc_av.avcodec_send_frame(e->context, frame);

    while (code >= 0 && (code = dc_av.avcodec_receive_packet(e->context, e->packet)) >= 0)
        if (!e->take(e->owner, e->packet, err))
            return false;
    return DC_IS_ONE_OF(code, AVERROR(EAGAIN), AVERROR_EOF) || check(code, err);
}

/* Whole numbers are scaled as decoders scale them, so that they come back exactly. */
static void fill_frame(dc_audio_encoder *e, float *samples, size_t rows)
{
    size_t channels = (size_t)e->context->ch_layout.nb_channels, count = rows * channels;
    float top = (float)(1 << (e->bits - 1));
    uint8_t **planes = e->frame->extended_data;
    int outside = 0;

    for (size_t i = 0; i < count; i++) {
        float value = samples[i];
        outside |= !(fabsf(value) <= 1);
        samples[i] = value > 1 ? 1 : value < -1 ? -1 : isnan(value) ? 0 : value;
    }
    e->clipped |= outside;
    if (e->frame->format == AV_SAMPLE_FMT_FLT) {
        memcpy(planes[0], samples, count * sizeof *samples);
    } else if (e->frame->format == AV_SAMPLE_FMT_FLTP) {
        for (size_t c = 0; c < channels; c++)
            for (size_t row = 0; row < rows; row++)
                ((float *)planes[c])[row] = samples[row * channels + c];
    } else if (e->frame->format == AV_SAMPLE_FMT_S16) {
        for (size_t i = 0; i < count; i++)
            ((int16_t *)planes[0])[i] = (int16_t)lrintf(DC_MIN(samples[i] * top, top - 1));
    } else {
        for (size_t i = 0; i < count; i++)
            ((int32_t *)planes[0])[i] = (int32_t)lrintf(DC_MIN(samples[i] * top, top - 1)) * 256;
    }
}

static size_t row_bytes(const dc_audio_encoder *e)
{
    return (size_t)e->context->ch_layout.nb_channels * sizeof(float);
}

static bool send_waiting(dc_audio_encoder *e, bool all, dc_error *err)
{
    size_t full = e->context->frame_size ? (size_t)e->context->frame_size : STEP, done = 0;

    for (size_t rows;
         (rows = DC_MIN((e->waiting.size - done) / row_bytes(e), full)) && (all || rows == full);) {
        if (!check(dc_av.av_frame_make_writable(e->frame), err))
            return false;
        fill_frame(e, (float *)(e->waiting.data + done), rows);
        e->frame->nb_samples = (int)rows;
        e->frame->pts = e->count;
        e->count += (int64_t)rows;
        done += rows * row_bytes(e);
        if (!send_frame(e, e->frame, err))
            return false;
    }
    if (done)
        memmove(e->waiting.data, e->waiting.data + done, e->waiting.size -= done);
    return true;
}

/* Without `samples`, it takes what the converter still holds. */
static bool convert(dc_audio_encoder *e, const float *samples, size_t rows, dc_error *err)
{
    size_t before = e->waiting.size, room = (size_t)dc_swr.swr_get_out_samples(e->converter, (int)rows) + 1;
    uint8_t *out = dc_buffer_extend(&e->waiting, room * row_bytes(e));

    if (!out)
        return dc_fail_memory(err);
    int made = dc_swr.swr_convert(e->converter, &out, (int)room,
                                  samples ? &(const uint8_t *){(const uint8_t *)samples} : NULL, (int)rows);
    e->waiting.size = before + (size_t)DC_MAX(made, 0) * row_bytes(e);
    return check(made, err);
}

static bool end_conversion(dc_audio_encoder *e, dc_error *err)
{
    if (!e->converter)
        return true;
    bool ok = convert(e, NULL, 0, err);
    dc_swr.swr_free(&e->converter);
    return ok;
}

static bool take_rows_of(dc_audio_encoder *e, int rate, int channels, dc_error *err)
{
    AVCodecContext *c = e->context;
    AVChannelLayout from;

    if (rate == e->from_rate && channels == e->from_channels)
        return true;
    if (!end_conversion(e, err))
        return false;
    e->from_rate = rate;
    e->from_channels = channels;
    if (rate == c->sample_rate && channels == c->ch_layout.nb_channels)
        return true;
    choose_layout(&from, channels);
    if (!dc_swr_load(err) ||
        !check(dc_swr.swr_alloc_set_opts2(&e->converter, &c->ch_layout, AV_SAMPLE_FMT_FLT, c->sample_rate,
                                          channels == c->ch_layout.nb_channels ? &c->ch_layout : &from,
                                          AV_SAMPLE_FMT_FLT, rate, 0, NULL),
               err))
        return false;
    dc_av.av_opt_set_int(e->converter, "rematrix_maxval", 1, 0); /* so that mixing keeps the level */
    if (channels == 1 && c->ch_layout.nb_channels == 2)
        dc_swr.swr_set_matrix(e->converter, (double[]){1, 1}, 1);
    return check(dc_swr.swr_init(e->converter), err);
}

bool dc_audio_encoder_put(dc_audio_encoder *e, const float *samples, size_t rows, int rate, int channels,
                          dc_error *err)
{
    static const float silence[STEP];
    size_t most = STEP / (size_t)channels;

    if (!take_rows_of(e, rate, channels, err))
        return false;
    for (size_t done = 0, step; done < rows; done += step) {
        const float *from = samples ? samples + done * (size_t)channels : silence;
        step = DC_MIN(rows - done, most);
        if (!e->converter)
            dc_buffer_append(&e->waiting, from, step * row_bytes(e));
        else if (!convert(e, from, step, err))
            return false;
        if (!dc_buffer_check(&e->waiting, err) || !send_waiting(e, false, err))
            return false;
    }
    return true;
}

bool dc_audio_encoder_finish(dc_audio_encoder *e, dc_error *err)
{
    return end_conversion(e, err) && send_waiting(e, true, err) && send_frame(e, NULL, err);
}

void dc_audio_encoder_close(dc_audio_encoder *e)
{
    if (e->converter)
        dc_swr.swr_free(&e->converter);
    dc_av.avcodec_free_context(&e->context);
    dc_av.av_frame_free(&e->frame);
    dc_av.av_packet_free(&e->packet);
    dc_buffer_free(&e->waiting);
}
