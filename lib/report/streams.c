#include "report/streams.h"

#include <string.h>

#include "base/text.h"
#include "container/demux.h"

static const char *tag_of(const AVStream *stream, const char *name)
{
    const AVDictionaryEntry *tag = dc_av.av_dict_get(stream->metadata, name, NULL, 0);
    return tag ? tag->value : "";
}

static void put_video(dc_buffer *out, const AVStream *stream)
{
    const AVPixFmtDescriptor *pixels = dc_av.av_pix_fmt_desc_get(stream->codecpar->format);
    AVRational rate = stream->avg_frame_rate;

    dc_buffer_printf(out, "%dx%d", stream->codecpar->width, stream->codecpar->height);
    if (pixels)
        dc_buffer_printf(out, ", %s", pixels->name);
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        dc_buffer_puts(out, ", cover art");
    else if (DC_MIN(rate.num, rate.den) > 0)
        dc_buffer_printf(out, ", %.5g fps", av_q2d(rate));
}

static void put_detail(dc_buffer *out, const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    const char *title = tag_of(stream, "title");
    int channels = codec->ch_layout.nb_channels;
    size_t start = out->size;

    if (codec->codec_type == AVMEDIA_TYPE_VIDEO)
        put_video(out, stream);
    else if (codec->codec_type == AVMEDIA_TYPE_AUDIO)
        dc_buffer_printf(out, "%d Hz, %d channel%s", codec->sample_rate, channels, channels == 1 ? "" : "s");
    else
        dc_put_cell(out,
                    tag_of(stream, codec->codec_type == AVMEDIA_TYPE_ATTACHMENT ? "filename" : "timecode"));
    dc_buffer_puts(out, *title && out->size > start ? ", " : "");
    dc_put_cell(out, title);
}

static void put_stream(dc_buffer *out, const char *file, const AVStream *stream)
{
    enum AVCodecID codec = stream->codecpar->codec_id;
    const char *kind = dc_av.av_get_media_type_string(stream->codecpar->codec_type);
    const char *language = tag_of(stream, "language");

    dc_put_cell(out, file);
    dc_buffer_printf(out, "\t%d\t%s\t%s\t", stream->index, kind ? kind : "unknown",
                     codec == AV_CODEC_ID_NONE ? "" : dc_av.avcodec_get_name(codec));
    dc_put_cell(out, strcmp(language, "und") == 0 ? "" : language);
    dc_buffer_printf(out, "\t%d\t", (stream->disposition & AV_DISPOSITION_DEFAULT) != 0);
    put_detail(out, stream);
    dc_buffer_putc(out, '\n');
}

bool dc_put_streams(dc_buffer *out, const char *file, dc_source *source, const dc_limits *limits,
                    dc_error *err)
{
    dc_track track = {.source = source, .limits = limits, .number = -1};
    dc_demuxer *demuxer = dc_demux_probe(&track, err);
    bool ok = demuxer && (demuxer->context->nb_streams || dc_fail(err, DC_ABSENT, "it has no streams"));

    for (unsigned i = 0; ok && i < demuxer->context->nb_streams; i++)
        put_stream(out, file, demuxer->context->streams[i]);
    dc_demux_close(demuxer);
    dc_track_free(&track);
    return ok;
}
