/* What the sequence parameter set of H.264 or HEVC says, and FFmpeg's frames do not. */
#pragma once

#include "codec/units.h"

/* Zeroed if it is not known. */
typedef struct {
    bool is_monochrome;  /* H.264, which FFmpeg gives flat chroma */
    bool is_progressive; /* H.264 that cannot code fields. FFmpeg's guess for it depends on the frames before.
                          */
    bool lacks_range;    /* HEVC, which FFmpeg then calls limited */
    bool has_one_layer;  /* HEVC, in time */
} dc_sps;

dc_sps dc_sps_read(enum AVCodecID codec, const dc_unit *unit);
/* From the extradata. */
dc_sps dc_sps_stated(const AVCodecParameters *codec);
