/* The element types of tensors, as safetensors names them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "records are little-endian and are used in place"
#endif

typedef enum {
    DC_U8,
    DC_U16,
    DC_F32,
    DC_F16,
    DC_BF16, /* pixels come in the types up to here */
    DC_BOOL,
    DC_I8,
    DC_I16,
    DC_U32,
    DC_I32,
    DC_U64,
    DC_I64,
    DC_F64,
    DC_F8_E4M3,
    DC_F8_E5M2,
    DC_DTYPE_COUNT
} dc_dtype;

const char *dc_dtype_name(dc_dtype type);
bool dc_dtype_by_name(const char *name, dc_dtype *type);
size_t dc_dtype_size(dc_dtype type);
char dc_dtype_class(dc_dtype type); /* NumPy's letter: b, u, i or f */

/* Element `index` of an array, which need not be aligned. */
double dc_dtype_value(dc_dtype type, const void *array, size_t index);

/* Stores one element of any type but the 8-bit floats. */
void dc_dtype_put(dc_dtype type, void *element, int value);

/* Narrowing rounds to nearest, ties to even. */
uint16_t dc_f16_from_float(float value);
uint16_t dc_bf16_from_float(float value);
