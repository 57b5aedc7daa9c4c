#include "run/sink.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/slab.h"
#include "data/npy.h"
#include "record/batch.h"
#include "record/fields.h"
#include "record/show.h"
#include "record/wav.h"

#define PIPE_BYTES DC_MIB /* a smaller batch fits in a pipe, so its writer need not wait for the reader */

/* One result, ready to write: some text, then a tensor's data or a whole record. */
typedef struct {
    const char *heading;
    struct iovec text, data;
    const dc_record *record;
    bool in_background;
} parcel;

bool dc_sink_open(dc_sink *sink, const char *path, const dc_sink_options *options, const dc_limits *limits,
                  dc_item_stock *stock, dc_error *err)
{
    *sink = (dc_sink){
        .options = *options, .limits = limits, .stock = stock, .name = path ? path : "standard output"};
    sink->filling = &sink->batches[0];
    sink->rival = &sink->batches[1];
    sink->leaving = &sink->batches[2];
    if (path && !dc_pattern_open(&sink->pattern, path, err))
        return false;
    if (sink->pattern.varies)
        return true;
    if (path && !(path = dc_pattern_name(&sink->pattern, 0, "", err)))
        return false;
    if (path && !dc_inputs_check_output(options->inputs, path, err))
        return false;
    if (!dc_output_open(&sink->output, path, err))
        return false;
    sink->on_terminal = isatty(sink->output.fd);
    if (sink->on_terminal && options->form < DC_AS_LIST)
        sink->options.form = DC_AS_LIST;
    sink->lends = sink->options.form == DC_AS_STREAM && dc_is_pipe(sink->output.fd) && dc_slabs_pay();
    return true;
}

static bool write_parcel(dc_sink *sink, parcel *p, dc_error *err)
{
    size_t heading = p->heading && !sink->headed ? strlen(p->heading) : 0;
    struct iovec parts[] = {{(void *)p->heading, heading}, p->text, p->data};

    sink->headed = !sink->pattern.varies;
    if (!p->record) {
        sink->bytes += heading + p->text.iov_len + p->data.iov_len;
        return dc_write_all(sink->output.fd, parts, DC_COUNT(parts), err);
    }
    sink->bytes += p->record->header.size + dc_record_bytes(p->record);
    if (!p->in_background)
        return dc_record_write(p->record, sink->output.fd, err);
    dc_record_write_begin(&sink->write, p->record, sink->output.fd);
    return true;
}

static dc_sinking send_parcel(dc_sink *sink, parcel *p, const char *key, dc_error *err)
{
    dc_form form = sink->options.form;
    bool named = sink->output.path.size > 0;

    /* Programs read the first of several arrays or pictures without a word, or refuse the file. */
    if (sink->count && !sink->pattern.varies &&
        (form == DC_AS_SAFETENSORS || form == DC_AS_WAV ||
         (named && (form == DC_AS_NPY || sink->options.one_to_a_file)))) {
        dc_error_set(err, DC_INVALID, "%.200s can hold only one; put {n} in -o, for a file each", sink->name);
        return DC_REFUSED;
    }
    int64_t number = sink->count++;
    if (sink->pattern.varies) {
        const char *path = dc_pattern_name(&sink->pattern, number, key, err);
        if (!path || !dc_inputs_check_output(sink->options.inputs, path, err))
            return DC_REFUSED;
        sink->name = path;
        if (!dc_make_folders(path, false, err) || !dc_output_open(&sink->output, path, err))
            return DC_NOT_WRITTEN;
    }
    if (!write_parcel(sink, p, err))
        return DC_BROKEN;
    if (!sink->pattern.varies)
        dc_output_hurry(&sink->output, (int64_t)sink->bytes);
    else if (!dc_output_commit_unsynced(&sink->output, &sink->unsynced, err))
        return DC_NOT_WRITTEN;
    return sink->options.has_head && sink->count >= sink->options.head ? DC_SATISFIED : DC_TAKEN;
}

