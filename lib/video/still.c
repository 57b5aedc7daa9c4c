#include "video/still.h"

#include <string.h>

#include "codec/decoder.h"

#define PROBE_BYTES 4096

bool dc_still_identify(const uint8_t *bytes, size_t size, const char **name, dc_error *err)
{
    static const char *const decoders[][2] = {
        {"j2k_pipe", "jpeg2000"}, {"pcx_pipe", "pcx"}, {"sgi_pipe", "sgi"}, {"sunrast_pipe", "sunrast"},
        {"dds_pipe", "dds"},      {"psd_pipe", "psd"}, {"xbm_pipe", "xbm"}, {"xpm_pipe", "xpm"},
        {"xwd_pipe", "xwd"},      {"dpx_pipe", "dpx"}, {"exr_pipe", "exr"}, {"pfm_pipe", "pfm"},
        {"jpegxl_pipe", "libjxl"}};
    uint8_t head[PROBE_BYTES + AVPROBE_PADDING_SIZE] = {0};
    int seen = (int)DC_MIN(size, PROBE_BYTES), score;

    if (!dc_av_load(err))
        return false;
    memcpy(head, bytes, (size_t)seen);
    const AVInputFormat *format =
        dc_av.av_probe_input_format3(&(AVProbeData){"", head, seen, NULL}, 1, &score);
    *name = NULL;
    for (size_t i = 0; i < DC_COUNT(decoders); i++)
        if (strcmp(format ? format->name : "", decoders[i][0]) == 0)
            *name = decoders[i][1];
    return true;
}

/* FFmpeg calls every failure invalid data, so its words must tell which kind it is. */
static void judge_message(dc_error *err)
{
    static const char *const unsupported[] = {"not supported", "unsupported", "not implemented",
                                              "not yet implemented", "unknown pixel format"};
    if (!err->fault)
        return;
    /* The last row's end marker, then the picture's: as most programs write 4-bit runs. */
    if (strcmp(err->text, "MS RLE: ended frame decode with 2 bytes left over") == 0)
        err->fault = DC_OK;
    for (size_t i = 0; err->fault == DC_DAMAGED && i < DC_COUNT(unsupported); i++)
        if (strcasestr(err->text, unsupported[i]))
            err->fault = DC_UNSUPPORTED;
}

/* Where FFmpeg has the right samples under the wrong name. */
static void relabel(const dc_still *still, enum AVCodecID codec, AVFrame *frame)
{
    if (still->gray_and_alpha && frame->format == AV_PIX_FMT_RGB555LE)
        frame->format = AV_PIX_FMT_YA8;
    bool upside_down = DC_AV_PFM_IS_UPSIDE_DOWN && codec == AV_CODEC_ID_PFM;
    for (int i = 0; upside_down && frame->data[i]; i++) {
        frame->data[i] += (ptrdiff_t)(frame->height - 1) * frame->linesize[i];
        frame->linesize[i] = -frame->linesize[i];
    }
    if (codec == AV_CODEC_ID_JPEG2000) /* whose sYCC has the full range */
        frame->color_range = AVCOL_RANGE_JPEG;
}

static bool decode(const dc_still *still, const dc_track *track, AVPacket *packet, AVFrame *frame,
                   dc_error *err)
{
    dc_decoder decoder;
    if (!dc_decoder_open(&decoder, track, 0, false, err))
        return false;
    if (track->codec->codec_id == AV_CODEC_ID_GIF)
        dc_av.av_opt_set_int(decoder.context, "trans_color", still->clear, AV_OPT_SEARCH_CHILDREN);
    memcpy(packet->data, still->bytes, still->size);
    packet->flags |= AV_PKT_FLAG_KEY;
    dc_decoder_send(&decoder, packet, 0, false);
    dc_decoding state = dc_decoder_receive(&decoder, frame);
    if (state == DC_NEEDS_PACKET && !decoder.damage.fault) {
        dc_decoder_send(&decoder, NULL, 0, false);
        state = dc_decoder_receive(&decoder, frame);
    }
    *err = decoder.damage;
    dc_decoder_close(&decoder);
    judge_message(err);
    relabel(still, track->codec->codec_id, frame);
    if (state != DC_GOT_FRAME)
        return !err->fault && dc_fail(err, DC_DAMAGED, "it holds no picture");
    if (still->lenient && err->fault == DC_DAMAGED)
        err->fault = DC_OK;
    return !err->fault;
}

