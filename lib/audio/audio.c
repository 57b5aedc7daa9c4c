#include "audio/audio.h"

#include <math.h>
#include <string.h>

#include "audio/edits.h"
#include "audio/samples.h"

#define BLOCK 65536           /* rows that are resampled at once, at the higher of the two rates */
#define MOST_PLAYED (1 << 24) /* packets; a few edits can repeat a great many */
#define JUMP_SECONDS 20       /* nearer than this, decoding on is quicker than making an index */

struct dc_audio {
    dc_samples samples;
    dc_audio_info info;
    size_t row_bytes;
    /* Rows at the stream's own rate, from `held_from`. */
    dc_buffer held;
    int64_t held_from;
    /* With these, `samples` and `held` are in the media's time, and only the output is edited. */
    dc_audio_edits edits;
    DC_VECTOR(dc_audio_packet) played;
};

static int64_t to_output(const dc_audio *s, int64_t sample)
{
    return dc_ratio_round(dc_ratio_of((dc_wide)sample * s->info.rate, s->info.source_rate));
}

dc_audio *dc_audio_open(const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                        dc_error *err)
{
    dc_audio *s = calloc(1, sizeof *s);
    dc_audio_setup unedited = {setting->rate, setting->channels, .zero = dc_whole(0)};

    if (!s) {
        dc_demux_close(demuxer);
        dc_error_memory(err);
        return NULL;
    }
    if (!dc_samples_open(&s->samples, track, demuxer, track->edits.count ? &unedited : setting, err)) {
        dc_audio_close(s);
        return NULL;
    }
    s->info = (dc_audio_info){.rate = setting->rate ? setting->rate : s->samples.rate,
                              .channels = s->samples.mixer.channels,
                              .codec = dc_av.avcodec_get_name(track->codec->codec_id),
                              .source_rate = s->samples.rate,
                              .source_channels = s->samples.source_channels,
                              .timebase = track->timebase};
    s->info.first = to_output(s, s->samples.first_sample);
    if (track->edits.count) {
        s->edits = (dc_audio_edits){
            &track->edits, dc_given(setting->zero) ? setting->zero : track->edits.at->start, s->samples.rate};
        s->info.first = dc_edit_piece(&s->edits, 0, s->info.rate).first;
    }
    s->row_bytes = (size_t)s->info.channels * sizeof(float);
    s->held_from = INT64_MIN;
    return s;
}

void dc_audio_close(dc_audio *audio)
{
    if (!audio)
        return;
    dc_samples_close(&audio->samples);
    dc_buffer_free(&audio->held);
    free(audio->played.at);
    free(audio);
}

const dc_audio_info *dc_audio_describe(const dc_audio *audio)
{
    return &audio->info;
}

dc_ratio dc_audio_time_of(const dc_audio *audio, dc_ratio timestamp_seconds)
{
    const dc_clock *clock = &audio->samples.first_clock;

    if (audio->edits.list)
        return dc_ratio_sub(timestamp_seconds, audio->edits.zero);
    dc_ratio since =
        dc_ratio_sub(timestamp_seconds, dc_ratio_mul(dc_whole(clock->anchor_pts), clock->timebase));
    return dc_ratio_add(since, dc_ratio_of(clock->anchor, clock->rate));
}

static int64_t held_end(const dc_audio *s)
{
    return s->held_from + (int64_t)(s->held.size / s->row_bytes);
}

/* Whether a jump there is quicker than decoding on. */
static bool is_far_ahead(const dc_samples *s, int64_t sample)
{
    if (s->ended || !s->track->source->seekable)
        return false;
    if (s->indexed)
        return sample - s->reach > (int64_t)2 * s->rate;
    return dc_samples_are_predictable(s) && sample - s->reach > (int64_t)JUMP_SECONDS * s->rate;
}

/* Forgets what is held before `from`, having first moved the decoder if it is not on its way there. */
static bool move_to(dc_audio *s, int64_t from, dc_error *err)
{
    if (from < s->held_from || is_far_ahead(&s->samples, from)) {
        if (!dc_samples_jump(&s->samples, from, err))
            return false;
        s->held.size = 0;
    }
    size_t dropped = from < held_end(s) ? (size_t)(from - s->held_from) * s->row_bytes : s->held.size;
    if (dc_in_range(dropped, 1, s->held.size))
        memmove(s->held.data, s->held.data + dropped, s->held.size -= dropped);
    s->held_from = from;
    return true;
}

/* Makes s->held run from `from` to at least `until`. */
static bool hold(dc_audio *s, int64_t from, int64_t until, dc_error *err)
{
    dc_samples *samples = &s->samples;
    const dc_placement *packet = &samples->placed;

    if (!move_to(s, from, err))
        return false;
    for (int64_t end; (end = held_end(s)) < until && !s->held.failed;) {
        if (!dc_samples_next(samples, err))
            return false;
        if (!samples->ready || packet->from > end) {
            int64_t silent = (samples->ready ? DC_MIN(packet->from, until) : until) - end;
            dc_buffer_fill(&s->held, 0, (size_t)silent * s->row_bytes);
            continue;
        }
        if (packet->to > end)
            dc_buffer_append(&s->held, samples->decoded.data + (size_t)(end - packet->start) * s->row_bytes,
                             (size_t)(packet->to - end) * s->row_bytes);
        samples->ready = false;
    }
    return dc_buffer_check(&s->held, err);
}

