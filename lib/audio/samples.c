#include "audio/samples.h"

#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "container/peek.h"

#define BAD_HEAD_PACKETS 16 /* a recording that starts in mid-stream may need so many to find its feet */
/* Enough for MP3's bit reservoir at the lowest rates, and for Opus to converge. */
#define WARMING_PACKETS 12
#define WARMING_SECONDS 0.5
#define VORBIS_SLACK 1024 /* FFmpeg's timestamps for it miss by up to a quarter of a long block */
#define LONGEST_VORBIS_BLOCK 8192
#define MP3_PADDING 1200 /* samples that an encoder adds at the end, at most */
#define MOST_RATE (1 << 22)

/* The samples that a packet says to leave out at its start, or at its end. */
static int64_t trimming(const AVPacket *packet, bool at_end)
{
    size_t size = 0;
    const uint8_t *counts = dc_av.av_packet_get_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
    return size >= 8 ? (int64_t)dc_load_le(counts + (at_end ? 4 : 0), 4) : 0;
}

static int64_t slack_of(const dc_samples *s)
{
    int64_t slack = (int64_t)(DC_AUDIO_SLACK * s->rate);
    return s->track->codec->codec_id == AV_CODEC_ID_VORBIS ? DC_MAX(slack, VORBIS_SLACK) : slack;
}

dc_placement dc_samples_place(const dc_samples *s, dc_clock *clock, const AVPacket *packet, int count,
                              int64_t *reach)
{
    const dc_track *track = s->track;
    int64_t kept = count - trimming(packet, true);

    /* An edit list's hidden packets lie at the start, as priming, or between edits, out of time. */
    if (packet->flags & AV_PKT_FLAG_DISCARD && *reach > s->first_sample)
        return (dc_placement){*reach, *reach, *reach, count};
    if (clock->slack < 0 && dc_track_is_salvaged(track)) /* counting would close up what is lost */
        clock->slack = slack_of(s);
    int64_t start = dc_clock_place(clock, packet->pts, count);
    if (dc_track_has(track, DC_EXACT_INDEX) && track->duration > 0 &&
        packet->pts != AV_NOPTS_VALUE) { /* no other end */
        int64_t end = dc_clock_read(&s->first_clock, s->first_clock.anchor_pts + track->duration) +
                      s->first_sample - s->first_clock.anchor;
        kept = DC_MIN(kept, end - dc_clock_read(&s->first_clock, packet->pts));
    }
    int64_t from = DC_MAX(start, *reach);
    if (start + kept <= from)
        return (dc_placement){start, *reach, *reach, count};
    *reach = start + kept;
    return (dc_placement){start, from, *reach, count};
}

/* FLAC and MP3 can state their length in samples; else 0. */
static int64_t stated_length(const dc_samples *s)
{
    const dc_track *track = s->track;
    if (!dc_track_has(track, DC_STATES_SAMPLES))
        return 0;
    return dc_ratio_floor(
        dc_ratio_mul(dc_ratio_mul(dc_whole(track->duration), track->timebase), dc_whole(s->rate)));
}

/* They end without a sign if they are cut. */
bool dc_samples_check_length(const dc_samples *s, int64_t counted, dc_error *err)
{
    const dc_track *track = s->track;
    int64_t stated = stated_length(s);
    if (!stated)
        return true;
    counted -= s->first_clock.anchor;
    /* Some count the header's frame. */
    if (counted + (track->container.type == &dc_mp3 ? s->usual_count : 0) >= stated)
        return true;
    dc_error_set(err, DC_DAMAGED, "the file is cut: it has %" PRId64 " samples and should have %" PRId64,
                 counted, stated);
    return dc_salvage(err, track->damage);
}

