#include "av/container.h"

#include <inttypes.h>
#include <string.h>

#include "av/bare.h"
#include "av/mp4.h"
#include "base/bytes.h"
#include "base/size.h"
#include "base/text.h"

#define FIRST_PROBE (2 * DC_KIB)
#define LAST_PROBE DC_MIB
#define SECTOR 512
#define TS_SYNC 0x47
#define ASF_FIELDS 56

const char dc_container_names[] =
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,yuv4mpegpipe,ivf,nut,mxf,dv,rm,wtv,gif,apng,"
    "h264,hevc,m4v,mpegvideo,obu,av1,mjpeg,jpeg_pipe,"
    "wav,w64,flac,mp3,aac,ac3,eac3,aiff,sox,caf,au,amr,wv";

/* These bytes, if the source has them and can reach them. A check that cannot see has nothing to object to.
 */
bool dc_container_look(dc_source *source, int64_t offset, uint8_t *into, size_t size)
{
    dc_error ignored;
    size_t got = 0;
    if (!source->seekable && source->size < 0)
        return offset <= (int64_t)LAST_PROBE && dc_source_peek(source, offset, into, size, &got, &ignored) &&
               got == size;
    return dc_source_read(source, offset, into, size, &got, &ignored) && got == size;
}

static dc_container_kind kind_of(dc_source *source, const AVInputFormat *format)
{
    static const char *const names[] = {[DC_MP4] = "mov",
                                        [DC_MATROSKA] = "matroska",
                                        [DC_AVI] = "avi",
                                        [DC_TS] = "mpegts",
                                        [DC_PS] = "mpeg",
                                        [DC_FLV] = "flv",
                                        [DC_OGG] = "ogg",
                                        [DC_ASF] = "asf",
                                        [DC_Y4M] = "yuv4mpegpipe",
                                        [DC_MXF] = "mxf",
                                        [DC_PCM] = "wav,w64,aiff,au,sox"};
    for (size_t kind = 0; kind < DC_COUNT(names); kind++)
        if (names[kind] && dc_av.av_match_list(format->name, names[kind], ','))
            return kind == DC_MP4 && dc_mp4_is_fragmented(source) ? DC_FRAGMENTED_MP4
                                                                  : (dc_container_kind)kind;
    return DC_OTHER;
}

/* MPEG-2 follows its sequence header with an extension. */
static bool holds_mpeg1(dc_source *source, const AVInputFormat *format)
{
    uint8_t head[16 * DC_KIB];
    size_t seen = 0;
    dc_error ignored;

    return dc_av.av_match_list(format->name, "mpeg,mpegvideo", ',') &&
           dc_source_peek(source, 0, head, sizeof head, &seen, &ignored) &&
           memmem(head, seen, "\0\0\1\xb3", 4) && !memmem(head, seen, "\0\0\1\xb5", 4);
}

bool dc_container_counts_samples(const dc_container *container)
{
    return container->kind == DC_PCM ||
           dc_av.av_match_list(container->format->name, "ogg,flac,mp3,aac,ac3,eac3,caf,amr,wv", ',');
}

bool dc_container_is_bare(const dc_container *container)
{
    return dc_av.av_match_list(container->format->name, "flac,mp3,aac,ac3,eac3", ',');
}

static int64_t find_tags(dc_source *source)
{
    uint8_t tail[DC_TAG_TAIL];
    int64_t end = source->size;

    while (end > DC_TAG_TAIL && dc_container_look(source, end - DC_TAG_TAIL, tail, sizeof tail)) {
        int64_t size = dc_tag_ending(tail, sizeof tail);
        if (!size || size >= end)
            break;
        end -= size;
    }
    return end < source->size ? end : 0;
}

/* A writer that could not seek back leaves 0, all ones, or about the greatest signed number. */
static bool is_known_size(uint64_t size)
{
    return size && size < UINT32_MAX - 64 && llabs((int64_t)size - INT32_MAX) > 0x1100000;
}

