/* A survey as JSON, as names and values, and as a row. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "container/track.h"
#include "report/survey.h"

#define NAME_COLUMNS 23

/* One walk over the metadata gives both forms, so they cannot come to differ. */
typedef struct {
    dc_buffer *out;
    bool json, first;
    const char *group;
} writer;

static void put_name(writer *w, const char *name)
{
    size_t start = w->out->size;
    if (w->json)
        dc_buffer_printf(w->out, "%s\"%s\":", w->first ? "" : ",", name);
    else
        dc_buffer_printf(w->out, "%s%s%s", w->group ? w->group : "", w->group ? "." : "", name);
    dc_buffer_fill(w->out, ' ', w->json ? 0 : NAME_COLUMNS - DC_MIN(w->out->size - start, NAME_COLUMNS - 1));
    w->first = false;
}

static void put_plain(writer *w, const char *name, const char *json, const char *for_people)
{
    put_name(w, name);
    dc_buffer_printf(w->out, "%s%s", w->json ? json : for_people, w->json ? "" : "\n");
}

static void put_word(writer *w, const char *name, const char *word)
{
    put_name(w, name);
    dc_buffer_printf(w->out, w->json ? "\"%s\"" : "%s\n", word);
}

/* It is unknown if it is NULL or empty. */
static void put_text(writer *w, const char *name, const char *text)
{
    if (!text || !*text) {
        put_plain(w, name, "null", "unknown");
        return;
    }
    put_name(w, name);
    if (w->json)
        dc_json_put_string(w->out, text);
    else
        dc_put_visible(w->out, text, strlen(text));
    dc_buffer_puts(w->out, w->json ? "" : "\n");
}

/* It is unknown if it is not finite. */
static void put_measured(writer *w, const char *name, int decimals, double value)
{
    char text[400];

    snprintf(text, sizeof text, "%.*f", decimals, value);
    put_plain(w, name, isfinite(value) ? text : "null", isfinite(value) ? text : "unknown");
}

static void put_count(writer *w, const char *name, int64_t count)
{
    put_name(w, name);
    dc_buffer_printf(w->out, "%" PRId64 "%s", count, w->json ? "" : "\n");
}

static void put_seconds(writer *w, const char *name, double seconds)
{
    put_name(w, name);
    dc_buffer_printf(w->out, "%.6f%s", fabs(seconds) < 5e-7 ? 0 : seconds, w->json ? "" : "\n");
}

static void put_truth(writer *w, const char *name, bool truth)
{
    put_plain(w, name, truth ? "true" : "false", truth ? "yes" : "no");
}

/* NULL ends the group. */
static void put_group(writer *w, const char *name)
{
    if (w->json && name)
        put_name(w, name);
    dc_buffer_puts(w->out, !w->json ? "" : name ? "{" : "}");
    w->group = name;
    w->first = name != NULL;
}

static void put_rate(writer *w, dc_ratio fps)
{
    put_word(w, "fps", dc_ratio_text(fps).text);
    if (!w->json && fps.den != 1 && !w->out->failed) {
        w->out->size--;
        dc_buffer_printf(w->out, " (%.5g)\n", dc_ratio_value(fps));
    }
}

static void put_video(writer *w, const dc_survey *s)
{
    const dc_timeline *timeline = s->timeline;
    int64_t frames = dc_timeline_count(timeline);
    bool mirrored;

    put_count(w, "frames", frames);
    put_seconds(w, "duration", dc_survey_seconds(s, frames));
    put_rate(w, timeline->fps);
    put_word(w, "timebase", dc_ratio_text(timeline->timebase).text);
    put_count(w, "width", dc_upright_width(&s->info.format));
    put_count(w, "height", dc_upright_height(&s->info.format));
    put_count(w, "rotation", dc_survey_rotation(s, &mirrored));
    put_truth(w, "mirrored", mirrored);
    put_word(w, "codec", s->info.codec);
    put_group(w, "color");
    put_word(w, "matrix", s->info.matrix);
    put_word(w, "range", s->info.range);
    put_word(w, "transfer", s->info.transfer);
    put_count(w, "bits", s->info.format.bits);
    put_group(w, NULL);
    put_truth(w, "vfr", s->variable);
    put_count(w, "keyframes", s->keyframes);
    put_count(w, "max_keyframe_interval", s->longest_group);
    put_count(w, "gaps", s->gaps.count);
    put_count(w, "repeated_pts", s->repeats);
    put_measured(w, "measured_fps", 6, frames > 1 ? 1 / s->median : NAN);
    put_count(w, "dropped_frames", s->dropped);
    put_text(w, "field_order", s->info.field_order);
    put_text(w, "pixel_aspect", dc_given(s->info.aspect) ? dc_ratio_text(s->info.aspect).text : NULL);
    put_text(w, "pixel_format", s->info.pixel_format);
    put_measured(w, "bitrate", 0, 8 * (double)dc_video_bytes(s->video) / dc_survey_seconds(s, frames));
    put_text(w, "timecode", dc_video_track(s->video)->timecode);
}

