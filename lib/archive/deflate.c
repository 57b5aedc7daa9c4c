/* Each block is deflated by itself, knowing the window before it, and ends on a whole byte, so the blocks
 * join into one stream. zlib does that, where libdeflate cannot and ISA-L's bytes depend on the processor. */
#include "archive/deflate.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/size.h"
#include "pool/pool.h"

#define BLOCK (256 * DC_KIB)
#define WINDOW (32 * DC_KIB)
#define BLOCKS_A_WORKER 8 /* at a time */
#define LEVEL 6

typedef struct {
    dc_result link;
    size_t size; /* 0 if memory ran out */
    uint8_t bytes[];
} block;

typedef struct {
    dc_deflater *deflater;
    size_t delivered;
    dc_error *err;
    bool failed;
} batch;

static void deflate_block(dc_job *job, void *context, size_t number)
{
    const dc_deflater *d = ((batch *)context)->deflater;
    size_t start = d->window + number * BLOCK, size = DC_MIN(BLOCK, d->input.size - start),
           known = DC_MIN(start, WINDOW);
    size_t room = compressBound(size) + 16;
    block *out = calloc(1, sizeof *out + room);
    z_stream stream = {.next_in = d->input.data + start, .avail_in = (uInt)size, .avail_out = (uInt)room};

    if (!out)
        return;
    stream.next_out = out->bytes;
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK) {
        deflateSetDictionary(&stream, d->input.data + start - known, (uInt)known);
        deflate(&stream, Z_SYNC_FLUSH);
        out->size = stream.total_out;
        deflateEnd(&stream);
    }
    dc_job_emit(job, &out->link, 0);
}

static bool write_block(void *context, dc_result *result, bool unwanted)
{
    batch *b = context;
    block *done = (block *)result;

    if (!unwanted && done->size) {
        b->failed = !b->deflater->take(b->deflater->context, done->bytes, done->size, b->err);
        b->delivered++;
    }
    free(done);
    return !b->failed;
}

static bool deflate_input(dc_deflater *d, dc_error *err)
{
    static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    batch b = {d, .err = err};
    dc_pool_setup setup = {d->workers,    SIZE_MAX / 2, &b, (d->input.size - d->window + BLOCK - 1) / BLOCK,
                           deflate_block, write_block};

    if (!d->begun && !d->take(d->context, header, sizeof header, err))
        return false;
    d->begun = true;
    if (!setup.count)
        return true;
    dc_pool_run(&setup);
    if (b.failed)
        return false;
    d->window = DC_MIN(d->input.size, WINDOW);
    memmove(d->input.data, d->input.data + d->input.size - d->window, d->window);
    d->input.size = d->window;
    return b.delivered == setup.count || dc_fail_memory(err);
}

bool dc_deflater_put(void *context, const void *bytes, size_t size, dc_error *err)
{
    dc_deflater *d = context;
    size_t full = (size_t)d->workers * BLOCKS_A_WORKER * BLOCK;

    d->crc = size ? libdeflate_crc32(d->crc, bytes, size) : d->crc;
    d->total += size;
    for (size_t done = 0, step; done < size; done += step) {
        step = DC_MIN(size - done, d->window + full - d->input.size);
        dc_buffer_append(&d->input, (const uint8_t *)bytes + done, step);
        if (!dc_buffer_check(&d->input, err))
            return false;
        if (d->input.size == d->window + full && !deflate_input(d, err))
            return false;
    }
    return true;
}

bool dc_deflater_finish(dc_deflater *d, dc_error *err)
{
    const uint64_t empty_last_block = 3;

    if (!deflate_input(d, err))
        return false;
    dc_buffer_clear(&d->input);
    dc_buffer_put_le(&d->input, 2, empty_last_block);
    dc_buffer_put_le(&d->input, 4, d->crc);
    dc_buffer_put_le(&d->input, 4, d->total);
    return dc_buffer_check(&d->input, err) && d->take(d->context, d->input.data, d->input.size, err);
}

void dc_deflater_free(dc_deflater *d)
{
    dc_buffer_free(&d->input);
}
