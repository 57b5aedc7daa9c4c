/* The blocks of a remote file that have been fetched: the latest in memory and, on request, far more in a
 * file. It has no lock of its own. A zeroed value is empty and valid. */
#pragma once

#include "base/buffer.h"
#include "base/size.h"

#define DC_BLOCK_BYTES ((int64_t)64 << 10)
#define DC_MEMORY_BLOCKS 32 /* in memory: more than a probe of a file's format goes back over */

typedef struct {
    dc_buffer bytes;
    int64_t start;
    uint64_t used; /* when, by the cache's clock */
} dc_block;

typedef struct {
    dc_block blocks[DC_MEMORY_BLOCKS];
    uint64_t clock;
    int64_t
        *filed; /* for each place in the file, the end of the block that is there, or 0; NULL without one */
    int fd;
} dc_blocks;

bool dc_blocks_has(const dc_blocks *cache, int64_t offset);
/* Copies from `offset` to the end of its block at most. Gives 0 if that block is not here. */
size_t dc_blocks_read(dc_blocks *cache, int64_t offset, void *into, size_t size);
/* Takes the block's memory, and leaves other memory in `bytes` for the next. */
void dc_blocks_put(dc_blocks *cache, int64_t start, dc_buffer *bytes);
/* Takes over an empty file. If it cannot be written, blocks are merely forgotten sooner. */
void dc_blocks_use_file(dc_blocks *cache, int fd);
void dc_blocks_free(dc_blocks *cache);
