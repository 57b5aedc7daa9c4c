/* The stable interface of decant.h, over the library's own. */
#include "decant.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "record/read.h"
#include "record/write.h"

struct decant_record {
    dc_record record;
    dc_error err;
};

struct decant_reader {
    dc_source source;
    dc_limits limits;
    dc_record_reader stream;
    dc_error err;
};

const char *decant_error(const decant_record *record)
{
    return record->err.text;
}

decant_record *decant_record_new(void)
{
    return calloc(1, sizeof(decant_record));
}

void decant_record_clear(decant_record *record)
{
    dc_record_reset(&record->record);
}

void decant_record_free(decant_record *record)
{
    if (record)
        dc_record_free(&record->record);
    free(record);
}

decant_reader *decant_reader_new(int fd)
{
    decant_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !dc_source_from_fd(&reader->source, fd, &reader->err)) {
        free(reader);
        return NULL;
    }
    reader->limits = dc_default_limits;
    reader->stream = (dc_record_reader){.source = &reader->source, .name = "-", .limits = &reader->limits};
    return reader;
}

void decant_reader_set_limits(decant_reader *reader, size_t record_bytes, size_t header_bytes)
{
    reader->limits.record = record_bytes;
    reader->limits.header = header_bytes;
}

void decant_reader_free(decant_reader *reader)
{
    if (reader)
        dc_source_close(&reader->source);
    free(reader);
}

int decant_read(decant_reader *reader, decant_record *record)
{
    bool found;
    if (reader->err.fault == DC_OK &&
        dc_read_header(&reader->stream, &record->record, &found, &reader->err) &&
        (!found || dc_read_data(&reader->stream, &record->record, SIZE_MAX, &reader->err)))
        return found;
    dc_record_reset(&record->record);
    record->err = reader->err;
    return -1;
}

static int view(const dc_tensor *from, decant_tensor *to)
{
    if (from)
        *to = (decant_tensor){from->name, dc_dtype_name(from->type), from->rank, from->sides, from->data,
                              from->bytes};
    return from != NULL;
}

int decant_tensor_named(const decant_record *record, const char *name, decant_tensor *tensor)
{
    return view(dc_record_tensor(&record->record, name, NULL), tensor);
}

int decant_tensor_at(const decant_record *record, size_t index, decant_tensor *tensor)
{
    return view(index < record->record.tensors.count ? &record->record.tensors.at[index] : NULL, tensor);
}

const char *decant_meta(const decant_record *record, const char *name)
{
    return dc_record_get(&record->record, name, NULL);
}

const char *decant_meta_name_at(const decant_record *record, size_t index)
{
    return index < record->record.metadata.count ? record->record.metadata.at[index].name : NULL;
}

static bool check_text(const char *text, dc_error *err)
{
    return dc_utf8_valid(text, strlen(text)) || dc_fail(err, DC_INVALID, "names and metadata must be UTF-8");
}

int decant_set_meta(decant_record *record, const char *name, const char *value)
{
    if (!check_text(name, &record->err) || !check_text(value, &record->err))
        return -1;
    dc_record_set(&record->record, name, NULL, value);
    return !record->record.failed || dc_fail_memory(&record->err) ? 0 : -1;
}

static bool check_tensor(const char *name, const char *dtype, int rank, const int64_t *sides, dc_dtype *type,
                         dc_shape *shape, dc_error *err)
{
    if (strcmp(name, "__metadata__") == 0)
        return dc_fail(err, DC_INVALID, "a tensor cannot be named __metadata__");
    if (!dc_dtype_by_name(dtype, type))
        return dc_fail(err, DC_INVALID, "unknown dtype '%.20s'", dtype);
    if (!dc_in_range(rank, 0, DC_MAX_RANK))
        return dc_fail(err, DC_INVALID, "a tensor has 0 to %d axes", DC_MAX_RANK);
    for (shape->rank = 0; shape->rank < rank; shape->rank++)
        if (!dc_in_range(shape->sides[shape->rank] = sides[shape->rank], 0, DC_LONGEST_SIDE))
            return dc_fail(err, DC_INVALID, "a side of a tensor must be from 0 to 2^53 - 1");
    return check_text(name, err);
}

void *decant_add_tensor(decant_record *record, const char *name, const char *dtype, int rank,
                        const int64_t *shape, const void *data)
{
    dc_dtype type;
    dc_shape checked;
    if (!check_tensor(name, dtype, rank, shape, &type, &checked, &record->err))
        return NULL;
    void *memory = dc_record_add(&record->record, name, NULL, type, &checked, data);
    if (!memory)
        dc_error_memory(&record->err);
    return memory && !data ? memset(memory, 0, dc_shape_bytes(&checked, type)) : memory;
}

int decant_write(decant_record *record, int fd)
{
    static const dc_limits none = {.record = SIZE_MAX, .header = SIZE_MAX}; /* the memory is already taken */
    dc_record *inner = &record->record;
    const char *key = dc_record_get(inner, "key", NULL);

    if (!key) {
        dc_error_set(&record->err, DC_INVALID, "a record needs a \"key\" in its metadata");
        return -1;
    }
    dc_record_set(inner, "format", NULL, DC_FORMAT);
    if (!dc_record_get(inner, "source", NULL))
        dc_record_set(inner, "source", NULL, key);
    if (!dc_record_check_kinds(inner, &record->err))
        return -1;
    return dc_record_seal(inner, &none, &record->err) && dc_record_write(inner, fd, &record->err) ? 0 : -1;
}
