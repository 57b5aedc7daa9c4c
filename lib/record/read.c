#include "record/read.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/json.h"
#include "base/library.h"
#include "base/text.h"

#define EXACT_DOUBLES 0x1p53

const char *dc_record_reader_library(void)
{
#define VERSION(major, minor, patch) DC_QUOTE(major) "." DC_QUOTE(minor) "." DC_QUOTE(patch)
    return "cJSON " VERSION(CJSON_VERSION_MAJOR, CJSON_VERSION_MINOR, CJSON_VERSION_PATCH);
}

/* An array of whole numbers that are not negative. */
static bool read_counts(const cJSON *array, dc_shape *counts)
{
    const cJSON *item;
    counts->rank = 0;
    if (!cJSON_IsArray(array))
        return false;
    cJSON_ArrayForEach(item, array)
    {
        double value = item->valuedouble;
        if (counts->rank == DC_MAX_RANK || !cJSON_IsNumber(item) || value < 0 || value >= EXACT_DOUBLES ||
            value != (double)(int64_t)value)
            return false;
        counts->sides[counts->rank++] = (int64_t)value;
    }
    return true;
}

typedef struct {
    const cJSON *entry;
    int64_t start, end;
    size_t position; /* in the header */
} placement;

static int by_offset(const void *left, const void *right)
{
    const placement *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static bool read_tensor(const placement *place, int64_t expected_start, dc_record *record, dc_error *err)
{
    const char *name = place->entry->string;
    const char *type_name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(place->entry, "dtype"));
    dc_dtype type;
    dc_shape shape;

    if (!type_name || !dc_dtype_by_name(type_name, &type))
        return dc_fail(err, DC_UNSUPPORTED, "unknown dtype '%.20s'", type_name ? type_name : "");
    if (!read_counts(cJSON_GetObjectItemCaseSensitive(place->entry, "shape"), &shape))
        return dc_fail(err, DC_DAMAGED, "its shape is not a list of at most %d sizes", DC_MAX_RANK);
    if (dc_shape_bytes(&shape, type) != (size_t)(place->end - place->start))
        return dc_fail(err, DC_DAMAGED, "its shape needs %zu bytes, but its offsets give %" PRId64,
                       dc_shape_bytes(&shape, type), place->end - place->start);
    if (place->start != expected_start)
        return dc_fail(err, DC_DAMAGED, "its data starts at %" PRId64 ", where %" PRId64 " was expected",
                       place->start, expected_start);
    if (dc_record_tensor(record, name, NULL))
        return dc_fail(err, DC_DAMAGED, "the name occurs twice");
    return dc_record_declare(record, name, NULL, type, &shape) || dc_fail_memory(err);
}

static bool read_info(const cJSON *metadata, dc_record *record, dc_error *err)
{
    const cJSON *attribute;
    if (!cJSON_IsObject(metadata) && !cJSON_IsNull(metadata))
        return dc_fail(err, DC_DAMAGED, "__metadata__ is not an object");
    cJSON_ArrayForEach(attribute, metadata)
    {
        if (!cJSON_IsString(attribute))
            return dc_fail(err, DC_DAMAGED, "the metadata '%.100s' is not a string", attribute->string);
        dc_record_set(record, attribute->string, NULL, attribute->valuestring);
    }
    return true;
}

/* Declares the tensors in the order of their data, which must have no holes or overlaps. */
static bool read_entries(const cJSON *header, dc_record *record, dc_error *err)
{
    DC_VECTOR(placement) places = {0};
    bool ok = true;
    dc_shape offsets;

    for (const cJSON *entry = header->child; ok && entry; entry = entry->next) {
        if (strcmp(entry->string, "__metadata__") == 0)
            ok = read_info(entry, record, err);
        else if (!cJSON_IsObject(entry) ||
                 !read_counts(cJSON_GetObjectItemCaseSensitive(entry, "data_offsets"), &offsets) ||
                 offsets.rank != 2 || offsets.sides[0] > offsets.sides[1])
            ok = dc_fail(err, DC_DAMAGED, "%.100s: its data_offsets are not a start and an end",
                         entry->string);
        else
            ok = DC_PUSH(&places, (placement){entry, offsets.sides[0], offsets.sides[1], places.count}) ||
                 dc_fail_memory(err);
    }
    if (ok && places.count)
        qsort(places.at, places.count, sizeof *places.at, by_offset);
    for (size_t i = 0; ok && i < places.count; i++)
        ok = read_tensor(&places.at[i], i ? places.at[i - 1].end : 0, record, err) ||
             dc_context(err, "%s", places.at[i].entry->string);
    free(places.at);
    return ok;
}

