#include "encode/video.h"

#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "ffmpeg/ffmpeg.h"

#define HEVC_DELAY 2         /* frames; FFmpeg does not ask x265 for it */
#define LEAST_HEVC_SIDE 64   /* x265 corrupts its heap on narrower pictures */
#define LEAST_SLICED_SIDE 32 /* FFV1 refuses some smaller pictures, and writes others wrongly */

static enum AVPixelFormat pixel_format(const dc_format *f)
{
    static const enum AVPixelFormat plain[4][2] = {{AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16},
                                                   {AV_PIX_FMT_YA8, AV_PIX_FMT_NONE},
                                                   {AV_PIX_FMT_BGR0, AV_PIX_FMT_GBRP16},
                                                   {AV_PIX_FMT_BGRA, AV_PIX_FMT_GBRAP16}};
    static const int chroma[3][3] = {{444, 440, 0}, {422, 420, 0}, {411, 0, 410}};
    char name[24];

    if (f->model != DC_YUV)
        return plain[f->channels - 1][f->type == DC_U16];
    snprintf(name, sizeof name, "yuv%dp%.0d", chroma[f->chroma_shift_x % 3][f->chroma_shift_y % 3],
             f->bits > 8 ? f->bits : 0);
    return dc_av.av_get_pix_fmt(name);
}

bool dc_ffv1_holds(const dc_format *format)
{
    return pixel_format(format) != AV_PIX_FMT_NONE;
}

void dc_describe_video(const dc_media_encoding *encoding, const dc_streams *s, AVCodecParameters *p)
{
    static const enum AVColorSpace matrices[] = {
        [DC_BT601] = AVCOL_SPC_SMPTE170M,    [DC_BT709] = AVCOL_SPC_BT709,
        [DC_BT2020] = AVCOL_SPC_BT2020_NCL,  [DC_FCC] = AVCOL_SPC_FCC,
        [DC_SMPTE240] = AVCOL_SPC_SMPTE240M, [DC_YCGCO] = AVCOL_SPC_YCGCO};
    const dc_format *f = &s->picture;

    p->codec_type = AVMEDIA_TYPE_VIDEO;
    p->codec_id = dc_av.avcodec_find_encoder_by_name(dc_video_encoder_name(encoding))->id;
    p->width = f->width;
    p->height = f->height;
    p->format = pixel_format(f);
    p->field_order = AV_FIELD_PROGRESSIVE;
    p->sample_aspect_ratio = (AVRational){(int)s->aspect.num, (int)s->aspect.den};
    p->color_space = f->model == DC_YUV   ? matrices[f->matrix]
                     : f->model == DC_RGB ? AVCOL_SPC_RGB
                                          : AVCOL_SPC_UNSPECIFIED;
    p->color_range = f->limited_range ? AVCOL_RANGE_MPEG : AVCOL_RANGE_JPEG;
    p->color_primaries = (enum AVColorPrimaries)s->primaries;
    p->color_trc = (enum AVColorTransferCharacteristic)s->transfer;
}

/* Some versions' slices also lose the last row or column of chroma, where the sides do not divide evenly. */
static bool can_slice(const dc_format *f)
{
    bool is_even = f->width % (1 << f->chroma_shift_x) == 0 && f->height % (1 << f->chroma_shift_y) == 0;
    return is_even && DC_MIN(f->width, f->height) >= LEAST_SLICED_SIDE;
}

/* The bytes must not depend on the processor or its cores, and every chunk must have the same header. */
static void choose_options(const dc_media_encoding *e, const dc_format *picture, AVDictionary **options)
{
    /* By effort */
    static const int vp9_speeds[] = {5, 5, 4, 3, 3, 2, 1, 1, 0, 0},
                     av1_speeds[] = {8, 7, 6, 6, 5, 4, 3, 2, 1, 0};

    if (e->codec == DC_FFV1) {
        dc_av.av_dict_set_int(options, "level", can_slice(picture) ? 3 : 1,
                              0); /* 3 has slices, with checksums */
        return;
    }
    dc_av.av_dict_set_int(options, "crf", e->crf, 0);
    if (e->codec >= DC_VP9) {
        dc_av.av_dict_set_int(options, "cpu-used", (e->codec == DC_VP9 ? vp9_speeds : av1_speeds)[e->effort],
                              0);
        return;
    }
    dc_av.av_dict_set(options, "preset", dc_effort_names[e->effort], 0);
    if (e->for_sampling)
        dc_av.av_dict_set(options, "tune", "fastdecode", 0);
    if (e->codec == DC_H264)
        dc_av.av_dict_set(options, "x264-params", "cpu-independent=1:stitchable=1", 0);
    else
        dc_av.av_dict_set(options, "x265-params",
                          "log-level=none:info=0:pools=none:frame-threads=1:open-gop=0", 0);
}

static bool fail_encoding(const dc_video_encoder *e, int code, dc_error *err)
{
    if (code == AVERROR(ENOMEM))
        return dc_fail_memory(err);
    return dc_fail(err, DC_UNSUPPORTED, "%s cannot encode these frames of %dx%d: %s",
                   dc_video_encoder_name(e->encoding), e->streams->picture.width, e->streams->picture.height,
                   dc_av_describe(code).text);
}

