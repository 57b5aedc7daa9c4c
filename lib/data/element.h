/* The elements of NumPy's arrays. Numbers make a tensor; strings and objects make lists, nested by the shape.
 */
#pragma once

#include "data/tree.h"

typedef struct {
    enum { DC_NUMBERS, DC_UTF32_STRINGS, DC_BYTE_STRINGS, DC_OBJECTS } kind;
    dc_dtype type; /* of numbers */
    size_t size;   /* bytes; 0 for objects, which are pickled */
    bool big_endian;
} dc_element;

/* Numbers or strings that lie in `data` with the shape and strides of `layout`. */
dc_node *dc_tree_elements(dc_tree *tree, const dc_element *element, const dc_array *layout,
                          const uint8_t *data);
/* One of them, as a plain value. */
dc_node *dc_tree_element(dc_tree *tree, const dc_element *element, const uint8_t *data);
/* `objects` are in C order, and as many as the shape holds. */
dc_node *dc_tree_objects(dc_tree *tree, const dc_shape *shape, dc_node *const *objects);
