/* What packets' own headers say, without decoding them: whether each is one frame, and in the order shown. */
#pragma once

#include "ffmpeg/ffmpeg.h"

typedef struct {
    enum AVCodecID codec;
    AVCodecParserContext *parser;
    AVCodecContext *context;
    int64_t count;
    int last_order, first_order;

    bool reorders;  /* some frame is stored after one that is shown later */
    bool irregular; /* some packet is not one whole frame */
    bool predicted; /* the latest packet's picture leans on others */
    int leading;    /* packets that directly follow the first and are shown before it */
} dc_sniffer;

/* Whether a packet of this codec is normally one frame, and its keyframes stand alone. */
bool dc_codec_is_regular(enum AVCodecID codec);
/* Whether a packet is too short to be a picture: an end marker, or MPEG-4's stub for a packed B-frame. */
bool dc_is_placeholder(enum AVCodecID codec, int size);

bool dc_sniffer_open(dc_sniffer *sniffer, const AVCodecParameters *codec, dc_error *err);
/* `data` is followed by FFmpeg's padding. */
void dc_sniff(dc_sniffer *sniffer, const uint8_t *data, int size, bool key);
void dc_sniffer_close(dc_sniffer *sniffer);
