#include "audio/audio.h"

#include <math.h>
#include <string.h>

#include "audio/edits.h"
#include "audio/samples.h"

#define BLOCK 65536           /* rows that are resampled at once, at the higher of the two rates */
#define MOST_PLAYED (1 << 24) /* packets; a few edits can repeat a great many */
#define MOST_PLAYED_RATE (1 << 30)
#define LONG_AGO (-((int64_t)1 << 60))

struct dc_audio {
    dc_samples samples;
    dc_audio_info info;
    size_t row_bytes;
    bool has_told_surplus;
    /* A run is a stretch of the stream at one rate. Each is resampled by itself, as if silence lay around it.
     */
    int run_rate;
    int64_t run_from; /* its first sample, or LONG_AGO if that has not been seen */
    dc_buffer held;   /* rows of it, from `held_from` */
    int64_t held_from;
    /* With these, `samples` and `held` are in the media's time, and only the output is edited. */
    dc_audio_edits edits;
    DC_VECTOR(dc_audio_packet) played;
};

dc_audio *dc_audio_open(const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                        dc_error *err)
{
    dc_audio *s = calloc(1, sizeof *s);
    dc_audio_setup unedited = {setting->rate, setting->channels, .zero = dc_whole(0),
                               .shared = setting->shared};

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
                              .channels = s->samples.decoder.mixer.channels,
                              .stream = track->number,
                              .codec = dc_av.avcodec_get_name(track->codec->codec_id),
                              .source_rate = s->samples.rate,
                              .source_channels = s->samples.decoder.source_channels,
                              .timebase = track->timebase};
    s->info.first = dc_sample_at_rate(s->samples.first_sample, s->samples.rate, s->info.rate);
    if (track->edits.count) {
        s->edits = (dc_audio_edits){
            &track->edits, dc_given(setting->zero) ? setting->zero : track->edits.at->start, s->samples.rate};
        s->info.first = dc_edit_piece(&s->edits, 0, s->info.rate).first;
    }
    s->row_bytes = (size_t)s->info.channels * sizeof(float);
    s->run_rate = s->samples.rate;
    s->run_from = s->held_from = LONG_AGO;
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

/* Forgets what is held before `from`, having first moved the decoder if it is not on its way there. */
static bool move_to(dc_audio *s, int64_t from, bool is_before_run, dc_error *err)
{
    int64_t sample = dc_sample_at_rate(from, s->run_rate, s->samples.rate);

    if (is_before_run || from < s->held_from || dc_samples_are_far_from(&s->samples, sample)) {
        if (!dc_samples_jump(&s->samples, sample, err))
            return false;
        s->held.size = 0;
        s->run_from = s->held_from = LONG_AGO;
    }
    size_t dropped = from < held_end(s) ? (size_t)(from - s->held_from) * s->row_bytes : s->held.size;
    if (dropped)
        memmove(s->held.data, s->held.data + dropped, s->held.size -= dropped);
    s->held_from = from;
    return true;
}

static bool is_run_over(const dc_audio *s)
{
    return s->samples.ready && s->samples.placed.rate != s->run_rate;
}

/* Makes s->held run to at least `until`. */
static bool hold(dc_audio *s, int64_t until, dc_error *err)
{
    dc_samples *samples = &s->samples;
    const dc_placement *packet = &samples->placed;

    for (int64_t end; (end = held_end(s)) < until && !s->held.failed;) {
        if (!dc_samples_next(samples, err))
            return false;
        int64_t next = samples->ready && !is_run_over(s) ? packet->from : until;
        if (next > end) {
            dc_buffer_fill(&s->held, 0, (size_t)(DC_MIN(next, until) - end) * s->row_bytes);
            continue;
        }
        const uint8_t *rows = samples->rows.data + samples->rows_at;
        if (packet->to > end)
            dc_buffer_append(&s->held, rows + (size_t)(end - packet->start) * s->row_bytes,
                             (size_t)(packet->to - end) * s->row_bytes);
        samples->ready = false;
    }
    return dc_buffer_check(&s->held, err);
}

/* The same piece, in the samples of a run that has another rate than the first. */
static dc_audio_piece piece_for(const dc_audio *s, dc_audio_piece piece, int rate)
{
    piece.from = dc_sample_at_rate(piece.from, s->samples.rate, rate);
    piece.rate = (int)DC_CLAMP(dc_sample_at_rate(piece.rate, s->samples.rate, rate), 1, MOST_PLAYED_RATE);
    return piece;
}

/* The row, counted from the piece's first, at which it plays a sample of that rate. */
static int64_t row_of(const dc_audio *s, dc_audio_piece piece, int64_t sample, int rate)
{
    piece = piece_for(s, piece, rate);
    return dc_sample_at_rate(sample - piece.from, piece.rate, s->info.rate);
}

static void begin_next_run(dc_audio *s)
{
    s->run_rate = s->samples.placed.rate;
    s->run_from = s->samples.placed.from;
    s->held_from = LONG_AGO;
    s->held.size = 0;
}

/* Gives *count rows or fewer, and none if it only moves on to the next run. `first` counts from the piece's.
 */
