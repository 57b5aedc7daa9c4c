/* One decoder, on its caller's thread.
 *
 * FFmpeg's frame threads report damage late and sometimes not at all, so they are never used: work is spread
 * by giving each thread a decoder of its own. */
#pragma once

#include "codec/sps.h"
#include "container/demux.h"

typedef struct {
    AVCodecContext *context;
    const dc_track *track;
    /* The first sign of damage since the caller last cleared it, and the packet that it concerns. */
    dc_error damage;
    int64_t damaged_packet;
    int64_t last_packet;
    const AVPacket *waiting; /* the caller's, not yet sent: the frame before it has to be taken first */
    uint64_t shape;          /* the size and aspect in MPEG's latest sequence header, or 0 */
    /* Frames of packets before `sps_from` may still be to come, and have the earlier one. */
    dc_sps sps, earlier_sps;
    int64_t sps_from;
    AVPacket *joined; /* the latest that was sent with earlier packets' headers */
} dc_decoder;

typedef enum { DC_GOT_FRAME, DC_NEEDS_PACKET, DC_DRAINED } dc_decoding;

/* `delay` is how many frames may be stored before one that is shown before them, if that is known. */
bool dc_decoder_open(dc_decoder *decoder, const dc_track *track, int delay, bool fast, dc_error *err);
void dc_decoder_close(dc_decoder *decoder);
/* Makes each picture start black. What damage leaves unwritten would otherwise show whichever frame had its
 * memory last, which depends on when other threads let go of theirs. */
void dc_decoder_clear_pictures(dc_decoder *decoder);

/* The packet's frame comes out with `number` for its pts. With `may_skip` it need not be decoded, unless
 * other frames refer to it. A NULL packet drains the decoder. The packet must last, and no other be sent,
 * until the decoder needs one or is flushed. */
void dc_decoder_send(dc_decoder *decoder, AVPacket *packet, int64_t number, bool may_skip);
/* The same after a seek, with the headers of earlier packets that it will need. */
void dc_decoder_resume(dc_decoder *decoder, const dc_buffer *headers, AVPacket *packet, int64_t number);
dc_decoding dc_decoder_receive(dc_decoder *decoder, AVFrame *frame);
void dc_decoder_flush(dc_decoder *decoder);

/* NULL if there is none that reads WebM's alpha. */
const AVCodec *dc_alpha_decoder(enum AVCodecID codec);
/* Whether skipping frames that nothing refers to leaves the others exact. */
bool dc_codec_can_skip(const AVCodecParameters *codec);

static inline bool dc_codec_is_pcm(enum AVCodecID codec)
{
    return codec >= AV_CODEC_ID_PCM_S16LE && codec < AV_CODEC_ID_ADPCM_IMA_QT;
}

static inline bool dc_is_predicted(const AVFrame *frame)
{
    return frame->pict_type != AV_PICTURE_TYPE_I && frame->pict_type != AV_PICTURE_TYPE_NONE;
}
