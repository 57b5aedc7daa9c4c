#include "io/gzip.h"

#include <isa-l.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

#define BLOCK (128 * DC_KIB)

enum { HAS_HEADER_CRC = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16, RESERVED_FLAGS = 0xe0 };

struct dc_gzip {
    dc_source *source;
    int64_t offset;
    bool inside; /* a stream's header has been read, and its trailer has not */
    uint32_t header_crc;
    /* Told once all that came before it has been given, so that how much is not up to a pipe */
    const char *flaw;
    struct inflate_state stream;
    uint8_t block[BLOCK];
};

bool dc_is_gzip(const uint8_t *start, size_t size)
{
    return dc_starts_with(start, size, "\x1f\x8b\x08");
}

dc_gzip *dc_gzip_open(dc_source *source, dc_error *err)
{
    dc_gzip *g = malloc(sizeof *g);
    if (!g) {
        dc_error_memory(err);
        return NULL;
    }
    g->source = source;
    g->offset = g->inside = 0;
    g->flaw = NULL;
    isal_inflate_init(&g->stream);
    return g;
}

void dc_gzip_close(dc_gzip *gzip)
{
    free(gzip);
}

static bool fail_cut(dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "its gzip data is cut");
}

static bool fail_broken(const char *how, dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "its gzip data is broken: %s", how);
}

/* Afterwards there is input, unless the source has ended. */
static bool refill(dc_gzip *g, dc_error *err)
{
    size_t fetched;

    if (g->stream.avail_in)
        return true;
    if (!dc_source_read_some(g->source, g->offset, g->block, BLOCK, &fetched, err))
        return false;
    g->offset += (int64_t)fetched;
    g->stream.next_in = g->block;
    g->stream.avail_in = (uint32_t)fetched;
    return true;
}

/* Takes bytes of a header. Without `into`, it passes over them. */
static bool take(dc_gzip *g, uint8_t *into, size_t count, dc_error *err)
{
    for (size_t done = 0, n; done < count; done += n) {
        if (!refill(g, err))
            return false;
        if (!(n = DC_MIN(count - done, g->stream.avail_in)))
            return fail_cut(err);
        if (into)
            memcpy(into + done, g->stream.next_in, n);
        g->header_crc = crc32_gzip_refl(g->header_crc, g->stream.next_in, n);
        g->stream.next_in += n;
        g->stream.avail_in -= (uint32_t)n;
    }
    return true;
}

static bool pass_text(dc_gzip *g, dc_error *err)
{
    uint8_t letter = 1;
    while (letter)
        if (!take(g, &letter, 1, err))
            return false;
    return true;
}

/* ISA-L 2.30 can read a header too, but forgets its flags if it comes in two pieces, as from a pipe. */
static bool read_header(dc_gzip *g, dc_error *err)
{
    uint8_t fixed[4], extra_bytes[2] = {0}, stated_crc[2];

    g->header_crc = 0;
    if (!take(g, fixed, sizeof fixed, err))
        return false;
    int flags = fixed[3];
    if (!dc_is_gzip(fixed, sizeof fixed) || flags & RESERVED_FLAGS)
        return fail_broken("a stream does not start with a gzip header", err);
    if (!take(g, NULL, 6, err) || !take(g, extra_bytes, flags & HAS_EXTRA ? 2 : 0, err))
        return false;
    if (!take(g, NULL, dc_load_le(extra_bytes, 2), err))
        return false;
    if (flags & HAS_NAME && !pass_text(g, err))
        return false;
    if (flags & HAS_COMMENT && !pass_text(g, err))
        return false;
    if (!(flags & HAS_HEADER_CRC))
        return true;
    uint16_t crc = (uint16_t)g->header_crc;
    if (!take(g, stated_crc, 2, err))
        return false;
    if (dc_load_le(stated_crc, 2) != crc)
        return fail_broken("its header fails its checksum", err);
    return true;
}

/* Succeeds without `inside` where the source ends after a stream. Tape drives and dd pad it with zeros. */
static bool begin_stream(dc_gzip *g, dc_error *err)
{
    struct inflate_state *z = &g->stream;
    bool first = !g->offset;

    for (; !first; z->next_in++, z->avail_in--) {
        if (!refill(g, err))
            return false;
        if (!z->avail_in)
            return true;
        if (*z->next_in)
            break;
    }
    isal_inflate_reset(z);
    z->crc_flag = ISAL_GZIP_NO_HDR_VER;
    return g->inside = read_header(g, err);
}

