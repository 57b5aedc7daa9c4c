/* The classes and functions that a pickle may name, and the data that each stands for. */
#include "data/pickle.h"

#include <stdio.h>

#include "data/npy.h"

typedef struct {
    const dc_unpickler *u;
    dc_tree *tree;
    const struct dc_class *class;
    dc_node *const *arguments;
    size_t count;
} call;

typedef struct dc_class {
    const char *module, *name;
    dc_node *(*make)(const call *c); /* NULL if it is only ever an argument */
    size_t least, most;              /* arguments */
    enum { OTHER, NDARRAY, TORCH_STORAGE, TORCH_DTYPE } group;
    dc_dtype type;
} dc_class;

static dc_node *bad_arguments(const call *c)
{
    return dc_tree_fail(c->tree, DC_DAMAGED, "the pickle gives %s.%s the wrong arguments", c->class->module,
                        c->class->name);
}

static dc_node *new_object(dc_tree *tree, dc_object object)
{
    dc_object *copy = dc_tree_copy(tree, &object, sizeof object);
    dc_node *node = copy ? dc_tree_node(tree, DC_NODE_OBJECT) : NULL;
    if (node)
        node->object = copy;
    return node;
}

static const dc_object *object_in(const dc_node *node, unsigned role)
{
    return node->kind == DC_NODE_OBJECT && node->object->role == role ? node->object : NULL;
}

static const dc_class *class_in(const dc_node *node, unsigned group)
{
    const dc_object *object = object_in(node, DC_OBJECT_CLASS);
    return object && object->class->group == group ? object->class : NULL;
}

/* 0 for what is no list. */
static size_t list_length(const dc_node *node)
{
    return node->kind == DC_NODE_LIST ? node->size : 0;
}

static bool is_word(const dc_node *node, const char *word)
{
    return node->kind == DC_NODE_TEXT && dc_span_is(dc_node_span(node), word);
}

static bool is_count(const dc_node *node)
{
    return node->kind == DC_NODE_INT && (uint64_t)node->integer <= DC_LONGEST_SIDE;
}

/* Bytes from Python 2 pass for text when they happen to be UTF-8. */
static bool is_string(const dc_node *node)
{
    return node->kind == DC_NODE_BYTES || node->kind == DC_NODE_TEXT;
}

static bool read_counts(const dc_node *list, dc_shape *counts)
{
    if (list->kind != DC_NODE_LIST || list->size > DC_MAX_RANK)
        return false;
    for (counts->rank = 0; (size_t)counts->rank < list->size; counts->rank++) {
        if (!is_count(list->items[counts->rank]))
            return false;
        counts->sides[counts->rank] = list->items[counts->rank]->integer;
    }
    return true;
}

/* Python's own */

/* Protocol 2 spells bytes as text, a code point for each. */
static dc_node *from_latin1(const call *c)
{
    const dc_node *text = c->arguments[0];
    bool is_latin1 = is_word(c->arguments[1], "latin1") || is_word(c->arguments[1], "latin-1");
    size_t size = 0;

    if (text->kind != DC_NODE_TEXT || !is_latin1)
        return bad_arguments(c);
    uint8_t *bytes = dc_tree_take(c->tree, text->size);
    if (!bytes)
        return NULL;
    for (size_t at = 0; at < text->size; at++) {
        uint8_t byte = text->bytes[at];
        if (byte > 0xc3)
            return bad_arguments(c);
        bytes[size++] = byte < 0x80 ? byte : (uint8_t)(byte << 6 | (text->bytes[++at] & 0x3f));
    }
    return dc_tree_string(c->tree, DC_NODE_BYTES, bytes, size);
}

static dc_node *make_bytes(const call *c)
{
    if (c->count == 2)
        return from_latin1(c);
    if (!c->count)
        return dc_tree_string(c->tree, DC_NODE_BYTES, "", 0);
    return c->arguments[0]->kind == DC_NODE_BYTES ? c->arguments[0] : bad_arguments(c);
}

