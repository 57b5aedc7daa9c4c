/* What every structured format is parsed to: the values of JSON, with byte strings and arrays besides.
 *
 * Nodes point into the input where they can, and last as long as both it and their tree. A pickle can put one
 * node in many places, even inside itself, so whoever walks a tree must watch for that. */
#pragma once

#include "base/arena.h"
#include "base/limits.h"
#include "base/parse.h"
#include "data/array.h"

/* Parsers and walks recurse, so the limit on nesting stops here however far it is raised. */
#define DC_TREE_DEEPEST 2000

typedef enum {
    DC_NODE_NULL,
    DC_NODE_BOOL,
    DC_NODE_INT,
    DC_NODE_DIGITS, /* an integer that may pass 64 bits, in decimal */
    DC_NODE_FLOAT,
    DC_NODE_TEXT, /* UTF-8; from a pickle, perhaps with surrogates */
    DC_NODE_BYTES,
    DC_NODE_ARRAY,
    DC_NODE_LIST,
    DC_NODE_MAP,    /* its items are key, value, key, value */
    DC_NODE_OBJECT, /* a class, or a part of an array, which only the pickle reader can use */
} dc_node_kind;

typedef struct dc_node {
    dc_node_kind kind;
    size_t size; /* of digits, text or bytes; or the count of items */
    union {
        int64_t integer; /* also a bool */
        double real;
        const char *text;
        const uint8_t *bytes;
        const dc_array *array;
        struct dc_node **items;
        struct dc_object *object;
    };
    struct dc_node_notes *notes; /* for the walker's use */
} dc_node;

static inline dc_span dc_node_span(const dc_node *string)
{
    return (dc_span){string->text, string->size};
}

/* Starts zeroed but for `limits` and `err`. Whatever returns NULL or false below has set *err. */
typedef struct {
    const dc_limits *limits;
    dc_error *err;
    dc_arena arena;
    size_t spent; /* bytes */
} dc_tree;

#define dc_tree_fail(tree, ...) (dc_error_set((tree)->err, __VA_ARGS__), NULL)

void dc_tree_free(dc_tree *tree);
/* Counts bytes against the limit on a record, which thus bounds the memory and the work of parsing too. */
bool dc_tree_spend(dc_tree *tree, size_t bytes);
void *dc_tree_take(dc_tree *tree, size_t bytes);
void *dc_tree_copy(dc_tree *tree, const void *bytes, size_t size);
/* Whether a container may lie at `level`, where the outermost is 1. */
bool dc_tree_allows_level(dc_tree *tree, size_t level);

dc_node *dc_tree_node(dc_tree *tree, dc_node_kind kind); /* null, or an empty container */
dc_node *dc_tree_bool(dc_tree *tree, bool value);
dc_node *dc_tree_int(dc_tree *tree, int64_t value);
dc_node *dc_tree_unsigned(dc_tree *tree, uint64_t value);
/* A big-endian magnitude n, or -1 - n if `negative`. */
dc_node *dc_tree_big_int(dc_tree *tree, const uint8_t *magnitude, size_t size, bool negative);
/* One element of an array, as a bool or a number. */
dc_node *dc_tree_scalar(dc_tree *tree, dc_dtype type, const uint8_t *element, bool big_endian);
dc_node *dc_tree_string(dc_tree *tree, dc_node_kind kind, const void *bytes, size_t size); /* unchecked */
dc_node *dc_tree_text(dc_tree *tree, const void *bytes, size_t size);                      /* must be UTF-8 */
dc_node *dc_tree_array(dc_tree *tree, const dc_array *array);

/* Both are false for a NULL item, so that the result of the call that made it need not be checked first. */
bool dc_tree_append(dc_tree *tree, dc_node *container, dc_node *item);
bool dc_tree_put(dc_tree *tree, dc_node *map, const char *key, dc_node *item);

/* For errors: the start of a name from the input, fit to print on one line. */
typedef struct {
    char text[96];
} dc_shown_name;

dc_shown_name dc_show_name(dc_span name);

/* The input that a parser has yet to read. */
typedef struct {
    dc_tree *tree;
    const uint8_t *at;
    size_t left;
} dc_scan;

const uint8_t *dc_scan_bytes(dc_scan *scan, uint64_t count);
bool dc_scan_be(dc_scan *scan, int width, uint64_t *value);
bool dc_scan_le(dc_scan *scan, int width, uint64_t *value);
dc_node *dc_scan_scalar_be(dc_scan *scan, dc_dtype type);
/* Returns `root`, unless input is left over. */
dc_node *dc_scan_finish(dc_scan *scan, dc_node *root);

/* The formats. Each reads the whole of `bytes`. */
dc_node *dc_parse_npy(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_npz(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_tenbin(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_msgpack(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_cbor(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_pickle(dc_tree *tree, const uint8_t *bytes, size_t size);
dc_node *dc_parse_pth(dc_tree *tree, const uint8_t *bytes, size_t size);
