/* The decoders, plans and buffers that are kept from one job to the next. Zeroed to begin with. */
#pragma once

#include "dsp/resample.h"
#include "field/image.h"
#include "image/encode.h"
#include "video/frame.h"

typedef struct dc_scratch {
    struct dc_scratch *next_idle;
    dc_image_reader reader;
    dc_converters converters, chroma_converters;
    dc_unpacker unpacker;
    dc_resampler resampler;
    dc_encoder encoder;
    dc_buffer stored, inflated, handled; /* a member's bytes, at each step of unwrapping */
    dc_buffer pixels, floats, text, encoded;
} dc_scratch;

void dc_scratch_free(dc_scratch *scratch); /* and those idle behind it */

/* Converts a picture for one view, into scratch->pixels. */
bool dc_scratch_raster(dc_scratch *scratch, const dc_view *view, const dc_picture *picture, dc_raster *raster,
                       dc_error *err);
