/* MessagePack. */
#include "data/tree.h"

#include "base/bytes.h"

#define TIMESTAMP (-1)

static dc_node *read_value(dc_scan *scan, size_t level);

static dc_node *read_items(dc_scan *scan, dc_node_kind kind, uint64_t count, size_t level)
{
    dc_node *container = dc_tree_node(scan->tree, kind);
    if (!container || !dc_tree_allows_level(scan->tree, level))
        return NULL;
    for (count *= kind == DC_NODE_MAP ? 2 : 1; count; count--)
        if (!dc_tree_append(scan->tree, container, read_value(scan, level + 1)))
            return NULL;
    return container;
}

static bool put_timestamp(dc_tree *tree, dc_node *map, const uint8_t *data, uint64_t size)
{
    uint64_t seconds, nanoseconds = 0;

    if (size == 4) {
        seconds = dc_load_be(data, 4);
    } else if (size == 8) {
        nanoseconds = dc_load_be(data, 4) >> 2;
        seconds = dc_load_be(data, 8) & (((uint64_t)1 << 34) - 1);
    } else if (size == 12) {
        nanoseconds = dc_load_be(data, 4);
        seconds = dc_load_be(data + 4, 8);
    } else {
        return dc_fail(tree->err, DC_DAMAGED, "a timestamp of %zu bytes, not 4, 8 or 12", (size_t)size);
    }
    return dc_tree_put(tree, map, "seconds", dc_tree_int(tree, (int64_t)seconds)) &&
           dc_tree_put(tree, map, "nanoseconds", dc_tree_unsigned(tree, nanoseconds));
}

/* Only the writer knows what an extension means, so its type and bytes are both passed on. */
static dc_node *read_extension(dc_scan *scan, uint64_t size)
{
    dc_tree *tree = scan->tree;
    dc_node *type = dc_scan_scalar_be(scan, DC_I8);
    const uint8_t *data = type ? dc_scan_bytes(scan, size) : NULL;
    dc_node *map = data ? dc_tree_node(tree, DC_NODE_MAP) : NULL;

    if (!map || !dc_tree_put(tree, map, "$ext", type))
        return NULL;
    if (type->integer == TIMESTAMP)
        return put_timestamp(tree, map, data, size) ? map : NULL;
    return dc_tree_put(tree, map, "data", dc_tree_string(tree, DC_NODE_BYTES, data, size)) ? map : NULL;
}

static dc_node *read_value(dc_scan *scan, size_t level)
{
    static const dc_dtype numbers[] = {DC_F32, DC_F64, DC_U8,  DC_U16, DC_U32,
                                       DC_U64, DC_I8,  DC_I16, DC_I32, DC_I64};
    /* The bytes of the length or the count that follows a code. */
    static const uint8_t size_widths[256] = {[0xc4] = 1, 2, 4, 1, 2, 4, [0xd9] = 1, 2, 4, 2, 4, 2, 4};
    dc_tree *tree = scan->tree;
    uint64_t code, size;

    if (!dc_scan_be(scan, 1, &code) || !dc_scan_be(scan, size_widths[code], &size))
        return NULL;
    if ((int8_t)code >= -32)
        return dc_tree_int(tree, (int8_t)code);
    if (code <= 0x9f)
        return read_items(scan, code <= 0x8f ? DC_NODE_MAP : DC_NODE_LIST, code & 15, level);
    if (code <= 0xbf)
        return dc_tree_text(tree, dc_scan_bytes(scan, code & 31), code & 31);
    if (code == 0xc0)
        return dc_tree_node(tree, DC_NODE_NULL);
    if (code == 0xc1)
        return dc_tree_fail(tree, DC_DAMAGED, "no MessagePack value starts with 0xc1");
    if (code <= 0xc3)
        return dc_tree_bool(tree, code == 0xc3);
    if (code <= 0xc6)
        return dc_tree_string(tree, DC_NODE_BYTES, dc_scan_bytes(scan, size), size);
    if (code <= 0xc9)
        return read_extension(scan, size);
    if (code <= 0xd3)
        return dc_scan_scalar_be(scan, numbers[code - 0xca]);
    if (code <= 0xd8)
        return read_extension(scan, 1U << (code - 0xd4));
    if (code <= 0xdb)
        return dc_tree_text(tree, dc_scan_bytes(scan, size), size);
    return read_items(scan, code <= 0xdd ? DC_NODE_LIST : DC_NODE_MAP, size, level);
}

dc_node *dc_parse_msgpack(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_scan scan = {tree, bytes, size};
    return dc_scan_finish(&scan, read_value(&scan, 1));
}
