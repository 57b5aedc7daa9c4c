#include "encode/muxer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "encode/audio.h"
#include "encode/video.h"
#include "io/output.h"

#define BLOCK 65536
#define LEAST_TICKS 90000 /* in a second */
#define MOST_DELAY 16

struct dc_muxer {
    const dc_media_encoding *encoding;
    dc_streams streams;
    dc_mux_target target;
    int64_t position, size;
    dc_error trouble; /* of a write, which FFmpeg would only paraphrase */

    AVFormatContext *context; /* NULL until the first chunk, and for y4m */
    AVPacket *packet;
    AVStream *video, *audio;
    dc_audio_encoder encoder;

    double part_start, end, audio_end; /* seconds */
    AVRational tick;
    int64_t frames;
    int delay;
    DC_VECTOR(int64_t) ticks; /* of the last `delay` frames before a chunk, of its own, and of its end */
};

static bool write_bytes(dc_muxer *m, const void *bytes, size_t size, dc_error *err)
{
    dc_buffer *memory = m->target.memory;
    size_t at = (size_t)m->position;

    m->position += (int64_t)size;
    m->size = DC_MAX(m->size, m->position);
    if (!memory)
        return dc_write_all(m->target.fd, &(struct iovec){(void *)bytes, size}, 1, err);
    if (!dc_buffer_extend(memory, (size_t)m->size - memory->size))
        return dc_fail_memory(err);
    memcpy(memory->data + at, bytes, size);
    return true;
}

static int on_write(void *muxer, DC_AVIO_CONST uint8_t *bytes, int size)
{
    dc_muxer *m = muxer;
    return !m->trouble.fault && write_bytes(m, bytes, (size_t)size, &m->trouble) ? size : AVERROR(EIO);
}

static int64_t on_seek(void *muxer, int64_t offset, int whence)
{
    dc_muxer *m = muxer;

    if (whence == AVSEEK_SIZE)
        return m->size;
    if (whence != SEEK_SET || (!m->target.memory && lseek(m->target.fd, offset, SEEK_SET) < 0))
        return AVERROR(EINVAL);
    return m->position = offset;
}

static bool check(const dc_muxer *m, int code, dc_error *err)
{
    if (!dc_check_kept(&m->trouble, err))
        return false;
    if (code == AVERROR(ENOMEM))
        return dc_fail_memory(err);
    return code >= 0 || dc_fail(err, DC_UNSUPPORTED, "it cannot be written as %s: %s", m->encoding->extension,
                                dc_av_describe(code).text);
}

static bool write_packet(dc_muxer *m, AVPacket *packet, const AVStream *stream, AVRational unit,
                         dc_error *err)
{
    packet->stream_index = stream->index;
    dc_av.av_packet_rescale_ts(packet, unit, stream->time_base);
    return check(m, dc_av.av_interleaved_write_frame(m->context, packet), err);
}

static bool take_audio(void *muxer, AVPacket *packet, dc_error *err)
{
    dc_muxer *m = muxer;
    return write_packet(m, packet, m->audio, m->encoder.context->time_base, err);
}

static bool add_video(dc_muxer *m, const dc_chunk *first, dc_error *err)
{
    int64_t rate = m->streams.rate.num;
    dc_packet_head head;

    memcpy(&head, first->packets->data, sizeof head);
    if (!(m->video = dc_av.avformat_new_stream(m->context, NULL)))
        return dc_fail_memory(err);
    AVCodecParameters *p = m->video->codecpar;
    dc_describe_video(m->encoding, &m->streams, p);
    if (head.size && !(p->extradata = dc_av.av_mallocz((size_t)head.size + AV_INPUT_BUFFER_PADDING_SIZE)))
        return dc_fail_memory(err);
    if (head.size)
        memcpy(p->extradata, first->packets->data + sizeof head, (size_t)(p->extradata_size = head.size));
    p->video_delay = m->delay = DC_MIN(head.delay, MOST_DELAY);
    if (m->encoding->codec == DC_HEVC && strcmp(m->encoding->format->muxer, "matroska") != 0)
        p->codec_tag = MKTAG('h', 'v', 'c', '1'); /* which Apple's players need */
    /* Fine enough for any rate, and exact for the stated one. */
    m->video->time_base = m->tick =
        (AVRational){1, (int)(rate > LEAST_TICKS ? LEAST_TICKS : (LEAST_TICKS + rate - 1) / rate * rate)};
    m->video->avg_frame_rate = (AVRational){(int)rate, (int)m->streams.rate.den};
    m->video->sample_aspect_ratio = p->sample_aspect_ratio;
    return true;
}