static dc_node *make_list(const call *c)
{
    if (!c->count)
        return dc_tree_node(c->tree, DC_NODE_LIST);
    return c->arguments[0]->kind == DC_NODE_LIST ? c->arguments[0] : bad_arguments(c);
}

/* Python 3 adds the items afterwards; Python 2 passed a list of pairs. */
static dc_node *make_map(const call *c)
{
    dc_node *map = dc_tree_node(c->tree, DC_NODE_MAP), *pairs = map ? make_list(c) : NULL;
    for (size_t i = 0; pairs && i < pairs->size; i++) {
        const dc_node *pair = pairs->items[i];
        if (list_length(pair) != 2)
            return bad_arguments(c);
        if (!dc_tree_append(c->tree, map, pair->items[0]) || !dc_tree_append(c->tree, map, pair->items[1]))
            return NULL;
    }
    return pairs ? map : NULL;
}

/* NumPy's */

static dc_node *make_dtype(const call *c)
{
    const dc_node *code = c->arguments[0];
    dc_object dtype = {.class = c->class, .role = DC_OBJECT_DTYPE};

    if (code->kind != DC_NODE_TEXT)
        return bad_arguments(c);
    if (!dc_element_of_code(dc_node_span(code), &dtype.element, c->tree->err))
        return NULL;
    return new_object(c->tree, dtype);
}

static dc_node *make_empty_array(const call *c)
{
    dc_object empty = {.class = class_in(c->arguments[0], NDARRAY), .role = DC_OBJECT_EMPTY_ARRAY};
    return empty.class ? new_object(c->tree, empty) : bad_arguments(c);
}

/* Whether `data` is the bytes of this many elements. */
static bool holds(const dc_node *data, const dc_object *dtype, size_t count)
{
    if (!dtype || dtype->element.kind == DC_OBJECTS)
        return false;
    return is_string(data) && data->size == dc_mul(count, dtype->element.size);
}

static dc_node *make_scalar(const call *c)
{
    const dc_object *dtype = object_in(c->arguments[0], DC_OBJECT_DTYPE);
    const dc_node *data = c->arguments[1];

    return holds(data, dtype, 1) ? dc_tree_element(c->tree, &dtype->element, data->bytes) : bad_arguments(c);
}

static bool lay_out(const dc_node *data, const dc_object *dtype, const dc_node *shape, bool fortran,
                    dc_array *layout)
{
    if (!read_counts(shape, &layout->shape))
        return false;
    dc_array_pack(layout, fortran);
    return holds(data, dtype, dc_shape_bytes(&layout->shape, DC_U8));
}

static bool transpose(dc_array *array, const dc_node *order)
{
    const dc_array stored = *array;
    bool used[DC_MAX_RANK] = {0};
    dc_shape axes;

    if (!read_counts(order, &axes) || axes.rank != stored.shape.rank)
        return false;
    for (int i = 0; i < axes.rank; i++) {
        int64_t axis = axes.sides[i];
        if (axis >= axes.rank || used[axis])
            return false;
        used[axis] = true;
        array->shape.sides[i] = stored.shape.sides[axis];
        array->strides[i] = stored.strides[axis];
    }
    return true;
}

/* (bytes, dtype, shape, order), and after the order "K" the axes. */
static dc_node *from_buffer(const call *c)
{
    dc_node *const *a = c->arguments;
    bool fortran = is_word(a[3], "F"), permuted = c->count == 5 && is_word(a[3], "K");
    bool has_order = fortran || permuted || is_word(a[3], "C");
    const dc_object *dtype = object_in(a[1], DC_OBJECT_DTYPE);
    dc_array array = {0};

    if (!has_order || !lay_out(a[0], dtype, a[2], fortran, &array))
        return bad_arguments(c);
    if (permuted && !transpose(&array, a[4]))
        return bad_arguments(c);
    return dc_tree_elements(c->tree, &dtype->element, &array, a[0]->bytes);
}

static dc_node *bad_state(dc_tree *tree)
{
    return dc_tree_fail(tree, DC_DAMAGED, "a pickled array's shape, type and data do not agree");
}

