/* Wiped stretches of coded pictures. Zeros are valid codes, so a decoder can read through them without a
 * word, although no encoder could have written so many. */
#pragma once

#include "base/zeros.h"

/* Each of the following gives where such a stretch starts, or 0 if there is none. */

/* In the first scan of a sequential JPEG with Huffman codes. */
size_t dc_blank_in_jpeg(const uint8_t *bytes, size_t size);
/* In the slices of an H.264 or HEVC packet, whose units are led by lengths of `length_bytes`, or if that is 0
 * by start codes. Zeros at its end are taken for padding, unless the file is known to be blank `beyond` it.
 */
size_t dc_blank_in_slices(const uint8_t *bytes, size_t size, bool hevc, int length_bytes, bool beyond);
