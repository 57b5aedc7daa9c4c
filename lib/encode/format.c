#include "encode/format.h"

#include "base/size.h"
#include "ffmpeg/ffmpeg.h"

#define USUAL_EFFORT 2 /* veryfast */
#define USUAL_GOP 250
#define SAMPLING_GOP 16

const char *const dc_video_codec_names[] = {"h264", "hevc", "vp9", "av1", "ffv1", NULL};
const char *const dc_effort_names[] = {"ultrafast", "superfast", "veryfast", "faster",  "fast", "medium",
                                       "slow",      "slower",    "veryslow", "placebo", NULL};
const char *const dc_media_format_names[] = {"mp4",  "mov",  "mkv", "webm", "y4m", "wav",
                                             "flac", "opus", "mp3", "m4a",  NULL};

#define MPEG (1U << DC_H264 | 1U << DC_HEVC)
#define OPEN (1U << DC_VP9 | 1U << DC_AV1)

/* In the order of their names. */
static const dc_media_format formats[] = {
    {"mp4", MPEG | OPEN, DC_H264, DC_AAC},
    {"mov", MPEG, DC_H264, DC_AAC},
    {"matroska", MPEG | OPEN | 1U << DC_FFV1, DC_H264, DC_AAC},
    {"webm", OPEN, DC_VP9, DC_OPUS},
    {NULL, 1U << DC_RAW_VIDEO, DC_RAW_VIDEO, DC_NO_AUDIO},
    {"wav", .audio_codec = DC_PCM},
    {"flac", .audio_codec = DC_FLAC},
    {"opus", .audio_codec = DC_OPUS},
    {"mp3", .audio_codec = DC_MP3},
    {"ipod", .audio_codec = DC_AAC},
};

static const struct {
    const char *encoder;
    int usual_crf, most_crf; /* the usual ones look about alike */
} codecs[] = {
    [DC_H264] = {"libx264", 20, 51},   [DC_HEVC] = {"libx265", 22, 51}, [DC_VP9] = {"libvpx-vp9", 28, 63},
    [DC_AV1] = {"libaom-av1", 28, 63}, [DC_FFV1] = {"ffv1", 0, 0},      [DC_RAW_VIDEO] = {NULL, 0, 0}};

static const struct {
    const char *encoder;
    int most_channels;
    int rates[14]; /* rising; none for any */
} audio_codecs[] = {
    [DC_AAC] = {"aac",
                8,
                {7350, 8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 64000, 88200, 96000}},
    [DC_OPUS] = {"libopus", 8, {8000, 12000, 16000, 24000, 48000}},
    [DC_MP3] = {"libmp3lame", 2, {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}},
    [DC_FLAC] = {"flac", 8, {0}},
    [DC_PCM] = {"pcm_s16le", 64, {0}},
};

int dc_media_format_for(dc_span extension)
{
    for (int i = 0; dc_media_format_names[i]; i++)
        if (dc_span_is_like(extension, dc_span_of(dc_media_format_names[i])))
            return i;
    return -1;
}

const char *dc_video_encoder_name(const dc_media_encoding *e)
{
    return codecs[e->codec].encoder;
}

const char *dc_audio_encoder_name(const dc_media_encoding *e)
{
    return e->audio_codec == DC_PCM && e->bits == 24 ? "pcm_s24le" : audio_codecs[e->audio_codec].encoder;
}

int dc_encodable_rate(const dc_media_encoding *e, int rate)
{
    const int *at = audio_codecs[e->audio_codec].rates;

    while (*at < rate && at[1])
        at++;
    return *at ? *at : rate;
}

int dc_encodable_channels(const dc_media_encoding *e, int channels)
{
    return DC_MIN(channels, audio_codecs[e->audio_codec].most_channels);
}

bool dc_encoding_has_video_options(const dc_media_encoding *e)
{
    return DC_MAX(DC_MAX(e->codec, e->crf), DC_MAX(e->effort, e->gop)) >= 0;
}

