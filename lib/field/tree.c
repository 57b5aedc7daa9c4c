/* A tree is measured before any of it is written. Measuring visits each container once however often it is
 * shared, so a value that would be endless or huge when written out is refused as fast as it was read. */
#include "field/tree.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "data/pickle.h"
#include "data/spell.h"

#define MARKER "$tensor"
#define ENTRY_BYTES 48 /* the least that a tensor adds to a header, besides its name */

typedef struct {
    size_t bytes; /* of JSON and tensors, at least */
    size_t tensors, levels;
} extent;

typedef struct dc_node_notes {
    extent extent;      /* its levels are 0 while the items are being measured */
    size_t start, size; /* in the JSON, once written */
} notes;

typedef struct {
    dc_tree *tree;
    dc_record *record;
    dc_buffer json, path, key;
    size_t data_bytes, header_bytes; /* of the record so far, without the JSON */
    size_t clashes;
} writer;

static bool is_container(const dc_node *node)
{
    return node->kind == DC_NODE_LIST || node->kind == DC_NODE_MAP;
}

static bool is_tensor(const dc_node *node)
{
    return node->kind == DC_NODE_ARRAY || node->kind == DC_NODE_BYTES;
}

static bool holds_tensors(const dc_node *node)
{
    return is_container(node) ? node->notes->extent.tensors > 0 : is_tensor(node);
}

static bool measure(dc_tree *tree, dc_node *node, size_t level, extent *out);

static bool measure_items(dc_tree *tree, dc_node *node, size_t level)
{
    extent total = {.bytes = 1}, item;

    node->notes = dc_tree_copy(tree, &(notes){0}, sizeof(notes));
    if (!node->notes || !dc_tree_allows_level(tree, level))
        return false;
    for (size_t i = 0; i < node->size; i++) {
        bool is_key = node->kind == DC_NODE_MAP && i % 2 == 0;
        if (!measure(tree, node->items[i], level + 1, &item))
            return false;
        if (is_key && item.bytes > tree->limits->header)
            return dc_fail(tree->err, DC_LIMIT,
                           "a key is over the limit of %s (raise it with --limit-header)",
                           dc_size_text(tree->limits->header).text);
        total.bytes = dc_add(total.bytes, dc_add(item.bytes, 1));
        total.tensors = dc_add(total.tensors, is_key ? 0 : item.tensors);
        total.levels = DC_MAX(total.levels, item.levels);
    }
    total.levels++;
    node->notes->extent = total;
    return true;
}

static bool measure(dc_tree *tree, dc_node *node, size_t level, extent *out)
{
    *out = (extent){.bytes = DC_MAX(node->size, 1), .tensors = is_tensor(node)};
    if (node->kind == DC_NODE_OBJECT)
        return dc_class_refuse(tree, node);
    if (node->kind == DC_NODE_ARRAY)
        out->bytes = dc_shape_bytes(&node->array->shape, node->array->type);
    if (!is_container(node))
        return true;
    if (!node->notes && !measure_items(tree, node, level))
        return false;
    *out = node->notes->extent;
    if (!out->levels)
        return dc_fail(tree->err, DC_UNSUPPORTED, "a value holds itself");
    return dc_tree_allows_level(tree, level + out->levels - 1);
}

static bool fits(const writer *w, size_t more_bytes)
{
    return dc_limit_record(w->tree->limits, dc_add(w->data_bytes + w->json.size, more_bytes), w->tree->err);
}

/* Out of line, so that the shape is not on the stack at every level. */
__attribute__((noinline)) static bool add_tensor(writer *w, const char *name, const dc_node *node)
{
    const dc_array *array = node->kind == DC_NODE_ARRAY ? node->array : NULL;
    size_t bytes = array ? dc_shape_bytes(&array->shape, array->type) : node->size;

    w->header_bytes += strlen(name) + ENTRY_BYTES;
    if (!fits(w, bytes) || !dc_limit_header(w->tree->limits, w->header_bytes, w->tree->err))
        return false;
    w->data_bytes += bytes;
    void *data = array ? dc_record_add(w->record, name, NULL, array->type, &array->shape, NULL)
                       : dc_record_add(w->record, name, NULL, DC_U8, DC_SHAPE((int64_t)bytes), node->bytes);
    if (!data)
        return dc_fail_memory(w->tree->err);
    if (array)
        dc_array_gather(array, data);
    return true;
}

static bool is_taken(const dc_record *record, const char *name)
{
    return dc_record_tensor(record, name, NULL) || dc_record_get(record, name, NULL);
}

/* One count serves all clashes, so that many under one name cost no more than many under different names. */
static bool lift(writer *w, const dc_node *node)
{
    size_t plain = w->path.size;
    while (!w->path.failed && is_taken(w->record, dc_buffer_text(&w->path))) {
        w->path.size = plain;
        dc_buffer_printf(&w->path, "~%zu", ++w->clashes + 1);
    }
    const char *name = dc_buffer_text(&w->path);
    dc_buffer_puts(&w->json, "{\"" MARKER "\":");
    dc_json_put_string(&w->json, name);
    dc_buffer_putc(&w->json, '}');
    return dc_buffer_check(&w->path, w->tree->err) && add_tensor(w, name, node);
}

/* Leaves the key's text in w->key. A key that reads $tensor, $$tensor and so on gains a dollar, so that no
 * map of the user's passes for a marker. */
