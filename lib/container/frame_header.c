#include "container/frame_header.h"

#include "base/bytes.h"
#include "base/size.h"

static const dc_frame_header none;

static dc_frame_header mpeg_audio(const uint8_t *bytes, size_t size)
{
    static const int16_t kilobits[2][3][16] = {
        {{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
         {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
         {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
        {{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
         {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
         {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}}};
    static const int rates[4][4] = {{11025, 12000, 8000}, {0}, {22050, 24000, 16000}, {44100, 48000, 32000}};

    if (size < 4 || dc_load_be(bytes, 2) < 0xffe0)
        return none;
    int version = bytes[1] >> 3 & 3, layer = 4 - (bytes[1] >> 1 & 3),
        rate = rates[version][bytes[2] >> 2 & 3];
    int bits = layer < 4 ? 1000 * kilobits[version == 3][layer - 1][bytes[2] >> 4] : 0;
    if (!rate || !bits)
        return none;
    const int samples[] = {384, 1152, version == 3 ? 1152 : 576};
    int slot_bytes = layer == 1 ? 4 : 1, slots = samples[layer - 1] / 8 / slot_bytes * bits / rate;
    return (dc_frame_header){(slots + (bytes[2] >> 1 & 1)) * slot_bytes, rate, samples[layer - 1], layer,
                             false};
}

static dc_frame_header adts(const uint8_t *bytes, size_t size)
{
    static const int rates[16] = {96000, 88200, 64000, 48000, 44100, 32000, 24000,
                                  22050, 16000, 12000, 11025, 8000,  7350};

    if (size < 7 || (dc_load_be(bytes, 2) & 0xfff6) != 0xfff0)
        return none;
    dc_frame_header header = {(int)(dc_load_be(bytes + 3, 3) >> 5 & 0x1fff), rates[bytes[2] >> 2 & 15],
                              1024 * (1 + (bytes[6] & 3)), (int)(dc_load_be(bytes + 2, 2) >> 6 & 7), false};
    return header.rate && header.size >= 7 ? header : none;
}

/* The variant is 1 for a frame of E-AC-3 that only adds channels to the one before. */
static dc_frame_header one_ac3(const uint8_t *bytes, size_t size)
{
    static const int16_t kilobits[32] = {32,  40,  48,  56,  64,  80,  96,  112, 128, 160,
                                         192, 224, 256, 320, 384, 448, 512, 576, 640};
    static const int rates[4] = {48000, 44100, 32000}, blocks[4] = {1, 2, 3, 6};

    if (size < 6 || dc_load_be(bytes, 2) != 0x0b77)
        return none;
    int version = bytes[5] >> 3, rate = rates[bytes[4] >> 6], code = bytes[4] >> 4 & 3;
    if (dc_in_range(version, 11, 16)) {
        dc_frame_header header = {2 + 2 * (int)(dc_load_be(bytes + 2, 2) & 0x7ff),
                                  rate ? rate : rates[code] / 2, 256 * (rate ? blocks[code] : 6),
                                  bytes[2] >> 6 == 1, false};
        return header.rate && header.size >= 6 ? header : none;
    }
    int words = rate && version <= 10 ? 96000 * kilobits[bytes[4] >> 1 & 31] / rate : 0;
    if (!words)
        return none;
    return (dc_frame_header){2 * (words + (rate == 44100 ? bytes[4] & 1 : 0)), rate >> DC_MAX(version - 8, 0),
                             1536, 0, false};
}

/* The decoder wants a frame together with those that depend on it. */
static dc_frame_header ac3(const uint8_t *bytes, size_t size)
{
    dc_frame_header whole = one_ac3(bytes, size);

    size = DC_MIN(size, DC_LONGEST_FRAME - 4 * DC_KIB);
    while (dc_in_range(whole.size, 1, size)) {
        dc_frame_header next = one_ac3(bytes + whole.size, size - (size_t)whole.size);
        if (!next.variant)
            break;
        whole.size += next.size;
    }
    return whole;
}

/* A zero would be the slowest speech marked as spoilt, and is far more often padding. */
static dc_frame_header amr(bool is_wide, const uint8_t *bytes, size_t size)
{
    static const uint8_t sizes[2][16] = {{13, 14, 16, 18, 20, 21, 27, 32, 6, 7, 6, 6, 0, 0, 0, 1},
                                         {18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1}};

    if (!size || !dc_in_range(bytes[0], 1, 0x7f) || bytes[0] & 3)
        return none;
    return (dc_frame_header){sizes[is_wide][bytes[0] >> 3], 8000 << is_wide, 160 << is_wide,
                             .is_doubtful = !(bytes[0] & 4)};
}

bool dc_amr_is_silence(enum AVCodecID codec, uint8_t first_byte)
{
    return (first_byte >> 3 & 15) >= (codec == AV_CODEC_ID_AMR_WB ? 9 : 8);
}

dc_frame_header dc_frame_header_of(enum AVCodecID codec, const uint8_t *bytes, size_t size)
{
    switch (codec) {
    case AV_CODEC_ID_MP1:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
        return mpeg_audio(bytes, size);
    case AV_CODEC_ID_AAC:
        return adts(bytes, size);
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3:
        return ac3(bytes, size);
    case AV_CODEC_ID_AMR_NB:
    case AV_CODEC_ID_AMR_WB:
        return amr(codec == AV_CODEC_ID_AMR_WB, bytes, size);
    default:
        return none;
    }
}
