#include "transcode/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "encode/video.h"
#include "record/read.h"
#include "transcode/planes.h"

#define AUDIO_BYTES DC_MIB /* in a chunk without frames */
#define MOST_SECONDS 1e7

static bool find_video(dc_footage *f, const char *field, const dc_limits *limits, dc_error *err)
{
    dc_picture_fields found = {0};
    size_t count = 0;
    bool ok = dc_find_pictures(f->record, DC_HWC, limits, &found, err) || err->fault == DC_ABSENT;

    for (int stills = 0; stills < 2 && !count; stills++) {
        for (size_t i = 0; i < found.count; i++) {
            if (field ? strcmp(found.at[i].field, field) != 0 : (found.at[i].time_axes == 0) != stills)
                continue;
            f->video = found.at[i];
            count++;
        }
    }
    free(found.at);
    if (ok && count > 1)
        return dc_fail(err, DC_INVALID,
                       "it has several videos or pictures; choose one with tensorcat --select");
    return ok;
}

/* A shard's video has its audio as an attribute. */
static bool find_audio(dc_footage *f, const char *field, dc_error *err)
{
    const dc_tensor *own = f->video.field ? dc_record_tensor(f->record, f->video.field, "audio") : NULL;

    if (own)
        field = own->name;
    else if (f->video.field)
        field = strcmp(f->video.field, "video") == 0 ? "audio" : "";
    if (dc_find_audio(f->record, field, &f->audio, err))
        return true;
    return err->fault == DC_ABSENT && f->video.field;
}

bool dc_find_footage(dc_footage *f, dc_record *record, const char *field, const dc_transcoding *options,
                     const dc_limits *limits, dc_error *err)
{
    dc_pictures *v = &f->video;
    dc_buffer key = {0}, member = {0};

    *f = (dc_footage){.record = record};
    dc_record_put_key(record, &key);
    dc_record_put_member_key(record, 0, &member);
    bool is_batch = strcmp(dc_buffer_text(&key), dc_buffer_text(&member)) != 0;
    dc_buffer_free(&key);
    dc_buffer_free(&member);
    if (is_batch)
        return dc_fail(err, DC_INVALID, "it is a batch; write the records before they are stacked");
    if (dc_holds_video(&options->encoding) && !find_video(f, field, limits, err))
        return false;
    if (!v->field && !options->audio.wanted)
        return dc_fail(err, DC_INVALID, "it holds no video");
    if (options->audio.wanted && !find_audio(f, field, err))
        return false;
    const dc_tensor *audio = f->audio.tensor;
    f->is_of_clips = v->field ? v->leading.rank > 1 : audio->rank > 2;
    f->clips = v->field ? dc_element_count(DC_MAX(v->leading.rank - 1, 0), v->leading.sides)
                        : dc_element_count(audio->rank - 2, audio->sides);
    if (audio && dc_element_count(audio->rank - 2, audio->sides) != f->clips)
        return dc_fail(err, DC_INVALID, "its audio and its video have different numbers of clips");
    return !v->field || dc_pictures_check_range(v, err);
}

static bool encode_chunk(dc_job *job, dc_parcel *p, dc_error *err)
{
    dc_video_encoder encoder = {p->encoding, &p->streams, .packets = p->chunk.packets};
    bool ok = true;

    for (size_t i = 0; ok && i < p->chunk.frames; i++)
        ok = dc_task_alive(job, p->item->task, err) && dc_video_encoder_put(&encoder, p->planes[i], err);
    ok = ok && dc_video_encoder_finish(&encoder, err);
    dc_video_encoder_close(&encoder);
    return ok;
}

static size_t row_bytes(const dc_record_transcoder *r)
{
    return (size_t)r->channels * sizeof(float);
}

/* Moves the samples that play before `end` into the parcel. */
static bool add_samples(dc_record_transcoder *r, double end, dc_error *err)
{
    dc_chunk *chunk = &r->parcel->chunk;
    size_t rows = r->samples.size ? r->samples.size / row_bytes(r) : 0;

    if (chunk->frames) {
        int64_t due = DC_MAX(llround(end * r->sample_rate) - r->first_row, 0);
        rows = DC_MIN(rows, (size_t)due);
        r->first_row += due;
    }
    if (!rows)
        return true;
    if (!(chunk->samples = dc_parcel_take(r->parcel, rows * row_bytes(r), err)))
        return false;
    chunk->rows = rows;
    chunk->sample_rate = r->sample_rate;
    chunk->channels = r->channels;
    memcpy(chunk->samples, r->samples.data, rows * row_bytes(r));
    memmove(r->samples.data, r->samples.data + rows * row_bytes(r), r->samples.size -= rows * row_bytes(r));
    return true;
}

static bool send_parcel(dc_record_transcoder *r, double end, bool ends, dc_error *err)
{
    dc_parcel *p = r->parcel;
    dc_streams *streams = &r->transcoder.streams;

    p->chunk.times[p->chunk.frames] = end;
    if (!add_samples(r, end, err))
        return false;
    if (p->chunk.frames && !dc_given(streams->rate))
        streams->rate =
            dc_rate_of(p->chunk.frames, p->chunk.times[p->chunk.frames] - p->chunk.times[0], dc_whole(0));
    r->parcel = NULL;
    return dc_transcoder_send(&r->transcoder, p, ends, err);
}

