#include "run/wav_sink.h"

#include <string.h>
#include <unistd.h>

static bool write_header(dc_wav_sink *s, dc_writer *writer, size_t bytes, bool again, dc_error *err)
{
    dc_buffer *header = &writer->text;

    dc_buffer_clear(header);
    dc_put_wav_start(s->audio.rate, s->audio.channels, bytes, header);
    if (!dc_buffer_check(header, err))
        return false;
    if (!again)
        return dc_writer_append(writer, header->data, header->size, err);
    return pwrite(writer->output.fd, header->data, header->size, 0) == (ssize_t)header->size ||
           dc_fail_errno(err);
}

static bool write_first(dc_wav_sink *s, dc_writer *writer, size_t bytes, dc_error *err)
{
    return write_header(s, writer, bytes, false, err) &&
           dc_writer_append(writer, s->audio.tensor->data, s->audio.tensor->bytes, err);
}

static dc_sink_status end_file(dc_sink *sink, dc_run *run, dc_error *err)
{
    dc_wav_sink *s = (dc_wav_sink *)sink;
    bool ok = true;

    if (!s->first || s->status != DC_TAKEN)
        return DC_TAKEN;
    s->status = DC_SKIPPED;
    if (s->chunks == 1)
        ok = write_first(s, &run->writer, s->bytes, err);
    else if (run->writer.output.path.size)
        ok = write_header(s, &run->writer, s->bytes, true, err);
    return ok ? dc_writer_end(&run->writer, err) : DC_BROKEN;
}

static dc_sink_status add_chunk(dc_wav_sink *s, dc_writer *writer, const dc_record_audio *audio,
                                dc_error *err)
{
    if (s->status != DC_TAKEN)
        return DC_SKIPPED;
    s->bytes += audio->tensor->bytes;
    if (audio->rate != s->audio.rate || audio->channels != s->audio.channels)
        dc_error_set(err, DC_INVALID, "its rate or channels change, and a WAV file has one of each");
    else if (s->bytes > DC_WAV_MOST_BYTES)
        dc_error_set(err, DC_LIMIT, "a WAV file holds at most 4 GiB");
    else if (s->chunks++ == 1 && !write_first(s, writer, DC_WAV_MOST_BYTES, err))
        return DC_BROKEN;
    else
        return dc_writer_append(writer, audio->tensor->data, audio->tensor->bytes, err) ? DC_TAKEN
                                                                                        : DC_BROKEN;
    s->status = DC_REFUSED;
    return writer->pattern.varies ? DC_REFUSED : DC_BROKEN;
}

static dc_sink_status begin_file(dc_wav_sink *s, dc_run *run, dc_item *item, const dc_record_audio *audio,
                                 const dc_naming *naming, dc_error *err)
{
    dc_run_settle(run, end_file(&s->sink, run, err), err);
    dc_item_return(&run->stock, s->first);
    *s = (dc_wav_sink){s->sink, item, *audio, *naming, DC_SKIPPED, 1, audio->tensor->bytes};
    if (run->cut_short || run->satisfied)
        return DC_SKIPPED;
    if (s->bytes > DC_WAV_MOST_BYTES) {
        dc_error_set(err, DC_LIMIT, "a WAV file holds at most 4 GiB");
        return DC_REFUSED;
    }
    return s->status = dc_writer_begin(&run->writer, naming, err);
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    dc_wav_sink *s = (dc_wav_sink *)sink;
    dc_sink_status status = DC_REFUSED;
    dc_record_audio audio;
    dc_naming naming;

    if (dc_record_naming(&item->record, NULL, 0, &naming, err) &&
        dc_find_audio(&item->record, run->writer.options.field, &audio, err)) {
        if (!s->first || strcmp(naming.key, s->naming.key) != 0)
            return begin_file(s, run, item, &audio, &naming, err);
        status = add_chunk(s, &run->writer, &audio, err);
    }
    dc_item_return(&run->stock, item);
    return status;
}

/* A key whose stream was cut may lack chunks, so a pattern's file for it does not appear. */
static void lose(dc_sink *sink, dc_run *run)
{
    if (run->writer.pattern.varies)
        ((dc_wav_sink *)sink)->status = DC_SKIPPED;
}

static dc_sink_status close_sink(dc_sink *sink, dc_run *run, dc_error *err)
{
    dc_sink_status status = run->writer.pattern.varies || run->broken ? DC_TAKEN : end_file(sink, run, err);

    dc_item_return(&run->stock, ((dc_wav_sink *)sink)->first);
    return status;
}

dc_wav_sink dc_wav_sink_new(void)
{
    return (dc_wav_sink){.sink = {put, end_file, close_sink, .lose = lose}};
}
