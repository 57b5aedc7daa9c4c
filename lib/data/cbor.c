/* CBOR (RFC 8949), with the typed arrays of RFC 8746. */
#include "data/tree.h"

#include <inttypes.h>

enum { UNSIGNED, NEGATIVE, BYTES, TEXT, LIST, MAP, TAG, SIMPLE };
enum { FALSE = 20, TRUE, NIL, UNDEFINED, ONE_BYTE, HALF, SINGLE, DOUBLE, INDEFINITE = 31 };
enum {
    TAG_DATE = 0,
    TAG_EPOCH = 1,
    TAG_BIG_UNSIGNED = 2,
    TAG_BIG_NEGATIVE = 3,
    TAG_STRING_REFERENCE = 25,
    TAG_SHAREABLE = 28,
    TAG_SHARED_REFERENCE = 29,
    TAG_URI = 32,
    TAG_FIRST_ARRAY = 64,
    TAG_LAST_ARRAY = 87,
    TAG_STRING_NAMESPACE = 256,
    TAG_SET = 258,
    TAG_SELF_DESCRIBED = 55799,
};

#define BREAK 0xff

typedef struct {
    int major, minor;
    uint64_t argument;
} head;

static dc_node *read_value(dc_scan *scan, size_t level);

static bool read_head(dc_scan *scan, head *h)
{
    uint64_t byte;
    if (!dc_scan_be(scan, 1, &byte))
        return false;
    *h = (head){(int)(byte >> 5), (int)(byte & 31), byte & 31};
    if (h->minor < ONE_BYTE || (h->minor == INDEFINITE && h->major >= BYTES && h->major <= MAP))
        return true;
    if (h->minor > DOUBLE)
        return dc_fail(scan->tree->err, DC_DAMAGED, "no CBOR value starts with 0x%02x", (unsigned)byte);
    return dc_scan_be(scan, 1 << (h->minor - ONE_BYTE), &h->argument);
}

static bool skip_break(dc_scan *scan)
{
    return scan->left && *scan->at == BREAK && dc_scan_bytes(scan, 1);
}

static bool join_chunks(dc_scan *scan, int major, dc_buffer *joined)
{
    while (!skip_break(scan)) {
        head chunk;
        if (!read_head(scan, &chunk))
            return false;
        if (chunk.major != major || chunk.minor == INDEFINITE)
            return dc_fail(scan->tree->err, DC_DAMAGED, "a string in pieces has a piece of another kind");
        const uint8_t *bytes = dc_scan_bytes(scan, chunk.argument);
        if (!bytes)
            return false;
        dc_buffer_append(joined, bytes, chunk.argument);
    }
    return dc_buffer_check(joined, scan->tree->err);
}

static dc_node *read_string(dc_scan *scan, const head *h)
{
    const uint8_t *bytes;
    size_t size = h->argument;

    if (h->minor == INDEFINITE) {
        dc_buffer joined = {0};
        bytes =
            join_chunks(scan, h->major, &joined) ? dc_tree_copy(scan->tree, joined.data, joined.size) : NULL;
        size = joined.size;
        dc_buffer_free(&joined);
    } else {
        bytes = dc_scan_bytes(scan, size);
    }
    return h->major == TEXT ? dc_tree_text(scan->tree, bytes, size)
                            : dc_tree_string(scan->tree, DC_NODE_BYTES, bytes, size);
}

static dc_node *read_items(dc_scan *scan, const head *h, size_t level)
{
    dc_node *container = dc_tree_node(scan->tree, h->major == MAP ? DC_NODE_MAP : DC_NODE_LIST);
    if (!container || !dc_tree_allows_level(scan->tree, level))
        return NULL;
    for (uint64_t i = 0; h->minor == INDEFINITE ? !skip_break(scan) : i < h->argument; i++)
        for (int part = h->major == MAP ? 2 : 1; part; part--)
            if (!dc_tree_append(scan->tree, container, read_value(scan, level + 1)))
                return NULL;
    return container;
}

/* The tag's low bits say: float, signed, little-endian, and two for the width. Kept out of line so that the
 * array is not on the stack at every level. */
