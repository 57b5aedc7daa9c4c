#include "record/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"

void dc_record_reset(dc_record *record)
{
    record->tensors.count = record->metadata.count = 0;
    dc_map_clear(&record->tensor_names);
    dc_map_clear(&record->metadata_names);
    dc_arena_reset(&record->arena);
    dc_buffer_clear(&record->header);
    record->failed = false;
}

void dc_record_free(dc_record *record)
{
    free(record->tensors.at);
    free(record->metadata.at);
    dc_map_free(&record->tensor_names);
    dc_map_free(&record->metadata_names);
    dc_arena_free(&record->arena);
    dc_buffer_free(&record->header);
    *record = (dc_record){0};
}

static size_t name_size(const char *field, const char *attribute)
{
    return strlen(field) + 1 + (attribute ? strlen(attribute) + 1 : 0);
}

static char *spell_name(char *name, const char *field, const char *attribute)
{
    char *end = stpcpy(name, field);
    if (attribute) {
        *end = ':';
        stpcpy(end + 1, attribute);
    }
    return name;
}

static void *take(dc_record *record, size_t bytes)
{
    void *memory = dc_arena_take(&record->arena, bytes);
    record->failed |= !memory;
    return memory;
}

static const char *keep_name(dc_record *record, const char *field, const char *attribute)
{
    char *name = take(record, name_size(field, attribute));
    return name ? spell_name(name, field, attribute) : NULL;
}

static bool look_up(const dc_map *names, const char *field, const char *attribute, size_t *index)
{
    char room[256];
    if (!attribute)
        return dc_map_get(names, field, index);
    size_t size = name_size(field, attribute);
    char *name = size <= sizeof room ? room : malloc(size);
    bool found = name && dc_map_get(names, spell_name(name, field, attribute), index);
    if (name != room)
        free(name);
    return found;
}

/* Where `name` is in a vector of *count items with room for one more, adding it at the end if it is new. */
static bool place(dc_map *names, const char *name, size_t *count, size_t *index)
{
    if (dc_map_get(names, name, index))
        return true;
    *index = *count;
    return dc_map_put(names, name, *index) && ++*count;
}

dc_tensor *dc_record_declare(dc_record *record, const char *field, const char *attribute, dc_dtype type,
                             const dc_shape *shape)
{
    const char *name = keep_name(record, field, attribute);
    int64_t *sides = take(record, (size_t)shape->rank * sizeof *sides);
    size_t index;

    if (!name || !sides || !DC_RESERVE(&record->tensors, record->tensors.count + 1) ||
        !place(&record->tensor_names, name, &record->tensors.count, &index)) {
        record->failed = true;
        return NULL;
    }
    memcpy(sides, shape->sides, (size_t)shape->rank * sizeof *sides);
    record->tensors.at[index] =
        (dc_tensor){name, type, shape->rank, sides, .bytes = dc_shape_bytes(shape, type)};
    return &record->tensors.at[index];
}

void *dc_record_add(dc_record *record, const char *field, const char *attribute, dc_dtype type,
                    const dc_shape *shape, const void *data)
{
    dc_tensor *tensor = dc_record_declare(record, field, attribute, type, shape);
    if (!tensor || !(tensor->data = take(record, tensor->bytes)))
        return NULL;
    return data ? memcpy(tensor->data, data, tensor->bytes) : tensor->data;
}

void dc_record_add_bytes(dc_record *record, const char *field, const char *kind, const void *data,
                         size_t size)
{
    dc_record_add(record, field, NULL, DC_U8, DC_SHAPE((int64_t)size), data);
    dc_record_set(record, field, "kind", kind);
}

void dc_record_set(dc_record *record, const char *field, const char *attribute, const char *value)
{
    dc_metadata entry = {keep_name(record, field, attribute), keep_name(record, value, NULL)};
    size_t index;

    if (entry.name && entry.value && DC_RESERVE(&record->metadata, record->metadata.count + 1) &&
        place(&record->metadata_names, entry.name, &record->metadata.count, &index))
        record->metadata.at[index] = entry;
    else
        record->failed = true;
}

void dc_record_set_unsigned(dc_record *record, const char *field, const char *attribute, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    dc_record_set(record, field, attribute, text);
}

void dc_record_set_name(dc_record *record, const char *which, const char *name)
{
    dc_buffer *spelled = &record->header; /* free until the record is sealed */
    dc_buffer_clear(spelled);
    bool escaped = dc_put_name(spelled, name);
    dc_record_set(record, which, NULL, dc_buffer_text(spelled));
    if (escaped)
        dc_record_set(record, which, "escaped", "percent");
    record->failed |= spelled->failed;
    dc_buffer_clear(spelled);
}

void dc_record_identify(dc_record *record, const char *key, const char *source)
{
    dc_record_set(record, "format", NULL, DC_FORMAT);
    dc_record_set_name(record, "key", key);
    dc_record_set_name(record, "source", source);
}

dc_tensor *dc_record_tensor(const dc_record *record, const char *field, const char *attribute)
{
    size_t index;
    return look_up(&record->tensor_names, field, attribute, &index) ? &record->tensors.at[index] : NULL;
}