/* MP3 and ADTS have no framing around them, so a tag after the first arrives as a packet. */
bool dc_samples_is_tag(const dc_samples *s, const AVPacket *packet)
{
    static const char *const marks[] = {"APETAGEX", "LYRICSBEGIN", "TAG", "ID3"};
    if (!dc_track_has(s->track, DC_TAGS_IN_PACKETS))
        return false;
    for (size_t i = 0; i < DC_COUNT(marks); i++)
        if (memmem(packet->data, (size_t)DC_MIN(packet->size, 16), marks[i], strlen(marks[i])))
            return true;
    return false;
}

/* Where Ogg streams are chained, the headers of each after the first arrive as packets. */
bool dc_samples_is_header(const dc_samples *s, const AVPacket *packet)
{
    if (s->track->container.type != &dc_ogg || packet->size < 8)
        return false;
    if (memcmp(packet->data + 1, "vorbis", 6) == 0)
        return true;
    return memcmp(packet->data, "OpusHead", 8) == 0 || memcmp(packet->data, "OpusTags", 8) == 0;
}

static bool take_frame(dc_samples *s, dc_error *err)
{
    const AVFrame *frame = s->frame;
    if (!dc_in_range(frame->sample_rate, 1, MOST_RATE) || frame->ch_layout.nb_channels <= 0) {
        dc_error_set(err, DC_DAMAGED, "its sound has an impossible sample rate or no channels");
        return dc_salvage(err, s->track->damage);
    }
    if (!DC_IS_ONE_OF(s->rate, 0, frame->sample_rate)) {
        if (dc_track_is_salvaged(s->track)) /* among damage, noise can pass for a frame */
            return true;
        return dc_fail(err, DC_UNSUPPORTED, "its sample rate changes from %d to %d at %.3f s", s->rate,
                       frame->sample_rate, (double)s->reach / s->rate);
    }
    if (!s->rate)
        s->source_channels = frame->ch_layout.nb_channels;
    s->rate = frame->sample_rate;
    return dc_mix(&s->mixer, frame, &s->decoded, err);
}

/* Whether `count` samples of this packet make up the stated length, so that any more bytes are stray. */
static bool completes(const dc_samples *s, int64_t number, int count)
{
    int64_t start =
        s->indexed && number < (int64_t)s->places.count ? s->places.at[number].start : s->clock.next;
    int64_t stated = s->first_clock.rate ? stated_length(s) : 0;
    int64_t padding = start + count - s->first_sample - stated;

    if (!stated)
        return false;
    bool may_be_trimmed = DC_AV_MAY_TRIM_MP3_LENGTH && s->track->container.type == &dc_mp3;
    if (may_be_trimmed && dc_in_range(padding, 0, MP3_PADDING - 1))
        return true;
    return start + count - s->first_clock.anchor == stated;
}

/* Leaves the samples of `packet`, or if that is NULL those still in the decoder, in s->decoded. */
static bool decode(dc_samples *s, AVPacket *packet, int64_t number, bool excused, int *count, dc_error *err)
{
    int64_t pts = packet ? packet->pts : 0;
    int flags = packet ? packet->flags : 0;
    int clean = 0; /* samples that came before any complaint */

    dc_buffer_clear(&s->decoded);
    dc_decoder_send(&s->decoder, packet, number, false);
    for (*count = 0; dc_decoder_receive(&s->decoder, s->frame) == DC_GOT_FRAME;) {
        if (!take_frame(s, err))
            return false;
        *count = (int)(s->decoded.size / sizeof(float)) / DC_MAX(s->mixer.channels, 1);
        clean = s->decoder.damage.fault ? clean : *count;
    }
    if (packet) {
        packet->pts = pts;
        packet->flags = flags;
    }
    if (!s->decoder.damage.fault)
        return true;
    excused |= clean == *count && completes(s, number, clean);
    if (packet)
        excused |= dc_samples_is_tag(s, packet) || dc_samples_is_header(s, packet);
    if (s->decoder.damage.fault != DC_DAMAGED || !excused) {
        double seconds = s->rate ? (double)s->reach / s->rate : 0;
        *err = s->decoder.damage;
        dc_at_time(err, seconds);
        dc_error_prefix(err, "its sound is damaged near %.3f s", seconds);
        if (!dc_salvage(err, s->track->damage))
            return false;
        *count = clean; /* silence is better than what a decoder makes of the rest */
    }
    s->decoder.damage.fault = DC_OK;
    return true;
}

