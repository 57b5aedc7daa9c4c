/* Inside the pixel pipeline.
 *
 * One of three engines resamples the picture along its stored axes and hands over a row for each output
 * channel. The fixed-point one takes YUV, and 8-bit pictures whose result does not depend on the order of the
 * passes. The byte one takes ordinary pictures under the filters that overshoot. The float one takes the
 * rest. Those two follow Pillow's steps and roundings. The store then turns, pads, normalises and lays out.
 */
#pragma once

#include "base/arena.h"
#include "pixel/convert.h"
#include "pixel/kernels.h"
#include "pixel/taps.h"
#include "pixel/tone.h"

#define DC_MOST_Q14_TAPS 256 /* beyond this, the weights are too coarse to stay within a level of Pillow */
#define DC_OPAQUE (-1)       /* in place of a channel: alpha for a picture that has none */

typedef struct {
    const dc_taps *rows, *columns;
    int16_t *row_weights; /* Q14, `row_stride` for each output row */
    int row_stride;
    dc_row_filter filter;
    void (*run_filter)(int16_t *out, const int16_t *in, const dc_row_filter *filter); /* NULL for a copy */
} dc_fixed_pass;

typedef struct {
    dc_taps chroma_rows, chroma_columns;
    dc_fixed_pass luma, chroma;
    bool from_yuv;
    dc_yuv_fixed to_u8;
    dc_yuv_float to_float;
    int16_t *summed, *planar[4], *resized[4];
    void *out[4];
} dc_fixed_engine;

typedef struct {
    dc_row_filter filter;
    dc_fixed_pass down;
    /* A ring of source rows that have been filtered, each with all its channels. */
    uint8_t *held;
    int *held_numbers, held_count;
    ptrdiff_t width, stride; /* bytes of one channel in it, and of a row */
    uint8_t *planes, *out;
    ptrdiff_t plane_width;
} dc_byte_engine;

typedef struct {
    dc_row_filter filter;
    bool rows_first, rounds, rounds_between, weighs_alpha;
    int held_count;    /* source rows kept, since neighbouring outputs share them */
    int *held_numbers; /* which */
    size_t held_width;
    float *held, *loaded[4], *summed[4], *resized[4];
} dc_float_engine;

typedef struct {
    bool floats; /* the engine's rows are, rather than bytes */
    float top;   /* white, in those rows */
    float divisor, *mean, *gain;
    void *background[4], *opaque, *pixels;
    float *values;
    uint8_t *unturned, *turned; /* for a picture that is stored on its side */
    size_t unturned_stride, turned_stride;
} dc_store;

typedef struct dc_plan {
    dc_pixel_options options;
    dc_geometry geometry;
    dc_format format;
    const dc_kernels *kernels;
    dc_arena arena;
    bool failed; /* memory ran out */

    dc_box content;        /* of the output: what is not padding */
    dc_taps rows, columns; /* along the stored axes */
    bool bottom_up;        /* the columns of a picture on its side are the output's rows from last to first */
    int channels;          /* that the engine makes: gray or RGB, then any alpha that is kept */
    int order[4];          /* the engine's channel for each of the output's */
    bool blends, keeps_alpha, to_gray;

    /* HDR is resampled as it is coded, and mapped afterwards, when there are fewer pixels. */
    bool maps_tones, gray_after;
    dc_tone_mapper *tones;

    void (*run)(struct dc_plan *plan, const dc_picture *picture); /* an engine */
    dc_byte_engine bytes;
    dc_fixed_engine fixed;
    dc_float_engine wide;
    dc_store store;
    dc_target target;
} dc_plan;

/* Zeroed memory for `count` items and a row's slack, kept until the next plan. NULL sets plan->failed. */
void *dc_plan_row(dc_plan *plan, size_t count, size_t item_size);

bool dc_fixed_suits(const dc_plan *plan);
void dc_fixed_prepare(dc_plan *plan);
void dc_fixed_run(dc_plan *plan, const dc_picture *picture);
/* The Q14 weights for summing down the columns. */
void dc_fixed_weigh_rows(dc_plan *plan, dc_fixed_pass *pass, const dc_taps *rows);

bool dc_bytes_suit(const dc_plan *plan);
void dc_bytes_prepare(dc_plan *plan);
void dc_bytes_run(dc_plan *plan, const dc_picture *picture);

void dc_float_prepare(dc_plan *plan);
void dc_float_run(dc_plan *plan, const dc_picture *picture);

/* Once the engine has set `floats` and `top`. */
void dc_store_prepare(dc_plan *plan);
void dc_store_padding(dc_plan *plan);
/* Row y of the engine's output, with a padded row for each of its channels. */
void dc_store_row(dc_plan *plan, int y, void *const rows[4]);
/* The same from 8-bit pixels that are already in the output's order, for the hwc layout. */
void dc_store_pixels(dc_plan *plan, int y, const uint8_t *pixels);
void dc_store_finish(dc_plan *plan);

/* Channel c of the source's row y, from the first column that the taps read. */
static inline const uint8_t *dc_source_row(const dc_picture *picture, int c, int y, const dc_taps *columns)
{
    ptrdiff_t pixel = picture->format.step * (ptrdiff_t)dc_dtype_size(picture->format.type);
    return picture->data[c] + (y - picture->y) * picture->stride[c] + (columns->first - picture->x) * pixel;
}

static inline float dc_luma(float red, float green, float blue)
{
    return 0.299F * red + 0.587F * green + 0.114F * blue;
}
