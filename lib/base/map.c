#include "base/map.h"

#include <stdlib.h>
#include <string.h>

typedef struct dc_map_slot {
    const char *name;
    size_t value;
} slot;

uint64_t dc_hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash ^ hash >> 32;
}

/* The slot that holds `name`, or the empty one where it belongs. */
static slot *find(const dc_map *map, const char *name)
{
    size_t mask = map->capacity - 1, i = dc_hash_text(name) & mask;
    while (map->slots[i].name && strcmp(map->slots[i].name, name) != 0)
        i = (i + 1) & mask;
    return &map->slots[i];
}

bool dc_map_get(const dc_map *map, const char *name, size_t *value)
{
    const slot *found = map->count ? find(map, name) : NULL;
    if (!found || !found->name)
        return false;
    if (value)
        *value = found->value;
    return true;
}

static bool enlarge(dc_map *map)
{
    dc_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 32};
    if (!(larger.slots = calloc(larger.capacity, sizeof(slot))))
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].name)
            *find(&larger, map->slots[i].name) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool dc_map_put(dc_map *map, const char *name, size_t value)
{
    if (2 * map->count >= map->capacity && !enlarge(map))
        return false;
    slot *place = find(map, name);
    map->count += !place->name;
    *place = (slot){name, value};
    return true;
}

const char *dc_map_put_copy(dc_map *map, dc_arena *names, const char *name, size_t value)
{
    const char *copy = dc_arena_text(names, name, strlen(name));
    return copy && dc_map_put(map, copy, value) ? copy : NULL;
}

void dc_map_clear(dc_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof(slot));
    map->count = 0;
}

void dc_map_free(dc_map *map)
{
    free(map->slots);
    *map = (dc_map){0};
}
