/* What is made of one decoded picture, or of every frame of one video: a list of views. It has one for each
 * member of each --view, or one alone without any; and then all those again for each further copy. */
#pragma once

#include "field/pixels.h"

typedef DC_VECTOR(dc_view) dc_views;

#define DC_KEPT_PLANS 32

/* One thread's. Zeroed to begin with. */
typedef struct {
    dc_converter *at[DC_KEPT_PLANS]; /* one for each view, so that each keeps its plan */
    dc_augmenter augmenter;
} dc_converters;

/* Where a picture goes: its number in a field, whose slots are given for each view. */
typedef struct {
    const dc_slots *slots;
    size_t number;
    int only_copy; /* counted from 1; 0 for every copy */
} dc_destination;

/* Lets a framing serve several pictures that go through these views. Its memory comes from the arena. */
bool dc_views_share_framing(dc_framing *framing, const dc_pixel_options *options, int copies, dc_arena *arena,
                            dc_error *err);
/* Replaces the list with the views that the options ask for. Their own options may then be adjusted. */
bool dc_views_set(dc_views *views, const dc_pixel_options *options, int copies, dc_error *err);
/* Settles each one's geometry and draws. The arguments are those of dc_geometry_choose. */
bool dc_views_plan(dc_views *views, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                   const dc_limits *limits, dc_error *err);
size_t dc_views_bytes(const dc_views *views); /* for one picture */
bool dc_views_need_alpha(const dc_views *views);

/* Adds a field for each view, as dc_add_pixels does, to the record and to its copies. The slots are in the
 * record's memory. */
const dc_slots *dc_views_add(const dc_views *views, dc_record *record, const char *field,
                             const dc_shape *time, void *data, dc_error *err);
/* The same for a batch. The list has the views of its first member, and the others' follow those. */
const dc_slots *dc_views_add_batch(const dc_views *views, dc_record *record, const char *field,
                                   const dc_field_axes *axes, void *data, dc_error *err);
/* The name of a view's field, in the record's memory. NULL if that ran out. */
const char *dc_view_field(const dc_view *view, dc_record *record, const char *field);
/* Where views have names, moves the field's attributes to each that lacks them, and drops the field. */
void dc_views_take_attributes(const dc_views *views, dc_record *record, const char *field, int batch_axes);

/* The part of a picture of this format that any view will read. */
bool dc_views_read(const dc_views *views, dc_converters *converters, const dc_format *format, dc_box *box,
                   dc_error *err);
bool dc_views_convert(const dc_views *views, dc_converters *converters, const dc_picture *picture,
                      dc_destination to, dc_error *err);
void dc_converters_free(dc_converters *converters);

/* For one view alone, outside any record */

bool dc_view_plan(dc_view *view, const dc_format *format, dc_ratio aspect, dc_framing *framing,
                  const dc_limits *limits, dc_error *err);
dc_slots dc_view_slots(const dc_view *view, void *data);
bool dc_view_convert(const dc_view *view, dc_converters *converters, const dc_picture *picture,
                     dc_target target, dc_error *err);
