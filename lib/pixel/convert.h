/* The pixel pipeline: from a decoder's picture to its place in a record, a row at a time, in one pass. */
#pragma once

#include "pixel/geometry.h"

/* One thread's plan and rows. It plans again only when the options, geometry or format change. */
typedef struct dc_converter dc_converter;

typedef struct {
    void *data;
    size_t channel_bytes; /* from one channel's plane to the next, in the layouts that have planes */
} dc_target;

dc_converter *dc_converter_new(void);
void dc_converter_free(dc_converter *converter);

bool dc_convert(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                const dc_picture *picture, dc_target target, dc_error *err);
/* The last steps alone, from 8-bit planes in RGB order that have the output's size and channels. */
bool dc_convert_planes(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                       uint8_t *const planes[4], dc_target target, dc_error *err);

/* The part of a picture of this format that dc_convert will read, in its samples as stored. */
bool dc_converter_reads(dc_converter *converter, const dc_pixel_options *options, const dc_geometry *geometry,
                        const dc_format *format, dc_box *box, dc_error *err);