static int64_t riff_end(dc_source *source, int64_t offset)
{
    uint8_t header[8];
    if (!dc_container_look(source, offset, header, 8) || memcmp(header, "RIFF", 4) != 0)
        return -1;
    uint64_t size = dc_load_le(header + 4, 4);
    return is_known_size(size) ? offset + 8 + (int64_t)size : -1;
}

static bool fail_unknown(const dc_buffer *head, const AVInputFormat *format, int score, dc_error *err)
{

    if (!head->size)
        return dc_fail(err, DC_UNSUPPORTED, "the file is empty");
    if (dc_looks_like_web_page(head->data, head->size))
        return dc_fail(err, DC_UNSUPPORTED, "not video or sound: it holds a web page");
    if (format && strstr(format->name, "_pipe"))
        return dc_fail(err, DC_UNSUPPORTED, "not video or sound: it is a still picture");
    if (format && score >= AVPROBE_SCORE_EXTENSION)
        return dc_fail(err, DC_UNSUPPORTED, "its format, %s, is not one that decant reads",
                       format->long_name ? format->long_name : format->name);
    return dc_fail(err, DC_UNSUPPORTED, "not video or sound: its format is not recognised");
}

static bool probe(dc_source *source, dc_buffer *head, const AVInputFormat **format, dc_error *err)
{
    int score = 0;
    for (size_t size = FIRST_PROBE;; size *= 2) {
        if (!dc_buffer_scratch(head, size + AVPROBE_PADDING_SIZE))
            return dc_fail_memory(err);
        if (!dc_source_peek(source, 0, head->data, size, &head->size, err))
            return false;
        memset(head->data + head->size, 0, AVPROBE_PADDING_SIZE);
        *format =
            dc_av.av_probe_input_format3(&(AVProbeData){"", head->data, (int)head->size, NULL}, 1, &score);
        /* An ID3 tag with a cover in it can be far longer than any other format's signature. */
        size_t most = memcmp(head->data, "ID3", 3) == 0 ? 32 * LAST_PROBE : LAST_PROBE;
        if ((*format && score > AVPROBE_SCORE_RETRY) || head->size < size || size >= most)
            break;
    }
    return (*format && score > 1 && dc_av.av_match_list((*format)->name, dc_container_names, ',')) ||
           fail_unknown(head, *format, score, err);
}

/* An MP4's index may come last, and its tracks need not alternate. An AVI's index, last, has its keyframes.
 * The demuxers of the others go back over what they have read, as does that of fragments if it can. */
static bool needs_seeking(dc_source *source, const dc_container *container)
{
    return container->kind == DC_MP4 || (container->kind == DC_FRAGMENTED_MP4 && source->seekable) ||
           (container->kind == DC_AVI && riff_end(source, 0) >= 0) ||
           dc_av.av_match_list(container->format->name, "gif,apng,mxf,rm,wtv,caf", ',');
}

/* The bytes that come `after` a marker near the start. */
static bool find_in_head(dc_source *source, const void *marker, size_t length, size_t after, uint8_t *into,
                         size_t size)
{
    uint8_t head[FIRST_PROBE];
    size_t seen = DC_MIN(sizeof head, (size_t)source->size);
    const uint8_t *found =
        dc_container_look(source, 0, head, seen) ? memmem(head, seen, marker, length) : NULL;
    return found && dc_container_look(source, found - head + (int64_t)(length + after), into, size);
}

/* The file's size at 0, the count of packets at 16, the flags at 48 and a packet's size at 52. The lowest
 * flag marks a broadcast, which knows neither of the first two. */
static bool read_asf_fields(dc_source *source, uint8_t fields[ASF_FIELDS])
{
    static const char file_properties[] = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";
    return find_in_head(source, file_properties, 16, 24, fields, ASF_FIELDS) && !(fields[48] & 1);
}

static void find_asf_packets(dc_source *source, dc_container *container)
{
    const int data_header = 50;
    uint8_t fields[ASF_FIELDS], header_size[4];

    if (!read_asf_fields(source, fields) || !dc_container_look(source, 16, header_size, 4))
        return;
    container->packets.start = (int64_t)dc_load_le(header_size, 4) + data_header;
    container->packets.step = (int64_t)dc_load_le(fields + 52, 3);
    container->packets.end =
        container->packets.start + (int64_t)dc_load_le(fields + 16, 4) * container->packets.step;
}

