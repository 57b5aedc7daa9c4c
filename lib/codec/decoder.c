#include "codec/decoder.h"

#include <errno.h>
#include <string.h>

#include "base/bytes.h"
#include "codec/blank.h"
#include "codec/tags.h"
#include "container/peek.h"

static void note_damage(dc_decoder *decoder, int64_t packet, const char *cause)
{
    if (decoder->damage.fault)
        return;
    decoder->damaged_packet = packet;
    if (strstr(cause, "exceeds specified max pixel count"))
        dc_error_set(&decoder->damage, DC_LIMIT,
                     "a picture is over the limit of %zu pixels (raise it with --limit-pixels)",
                     decoder->track->limits->pixels);
    else
        dc_error_set(&decoder->damage, DC_DAMAGED, "%s", cause);
}

static void on_message(void *context, const dc_log_message *message)
{
    dc_decoder *decoder = context;
    note_damage(decoder, decoder->last_packet, message->text);
}

/* Out of memory, H.264's and MPEG-4's decoders report invalid data. So errno is cleared before each call. */
static void note_code(dc_decoder *decoder, int code)
{
    bool failed = code < 0 || decoder->damage.fault;

    if (errno == ENOMEM ? failed : code == AVERROR(ENOMEM))
        dc_error_memory(&decoder->damage);
    else if (code < 0)
        note_damage(decoder, decoder->last_packet, dc_av_describe(code).text);
}

const AVCodec *dc_alpha_decoder(enum AVCodecID codec)
{
    return dc_av.avcodec_find_decoder_by_name(codec == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
}

/* No other picture inherits the blocks of one that is no reference, and shrinking takes them out of that one.
 * HEVC is left alone for the sake of its checksums. */
static bool hides_blocks(const dc_track *track)
{
    int side = DC_MIN(track->codec->width, track->codec->height);
    return track->codec->codec_id == AV_CODEC_ID_H264 && dc_in_range(track->seen_at, 1, side / 3);
}

bool dc_decoder_open(dc_decoder *decoder, const dc_track *track, int delay, bool fast, dc_error *err)
{
    const AVCodecParameters *parameters = track->codec;
    const AVCodec *codec = track->has_side_alpha ? dc_alpha_decoder(parameters->codec_id) : NULL;

    *decoder = (dc_decoder){.track = track, .sps = dc_sps_stated(parameters)};
    if (!codec)
        codec = dc_av.avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        return dc_fail(err, DC_UNSUPPORTED, "FFmpeg has no decoder for its codec (%s)",
                       dc_av.avcodec_get_name(parameters->codec_id));
    if (!dc_limit_picture(track->limits, parameters->width, parameters->height, err))
        return false;
    AVCodecContext *context = decoder->context = dc_av.avcodec_alloc_context3(codec);
    if (!context || dc_av.avcodec_parameters_to_context(context, parameters) < 0) {
        dc_decoder_close(decoder);
        return dc_fail_memory(err);
    }
    context->thread_count = 1;
    context->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL; /* priming is left in, for the audio's reader to place */
    context->max_pixels = dc_av_max_pixels(track->limits);
    context->has_b_frames =
        DC_MAX(context->has_b_frames, delay);  /* H.264 drops a frame each time it learns more */
    context->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop on the left would be left undone */
    if (fast && DC_IS_ONE_OF(codec->id, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC))
        context->skip_loop_filter = AVDISCARD_ALL;
    else
        context->err_recognition |= AV_EF_CRCCHECK;
    if (hides_blocks(track) && !fast)
        context->skip_loop_filter = AVDISCARD_NONREF;
    errno = 0;
    dc_log_capture(on_message, decoder);
    int code = dc_av.avcodec_open2(context, codec, NULL);
    dc_log_capture(NULL, NULL);
    if (code < 0) {
        note_code(decoder, code);
        *err = decoder->damage;
        dc_decoder_close(decoder);
        return dc_context(err, "the %s decoder does not start", codec->name);
    }
    decoder->damage.fault = DC_OK;
    return true;
}

void dc_decoder_close(dc_decoder *decoder)
{
    if (decoder->context)
        dc_av.avcodec_free_context(&decoder->context);
    if (decoder->joined)
        dc_av.av_packet_free(&decoder->joined);
}

static int get_cleared_picture(AVCodecContext *context, AVFrame *frame, int flags)
{
    int code = dc_av.avcodec_default_get_buffer2(context, frame, flags);
    const AVPixFmtDescriptor *layout = dc_av.av_pix_fmt_desc_get(frame->format);
    const int *bytes = frame->linesize;

    if (code < 0 || !layout)
        return code;
    if (layout->nb_components >= 3 && !(layout->flags & AV_PIX_FMT_FLAG_RGB))
        dc_av.av_image_fill_black(frame->data, (ptrdiff_t[]){bytes[0], bytes[1], bytes[2], bytes[3]},
                                  frame->format, frame->color_range, frame->width, frame->height);
    else /* as fresh memory is, on which an animation's first picture may be drawn */
        for (int i = 0; i < (layout->flags & AV_PIX_FMT_FLAG_PLANAR ? layout->nb_components : 1); i++)
            memset(frame->data[i], 0, (size_t)bytes[i] * (size_t)frame->height);
    return code;
}

void dc_decoder_clear_pictures(dc_decoder *decoder)
{
    decoder->context->get_buffer2 = get_cleared_picture;
}

/* In an MP4 the next packet follows at once, and a picture's never starts with so many zeros. */
static bool is_blank_beyond(const dc_track *track, const AVPacket *packet)
{
    if (!dc_track_has(track, DC_EXACT_INDEX) || packet->size < DC_LEAST_BLANK)
        return false;
    if (!dc_is_zeroed(packet->data + packet->size - DC_LEAST_BLANK, DC_LEAST_BLANK))
        return false;
    return dc_blank_at(track->source, packet->pos + packet->size, 8) >= 0;
}

static bool has_blank(const dc_track *track, const AVPacket *packet)
{
    const AVCodecParameters *codec = track->codec;
    bool hevc = codec->codec_id == AV_CODEC_ID_HEVC;
    if (DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC))
        return dc_blank_in_slices(packet->data, (size_t)packet->size, hevc, dc_length_bytes(codec),
                                  is_blank_beyond(track, packet));
    return codec->codec_id == AV_CODEC_ID_MJPEG && dc_blank_in_jpeg(packet->data, (size_t)packet->size);
}

