#include "field/subject.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "io/gzip.h"

static dc_member_plan plan_of(const dc_member_filter *filter, const char *field)
{
    static const dc_suffix_rules none;
    return dc_plan_member(field, filter->as ? filter->as : &none, &none);
}

bool dc_filter_reads(const dc_member_filter *filter, const char *field)
{
    if (!filter->where)
        return false;
    dc_member_kind kind = plan_of(filter, field).decoder.kind;
    if (kind == DC_AS_TREE)
        return dc_where_mentions(filter->where, field);
    return DC_IS_ONE_OF(kind, DC_AS_TEXT, DC_AS_INT, DC_AS_JSON_TEXT);
}

static void put_name(dc_buffer *subject, const char *name)
{
    dc_buffer_putc(subject, subject->size ? ',' : '{');
    dc_json_put_string(subject, name);
    dc_buffer_putc(subject, ':');
}

static void put_text(dc_buffer *subject, const char *name, const void *text, size_t size)
{
    put_name(subject, name);
    dc_json_put_text(subject, text, size);
}

/* A batch has a list of them. */
static void put_ints(dc_buffer *subject, const dc_tensor *tensor)
{
    put_name(subject, tensor->name);
    dc_buffer_puts(subject, tensor->rank ? "[" : "");
    for (size_t at = 0; at < tensor->bytes; at += sizeof(int64_t)) {
        int64_t value;
        memcpy(&value, (const uint8_t *)tensor->data + at, sizeof value);
        dc_buffer_puts(subject, at ? "," : "");
        dc_buffer_put_int(subject, value);
    }
    dc_buffer_puts(subject, tensor->rank ? "]" : "");
}

/* JSON is checked, or it could close the object and speak for other fields. */
static bool put_json(dc_buffer *subject, const char *name, const char *text, size_t size, dc_error *err)
{
    if (!dc_json_check(text, size, &(dc_json_rules){dc_default_limits.depth, true, NULL}, err))
        return false;
    put_name(subject, name);
    dc_buffer_append(subject, text, size);
    return true;
}

static bool add_fields(dc_buffer *subject, const dc_record *record, dc_error *err)
{
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        const char *kind = dc_record_kind(record, tensor->name), *text = tensor->bytes ? tensor->data : "";
        if (strcmp(kind, "text") == 0)
            put_text(subject, tensor->name, text, tensor->bytes);
        if (strcmp(kind, "int") == 0 && tensor->type == DC_I64)
            put_ints(subject, tensor);
        if (strcmp(kind, "json") == 0 && !put_json(subject, tensor->name, text, tensor->bytes, err))
            return dc_context(err, "%.100s", tensor->name);
    }
    return true;
}

static bool add_tree(dc_buffer *subject, const char *field, dc_tree_format format, const uint8_t *bytes,
                     size_t size, const dc_limits *limits, dc_error *err)
{
    dc_record record = {0};
    bool ok =
        dc_add_tree(&record, field, format, bytes, size, limits, err) && add_fields(subject, &record, err);

    subject->failed |= record.failed;
    dc_record_free(&record);
    return ok;
}

/* A `cls` or an `id` that is no number is seen as its text, so that the expression can leave it out. */
static bool add_plain(dc_buffer *subject, const char *field, const dc_member_decoder *decoder,
                      const uint8_t *bytes, size_t size, const dc_limits *limits, dc_error *err)
{
    size_t bom = dc_utf8_bom((const char *)bytes, size);
    dc_span text = {(const char *)bytes + bom, size - bom};
    int64_t value;

    if (decoder->kind == DC_AS_TREE)
        return add_tree(subject, field, decoder->tree, bytes, size, limits, err);
    if (decoder->kind == DC_AS_JSON_TEXT)
        return put_json(subject, field, text.text, text.length, err);
    if (decoder->kind == DC_AS_INT && dc_parse_int_member(text, &value, err)) {
        put_name(subject, field);
        dc_buffer_put_int(subject, value);
    } else {
        put_text(subject, field, text.text, text.length);
    }
    return true;
}

bool dc_subject_add_member(dc_buffer *subject, const dc_member_filter *filter, const char *field,
                           const uint8_t *bytes, size_t size, const dc_limits *limits, dc_error *err)
{
    dc_member_plan plan = plan_of(filter, field);
    dc_buffer inflated = {0};
    bool ok = !plan.inflates || dc_gunzip(bytes, size, limits, &inflated, err);

    if (plan.inflates) {
        bytes = (const uint8_t *)dc_buffer_text(&inflated);
        size = inflated.size;
    }
    ok = ok && add_plain(subject, field, &plan.decoder, bytes, size, limits, err);
    dc_buffer_free(&inflated);
    return ok;
}

bool dc_subject_test(dc_buffer *subject, dc_where *where, const char *key, bool *keeps, dc_error *err)
{
    put_text(subject, "key", key, strlen(key));
    dc_buffer_putc(subject, '}');
    return dc_where_test(where, subject, keeps, err);
}

bool dc_record_test(const dc_record *record, dc_where *where, bool *keeps, dc_error *err)
{
    const char *key = dc_record_get(record, "key", NULL);
    dc_buffer subject = {0};
    bool ok =
        add_fields(&subject, record, err) && dc_subject_test(&subject, where, key ? key : "", keeps, err);

    dc_buffer_free(&subject);
    return ok;
}