static bool read_block(dc_audio *s, dc_resampler *resampler, dc_audio_piece piece, int64_t first,
                       int64_t *count, float *rows, dc_error *err)
{
    const dc_placement *next = &s->samples.placed;
    dc_audio_piece run = piece_for(s, piece, s->run_rate);
    bool resamples = run.rate != s->info.rate;

    *count = DC_CLAMP((int64_t)BLOCK * s->info.rate / run.rate, 1, DC_MIN(*count, BLOCK));
    int64_t from = first, until = first + *count;
    if (resamples) {
        if (!dc_resampler_set(resampler, run.rate, s->info.rate, err))
            return false;
        dc_resampler_reads(resampler, first, *count, &from, &until);
    }
    bool is_before_run = s->run_from != LONG_AGO && first < row_of(s, piece, s->run_from, s->run_rate);
    if (!move_to(s, run.from + from, is_before_run, err) || !hold(s, run.from + until, err))
        return false;
    if (is_run_over(s))
        *count = DC_CLAMP(row_of(s, piece, next->from, next->rate) - first, 0, *count);
    if (!*count)
        begin_next_run(s);
    else if (resamples)
        return dc_resample(resampler, (float *)s->held.data, s->info.channels, first, *count, rows, err);
    else
        memcpy(rows, s->held.data, (size_t)*count * s->row_bytes);
    return true;
}

/* INT64_MAX until it is known. */
static int64_t end_of(const dc_audio *s)
{
    const dc_samples *samples = &s->samples;

    if (s->edits.list)
        return dc_edits_end(&s->edits, samples->ended ? dc_samples_reach(samples, samples->rate) : INT64_MAX,
                            s->info.rate);
    return samples->ended ? dc_samples_reach(samples, s->info.rate) : INT64_MAX;
}

bool dc_audio_read(dc_audio *s, dc_resampler *resampler, int64_t first, int64_t count, float *rows,
                   int64_t *present, dc_error *err)
{
    dc_audio_piece piece = {0, INT64_MAX, .rate = s->info.source_rate};

    for (int64_t at = first, block; at < first + count; at += block) {
        float *into = rows + (at - first) * s->info.channels;

        if (s->edits.list)
            piece = dc_piece_at(&s->edits, at, s->info.rate);
        block = DC_MIN(piece.end, first + count) - at;
        if (!piece.rate)
            memset(into, 0, (size_t)block * s->row_bytes);
        else if (!read_block(s, resampler, piece, at - piece.first, &block, into, err))
            return false;
    }
    *present = DC_CLAMP(end_of(s), first, first + count) - first;
    return true;
}

int64_t dc_audio_take_surplus(dc_audio *audio)
{
    if (!audio->samples.ended || audio->has_told_surplus)
        return 0;
    audio->has_told_surplus = true;
    return audio->samples.cursor.demuxer->surplus_at;
}

bool dc_audio_check(dc_audio *audio, bool *ended, dc_error *err)
{
    dc_samples *samples = &audio->samples;

    if (!samples->ended) {
        samples->ready = false;
        if (!dc_samples_next(samples, err))
            return dc_at_time(err, (double)samples->placed.to / samples->placed.rate);
    }
    *ended = samples->ended;
    return true;
}

/* Lists what one stretch plays of each packet. An empty stretch before it shows as a gap. */
static dc_packet_place place_of(const dc_packet_entry *entry)
{
    return (dc_packet_place){entry->dts, entry->pos, entry->size};
}

static bool list_stretch(dc_audio *s, size_t number, dc_error *err)
{
    const dc_samples *samples = &s->samples;
    dc_audio_piece piece = dc_edit_piece(&s->edits, number, samples->rate);

    for (size_t i = (size_t)dc_samples_find(samples, piece.from); piece.rate && i < samples->places.count;
         i++) {
        const dc_placement *place = &samples->places.at[i];
        int64_t from =
            dc_piece_row(piece, dc_sample_at_rate(place->from, place->rate, samples->rate), samples->rate);
        int64_t to =
            dc_piece_row(piece, dc_sample_at_rate(place->to, place->rate, samples->rate), samples->rate);
        if (from == piece.end)
            break;
        dc_ratio time = dc_ratio_add(dc_ratio_of(from, samples->rate), s->edits.zero);
        double gap =
            s->played.count ? (double)(from - s->played.at[s->played.count - 1].to) / samples->rate : 0;
        if (s->played.count == MOST_PLAYED)
            return dc_fail(err, DC_LIMIT, "its edit list plays more than %d packets", MOST_PLAYED);
        if (!DC_PUSH(&s->played,
                     (dc_audio_packet){dc_ratio_round(dc_ratio_div(time, s->info.timebase)), from, to, gap,
                                       gap > DC_AUDIO_SLACK, place_of(&samples->packets.at[i])}))
            return dc_fail_memory(err);
    }
    return true;
}

bool dc_audio_list(dc_audio *audio, size_t *count, dc_error *err)
{
    if (!audio->samples.indexed)
        audio->held_from = INT64_MAX; /* so that reading starts with a jump */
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
    double since = timestamped ? (double)(place->from - place->start) / place->rate
                               : (double)place->from / place->rate - (double)s->first_clock.anchor / s->rate;
    bool follows = (int64_t)number > s->first_packet && is_timed(s, number - 1), is_after_gap = false;

    if (follows && is_timed(s, number) && !dc_track_has(s->track, DC_COUNTS_SAMPLES)) {
        late = ((double)entry->pts - (double)entry[-1].pts) * tick - (double)place[-1].count / place[-1].rate;
        is_after_gap =
            late > DC_AUDIO_SLACK &&
            place->start > dc_sample_at_rate(place[-1].start + place[-1].count, place[-1].rate, place->rate);
    }
    return (dc_audio_packet){(int64_t)((uint64_t)(timestamped ? entry->pts : s->first_clock.anchor_pts) +
                                       (uint64_t)llrint(since / tick)),
                             dc_sample_at_rate(place->from, place->rate, s->rate),
                             dc_sample_at_rate(place->to, place->rate, s->rate),
                             dc_clock_restarts(late) ? 0 : late,
                             is_after_gap,
                             place_of(entry)};
}
