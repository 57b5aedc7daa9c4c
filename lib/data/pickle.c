#include "data/pickle.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Named as in Python's pickletools. */
enum {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    POP = '0',
    POP_MARK = '1',
    DUP = '2',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    INT = 'I',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINSTRING = 'T',
    SHORT_BINSTRING = 'U',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    BUILD = 'b',
    GLOBAL = 'c',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    NEWOBJ,
    EXT1,
    EXT2,
    EXT4,
    TUPLE1,
    TUPLE2,
    TUPLE3,
    NEWTRUE,
    NEWFALSE,
    LONG1,
    LONG4,
    SHORT_BINUNICODE,
    BINUNICODE8,
    BINBYTES8,
    EMPTY_SET,
    ADDITEMS,
    FROZENSET,
    NEWOBJ_EX,
    STACK_GLOBAL,
    MEMOIZE,
    FRAME,
    BYTEARRAY8,
    NEXT_BUFFER,
    READONLY_BUFFER,
};

/* The bytes of the little-endian number after an opcode: its value, a length or a place in the memo. */
static const uint8_t argument_widths[256] = {
    [BININT1] = 1,    [SHORT_BINBYTES] = 1, [SHORT_BINSTRING] = 1, [SHORT_BINUNICODE] = 1,
    [LONG1] = 1,      [BINGET] = 1,         [BINPUT] = 1,          [PROTO] = 1,
    [BININT2] = 2,    [BININT] = 4,         [BINBYTES] = 4,        [BINSTRING] = 4,
    [BINUNICODE] = 4, [LONG4] = 4,          [LONG_BINGET] = 4,     [LONG_BINPUT] = 4,
    [BINBYTES8] = 8,  [BINUNICODE8] = 8,    [BYTEARRAY8] = 8,      [FRAME] = 8,
};

#define GROUP UINT8_MAX /* all that came after the latest mark, which goes too */

/* How many values an opcode uses from the top of the stack, besides a container that it adds them to. */
static const uint8_t operand_counts[256] = {
    [POP] = 1,          [DUP] = 1,          [BINPUT] = 1,        [LONG_BINPUT] = 1, [MEMOIZE] = 1,
    [BINPERSID] = 1,    [APPEND] = 1,       [TUPLE1] = 1,        [TUPLE2] = 2,      [TUPLE3] = 3,
    [SETITEM] = 2,      [STACK_GLOBAL] = 2, [REDUCE] = 2,        [NEWOBJ] = 2,      [BUILD] = 2,
    [POP_MARK] = GROUP, [TUPLE] = GROUP,    [FROZENSET] = GROUP, [APPENDS] = GROUP, [ADDITEMS] = GROUP,
    [SETITEMS] = GROUP,
};

typedef struct {
    const dc_unpickler *u;
    dc_tree *tree;
    dc_scan *scan;
    size_t size; /* of the input */
    DC_VECTOR(dc_node *) stack, memo;
    DC_VECTOR(size_t) marks; /* heights of the stack */
} machine;

static bool malformed(machine *m, const char *why)
{
    return dc_fail(m->tree->err, DC_DAMAGED, "the pickle %s, at byte %zu", why, m->size - m->scan->left);
}

static bool push(machine *m, dc_node *node)
{
    return node && (DC_PUSH(&m->stack, node) || dc_fail_memory(m->tree->err));
}

/* The values above the latest mark, which are all that an opcode can reach. */
static size_t reachable(const machine *m)
{
    return m->stack.count - (m->marks.count ? m->marks.at[m->marks.count - 1] : 0);
}

/* The top `count` values, which stay on the stack; or NULL. */
static dc_node **peek(machine *m, size_t count)
{
    if (count <= reachable(m))
        return m->stack.at + m->stack.count - count;
    malformed(m, "uses a value that it has not made");
    return NULL;
}

static bool replace(machine *m, size_t count, dc_node *node)
{
    m->stack.count -= count;
    return push(m, node);
}

/* Removes the latest mark, and counts the values that came after it. */
static bool unmark(machine *m, size_t *count)
{
    if (!m->marks.count)
        return malformed(m, "closes a group that it has not opened");
    *count = reachable(m);
    m->marks.count--;
    return true;
}

static bool move_into(machine *m, dc_node *container, size_t count)
{
    m->stack.count -= count;
    for (size_t i = 0; i < count; i++)
        if (!dc_tree_append(m->tree, container, m->stack.at[m->stack.count + i]))
            return false;
    return true;
}

static bool make_list(machine *m, size_t count)
{
    dc_node *list = dc_tree_node(m->tree, DC_NODE_LIST);
    return move_into(m, list, count) && push(m, list);
}

