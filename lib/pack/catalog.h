/* What is to be packed: the name of every member and where its bytes lie, and the samples that they make. */
#pragma once

#include "archive/archive.h"
#include "base/rng.h"
#include "input/inputs.h"

typedef enum {
    DC_IN_FILE,  /* all of its input */
    DC_IN_INPUT, /* a part of its input, a plain tar */
    DC_IN_SPOOL,
    DC_ENCODED, /* in the spool, and the pixel options have been applied */
    DC_LOST,    /* it could not be read, which has been reported and costs its sample */
} dc_whereabouts;

typedef struct {
    const char *name;
    const dc_input *input;
    int64_t offset;
    size_t size;     /* unknown for a file until it is opened */
    size_t next;     /* the next member of its sample, or 0 */
    uint32_t origin; /* the number of the folder, archive or record that it came from */
    dc_whereabouts where;
} dc_entry;

typedef struct {
    const char *key;
    size_t first, last; /* entries */
    int64_t label;
    bool labelled, dropped;
} dc_pack_sample;

/* Takes what is wrong with a part of the inputs. `input` may be NULL, for a warning about them all. */
typedef void dc_problem_handler(void *context, const dc_input *input, bool is_warning, const dc_error *err);

/* Zeroed to begin with, but for the first four. */
typedef struct {
    const dc_inputs *inputs; /* which must be watched, since members are read long after they are listed */
    dc_problem_handler *on_problem;
    void *context;
    bool ungrouped; /* each member is a sample, and needs no extension */

    DC_VECTOR(dc_entry) entries;
    DC_VECTOR(dc_pack_sample) samples;
    DC_VECTOR(const char *) folders; /* at the top of an input, even if they hold nothing; some may repeat */
    uint32_t origin;                 /* of the entries to come; the caller counts it up */
    dc_arena names;
    dc_buffer text;
    size_t bare_count; /* files left out for having no extension */
    const char *first_bare;

    dc_source spool; /* an unlinked file, for bytes that cannot be read again where they came from */
    bool spool_failed;
} dc_catalog;

void dc_catalog_free(dc_catalog *catalog);

/* A path as a member's name: without empty and "." parts, or anything up to a "..". */
void dc_put_member_name(dc_buffer *out, const char *path);

bool dc_catalog_add_folder(dc_catalog *catalog, const char *path, dc_error *err);
/* These leave out whatever a reader of shards would. */
bool dc_catalog_add_file(dc_catalog *catalog, const dc_input *input, const char *name, dc_error *err);
bool dc_catalog_add_encoded(dc_catalog *catalog, const dc_input *input, const char *name, const void *bytes,
                            size_t size, dc_error *err);
bool dc_catalog_add_member(dc_catalog *catalog, const dc_input *input, dc_archive *archive,
                           const dc_member *member, dc_error *err);

/* Makes the samples, in the order of their first members, and complains of names that occur twice. */
bool dc_catalog_group(dc_catalog *catalog, dc_error *err);
/* Removes the dropped samples, shuffles the rest if there is a `rng`, and keeps one part of them. */
void dc_catalog_arrange(dc_catalog *catalog, dc_rng *rng, dc_part part);

/* A sample's members: for (e = dc_first_entry(c, sample); e; e = dc_next_entry(c, e)) */
static inline const dc_entry *dc_first_entry(const dc_catalog *catalog, const dc_pack_sample *sample)
{
    return &catalog->entries.at[sample->first];
}

static inline const dc_entry *dc_next_entry(const dc_catalog *catalog, const dc_entry *entry)
{
    return entry->next ? &catalog->entries.at[entry->next] : NULL;
}

/* Reads entries' bytes for one thread, with at most one file open. Zeroed to begin with. */
typedef struct {
    const dc_input *input; /* that is open in `own` */
    dc_source own, *source;
    int64_t offset; /* of the bytes to come */
} dc_entry_reader;

bool dc_entry_open(dc_entry_reader *reader, dc_catalog *catalog, const dc_entry *entry, size_t *size,
                   dc_error *err);
bool dc_entry_read(dc_entry_reader *reader, void *into, size_t size, dc_error *err);
void dc_entry_reader_close(dc_entry_reader *reader);
