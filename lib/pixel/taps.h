/* Resampling along one axis, as a table: each output is a weighted sum of a run of source samples.
 * Cropping, mirroring and chroma upsampling are all changes to this table, so none costs a further pass. */
#pragma once

#include "base/buffer.h"
#include "base/size.h"

typedef struct {
    int start, length;
} dc_tap_run;

/* A zeroed value is empty; making a table again reuses its memory. */
typedef struct {
    int count;      /* of outputs */
    int stride;     /* weights kept for each */
    int longest;    /* run */
    int first, end; /* the source samples that are read at all */
    DC_VECTOR(dc_tap_run) runs;
    DC_VECTOR(float) weights;
} dc_taps;

/* The source from `origin` for `length` samples is resized to `resized` outputs, of which `count` are wanted,
 * from `skip` on. A filter reads nothing outside the samples that this stretch touches. */
typedef struct {
    double origin, length;
    int resized, skip, count;
} dc_axis;

bool dc_taps_make(dc_taps *taps, int filter, const dc_axis *axis);
/* For a source of `size` samples that is stored back to front. */
void dc_taps_mirror(dc_taps *taps, int size);
/* Puts the outputs in the opposite order. */
void dc_taps_reverse(dc_taps *taps);
/* The same outputs from a plane of `size` samples that is 2^shift times coarser, as if it had first been
 * interpolated linearly. Chroma is taken to lie midway between its luma samples, as FFmpeg takes it. */
bool dc_taps_for_chroma(dc_taps *taps, const dc_taps *luma, int shift, int size);
/* Whether output i is just sample first + i. */
bool dc_taps_copy(const dc_taps *taps);
/* Whether, in each group of four outputs, the starts lie within so many samples. */
bool dc_taps_lie_within(const dc_taps *taps, int spread);
void dc_taps_free(dc_taps *taps);

static inline float *dc_taps_weights(const dc_taps *taps, int output)
{
    return taps->weights.at + (size_t)output * (size_t)taps->stride;
}

/* Counted from the first sample that is read. The outputs past the last repeat it. */
static inline int dc_taps_start(const dc_taps *taps, int output)
{
    return taps->runs.at[DC_MIN(output, taps->count - 1)].start - taps->first;
}

/* The lowest in the output's group of four. */
static inline int dc_taps_group_start(const dc_taps *taps, int output)
{
    int first = output / 4 * 4, lowest = dc_taps_start(taps, first);
    for (int i = 1; i < 4; i++)
        lowest = DC_MIN(lowest, dc_taps_start(taps, first + i));
    return lowest;
}
