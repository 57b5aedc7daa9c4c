/* Placing every packet of an audio stream without decoding it, which is what lets a reader jump. */
#include "audio/samples.h"
#include "container/bare.h"

typedef struct {
    dc_samples *samples;
    AVCodecParserContext *parser;
    dc_decoder decoder; /* the parser's context, or the means of counting where there is no other */
    AVFrame *frame;
} counter;

static bool states_its_count(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_OPUS, AV_CODEC_ID_VORBIS, AV_CODEC_ID_FLAC);
}

static bool has_one_count(enum AVCodecID codec)
{
    return DC_IS_ONE_OF(codec, AV_CODEC_ID_AAC, AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_MP3, AV_CODEC_ID_MP2,
                        AV_CODEC_ID_AC3, AV_CODEC_ID_EAC3, AV_CODEC_ID_ALAC);
}

static bool counts_by_size(enum AVCodecID codec)
{
    return dc_codec_is_pcm(codec) && codec != AV_CODEC_ID_PCM_DVD;
}

bool dc_samples_are_predictable(const dc_samples *samples)
{
    enum AVCodecID codec = samples->track->codec->codec_id;
    return states_its_count(codec) || has_one_count(codec) || counts_by_size(codec);
}

/* With no packet, what the decoder still holds. */
static int count_decoded(counter *c, AVPacket *packet)
{
    int count = 0;
    dc_decoder_send(&c->decoder, packet, 0, false);
    while (dc_decoder_receive(&c->decoder, c->frame) == DC_GOT_FRAME)
        count += c->frame->nb_samples;
    return count;
}

static int count_by_decoding(counter *c, AVPacket *packet)
{
    AVPacket timestamps = *packet;
    int count = count_decoded(c, packet);

    packet->pts = timestamps.pts;
    packet->dts = timestamps.dts;
    packet->flags = timestamps.flags;
    return count;
}

/* Tags and stray bytes give nothing, and a flag marks ALAC's short packet. A plain MP4's packets are not
 * read: its length tells where it ends. */
static bool is_unusual(const dc_samples *s, const AVPacket *packet)
{
    enum AVCodecID codec = s->track->codec->codec_id;
    if (dc_track_has(s->track, DC_EXACT_INDEX))
        return false;
    if (dc_samples_is_tag(s, packet))
        return true;
    if (codec == AV_CODEC_ID_MP3)
        return !dc_mp3_frame_size(packet->data, (size_t)packet->size);
    return codec == AV_CODEC_ID_ALAC && packet->size > 2 && packet->data[2] & 0x10;
}

/* The parser knows only the first stream's headers, so the rest of a chain is counted by decoding. */
static void note_chain(counter *c, int64_t number)
{
    c->samples->chained_at = number;
    dc_av.av_parser_close(c->parser);
    c->parser = NULL;
}

static int count_samples(counter *c, AVPacket *packet)
{
    AVCodecParameters *codec = c->samples->track->codec;
    uint8_t *out;
    int count = 0, size;

    if (has_one_count(codec->codec_id))
        return is_unusual(c->samples, packet) ? count_by_decoding(c, packet) : c->samples->usual_count;
    if (counts_by_size(codec->codec_id))
        count = dc_av.av_get_audio_frame_duration2(codec, packet->size);
    if (c->parser) {
        c->parser->duration = 0;
        dc_av.av_parser_parse2(c->parser, c->decoder.context, &out, &size, packet->data, packet->size,
                               AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
        count = c->parser->duration;
    }
    return count > 0 ? count : count_by_decoding(c, packet);
}

static bool scan(counter *c, dc_demuxer *demuxer, AVPacket *packet, dc_error *err)
{
    dc_samples *s = c->samples;
    dc_clock clock = s->first_clock;
    int64_t reach = s->first_sample;
    bool got;

    demuxer->validates = true;
    dc_demux_set_hollow(demuxer,
                        dc_track_has(s->track, DC_EXACT_INDEX) && has_one_count(s->track->codec->codec_id));
    for (int64_t number = 0;; number++) {
        if (!dc_demux_read(demuxer, packet, &got, err))
            return false;
        if (!got)
            break;
        if (!s->chained_at && dc_samples_is_header(s, packet))
            note_chain(c, number);
        if (c->parser && number <= s->first_packet) /* Vorbis holds back its first packet only once */
            count_by_decoding(c, packet);
        int count = count_samples(c, packet);
        dc_placement place = {clock.next, reach, reach, 0};
        if (number >= s->first_packet && count)
            place = dc_samples_place(s, &clock, packet, count, &reach);
        if (!DC_PUSH(&s->places, place) ||
            !DC_PUSH(&s->packets,
                     (dc_packet_entry){packet->pos, packet->pts, packet->dts, packet->size, .key = true}))
            return dc_fail_memory(err);
    }
    dc_demux_set_hollow(demuxer, false);
    if (s->places.count && !dc_samples_are_predictable(s))
        s->places.at[s->places.count - 1].to += count_decoded(c, NULL);
    if ((int64_t)s->places.count <= s->first_packet)
        return dc_fail(err, DC_DAMAGED, "it changed while it was being read");
    return dc_samples_check_length(s, clock.next, err);
}

bool dc_samples_index(dc_samples *s, dc_error *err)
{
    enum AVCodecID codec = s->track->codec->codec_id;
    counter c = {.samples = s, .frame = s->frame};

    if (s->indexed)
        return true;
    dc_demux_close(s->cursor.demuxer);
    s->cursor.next = -1;
    if (!(s->cursor.demuxer = dc_demux_again(s->track, err)))
        return false;
    if (!dc_decoder_open(&c.decoder, s->track, 0, false, err))
        return false;
    c.parser = states_its_count(codec) ? dc_av.av_parser_init(codec) : NULL;
    if (c.parser)
        c.parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    s->indexed = scan(&c, s->cursor.demuxer, s->cursor.packet, err);
    dc_av.av_parser_close(c.parser);
    dc_decoder_close(&c.decoder);
    return s->indexed;
}