/* An Ogg page lists its packets' sizes in pieces of at most 255. */
static bool has_empty_packets(dc_source *source, int64_t page)
{
    uint8_t count, pieces[256] = {0};

    if (!dc_peek(source, page + 26, &count, 1))
        return false;
    if (!dc_peek(source, page + 27, pieces + 1, count))
        return false;
    for (int i = 1; i <= count; i++)
        if (!pieces[i] && pieces[i - 1] != 255)
            return true;
    return false;
}

/* Matroska rounds the priming to a whole tick, halves up, before it takes it from the timestamps. */
static void set_clock(dc_samples *s, const AVPacket *packet, int64_t priming, const dc_audio_setup *setting)
{
    const dc_track *track = s->track;
    dc_ratio tick = dc_ratio_mul(track->timebase, dc_whole(s->rate)),
             lead = dc_ratio_div(dc_whole(priming), tick);
    int64_t pts = packet->pts == AV_NOPTS_VALUE ? 0 : packet->pts;

    if (dc_ratio_compare(tick, dc_whole(1)) > 0)
        lead = dc_whole(dc_ratio_floor(dc_ratio_add(lead, (dc_ratio){1, 2})));
    /* FFmpeg counts back from a page's end, and gives even empty packets a length. */
    if (track->container.type == &dc_ogg && track->codec->codec_id == AV_CODEC_ID_VORBIS &&
        pts < -LONGEST_VORBIS_BLOCK && has_empty_packets(track->source, packet->pos))
        pts = 0;
    if (dc_given(setting->zero)) {
        dc_ratio first =
            dc_ratio_sub(dc_ratio_add(dc_whole(pts), lead), dc_ratio_div(setting->zero, track->timebase));
        s->first_sample =
            DC_CLAMP(dc_ratio_round(dc_ratio_mul(first, tick)), -((int64_t)1 << 52), (int64_t)1 << 52);
    }
    s->first_clock = (dc_clock){.rate = s->rate,
                                .timebase = track->timebase,
                                .slack = dc_track_has(track, DC_COUNTS_SAMPLES) ? -1 : slack_of(s),
                                .video = setting->video,
                                .anchor_pts = pts,
                                .anchor = s->first_sample - priming,
                                .next = s->first_sample - priming};
}

/* Opus's own header has the last word: some Matroska writers scale their copy by the rate before encoding. */
static int64_t stated_priming(const AVCodecParameters *codec)
{
    bool own = codec->codec_id == AV_CODEC_ID_OPUS && codec->extradata_size >= 12;
    return own ? (int64_t)dc_load_le(codec->extradata + 10, 2) : codec->initial_padding;
}

bool dc_samples_open(dc_samples *s, const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                     dc_error *err)
{
    int64_t priming = stated_priming(track->codec);

    *s = (dc_samples){.track = track,
                      .cursor = {track, &s->packets, demuxer, dc_av.av_packet_alloc(), .next = 0},
                      .frame = dc_av.av_frame_alloc(),
                      .mixer.channels = setting->channels};
    AVPacket *packet = s->cursor.packet;
    if (!packet || !s->frame)
        return dc_fail_memory(err);
    if (!dc_decoder_open(&s->decoder, track, 0, false, err))
        return false;
    for (bool got; !s->usual_count; s->next_packet++) {
        if (!dc_demux_read(demuxer, packet, &got, err))
            return false;
        if (!got) { /* beside video, a track may be declared and never filled */
            bool is_unfilled = !s->next_packet && !dc_track_is_salvaged(track);
            return dc_fail(err, setting->video && is_unfilled ? DC_ABSENT : DC_DAMAGED,
                           "its sound has no samples");
        }
        if (!decode(s, packet, s->next_packet, s->next_packet < BAD_HEAD_PACKETS, &s->usual_count, err))
            return false;
        int64_t skipped = trimming(packet, false); /* which may only repeat the container's copy */
        if (!DC_IS_ONE_OF(skipped, 0, track->codec->initial_padding))
            priming = skipped;
        if (!s->usual_count && track->codec->codec_id == AV_CODEC_ID_VORBIS) /* already left out */
            priming = 0;
    }
    s->first_packet = s->next_packet - 1;
    set_clock(s, packet, priming, setting);
    s->clock = s->first_clock;
    s->reach = s->first_sample;
    s->placed = dc_samples_place(s, &s->clock, packet, s->usual_count, &s->reach);
    s->ready = true;
    return true;
}

