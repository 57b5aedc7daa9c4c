/* A field of pixels in a record: its shape, its attributes, and where each picture goes. */
#pragma once

#include "augment/augment.h"
#include "record/record.h"

/* The pictures of a field, counted through its leading axes. */
typedef struct {
    uint8_t *data;
    size_t plane_bytes, channels;
    size_t frames; /* in the last leading axis, which the cthw layout moves behind the channels */
    int layout;
} dc_slots;

/* What is made of a picture, or of every frame of a video: pixel options, and what they come to. */
typedef struct {
    dc_pixel_options options;
    dc_geometry geometry;
    dc_draws draws;
    dc_affine affine; /* from the upright source */
    int member;       /* of a stack */
    int copy;
} dc_view;

/* The axes that stand ahead of a picture's, but for that of a stack of views, which comes between them. */
typedef struct {
    dc_shape batch;
    dc_shape time;     /* none for an image, [T] for frames, [N,T] for clips */
    size_t views_each; /* from the views of one member of the batch to those of the next */
} dc_field_axes;

/* Adds one field for a view, or for the stack that it starts, with their attributes. `slots` is laid out as
 * the views are. The memory is left unset, or with `data` is the caller's. */
bool dc_add_pixels(dc_record *record, const char *field, const dc_field_axes *axes, const dc_view *views,
                   void *data, dc_slots *slots, dc_error *err);
dc_target dc_slot(const dc_slots *slots, size_t picture);

/* Reads --mean-file, if it was given. */
bool dc_load_mean_picture(dc_pixel_options *options, const dc_limits *limits, dc_error *err);