static bool prepare(const dc_still *still, dc_track *track, AVPacket *packet, dc_error *err)
{
    const AVCodec *codec = dc_av.avcodec_find_decoder_by_name(still->decoder);

    if (!codec)
        return dc_fail(err, DC_UNSUPPORTED, "FFmpeg has no %s decoder", still->decoder);
    if (still->size >= INT_MAX / 2)
        return dc_fail(err, DC_LIMIT, "FFmpeg reads no picture file over 1 GiB");
    if (!(track->codec = dc_av.avcodec_parameters_alloc()))
        return dc_fail_memory(err);
    track->codec->codec_type = AVMEDIA_TYPE_VIDEO;
    track->codec->codec_id = codec->id;
    return dc_av.av_new_packet(packet, (int)still->size) >= 0 || dc_fail_memory(err);
}

dc_frame *dc_still_decode(const dc_still *still, dc_error *err)
{
    if (!dc_av_load(err))
        return NULL;
    dc_track track = {.limits = still->limits};
    AVPacket *packet = dc_av.av_packet_alloc();
    AVFrame *frame = dc_av.av_frame_alloc();
    bool ok = packet && frame ? prepare(still, &track, packet, err) : dc_fail_memory(err);

    if (!ok || !decode(still, &track, packet, frame, err))
        dc_av.av_frame_free(&frame);
    dc_av.av_packet_free(&packet);
    dc_track_free(&track);
    return frame;
}

static void drop_unused_channels(const uint32_t *palette, dc_picture *picture)
{
    dc_format *format = &picture->format;
    bool opaque = true, gray = true;

    for (int i = 0; i < AVPALETTE_COUNT; i++) {
        opaque &= !palette[i] || palette[i] >> 24 == 0xff; /* an entry that the file left out is 0 */
        gray &= (palette[i] & 0xffffff) == (palette[i] & 0xff) * 0x010101;
    }
    if (!opaque)
        return;
    format->has_alpha = false;
    format->model = gray ? DC_GRAY : DC_RGB;
    format->channels = gray ? 1 : 3;
}

/* swscale would clip them to 0 and 1. */
static void point_at_floats(const AVFrame *frame, const AVPixFmtDescriptor *d, dc_picture *picture)
{
    *picture = (dc_picture){.format = {.width = frame->width,
                                       .height = frame->height,
                                       .model = d->nb_components > 2 ? DC_RGB : DC_GRAY,
                                       .channels = d->nb_components,
                                       .has_alpha = d->nb_components % 2 == 0,
                                       .type = DC_F32,
                                       .bits = 32,
                                       .step = 1}};
    for (int c = 0; c < d->nb_components; c++) {
        picture->data[c] = frame->data[d->comp[c].plane];
        picture->stride[c] = frame->linesize[d->comp[c].plane];
    }
}

bool dc_still_picture(const dc_frame *frame, dc_unpacker *unpacker, dc_picture *picture, dc_error *err)
{
    if (DC_IS_ONE_OF(frame->format, AV_PIX_FMT_GRAYF32, AV_PIX_FMT_GBRPF32, AV_PIX_FMT_GBRAPF32)) {
        point_at_floats(frame, dc_av.av_pix_fmt_desc_get(frame->format), picture);
        return true;
    }
    if (!dc_frame_picture(frame, true, unpacker, picture, err))
        return false;
    if (frame->format == AV_PIX_FMT_PAL8)
        drop_unused_channels((const uint32_t *)frame->data[1], picture);
    return true;
}

bool dc_still_profile(const dc_frame *frame, dc_buffer *out)
{
    for (int i = 0; i < frame->nb_side_data; i++)
        if (frame->side_data[i]->type == AV_FRAME_DATA_ICC_PROFILE)
            dc_buffer_append(out, frame->side_data[i]->data, frame->side_data[i]->size);
    return out->size || out->failed;
}
