/* vpts --check, and the videos and sounds in shards. Frames are fetched as vread fetches them: by the index,
 * a few keyframes to a thread, or else in one pass. Flaws rank by their time. */
#include <stdlib.h>

#include "film/listen.h"
#include "job/check.h"
#include "report/survey.h"

#define LEAST_COST 20000000 /* pixels that are worth a seek and another thread */

typedef struct {
    dc_check_part part;
    dc_film *film;
    size_t first, end; /* frames */
} stretch;

typedef struct {
    dc_check_part part;
    dc_film *film;
    dc_survey survey;
    bool wants_facts;
} viewing;

static double seconds_of(const dc_film *film, size_t frame)
{
    return frame ? dc_ratio_value(dc_timeline_seconds(film->timeline, (int64_t)frame)) : 0;
}

static void note(dc_check *check, dc_error *flaw, double seconds)
{
    if (!flaw->place.has_seconds)
        dc_at_time(flaw, seconds);
    dc_check_note(check, flaw->place.seconds, flaw);
}

/* With one thread, the reader is told of the frames beyond, since it will go straight on to them. */
static void check_stretch(dc_job *job, dc_check_part *part)
{
    stretch *s = (stretch *)part;
    const int64_t *frames = s->film->frames.at;
    size_t horizon = dc_check_cores(part->check) > 1 ? s->end : s->film->frames.count, i = s->first;
    dc_error err;
    dc_reader *reader = dc_video_borrow_reader(s->film->video, &err);

    (void)job;
    for (; reader && i < s->end; i++) {
        const dc_frame *frame = dc_reader_get(reader, frames[i], frames + i, horizon - i, &err);
        if (!frame || !dc_frame_format(frame, &(dc_format){0}, &err))
            break;
        dc_check_advance(part->check, (double)++s->film->fetched / (double)s->film->frames.count);
    }
    if (i < s->end)
        note(part->check, &err, seconds_of(s->film, i));
    dc_video_return_reader(s->film->video, reader);
    free(s);
}

static size_t end_of_stretch(const dc_film *film, size_t first)
{
    int64_t i = (int64_t)first + 1;
    for (size_t cost = 0; i < (int64_t)film->frames.count; i++)
        if (dc_video_start_of(film->video, i) > dc_video_start_of(film->video, i - 1) &&
            (cost += dc_film_cost(film, i - 1)) >= LEAST_COST)
            break;
    return (size_t)i;
}

static bool share_frames(dc_job *job, dc_check *check, dc_film *film, dc_error *err)
{
    for (size_t first = 0, end; first < film->frames.count; first = end) {
        if (dc_check_is_settled(check, seconds_of(film, first)))
            break;
        stretch *s = malloc(sizeof *s);
        if (!s)
            return dc_fail_memory(err);
        end = end_of_stretch(film, first);
        *s = (stretch){{check, check_stretch}, film, first, end};
        dc_check_share(job, &s->part);
    }
    return true;
}

static bool begin_indexed(dc_film *film, dc_error *err)
{
    for (int64_t i = 0; i < dc_timeline_count(film->timeline); i++)
        if (!DC_PUSH(&film->frames, i))
            return dc_fail_memory(err);
    return dc_film_frame_first(film, film->frames.at, film->frames.count, err);
}

static bool stream_frames(const dc_check *check, dc_film *film, dc_error *err)
{
    const dc_frame *frame;
    while (dc_video_stream(film->video, &frame, err)) {
        if (!frame)
            return true;
        if (!(film->framed ? dc_frame_format(frame, &(dc_format){0}, err) : dc_film_frame(film, frame, err)))
            break;
        dc_check_advance(check, dc_source_share(&film->source));
    }
    return !err->place.has_seconds && dc_at_time(err, seconds_of(film, film->timeline->frames.count));
}

/* A scan knows only the byte at which the container breaks. Decoding up to there gives the time, and finds
 * any damage that comes sooner. */
static bool place_in_time(const dc_check *check, dc_film *film, int stream, dc_error *err)
{
    dc_film again = {.task = film->task, .framing = film->framing};
    dc_error sooner;

    if (err->fault != DC_DAMAGED || err->place.has_seconds)
        return false;
    again.video = dc_video_open(&film->source,
                                &(dc_video_options){stream, .limits = dc_task_limits(film->task)}, &sooner);
    if (!again.video)
        return false;
    again.timeline = dc_video_timeline(again.video);
    if (stream_frames(check, &again, &sooner))
        dc_at_time(err, seconds_of(&again, again.timeline->frames.count));
    else if (sooner.fault == DC_DAMAGED)
        *err = sooner;
    dc_video_close(again.video);
    return false;
}

