/* NumPy's .npy files. */
#pragma once

#include "base/limits.h"
#include "base/parse.h"
#include "data/element.h"
#include "io/source.h"

#define DC_NPY_MAGIC "\x93NUMPY"

typedef struct {
    dc_element element;
    dc_shape shape;
    bool fortran;
    size_t header_bytes, data_bytes;
} dc_npy;

/* `start` is the file's first 8 bytes, which the caller has read from `offset` to learn its format. Only
 * arrays of numbers pass. */
bool dc_npy_read_header(dc_source *source, int64_t offset, const uint8_t start[8], const dc_limits *limits,
                        dc_npy *npy, dc_error *err);
/* The same for strings and objects too. */
bool dc_npy_read_any_header(dc_source *source, int64_t offset, const uint8_t start[8],
                            const dc_limits *limits, dc_npy *npy, dc_error *err);
/* Reads the numbers that follow that header into `data`, little-endian and in C order. */
bool dc_npy_read_data(dc_source *source, int64_t offset, const dc_npy *npy, void *data, dc_error *err);

/* The type with a code such as "f4". */
bool dc_npy_type(dc_span code, dc_dtype *type, dc_error *err);
/* The same for a code such as "U12" or "O8" too. The byte order is left as it is. */
bool dc_element_of_code(dc_span code, dc_element *element, dc_error *err);
/* Whether NumPy has this type. */
bool dc_npy_holds(dc_dtype type);
void dc_npy_put_header(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides);
/* The header and the elements. NumPy has no bfloat16 or 8-bit floats; each of their values is exactly a
 * float32. */
void dc_npy_put(dc_buffer *out, dc_dtype type, int rank, const int64_t *sides, const void *data);
