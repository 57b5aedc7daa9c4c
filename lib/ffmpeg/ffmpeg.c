#include "ffmpeg/ffmpeg.h"

#include <string.h>

#include "base/size.h"
#include "ffmpeg/log.h"

struct dc_av_functions dc_av;
struct dc_sws_functions dc_sws;
struct dc_swr_functions dc_swr;

#ifndef DC_FFMPEG_FOLDER
#define DC_FFMPEG_FOLDER "" /* the dynamic loader searches */
#endif
#define PATH(stem, major) DC_FFMPEG_FOLDER DC_SONAME(stem, major)

/* In a folder of their own the libraries may not find each other, unless those that they need are loaded. */
static bool load(dc_library *library, dc_error *err)
{
    static const char *const none[] = {NULL};
    static dc_library needed[] = {
        {.soname = PATH("libavutil", LIBAVUTIL_VERSION_MAJOR), .names = none},
        {.soname = PATH("libswresample", LIBSWRESAMPLE_VERSION_MAJOR), .names = none},
        {.soname = PATH("libavcodec", LIBAVCODEC_VERSION_MAJOR), .names = none}};

    for (size_t i = 0; *DC_FFMPEG_FOLDER && i < DC_COUNT(needed); i++)
        if (!dc_library_load(&needed[i], err))
            return false;
    return dc_library_load(library, err);
}

bool dc_av_load(dc_error *err)
{
    static const char *const names[] = {DC_AV_FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {PATH("libavformat", LIBAVFORMAT_VERSION_MAJOR), names, &dc_av,
                                 dc_log_install, false};
    return load(&library, err);
}

bool dc_sws_load(dc_error *err)
{
    static const char *const names[] = {DC_SWS_FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {PATH("libswscale", LIBSWSCALE_VERSION_MAJOR), names, &dc_sws, NULL, false};
    return load(&library, err);
}

bool dc_swr_load(dc_error *err)
{
    static const char *const names[] = {DC_SWR_FUNCTIONS(DC_LIBRARY_NAME) NULL};
    static dc_library library = {PATH("libswresample", LIBSWRESAMPLE_VERSION_MAJOR), names, &dc_swr, NULL,
                                 false};
    return load(&library, err);
}

void dc_av_put_version(dc_buffer *out)
{
    dc_error err;
    if (dc_av_load(&err))
        dc_buffer_printf(out, "FFmpeg %s (libavformat %d, libavcodec %d, libswscale %d, libswresample %d)\n",
                         dc_av.av_version_info(), LIBAVFORMAT_VERSION_MAJOR, LIBAVCODEC_VERSION_MAJOR,
                         LIBSWSCALE_VERSION_MAJOR, LIBSWRESAMPLE_VERSION_MAJOR);
    else
        dc_buffer_printf(out, "FFmpeg: %s\n", err.text);
}

dc_av_text dc_av_describe(int code)
{
    dc_av_text result;
    dc_av.av_strerror(code, result.text, sizeof result.text);
    return result;
}

bool dc_av_gave_false_start(const AVCodecContext *context)
{
#if LIBAVCODEC_VERSION_MAJOR >= 60
    return context->frame_num == 1 && strcmp(context->codec->name, "vorbis") == 0;
#else
    (void)context; /* the decoder keeps it to itself */
    return false;
#endif
}

dc_field_order dc_av_field_order(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    bool interlaced = frame->flags & AV_FRAME_FLAG_INTERLACED,
         top = frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    bool interlaced = frame->interlaced_frame, top = frame->top_field_first;
#endif
    return !interlaced ? DC_PROGRESSIVE : top ? DC_TOP_FIRST : DC_BOTTOM_FIRST;
}

void dc_av_set_progressive(AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    frame->flags &= ~AV_FRAME_FLAG_INTERLACED;
#else
    frame->interlaced_frame = 0;
#endif
}

AVRational dc_av_guess_frame_rate(AVFormatContext *context, AVStream *stream)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 11, 100)
    /* The guess would count two fields to a frame, though MPEG-1 has none. */
    if (stream->codecpar->codec_id == AV_CODEC_ID_MPEG1VIDEO && stream->codecpar->framerate.num > 0)
        return stream->codecpar->framerate;
#endif
    return dc_av.av_guess_frame_rate(context, stream, NULL);
}

const int32_t *dc_av_display_matrix(const AVStream *stream)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVPacketSideData *found = dc_av.av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *data = found ? found->data : NULL;
    size_t size = found ? found->size : 0;
#else
    size_t size;
    const void *data = dc_av.av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
#endif
    return data && size >= 9 * sizeof(int32_t) ? data : NULL;
}
