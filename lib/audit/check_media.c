/* vpts --check, and the videos and audio in shards. Frames are fetched as vread fetches them: by the index,
 * a few keyframes to a thread, or else in one pass. Flaws rank by their time. */
#include <stdlib.h>

#include "audit/check.h"
#include "extract/audio.h"
#include "extract/visitor.h"
#include "report/survey.h"

#define LEAST_COST 20000000 /* pixels that are worth a seek and another thread */

typedef struct {
    dc_check_part part;
    dc_media *media;
    size_t first, end; /* frames */
} stretch;

typedef struct {
    dc_check_part part;
    dc_media *media;
    dc_survey survey;
    bool wants_info, has_surplus;
    dc_audio_options audio;
} viewing;

static double seconds_of(const dc_media *media, size_t frame)
{
    return frame ? dc_ratio_value(dc_timeline_seconds(media->timeline, (int64_t)frame)) : 0;
}

static void note(dc_check *check, dc_error *flaw, double seconds)
{
    if (!flaw->place.has_seconds)
        dc_at_time(flaw, seconds);
    dc_check_note(check, flaw->place.seconds, flaw);
}

typedef struct {
    dc_visitor visitor;
    const dc_check *check;
} inspector;

static bool inspect(dc_visitor *v, const dc_frame *frame, dc_error *err)
{
    dc_media *media = v->media;

    if (!dc_frame_format(frame, &(dc_format){0}, err))
        return false;
    dc_check_advance(((inspector *)v)->check, media->frames.count
                                                  ? (double)++media->fetched / (double)media->frames.count
                                                  : dc_source_share(&media->source));
    return true;
}

/* With one thread, the reader is told of the frames beyond, since it will go straight on to them. */
static void check_stretch(dc_job *job, dc_check_part *part)
{
    stretch *s = (stretch *)part;
    inspector i = {{job, s->media, .consume = inspect}, part->check};
    size_t horizon = dc_check_cores(part->check) > 1 ? s->end : s->media->frames.count;
    dc_error err;

    if (!dc_visit_indexed(&i.visitor, s->media->frames.at + s->first, s->end - s->first, horizon - s->first,
                          &err))
        note(part->check, &err, seconds_of(s->media, s->first + i.visitor.done));
    dc_visitor_end(&i.visitor);
    free(s);
}

static bool share_frames(dc_job *job, dc_check *check, dc_media *media, dc_error *err)
{
    for (size_t first = 0, end; first < media->frames.count; first = end) {
        if (dc_check_is_settled(check, seconds_of(media, first)))
            break;
        stretch *s = malloc(sizeof *s);
        if (!s)
            return dc_fail_memory(err);
        end = first +
              dc_frames_for_job(media, media->frames.at + first, media->frames.count - first, LEAST_COST);
        *s = (stretch){{check, check_stretch}, media, first, end};
        dc_check_share(job, &s->part);
    }
    return true;
}

static bool begin_indexed(dc_media *media, dc_error *err)
{
    return dc_media_choose_all(media, err) &&
           dc_media_frame_first(media, media->frames.at, media->frames.count, err);
}

static bool stream_frames(dc_job *job, const dc_check *check, dc_media *media, dc_error *err)
{
    if (dc_visit_streamed(&(inspector){{job, media, .consume = inspect}, check}.visitor, NULL, err))
        return true;
    return err->place.has_seconds ? false : dc_at_time(err, seconds_of(media, media->timeline->frames.count));
}

/* A scan knows only the byte at which the container breaks. Decoding up to there gives the time, and finds
 * any damage that comes sooner. */
static bool place_in_time(dc_job *job, const dc_check *check, dc_media *media, int stream, dc_error *err)
{
    dc_media again = {.task = media->task, .framing = media->framing};
    dc_error sooner;

    if (err->fault != DC_DAMAGED || err->place.has_seconds)
        return false;
    again.video = dc_video_open(&media->source,
                                &(dc_video_options){stream, .limits = dc_task_limits(media->task)}, &sooner);
    if (!again.video)
        return false;
    again.timeline = dc_video_timeline(again.video);
    if (stream_frames(job, check, &again, &sooner))
        dc_at_time(err, seconds_of(&again, again.timeline->frames.count));
    else if (sooner.fault == DC_DAMAGED)
        *err = sooner;
    dc_video_close(again.video);
    free(again.views.at);
    return false;
}

