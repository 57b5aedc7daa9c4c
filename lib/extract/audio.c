#include "extract/audio.h"

#include <inttypes.h>

#define STEP 65536 /* rows by which a record of unknown length grows */

static bool open_stream(dc_media *media, int number, const dc_audio_options *options, dc_error *err)
{
    media->audio =
        dc_video_audio_apart(media->video, number,
                             (dc_audio_setup){options->rate, options->channels,
                                              .shared = media->shared ? &media->shared->audio : NULL},
                             &media->audio_owner, err);
    if (media->audio)
        dc_task_note(media->task, DC_MET_AUDIO);
    return media->audio != NULL;
}

bool dc_media_open_audio(dc_media *media, const dc_audio_options *options, dc_error *err)
{
    media->audio_range = options->pts;
    if (!options->wanted || open_stream(media, -1, options, err))
        return true;
    return err->fault == DC_ABSENT || dc_salvage(err, media->opening.damage);
}

bool dc_media_open_audio_alone(dc_media *media, int number, const dc_audio_options *options, dc_error *err)
{
    const dc_frame *first;
    media->audio_range = options->pts;
    if (dc_video_has_frames(media->video) && !media->timeline->complete &&
        !dc_video_stream(media->video, &first, err))
        return false;
    return open_stream(media, number, options, err);
}

/* Holds a span to the limit on a record, when `bytes` of it have been read. */
static bool limit_span(const dc_media *media, dc_samples_span span, size_t bytes, dc_error *err)
{
    const dc_limits *limits = dc_task_limits(media->task);
    const dc_audio_info *info = dc_audio_describe(media->audio);
    size_t row_bytes = (size_t)info->channels * sizeof(float), packets;

    if (!media->source.seekable || !dc_nears_limit(bytes, limits->record) ||
        ((dc_wide)span.end - span.first) * row_bytes <= limits->record)
        return dc_limit_record(limits, bytes, err);
    if (!dc_audio_list(media->audio, &packets, err))
        return false;
    dc_wide end =
        packets ? (dc_wide)dc_audio_packet_at(media->audio, packets - 1).to * info->rate / info->source_rate
                : 0;
    size_t rows = (size_t)DC_MAX(DC_MIN(end, span.end) - span.first, 0);
    return dc_limit_record(limits, DC_MAX(dc_mul(rows, row_bytes), bytes), err);
}

bool dc_media_read_audio(dc_job *job, const dc_media *media, dc_resampler *resampler, dc_samples_span span,
                         dc_buffer *rows, dc_error *err)
{
    size_t row_bytes = (size_t)dc_audio_describe(media->audio)->channels * sizeof(float);

    dc_buffer_clear(rows);
    for (int64_t at = span.first, present = STEP; at < span.end && present == STEP; at += present) {
        int64_t count = (int64_t)DC_MIN(STEP, (dc_wide)span.end - at);
        size_t before = rows->size, bytes = (size_t)count * row_bytes;
        if (!dc_task_reserve(job, media->task, bytes, err))
            return false;
        if (!dc_buffer_extend(rows, bytes))
            return dc_fail_memory(err);
        if (!dc_audio_read(media->audio, resampler, at, count, (float *)(rows->data + before), &present, err))
            return false;
        rows->size = before + (size_t)present * row_bytes;
        if (!limit_span(media, span, rows->size, err))
            return false;
        if (!media->framed)
            dc_task_advance(media->task, 0, dc_source_share(&media->source));
    }
    int64_t surplus_at = dc_audio_take_surplus(media->audio);
    if (surplus_at)
        dc_task_warn(job, media->task,
                     "the bytes from %" PRId64
                     " on lie past the length that its header states, and are left out",
                     surplus_at);
    return true;
}

/* The rows stay in the item's buffer. */
static bool read_span(dc_job *job, const dc_media *media, dc_item *item, dc_samples_span span, dc_error *err)
{
    dc_scratch *scratch = dc_task_borrow_scratch(job, media->task, err);
    bool ok = scratch && dc_media_read_audio(job, media, &scratch->resampler, span, &item->bytes, err);

    dc_task_return_scratch(job, media->task, scratch);
    if (ok)
        dc_add_audio_rows(&item->record, "audio", media->audio, span.first, &item->bytes);
    return ok;
}

bool dc_media_add_audio(dc_job *job, const dc_media *media, dc_item *item, const int64_t *frames,
                        const dc_shape *shape, dc_error *err)
{
    if (!media->audio)
        return true;
    if (media->audio_range.given)
        return read_span(job, media, item,
                         dc_span_of_range(media->audio, &(dc_window){0}, &media->audio_range), err);
    dc_scratch *scratch = dc_task_borrow_scratch(job, media->task, err);
    dc_ratio start;
    dc_audio_cue cue = dc_media_cue(media, frames, shape, &start);
    bool ok = scratch &&
              dc_add_audio_of_frames(&item->record, "audio", media->audio, &scratch->resampler, &cue, err);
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
    dc_samples_span all = dc_span_of_range(media->audio, window, &media->audio_range), span = {0, all.first};
    dc_ratio origin = dc_given(window->start) ? window->start : dc_whole(0);

    for (*count = 0; span.end < all.end; ++*count) {
        span.first = span.end;
        span.end =
            dc_given(chunk) ? DC_MIN(next_cut(media->audio, origin, chunk, span.first), all.end) : all.end;
        dc_item *item = dc_task_record(media->task, err);
        if (!item)
            return false;
        bool ok = read_span(job, media, item, span, err);
        if (!ok || !item->bytes.size) {
            dc_task_discard(media->task, item);
            return ok;
        }
        dc_mark_salvaged(&item->record, &media->damage);
        if (!dc_task_emit(job, item, SIZE_MAX, true, err))
            return false;
    }
    return true;
}
