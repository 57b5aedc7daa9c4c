#include "pack/members.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/npy.h"
#include "pack/media.h"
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
    size_t size = strlen(key) + stem.length + strlen(extension) + 3;
    char *name = dc_arena_take(arena, size);

    if (stem.length > strlen(".gz"))
        dc_drop_suffix(&stem, dc_span_of("gz"));
    const char *tail = field + stem.length, *dot = memrchr(field, '.', stem.length);
    bool replaces = *extension && *extension != '.';
    if (replaces && dc_decoder_by_extension(stem).kind > DC_AS_TREE)
        stem.length = dot ? (size_t)(dot - field) : 0;
    if (name)
        snprintf(name, size, "%s.%.*s%s%s%s", key, (int)stem.length, field,
                 replaces && stem.length ? "." : "", extension, tail);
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
    if (!piece.name || u->field.failed)
        return dc_fail_memory(err);
    return dc_buffer_check(u->pieces, err);
}

/* Adds what is in the recoder's buffer. */
static bool add_made(unpacker *u, const char *field, const char *extension, bool compress, dc_error *err)
{
    dc_buffer *out = &u->recoder->scratch->encoded;

    if (!dc_buffer_check(out, err) || (compress && !dc_recoder_gzip(u->recoder, err)))
        return false;
    const char *kept = dc_arena_text(&u->record->arena, dc_buffer_text(out), out->size);
    return kept ? add_piece(u, field, extension, kept, out->size, err) : dc_fail_memory(err);
}

static bool add_bytes(unpacker *u, const dc_tensor *t, dc_error *err)
{
    const char *extension = "";

    if (dc_record_get(u->record, t->name, "inflated")) {
        dc_buffer_append(&u->recoder->scratch->encoded, t->data, t->bytes);
        return add_made(u, t->name, "", true, err);
    }
    const dc_transcoding *transcoding = dc_transcodes(u->recoder->options, t->name);
    if (transcoding)
        return dc_recode_media(u->recoder, transcoding, u->recoder->task->input, t->bytes ? t->data : "",
                               t->bytes, &extension, err) &&
               add_made(u, t->name, extension, false, err);
    if (!dc_recodes(u->recoder->options, t->name))
        return add_piece(u, t->name, "", t->data, t->bytes, err);
    return dc_recode_member(u->recoder, t->name, t->bytes ? t->data : "", t->bytes, &extension, err) &&
           add_made(u, t->name, extension, false, err);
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
    bool is_textual = named == DC_AS_TEXT || named == DC_AS_INT || named == DC_AS_JSON_TEXT;
    if (is_textual || strncmp(t->name, "__", 2) == 0)
        return "";
    return is_int ? ".cls" : strcmp(kind, "json") == 0 ? ".json" : ".txt";
}

/* `stem` is the name less any .gz. *absorbs is whether the member says all that the field's attributes did.
 */
static bool encode_field(unpacker *u, const dc_tensor *t, dc_span stem, const char **extension, bool *absorbs,
                         dc_error *err)
{
    const char *kind = dc_record_kind(u->record, t->name);
    bool is_json = strcmp(kind, "json") == 0, is_video = strcmp(kind, "video") == 0;
    bool is_number = strcmp(kind, "int") == 0 && t->type == DC_I64 && !t->rank;
    dc_buffer *out = &u->recoder->scratch->encoded;
    dc_member_decoder named = dc_decoder_by_extension(stem);
    dc_member_kind asked = dc_record_is_attribute(u->record, t->name) ? DC_AS_BYTES : named.kind;
    bool is_structure = asked == DC_AS_TREE && (is_json || strcmp(kind, "array") == 0);

    *extension = "";
    *absorbs = true;
    if (is_structure && dc_put_structure(u->record, t, named.tree, u->recoder->limits, out))
        return true;
    dc_buffer_clear(out);
    if (is_json || is_number || strcmp(kind, "text") == 0) {
        *extension = put_textual(t, kind, named.kind, out);
        *absorbs = false;
        return true;
    }
    if ((asked == DC_AS_IMAGE && !is_video) ||
        (u->recoder->options->to_picture && strcmp(kind, "image") == 0))
        return encode_picture(u, t, stem, extension, err);
    if (strcmp(kind, "audio") == 0 && dc_drop_suffix(&stem, dc_span_of("wav"))) {
        if (!dc_put_wav_header(u->record, t->name, out, err))
            return false;
        dc_buffer_append(out, t->data, t->bytes);
        return true;
    }
    *absorbs = false;
    if (u->recoder->options->changes_pixels && (is_video || strcmp(kind, "image") == 0))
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
    if (!rate)
        return true;
    const char *field = dc_member_name(&u->record->arena, t->name, "sample_rate", "");
    return field ? add_piece(u, field, ".json", rate, strlen(rate), err) : dc_fail_memory(err);
}

