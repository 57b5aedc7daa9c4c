#include "data/tree.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"

/* Nodes outweigh the JSON that they become, which must not count against a small limit. */
#define FREE_BYTES (64 * DC_MIB)
/* Conversion to decimal is quadratic, and Python reads no more than 4300 digits. */
#define LONGEST_INT_BYTES 1750
#define BILLION 1000000000

void dc_tree_free(dc_tree *tree)
{
    dc_arena_free(&tree->arena);
}

bool dc_tree_spend(dc_tree *tree, size_t bytes)
{
    tree->spent = dc_add(tree->spent, bytes);
    if (tree->spent <= dc_add(tree->limits->record, FREE_BYTES))
        return true;
    return dc_fail(tree->err, DC_LIMIT, "unpacks to more than the limit of %s (raise it with --limit-record)",
                   dc_size_text(tree->limits->record).text);
}

void *dc_tree_take(dc_tree *tree, size_t bytes)
{
    if (!dc_tree_spend(tree, bytes))
        return NULL;
    void *memory = dc_arena_take(&tree->arena, bytes);
    return memory ? memory : dc_tree_fail(tree, DC_SYSTEM, "out of memory");
}

void *dc_tree_copy(dc_tree *tree, const void *bytes, size_t size)
{
    void *copy = dc_tree_take(tree, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

bool dc_tree_allows_level(dc_tree *tree, size_t level)
{
    if (level > DC_TREE_DEEPEST)
        return dc_fail(tree->err, DC_LIMIT,
                       "nested more than %d levels deep, the most that --limit-depth allows",
                       DC_TREE_DEEPEST);
    if (level > tree->limits->depth)
        return dc_fail(tree->err, DC_LIMIT,
                       "nested deeper than the limit of %zu levels (raise it with --limit-depth)",
                       tree->limits->depth);
    return true;
}

static dc_node *keep(dc_tree *tree, dc_node node)
{
    return dc_tree_copy(tree, &node, sizeof node);
}

dc_node *dc_tree_node(dc_tree *tree, dc_node_kind kind)
{
    return keep(tree, (dc_node){.kind = kind});
}

dc_node *dc_tree_bool(dc_tree *tree, bool value)
{
    return keep(tree, (dc_node){.kind = DC_NODE_BOOL, .integer = value});
}

dc_node *dc_tree_int(dc_tree *tree, int64_t value)
{
    return keep(tree, (dc_node){.kind = DC_NODE_INT, .integer = value});
}

dc_node *dc_tree_unsigned(dc_tree *tree, uint64_t value)
{
    if (value <= INT64_MAX)
        return dc_tree_int(tree, (int64_t)value);
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRIu64, value);
    return dc_tree_string(tree, DC_NODE_DIGITS, dc_tree_copy(tree, digits, size), size);
}

/* A number in groups of nine decimal digits, the lowest first. */
typedef struct {
    uint32_t groups[LONGEST_INT_BYTES / 3];
    size_t count;
} decimal;

static void multiply_and_add(decimal *number, uint64_t factor, uint64_t carry)
{
    for (size_t i = 0; i < number->count; i++) {
        carry += number->groups[i] * factor;
        number->groups[i] = (uint32_t)(carry % BILLION);
        carry /= BILLION;
    }
    if (carry)
        number->groups[number->count++] = (uint32_t)carry;
}

dc_node *dc_tree_big_int(dc_tree *tree, const uint8_t *magnitude, size_t size, bool negative)
{
    for (; size && !*magnitude; size--)
        magnitude++;
    if (size < 8 || (size == 8 && *magnitude < 0x80)) {
        int64_t value = (int64_t)dc_load_be(magnitude, (int)size);
        return dc_tree_int(tree, negative ? -1 - value : value);
    }
    if (size > LONGEST_INT_BYTES)
        return dc_tree_fail(tree, DC_UNSUPPORTED,
                            "an integer of %zu bytes is too long to spell; the most is %d", size,
                            LONGEST_INT_BYTES);

    decimal number = {.count = 1};
    for (size_t i = 0; i < size; i++)
        multiply_and_add(&number, 256, magnitude[i]);
    multiply_and_add(&number, 1, negative);

    char *digits = dc_tree_take(tree, 9 * number.count + 2), *end = digits;
    if (!digits)
        return NULL;
    end += sprintf(end, "%s%" PRIu32, negative ? "-" : "", number.groups[--number.count]);
    while (number.count)
        end += sprintf(end, "%09" PRIu32, number.groups[--number.count]);
    return dc_tree_string(tree, DC_NODE_DIGITS, digits, (size_t)(end - digits));
}

dc_node *dc_tree_scalar(dc_tree *tree, dc_dtype type, const uint8_t *element, bool big_endian)
{
    int size = (int)dc_dtype_size(type);
    uint64_t bits = big_endian ? dc_load_be(element, size) : dc_load_le(element, size);
    uint64_t sign = dc_load_be((const uint8_t[8]){0x80}, size);

    switch (dc_dtype_class(type)) {
    case 'b':
        return dc_tree_bool(tree, bits);
    case 'u':
        return dc_tree_unsigned(tree, bits);
    case 'i':
        return dc_tree_int(tree, (int64_t)((bits ^ sign) - sign));
    default:
        return keep(tree, (dc_node){.kind = DC_NODE_FLOAT, .real = dc_dtype_value(type, &bits, 0)});
    }
}

dc_node *dc_tree_string(dc_tree *tree, dc_node_kind kind, const void *bytes, size_t size)
{
    return bytes ? keep(tree, (dc_node){.kind = kind, .size = size, .bytes = bytes}) : NULL;
}

dc_node *dc_tree_text(dc_tree *tree, const void *bytes, size_t size)
{
    if (bytes && !dc_utf8_valid(bytes, size))
        return dc_tree_fail(tree, DC_DAMAGED, "a string is not UTF-8");
    return dc_tree_string(tree, DC_NODE_TEXT, bytes, size);
}

dc_node *dc_tree_array(dc_tree *tree, const dc_array *array)
{
    const dc_array *copy = dc_tree_copy(tree, array, sizeof *array);
    return copy ? keep(tree, (dc_node){.kind = DC_NODE_ARRAY, .array = copy}) : NULL;
}

/* Room follows the items that have come, never a count that the input claims. It is a power of two. */
bool dc_tree_append(dc_tree *tree, dc_node *container, dc_node *item)
{
    if (!container || !item)
        return false;
    size_t count = container->size;
    if (count != 1 && !(count & (count - 1))) {
        dc_node **items = dc_tree_take(tree, 2 * DC_MAX(count, 1) * sizeof(dc_node *));
        if (!items)
            return false;
        container->items = count ? memcpy(items, container->items, count * sizeof(dc_node *)) : items;
    }
    container->items[container->size++] = item;
    return true;
}

bool dc_tree_put(dc_tree *tree, dc_node *map, const char *key, dc_node *item)
{
    return item && dc_tree_append(tree, map, dc_tree_string(tree, DC_NODE_TEXT, key, strlen(key))) &&
           dc_tree_append(tree, map, item);
}

dc_shown_name dc_show_name(dc_span name)
{
    dc_shown_name shown = {0};
    dc_buffer visible = {0};

    dc_put_visible(&visible, name.text, DC_MIN(name.length, sizeof shown.text));
    const char *text = dc_buffer_text(&visible);
    size_t size = strnlen(text, sizeof shown.text - 1);
    while (!dc_utf8_valid(text, size))
        size--;
    memcpy(shown.text, text, size);
    dc_buffer_free(&visible);
    return shown;
}

const uint8_t *dc_scan_bytes(dc_scan *scan, uint64_t count)
{
    if (count > scan->left)
        return dc_tree_fail(scan->tree, DC_DAMAGED, "ends inside a value, after %zu of %" PRIu64 " bytes",
                            scan->left, count);
    scan->left -= count;
    scan->at += count;
    return scan->at - count;
}

bool dc_scan_be(dc_scan *scan, int width, uint64_t *value)
{
    const uint8_t *bytes = dc_scan_bytes(scan, (uint64_t)width);
    *value = bytes ? dc_load_be(bytes, width) : 0;
    return bytes;
}

bool dc_scan_le(dc_scan *scan, int width, uint64_t *value)
{
    const uint8_t *bytes = dc_scan_bytes(scan, (uint64_t)width);
    *value = bytes ? dc_load_le(bytes, width) : 0;
    return bytes;
}

dc_node *dc_scan_scalar_be(dc_scan *scan, dc_dtype type)
{
    const uint8_t *bytes = dc_scan_bytes(scan, dc_dtype_size(type));
    return bytes ? dc_tree_scalar(scan->tree, type, bytes, true) : NULL;
}

dc_node *dc_scan_finish(dc_scan *scan, dc_node *root)
{
    if (root && scan->left)
        return dc_tree_fail(scan->tree, DC_DAMAGED, "the value is followed by %s of something else",
                            dc_size_text(scan->left).text);
    return root;
}
