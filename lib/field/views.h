/* What is made of one decoded picture, or of every frame of one video: a list of views, each with its pixel
 * options and the sizes and random choices that they come to. */
#pragma once

#include "field/pixels.h"

typedef struct {
    dc_pixel_options options;
    dc_geometry geometry;
} dc_view;

typedef DC_VECTOR(dc_view) dc_views;
typedef DC_VECTOR(dc_converter *)
    dc_converters; /* one thread's; one for each view, so that each keeps its plan */

/* Where a picture goes: its number in a field, whose slots are given for each view. */
typedef struct {
    const dc_slots *slots;
    size_t number;
} dc_destination;

/* Replaces the list with the views that the options ask for. */
bool dc_views_set(dc_views *views, const dc_pixel_options *options, dc_error *err);
/* Settles each one's geometry, as dc_geometry_choose does. */
bool dc_views_plan(dc_views *views, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                   const dc_limits *limits, dc_error *err);
size_t dc_views_bytes(const dc_views *views); /* for one picture */
bool dc_views_need_alpha(const dc_views *views);

/* Adds a field for each view, as dc_add_pixels does. The slots are in the record's memory. */
const dc_slots *dc_views_add(const dc_views *views, dc_record *record, const char *field,
                             const dc_shape *leading, void *data, dc_error *err);
/* The part of a picture of this format that any view will read. */
bool dc_views_read(const dc_views *views, dc_converters *converters, const dc_format *format, dc_box *box,
                   dc_error *err);
bool dc_views_convert(const dc_views *views, dc_converters *converters, const dc_picture *picture,
                      dc_destination to, dc_error *err);
void dc_converters_free(dc_converters *converters);

/* For one picture of a view, outside any record. */
dc_slots dc_view_slots(const dc_view *view, void *data);
/* Converts a picture for one view. */
bool dc_view_convert(const dc_view *view, dc_converters *converters, const dc_picture *picture,
                     dc_target target, dc_error *err);
