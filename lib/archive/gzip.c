#include "archive/gzip.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/bytes.h"

#define BLOCK (128 * DC_KIB)
#define GZIP_WINDOW (15 + 16)

struct dc_gzip {
    dc_source *source;
    int64_t offset;
    z_stream stream;
    bool between; /* one stream has ended, and no other has begun */
    uint8_t block[BLOCK];
};

bool dc_is_gzip(const uint8_t *start, size_t size)
{
    return size >= 3 && start[0] == 0x1f && start[1] == 0x8b && start[2] == Z_DEFLATED;
}

dc_gzip *dc_gzip_open(dc_source *source, dc_error *err)
{
    dc_gzip *g = malloc(sizeof *g);
    if (g) {
        g->source = source;
        g->offset = g->between = 0;
        g->stream = (z_stream){0};
    }
    if (g && inflateInit2(&g->stream, GZIP_WINDOW) == Z_OK)
        return g;
    free(g);
    dc_error_set(err, DC_SYSTEM, "out of memory");
    return NULL;
}

void dc_gzip_close(dc_gzip *gzip)
{
    if (gzip)
        inflateEnd(&gzip->stream);
    free(gzip);
}

bool dc_gzip_read(dc_gzip *g, void *into, size_t size, size_t *got, dc_error *err)
{
    z_stream *z = &g->stream;
    size_t wanted = DC_MIN(size, DC_GIB), fetched;

    z->next_out = into;
    z->avail_out = (uInt)wanted;
    for (*got = 0; !*got; *got = wanted - z->avail_out) {
        if (!z->avail_in) {
            if (!dc_source_read_some(g->source, g->offset, g->block, BLOCK, &fetched, err))
                return false;
            if (!fetched && g->between)
                return true;
            g->offset += (int64_t)fetched;
            z->next_in = g->block;
            z->avail_in = (uInt)fetched;
        }
        for (; g->between && z->avail_in && !*z->next_in;
             z->avail_in--) /* tape drives and dd pad with zeros */
            z->next_in++;
        if (g->between && !z->avail_in)
            continue;
        int code = inflate(z, Z_NO_FLUSH);
        if (code == Z_BUF_ERROR)
            return dc_fail(err, DC_DAMAGED, "its gzip data is cut");
        if (code != Z_OK && code != Z_STREAM_END)
            return dc_fail(err, DC_DAMAGED, "its gzip data is broken: %s", z->msg ? z->msg : zError(code));
        if ((g->between = code == Z_STREAM_END))
            inflateReset(z);
    }
    return true;
}

bool dc_gunzip(const uint8_t *bytes, size_t size, const dc_limits *limits, dc_buffer *out, dc_error *err)
{
    const size_t best_ratio = 1032;
    size_t claimed = dc_is_gzip(bytes, size) && size > 4 ? dc_load_le(bytes + size - 4, 4) : 0, got = 1;
    dc_source source;

    /* The length in the trailer refuses most bombs at once. In a cut file it is noise, which is seldom
     * possible. */
    if (claimed / best_ratio < size && !dc_limit_member(limits, claimed, err))
        return false;
    dc_source_from_memory(&source, bytes, size);
    dc_gzip *gzip = dc_gzip_open(&source, err);
    bool ok = gzip != NULL;
    for (dc_buffer_clear(out); ok && got;) {
        uint8_t *room = dc_buffer_extend(out, BLOCK);
        ok = (room || dc_fail_memory(err)) && dc_gzip_read(gzip, room, BLOCK, &got, err);
        out->size -= ok ? BLOCK - got : 0;
        ok = ok && dc_limit_member(limits, out->size, err);
    }
    dc_gzip_close(gzip);
    return ok;
}

void dc_gzip_put_version(dc_buffer *out)
{
    dc_buffer_printf(out, "zlib %s\n", zlibVersion());
}
