/* A video or audio file to chunks. Each chunk's job fetches its own frames, so none wait in memory. */
#include <string.h>

#include "encode/video.h"
#include "extract/audio.h"
#include "extract/visitor.h"
#include "pool/relay.h"
#include "transcode/planes.h"
#include "transcode/transcode.h"

#define AUDIO_ROWS (1 << 17)     /* in a chunk without frames */
#define SHORT_BYTES (8 * DC_MIB) /* of a file of audio */
#define SHORT_SECONDS 120
#define MOST_FRAMES ((size_t)1 << 27)

typedef struct {
    dc_visitor visitor;
    dc_transcoder *transcoder; /* for the first frame, which settles the streams */
    const dc_format *format;   /* of the planes, */
    dc_relay *relay;           /* which go through this to the encoder */
    dc_scratch *scratch;
} consumer;

static bool picture_of(consumer *c, const dc_frame *frame, dc_picture *picture, dc_error *err)
{
    const dc_media *media = c->visitor.media;
    bool ok =
        dc_frame_picture(frame, dc_views_need_alpha(&media->views), &c->scratch->unpacker, picture, err);

    picture->format.orientation = media->info.format.orientation;
    return ok;
}

static bool make_planes(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    consumer *c = (consumer *)v;
    uint8_t *planes = dc_relay_room(c->relay, err);
    dc_picture picture;

    if (!planes)
        return false;
    dc_media_count_frame(v->media);
    if (!picture_of(c, frame, &picture, err) ||
        !dc_make_planes(c->scratch, v->media->views.at, &picture, c->format, planes, err))
        return false;
    dc_relay_pass(c->relay);
    return true;
}

static bool encode_planes(void *encoder, const void *planes, dc_error *err)
{
    return dc_video_encoder_put(encoder, planes, err);
}

static bool visit(consumer *c, size_t first, size_t count, size_t horizon, dc_error *err)
{
    dc_visitor *v = &c->visitor;

    c->scratch = dc_task_borrow_scratch(v->job, v->media->task, err);
    bool ok = c->scratch && dc_visit_indexed(v, v->media->frames.at + first, count, horizon, err);
    dc_visitor_end(v);
    dc_task_return_scratch(v->job, v->media->task, c->scratch);
    return ok;
}

static bool encode_chunk(dc_job *job, dc_parcel *p, dc_error *err)
{
    dc_video_encoder encoder = {p->encoding, &p->streams, .packets = p->chunk.packets};
    consumer c = {{job, p->media, .consume = make_planes}, .format = &p->streams.picture};

    if (!(c.relay = dc_relay_open(job, dc_planes_bytes(c.format), encode_planes, &encoder, err)))
        return false;
    bool ok = visit(&c, p->first, p->chunk.frames, p->media->frames.count - p->first, err);
    ok &= dc_relay_close(c.relay, err);
    ok = ok && dc_video_encoder_finish(&encoder, err);
    dc_video_encoder_close(&encoder);
    return ok;
}

static bool choose_planes(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    consumer *c = (consumer *)v;
    dc_transcoder *t = c->transcoder;
    dc_picture picture;
    bool is_cut = false;

    if (!picture_of(c, frame, &picture, err) ||
        !dc_choose_planes(&t->streams, &t->options->encoding, &v->media->views, &picture.format,
                          &v->media->info, &is_cut, err))
        return false;
    t->losses |= is_cut ? DC_CUT_ODD : 0;
    return true;
}

static bool choose_frames(dc_media *media, const dc_selection *selection, dc_error *err)
{
    dc_picker picker = {.selection = selection, .timeline = media->timeline};
    dc_picking state;

    if (!dc_video_index(media->video, err))
        return false;
    for (dc_pick pick; (state = dc_pick_next(&picker, &pick, err)) == DC_PICKED;) {
        if (media->frames.count == MOST_FRAMES)
            return dc_fail(err, DC_LIMIT, "the selection has more than %zu frames", MOST_FRAMES);
        if (!DC_PUSH(&media->frames, pick.frame))
            return dc_fail_memory(err);
    }
    if (state == DC_PICK_FAILED)
        return false;
    return media->frames.count ||
           dc_fail(err, DC_INVALID, "no frame is selected; it lasts %g s",
                   dc_ratio_value(dc_timeline_seconds(media->timeline, dc_timeline_count(media->timeline))));
}

