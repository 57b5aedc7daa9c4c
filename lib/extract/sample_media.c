/* A sample's pictures, videos and audio, decoded from memory by the code that reads files. The first of
 * them chooses the box, the flip and the times for all. */
#include <stdlib.h>
#include <string.h>

#include "extract/audio.h"
#include "extract/gather.h"
#include "extract/sample.h"
#include "field/mask.h"

bool dc_options_for_spec(dc_pixel_options *options, int spec, bool alone, dc_error *err)
{
    options->is_bare = dc_apply_image_spec(options, spec);
    if (!alone && options->type == DC_U8)
        dc_keep_values(options);
    return dc_pixel_options_finish(options, err);
}

bool dc_add_picture_member(const dc_member_job *m, const dc_member_decoder *decoder, dc_error *err)
{
    const dc_sample_options *given = m->options;
    dc_image_reader *reader = &m->scratch->reader;
    int spec = decoder->spec >= 0 ? decoder->spec : given->image_spec;
    bool mask = decoder->kind == DC_AS_MASK;
    dc_source source;

    if (!dc_views_set(&reader->views, &given->pixels, dc_task_copies(m->task), err))
        return false;
    for (dc_view *view = reader->views.at; view < reader->views.at + reader->views.count; view++) {
        if (mask)
            dc_options_for_mask(&view->options, &view->options);
        else if (spec >= 0 && !dc_options_for_spec(&view->options, spec, false, err))
            return false;
        view->options.is_bare |= mask;
        dc_task_note_pixels(m->task, &view->options, mask ? DC_MET_PICTURE | DC_MET_MASK : DC_MET_PICTURE);
    }
    reader->salvage = m->damage != NULL;
    dc_source_from_memory(&source, m->bytes, m->size);
    dc_buffer_clear(&m->scratch->text);
    dc_buffer_printf(&m->scratch->text, ".%s", m->stored);
    if (!dc_image_reader_begin(reader, &source, dc_buffer_text(&m->scratch->text), &m->choices->framing,
                               dc_task_limits(m->task), err))
        return false;
    if (m->checks)
        return m->checks->picture(reader, err);
    if (!dc_member_reserve(m, dc_views_bytes(&reader->views), err) ||
        !dc_image_reader_add(reader, &m->scratch->converters, m->record, m->field, err))
        return false;
    dc_member_note_damage(m, &reader->damage);
    return true;
}

static bool add_audio(const dc_member_job *m, dc_media *media, dc_error *err)
{
    dc_buffer *rows = &m->scratch->text;

    dc_audio_options options = m->options->audio;
    options.has_stream &= dc_video_has_frames(media->video); /* a sample may hold an audio file as well */
    if (!dc_media_open_audio_alone(media, -1, &options, err))
        return false;
    dc_samples_span all = {dc_audio_describe(media->audio)->first, INT64_MAX};
    if (dc_given(media->audio_options.seconds))
        return dc_media_add_audio_window(m->job, media, &m->scratch->resampler, all, m->record, m->field,
                                         &(bool){0}, err);
    if (!dc_media_read_audio(m->job, media, &m->scratch->resampler, all, rows, err) ||
        !dc_limit_record(dc_task_limits(media->task), dc_add(dc_record_bytes(m->record), rows->size), err))
        return false;
    dc_buffer kept = {.data = dc_arena_take(&m->record->arena, rows->size), .size = rows->size};
    if (!kept.data)
        return dc_fail_memory(err);
    memcpy(kept.data, rows->data, rows->size);
    dc_add_audio_rows(m->record, m->field, media->audio, all.first, &kept);
    return true;
}

static bool lead_clips(dc_sample_choices *choices, const dc_media *media, dc_error *err)
{
    if (!(choices->times = dc_alloc(media->frames.count * sizeof *choices->times, err)))
        return false;
    for (size_t i = 0; i < media->frames.count; i++)
        choices->times[i] = dc_timeline_seconds(media->timeline, media->frames.at[i]);
    return dc_clips_follow(&media->clips, choices->times, media->timeline, &choices->clips, err);
}

static bool choose_frames(const dc_member_job *m, dc_media *media, dc_shape *shape, dc_error *err)
{
    const dc_sampling *sampling = &m->options->sampling;
    const dc_sample_choices *choices = m->choices;

    if (sampling->sampler >= 0) {
        if (!dc_media_sample(media, sampling, choices->times ? &choices->clips : NULL, choices->times, err))
            return false;
        *shape = dc_media_clip_shape(media);
        return true;
    }
    *shape = *DC_SHAPE(dc_timeline_count(media->timeline));
    return dc_media_choose_all(media, err);
}

static bool add_audio_of_frames(const dc_member_job *m, dc_media *media, const dc_shape *shape, dc_error *err)
{
    dc_buffer *name = &m->scratch->text;

    dc_buffer_clear(name);
    dc_buffer_printf(name, "%s:audio", m->field);
    return dc_buffer_check(name, err) &&
           dc_media_add_cued_audio(media, &m->scratch->resampler, media->frames.at, shape, m->record,
                                   dc_buffer_text(name), err);
}

static bool add_video(const dc_member_job *m, dc_media *media, dc_error *err)
{
    dc_shape shape;

    if (!dc_video_index(media->video, err) || !choose_frames(m, media, &shape, err))
        return false;
    if (!dc_gather_begin(media, err) || !dc_media_open_audio(media, &m->options->audio, err))
        return false;
    if (!dc_member_reserve(m, dc_media_record_bytes(media, media->frames.at, &shape), err))
        return false;
    const dc_slots *slots = dc_views_add(&media->views, m->record, m->field, &shape, NULL, err);
    if (!slots || !dc_gather_all(m->job, media, slots, true, err))
        return false;
    dc_media_add_times(media, m->record, m->field, media->frames.at, &shape);
    if (shape.rank > 1 && !m->choices->times && !lead_clips(m->choices, media, err))
        return false;
    bool has_audio = media->audio || media->gets_silence;
    return !has_audio || add_audio_of_frames(m, media, &shape, err);
}

/* A member with a video's extension may hold audio alone, as a file may. */
bool dc_add_media_member(const dc_member_job *m, bool audio_alone, dc_error *err)
{
    dc_media_request request = {.stream = -1,
                                .pixels = &m->options->pixels,
                                .accepts_audio = audio_alone || m->options->sampling.sampler < 0,

                                .framing = &m->choices->framing,
                                .bytes = m->bytes,
                                .size = m->size};
    if (m->checks)
        return m->checks->media(m->job, m->task, &request, audio_alone, err);
    dc_media *media = dc_media_open(m->job, m->task, &request, err);
    if (!media)
        return false;
    audio_alone |= !dc_video_has_frames(media->video);
    size_t tensors = m->record->tensors.count, metadata = m->record->metadata.count;
    bool ok = (audio_alone ? add_audio : add_video)(m, media, err);
    dc_media *again = ok || audio_alone ? NULL : dc_media_reopen(media, err);
    if (again) {
        dc_media_release(media);
        dc_record_truncate(m->record, tensors, metadata);
        ok = add_video(m, media = again, err);
    }
    if (ok)
        dc_member_note_damage(m, &media->damage);
    dc_media_release(media);
    return ok;
}
