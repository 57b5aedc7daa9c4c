#include "extract/sample.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "io/command.h"
#include "io/gzip.h"
#include "record/write.h"

dc_open_shard *dc_open_shard_new(dc_source *source, bool opened, const dc_task *task, dc_shard *shard,
                                 dc_error *err)
{
    dc_open_shard *origin = opened ? dc_alloc(sizeof *origin, err) : NULL;

    if (!origin) {
        dc_source_close(source);
        return NULL;
    }
    *origin = (dc_open_shard){.holders = 1, .source = *source};
    if ((shard->archive = dc_archive_open(&origin->source, dc_task_limits(task), err)))
        return origin;
    dc_open_shard_release(origin);
    return NULL;
}

dc_open_shard *dc_open_shard_hold(dc_open_shard *shard)
{
    shard->holders++;
    return shard;
}

void dc_open_shard_release(dc_open_shard *shard)
{
    if (!shard || --shard->holders)
        return;
    (shard->is_spool ? dc_spool_close : dc_source_close)(&shard->source);
    free(shard);
}

void dc_sample_job_free(dc_sample_job *sample)
{
    for (size_t i = 0; sample->origin && sample->origin->is_spool && i < sample->sample.parts.count; i++) {
        const dc_sample_part *part = &sample->sample.parts.at[i];
        if (part->where == DC_PART_IN_SOURCE)
            fallocate(sample->origin->source.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, part->place,
                      (off_t)part->size);
    }
    dc_open_shard_release(sample->origin);
    dc_shard_sample_free(&sample->sample);
    free(sample);
}

void dc_sample_scratch_free(void *scratch)
{
    dc_sample_scratch *tools = scratch;
    dc_media_scratch_free(&tools->media);
    dc_image_reader_free(&tools->reader);
    dc_buffer_free(&tools->stored);
    dc_buffer_free(&tools->inflated);
    dc_buffer_free(&tools->handled);
    dc_buffer_free(&tools->text);
}

bool dc_member_reserve(const dc_member_job *m, size_t bytes, dc_error *err)
{
    return dc_limit_record(dc_task_limits(m->sample->task), dc_add(dc_record_bytes(m->record), bytes), err) &&
           dc_task_reserve(m->job, m->sample->task, bytes, err);
}

void dc_member_note_damage(const dc_member_job *m, const dc_error *damage)
{
    if (!damage->fault || m->damage->fault)
        return;
    *m->damage = *damage;
    dc_error_prefix(m->damage, "%s", m->stored);
}

static bool read_part(const dc_sample_job *s, const dc_sample_part *part, void *into, dc_error *err)
{
    if (!into)
        return dc_fail_memory(err);
    if (part->where == DC_PART_IN_SOURCE)
        return dc_source_need(&s->origin->source, part->place, into, part->size, "the member", err);
    if (part->size)
        memcpy(into, s->sample.data.data + part->place, part->size);
    return true;
}

void dc_sample_job_detach(dc_sample_job *s)
{
    dc_shard_sample *sample = &s->sample;

    for (size_t i = 0; i < sample->parts.count && !sample->flaw.fault; i++) {
        dc_sample_part *part = &sample->parts.at[i];
        size_t place = sample->data.size;
        if (part->where != DC_PART_IN_SOURCE)
            continue;
        if (!dc_limit_member(dc_task_limits(s->task), part->size, &sample->flaw) ||
            !read_part(s, part, dc_buffer_extend(&sample->data, part->size), &sample->flaw))
            dc_error_prefix(&sample->flaw, "%s", dc_sample_field(sample, i));
        part->where = DC_PART_IN_SAMPLE;
        part->place = (int64_t)place;
    }
    dc_open_shard_release(s->origin);
    s->origin = NULL;
}

bool dc_sample_job_spill(dc_sample_job *s, dc_open_shard *spool, dc_error *err)
{
    dc_shard_sample *sample = &s->sample;
    int64_t offset;

    if (!dc_spool_append(&spool->source, sample->data.data, sample->data.size, &offset, err))
        return false;
    for (size_t i = 0; i < sample->parts.count; i++) {
        dc_sample_part *part = &sample->parts.at[i];
        if (part->where == DC_PART_IN_SAMPLE) {
            part->where = DC_PART_IN_SOURCE;
            part->place += offset;
        }
    }
    dc_buffer_free(&sample->data);
    s->origin = dc_open_shard_hold(spool);
    return true;
}

