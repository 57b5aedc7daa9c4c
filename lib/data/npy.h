/* NumPy's .npy files. */
#pragma once

#include "base/limits.h"
#include "base/parse.h"
#include "data/array.h"
#include "io/source.h"

#define DC_NPY_MAGIC "\x93NUMPY"

typedef struct {
    dc_dtype type;
    dc_shape shape;
    bool big_endian, fortran;
    size_t header_bytes, data_bytes;
} dc_npy;

/* `start` is the file's first 8 bytes, which the caller has read from `offset` to learn its format. */
bool dc_npy_read_header(dc_source *source, int64_t offset, const uint8_t start[8], const dc_limits *limits,
                        dc_npy *npy, dc_error *err);
/* Reads the elements that follow that header into `data`, little-endian and in C order. */
bool dc_npy_read_data(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err);

/* The array in a whole file that is in memory. It points into `bytes`. */
bool dc_npy_view(const uint8_t *bytes, size_t size, const dc_limits *limits, dc_array *array, dc_error *err);

/* The type with a code such as "f4". */
bool dc_npy_type(dc_span code, dc_dtype *type, dc_error *err);
/* Whether NumPy has this type. */
bool dc_npy_holds(dc_dtype type);
void dc_npy_put_header(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides);
/* The header and the elements. NumPy has no bfloat16 or 8-bit floats; each of their values is exactly a
 * float32. */
void dc_npy_put(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides, const void *data);
