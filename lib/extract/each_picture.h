/* A job for each picture of a record that has been read. */
#pragma once

#include "field/pictures.h"
#include "run/run.h"

typedef struct dc_picture_job dc_picture_job;

typedef bool dc_picture_work(dc_job *job, const dc_picture_job *picture, dc_scratch *scratch, dc_error *err);

struct dc_picture_job {
    dc_task *task;
    dc_picture_work *work;
    dc_item_kind on_failure;
    const dc_pictures *pictures; /* these and the naming are in the record's memory */
    size_t number;
    dc_naming naming; /* with the key of the record, or of its member */
    const void *context;
};

/* Lists the record's pictures in its own memory. */
bool dc_item_pictures(dc_item *item, int array_layout, dc_pictures **fields, size_t *count, dc_error *err);
/* The key of the member that has this picture, in the record's memory. */
const char *dc_item_picture_key(dc_item *item, const dc_pictures *pictures, size_t number, dc_error *err);

/* Spawns `model` for each picture of the field. The item must then be emitted, if only as spent. */
bool dc_spawn_pictures(dc_job *job, dc_item *item, dc_picture_job model, dc_error *err);

/* Converts a picture with no random choices and nothing but its size and type changed, into scratch->pixels.
 */
bool dc_picture_to_raster(dc_scratch *scratch, const dc_picture *picture, const dc_pixel_options *options,
                          const dc_limits *limits, dc_raster *raster, dc_error *err);