void dc_samples_close(dc_samples *s)
{
    dc_cursor_close(&s->cursor);
    dc_decoder_close(&s->decoder);
    dc_av.av_frame_free(&s->frame);
    dc_mixer_free(&s->mixer);
    dc_buffer_free(&s->decoded);
    free(s->packets.at);
    free(s->places.at);
}

static bool read_next(dc_samples *s, bool *got, dc_error *err)
{
    if (!s->indexed)
        return dc_demux_read(s->cursor.demuxer, s->cursor.packet, got, err);
    *got = s->next_packet < (int64_t)s->places.count;
    return *got ? dc_cursor_read(&s->cursor, s->next_packet, err) : true;
}

bool dc_samples_next(dc_samples *s, dc_error *err)
{
    AVPacket *packet = s->cursor.packet;
    bool got;
    int count;

    while (!s->ready && !s->ended) {
        int64_t number = s->next_packet;
        bool warming = number < DC_MAX(s->trusted_from, s->first_packet);
        if (!read_next(s, &got, err))
            return false;
        if (!decode(s, got ? packet : NULL, number, warming, &count, err))
            return false;
        s->next_packet++;
        s->ended = !got;
        if (!got && !s->indexed && !dc_samples_check_length(s, s->clock.next, err))
            return false;
        if (warming || !count)
            continue;
        if (!got) { /* what a decoder still held follows straight on */
            s->placed = (dc_placement){s->reach, s->reach, s->reach + count, count};
        } else if (s->indexed) {
            s->placed = s->places.at[number];
            s->placed.to = DC_MIN(s->placed.to, s->placed.start + count);
        } else {
            s->placed = dc_samples_place(s, &s->clock, packet, count, &s->reach);
        }
        s->reach = DC_MAX(s->reach, s->placed.to);
        s->ready = s->placed.to > s->placed.from;
    }
    return true;
}

/* A fresh decoder, since some keep noise generators and overlap through a flush. */
static bool resume_at(dc_samples *s, int64_t packet, int64_t trusted_from, int64_t reach, dc_error *err)
{
    s->next_packet = packet;
    s->trusted_from = trusted_from;
    s->reach = reach;
    s->ready = s->ended = false;
    dc_decoder_close(&s->decoder);
    return dc_decoder_open(&s->decoder, s->track, 0, false, err);
}

/* For a stream whose timestamps are exact. Returns false, with no error, if the seek goes wrong. */
static bool seek_directly(dc_samples *s, int64_t sample, dc_error *err)
{
    dc_demuxer *demuxer = s->cursor.demuxer;
    AVPacket *packet = s->cursor.packet;
    dc_ratio tick = dc_ratio_mul(s->track->timebase, dc_whole(s->rate));
    int64_t pts = dc_ratio_floor(dc_ratio_div(dc_whole(DC_MAX(sample - s->first_clock.anchor, 0)), tick));
    bool got;
    int count;

    pts = s->first_clock.anchor_pts + (s->track->duration > 0 ? DC_MIN(pts, s->track->duration - 1) : pts);
    if (!dc_demux_seek(demuxer, -1, pts, pts))
        return false;
    demuxer->validates = true; /* it may yet reach the end */
    if (!dc_demux_read(demuxer, packet, &got, err))
        return false;
    if (!got || !dc_in_range(packet->pts, AV_NOPTS_VALUE + 1, pts))
        return false;
    s->clock.next = dc_clock_read(&s->first_clock, packet->pts);
    if (!resume_at(s, s->first_packet + 1, 0, s->clock.next, err))
        return false;
    if (!decode(s, packet, 0, false, &count, err))
        return false;
    s->placed = dc_samples_place(s, &s->clock, packet, count, &s->reach);
    s->ready = true;
    return true;
}