/* Beside video, sound is too small a part of the work to count. */
static bool hear_all(const dc_check *check, dc_film *film, dc_error *err)
{
    for (bool ended = false; !ended;) {
        if (!dc_sound_check(film->sound, &ended, err))
            return false;
        if (!film->framed)
            dc_check_advance(check, dc_source_share(&film->source));
    }
    return true;
}

static void check_sound(dc_job *job, dc_check_part *part)
{
    viewing *v = (viewing *)part;
    dc_film *film = v->film;
    dc_error err;

    (void)job;
    if (!dc_film_open_sound(film, &(dc_sound_options){.wanted = true}, &err) ||
        (film->sound && !(hear_all(part->check, film, &err) &&
                          (!v->wants_facts || dc_sound_list(film->sound, &v->survey.sound_packets, &err)))))
        note(part->check, &err, 0);
    else
        v->survey.sound = film->sound;
}

/* Leaves parts running. */
static bool decode_film(dc_job *job, viewing *v, int stream, dc_error *err)
{
    dc_film *film = v->film;
    bool has_frames = dc_video_has_frames(film->video);

    if (has_frames && !dc_video_scan(film->video, err))
        return place_in_time(v->part.check, film, stream, err);
    bool indexed = has_frames && film->timeline->complete;
    if (has_frames && !(indexed ? begin_indexed(film, err) : stream_frames(v->part.check, film, err)))
        return false;
    if (indexed)
        dc_check_share(job, &v->part);
    else
        check_sound(job, &v->part);
    return !indexed || share_frames(job, v->part.check, film, err);
}

static bool describe(dc_check *check, viewing *v, dc_error *err)
{
    const dc_film *film = v->film;
    dc_verdict *verdict = &check->verdict;
    dc_survey *survey = &v->survey;

    if (dc_has_wrong_extension(check->task->input->source.name, dc_video_container(film->video)))
        verdict->traits |= DC_TRAIT_WRONG_EXTENSION;
    if (film->framed && film->timeline->complete) {
        survey->timeline = film->timeline;
        survey->look = film->look;
    }
    if ((film->sound && !survey->sound) || !(survey->timeline || survey->sound))
        return true; /* damage has kept the facts from being known */
    if (!dc_survey_measure(survey, err))
        return false;
    dc_survey_put_members(survey, &verdict->facts);
    verdict->traits |= (survey->variable ? DC_TRAIT_VFR : 0) |
                       (survey->look.format.orientation ? DC_TRAIT_ROTATED : 0) |
                       (survey->look.format.transfer != DC_SDR ? DC_TRAIT_HDR : 0);
    return true;
}

static bool check_film(dc_job *job, dc_check *check, const dc_film_request *request, bool needs_sound,
                       dc_error *err)
{
    viewing v = {
        {check, check_sound}, dc_film_open(job, check->task, request, err), .wants_facts = !request->key};

    if (!v.film)
        return dc_at_time(err, 0);
    if (!decode_film(job, &v, request->stream, err))
        note(check, err, 0);
    dc_check_join(job, check);
    bool ok = (!needs_sound || v.film->sound || check->flaws || dc_fail(err, DC_ABSENT, "it has no sound")) &&
              (!v.wants_facts || describe(check, &v, err));
    dc_film_release(v.film);
    return ok;
}

bool dc_check_media_member(dc_job *job, dc_task *task, const dc_film_request *request, bool needs_sound,
                           dc_error *err)
{
    dc_check check = {task, .lock = PTHREAD_MUTEX_INITIALIZER};

    if (!check_film(job, &check, request, needs_sound, err))
        return false;
    *err = check.verdict.flaw;
    return !check.flaws;
}

/* Sound beside video is read by a second demuxer, so a pipe is spooled. */
static bool examine_media(dc_job *job, dc_check *check, const void *stream, dc_error *err)
{
    dc_film_request request = {.stream = *(const int *)stream, .any_order = true, .sound_will_do = true};
    return check_film(job, check, &request, false, err);
}

dc_audit_tally dc_audit_media(const dc_run_options *run, const dc_audit_options *audit, int stream,
                              const dc_reporter *reporter)
{
    return dc_audit(run, audit,
                    &(dc_examiner){&dc_media_files, examine_media, .options = &stream, .step_name = "frames"},
                    reporter);
}
