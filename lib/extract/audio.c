#include "extract/audio.h"

#include <inttypes.h>

#define STEP 65536 /* rows by which a record of unknown length grows */

static bool open_stream(dc_media *media, int number, dc_error *err)
{
    const dc_audio_options *options = &media->audio_options;

    media->audio =
        dc_video_audio_apart(media->video, options->has_stream ? options->stream : number,
                             (dc_audio_setup){options->rate, options->channels,
                                              .shared = media->shared ? &media->shared->audio : NULL},
                             &media->audio_owner, err);
    if (media->audio)
        dc_task_note(media->task, DC_MET_AUDIO);
    return media->audio != NULL;
}

bool dc_media_open_audio(dc_media *media, const dc_audio_options *options, dc_error *err)
{
    media->audio_options = *options;
    if (!options->wanted || open_stream(media, -1, err))
        return true;
    media->gets_silence = dc_audio_has_shape(options) && !options->pts.given;
    return err->fault == DC_ABSENT || dc_salvage(err, media->opening.damage);
}

bool dc_media_open_audio_alone(dc_media *media, int number, const dc_audio_options *options, dc_error *err)
{
    const dc_frame *first;
    media->audio_options = *options;
    if (dc_video_has_frames(media->video) && !media->timeline->complete &&
        !dc_video_stream(media->video, &first, err))
        return false;
    return open_stream(media, number, err);
}

/* From the stream's packets, without decoding them. */
static bool find_end(const dc_media *media, int64_t *end, dc_error *err)
{
    const dc_audio_info *info = dc_audio_describe(media->audio);
    size_t packets;

    if (!dc_audio_list(media->audio, &packets, err))
        return false;
    dc_wide last = packets ? dc_audio_packet_at(media->audio, packets - 1).to : 0;
    *end = (int64_t)DC_MIN(last * info->rate / info->source_rate, INT64_MAX);
    return true;
}

/* Whether a span of which `bytes` have been read is worth measuring, to refuse it before it fills memory. */
static bool nears_limit(const dc_media *media, dc_samples_span span, size_t bytes, size_t row_bytes)
{
    size_t limit = dc_task_limits(media->task)->record;

    return media->source.seekable && dc_nears_limit(bytes, limit) &&
           ((dc_wide)span.end - span.first) * row_bytes > limit;
}

static bool limit_span(const dc_media *media, dc_samples_span span, size_t row_bytes, dc_error *err)
{
    int64_t end;

    if (!find_end(media, &end, err))
        return false;
    size_t rows = (size_t)DC_MAX((dc_wide)DC_MIN(end, span.end) - span.first, 0);
    return dc_limit_record(dc_task_limits(media->task), dc_mul(rows, row_bytes), err);
}

bool dc_media_read_audio(dc_job *job, const dc_media *media, dc_resampler *resampler, dc_samples_span span,
                         dc_buffer *rows, dc_error *err)
{
    size_t row_bytes = (size_t)dc_audio_describe(media->audio)->channels * sizeof(float);
    bool is_measured = false;

    dc_buffer_clear(rows);
    for (int64_t at = span.first, present = STEP; at < span.end && present == STEP;) {
        int64_t count = (int64_t)DC_MIN(STEP, (dc_wide)span.end - at);
        size_t before = rows->size, bytes = (size_t)count * row_bytes;
        if (!dc_task_reserve(job, media->task, bytes, err))
            return false;
        if (!dc_buffer_extend(rows, bytes))
            return dc_fail_memory(err);
        if (!dc_audio_read(media->audio, resampler, at, count, (float *)(rows->data + before), &present, err))
            return false;
        rows->size = before + (size_t)present * row_bytes;
        at += present;
        if (!dc_limit_record(dc_task_limits(media->task), rows->size, err))
            return false;
        if (!media->framed)
            dc_task_advance(media->task, 0, dc_source_share(&media->source));
        if (is_measured || !nears_limit(media, span, rows->size, row_bytes))
            continue;
        if (!limit_span(media, span, row_bytes, err))
            return false;
        /* Measuring has cost the decoder its place, and going on from a seek would give other noise. */
        is_measured = true;
        dc_buffer_clear(rows);
        at = span.first;
        present = STEP;
    }
    int64_t surplus_at = dc_audio_take_surplus(media->audio);
    if (surplus_at)
        dc_task_warn(job, media->task,
                     "the bytes from %" PRId64
                     " on lie past the length that its header states, and are left out",
                     surplus_at);
    return true;
}

