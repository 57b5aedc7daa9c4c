#include "pack/members.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/npy.h"
#include "pack/structure.h"
#include "record/fields.h"
#include "record/read.h"
#include "record/wav.h"
#include "shard/key.h"

typedef struct {
    dc_record *record;
    dc_recoder *recoder;
    dc_buffer *pieces;
    dc_buffer key, field;
    dc_picture_fields pictures;
    dc_map absorbed; /* fields whose members say all that their attributes did */
} unpacker;

const char *dc_member_name(dc_arena *arena, const char *key, const char *field, const char *extension)
{
    dc_span stem = dc_span_of(field);
    size_t size = strlen(key) + stem.length + strlen(extension) + 2;
    char *name = dc_arena_take(arena, size);

    if (stem.length > strlen(".gz"))
        dc_drop_suffix(&stem, dc_span_of("gz"));
    if (name)
        snprintf(name, size, "%s.%.*s%s%s", key, (int)stem.length, field, extension, field + stem.length);
    return name;
}

static bool add_piece(unpacker *u, const char *field, const char *extension, const void *bytes, size_t size,
                      dc_error *err)
{
    dc_buffer_clear(&u->field);
    for (const char *at = field; *at; at++) /* a slash would start another key */
        dc_buffer_putc(&u->field, strchr("/:", *at) ? '.' : *at);
    dc_piece piece = {
        dc_member_name(&u->record->arena, dc_buffer_text(&u->key), dc_buffer_text(&u->field), extension),
        size, .bytes = size ? bytes : ""};
    dc_buffer_append(u->pieces, &piece, sizeof piece);
    return (piece.name && !u->field.failed && !u->pieces->failed) || dc_fail_memory(err);
}

static bool is_gzip(const char *field)
{
    dc_span stem = dc_span_of(field);
    return dc_drop_suffix(&stem, dc_span_of("gz")) && stem.length;
}

/* Adds what is in the recoder's buffer. */
static bool add_made(unpacker *u, const char *field, const char *extension, bool compress, dc_error *err)
{
    dc_buffer *out = &u->recoder->scratch->encoded;

    if (!dc_buffer_check(out, err) || (compress && !dc_recoder_gzip(u->recoder, err)))
        return false;
    const char *kept = dc_arena_text(&u->record->arena, dc_buffer_text(out), out->size);
    return (kept || dc_fail_memory(err)) && add_piece(u, field, extension, kept, out->size, err);
}

static bool add_bytes(unpacker *u, const dc_tensor *t, dc_error *err)
{
    bool inflated = dc_record_get(u->record, t->name, "inflated") != NULL;
    const char *extension = "";

    if (!inflated && dc_recodes(u->recoder->options, t->name))
        return dc_recode_member(u->recoder, t->name, t->bytes ? t->data : "", t->bytes, &extension, err) &&
               add_made(u, t->name, extension, false, err);
    if (!inflated)
        return add_piece(u, t->name, "", t->data, t->bytes, err);
    dc_buffer_append(&u->recoder->scratch->encoded, t->data, t->bytes);
    return add_made(u, t->name, "", true, err);
}

static bool encode_picture(unpacker *u, const dc_tensor *t, dc_span stem, const char **extension,
                           dc_error *err)
{
    if (!u->pictures.count && !dc_find_pictures(u->record, DC_HWC, u->recoder->limits, &u->pictures, err))
        return false;
    for (size_t i = 0; i < u->pictures.count; i++)
        if (u->pictures.at[i].field == t->name && u->pictures.at[i].count == 1)
            return dc_encode_picture(u->recoder, stem, &u->pictures.at[i], extension, err);
    return dc_fail(err, DC_INVALID, "its name asks for a picture, and it is not one picture");
}

/* A number, text or JSON keeps a name that reads as any of the three. */
static const char *put_textual(const dc_tensor *t, const char *kind, dc_member_kind named, dc_buffer *out)
{
    bool is_int = strcmp(kind, "int") == 0;
    int64_t value;

    if (is_int) {
        memcpy(&value, t->data, sizeof value);
        dc_buffer_put_int(out, value);
    } else {
        dc_buffer_append(out, t->data, t->bytes);
    }
    if (named == DC_AS_TEXT || named == DC_AS_INT || named == DC_AS_JSON_TEXT ||
        strncmp(t->name, "__", 2) == 0)
        return "";
    return is_int ? ".cls" : strcmp(kind, "json") == 0 ? ".json" : ".txt";
}

