/* WAV and its kin. FFmpeg reads the header, and any compressed samples that need a parser. Plain blocks are
 * read here, since it stops at a streaming writer's length, and at the first of several joined files. */
#include <inttypes.h>

#include "container/chunks.h"
#include "container/demux.h"
#include "container/peek.h"

#define PACKET_BYTES 4096

typedef struct {
    dc_byte_view view;
    dc_sample_chunk chunk;
    dc_wav_format first_format;
    int64_t at, pts;
    int block_bytes; /* 0 if FFmpeg reads the samples */
    bool has_ended;
    dc_error flaw;
} reader;

static bool peek_at_chunk(dc_source *source, dc_sample_chunk *chunk)
{
    dc_error ignored = {0};
    dc_byte_view view = {source, &ignored, .peeks = true};

    return dc_find_sample_chunk(&view, 0, chunk);
}

static bool prepare(dc_container *container, dc_source *source, dc_error *err)
{
    dc_sample_chunk chunk;

    (void)err;
    if (!peek_at_chunk(source, &chunk))
        return true;
    container->first_sample_at = chunk.start;
    for (size_t i = 0; i < DC_COUNT(chunk.patches); i++)
        dc_container_add_patch(container, chunk.patches[i]);
    if (chunk.end < source->size && dc_peek_is(source, 0, "riff")) /* Wave64's demuxer takes all for chunks */
        container->cut_off = chunk.end;
    return true;
}

/* From the chunk of samples, since some writers get the whole file's size wrong. */
static int64_t stated_size(const dc_ending *ending)
{
    dc_sample_chunk chunk;
    return peek_at_chunk(ending->source, &chunk) && chunk.end < INT64_MAX ? chunk.end : -1;
}

static int pcm_bytes(enum AVCodecID codec, int channels)
{
    return dc_av.av_get_exact_bits_per_sample(codec) / 8 * DC_CLAMP(channels, 0, UINT16_MAX);
}

static int own_block_bytes(const AVCodecParameters *codec)
{
    if (DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_ADPCM_MS, AV_CODEC_ID_ADPCM_IMA_WAV, AV_CODEC_ID_GSM_MS))
        return codec->block_align;
    return pcm_bytes(codec->codec_id, codec->ch_layout.nb_channels);
}

static void begin_chunk(reader *r)
{
    r->at = r->chunk.start;
    r->view.hides_tags = r->chunk.end == INT64_MAX;
}

static void rewind_reader(dc_demuxer *d, reader *r)
{
    r->view.source = d->track->source;
    r->view.trouble = &d->io_error;
    r->pts = r->block_bytes = 0;
    r->has_ended = false;
    r->flaw.fault = DC_OK;
    d->changed_format = (dc_pcm_format){0};
    if (!d->track->container.first_sample_at || !dc_find_sample_chunk(&r->view, 0, &r->chunk))
        return;
    int block_bytes = d->track->is_audio ? own_block_bytes(d->track->codec) : 0;
    r->block_bytes = dc_in_range(block_bytes, 1, DC_VIEW_MOST - DC_END_MARK_BYTES) ? block_bytes : 0;
    r->first_format = r->chunk.format;
    begin_chunk(r);
    if (r->block_bytes)
        d->logged_count = 0; /* by FFmpeg's own attempt */
}

static enum AVCodecID pcm_codec_of(dc_wav_format format)
{
    static const struct {
        int tag, bits;
        enum AVCodecID codec;
    } codecs[] = {{1, 8, AV_CODEC_ID_PCM_U8},     {1, 16, AV_CODEC_ID_PCM_S16LE},
                  {1, 24, AV_CODEC_ID_PCM_S24LE}, {1, 32, AV_CODEC_ID_PCM_S32LE},
                  {3, 32, AV_CODEC_ID_PCM_F32LE}, {3, 64, AV_CODEC_ID_PCM_F64LE},
                  {6, 8, AV_CODEC_ID_PCM_ALAW},   {7, 8, AV_CODEC_ID_PCM_MULAW}};

    for (size_t i = 0; i < DC_COUNT(codecs); i++)
        if (codecs[i].tag == format.tag && codecs[i].bits == format.bits)
            return codecs[i].codec;
    return AV_CODEC_ID_NONE;
}

/* Of a file that was joined on. */
static bool take_format(dc_demuxer *d, reader *r)
{
    dc_wav_format format = r->chunk.format;

    if (memcmp(&format, &r->first_format, sizeof format) == 0) {
        d->changed_format = (dc_pcm_format){0};
        r->block_bytes = own_block_bytes(d->track->codec);
        return true;
    }
    dc_pcm_format pcm = {pcm_codec_of(format), format.rate, format.channels};
    int block_bytes = pcm_bytes(pcm.codec, pcm.channels);
    bool is_pcm = pcm_codec_of(r->first_format) == d->track->codec->codec_id;
    if (!is_pcm || !pcm.rate || !dc_in_range(block_bytes, 1, PACKET_BYTES))
        return dc_fail(&r->flaw, DC_UNSUPPORTED,
                       "at byte %" PRId64 " it goes on in another format, and not both are PCM",
                       r->chunk.start);
    d->changed_format = pcm;
    r->block_bytes = block_bytes;
    return true;
}

static void note_cut(dc_demuxer *d, reader *r)
{
    int64_t size = d->track->source->size;
    dc_fail_at(&r->flaw, size,
               "the file is cut: it ends at byte %" PRId64 ", inside a file that was joined on", size);
}

