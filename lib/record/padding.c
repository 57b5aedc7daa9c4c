#include "record/padding.h"

#include <string.h>

#include "base/parse.h"
#include "base/size.h"
#include "record/fields.h"

static dc_shape largest_shape(const dc_record *const *members, size_t count, const dc_tensor *model)
{
    dc_shape shape = dc_tensor_shape(model);

    for (size_t m = 0; m < count; m++) {
        const dc_tensor *tensor = dc_record_tensor(members[m], model->name, NULL);
        for (int axis = 0; axis < DC_MIN(shape.rank, tensor->rank); axis++)
            shape.sides[axis] = DC_MAX(shape.sides[axis], tensor->sides[axis]);
    }
    return shape;
}

size_t dc_padded_bytes(const dc_record *const *members, size_t count, const dc_record *another)
{
    size_t bytes = 0;

    for (size_t i = 0; i < another->tensors.count; i++) {
        dc_shape shape = largest_shape(members, count, &another->tensors.at[i]);
        bytes = dc_add(bytes, dc_shape_bytes(&shape, another->tensors.at[i].type));
    }
    return bytes;
}

bool dc_shapes_differ(const dc_record *const *members, size_t count, const dc_tensor *model)
{
    for (size_t m = 1; m < count; m++)
        if (memcmp(dc_record_tensor(members[m], model->name, NULL)->sides, model->sides,
                   (size_t)model->rank * sizeof *model->sides) != 0)
            return true;
    return false;
}

static int fill_of(const dc_record *record, const char *field, const dc_padding *padding)
{
    const char *own = dc_record_get(record, field, "fill");
    int64_t value;

    if (!dc_record_get(record, field, "mask"))
        return 0;
    if (padding->has_mask_fill)
        return padding->mask_fill;
    return own && dc_parse_int(dc_span_of(own), &value) ? (int)value : 0;
}

static void fill(uint8_t *out, size_t bytes, dc_dtype type, int value)
{
    size_t done = dc_dtype_size(type);

    if (!value || !bytes) {
        memset(out, 0, bytes);
        return;
    }
    dc_dtype_put(type, out, value);
    for (; done < bytes; done *= 2)
        memcpy(out + done, out, DC_MIN(done, bytes - done));
}

/* Copies a block of `bytes` with these sides into the corner of one of `room` bytes with those. */
static void place(uint8_t *out, size_t room, const int64_t *larger, const uint8_t *in, size_t bytes,
                  const int64_t *sides)
{
    size_t out_step = room / (size_t)*larger, in_step = bytes / (size_t)*sides;

    if (out_step == in_step)
        memcpy(out, in, bytes);
    for (size_t i = 0; out_step != in_step && i < (size_t)*sides; i++)
        place(out + i * out_step, out_step, larger + 1, in + i * in_step, in_step, sides + 1);
}

void dc_stack_padded(dc_record *batch, const dc_record *const *members, size_t count, const dc_tensor *model,
                     const dc_padding *padding)
{
    dc_shape each = largest_shape(members, count, model), all = {each.rank + 1, {(int64_t)count}};
    size_t room = dc_shape_bytes(&each, model->type);

    memcpy(all.sides + 1, each.sides, (size_t)each.rank * sizeof *each.sides);
    uint8_t *out = dc_record_add(batch, model->name, NULL, model->type, &all, NULL);
    for (size_t m = 0; out && m < count; m++, out += room) {
        const dc_tensor *tensor = dc_record_tensor(members[m], model->name, NULL);
        if (tensor->bytes < room)
            fill(out, room, model->type, fill_of(members[m], model->name, padding));
        if (tensor->bytes)
            place(out, room, each.sides, tensor->data, tensor->bytes, tensor->sides);
    }
}

static bool needs_shape(const dc_record *record, const dc_tensor *tensor)
{
    const char *kind = dc_record_kind(record, tensor->name);

    if (!tensor->rank || dc_record_tensor(record, tensor->name, "shape"))
        return false;
    if (strcmp(kind, "array") == 0)
        return !dc_record_is_attribute(record, tensor->name);
    return dc_is_listed(kind, "image video audio");
}

void dc_add_member_shapes(dc_record *batch, const dc_record *const *members, size_t count)
{
    for (size_t i = 0; i < members[0]->tensors.count; i++) {
        const dc_tensor *model = &members[0]->tensors.at[i];
        if (!needs_shape(members[0], model))
            continue;
        int64_t *out =
            dc_record_add(batch, model->name, "shape", DC_I64, DC_SHAPE((int64_t)count, model->rank), NULL);
        for (size_t m = 0; out && m < count; m++)
            out = mempcpy(out, dc_record_tensor(members[m], model->name, NULL)->sides,
                          (size_t)model->rank * sizeof *out);
    }
}
