/* Many allocations that end together. A reset arena serves the same requests again without calling malloc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    struct dc_arena_block *used, *spare;
    size_t bytes; /* held from the system, for use again */
    bool lends;   /* large requests get memory that is used once; see base/slab.h */
    struct dc_arena_loan *loans;
} dc_arena;

/* Unset memory, or NULL. It is aligned for any type, and to 64 bytes if there are at least that many. */
void *dc_arena_take(dc_arena *arena, size_t bytes);
char *dc_arena_text(dc_arena *arena, const char *text, size_t length); /* a copy, with a NUL added */
/* Whether `memory` is within what the arena will not use again. */
bool dc_arena_can_lend(const dc_arena *arena, const void *memory);
void dc_arena_reset(dc_arena *arena);
void dc_arena_free(dc_arena *arena);