static bool next_chunk(dc_demuxer *d, reader *r)
{
    int64_t end = r->chunk.end;

    r->view.hides_tags = false;
    dc_sequel sequel = dc_find_next_sample_chunk(&r->view, &r->chunk);
    if (sequel == DC_MORE_IS_CUT)
        note_cut(d, r);
    if (sequel == DC_MORE_SAMPLES && !r->block_bytes)
        sequel = DC_MORE_UNKNOWN;
    if (sequel == DC_MORE_UNKNOWN)
        d->surplus_at = end;
    if (sequel != DC_MORE_SAMPLES)
        return false;
    begin_chunk(r);
    return take_format(d, r);
}

static size_t whole_blocks(const reader *r, size_t bytes)
{
    return bytes - bytes % (size_t)r->block_bytes;
}

/* The next samples, of about `most` bytes or fewer; none at the end. A short last block of ADPCM decodes. */
static const uint8_t *see_samples(dc_demuxer *d, reader *r, size_t most, size_t *size)
{
    for (; !r->has_ended; r->has_ended = !next_chunk(d, r)) {
        size_t wanted = DC_MAX(whole_blocks(r, most), (size_t)r->block_bytes), got;
        const uint8_t *bytes = dc_view_at(&r->view, r->at, wanted + DC_END_MARK_BYTES, &got);

        if (r->chunk.end == INT64_MAX) {
            size_t seen = DC_MIN(got, wanted + DC_END_MARK_BYTES), end = dc_find_end_of_samples(bytes, seen);
            if (end < wanted)
                r->chunk.end = r->at + (int64_t)end;
        }
        wanted = (size_t)DC_MIN((int64_t)wanted, r->chunk.end - r->at);
        *size = DC_MIN(got, wanted);
        if (pcm_bytes(d->track->codec->codec_id, 1))
            *size = whole_blocks(r, *size);
        if (*size)
            return bytes;
        if (got < wanted) {
            note_cut(d, r);
            r->has_ended = true;
            break;
        }
    }
    *size = 0;
    return NULL;
}

/* Timestamps stay in the first file's rate. */
static void advance(const dc_demuxer *d, reader *r, int64_t bytes)
{
    AVCodecParameters *codec = d->track->codec;
    int64_t blocks = bytes / r->block_bytes;

    if (d->changed_format.rate)
        r->pts += blocks * codec->sample_rate / d->changed_format.rate;
    else
        r->pts += blocks * dc_av.av_get_audio_frame_duration2(codec, r->block_bytes);
    r->at += bytes;
}

static int read_with_ffmpeg(dc_demuxer *d, reader *r, AVPacket *packet)
{
    int code = dc_av.av_read_frame(d->context, packet);
    bool is_bounded = r->chunk.start && r->chunk.end < INT64_MAX;

    if (code == AVERROR_EOF && is_bounded && d->track->source->seekable)
        next_chunk(d, r);
    return code;
}

static int read_packet(dc_demuxer *d, AVPacket *packet)
{
    reader *r = (void *)d->state;
    size_t size;

    if (!r->view.source)
        rewind_reader(d, r);
    if (!r->block_bytes)
        return read_with_ffmpeg(d, r, packet);
    packet->data = (uint8_t *)see_samples(d, r, PACKET_BYTES, &size);
    packet->size = (int)size;
    packet->pos = r->at;
    packet->pts = packet->dts = r->pts;
    packet->stream_index = d->track->number;
    advance(d, r, (int64_t)size);
    return size ? 0 : AVERROR_EOF;
}

/* Samples of a known length are passed unseen. */
static bool seek(dc_demuxer *d, int64_t pos, int64_t pts)
{
    reader *r = (void *)d->state;

    rewind_reader(d, r);
    if (!r->block_bytes)
        return dc_av.av_seek_frame(d->context, d->track->number, pts, AVSEEK_FLAG_BACKWARD) >= 0;
    for (size_t size; see_samples(d, r, DC_VIEW_MOST - DC_END_MARK_BYTES, &size);) {
        int64_t ahead = pos >= 0 ? pos - r->at : DC_MIN(pts - r->pts, INT32_MAX) * r->block_bytes;
        int64_t left = r->chunk.end < INT64_MAX ? DC_MIN(r->chunk.end, d->track->source->size) - r->at : 0;

        if (pos < 0 && d->changed_format.rate)
            return false;
        if (ahead <= 0)
            return true;
        advance(d, r, DC_MIN(ahead, (int64_t)DC_MAX(whole_blocks(r, (size_t)left), size)));
    }
    return false;
}

/* Bare samples have no packets of their own, so FFmpeg's last is short if their length was left unknown. */
static bool excuses_loss(dc_demuxer *d)
{
    (void)d;
    return true;
}

static bool check(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const reader *r = (void *)d->state;

    (void)position;
    return dc_check_kept(&r->flaw, err);
}

const dc_container_type dc_wav = {"wav,w64,aiff,au,sox,nistsphere",
                                  DC_COUNTS_SAMPLES | DC_VAGUE_LOSSES | DC_EXACT_SEEKS,
                                  prepare,
                                  .state_bytes = sizeof(reader),
                                  .read = read_packet,
                                  .seek = seek,
                                  .excuses_loss = excuses_loss,
                                  .check = check,
                                  .stated_size = stated_size};
const dc_container_type dc_caf = {"caf", DC_COUNTS_SAMPLES | DC_NEEDS_SEEKING, prepare,
                                  .stated_size = stated_size};
