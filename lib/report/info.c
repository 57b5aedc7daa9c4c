/* A survey as JSON, as names and values, and as notes in words. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "report/survey.h"

#define NAME_COLUMNS 23
#define NOTICEABLE 0.020    /* seconds between audio and picture */
#define UNEQUAL_LENGTH 0.25 /* seconds; less than this is ordinary */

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
    bool mirrored;

    put_count(w, "frames", dc_timeline_count(timeline));
    put_seconds(w, "duration", dc_survey_seconds(s, dc_timeline_count(timeline)));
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
}

static void put_no_video(writer *w)
{
    static const char *const names[] = {"duration", "fps",         "timebase",  "width",
                                        "height",   "rotation",    "mirrored",  "codec",
                                        "color",    "vfr",         "keyframes", "max_keyframe_interval",
                                        "gaps",     "repeated_pts"};
    put_count(w, "frames", 0);
    for (size_t i = 0; w->json && i < DC_COUNT(names); i++)
        put_plain(w, names[i], "null", "");
}

static void put_info(writer *w, const dc_survey *s)
{
    if (s->timeline)
        put_video(w, s);
    else
        put_no_video(w);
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
    put_info(&(writer){.out = out, .json = true}, s);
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

/* Notes */

static void note_gaps(const dc_incidents *gaps, const char *what, const char *meanwhile, dc_buffer *notes)
{
    if (gaps->count == 1)
        dc_buffer_printf(notes, "A gap in the %s: ", what);
    else if (gaps->count)
        dc_buffer_printf(notes, "%" PRId64 " gaps in the %s. The longest: ", gaps->count, what);
    if (gaps->count)
        dc_buffer_printf(notes, "%s for %s at %s.\n", meanwhile, dc_duration_text(gaps->seconds).text,
                         dc_clock_text(gaps->at).text);
}

static void note_frames(const dc_survey *s, dc_buffer *notes)
{
    bool gaps_are_usual = s->gaps.count > dc_timeline_count(s->timeline) / 10;

    if (s->longest - s->shortest > 0.003 || gaps_are_usual)
        dc_buffer_printf(notes, "Variable frame rate: frames last from %s to %s.\n",
                         dc_duration_text(s->shortest).text,
                         dc_duration_text(fmax(s->longest, gaps_are_usual ? s->gaps.seconds : 0)).text);
    if (!gaps_are_usual)
        note_gaps(&s->gaps, "video", "one frame stays", notes);
    if (s->repeats)
        dc_buffer_printf(notes, "Repeated stamps: %" PRId64 " frame%s no time at all.\n", s->repeats,
                         s->repeats == 1 ? " lasts" : "s last");
    if (s->restarts)
        dc_buffer_printf(notes, "The stamps start again %" PRId64 " time%s, as in files that were joined.\n",
                         s->restarts, s->restarts == 1 ? "" : "s");
    if (s->worst_slip > fmax(NOTICEABLE, s->median / 2))
        dc_buffer_printf(notes, "A program that assumes a steady %.5g fps is out by %s at %s.\n",
                         dc_ratio_value(s->timeline->fps), dc_duration_text(s->worst_slip).text,
                         dc_clock_text(s->worst_slip_at).text);
}

static void note_audio(const dc_survey *s, dc_buffer *notes)
{
    double overhang = s->timeline ? s->audio_end - dc_survey_seconds(s, dc_timeline_count(s->timeline)) : 0;

    if (fabs(s->audio_start) > NOTICEABLE + 0.005) /* beyond a packet of undeclared priming */
        dc_buffer_printf(notes, "The sound starts %s %s the first frame.\n",
                         dc_duration_text(fabs(s->audio_start)).text,
                         s->audio_start > 0 ? "after" : "before");
    note_gaps(&s->audio_gaps, "sound", "nothing plays", notes);
    if (fabs(s->drift) > NOTICEABLE)
        dc_buffer_printf(notes,
                         "Clock drift: the sound's stamps run %.2g%% %s than its samples. Played straight "
                         "through, it ends %s %s.\n",
                         100 * fabs(s->drift) / (s->audio_end - s->audio_start),
                         s->drift > 0 ? "faster" : "slower", dc_duration_text(fabs(s->drift)).text,
                         s->drift > 0 ? "early" : "late");
    if (fabs(overhang) > UNEQUAL_LENGTH)
        dc_buffer_printf(notes, "The sound ends %s %s the video does.\n",
                         dc_duration_text(fabs(overhang)).text, overhang > 0 ? "after" : "before");
}

void dc_survey_put_notes(const dc_survey *s, int indent, int columns, dc_buffer *out)
{
    dc_buffer notes = {0};
    dc_span rest, note;

    if (s->timeline)
        note_frames(s, &notes);
    if (s->audio)
        note_audio(s, &notes);
    if (!notes.size)
        dc_buffer_puts(&notes, s->timeline && s->audio ? "The timing is steady, and the sound keeps step."
                                                       : "The timing is steady.");
    for (rest = dc_span_of(dc_buffer_text(&notes)); dc_span_split(&rest, '\n', &note) && note.length;) {
        size_t line = out->size;
        dc_buffer_puts(out, "note");
        dc_put_wrapped(out, line, note, (size_t)indent, (size_t)columns);
    }
    out->failed |= notes.failed;
    dc_buffer_free(&notes);
}
