#include "field/audio.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"

#define FURTHEST ((int64_t)1 << 53) /* samples; beyond any audio, and far from overflow */

static int64_t within_reach(int64_t sample)
{
    return DC_CLAMP(sample, -FURTHEST, FURTHEST);
}

static dc_ratio in_samples(const dc_audio *audio, dc_ratio seconds)
{
    return dc_ratio_mul(seconds, dc_whole(dc_audio_describe(audio)->rate));
}

int64_t dc_sample_at(const dc_audio *audio, dc_ratio seconds)
{
    return within_reach(dc_ratio_round(in_samples(audio, seconds)));
}

static dc_samples_span span_of_clip(const dc_audio *audio, const dc_audio_cue *cue, size_t clip)
{
    size_t count = (size_t)cue->shape->sides[cue->shape->rank - 1];
    const int64_t *frames = cue->frames + clip * count;
    int64_t earliest = frames[0], latest = frames[0];

    if (cue->starts) {
        int64_t first = dc_sample_at(audio, cue->starts[clip]);
        return (dc_samples_span){first, first + dc_sample_at(audio, cue->seconds)};
    }
    for (size_t i = 1; i < count; i++) {
        earliest = DC_MIN(earliest, frames[i]);
        latest = DC_MAX(latest, frames[i]);
    }
    return (dc_samples_span){dc_sample_at(audio, dc_timeline_seconds(cue->timeline, earliest)),
                             dc_sample_at(audio, dc_timeline_seconds(cue->timeline, latest + 1))};
}

static dc_ratio timestamp_in_samples(const dc_audio *audio, const dc_pts_range *range, int64_t pts)
{
    dc_ratio timebase = dc_given(range->timebase) ? range->timebase : dc_audio_describe(audio)->timebase;
    return in_samples(audio, dc_audio_time_of(audio, dc_ratio_mul(dc_whole(pts), timebase)));
}

dc_samples_span dc_span_of_range(const dc_audio *audio, const dc_window *window, const dc_pts_range *range)
{
    int64_t first = dc_given(window->start) ? dc_sample_at(audio, window->start) : -FURTHEST;
    int64_t end = dc_given(window->end) ? dc_sample_at(audio, window->end) : FURTHEST;

    if (range->given && range->first != DC_OPEN)
        first = DC_MAX(first, within_reach(dc_ratio_ceil(timestamp_in_samples(audio, range, range->first))));
    if (range->given && range->last != DC_OPEN)
        end = DC_MIN(end, within_reach(dc_ratio_floor(timestamp_in_samples(audio, range, range->last))) + 1);
    return (dc_samples_span){DC_MAX(first, dc_audio_describe(audio)->first), end};
}

static void describe_as(dc_record *record, const char *field, int rate, dc_ratio timebase)
{
    dc_record_set(record, field, "kind", "audio");
    dc_record_set_unsigned(record, field, "sample_rate", (uint64_t)rate);
    dc_record_set(record, field, "timebase", dc_ratio_text(timebase).text);
}

static void describe(dc_record *record, const char *field, const dc_audio *audio)
{
    describe_as(record, field, dc_audio_describe(audio)->rate, dc_audio_describe(audio)->timebase);
}

void dc_add_audio_rows(dc_record *record, const char *field, const dc_audio *audio, int64_t first,
                       const dc_buffer *rows)
{
    const dc_audio_info *info = dc_audio_describe(audio);
    int64_t count = (int64_t)(rows->size / sizeof(float)) / info->channels;
    dc_tensor *tensor = dc_record_declare(record, field, NULL, DC_F32, DC_SHAPE(count, info->channels));

    if (tensor)
        tensor->data = rows->data ? rows->data : dc_arena_take(&record->arena, 0);
    dc_record_add(record, field, "start_seconds", DC_F64, DC_SCALAR, &(double){(double)first / info->rate});
    describe(record, field, audio);
}

bool dc_add_audio_window(dc_record *record, const char *field, dc_audio *audio, dc_resampler *resampler,
                         dc_samples_span span, int64_t length, int64_t *real, dc_error *err)
{
    const dc_audio_info *info = dc_audio_describe(audio);
    float *rows = dc_record_add(record, field, NULL, DC_F32, DC_SHAPE(length, info->channels), NULL);
    int64_t count = DC_CLAMP(span.end, span.first, span.first + length) - span.first;

    if (!rows)
        return dc_fail_memory(err);
    if (!dc_audio_read(audio, resampler, span.first, count, rows, real, err))
        return false;
    memset(rows + *real * info->channels, 0, (size_t)((length - *real) * info->channels) * sizeof *rows);
    dc_record_add(record, field, "start_seconds", DC_F64, DC_SCALAR,
                  &(double){(double)span.first / info->rate});
    dc_record_add(record, field, "length", DC_I64, DC_SCALAR, real);
    describe(record, field, audio);
    return true;
}

