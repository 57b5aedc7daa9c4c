/* Where shots change: a pure function of the frames' measures. */
#pragma once

#include "base/buffer.h"
#include "shot/measures.h"

/* Frames are counted from the first that was measured. */
typedef struct {
    int64_t frame;       /* the first of the new shot */
    int64_t from, until; /* the frames that belong to both shots; none at a hard cut */
    float strength;      /* the threshold at which it would be lost */
} dc_boundary;

typedef DC_VECTOR(dc_boundary) dc_boundaries;

void dc_sort_by_frame(dc_boundaries *list);
void dc_sort_by_strength(dc_boundaries *list); /* the strongest first */

/* Adds them in order. `rate` is in frames a second. */
bool dc_detect(const dc_measures *measures, int64_t count, double rate, float threshold,
               dc_boundaries *boundaries, dc_error *err);

/* Whether a frame repeats the one before, but for coding noise. */
bool dc_is_frozen(const dc_measures *measures, int64_t count, int64_t frame);