static bool add_as_stored(const dc_member_job *m, const dc_sample_part *part, dc_error *err)
{
    dc_record_set(m->record, m->field, "kind", "bytes");
    return dc_member_reserve(m, part->size, err) &&
           read_part(m->sample, part,
                     dc_record_add(m->record, m->field, NULL, DC_U8, DC_SHAPE((int64_t)part->size), NULL),
                     err);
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
        m->bytes = m->sample->sample.data.data + part->place;
        return true;
    }
    m->bytes = dc_buffer_scratch(&m->scratch->stored, part->size);
    return read_part(m->sample, part, (void *)m->bytes, err);
}

/* The names travel in the environment, so the shell never sees them as code. */
static bool run_handler(dc_member_job *m, const char *command, dc_error *err)
{
    dc_buffer *text = &m->scratch->text;

    dc_buffer_clear(text);
    dc_buffer_printf(text, "DECANT_KEY=%s%c", dc_sample_key(&m->sample->sample), 0);
    size_t second = text->size;
    dc_buffer_printf(text, "DECANT_FIELD=%s", m->stored);
    if (!dc_buffer_check(text, err))
        return false;
    const char *variables[] = {dc_buffer_text(text), dc_buffer_text(text) + second, NULL};
    if (!dc_filter_through(command, variables, m->bytes, m->size, dc_task_limits(m->sample->task)->member,
                           dc_job_stop_flag(m->job), &m->scratch->handled, err))
        return dc_context(err, "its handler%s", err->fault == DC_LIMIT ? ", under --limit-member" : "");
    use_bytes(m, &m->scratch->handled);
    return true;
}

static bool unwrap(dc_member_job *m, const dc_member_plan *plan, dc_error *err)
{
    if (plan->inflates) {
        if (!dc_gunzip(m->bytes, m->size, dc_task_limits(m->sample->task), &m->scratch->inflated, err))
            return false;
        use_bytes(m, &m->scratch->inflated);
        dc_record_set(m->record, m->field, "inflated", "gzip");
    }
    return !plan->handler || run_handler(m, plan->handler, err);
}

static bool add_decoded(const dc_member_job *m, const dc_member_decoder *decoder, dc_error *err)
{
    if (decoder->kind == DC_AS_IMAGE || decoder->kind == DC_AS_MASK)
        return dc_add_picture_member(m, decoder, err);
    if (decoder->kind == DC_AS_VIDEO || decoder->kind == DC_AS_AUDIO)
        return dc_add_media_member(m, decoder->kind == DC_AS_AUDIO, err);
    if (dc_member_reserve(m, m->size, err) &&
        dc_add_plain_member(m->record, m->field, decoder, m->bytes, m->size, dc_task_limits(m->sample->task),
                            err))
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
    return decoder->kind == DC_AS_IMAGE || decoder->kind == DC_AS_MASK || decoder->kind == DC_AS_VIDEO ||
           decoder->kind == DC_AS_AUDIO;
}

static bool fail_spoilt(dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "it is cut, or fails its checksum");
}

static bool add_member(dc_member_job *m, const dc_sample_part *part, const dc_member_plan *plan,
                       dc_error *err)
{
    const dc_shardcat_options *options = m->sample->options;

    if (strcmp(m->field, "__metadata__") == 0 || dc_record_tensor(m->record, m->field, NULL))
        return dc_fail(err, DC_INVALID, "a record cannot hold that name here; leave it out with --select");
    if (!dc_limit_member(dc_task_limits(m->sample->task), part->size, err))
        return false;
    if (options->raw || (options->only && !dc_span_is_listed(dc_span_of(m->stored), options->only, ',')))
        return part->spoilt ? fail_spoilt(err) : add_as_stored(m, part, err);
    if (!fetch(m, part, err) || !unwrap(m, plan, err))
        return false;
    return part->spoilt && !is_media(&plan->decoder) ? fail_spoilt(err) : add_decoded(m, &plan->decoder, err);
}

static bool is_of_another_field(const char *name, bool is_tensor, const void *field)
{
    size_t length = strlen(field);
    if (!is_tensor && !strchr(name, ':')) /* an attribute of the whole record */
        return true;
    return strncmp(name, field, length) != 0 || (name[length] && name[length] != ':');
}