bool dc_media_add_audio_window(dc_job *job, const dc_media *media, dc_resampler *resampler,
                               dc_samples_span span, dc_record *record, const char *field, bool *found,
                               dc_error *err)
{
    int64_t length = dc_sample_at(media->audio, media->audio_options.seconds), end = span.first, real = 0;
    size_t bytes = dc_shape_bytes(
        DC_SHAPE(dc_task_copies(media->task), length, dc_audio_describe(media->audio)->channels), DC_F32);
    bool draws = media->audio_options.random_start && !media->framed;

    if (!length)
        return dc_fail(err, DC_INVALID, "--audio-seconds is less than one of its samples");
    if (!dc_limit_record(dc_task_limits(media->task), dc_add(dc_record_bytes(record), bytes), err) ||
        !dc_task_reserve(job, media->task, bytes, err))
        return false;
    if (draws && !find_end(media, &end, err))
        return false;
    dc_task_note(media->task, draws ? DC_MET_AUDIO_WINDOW : 0);
    int64_t room = DC_MAX(DC_MIN(end, span.end) - span.first - length, 0);
    for (uint64_t copy = 0; record; copy++, record = draws ? record->next_copy : NULL) {
        dc_rng rng = dc_rng_for(dc_rng_for_number(media->framing->rng, "copy", copy), "window");
        rng =
            dc_rng_for_number(rng, "chunk", (uint64_t)(span.first - dc_audio_describe(media->audio)->first));
        dc_samples_span own = {span.first + dc_rng_below(&rng, room + 1), span.end};
        if (!dc_add_audio_window(record, field, media->audio, resampler, own, length, &real, err))
            return false;
    }
    *found = real > 0;
    return true;
}

/* Rows of no fixed number stay in the item's buffer. */
static bool read_rows(dc_job *job, const dc_media *media, dc_resampler *resampler, dc_samples_span span,
                      dc_item *item, bool *found, dc_error *err)
{
    if (dc_given(media->audio_options.seconds))
        return dc_media_add_audio_window(job, media, resampler, span, &item->record, "audio", found, err);
    if (!dc_media_read_audio(job, media, resampler, span, &item->bytes, err))
        return false;
    dc_add_audio_rows(&item->record, "audio", media->audio, span.first, &item->bytes);
    *found = item->bytes.size > 0;
    size_t copied = dc_mul(item->bytes.size, (size_t)dc_task_copies(media->task) - 1);
    return !copied || (dc_limit_record(dc_task_limits(media->task), dc_add(copied, item->bytes.size), err) &&
                       dc_task_reserve(job, media->task, copied, err));
}

static bool read_span(dc_job *job, const dc_media *media, dc_item *item, dc_samples_span span, bool *found,
                      dc_error *err)
{
    dc_scratch *scratch = dc_task_borrow_scratch(job, media->task, err);
    bool ok = scratch && read_rows(job, media, &scratch->resampler, span, item, found, err);

    dc_task_return_scratch(job, media->task, scratch);
    return ok;
}

bool dc_media_add_cued_audio(const dc_media *media, dc_resampler *resampler, const int64_t *frames,
                             const dc_shape *shape, dc_record *record, const char *field, dc_error *err)
{
    for (int set = 0; set < dc_media_clip_sets(media); set++, record = record->next_copy) {
        dc_ratio start;
        dc_audio_cue cue = dc_media_cue(media, frames, shape, &start);
        if (!(media->audio ? dc_add_audio_of_frames(record, field, media->audio, resampler, &cue, err)
                           : dc_add_silence(record, field, &media->audio_options, shape, err)))
            return false;
        frames += dc_element_count(shape->rank, shape->sides);
    }
    return true;
}

bool dc_media_add_audio(dc_job *job, const dc_media *media, dc_item *item, const int64_t *frames,
                        const dc_shape *shape, dc_error *err)
{
    if (!media->audio && !media->gets_silence)
        return true;
    if (media->audio_options.pts.given)
        return read_span(job, media, item,
                         dc_span_of_range(media->audio, &(dc_window){0}, &media->audio_options.pts),
                         &(bool){0}, err);
    dc_scratch *scratch = dc_task_borrow_scratch(job, media->task, err);
    bool ok = scratch &&
              dc_media_add_cued_audio(media, &scratch->resampler, frames, shape, &item->record, "audio", err);
    dc_task_return_scratch(job, media->task, scratch);
    return ok;
}

/* The first cut after `sample`, of those at origin + k * chunk. */
static int64_t next_cut(const dc_audio *audio, dc_ratio origin, dc_ratio chunk, int64_t sample)
{
    dc_ratio time = dc_ratio_of(2 * (dc_wide)sample + 1, 2 * (dc_wide)dc_audio_describe(audio)->rate);
    int64_t k = dc_ratio_floor(dc_ratio_div(dc_ratio_sub(time, origin), chunk)), cut = sample;
    for (int tries = 0; cut <= sample && tries < 3; tries++)
        cut = dc_sample_at(audio, dc_ratio_add(origin, dc_ratio_mul(dc_whole(k + tries), chunk)));
    return DC_MAX(cut, sample + 1);
}

bool dc_emit_audio(dc_job *job, const dc_media *media, const dc_window *window, dc_ratio chunk,
                   int64_t *count, dc_error *err)
{
    dc_samples_span all = dc_span_of_range(media->audio, window, &media->audio_options.pts),
                    span = {0, all.first};
    dc_ratio origin = dc_given(window->start) ? window->start : dc_whole(0);

    for (*count = 0; span.end < all.end; ++*count) {
        span.first = span.end;
        span.end =
            dc_given(chunk) ? DC_MIN(next_cut(media->audio, origin, chunk, span.first), all.end) : all.end;
        dc_item *item = dc_task_record(media->task, err);
        if (!item)
            return false;
        bool found = false, ok = read_span(job, media, item, span, &found, err);
        if (!ok || !found) {
            dc_task_discard(media->task, item);
            return ok;
        }
        dc_mark_salvaged(&item->record, &media->damage);
        if (!dc_task_emit(job, item, SIZE_MAX, true, err))
            return false;
    }
    return true;
}
