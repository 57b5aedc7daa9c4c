#include "base/dtype.h"

#include <math.h>
#include <string.h>

#include "base/bytes.h"

static const struct {
    const char *name;
    uint8_t size;
    char class;
} types[DC_DTYPE_COUNT] = {
    [DC_U8] = {"U8", 1, 'u'},   [DC_U16] = {"U16", 2, 'u'},         [DC_F32] = {"F32", 4, 'f'},
    [DC_F16] = {"F16", 2, 'f'}, [DC_BF16] = {"BF16", 2, 'f'},       [DC_BOOL] = {"BOOL", 1, 'b'},
    [DC_I8] = {"I8", 1, 'i'},   [DC_I16] = {"I16", 2, 'i'},         [DC_U32] = {"U32", 4, 'u'},
    [DC_I32] = {"I32", 4, 'i'}, [DC_U64] = {"U64", 8, 'u'},         [DC_I64] = {"I64", 8, 'i'},
    [DC_F64] = {"F64", 8, 'f'}, [DC_F8_E4M3] = {"F8_E4M3", 1, 'f'}, [DC_F8_E5M2] = {"F8_E5M2", 1, 'f'},
};

const char *dc_dtype_name(dc_dtype type)
{
    return types[type].name;
}

bool dc_dtype_by_name(const char *name, dc_dtype *type)
{
    for (*type = 0; *type < DC_DTYPE_COUNT; ++*type)
        if (strcmp(types[*type].name, name) == 0)
            return true;
    return false;
}

size_t dc_dtype_size(dc_dtype type)
{
    return types[type].size;
}

char dc_dtype_class(dc_dtype type)
{
    return types[type].class;
}

typedef union {
    float value;
    uint32_t bits;
} float_bits;

/* A float of 16 bits or fewer. E4M3 has no infinities, and only its largest code is NaN. */
static double small_float(uint64_t bits, int exponent_bits, int fraction_bits)
{
    int top = (1 << exponent_bits) - 1, one = 1 << fraction_bits;
    int exponent = (int)(bits >> fraction_bits) & top, fraction = (int)bits & (one - 1);
    double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - fraction_bits);
    if (exponent == top && (exponent_bits > 4 || fraction == one - 1))
        size = fraction ? NAN : INFINITY;
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

double dc_dtype_value(dc_dtype type, const void *array, size_t index)
{
    int size = types[type].size;
    const uint8_t *element = (const uint8_t *)array + index * (size_t)size;
    uint64_t bits = dc_load_le(element, size);
    double value;

    switch (type) {
    case DC_F64:
        memcpy(&value, element, sizeof value);
        return value;
    case DC_F32:
        return (float_bits){.bits = (uint32_t)bits}.value;
    case DC_BF16:
        return (float_bits){.bits = (uint32_t)bits << 16}.value;
    case DC_F16:
        return small_float(bits, 5, 10);
    case DC_F8_E5M2:
        return small_float(bits, 5, 2);
    case DC_F8_E4M3:
        return small_float(bits, 4, 3);
    case DC_I8:
        return (int8_t)bits;
    case DC_I16:
        return (int16_t)bits;
    case DC_I32:
        return (int32_t)bits;
    case DC_I64:
        return (double)(int64_t)bits;
    default:
        return (double)bits;
    }
}

uint16_t dc_f16_from_float(float value)
{
    uint32_t bits = (float_bits){value}.bits, sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
    if (size > 0x7f800000)
        return (uint16_t)(sign | 0x7e00 | (size >> 13 & 0x3ff));
    if (size >= 0x477ff000) /* rounds past 65504 */
        return (uint16_t)(sign | 0x7c00);
    if (size < 0x38800000) /* subnormal: adding a half leaves the rounded result in the low bits */
        return (uint16_t)(sign | ((float_bits){fabsf(value) + 0.5F}.bits - 0x3f000000));
    return (uint16_t)(sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13);
}

uint16_t dc_bf16_from_float(float value)
{
    uint32_t bits = (float_bits){value}.bits;
    if (isnan(value))
        return 0x7fc0;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

void dc_dtype_put(dc_dtype type, void *element, int value)
{
    int64_t bits = type == DC_F16    ? dc_f16_from_float((float)value)
                   : type == DC_BF16 ? dc_bf16_from_float((float)value)
                   : type == DC_F32  ? (int64_t)(float_bits){.value = (float)value}.bits
                                     : value;

    memcpy(element, type == DC_F64 ? (void *)&(double){value} : &bits, dc_dtype_size(type));
}
