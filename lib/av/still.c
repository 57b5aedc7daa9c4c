#include "av/still.h"

#include <string.h>

#include "av/decoder.h"

#define PROBE_BYTES 4096

bool dc_still_identify(const uint8_t *bytes, size_t size, const char **name, dc_error *err)
{
    static const char *const decoders[][2] = {
        {"j2k_pipe", "jpeg2000"}, {"pcx_pipe", "pcx"}, {"sgi_pipe", "sgi"},      {"sunrast_pipe", "sunrast"},
        {"dds_pipe", "dds"},      {"psd_pipe", "psd"}, {"xbm_pipe", "xbm"},      {"xpm_pipe", "xpm"},
        {"xwd_pipe", "xwd"},      {"dpx_pipe", "dpx"}, {"exr_pipe", "exr"},      {"hdr_pipe", "hdr"},
        {"pam_pipe", "pam"},      {"pfm_pipe", "pfm"}, {"jpegxl_pipe", "libjxl"}};
    uint8_t head[PROBE_BYTES + AVPROBE_PADDING_SIZE] = {0};
    int seen = (int)DC_MIN(size, PROBE_BYTES), score;

    if (!dc_av_load(err))
        return false;
    memcpy(head, bytes, (size_t)seen);
    const AVInputFormat *format =
        dc_av.av_probe_input_format3(&(AVProbeData){"", head, seen, NULL}, 1, &score);
    *name = NULL;
    for (size_t i = 0; format && i < DC_COUNT(decoders); i++)
        if (strcmp(format->name, decoders[i][0]) == 0)
            *name = decoders[i][1];
    return true;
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
    return !err->fault && (state == DC_GOT_FRAME || dc_fail(err, DC_DAMAGED, "it holds no picture"));
}

dc_frame *dc_still_decode(const dc_still *still, dc_error *err)
{
    if (!dc_av_load(err))
        return NULL;
    const AVCodec *codec = dc_av.avcodec_find_decoder_by_name(still->decoder);
    dc_track track = {.limits = still->limits, .codec = dc_av.avcodec_parameters_alloc()};
    AVPacket *packet = dc_av.av_packet_alloc();
    AVFrame *frame = dc_av.av_frame_alloc();
    bool ok =
        (codec || dc_fail(err, DC_UNSUPPORTED, "FFmpeg has no %s decoder", still->decoder)) &&
        (still->size < INT_MAX / 2 || dc_fail(err, DC_LIMIT, "FFmpeg reads no picture file over 1 GiB")) &&
        ((track.codec && packet && frame && dc_av.av_new_packet(packet, (int)still->size) >= 0) ||
         dc_fail_memory(err));

    if (ok) {
        track.codec->codec_type = AVMEDIA_TYPE_VIDEO;
        track.codec->codec_id = codec->id;
        ok = decode(still, &track, packet, frame, err);
    }
    if (!ok)
        dc_av.av_frame_free(&frame);
    dc_av.av_packet_free(&packet);
    dc_track_free(&track);
    return frame;
}

bool dc_frame_has_opaque_palette(const dc_frame *frame)
{
    for (int i = 0; frame->format == AV_PIX_FMT_PAL8 && i < AVPALETTE_COUNT; i++) {
        uint32_t entry = ((const uint32_t *)frame->data[1])[i];
        if (entry && entry >> 24 != 0xff) /* an entry that the file left out is 0 */
            return false;
    }
    return frame->format == AV_PIX_FMT_PAL8;
}