/* Moves the top `count` values into the container below them. */
static bool add_items(machine *m, dc_node_kind kind, size_t count)
{
    dc_node **top = peek(m, count + 1);
    if (!top)
        return false;
    if (top[0]->kind != kind || (kind == DC_NODE_MAP && count % 2))
        return malformed(m, "adds items to a value that cannot hold them");
    return move_into(m, top[0], count);
}

static bool remember(machine *m, uint64_t place, dc_node *node)
{
    if (place > m->size) /* writers count up, and each entry costs them a byte at least */
        return malformed(m, "numbers a value beyond its own length");
    while (m->memo.count <= place)
        if (!DC_PUSH(&m->memo, NULL))
            return dc_fail_memory(m->tree->err);
    m->memo.at[place] = node;
    return true;
}

static bool recall(machine *m, uint64_t place)
{
    if (place >= m->memo.count || !m->memo.at[place])
        return malformed(m, "refers to a value that it has not stored");
    return push(m, m->memo.at[place]);
}

/* Python's strings may hold lone surrogates, as file names that are not UTF-8 do. */
static bool push_text(machine *m, uint64_t size)
{
    const uint8_t *bytes = dc_scan_bytes(m->scan, size);
    for (size_t at = 0, length; bytes && at < size; at += length) {
        bool surrogate =
            size - at >= 3 && bytes[at] == 0xed && bytes[at + 1] >> 5 == 5 && bytes[at + 2] >> 6 == 2;
        length = surrogate ? 3 : dc_utf8_length((const char *)bytes + at, size - at);
        if (!length)
            return malformed(m, "has a string that is not UTF-8");
    }
    return push(m, dc_tree_string(m->tree, DC_NODE_TEXT, bytes, size));
}

/* Python 2 had one type for text and bytes. */
static bool push_old_string(machine *m, uint64_t size)
{
    const uint8_t *bytes = dc_scan_bytes(m->scan, size);
    bool text = bytes && dc_utf8_valid((const char *)bytes, size);
    return push(m, dc_tree_string(m->tree, text ? DC_NODE_TEXT : DC_NODE_BYTES, bytes, size));
}

/* Little-endian two's complement, in which a negative number is -1 less its inverted bits. */
static bool push_long(machine *m, uint64_t size)
{
    const uint8_t *bytes = dc_scan_bytes(m->scan, size);
    uint8_t *magnitude = bytes ? dc_tree_take(m->tree, size) : NULL;
    if (!magnitude)
        return false;
    bool negative = size && bytes[size - 1] >= 0x80;
    for (size_t i = 0; i < size; i++)
        magnitude[i] = bytes[size - 1 - i] ^ (negative ? 0xff : 0);
    return push(m, dc_tree_big_int(m->tree, magnitude, size, negative));
}

static bool read_line(machine *m, dc_span *line)
{
    const uint8_t *end = memchr(m->scan->at, '\n', m->scan->left);
    if (!end)
        return malformed(m, "ends inside a line");
    *line = (dc_span){(const char *)m->scan->at, (size_t)(end - m->scan->at)};
    return dc_scan_bytes(m->scan, line->length + 1);
}

/* How Python 2 wrote integers of 33 to 64 bits. */
static bool push_decimal(machine *m)
{
    dc_span line;
    int64_t value;
    if (!read_line(m, &line))
        return false;
    return dc_parse_int(line, &value) ? push(m, dc_tree_int(m->tree, value))
                                      : malformed(m, "has a bad integer");
}

static bool push_global(machine *m)
{
    dc_span module, name;
    if (!read_line(m, &module) || !read_line(m, &name))
        return false;
    return push(m, dc_class_find(m->tree, module, name));
}

static bool push_stack_global(machine *m, const dc_node *module, const dc_node *name)
{
    if (module->kind != DC_NODE_TEXT || name->kind != DC_NODE_TEXT)
        return malformed(m, "names a class by something other than text");
    return replace(m, 2, dc_class_find(m->tree, dc_node_span(module), dc_node_span(name)));
}