static const char *keep(dc_parcel *p, const char *text)
{
    return text ? dc_arena_text(&p->item->record.arena, text, strlen(text)) : NULL;
}

/* It is named by the picture that it starts with. */
static bool begin_parcel(dc_record_transcoder *r, const dc_footage *f, size_t picture, dc_error *err)
{
    dc_parcel *p = r->parcel = dc_transcoder_parcel(&r->transcoder, r->most_frames, err);
    dc_naming *naming = p ? &p->item->naming : NULL;

    if (!p || !dc_record_naming(f->record, f->video.field, picture, naming, err))
        return false;
    naming->key = keep(p, naming->key);
    naming->label = keep(p, naming->label);
    p->source = keep(p, dc_record_get(f->record, "source", NULL));
    p->encode = encode_chunk;
    p->planes = dc_parcel_take(p, r->most_frames * sizeof *p->planes, err);
    return (p->planes && naming->key) || dc_fail_memory(err);
}

static dc_ratio stated_rate(const dc_record_transcoder *r, const dc_footage *f)
{
    const char *text = dc_record_get(f->record, f->video.field, "rate");
    dc_ratio rate = r->transcoder.options->rate;

    if (!dc_given(rate) && text)
        dc_parse_ratio(dc_span_of(text), &rate);
    return rate.num > 0 && DC_MAX(rate.num, rate.den) <= INT32_MAX ? rate : (dc_ratio){0};
}

static bool plan_video(dc_record_transcoder *r, const dc_footage *f, bool goes_on, dc_streams *own,
                       dc_error *err)
{
    dc_transcoder *t = &r->transcoder;
    const dc_format *format = &f->video.format;
    bool is_cut = false;

    if (!goes_on || memcmp(format, &r->planned, sizeof *format) != 0) {
        dc_pixel_options options = t->options->pixels;
        options.is_video = true;
        if (!dc_views_set(&r->views, &options, 1, err) ||
            !dc_views_plan(&r->views, format, (dc_ratio){0}, r->framing, dc_task_limits(t->task), err))
            return false;
        dc_task_note_pixels(t->task, &options, DC_MET_PICTURE);
        r->planned = *format;
    }
    own->rate = stated_rate(r, f);
    if (!dc_choose_planes(own, &t->options->encoding, &r->views, format, NULL, &is_cut, err))
        return false;
    t->losses |= is_cut ? DC_CUT_ODD : 0;
    return true;
}

static bool plan(dc_record_transcoder *r, const dc_footage *f, bool goes_on, dc_error *err)
{
    dc_transcoder *t = &r->transcoder;
    const dc_audio_options *asked = &t->options->audio;
    dc_streams own = {.has_audio = f->audio.tensor != NULL,
                      .sample_rate = asked->rate ? asked->rate : f->audio.rate,
                      .channels = asked->channels ? asked->channels : f->audio.channels};

    if (own.has_audio)
        dc_task_note(t->task, DC_MET_AUDIO);
    if (f->video.field && !plan_video(r, f, goes_on, &own, err))
        return false;
    if (r->is_settled)
        return dc_transcoder_suits(t, &own, err);
    if (!dc_transcoder_settle(t, &own, err))
        return false;
    r->most_frames = own.has_video ? dc_chunk_frames(t, true) : 0;
    return r->is_settled = true;
}

static bool read_number(const dc_footage *f, const char *field, const char *attribute, size_t place,
                        double *value)
{
    const dc_tensor *tensor = dc_record_tensor(f->record, field, attribute);

    if (!tensor || place >= dc_element_count(tensor->rank, tensor->sides))
        return false;
    *value = dc_dtype_value(tensor->type, tensor->data, place);
    return fabs(*value) < MOST_SECONDS;
}

/* Makes this the latest frame. One that the next does not follow in time lasts its own duration. */
static bool advance(dc_record_transcoder *r, const dc_footage *f, size_t picture, bool goes_on, dc_error *err)
{
    dc_ratio rate = stated_rate(r, f);
    double time = r->source_time, duration;

    if (dc_given(rate))
        duration = 1 / dc_ratio_value(rate);
    else if (!read_number(f, f->video.field, "pts_seconds", picture, &time) ||
             !read_number(f, f->video.field, "duration_seconds", picture, &duration))
        return dc_fail(err, DC_INVALID, "its pictures have no times, so give --rate");
    if (r->has_frames)
        r->time += goes_on && time > r->source_time ? time - r->source_time : r->duration;
    r->source_time = time;
    r->duration = fmax(duration, 1e-5);
    return r->has_frames = true;
}