static bool is_installed(const char *encoder)
{
    return !encoder || dc_av.avcodec_find_encoder_by_name(encoder);
}

static bool check_installed(const char *encoder, dc_error *err)
{
    dc_buffer list = {0};

    if (!dc_av_load(err))
        return false;
    if (is_installed(encoder))
        return true;
    for (int i = 0; dc_video_codec_names[i]; i++)
        if (is_installed(codecs[i].encoder))
            dc_buffer_printf(&list, " %s (--codec %s),", codecs[i].encoder, dc_video_codec_names[i]);
    for (int i = DC_AAC; i <= DC_PCM; i++)
        if (is_installed(audio_codecs[i].encoder))
            dc_buffer_printf(&list, " %s,", audio_codecs[i].encoder);
    list.size -= list.size > 0;
    dc_error_set(err, DC_UNSUPPORTED, "the installed FFmpeg lacks the encoder %s; it has%s", encoder,
                 list.size ? dc_buffer_text(&list) : " none that decant uses");
    dc_buffer_free(&list);
    return false;
}

static bool finish_video(dc_media_encoding *e, dc_error *err)
{
    if (e->codec >= 0 && !(e->format->codecs & 1U << e->codec))
        return dc_fail(err, DC_INVALID, "%s cannot hold %s; mkv holds every --codec", e->extension,
                       dc_video_codec_names[e->codec]);
    e->codec = e->codec < 0 ? e->format->usual_codec : e->codec;
    if (e->codec >= DC_FFV1 && DC_MAX(e->crf, DC_MAX(e->effort, e->gop)) >= 0)
        return dc_fail(err, DC_INVALID,
                       "ffv1 and y4m store each frame exactly, so they take no --crf, --effort or --gop");
    if (e->crf > codecs[e->codec].most_crf)
        return dc_fail(err, DC_INVALID, "--crf runs from 0 to %d for %s", codecs[e->codec].most_crf,
                       dc_video_codec_names[e->codec]);
    e->crf = e->crf < 0 ? codecs[e->codec].usual_crf : e->crf;
    e->effort = e->effort < 0 ? USUAL_EFFORT : e->effort;
    e->is_gop_free = e->gop < 0 && !e->for_sampling;
    if (e->gop < 0)
        e->gop = e->codec >= DC_FFV1 ? 1 : e->for_sampling ? SAMPLING_GOP : USUAL_GOP;
    if (e->codec == DC_FFV1)
        e->audio_codec = DC_FLAC;
    return check_installed(dc_video_encoder_name(e), err);
}

static bool finish_audio(dc_media_encoding *e, int rate, int channels, dc_error *err)
{
    if (e->bits >= 0 && e->audio_codec < DC_FLAC)
        return dc_fail(err, DC_INVALID, "--bits applies to WAV and FLAC");
    e->bits = e->bits < 0 ? 16 : e->bits;
    if (!e->audio_codec)
        return true;
    if (rate && dc_encodable_rate(e, rate) != rate)
        return dc_fail(err, DC_INVALID, "%s takes no --sample-rate %d; the nearest is %d", e->extension, rate,
                       dc_encodable_rate(e, rate));
    if (dc_encodable_channels(e, channels) < channels)
        return dc_fail(err, DC_INVALID, "%s takes at most --channels %d", e->extension,
                       dc_encodable_channels(e, channels));
    return check_installed(dc_audio_encoder_name(e), err);
}

bool dc_media_encoding_finish(dc_media_encoding *e, int format, int rate, int channels, dc_error *err)
{
    e->format = &formats[format];
    e->extension = dc_media_format_names[format];
    e->audio_codec = e->format->audio_codec;
    if (!dc_holds_video(e) && dc_encoding_has_video_options(e))
        return dc_fail(err, DC_INVALID, "%s holds no video, so it takes no --codec, --crf, --effort or --gop",
                       e->extension);
    if (dc_holds_video(e) && !finish_video(e, err))
        return false;
    return finish_audio(e, rate, channels, err);
}
