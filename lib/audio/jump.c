/* Entering an audio stream part of the way through, so that it comes out as it does in the whole. */
#include "audio/samples.h"

/* Enough for MP3's bit reservoir at the lowest rates, and for Opus to converge. */
#define WARMING_PACKETS 12
#define WARMING_SECONDS 0.5
#define JUMP_SECONDS 20 /* nearer than this, decoding on is quicker than making an index */
#define INDEXED_JUMP_SECONDS 2

/* Forgets all that was decoded, as if what came before `reach` had been heard. */
static bool resume_at(dc_samples *s, int64_t packet, int64_t reach, int rate, dc_error *err)
{
    s->next_packet = packet;
    s->placed = (dc_placement){reach, reach, reach, 0, rate};
    s->rows_at = s->rows.size = s->waiting.count = 0;
    s->ready = s->ended = s->is_drained = false;
    return dc_audio_decoder_reset(&s->decoder, err);
}

/* For a stream whose timestamps are exact. Returns false, with no error, if the seek goes wrong. */
static bool seek_directly(dc_samples *s, int64_t sample, dc_error *err)
{
    dc_demuxer *demuxer = s->cursor.demuxer;
    AVPacket *packet = s->cursor.packet;
    dc_ratio tick = dc_ratio_mul(s->track->timebase, dc_whole(s->rate));
    int64_t pts = dc_ratio_floor(dc_ratio_div(dc_whole(DC_MAX(sample - s->first_clock.anchor, 0)), tick));
    bool got;

    if (s->track->duration > 0 &&
        !s->track->container.type->seek) /* which knows of files that were joined on */
        pts = DC_MIN(pts, s->track->duration - 1);
    pts += s->first_clock.anchor_pts;
    if (!dc_demux_seek(demuxer, -1, pts, pts))
        return false;
    demuxer->validates = true; /* it may yet reach the end */
    if (!dc_demux_read(demuxer, packet, &got, err))
        return false;
    if (!got || !dc_in_range(packet->pts, AV_NOPTS_VALUE + 1, pts))
        return false;
    s->clock = s->first_clock;
    s->clock.next = s->clock.reach = dc_clock_read(&s->clock, packet->pts);
    return resume_at(s, s->first_packet, s->clock.next, s->rate, err) && dc_samples_take(s, true, err);
}

int64_t dc_samples_find(const dc_samples *s, int64_t sample)
{
    int64_t low = s->first_packet, high = (int64_t)s->places.count - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (dc_sample_at_rate(s->places.at[middle].to, s->places.at[middle].rate, s->rate) > sample)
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
    return dc_codec_is_pcm(codec) ||
           DC_IS_ONE_OF(codec, AV_CODEC_ID_FLAC, AV_CODEC_ID_WAVPACK, AV_CODEC_ID_APE, AV_CODEC_ID_TTA);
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

static double seconds_of(const dc_placement *place)
{
    return (double)place->start / place->rate;
}

/* Where decoding must begin for packet `wanted` to come out as it does in the whole. */
static int64_t warming_start(const dc_samples *s, int64_t wanted)
{
    enum AVCodecID codec = s->track->codec->codec_id;
    int64_t first = DC_MAX(wanted - WARMING_PACKETS, 0);

    /* The first never forgets its predictor, and the others split samples between packets. */
    if (DC_IS_ONE_OF(codec, AV_CODEC_ID_ADPCM_IMA_QT, AV_CODEC_ID_PCM_DVD, AV_CODEC_ID_SHORTEN))
        return 0;
    while (first > 0 &&
           seconds_of(&s->places.at[wanted]) - seconds_of(&s->places.at[first]) < WARMING_SECONDS)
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

bool dc_samples_are_far_from(const dc_samples *s, int64_t sample)
{
    double seconds = (double)(sample - dc_samples_reach(s, s->rate)) / s->rate;

    if (s->ended || !s->track->source->seekable)
        return false;
    if (s->indexed)
        return seconds > INDEXED_JUMP_SECONDS;
    return seconds > JUMP_SECONDS && (dc_samples_are_predictable(s) || has_exact_timestamps(s->track));
}

bool dc_samples_jump(dc_samples *s, int64_t sample, dc_error *err)
{
    if (!s->indexed && try_without_index(s, sample, err))
        return true;
    if (!dc_samples_index(s, err))
        return false;
    if (s->changes_rate) /* the filter for another rate may reach further back than the caller thinks */
        sample -= (int64_t)(WARMING_SECONDS * s->rate);
    int64_t wanted = dc_samples_find(s, sample), first = warming_start(s, wanted);
    if (dc_in_range(s->next_packet, first, wanted) && sample >= dc_samples_reach(s, s->rate)) {
        s->ready = false;
        return true;
    }
    s->trusted_from = wanted;
    return resume_at(s, first, s->places.at[wanted].from, s->places.at[wanted].rate, err);
}
