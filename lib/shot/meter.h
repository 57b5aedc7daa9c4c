/* Measures a run of consecutive frames. A video may be divided among several meters, whose runs are then
 * joined, with the same result as from one. */
#pragma once

#include "shot/thumbnail.h"

typedef struct dc_meter dc_meter;

/* `shown` is the upright size of the video's first frame. */
dc_meter *dc_meter_new(dc_size shown, dc_error *err);
void dc_meter_free(dc_meter *meter);

bool dc_meter_put(dc_meter *meter, const dc_picture *picture, dc_measures *measures, dc_error *err);

/* Completes the measures of the run of `after`, which begin at `measures`, from the frames that `before` saw
 * last, of which there must be DC_LOOK_BACK. One thread may join a meter to the one before it while another
 * joins it to the one after. */
void dc_meter_join(dc_meter *before, const dc_meter *after, dc_measures *measures);