/* Objects are listed in C order, whatever the array's own. */
static dc_node *array_of_objects(dc_tree *tree, const dc_node *sides, const dc_node *list)
{
    dc_shape shape;

    if (list->kind != DC_NODE_LIST || !read_counts(sides, &shape))
        return bad_state(tree);
    return list->size == dc_shape_bytes(&shape, DC_U8) ? dc_tree_objects(tree, &shape, list->items)
                                                       : bad_state(tree);
}

/* (version, shape, dtype, fortran, bytes or objects) */
static dc_node *array_of_state(dc_tree *tree, const dc_node *state)
{
    dc_array layout = {0};

    if (list_length(state) != 5 || state->items[3]->kind != DC_NODE_BOOL)
        return bad_state(tree);
    dc_node *const *s = state->items;
    const dc_object *dtype = object_in(s[2], DC_OBJECT_DTYPE);
    if (dtype && dtype->element.kind == DC_OBJECTS)
        return array_of_objects(tree, s[1], s[4]);
    if (!lay_out(s[4], dtype, s[1], s[3]->integer, &layout))
        return bad_state(tree);
    return dc_tree_elements(tree, &dtype->element, &layout, s[4]->bytes);
}

bool dc_class_set_state(dc_tree *tree, dc_node *node, const dc_node *state)
{
    if (object_in(node, DC_OBJECT_EMPTY_ARRAY)) {
        const dc_node *array = array_of_state(tree, state);
        if (array)
            *node = *array; /* in place, since the memo holds it already */
        return array;
    }
    if (object_in(node, DC_OBJECT_DTYPE) && list_length(state) >= 2) {
        node->object->element.big_endian = is_word(state->items[1], ">");
        return true;
    }
    /* An OrderedDict's attributes, such as a state dict's _metadata, are not among its items. */
    if (node->kind != DC_NODE_MAP)
        return dc_fail(tree->err, DC_DAMAGED, "the pickle sets the state of a value that has none");
    return true;
}

/* torch's */

static bool find_storage(const dc_unpickler *u, const dc_node *key, dc_object *storage)
{
    dc_span span = dc_node_span(key);
    char name[256];
    size_t index;

    snprintf(name, sizeof name, "%.*s", (int)DC_MIN(span.length, sizeof name), span.text);
    if (!dc_span_is(span, name) || !dc_map_get(u->storages->keys, name, &index))
        return dc_fail(u->tree->err, DC_DAMAGED, "storage '%s' is missing", dc_show_name(span).text);
    const dc_node *stored = u->storages->files->items[index];
    if (stored->size != storage->size)
        return dc_fail(u->tree->err, DC_DAMAGED, "storage '%s' has %zu bytes where the pickle promises %zu",
                       dc_show_name(span).text, stored->size, storage->size);
    storage->data = stored->bytes;
    storage->big_endian = u->storages->big_endian;
    return true;
}

/* ("storage", class, key, device, count) */
dc_node *dc_class_storage(const dc_unpickler *u, const dc_node *id)
{
    bool has_storages = u->storages || u->embedded;
    if (!has_storages || list_length(id) < 5 || !is_word(id->items[0], "storage"))
        return dc_tree_fail(u->tree, DC_UNSUPPORTED, "the pickle refers to data that was stored outside it");
    const dc_class *class = class_in(id->items[1], TORCH_STORAGE);
    if (!class || id->items[2]->kind != DC_NODE_TEXT || !is_count(id->items[4]))
        return dc_tree_fail(u->tree, DC_DAMAGED, "a storage has no valid type, key and size");
    dc_object storage = {.class = class,
                         .role = DC_OBJECT_STORAGE,
                         .size = dc_mul((size_t)id->items[4]->integer, dc_dtype_size(class->type))};
    if (u->storages && !find_storage(u, id->items[2], &storage))
        return NULL;
    return new_object(u->tree, storage);
}

