#include "tool/vwrite.h"

#include <string.h>
#include <unistd.h>

#include "record/read.h"
#include "run/records.h"
#include "transcode/records.h"
#include "transcode/sink.h"

typedef struct {
    const dc_transcoding *options;
    dc_joined_file *joined;
} settings;

/* One stream of records. */
typedef struct {
    dc_record_transcoder records;
    dc_framing framing;
    dc_buffer key, next_key;
    bool is_lost; /* that key's file */
} stream;

static bool choose_format(dc_vwrite_options *o, const char *output, dc_error *err)
{
    const char *dot = strrchr(output, '.');
    int named = dot ? dc_media_format_for(dc_span_of(dot + 1)) : -1;

    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return dc_fail(err, DC_INVALID, "-o -: this is a terminal");
    if (o->format < 0)
        o->format = named;
    if (o->format < 0)
        return dc_fail(err, DC_INVALID,
                       "-o %.200s: expected a name that ends in .mp4, .mov, .mkv, .webm, .y4m, .wav, .flac, "
                       ".opus, .mp3 or .m4a, or one of those as --format",
                       output);
    if (named != o->format && dc_has_extension(output, dc_media_files.extensions))
        return dc_fail(err, DC_INVALID, "--format %s disagrees with -o %.200s",
                       dc_media_format_names[o->format], output);
    return true;
}

bool dc_vwrite_options_finish(dc_vwrite_options *options, const dc_run_options *run, dc_error *err)
{
    dc_transcoding *o = &options->transcoding;
    bool asks_for_frames =
        dc_given(o->rate) || dc_given(o->selection.fps) || dc_pixel_options_are_given(&o->pixels);

    if (!run->output)
        return dc_fail(err, DC_INVALID, "expected -o with a file's name or a pattern, or -o - with --format");
    if (!choose_format(options, run->output, err) ||
        !dc_media_encoding_finish(&o->encoding, options->format, o->audio.rate, o->audio.channels, err))
        return false;
    if (!dc_holds_video(&o->encoding) && (asks_for_frames || o->no_audio))
        return dc_fail(err, DC_INVALID,
                       "%s holds audio alone, so it takes no --no-audio, --fps, --rate or pixel options",
                       o->encoding.extension);
    if (!dc_pixel_options_finish(&o->pixels, err) || !dc_selection_check(&o->selection, err))
        return false;
    return dc_transcoding_finish(o, err);
}

static bool emit_whole(dc_transcoder *t, dc_media *media, dc_item *item, dc_error *err)
{
    dc_parcel *note = dc_parcel_take(&(dc_parcel){.item = item}, sizeof *note, err);

    t->file = &item->bytes;
    if (!note || !dc_transcode_media(t, media, err) ||
        !dc_task_reserve(t->job, t->task, item->bytes.size, err)) {
        dc_task_discard(t->task, item);
        return false;
    }
    *note = (dc_parcel){.losses = t->losses};
    item->payload = note;
    item->naming = t->naming;
    return dc_task_emit(t->job, item, SIZE_MAX, true, err);
}

static bool write_media(dc_transcoder *t, dc_source *source, dc_error *err)
{
    dc_media *media = dc_transcoder_open_media(t, (dc_media_request){.source = source}, err);
    bool ok = media && dc_transcode_prepare(t, media, err);

    if (ok && !t->joined && dc_transcode_is_short(t, media)) {
        dc_item *item = dc_task_item(t->task, DC_ITEM_BYTES, err);
        ok = item && emit_whole(t, media, item, err);
    } else if (ok) {
        ok = dc_transcode_media(t, media, err);
    }
    dc_transcoder_close(t);
    if (media)
        dc_media_release(media);
    return ok;
}