/* Whether an MPEG-1 or MPEG-2 packet starts a sequence of another size or aspect. */
static bool reshapes(dc_decoder *decoder, const AVPacket *packet)
{
    if (!packet)
        return false;
    if (!DC_IS_ONE_OF(decoder->context->codec_id, AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO))
        return false;
    const uint8_t *header = memmem(packet->data, (size_t)DC_CLAMP(packet->size - 4, 0, 64), "\0\0\1\xb3", 4);
    uint64_t before = decoder->shape;

    if (header)
        decoder->shape = dc_load_be(header + 4, 4) >> 4;
    return before && before != decoder->shape;
}

static void send(dc_decoder *decoder, const AVPacket *packet)
{
    errno = 0;
    dc_log_capture(on_message, decoder);
    int code = dc_av.avcodec_send_packet(decoder->context, packet);
    dc_log_capture(NULL, NULL);
    note_code(decoder, code == AVERROR_EOF ? 0 : code);
}

/* The decoder is about to start afresh, and would drop the frame that it holds back. This lets that out. */
static void end_sequence(dc_decoder *decoder)
{
    AVPacket *end = dc_av.av_packet_alloc();

    if (end && dc_av.av_new_packet(end, 4) >= 0) {
        dc_store_le(end->data, 4, 0xb7010000);
        send(decoder, end);
    } else {
        note_code(decoder, AVERROR(ENOMEM));
    }
    dc_av.av_packet_free(&end);
}

static void note_sps(dc_decoder *decoder, const AVPacket *packet)
{
    dc_units units = dc_units_of(decoder->track->codec, packet->data, (size_t)packet->size);

    if (!DC_IS_ONE_OF(units.codec, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC))
        return;
    for (dc_unit unit; dc_next_unit(&units, &unit);) {
        if (unit.kind != DC_UNIT_SPS)
            continue;
        if (units.codec == AV_CODEC_ID_H264)
            dc_forget_tags(decoder->context);
        dc_sps sps = dc_sps_read(units.codec, &unit);
        if (memcmp(&sps, &decoder->sps, sizeof sps) == 0)
            continue;
        decoder->earlier_sps = decoder->sps;
        decoder->sps = sps;
        decoder->sps_from = packet->pts;
    }
}

