/* What the user asked of the pixels. decant(7) describes each step. */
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
enum { DC_IMAGENET_EVAL, DC_IMAGENET_TRAIN };

extern const char *const dc_color_names[];
extern const char *const dc_filter_names[];
extern const char *const dc_layout_names[];
extern const char *const dc_matrix_names[]; /* in dc_matrix's order */
extern const char *const dc_pixel_type_names[];
extern const char *const dc_preset_names[];
extern const char *const dc_range_names[];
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

/* Zero is the default throughout. */
typedef struct {
    bool no_orient, square_pixels, no_tonemap, srgb, deinterlace;
    int matrix, range; /* that overrule a video's tags: the place among the names, from 1 */
    dc_box box; /* of the upright picture, cut before anything else; none if it has no width */
    bool has_color, has_layout; /* they were asked for, so a transform changes them */
    int color;
    bool has_background;
    uint8_t background[3];

    /* At most one of these three is set. */
    dc_size size;
    int short_side, long_side;

    int64_t multiple, min_pixels;
    dc_ratio max_pixels;
    int filter;

    dc_size pad, crop_size;
    int crop, crop_round, flip;

    bool has_type;
    dc_dtype type;
    float scale;
    dc_per_channel mean, std;
    dc_locator mean_file;
    float *mean_picture; /* from that file; whoever loads it frees it */
    dc_shape mean_shape;

    int layout;
    bool fast;
    bool is_mask, is_video; /* a mask must have the aspect of a still picture beside it, if there is one */
} dc_pixel_options;

/* X,Y,W,H, or the same as a JSON array or with blanks. */
bool dc_parse_box(const char *text, dc_box *box);
void dc_pixel_preset(dc_pixel_options *options, int preset);
/* Settles what the options imply, the type above all, and rejects those that disagree. */
bool dc_pixel_options_finish(dc_pixel_options *options, dc_error *err);
bool dc_pixel_options_are_given(const dc_pixel_options *options); /* before they are finished */
bool dc_pixel_options_are_random(const dc_pixel_options *options);
/* Whether they need more than moving and resampling each plane by itself. */
bool dc_pixel_options_touch_colours(const dc_pixel_options *options);
bool dc_pixel_options_resize(const dc_pixel_options *options);
/* Whether --mean and --std suit pictures of this many channels. */
bool dc_pixel_options_fit(const dc_pixel_options *options, int channels, dc_error *err);
/* The channels that --color gives, or 0 if that depends on the picture. */
int dc_color_channels(int color);