static bool add_record(stream *s, dc_record *record, bool goes_on, dc_error *err)
{
    dc_transcoder *t = &s->records.transcoder;
    dc_footage footage;

    if (!dc_find_footage(&footage, record, NULL, t->options, dc_task_limits(t->task), err))
        return false;
    for (size_t clip = 0; clip < footage.clips; clip++) {
        if (footage.is_of_clips && !t->joined && !dc_record_transcoder_end(&s->records, err))
            return false;
        if (!dc_transcode_clip(&s->records, &footage, clip, goes_on && !footage.is_of_clips, err))
            return false;
    }
    return true;
}

/* Under a pattern, a bad record costs its key's file; otherwise the whole stream. */
static bool take_record(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    stream *s = (stream *)context;
    dc_transcoder *t = &s->records.transcoder;
    dc_buffer before = s->key;
    bool ok = true;

    s->key = s->next_key;
    s->next_key = before;
    dc_buffer_clear(&s->key);
    dc_record_put_key(&item->record, &s->key);
    bool goes_on = s->next_key.data && strcmp(dc_buffer_text(&s->key), dc_buffer_text(&s->next_key)) == 0;
    if (!goes_on) {
        ok = t->joined || dc_record_transcoder_end(&s->records, err);
        s->framing = (dc_framing){.rng = dc_task_rng(t->task, dc_buffer_text(&s->key))};
        s->is_lost = false;
    }
    if (ok && !s->is_lost && !add_record(s, &item->record, goes_on, err)) {
        dc_record_transcoder_drop(&s->records);
        s->is_lost = true;
        if (!t->joined && err->fault != DC_STOPPED) {
            dc_reject_record(job, item, bytes, err);
            return true;
        }
        ok = dc_context(err, "%.200s", dc_buffer_text(&s->key));
    }
    item->kind = DC_ITEM_SPENT;
    dc_job_emit(job, &item->link, bytes);
    return ok;
}

static bool write_records(const dc_transcoder *t, dc_source *source, dc_error *err)
{
    const dc_selection *selection = &t->options->selection;
    stream s = {.records = {*t, .framing = &s.framing}};

    if (dc_window_is_given(&selection->window) || dc_given(selection->fps) ||
        dc_input_has_segment(t->task->input))
        return dc_fail(err, DC_INVALID,
                       "--start, --end and --fps choose from media, and this is a stream of records; give "
                       "them to the tool that made it");
    bool ok = dc_read_records_from(t->job, t->task, source, SIZE_MAX, take_record, &s, err) &&
              dc_record_transcoder_end(&s.records, err);
    dc_record_transcoder_drop(&s.records);
    dc_buffer_free(&s.key);
    dc_buffer_free(&s.next_key);
    return ok;
}

static bool write_input(dc_job *job, dc_task *task, const void *context, dc_error *err)
{
    const settings *given = context;
    dc_transcoder t = {job, task, given->options,
                       .joined = task->run->writer.pattern.varies ? NULL : given->joined};
    dc_source source;
    uint8_t start[16];
    size_t got;
    bool ok =
        dc_task_open(job, task, &source, err) && dc_source_peek(&source, 0, start, sizeof start, &got, err);

    if (ok && (dc_starts_records(start, got) || (!got && !source.seekable)))
        ok = write_records(&t, &source, err);
    else if (ok)
        ok = write_media(&t, &source, err);
    dc_source_close(&source);
    return ok;
}

dc_tally dc_vwrite(const dc_run_options *run, const dc_vwrite_options *options, const dc_reporter *reporter)
{
    dc_joined_file joined = {0};
    dc_muxing_sink sink = dc_muxing_sink_new();
    dc_tool tool = {dc_holds_video(&options->transcoding.encoding) ? &dc_video_files : &dc_media_files,
                    .work = write_input,
                    .options = &(settings){&options->transcoding, &joined},
                    .sink = &sink.sink,
                    .contents = DC_HOLDS_MEDIA,
                    .step_name = "frames",
                    .is_random = dc_pixel_options_are_random(&options->transcoding.pixels)};
    return dc_run_tool(run, &tool, reporter);
}
