#include "io/blocks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLACES 16384 /* a gibibyte; a longer file wraps round, and pushes its earlier blocks out */

static int64_t place_of(int64_t offset)
{
    return offset / DC_BLOCK_BYTES % PLACES;
}

static int find_in_memory(const dc_blocks *cache, int64_t offset)
{
    for (int i = 0; i < DC_MEMORY_BLOCKS; i++) {
        const dc_block *block = &cache->blocks[i];
        if (dc_in_range(offset - block->start, 0, (int64_t)block->bytes.size - 1))
            return i;
    }
    return -1;
}

static size_t bytes_in_file(const dc_blocks *cache, int64_t offset)
{
    int64_t left = cache->filed ? cache->filed[place_of(offset)] - offset : 0;
    return dc_in_range(left, 1, DC_BLOCK_BYTES) ? (size_t)left : 0;
}

bool dc_blocks_has(const dc_blocks *cache, int64_t offset)
{
    return bytes_in_file(cache, offset) || find_in_memory(cache, offset) >= 0;
}

static size_t read_file(dc_blocks *cache, int64_t offset, void *into, size_t size)
{
    size_t wanted = DC_MIN(size, bytes_in_file(cache, offset));
    if (!wanted)
        return 0;
    ssize_t count = pread(cache->fd, into, wanted, offset % (PLACES * DC_BLOCK_BYTES));
    if (count <= 0)
        cache->filed[place_of(offset)] = 0;
    return (size_t)DC_MAX(count, 0);
}

size_t dc_blocks_read(dc_blocks *cache, int64_t offset, void *into, size_t size)
{
    int found = find_in_memory(cache, offset);
    if (found < 0)
        return read_file(cache, offset, into, size);
    dc_block *block = &cache->blocks[found];
    size_t skipped = (size_t)(offset - block->start), count = DC_MIN(size, block->bytes.size - skipped);
    memcpy(into, block->bytes.data + skipped, count);
    block->used = ++cache->clock;
    return count;
}

static void write_file(dc_blocks *cache, const dc_block *block)
{
    int64_t place = place_of(block->start), size = (int64_t)block->bytes.size;
    if (!cache->filed || !size || bytes_in_file(cache, block->start))
        return;
    bool whole = pwrite(cache->fd, block->bytes.data, (size_t)size, place * DC_BLOCK_BYTES) == size;
    cache->filed[place] = whole ? block->start + size : 0;
}

void dc_blocks_put(dc_blocks *cache, int64_t start, dc_buffer *bytes)
{
    /* The file's head has a place to itself, since the check at its end goes back for the declared size. */
    dc_block *oldest = &cache->blocks[start > 0];
    for (int i = 2; start > 0 && i < DC_MEMORY_BLOCKS; i++)
        if (cache->blocks[i].used < oldest->used)
            oldest = &cache->blocks[i];
    write_file(cache, oldest);
    dc_buffer spare = oldest->bytes;
    *oldest = (dc_block){*bytes, start, ++cache->clock};
    *bytes = spare;
}

void dc_blocks_use_file(dc_blocks *cache, int fd)
{
    if (!cache->filed && (cache->filed = calloc(PLACES, sizeof *cache->filed)))
        cache->fd = fd;
    else
        close(fd);
}

void dc_blocks_free(dc_blocks *cache)
{
    for (int i = 0; i < DC_MEMORY_BLOCKS; i++)
        dc_buffer_free(&cache->blocks[i].bytes);
    if (cache->filed)
        close(cache->fd);
    free(cache->filed);
    *cache = (dc_blocks){0};
}
