#include "container/track.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_FPS 25 /* FFmpeg's own guess, for a stream that states none */

static bool is_kind(const AVStream *stream, enum AVMediaType type)
{
    return stream->codecpar->codec_type == type && !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
}

static unsigned count_streams(const AVFormatContext *context, enum AVMediaType type, int *first)
{
    unsigned count = 0;
    *first = -1;
    for (unsigned i = 0; i < context->nb_streams; i++)
        if (is_kind(context->streams[i], type) && !count++)
            *first = (int)i;
    return count;
}

static enum AVMediaType type_wanted(const AVFormatContext *context, dc_stream_want want)
{
    if (want == DC_WANT_EITHER)
        return count_streams(context, AVMEDIA_TYPE_VIDEO, &(int){0}) ? AVMEDIA_TYPE_VIDEO
                                                                     : AVMEDIA_TYPE_AUDIO;
    return want == DC_WANT_AUDIO ? AVMEDIA_TYPE_AUDIO : AVMEDIA_TYPE_VIDEO;
}

static bool choose_stream(AVFormatContext *context, dc_stream_want want, int related, int *number,
                          dc_error *err)
{
    enum AVMediaType type = type_wanted(context, want);

    if (*number >= (int)context->nb_streams)
        return dc_fail(err, DC_INVALID, "no stream %d: it has %u, counted from 0", *number,
                       context->nb_streams);
    if (*number >= 0) {
        const AVStream *stream = context->streams[*number];
        const char *name = stream->disposition & AV_DISPOSITION_ATTACHED_PIC
                               ? "cover art"
                               : dc_av.av_get_media_type_string(stream->codecpar->codec_type);
        if (is_kind(stream, type))
            return true;
        return dc_fail(err, DC_INVALID, "stream %d is %s, not %s", *number, name ? name : "of no known kind",
                       dc_av.av_get_media_type_string(type));
    }
    const AVCodec *decoder; /* asking for which passes over audio that has none */
    int best = dc_av.av_find_best_stream(context, type, -1, related,
                                         type == AVMEDIA_TYPE_AUDIO ? &decoder : NULL, 0);
    if (!count_streams(context, type, number))
        return dc_fail(err, DC_ABSENT, "it has no %s",
                       want == DC_WANT_EITHER  ? "video or audio"
                       : want == DC_WANT_AUDIO ? "audio"
                                               : "video stream");
    if (best >= 0 && is_kind(context->streams[best], type))
        *number = best;
    return true;
}

static dc_ratio positive(AVRational value)
{
    return DC_MIN(value.num, value.den) > 0 ? dc_ratio_of(value.num, value.den) : (dc_ratio){0};
}

/* From the first of the two that has it, or else from any stream. */
static void copy_tag(char *into, size_t size, const char *name, const AVDictionary *first,
                     const AVDictionary *second, const AVFormatContext *context)
{
    const AVDictionaryEntry *tag = dc_av.av_dict_get(first, name, NULL, 0);

    if (!tag)
        tag = dc_av.av_dict_get(second, name, NULL, 0);
    for (unsigned i = 0; !tag && i < context->nb_streams; i++)
        tag = dc_av.av_dict_get(context->streams[i]->metadata, name, NULL, 0);
    snprintf(into, size, "%s", tag ? tag->value : "");
}

static bool describe_track(dc_track *track, AVFormatContext *context, dc_error *err)
{
    AVStream *stream = context->streams[track->number];
    const int32_t *matrix = dc_av_display_matrix(stream);

    track->is_audio = stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    bool states_duration = dc_track_has(track, DC_EXACT_INDEX) ||
                           context->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
    if (states_duration && dc_in_range(stream->duration, 1, INT64_MAX / 4 - 1))
        track->duration = stream->duration;
    track->timebase = positive(stream->time_base);
    track->fps = positive(stream->avg_frame_rate);
    if (!dc_given(track->fps) || context->iformat->flags & AVFMT_NOTIMESTAMPS)
        track->fps = positive(dc_av_guess_frame_rate(context, stream));
    if (!dc_given(track->fps))
        track->fps = dc_whole(USUAL_FPS);
    track->aspect = positive(stream->sample_aspect_ratio);
    copy_tag(track->timecode, sizeof track->timecode, "timecode", stream->metadata, context->metadata,
             context);
    copy_tag(track->creation_time, sizeof track->creation_time, "creation_time", context->metadata,
             stream->metadata, context);
    track->has_matrix = matrix != NULL;
    if (matrix)
        memcpy(track->matrix, matrix, sizeof track->matrix);
    if (!dc_given(track->timebase))
        return dc_fail(err, DC_DAMAGED, "its stream has no time base");
    if (!(track->codec = dc_av.avcodec_parameters_alloc()))
        return dc_fail_memory(err);
    if (dc_av.avcodec_parameters_copy(track->codec, stream->codecpar) < 0)
        return dc_fail_memory(err);
    return true;
}

bool dc_track_has_rivals(const AVFormatContext *context, dc_stream_want want)
{
    return count_streams(context, type_wanted(context, want), &(int){0}) > 1;
}

bool dc_track_choose(dc_track *track, AVFormatContext *context, dc_stream_want want, int number,
                     dc_error *err)
{
    track->number = number;
    if (!choose_stream(context, want, track->beside ? track->beside->number : -1, &track->number, err))
        return false;
    if (!describe_track(track, context, err))
        return false;
    if (!track->container.type->describe)
        return true;
    return track->container.type->describe(track, context, err);
}

void dc_track_set_aperture(dc_track *track, int64_t width, int64_t height, const int64_t margins[4])
{
    int64_t sum = 0;

    for (int i = 0; i < 4; i++) {
        if (!dc_in_range(margins[i], 0, UINT16_MAX))
            return;
        sum += margins[i];
    }
    int64_t across = width - margins[0] - margins[2], down = height - margins[1] - margins[3];
    if (DC_MIN(across, down) <= 0 || DC_MAX(width, height) > INT_MAX)
        return;
    if (sum)
        track->aperture = (dc_aperture){
            (int)width, (int)height, {(int)margins[0], (int)margins[1], (int)across, (int)down}};
}

void dc_track_free(dc_track *track)
{
    free(track->edits.at);
    track->edits = (dc_edit_list){0};
    if (track->codec)
        dc_av.avcodec_parameters_free(&track->codec);
}
