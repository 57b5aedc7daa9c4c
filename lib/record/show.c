#include "record/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "record/fields.h"

#define PREVIEW_COLUMNS 44
#define INLINE_ELEMENTS 1024

static bool is_text(const dc_record *record, const dc_tensor *tensor)
{
    return dc_is_listed(dc_record_kind(record, tensor->name), "text json");
}

/* Integers keep all their digits, which a double would not. */
static void put_element(dc_buffer *out, const dc_tensor *tensor, size_t index)
{
    double value = dc_dtype_value(tensor->type, tensor->data, index);
    if (tensor->type == DC_I64)
        dc_buffer_put_int(out, ((const int64_t *)tensor->data)[index]);
    else if (tensor->type == DC_U64)
        dc_buffer_printf(out, "%" PRIu64, ((const uint64_t *)tensor->data)[index]);
    else if (tensor->type == DC_BOOL)
        dc_buffer_puts(out, value != 0 ? "true" : "false");
    else if (dc_dtype_class(tensor->type) == 'f')
        dc_json_put_number(out, value, tensor->type != DC_F64);
    else
        dc_buffer_put_int(out, (int64_t)value);
}

/* The listing */

static size_t columns(const dc_buffer *out, size_t from)
{
    size_t count = 0;
    for (; from < out->size; from++)
        count += (out->data[from] & 0xc0) != 0x80;
    return count;
}

static void pad_to(dc_buffer *out, size_t from, size_t width)
{
    size_t used = columns(out, from);
    dc_buffer_fill(out, ' ', used < width ? width - used : 1);
}

static void put_text_preview(dc_buffer *out, const char *text, size_t size)
{
    size_t shown = DC_MIN(size, PREVIEW_COLUMNS);
    while (shown && shown < size && (text[shown] & 0xc0) == 0x80)
        shown--;
    dc_put_visible(out, text, shown);
    dc_buffer_puts(out, shown < size ? "..." : "");
}

static void put_preview(dc_buffer *out, const dc_record *record, const dc_tensor *tensor)
{
    const char *kind = dc_record_kind(record, tensor->name);
    size_t start = out->size, count = dc_element_count(tensor->rank, tensor->sides), i = 0;
    bool has_data = tensor->bytes <= DC_LIST_DATA_BYTES && tensor->data;

    if (has_data && is_text(record, tensor)) {
        put_text_preview(out, tensor->data, tensor->bytes);
    } else if (has_data && dc_is_listed(kind, "array int")) {
        for (; i < count && out->size - start < PREVIEW_COLUMNS - 12; i++) {
            dc_buffer_puts(out, i ? " " : "");
            if (dc_dtype_class(tensor->type) == 'f')
                dc_buffer_printf(out, "%.5g", dc_dtype_value(tensor->type, tensor->data, i));
            else
                put_element(out, tensor, i);
        }
        dc_buffer_puts(out, i < count ? " ..." : "");
    } else {
        dc_buffer_printf(out, "%s of ", dc_size_text(tensor->bytes).text);
        put_text_preview(out, kind, strlen(kind));
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const dc_tensor *)a)->name, ((const dc_tensor *)b)->name);
}

static bool is_shown_elsewhere(const dc_record *record, const dc_metadata *attribute)
{
    const char *key = dc_record_get(record, "key", NULL), *colon = strrchr(attribute->name, ':');
    if (strcmp(attribute->name, "source") == 0)
        return key && strcmp(attribute->value, key) == 0;
    if (colon)
        return strcmp(colon, ":kind") == 0 && dc_record_is_attribute(record, attribute->name);
    return dc_is_listed(attribute->name, "format key");
}

static void put_info(const dc_record *record, dc_buffer *out)
{
    size_t line = out->size;
    for (size_t i = 0; i < record->metadata.count; i++) {
        const dc_metadata *attribute = &record->metadata.at[i];
        if (is_shown_elsewhere(record, attribute))
            continue;
        size_t needs = strlen(attribute->name) + DC_MIN(strlen(attribute->value), PREVIEW_COLUMNS) + 3;
        if (out->size > line && columns(out, line) + needs > 80) {
            dc_buffer_putc(out, '\n');
            line = out->size;
        }
        dc_buffer_puts(out, "  ");
        dc_put_visible(out, attribute->name, strlen(attribute->name));
        dc_buffer_putc(out, '=');
        put_text_preview(out, attribute->value, strlen(attribute->value));
    }
    dc_buffer_puts(out, out->size > line ? "\n" : "");
}

void dc_record_put_list(const dc_record *record, dc_buffer *out)
{
    const char *key = dc_record_get(record, "key", NULL);
    size_t count = record->tensors.count, name_width = 0, shape_width = 0;
    dc_tensor *sorted = calloc(count + 1, sizeof *sorted);

    if (!sorted) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t start = out->size;
        sorted[i] = record->tensors.at[i];
        dc_put_sides(out, sorted[i].rank, sorted[i].sides);
        shape_width = DC_MAX(shape_width, out->size - start);
        name_width = DC_MAX(name_width, DC_MIN(strlen(sorted[i].name), PREVIEW_COLUMNS));
        out->size = start;
    }
    qsort(sorted, count, sizeof *sorted, by_name);
    dc_put_visible(out, key ? key : "", key ? strlen(key) : 0);
    dc_buffer_putc(out, '\n');
    for (size_t i = 0; i < count; i++) {
        size_t line = out->size;
        dc_buffer_puts(out, "  ");
        dc_put_visible(out, sorted[i].name, strlen(sorted[i].name));
        pad_to(out, line, name_width + 4);
        dc_buffer_printf(out, "%-4s ", dc_dtype_name(sorted[i].type));
        dc_put_sides(out, sorted[i].rank, sorted[i].sides);
        pad_to(out, line, name_width + shape_width + 11);
        put_preview(out, record, &sorted[i]);
        dc_buffer_putc(out, '\n');
    }
    put_info(record, out);
    free(sorted);
}

