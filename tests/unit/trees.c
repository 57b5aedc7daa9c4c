/* Structured members, from bytes that are built here to a record's fields. */
#include <libdeflate.h>
#include <string.h>

#include "base/bytes.h"
#include "base/json.h"
#include "chance.h"
#include "check.h"
#include "data/npy.h"
#include "data/tree.h"
#include "field/tree.h"

#define BYTES(literal) ((dc_span){literal, sizeof(literal) - 1})
#define PUT(buffer, literal) dc_buffer_append(buffer, literal, sizeof(literal) - 1)

/* Pieces of pickles. An octal escape has three digits wherever a digit follows it. */
#define DTYPE(code, order) "cnumpy\ndtype\n\214\002" code "\211\210\207R(K\3\214\001" order "NNNtb"
#define SHAPE_2_3 "K\2K\3\206"
#define SIX_BYTES "C\6\0\1\2\3\4\5"
#define NDARRAY(state)                                                                                       \
    "cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\205C\1b\207R(K\1" state "tb"
#define FROM_BUFFER(order)                                                                                   \
    "cnumpy._core.numeric\n_frombuffer\n(" SIX_BYTES DTYPE("u1", "|") SHAPE_2_3 order "tR"
#define STORAGE(class, count) "(\214\7storagec" class "\n\214\0010\214\3cpuK" count "tQ"
#define TENSOR(view) "ctorch._utils\n_rebuild_tensor_v2\n(" STORAGE("torch\nByteStorage", "\6") view "\211}tR"

static dc_record record;
static dc_limits limits;
static dc_error err;
static dc_buffer built;

static dc_span span_of(const dc_buffer *buffer)
{
    return (dc_span){(const char *)buffer->data, buffer->size};
}

/* The input is in a block of its own, freed at once, so that a sanitizer sees any use of it afterwards. */
static bool add(dc_tree_format format, dc_span input)
{
    uint8_t *copy = malloc(DC_MAX(input.length, 1));
    if (!copy)
        abort();
    memcpy(copy, input.text, input.length);
    err = (dc_error){0};
    bool ok = dc_add_tree(&record, "f", format, copy, input.length, &limits, &err);
    free(copy);
    return ok;
}

static bool decode(dc_tree_format format, dc_span input)
{
    dc_record_reset(&record);
    return add(format, input);
}

static bool holds(const char *name, dc_dtype type, const dc_shape *shape, const void *data)
{
    const dc_tensor *t = dc_record_tensor(&record, name, NULL);
    return t && t->type == type && t->rank == shape->rank &&
           memcmp(t->sides, shape->sides, (size_t)t->rank * sizeof *t->sides) == 0 &&
           memcmp(t->data, data, t->bytes) == 0;
}

/* Quotes are written ' in `expected`. */
static bool reads(const char *expected)
{
    const dc_tensor *t = dc_record_tensor(&record, "f", NULL);
    bool same = t && dc_record_kind_is(&record, "f", "json") && t->bytes == strlen(expected);
    for (size_t i = 0; same && expected[i]; i++)
        same = ((const char *)t->data)[i] == (expected[i] == '\'' ? '"' : expected[i]);
    if (!same)
        printf("# got %.*s\n", t ? (int)t->bytes : (int)sizeof err.text,
               t ? (const char *)t->data : err.text);
    return same;
}

static bool gives(dc_tree_format format, dc_span input, const char *expected)
{
    decode(format, input);
    return reads(expected);
}

static bool refuses(dc_tree_format format, dc_span input, dc_fault fault, const char *words)
{
    bool refused = !decode(format, input) && err.fault == fault && strstr(err.text, words);
    if (!refused)
        printf("# got fault %d: %s\n", err.fault, err.text);
    return refused && !record.tensors.count && !record.metadata.count;
}

