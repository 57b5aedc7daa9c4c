/* From a TIFF's samples, as libtiff decompresses them, to a picture's. */
#pragma once

#include "image/codec.h"

/* What the tags say of the samples. */
typedef struct {
    uint16_t samples, bits, photometric, sample_format;
    bool is_cmyk;
    enum { DC_NO_ALPHA, DC_STRAIGHT_ALPHA, DC_PREMULTIPLIED_ALPHA } alpha; /* in the first extra sample */
} dc_tiff_kind;

bool dc_tiff_is_unsigned(const dc_tiff_kind *kind);
/* Whether the functions below take it. Palettes, YCbCr and the like are left to libtiff. */
bool dc_tiff_is_plain(const dc_tiff_kind *kind);
/* The format, less its size, in which the samples are read for this use. */
dc_format dc_tiff_read_format(const dc_tiff_kind *kind, dc_image_use use);
/* The channels of that which are left once its colours are gray or RGB. */
int dc_tiff_final_channels(const dc_tiff_kind *kind, const dc_format *read);

/* `count` samples of a row, from number `first` and `in_step` apart, to every `out_step`th of `out`. */
typedef struct {
    size_t first, count, in_step, out_step;
} dc_sample_run;

void dc_tiff_unpack(const dc_tiff_kind *kind, const uint8_t *row, dc_sample_run run, dc_dtype type,
                    void *out);
/* Makes 0 black, inks and Lab RGB, and alpha straight. The picture's rows have no gaps between them. */
void dc_tiff_finish(const dc_tiff_kind *kind, dc_picture *picture);