static bool step(machine *m, int opcode, uint64_t argument)
{
    dc_tree *tree = m->tree;
    size_t count = operand_counts[opcode];

    if (count == GROUP && !unmark(m, &count))
        return false;
    dc_node **top = peek(m, count);
    if (!top)
        return false;
    switch (opcode) {
    case PROTO:
        if (argument < 2 || argument > 5)
            return dc_fail(tree->err, DC_UNSUPPORTED, "pickle protocol %d is not read", (int)argument);
        return true;
    case STOP: /* a proper one has ended the run */
        return malformed(m, "does not end with one value");
    case FRAME:
        return argument <= m->scan->left || malformed(m, "ends inside a frame");
    case MARK:
        return DC_PUSH(&m->marks, m->stack.count) || dc_fail_memory(tree->err);
    case POP:
    case POP_MARK:
        m->stack.count -= count;
        return true;
    case DUP:
        return push(m, *top);
    case BINPUT:
    case LONG_BINPUT:
        return remember(m, argument, *top);
    case MEMOIZE:
        return remember(m, m->memo.count, *top);
    case BINGET:
    case LONG_BINGET:
        return recall(m, argument);

    case NONE:
        return push(m, dc_tree_node(tree, DC_NODE_NULL));
    case NEWTRUE:
    case NEWFALSE:
        return push(m, dc_tree_bool(tree, opcode == NEWTRUE));
    case BININT:
    case BININT1:
    case BININT2:
        return push(m, dc_tree_int(tree, (int32_t)argument));
    case LONG1:
    case LONG4:
        return push_long(m, argument);
    case INT:
        return push_decimal(m);
    case BINFLOAT:
        return push(m, dc_scan_scalar_be(m->scan, DC_F64));
    case SHORT_BINUNICODE:
    case BINUNICODE:
    case BINUNICODE8:
        return push_text(m, argument);
    case SHORT_BINBYTES:
    case BINBYTES:
    case BINBYTES8:
    case BYTEARRAY8:
        return push(m, dc_tree_string(tree, DC_NODE_BYTES, dc_scan_bytes(m->scan, argument), argument));
    case SHORT_BINSTRING:
    case BINSTRING:
        return push_old_string(m, argument);

    case EMPTY_LIST:
    case EMPTY_TUPLE:
    case EMPTY_SET:
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
    case TUPLE:
    case FROZENSET:
        return make_list(m, count);
    case APPEND:
    case APPENDS:
    case ADDITEMS:
        return add_items(m, DC_NODE_LIST, count);
    case EMPTY_DICT:
        return push(m, dc_tree_node(tree, DC_NODE_MAP));
    case SETITEM:
    case SETITEMS:
        return add_items(m, DC_NODE_MAP, count);

    case GLOBAL:
        return push_global(m);
    case STACK_GLOBAL:
        return push_stack_global(m, top[0], top[1]);
    case REDUCE:
    case NEWOBJ:
        return replace(m, count, dc_class_call(m->u, top[0], top[1]));
    case BUILD:
        return dc_class_set_state(tree, top[0], top[1]) && replace(m, count, top[0]);
    case BINPERSID:
        return replace(m, count, dc_class_storage(m->u, *top));
    case EXT1:
    case EXT2:
    case EXT4:
    case NEWOBJ_EX:
        return dc_fail(tree->err, DC_UNSUPPORTED, "the pickle holds an object that is not plain data");
    case NEXT_BUFFER:
    case READONLY_BUFFER:
        return dc_fail(tree->err, DC_UNSUPPORTED, "the pickle's buffers were stored outside it");
    default:
        return malformed(m, "has an unknown opcode");
    }
}

static dc_node *run(machine *m)
{
    while (m->scan->left) {
        int opcode = *dc_scan_bytes(m->scan, 1);
        uint64_t argument;
        if (opcode == STOP && m->stack.count == 1 && !m->marks.count)
            return m->stack.at[0];
        if (!dc_scan_le(m->scan, argument_widths[opcode], &argument) || !step(m, opcode, argument))
            return NULL;
    }
    return dc_tree_fail(m->tree, DC_DAMAGED, "the pickle has no end");
}

dc_node *dc_unpickle(const dc_unpickler *u, dc_scan *scan)
{
    machine m = {.u = u, .tree = u->tree, .scan = scan, .size = scan->left};

    if (scan->left && *scan->at != PROTO)
        return scan->at[scan->left - 1] == STOP
                   ? dc_tree_fail(u->tree, DC_UNSUPPORTED, "pickle protocols 0 and 1 are not read")
                   : dc_tree_fail(u->tree, DC_DAMAGED, "not a pickle");
    dc_node *root = DC_RESERVE(&m.stack, 64) ? run(&m) : dc_tree_fail(u->tree, DC_SYSTEM, "out of memory");
    free(m.stack.at);
    free(m.memo.at);
    free(m.marks.at);
    return root;
}

bool dc_is_old_torch(const uint8_t *bytes, size_t size)
{
    static const uint8_t magic[] = {PROTO, 2, LONG1, 10, 0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20, 0x6a, 0xa8};
    return size >= sizeof magic && memcmp(bytes, magic, sizeof magic) == 0;
}

dc_node *dc_parse_pickle(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_scan scan = {tree, bytes, size};
    if (dc_is_old_torch(bytes, size))
        return dc_tree_fail(tree, DC_UNSUPPORTED, "torch's format from before version 1.6 is not read");
    return dc_scan_finish(&scan, dc_unpickle(&(dc_unpickler){.tree = tree}, &scan));
}
