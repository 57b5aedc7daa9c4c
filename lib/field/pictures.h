/* The pictures that a record already holds. */
#pragma once

#include "field/pixels.h"

#define DC_OVERSHOOT 0.25 /* that a sharp filter may leave in floats */

typedef struct {
    const char *field;
    dc_format format;
    dc_slots slots;
    bool is_mask;
    bool bgr, bare;   /* bare: there is no channel axis */
    dc_shape leading; /* the axes ahead of a picture's: any of a batch, then any of time */
    int time_axes;
    size_t count, each_member; /* pictures in all, and in each member of a batch */
} dc_pictures;

typedef DC_VECTOR(dc_pictures) dc_picture_fields;

/* Lists the image and video fields. In a record with none, such as a user's own file, arrays of two or more
 * axes are taken for pictures in `array_layout`. Finding nothing is an error. The list points into the
 * record's memory. */
bool dc_find_pictures(const dc_record *record, int array_layout, const dc_limits *limits,
                      dc_picture_fields *found, dc_error *err);
dc_picture dc_picture_at(const dc_pictures *pictures, size_t number);
/* A picture's place on the first axis, which has the keys if it is a batch's. */
size_t dc_batch_member(const dc_pictures *pictures, size_t number);

/* The least and greatest of its values, with NaN making both NaN. */
void dc_pictures_range(const dc_pictures *pictures, double *least, double *most);
/* Floats can become integers only if they run from 0 to 1. */
bool dc_pictures_check_range(const dc_pictures *pictures, dc_error *err);
