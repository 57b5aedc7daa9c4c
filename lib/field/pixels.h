/* A field of pixels in a record: its shape, its attributes, and where each picture goes. */
#pragma once

#include "pixel/convert.h"
#include "record/record.h"

/* The pictures of a field, counted through its leading axes. */
typedef struct {
    uint8_t *data;
    size_t plane_bytes, channels;
    size_t frames; /* in the last leading axis, which the cthw layout moves behind the channels */
    int layout;
} dc_slots;

/* `leading` is the axes ahead of a picture's: none for an image, [T] for frames, [N,T] for clips. The memory
 * is left unset, or with `data` is the caller's. */
bool dc_add_pixels(dc_record *record, const char *field, const dc_shape *leading,
                   const dc_pixel_options *options, const dc_geometry *geometry, void *data, dc_slots *slots,
                   dc_error *err);
/* Sets the kind and the layout, as dc_add_pixels does when all its leading axes are of time. */
void dc_name_pixels(dc_record *record, const char *field, int time_axes, int layout);
dc_target dc_slot(const dc_slots *slots, size_t picture);

/* Reads --mean-file, if it was given. */
bool dc_load_mean_picture(dc_pixel_options *options, const dc_limits *limits, dc_error *err);