static bool add_audio(dc_muxer *m, dc_error *err)
{
    if (!dc_audio_encoder_open(&m->encoder, m->encoding, &m->streams, err))
        return false;
    if (!(m->audio = dc_av.avformat_new_stream(m->context, NULL)))
        return dc_fail_memory(err);
    m->audio->time_base = m->encoder.context->time_base;
    return check(m, dc_av.avcodec_parameters_from_context(m->audio->codecpar, m->encoder.context), err);
}

static bool open_container(dc_muxer *m, dc_error *err)
{
    if (!check(m, dc_av.avformat_alloc_output_context2(&m->context, NULL, m->encoding->format->muxer, NULL),
               err))
        return false;
    uint8_t *block = (m->packet = dc_av.av_packet_alloc()) ? dc_av.av_malloc(BLOCK) : NULL;
    if (!block || !(m->context->pb = dc_av.avio_alloc_context(block, BLOCK, true, m, NULL, on_write,
                                                              m->target.can_seek ? on_seek : NULL))) {
        dc_av.av_free(block);
        return dc_fail_memory(err);
    }
    m->context->flags |= AVFMT_FLAG_BITEXACT; /* no random identifiers */
    m->context->max_interleave_delta = 0;     /* a chunk's audio comes after all its frames */
    return true;
}

static bool begin(dc_muxer *m, const dc_chunk *first, dc_error *err)
{
    AVDictionary *options = NULL;

    if (!open_container(m, err))
        return false;
    if (m->streams.has_video && !add_video(m, first, err))
        return false;
    if (m->streams.has_audio && !add_audio(m, err))
        return false;
    dc_av.av_dict_set(&options, "rf64", "auto", 0); /* for a WAV of over 4 GiB */
    /* An edit list counts in the movie's own ticks, which are otherwise milliseconds. */
    dc_av.av_dict_set_int(&options, "movie_timescale",
                          m->video ? m->tick.den : m->encoder.context->sample_rate, 0);
    if (!m->target.can_seek) {
        dc_av.av_dict_set(&options, "movflags", "frag_keyframe+delay_moov", 0);
        dc_av.av_dict_set_int(&options, "frag_duration", m->video ? 0 : 10 * AV_TIME_BASE, 0);
    }
    int code = dc_av.avformat_write_header(m->context, &options);
    dc_av.av_dict_free(&options);
    return check(m, code, err);
}

/* A packet is decoded at the time at which the frame `delay` before it is shown, which holds across chunks.
 */
static bool place_frames(dc_muxer *m, const dc_chunk *chunk)
{
    size_t delay = (size_t)m->delay;
    int64_t interval = llround(m->tick.den / dc_ratio_value(m->streams.rate)),
            latest = m->frames ? m->ticks.at[m->ticks.count - 2] : -1;

    if (m->frames)
        memmove(m->ticks.at, m->ticks.at + m->ticks.count - 1 - delay, delay * sizeof *m->ticks.at);
    if (!DC_RESERVE(&m->ticks, delay + chunk->frames + 1))
        return false;
    for (size_t i = 0; !m->frames && i < delay; i++)
        m->ticks.at[i] = -(int64_t)(delay - i) * DC_MAX(interval, 1);
    m->ticks.count = delay;
    for (size_t i = 0; i <= chunk->frames; i++) {
        int64_t tick = llround((m->part_start + chunk->times[i]) * m->tick.den);
        m->ticks.at[m->ticks.count++] = latest = DC_MAX(tick, latest + 1);
    }
    return true;
}

/* Steps through a chunk's frames. */
static const uint8_t *next_packet(const dc_buffer *packets, size_t *at, dc_packet_head *head)
{
    while (*at < packets->size) {
        memcpy(head, packets->data + *at, sizeof *head);
        *at += sizeof *head + (size_t)head->size;
        if (head->frame != DC_CODEC_HEADER)
            return packets->data + *at - head->size;
    }
    return NULL;
}

static bool put_frames(dc_muxer *m, const dc_chunk *chunk, dc_error *err)
{
    dc_packet_head head;
    size_t at = 0, count = 0;

    if (!place_frames(m, chunk))
        return dc_fail_memory(err);
    for (const uint8_t *bytes; (bytes = next_packet(chunk->packets, &at, &head)); count++) {
        if (count == chunk->frames || (size_t)head.frame >= chunk->frames)
            break;
        const int64_t *shown = m->ticks.at + m->delay + head.frame;
        m->packet->data = (uint8_t *)bytes;
        m->packet->size = head.size;
        m->packet->flags = head.is_key ? AV_PKT_FLAG_KEY : 0;
        m->packet->pts = shown[0];
        m->packet->dts = m->ticks.at[count];
        m->packet->duration = shown[1] - shown[0];
        if (!write_packet(m, m->packet, m->video, m->tick, err))
            return false;
    }
    m->frames += (int64_t)count;
    return (count == chunk->frames && at == chunk->packets->size) ||
           dc_fail(err, DC_UNSUPPORTED, "the encoder does not give one packet for each frame");
}

