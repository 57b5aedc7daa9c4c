#include "container/container.h"

#include <string.h>

#include "base/bytes.h"
#include "base/size.h"
#include "base/text.h"
#include "container/bare.h"
#include "container/mp4.h"
#include "container/peek.h"

const char dc_container_names[] =
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,yuv4mpegpipe,ivf,nut,mxf,dv,rm,wtv,gif,apng,"
    "h264,hevc,m4v,mpegvideo,obu,av1,mjpeg,jpeg_pipe,"
    "wav,w64,flac,mp3,aac,ac3,eac3,aiff,sox,caf,au,amr,wv";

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
                                        [DC_GIF] = "gif",
                                        [DC_DV] = "dv",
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

    while (end > DC_TAG_TAIL && dc_peek(source, end - DC_TAG_TAIL, tail, sizeof tail)) {
        int64_t size = dc_tag_ending(tail, sizeof tail);
        if (!size || size >= end)
            break;
        end -= size;
    }
    return end < source->size ? end : 0;
}

static bool fail_unknown(const dc_buffer *head, const AVInputFormat *format, int score, dc_error *err)
{
    if (!head->size)
        return dc_fail(err, DC_FOREIGN, "the file is empty");
    if (dc_looks_like_web_page(head->data, head->size))
        return dc_fail(err, DC_FOREIGN, "not video or sound: it holds a web page");
    if (format && strstr(format->name, "_pipe"))
        return dc_fail(err, DC_FOREIGN, "not video or sound: it is a still picture");
    if (format && score >= AVPROBE_SCORE_EXTENSION)
        return dc_fail(err, DC_UNSUPPORTED, "its format, %s, is not one that decant reads",
                       format->long_name ? format->long_name : format->name);
    return dc_fail(err, DC_FOREIGN, "not video or sound: its format is not recognised");
}

static bool probe(dc_source *source, dc_buffer *head, const AVInputFormat **format, dc_error *err)
{
    int score = 0;
    for (size_t size = DC_FIRST_PROBE;; size *= 2) {
        if (!dc_buffer_scratch(head, size + AVPROBE_PADDING_SIZE))
            return dc_fail_memory(err);
        if (!dc_source_peek(source, 0, head->data, size, &head->size, err))
            return false;
        memset(head->data + head->size, 0, AVPROBE_PADDING_SIZE);
        *format =
            dc_av.av_probe_input_format3(&(AVProbeData){"", head->data, (int)head->size, NULL}, 1, &score);
        /* An ID3 tag with a cover in it can be far longer than any other format's signature. */
        size_t most = memcmp(head->data, "ID3", 3) == 0 ? 32 * DC_LAST_PROBE : DC_LAST_PROBE;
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
           (container->kind == DC_AVI && dc_riff_end(source, 0) >= 0) ||
           dc_av.av_match_list(container->format->name, "gif,apng,mxf,rm,wtv,caf", ',');
}

static void find_asf_packets(dc_source *source, dc_container *container)
{
    const int data_header = 50;
    uint8_t fields[DC_ASF_FIELDS], header_size[4];

    if (!dc_read_asf_fields(source, fields) || !dc_peek(source, 16, header_size, 4))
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
    container->cut_off = source->seekable && dc_container_is_bare(container) ? find_tags(source) : 0;
    if (container->kind == DC_ASF)
        find_asf_packets(source, container);
    if (!needs_seeking(source, container))
        return true;
    if (!dc_source_make_seekable(source, err))
        return false;
    container->kind = kind_of(source, container->format);
    int64_t end = container->kind == DC_GIF ? dc_gif_size(source) : -1;
    if (end > 0 && end < source->size)
        container->cut_off = end;
    return true;
}
