#include "codec/units.h"

#include "base/bytes.h"
#include "base/size.h"

enum { H264_IDR = 5, H264_SEI, H264_SPS, H264_PPS };
enum { HEVC_VPS = 32, HEVC_SPS, HEVC_PPS };
enum {
    MPEG4_LAST_LAYER = 0x2f,
    MPEG4_SEQUENCE = 0xb0,
    MPEG4_USER = 0xb2,
    MPEG4_OBJECT = 0xb5,
    MPEG4_PICTURE
};
enum { MPEG_PICTURE = 0, MPEG_SEQUENCE = 0xb3, MPEG_EXTENSION = 0xb5 };
enum { AV1_SEQUENCE = 1, AV1_FRAME_HEADER = 3, AV1_FRAME = 6 };
enum { JPEG_DHT = 0xc4, JPEG_SOI = 0xd8, JPEG_SOS = 0xda, JPEG_DQT, JPEG_COMMENT = 0xfe };

static bool has_nal_units(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC);
}

bool dc_codec_has_units(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG4, AV_CODEC_ID_MPEG1VIDEO,
                        AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_AV1, AV_CODEC_ID_MJPEG);
}

int dc_length_bytes(const AVCodecParameters *codec)
{
    int at = codec->codec_id == AV_CODEC_ID_HEVC ? 21 : 4;

    if (!has_nal_units(codec->codec_id) || codec->extradata_size <= at)
        return 0;
    return dc_load_be(codec->extradata, 3) > 1 ? (codec->extradata[at] & 3) + 1 : 0;
}

dc_units dc_units_of(const AVCodecParameters *codec, const uint8_t *data, size_t size)
{
    return (dc_units){codec->codec_id, dc_length_bytes(codec), data, data + size, false};
}

static bool is_picture(enum AVCodecID codec, uint8_t first)
{
    switch (codec) {
    case AV_CODEC_ID_H264:
        return dc_in_range(first & 31, 1, H264_IDR);
    case AV_CODEC_ID_HEVC:
        return first >> 1 < HEVC_VPS;
    case AV_CODEC_ID_MPEG4:
        return first == MPEG4_PICTURE;
    case AV_CODEC_ID_AV1:
        return DC_IS_ONE_OF(first >> 3, AV1_FRAME_HEADER, AV1_FRAME);
    case AV_CODEC_ID_MJPEG:
        return first == JPEG_SOS;
    default:
        return first == MPEG_PICTURE;
    }
}

/* FFmpeg works around the faults of old encoders, whose names stand in the first packet alone. */
static dc_unit_kind kind_of(enum AVCodecID codec, const dc_unit *unit)
{
    uint8_t first = *unit->body;

    switch (codec) {
    case AV_CODEC_ID_H264:
        if ((first & 31) == H264_SEI)
            return memmem(unit->body, (size_t)(unit->end - unit->body), "x264 - core", 11) ? DC_UNIT_KEPT
                                                                                           : DC_UNIT_OTHER;
        return (first & 31) == H264_SPS   ? DC_UNIT_SPS
               : (first & 31) == H264_PPS ? DC_UNIT_KEPT
                                          : DC_UNIT_OTHER;
    case AV_CODEC_ID_HEVC:
        return first >> 1 == HEVC_SPS ? DC_UNIT_SPS : first >> 1 <= HEVC_PPS ? DC_UNIT_KEPT : DC_UNIT_OTHER;
    case AV_CODEC_ID_MPEG4:
        if (first <= MPEG4_LAST_LAYER || DC_IS_ONE_OF(first, MPEG4_SEQUENCE, MPEG4_OBJECT))
            return DC_UNIT_HEADER;
        return first == MPEG4_USER ? DC_UNIT_KEPT : DC_UNIT_OTHER;
    case AV_CODEC_ID_AV1:
        return first >> 3 == AV1_SEQUENCE ? DC_UNIT_HEADER : DC_UNIT_OTHER;
    case AV_CODEC_ID_MJPEG:
        return DC_IS_ONE_OF(first, JPEG_DHT, JPEG_DQT, JPEG_COMMENT) ? DC_UNIT_KEPT : DC_UNIT_OTHER;
    default:
        return DC_IS_ONE_OF(first, MPEG_SEQUENCE, MPEG_EXTENSION) ? DC_UNIT_HEADER : DC_UNIT_OTHER;
    }
}

/* With its header, which has the size in pieces of seven bits. */
static size_t obu_size(const uint8_t *bytes, size_t most)
{
    size_t at = bytes[0] & 4 ? 2 : 1, size = 0;

    for (int shift = 0; bytes[0] & 2 && at < most && shift < 32; shift += 7) {
        size |= (size_t)(bytes[at] & 127) << shift;
        if (bytes[at++] < 128)
            return at + size;
    }
    return SIZE_MAX;
}

/* Of a unit's body; it may be more than is left. */
static size_t body_size(const dc_units *units, const dc_unit *unit)
{
    size_t left = (size_t)(units->end - unit->body);

    if (units->length_bytes)
        return dc_load_be(unit->start, units->length_bytes);
    if (units->codec == AV_CODEC_ID_AV1)
        return obu_size(unit->body, left);
    if (units->codec == AV_CODEC_ID_MJPEG)
        return *unit->body == JPEG_SOI            ? 1
               : left < 3 || *unit->start != 0xff ? SIZE_MAX
                                                  : 1 + dc_load_be(unit->body + 1, 2);
    const uint8_t *next = memmem(unit->body + 1, left - 1, "\0\0\1", 3);
    return next ? (size_t)(next - unit->body) : left;
}

bool dc_next_unit(dc_units *units, dc_unit *unit)
{
    bool has_codes = !units->length_bytes && !DC_IS_ONE_OF(units->codec, AV_CODEC_ID_AV1, AV_CODEC_ID_MJPEG);
    int lead = has_codes ? 3 : units->codec == AV_CODEC_ID_MJPEG ? 1 : units->length_bytes;

    unit->start = has_codes ? memmem(units->at, (size_t)(units->end - units->at), "\0\0\1", 3) : units->at;
    if (!unit->start || units->end - unit->start <= lead)
        return false;
    unit->body = unit->start + lead;
    if ((units->at_picture = is_picture(units->codec, *unit->body)))
        return false;
    size_t size = body_size(units, unit);
    if (!dc_in_range(size, 1, units->end - unit->body))
        return false;
    units->at = unit->end = unit->body + size;
    unit->kind = kind_of(units->codec, unit);
    return true;
}

/* MP4's form of HEVC's extradata has arrays of a type, a count, and sized units. */
static size_t find_hevc_sps(const uint8_t *data, size_t size)
{
    size_t at = 23;

    while (at + 3 <= size) {
        uint64_t count = dc_load_be(data + at + 1, 2);
        if ((data[at] & 63) == HEVC_SPS && count)
            return at + 3;
        for (at += 3; count && at + 2 <= size; count--)
            at += 2 + dc_load_be(data + at, 2);
    }
    return size;
}

bool dc_find_stated_sps(const AVCodecParameters *codec, dc_unit *sps)
{
    size_t size = (size_t)codec->extradata_size;

    if (!has_nal_units(codec->codec_id) || !size)
        return false;
    dc_units units = dc_units_of(codec, codec->extradata, size);
    if (units.length_bytes) {
        size_t at = codec->codec_id == AV_CODEC_ID_HEVC ? find_hevc_sps(codec->extradata, size) : 6;
        units.at += DC_MIN(at, size);
        units.length_bytes = 2;
    }
    while (dc_next_unit(&units, sps))
        if (sps->kind == DC_UNIT_SPS)
            return true;
    return false;
}
