/* A picture whose values are labels, which nothing may blend or rescale. */
#pragma once

#include "field/image.h"

/* The geometry that was asked for, and nothing of colour, values or layout. */
void dc_options_for_mask(const dc_pixel_options *given, dc_pixel_options *options);
/* Checks that the open picture can be one, and gives the views its type. */
bool dc_image_reader_as_mask(dc_image_reader *reader, dc_error *err);
/* Once it is converted: gray of 4 or 12 bits, say, is stretched to its type's range, and this undoes that. */
void dc_restore_mask(const dc_image_reader *reader, uint8_t *values, size_t bytes);

/* Takes away the options that normalise. */
void dc_keep_values(dc_pixel_options *options);