/* A tensor that went through plain pickle, not torch.save, has its storage in a byte string: five pickles, of
 * which the fourth describes it, then a count and the elements. */
static dc_node *load_storage(const call *c)
{
    const dc_unpickler inner = {.tree = c->tree, .embedded = true};
    const dc_node *file = c->arguments[0];
    dc_node *described = NULL;
    uint64_t count;

    if (c->u->embedded || !is_string(file) || !dc_is_old_torch(file->bytes, file->size))
        return bad_arguments(c);
    if (!dc_tree_spend(c->tree, file->size)) /* the memo lets a pickle ask for this again and again */
        return NULL;
    dc_scan scan = {c->tree, file->bytes, file->size};
    for (int number = 1; number <= 5; number++) {
        dc_node *part = dc_unpickle(&inner, &scan);
        if (!part)
            return NULL;
        if (number == 4)
            described = part;
    }
    if (!object_in(described, DC_OBJECT_STORAGE))
        return bad_arguments(c);
    dc_object *storage = described->object;
    storage->data = dc_scan_le(&scan, 8, &count) ? dc_scan_bytes(&scan, storage->size) : NULL;
    return storage->data ? dc_scan_finish(&scan, described) : NULL;
}

/* (storage, offset, shape, strides, requires_grad, hooks), then a dtype in version 3, then perhaps flags. */
static dc_node *make_tensor(const call *c)
{
    dc_node *const *a = c->arguments;
    const dc_object *storage = object_in(a[0], DC_OBJECT_STORAGE);
    dc_array array = {0};
    dc_shape strides;

    if (!storage || !storage->data || !is_count(a[1]))
        return bad_arguments(c);
    if (!read_counts(a[2], &array.shape) || !read_counts(a[3], &strides) || strides.rank != array.shape.rank)
        return bad_arguments(c);
    const dc_class *typed = c->class->least == 7 ? class_in(a[6], TORCH_DTYPE) : storage->class;
    if (!typed)
        return bad_arguments(c);
    if (c->count > c->class->least && a[c->count - 1]->size)
        return dc_tree_fail(c->tree, DC_UNSUPPORTED, "a tensor is a negated or conjugated view");
    array.type = typed->type;
    array.big_endian = storage->big_endian;
    for (int axis = 0; axis < strides.rank; axis++)
        array.strides[axis] = (size_t)strides.sides[axis];

    size_t reach = dc_array_reach(&array);
    size_t offset = reach ? dc_mul((size_t)a[1]->integer, dc_dtype_size(array.type)) : 0;
    if (dc_add(offset, reach) > storage->size)
        return dc_tree_fail(c->tree, DC_DAMAGED, "a tensor reaches past the %zu bytes of its storage",
                            storage->size);
    array.data = storage->data + offset;
    return dc_tree_array(c->tree, &array);
}

static dc_node *make_parameter(const call *c)
{
    return c->arguments[0]->kind == DC_NODE_ARRAY ? c->arguments[0] : bad_arguments(c);
}

