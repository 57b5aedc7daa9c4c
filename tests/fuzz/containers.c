/* The checks that a container ends where it should, and the scan of its packets. */
#include "fuzz.h"

#include "codec/setup.h"
#include "codec/sps.h"
#include "container/container.h"
#include "container/tags.h"
#include "image/other.h"
#include "video/video.h"

static void check_as_every_type(dc_source *source)
{
    dc_error err = {0};
    for (const dc_container_type *const *type = dc_container_types; *type; type++) {
        int64_t last_pos = *type == &dc_mpeg_ts ? -1 : source->size % 64 - 1; /* that one asks the demuxer */
        if (!dc_container_check_end(*type, &(dc_ending){source, NULL, last_pos, 16}, &err))
            REQUIRE(err.fault == DC_DAMAGED);
    }
}

static void check_stills(const uint8_t *data, size_t size)
{
    static const char *const decoders[] = {"gif", "qoi", "pcx", "sunrast", "dpx", "exr"};
    for (size_t i = 0; i < DC_COUNT(decoders); i++)
        dc_still_is_whole(decoders[i], data, size);
}

/* As a packet and as extradata. */
static void check_headers(const uint8_t *data, size_t size)
{
    static const enum AVCodecID codecs[] = {AV_CODEC_ID_H264,       AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG4,
                                            AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_AV1,  AV_CODEC_ID_MJPEG};

    for (size_t i = 0; size && i < DC_COUNT(codecs); i++) {
        AVCodecParameters codec = {
            .codec_id = codecs[i], .extradata = (uint8_t *)data, .extradata_size = (int)size};
        dc_units units = dc_units_of(&codec, data, size);
        dc_setup_log log = {0};
        dc_error err;
        dc_sps_stated(&codec);
        dc_sps_read(codecs[i], &(dc_unit){DC_UNIT_SPS, data, data, data + size});
        REQUIRE(dc_setup_add(&log, units, 0, &err) && log.bytes.size <= size);
        dc_setup_free(&log);
    }
}

/* FFmpeg's demuxers believe a count of up to 2 GiB, and would spend the fuzzer's time filling it. */
static void load_modest_ffmpeg(void)
{
    static void (*max_alloc)(size_t);
    static const char *const names[] = {"av_max_alloc", NULL};
    static dc_library library = {DC_SONAME("libavutil", LIBAVUTIL_VERSION_MAJOR), names, &max_alloc, NULL,
                                 false};
    dc_error err;

    REQUIRE(dc_av_load(&err) && dc_library_load(&library, &err));
    max_alloc(4 * DC_MIB);
}

/* Its start, then every packet's place, and from those a late stretch. */
static bool read_audio(dc_video *video, dc_error *err)
{
    dc_audio *audio = dc_video_audio(video, -1, 0, 1, err);
    dc_resampler resampler = {0};
    float rows[2000];
    int64_t present;
    size_t count;

    bool ok = audio && dc_audio_read(audio, &resampler, 0, DC_COUNT(rows), rows, &present, err);
    if (ok && (ok = dc_audio_list(audio, &count, err)))
        ok = dc_audio_read(audio, &resampler, dc_audio_packet_at(audio, count - 1).from, 10, rows, &present,
                           err);
    dc_resampler_free(&resampler);
    return ok;
}

/* Any fault will do here, since FFmpeg may have run out of memory. */
static void scan(dc_source *source)
{
    dc_error err = {0};
    dc_video *video = dc_video_open(
        source, &(dc_video_options){.stream = -1, .accepts_audio = true, .limits = &fuzz_limits}, &err);

    if (!video || !(dc_video_has_frames(video) ? dc_video_scan : read_audio)(video, &err))
        REQUIRE(err.fault && err.text[0]);
    dc_video_close(video);
}

void fuzz_container(const uint8_t *data, size_t size)
{
    dc_container container = {0};
    dc_source source;
    dc_error err = {0};

    check_stills(data, size);
    check_headers(data, size);
    REQUIRE(dc_tag_ending(data, size) >= 0 && dc_tag_starting(data, size) >= 0);
    load_modest_ffmpeg();
    dc_source_from_memory(&source, data, size);
    if (dc_container_identify(&source, &container, &err)) {
        REQUIRE(container.cut_off >= 0 && container.cut_off < source.size);
        check_as_every_type(&source);
        scan(&source);
    } else {
        require_refusal(&err);
    }
    dc_source_close(&source);
}
