/* A survey as a drawing. Each column is a slice of time. Its bar is solid up to the shortest interval between
 * frames in that slice, and shaded on to the longest. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/survey.h"

#define ROWS 8
#define GUTTER 9 /* for the labels, with the axis */
#define LEAST_COLUMNS 24
#define MOST_COLUMNS 400

typedef struct {
    const char *axis, *corner, *rule, *tick, *shade, *over, *key, *audio, *hole;
    const char *eighths[9];
} glyphs;

static const glyphs ascii = {"|", "+", "-", "+", ":",
                             "^", "K", "=", "!", {" ", "_", "_", "_", "=", "=", "=", "#", "#"}};
static const glyphs drawn = {"│", "└", "─", "┬", "░",
                             "▲", "◆", "━", "╳", {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};

typedef struct {
    double shortest, longest;
    bool key, audio, audio_gap;
} slice;

typedef struct {
    const glyphs *ink;
    int count;
    double length, top; /* seconds across, and up */
    slice slices[MOST_COLUMNS];
    dc_buffer *out;
} plot;

/* The slices that a stretch of time touches, of which there is always one. */
static void locate(const plot *p, double from, double to, int *first, int *last)
{
    double scale = p->count / p->length, low = floor(from * scale + 1e-9), high = ceil(to * scale - 1e-9) - 1;
    *first = (int)DC_CLAMP(low, 0, p->count - 1);
    *last = (int)DC_CLAMP(high, *first, p->count - 1);
}

static void mark_frames(plot *p, const dc_survey *s)
{
    int first, last;
    for (int64_t i = 0; i < dc_timeline_count(s->timeline); i++) {
        double from = dc_survey_seconds(s, i), interval = dc_survey_seconds(s, i + 1) - from;
        locate(p, from, from + interval, &first, &last);
        p->slices[first].key |= s->timeline->frames.at[i].key;
        if (!s->variable) /* rounded timestamps are not worth a ragged edge */
            interval = s->median;
        for (slice *c = p->slices + first; c <= p->slices + last; c++) {
            c->shortest = c->longest < 0 ? interval : fmin(c->shortest, interval);
            c->longest = fmax(c->longest, interval);
        }
    }
}

static void mark_audio(plot *p, const dc_survey *s)
{
    double rate = dc_audio_describe(s->audio)->source_rate;
    int first, last;

    for (size_t i = 0; i < s->audio_packets; i++) {
        dc_audio_packet packet = dc_audio_packet_at(s->audio, i);
        double from = (double)packet.from / rate;
        locate(p, from, (double)packet.to / rate, &first, &last);
        for (int c = first; packet.to > DC_MAX(packet.from, 0) && c <= last; c++)
            p->slices[c].audio = true;
        locate(p, from - packet.late, from, &first, &last);
        for (int c = first; packet.is_after_gap && c <= last; c++)
            p->slices[c].audio_gap = true;
    }
}

static void end_line(dc_buffer *out)
{
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    dc_buffer_putc(out, '\n');
}

static void put_bars(const plot *p)
{
    for (int row = ROWS - 1; row >= 0; row--) {
        dc_buffer_printf(p->out, "%*.*s %s", GUTTER - 2, GUTTER - 2,
                         row % 2 ? dc_duration_text(p->top * (row + 1) / ROWS).text : "", p->ink->axis);
        for (const slice *c = p->slices; c < p->slices + p->count; c++) {
            double solid = round(8 * (c->shortest / p->top * ROWS - row)),
                   shaded = round(8 * (c->longest / p->top * ROWS - row));
            if (row == ROWS - 1 && shaded > 8)
                dc_buffer_puts(p->out, p->ink->over);
            else if (solid < 4 && shaded >= 4)
                dc_buffer_puts(p->out, p->ink->shade);
            else
                dc_buffer_puts(p->out, p->ink->eighths[(int)DC_CLAMP(solid, 0, 8)]);
        }
        end_line(p->out);
    }
}

static void put_strip(const plot *p, bool audio)
{
    dc_buffer_printf(p->out, "%*s %s", GUTTER - 2, audio ? "audio" : "keys", p->ink->axis);
    for (const slice *c = p->slices; c < p->slices + p->count; c++)
        dc_buffer_puts(p->out, !audio         ? (c->key ? p->ink->key : " ")
                               : c->audio_gap ? p->ink->hole
                               : c->audio     ? p->ink->audio
                                              : " ");
    end_line(p->out);
}

/* Ticks at round times, far enough apart for their labels. */
static void put_time_axis(const plot *p)
{
    static const double steps[] = {0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    double least = 11 * p->length / p->count, step = 3600 * ceil(least / 3600);
    char labels[MOST_COLUMNS + 1];

    for (size_t i = DC_COUNT(steps); i-- > 0 && steps[i] >= least;)
        step = steps[i];
    memset(labels, ' ', sizeof labels);
    dc_buffer_printf(p->out, "%*s%s", GUTTER - 1, "", p->ink->corner);
    for (int c = 0, k = 0; c < p->count; c++) {
        bool ticks = k * step * p->count / p->length + 1e-9 < c + 1;
        dc_short_text label = dc_clock_text(k * step);
        size_t length = strlen(label.text) - (step < 1 ? 2 : 4); /* without the milliseconds */
        dc_buffer_puts(p->out, ticks ? p->ink->tick : p->ink->rule);
        if (ticks && c + (int)length <= p->count)
            memcpy(labels + c, label.text, length); /* NOLINT(bugprone-not-null-terminated-result) */
        k += ticks;
    }
    dc_buffer_printf(p->out, "\n%*s%.*s", GUTTER, "", p->count, labels);
    end_line(p->out);
}

static void put_title(const dc_survey *s, int columns, dc_buffer *out)
{
    dc_buffer text = {0};
    dc_put_visible(&text, s->source, strlen(s->source));
    const char *name = dc_buffer_text(&text),
               *kept = name + (text.size > (size_t)columns ? text.size - (size_t)columns + 3 : 0);
    while ((*kept & 0xc0) == 0x80)
        kept++;
    dc_buffer_printf(out, "%s%s\n", kept > name ? "..." : "", kept);
    dc_buffer_clear(&text);
    if (s->timeline) {
        dc_buffer_printf(&text, "Time between frames: %zu frames, usually %s apart",
                         s->timeline->frames.count, dc_duration_text(s->median).text);
        dc_put_wrapped(out, out->size, dc_span_of(dc_buffer_text(&text)), 0, (size_t)columns);
    }
    dc_buffer_free(&text);
}

void dc_survey_put_plot(const dc_survey *s, int columns, bool unicode, dc_buffer *out)
{
    columns = DC_CLAMP(columns, LEAST_COLUMNS, MOST_COLUMNS);
    plot p = {.ink = unicode ? &drawn : &ascii, .count = columns - GUTTER - 1, .out = out};

    p.length = fmax(
        fmax(s->timeline ? dc_survey_seconds(s, dc_timeline_count(s->timeline)) : 0, s->audio_end), 0.001);
    /* A long stall runs off the top rather than flatten the rest. */
    p.top = fmax(s->median, 0.001) * (s->gaps.seconds > 2 * s->median ? 4 : 2);
    for (int c = 0; c < p.count; c++)
        p.slices[c].longest = -1;
    put_title(s, columns, out);
    if (s->timeline) {
        mark_frames(&p, s);
        put_bars(&p);
        put_strip(&p, false);
    }
    if (s->audio) {
        mark_audio(&p, s);
        put_strip(&p, true);
    }
    put_time_axis(&p);
    dc_survey_put_notes(s, 6, columns, out);
}
