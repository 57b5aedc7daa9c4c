/* The pixel pipeline with augmentation. A picture is converted to 8-bit planes at the output's size, goes
 * through the operations while those are in the cache, and then gets its values and its layout. */
#pragma once

#include "augment/list.h"
#include "pixel/convert.h"

/* The choices beyond the geometry, for one picture or clip. */
typedef struct {
    dc_steps steps;
    dc_box erased;
    dc_rng noise;
} dc_draws;

/* Once dc_geometry_choose has been given the same framing. A mask gets only the steps that move pixels. */
bool dc_draws_choose(dc_draws *draws, const dc_pixel_options *options, const dc_geometry *geometry,
                     const dc_format *format, dc_framing *framing, dc_error *err);
/* Extends a map to the geometry's output, so that it ends after the steps. */
dc_affine dc_draws_affine(const dc_draws *draws, dc_size size, dc_affine before);

/* One thread's. Zeroed to begin with. */
typedef struct {
    dc_canvas canvas;
    dc_converter *finisher;
} dc_augmenter;

void dc_augmenter_free(dc_augmenter *augmenter);

/* The options that dc_augment will give its converter: the same, or those that it leaves in `room`. */
const dc_pixel_options *dc_augment_first_options(const dc_pixel_options *options, const dc_draws *draws,
                                                 dc_pixel_options *room);
/* As dc_convert, with the draws. */
bool dc_augment(dc_augmenter *augmenter, dc_converter *converter, const dc_pixel_options *options,
                const dc_geometry *geometry, const dc_draws *draws, const dc_picture *picture,
                dc_target target, dc_error *err);
