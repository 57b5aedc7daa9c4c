#include "image/libjpeg.h"

#include "base/size.h"

#define ROW_ALIGNMENT 64 /* libjpeg-turbo's vector code reads and writes rows in pieces of this */

static void on_error(j_common_ptr object)
{
    dc_libjpeg *host = object->client_data;
    int code = object->err->msg_code;
    char text[JMSG_LENGTH_MAX];

    object->err->format_message(object, text);
    if (code == JERR_OUT_OF_MEMORY)
        dc_error_memory(host->err);
    else if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED || code == JERR_IMAGE_TOO_BIG)
        dc_error_set(host->err, DC_UNSUPPORTED, "%s", text);
    else
        dc_error_set(host->err, DC_DAMAGED, "%s", text);
    longjmp(host->escape, 1);
}

static void on_message(j_common_ptr object, int level)
{
    (void)object, (void)level;
}

void dc_libjpeg_catch_errors(dc_libjpeg *host, j_common_ptr object)
{
    object->err = jpeg_std_error(&host->errors);
    object->client_data = host;
    host->errors.error_exit = on_error;
    host->errors.emit_message = on_message;
}

static void *take(j_common_ptr object, int pool, size_t bytes)
{
    dc_libjpeg *host = object->client_data;
    void *memory = pool == JPOOL_IMAGE || host->lends_everything
                       ? dc_arena_take(&host->arena, dc_round_up(bytes + 1, ROW_ALIGNMENT))
                       : host->own.alloc_small(object, pool, bytes);
    if (!memory)
        ERREXIT1(object, JERR_OUT_OF_MEMORY, 0);
    return memory;
}

static JSAMPARRAY take_rows(j_common_ptr object, int pool, JDIMENSION samples, JDIMENSION count)
{
    size_t stride = dc_round_up(samples, ROW_ALIGNMENT);
    JSAMPARRAY rows = take(object, pool, count * sizeof *rows);
    JSAMPLE *memory = take(object, pool, count * stride);
    for (JDIMENSION y = 0; y < count; y++)
        rows[y] = memory + y * stride;
    return rows;
}

static void free_pool(j_common_ptr object, int pool)
{
    dc_libjpeg *host = object->client_data;
    host->own.free_pool(object, pool);
    if (pool == JPOOL_IMAGE)
        dc_arena_reset(&host->arena);
}

void dc_libjpeg_lend_memory(dc_libjpeg *host, j_common_ptr object)
{
    host->own = *object->mem;
    object->mem->alloc_small = object->mem->alloc_large = take;
    object->mem->alloc_sarray = take_rows;
    object->mem->free_pool = free_pool;
}