bool dc_gzip_read(dc_gzip *g, void *into, size_t size, size_t *got, dc_error *err)
{
    struct inflate_state *z = &g->stream;
    size_t wanted = DC_MIN(size, DC_GIB);

    for (*got = 0; !*got;) {
        if (g->flaw)
            return fail_broken(g->flaw, err);
        if (!g->inside && !begin_stream(g, err))
            return false;
        if (!g->inside)
            return true;
        z->next_out = into;
        z->avail_out = (uint32_t)wanted;
        int code = isal_inflate(z);
        *got = wanted - z->avail_out;
        if (code != ISAL_DECOMP_OK) {
            g->flaw = code == ISAL_INCORRECT_CHECKSUM ? "it fails its checksum" : "it does not inflate";
            continue;
        }
        g->inside = z->block_state != ISAL_BLOCK_FINISH;
        if (*got || !g->inside)
            continue;
        /* Output may be waiting when input is not, so more is fetched only once nothing comes. */
        if (!refill(g, err))
            return false;
        if (!z->avail_in)
            return fail_cut(err);
    }
    return true;
}

typedef struct {
    dc_source deflated;
    dc_gzip *gzip;
} inflater;

static bool read_inflated(void *state, int64_t offset, void *into, size_t size, size_t *got, dc_error *err)
{
    (void)offset;
    return dc_gzip_read(((inflater *)state)->gzip, into, size, got, err);
}

static void close_inflater(void *state)
{
    inflater *f = state;
    dc_gzip_close(f->gzip);
    dc_source_close(&f->deflated);
    free(f);
}

bool dc_source_inflate(dc_source *source, dc_error *err)
{
    static const dc_source_ops ops = {.read = read_inflated, .close = close_inflater};
    inflater *f = dc_alloc(sizeof *f, err);

    if (!f)
        return false;
    f->deflated = *source;
    *source = (dc_source){
        .fd = -1, .size = -1, .remote = source->remote, .version = source->version, .ops = &ops, .state = f};
    f->gzip = dc_gzip_open(&f->deflated, err);
    return f->gzip != NULL;
}

/* Inflates it all and keeps nothing. Damage is left for the real reading to find. */
static bool check_length(dc_source *source, const dc_limits *limits, dc_error *err)
{
    dc_gzip *gzip = dc_gzip_open(source, err);
    uint8_t *block = gzip ? dc_alloc(BLOCK, err) : NULL;
    bool ok = block != NULL;

    for (size_t total = 0, got; ok && dc_gzip_read(gzip, block, BLOCK, &got, err) && got;)
        ok = dc_limit_member(limits, total += got, err);
    free(block);
    dc_gzip_close(gzip);
    return ok;
}

static bool inflate_all(dc_gzip *gzip, bool may_exceed, const dc_limits *limits, dc_buffer *out,
                        dc_error *err)
{
    for (size_t got = 1; got;) {
        uint8_t *room = dc_buffer_extend(out, BLOCK);
        if (!room)
            return dc_fail_memory(err);
        if (!dc_gzip_read(gzip, room, BLOCK, &got, err))
            return false;
        out->size -= BLOCK - got;
        if (!dc_limit_member(limits, out->size, err))
            return false;
        if (may_exceed &&
            dc_nears_limit(out->size, limits->member)) { /* it may be in pieces, or past 4 GiB */
            may_exceed = false;
            if (!check_length(gzip->source, limits, err))
                return false;
        }
    }
    return true;
}

bool dc_gunzip(const uint8_t *bytes, size_t size, const dc_limits *limits, dc_buffer *out, dc_error *err)
{
    const size_t best_ratio = 1032;
    size_t claimed = dc_is_gzip(bytes, size) && size > 4 ? dc_load_le(bytes + size - 4, 4) : 0;
    dc_source source;

    /* The length in the trailer refuses most bombs at once. In a cut file it is noise, which is seldom
     * possible. */
    if (claimed / best_ratio < size && !dc_limit_member(limits, claimed, err))
        return false;
    dc_source_from_memory(&source, bytes, size);
    dc_buffer_clear(out);
    dc_gzip *gzip = dc_gzip_open(&source, err);
    bool ok = gzip && inflate_all(gzip, size > limits->member / best_ratio, limits, out, err);
    dc_gzip_close(gzip);
    return ok;
}

void dc_gzip_put_version(dc_buffer *out)
{
    dc_buffer_printf(out, "ISA-L %d.%d.%d\n", ISAL_MAJOR_VERSION, ISAL_MINOR_VERSION, ISAL_PATCH_VERSION);
}