static void put_le(dc_buffer *out, int width, uint64_t value)
{
    for (int i = 0; i < width; i++)
        dc_buffer_putc(out, i < 8 ? (uint8_t)(value >> 8 * i) : 0);
}

static dc_span npy(const char *type, const char *fortran, const char *shape, dc_span data)
{
    dc_buffer_clear(&built);
    PUT(&built, DC_NPY_MAGIC "\1\0\0\0");
    dc_buffer_printf(&built, "{'descr': '%s', 'fortran_order': %s, 'shape': %s}\n", type, fortran, shape);
    dc_store_le(built.data + 8, 2, built.size - 10);
    dc_buffer_append(&built, data.text, data.length);
    return span_of(&built);
}

static dc_span tenbin(uint64_t side)
{
    dc_buffer_clear(&built);
    PUT(&built, "~TenBin~");
    put_le(&built, 8, 32);
    put_le(&built, 16, 'i' | '2' << 8);
    put_le(&built, 8, 1);
    put_le(&built, 40, side);
    PUT(&built, "~TenBin~");
    put_le(&built, 8, 4);
    put_le(&built, 64, 0xfffe0001);
    return span_of(&built);
}

/* What a zip's local header and its directory both say of a stored file. */
static void put_zip_info(dc_buffer *out, const char *name, dc_span data)
{
    put_le(out, 10, 20);
    put_le(out, 4, libdeflate_crc32(0, data.text, data.length));
    put_le(out, 4, data.length);
    put_le(out, 4, data.length);
    put_le(out, 4, strlen(name));
}

/* The files may lie in `built`. */
static dc_span zip(size_t count, const char *const *names, const dc_span *files)
{
    dc_buffer out = {0}, directory = {0};

    for (size_t i = 0; i < count; i++) {
        PUT(&directory, "PK\1\2\24\0");
        put_zip_info(&directory, names[i], files[i]);
        put_le(&directory, 10, 0);
        put_le(&directory, 4, out.size);
        dc_buffer_puts(&directory, names[i]);
        PUT(&out, "PK\3\4");
        put_zip_info(&out, names[i], files[i]);
        dc_buffer_puts(&out, names[i]);
        dc_buffer_append(&out, files[i].text, files[i].length);
    }
    size_t start = out.size;
    dc_buffer_append(&out, directory.data, directory.size);
    PUT(&out, "PK\5\6\0\0\0\0");
    put_le(&out, 4, count << 16 | count);
    put_le(&out, 4, directory.size);
    put_le(&out, 6, start);
    dc_buffer_free(&directory);
    dc_buffer_free(&built);
    built = out;
    return span_of(&built);
}

static dc_span npz(void)
{
    return zip(2, (const char *[]){"a.npy", "note"},
               (dc_span[]){npy("|u1", "False", "(2,)", BYTES("\7\6")), BYTES("hi")});
}

static dc_span pth(dc_span pickle)
{
    return zip(2, (const char *[]){"model/data.pkl", "model/data/0"},
               (dc_span[]){pickle, BYTES("\0\1\2\3\4\5")});
}

static void npy_is_a_bare_array(void)
{
    CHECK(decode(DC_NPY, npy(">u2", "True", "(2, 2)", BYTES("\0\1\0\2\0\3\1\0"))));
    CHECK(holds("f", DC_U16, DC_SHAPE(2, 2), (uint16_t[]){1, 3, 2, 256}));
    CHECK(record.metadata.count == 1 && dc_record_kind_is(&record, "f", "array"));
    CHECK(decode(DC_NPY, npy("|i1", "False", "()", BYTES("\5"))) && holds("f", DC_I8, DC_SCALAR, "\5"));
    CHECK(decode(DC_NPY, npy("<f4", "True", "(0, 3)", BYTES(""))) && holds("f", DC_F32, DC_SHAPE(0, 3), ""));
    CHECK(refuses(DC_NPY, npy("|u1", "False", "(3,)", BYTES("ab")), DC_DAMAGED, "promises 3"));
    CHECK(refuses(DC_NPY, npy("<c8", "False", "(0,)", BYTES("")), DC_UNSUPPORTED, "'c8'"));
    CHECK(refuses(DC_NPY, npy("<f8", "False", "(4294967296, 4294967296)", BYTES("")), DC_LIMIT,
                  "--limit-record"));
}