static bool has_escaped_nul(const char *text)
{
    for (; (text = strchr(text, '\\')); text += 2)
        if (strncmp(text + 1, "u0000", 5) == 0)
            return true;
    return false;
}

static bool parse_header(dc_buffer *text, const dc_limits *limits, dc_record *record, dc_error *err)
{
    const char *json = dc_buffer_text(text);

    if (!dc_json_check(json, text->size, &(dc_json_rules){.max_depth = limits->depth}, err))
        return dc_context(err, "its header");
    if (has_escaped_nul(json)) /* cJSON would cut the string there */
        return dc_fail(err, DC_UNSUPPORTED, "its header has a NUL character in a name or value");
    cJSON *header = dc_json_parse(json);
    bool ok = cJSON_IsObject(header) ? read_entries(header, record, err)
                                     : dc_fail(err, DC_DAMAGED, "its header is not an object of tensors");
    cJSON_Delete(header);
    return ok;
}

bool dc_record_check_kinds(const dc_record *record, dc_error *err)
{
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        const char *kind = dc_record_kind(record, tensor->name);
        if (dc_is_listed(kind, "text json bytes") && (tensor->type != DC_U8 || tensor->rank != 1))
            return dc_fail(err, DC_DAMAGED, "%.100s: a %s field must be U8 with one axis", tensor->name,
                           kind);
    }
    return true;
}

bool dc_record_check_text(const dc_record *record, const dc_tensor *tensor, size_t max_depth, dc_error *err)
{
    const char *kind = dc_record_kind(record, tensor->name);
    dc_json_rules rules = {.max_depth = max_depth, .non_finite = true};

    if (strcmp(kind, "text") == 0 && !dc_utf8_valid(tensor->data, tensor->bytes))
        return dc_fail(err, DC_DAMAGED, "%.100s: the text is not UTF-8", tensor->name);
    if (strcmp(kind, "json") == 0 && !dc_json_check(tensor->data, tensor->bytes, &rules, err))
        return dc_context(err, "%s", tensor->name);
    return true;
}

static bool read_safetensors_header(dc_record_reader *reader, const uint8_t start[8], dc_record *record,
                                    dc_error *err)
{
    size_t length = dc_load_le(start, 8);
    dc_buffer *text = &record->header;

    /* Text, and most other formats, have no zeros in these bytes. */
    if (length >> 48 || length < 2)
        return dc_fail(err, DC_FOREIGN, "not a record: expected a decant stream, .safetensors or .npy");
    if (!dc_limit_header(reader->limits, length, err))
        return false;
    if (!dc_buffer_scratch(text, length))
        return dc_fail_memory(err);
    reader->header_bytes = 8 + length;
    if (!dc_source_need(reader->source, reader->offset + 8, text->data, length, "its header", err) ||
        !parse_header(text, reader->limits, record, err))
        return false;
    dc_buffer_clear(text);
    const char *format = dc_record_get(record, "format", NULL);
    if (format && strncmp(format, "decant/", 7) == 0 && strcmp(format, DC_FORMAT) != 0)
        return dc_fail(err, DC_UNSUPPORTED, "its format is %.20s, and this release reads " DC_FORMAT, format);
    return dc_record_check_kinds(record, err) &&
           dc_limit_record(reader->limits, dc_record_bytes(record), err);
}

static bool read_npy_header(dc_record_reader *reader, const uint8_t start[8], dc_record *record,
                            dc_error *err)
{
    if (!dc_npy_read_header(reader->source, reader->offset, start, reader->limits, &reader->npy, err))
        return false;
    reader->header_bytes = reader->npy.header_bytes;
    if (!dc_record_declare(record, "array", NULL, reader->npy.element.type, &reader->npy.shape))
        return dc_fail_memory(err);
    return true;
}

static bool locate(const dc_record_reader *reader, dc_error *err)
{
    if (reader->count && err->fault != DC_STOPPED)
        dc_error_prefix(err, "record %" PRId64 " at byte %" PRId64, reader->count, reader->offset);
    return false;
}

