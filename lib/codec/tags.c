#include "codec/tags.h"

#include "base/size.h"

/* The luma is left where it is, as the only plane. */
static void make_gray(AVFrame *frame)
{
    static const enum AVPixelFormat formats[] = {[8] = AV_PIX_FMT_GRAY8,
                                                 [9] = AV_PIX_FMT_GRAY9,
                                                 [10] = AV_PIX_FMT_GRAY10,
                                                 [12] = AV_PIX_FMT_GRAY12,
                                                 [14] = AV_PIX_FMT_GRAY14};
    const AVPixFmtDescriptor *layout = dc_av.av_pix_fmt_desc_get(frame->format);
    int bits = layout && layout->log2_chroma_h ? layout->comp[0].depth : 0;

    if (DC_IS_ONE_OF(bits, 8, 9, 10, 12, 14))
        frame->format = formats[bits];
}

/* H.264's decoder keeps a format that implies the full range when only the range changes. */
static enum AVPixelFormat without_range(enum AVPixelFormat format)
{
    return format == AV_PIX_FMT_YUVJ420P   ? AV_PIX_FMT_YUV420P
           : format == AV_PIX_FMT_YUVJ422P ? AV_PIX_FMT_YUV422P
           : format == AV_PIX_FMT_YUVJ444P ? AV_PIX_FMT_YUV444P
                                           : format;
}

static bool is_gray(const AVFrame *frame)
{
    const AVPixFmtDescriptor *layout = dc_av.av_pix_fmt_desc_get(frame->format);
    return layout && layout->nb_components == 1;
}

/* In ProRes, 0 stands for "unknown". VP8 holds no tags at all, though its decoder sets two. */
void dc_settle_tags(AVFrame *frame, const AVCodecParameters *stated, dc_sps sps)
{
    bool is_vp8 = stated->codec_id == AV_CODEC_ID_VP8;
    bool lacks_matrix = is_vp8 || DC_IS_ONE_OF(frame->colorspace, AVCOL_SPC_UNSPECIFIED, AVCOL_SPC_RESERVED);

    if (stated->codec_id == AV_CODEC_ID_PRORES)
        lacks_matrix |= frame->colorspace == AVCOL_SPC_RGB;
    if (lacks_matrix && stated->color_space != AVCOL_SPC_UNSPECIFIED)
        frame->colorspace = stated->color_space;
    if (DC_IS_ONE_OF(frame->color_primaries, AVCOL_PRI_UNSPECIFIED, AVCOL_PRI_RESERVED0))
        frame->color_primaries = stated->color_primaries;
    if (DC_IS_ONE_OF(frame->color_trc, AVCOL_TRC_UNSPECIFIED, AVCOL_TRC_RESERVED0))
        frame->color_trc = stated->color_trc;
    bool lacks_range = is_vp8 || sps.lacks_range || frame->color_range == AVCOL_RANGE_UNSPECIFIED;
    if (lacks_range && (stated->color_range != AVCOL_RANGE_UNSPECIFIED || is_gray(frame)))
        frame->color_range = stated->color_range;
    if (stated->codec_id == AV_CODEC_ID_H264 && frame->color_range != AVCOL_RANGE_JPEG)
        frame->format = without_range(frame->format);
    if (sps.is_monochrome)
        make_gray(frame);
    if (sps.is_progressive)
        dc_av_set_progressive(frame);
}

void dc_forget_tags(AVCodecContext *context)
{
    context->colorspace = AVCOL_SPC_UNSPECIFIED;
    context->color_range = AVCOL_RANGE_UNSPECIFIED;
    context->color_primaries = AVCOL_PRI_UNSPECIFIED;
    context->color_trc = AVCOL_TRC_UNSPECIFIED;
}