static void any_view_is_gathered_in_order(void)
{
    for (int round = 0; round < 500; round++) {
        dc_array array = {.type = (dc_dtype)between(0, DC_DTYPE_COUNT - 1),
                          .big_endian = one_in(2),
                          .shape.rank = between(0, 4)};
        for (int axis = 0; axis < array.shape.rank; axis++)
            array.shape.sides[axis] = between(!one_in(9), 4);
        dc_array_pack(&array, one_in(3));
        for (int axis = 0; axis < array.shape.rank; axis++)
            array.strides[axis] = one_in(3) ? (size_t)between(0, 9) : array.strides[axis];

        size_t size = dc_dtype_size(array.type), bytes = dc_shape_bytes(&array.shape, array.type);
        uint8_t *stored = noise(dc_array_reach(&array)), *got = noise(bytes);
        array.data = stored;
        dc_array_gather(&array, got);
        for (size_t i = 0; i < bytes / size; i++) {
            size_t at = 0, rest = i;
            for (int axis = array.shape.rank - 1; axis >= 0; rest /= (size_t)array.shape.sides[axis--])
                at += rest % (size_t)array.shape.sides[axis] * array.strides[axis];
            CHECK(dc_load_le(got + i * size, (int)size) ==
                  (array.big_endian ? dc_load_be : dc_load_le)(stored + at * size, (int)size));
        }
        free(stored);
        free(got);
    }
}

static void npz_is_a_map_and_tenbin_a_list(void)
{
    CHECK(gives(DC_NPZ, npz(), "{'a':{'$tensor':'f:a'},'note':{'$tensor':'f:note'}}"));
    CHECK(holds("f:a", DC_U8, DC_SHAPE(2), "\7\6") && holds("f:note", DC_U8, DC_SHAPE(2), "hi"));
    built.data[60] ^= 1;
    CHECK(refuses(DC_NPZ, span_of(&built), DC_DAMAGED, "a.npy"));
    CHECK(gives(DC_NPZ, zip(0, NULL, NULL), "{}"));

    CHECK(gives(DC_TENBIN, tenbin(2), "[{'$tensor':'f:0'}]"));
    CHECK(holds("f:0", DC_I16, DC_SHAPE(2), (int16_t[]){1, -2}));
    CHECK(gives(DC_TENBIN, BYTES(""), "[]"));
    CHECK(refuses(DC_TENBIN, tenbin(3), DC_DAMAGED, "promises 6"));
}

#define MSGPACK_SAMPLE                                                                                       \
    "\x98\xc0\xc3\xff\xd1\xff\x38\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xca\x40\0\0\0\xd9\2\xc3\xa9\xde\0\1\7" \
    "\xc4\1z"

static void msgpack_values(void)
{
    CHECK(gives(DC_MSGPACK, BYTES(MSGPACK_SAMPLE),
                "[null,true,-1,-200,18446744073709551615,2.0,'é',{'7':{'$tensor':'f:7/7'}}]"));
    CHECK(gives(DC_MSGPACK, BYTES("\xd5\5hi"), "{'$ext':5,'data':{'$tensor':'f:data'}}"));
    CHECK(gives(DC_MSGPACK, BYTES("\xd7\xff\0\0\0\x1d\0\0\0\0"),
                "{'$ext':-1,'seconds':4294967296,'nanoseconds':7}"));
    CHECK(gives(DC_MSGPACK, BYTES("\xc4\1z"), "{'$tensor':'f:bytes'}"));
    CHECK(gives(DC_MSGPACK, BYTES("\x81\xc4\1k\1"), "{'k':1}"));
    CHECK(refuses(DC_MSGPACK, BYTES("\x81\xc4\1\xff\1"), DC_UNSUPPORTED, "key"));
    CHECK(refuses(DC_MSGPACK, BYTES("\xa1\xff"), DC_DAMAGED, "UTF-8"));
    CHECK(refuses(DC_MSGPACK, BYTES("\1\2"), DC_DAMAGED, "followed"));
    CHECK(refuses(DC_MSGPACK, BYTES("\xdd\xff\xff\xff\xff"), DC_DAMAGED, "ends"));
}

