/* Records written and read: through decant.h, from memory, cut, malformed, batched and as npy. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "chance.h"
#include "check.h"
#include "decant.h"
#include "record/batch.h"
#include "record/read.h"
#include "record/write.h"

static dc_buffer stream;
static dc_record record;
static dc_error err;

/* Reads `size` bytes from a block of just that size, keeping the last record. Returns how many were whole,
 * and leaves the verdict in err. */
static int read_memory(size_t size)
{
    void *copy = memcpy(noise(size), stream.data, size);
    dc_source source;
    dc_record_reader reader = {.source = &source, .name = "memory", .limits = &dc_default_limits};
    bool found;

    err.fault = DC_OK;
    dc_source_from_memory(&source, copy, size);
    while (reader.offset < source.size && dc_read_header(&reader, &record, &found, &err) &&
           dc_read_data(&reader, &record, SIZE_MAX, &err))
        continue;
    dc_source_close(&source);
    free(copy);
    return (int)reader.count;
}

/* Moves what has been written to `fd` into the stream. */
static void collect(int fd)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    CHECK(pread(fd, dc_buffer_scratch(&stream, size), size, 0) == (ssize_t)size);
    close(fd);
}

static void set_stream(const char *header, const void *data, size_t size)
{
    dc_store_le(dc_buffer_scratch(&stream, 8), 8, strlen(header));
    dc_buffer_puts(&stream, header);
    dc_buffer_append(&stream, data, size);
}

static decant_record *any_record(void)
{
    static const char *const names[] = {"a", "a:b", "", "\"\\\n", "日本", "seg.png", "key"};
    decant_record *made = decant_record_new();

    for (int count = between(0, 6); count > 0; count--) {
        int64_t sides[] = {between(0, 4), between(1, 3), between(1, 3)};
        uint8_t *data = noise(8 * (size_t)(sides[0] * sides[1] * sides[2]) + 8);
        CHECK(decant_add_tensor(made, names[between(0, 6)], dc_dtype_name(between(0, DC_DTYPE_COUNT - 1)),
                                between(0, 3), sides, data));
        free(data);
    }
    CHECK(decant_set_meta(made, "key", names[between(0, 6)]) == 0);
    CHECK(decant_set_meta(made, names[between(0, 5)], "\t\x7f") == 0);
    return made;
}

static void check_equal(const decant_record *a, const decant_record *b)
{
    decant_tensor ours, theirs;
    dc_dtype type;
    size_t i;

    for (i = 0; decant_tensor_at(a, i, &ours) && CHECK(decant_tensor_named(b, ours.name, &theirs)); i++) {
        CHECK(strcmp(ours.dtype, theirs.dtype) == 0 && ours.rank == theirs.rank);
        CHECK(memcmp(ours.shape, theirs.shape, (size_t)ours.rank * sizeof *ours.shape) == 0);
        CHECK(ours.bytes == theirs.bytes && memcmp(ours.data, theirs.data, ours.bytes) == 0);
        CHECK(dc_dtype_by_name(theirs.dtype, &type) && (uintptr_t)theirs.data % dc_dtype_size(type) == 0);
    }
    CHECK(!decant_tensor_at(b, i, &theirs));
    const char *name;
    for (i = 0; (name = decant_meta_name_at(a, i)); i++)
        CHECK(decant_meta(b, name) && strcmp(decant_meta(a, name), decant_meta(b, name)) == 0);
    CHECK(!decant_meta_name_at(b, i));
}

static void records_come_back_as_written(void)
{
    enum { COUNT = 200 };
    decant_record *written[COUNT], *back = decant_record_new();
    off_t ends[COUNT];
    int fd = memfd_create("stream", 0);

    for (size_t i = 0; i < COUNT; i++) {
        uint8_t length[8];
        CHECK(decant_write(written[i] = any_record(), fd) == 0);
        CHECK(pread(fd, length, 8, i ? ends[i - 1] : 0) == 8 && (8 + dc_load_le(length, 8)) % 64 == 0);
        ends[i] = lseek(fd, 0, SEEK_CUR);
    }
    lseek(fd, 0, SEEK_SET);
    decant_reader *reader = decant_reader_new(fd);
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(decant_read(reader, back) == 1 && lseek(fd, 0, SEEK_CUR) == ends[i]);
        check_equal(written[i], back);
        decant_record_free(written[i]);
    }
    CHECK(decant_read(reader, back) == 0);
    decant_reader_free(reader);
    decant_record_free(back);
    close(fd);
}