/* Elements that NumPy takes as they are need no copy. */
static void put_as_npy(dc_buffer *out, const dc_tensor *tensor, struct iovec *data)
{
    if (dc_npy_holds(tensor->type)) {
        dc_npy_put_header(out, tensor->type, tensor->rank, tensor->sides);
    } else {
        dc_npy_put(out, tensor->type, tensor->rank, tensor->sides, tensor->data);
        *data = (struct iovec){0};
    }
}

static bool pack_tensor(dc_sink *sink, const dc_record *record, parcel *p, dc_error *err)
{
    const dc_tensor *tensor = sink->options.form == DC_AS_WAV
                                  ? dc_put_wav_header(record, sink->options.field, &sink->text, err)
                                  : dc_record_main_tensor(record, sink->options.field, err);
    if (!tensor)
        return false;
    p->data = (struct iovec){tensor->data, tensor->bytes};
    if (sink->options.form == DC_AS_NPY)
        put_as_npy(&sink->text, tensor, &p->data);
    return true;
}

static bool pack_record(dc_sink *sink, dc_record *record, parcel *p, dc_error *err)
{
    dc_form form = sink->options.form;

    if (form == DC_AS_STREAM || form == DC_AS_SAFETENSORS) {
        p->record = record;
        return record->header.size || dc_record_seal(record, sink->limits, err);
    }
    dc_buffer_clear(&sink->text);
    if (!dc_record_flatten(record, err))
        return false;
    if (form == DC_AS_LIST) {
        dc_record_put_list(record, &sink->text);
    } else if (form == DC_AS_STATS) {
        p->heading = DC_STATS_HEADER;
        dc_record_put_stats(record, &sink->text);
    } else if (!(form == DC_AS_JSON ? dc_record_put_json(record, sink->limits, &sink->text, err)
                                    : pack_tensor(sink, record, p, err))) {
        return false;
    }
    p->text = (struct iovec){sink->text.data, sink->text.size};
    return dc_buffer_check(&sink->text, err);
}

/* A batch's file is named by its first member. */
static dc_sinking send_record(dc_sink *sink, dc_record *record, const dc_record *namesake, bool in_background,
                              dc_error *err)
{
    parcel p = {.in_background = in_background};
    dc_buffer_clear(&sink->key);
    if (sink->pattern.keyed)
        dc_record_put_key(namesake, &sink->key);
    if (!dc_buffer_check(&sink->key, err) || !pack_record(sink, record, &p, err))
        return DC_REFUSED;
    return send_parcel(sink, &p, dc_buffer_text(&sink->key), err);
}

static void release_members(dc_sink *sink, dc_held_batch *batch)
{
    while (batch->members.count)
        dc_item_return(sink->stock, batch->members.at[--batch->members.count]);
    batch->records.count = 0;
    dc_record_reset(&batch->stacked);
}

dc_sinking dc_sink_wait(dc_sink *sink, dc_error *err)
{
    bool ok = dc_record_write_end(&sink->write, err);
    release_members(sink, sink->leaving);
    return ok ? DC_TAKEN : DC_BROKEN;
}

static bool can_join(const dc_sink *sink, const dc_held_batch *batch, const dc_item *item, dc_error *err)
{
    return dc_batch_accepts(batch->members.count ? batch->records.at[0] : &item->record, &item->record,
                            sink->limits, err);
}

static void leave_out_rivals(dc_sink *sink)
{
    dc_error why;

    for (size_t i = 0; i < sink->rival->members.count; i++) {
        can_join(sink, sink->filling, sink->rival->members.at[i], &why);
        sink->options.left_out(sink->options.context, sink->rival->members.at[i], &why);
    }
    release_members(sink, sink->rival);
}

/* Workers run only a few records ahead, and would stand idle while a large batch went down a pipe. So where
 * there is memory for two, the next one fills meanwhile. */
