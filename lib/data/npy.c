#include "data/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

/* The header is a Python dictionary with three known keys. Returns where the value of one starts, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

bool dc_npy_holds(dc_dtype type)
{
    return type != DC_BF16 && type != DC_F8_E4M3 && type != DC_F8_E5M2;
}

bool dc_npy_type(dc_span code, dc_dtype *type, dc_error *err)
{
    int shown = 0;
    for (*type = 0; *type < DC_DTYPE_COUNT; ++*type) {
        char name[] = {(char)dc_dtype_class(*type), (char)('0' + dc_dtype_size(*type)), 0};
        if (dc_npy_holds(*type) && dc_span_is(code, name))
            return true;
    }
    while ((size_t)shown < DC_MIN(code.length, 16) && isprint((unsigned char)code.text[shown]))
        shown++;
    return dc_fail(err, DC_UNSUPPORTED, "NumPy's type '%.*s' has no tensor type", shown, code.text);
}

bool dc_element_of_code(dc_span code, dc_element *element, dc_error *err)
{
    int letter = code.length ? (unsigned char)*code.text : 0;
    int64_t length;

    if (letter == 'O') {
        element->kind = DC_OBJECTS;
        element->size = 0;
        return true;
    }
    if (letter == 'U' || letter == 'S') {
        if (!dc_parse_int((dc_span){code.text + 1, code.length - 1}, &length) || length < 0)
            return dc_fail(err, DC_DAMAGED, "NumPy's string type has no valid length");
        element->kind = letter == 'U' ? DC_UTF32_STRINGS : DC_BYTE_STRINGS;
        element->size = dc_mul((size_t)length, letter == 'U' ? 4 : 1);
        return true;
    }
    if (!dc_npy_type(code, &element->type, err))
        return false;
    element->kind = DC_NUMBERS;
    element->size = dc_dtype_size(element->type);
    return true;
}

static bool parse_type(const char *value, dc_npy *npy, dc_error *err)
{
    if (*value == '[')
        return dc_fail(err, DC_UNSUPPORTED, "a structured array has no tensor type");
    if (!strspn(value, "'\""))
        return dc_fail(err, DC_DAMAGED, "the npy header names no element type");
    const char *name = value + 1, *code = name + strspn(name, "<>|=");
    npy->element.big_endian = *name == '>';
    return dc_element_of_code((dc_span){code, strcspn(code, "'\"")}, &npy->element, err);
}

static bool parse_shape(const char *value, dc_shape *shape)
{
    const char *end = *value == '(' ? strchr(value, ')') : NULL;
    if (!end)
        return false;
    dc_span rest = {value + 1, (size_t)(end - value - 1)}, side;
    for (shape->rank = 0; dc_span_split(&rest, ',', &side); shape->rank++) {
        side = dc_span_trim(side);
        if (!side.length && !rest.text)
            break;
        side.length -= side.length && side.text[side.length - 1] == 'L'; /* Python 2 wrote 3L */
        if (shape->rank == DC_MAX_RANK || !dc_parse_int(side, &shape->sides[shape->rank]))
            return false;
        if ((uint64_t)shape->sides[shape->rank] > DC_LONGEST_SIDE)
            return false;
    }
    return true;
}

static bool parse_header(const char *header, dc_npy *npy, dc_error *err)
{
    const char *order = value_of(header, "fortran_order");
    if (!parse_type(value_of(header, "descr"), npy, err))
        return false;
    npy->fortran = strncmp(order, "True", 4) == 0;
    bool has_order = npy->fortran || strncmp(order, "False", 5) == 0;
    if (!has_order || !parse_shape(value_of(header, "shape"), &npy->shape))
        return dc_fail(err, DC_DAMAGED, "the npy header has no valid shape and order");
    npy->data_bytes = dc_mul(dc_shape_bytes(&npy->shape, DC_U8), npy->element.size);
    return true;
}