/* To salvage, leaves out a member whose content is not what its name says. */
static bool leave_out(const dc_member_job *m, const dc_error *err)
{
    if (!m->damage || err->fault > DC_UNSUPPORTED)
        return false;
    dc_member_note_damage(m, err);
    dc_record_filter(m->record, is_of_another_field, m->field);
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

static const char *name_in_record(const dc_shardcat_options *options, const char *stored)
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
    const char *required = m->sample->options->require;

    m->field = name_in_record(m->sample->options, m->stored);
    if (m->field != m->stored && dc_record_tensor(m->record, m->field, NULL))
        return dc_fail(err, DC_INVALID, "%.100s: --rename makes it a second %.100s; give a longer suffix",
                       m->stored, m->field);
    if (add_member(m, part, plan, err))
        return true;
    if ((required && dc_span_is_listed(dc_span_of(m->stored), required, ',')) || !leave_out(m, err))
        return dc_context(err, "%s", m->stored);
    return *lost = true;
}

/* Masks come last, since they follow the pictures. */
static bool add_parts(dc_member_job member, bool *lost, dc_error *err)
{
    const dc_shard_sample *sample = &member.sample->sample;
    const dc_shardcat_options *options = member.sample->options;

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

static bool fill_record(dc_job *job, dc_sample_job *s, dc_sample_scratch *scratch, dc_record *record,
                        dc_error *err)
{
    dc_shard_sample *sample = &s->sample;
    dc_sample_choices choices = {.framing.rng = dc_task_rng(s->task, dc_sample_key(sample))};
    dc_member_job member = {job,
                            s,
                            scratch,
                            record,
                            .damage = s->task->run->options->salvage ? &sample->damage : NULL,
                            .choices = &choices};
    bool lost = false;

    if (sample->flaw.fault) {
        *err = sample->flaw;
        return false;
    }
    bool ok = check_required(sample, s->options->require, err) && add_parts(member, &lost, err);
    dc_clips_free(&choices.clips);
    free(choices.times);
    if (!ok)
        return false;
    if (lost && !record->tensors.count) {
        *err = sample->damage;
        return false;
    }
    dc_mark_salvaged(record, &sample->damage);
    return dc_record_seal(record, dc_task_limits(s->task), err);
}

static dc_item *make_item(dc_job *job, dc_sample_job *s, dc_error *err)
{
    dc_sample_scratch *scratch =
        dc_task_alive(job, s->task, err) ? dc_task_borrow_scratch(job, s->task, err) : NULL;
    dc_item *item =
        scratch ? dc_task_record_of(s->task, dc_sample_key(&s->sample), s->input, s->position, err) : NULL;
    bool ok = item && fill_record(job, s, scratch, &item->record, err);

    dc_task_return_scratch(job, s->task, scratch);
    if (ok)
        return item;
    dc_task_discard(s->task, item);
    dc_error_prefix(err, "%s", dc_sample_key(&s->sample));
    return NULL;
}

bool dc_try_sample(dc_job *job, dc_sample_job *s, dc_error *err)
{
    dc_item *item = make_item(job, s, err);
    if (!item)
        return false;
    item->kind = DC_ITEM_SPENT;
    dc_job_emit(job, &item->link, SIZE_MAX);
    return true;
}

void dc_decode_sample(dc_job *job, void *argument)
{
    dc_sample_job *s = argument;
    dc_error err;
    dc_item *item = make_item(job, s, &err);

    /* A sample that has reserved nothing must wait for a slow reader all the same. */
    if (!item || !item->record.tensors.count)
        dc_job_reserve(job, DC_LEAST_RESULT);
    if (item) {
        item->progress = s->progress;
        if (s->sample.damage.fault && !s->is_remnant) {
            dc_error_prefix(&s->sample.damage, "%s", dc_sample_key(&s->sample));
            dc_task_report_salvage(job, s->task, s->input, DC_ITEM_WARNING, &s->sample.damage);
        }
        dc_task_emit(job, item, SIZE_MAX, true, &err);
    } else if (!s->is_remnant || err.fault != DC_DAMAGED) {
        dc_task_report_on(job, s->task, s->input, DC_ITEM_FLAW, &err);
    }
    dc_sample_job_free(s);
}
