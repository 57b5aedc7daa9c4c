#include "base/shape.h"

#include "base/size.h"

size_t dc_element_count(int rank, const int64_t *sides)
{
    size_t count = 1;
    for (int i = 0; i < rank; i++)
        count = dc_mul(count, (size_t)sides[i]);
    return count;
}

size_t dc_shape_bytes(const dc_shape *shape, dc_dtype type)
{
    return dc_mul(dc_element_count(shape->rank, shape->sides), dc_dtype_size(type));
}

void dc_put_sides(dc_buffer *out, int rank, const int64_t *sides)
{
    dc_buffer_putc(out, '[');
    for (int i = 0; i < rank; i++) {
        if (i)
            dc_buffer_putc(out, ',');
        dc_buffer_put_int(out, sides[i]);
    }
    dc_buffer_putc(out, ']');
}