/* JSON */

static bool is_small(const dc_tensor *tensor)
{
    size_t count = 1;
    for (int i = 0; i < tensor->rank; i++) /* an empty axis still costs its brackets */
        count = dc_mul(count, (size_t)DC_MAX(tensor->sides[i], 1));
    return count <= INLINE_ELEMENTS;
}

static void put_nested(dc_buffer *out, const dc_tensor *tensor, int axis, size_t *index)
{
    if (axis == tensor->rank) {
        put_element(out, tensor, (*index)++);
        return;
    }
    dc_buffer_putc(out, '[');
    for (int64_t i = 0; i < tensor->sides[axis]; i++) {
        dc_buffer_puts(out, i ? "," : "");
        put_nested(out, tensor, axis + 1, index);
    }
    dc_buffer_putc(out, ']');
}

static bool put_value(const dc_record *record, const dc_tensor *tensor, const dc_limits *limits,
                      dc_buffer *out, dc_error *err)
{
    if (!is_text(record, tensor) && !is_small(tensor))
        return true;
    dc_buffer_puts(out, ",\"value\":");
    if (dc_record_kind_is(record, tensor->name, "json"))
        return dc_json_check(tensor->data, tensor->bytes, &(dc_json_rules){limits->depth, true, out}, err);
    if (!is_text(record, tensor))
        put_nested(out, tensor, 0, &(size_t){0});
    else if (dc_utf8_valid(tensor->data, tensor->bytes))
        dc_json_put_text(out, tensor->data, tensor->bytes);
    else
        return dc_fail(err, DC_DAMAGED, "the text is not UTF-8");
    return true;
}

bool dc_record_put_json(const dc_record *record, const dc_limits *limits, dc_buffer *out, dc_error *err)
{
    const char *key = dc_record_get(record, "key", NULL);

    dc_buffer_puts(out, "{\"key\":");
    dc_json_put_string(out, key ? key : "");
    dc_buffer_puts(out, ",\"meta\":{");
    for (size_t i = 0; i < record->metadata.count; i++) {
        dc_buffer_puts(out, i ? "," : "");
        dc_json_put_string(out, record->metadata.at[i].name);
        dc_buffer_putc(out, ':');
        dc_json_put_string(out, record->metadata.at[i].value);
    }
    dc_buffer_puts(out, "},\"tensors\":{");
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        dc_buffer_puts(out, i ? "," : "");
        dc_json_put_string(out, tensor->name);
        dc_buffer_printf(out, ":{\"dtype\":\"%s\",\"shape\":", dc_dtype_name(tensor->type));
        dc_put_sides(out, tensor->rank, tensor->sides);
        if (!put_value(record, tensor, limits, out, err))
            return dc_context(err, "%s", tensor->name);
        dc_buffer_putc(out, '}');
    }
    dc_buffer_puts(out, "}}\n");
    return true;
}

/* Statistics */

typedef struct {
    double count, least, most;
    double origin, sum, squares; /* sums are of distances from `origin`, to keep precision */
    size_t non_finite;
} moments;

static void observe(moments *m, double value, size_t times)
{
    if (!isfinite(value)) {
        m->non_finite += times;
        return;
    }
    if (m->count == 0)
        m->origin = m->least = m->most = value;
    m->least = DC_MIN(m->least, value);
    m->most = DC_MAX(m->most, value);
    m->count += (double)times;
    m->sum += (double)times * (value - m->origin);
    m->squares += (double)times * (value - m->origin) * (value - m->origin);
}

static moments measure(const dc_tensor *tensor)
{
    size_t count = dc_element_count(tensor->rank, tensor->sides), histogram[256] = {0};
    moments m = {0};

    if (tensor->type == DC_U8) {
        for (size_t i = 0; i < count; i++)
            histogram[((const uint8_t *)tensor->data)[i]]++;
        for (int value = 0; value < 256; value++)
            if (histogram[value])
                observe(&m, value, histogram[value]);
    } else if (tensor->type == DC_F32) {
        for (size_t i = 0; i < count; i++)
            observe(&m, ((const float *)tensor->data)[i], 1);
    } else {
        for (size_t i = 0; i < count; i++)
            observe(&m, dc_dtype_value(tensor->type, tensor->data, i), 1);
    }
    return m;
}

void dc_record_put_stats(const dc_record *record, dc_buffer *out)
{
    const char *key = dc_record_get(record, "key", NULL);
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        if (dc_is_listed(dc_record_kind(record, tensor->name), "text json bytes"))
            continue;
        moments m = measure(tensor);
        dc_put_cell(out, key ? key : "");
        dc_buffer_putc(out, '\t');
        dc_put_cell(out, tensor->name);
        dc_buffer_printf(out, "\t%s\t", dc_dtype_name(tensor->type));
        dc_put_sides(out, tensor->rank, tensor->sides);
        if (m.count > 0) {
            double mean = m.sum / m.count, variance = m.squares / m.count - mean * mean;
            int digits = dc_dtype_class(tensor->type) == 'f' ? 6 : 17;
            dc_buffer_printf(out, "\t%.*g\t%.*g\t%.6g\t%.6g", digits, m.least, digits, m.most,
                             m.origin + mean, sqrt(DC_MAX(variance, 0)));
        } else {
            dc_buffer_puts(out, "\tnan\tnan\tnan\tnan");
        }
        dc_buffer_printf(out, "\t%zu\n", m.non_finite);
    }
}
