/* Structured data: what is accepted makes a valid record, and what is refused leaves the record as it was. */
#include "fuzz.h"

#include <libdeflate.h>

#include "base/json.h"
#include "field/tree.h"

static void parse(dc_tree_format format, const uint8_t *data, size_t size)
{
    dc_record record = {0};
    dc_error err = {0};

    dc_record_identify(&record, "key", "source");
    size_t metadata = record.metadata.count;
    if (dc_add_tree(&record, "x", format, data, size, &fuzz_limits, &err)) {
        const dc_tensor *field = dc_record_tensor(&record, "x", NULL);
        REQUIRE(field && dc_record_bytes(&record) <= fuzz_limits.record);
        if (dc_record_kind_is(&record, "x", "json")) {
            dc_json_rules as_python_writes = {.max_depth = fuzz_limits.depth + 1, .non_finite = true};
            REQUIRE(dc_json_check(field->data, field->bytes, &as_python_writes, &err));
        }
        require_valid_record(&record);
    } else {
        require_refusal(&err);
        REQUIRE(!record.tensors.count && record.metadata.count == metadata);
    }
    dc_record_free(&record);
}

/* The part that a zip's local header and its directory entry share, for a file that is stored. */
static void put_zip_info(dc_buffer *out, dc_span name, dc_span content)
{
    dc_buffer_put_le(out, 2, 20); /* the version needed */
    dc_buffer_put_le(out, 8, 0);  /* flags, method, time and date */
    dc_buffer_put_le(out, 4, libdeflate_crc32(0, content.text, content.length));
    dc_buffer_put_le(out, 4, content.length);
    dc_buffer_put_le(out, 4, content.length);
    dc_buffer_put_le(out, 4, name.length); /* and no extra field */
}

/* Hardly any change to a zip gets past its checksums. So an input that is no zip is made into one: it is
 * taken as files, each a name, a newline and the content, with ZIP_CUT between them. */
#define ZIP_CUT "\n--\n"

static void parse_zipped(dc_tree_format format, const uint8_t *data, size_t size)
{
    dc_buffer zip = {0}, directory = {0};
    size_t count = 0;

    if (size >= 2 && memcmp(data, "PK", 2) == 0) {
        parse(format, data, size);
        return;
    }
    for (size_t at = 0; at < size; count++) {
        const uint8_t *cut = memmem(data + at, size - at, ZIP_CUT, strlen(ZIP_CUT));
        dc_span name, content = {(const char *)data + at, cut ? (size_t)(cut - data) - at : size - at};
        at += content.length + strlen(ZIP_CUT);
        dc_span_split(&content, '\n', &name);

        dc_buffer_append(&directory, "PK\1\2\24\0", 6);
        put_zip_info(&directory, name, content);
        dc_buffer_fill(&directory, 0, 10); /* comment, disk and attributes */
        dc_buffer_put_le(&directory, 4, zip.size);
        dc_buffer_append(&directory, name.text, name.length);
        dc_buffer_puts(&zip, "PK\3\4");
        put_zip_info(&zip, name, content);
        dc_buffer_append(&zip, name.text, name.length);
        dc_buffer_append(&zip, content.text, content.length);
    }
    size_t files_bytes = zip.size;
    dc_buffer_append(&zip, directory.data, directory.size);
    dc_buffer_append(&zip, "PK\5\6\0\0\0\0", 8);
    dc_buffer_put_le(&zip, 2, count);
    dc_buffer_put_le(&zip, 2, count);
    dc_buffer_put_le(&zip, 4, directory.size);
    dc_buffer_put_le(&zip, 6, files_bytes); /* and no comment */
    parse(format, zip.data, zip.size);
    dc_buffer_free(&zip);
    dc_buffer_free(&directory);
}

/* An .npy starts with this byte, and anything else stands for an .npz. */
void fuzz_npy(const uint8_t *data, size_t size)
{
    if (size && data[0] == 0x93)
        parse(DC_NPY, data, size);
    else
        parse_zipped(DC_NPZ, data, size);
}

void fuzz_pth(const uint8_t *data, size_t size)
{
    parse_zipped(DC_PTH, data, size);
}

void fuzz_pickle(const uint8_t *data, size_t size)
{
    parse(DC_PICKLE, data, size);
}

void fuzz_msgpack(const uint8_t *data, size_t size)
{
    parse(DC_MSGPACK, data, size);
}

void fuzz_cbor(const uint8_t *data, size_t size)
{
    parse(DC_CBOR, data, size);
}

void fuzz_tenbin(const uint8_t *data, size_t size)
{
    parse(DC_TENBIN, data, size);
}
