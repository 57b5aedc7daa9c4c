/* Whether a container ends where it should. */
#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "container/avi.h"
#include "container/container.h"
#include "container/matroska.h"
#include "container/mp4.h"
#include "container/peek.h"

#define SECTOR 512
#define TS_SYNC 0x47
#define MXF_KEY 16

/* Each of the following gives the size that the file should have at least, or -1. */

static int64_t avi_size(dc_source *source)
{
    int64_t size = -1;
    for (int64_t end = 0; (end = dc_riff_end(source, end + end % 2)) >= 0;)
        size = end;
    return size;
}

/* From the chunk of samples, since some writers get the whole file's size wrong. */
static int64_t pcm_size(dc_source *source)
{
    uint8_t header[8];
    bool aiff = dc_peek(source, 0, header, 4) && memcmp(header, "FORM", 4) == 0;

    for (int64_t at = 12; (aiff || dc_riff_end(source, 0) >= 0) && dc_peek(source, at, header, 8);) {
        uint64_t size = (aiff ? dc_load_be : dc_load_le)(header + 4, 4);
        if (memcmp(header, aiff ? "SSND" : "data", 4) == 0)
            return dc_is_known_size(size) ? at + 8 + (int64_t)size : -1;
        at += 8 + (int64_t)(size + size % 2);
    }
    return -1;
}

/* SoX, Sun, RF64 and Wave64 files state their length at a fixed place. */
static int64_t headed_pcm_size(dc_source *source)
{
    const uint64_t most = (uint64_t)1 << 56; /* more stands for a length that was not known */
    uint8_t head[36];

    if (!dc_peek(source, 0, head, sizeof head))
        return -1;
    uint64_t samples = dc_load_le(head + 8, 8), bytes = dc_load_be(head + 8, 4);
    if (memcmp(head, ".SoX", 4) == 0)
        return samples < most ? (int64_t)(dc_load_le(head + 4, 4) + 4 * samples) : -1;
    if (memcmp(head, ".snd", 4) == 0)
        return dc_is_known_size(bytes) ? (int64_t)(dc_load_be(head + 4, 4) + bytes) : -1;
    bytes = memcmp(head, "RF64", 4) == 0   ? dc_load_le(head + 20, 8)
            : memcmp(head, "riff", 4) == 0 ? dc_load_le(head + 16, 8)
                                           : most;
    return bytes < most ? (int64_t)bytes : -1;
}

static int64_t ts_size(dc_source *source, AVFormatContext *context, int64_t last_pos)
{
    int64_t packet = 0;
    if (last_pos < 0 || dc_av.av_opt_get_int(context, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet) < 0 ||
        packet <= 0)
        return -1;
    /* The demuxer counts a packet's extra bytes as coming first, though in packets of 204 they come last. */
    int64_t over = (source->size - last_pos - (packet == 204 ? 16 : 0)) % packet;
    uint8_t sync = TS_SYNC; /* without it, what is over is a tag or padding */
    dc_peek(source, source->size - over + (packet == 192 ? 4 : 0), &sync, 1);
    return over && sync == TS_SYNC ? source->size + packet - over : -1;
}

static int64_t flv_size(dc_source *source, int64_t last_pos)
{
    uint8_t bytes[11];
    int64_t end = last_pos;
    double declared = 0;

    while (end >= 0 && end < source->size && dc_peek(source, end, bytes, 1) && (bytes[0] & 0xe0) == 0 &&
           bytes[0])
        end += 15 + (dc_peek(source, end, bytes, 4) ? (int64_t)dc_load_be(bytes + 1, 3) : 0);
    if (dc_find_in_head(source, "\0\010filesize\0", 11, 0, bytes, 8))
        memcpy(&declared, &(uint64_t){dc_load_be(bytes, 8)}, sizeof declared);
    return declared > (double)end && declared < 0x1p60 ? (int64_t)declared : end;
}

static int64_t asf_size(dc_source *source)
{
    uint8_t fields[DC_ASF_FIELDS];
    return dc_read_asf_fields(source, fields) ? (int64_t)(dc_load_le(fields, 8) & INT64_MAX) : -1;
}

/* From the last page's header, which is within 64 KiB of the end. Unless it ends a stream, another must
 * follow. */
static int64_t ogg_size(dc_source *source)
{
    uint8_t tail[64 * DC_KIB];
    int64_t seen = DC_MIN((int64_t)sizeof tail, source->size), start = source->size - seen;

    for (int64_t at = dc_peek(source, start, tail, (size_t)seen) ? seen - 5 : -1; at >= 0; at--) {
        if (memcmp(tail + at, "OggS", 5) != 0)
            continue;
        int64_t table = at + 27, end = table + (table <= seen ? tail[table - 1] : 0), body = 0;
        for (int64_t i = table; i < DC_MIN(end, seen); i++)
            body += tail[i];
        return start + end + body + (table <= seen && !(tail[at + 5] & 4) ? 27 : 0);
    }
    return -1;
}

/* The header partition says where the footer's key stands, or has 0 there. */
static int64_t mxf_size(dc_source *source)
{
    uint8_t pack[64];
    if (!dc_peek(source, 0, pack, sizeof pack) || dc_load_be(pack, 4) != 0x060e2b34 || pack[16] > 0x88)
        return -1;
    int value = 17 + (pack[16] & 0x80 ? pack[16] & 0x7f : 0);
    return (int64_t)DC_MIN(dc_load_be(pack + value + 24, 8), (uint64_t)1 << 60) + MXF_KEY;
}

