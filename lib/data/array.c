#include "data/array.h"

#include <string.h>

#include "base/bytes.h"
#include "base/size.h"

void dc_array_pack(dc_array *array, bool fortran)
{
    size_t stride = 1;
    for (int i = 0; i < array->shape.rank; i++) {
        int axis = fortran ? i : array->shape.rank - 1 - i;
        array->strides[axis] = stride;
        stride = dc_mul(stride, (size_t)array->shape.sides[axis]);
    }
}

size_t dc_array_reach(const dc_array *array)
{
    size_t elements = 1;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        if (!array->shape.sides[axis])
            return 0;
        elements = dc_add(elements, dc_mul((size_t)array->shape.sides[axis] - 1, array->strides[axis]));
    }
    return dc_mul(elements, dc_dtype_size(array->type));
}

void dc_swap_bytes(uint8_t *data, size_t bytes, size_t element_size)
{
    for (; bytes; data += element_size, bytes -= element_size)
        dc_store_le(data, (int)element_size, dc_load_be(data, (int)element_size));
}

static inline void copy_runs(uint8_t *to, const uint8_t *from, size_t count, size_t step, size_t run)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * run, from + i * step, run);
}

/* With a constant for `run`, each copy is one move. */
static void copy_row(uint8_t *to, const uint8_t *from, size_t count, size_t step, size_t run)
{
    if (run == 1)
        copy_runs(to, from, count, step, 1);
    else if (run == 2)
        copy_runs(to, from, count, step, 2);
    else if (run == 4)
        copy_runs(to, from, count, step, 4);
    else if (run == 8)
        copy_runs(to, from, count, step, 8);
    else
        copy_runs(to, from, count, step, run);
}

void dc_array_gather(const dc_array *array, void *into)
{
    const int64_t *sides = array->shape.sides;
    size_t size = dc_dtype_size(array->type), bytes = dc_shape_bytes(&array->shape, array->type);
    size_t run = 1, count = 1, step = 0, at = 0;
    int64_t index[DC_MAX_RANK] = {0};
    int outer = array->shape.rank;

    /* The last axes that lie in order make one run, and the axis before them a row of runs. */
    while (outer > 0 && (sides[outer - 1] == 1 || array->strides[outer - 1] == run))
        run *= (size_t)sides[--outer];
    if (outer > 0) {
        count = (size_t)sides[--outer];
        step = array->strides[outer];
    }
    for (size_t done = 0; done < bytes; done += count * run * size) {
        copy_row((uint8_t *)into + done, array->data + at * size, count, step * size, run * size);
        for (int axis = outer - 1; axis >= 0; axis--) {
            at += array->strides[axis];
            if (++index[axis] < sides[axis])
                break;
            at -= array->strides[axis] * (size_t)index[axis];
            index[axis] = 0;
        }
    }
    if (array->big_endian)
        dc_swap_bytes(into, bytes, size);
}
