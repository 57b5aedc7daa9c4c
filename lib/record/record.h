/* A record in memory: named tensors and string metadata. decant(5) gives the format. */
#pragma once

#include <sys/uio.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/shape.h"

#define DC_FORMAT "decant/1"

typedef struct {
    const char *name;
    dc_dtype type;
    int rank;
    const int64_t *sides;
    size_t bytes;
    void *data; /* NULL if it has parts, or if a reader left it unread */
    /* A batch's tensor stays in its members' memory, and is gathered as it is written. */
    const struct iovec *parts;
    size_t part_count;
    bool lends_parts; /* all their arenas can */
} dc_tensor;

typedef struct {
    const char *name, *value;
} dc_metadata;

/* A zeroed record is empty. It owns its names and, unless the caller points a tensor elsewhere, its data. */
typedef struct dc_record {
    DC_VECTOR(dc_tensor) tensors;
    DC_VECTOR(dc_metadata) metadata;
    dc_map tensor_names, metadata_names;
    dc_arena arena;
    dc_buffer header; /* with its length in front; made by dc_record_seal */
    bool failed;      /* memory ran out while it was built, which sealing reports */
    /* While the copies of an input are made, they hang from the first. They hold only what is their own. */
    struct dc_record *next_copy;
} dc_record;

void dc_record_reset(dc_record *record); /* empties it and keeps the memory */
void dc_record_free(dc_record *record);

/* Things are named by a field and an attribute of it, `FIELD:attribute`, or by the field alone if `attribute`
 * is NULL. Adding a name again replaces what it named. A dc_tensor pointer lasts until another is added. */

/* A tensor without data yet; NULL if memory ran out. */
dc_tensor *dc_record_declare(dc_record *record, const char *field, const char *attribute, dc_dtype type,
                             const dc_shape *shape);
/* A tensor, and its memory: a copy of `data`, or unset if that is NULL. NULL if memory ran out. */
void *dc_record_add(dc_record *record, const char *field, const char *attribute, dc_dtype type,
                    const dc_shape *shape, const void *data);
/* A field of the kind "text", "json" or "bytes". */
void dc_record_add_bytes(dc_record *record, const char *field, const char *kind, const void *data,
                         size_t size);
void dc_record_set(dc_record *record, const char *field, const char *attribute, const char *value);
void dc_record_set_unsigned(dc_record *record, const char *field, const char *attribute, uint64_t value);
/* Sets "key" or "source" from a name as the file system has it. */
void dc_record_set_name(dc_record *record, const char *which, const char *name);
/* Sets "format", "key" and "source". */
void dc_record_identify(dc_record *record, const char *key, const char *source);

/* Each is NULL if there is no such thing. */
dc_tensor *dc_record_tensor(const dc_record *record, const char *field, const char *attribute);
const char *dc_record_get(const dc_record *record, const char *field, const char *attribute);

const char *dc_record_kind(const dc_record *record, const char *field); /* "array" unless it says otherwise */
bool dc_record_kind_is(const dc_record *record, const char *field, const char *kind);
/* The key as the file system had it. */
void dc_record_put_key(const dc_record *record, dc_buffer *out);
size_t dc_record_bytes(const dc_record *record); /* of data */
dc_shape dc_tensor_shape(const dc_tensor *tensor);

/* Keeps the tensors and metadata for which `wanted` is true. */
void dc_record_filter(dc_record *record,
                      bool (*wanted)(const char *name, bool is_tensor, const void *context),
                      const void *context);
/* Takes back what was added since the record had so many of each. */
void dc_record_truncate(dc_record *record, size_t tensors, size_t metadata);
/* Gives each tensor that has parts a copy of them in one piece. */
bool dc_record_flatten(dc_record *record, dc_error *err);
/* Gives a copy the first record's names, in that order, and the first's values where it has none itself. */
void dc_record_inherit(dc_record *copy, const dc_record *first);
