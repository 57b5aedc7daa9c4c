/* What the user asked of the pixels. decant-pixels(7) describes each step. */
#pragma once

#include "base/locator.h"
#include "base/ratio.h"
#include "base/shape.h"
#include "pixel/picture.h"

enum { DC_COLOR_RGB, DC_COLOR_BGR, DC_COLOR_GRAY, DC_COLOR_RGBA, DC_COLOR_KEEP };
enum { DC_BILINEAR, DC_BICUBIC, DC_LANCZOS, DC_NEAREST, DC_CV_LINEAR, DC_CV_CUBIC };
enum { DC_HWC, DC_CHW, DC_CTHW };
enum { DC_NO_CROP, DC_CENTRE_CROP, DC_RANDOM_CROP, DC_RANDOM_RESIZED_CROP };
enum { DC_ROUND_DOWN, DC_ROUND_EVEN };
enum { DC_NO_FLIP, DC_FLIP, DC_RANDOM_FLIP };
enum { DC_RANGE_LIMITED = 1, DC_RANGE_FULL };
enum { DC_ERASE_ZERO, DC_ERASE_NOISE };

#define DC_MOST_STEPS 64 /* of augmentation, for one picture */

extern const char *const dc_color_names[];
extern const char *const dc_filter_names[];
extern const char *const dc_layout_names[];
extern const char *const dc_matrix_names[]; /* in dc_matrix's order */
extern const char *const dc_pixel_type_names[];
extern const char *const dc_range_names[];
extern const char *const dc_erase_fill_names[];
extern const char *const dc_rounding_names[];

typedef struct {
    int width, height;
} dc_size;

/* One value for all channels, or one for each. */
typedef struct {
    int count;
    float values[32];
    bool from_preset;
} dc_per_channel;

typedef struct {
    double least, most;
} dc_interval;

/* What --augment was given; see augment/list.h. */
typedef struct {
    const struct dc_augment_entry *entries;
    int count, most_steps;
    bool is_random, warps;
} dc_augmentation;

/* Zero is the default throughout. */
typedef struct dc_pixel_options {
    bool no_orient, square_pixels, no_tonemap, srgb, deinterlace;
    int matrix, range; /* that overrule a video's tags: the place among the names, from 1 */
    dc_box box;        /* of the upright picture, cut before anything else; none if it has no width */
    bool has_color, has_layout; /* they were asked for, so a transform changes them */
    int color;
    bool has_background;
    uint8_t background[3];

    /* At most one of these four is set. */
    dc_size size, cover;
    int short_side, long_side;

    int short_spread; /* by which the shorter side may be drawn larger */
    int max_long;
    int64_t multiple, min_pixels;
    dc_ratio max_pixels;
    int filter;

    dc_size pad, crop_size;
    int crop, crop_round, flip;
    dc_interval crop_area, crop_ratio;

    dc_augmentation common_augment, augment; /* the first is of all the views, and runs first */
    uint8_t fill[3];
    int mask_fill;

    bool has_type;
    dc_dtype type;
    float scale;
    dc_per_channel mean, std;
    dc_locator mean_file;
    float *mean_picture; /* from that file; whoever loads it frees it */
    dc_shape mean_shape;

    double erase_chance;
    int erase_fill;

    int layout;
    bool is_bare; /* one channel, with no axis for it */
    bool affine, fast;
    bool is_mask, is_video; /* a mask must have the aspect of a still picture beside it, if there is one */

    /* With views, the rest of these options are only what each view started from. */
    DC_VECTOR(struct dc_pixel_options) views;
    size_t open_views; /* the last so many take the options that follow */
    const char *name;  /* of a view */
    int stack;         /* how many of that view are stacked, if they are */
} dc_pixel_options;

/* The options that make pixels: those of each view, or with no views these themselves. */
static inline size_t dc_view_count(const dc_pixel_options *options)
{
    return options->views.count ? options->views.count : 1;
}

static inline const dc_pixel_options *dc_view_options(const dc_pixel_options *options, size_t number)
{
    return options->views.count ? &options->views.at[number] : options;
}

/* X,Y,W,H, or the same as a JSON array or with blanks. */
bool dc_parse_box(const char *text, dc_box *box);
/* Settles what the options imply, the type above all, and rejects those that disagree. */
bool dc_pixel_options_finish(dc_pixel_options *options, dc_error *err);
bool dc_pixel_options_are_given(const dc_pixel_options *options); /* before they are finished */
bool dc_pixel_options_are_random(const dc_pixel_options *options);
/* Whether they need more than moving and resampling each plane by itself. */
bool dc_pixel_options_touch_colours(const dc_pixel_options *options);
bool dc_pixel_options_keep_color(const dc_pixel_options *options); /* in every view */
/* Refuses those whose results only a record can hold. */
bool dc_pixel_options_suit_files(const dc_pixel_options *options, dc_error *err);
/* These two are of one view. */
bool dc_pixel_options_resize(const dc_pixel_options *options);
bool dc_pixel_options_augment(const dc_pixel_options *options);
/* Takes away the options that normalise. */
void dc_keep_values(dc_pixel_options *options);
/* Whether --mean and --std suit pictures of this many channels. */
bool dc_pixel_options_fit(const dc_pixel_options *options, int channels, dc_error *err);
/* The channels that --color gives, or 0 if that depends on the picture. */
int dc_color_channels(int color);
