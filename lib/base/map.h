/* A hash table from names to numbers. It points at the names and does not own them. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    struct dc_map_slot *slots;
    size_t count, capacity;
} dc_map;

/* The same on every machine and in every release: random draws depend on it. */
uint64_t dc_hash_text(const char *text);

bool dc_map_get(const dc_map *map, const char *name, size_t *value); /* value may be NULL */
bool dc_map_put(dc_map *map, const char *name, size_t value);        /* false if memory ran out */
/* Puts a copy of the name, made in `names`, and returns that; NULL if memory ran out. */
const char *dc_map_put_copy(dc_map *map, dc_arena *names, const char *name, size_t value);
void dc_map_clear(dc_map *map);
void dc_map_free(dc_map *map);