static dc_shape shape_for(const dc_audio *audio, const dc_audio_cue *cue)
{
    const dc_shape *shape = cue->shape;
    int64_t clips = shape->rank > 1 ? shape->sides[0] : 1, longest = 0;
    int channels = dc_audio_describe(audio)->channels;

    for (int64_t c = 0; c < clips; c++) {
        dc_samples_span span = span_of_clip(audio, cue, (size_t)c);
        longest = DC_MAX(longest, span.end - span.first);
    }
    if (dc_given(cue->length))
        longest = dc_sample_at(audio, cue->length);
    return shape->rank > 1 ? *DC_SHAPE(clips, longest, channels) : *DC_SHAPE(longest, channels);
}

size_t dc_audio_bytes(const dc_audio *audio, const dc_audio_cue *cue)
{
    dc_shape samples = shape_for(audio, cue);
    return dc_shape_bytes(&samples, DC_F32);
}

typedef struct {
    dc_samples_span span;
    size_t clip;
} clip_span;

static int by_time(const void *left, const void *right)
{
    const clip_span *a = left, *b = right;
    return a->span.first != b->span.first ? (a->span.first < b->span.first ? -1 : 1)
           : a->clip < b->clip            ? -1
                                          : 1;
}

/* Clips are read in the order of time, so that the decoder mostly goes forward. */
bool dc_add_audio_of_frames(dc_record *record, const char *field, dc_audio *audio, dc_resampler *resampler,
                            const dc_audio_cue *cue, dc_error *err)
{
    const dc_audio_info *info = dc_audio_describe(audio);
    dc_shape samples = shape_for(audio, cue), starts = {cue->shape->rank - 1, {cue->shape->sides[0]}};
    size_t clips = dc_element_count(starts.rank, starts.sides);
    int64_t end = cue->starts && dc_given(cue->end) ? dc_sample_at(audio, cue->end) : FURTHEST;
    size_t values = dc_element_count(2, samples.sides + starts.rank);
    float *rows = dc_record_add(record, field, NULL, DC_F32, &samples, NULL);
    double *seconds = dc_record_add(record, field, "start_seconds", DC_F64, &starts, NULL);
    int64_t *lengths =
        dc_given(cue->length) ? dc_record_add(record, field, "length", DC_I64, &starts, NULL) : NULL;
    clip_span *order = dc_arena_take(&record->arena, clips * sizeof *order);

    if (!rows || !seconds || !order)
        return dc_fail_memory(err);
    describe(record, field, audio);
    for (size_t c = 0; c < clips; c++)
        order[c] = (clip_span){span_of_clip(audio, cue, c), c};
    qsort(order, clips, sizeof *order, by_time);
    for (const clip_span *c = order; c < order + clips; c++) {
        int64_t count = DC_CLAMP(end, c->span.first, c->span.end) - c->span.first, present;
        count = DC_MIN(count, samples.sides[starts.rank]);
        float *own = rows + c->clip * values;
        seconds[c->clip] = (double)c->span.first / info->rate;
        if (!dc_audio_read(audio, resampler, c->span.first, count, own, &present, err))
            return false;
        size_t filled = (size_t)((lengths ? present : count) * info->channels);
        if (lengths)
            lengths[c->clip] = present;
        memset(own + filled, 0, (values - filled) * sizeof *own);
    }
    return true;
}

static dc_shape shape_of_silence(const dc_audio_options *options, const dc_shape *frames)
{
    int64_t length = within_reach(dc_ratio_round(dc_ratio_mul(options->seconds, dc_whole(options->rate))));

    return frames->rank > 1 ? *DC_SHAPE(frames->sides[0], length, options->channels)
                            : *DC_SHAPE(length, options->channels);
}

size_t dc_silence_bytes(const dc_audio_options *options, const dc_shape *frames)
{
    dc_shape samples = shape_of_silence(options, frames);
    return dc_shape_bytes(&samples, DC_F32);
}

static bool add_zeros(dc_record *record, const char *field, const char *attribute, dc_dtype type,
                      const dc_shape *shape)
{
    void *values = dc_record_add(record, field, attribute, type, shape, NULL);

    if (values)
        memset(values, 0, dc_shape_bytes(shape, type));
    return values != NULL;
}

bool dc_add_silence(dc_record *record, const char *field, const dc_audio_options *options,
                    const dc_shape *frames, dc_error *err)
{
    dc_shape samples = shape_of_silence(options, frames), clips = {frames->rank - 1, {frames->sides[0]}};
    bool ok = add_zeros(record, field, NULL, DC_F32, &samples);

    ok &= add_zeros(record, field, "start_seconds", DC_F64, &clips);
    ok &= add_zeros(record, field, "length", DC_I64, &clips);
    describe_as(record, field, options->rate, dc_ratio_of(1, options->rate));
    return ok || dc_fail_memory(err);
}
