/* A picture whose values are labels, which nothing may blend or rescale. */
#pragma once

#include "field/image.h"

/* The geometry that was asked for, and nothing of colour, values or layout. A reader gives the views of
 * a mask its file's type. The two may be the same. */
void dc_options_for_mask(const dc_pixel_options *given, dc_pixel_options *options);