/* A clip need not have its file's average. The last frame is left out, since its duration is often odd. */
static dc_ratio own_rate(const dc_media *media)
{
    size_t last = media->frames.count - 1;
    dc_ratio span = dc_ratio_sub(dc_timeline_seconds(media->timeline, media->frames.at[last]),
                                 dc_timeline_seconds(media->timeline, media->frames.at[0]));

    return dc_rate_of(last, dc_ratio_value(span), media->timeline->fps);
}

static bool prepare_video(dc_transcoder *t, dc_media *media, dc_error *err)
{
    const dc_transcoding *o = t->options;
    dc_selection selection = {media->window, .fps = o->selection.fps};

    if (!choose_frames(media, &selection, err) ||
        !dc_media_frame_first(media, media->frames.at, media->frames.count, err))
        return false;
    if (!visit(&(consumer){{t->job, media, .consume = choose_planes}, .transcoder = t}, 0, 1,
               media->frames.count, err))
        return false;
    media->rate = dc_given(o->rate) ? o->rate : selection.fps;
    t->streams.rate = dc_given(media->rate) ? media->rate : own_rate(media);
    if (t->streams.rate.num <= 0 || DC_MAX(t->streams.rate.num, t->streams.rate.den) > INT32_MAX)
        t->streams.rate = dc_whole(25); /* only a hint, since each frame has its time */
    return dc_media_open_audio(media, &o->audio, err);
}

static bool prepare_audio(dc_transcoder *t, dc_media *media, dc_error *err)
{
    const dc_transcoding *o = t->options;

    if (!o->audio.wanted || dc_given(o->selection.fps))
        return dc_fail(err, DC_ABSENT, "it has no video");
    return dc_media_open_audio_alone(media, o->stream, &o->audio, err);
}

dc_media *dc_transcoder_open_media(const dc_transcoder *t, dc_media_request request, dc_error *err)
{
    request.stream = dc_holds_video(&t->options->encoding) ? t->options->stream : -1;
    request.pixels = &t->options->pixels;
    request.any_order = request.accepts_audio = true;
    return dc_media_open(t->job, t->task, &request, err);
}

bool dc_transcode_prepare(dc_transcoder *t, dc_media *media, dc_error *err)
{
    bool has_video = dc_holds_video(&t->options->encoding) && dc_video_has_frames(media->video);

    media->window = dc_input_window(t->task->input, t->options->selection.window);
    if (!(has_video ? prepare_video : prepare_audio)(t, media, err))
        return false;
    t->naming = dc_input_naming(t->task->input);
    t->naming.has_index = has_video;
    t->naming.has_seconds = true;
    t->naming.index = has_video ? media->frames.at[0] : 0;
    t->naming.seconds = dc_ratio_value(has_video ? dc_timeline_seconds(media->timeline, t->naming.index)
                                                 : dc_ratio_max(media->window.start, dc_whole(0)));
    dc_streams own = t->streams;
    if ((own.has_audio = media->audio != NULL)) {
        own.sample_rate = dc_audio_describe(media->audio)->rate;
        own.channels = dc_audio_describe(media->audio)->channels;
    }
    return dc_transcoder_settle(t, &own, err);
}

/* Lossy audio is slow to encode and small. */
bool dc_transcode_is_short(const dc_transcoder *t, const dc_media *media)
{
    const dc_window *window = &media->window;

    if (t->streams.has_video)
        return media->frames.count <= dc_chunk_frames(t, false);
    if (t->options->encoding.audio_codec < DC_FLAC || media->source.size <= (int64_t)SHORT_BYTES)
        return true;
    return dc_given(window->end) &&
           dc_ratio_value(window->end) - dc_ratio_value(dc_ratio_max(window->start, dc_whole(0))) <=
               SHORT_SECONDS;
}