/* The audio plays from `start` to at most `end`. Gaps are silent, and of an overlap the earlier is kept. */
static bool place_audio(dc_record_transcoder *r, const dc_footage *f, size_t clip, double start, double end,
                        dc_error *err)
{
    const dc_tensor *audio = f->audio.tensor;
    int64_t rows = audio->sides[audio->rank - 2], skipped = 0;
    const uint8_t *samples = (const uint8_t *)audio->data + clip * (size_t)rows * row_bytes(r);

    if (f->video.field) {
        int64_t gap =
            llround(start * r->sample_rate) - r->first_row - (int64_t)(r->samples.size / row_bytes(r));
        int64_t room = llround((end - start) * r->sample_rate);
        if (gap > 2 &&
            !dc_limit_record(dc_task_limits(r->transcoder.task), dc_mul((size_t)gap, row_bytes(r)), err))
            return false;
        dc_buffer_fill(&r->samples, 0, gap > 2 ? (size_t)gap * row_bytes(r) : 0);
        rows = rows > room + 2 ? DC_MAX(room, 0) : rows;
        skipped = gap < -2 ? DC_MIN(-gap, rows) : 0;
    }
    if (rows > skipped)
        dc_buffer_append(&r->samples, samples + (size_t)skipped * row_bytes(r),
                         (size_t)(rows - skipped) * row_bytes(r));
    return dc_buffer_check(&r->samples, err);
}

/* A chunk may end within the clip, so its audio is placed first, by a trial run of its times. */
static bool place_audio_of_frames(dc_record_transcoder *r, const dc_footage *f, size_t clip, size_t count,
                                  bool goes_on, dc_error *err)
{
    dc_record_transcoder trial = *r;
    double start = 0, audio_start;

    for (size_t i = 0; i < count; i++) {
        if (!advance(&trial, f, clip * count + i, i || goes_on, err))
            return false;
        if (i)
            continue;
        start = trial.time;
        if (!dc_given(stated_rate(r, f)) &&
            read_number(f, f->audio.tensor->name, "start_seconds", clip, &audio_start))
            start += audio_start - trial.source_time;
    }
    return place_audio(r, f, clip, start, trial.time + trial.duration, err);
}

static bool add_frame(dc_record_transcoder *r, const dc_footage *f, size_t number, dc_error *err)
{
    dc_transcoder *t = &r->transcoder;
    dc_picture picture = dc_picture_at(&f->video, number);

    if (r->parcel && r->parcel->chunk.frames == r->most_frames && !send_parcel(r, r->time, false, err))
        return false;
    if (!r->parcel && !begin_parcel(r, f, number, err))
        return false;
    dc_chunk *chunk = &r->parcel->chunk;
    uint8_t *planes = dc_parcel_take(r->parcel, dc_planes_bytes(&t->streams.picture), err);
    dc_scratch *scratch = planes ? dc_task_borrow_scratch(t->job, t->task, err) : NULL;
    bool ok = scratch && dc_make_planes(scratch, r->views.at, &picture, &t->streams.picture, planes, err);
    dc_task_return_scratch(t->job, t->task, scratch);
    dc_task_advance(t->task, 1, 0);
    r->parcel->planes[chunk->frames] = planes;
    chunk->times[chunk->frames++] = r->time;
    return ok;
}

static bool add_audio_alone(dc_record_transcoder *r, const dc_footage *f, size_t clip, dc_error *err)
{
    if (r->samples.size >= AUDIO_BYTES && !send_parcel(r, 0, false, err))
        return false;
    return (r->parcel || begin_parcel(r, f, clip, err)) && place_audio(r, f, clip, 0, 0, err);
}

bool dc_transcode_clip(dc_record_transcoder *r, const dc_footage *f, size_t clip, bool goes_on, dc_error *err)
{
    bool is_other_audio = f->audio.rate != r->sample_rate || f->audio.channels != r->channels;

    if (f->audio.tensor && is_other_audio) {
        if (r->parcel && !r->transcoder.joined)
            return dc_fail(err, DC_INVALID, "its audio's rate or channels change");
        if (!dc_record_transcoder_end(r, err))
            return false;
        r->sample_rate = f->audio.rate;
        r->channels = f->audio.channels;
    }
    if (!plan(r, f, goes_on, err))
        return false;
    if (!f->video.field)
        return !f->audio.tensor || add_audio_alone(r, f, clip, err);
    size_t count = f->video.count / f->clips;
    bool has_audio = f->audio.tensor && r->transcoder.streams.has_audio;
    if (has_audio && !place_audio_of_frames(r, f, clip, count, goes_on, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!advance(r, f, clip * count + i, i || goes_on, err) || !add_frame(r, f, clip * count + i, err))
            return false;
    return true;
}

bool dc_record_transcoder_end(dc_record_transcoder *r, dc_error *err)
{
    bool ok = !r->parcel || send_parcel(r, r->time + r->duration, true, err);

    r->is_settled = r->has_frames = false;
    r->time = 0;
    r->first_row = 0;
    dc_buffer_clear(&r->samples);
    return ok;
}

void dc_record_transcoder_drop(dc_record_transcoder *r)
{
    if (r->parcel)
        dc_task_discard(r->transcoder.task, r->parcel->item);
    dc_transcoder_close(&r->transcoder);
    dc_buffer_free(&r->samples);
    free(r->views.at);
    r->transcoder.has_begun = false;
    *r = (dc_record_transcoder){r->transcoder, .framing = r->framing};
}
