/* The headers that lead a packet's picture: parameter sets, sequence headers, tables and notes. */
#pragma once

#include "ffmpeg/ffmpeg.h"

typedef enum {
    DC_UNIT_OTHER,
    DC_UNIT_SPS,    /* a decoder keeps it until another of its number comes */
    DC_UNIT_KEPT,   /* any other that it keeps: parameter sets, tables, the name of the encoder */
    DC_UNIT_HEADER, /* part of a sequence header, which the next replaces whole */
} dc_unit_kind;

typedef struct {
    dc_unit_kind kind;
    const uint8_t *start, *body, *end; /* the body follows the start code or length */
} dc_unit;

typedef struct {
    enum AVCodecID codec;
    int length_bytes;
    const uint8_t *at, *end;
    bool at_picture; /* so no header has been missed */
} dc_units;

bool dc_codec_has_units(enum AVCodecID codec);
/* Of the lengths that lead H.264's or HEVC's units; 0 if start codes do. */
int dc_length_bytes(const AVCodecParameters *codec);

dc_units dc_units_of(const AVCodecParameters *codec, const uint8_t *data, size_t size);
/* A unit's body is never empty. */
bool dc_next_unit(dc_units *units, dc_unit *unit);
/* The first in H.264's or HEVC's extradata, of either form. */
bool dc_find_stated_sps(const AVCodecParameters *codec, dc_unit *sps);
