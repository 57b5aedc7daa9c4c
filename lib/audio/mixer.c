#include "audio/mixer.h"

#include <math.h>
#include <string.h>

static bool check(int code, dc_error *err)
{
    if (code == AVERROR(ENOMEM))
        return dc_fail_memory(err);
    if (code < 0)
        return dc_fail(err, DC_UNSUPPORTED, "its audio cannot be mixed: %s", dc_av_describe(code).text);
    return true;
}

/* Each output channel's shares are made to sum to 1, so that mono is stereo's mean and stereo from mono a
 * copy. Channels without known places are averaged. */
static int set_matrix(struct SwrContext *context, const AVChannelLayout *in, const AVChannelLayout *out,
                      bool placed)
{
    double matrix[DC_MOST_CHANNELS][DC_MOST_CHANNELS] = {0};
    bool known = placed && dc_swr.swr_build_matrix2(in, out, M_SQRT1_2, M_SQRT1_2, 0, 1, 1, matrix[0],
                                                    DC_MOST_CHANNELS, AV_MATRIX_ENCODING_NONE, NULL) >= 0;

    for (int to = 0; to < out->nb_channels; to++) {
        double sum = 0;
        for (int from = 0; from < in->nb_channels; from++)
            sum += matrix[to][from] =
                known ? matrix[to][from] : from % out->nb_channels == to % in->nb_channels;
        for (int from = 0; from < in->nb_channels; from++)
            matrix[to][from] /= sum > 0 ? sum : 1;
    }
    return dc_swr.swr_set_matrix(context, matrix[0], DC_MOST_CHANNELS);
}

static dc_frame_shape shape_of(const AVFrame *frame)
{
    const AVChannelLayout *layout = &frame->ch_layout;
    return (dc_frame_shape){frame->format, layout->nb_channels,
                            layout->order == AV_CHANNEL_ORDER_NATIVE ? layout->u.mask : 0};
}

static bool begin_mixing(dc_mixer *m, const AVFrame *frame, dc_error *err)
{
    AVChannelLayout in = frame->ch_layout, out;

    if (in.nb_channels > DC_MOST_CHANNELS)
        return dc_fail(err, DC_UNSUPPORTED, "its audio has %d channels, and the most is %d", in.nb_channels,
                       DC_MOST_CHANNELS);
    if (!dc_swr_load(err))
        return false;
    m->channels = m->channels ? m->channels : in.nb_channels;
    m->source = shape_of(frame);
    if (in.order != AV_CHANNEL_ORDER_NATIVE)
        dc_av.av_channel_layout_default(&in, in.nb_channels);
    dc_av.av_channel_layout_default(&out, m->channels);
    if (m->channels == in.nb_channels)
        out = in;
    dc_mixer_free(m);
    int code = dc_swr.swr_alloc_set_opts2(&m->context, &out, AV_SAMPLE_FMT_FLT, frame->sample_rate, &in,
                                          frame->format, frame->sample_rate, 0, NULL);
    if (code >= 0 && m->channels != in.nb_channels)
        code = set_matrix(m->context, &in, &out, m->source.mask || in.nb_channels <= 2);
    return check(code < 0 ? code : dc_swr.swr_init(m->context), err);
}

bool dc_mix(dc_mixer *m, const AVFrame *frame, dc_buffer *out, dc_error *err)
{
    dc_frame_shape shape = shape_of(frame);
    bool is_ready = m->context && memcmp(&shape, &m->source, sizeof shape) == 0;

    if (!is_ready && !begin_mixing(m, frame, err))
        return false;
    uint8_t *rows = dc_buffer_extend(out, (size_t)frame->nb_samples * (size_t)m->channels * sizeof(float));
    if (!rows)
        return dc_fail_memory(err);
    return check(dc_swr.swr_convert(m->context, &rows, frame->nb_samples,
                                    (const uint8_t **)frame->extended_data, frame->nb_samples),
                 err);
}

void dc_mixer_free(dc_mixer *mixer)
{
    if (mixer->context)
        dc_swr.swr_free(&mixer->context);
}