static void admit(dc_decoder *decoder, AVPacket *packet, int64_t number)
{
    packet->pts = packet->dts = decoder->last_packet = number;
    /* Callers drop such frames themselves, after looking at them. */
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    if (dc_av.av_packet_get_side_data(packet, AV_PKT_DATA_ENCRYPTION_INFO, NULL)) {
        dc_error_set(&decoder->damage, DC_UNSUPPORTED, "it is encrypted");
        decoder->damaged_packet = number;
    }
    if (has_blank(decoder->track, packet))
        note_damage(decoder, number, "part of a picture is blank");
}

static void offer(dc_decoder *decoder, const AVPacket *packet, bool may_skip)
{
    bool waits = reshapes(decoder, packet);

    if (waits)
        end_sequence(decoder);
    if (packet)
        note_sps(decoder, packet);
    decoder->context->skip_frame = may_skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
    if (waits)
        decoder->waiting = packet;
    else
        send(decoder, packet);
}

void dc_decoder_send(dc_decoder *decoder, AVPacket *packet, int64_t number, bool may_skip)
{
    if (packet)
        admit(decoder, packet, number);
    offer(decoder, packet, may_skip);
}

/* Decoders refuse a packet of headers alone. */
static bool join(dc_decoder *decoder, const dc_buffer *headers, const AVPacket *packet)
{
    size_t size = headers->size + (size_t)packet->size;

    dc_av.av_packet_free(&decoder->joined);
    AVPacket *joined = decoder->joined = dc_av.av_packet_alloc();
    if (!joined || size > INT_MAX)
        return false;
    if (dc_av.av_new_packet(joined, (int)size) < 0)
        return false;
    memcpy(joined->data, headers->data, headers->size);
    memcpy(joined->data + headers->size, packet->data, (size_t)packet->size);
    return dc_av.av_packet_copy_props(joined, packet) >= 0;
}

void dc_decoder_resume(dc_decoder *decoder, const dc_buffer *headers, AVPacket *packet, int64_t number)
{
    admit(decoder, packet, number);
    if (!headers->size)
        offer(decoder, packet, false);
    else if (join(decoder, headers, packet))
        offer(decoder, decoder->joined, false);
    else
        note_code(decoder, AVERROR(ENOMEM));
}

dc_decoding dc_decoder_receive(dc_decoder *decoder, AVFrame *frame)
{
    for (int failures = 0; failures < 64; failures++) { /* a failure uses up its packet, or its part of one */
        errno = 0;
        dc_log_capture(on_message, decoder);
        int code = dc_av.avcodec_receive_frame(decoder->context, frame);
        dc_log_capture(NULL, NULL);
        note_code(decoder, DC_IS_ONE_OF(code, AVERROR(EAGAIN), AVERROR_EOF) ? 0 : code);
        if (code == AVERROR_EOF)
            break;
        if (code == AVERROR(EAGAIN)) {
            if (!decoder->waiting)
                return DC_NEEDS_PACKET;
            send(decoder, decoder->waiting);
            decoder->waiting = NULL;
        }
        if (code < 0 || dc_av_gave_false_start(decoder->context))
            continue;
        if (!dc_in_range(frame->pts, 0, decoder->last_packet))
            frame->pts = decoder->last_packet;
        if (!decoder->track->is_audio)
            dc_settle_tags(frame, decoder->track->codec,
                           frame->pts < decoder->sps_from ? decoder->earlier_sps : decoder->sps);
        if (!decoder->damage.fault &&
            !dc_limit_picture(decoder->track->limits, frame->width, frame->height, &decoder->damage))
            decoder->damaged_packet = frame->pts;
        if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
            note_damage(decoder, frame->pts, "part of a picture is missing");
        return DC_GOT_FRAME;
    }
    return DC_DRAINED;
}

void dc_decoder_flush(dc_decoder *decoder)
{
    dc_av.avcodec_flush_buffers(decoder->context);
    decoder->waiting = NULL;
    decoder->damage.fault = DC_OK;
}

bool dc_codec_can_skip(const AVCodecParameters *codec)
{
    /* HEVC's "non-reference" pictures may still serve a higher temporal layer, so there must be only one. */
    if (codec->codec_id == AV_CODEC_ID_HEVC)
        return dc_sps_stated(codec).has_one_layer;
    return DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_H264, AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO,
                        AV_CODEC_ID_MPEG4);
}
