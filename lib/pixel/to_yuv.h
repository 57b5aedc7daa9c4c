/* RGB to what video encoders take. */
#pragma once

#include <stddef.h>

#include "pixel/picture.h"

/* From three planes of bytes, whose rows are `stride` apart, to 8-bit planes that follow one another, with
 * the format's even size, matrix and range. Chroma is the mean of four pixels. */
void dc_rgb_to_yuv420(const uint8_t *const rgb[3], size_t stride, const dc_format *format, uint8_t *planes);
