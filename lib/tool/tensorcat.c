#include "tool/tensorcat.h"

#include <string.h>
#include <unistd.h>

#include "field/subject.h"
#include "record/fields.h"
#include "record/read.h"
#include "record/show.h"
#include "run/records.h"
#include "run/wav_sink.h"

const char *const dc_tensorcat_target_names[] = {"npy", "raw", "wav", "safetensors", NULL};

static dc_form form_of(const dc_tensorcat_options *o)
{
    static const dc_form targets[] = {DC_AS_NPY, DC_AS_RAW, DC_AS_WAV, DC_AS_SAFETENSORS};
    if (o->to >= 0)
        return targets[o->to];
    return o->list ? DC_AS_LIST : o->json ? DC_AS_JSON : o->stats ? DC_AS_STATS : DC_AS_STREAM;
}

bool dc_tensorcat_options_check(const dc_tensorcat_options *o, dc_error *err)
{
    if (o->list + o->json + o->stats + (o->to >= 0) > 1)
        return dc_fail(err, DC_INVALID, "expected only one of --list, --json, --stats and --to");

    if (o->to >= 0 && form_of(o) != DC_AS_SAFETENSORS && o->select && strchr(o->select, ','))
        return dc_fail(err, DC_INVALID, "--to %s writes one tensor, so --select takes one field",
                       dc_tensorcat_target_names[o->to]);
    return true;
}

/* A copy vouches for its records. The other forms show or extract a field as it is, or check it themselves.
 * Depth is not limited here, since a batch nests its members' JSON one level deeper. */
static bool check_copy(const dc_record *record, const dc_run *run, dc_error *err)
{
    dc_form form = run->writer.options.form;
    bool copies = (form == DC_AS_STREAM || form == DC_AS_SAFETENSORS) && !run->options->batch.size;

    for (size_t i = 0; copies && i < record->tensors.count; i++)
        if (!dc_record_check_text(record, &record->tensors.at[i], SIZE_MAX, err))
            return false;
    return true;
}

static bool pass_on(dc_job *job, dc_item *item, size_t bytes, const void *context, dc_error *err)
{
    const dc_tensorcat_options *options = context;
    dc_where *where = item->task->run->options->inputs.where;
    bool keeps = true, ok = !where || dc_record_test(&item->record, where, &keeps, err);

    if (ok && !keeps) {
        item->kind = DC_ITEM_SPENT;
        dc_job_emit(job, &item->link, bytes);
        return true;
    }
    if (ok && (!options->select || dc_record_select(&item->record, options->select, err)) &&
        check_copy(&item->record, item->task->run, err))
        return dc_task_emit(job, item, bytes, true, err);
    dc_reject_record(job, item, bytes, err);
    return true;
}

static bool copy(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    const dc_run_options *run = task->run->options;
    bool only_lists = task->run->writer.options.form == DC_AS_LIST && !run->batch.size && !run->inputs.where;
    size_t largest = only_lists ? DC_LIST_DATA_BYTES : SIZE_MAX;

    return dc_read_records(job, task, largest, pass_on, options, err);
}

/* Unless the pattern tells them apart, or --head or --batch counts them. */
static bool joins_chunks(const dc_run_options *run, const dc_tensorcat_options *options)
{
    dc_pattern pattern = {0};
    dc_error checked;

    if (form_of(options) != DC_AS_WAV || options->head >= 0 || run->batch.size)
        return false;
    if (!run->output || strcmp(run->output, "-") == 0)
        return !isatty(STDOUT_FILENO);
    bool joins = dc_pattern_open(&pattern, run->output, &checked) && !pattern.needs_result;
    dc_pattern_close(&pattern);
    return joins;
}

dc_tally dc_tensorcat(const dc_run_options *run, const dc_tensorcat_options *options,
                      const dc_reporter *reporter)
{
    static const dc_contents contents[] = {
        [DC_AS_NPY] = DC_HOLDS_NPY,   [DC_AS_RAW] = DC_HOLDS_RAW,   [DC_AS_WAV] = DC_HOLDS_WAV,
        [DC_AS_LIST] = DC_HOLDS_TEXT, [DC_AS_JSON] = DC_HOLDS_JSON, [DC_AS_STATS] = DC_HOLDS_TEXT};
    dc_wav_sink joiner = dc_wav_sink_new();
    dc_tool tool = {.files = &dc_record_files,
                    .sink = joins_chunks(run, options) ? &joiner.sink : NULL,
                    .contents = contents[form_of(options)],
                    .writer = {.form = form_of(options),
                               .field = options->select,

                               .has_head = options->head >= 0,
                               .head = options->head},
                    .work = copy,
                    .options = options};
    return dc_run_tool(run, &tool, reporter);
}