int64_t dc_container_blank_packet(const dc_container *container, int64_t offset, const uint8_t *bytes,
                                  size_t size)
{
    int64_t at = container->packets.start, step = container->packets.step;

    if (step && at < offset)
        at += (offset - at + step - 1) / step * step;
    for (; step && at + 8 <= DC_MIN(offset + (int64_t)size, container->packets.end); at += step)
        if (!dc_load_le(bytes + (at - offset), 8))
            return at;
    return 0;
}

bool dc_container_identify(dc_source *source, dc_container *container, dc_error *err)
{
    dc_buffer head = {0};
    if (!source->seekable) /* other threads may be reading a file */
        source->keep_tail = true;
    bool ok = probe(source, &head, &container->format, err);
    dc_buffer_free(&head);
    if (!ok)
        return false;
    container->kind = kind_of(source, container->format);
    container->mpeg1 = holds_mpeg1(source, container->format);
    container->tags_at = source->seekable && dc_container_is_bare(container) ? find_tags(source) : 0;
    if (container->kind == DC_ASF)
        find_asf_packets(source, container);
    if (!needs_seeking(source, container))
        return true;
    if (!dc_source_make_seekable(source, err))
        return false;
    container->kind = kind_of(source, container->format);
    return true;
}

/* Each of the following gives the size that the file should have at least, or -1. */

/* The end of the EBML element with a four-byte ID at `offset`. All ones in its size mean unknown. */
static int64_t element_end(dc_source *source, int64_t offset, uint32_t id)
{
    uint8_t header[12];
    if (offset < 0 || !dc_container_look(source, offset, header, sizeof header) ||
        dc_load_be(header, 4) != id || !header[4])
        return -1;
    int length = __builtin_clz(header[4]) - 23;
    uint64_t all = ((uint64_t)1 << 7 * length) - 1, size = dc_load_be(header + 4, length) & all;
    return size == all ? -1 : offset + 4 + length + (int64_t)size;
}

static int64_t matroska_size(dc_source *source)
{
    return element_end(source, element_end(source, 0, 0x1a45dfa3), 0x18538067);
}

static int64_t avi_size(dc_source *source)
{
    int64_t size = -1;
    for (int64_t end = 0; (end = riff_end(source, end + end % 2)) >= 0;)
        size = end;
    return size;
}

/* From the chunk of samples, since some writers get the whole file's size wrong. */
static int64_t pcm_size(dc_source *source)
{
    uint8_t header[8];
    bool aiff = dc_container_look(source, 0, header, 4) && memcmp(header, "FORM", 4) == 0;

    for (int64_t at = 12; (aiff || riff_end(source, 0) >= 0) && dc_container_look(source, at, header, 8);) {
        uint64_t size = (aiff ? dc_load_be : dc_load_le)(header + 4, 4);
        if (memcmp(header, aiff ? "SSND" : "data", 4) == 0)
            return is_known_size(size) ? at + 8 + (int64_t)size : -1;
        at += 8 + (int64_t)(size + size % 2);
    }
    return -1;
}

/* SoX, Sun, RF64 and Wave64 files state their length at a fixed place. */
static int64_t headed_pcm_size(dc_source *source)
{
    const uint64_t most = (uint64_t)1 << 56; /* more stands for a length that was not known */
    uint8_t head[36];

    if (!dc_container_look(source, 0, head, sizeof head))
        return -1;
    uint64_t samples = dc_load_le(head + 8, 8), bytes = dc_load_be(head + 8, 4);
    if (memcmp(head, ".SoX", 4) == 0)
        return samples < most ? (int64_t)(dc_load_le(head + 4, 4) + 4 * samples) : -1;
    if (memcmp(head, ".snd", 4) == 0)
        return is_known_size(bytes) ? (int64_t)(dc_load_be(head + 4, 4) + bytes) : -1;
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
    dc_container_look(source, source->size - over + (packet == 192 ? 4 : 0), &sync, 1);
    return over && sync == TS_SYNC ? source->size + packet - over : -1;
}