static bool put_key(writer *w, const dc_node *key)
{
    dc_buffer_clear(&w->key);
    if (!dc_spell_key(&w->key, key))
        return dc_fail(w->tree->err, DC_UNSUPPORTED, "a key is not text, a scalar or a tuple of those");
    const char *text = dc_buffer_text(&w->key);
    if (!dc_buffer_check(&w->key, w->tree->err))
        return false;
    size_t dollars = strspn(text, "$");
    if (dollars && dc_span_is((dc_span){text + dollars - 1, w->key.size - dollars + 1}, MARKER))
        dc_buffer_printf(&w->json, "\"$%s\"", text);
    else
        dc_spell_scalar(&w->json, &(dc_node){.kind = DC_NODE_TEXT, .size = w->key.size, .text = text});
    dc_buffer_putc(&w->json, ':');
    return true;
}

static bool put_value(writer *w, const dc_node *node, char separator);

/* `separator` comes between the path so far and an item's key or position. */
static bool put_items(writer *w, const dc_node *node, char separator)
{
    bool map = node->kind == DC_NODE_MAP;
    size_t parent = w->path.size;

    dc_buffer_putc(&w->json, map ? '{' : '[');
    for (size_t i = 0; i < node->size; i++) {
        if (i)
            dc_buffer_putc(&w->json, ',');
        if (map && !put_key(w, node->items[i++]))
            return false;
        if (holds_tensors(node->items[i])) {
            dc_buffer_putc(&w->path, separator);
            if (map)
                dc_put_visible(&w->path, dc_buffer_text(&w->key), w->key.size);
            else
                dc_buffer_put_int(&w->path, (int64_t)i);
        }
        if (!dc_limit_header(w->tree->limits, w->path.size, w->tree->err) ||
            !put_value(w, node->items[i], '/'))
            return false;
        w->path.size = parent;
    }
    dc_buffer_putc(&w->json, map ? '}' : ']');
    return true;
}

static bool put_value(writer *w, const dc_node *node, char separator)
{
    notes *known = node->notes;

    if (is_tensor(node)) {
        if (!lift(w, node))
            return false;
    } else if (!is_container(node)) {
        dc_spell_scalar(&w->json, node);
    } else if (known->size && !known->extent.tensors) { /* shared, and it reads the same wherever it is */
        if (!fits(w, known->size))
            return false;
        uint8_t *copy = dc_buffer_extend(&w->json, known->size);
        if (copy)
            memcpy(copy, w->json.data + known->start, known->size);
    } else {
        known->start = w->json.size;
        if (!put_items(w, node, separator))
            return false;
        known->size = w->json.size - known->start;
    }
    return dc_buffer_check(&w->json, w->tree->err) && fits(w, 0);
}

static bool add_root(writer *w, const char *field, dc_node *root)
{
    dc_tree *tree = w->tree;
    extent whole;

    if (!measure(tree, root, 1, &whole) || !fits(w, whole.bytes) ||
        !dc_limit_header(tree->limits, dc_mul(whole.tensors, ENTRY_BYTES), tree->err))
        return false;
    dc_record_set(w->record, field, "kind", root->kind == DC_NODE_ARRAY ? "array" : "json");
    if (root->kind == DC_NODE_ARRAY)
        return add_tensor(w, field, root);

    /* The field goes before its tensors, in a place that is filled once the JSON is known. */
    dc_record_declare(w->record, field, NULL, DC_U8, DC_SHAPE(0));
    dc_buffer_printf(&w->path, "%s%s", field, root->kind == DC_NODE_BYTES ? ":bytes" : "");
    if (!put_value(w, root, ':'))
        return false;
    dc_record_add(w->record, field, NULL, DC_U8, DC_SHAPE((int64_t)w->json.size), w->json.data);
    return !w->record->failed || dc_fail_memory(tree->err);
}

static bool everything(const char *name, bool tensor, const void *context)
{
    (void)name, (void)tensor, (void)context;
    return true;
}

bool dc_add_tree(dc_record *record, const char *field, dc_tree_format format, const uint8_t *bytes,
                 size_t size, const dc_limits *limits, dc_error *err)
{
    static dc_node *(*const parsers[])(dc_tree *, const uint8_t *, size_t) = {
        [DC_NPY] = dc_parse_npy,         [DC_NPZ] = dc_parse_npz,   [DC_TENBIN] = dc_parse_tenbin,
        [DC_MSGPACK] = dc_parse_msgpack, [DC_CBOR] = dc_parse_cbor, [DC_PICKLE] = dc_parse_pickle,
        [DC_PTH] = dc_parse_pth,
    };
    dc_tree tree = {.limits = limits, .err = err};
    writer w = {.tree = &tree, .record = record, .data_bytes = dc_record_bytes(record)};
    size_t tensors = record->tensors.count, metadata = record->metadata.count;

    if (dc_record_tensor(record, field, NULL))
        return dc_fail(err, DC_INVALID, "the record has a tensor of this name already");
    if (!size && format != DC_TENBIN) /* which is how it writes an empty list */
        return dc_fail(err, DC_DAMAGED, "is empty");
    dc_node *root = parsers[format](&tree, bytes, size);
    bool ok = root && add_root(&w, field, root);
    if (!ok) {
        record->tensors.count = tensors;
        record->metadata.count = metadata;
        dc_record_filter(record, everything, NULL); /* forgets the names of what was cut off */
    }
    dc_buffer_free(&w.json);
    dc_buffer_free(&w.path);
    dc_buffer_free(&w.key);
    dc_tree_free(&tree);
    return ok;
}
