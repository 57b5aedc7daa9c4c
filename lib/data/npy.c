#include "data/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/parse.h"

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

static bool parse_type(const char *value, dc_npy *npy, dc_error *err)
{
    if (*value == '[')
        return dc_fail(err, DC_UNSUPPORTED, "a structured array has no tensor type");
    if (*value != '\'' && *value != '"')
        return dc_fail(err, DC_DAMAGED, "the npy header names no element type");
    const char *name = value + 1, *code = name + strspn(name, "<>|=");
    size_t length = strcspn(code, "'\"");
    npy->big_endian = *name == '>';
    for (npy->type = 0; length == 2 && npy->type < DC_DTYPE_COUNT; npy->type++)
        if (dc_npy_holds(npy->type) && code[0] == dc_dtype_class(npy->type) &&
            code[1] == '0' + (int)dc_dtype_size(npy->type))
            return true;
    return dc_fail(err, DC_UNSUPPORTED, "NumPy's type '%.*s' has no tensor type", (int)DC_MIN(length, 16),
                   code);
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
        if (shape->rank == DC_MAX_RANK || !dc_parse_int(side, &shape->sides[shape->rank]) ||
            shape->sides[shape->rank] < 0 || shape->sides[shape->rank] > DC_LONGEST_SIDE)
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
    if ((!npy->fortran && strncmp(order, "False", 5) != 0) ||
        !parse_shape(value_of(header, "shape"), &npy->shape))
        return dc_fail(err, DC_DAMAGED, "the npy header has no valid shape and order");
    npy->data_bytes = dc_shape_bytes(&npy->shape, npy->type);
    return true;
}

bool dc_npy_read_header(dc_source *source, int64_t offset, const uint8_t start[8], const dc_limits *limits,
                        dc_npy *npy, dc_error *err)
{
    uint8_t field[4];
    int width = start[6] == 1 ? 2 : 4;
    dc_buffer header = {0};

    if (start[6] < 1 || start[6] > 3)
        return dc_fail(err, DC_UNSUPPORTED, "npy version %d is not known", start[6]);
    if (!dc_source_need(source, offset + 8, field, (size_t)width, "the npy header", err))
        return false;
    size_t length = dc_load_le(field, width);
    npy->header_bytes = 8 + (size_t)width + length;
    bool ok =
        dc_limit_header(limits, length, err) && (dc_buffer_extend(&header, length) || dc_fail_memory(err)) &&
        dc_source_need(source, offset + 8 + width, header.data, length, "the npy header", err) &&
        parse_header(dc_buffer_text(&header), npy, err) && dc_limit_record(limits, npy->data_bytes, err);
    dc_buffer_free(&header);
    return ok;
}

static void swap_bytes(uint8_t *data, size_t bytes, size_t size)
{
    for (; bytes; data += size, bytes -= size)
        dc_store_le(data, (int)size, dc_load_be(data, (int)size));
}

/* In Fortran order the first index moves fastest. */
static void to_c_order(const uint8_t *from, uint8_t *to, const dc_npy *npy)
{
    const dc_shape *shape = &npy->shape;
    size_t size = dc_dtype_size(npy->type), steps[DC_MAX_RANK], at = 0;
    int64_t index[DC_MAX_RANK] = {0};

    for (int axis = 0; axis < shape->rank; axis++)
        steps[axis] = axis ? steps[axis - 1] * (size_t)shape->sides[axis - 1] : size;
    for (size_t done = 0; done < npy->data_bytes; done += size) {
        memcpy(to + done, from + at, size);
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            at += steps[axis];
            if (++index[axis] < shape->sides[axis])
                break;
            at -= steps[axis] * (size_t)index[axis];
            index[axis] = 0;
        }
    }
}

bool dc_npy_read_data(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err)
{
    bool reorder = npy->fortran && npy->shape.rank > 1 && npy->data_bytes;
    uint8_t *stored = reorder ? malloc(npy->data_bytes) : data;

    if (!stored)
        return dc_fail_memory(err);
    bool ok = dc_source_need(source, offset + (int64_t)npy->header_bytes, stored, npy->data_bytes,
                             "the array's data", err);
    if (ok && npy->big_endian)
        swap_bytes(stored, npy->data_bytes, dc_dtype_size(npy->type));
    if (ok && reorder)
        to_c_order(stored, data, npy);
    if (reorder)
        free(stored);
    return ok;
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
