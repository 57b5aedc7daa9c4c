/* Long runs of zeros, which are what a wiped stretch of a file looks like. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DC_LEAST_BLANK 128 /* bytes */

typedef struct {
    size_t start, end;
} dc_byte_range;

/* Finds the next such run after `run`. */
bool dc_next_blank(const uint8_t *bytes, size_t size, dc_byte_range *run);
/* Where the first starts, or `size`. */
size_t dc_first_blank(const uint8_t *bytes, size_t size);