static void the_interface_says_what_it_refuses(void)
{
    decant_record *made = decant_record_new();
    int fd = memfd_create("stream", 0);

    CHECK(!decant_add_tensor(made, "x", "F31", 0, NULL, NULL) && strstr(decant_error(made), "F31"));
    CHECK(!decant_add_tensor(made, "x", "U8", 1, (int64_t[]){-1}, NULL));
    CHECK(!decant_add_tensor(made, "x", "U8", DC_MAX_RANK + 1, NULL, NULL));
    CHECK(!decant_add_tensor(made, "__metadata__", "U8", 0, NULL, NULL));
    CHECK(decant_set_meta(made, "key", "\xff") == -1 && strstr(decant_error(made), "UTF-8"));
    CHECK(decant_write(made, fd) == -1 && strstr(decant_error(made), "key"));

    const uint8_t *zeros = decant_add_tensor(made, "x", "U8", 1, (int64_t[]){100}, NULL);
    CHECK(zeros && !zeros[0] && !zeros[99]);
    CHECK(decant_set_meta(made, "key", "k") == 0 && decant_write(made, fd) == 0);
    CHECK(decant_write(made, -1) == -1);
    lseek(fd, 0, SEEK_SET);
    decant_reader *reader = decant_reader_new(fd);
    decant_reader_set_limits(reader, 99, 1000);
    CHECK(decant_read(reader, made) == -1 && strstr(decant_error(made), "limit"));
    CHECK(decant_read(reader, made) == -1 && !decant_meta(made, "key"));
    CHECK(!decant_reader_new(-1));
    decant_reader_free(reader);
    decant_record_free(made);
    close(fd);
}

static void what_cannot_be_read_is_not_written(void)
{
    decant_record *made = decant_record_new();
    int fd = memfd_create("stream", 0);

    CHECK(decant_set_meta(made, "key", "k") == 0 && decant_set_meta(made, "x:kind", "text") == 0);
    CHECK(decant_add_tensor(made, "x", "F32", 1, (int64_t[]){2}, NULL));
    CHECK(decant_write(made, fd) == -1 && strstr(decant_error(made), "must be U8"));
    CHECK(!decant_add_tensor(made, "y", "U8", 2, (int64_t[]){INT64_MAX, 0}, NULL));
    CHECK(lseek(fd, 0, SEEK_END) == 0);
    decant_record_free(made);
    close(fd);
}

static void every_cut_is_noticed(void)
{
    size_t ends[4] = {0};
    int fd = memfd_create("stream", 0), whole = 0;

    for (int i = 1; i < 4; i++) {
        decant_record *made = any_record();
        CHECK(decant_write(made, fd) == 0);
        ends[i] = (size_t)lseek(fd, 0, SEEK_CUR);
        decant_record_free(made);
    }
    collect(fd);
    for (size_t size = 1; size <= stream.size; size++) {
        whole += size == ends[whole + 1];
        CHECK(read_memory(size) == whole);
        CHECK(err.fault == (size == ends[whole] ? DC_OK : DC_DAMAGED));
    }
}