#define CBOR_SAMPLE                                                                                          \
    "\xbf\x61k\x9f\x7f\x61x\x61y\xff\x5f\x41p\x41q\xff\xf9\x3e\0\xc3\x49\1\0\0\0\0\0\0\0\0\xff\xff"

static void cbor_values(void)
{
    CHECK(gives(DC_CBOR, BYTES(CBOR_SAMPLE), "{'k':['xy',{'$tensor':'f:k/1'},1.5,-18446744073709551617]}"));
    CHECK(holds("f:k/1", DC_U8, DC_SHAPE(2), "pq"));
    CHECK(gives(DC_CBOR, BYTES("\x84\xf9\x7e\0\xf9\xfc\0\xf9\x80\0\xf7"), "[NaN,-Infinity,-0.0,null]"));
    CHECK(gives(DC_CBOR, BYTES("\x3b\xff\xff\xff\xff\xff\xff\xff\xff"), "-18446744073709551616"));
    CHECK(gives(DC_CBOR, BYTES("\x82\xc1\5\xd9\3\xe7\5"), "[5,{'$tag':999,'value':5}]"));
    CHECK(decode(DC_CBOR, BYTES("\xd8\x41\x44\0\1\1\0")) &&
          holds("f", DC_U16, DC_SHAPE(2), (uint16_t[]){1, 256}));
    CHECK(refuses(DC_CBOR, BYTES("\xd8\x1d\0"), DC_UNSUPPORTED, "references"));
    CHECK(refuses(DC_CBOR, BYTES("\xbf\1\xff"), DC_DAMAGED, "0xff"));
    CHECK(refuses(DC_CBOR, BYTES("\x5b\xff\xff\xff\xff\xff\xff\xff\xff"), DC_DAMAGED, "ends"));
}

#define PICKLE_SAMPLE                                                                                        \
    "\200\4}(K\1\214\2\303\251\206]\224(J\377\377\377\377\212\11\0\0\0\0\0\0\0\0\377eN\217("                 \
    "\210\220\211h\0u."
#define ARRAY_SAMPLE "\200\2" NDARRAY(SHAPE_2_3 DTYPE("u1", "|") "\210" SIX_BYTES) "."
#define PERMUTED_SAMPLE "\200\5" FROM_BUFFER("\214\1KK\1K\0\206") "."

static void pickled_values(void)
{
    CHECK(gives(
        DC_PICKLE, BYTES(PICKLE_SAMPLE),
        "{'[1, "
        "\\'\\\\u00e9\\']':[-1,-18446744073709551616],'null':[true],'false':[-1,-18446744073709551616]}"));
    CHECK(gives(DC_PICKLE, BYTES("\200\4\214\4a\355\262\200."), "'a\\udc80'"));
    CHECK(gives(DC_PICKLE, BYTES("\200\2U\2hiI5000000000\n\206."), "['hi',5000000000]"));
    CHECK(decode(DC_PICKLE, BYTES("\200\2c_codecs\nencode\n\214\3a\303\277\214\6latin1\206R.")));
    CHECK(holds("f:bytes", DC_U8, DC_SHAPE(2), "a\377"));
    CHECK(gives(DC_PICKLE,
                BYTES("\200\2cnumpy._core.multiarray\nscalar\n" DTYPE("i2", ">") "C\2\377\376\206R."), "-2"));

    CHECK(decode(DC_PICKLE, BYTES(ARRAY_SAMPLE)) && holds("f", DC_U8, DC_SHAPE(2, 3), "\0\2\4\1\3\5"));
    CHECK(decode(DC_PICKLE, BYTES(PERMUTED_SAMPLE)) && holds("f", DC_U8, DC_SHAPE(3, 2), "\0\3\1\4\2\5"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\5" FROM_BUFFER("\214\1KK\1K\1\206") "."), DC_DAMAGED, "arguments"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2" NDARRAY(SHAPE_2_3 DTYPE("u2", "<") "\211" SIX_BYTES) "."),
                  DC_DAMAGED, "agree"));
}

