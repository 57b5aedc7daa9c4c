#include "extract/sample.h"

#include <stdlib.h>
#include <string.h>

#include "io/command.h"
#include "io/gzip.h"
#include "record/write.h"
#include "shard/filter.h"

bool dc_member_reserve(const dc_member_job *m, size_t bytes, dc_error *err)
{
    return dc_limit_record(dc_task_limits(m->task), dc_add(dc_record_bytes(m->record), bytes), err) &&
           dc_task_reserve(m->job, m->task, bytes, err);
}

void dc_member_note_damage(const dc_member_job *m, const dc_error *damage)
{
    if (!damage->fault || m->damage->fault)
        return;
    *m->damage = *damage;
    dc_error_prefix(m->damage, "%s", m->stored);
}

static bool add_as_stored(const dc_member_job *m, const dc_sample_part *part, dc_error *err)
{
    dc_record_set(m->record, m->field, "kind", "bytes");
    return dc_member_reserve(m, part->size, err) &&
           dc_sample_read(
               m->task->sample, part,
               dc_record_add(m->record, m->field, NULL, DC_U8, DC_SHAPE((int64_t)part->size), NULL), err);
}

static void use_bytes(dc_member_job *m, dc_buffer *buffer)
{
    m->bytes = (const uint8_t *)dc_buffer_text(buffer);
    m->size = buffer->size;
}

static bool fetch(dc_member_job *m, const dc_sample_part *part, dc_error *err)
{
    m->size = part->size;
    if (part->where == DC_PART_IN_SAMPLE && part->size) {
        m->bytes = m->task->sample->data.data + part->place;
        return true;
    }
    m->bytes = dc_buffer_scratch(&m->scratch->stored, part->size);
    return dc_sample_read(m->task->sample, part, (void *)m->bytes, err);
}

/* The names travel in the environment, so the shell never sees them as code. */
static bool run_handler(dc_member_job *m, const char *command, dc_error *err)
{
    dc_buffer *text = &m->scratch->text;

    dc_buffer_clear(text);
    dc_buffer_printf(text, "DECANT_KEY=%s%c", dc_sample_key(m->task->sample), 0);
    size_t second = text->size;
    dc_buffer_printf(text, "DECANT_FIELD=%s", m->stored);
    if (!dc_buffer_check(text, err))
        return false;
    const char *variables[] = {dc_buffer_text(text), dc_buffer_text(text) + second, NULL};
    if (!dc_filter_through(command, variables, m->bytes, m->size, dc_task_limits(m->task)->member,
                           dc_job_stop_flag(m->job), &m->scratch->handled, err))
        return dc_context(err, "its handler%s", err->fault == DC_LIMIT ? ", under --limit-member" : "");
    use_bytes(m, &m->scratch->handled);
    return true;
}

static bool unwrap(dc_member_job *m, const dc_member_plan *plan, dc_error *err)
{
    if (plan->inflates) {
        if (!dc_gunzip(m->bytes, m->size, dc_task_limits(m->task), &m->scratch->inflated, err))
            return false;
        use_bytes(m, &m->scratch->inflated);
        dc_record_set(m->record, m->field, "inflated", "gzip");
    }
    return !plan->handler || run_handler(m, plan->handler, err);
}

static bool add_decoded(const dc_member_job *m, const dc_member_decoder *decoder, dc_error *err)
{
    if (decoder->kind >= DC_AS_VIDEO)
        return dc_add_media_member(m, decoder->kind == DC_AS_AUDIO, err);
    if (decoder->kind >= DC_AS_IMAGE)
        return dc_add_picture_member(m, decoder, err);
    if (!dc_member_reserve(m, m->size, err))
        return false;
    if (dc_add_plain_member(m->record, m->field, decoder, m->bytes, m->size, dc_task_limits(m->task), err))
        return true;
    dc_error cause = *err;
    if (cause.fault == DC_UNSUPPORTED || cause.fault == DC_FOREIGN)
        dc_error_set(err, cause.fault, "%.300s; --as %.100s=bytes passes it on as it is", cause.text,
                     m->stored);
    return false;
}

