#include "base/slab.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/size.h"

#define LEAST_BYTES (3 * DC_MIB) /* so that little of the last huge page is cleared for nothing */

struct dc_slab {
    atomic_size_t holders;
    uint8_t *start;
    size_t size, taken;
};

/* Each thread fills a slab of its own, so no two wait for the same page to be cleared. */
static pthread_key_t filling;
static bool has_key;

bool dc_slabs_pay(void)
{
    char setting[64];
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
    if (!file)
        return false;
    bool given = fgets(setting, sizeof setting, file) && !strstr(setting, "[never]");
    fclose(file);
    return given && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 0;
}

void dc_slab_release(dc_slab *slab)
{
    if (!slab || --slab->holders)
        return;
    munmap(slab->start, slab->size);
    free(slab);
}

static void end_thread(void *slab)
{
    dc_slab_release(slab);
}

static void make_key(void)
{
    has_key = pthread_key_create(&filling, end_thread) == 0;
}

static dc_slab *new_slab(size_t each)
{
    size_t size = dc_round_up(dc_round_up(LEAST_BYTES, each), DC_HUGE_PAGE);
    dc_slab *slab = size <= PTRDIFF_MAX ? malloc(sizeof *slab) : NULL;
    uint8_t *wider =
        slab ? mmap(NULL, size + DC_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : MAP_FAILED;

    if (wider == MAP_FAILED) {
        free(slab);
        return NULL;
    }
    size_t before = -(uintptr_t)wider % DC_HUGE_PAGE;
    if (before)
        munmap(wider, before);
    munmap(wider + before + size, DC_HUGE_PAGE - before);
    *slab = (dc_slab){1, wider + before, size, 0};
    madvise(slab->start, size, MADV_HUGEPAGE);
    return slab;
}

void *dc_slab_take(size_t bytes, dc_slab **holder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_key);
    dc_slab *old = has_key ? pthread_getspecific(filling) : NULL, *slab = old;
    bytes = dc_round_up(bytes, 64);
    if ((!slab || bytes > slab->size - slab->taken) && !(slab = new_slab(bytes)))
        return NULL;
    uint8_t *memory = slab->start + slab->taken;
    slab->taken += bytes;
    slab->holders += slab == old;
    /* A slab that has no room for another like this is not kept, so a large one goes as soon as it has
     * served. */
    dc_slab *kept = bytes <= slab->size - slab->taken ? slab : NULL;
    if (kept != old && has_key && pthread_setspecific(filling, kept) == 0) {
        slab->holders += kept != NULL;
        dc_slab_release(old);
    }
    *holder = slab;
    return memory;
}
