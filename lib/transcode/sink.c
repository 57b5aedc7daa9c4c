#include "transcode/sink.h"

static void tell_losses(dc_muxing_sink *s, dc_run *run, const char *subject, unsigned losses)
{
    for (unsigned loss = 1; loss <= losses; loss *= 2)
        if (losses & ~s->told & loss)
            dc_run_warn(run, subject, dc_loss_text(loss));
    s->told |= losses;
}

static void drop_file(dc_muxing_sink *s)
{
    dc_muxer_close(s->muxer);
    s->muxer = NULL;
}

/* A stream's records say which file they are from. */
static bool is_own_source(dc_writer *writer, const char *source)
{
    struct stat from, to;

    if (!source || !writer->output.path.size || !dc_is_regular_file(source, &from))
        return false;
    return dc_is_regular_file(dc_buffer_text(&writer->output.path), &to) && from.st_dev == to.st_dev &&
           from.st_ino == to.st_ino;
}

static dc_sink_status begin_file(dc_muxing_sink *s, dc_writer *writer, const dc_parcel *p, dc_error *err)
{
    drop_file(s);
    dc_sink_status status = dc_writer_begin(writer, &p->item->naming, err);
    if (status != DC_TAKEN)
        return status;
    s->bytes = writer->bytes;
    s->muxer = dc_muxer_open(p->encoding, &p->streams,
                             (dc_mux_target){NULL, writer->output.fd, writer->output.path.size > 0}, err);
    return s->muxer ? DC_TAKEN : DC_BROKEN;
}

/* The one file of a run cannot go on without a part of it. */
static dc_sink_status spoil(dc_muxing_sink *s, const dc_writer *writer, const dc_error *err)
{
    drop_file(s);
    return writer->pattern.varies && DC_IS_ONE_OF(err->fault, DC_INVALID, DC_UNSUPPORTED) ? DC_REFUSED
                                                                                          : DC_BROKEN;
}

static dc_sink_status end_file(dc_muxing_sink *s, dc_run *run, const char *subject, dc_error *err)
{
    if (!dc_muxer_finish(s->muxer, err))
        return spoil(s, &run->writer, err);
    tell_losses(s, run, subject, dc_muxer_has_clipped(s->muxer) ? DC_CLIPPED : 0);
    run->writer.bytes = s->bytes + dc_muxer_bytes(s->muxer);
    drop_file(s);
    return dc_writer_end(&run->writer, err);
}

static dc_sink_status put_chunk(dc_muxing_sink *s, dc_run *run, const dc_parcel *p, dc_error *err)
{
    dc_writer *writer = &run->writer;
    bool begins_file = writer->pattern.varies ? p->chunk.begins : !writer->count;
    dc_sink_status status = begins_file ? begin_file(s, writer, p, err) : DC_SKIPPED;

    if (!s->muxer)
        return status;
    if (is_own_source(writer, p->source)) {
        dc_error_set(err, DC_INVALID, "%.300s is the source of these frames, and -o would replace it",
                     p->source);
        return spoil(s, writer, err);
    }
    if (!dc_muxer_put(s->muxer, &p->chunk, err))
        return spoil(s, writer, err);
    writer->bytes = s->bytes + dc_muxer_bytes(s->muxer);
    dc_output_hurry(&writer->output, (int64_t)dc_muxer_bytes(s->muxer));
    return p->ends && writer->pattern.varies ? end_file(s, run, p->item->subject, err) : DC_TAKEN;
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    dc_muxing_sink *s = (dc_muxing_sink *)sink;
    const dc_parcel *parcel = item->payload;
    bool is_whole = !parcel->encoding;

    if (is_whole)
        drop_file(s);
    dc_sink_status status =
        is_whole ? dc_writer_put(&run->writer, item, err) : put_chunk(s, run, parcel, err);
    if (status == DC_TAKEN)
        tell_losses(s, run, item->subject, parcel->losses);
    dc_item_return(&run->stock, item);
    return status;
}

static dc_sink_status flush(dc_sink *sink, dc_run *run, dc_error *err)
{
    dc_muxing_sink *s = (dc_muxing_sink *)sink;

    if (!run->writer.count && !run->tally.bad_inputs && !run->options->skip_existing) {
        dc_error_set(err, DC_INVALID, "there is nothing to put in it");
        return DC_BROKEN;
    }
    run->broken |= !run->writer.count; /* so that no empty file appears */
    return s->muxer && !run->writer.pattern.varies ? end_file(s, run, run->writer.name, err) : DC_TAKEN;
}

static void lose(dc_sink *sink, dc_run *run)
{
    dc_muxing_sink *s = (dc_muxing_sink *)sink;

    if (s->muxer && !run->writer.pattern.varies)
        dc_run_fail(run, run->writer.name, "it is not finished, since it would lack a part of that input");
    run->broken |= !run->writer.pattern.varies;
    drop_file(s);
}

/* A file that was not finished is of no use, even as FILE.partial. */
static dc_sink_status close_sink(dc_sink *sink, dc_run *run, dc_error *err)
{
    dc_muxing_sink *s = (dc_muxing_sink *)sink;

    (void)err;
    run->broken |= s->muxer != NULL;
    drop_file(s);
    return DC_TAKEN;
}

dc_muxing_sink dc_muxing_sink_new(void)
{
    return (dc_muxing_sink){.sink = {put, flush, close_sink, lose}};
}
