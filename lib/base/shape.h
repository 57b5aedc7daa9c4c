/* The sides of a tensor. */
#pragma once

#include "base/buffer.h"
#include "base/dtype.h"

#define DC_MAX_RANK 32
#define DC_LONGEST_SIDE (((int64_t)1 << 53) - 1) /* JSON readers round larger numbers */

typedef struct {
    int rank;
    int64_t sides[DC_MAX_RANK];
} dc_shape;

/* DC_SHAPE(height, width) is a pointer to a shape that lasts as long as the enclosing block. */
#define DC_SHAPE(...) (&(dc_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define DC_SCALAR (&(dc_shape){0})

size_t dc_element_count(int rank, const int64_t *sides); /* SIZE_MAX if it overflows */
size_t dc_shape_bytes(const dc_shape *shape, dc_dtype type);
void dc_put_sides(dc_buffer *out, int rank, const int64_t *sides); /* [2,3] */
