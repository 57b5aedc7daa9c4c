/* Streams made by libdeflate come back whole however they arrive, and broken ones never pass for whole. */
#include <libdeflate.h>
#include <string.h>

#include "chance.h"
#include "check.h"
#include "io/gzip.h"

#define READ_BLOCK (128 * DC_KIB) /* what the reader fetches at a time */

/* Noise, text-like bytes and repeats, so that every kind of deflate block is made. */
static void put_content(dc_buffer *out, size_t size)
{
    size_t start = out->size;
    uint8_t *bytes = dc_buffer_extend(out, size);

    for (size_t i = 0; out->size > start && i < size;) {
        int alphabet = one_in(2) ? 255 : between(0, 30);
        size_t back = i && one_in(2) ? (size_t)between(1, (int)DC_MIN(i, 32768)) : 0;
        for (int run = between(1, one_in(9) ? 70000 : 300); run && i < size; run--, i++)
            bytes[i] = back ? bytes[i - back] : (uint8_t)between(0, alphabet);
    }
}

/* Adds a stream with a random set of the header's optional parts, and its content to `plain`. */
static void put_stream(dc_buffer *file, dc_buffer *plain, size_t size)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(between(0, 9));
    size_t header = file->size, room = libdeflate_deflate_compress_bound(deflater, size);
    int flags = between(0, 31), extra = between(0, 9);

    put_content(plain, size);
    const void *content = size ? (void *)(plain->data + plain->size - size) : "";
    dc_buffer_append(file, (uint8_t[10]){0x1f, 0x8b, 8, (uint8_t)flags}, 10);
    if (flags & 4) {
        dc_buffer_put_le(file, 2, (uint64_t)extra);
        dc_buffer_fill(file, 0, (size_t)extra);
    }
    if (flags & 8)
        dc_buffer_append(file, "a.tar", 6);
    if (flags & 16)
        dc_buffer_append(file, "note", 5);
    if (flags & 2)
        dc_buffer_put_le(file, 2, libdeflate_crc32(0, file->data + header, file->size - header));
    size_t used = libdeflate_deflate_compress(deflater, content, size, dc_buffer_extend(file, room), room);
    file->size -= room - used;
    dc_buffer_put_le(file, 4, libdeflate_crc32(0, content, size));
    dc_buffer_put_le(file, 4, size);
    libdeflate_free_compressor(deflater);
}

typedef enum { SAME, DIFFERENT, REFUSED } verdict;

static verdict read_back(const dc_buffer *file, size_t size, const dc_buffer *plain)
{
    static uint8_t piece[200000];
    size_t total = 0, got = 1;
    bool ok = true, same = true;
    dc_source source;
    dc_error err;

    dc_source_from_memory(&source, file->data, size);
    dc_gzip *gzip = dc_gzip_open(&source, &err);
    while (got && (ok = dc_gzip_read(gzip, piece, (size_t)between(1, one_in(2) ? 99 : 200000), &got, &err))) {
        same = same && total + got <= plain->size && (!got || memcmp(piece, plain->data + total, got) == 0);
        total += got;
    }
    dc_gzip_close(gzip);
    CHECK(ok || err.fault == DC_DAMAGED);
    return !ok ? REFUSED : same && total == plain->size ? SAME : DIFFERENT;
}

static dc_buffer file, plain;

static void start_over(void)
{
    dc_buffer_clear(&file);
    dc_buffer_clear(&plain);
}

static void joined_and_padded_streams_come_back(void)
{
    for (int round = 0; round < 100; round++) {
        start_over();
        for (int streams = between(1, 3); streams; streams--) {
            put_stream(&file, &plain, (size_t)between(0, one_in(2) ? 3 : 400000));
            dc_buffer_fill(&file, 0, one_in(2) ? 0 : (size_t)between(1, 600));
        }
        CHECK(read_back(&file, file.size, &plain) == SAME);
    }
}

/* Padding after a first stream puts the end of a read at each byte of the next one. */
static void a_read_may_end_anywhere(void)
{
    for (int round = 0; round < 1500; round++) {
        start_over();
        put_stream(&file, &plain, 5);
        dc_buffer_fill(&file, 0, READ_BLOCK - file.size - (size_t)round % 150);
        put_stream(&file, &plain, (size_t)between(0, 300));
        put_stream(&file, &plain, 5);
        CHECK(read_back(&file, file.size, &plain) == SAME);
    }
}

static void every_cut_is_refused(void)
{
    for (int round = 0; round < 40; round++) {
        start_over();
        put_stream(&file, &plain, (size_t)between(0, 600));
        for (size_t size = 0; size < file.size; size++)
            CHECK(read_back(&file, size, &plain) == REFUSED);
        dc_buffer_puts(&file, one_in(2) ? "x" : "trailing text");
        CHECK(read_back(&file, file.size, &plain) == REFUSED);
    }
}

/* Some bits, such as those of the date, mean nothing. */
static void a_changed_bit_never_changes_the_content(void)
{
    for (int round = 0; round < 40; round++) {
        start_over();
        put_stream(&file, &plain, (size_t)between(0, 2000));
        for (size_t at = 0; at < file.size; at++) {
            uint8_t bit = (uint8_t)(1 << between(0, 7));
            file.data[at] ^= bit;
            verdict found = read_back(&file, file.size, &plain);
            bool guarded = at < 3 || at + 8 >= file.size || (file.data[3] & 2 && at < 10);
            CHECK(guarded ? found == REFUSED : found != DIFFERENT);
            file.data[at] ^= bit;
        }
    }
}

int main(void)
{
    RUN(joined_and_padded_streams_come_back);
    RUN(a_read_may_end_anywhere);
    RUN(every_cut_is_refused);
    RUN(a_changed_bit_never_changes_the_content);
    dc_buffer_free(&file);
    dc_buffer_free(&plain);
    return check_status();
}
