#include "pack/pickling.h"

#include "data/npy.h"

#define MARK "("
#define TUPLE "t"
#define REDUCE "R"
#define BUILD "b"
#define NONE "N"
#define NEWFALSE "\x89"
#define NEWTRUE "\x88"
#define BINPERSID "Q"
#define GLOBAL(module, name) "c" module "\n" name "\n"

static void put_counted(dc_buffer *out, const char *opcode, int width, uint64_t value)
{
    dc_buffer_puts(out, opcode);
    dc_buffer_put_le(out, width, value);
}

void dc_pickle_put_int(dc_buffer *out, int64_t value)
{
    bool small = value == (int32_t)value;
    put_counted(out, small ? "J" : "\x8a\x08", small ? 4 : 8, (uint64_t)value); /* BININT, LONG1 */
}

/* Past 4 GiB these two take opcodes of protocol 4, which Python reads whatever the pickle declares. */
void dc_pickle_put_text(dc_buffer *out, dc_span text)
{
    bool small = text.length <= UINT32_MAX;
    put_counted(out, small ? "X" : "\x8d", small ? 4 : 8, text.length); /* BINUNICODE, BINUNICODE8 */
    dc_buffer_append(out, text.text, text.length);
}

void dc_pickle_begin_bytes(dc_buffer *out, size_t size)
{
    bool small = size <= UINT32_MAX;
    put_counted(out, small ? "B" : "\x8e", small ? 4 : 8, size); /* BINBYTES, BINBYTES8 */
}

static void put_tuple(dc_buffer *out, int count, const int64_t *values)
{
    dc_buffer_puts(out, MARK);
    for (int i = 0; i < count; i++)
        dc_pickle_put_int(out, values[i]);
    dc_buffer_puts(out, TUPLE);
}

static void put_dtype(dc_buffer *out, dc_dtype type)
{
    size_t size = dc_dtype_size(type);

    dc_buffer_puts(out, GLOBAL("numpy", "dtype") MARK);
    dc_pickle_put_text(out, (dc_span){(char[]){dc_dtype_class(type), (char)('0' + size)}, 2});
    dc_buffer_puts(out, NEWFALSE NEWTRUE TUPLE REDUCE MARK);
    dc_pickle_put_int(out, 3); /* the version of this state */
    dc_pickle_put_text(out, dc_span_of(size > 1 ? "<" : "|"));
    dc_buffer_puts(out, NONE NONE NONE);
    dc_pickle_put_int(out, -1);
    dc_pickle_put_int(out, -1);
    dc_pickle_put_int(out, 0);
    dc_buffer_puts(out, TUPLE BUILD);
}

/* By NumPy 1's name for the module, which NumPy 2 reads too. */
bool dc_pickle_put_array(dc_buffer *out, const dc_tensor *t)
{
    if (!dc_npy_holds(t->type))
        return false;
    dc_buffer_puts(out, GLOBAL("numpy.core.multiarray", "_reconstruct") MARK GLOBAL("numpy", "ndarray"));
    put_tuple(out, 1, &(int64_t){0});
    dc_pickle_begin_bytes(out, 1);
    dc_buffer_puts(out, "b" TUPLE REDUCE MARK);
    dc_pickle_put_int(out, 1);
    put_tuple(out, t->rank, t->sides);
    put_dtype(out, t->type);
    dc_buffer_puts(out, NEWFALSE);
    dc_pickle_begin_bytes(out, t->bytes);
    dc_buffer_append(out, t->data, t->bytes);
    dc_buffer_puts(out, TUPLE BUILD);
    return true;
}

bool dc_pickle_put_torch_tensor(dc_buffer *out, const dc_tensor *t, const char *storage)
{
    static const char *const classes[DC_DTYPE_COUNT] = {
        [DC_BOOL] = "Bool", [DC_U8] = "Byte",   [DC_I8] = "Char",  [DC_I16] = "Short",
        [DC_I32] = "Int",   [DC_I64] = "Long",  [DC_F16] = "Half", [DC_BF16] = "BFloat16",
        [DC_F32] = "Float", [DC_F64] = "Double"};
    int64_t strides[DC_MAX_RANK];

    if (!classes[t->type])
        return false;
    for (int axis = 0; axis < t->rank; axis++)
        strides[axis] = t->bytes ? (int64_t)dc_element_count(t->rank - axis - 1, t->sides + axis + 1) : 1;
    dc_buffer_puts(out, GLOBAL("torch._utils", "_rebuild_tensor_v2") MARK MARK);
    dc_pickle_put_text(out, dc_span_of("storage"));
    dc_buffer_printf(out, GLOBAL("torch", "%sStorage"), classes[t->type]);
    dc_pickle_put_text(out, dc_span_of(storage));
    dc_pickle_put_text(out, dc_span_of("cpu"));
    dc_pickle_put_int(out, (int64_t)(t->bytes / dc_dtype_size(t->type)));
    dc_buffer_puts(out, TUPLE BINPERSID);
    dc_pickle_put_int(out, 0);
    put_tuple(out, t->rank, t->sides);
    put_tuple(out, t->rank, strides);
    dc_buffer_puts(out, NEWFALSE GLOBAL("collections", "OrderedDict") MARK TUPLE REDUCE TUPLE REDUCE);
    return true;
}