static int64_t gif_table_bytes(uint8_t flags)
{
    return flags & 0x80 ? 6 << (flags & 7) : 0;
}

/* Each block is a header, then pieces that are led by their lengths, then a 0. Only a file that lacks the
 * trailer need be gone through. */
int64_t dc_gif_size(dc_source *source)
{
    uint8_t bytes[13];

    if (!dc_peek(source, source->size - 2, bytes, 2) || memcmp(bytes, "\0;", 2) == 0 ||
        !dc_peek(source, 0, bytes, 13))
        return -1;
    int64_t at = 13 + gif_table_bytes(bytes[10]);
    while (dc_peek(source, at, bytes, 1)) {
        if (bytes[0] == ';')
            return at + 1;
        if (bytes[0] != '!' && bytes[0] != ',') /* the rest is lost, unless it is a stray byte or two */
            return source->size - at > SECTOR ? source->size + 1 : -1;
        at += bytes[0] == '!' ? 2 : 11 + (dc_peek(source, at, bytes, 10) ? gif_table_bytes(bytes[9]) : 0);
        while (dc_peek(source, at++, bytes, 1) && bytes[0])
            at += bytes[0];
    }
    return at;
}

/* Every frame is a multiple of one of the two sizes of standard definition. */
static int64_t dv_size(const dc_source *source)
{
    return source->size % 120000 && source->size % 144000 ? source->size + 1 : -1;
}

static int64_t needed_size(const dc_container *container, dc_source *source, AVFormatContext *context,
                           int64_t last_pos, int last_size)
{
    switch (container->kind) {
    case DC_MP4:
    case DC_FRAGMENTED_MP4:
        return dc_mp4_size(source, context);
    case DC_MATROSKA:
        return dc_matroska_size(source);
    case DC_AVI:
        return avi_size(source);
    case DC_TS:
        return ts_size(source, context, last_pos);
    case DC_FLV:
        return flv_size(source, last_pos);
    case DC_ASF:
        return asf_size(source);
    case DC_OGG:
        return ogg_size(source);
    case DC_PCM:
        return DC_MAX(pcm_size(source), headed_pcm_size(source));
    case DC_MXF:
        return mxf_size(source);
    case DC_GIF:
        return dc_gif_size(source);
    case DC_DV:
        return dv_size(source);
    case DC_Y4M: /* whatever follows the last frame is the start of another */
        return last_pos >= 0 && source->size > last_pos + last_size ? last_pos + 2 * (int64_t)last_size + 6
                                                                    : -1;
    default:
        return -1;
    }
}

static bool is_blank(dc_source *source, int64_t offset, size_t size)
{
    uint8_t bytes[SECTOR];
    return offset >= 0 && dc_peek(source, offset, bytes, size) && dc_is_zeroed(bytes, size);
}

/* Where data is missing from a file of the right length, as when a download reserved it all and stopped; or
 * -1. The demuxers of these formats pass over zeros in silence. */
static int64_t blank_at(const dc_container *container, dc_source *source, AVFormatContext *context,
                        int64_t last_pos)
{
    if (container->kind == DC_FRAGMENTED_MP4)
        return dc_mp4_lost_fragments(source, context);
    if (container->kind == DC_MXF && is_blank(source, mxf_size(source) - MXF_KEY, MXF_KEY))
        return mxf_size(source) - MXF_KEY;
    if (container->kind == DC_TS && is_blank(source, 0, SECTOR))
        return 0;
    int64_t end = -1;
    if (container->kind == DC_AVI && dc_avi_lacks_frames(context))
        end = avi_size(source);
    else if (dc_av.av_match_list(container->format->name, "mpegts,ivf,h264,hevc", ',') ||
             (last_pos > 0 && dc_av.av_match_list(container->format->name, "mjpeg,jpeg_pipe", ',')))
        end = source->size;
    return is_blank(source, end - SECTOR, SECTOR) ? end - SECTOR : -1;
}

/* A server that fails in mid-transfer may finish with its error page. */
static bool ends_in_web_page(const dc_container *container, dc_source *source)
{
    char tail[17] = "";
    bool open_ended = container->kind == DC_MATROSKA
                          ? dc_matroska_size(source) < 0
                          : dc_av.av_match_list(container->format->name,
                                                "mpegts,mpeg,h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe", ',');
    return open_ended && dc_peek(source, source->size - 16, (uint8_t *)tail, 16) &&
           strcasestr(tail, "</html>");
}

bool dc_container_check_end(const dc_container *container, dc_source *source, AVFormatContext *context,
                            int64_t last_pos, int last_size, dc_error *err)
{
    if (source->size < 0)
        return true;
    int64_t needed = needed_size(container, source, context, last_pos, last_size);
    if (needed > source->size)
        return dc_fail_at(err, source->size,
                          "the file is cut: it has %" PRId64 " bytes and should have at least %" PRId64,
                          source->size, needed);
    if (ends_in_web_page(container, source))
        return dc_fail_at(err, DC_MAX(last_pos, 0), "the file is cut: it ends in a web page");
    int64_t blank = blank_at(container, source, context, last_pos);
    return blank < 0 ||
           dc_fail_at(err, blank, "damaged near byte %" PRId64 ": part of the file is blank or lost", blank);
}
