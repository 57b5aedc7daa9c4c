/* A frame reduced to what comparing it with others needs, and the measures that it has by itself. */
#pragma once

#include "base/buffer.h"
#include "pixel/convert.h"
#include "shot/measures.h"

enum { DC_THUMB_WIDTH = 64, DC_THUMB_HEIGHT = 36 };

/* Upright, but transposed if it would be taller than wide. */
typedef struct {
    uint8_t cells[DC_THUMB_HEIGHT][DC_THUMB_WIDTH];
    dc_box inside;   /* the cells clear of any bars that have a twin on the other side */
    float contrast;  /* there */
    float detail;    /* the mean square of the steps between neighbours there */
    uint8_t tint[3]; /* RGB, of a flat picture alone */
} dc_thumbnail;

/* Some rows of the luma at full size, since shrinking would hide the motion of fine detail. */
typedef struct {
    dc_buffer codes;
    int width;
    float black, gain; /* level = (code - black) * gain */
} dc_luma_rows;

/* One thread's plans and planes. Zeroed to begin with. */
typedef struct {
    dc_converter *to_gray, *to_plane, *to_tint;
    dc_buffer gray, plane;
} dc_reducer;

/* Bars are scaled to `shown`, the upright size of the video's first frame. */
bool dc_reduce(dc_reducer *reducer, const dc_picture *picture, dc_size shown, dc_thumbnail *thumbnail,
               dc_luma_rows *rows, dc_measures *measures, dc_error *err);
void dc_reducer_free(dc_reducer *reducer);

/* The mean and the standard deviation of some cells. */
void dc_thumbnail_levels(const dc_thumbnail *thumbnail, dc_box box, float *mean, float *deviation);
/* The signs of the lowest frequencies inside the bars, against their median. */
uint64_t dc_thumbnail_hash(const dc_thumbnail *thumbnail);