/* In the source's time, when chosen frame `i` starts; or for the one after the last, when that ends. */
static dc_ratio time_of(const dc_media *media, size_t i)
{
    if (dc_given(media->rate))
        return dc_ratio_add(dc_ratio_max(media->window.start, dc_whole(0)),
                            dc_ratio_div(dc_whole((int64_t)i), media->rate));
    return dc_timeline_seconds(media->timeline, media->frames.at[0] + (int64_t)i);
}

/* *present is how many of the rows come before the audio's end. */
static bool read_audio(dc_transcoder *t, dc_media *media, dc_parcel *p, int64_t first, int64_t count,
                       int64_t *present, dc_error *err)
{
    const dc_audio_info *info = dc_audio_describe(media->audio);
    size_t bytes = dc_mul((size_t)count, (size_t)info->channels * sizeof(float));

    p->chunk.sample_rate = info->rate;
    p->chunk.channels = info->channels;
    p->chunk.rows = (size_t)count;
    if (!dc_limit_record(dc_task_limits(t->task), bytes, err) ||
        !(p->chunk.samples = dc_parcel_take(p, bytes, err)))
        return false;
    dc_scratch *scratch = dc_task_borrow_scratch(t->job, t->task, err);
    bool ok = scratch &&
              dc_audio_read(media->audio, &scratch->resampler, first, count, p->chunk.samples, present, err);
    dc_task_return_scratch(t->job, t->task, scratch);
    return ok;
}

static bool send_video(dc_transcoder *t, dc_media *media, size_t first, size_t count, dc_error *err)
{
    dc_parcel *p = dc_transcoder_parcel(t, count, err);
    dc_ratio zero = time_of(media, 0), end = time_of(media, first + count);
    int64_t present;

    if (!p)
        return false;
    p->media = media;
    p->first = first;
    p->encode = encode_chunk;
    p->chunk.frames = count;
    p->item->progress = (float)(first + count) / (float)media->frames.count;
    for (size_t i = 0; i <= count; i++)
        p->chunk.times[i] = dc_ratio_value(dc_ratio_sub(time_of(media, first + i), zero));
    if (media->audio && t->streams.has_audio) {
        int64_t from = dc_sample_at(media->audio, time_of(media, first));
        int64_t to =
            dc_sample_at(media->audio, dc_given(media->rate) ? dc_ratio_min(end, media->window.end) : end);
        if (!read_audio(t, media, p, from, DC_MAX(to - from, 0), &present, err)) {
            dc_task_discard(t->task, p->item);
            return false;
        }
    }
    return dc_transcoder_send(t, p, first + count == media->frames.count, err);
}

static bool send_audio(dc_transcoder *t, dc_media *media, dc_error *err)
{
    dc_samples_span span = dc_span_of_range(media->audio, &media->window, &(dc_pts_range){0});
    int64_t at = span.first, present = 0;

    for (bool ends = false; !ends; at += present) {
        int64_t count = DC_CLAMP(span.end - at, 0, AUDIO_ROWS);
        dc_parcel *p = dc_task_alive(t->job, t->task, err) ? dc_transcoder_parcel(t, 0, err) : NULL;
        if (!p)
            return false;
        bool ok = read_audio(t, media, p, at, count, &present, err);
        if (ok && !present && at == span.first)
            ok = dc_fail(err, DC_INVALID, "no audio is selected");
        if (!ok) {
            dc_task_discard(t->task, p->item);
            return false;
        }
        p->chunk.rows = (size_t)present;
        p->item->progress = (float)dc_source_share(&media->source);
        ends = present < AUDIO_ROWS;
        if (!dc_transcoder_send(t, p, ends, err))
            return false;
    }
    return true;
}

/* Chunks are made equal, unless that would break the rhythm of the keyframes. */
bool dc_transcode_media(dc_transcoder *t, dc_media *media, dc_error *err)
{
    size_t count = media->frames.count;

    if (!t->streams.has_video)
        return send_audio(t, media, err);
    size_t most = dc_chunk_frames(t, false), chunks = (count + most - 1) / most;
    if (t->options->encoding.is_gop_free)
        most = (count + chunks - 1) / chunks;
    for (size_t first = 0; first < count; first += most)
        if (!send_video(t, media, first, DC_MIN(most, count - first), err))
            return false;
    return true;
}
