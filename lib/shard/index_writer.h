/* Writes an index and its file of places. Neither is touched if it is right already, and an index never
 * stands beside places that are not its own. */
#pragma once

#include "input/part.h"
#include "io/update.h"
#include "shard/places.h"

/* Zeroed to begin with, but for the first. It must not move. */
typedef struct {
    const char *path; /* of the index; borrowed */
    dc_buffer places_path, rows;
    dc_update file;
    dc_places_writer places;
    bool is_subset;
} dc_index_writer;

/* `url` is the shard's name as the index gives it. Failures name their file. */
bool dc_index_writer_add(dc_index_writer *writer, const char *url, const dc_shard_places *places,
                         dc_error *err);
bool dc_index_writer_finish(dc_index_writer *writer, dc_part part, const char *const *classes,
                            size_t class_count, dc_error *err);
void dc_index_writer_close(dc_index_writer *writer);
