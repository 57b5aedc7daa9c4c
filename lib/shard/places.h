/* The file of places, which says where each sample of an index lies. decant(5) gives the format. It is read
 * by position, two short reads for a sample, so its length costs neither time nor memory. */
#pragma once

#include "archive/archive.h"
#include "input/index.h"

#define DC_MOST_FIELDS 10000 /* of a sample */

typedef struct {
    const char *field;
    dc_member_place place;
} dc_placed_member;

/* Zeroed to begin with. It may be filled again and again. */
typedef struct {
    int64_t number; /* among all of its shard's samples, listed or not */
    const char *key;
    DC_VECTOR(dc_placed_member) members;
    dc_buffer bytes; /* that the names point into, once it has been read */
} dc_sample_place;

void dc_sample_place_free(dc_sample_place *place);

/* Reading, from any thread */

/* Opens the index's file, unless that has been tried. Only a subset fails for lack of one that matches;
 * otherwise the index's state tells. */
bool dc_places_open(dc_index *index, dc_error *err);
/* Makes this the index's file, and takes it over. */
bool dc_places_adopt(dc_index *index, dc_source *source, dc_error *err);
/* The place of that one of the shard's listed samples. Its members lie within the shard's stated size. */
bool dc_places_read(const dc_listed_shard *shard, int64_t sample, dc_sample_place *place, dc_error *err);

/* Writing */

/* What the file says of one shard. Zeroed to begin with. */
typedef struct {
    int64_t samples, bytes;
    bool is_streamed;
    bool is_subset; /* some of its samples may be missing */
    dc_buffer entries, table;
} dc_shard_places;

bool dc_shard_places_add(dc_shard_places *places, const dc_sample_place *sample, dc_error *err);
void dc_shard_places_free(dc_shard_places *places);

/* Zeroed to begin with, but for the first two. The caller frees the last. */
typedef struct {
    bool (*put)(void *context, const void *bytes, size_t size, dc_error *err);
    void *context;
    int64_t size;
    dc_buffer directory;
} dc_places_writer;

bool dc_places_write_shard(dc_places_writer *writer, const dc_shard_places *places, dc_error *err);
bool dc_places_write_end(dc_places_writer *writer, dc_error *err);
