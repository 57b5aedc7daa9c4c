#include "audio/samples.h"

#include <inttypes.h>
#include <string.h>

#include "base/bytes.h"
#include "container/peek.h"

#define BAD_HEAD_PACKETS 16 /* a recording that starts in mid-stream may need so many to find its feet */
#define VORBIS_SLACK 1024   /* FFmpeg's timestamps for it miss by up to a quarter of a long block */
#define LONGEST_VORBIS_BLOCK 8192

/* The samples that a packet says to leave out at its start, or at its end. */
static int64_t trimming(const AVPacket *packet, bool at_end)
{
    size_t size = 0;
    const uint8_t *counts = dc_av.av_packet_get_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
    return size >= 8 ? (int64_t)dc_load_le(counts + (at_end ? 4 : 0), 4) : 0;
}

/* A plain MP4 tells where its padding starts only by its length. */
static int64_t samples_to_end(const dc_samples *s, int64_t pts, int rate)
{
    const dc_clock *clock = &s->first_clock;
    bool is_stated = dc_track_has(s->track, DC_EXACT_INDEX) && s->track->duration > 0;

    if (!is_stated || pts == AV_NOPTS_VALUE)
        return INT64_MAX;
    int64_t end =
        dc_clock_read(clock, clock->anchor_pts + s->track->duration) + s->first_sample - clock->anchor;
    return dc_sample_at_rate(end - dc_clock_read(clock, pts), s->rate, rate);
}

bool dc_samples_queue(const dc_samples *s, const AVPacket *packet, dc_decoded decoded, dc_timing_queue *queue,
                      dc_error *err)
{
    dc_timing timing = {DC_NO_TIMESTAMP, decoded.count, decoded.count, decoded.rate, false, false};

    if (packet && decoded.count) {
        int64_t kept =
            DC_MIN(decoded.count - trimming(packet, true), samples_to_end(s, packet->pts, decoded.rate));
        timing.pts = packet->pts;
        timing.kept = (int32_t)DC_MAX(kept, 0);
        timing.hidden = packet->flags & AV_PKT_FLAG_DISCARD;
        /* After damage, counting would close up what is lost. */
        timing.is_only_counted = dc_track_has(s->track, DC_COUNTS_SAMPLES) && !dc_track_is_salvaged(s->track);
    }
    return DC_PUSH(queue, timing) || dc_fail_memory(err);
}

/* Some containers state their length in samples; else 0. */
static int64_t stated_length(const dc_samples *s)
{
    const dc_track *track = s->track;
    if (!dc_track_has(track, DC_STATES_SAMPLES))
        return 0;
    return dc_ratio_floor(
        dc_ratio_mul(dc_ratio_mul(dc_whole(track->duration), track->timebase), dc_whole(s->rate)));
}

