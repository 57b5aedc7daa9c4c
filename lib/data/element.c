#include "data/element.h"

#include <unistr.h>

#include "base/bytes.h"
#include "base/text.h"

#define LAST_CODE_POINT 0x10ffff

/* A lone surrogate, which Python allows, is spelled as in a pickle. */
static dc_node *from_utf32(dc_tree *tree, const uint8_t *data, size_t size, bool big_endian)
{
    uint8_t *text = dc_tree_take(tree, size), *end = text;

    if (!text)
        return NULL;
    for (size_t at = 0; at < size; at += 4) {
        uint32_t point = (uint32_t)(big_endian ? dc_load_be : dc_load_le)(data + at, 4);
        bool is_surrogate = point >> 11 == 0xd800 >> 11;
        if (point > LAST_CODE_POINT)
            return dc_tree_fail(tree, DC_DAMAGED, "a string in an array is not UTF-32");
        end += u8_uctomb(end, is_surrogate ? point - 0x1000 : point, 4);
        if (is_surrogate)
            end[-3]++;
    }
    return dc_tree_string(tree, DC_NODE_TEXT, text, (size_t)(end - text));
}

dc_node *dc_tree_element(dc_tree *tree, const dc_element *element, const uint8_t *data)
{
    size_t size = element->size, unit = element->kind == DC_UTF32_STRINGS ? 4 : 1;

    if (element->kind == DC_NUMBERS)
        return dc_tree_scalar(tree, element->type, data, element->big_endian);
    if (!dc_tree_spend(tree, size)) /* a pickle's memo can ask for one string again and again */
        return NULL;
    while (size && dc_is_zeroed(data + size - unit, unit))
        size -= unit;
    if (element->kind == DC_UTF32_STRINGS)
        return from_utf32(tree, data, size, element->big_endian);
    return dc_tree_string(tree, dc_utf8_valid((const char *)data, size) ? DC_NODE_TEXT : DC_NODE_BYTES, data,
                          size);
}

typedef struct {
    dc_tree *tree;
    const dc_array *layout;
    const dc_element *element; /* NULL for objects */
    const uint8_t *data;
    dc_node *const *objects;
} nesting;

static dc_node *nest(const nesting *n, int axis, size_t index)
{
    if (axis == n->layout->shape.rank)
        return n->element ? dc_tree_element(n->tree, n->element, n->data + index * n->element->size)
                          : n->objects[index];
    dc_node *list = dc_tree_node(n->tree, DC_NODE_LIST);
    for (int64_t i = 0; i < n->layout->shape.sides[axis]; i++, index += n->layout->strides[axis])
        if (!dc_tree_append(n->tree, list, nest(n, axis + 1, index)))
            return NULL;
    return list;
}

dc_node *dc_tree_elements(dc_tree *tree, const dc_element *element, const dc_array *layout,
                          const uint8_t *data)
{
    if (element->kind != DC_NUMBERS)
        return nest(&(nesting){tree, layout, element, data, NULL}, 0, 0);
    dc_array array = *layout;
    array.type = element->type;
    array.big_endian = element->big_endian;
    array.data = data;
    return dc_tree_array(tree, &array);
}

dc_node *dc_tree_objects(dc_tree *tree, const dc_shape *shape, dc_node *const *objects)
{
    dc_array layout = {.shape = *shape};
    dc_array_pack(&layout, false);
    return nest(&(nesting){tree, &layout, .objects = objects}, 0, 0);
}
