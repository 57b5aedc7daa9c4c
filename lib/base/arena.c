#include "base/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/size.h"

#define ALIGNMENT 64
#define SMALL_BLOCK (4 * DC_KIB)
#define SPARE_BYTES (256 * DC_KIB)
#define HUGE_PAGE (2 * DC_MIB)

/* AddressSanitizer sees only whole blocks, so it is told which bytes are taken, with a gap between takings.
 */
#ifdef DC_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define GAP 16
#else
#define GAP 0
#define ASAN_POISON_MEMORY_REGION(start, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)0
#endif

typedef struct dc_arena_block {
    struct dc_arena_block *next;
    size_t size, taken;
    _Alignas(ALIGNMENT) uint8_t data[];
} block;

static void free_blocks(dc_arena *arena, block **list)
{
    for (block *next; *list; *list = next) {
        next = (*list)->next;
        arena->bytes -= (*list)->size;
        free(*list);
    }
}

static block *spare_block(dc_arena *arena, size_t size)
{
    block **best = NULL;
    for (block **link = &arena->spare; *link; link = &(*link)->next)
        if ((*link)->size >= size && (*link)->size / 4 <= size && (!best || (*link)->size < (*best)->size))
            best = link;
    block *found = best ? *best : NULL;
    if (found)
        *best = found->next;
    return found;
}

/* A few small blocks stay, since requests that vary soon come round to them again. */
static void trim_spares(dc_arena *arena)
{
    size_t kept = 0;
    for (block **link = &arena->spare; *link;) {
        block *spare = *link;
        if (spare->size <= SPARE_BYTES - kept) {
            kept += spare->size;
            link = &spare->next;
        } else {
            *link = spare->next;
            spare->next = NULL;
            free_blocks(arena, &spare);
        }
    }
}

static block *new_block(dc_arena *arena, size_t size)
{
    void *memory;
    size_t total = dc_add(size, sizeof(block));
    bool huge = size >= 4 * HUGE_PAGE;

    trim_spares(arena);
    if (total > PTRDIFF_MAX || posix_memalign(&memory, huge ? HUGE_PAGE : ALIGNMENT, total))
        return NULL;
    if (huge) /* faulting in small pages takes longer than converting the pixels that fill them */
        madvise(memory, total - total % HUGE_PAGE, MADV_HUGEPAGE);
    block *made = memory;
    made->size = size;
    ASAN_POISON_MEMORY_REGION(made->data, size);
    arena->bytes += size;
    return made;
}

void *dc_arena_take(dc_arena *arena, size_t bytes)
{
    block *top = arena->used;
    if (top) {
        size_t start = dc_round_up(top->taken + GAP, bytes >= ALIGNMENT ? ALIGNMENT : 16);
        if (dc_add(start, bytes) <= top->size) {
            top->taken = start + bytes;
            ASAN_UNPOISON_MEMORY_REGION(top->data + start, bytes);
            return top->data + start;
        }
    }
    size_t size = DC_MAX(bytes, SMALL_BLOCK);
    block *fresh = spare_block(arena, size);
    if (!fresh && !(fresh = new_block(arena, size)))
        return NULL;
    fresh->taken = bytes;
    /* A large request has its block to itself, behind the one that small requests are filling. */
    block **link = top && bytes >= SMALL_BLOCK ? &top->next : &arena->used;
    fresh->next = *link;
    *link = fresh;
    ASAN_UNPOISON_MEMORY_REGION(fresh->data, bytes);
    return fresh->data;
}

char *dc_arena_text(dc_arena *arena, const char *text, size_t length)
{
    char *copy = dc_arena_take(arena, dc_add(length, 1));
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = 0;
    }
    return copy;
}

void dc_arena_reset(dc_arena *arena)
{
    trim_spares(arena);
    for (block *next; arena->used; arena->used = next) {
        next = arena->used->next;
        ASAN_POISON_MEMORY_REGION(arena->used->data, arena->used->size);
        arena->used->next = arena->spare;
        arena->spare = arena->used;
    }
}

void dc_arena_free(dc_arena *arena)
{
    free_blocks(arena, &arena->spare);
    free_blocks(arena, &arena->used);
}
