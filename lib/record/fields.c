#include "record/fields.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "base/size.h"

static bool belongs(const char *name, dc_span field)
{
    return strncmp(name, field.text, field.length) == 0 && DC_IS_ONE_OF(name[field.length], 0, ':');
}

static bool belongs_to_any(const char *name, const char *fields)
{
    for (dc_span rest = dc_span_of(fields), field; dc_span_split(&rest, ',', &field);)
        if (belongs(name, field))
            return true;
    return false;
}

static bool is_selected(const char *name, bool is_tensor, const void *fields)
{
    bool is_of_record = !strchr(name, ':') || belongs_to_any(name, "key,source");
    return (!is_tensor && is_of_record) || belongs_to_any(name, fields);
}

bool dc_record_is_attribute(const dc_record *record, const char *name)
{
    const char *colon = strrchr(name, ':');
    char *field = colon ? strndup(name, (size_t)(colon - name)) : NULL;
    bool found = field && dc_record_tensor(record, field, NULL);
    free(field);
    return found;
}

/* Ends the error's text with the fields that there are to choose from. */
static bool offer_fields(const dc_record *record, dc_error *err)
{
    dc_buffer text = {0};
    const char *separator = "; it has ";

    dc_buffer_puts(&text, err->text);
    for (size_t i = 0; i < record->tensors.count && text.size < sizeof err->text; i++) {
        if (dc_record_is_attribute(record, record->tensors.at[i].name))
            continue;
        dc_buffer_printf(&text, "%s%s", separator, record->tensors.at[i].name);
        separator = ", ";
    }
    dc_error_set(err, DC_INVALID, "%s", dc_buffer_text(&text));
    dc_buffer_free(&text);
    return false;
}

bool dc_record_select(dc_record *record, const char *fields, dc_error *err)
{
    dc_span rest = dc_span_of(fields), field;
    while (dc_span_split(&rest, ',', &field)) {
        size_t i = 0;
        while (i < record->tensors.count && !belongs(record->tensors.at[i].name, field))
            i++;
        if (i == record->tensors.count) {
            dc_error_set(err, DC_INVALID, "no field '%.*s'", (int)field.length, field.text);
            return offer_fields(record, err);
        }
    }
    dc_record_filter(record, is_selected, fields);
    return true;
}

const dc_tensor *dc_record_main_tensor(const dc_record *record, const char *field, dc_error *err)
{
    const dc_tensor *found = field ? dc_record_tensor(record, field, NULL) : NULL;
    size_t count = found != NULL;

    for (size_t i = 0; !field && i < record->tensors.count; i++) {
        if (!dc_record_is_attribute(record, record->tensors.at[i].name)) {
            found = &record->tensors.at[i];
            count++;
        }
    }
    if (count == 1)
        return found;
    if (field)
        dc_error_set(err, DC_INVALID, "no tensor '%s'", field);
    else
        dc_error_set(err, DC_INVALID, "choose one field with --select");
    offer_fields(record, err);
    return NULL;
}