bool dc_read_header(dc_record_reader *reader, dc_record *record, bool *found, dc_error *err)
{
    dc_source *source = reader->source;
    uint8_t start[8];
    size_t got;

    dc_record_reset(record);
    if (!dc_source_read(source, reader->offset, start, sizeof start, &got, err))
        return false;
    if (!(*found = got > 0))
        return true;
    if (got < sizeof start) {
        dc_error_set(err, DC_DAMAGED, "ends inside a header's length, after %zu of 8 bytes", got);
        return locate(reader, err);
    }
    reader->is_npy = memcmp(start, DC_NPY_MAGIC, 6) == 0;
    if (!(reader->is_npy ? read_npy_header : read_safetensors_header)(reader, start, record, err))
        return locate(reader, err);
    int64_t data_at = reader->offset + (int64_t)reader->header_bytes;
    if (source->seekable && !dc_source_need(source, data_at, NULL, dc_record_bytes(record), "its data", err))
        return locate(reader, err);
    dc_record_set(record, "format", NULL, DC_FORMAT);
    if (!dc_record_get(record, "key", NULL))
        dc_record_set_name(record, "key", reader->name);
    if (!dc_record_get(record, "source", NULL))
        dc_record_set_name(record, "source", reader->name);
    return !record->failed || dc_fail_memory(err);
}

/* Neighbours that are all wanted, and would all be aligned, are read in one call. */
static bool read_tensors(dc_source *source, int64_t offset, dc_record *record, size_t largest, dc_error *err)
{
    dc_tensor *tensors = record->tensors.at;
    for (size_t first = 0, end; first < record->tensors.count; first = end) {
        bool wanted = tensors[first].bytes <= largest;
        size_t bytes = tensors[first].bytes;
        for (end = first + 1; end < record->tensors.count && (tensors[end].bytes <= largest) == wanted &&
                              bytes % dc_dtype_size(tensors[end].type) == 0;
             end++)
            bytes += tensors[end].bytes;
        uint8_t *data = wanted ? dc_arena_take(&record->arena, bytes) : NULL;
        if (wanted && !data)
            return dc_fail_memory(err);
        if (!dc_source_need(source, offset, data, bytes, "its data", err))
            return false;
        for (size_t i = first; data && i < end; data += tensors[i++].bytes)
            tensors[i].data = data;
        offset += (int64_t)bytes;
    }
    return true;
}

bool dc_read_data(dc_record_reader *reader, dc_record *record, size_t largest, dc_error *err)
{
    int64_t start = reader->offset + (int64_t)reader->header_bytes;
    size_t bytes = dc_record_bytes(record);
    bool ok;

    if (reader->is_npy && bytes <= largest) {
        void *data = record->tensors.at[0].data = dc_arena_take(&record->arena, bytes);
        ok = data ? dc_npy_read_data(reader->source, reader->offset, &reader->npy, data, err)
                  : dc_fail_memory(err);
    } else {
        ok = read_tensors(reader->source, start, record, largest, err);
    }
    if (!ok)
        return locate(reader, err);
    reader->offset = start + (int64_t)bytes;
    reader->count++;
    return true;
}

bool dc_starts_records(const uint8_t *start, size_t size)
{
    return size > 8 &&
           (memcmp(start, DC_NPY_MAGIC, 6) == 0 || (dc_load_le(start, 8) >> 32 == 0 && start[8] == '{'));
}

void dc_record_put_member_key(const dc_record *record, size_t member, dc_buffer *out)
{
    const char *key = dc_record_get(record, "key", NULL), *escaped = dc_record_get(record, "key", "escaped");
    cJSON *keys = key && key[0] == '[' ? dc_json_parse(key) : NULL;
    const char *own = cJSON_GetStringValue(cJSON_GetArrayItem(keys, (int)DC_MIN(member, INT32_MAX)));
    cJSON *marks = own && escaped ? dc_json_parse(escaped) : NULL;

    if (marks)
        escaped = cJSON_GetStringValue(cJSON_GetArrayItem(marks, (int)member));
    if (!own)
        dc_record_put_key(record, out);
    else if (escaped && *escaped)
        dc_put_unescaped_name(out, own);
    else
        dc_buffer_puts(out, own);
    cJSON_Delete(keys);
    cJSON_Delete(marks);
}

uint64_t dc_record_member_number(const dc_record *record, const char *name, size_t member)
{
    const char *text = dc_record_get(record, name, NULL);
    cJSON *numbers = text && text[0] == '[' ? dc_json_parse(text) : NULL;
    uint64_t number;

    if (numbers)
        text = cJSON_GetStringValue(cJSON_GetArrayItem(numbers, (int)DC_MIN(member, INT32_MAX)));
    bool known = text && dc_parse_unsigned(dc_span_of(text), &number);
    cJSON_Delete(numbers);
    return known ? number : 0;
}