static void put_no_video(writer *w)
{
    static const char *const names[] = {
        "duration",    "fps",          "timebase",     "width",
        "height",      "rotation",     "mirrored",     "codec",
        "color",       "vfr",          "keyframes",    "max_keyframe_interval",
        "gaps",        "repeated_pts", "measured_fps", "dropped_frames",
        "field_order", "pixel_aspect", "pixel_format", "bitrate",
        "timecode"};
    put_count(w, "frames", 0);
    for (size_t i = 0; w->json && i < DC_COUNT(names); i++)
        put_plain(w, names[i], "null", "");
}

static void put_info(writer *w, const dc_survey *s)
{
    const dc_track *track = dc_video_track(s->video);

    put_count(w, "stream", s->timeline || !s->audio ? track->number : dc_audio_describe(s->audio)->stream);
    if (s->timeline)
        put_video(w, s);
    else
        put_no_video(w);
    put_text(w, "creation_time", track->creation_time);
    if (!s->audio) {
        put_plain(w, "audio", "null", "none");
        return;
    }
    const dc_audio_info *audio = dc_audio_describe(s->audio);
    put_group(w, "audio");
    put_word(w, "codec", audio->codec);
    put_count(w, "sample_rate", audio->source_rate);
    put_count(w, "channels", audio->source_channels);
    put_word(w, "timebase", dc_ratio_text(audio->timebase).text);
    put_seconds(w, "offset", s->audio_start);
    put_seconds(w, "duration", s->audio_end - s->audio_start);
    put_count(w, "gaps", s->audio_gaps.count);
    put_seconds(w, "drift", s->drift);
    put_group(w, NULL);
}

void dc_survey_put_members(const dc_survey *s, dc_buffer *out)
{
    dc_buffer notes = {0};
    dc_span note;

    put_info(&(writer){.out = out, .json = true}, s);
    dc_survey_list_notes(s, &notes);
    dc_buffer_puts(out, ",\"notes\":[");
    for (dc_span rest = dc_span_of(dc_buffer_text(&notes));
         dc_span_split(&rest, '\n', &note) && note.length;) {
        dc_json_put_text(out, note.text, note.length);
        dc_buffer_puts(out, rest.length ? "," : "");
    }
    dc_buffer_putc(out, ']');
    out->failed |= notes.failed;
    dc_buffer_free(&notes);
}

void dc_survey_put_summary(const dc_survey *s, dc_buffer *out)
{
    const dc_audio_info *audio = s->audio ? dc_audio_describe(s->audio) : NULL;

    if (s->timeline)
        dc_buffer_printf(out, "\t%.6f\t%zu\t%.6g\t%d\t%d\t%s",
                         dc_survey_seconds(s, dc_timeline_count(s->timeline)), s->timeline->frames.count,
                         dc_ratio_value(s->timeline->fps), dc_upright_width(&s->info.format),
                         dc_upright_height(&s->info.format), s->info.codec);
    else
        dc_buffer_printf(out, "\t%.6f\t0\t\t\t\t%s", s->audio_end - s->audio_start,
                         audio ? audio->codec : "");
    if (audio)
        dc_buffer_printf(out, "\t%d\t%d\t", audio->source_rate, audio->source_channels);
    else
        dc_buffer_puts(out, "\t\t\t");
}

void dc_survey_put_json(const dc_survey *s, dc_buffer *out)
{
    dc_buffer_putc(out, '{');
    dc_json_put_name(out, "source", s->source);
    if (s->damage) {
        dc_buffer_puts(out, ",\"damaged\":");
        dc_json_put_string(out, s->damage);
    }
    dc_survey_put_members(s, out);
    dc_buffer_puts(out, ",\"pts\":[");
    for (size_t i = 0; s->timeline && i < s->timeline->frames.count; i++) {
        dc_buffer_puts(out, i ? "," : "");
        dc_buffer_put_int(out, s->timeline->frames.at[i].pts);
    }
    dc_buffer_puts(out, "]}\n");
}

void dc_survey_put_info(const dc_survey *s, int columns, dc_buffer *out)
{
    writer w = {.out = out};
    put_name(&w, "source");
    dc_put_visible(out, s->source, strlen(s->source));
    dc_buffer_putc(out, '\n');
    put_info(&w, s);
    dc_survey_put_notes(s, NAME_COLUMNS, columns, out);
}
