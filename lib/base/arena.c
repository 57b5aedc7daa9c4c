#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/size.h"
#include "base/slab.h"

#define ALIGNMENT 64
#define SMALL_BLOCK (4 * DC_KIB)
#define SPARE_BYTES (256 * DC_KIB)
#define LEAST_LOAN (32 * DC_KIB)
#define MOST_LOANS 16 /* they are searched one by one */

/* AddressSanitizer sees only whole blocks, so it is told which bytes are taken, with a gap after each. */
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

typedef struct dc_arena_loan {
    struct dc_arena_loan *next;
    int number;
    dc_slab *slab;
    uint8_t *start;
    size_t size;
} loan;

static void *take_loan(dc_arena *arena, size_t bytes)
{
    loan *made = dc_arena_take(arena, sizeof *made);
    if (!made)
        return NULL;
    *made = (loan){arena->loans, arena->loans ? arena->loans->number + 1 : 1, .size = bytes};
    if (!(made->start = dc_slab_take(dc_add(bytes, GAP), &made->slab)))
        return NULL;
    ASAN_POISON_MEMORY_REGION(made->start + bytes, GAP);
    arena->loans = made;
    return made->start;
}

static void end_loans(dc_arena *arena)
{
    for (; arena->loans; arena->loans = arena->loans->next) {
        ASAN_UNPOISON_MEMORY_REGION(arena->loans->start + arena->loans->size, GAP);
        dc_slab_release(arena->loans->slab);
    }
}

bool dc_arena_can_lend(const dc_arena *arena, const void *memory)
{
    for (const loan *l = arena->loans; l; l = l->next)
        if ((uintptr_t)memory - (uintptr_t)l->start < l->size)
            return true;
    return false;
}

static void free_blocks(dc_arena *arena, block **list)
{
    for (block *next; *list; *list = next) {
        next = (*list)->next;
        arena->bytes -= (*list)->size;
        free(*list);
    }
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
    bool huge = size >= 4 * DC_HUGE_PAGE;

    trim_spares(arena);
    if (total > PTRDIFF_MAX || posix_memalign(&memory, huge ? DC_HUGE_PAGE : ALIGNMENT, total))
        return NULL;
    if (huge) /* faulting in small pages takes longer than converting the pixels that fill them */
        madvise(memory, total - total % DC_HUGE_PAGE, MADV_HUGEPAGE);
    block *made = memory;
    made->size = size;
    ASAN_POISON_MEMORY_REGION(made->data, size);
    arena->bytes += size;
    return made;
}

/* The smallest spare that is not far too large, or else a new one. */
static block *take_block(dc_arena *arena, size_t size)
{
    block **best = NULL;
    for (block **link = &arena->spare; *link; link = &(*link)->next)
        if (dc_in_range(size, (*link)->size / 4, (*link)->size) && (!best || (*link)->size < (*best)->size))
            best = link;
    if (!best)
        return new_block(arena, size);
    block *found = *best;
    *best = found->next;
    return found;
}

void *dc_arena_take(dc_arena *arena, size_t bytes)
{
    block *top = arena->used;
    if (arena->lends && bytes >= LEAST_LOAN && (!arena->loans || arena->loans->number < MOST_LOANS))
        return take_loan(arena, bytes);
    if (top) {
        size_t start = dc_round_up(top->taken + GAP, bytes >= ALIGNMENT ? ALIGNMENT : 16);
        if (dc_add(start, bytes) <= top->size) {
            top->taken = start + bytes;
            ASAN_UNPOISON_MEMORY_REGION(top->data + start, bytes);
            return top->data + start;
        }
    }
    block *fresh = take_block(arena, DC_MAX(bytes, SMALL_BLOCK));
    if (!fresh)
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
    end_loans(arena);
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
    end_loans(arena);
    free_blocks(arena, &arena->spare);
    free_blocks(arena, &arena->used);
}