static bool is_absorbed(unpacker *u, const char *name)
{
    const char *colon = strchr(name, ':');
    dc_buffer_clear(&u->field);
    dc_buffer_append(&u->field, name, colon ? (size_t)(colon - name) : 0);
    return colon && dc_map_get(&u->absorbed, dc_buffer_text(&u->field), NULL);
}

/* Each of several clips is a member of its own. */
static bool add_clips(unpacker *u, const dc_tensor *t, const dc_transcoding *options, dc_error *err)
{
    dc_footage footage;
    char extension[40];

    if (!dc_find_footage(&footage, u->record, t->name, options, u->recoder->limits, err))
        return false;
    for (size_t clip = 0; clip < footage.clips; clip++) {
        snprintf(extension, sizeof extension, "%zu.%s", clip, options->encoding.extension);
        if (!dc_encode_clip(u->recoder, options, &footage, clip, err) ||
            !add_made(u, t->name, footage.clips > 1 ? extension : options->encoding.extension, false, err))
            return false;
    }
    return dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err);
}

static bool add_field(unpacker *u, const dc_tensor *t, dc_error *err)
{
    const char *extension;
    dc_span stem = dc_span_of(t->name);
    bool is_gzip = dc_drop_suffix(&stem, dc_span_of("gz")) && stem.length, absorbs;

    dc_buffer_clear(&u->recoder->scratch->encoded);
    if (dc_record_kind_is(u->record, t->name, "bytes"))
        return add_bytes(u, t, err);
    const dc_recoding *o = u->recoder->options;
    if (o->to_video && dc_record_kind_is(u->record, t->name, "video"))
        return add_clips(u, t, &o->video, err);
    if (o->to_video && strcmp(t->name, "audio") == 0 && dc_record_kind_is(u->record, "video", "video"))
        return dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err); /* it is in the video */
    if (o->to_audio && dc_record_kind_is(u->record, t->name, "audio"))
        return add_clips(u, t, &o->audio, err);
    if (!encode_field(u, t, stem, &extension, &absorbs, err) ||
        !add_made(u, t->name, extension, is_gzip, err))
        return false;
    if (!absorbs)
        return add_sample_rate(u, t, err);
    return dc_map_put(&u->absorbed, t->name, 0) || dc_fail_memory(err);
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
    if (u->key.failed || given->failed)
        return dc_fail_memory(err);
    if (!dc_end_of_key(dc_buffer_text(given)))
        return dc_fail(err, DC_INVALID, "its key cannot name a sample in a shard");
    return true;
}

/* Masks follow the pictures, and the fields settle which of their attributes are still wanted. */
typedef enum { FIELDS, MASKS, ATTRIBUTES } turn;

static turn turn_of(const unpacker *u, const char *name)
{
    if (strchr(name, ':'))
        return ATTRIBUTES;
    bool is_mask = dc_record_get(u->record, name, "mask") || dc_recodes_as_mask(u->recoder->options, name);
    return is_mask ? MASKS : FIELDS;
}

static bool add_fields(unpacker *u, dc_error *err)
{
    if (!u->record->tensors.count)
        return dc_fail(err, DC_INVALID, "it has no fields");
    for (turn now = FIELDS; now <= ATTRIBUTES; now++) {
        for (size_t i = 0; i < u->record->tensors.count; i++) {
            const dc_tensor *t = &u->record->tensors.at[i];
            if (turn_of(u, t->name) != now || is_absorbed(u, t->name))
                continue;
            if (!add_field(u, t, err))
                return dc_context(err, "%s", t->name);
        }
    }
    return true;
}

bool dc_record_to_members(dc_record *record, dc_recoder *recoder, dc_buffer *pieces, dc_error *err)
{
    unpacker u = {.record = record, .recoder = recoder, .pieces = pieces};
    bool ok = find_key(&u, err) && add_fields(&u, err);

    dc_buffer_free(&u.key);
    dc_buffer_free(&u.field);
    free(u.pictures.at);
    dc_map_free(&u.absorbed);
    return ok;
}
