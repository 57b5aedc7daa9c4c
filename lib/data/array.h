/* An array as a file stores it: in any order of axes and bytes, in memory that it does not own. */
#pragma once

#include "base/shape.h"

typedef struct {
    dc_dtype type;
    bool big_endian;
    dc_shape shape;
    size_t strides[DC_MAX_RANK]; /* in elements; 0 repeats one */
    const uint8_t *data;         /* need not be aligned */
} dc_array;

/* Sets the strides of an array without gaps. In Fortran order the first index moves fastest. */
void dc_array_pack(dc_array *array, bool fortran);
/* The bytes from `data` to the end of the furthest element; SIZE_MAX if that overflows. */
size_t dc_array_reach(const dc_array *array);
/* Copies the elements out, little-endian and in C order. */
void dc_array_gather(const dc_array *array, void *into);
void dc_swap_bytes(uint8_t *data, size_t bytes, size_t element_size);