#define TENSOR(name, dtype, shape, offsets)                                                                  \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void malformed_headers_are_refused(void)
{
    static const char *const cases[][2] = {
        {"[]", "not an object"},
        {"{} x", "not valid JSON"},
        {"{\"a\":1}", "data_offsets"},
        {"{\"__metadata__\":{\"a\":1}}", "not a string"},
        {"{\"__metadata__\":{\"a\\u0000\":\"\"}}", "NUL"},
        {"{\"__metadata__\":{\"format\":\"decant/2\"}}", "decant/2"},
        {"{" TENSOR("a", "U9", "[1]", "[0,1]") "}", "unknown dtype"},
        {"{" TENSOR("a", "U8", "[-1]", "[0,1]") "}", "shape"},
        {"{" TENSOR("a", "U8", "[1.5]", "[0,1]") "}", "shape"},
        {"{" TENSOR("a", "U8", "[2]", "[0,1]") "}", "needs 2 bytes"},
        {"{" TENSOR("a", "U8", "[4294967296,4294967296]", "[0,0]") "}", "its shape needs"},
        {"{" TENSOR("a", "U8", "[1]", "[1,0]") "}", "data_offsets"},
        {"{" TENSOR("a", "U8", "[1]", "[1,2]") "}", "starts at 1"},
        {"{" TENSOR("a", "U8", "[2]", "[0,2]") "," TENSOR("b", "U8", "[2]", "[1,3]") "}", "starts at 1"},
        {"{" TENSOR("a", "U8", "[1]", "[0,1]") "," TENSOR("a", "U8", "[1]", "[1,2]") "}", "twice"},
        {"{" TENSOR("a", "U8", "[5000000000]", "[0,5000000000]") "}", "--limit-record"},
        {"{\"__metadata__\":{\"a:kind\":\"text\"}," TENSOR("a", "I8", "[1]", "[0,1]") "}", "must be U8"},
    };
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        set_stream(cases[i][0], "abc", 3);
        if (!CHECK(read_memory(stream.size) == 0 && strstr(err.text, cases[i][1])))
            printf("# %s: %s\n", cases[i][0], err.text);
    }
}

static void tensors_in_any_order_come_out_aligned(void)
{
    set_stream("{" TENSOR("b", "I64", "[]", "[1,9]") "," TENSOR("a", "U8", "[1]", "[0,1]") "}",
               "x\7\0\0\0\0\0\0\0", 9);
    if (!CHECK(read_memory(stream.size) == 1))
        return;
    const int64_t *value = dc_record_tensor(&record, "b", NULL)->data;
    CHECK((uintptr_t)value % 8 == 0 && *value == 7);
    CHECK(strcmp(dc_record_get(&record, "key", NULL), "memory") == 0);
}

static void a_changed_byte_gives_records_or_a_reason(void)
{
    for (int round = 0; round < 2000; round++) {
        decant_record *made = any_record();
        int fd = memfd_create("stream", 0);
        CHECK(decant_write(made, fd) == 0);
        decant_record_free(made);
        collect(fd);
        stream.data[between(8, (int)stream.size - 1)] = (uint8_t) "019\"\\[]{},:e-\xff"[between(0, 14)];
        int whole = read_memory(stream.size);
        CHECK(err.fault == DC_OK ? whole == 1 : err.fault != DC_SYSTEM && err.text[0]);
    }
}

static bool holds(const char *name, const void *bytes, size_t size)
{
    const dc_tensor *tensor = dc_record_tensor(&record, name, NULL);
    return tensor && tensor->bytes == size && memcmp(tensor->data, bytes, size) == 0;
}

/* More members than one call to the system can gather. */
static void a_batch_keeps_its_members_in_order(void)
{
    enum { COUNT = 600 };
    static dc_record members[COUNT];
    const dc_record *pointers[COUNT];
    int64_t numbers[COUNT], lengths[COUNT];
    dc_record batch = {0};
    int fd = memfd_create("stream", 0);

    for (int i = 0; i < COUNT; i++) {
        pointers[i] = &members[i];
        numbers[i] = between(-1000, 1000);
        lengths[i] = i < 3 ? i : 0;
        dc_record_identify(&members[i], "k", "s");
        dc_record_add(&members[i], "n", NULL, DC_I64, DC_SHAPE(1), &numbers[i]);
        dc_record_add_bytes(&members[i], "raw", "bytes", "ab", (size_t)lengths[i]);
        CHECK(dc_batch_accepts(members, &members[i], &dc_default_limits, &err));
    }
    CHECK(dc_batch_stack(&batch, pointers, COUNT, &(dc_padding){0}, &err) &&
          dc_record_seal(&batch, &dc_default_limits, &err) && dc_record_write(&batch, fd, &err));
    collect(fd);
    CHECK(read_memory(stream.size) == 1);
    CHECK(holds("n", numbers, sizeof numbers) && dc_record_tensor(&record, "n", NULL)->rank == 2);
    CHECK(holds("raw", "aab", 3) && holds("raw:lengths", lengths, sizeof lengths));

    dc_record_add(&members[1], "n", NULL, DC_F64, DC_SHAPE(1), numbers);
    dc_record_add(&members[2], "n", NULL, DC_I64, DC_SCALAR, numbers);
    dc_record_add(&members[3], "more", NULL, DC_I64, DC_SCALAR, numbers);
    dc_record_set(&members[4], "raw", "kind", "text");
    for (int i = 1; i <= 2; i++)
        CHECK(dc_batch_accepts(members, &members[i], &dc_default_limits, &err) &&
              !dc_batch_fits(members, &members[i], false, &err));
    for (int i = 3; i <= 4; i++)
        CHECK(!dc_batch_accepts(members, &members[i], &dc_default_limits, &err) &&
              !dc_batch_accepts(&members[i], members, &dc_default_limits, &err));
    dc_record_free(&batch);
    for (int i = 0; i < COUNT; i++)
        dc_record_free(&members[i]);
}

