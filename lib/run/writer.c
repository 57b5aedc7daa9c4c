#include "run/writer.h"

#include <string.h>
#include <unistd.h>

#include "base/slab.h"
#include "data/npy.h"
#include "record/fields.h"
#include "record/show.h"
#include "record/wav.h"
#include "run/naming.h"

/* One result, ready to write: some text, then a tensor's data or a whole record. */
typedef struct {
    const char *heading;
    struct iovec text, data;
    const dc_record *record;
    dc_background_write *background;
} parcel;

bool dc_writer_open(dc_writer *w, const char *path, dc_error *err)
{
    w->name = path ? path : "standard output";
    if (path) {
        if (!dc_pattern_open(&w->pattern, path, err))
            return false;
        if (w->pattern.varies)
            return true;
        if (!(path = dc_pattern_name(&w->pattern, 0, NULL, err)) ||
            !dc_inputs_check_output(w->inputs, path, err))
            return false;
    }
    if (!dc_output_open(&w->output, path, err))
        return false;
    w->on_terminal = isatty(w->output.fd);
    if (w->on_terminal)
        w->options.form = DC_MAX(w->options.form, DC_AS_LIST);
    w->lends = w->options.form == DC_AS_STREAM && dc_is_pipe(w->output.fd) && dc_slabs_pay();
    return true;
}

static bool write_parcel(dc_writer *w, parcel *p, dc_error *err)
{
    size_t heading = p->heading && !w->headed ? strlen(p->heading) : 0;
    struct iovec parts[] = {{(void *)p->heading, heading}, p->text, p->data};

    w->headed = !w->pattern.varies;
    if (!p->record) {
        w->bytes += heading + p->text.iov_len + p->data.iov_len;
        return dc_write_all(w->output.fd, parts, DC_COUNT(parts), err);
    }
    w->bytes += p->record->header.size + dc_record_bytes(p->record);
    if (!p->background || w->pattern.varies)
        return dc_record_write(p->record, w->output.fd, err);
    dc_record_write_begin(p->background, p->record, w->output.fd);
    return true;
}

/* Programs read the first of several arrays or pictures without a word, or refuse the file. */
static bool holds_only_one(const dc_writer *w)
{
    dc_form form = w->options.form;

    if (form == DC_AS_SAFETENSORS || form == DC_AS_WAV)
        return true;
    return w->output.path.size && (form == DC_AS_NPY || w->options.one_to_a_file);
}

static dc_sink_status open_named(dc_writer *w, const dc_naming *naming, dc_error *err)
{
    struct stat info;

    dc_output_abandon(&w->output);
    const char *path = dc_pattern_name(&w->pattern, w->count++, naming, err);
    if (!path || !dc_inputs_check_output(w->inputs, path, err))
        return DC_REFUSED;
    if (w->skips_existing && dc_is_regular_file(path, &info))
        return DC_SKIPPED;
    w->name = path;
    return dc_make_folders(path, false, err) && dc_output_open(&w->output, path, err) ? DC_TAKEN
                                                                                      : DC_NOT_WRITTEN;
}

dc_sink_status dc_writer_begin(dc_writer *w, const dc_naming *naming, dc_error *err)
{
    if (w->pattern.varies)
        return open_named(w, naming, err);
    if (w->count && holds_only_one(w)) {
        dc_error_set(err, DC_INVALID, "%.200s can hold only one; put {n} in -o, for a file each", w->name);
        return DC_REFUSED;
    }
    w->count++;
    return DC_TAKEN;
}

bool dc_writer_append(dc_writer *w, const void *bytes, size_t size, dc_error *err)
{
    return write_parcel(w, &(parcel){.data = {(void *)bytes, size}}, err);
}

dc_sink_status dc_writer_end(dc_writer *w, dc_error *err)
{
    if (!w->pattern.varies)
        dc_output_hurry(&w->output, (int64_t)w->bytes);
    else if (!dc_output_commit_unsynced(&w->output, &w->unsynced, err))
        return DC_NOT_WRITTEN;
    return w->options.has_head && w->count >= w->options.head ? DC_SATISFIED : DC_TAKEN;
}

static dc_sink_status send_parcel(dc_writer *w, parcel *p, const dc_naming *naming, dc_error *err)
{
    dc_sink_status status = dc_writer_begin(w, naming, err);

    if (status != DC_TAKEN)
        return status;
    return write_parcel(w, p, err) ? dc_writer_end(w, err) : DC_BROKEN;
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

static bool pack_tensor(dc_writer *w, const dc_record *record, parcel *p, dc_error *err)
{
    const dc_tensor *tensor = w->options.form == DC_AS_WAV
                                  ? dc_put_wav_header(record, w->options.field, &w->text, err)
                                  : dc_record_main_tensor(record, w->options.field, err);
    if (!tensor)
        return false;
    p->data = (struct iovec){tensor->data, tensor->bytes};
    if (w->options.form == DC_AS_NPY)
        put_as_npy(&w->text, tensor, &p->data);
    return true;
}

static bool pack_record(dc_writer *w, dc_record *record, parcel *p, dc_error *err)
{
    dc_form form = w->options.form;

    if (form == DC_AS_STREAM || form == DC_AS_SAFETENSORS) {
        p->record = record;
        return record->header.size || dc_record_seal(record, w->limits, err);
    }
    dc_buffer_clear(&w->text);
    if (!dc_record_flatten(record, err))
        return false;
    if (form == DC_AS_LIST) {
        dc_record_put_list(record, &w->text);
    } else if (form == DC_AS_STATS) {
        p->heading = DC_STATS_HEADER;
        dc_record_put_stats(record, &w->text);
    } else if (!(form == DC_AS_JSON ? dc_record_put_json(record, w->limits, &w->text, err)
                                    : pack_tensor(w, record, p, err))) {
        return false;
    }
    p->text = (struct iovec){w->text.data, w->text.size};
    return dc_buffer_check(&w->text, err);
}

dc_sink_status dc_writer_put_record(dc_writer *w, dc_record *record, dc_record *namesake,
                                    dc_background_write *background, dc_error *err)
{
    parcel p = {.background = background};

    dc_naming naming = {0};

    if (w->pattern.keyed && !dc_record_naming(namesake, NULL, 0, &naming, err))
        return DC_REFUSED;
    return pack_record(w, record, &p, err) ? send_parcel(w, &p, &naming, err) : DC_REFUSED;
}

dc_sink_status dc_writer_put(dc_writer *w, dc_item *item, dc_error *err)
{
    if (item->kind == DC_ITEM_RECORD)
        return dc_writer_put_record(w, &item->record, &item->record, NULL, err);
    return send_parcel(w, &(parcel){item->heading, .text = {item->bytes.data, item->bytes.size}},
                       &item->naming, err);
}

bool dc_writer_close(dc_writer *w, const dc_outcome *outcome, dc_error *err)
{
    bool ok = dc_sync_all(&w->unsynced, err);

    if (outcome && w->output.open && !w->pattern.varies)
        ok = dc_outcome_is_kept(outcome, &w->output)
                 ? dc_output_commit(&w->output, err)
                 : dc_outcome_set_aside(outcome, &w->output, w->inputs, err);
    dc_output_abandon(&w->output);
    dc_buffer_free(&w->text);
    dc_pattern_close(&w->pattern);
    return ok;
}