/* Only these decoders can tell the good part of a member from the bad. */
static bool is_media(const dc_member_decoder *decoder)
{
    return decoder->kind > DC_AS_TREE;
}

static bool fail_spoilt(dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "it is cut, or fails its checksum");
}

static bool add_member(dc_member_job *m, const dc_sample_part *part, const dc_member_plan *plan,
                       dc_error *err)
{
    const dc_sample_options *options = m->options;

    if (strcmp(m->field, "__metadata__") == 0 || dc_record_tensor(m->record, m->field, NULL))
        return dc_fail(err, DC_INVALID, "a record cannot hold that name here; leave it out with --select");
    if (!dc_limit_member(dc_task_limits(m->task), part->size, err))
        return false;
    if (options->raw || (options->only && !dc_span_is_listed(dc_span_of(m->stored), options->only, ',')))
        return part->spoilt ? fail_spoilt(err) : add_as_stored(m, part, err);
    if (!fetch(m, part, err) || !unwrap(m, plan, err))
        return false;
    return part->spoilt && !is_media(&plan->decoder) ? fail_spoilt(err) : add_decoded(m, &plan->decoder, err);
}

/* To salvage, leaves out a member whose content is not what its name says. */
static bool leave_out(const dc_member_job *m, size_t tensors, size_t metadata, const dc_error *err)
{
    if (!m->damage || err->fault > DC_UNSUPPORTED)
        return false;
    dc_member_note_damage(m, err);
    dc_record_truncate(m->record, tensors, metadata);
    return true;
}

static bool check_required(const dc_shard_sample *sample, const char *required, dc_error *err)
{
    dc_span rest = required ? dc_span_of(required) : (dc_span){0}, name;
    while (dc_span_split(&rest, ',', &name)) {
        size_t i = 0;
        while (i < sample->parts.count && !dc_span_is_like(dc_span_of(dc_sample_field(sample, i)), name))
            i++;
        if (i == sample->parts.count)
            return dc_fail(err, DC_INVALID, "%.*s: the sample lacks this required field", (int)name.length,
                           name.text);
    }
    return true;
}

static const char *name_in_record(const dc_sample_options *options, const char *stored)
{
    dc_span name = dc_span_of(stored);

    dc_drop_suffix(&name, dc_span_of("gz"));
    const dc_suffix_rule *rule = dc_find_rule(&options->renamings, name);
    return rule ? rule->field : stored;
}

/* *lost is set if it is left out. */
static bool add_part(dc_member_job *m, const dc_sample_part *part, const dc_member_plan *plan, bool *lost,
                     dc_error *err)
{
    const char *required = m->options->require;
    size_t tensors = m->record->tensors.count, metadata = m->record->metadata.count;

    m->field = name_in_record(m->options, m->stored);
    if (m->field != m->stored && dc_record_tensor(m->record, m->field, NULL))
        return dc_fail(err, DC_INVALID, "%.100s: --rename makes it a second %.100s; give a longer suffix",
                       m->stored, m->field);
    if (add_member(m, part, plan, err))
        return true;
    if ((required && dc_span_is_listed(dc_span_of(m->stored), required, ',')) ||
        !leave_out(m, tensors, metadata, err))
        return dc_context(err, "%s", m->stored);
    return *lost = true;
}

/* Masks come last, since they follow the pictures. */
static bool add_parts(dc_member_job member, bool *lost, dc_error *err)
{
    const dc_shard_sample *sample = member.task->sample;
    const dc_sample_options *options = member.options;

    for (int masks = 0; masks <= (options->as.count > 0); masks++) {
        for (size_t i = 0; i < sample->parts.count; i++) {
            dc_member_plan plan = {0};
            member.stored = dc_sample_field(sample, i);
            if (!options->raw)
                plan = dc_plan_member(member.stored, &options->as, &options->handlers);
            bool is_due =
                sample->parts.at[i].where != DC_PART_UNREAD && (plan.decoder.kind == DC_AS_MASK) == masks;
            if (is_due && !add_part(&member, &sample->parts.at[i], &plan, lost, err))
                return false;
        }
    }
    return true;
}

