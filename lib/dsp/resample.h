/* Changing the rate of audio, with a windowed sinc filter of libswresample's design. That library takes twice
 * as long over it, and cannot start at any sample one likes.
 *
 * Sample 0 of both rates is at the same time. An output depends on its own place alone, so a window equals
 * that slice of the whole. */
#pragma once

#include "base/buffer.h"
#include "base/ratio.h"

/* It can serve one audio after another. Zeroed to begin with. */
typedef struct {
    dc_ratio step;    /* num rows in make den rows out */
    int before, taps; /* an output reads `taps` rows, of which so many come before its own */
    int phases;       /* fewer than step.den if weights are interpolated */
    DC_VECTOR(float) weights, channel;
} dc_resampler;

bool dc_resampler_set(dc_resampler *resampler, int in_rate, int out_rate, dc_error *err);
/* The rows that `count` outputs from `first` read. */
void dc_resampler_reads(const dc_resampler *resampler, int64_t first, int64_t count, int64_t *from,
                        int64_t *until);
/* Makes those outputs from those rows. */
bool dc_resample(dc_resampler *resampler, const float *in, int channels, int64_t first, int64_t count,
                 float *out, dc_error *err);
void dc_resampler_free(dc_resampler *resampler);

/* The kernel: four runs of samples, each weighed and summed. `taps` is a multiple of 8. */
typedef void dc_weigh_four(float sums[4], const float *const runs[4], const float *weights, int taps);
dc_weigh_four dc_weigh_four_portable, dc_weigh_four_avx2;
