/* The headers by which a frame of MPEG audio, ADTS, AC-3 or AMR tells its own length. */
#pragma once

#include "ffmpeg/ffmpeg.h"

#define DC_LONGEST_FRAME (12 * DC_KIB)

typedef struct {
    int size;          /* 0 if there is no such header. It may be more than the bytes that were given. */
    int rate, samples; /* as stated, which is half of what HE-AAC decodes to */
    int variant;       /* whatever else may bear on the samples that come out */
    bool is_doubtful;  /* too like text to show that frames start here */
} dc_frame_header;

dc_frame_header dc_frame_header_of(enum AVCodecID codec, const uint8_t *bytes, size_t size);
/* Whether the frame of AMR that starts with this byte holds no speech: only comfort noise, or nothing. */
bool dc_amr_is_silence(enum AVCodecID codec, uint8_t first_byte);