static void npy_comes_back_as_written(void)
{
    for (int round = 0; round < 300; round++) {
        dc_dtype type = between(0, DC_F64);
        dc_shape shape = {between(0, 3), {between(0, 12), between(1, 3), between(1, 3)}};
        if (!dc_npy_holds(type))
            continue;
        size_t bytes = dc_shape_bytes(&shape, type);
        void *data = noise(bytes);
        dc_buffer_clear(&stream);
        dc_npy_put_header(&stream, type, shape.rank, shape.sides);
        CHECK(stream.size % 64 == 0);
        dc_buffer_append(&stream, data, bytes);
        CHECK(read_memory(stream.size) == 1 && holds("array", data, bytes) &&
              record.tensors.at[0].type == type && record.tensors.at[0].rank == shape.rank);
        CHECK(read_memory((size_t)between(1, (int)stream.size - 1)) == 0 && err.fault == DC_DAMAGED);
        free(data);
    }
}

static bool reads_npy(const char *type, const char *fortran, const char *shape)
{
    dc_buffer_clear(&stream);
    dc_buffer_append(&stream, DC_NPY_MAGIC "\2\0\0\0\0\0", 12);
    dc_buffer_printf(&stream, "{'shape': %s, 'descr': %s, 'fortran_order': %s}\n", shape, type, fortran);
    dc_store_le(stream.data + 8, 4, stream.size - 12);
    dc_buffer_append(&stream, "\0\1\0\2\0\3\0\4\0\5\0\6", 12);
    return read_memory(stream.size) == 1;
}

static void npy_in_other_orders_is_put_right(void)
{
    CHECK(reads_npy("'>i2'", "True", "(2L, 3L)") && holds("array", (int16_t[]){1, 3, 5, 2, 4, 6}, 12));
    CHECK(!reads_npy("'|O'", "False", "(1,)") && err.fault == DC_UNSUPPORTED);
    CHECK(!reads_npy("[('a', '<i2')]", "False", "(6,)") && err.fault == DC_UNSUPPORTED);
    CHECK(!reads_npy("'<i2'", "False", "(-6,)") && err.fault == DC_DAMAGED);
    CHECK(!reads_npy("'<i2'", "False", "(9007199254740992, 0)") && err.fault == DC_DAMAGED);
    CHECK(!reads_npy("'<i2'", "False", "(4294967296, 4294967296)") && err.fault == DC_LIMIT);
}

int main(void)
{
    RUN(records_come_back_as_written);
    RUN(the_interface_says_what_it_refuses);
    RUN(what_cannot_be_read_is_not_written);
    RUN(every_cut_is_noticed);
    RUN(malformed_headers_are_refused);
    RUN(tensors_in_any_order_come_out_aligned);
    RUN(a_changed_byte_gives_records_or_a_reason);
    RUN(a_batch_keeps_its_members_in_order);
    RUN(npy_comes_back_as_written);
    RUN(npy_in_other_orders_is_put_right);
    dc_record_free(&record);
    dc_buffer_free(&stream);
    return check_status();
}
