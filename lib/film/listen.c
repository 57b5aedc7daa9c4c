#include "film/listen.h"

#define STEP 65536 /* rows by which a record of unknown length grows */

static bool open_stream(dc_film *film, int number, const dc_sound_options *options, dc_error *err)
{
    film->sound = dc_video_sound(film->video, number, options->rate, options->channels, err);
    if (film->sound)
        dc_task_note(film->task, DC_MET_SOUND);
    return film->sound != NULL;
}

bool dc_film_open_sound(dc_film *film, const dc_sound_options *options, dc_error *err)
{
    film->sound_range = options->pts;
    return !options->wanted || open_stream(film, -1, options, err) || err->fault == DC_ABSENT ||
           dc_put_up_with(err, film->opening.damage);
}

bool dc_film_open_sound_alone(dc_film *film, int number, const dc_sound_options *options, dc_error *err)
{
    const dc_frame *first;
    film->sound_range = options->pts;
    return (!dc_video_has_frames(film->video) || dc_video_stream(film->video, &first, err)) &&
           open_stream(film, number, options, err);
}

/* Holds a span to the limit on a record, when `bytes` of it have been read. */
static bool limit_span(const dc_film *film, dc_samples_span span, size_t bytes, dc_error *err)
{
    const dc_limits *limits = dc_task_limits(film->task);
    const dc_sound_facts *facts = dc_sound_about(film->sound);
    size_t row_bytes = (size_t)facts->channels * sizeof(float), packets;

    if (!film->source.seekable || !dc_nears_limit(bytes, limits->record) ||
        ((dc_wide)span.end - span.first) * row_bytes <= limits->record)
        return dc_limit_record(limits, bytes, err);
    if (!dc_sound_list(film->sound, &packets, err))
        return false;
    dc_wide end =
        packets ? (dc_wide)dc_sound_packet_at(film->sound, packets - 1).to * facts->rate / facts->source_rate
                : 0;
    size_t rows = (size_t)DC_MAX(DC_MIN(end, span.end) - span.first, 0);
    return dc_limit_record(limits, DC_MAX(dc_mul(rows, row_bytes), bytes), err);
}

bool dc_film_read_sound(dc_job *job, const dc_film *film, dc_resampler *resampler, dc_samples_span span,
                        dc_buffer *rows, dc_error *err)
{
    size_t row_bytes = (size_t)dc_sound_about(film->sound)->channels * sizeof(float);

    dc_buffer_clear(rows);
    for (int64_t at = span.first, heard = STEP; at < span.end && heard == STEP; at += heard) {
        int64_t count = (int64_t)DC_MIN(STEP, (dc_wide)span.end - at);
        size_t before = rows->size, bytes = (size_t)count * row_bytes;
        if (!dc_task_reserve(job, film->task, bytes, err) ||
            !(dc_buffer_extend(rows, bytes) || dc_fail_memory(err)) ||
            !dc_sound_read(film->sound, resampler, at, count, (float *)(rows->data + before), &heard, err))
            return false;
        rows->size = before + (size_t)heard * row_bytes;
        if (!limit_span(film, span, rows->size, err))
            return false;
        if (!film->framed && !film->source.memory) /* a member is not the task's input */
            dc_task_advance(film->task, 0, dc_source_share(&film->source));
    }
    return true;
}

/* The rows stay in the item's buffer. */
static bool read_span(dc_job *job, const dc_film *film, dc_item *item, dc_samples_span span, dc_error *err)
{
    dc_film_bench *bench = dc_task_borrow_bench(job, film->task, err);
    bool ok = bench && dc_film_read_sound(job, film, &bench->resampler, span, &item->bytes, err);

    dc_task_return_bench(job, film->task, bench);
    if (ok)
        dc_add_sound_rows(&item->record, "audio", film->sound, span.first, &item->bytes);
    return ok;
}

bool dc_film_add_sound(dc_job *job, const dc_film *film, dc_item *item, const int64_t *frames,
                       const dc_shape *shape, dc_error *err)
{
    if (!film->sound)
        return true;
    if (film->sound_range.given)
        return read_span(job, film, item, dc_span_of_range(film->sound, &(dc_window){0}, &film->sound_range),
                         err);
    dc_film_bench *bench = dc_task_borrow_bench(job, film->task, err);
    dc_ratio start;
    dc_sound_cue cue = dc_film_cue(film, frames, shape, &start);
    bool ok =
        bench && dc_add_sound_of_frames(&item->record, "audio", film->sound, &bench->resampler, &cue, err);
    dc_task_return_bench(job, film->task, bench);
    return ok;
}

/* The first cut after `sample`, of those at origin + k * chunk. */
static int64_t next_cut(const dc_sound *sound, dc_ratio origin, dc_ratio chunk, int64_t sample)
{
    dc_ratio time = dc_ratio_of(2 * (dc_wide)sample + 1, 2 * (dc_wide)dc_sound_about(sound)->rate);
    int64_t k = dc_ratio_floor(dc_ratio_div(dc_ratio_sub(time, origin), chunk)), cut = sample;
    for (int tries = 0; cut <= sample && tries < 3; tries++)
        cut = dc_sample_at(sound, dc_ratio_add(origin, dc_ratio_mul(dc_whole(k + tries), chunk)));
    return DC_MAX(cut, sample + 1);
}

bool dc_emit_sound(dc_job *job, const dc_film *film, const dc_window *window, dc_ratio chunk, int64_t *count,
                   dc_error *err)
{
    dc_samples_span all = dc_span_of_range(film->sound, window, &film->sound_range), span = {0, all.first};
    dc_ratio origin = dc_given(window->start) ? window->start : dc_whole(0);

    for (*count = 0; span.end < all.end; ++*count) {
        span.first = span.end;
        span.end =
            dc_given(chunk) ? DC_MIN(next_cut(film->sound, origin, chunk, span.first), all.end) : all.end;
        dc_item *item = dc_task_record(film->task, err);
        if (!item)
            return false;
        bool ok = read_span(job, film, item, span, err);
        if (!ok || !item->bytes.size) {
            dc_task_discard(film->task, item);
            return ok;
        }
        dc_mark_salvaged(&item->record, &film->damage);
        if (!dc_task_emit(job, item, SIZE_MAX, true, err))
            return false;
    }
    return true;
}
