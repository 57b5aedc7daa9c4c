#include "run/naming.h"

#include <string.h>

#include "io/output.h"

dc_naming dc_input_naming(const dc_input *input)
{
    return (dc_naming){input->key, .label = input->row ? input->row->label : NULL};
}

static bool read_element(const dc_record *record, const char *field, const char *attribute, dc_dtype type,
                         size_t place, void *value)
{
    const dc_tensor *tensor = field ? dc_record_tensor(record, field, attribute) : NULL;
    size_t size = dc_dtype_size(type);

    if (!tensor || !tensor->data || tensor->type != type || place >= tensor->bytes / size)
        return false;
    memcpy(value, (const uint8_t *)tensor->data + place * size, size);
    return true;
}

static const char *first_of_kind(const dc_record *record, const char *kind)
{
    for (size_t i = 0; i < record->tensors.count; i++)
        if (dc_record_kind_is(record, record->tensors.at[i].name, kind))
            return record->tensors.at[i].name;
    return NULL;
}

/* A manifest's, or else a shard's. */
static void put_label(const dc_record *record, dc_buffer *out)
{
    const char *field = dc_record_tensor(record, "label", NULL) ? "label" : "cls";
    const dc_tensor *tensor = dc_record_tensor(record, field, NULL);
    int64_t value;

    if (!tensor || !tensor->data)
        return;
    if (dc_record_kind_is(record, field, "text"))
        dc_buffer_append(out, tensor->data, tensor->bytes);
    else if (!tensor->rank && read_element(record, field, NULL, DC_I64, 0, &value))
        dc_buffer_put_int(out, value);
}

bool dc_record_naming(dc_record *record, const char *field, size_t picture, dc_naming *naming, dc_error *err)
{
    dc_buffer text = {0};

    dc_record_put_key(record, &text);
    dc_buffer_putc(&text, 0);
    size_t label = text.size;
    put_label(record, &text);
    const char *kept = text.failed ? NULL : dc_arena_text(&record->arena, dc_buffer_text(&text), text.size);
    *naming = (dc_naming){kept, .label = kept && text.size > label ? kept + label : NULL};
    dc_buffer_free(&text);
    field = field ? field : first_of_kind(record, "video");
    naming->has_index = read_element(record, field, "index", DC_I64, picture, &naming->index);
    if (field)
        naming->has_seconds = read_element(record, field, "pts_seconds", DC_F64, picture, &naming->seconds);
    else
        naming->has_seconds = read_element(record, first_of_kind(record, "audio"), "start_seconds", DC_F64,
                                           picture, &naming->seconds);
    return kept || dc_fail_memory(err);
}

/* Streams and shards hold many keys, so their results are left out as they come to be written. */
static bool names_its_file(const dc_inputs *inputs, const dc_input *input)
{
    if (input->problem || inputs->kind->is_shards || inputs->kind == &dc_record_files)
        return false;
    return !dc_locator_is_standard_input(input->source) &&
           !dc_has_extension(input->source.name, dc_record_files.extensions);
}

/* Before anything is written, so that no input is taken for done by another's file. */
bool dc_mark_done(dc_inputs *inputs, const char *output, dc_error *err)
{
    dc_pattern pattern;
    struct stat info;
    dc_error reported_later;

    if (!dc_pattern_open(&pattern, output, err))
        return false;
    for (size_t i = 0; i < inputs->list.count; i++) {
        dc_input *input = &inputs->list.at[i];
        dc_naming naming = dc_input_naming(input);
        const char *path =
            names_its_file(inputs, input) ? dc_pattern_name(&pattern, 0, &naming, &reported_later) : NULL;
        input->is_done =
            path && dc_is_regular_file(path, &info) && dc_inputs_check_output(inputs, path, &reported_later);
    }
    dc_pattern_close(&pattern);
    return true;
}
