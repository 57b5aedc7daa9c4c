#include "codec/sniff.h"

#include "base/size.h"

static bool has_picture_order(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC);
}

static bool has_b_frames(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG1VIDEO,
                        AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4);
}

bool dc_codec_is_regular(enum AVCodecID codec)
{
    const AVCodecDescriptor *descriptor = dc_av.avcodec_descriptor_get(codec);

    if (DC_IS_ONE_OF(codec, AV_CODEC_ID_VP8, AV_CODEC_ID_VP9, AV_CODEC_ID_AV1, AV_CODEC_ID_FFV1))
        return true;
    return has_b_frames(codec) || (descriptor ? descriptor->props : 0) & AV_CODEC_PROP_INTRA_ONLY;
}

bool dc_is_placeholder(enum AVCodecID codec, int size)
{
    return has_b_frames(codec) && size < (codec == AV_CODEC_ID_MPEG4 ? 9 : 8);
}

bool dc_sniffer_open(dc_sniffer *sniffer, const AVCodecParameters *codec, dc_error *err)
{
    *sniffer = (dc_sniffer){.codec = codec->codec_id};
    if (!has_b_frames(codec->codec_id))
        return true;
    sniffer->parser = dc_av.av_parser_init(codec->codec_id);
    sniffer->context = dc_av.avcodec_alloc_context3(NULL);
    if (!sniffer->parser || !sniffer->context)
        return dc_fail_memory(err);
    if (dc_av.avcodec_parameters_to_context(sniffer->context, codec) < 0)
        return dc_fail_memory(err);
    sniffer->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return true;
}

/* Encoders pack a hidden frame with the next one shown, and end such a packet with a marker. */
static bool vp9_is_hidden(const uint8_t *data, int size)
{
    unsigned bits = (unsigned)data[0] << ((data[0] & 0x30) == 0x30); /* profile 3 has one more bit */
    const unsigned shows_earlier_frame = 0x08, shown = 0x02;
    bool packed = (data[size - 1] & 0xe0) == 0xc0;
    return !packed && !(bits & (shows_earlier_frame | shown));
}

void dc_sniff(dc_sniffer *s, const uint8_t *data, int size, bool key)
{
    AVCodecParserContext *parser = s->parser;
    uint8_t *out;
    int out_size;

    if (s->codec == AV_CODEC_ID_VP8)
        s->irregular |= !(data[0] & 0x10);
    if (s->codec == AV_CODEC_ID_VP9)
        s->irregular |= vp9_is_hidden(data, size);
    if (!parser)
        return;
    dc_av.av_parser_parse2(parser, s->context, &out, &out_size, data, size, AV_NOPTS_VALUE, AV_NOPTS_VALUE,
                           -1);
    s->predicted = parser->pict_type != AV_PICTURE_TYPE_I;
    if (!s->count)
        s->first_order = parser->output_picture_number;
    else if (s->count == s->leading + 1 && !key)
        s->leading += has_picture_order(s->codec) ? parser->output_picture_number < s->first_order
                                                  : parser->pict_type == AV_PICTURE_TYPE_B;
    if (has_picture_order(s->codec)) {
        if (s->count && !key)
            s->reorders |= parser->output_picture_number < s->last_order;
        s->last_order = parser->output_picture_number;
        if (s->codec == AV_CODEC_ID_H264)
            s->irregular |= DC_IS_ONE_OF(parser->picture_structure, AV_PICTURE_STRUCTURE_TOP_FIELD,
                                         AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
    } else {
        s->reorders |= parser->pict_type == AV_PICTURE_TYPE_B;
    }
    s->count++;
}

void dc_sniffer_close(dc_sniffer *sniffer)
{
    dc_av.av_parser_close(sniffer->parser);
    dc_av.avcodec_free_context(&sniffer->context);
}
