/* The sink that stacks records. */
#include <stdlib.h>

#include "record/batch.h"
#include "run/run.h"

#define PIPE_BYTES DC_MIB /* a smaller batch fits in a pipe, so its writer need not wait for the reader */

typedef struct {
    DC_VECTOR(dc_item *) members;
    DC_VECTOR(const dc_record *) records; /* theirs */
    dc_record stacked;                    /* points into them */
} batch;

typedef struct {
    dc_sink sink;
    batch batches[3], *filling, *rival, *leaving;
    dc_background_write write; /* of the last of those */
} batcher;

static void release_members(dc_run *run, batch *b)
{
    while (b->members.count)
        dc_item_return(&run->stock, b->members.at[--b->members.count]);
    b->records.count = 0;
    dc_record_reset(&b->stacked);
}

static bool end_write(batcher *s, dc_run *run, dc_error *err)
{
    bool ok = dc_record_write_end(&s->write, err);
    release_members(run, s->leaving);
    return ok;
}

static bool can_join(const dc_run *run, const batch *b, const dc_item *item, dc_error *err)
{
    return dc_batch_accepts(b->members.count ? b->records.at[0] : &item->record, &item->record,
                            &run->options->limits, err);
}

static void leave_out_rivals(batcher *s, dc_run *run)
{
    dc_error why;

    for (size_t i = 0; i < s->rival->members.count; i++) {
        can_join(run, s->filling, s->rival->members.at[i], &why);
        dc_run_leave_out(run, s->rival->members.at[i], &why);
    }
    release_members(run, s->rival);
}

/* Workers run only a few records ahead, and would stand idle while a large batch went down a pipe. So where
 * there is memory for two, the next one fills meanwhile. */
static dc_sink_status send_batch(batcher *s, dc_run *run, dc_error *err)
{
    batch *b = s->filling;
    dc_sink_status status = DC_REFUSED;

    leave_out_rivals(s, run);
    if (!end_write(s, run, err))
        return DC_BROKEN;
    s->filling = s->leaving;
    s->leaving = b;
    if (dc_batch_stack(&b->stacked, b->records.at, b->members.count, &run->options->batch.padding, err)) {
        size_t bytes = dc_record_bytes(&b->stacked);
        bool overlaps = bytes > PIPE_BYTES && bytes <= run->options->memory / 2;
        status = dc_writer_put_record(&run->writer, &b->stacked, &b->members.at[0]->record,
                                      overlaps ? &s->write : NULL, err);
    }
    if (!s->write.begun)
        release_members(run, b);
    return status;
}

/* Where two records have different fields, either may be the odd one: a stray can come first in a batch as
 * well as anywhere. So those unlike the batch's first wait as its rivals, and the kind that fills a batch
 * first is kept. A third kind takes the place of the fewer. No choice outlasts a batch, so --skip resumes
 * exactly. */
static batch *choose_batch(batcher *s, dc_run *run, const dc_item *item, dc_error *err)
{
    if (can_join(run, s->filling, item, err))
        return s->filling;
    if (run->options->on_error == DC_ON_ERROR_STOP || !can_join(run, &(batch){0}, item, err))
        return NULL;
    if (!can_join(run, s->rival, item, err))
        leave_out_rivals(s, run);
    return s->rival;
}

static dc_sink_status join(batcher *s, dc_run *run, dc_item *item, dc_error *err)
{
    batch *b = choose_batch(s, run, item, err);

    if (!b)
        return DC_REFUSED;
    size_t count = b->members.count + 1;
    bool pads = run->options->batch.padding.wanted;
    if (count > 1 && !dc_batch_fits(b->records.at[0], &item->record, pads, err))
        return DC_MISFIT;
    size_t each =
        pads ? dc_padded_bytes(b->records.at, count - 1, &item->record) : dc_record_bytes(&item->record);
    if (!dc_limit_record(&run->options->limits, dc_mul(each, count), err))
        return DC_REFUSED;
    if (!DC_RESERVE(&b->members, count) || !DC_PUSH(&b->records, &item->record)) {
        dc_error_memory(err);
        return DC_REFUSED;
    }
    b->members.at[b->members.count++] = item;
    if (count > s->filling->members.count) {
        s->rival = s->filling;
        s->filling = b;
    }
    return DC_TAKEN;
}

static dc_sink_status put(dc_sink *sink, dc_run *run, dc_item *item, dc_error *err)
{
    batcher *s = (batcher *)sink;
    dc_sink_status status = join(s, run, item, err);

    if (status != DC_TAKEN)
        dc_item_return(&run->stock, item);
    return (int64_t)s->filling->members.count == run->options->batch.size ? send_batch(s, run, err) : status;
}

static dc_sink_status flush(dc_sink *sink, dc_run *run, dc_error *err)
{
    batcher *s = (batcher *)sink;

    leave_out_rivals(s, run);
    return s->filling->members.count && !run->options->batch.drop_last ? send_batch(s, run, err) : DC_TAKEN;
}

static dc_sink_status close_batcher(dc_sink *sink, dc_run *run, dc_error *err)
{
    batcher *s = (batcher *)sink;
    bool ok = end_write(s, run, err);

    for (batch *b = s->batches; b < s->batches + DC_COUNT(s->batches); b++) {
        release_members(run, b);
        free(b->members.at);
        free(b->records.at);
        dc_record_free(&b->stacked);
    }
    free(s);
    return ok ? DC_TAKEN : DC_BROKEN;
}

dc_sink *dc_batch_sink_new(dc_error *err)
{
    batcher *s = dc_alloc(sizeof *s, err);

    if (s)
        *s = (batcher){
            {put, flush, .close = close_batcher}, .filling = s->batches, s->batches + 1, s->batches + 2};
    return (dc_sink *)s;
}