static dc_sinking send_batch(dc_sink *sink, dc_error *err)
{
    dc_held_batch *batch = sink->filling;

    leave_out_rivals(sink);
    if (dc_sink_wait(sink, err) != DC_TAKEN)
        return DC_BROKEN;
    sink->filling = sink->leaving;
    sink->leaving = batch;
    bool stacked = dc_batch_stack(&batch->stacked, batch->records.at, batch->members.count, err);
    size_t bytes = dc_record_bytes(&batch->stacked);
    bool in_background = !sink->pattern.varies && bytes > PIPE_BYTES && bytes <= sink->options.memory / 2;
    dc_sinking result =
        stacked ? send_record(sink, &batch->stacked, batch->records.at[0], in_background, err) : DC_REFUSED;
    if (!sink->write.begun)
        release_members(sink, batch);
    return result;
}

/* Where two records have different fields, either may be the odd one: a stray can come first in a batch as
 * well as anywhere. So those unlike the batch's first wait as its rivals, and the kind that fills a batch
 * first is kept. A third kind takes the place of the fewer. No choice outlasts a batch, so --skip resumes
 * exactly. */
static dc_held_batch *choose_batch(dc_sink *sink, const dc_item *item, dc_error *err)
{
    if (can_join(sink, sink->filling, item, err))
        return sink->filling;
    if (!sink->options.left_out || !dc_batch_accepts(&item->record, &item->record, sink->limits, err))
        return NULL;
    if (!can_join(sink, sink->rival, item, err))
        leave_out_rivals(sink);
    return sink->rival;
}

static dc_sinking join_batch(dc_sink *sink, dc_item *item, dc_error *err)
{
    dc_held_batch *batch = choose_batch(sink, item, err);
    size_t count = batch ? batch->members.count + 1 : 0;

    if (count > 1 && !dc_batch_fits(batch->records.at[0], &item->record, err)) {
        dc_item_return(sink->stock, item);
        return DC_MISFIT;
    }

    if (!batch || !dc_limit_record(sink->limits, dc_mul(dc_record_bytes(&item->record), count), err) ||
        !((DC_RESERVE(&batch->members, count) && DC_PUSH(&batch->records, &item->record)) ||
          dc_fail_memory(err))) {
        dc_item_return(sink->stock, item);
        return DC_REFUSED;
    }
    batch->members.at[batch->members.count++] = item;
    if (count > sink->filling->members.count) {
        sink->rival = sink->filling;
        sink->filling = batch;
    }
    return (int64_t)count == sink->options.batch.size ? send_batch(sink, err) : DC_TAKEN;
}

dc_sinking dc_sink_put(dc_sink *sink, dc_item *item, const char *key, dc_error *err)
{
    parcel bytes = {.heading = item->heading, .text = {item->bytes.data, item->bytes.size}};

    if (item->kind == DC_ITEM_RECORD && sink->options.batch.size)
        return join_batch(sink, item, err);
    dc_sinking result = item->kind == DC_ITEM_RECORD
                            ? send_record(sink, &item->record, &item->record, false, err)
                            : send_parcel(sink, &bytes, item->key ? item->key : key, err);
    dc_item_return(sink->stock, item);
    return result;
}

dc_sinking dc_sink_flush(dc_sink *sink, dc_error *err)
{
    leave_out_rivals(sink);
    return sink->filling->members.count && !sink->options.batch.drop_last ? send_batch(sink, err) : DC_TAKEN;
}

bool dc_sink_close(dc_sink *sink, const dc_outcome *outcome, dc_error *err)
{
    bool ok = dc_sync_all(&sink->unsynced, err);

    if (outcome && sink->output.open)
        ok = dc_outcome_is_kept(outcome, &sink->output)
                 ? dc_output_commit(&sink->output, err)
                 : dc_outcome_set_aside(outcome, &sink->output, sink->options.inputs, err);
    dc_output_abandon(&sink->output);
    for (dc_held_batch *batch = sink->batches; batch < sink->batches + DC_COUNT(sink->batches); batch++) {
        release_members(sink, batch);
        free(batch->members.at);
        free(batch->records.at);
        dc_record_free(&batch->stacked);
    }
    dc_buffer_free(&sink->text);
    dc_buffer_free(&sink->key);
    dc_pattern_close(&sink->pattern);
    return ok;
}
