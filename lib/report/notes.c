/* What is odd about a survey's timing, in words. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "report/survey.h"

#define NOTICEABLE 0.020    /* seconds between audio and picture */
#define UNEQUAL_LENGTH 0.25 /* seconds; less than this is ordinary */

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
    bool has_others = s->repeats || (s->gaps.count && !gaps_are_usual); /* of which the next notes tell */

    if (s->longest - s->shortest > 0.003 || gaps_are_usual)
        dc_buffer_printf(notes, "Variable frame rate: %sframes last from %s to %s.\n",
                         has_others ? "most " : "", dc_duration_text(s->shortest).text,
                         dc_duration_text(fmax(s->longest, gaps_are_usual ? s->gaps.seconds : 0)).text);
    if (!gaps_are_usual)
        note_gaps(&s->gaps, "video", "one frame stays", notes);
    if (s->repeats)
        dc_buffer_printf(notes, "Repeated timestamps: %" PRId64 " frame%s no time at all.\n", s->repeats,
                         s->repeats == 1 ? " lasts" : "s last");
    if (s->restarts)
        dc_buffer_printf(notes,
                         "The timestamps start again %" PRId64 " time%s, as in files that were joined.\n",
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
        dc_buffer_printf(notes, "The audio starts %s %s the first frame.\n",
                         dc_duration_text(fabs(s->audio_start)).text,
                         s->audio_start > 0 ? "after" : "before");
    note_gaps(&s->audio_gaps, "audio", "nothing plays", notes);
    if (fabs(s->drift) > NOTICEABLE)
        dc_buffer_printf(
            notes,
            "Clock drift: the audio's timestamps run %.2g%% %s than its samples. Played straight "
            "through, it ends %s %s.\n",
            100 * fabs(s->drift) / (s->audio_end - s->audio_start), s->drift > 0 ? "faster" : "slower",
            dc_duration_text(fabs(s->drift)).text, s->drift > 0 ? "early" : "late");
    if (fabs(overhang) > UNEQUAL_LENGTH)
        dc_buffer_printf(notes, "The audio ends %s %s the video does.\n",
                         dc_duration_text(fabs(overhang)).text, overhang > 0 ? "after" : "before");
}

void dc_survey_list_notes(const dc_survey *s, dc_buffer *notes)
{
    if (s->timeline)
        note_frames(s, notes);
    if (s->audio)
        note_audio(s, notes);
    if (!notes->size)
        dc_buffer_puts(notes, s->timeline && s->audio ? "The timing is steady, and the audio keeps step.\n"
                                                      : "The timing is steady.\n");
}

void dc_survey_put_notes(const dc_survey *s, int indent, int columns, dc_buffer *out)
{
    dc_buffer notes = {0};
    dc_span rest, note;

    dc_survey_list_notes(s, &notes);
    for (rest = dc_span_of(dc_buffer_text(&notes)); dc_span_split(&rest, '\n', &note) && note.length;) {
        size_t line = out->size;
        dc_buffer_puts(out, "note");
        dc_put_wrapped(out, line, note, (size_t)indent, (size_t)columns);
    }
    out->failed |= notes.failed;
    dc_buffer_free(&notes);
}