static void pickles_that_are_not_data(void)
{
    CHECK(refuses(DC_PICKLE, BYTES("\200\2cshop\nBasket\n)R."), DC_UNSUPPORTED, "shop.Basket"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\4\214\2a\n\214\1b\223."), DC_UNSUPPORTED, "a\\n.b"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2" DTYPE("f4", "<") "."), DC_UNSUPPORTED, "numpy.dtype"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2" DTYPE("M8", "<") "."), DC_UNSUPPORTED, "'M8'"));
    CHECK(refuses(DC_PICKLE, BYTES("(lp0\n."), DC_UNSUPPORTED, "protocols 0 and 1"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2]q\0h\0a."), DC_UNSUPPORTED, "holds itself"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2a."), DC_DAMAGED, "has not made"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2h\5."), DC_DAMAGED, "has not stored"));
    CHECK(refuses(DC_PICKLE, BYTES("\200\2Nr\377\377\377\377."), DC_DAMAGED, "beyond"));
}

#define VIEWS_SAMPLE "\200\2" TENSOR("K\0K\3K\2\206K\1K\3\206") TENSOR("K\4" SHAPE_2_3 "K\1K\0\206") "\206."
#define OLD_TORCH "\200\2\212\12\154\374\234\106\371\040\152\250\120\031."
#define EMBEDDED_SAMPLE                                                                                      \
    "\200\2ctorch._utils\n_rebuild_tensor_v2\n(ctorch.storage\n_load_from_bytes\nC\131" OLD_TORCH            \
    "\200\2M\351\3.\200\2}.\200\2" STORAGE(                                                                  \
        "torch\nByteStorage", "\10") ".\200\2].\10\0\0\0\0\0\0\0abcdefgh\205RK\1K\2\205K\2\205\211}tR."

static void torch_tensors(void)
{
    CHECK(decode(DC_PTH, pth(BYTES(VIEWS_SAMPLE))));
    CHECK(holds("f:0", DC_U8, DC_SHAPE(3, 2), "\0\3\1\4\2\5") &&
          holds("f:1", DC_U8, DC_SHAPE(2, 3), "\4\4\4\5\5\5"));
    CHECK(decode(DC_PTH, pth(BYTES("\200\2ctorch._utils\n_rebuild_tensor_v3\n(" STORAGE(
                             "torch.storage\nUntypedStorage", "\6") "K\2))\211}ctorch\nuint16\ntR."))));
    CHECK(holds("f", DC_U16, DC_SCALAR, "\4\5"));
    CHECK(decode(DC_PICKLE, BYTES(EMBEDDED_SAMPLE)) && holds("f", DC_U8, DC_SHAPE(2), "bd"));

    CHECK(refuses(DC_PTH, pth(BYTES("\200\2" TENSOR("K\1K\6\205K\1\205") ".")), DC_DAMAGED, "reaches past"));
    CHECK(refuses(DC_PTH, pth(BYTES("\200\2" STORAGE("torch\nFloatStorage", "\6") ".")), DC_DAMAGED,
                  "promises 24"));
    CHECK(refuses(DC_PTH, pth(BYTES("\200\2" TENSOR("K\0J\0\0\0\1J\0\0\0\1\206K\0K\0\206") ".")), DC_LIMIT,
                  "--limit-record"));
    CHECK(refuses(DC_PTH, BYTES(OLD_TORCH), DC_UNSUPPORTED, "before version 1.6"));
    CHECK(refuses(DC_PICKLE, BYTES(VIEWS_SAMPLE), DC_UNSUPPORTED, "outside"));
}

static void names_stay_apart(void)
{
    CHECK(gives(DC_MSGPACK, BYTES("\x83\xa1x\x81\xa1y\xc4\0\xa3x/y\xc4\0\xa4kind\xc4\0"),
                "{'x':{'y':{'$tensor':'f:x/y'}},'x/y':{'$tensor':'f:x/y~2'},'kind':{'$tensor':'f:kind~3'}}"));
    CHECK(gives(DC_MSGPACK, BYTES("\x81\xa2x\0\xc4\0"), "{'x\\u0000':{'$tensor':'f:x\\\\x00'}}"));
    CHECK(gives(DC_MSGPACK, BYTES("\x82\xa7$tensor\1\xa8$$tensor\2"), "{'$$tensor':1,'$$$tensor':2}"));

    dc_record_reset(&record);
    dc_record_add_bytes(&record, "f:0", "text", "mine", 4);
    CHECK(!add(DC_MSGPACK, BYTES("\x92\xc4\1z\x81\x80\1")));
    CHECK(record.tensors.count == 1 && record.metadata.count == 1 && !dc_record_tensor(&record, "f", NULL));
    CHECK(add(DC_MSGPACK, BYTES("\x91\xc4\1z")) && reads("[{'$tensor':'f:0~2'}]"));
    CHECK(holds("f:0", DC_U8, DC_SHAPE(4), "mine"));
    CHECK(!add(DC_MSGPACK, BYTES("\1")) && err.fault == DC_INVALID);
}

static dc_span nested(dc_tree_format format, size_t levels)
{
    dc_buffer_clear(&built);
    if (format == DC_PICKLE) {
        PUT(&built, "\200\2]");
        dc_buffer_fill(&built, 0x85, levels - 1);
        dc_buffer_putc(&built, '.');
    } else {
        dc_buffer_fill(&built, format == DC_CBOR ? 0x81 : 0x91, levels);
        dc_buffer_putc(&built, 0);
    }
    return span_of(&built);
}

static dc_span doubled(dc_span seed, int times)
{
    dc_buffer_clear(&built);
    PUT(&built, "\200\2");
    dc_buffer_append(&built, seed.text, seed.length);
    while (times--)
        PUT(&built, "q\0h\0\206");
    dc_buffer_putc(&built, '.');
    return span_of(&built);
}

static void limits_hold(void)
{
    for (dc_tree_format format = DC_MSGPACK; format <= DC_PICKLE; format++) {
        CHECK(decode(format, nested(format, limits.depth)));
        CHECK(refuses(format, nested(format, limits.depth + 1), DC_LIMIT, "--limit-depth"));
        limits.depth = SIZE_MAX;
        CHECK(decode(format, nested(format, DC_TREE_DEEPEST)));
        CHECK(refuses(format, nested(format, 100000), DC_LIMIT, "--limit-depth"));
        limits = dc_default_limits;
    }
    memset(built.data, 0xc1, built.size);
    CHECK(refuses(DC_CBOR, span_of(&built), DC_LIMIT, "--limit-depth"));

    CHECK(gives(DC_PICKLE, doubled(BYTES("K\1"), 2), "[[1,1],[1,1]]"));
    CHECK(decode(DC_PICKLE, doubled(BYTES("C\1z"), 2)) && holds("f:1/0", DC_U8, DC_SHAPE(1), "z"));
    CHECK(refuses(DC_PICKLE, doubled(BYTES("]"), 100), DC_LIMIT, "--limit-record"));
    CHECK(refuses(DC_PICKLE, doubled(BYTES("C\0"), 24), DC_LIMIT, "--limit-header"));

    limits.depth = 2; /* a shared list that fits where it is first met, and not where it is met again */
    CHECK(refuses(DC_PICKLE, BYTES("\200\2]q\0h\0\205\206."), DC_LIMIT, "--limit-depth"));
    limits.record = 7;
    CHECK(gives(DC_MSGPACK, BYTES("\x92\1\x64"), "[1,100]"));
    CHECK(refuses(DC_MSGPACK, BYTES("\x92\x10\x64"), DC_LIMIT, "--limit-record"));
    limits = dc_default_limits;
}

static void check_outcome(bool ok)
{
    const dc_tensor *field = dc_record_tensor(&record, "f", NULL);
    dc_json_rules rules = {.max_depth = 1000, .non_finite = true};

    if (!ok)
        CHECK(err.fault && *err.text && !strchr(err.text, '\n') && !record.tensors.count);
    else if (CHECK(field) && dc_record_kind_is(&record, "f", "json"))
        CHECK(dc_json_check(field->data, field->bytes, &rules, &err));
}

static void spoil(dc_tree_format format, dc_span whole)
{
    dc_buffer copy = {0};

    CHECK(decode(format, whole));
    for (size_t size = 1; size < whole.length; size++)
        CHECK(!decode(format, (dc_span){whole.text, size}) && *err.text);
    for (int round = 0; round < 1500; round++) {
        dc_buffer_clear(&copy);
        dc_buffer_append(&copy, whole.text, whole.length);
        for (int changes = between(1, 3); changes; changes--) {
            uint8_t *byte = &copy.data[between(0, (int)copy.size - 1)];
            *byte = one_in(2) ? (uint8_t)between(0, 255) : (uint8_t)(*byte ^ 1 << between(0, 7));
        }
        check_outcome(decode(format, span_of(&copy)));
    }
    dc_buffer_free(&copy);
}

static void damage_ends_cleanly(void)
{
    limits.record = limits.member = DC_MIB;
    spoil(DC_NPY, npy(">u2", "True", "(2, 2)", BYTES("12345678")));
    spoil(DC_NPZ, npz());
    spoil(DC_TENBIN, tenbin(2));
    spoil(DC_MSGPACK, BYTES(MSGPACK_SAMPLE));
    spoil(DC_CBOR, BYTES(CBOR_SAMPLE));
    spoil(DC_PICKLE, BYTES(PICKLE_SAMPLE));
    spoil(DC_PICKLE, BYTES(ARRAY_SAMPLE));
    spoil(DC_PICKLE, BYTES(PERMUTED_SAMPLE));
    spoil(DC_PICKLE, BYTES(EMBEDDED_SAMPLE));
    spoil(DC_PTH, pth(BYTES(VIEWS_SAMPLE)));

    /* Changes under an audio stream checksum, which would otherwise keep them from the pickle */
    for (int round = 0; round < 1500; round++) {
        char pickle[] = VIEWS_SAMPLE;
        pickle[between(0, sizeof pickle - 2)] = (char)between(0, one_in(2) ? 8 : 255);
        check_outcome(decode(DC_PTH, pth(BYTES(pickle))));
    }
    limits = dc_default_limits;
}

int main(void)
{
    limits = dc_default_limits;
    RUN(npy_is_a_bare_array);
    RUN(any_view_is_gathered_in_order);
    RUN(npz_is_a_map_and_tenbin_a_list);
    RUN(msgpack_values);
    RUN(cbor_values);
    RUN(pickled_values);
    RUN(pickles_that_are_not_data);
    RUN(torch_tensors);
    RUN(names_stay_apart);
    RUN(limits_hold);
    RUN(damage_ends_cleanly);
    dc_record_free(&record);
    dc_buffer_free(&built);
    return check_status();
}