bool dc_npy_read_any_header(dc_source *source, int64_t offset, const uint8_t start[8],
                            const dc_limits *limits, dc_npy *npy, dc_error *err)
{
    uint8_t field[4];
    int width = start[6] == 1 ? 2 : 4;

    if (start[6] < 1 || start[6] > 3)
        return dc_fail(err, DC_UNSUPPORTED, "npy version %d is not known", start[6]);
    if (!dc_source_need(source, offset + 8, field, (size_t)width, "the npy header", err))
        return false;
    size_t length = dc_load_le(field, width);
    npy->header_bytes = 8 + (size_t)width + length;
    if (!dc_limit_header(limits, length, err))
        return false;
    char *header = dc_alloc(length + 1, err); /* with a NUL */
    if (!header)
        return false;
    bool ok = dc_source_need(source, offset + 8 + width, header, length, "the npy header", err) &&
              parse_header(header, npy, err);
    free(header);
    return ok && dc_limit_record(limits, npy->data_bytes, err);
}

bool dc_npy_read_header(dc_source *source, int64_t offset, const uint8_t start[8], const dc_limits *limits,
                        dc_npy *npy, dc_error *err)
{
    if (!dc_npy_read_any_header(source, offset, start, limits, npy, err))
        return false;
    if (npy->element.kind != DC_NUMBERS)
        return dc_fail(err, DC_UNSUPPORTED, "an array of %s has no tensor type",
                       npy->element.kind == DC_OBJECTS ? "objects" : "strings");
    return true;
}

static dc_array array_at(const dc_npy *npy, const uint8_t *data)
{
    dc_array array = {npy->element.type, npy->element.big_endian, npy->shape, .data = data};
    dc_array_pack(&array, npy->fortran);
    return array;
}

static bool read_stored(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err)
{
    return dc_source_need(source, offset + (int64_t)npy->header_bytes, data, npy->data_bytes,
                          "the array's data", err);
}

static bool read_fortran(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err)
{
    uint8_t *stored = dc_alloc(npy->data_bytes, err);
    if (!stored)
        return false;
    dc_array array = array_at(npy, stored);
    bool ok = read_stored(source, offset, npy, stored, err);
    if (ok)
        dc_array_gather(&array, data);
    free(stored);
    return ok;
}

bool dc_npy_read_data(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err)
{
    if (npy->fortran && npy->shape.rank > 1 && npy->data_bytes)
        return read_fortran(source, offset, npy, data, err);
    if (!read_stored(source, offset, npy, data, err))
        return false;
    if (npy->element.big_endian)
        dc_swap_bytes(data, npy->data_bytes, npy->element.size);
    return true;
}

void dc_npy_put_header(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides)
{
    size_t start = out->size, size = dc_dtype_size(type);

    dc_buffer_append(out, DC_NPY_MAGIC "\1\0\0\0", 10);
    dc_buffer_printf(out, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", size > 1 ? '<' : '|',
                     dc_dtype_class(type), size);
    for (int i = 0; i < rank; i++)
        dc_buffer_printf(out, "%" PRId64 "%s", sides[i], rank == 1 ? "," : i + 1 < rank ? ", " : "");
    dc_buffer_puts(out, "), }");
    dc_buffer_fill(out, ' ', 63 - (out->size - start) % 64);
    dc_buffer_putc(out, '\n');
    if (!out->failed)
        dc_store_le(out->data + start + 8, 2, out->size - start - 10);
}

void dc_npy_put(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides, const void *data)
{
    bool widened = !dc_npy_holds(type);
    size_t count = dc_element_count(rank, sides);

    dc_npy_put_header(out, widened ? DC_F32 : type, rank, sides);
    if (!widened)
        dc_buffer_append(out, data, count * dc_dtype_size(type));
    float *values = widened ? dc_buffer_extend(out, dc_mul(count, sizeof *values)) : NULL;
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)dc_dtype_value(type, data, i);
}
