/* The sizes and the random choices for one picture or clip, settled before any pixel is touched. */
#pragma once

#include "base/limits.h"
#include "base/rng.h"
#include "pixel/affine.h"
#include "pixel/options.h"
#include "pixel/picture.h"

/* All upright. Having no padding, geometries can be compared as bytes. */
typedef struct {
    dc_box source; /* the part of the picture that is resized; all of it if this has no width */
    dc_size resized;
    dc_size padded; /* with the resized picture in its centre */
    dc_box crop;    /* in that */
    dc_size output; /* the crop's size, unless it is resized again */
    int flip;
    int channels;
} dc_geometry;

#define DC_MOST_FRAMED 8

/* What the pictures, masks and videos of one sample share: the rng, and the box and flip that the first of
 * them chose. Zeroed to begin with, but for the rng. Masks must come after the pictures. */
typedef struct dc_framing {
    dc_rng rng;
    int count;
    dc_size boxed;           /* the first picture that a box was cut from */
    dc_size drawn_for;       /* the first output, whose shifts and erased box the others follow */
    struct dc_framing *each; /* zeroed, for each of several views and copies; NULL if one picture is alone */
    struct dc_framed {
        dc_size shown;
        bool on_its_side; /* as stored */
        dc_geometry geometry;
    } pictures[DC_MOST_FRAMED], still; /* the first of each size, and the first that is no video */
} dc_framing;

/* `aspect` is a stored pixel's width over its height, if known. */
bool dc_geometry_choose(dc_geometry *geometry, const dc_pixel_options *options, const dc_format *format,
                        dc_ratio aspect, dc_framing *framing, const dc_limits *limits, dc_error *err);

dc_box dc_geometry_source(const dc_geometry *geometry, const dc_format *format); /* never empty */
size_t dc_geometry_bytes(const dc_geometry *geometry, dc_dtype type);            /* of one output picture */
/* Whether the crop is taken from the picture as it is, neither resized nor padded. */
bool dc_geometry_crops_source(const dc_geometry *geometry, const dc_format *format);

/* How many source pixels go to one of the output's, along the axis where that is fewer. */
double dc_geometry_reduction(const dc_geometry *geometry, const dc_format *format);
/* From the upright source to the output. */
dc_affine dc_geometry_affine(const dc_geometry *geometry, const dc_format *format);

dc_box dc_place_randomly(dc_rng *rng, dc_size within, int width, int height);
void dc_scale_box(dc_box *box, dc_size to, dc_size from);
bool dc_is_same_aspect(dc_size a, dc_size b); /* but for the rounding of the smaller one's sides */