/* Beside video, audio is too small a part of the work to count. */
static bool decode_audio(viewing *v, dc_error *err)
{
    dc_media *media = v->media;

    if (!dc_media_open_audio(media, &v->audio, err))
        return false;
    if (!media->audio)
        return true;
    for (bool ended = false; !ended;) {
        if (!dc_audio_check(media->audio, &ended, err))
            return false;
        if (!media->framed)
            dc_check_advance(v->part.check, dc_source_share(&media->source));
    }
    v->has_surplus = dc_audio_take_surplus(media->audio) > 0;
    return !v->wants_info || dc_audio_list(media->audio, &v->survey.audio_packets, err);
}

static void check_audio(dc_job *job, dc_check_part *part)
{
    viewing *v = (viewing *)part;
    dc_error err;

    (void)job;
    if (!decode_audio(v, &err))
        note(part->check, &err, 0);
    else
        v->survey.audio = v->media->audio;
}

/* Leaves parts running. */
static bool decode_media(dc_job *job, viewing *v, int stream, dc_error *err)
{
    dc_media *media = v->media;

    if (dc_video_has_frames(media->video)) {
        if (!dc_video_scan(media->video, err))
            return place_in_time(job, v->part.check, media, stream, err);
        if (media->timeline->complete) {
            if (!begin_indexed(media, err))
                return false;
            dc_check_share(job, &v->part);
            return share_frames(job, v->part.check, media, err);
        }
        if (!stream_frames(job, v->part.check, media, err))
            return false;
    }
    check_audio(job, &v->part);
    return true;
}

static bool describe(dc_check *check, viewing *v, dc_error *err)
{
    const dc_media *media = v->media;
    dc_verdict *verdict = &check->verdict;
    dc_survey *survey = &v->survey;

    if (dc_has_wrong_extension(check->task->input->source.name, dc_video_container(media->video)))
        verdict->traits |= DC_TRAIT_WRONG_EXTENSION;
    if (v->has_surplus)
        verdict->traits |= DC_TRAIT_SURPLUS;
    if (media->framed && media->timeline->complete) {
        survey->timeline = media->timeline;
        survey->info = media->info;
    }
    if ((media->audio && !survey->audio) || !(survey->timeline || survey->audio))
        return true; /* damage has kept the metadata from being known */
    survey->video = media->video;
    if (!dc_survey_measure(survey, err))
        return false;
    dc_survey_put_members(survey, &verdict->info);
    verdict->traits |= dc_traits_of_survey(survey);
    return true;
}

static bool check_media(dc_job *job, dc_check *check, const dc_media_request *request, dc_audio_options audio,
                        bool needs_audio, dc_error *err)
{
    viewing v = {{check, check_audio},
                 dc_media_open(job, check->task, request, err),
                 .wants_info = !request->bytes,
                 .audio = audio};

    v.audio.wanted = true;
    if (!v.media)
        return dc_at_time(err, 0);
    if (!decode_media(job, &v, request->stream, err))
        note(check, err, 0);
    dc_check_join(job, check);
    bool ok = true;
    if (needs_audio && !v.media->audio && !check->flaws)
        ok = dc_fail(err, DC_ABSENT, "it has no audio");
    else if (v.wants_info)
        ok = describe(check, &v, err);
    dc_media_release(v.media);
    return ok;
}

bool dc_check_media_member(dc_job *job, dc_task *task, const dc_media_request *request, bool needs_audio,
                           dc_error *err)
{
    dc_check check = {task, .lock = PTHREAD_MUTEX_INITIALIZER};

    if (!check_media(job, &check, request, (dc_audio_options){0}, needs_audio, err))
        return false;
    *err = check.verdict.flaw;
    return !check.flaws;
}

/* Audio beside video is read by a second demuxer, so a pipe is spooled. */
static bool examine_media(dc_job *job, dc_check *check, const void *context, dc_error *err)
{
    const dc_stream_choice *streams = context;
    dc_media_request request = {.stream = streams->video, .any_order = true, .accepts_audio = true};
    return check_media(job, check, &request, streams->audio, false, err);
}

dc_audit_tally dc_audit_media(const dc_run_options *run, const dc_audit_options *audit,
                              const dc_stream_choice *streams, const dc_reporter *reporter)
{
    return dc_audit(run, audit,
                    &(dc_examiner){&dc_media_files, examine_media, .options = streams, .step_name = "frames"},
                    reporter);
}