static bool put_y4m(dc_muxer *m, const dc_chunk *chunk, dc_error *err)
{
    const dc_streams *s = &m->streams;
    dc_packet_head head;
    size_t at = 0;
    char header[200];
    int length = snprintf(header, sizeof header,
                          "YUV4MPEG2 W%d H%d F%" PRId64 ":%" PRId64 " Ip A%" PRId64 ":%" PRId64
                          " C420jpeg XCOLORRANGE=%s\n",
                          s->picture.width, s->picture.height, s->rate.num, s->rate.den, s->aspect.num,
                          s->aspect.den, s->picture.limited_range ? "LIMITED" : "FULL");

    for (size_t i = 0; i < chunk->frames; i++)
        if (fabs(m->part_start + chunk->times[i] -
                 (double)(m->frames + (int64_t)i) / dc_ratio_value(s->rate)) > DC_TIME_ROUNDING)
            return dc_fail(err, DC_INVALID,
                           "y4m has one frame rate, and this varies at %.3f s; give --fps or --rate",
                           m->part_start + chunk->times[i]);
    if (!m->frames && !write_bytes(m, header, (size_t)length, err))
        return false;
    for (const uint8_t *bytes; (bytes = next_packet(chunk->packets, &at, &head)); m->frames++)
        if (!write_bytes(m, "FRAME\n", 6, err) || !write_bytes(m, bytes, (size_t)head.size, err))
            return false;
    return true;
}

static bool put_rows(dc_muxer *m, const float *samples, size_t rows, int rate, int channels, dc_error *err)
{
    m->audio_end += (double)rows / rate;
    return !rows || dc_audio_encoder_put(&m->encoder, samples, rows, rate, channels, err);
}

/* Rounding to whole samples is left alone until it has added up. */
static bool put_audio(dc_muxer *m, const dc_chunk *chunk, dc_error *err)
{
    int rate = chunk->rows ? chunk->sample_rate : m->encoder.from_rate,
        channels = chunk->rows ? chunk->channels : m->encoder.from_channels;
    double ahead = chunk->frames ? (m->audio_end - m->part_start - chunk->times[0]) * rate : 0;
    size_t skipped = ahead > 2 ? DC_MIN((size_t)ahead, chunk->rows) : 0;

    if (!put_rows(m, chunk->rows ? chunk->samples + skipped * (size_t)channels : NULL, chunk->rows - skipped,
                  rate, channels, err))
        return false;
    double behind = chunk->frames ? (m->end - m->audio_end) * rate : 0;
    return put_rows(m, NULL, behind > 2 ? (size_t)llround(behind) : 0, rate, channels, err);
}

dc_muxer *dc_muxer_open(const dc_media_encoding *encoding, const dc_streams *streams, dc_mux_target target,
                        dc_error *err)
{
    dc_muxer *m = dc_alloc(sizeof *m, err);

    if (m)
        *m = (dc_muxer){encoding, *streams, target, .encoder = {take_audio, .owner = m}};
    return m;
}

bool dc_muxer_put(dc_muxer *m, const dc_chunk *chunk, dc_error *err)
{
    if (chunk->begins)
        m->part_start = m->end;
    if (chunk->frames)
        m->end = m->part_start + chunk->times[chunk->frames];
    if (!m->encoding->format->muxer)
        return put_y4m(m, chunk, err);
    if (!m->context && !begin(m, chunk, err))
        return false;
    if (chunk->frames && !put_frames(m, chunk, err))
        return false;
    return !m->audio || put_audio(m, chunk, err);
}

bool dc_muxer_finish(dc_muxer *m, dc_error *err)
{
    if (!m->context)
        return true;
    if (m->audio && !dc_audio_encoder_finish(&m->encoder, err))
        return false;
    return check(m, dc_av.av_write_trailer(m->context), err);
}

size_t dc_muxer_bytes(const dc_muxer *m)
{
    return (size_t)m->size;
}

bool dc_muxer_has_clipped(const dc_muxer *m)
{
    return m->encoder.clipped;
}

void dc_muxer_close(dc_muxer *m)
{
    if (!m)
        return;
    m->trouble.fault = DC_STOPPED;
    if (m->context) {
        AVIOContext *io = m->context->pb;
        dc_av.avformat_free_context(m->context);
        dc_av.av_free(io ? io->buffer : NULL);
        dc_av.avio_context_free(&io);
        dc_av.av_packet_free(&m->packet);
        dc_audio_encoder_close(&m->encoder);
    }
    free(m->ticks.at);
    free(m);
}