int64_t dc_samples_find(const dc_samples *s, int64_t sample)
{
    int64_t low = s->first_packet, high = (int64_t)s->places.count - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (s->places.at[middle].to > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* These need no warming either. */
static bool has_exact_timestamps(const dc_track *track)
{
    enum AVCodecID codec = track->codec->codec_id;
    if (!dc_track_has(track, DC_EXACT_SEEKS))
        return false;
    return codec == AV_CODEC_ID_FLAC || dc_codec_is_pcm(codec);
}

/* An MP4's table can prove its timestamps exact: a packet's length apart, with no edit after the start. */
static bool is_steady_aac(const dc_samples *s)
{
    if (!dc_track_has(s->track, DC_EXACT_INDEX) || s->track->codec->codec_id != AV_CODEC_ID_AAC)
        return false;
    AVStream *stream = s->cursor.demuxer->context->streams[s->track->number];
    dc_ratio step = dc_ratio_div(dc_ratio_of(s->usual_count, s->rate), s->track->timebase);
    int count = dc_av.avformat_index_get_entries_count(stream);
    uint64_t expected = 0;

    if (step.den != 1)
        return false;
    for (int i = 0; i < count; i++) {
        const AVIndexEntry *entry = dc_av.avformat_index_get_entry(stream, i);
        if (i && (uint64_t)entry->timestamp != expected)
            return false;
        if (i >= WARMING_PACKETS && entry->flags & AVINDEX_DISCARD_FRAME)
            return false;
        expected = (uint64_t)entry->timestamp + (uint64_t)step.num;
    }
    return count > 0;
}

/* Where decoding must begin for packet `wanted` to come out as it does in the whole. */
static int64_t warming_start(const dc_samples *s, int64_t wanted)
{
    enum AVCodecID codec = s->track->codec->codec_id;
    int64_t first = DC_MAX(wanted - WARMING_PACKETS, 0);

    /* One never forgets its predictor, and the other splits samples between packets. */
    if (DC_IS_ONE_OF(codec, AV_CODEC_ID_ADPCM_IMA_QT, AV_CODEC_ID_PCM_DVD))
        return 0;
    while (first > 0 &&
           (double)(s->places.at[wanted].start - s->places.at[first].start) < WARMING_SECONDS * s->rate)
        first--;
    return s->chained_at ? DC_MIN(first, s->chained_at) : first;
}

static bool try_without_index(dc_samples *s, int64_t sample, dc_error *err)
{
    int64_t warming = DC_MAX((int64_t)(WARMING_SECONDS * s->rate), (int64_t)WARMING_PACKETS * s->usual_count);

    if (has_exact_timestamps(s->track))
        return seek_directly(s, sample, err);
    if (sample <= s->first_sample + 2 * warming || !is_steady_aac(s))
        return false;
    return seek_directly(s, sample - warming, err);
}

bool dc_samples_jump(dc_samples *s, int64_t sample, dc_error *err)
{
    if (!s->indexed && try_without_index(s, sample, err))
        return true;
    bool going_on = s->indexed && sample >= s->reach;
    if (!dc_samples_index(s, err))
        return false;
    int64_t wanted = dc_samples_find(s, sample), first = warming_start(s, wanted);
    if (going_on && first <= s->next_packet)
        return true;
    return resume_at(s, first, wanted, s->places.at[wanted].from, err);
}
