/* WebDataset's tenbin: for each array, a chunk that describes it and a chunk of elements. */
#include "data/tree.h"

#include <string.h>

#include "base/bytes.h"
#include "data/npy.h"

#define WORD ((size_t)8)
#define ALIGNMENT 64

enum { TYPE_WORD, NAME_WORD, RANK_WORD, FIRST_SIDE_WORD };

static const uint8_t *read_chunk(dc_scan *scan, uint64_t *size)
{
    const uint8_t *magic = dc_scan_bytes(scan, WORD);
    if (magic && memcmp(magic, "~TenBin~", WORD) != 0)
        return dc_tree_fail(scan->tree, DC_DAMAGED, "a chunk does not start with ~TenBin~");
    return magic && dc_scan_le(scan, WORD, size) ? dc_scan_bytes(scan, dc_round_up(*size, ALIGNMENT)) : NULL;
}

static bool parse_shape(const uint8_t *header, size_t size, dc_shape *shape)
{
    if (size < FIRST_SIDE_WORD * WORD)
        return false;
    uint64_t rank = dc_load_le(header + RANK_WORD * WORD, WORD);
    if (rank > DC_MAX_RANK || size < (FIRST_SIDE_WORD + rank) * WORD)
        return false;
    shape->rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++) {
        uint64_t side = dc_load_le(header + (FIRST_SIDE_WORD + axis) * WORD, WORD);
        if (side > DC_LONGEST_SIDE)
            return false;
        shape->sides[axis] = (int64_t)side;
    }
    return true;
}

static dc_node *read_array(dc_scan *scan)
{
    dc_tree *tree = scan->tree;
    dc_array array = {0};
    uint64_t size;
    const uint8_t *header = read_chunk(scan, &size);

    if (!header)
        return NULL;
    if (!parse_shape(header, size, &array.shape))
        return dc_tree_fail(tree, DC_DAMAGED, "a tenbin header has no valid shape");
    const char *code = (const char *)header + TYPE_WORD * WORD;
    if (!dc_npy_type((dc_span){code, strnlen(code, WORD)}, &array.type, tree->err))
        return NULL;
    array.data = read_chunk(scan, &size);
    if (!array.data)
        return NULL;
    size_t promised = dc_shape_bytes(&array.shape, array.type);
    if (size != promised)
        return dc_tree_fail(tree, DC_DAMAGED, "%zu bytes of data where the tenbin header promises %zu",
                            (size_t)size, promised);
    dc_array_pack(&array, false);
    return dc_tree_array(tree, &array);
}

dc_node *dc_parse_tenbin(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_scan scan = {tree, bytes, size};
    dc_node *list = dc_tree_node(tree, DC_NODE_LIST);

    while (scan.left)
        if (!dc_tree_append(tree, list, read_array(&scan)))
            return NULL;
    return list;
}