static bool encode_field(unpacker *u, const dc_tensor *t, const char **extension, dc_error *err)
{
    const char *kind = dc_record_kind(u->record, t->name);
    dc_buffer *out = &u->recoder->scratch->encoded;
    dc_span stem = dc_span_of(t->name);

    dc_drop_suffix(&stem, dc_span_of("gz"));
    dc_span rest = stem;
    dc_member_decoder named = dc_decoder_by_extension(stem);
    bool is_attribute = dc_record_is_attribute(u->record, t->name);
    *extension = "";
    if (named.kind == DC_AS_TREE && !is_attribute &&
        (strcmp(kind, "json") == 0 || strcmp(kind, "array") == 0) &&
        dc_put_structure(u->record, t, named.tree, u->recoder->limits, out))
        return dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err);
    dc_buffer_clear(out);
    if (strcmp(kind, "text") == 0 || strcmp(kind, "json") == 0 ||
        (strcmp(kind, "int") == 0 && t->type == DC_I64 && !t->rank)) {
        *extension = put_textual(t, kind, named.kind, out);
        return true;
    }
    if (named.kind == DC_AS_IMAGE && !is_attribute && strcmp(kind, "video") != 0)
        return (dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err)) &&
               encode_picture(u, t, stem, extension, err);
    if (strcmp(kind, "audio") == 0 && dc_drop_suffix(&rest, dc_span_of("wav"))) {
        if (!dc_put_wav_header(u->record, t->name, out, err))
            return false;
        dc_buffer_append(out, t->data, t->bytes);
        return dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err);
    }
    if (u->recoder->options->changes_pixels && (strcmp(kind, "image") == 0 || strcmp(kind, "video") == 0))
        return dc_fail(
            err, DC_INVALID,
            "it becomes an array, not a JPEG or PNG, so give the pixel options to the tool that decodes it");
    if (named.kind != DC_AS_TREE || named.tree != DC_NPY)
        *extension = ".npy";
    dc_npy_put(out, t->type, t->rank, t->sides, t->data);
    return true;
}

/* Samples in an array mean nothing without their rate. */
static bool add_sample_rate(unpacker *u, const dc_tensor *t, dc_error *err)
{
    const char *rate = dc_record_get(u->record, t->name, "sample_rate");
    if (!rate || dc_map_get(&u->absorbed, t->name, NULL))
        return true;
    const char *field = dc_member_name(&u->record->arena, t->name, "sample_rate", "");
    return (field || dc_fail_memory(err)) && add_piece(u, field, ".json", rate, strlen(rate), err);
}

static bool is_absorbed(unpacker *u, const char *name)
{
    const char *colon = strchr(name, ':');
    dc_buffer_clear(&u->field);
    dc_buffer_append(&u->field, name, colon ? (size_t)(colon - name) : 0);
    return colon && dc_map_get(&u->absorbed, dc_buffer_text(&u->field), NULL);
}

static bool add_field(unpacker *u, const dc_tensor *t, dc_error *err)
{
    const char *extension;

    dc_buffer_clear(&u->recoder->scratch->encoded);
    if (dc_record_kind_is(u->record, t->name, "bytes"))
        return add_bytes(u, t, err);
    return encode_field(u, t, &extension, err) && add_made(u, t->name, extension, is_gzip(t->name), err) &&
           add_sample_rate(u, t, err);
}

/* A dot in the last part of a key would end it early, so it becomes an underscore. */
static bool find_key(unpacker *u, dc_error *err)
{
    dc_buffer *given = &u->field;

    dc_record_put_key(u->record, given);
    dc_record_put_member_key(u->record, 0, &u->key);
    if (strcmp(dc_buffer_text(given), dc_buffer_text(&u->key)) != 0)
        return dc_fail(err, DC_INVALID, "it is a batch; pack the records before they are stacked");
    dc_buffer_clear(&u->key);
    dc_put_member_name(&u->key, dc_buffer_text(given));
    for (size_t i = u->key.size; i-- && u->key.data[i] != '/';)
        u->key.data[i] = u->key.data[i] == '.' ? '_' : u->key.data[i];
    dc_buffer_clear(given);
    dc_buffer_printf(given, "%s.x", dc_buffer_text(&u->key));
    return dc_buffer_check(&u->key, err) && dc_buffer_check(given, err) &&
           (dc_end_of_key(dc_buffer_text(given)) ||
            dc_fail(err, DC_INVALID, "its key cannot name a sample in a shard"));
}

/* Masks follow the pictures, and the fields settle which attributes of them are still wanted. */
typedef enum { FIELDS, MASKS, INFO } turn;

static turn turn_of(const unpacker *u, const char *name)
{
    if (strchr(name, ':'))
        return INFO;
    return dc_record_get(u->record, name, "mask") || dc_recodes_as_mask(u->recoder->options, name) ? MASKS
                                                                                                   : FIELDS;
}

bool dc_record_to_members(dc_record *record, dc_recoder *recoder, dc_buffer *pieces, dc_error *err)
{
    unpacker u = {.record = record, .recoder = recoder, .pieces = pieces};
    bool ok = find_key(&u, err) && (record->tensors.count || dc_fail(err, DC_INVALID, "it has no fields"));

    for (turn now = FIELDS; now <= INFO; now++) {
        for (size_t i = 0; ok && i < record->tensors.count; i++) {
            const dc_tensor *t = &record->tensors.at[i];
            if (turn_of(&u, t->name) == now && !is_absorbed(&u, t->name))
                ok = add_field(&u, t, err) || dc_context(err, "%s", t->name);
        }
    }
    dc_buffer_free(&u.key);
    dc_buffer_free(&u.field);
    free(u.pictures.at);
    dc_map_free(&u.absorbed);
    return ok;
}
