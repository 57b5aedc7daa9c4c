#include "pack/structure.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "archive/writer.h"
#include "base/json.h"
#include "data/npy.h"
#include "pack/pickling.h"

#define TENBIN_WORD 8
#define TENBIN_ALIGNMENT 64

/* In the order of CBOR's major types. */
typedef enum { UNSIGNED, NEGATIVE, BYTES, TEXT, LIST, MAP } item_kind;

typedef struct {
    const dc_record *record;
    dc_tree_format format;
    dc_buffer *out;
    dc_buffer text, file;
    dc_archive_writer *zip;
    size_t storages;
} writer;

static bool is_pickle(const writer *w)
{
    return w->format == DC_PICKLE || w->format == DC_PTH;
}

/* A JSON string's characters, valid until the next call; NULL if it has a NUL or a lone surrogate. */
static const char *unquote(writer *w, dc_span json)
{
    dc_buffer_clear(&w->text);
    dc_buffer_append(&w->text, json.text, json.length);
    cJSON *value =
        strstr(dc_buffer_text(&w->text), "\\u0000") ? NULL : dc_json_parse(dc_buffer_text(&w->text));
    const char *text = cJSON_GetStringValue(value);
    dc_buffer_clear(&w->text);
    dc_buffer_puts(&w->text, text ? text : "");
    const char *copy = text ? dc_buffer_text(&w->text) : NULL;
    cJSON_Delete(value);
    return w->text.failed ? NULL : copy;
}

/* A key of the data's own that reads like a marker has gained a dollar. */
static const char *unquote_key(writer *w, dc_span json)
{
    const char *key = unquote(w, json);
    size_t dollars = key ? strspn(key, "$") : 0;
    return dollars > 1 && strcmp(key + dollars, "tensor") == 0 ? key + 1 : key;
}

/* The tensor that a value stands for, or NULL. */
static const dc_tensor *marked(writer *w, dc_span json)
{
    dc_span name, value;
    const char *start = json.text + 1 + strspn(json.text + 1, " \t\r\n");
    if (*json.text != '{' || strncmp(start, "\"$tensor\"", 9) != 0)
        return NULL;
    const char *tensor = dc_json_next_member(&json, &name, &value) ? unquote(w, value) : NULL;
    return tensor ? dc_record_tensor(w->record, tensor, NULL) : NULL;
}

/* Zips */

static bool take_bytes(void *out, const void *bytes, size_t size, dc_error *err)
{
    dc_buffer_append(out, bytes, size);
    return dc_buffer_check(out, err);
}

static bool put_file(writer *w, const char *name, const void *bytes, size_t size)
{
    dc_error ignored; /* the caller has another way to store the field */
    return dc_archive_writer_begin(w->zip, name, size, &ignored) &&
           dc_archive_writer_put(w->zip, bytes, size, &ignored);
}

/* MessagePack and CBOR */

static void put_big_endian(dc_buffer *out, int lead, int width, uint64_t value)
{
    dc_buffer_putc(out, lead);
    dc_buffer_put_be(out, width, value);
}

static void put_cbor_head(dc_buffer *out, item_kind kind, uint64_t value)
{
    int step = value >> 32 ? 3 : value >> 16 ? 2 : value >> 8 ? 1 : 0;
    put_big_endian(out, (int)kind << 5 | (value < 24 ? (int)value : 24 + step), value < 24 ? 0 : 1 << step,
                   value);
}

static bool put_head(writer *w, item_kind kind, size_t count)
{
    static const struct {
        int fixed, wide; /* the lead bytes of the shortest form, and of the 32-bit one */
        size_t fixed_below;
    } msgpack[] = {[BYTES] = {0, 0xc6, 0},
                   [TEXT] = {0xa0, 0xdb, 32},
                   [LIST] = {0x90, 0xdd, 16},
                   [MAP] = {0x80, 0xdf, 16}};

    if (w->format == DC_CBOR)
        put_cbor_head(w->out, kind, count);
    else if (count < msgpack[kind].fixed_below)
        dc_buffer_putc(w->out, msgpack[kind].fixed | (int)count);
    else
        put_big_endian(w->out, msgpack[kind].wide, 4, count);
    return count <= UINT32_MAX;
}

/* Any value, in those two or a pickle */

