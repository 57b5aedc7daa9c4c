/* What is known of a file's timing, for people and programs. */
#pragma once

#include "video/video.h"

/* Something that happens `count` times; the worst lasts `seconds`, from `at`. */
typedef struct {
    int64_t count;
    double seconds, at;
} dc_incidents;

typedef struct {
    const char *source;
    const char *damage; /* NULL unless it was salvaged */
    const dc_video *video;

    const dc_timeline *timeline; /* NULL for an audio file */
    dc_video_info info;
    int64_t keyframes, longest_group, repeats, restarts;
    int64_t dropped; /* frames that the gaps have room for */
    dc_incidents gaps;
    /* Intervals between frames, in seconds; the last two leave out gaps and repeats. */
    double median, shortest, longest;
    bool variable;
    double worst_slip, worst_slip_at; /* how far a frame is from where a steady rate would put it */

    const dc_audio *audio; /* NULL if there is none */
    size_t audio_packets;
    double audio_start, audio_end, drift;
    dc_incidents audio_gaps;
} dc_survey;

/* The caller has set the source, the video, the timeline with its info, and the audio with its count of
 * packets. */
bool dc_survey_measure(dc_survey *survey, dc_error *err);

double dc_survey_seconds(const dc_survey *survey, int64_t frame);
/* Degrees clockwise that the stored picture is turned, after any mirror from left to right. */
int dc_survey_rotation(const dc_survey *survey, bool *mirrored);

#define DC_SUMMARY_HEADING                                                                                   \
    "file\tduration\tframes\tfps\twidth\theight\tcodec\tsample_rate\tchannels\ttraits\n"
/* The cells of that row between the first and the last, with a tab on both sides of each. */
void dc_survey_put_summary(const dc_survey *survey, dc_buffer *out);

/* The metadata as members that continue a JSON object. */
void dc_survey_put_members(const dc_survey *survey, dc_buffer *out);
/* A line of JSON, and a name and value on each line. */
void dc_survey_put_json(const dc_survey *survey, dc_buffer *out);
void dc_survey_put_info(const dc_survey *survey, int columns, dc_buffer *out);
/* What is odd about the timing, in words. Each note ends its line, in a buffer that was empty. */
void dc_survey_list_notes(const dc_survey *survey, dc_buffer *notes);
/* The same for people: after "note", each runs from column `indent` to `columns`. */
void dc_survey_put_notes(const dc_survey *survey, int indent, int columns, dc_buffer *out);

/* Frame intervals, keyframes and audio along the time axis, within `columns`. */
void dc_survey_put_plot(const dc_survey *survey, int columns, bool unicode, dc_buffer *out);
