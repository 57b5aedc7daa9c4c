/* Placing every packet of an audio stream without decoding it, which is what lets a reader jump. */
#include "audio/samples.h"
#include "base/bytes.h"
#include "container/frame_header.h"

typedef struct {
    dc_samples *samples;
    AVCodecParserContext *parser;
    dc_audio_decoder decoder; /* the parser's context, or the means of counting where there is no other */
    dc_decoded usual;         /* what a packet like the last gives */
    uint64_t usual_mark;
    dc_clock clock;
    dc_timing_queue waiting;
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
static bool count_by_decoding(counter *c, const AVPacket *packet, dc_decoded *decoded, dc_error *err)
{
    return dc_audio_decode(&c->decoder, c->samples->cursor.demuxer, packet, NULL, decoded, err);
}

/* What a packet's header says of its rate and length, in no particular form; 0 if it says nothing. */
static uint64_t mark_of(enum AVCodecID codec, const AVPacket *packet)
{
    dc_frame_header header = dc_frame_header_of(codec, packet->data, (size_t)packet->size);

    if (header.size)
        return (uint64_t)header.rate << 32 | (uint64_t)header.samples << 8 | (uint64_t)header.variant;
    if (packet->size < 8)
        return 0;
    if (codec == AV_CODEC_ID_AAC_LATM) /* now and then it repeats its configuration */
        return packet->data[3] & 0x80 ? 0 : 1 + (dc_load_be(packet->data + 3, 4) >> 3);
    return codec == AV_CODEC_ID_FLAC ? 1 + (packet->data[2] & 15) : 0;
}

/* Stray bytes give nothing, and a flag marks ALAC's short packet. */
static bool is_unusual(enum AVCodecID codec, const AVPacket *packet)
{
    if (codec == AV_CODEC_ID_MP3)
        return !mark_of(codec, packet);
    return codec == AV_CODEC_ID_ALAC && packet->size > 2 && packet->data[2] & 0x10;
}

/* Nothing but the decoder learns new headers, so from here on packets are counted by decoding. */
static bool starts_chain(const dc_samples *s, const AVPacket *packet)
{
    return dc_samples_is_header(s, packet) ||
           dc_av.av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
}

static int count_by_size(const counter *c, const AVPacket *packet, int *rate)
{
    dc_pcm_format changed = c->samples->cursor.demuxer->changed_format;

    *rate = changed.rate ? changed.rate : c->samples->rate;
    if (changed.rate)
        return packet->size / changed.channels / (dc_av.av_get_exact_bits_per_sample(changed.codec) / 8);
    return dc_av.av_get_audio_frame_duration2(c->samples->track->codec, packet->size);
}

static int count_by_parsing(counter *c, const AVPacket *packet)
{
    uint8_t *out;
    int size;

    c->parser->duration = 0;
    dc_av.av_parser_parse2(c->parser, c->decoder.decoder.context, &out, &size, packet->data, packet->size,
                           AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    return c->parser->duration;
}

/* The first packet of each new kind is decoded, and stands for those like it. */
static bool count_samples(counter *c, const AVPacket *packet, dc_decoded *decoded, dc_error *err)
{
    enum AVCodecID codec = c->samples->track->codec->codec_id;

    *decoded = c->usual;
    if (c->samples->cursor.demuxer->hollow)
        return true;
    if (c->samples->chained_at || is_unusual(codec, packet))
        return count_by_decoding(c, packet, decoded, err);
    uint64_t mark = mark_of(codec, packet);
    if (mark && mark != c->usual_mark) {
        if (!count_by_decoding(c, packet, decoded, err))
            return false;
        c->usual = decoded->count ? *decoded : c->usual;
        c->usual_mark = decoded->count ? mark : c->usual_mark;
        return true;
    }
    if (counts_by_size(codec))
        decoded->count = count_by_size(c, packet, &decoded->rate);
    else if (!has_one_count(codec))
        decoded->count = c->parser ? count_by_parsing(c, packet) : 0;
    return decoded->count > 0 || count_by_decoding(c, packet, decoded, err);
}

static bool place_waiting(counter *c, bool has_ended, dc_error *err)
{
    dc_samples *s = c->samples;

    for (dc_placement place; dc_clock_place(&c->clock, &c->waiting, has_ended, &place);) {
        s->changes_rate |= place.rate != s->rate;
        if (!DC_PUSH(&s->places, place))
            return dc_fail_memory(err);
    }
    return true;
}

static bool add_packet(counter *c, const AVPacket *packet, dc_error *err)
{
    dc_samples *s = c->samples;
    int64_t number = (int64_t)s->packets.count;
    dc_decoded decoded;

    /* Vorbis holds back its first packet only once. */
    if (c->parser && number <= s->first_packet && !count_by_decoding(c, packet, &decoded, err))
        return false;
    if (!count_samples(c, packet, &decoded, err))
        return false;
    decoded.count = number < s->first_packet ? 0 : decoded.count;
    if (!DC_PUSH(&s->packets,
                 (dc_packet_entry){packet->pos, packet->pts, packet->dts, packet->size, .key = true}))
        return dc_fail_memory(err);
    return dc_samples_queue(s, packet, decoded, &c->waiting, err) && place_waiting(c, false, err);
}

static bool finish(counter *c, dc_error *err)
{
    dc_samples *s = c->samples;
    dc_decoded held = {0};

    if (!place_waiting(c, true, err))
        return false;
    if ((int64_t)s->places.count <= s->first_packet)
        return dc_fail(err, DC_DAMAGED, "it changed while it was being read");
    if (!dc_samples_are_predictable(s) && !count_by_decoding(c, NULL, &held, err))
        return false;
    s->places.at[s->places.count - 1].to += held.count;
    c->clock.next += held.count;
    return dc_samples_check_length(s, &c->clock, err);
}

/* A plain MP4's packets are not read, unless they turn out to bring new headers. */
static bool scan(counter *c, bool hollow, dc_error *err)
{
    dc_samples *s = c->samples;
    AVPacket *packet = s->cursor.packet;

    dc_demux_close(s->cursor.demuxer);
    dc_demuxer *demuxer = s->cursor.demuxer = dc_demux_again(s->track, err);
    if (!demuxer)
        return false;
    demuxer->validates = true;
    dc_demux_set_hollow(demuxer, hollow);
    s->chained_at = 0;
    s->packets.count = s->places.count = c->waiting.count = 0;
    c->clock = s->first_clock;
    for (bool got; dc_demux_read(demuxer, packet, &got, err);) {
        if (!got) {
            dc_demux_set_hollow(demuxer, false);
            return finish(c, err);
        }
        if (!s->chained_at && starts_chain(s, packet))
            s->chained_at = (int64_t)s->packets.count;
        if (s->chained_at && hollow)
            return scan(c, false, err);
        if (!add_packet(c, packet, err))
            break;
    }
    return false;
}

static bool make_index(dc_samples *s, dc_error *err)
{
    enum AVCodecID codec = s->track->codec->codec_id;
    counter c = {.samples = s, .usual = {s->usual_count, s->rate, s->usual_count}};

    c.parser = states_its_count(codec) ? dc_av.av_parser_init(codec) : NULL;
    if (c.parser)
        c.parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    if (dc_audio_decoder_open(&c.decoder, s->track, 0, err))
        s->indexed = scan(&c, dc_track_has(s->track, DC_EXACT_INDEX) && has_one_count(codec), err);
    dc_av.av_parser_close(c.parser);
    dc_audio_decoder_close(&c.decoder);
    free(c.waiting.at);
    return s->indexed;
}

struct dc_audio_index {
    bool changes_rate;
    int64_t chained_at;
    dc_packet_list packets;
    dc_placements places;
};

static bool share_index(dc_samples *s, dc_error *err)
{
    struct dc_audio_index *index = s->shared->index;

    if (index) {
        s->changes_rate = index->changes_rate;
        s->chained_at = index->chained_at;
        s->packets = index->packets;
        s->places = index->places;
        return s->indexed = true;
    }
    if (!(index = dc_alloc(sizeof *index, err)) || !make_index(s, err)) {
        free(index);
        return false;
    }
    *index = (struct dc_audio_index){s->changes_rate, s->chained_at, s->packets, s->places};
    s->shared->index = index;
    return true;
}

bool dc_samples_index(dc_samples *s, dc_error *err)
{
    if (s->indexed)
        return true;
    s->cursor.next = s->next_packet = -1;
    if (!s->shared)
        return make_index(s, err);
    pthread_mutex_lock(&s->shared->lock);
    bool ok = share_index(s, err);
    pthread_mutex_unlock(&s->shared->lock);
    return ok;
}

void dc_shared_audio_free(dc_shared_audio *shared)
{
    if (!shared->index)
        return;
    free(shared->index->packets.at);
    free(shared->index->places.at);
    free(shared->index);
}