static void put_int(writer *w, int64_t value)
{
    bool small = value == (int32_t)value;

    if (is_pickle(w))
        dc_pickle_put_int(w->out, value);
    else if (w->format == DC_CBOR)
        put_cbor_head(w->out, value < 0 ? NEGATIVE : UNSIGNED, (uint64_t)(value < 0 ? -1 - value : value));
    else if (value >= -32 && value < 128)
        dc_buffer_putc(w->out, (uint8_t)value);
    else
        put_big_endian(w->out, small ? 0xd2 : 0xd3, small ? 4 : 8, (uint64_t)value);
}

static bool put_scalar(writer *w, dc_span json)
{
    static const char starts[] = "nft";
    /* Null, false, true and the lead of a float: in a pickle, MessagePack and CBOR. */
    static const uint8_t codes[][4] = {
        {'N', 0x89, 0x88, 'G'}, {0xc0, 0xc2, 0xc3, 0xcb}, {0xf6, 0xf4, 0xf5, 0xfb}};
    const uint8_t *own = codes[is_pickle(w) ? 0 : w->format == DC_MSGPACK ? 1 : 2];
    const char *word = strchr(starts, *json.text);
    uint64_t bits;
    int64_t whole;

    if (word) {
        dc_buffer_putc(w->out, own[word - starts]);
    } else if (strspn(json.text, "-0123456789") >= json.length) {
        if (!dc_parse_int(json, &whole))
            return false;
        put_int(w, whole);
    } else {
        double real = strtod(json.text, NULL);
        memcpy(&bits, &real, sizeof bits);
        put_big_endian(w->out, own[3], sizeof bits, bits);
    }
    return true;
}

static bool put_text(writer *w, const char *text)
{
    if (!text)
        return false;
    if (is_pickle(w))
        dc_pickle_put_text(w->out, dc_span_of(text));
    else if (put_head(w, TEXT, strlen(text)))
        dc_buffer_puts(w->out, text);
    else
        return false;
    return true;
}

/* A record does not tell byte strings from U8 arrays of one axis. The first are commoner, so they are
 * assumed outside torch's format. */
static bool put_tensor(writer *w, const dc_tensor *t)
{
    char name[48];

    if (w->format == DC_PTH) {
        int folder = snprintf(name, sizeof name, "archive/data/");
        snprintf(name + folder, sizeof name - (size_t)folder, "%zu", w->storages++);
        return dc_pickle_put_torch_tensor(w->out, t, name + folder) && put_file(w, name, t->data, t->bytes);
    }
    if (t->type != DC_U8 || t->rank != 1)
        return w->format == DC_PICKLE && dc_pickle_put_array(w->out, t);
    if (w->format == DC_PICKLE)
        dc_pickle_begin_bytes(w->out, t->bytes);
    else if (!put_head(w, BYTES, t->bytes))
        return false;
    dc_buffer_append(w->out, t->data, t->bytes);
    return true;
}

static bool next_item(bool is_map, dc_span *rest, dc_span *name, dc_span *value)
{
    return is_map ? dc_json_next_member(rest, name, value) : dc_json_next_element(rest, value);
}

static size_t count_items(bool is_map, dc_span json)
{
    size_t count = 0;
    for (dc_span name, value; next_item(is_map, &json, &name, &value);)
        count++;
    return count;
}

static bool put_value(writer *w, dc_span json)
{
    const dc_tensor *tensor = marked(w, json);
    bool is_map = *json.text == '{';
    dc_span name, value;

    if (tensor)
        return put_tensor(w, tensor);
    if (!is_map && *json.text != '[')
        return *json.text == '"' ? put_text(w, unquote(w, json)) : put_scalar(w, json);
    if (is_pickle(w))
        dc_buffer_puts(w->out, is_map ? DC_PICKLE_DICT : DC_PICKLE_LIST);
    else if (!put_head(w, is_map ? MAP : LIST, count_items(is_map, json)))
        return false;
    while (next_item(is_map, &json, &name, &value)) {
        if (is_map && !put_text(w, unquote_key(w, name)))
            return false;
        if (!put_value(w, value))
            return false;
    }
    if (is_pickle(w))
        dc_buffer_puts(w->out, is_map ? DC_PICKLE_END_DICT : DC_PICKLE_END_LIST);
    return true;
}

/* The formats that hold only arrays */