const char *dc_record_get(const dc_record *record, const char *field, const char *attribute)
{
    size_t index;
    return look_up(&record->metadata_names, field, attribute, &index) ? record->metadata.at[index].value
                                                                      : NULL;
}

const char *dc_record_kind(const dc_record *record, const char *field)
{
    const char *kind = dc_record_get(record, field, "kind");
    return kind ? kind : "array";
}

bool dc_record_kind_is(const dc_record *record, const char *field, const char *kind)
{
    return strcmp(dc_record_kind(record, field), kind) == 0;
}

void dc_record_put_key(const dc_record *record, dc_buffer *out)
{
    const char *key = dc_record_get(record, "key", NULL);
    if (key && dc_record_get(record, "key", "escaped"))
        dc_put_unescaped_name(out, key);
    else if (key)
        dc_buffer_puts(out, key);
}

size_t dc_record_bytes(const dc_record *record)
{
    size_t bytes = 0;
    for (size_t i = 0; i < record->tensors.count; i++)
        bytes = dc_add(bytes, record->tensors.at[i].bytes);
    return bytes;
}

dc_shape dc_tensor_shape(const dc_tensor *tensor)
{
    dc_shape shape = {.rank = tensor->rank};
    memcpy(shape.sides, tensor->sides, (size_t)tensor->rank * sizeof *shape.sides);
    return shape;
}

void dc_record_filter(dc_record *record,
                      bool (*wanted)(const char *name, bool is_tensor, const void *context),
                      const void *context)
{
    size_t tensors = record->tensors.count, metadata = record->metadata.count, index;

    record->tensors.count = record->metadata.count = 0;
    dc_map_clear(&record->tensor_names);
    dc_map_clear(&record->metadata_names);
    for (size_t i = 0; i < tensors; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        if (wanted(tensor->name, true, context) &&
            place(&record->tensor_names, tensor->name, &record->tensors.count, &index))
            record->tensors.at[index] = *tensor;
    }
    for (size_t i = 0; i < metadata; i++) {
        const dc_metadata *attribute = &record->metadata.at[i];
        if (wanted(attribute->name, false, context) &&
            place(&record->metadata_names, attribute->name, &record->metadata.count, &index))
            record->metadata.at[index] = *attribute;
    }
}

static bool is_any(const char *name, bool is_tensor, const void *context)
{
    (void)name;
    (void)is_tensor;
    (void)context;
    return true;
}

void dc_record_truncate(dc_record *record, size_t tensors, size_t metadata)
{
    record->tensors.count = DC_MIN(record->tensors.count, tensors);
    record->metadata.count = DC_MIN(record->metadata.count, metadata);
    dc_record_filter(record, is_any, NULL);
}

void dc_record_inherit(dc_record *copy, const dc_record *first)
{
    dc_tensor *tensors = take(copy, first->tensors.count * sizeof *tensors);
    dc_metadata *metadata = take(copy, first->metadata.count * sizeof *metadata);
    size_t index;

    for (size_t i = 0; !copy->failed && i < first->tensors.count; i++) {
        const dc_tensor *tensor = &first->tensors.at[i];
        dc_shape shape = dc_tensor_shape(tensor);
        if (!dc_record_tensor(copy, tensor->name, NULL))
            dc_record_add(copy, tensor->name, NULL, tensor->type, &shape, tensor->data);
        if (look_up(&copy->tensor_names, tensor->name, NULL, &index))
            tensors[i] = copy->tensors.at[index];
    }
    for (size_t i = 0; !copy->failed && i < first->metadata.count; i++) {
        const dc_metadata *entry = &first->metadata.at[i];
        if (!dc_record_get(copy, entry->name, NULL))
            dc_record_set(copy, entry->name, NULL, entry->value);
        if (look_up(&copy->metadata_names, entry->name, NULL, &index))
            metadata[i] = copy->metadata.at[index];
    }
    if (copy->failed)
        return;
    for (copy->tensors.count = 0; copy->tensors.count < first->tensors.count; copy->tensors.count++)
        copy->tensors.at[copy->tensors.count] = *tensors++;
    for (copy->metadata.count = 0; copy->metadata.count < first->metadata.count; copy->metadata.count++)
        copy->metadata.at[copy->metadata.count] = *metadata++;
    dc_record_filter(copy, is_any, NULL); /* which files the names under their new places */
}

bool dc_record_flatten(dc_record *record, dc_error *err)
{
    for (size_t i = 0; i < record->tensors.count; i++) {
        dc_tensor *tensor = &record->tensors.at[i];
        if (!tensor->parts)
            continue;
        uint8_t *at = tensor->data = take(record, tensor->bytes);
        if (!at)
            return dc_fail_memory(err);
        for (size_t k = 0; k < tensor->part_count; k++) {
            if (tensor->parts[k].iov_base)
                at = mempcpy(at, tensor->parts[k].iov_base, tensor->parts[k].iov_len);
            else
                tensor->data = NULL;
        }
        tensor->parts = NULL;
    }
    return true;
}