static const dc_class classes[] = {
    {"_codecs", "encode", from_latin1, .least = 2, .most = 2},
    {"builtins", "bytes", make_bytes, .least = 0, .most = 2},
    {"builtins", "bytearray", make_bytes, .least = 0, .most = 2},
    {"builtins", "set", make_list, .least = 0, .most = 1},
    {"builtins", "frozenset", make_list, .least = 0, .most = 1},
    {"collections", "OrderedDict", make_map, .least = 0, .most = 1},

    {"numpy", "dtype", make_dtype, .least = 1, .most = 3},
    {"numpy._core.multiarray", "_reconstruct", make_empty_array, .least = 3, .most = 3},
    {"numpy._core.multiarray", "scalar", make_scalar, .least = 2, .most = 2},
    {"numpy._core.numeric", "_frombuffer", from_buffer, .least = 4, .most = 5},
    {"numpy", "ndarray", .group = NDARRAY},

    {"torch", "Size", make_list, .least = 1, .most = 1},
    {"torch._utils", "_rebuild_tensor_v2", make_tensor, .least = 6, .most = 7},
    {"torch._utils", "_rebuild_tensor_v3", make_tensor, .least = 7, .most = 8},
    {"torch._utils", "_rebuild_parameter", make_parameter, .least = 3, .most = 3},
    {"torch._utils", "_rebuild_parameter_with_state", make_parameter, .least = 4, .most = 4},
    {"torch.storage", "_load_from_bytes", load_storage, .least = 1, .most = 1},
    {"torch.storage", "UntypedStorage", .group = TORCH_STORAGE, .type = DC_U8},
    {"torch", "BoolStorage", .group = TORCH_STORAGE, .type = DC_BOOL},
    {"torch", "ByteStorage", .group = TORCH_STORAGE, .type = DC_U8},
    {"torch", "CharStorage", .group = TORCH_STORAGE, .type = DC_I8},
    {"torch", "ShortStorage", .group = TORCH_STORAGE, .type = DC_I16},
    {"torch", "IntStorage", .group = TORCH_STORAGE, .type = DC_I32},
    {"torch", "LongStorage", .group = TORCH_STORAGE, .type = DC_I64},
    {"torch", "HalfStorage", .group = TORCH_STORAGE, .type = DC_F16},
    {"torch", "BFloat16Storage", .group = TORCH_STORAGE, .type = DC_BF16},
    {"torch", "FloatStorage", .group = TORCH_STORAGE, .type = DC_F32},
    {"torch", "DoubleStorage", .group = TORCH_STORAGE, .type = DC_F64},
    {"torch", "uint16", .group = TORCH_DTYPE, .type = DC_U16},
    {"torch", "uint32", .group = TORCH_DTYPE, .type = DC_U32},
    {"torch", "uint64", .group = TORCH_DTYPE, .type = DC_U64},
    {"torch", "float8_e4m3fn", .group = TORCH_DTYPE, .type = DC_F8_E4M3},
    {"torch", "float8_e5m2", .group = TORCH_DTYPE, .type = DC_F8_E5M2},
};

static dc_span present_name(dc_span module)
{
    static const char *const renamed[][2] = {
        {"__builtin__", "builtins"},
        {"numpy.core.multiarray", "numpy._core.multiarray"},
        {"numpy.core.numeric", "numpy._core.numeric"},
    };
    for (size_t i = 0; i < DC_COUNT(renamed); i++)
        if (dc_span_is(module, renamed[i][0]))
            return dc_span_of(renamed[i][1]);
    return module;
}

static dc_node *refuse(dc_tree *tree, dc_span module, dc_span name)
{
    return dc_tree_fail(tree, DC_UNSUPPORTED, "the pickle holds %s.%s, which is not plain data",
                        dc_show_name(module).text, dc_show_name(name).text);
}

dc_node *dc_class_refuse(dc_tree *tree, const dc_node *node)
{
    return refuse(tree, dc_span_of(node->object->class->module), dc_span_of(node->object->class->name));
}

dc_node *dc_class_find(dc_tree *tree, dc_span module, dc_span name)
{
    module = present_name(module);
    for (const dc_class *class = classes; class < classes + DC_COUNT(classes); class ++)
        if (dc_span_is(name, class->name) && dc_span_is(module, class->module))
            return new_object(tree, (dc_object){.class = class, .role = DC_OBJECT_CLASS});
    return refuse(tree, module, name);
}

dc_node *dc_class_call(const dc_unpickler *u, const dc_node *class, const dc_node *arguments)
{
    if (!object_in(class, DC_OBJECT_CLASS) || arguments->kind != DC_NODE_LIST)
        return dc_tree_fail(u->tree, DC_DAMAGED, "the pickle makes a call without a class and arguments");
    call c = {u, u->tree, class->object->class, arguments->items, arguments->size};
    if (!c.class->make)
        return dc_class_refuse(u->tree, class);
    if (c.count < c.class->least || c.count > c.class->most)
        return bad_arguments(&c);
    return c.class->make(&c);
}
