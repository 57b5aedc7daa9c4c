/* From the frames' measures to shots and their scores. */
#pragma once

#include "pixel/options.h"
#include "select/timeline.h"
#include "shot/measures.h"

typedef struct {
    bool whole;
    dc_ratio threshold, min, max; /* the last may be not given */
} dc_shot_options;

/* Consecutive frames of a video, measured. */
typedef struct {
    const dc_timeline *timeline;
    dc_size shown;
    int64_t first, count;
    const dc_measures *measures;
} dc_footage;

typedef struct {
    int64_t first, end;   /* frames, in the video */
    dc_ratio start, stop; /* whole microseconds, between which just those frames start */
    double brightness, motion, sharpness, black, frozen;
    dc_box box;
    uint64_t hash;
} dc_shot;

typedef DC_VECTOR(dc_shot) dc_shots;

/* Adds the shots, which tile the footage. */
bool dc_find_shots(const dc_footage *footage, const dc_shot_options *options, dc_shots *shots, dc_error *err);