static bool fill_record(dc_member_job member, dc_error *err)
{
    dc_shard_sample *sample = member.task->sample;
    dc_sample_choices choices = {.framing.rng = dc_task_rng(member.task, dc_sample_key(sample))};
    size_t begun_with = member.record->tensors.count;
    bool lost = false;

    if (sample->flaw.fault) {
        *err = sample->flaw;
        return false;
    }
    member.damage = member.task->run->options->salvage ? &sample->damage : NULL;
    member.choices = &choices;
    if (!dc_views_share_framing(&choices.framing, &member.options->pixels, dc_task_copies(member.task),
                                &member.record->arena, err))
        return false;
    bool ok = check_required(sample, member.options->require, err) && add_parts(member, &lost, err);
    dc_clips_free(&choices.clips);
    free(choices.times);
    if (!ok)
        return false;
    if (lost && member.record->tensors.count == begun_with) {
        *err = sample->damage;
        return false;
    }
    dc_mark_salvaged(member.record, &sample->damage);
    return dc_record_seal(member.record, dc_task_limits(member.task), err);
}

static dc_item *make_item(dc_job *job, dc_task *task, const dc_sample_options *options,
                          const dc_member_checks *checks, dc_error *err)
{
    dc_scratch *scratch = dc_task_alive(job, task, err) ? dc_task_borrow_scratch(job, task, err) : NULL;
    dc_item *item = scratch ? dc_task_record(task, err) : NULL;
    bool ok = item &&
              fill_record((dc_member_job){job, task, options, checks, scratch, .record = &item->record}, err);

    dc_task_return_scratch(job, task, scratch);
    if (ok)
        return item;
    dc_task_discard(task, item);
    dc_error_prefix(err, "%s", dc_task_key(task));
    return NULL;
}

bool dc_try_sample(dc_job *job, dc_task *task, const dc_sample_options *options,
                   const dc_member_checks *checks, dc_error *err)
{
    dc_item *item = make_item(job, task, options, checks, err);

    if (!item)
        return false;
    item->kind = DC_ITEM_SPENT;
    dc_job_emit(job, &item->link, SIZE_MAX);
    return true;
}

/* The members that were read for --where alone are then forgotten. */
static bool choose(dc_task *task, const dc_sample_options *options, bool *keeps, dc_error *err)
{
    const dc_run_options *run = task->run->options;
    dc_member_filter filter = {run->inputs.where, &options->as};
    dc_shard_sample *sample = task->sample;

    if (!dc_sample_test(sample, &filter, run->salvage, &run->limits, keeps, err))
        return false;
    for (size_t i = 0; options->select && i < sample->parts.count; i++)
        if (!dc_span_is_listed(dc_span_of(dc_sample_field(sample, i)), options->select, ','))
            sample->parts.at[i].where = DC_PART_UNREAD;
    return true;
}

bool dc_decode_sample(dc_job *job, dc_task *task, const void *options, dc_error *err)
{
    dc_shard_sample *sample = task->sample;
    bool keeps = true, ok = !task->run->options->inputs.where || choose(task, options, &keeps, err);
    dc_item *item = ok && keeps ? make_item(job, task, options, NULL, err) : NULL;

    /* A sample that has reserved nothing must wait for a slow reader all the same. */
    if (!item || dc_record_bytes(&item->record) <= sizeof(bool))
        dc_job_reserve(job, DC_LEAST_RESULT);
    if (ok && !keeps)
        return true;
    if (!item)
        return sample->is_remnant && err->fault == DC_DAMAGED;
    if (sample->damage.fault && !sample->is_remnant) {
        dc_error_prefix(&sample->damage, "%s", dc_task_key(task));
        dc_task_report_salvage(job, task, task->input, DC_ITEM_WARNING, &sample->damage);
    }
    return dc_task_emit(job, item, SIZE_MAX, true, err);
}