__attribute__((noinline)) static dc_node *typed_array(dc_tree *tree, uint64_t tag, const dc_node *content)
{
    static const dc_dtype types[3][4] = {{DC_U8, DC_U16, DC_U32, DC_U64},
                                         {DC_I8, DC_I16, DC_I32, DC_I64},
                                         {DC_F16, DC_F32, DC_F64, DC_DTYPE_COUNT}};
    dc_array array = {
        .type = types[(tag - TAG_FIRST_ARRAY) >> 3][tag & 3], .big_endian = !(tag & 4), .strides = {1}};

    if (array.type == DC_DTYPE_COUNT)
        return dc_tree_fail(tree, DC_UNSUPPORTED, "an array of 128-bit floats has no tensor type");
    size_t size = dc_dtype_size(array.type);
    if (content->kind != DC_NODE_BYTES || content->size % size)
        return dc_tree_fail(tree, DC_DAMAGED, "a typed array does not hold whole elements");
    array.shape = *DC_SHAPE((int64_t)(content->size / size));
    array.data = content->bytes;
    return dc_tree_array(tree, &array);
}

static dc_node *apply_tag(dc_tree *tree, uint64_t tag, dc_node *content)
{
    switch (tag) {
    case TAG_DATE:
    case TAG_EPOCH:
    case TAG_SHAREABLE:
    case TAG_URI:
    case TAG_STRING_NAMESPACE:
    case TAG_SET:
    case TAG_SELF_DESCRIBED:
        return content;
    case TAG_BIG_UNSIGNED:
    case TAG_BIG_NEGATIVE:
        if (content->kind != DC_NODE_BYTES)
            return dc_tree_fail(tree, DC_DAMAGED, "a big integer is not a byte string");
        return dc_tree_big_int(tree, content->bytes, content->size, tag == TAG_BIG_NEGATIVE);
    case TAG_STRING_REFERENCE:
    case TAG_SHARED_REFERENCE:
        return dc_tree_fail(tree, DC_UNSUPPORTED, "CBOR references (tag %" PRIu64 ") are not followed", tag);
    default:
        break;
    }
    if (tag >= TAG_FIRST_ARRAY && tag <= TAG_LAST_ARRAY)
        return typed_array(tree, tag, content);
    dc_node *map = dc_tree_node(tree, DC_NODE_MAP);
    bool ok = dc_tree_put(tree, map, "$tag", dc_tree_unsigned(tree, tag)) &&
              dc_tree_put(tree, map, "value", content);
    return ok ? map : NULL;
}

static dc_node *simple_value(dc_tree *tree, const head *h)
{
    static const dc_dtype floats[] = {DC_F16, DC_F32, DC_F64};

    if (h->minor == FALSE || h->minor == TRUE)
        return dc_tree_bool(tree, h->minor == TRUE);
    if (h->minor == NIL || h->minor == UNDEFINED)
        return dc_tree_node(tree, DC_NODE_NULL);
    if (h->minor >= HALF && h->minor <= DOUBLE)
        return dc_tree_scalar(tree, floats[h->minor - HALF], (const uint8_t *)&h->argument, false);
    return dc_tree_fail(tree, DC_UNSUPPORTED, "CBOR's simple value %" PRIu64 " has no meaning", h->argument);
}

static dc_node *read_value(dc_scan *scan, size_t level)
{
    dc_tree *tree = scan->tree;
    dc_node *content;
    head h;

    if (!read_head(scan, &h))
        return NULL;
    switch (h.major) {
    case UNSIGNED:
        return dc_tree_unsigned(tree, h.argument);
    case NEGATIVE:
        return h.argument <= INT64_MAX ? dc_tree_int(tree, -1 - (int64_t)h.argument)
                                       : dc_tree_big_int(tree, scan->at - 8, 8, true);
    case BYTES:
    case TEXT:
        return read_string(scan, &h);
    case LIST:
    case MAP:
        return read_items(scan, &h, level);
    case TAG: /* counts as a level, or a chain of tags would have no bound */
        content = dc_tree_allows_level(tree, level) ? read_value(scan, level + 1) : NULL;
        return content ? apply_tag(tree, h.argument, content) : NULL;
    default:
        return simple_value(tree, &h);
    }
}

dc_node *dc_parse_cbor(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_scan scan = {tree, bytes, size};
    return dc_scan_finish(&scan, read_value(&scan, 1));
}
