/* --where on the samples of folders and archives. Rows and records have been through it already. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "field/subject.h"
#include "pack/packing.h"
#include "shard/key.h"

typedef struct {
    dc_packing *packing;
    dc_member_filter filter;
    dc_entry_reader reader;
    dc_buffer field, bytes, subject;
} chooser;

/* In lower case, as readers have it. */
static const char *field_of(chooser *c, const dc_entry *entry)
{
    const char *dot = dc_end_of_key(entry->name);

    dc_buffer_clear(&c->field);
    for (const char *at = dot ? dot + 1 : ""; *at; at++)
        dc_buffer_putc(&c->field, tolower((unsigned char)*at));
    c->subject.failed |= c->field.failed;
    return dc_buffer_text(&c->field);
}

static bool add_entry(chooser *c, const dc_entry *entry, const char *field, dc_error *err)
{
    const dc_limits *limits = dc_task_limits(c->packing->task);
    size_t size;

    if (!dc_entry_open(&c->reader, &c->packing->catalog, entry, &size, err) ||
        !dc_limit_member(limits, size, err))
        return false;
    if (!dc_buffer_scratch(&c->bytes, size + 1))
        return dc_fail_memory(err);
    return dc_entry_read(&c->reader, c->bytes.data, size, err) &&
           dc_subject_add_member(&c->subject, &c->filter, field, c->bytes.data, size, limits, err);
}

/* A label is seen as the `cls` that it will become. */
static bool test(chooser *c, const dc_pack_sample *sample, bool *keeps, dc_error *err)
{
    const dc_catalog *catalog = &c->packing->catalog;
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%" PRId64, sample->label);

    dc_buffer_clear(&c->subject);
    for (const dc_entry *e = dc_first_entry(catalog, sample); e; e = dc_next_entry(catalog, e)) {
        const char *field = field_of(c, e);
        if (dc_filter_reads(&c->filter, field) && !add_entry(c, e, field, err))
            return dc_context(err, "%s", field);
    }
    if (sample->labelled && !dc_subject_add_member(&c->subject, &c->filter, "cls", (uint8_t *)digits, length,
                                                   dc_task_limits(c->packing->task), err))
        return false;
    return dc_subject_test(&c->subject, c->filter.where, sample->key, keeps, err);
}

bool dc_pack_filter(dc_packing *p, dc_error *err)
{
    chooser c = {p, .filter.where = p->task->run->options->inputs.where};

    for (size_t i = 0; c.filter.where && i < p->catalog.samples.count; i++) {
        dc_pack_sample *sample = &p->catalog.samples.at[i];
        const dc_entry *first = dc_first_entry(&p->catalog, sample);
        bool keeps = false;
        if (sample->dropped || first->input->row || first->where == DC_ENCODED)
            continue;
        if (!dc_task_alive(p->job, p->task, err))
            break;
        if (!test(&c, sample, &keeps, err)) {
            dc_error_prefix(err, "%.200s", sample->key);
            dc_task_report_on(p->job, p->task, first->input, DC_ITEM_FLAW, err);
        }
        sample->dropped = !keeps;
    }
    dc_entry_reader_close(&c.reader);
    dc_buffer_free(&c.field);
    dc_buffer_free(&c.bytes);
    dc_buffer_free(&c.subject);
    return dc_task_alive(p->job, p->task, err);
}