static bool put_npz(writer *w, dc_span json)
{
    dc_span name, value;

    if (*json.text != '{')
        return false;
    while (dc_json_next_member(&json, &name, &value)) {
        const dc_tensor *t = marked(w, value);
        const char *key = t && dc_npy_holds(t->type) ? unquote_key(w, name) : NULL;
        if (!key)
            return false;
        dc_buffer_clear(&w->file);
        dc_buffer_printf(&w->file, "%s.npy%c", key, 0);
        size_t start = w->file.size;
        dc_npy_put(&w->file, t->type, t->rank, t->sides, t->data);
        if (w->file.failed ||
            !put_file(w, (const char *)w->file.data, w->file.data + start, w->file.size - start))
            return false;
    }
    return true;
}

static void put_chunk(dc_buffer *out, const void *bytes, size_t size)
{
    dc_buffer_puts(out, "~TenBin~");
    dc_buffer_put_le(out, TENBIN_WORD, size);
    dc_buffer_append(out, bytes, size);
    dc_buffer_fill(out, 0, dc_round_up(size, TENBIN_ALIGNMENT) - size);
}

static bool put_tenbin(writer *w, dc_span json)
{
    dc_span value;

    if (*json.text != '[')
        return false;
    while (dc_json_next_element(&json, &value)) {
        const dc_tensor *t = marked(w, value);
        if (!t || !dc_npy_holds(t->type) || t->type == DC_BOOL)
            return false;
        /* Its type's code, an empty name, its rank and its sides. */
        int64_t header[3 + DC_MAX_RANK] = {
            dc_dtype_class(t->type) | (int64_t)('0' + dc_dtype_size(t->type)) << 8, 0, t->rank};
        for (int axis = 0; axis < t->rank; axis++)
            header[3 + axis] = t->sides[axis];
        put_chunk(w->out, header, (3 + (size_t)t->rank) * TENBIN_WORD);
        put_chunk(w->out, t->data, t->bytes);
    }
    return true;
}

/* `json` is empty if the field is a bare array. */
static bool put_root(writer *w, const dc_tensor *field, dc_span json)
{
    bool ok;

    if (w->format == DC_NPZ)
        return put_npz(w, json);
    if (w->format == DC_TENBIN)
        return put_tenbin(w, json);
    if (w->format == DC_PTH)
        w->out = &w->file;
    if (is_pickle(w))
        dc_buffer_puts(w->out, w->format == DC_PTH ? DC_TORCH_PICKLE_START : DC_PICKLE_START);
    if (json.length)
        ok = put_value(w, json);
    else
        ok = w->format == DC_PICKLE ? dc_pickle_put_array(w->out, field) : put_tensor(w, field);
    if (is_pickle(w))
        dc_buffer_puts(w->out, DC_PICKLE_STOP);
    if (!ok || w->format != DC_PTH)
        return ok;
    if (w->file.failed || !put_file(w, "archive/data.pkl", w->file.data, w->file.size))
        return false;
    return put_file(w, "archive/byteorder", "little", strlen("little")) &&
           put_file(w, "archive/version", "3\n", 2);
}

static bool put_zip(writer *w, const dc_tensor *field, dc_span json)
{
    dc_error ignored;

    w->zip = dc_archive_writer_open(DC_STORED_ZIP, 1, take_bytes, w->out, &ignored);
    return w->zip && put_root(w, field, json) && dc_archive_writer_finish(w->zip, &ignored);
}

bool dc_put_structure(const dc_record *record, const dc_tensor *field, dc_tree_format format,
                      const dc_limits *limits, dc_buffer *out)
{
    writer w = {.record = record, .format = format, .out = out};
    dc_buffer copy = {0}; /* which ends with a NUL */
    dc_span json = dc_span_of("");
    dc_error ignored;
    bool ok = true;

    if (format == DC_NPY)
        return false;
    if (dc_record_kind_is(record, field->name, "json")) {
        dc_buffer_append(&copy, field->data, field->bytes);
        const char *text = dc_buffer_text(&copy);
        json = dc_span_of(text + strspn(text, " \t\r\n"));
        while (json.length && strchr(" \t\r\n", json.text[json.length - 1]))
            json.length--;
        ok = !copy.failed &&
             dc_json_check(text, copy.size, &(dc_json_rules){limits->depth, true, NULL}, &ignored);
    }
    if (ok)
        ok = format == DC_NPZ || format == DC_PTH ? put_zip(&w, field, json) : put_root(&w, field, json);
    dc_archive_writer_free(w.zip);
    dc_buffer_free(&w.text);
    dc_buffer_free(&w.file);
    dc_buffer_free(&copy);
    return ok && !out->failed;
}