static bool open_encoder(dc_video_encoder *e, dc_error *err)
{
    const dc_format *f = &e->streams->picture;
    const AVCodec *codec = dc_av.avcodec_find_encoder_by_name(dc_video_encoder_name(e->encoding));
    AVDictionary *options = NULL;

    if (e->encoding->codec == DC_HEVC && DC_MIN(f->width, f->height) < LEAST_HEVC_SIDE)
        return dc_fail(err, DC_UNSUPPORTED, "hevc needs at least %d pixels a side, and this has %dx%d",
                       LEAST_HEVC_SIDE, f->width, f->height);
    AVCodecContext *c = e->context = dc_av.avcodec_alloc_context3(codec);
    e->frame = dc_av.av_frame_alloc();
    e->packet = dc_av.av_packet_alloc();
    AVCodecParameters *p = c && e->frame && e->packet ? dc_av.avcodec_parameters_alloc() : NULL;
    if (!p)
        return dc_fail_memory(err);
    dc_describe_video(e->encoding, e->streams, p);
    dc_av.avcodec_parameters_to_context(c, p);
    dc_av.avcodec_parameters_free(&p);
    /* It counts frames; the muxer gives them their times. */
    c->framerate = (AVRational){(int)e->streams->rate.num, (int)e->streams->rate.den};
    c->time_base = av_inv_q(c->framerate);
    c->gop_size = e->encoding->gop;
    c->thread_count = 1;
    c->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
    choose_options(e->encoding, f, &options);
    int code = dc_av.avcodec_open2(c, codec, &options);
    dc_av.av_dict_free(&options);
    e->frame->format = c->pix_fmt;
    e->frame->width = c->width;
    e->frame->height = c->height;
    e->frame->sample_aspect_ratio = c->sample_aspect_ratio;
    code = code < 0 ? code : dc_av.av_frame_get_buffer(e->frame, 0);
    return code >= 0 || fail_encoding(e, code, err);
}

static void put_packet(dc_video_encoder *e, dc_packet_head head, const void *bytes)
{
    dc_buffer_append(e->packets, &head, sizeof head);
    dc_buffer_append(e->packets, bytes, (size_t)head.size);
}

/* libaom gives its header only with the first packet. */
static void put_header(dc_video_encoder *e)
{
    size_t size;
    const uint8_t *header = dc_av.av_packet_get_side_data(e->packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

    if (!header) {
        header = e->context->extradata;
        size = (size_t)e->context->extradata_size;
    }
    int delay = e->encoding->codec == DC_HEVC ? HEVC_DELAY : e->context->has_b_frames;
    put_packet(e, (dc_packet_head){DC_CODEC_HEADER, (int32_t)size, .delay = delay}, header);
    e->has_header = true;
}

static bool send_frame(dc_video_encoder *e, const AVFrame *frame, dc_error *err)
{
    AVPacket *packet = e->packet;
    int code = dc_av.avcodec_send_frame(e->context, frame);

    while (code >= 0 && (code = dc_av.avcodec_receive_packet(e->context, packet)) >= 0) {
        if (!e->has_header)
            put_header(e);
        put_packet(
            e,
            (dc_packet_head){(int32_t)packet->pts, packet->size, .is_key = packet->flags & AV_PKT_FLAG_KEY},
            packet->data);
        dc_av.av_packet_unref(packet);
    }
    return DC_IS_ONE_OF(code, AVERROR(EAGAIN), AVERROR_EOF) ? dc_buffer_check(e->packets, err)
                                                            : fail_encoding(e, code, err);
}

static void fill_frame(AVFrame *frame, const dc_format *f, const uint8_t *from)
{
    const AVPixFmtDescriptor *d = dc_av.av_pix_fmt_desc_get(frame->format);

    if (frame->format == AV_PIX_FMT_BGR0)
        memset(frame->data[0], 0, (size_t)frame->linesize[0] * (size_t)f->height);
    for (int c = 0; c < f->channels; c++) {
        const AVComponentDescriptor *part = &d->comp[c];
        size_t size = dc_dtype_size(f->type), row = (size_t)dc_plane_width(f, c) * size,
               step = (size_t)part->step;
        for (ptrdiff_t y = 0; y < dc_plane_height(f, c); y++, from += row) {
            uint8_t *to = frame->data[part->plane] + y * frame->linesize[part->plane] + part->offset;
            if (step == size)
                memcpy(to, from, row);
            for (size_t x = 0; step != size && x < row; x++)
                to[x * step] = from[x];
        }
    }
}

bool dc_video_encoder_put(dc_video_encoder *e, const uint8_t *planes, dc_error *err)
{
    if (e->encoding->codec == DC_RAW_VIDEO) {
        put_packet(e, (dc_packet_head){e->count++, .size = (int32_t)dc_planes_bytes(&e->streams->picture)},
                   planes);
        return dc_buffer_check(e->packets, err);
    }
    if (!e->context && !open_encoder(e, err))
        return false;
    if (dc_av.av_frame_make_writable(e->frame) < 0)
        return dc_fail_memory(err);
    fill_frame(e->frame, &e->streams->picture, planes);
    e->frame->pts = e->count++;
    return send_frame(e, e->frame, err);
}

bool dc_video_encoder_finish(dc_video_encoder *e, dc_error *err)
{
    return !e->context || send_frame(e, NULL, err);
}

void dc_video_encoder_close(dc_video_encoder *e)
{
    if (e->encoding->codec == DC_RAW_VIDEO)
        return;
    dc_av.avcodec_free_context(&e->context);
    dc_av.av_frame_free(&e->frame);
    dc_av.av_packet_free(&e->packet);
}
