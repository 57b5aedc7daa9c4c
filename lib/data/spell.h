/* A tree's scalars and keys, spelled as Python's json module spells them. */
#pragma once

#include "data/tree.h"

/* Null, a bool, a number or text. */
void dc_spell_scalar(dc_buffer *out, const dc_node *node);
/* The text of a key, unquoted: a string as it is, and a scalar or tuple as its JSON. False if it is anything
 * else. The key must not hold itself. */
bool dc_spell_key(dc_buffer *out, const dc_node *key);