static int64_t flv_size(dc_source *source, int64_t last_pos)
{
    uint8_t bytes[11];
    int64_t end = last_pos;
    double declared = 0;

    while (end >= 0 && end < source->size && dc_container_look(source, end, bytes, 1) &&
           (bytes[0] & 0xe0) == 0 && bytes[0])
        end += 15 + (dc_container_look(source, end, bytes, 4) ? (int64_t)dc_load_be(bytes + 1, 3) : 0);
    if (find_in_head(source, "\0\010filesize\0", 11, 0, bytes, 8))
        memcpy(&declared, &(uint64_t){dc_load_be(bytes, 8)}, sizeof declared);
    return declared > (double)end && declared < 0x1p60 ? (int64_t)declared : end;
}

static int64_t asf_size(dc_source *source)
{
    uint8_t fields[ASF_FIELDS];
    return read_asf_fields(source, fields) ? (int64_t)(dc_load_le(fields, 8) & INT64_MAX) : -1;
}

/* From the last page's header, which is within 64 KiB of the end. Unless it ends a stream, another must
 * follow. */
static int64_t ogg_size(dc_source *source)
{
    uint8_t tail[64 * DC_KIB];
    int64_t seen = DC_MIN((int64_t)sizeof tail, source->size), start = source->size - seen;

    for (int64_t at = dc_container_look(source, start, tail, (size_t)seen) ? seen - 5 : -1; at >= 0; at--) {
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
    if (!dc_container_look(source, 0, pack, sizeof pack) || dc_load_be(pack, 4) != 0x060e2b34 ||
        pack[16] > 0x88)
        return -1;
    int value = 17 + (pack[16] & 0x80 ? pack[16] & 0x7f : 0);
    return (int64_t)DC_MIN(dc_load_be(pack + value + 24, 8), (uint64_t)1 << 60) + 16;
}

static int64_t needed_size(const dc_container *container, dc_source *source, AVFormatContext *context,
                           int64_t last_pos, int last_size)
{
    switch (container->kind) {
    case DC_MP4:
    case DC_FRAGMENTED_MP4:
        return dc_mp4_size(source, context);
    case DC_MATROSKA:
        return matroska_size(source);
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
    case DC_Y4M: /* whatever follows the last frame is the start of another */
        return last_pos >= 0 && source->size > last_pos + last_size ? last_pos + 2 * (int64_t)last_size + 6
                                                                    : -1;
    default:
        return -1;
    }
}

static bool is_zeroed(dc_source *source, int64_t offset, size_t size)
{
    static const uint8_t zeros[SECTOR];
    uint8_t bytes[SECTOR];
    return offset >= 0 && dc_container_look(source, offset, bytes, size) && memcmp(bytes, zeros, size) == 0;
}

/* Where data is missing from a file of the right length, as when a download reserved it all and stopped; or
 * -1. The demuxers of these formats pass over zeros in silence. */
static int64_t blank_at(const dc_container *container, dc_source *source, AVFormatContext *context)
{
    if (container->kind == DC_FRAGMENTED_MP4)
        return dc_mp4_lost_fragments(source, context);
    bool silent = dc_av.av_match_list(container->format->name, "mpegts,ivf,h264,hevc", ',');
    return silent && is_zeroed(source, source->size - SECTOR, SECTOR) ? source->size - SECTOR : -1;
}

/* A server that fails in mid-transfer may finish with its error page. */
static bool ends_in_web_page(const dc_container *container, dc_source *source)
{
    char tail[17] = "";
    return dc_av.av_match_list(container->format->name, "mpegts,mpeg,h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe",
                               ',') &&
           dc_container_look(source, source->size - 16, (uint8_t *)tail, 16) && strcasestr(tail, "</html>");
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
    int64_t blank = blank_at(container, source, context);
    return blank < 0 ||
           dc_fail_at(err, blank, "damaged near byte %" PRId64 ": part of the file is blank or lost", blank);
}