/* They end without a sign if they are cut. */
bool dc_samples_check_length(const dc_samples *s, const dc_clock *clock, dc_error *err)
{
    int64_t stated = stated_length(s);
    int64_t counted = dc_sample_at_rate(clock->next, clock->rate, s->rate) - s->first_clock.anchor;

    if (!stated || counted >= stated)
        return true;
    dc_error_set(err, DC_DAMAGED, "the file is cut: it has %" PRId64 " samples and should have %" PRId64,
                 counted, stated);
    return dc_salvage(err, s->track->damage);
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

/* Whether `count` samples of the next packet make up the stated length, so that any more bytes are stray. */
static bool completes(const dc_samples *s, int count)
{
    bool is_placed = s->indexed && s->next_packet < (int64_t)s->places.count;
    int64_t start = is_placed ? s->places.at[s->next_packet].start : s->clock.next;
    int64_t stated = stated_length(s);

    return stated && start + count - s->first_clock.anchor == stated;
}

static size_t bytes_of(const dc_samples *s, int64_t rows)
{
    return (size_t)rows * (size_t)s->decoder.mixer.channels * sizeof(float);
}

/* Appends to s->rows the samples of the next packet, or if that is NULL those still in the decoder. */
static bool decode(dc_samples *s, const AVPacket *packet, bool excused, dc_decoded *decoded, dc_error *err)
{
    const dc_error *damage = &s->decoder.decoder.damage;

    if (!dc_audio_decode(&s->decoder, s->cursor.demuxer, packet, &s->rows, decoded, err))
        return false;
    if (!damage->fault)
        return true;
    excused |= decoded->clean == decoded->count && completes(s, decoded->count);
    excused |= packet && dc_samples_is_header(s, packet);
    if (excused && damage->fault == DC_DAMAGED)
        return true;
    double seconds = s->rate ? (double)s->placed.to / s->placed.rate : 0;
    *err = *damage;
    dc_at_time(err, seconds);
    dc_error_prefix(err, "its audio is damaged near %.3f s", seconds);
    /* Silence is better than what a decoder makes of the rest. */
    s->rows.size -= bytes_of(s, decoded->count - decoded->clean);
    decoded->count = decoded->clean;
    return dc_salvage(err, s->track->damage);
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
    s->first_clock =
        (dc_clock){.rate = s->rate,
                   .timebase = track->timebase,
                   .least_slack = track->codec->codec_id == AV_CODEC_ID_VORBIS ? VORBIS_SLACK : 0,
                   .never_overlaps = dc_track_has(track, DC_ROUGH_TIMESTAMPS),
                   .video = setting->video,
                   .anchor_pts = pts,
                   .anchor = s->first_sample - priming,
                   .next = s->first_sample - priming,
                   .reach = s->first_sample};
}

/* Opus's own header has the last word: some Matroska writers scale their copy by the rate before encoding. */
static int64_t stated_priming(const AVCodecParameters *codec)
{
    bool own = codec->codec_id == AV_CODEC_ID_OPUS && codec->extradata_size >= 12;
    return own ? (int64_t)dc_load_le(codec->extradata + 10, 2) : codec->initial_padding;
}

/* Decodes up to the first samples, which a short file of shorten gives only once it is drained. */
static bool decode_first(dc_samples *s, const dc_audio_setup *setting, dc_decoded *decoded, dc_error *err)
{
    const AVCodecParameters *codec = s->track->codec;
    int64_t priming = stated_priming(codec);
    AVPacket *packet = s->cursor.packet;

    for (bool got = true; got && !decoded->count; s->next_packet += got) {
        if (!dc_demux_read(s->cursor.demuxer, packet, &got, err))
            return false;
        s->is_drained = !got;
        if (!decode(s, got ? packet : NULL, s->next_packet < BAD_HEAD_PACKETS, decoded, err))
            return false;
        int64_t skipped = trimming(packet, false); /* which may only repeat the container's copy */
        if (!DC_IS_ONE_OF(skipped, 0, codec->initial_padding))
            priming = skipped;
        if (!decoded->count && codec->codec_id == AV_CODEC_ID_VORBIS) /* already left out */
            priming = 0;
    }
    if (!decoded->count) { /* beside video, a track may be declared and never filled */
        bool is_unfilled = !s->next_packet && !dc_track_is_salvaged(s->track);
        return dc_fail(err, setting->video && is_unfilled ? DC_ABSENT : DC_DAMAGED,
                       "its audio has no samples");
    }
    s->rate = decoded->rate;
    s->usual_count = decoded->count;
    s->first_packet = DC_MAX(s->next_packet - 1, 0);
    set_clock(s, packet, priming, setting);
    return true;
}

bool dc_samples_open(dc_samples *s, const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                     dc_error *err)
{
    dc_decoded decoded = {0};

    *s = (dc_samples){.track = track,
                      .shared = setting->shared,
                      .cursor = {track, &s->packets, demuxer, dc_av.av_packet_alloc(), .next = 0}};
    if (!s->cursor.packet)
        return dc_fail_memory(err);
    if (!dc_audio_decoder_open(&s->decoder, track, setting->channels, err))
        return false;
    if (!decode_first(s, setting, &decoded, err))
        return false;
    s->clock = s->first_clock;
    s->placed = (dc_placement){s->first_sample, s->first_sample, s->first_sample, 0, s->rate};
    return dc_samples_queue(s, s->is_drained ? NULL : s->cursor.packet, decoded, &s->waiting, err);
}

void dc_samples_close(dc_samples *s)
{
    dc_cursor_close(&s->cursor);
    dc_audio_decoder_close(&s->decoder);
    dc_buffer_free(&s->rows);
    free(s->waiting.at);
    if (s->shared && s->indexed)
        return;
    free(s->packets.at);
    free(s->places.at);
}

/* Lets go of the rows of the packet that was placed last. */
static void drop_rows(dc_samples *s)
{
    s->rows_at += bytes_of(s, s->placed.count);
    s->placed.count = 0;
    if (s->rows_at && s->rows_at >= s->rows.size / 2) {
        memmove(s->rows.data, s->rows.data + s->rows_at, s->rows.size -= s->rows_at);
        s->rows_at = 0;
    }
}

bool dc_samples_take(dc_samples *s, bool got, dc_error *err)
{
    const AVPacket *packet = got ? s->cursor.packet : NULL;
    dc_decoded decoded;

    if (!decode(s, packet, false, &decoded, err))
        return false;
    s->next_packet++;
    s->is_drained = !got;
    return dc_samples_queue(s, packet, decoded, &s->waiting, err);
}

/* Packets are decoded ahead for as long as the clock has doubts of the first. */
static bool step_by_clock(dc_samples *s, dc_error *err)
{
    for (bool got; !dc_clock_place(&s->clock, &s->waiting, s->is_drained, &s->placed);) {
        if (!dc_demux_read(s->cursor.demuxer, s->cursor.packet, &got, err))
            return false;
        if (!dc_samples_take(s, got, err))
            return false;
    }
    s->ended = s->is_drained && !s->waiting.count;
    return !s->ended || dc_samples_check_length(s, &s->clock, err);
}

static bool step_by_index(dc_samples *s, dc_error *err)
{
    int64_t number = s->next_packet, reach = s->placed.to;
    bool got = number < (int64_t)s->places.count,
         is_warming = number < DC_MAX(s->trusted_from, s->first_packet);
    dc_decoded decoded;

    s->rows_at = s->rows.size = 0;
    s->placed.from = reach;
    if (got && !dc_cursor_read(&s->cursor, number, err))
        return false;
    if (!decode(s, got ? s->cursor.packet : NULL, is_warming, &decoded, err))
        return false;
    s->next_packet++;
    s->ended = !got;
    if (is_warming || !decoded.count)
        return true;
    if (!got) { /* what a decoder still held follows straight on */
        s->placed = (dc_placement){reach, reach, reach + decoded.count, decoded.count, s->placed.rate};
        return true;
    }
    dc_placement place = s->places.at[number];
    if (place.rate != decoded.rate && place.to > place.from) {
        if (dc_track_is_salvaged(s->track)) /* among damage, noise can pass for a frame */
            return true;
        return dc_fail(err, DC_UNSUPPORTED,
                       "its sample rate changes unannounced, so it can be read only from the start");
    }
    place.to = DC_MIN(place.to, place.start + decoded.count);
    place.count = decoded.count;
    if (place.to > place.from)
        s->placed = place;
    return true;
}

bool dc_samples_next(dc_samples *s, dc_error *err)
{
    while (!s->ready && !s->ended) {
        drop_rows(s);
        if (!(s->indexed ? step_by_index : step_by_clock)(s, err))
            return false;
        s->ready = s->placed.to > s->placed.from;
    }
    return true;
}