/* `first` counts from the piece's. */
static bool read_block(dc_audio *s, dc_resampler *resampler, dc_audio_piece piece, int64_t first,
                       int64_t count, float *rows, dc_error *err)
{
    int64_t from, until;

    if (!piece.rate) {
        memset(rows, 0, (size_t)count * s->row_bytes);
        return true;
    }
    if (piece.rate == s->info.rate) {
        if (!hold(s, piece.from + first, piece.from + first + count, err))
            return false;
        memcpy(rows, s->held.data, (size_t)count * s->row_bytes);
        return true;
    }
    if (!dc_resampler_set(resampler, piece.rate, s->info.rate, err))
        return false;
    dc_resampler_reads(resampler, first, count, &from, &until);
    if (!hold(s, piece.from + from, piece.from + until, err))
        return false;
    return dc_resample(resampler, (float *)s->held.data, s->info.channels, first, count, rows, err);
}

/* INT64_MAX until it is known. */
static int64_t end_of(const dc_audio *s)
{
    if (s->edits.list)
        return dc_edits_end(&s->edits, s->samples.ended ? s->samples.reach : INT64_MAX, s->info.rate);
    return s->samples.ended ? to_output(s, s->samples.reach) : INT64_MAX;
}

bool dc_audio_read(dc_audio *s, dc_resampler *resampler, int64_t first, int64_t count, float *rows,
                   int64_t *present, dc_error *err)
{
    dc_audio_piece piece = {0, INT64_MAX, .rate = s->info.source_rate};

    for (int64_t at = first, block; at < first + count; at += block) {
        if (s->edits.list)
            piece = dc_piece_at(&s->edits, at, s->info.rate);
        block = DC_CLAMP((int64_t)BLOCK * s->info.rate / DC_MAX(piece.rate, 1), 1, BLOCK);
        block = DC_MIN(block, DC_MIN(piece.end, first + count) - at);
        if (!read_block(s, resampler, piece, at - piece.first, block, rows + (at - first) * s->info.channels,
                        err))
            return false;
    }
    *present = DC_CLAMP(end_of(s), first, first + count) - first;
    return true;
}

bool dc_audio_check(dc_audio *audio, bool *ended, dc_error *err)
{
    dc_samples *samples = &audio->samples;

    if (!samples->ended) {
        samples->ready = false;
        if (!dc_samples_next(samples, err))
            return dc_at_time(err, (double)samples->reach / samples->rate);
    }
    *ended = samples->ended;
    return true;
}

/* Lists what one stretch plays of each packet. An empty stretch before it shows as a gap. */
static bool list_stretch(dc_audio *s, size_t number, dc_error *err)
{
    const dc_samples *samples = &s->samples;
    dc_audio_piece piece = dc_edit_piece(&s->edits, number, samples->rate);

    for (size_t i = (size_t)dc_samples_find(samples, piece.from); piece.rate && i < samples->places.count;
         i++) {
        int64_t from = dc_piece_row(piece, samples->places.at[i].from, samples->rate);
        int64_t to = dc_piece_row(piece, samples->places.at[i].to, samples->rate);
        if (from == piece.end)
            break;
        dc_ratio time = dc_ratio_add(dc_ratio_of(from, samples->rate), s->edits.zero);
        int64_t gap = s->played.count ? from - s->played.at[s->played.count - 1].to : 0;
        if (s->played.count == MOST_PLAYED)
            return dc_fail(err, DC_LIMIT, "its edit list plays more than %d packets", MOST_PLAYED);
        if (!DC_PUSH(&s->played, (dc_audio_packet){dc_ratio_round(dc_ratio_div(time, s->info.timebase)), from,
                                                   to, (double)gap / samples->rate}))
            return dc_fail_memory(err);
    }
    return true;
}

bool dc_audio_list(dc_audio *audio, size_t *count, dc_error *err)
{
    bool ok = dc_samples_index(&audio->samples, err);

    audio->played.count = 0;
    for (size_t i = 0; ok && i < audio->samples.track->edits.count; i++)
        ok = list_stretch(audio, i, err);
    *count = audio->edits.list ? audio->played.count : audio->samples.places.count;
    return ok;
}

static bool is_timed(const dc_samples *s, size_t number)
{
    return s->packets.at[number].pts != AV_NOPTS_VALUE && s->places.at[number].to > s->places.at[number].from;
}

dc_audio_packet dc_audio_packet_at(const dc_audio *audio, size_t number)
{
    if (audio->edits.list)
        return audio->played.at[number];
    const dc_samples *s = &audio->samples;
    const dc_placement *place = &s->places.at[number];
    const dc_packet_entry *entry = &s->packets.at[number];
    double tick = dc_ratio_value(s->track->timebase), late = 0;
    bool timestamped = entry->pts != AV_NOPTS_VALUE;
    double since = (double)(place->from - (timestamped ? place->start : s->first_clock.anchor)) / s->rate;

    bool follows = (int64_t)number > s->first_packet && is_timed(s, number - 1);
    if (s->first_clock.slack >= 0 && follows && is_timed(s, number))
        late = ((double)entry->pts - (double)entry[-1].pts) * tick - (double)place[-1].count / s->rate;
    return (dc_audio_packet){(int64_t)((uint64_t)(timestamped ? entry->pts : s->first_clock.anchor_pts) +
                                       (uint64_t)llrint(since / tick)),
                             place->from, place->to, dc_clock_restarts(late) ? 0 : late};
}
