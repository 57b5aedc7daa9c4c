/* Exif blocks and the headers that lead to them; whole pictures; and PNG's fast path, held to libpng. */
#include "fuzz.h"

#include <libdeflate.h>

#include "base/bytes.h"
#include "image/png_file.h"

#define ORIENTATIONS 8

void fuzz_exif(const uint8_t *data, size_t size)
{
    int orientation = dc_orientation_of_tag(dc_exif_tag(data, size));
    int when_cut = dc_orientation_of_tag(dc_exif_tag(data, size / 2));
    dc_image *image = dc_image_new();
    dc_source source;
    dc_error err = {0};

    REQUIRE(orientation >= 0 && orientation < ORIENTATIONS && (!when_cut || when_cut == orientation));
    dc_source_from_memory(&source, data, size);
    const dc_image_info *info = dc_image_open(image, &source, "", DC_FOR_INFO, &fuzz_limits, &err);
    if (info) {
        REQUIRE(info->name && info->format.width > 0 && info->format.height > 0);
        REQUIRE(info->format.orientation >= 0 && info->format.orientation < ORIENTATIONS);
    } else {
        require_refusal(&err);
    }
    dc_image_free(image);
}

static void read_every_sample(const dc_picture *picture)
{
    const dc_format *format = &picture->format;
    volatile double sample;

    for (int c = 0; c < (format->model == DC_YUV ? 1 : format->channels); c++)
        for (int y = 0; y < format->height; y++)
            for (size_t x = 0; x < (size_t)format->width; x++)
                sample =
                    dc_dtype_value(format->type, dc_picture_row(picture, c, y), x * (size_t)format->step);
    (void)sample;
}

/* The length chooses the use, and whether to convert and to salvage. */
void fuzz_picture(const uint8_t *data, size_t size)
{
    dc_image *image = dc_image_new();
    dc_source source;
    dc_error err = {0}, damage;
    dc_picture picture;

    dc_source_from_memory(&source, data, size);
    dc_image_use_profiles(image, size % 4 != 3);
    dc_image_salvage(image, size % 5 ? NULL : &damage);
    const dc_image_info *info =
        dc_image_open(image, &source, "", DC_FOR_COLOR + size % 3, &fuzz_limits, &err);
    if (info &&
        dc_image_decode(image, 0, (dc_box){0, 0, info->format.width, info->format.height}, &picture, &err)) {
        REQUIRE(memcmp(&picture.format, &info->format, sizeof picture.format) == 0);
        read_every_sample(&picture);
    } else {
        require_refusal(&err);
    }
    dc_image_free(image);
}

static void put_chunk(dc_buffer *out, const void *type, const uint8_t *content, size_t length)
{
    dc_buffer_put_be(out, 4, length);
    dc_buffer_append(out, type, 4);
    dc_buffer_append(out, content, length);
    dc_buffer_put_be(out, 4, libdeflate_crc32(0, out->data + out->size - length - 4, length + 4));
}

/* Gives each whole chunk the right CRC. A chunk of the made-up type ROWS holds filtered rows as they are:
 * they are repeated or cut to the size that the header implies, and deflated into two IDAT chunks. */
static void make_png(const uint8_t *data, size_t size, dc_buffer *out)
{
    size_t at = 8;

    dc_buffer_append(out, DC_PNG_SIGNATURE, 8);
    for (size_t length; at + 12 <= size && (length = dc_load_be(data + at, 4)) <= size - at - 12;
         at += 12 + length) {
        if (memcmp(data + at + 4, "ROWS", 4) != 0 || at < 33 || !length) {
            put_chunk(out, data + at + 4, data + at + 8, length);
            continue;
        }
        uint8_t rows[4 * DC_KIB], deflated[sizeof rows + 64];
        size_t channels = data[25] & DC_PNG_PALETTE ? 1 : 1U + (data[25] & DC_PNG_COLOR) + (data[25] >> 2);
        size_t row = 1 + (dc_load_be(data + 16, 4) * channels * data[24] + 7) / 8;
        size_t bytes = DC_MIN(data[28] ? length : dc_mul(row, dc_load_be(data + 20, 4)), sizeof rows);
        for (size_t i = 0; i < bytes; i++)
            rows[i] = data[at + 8 + i % length];
        struct libdeflate_compressor *storer = libdeflate_alloc_compressor(0);
        REQUIRE(storer);
        size_t made = libdeflate_zlib_compress(storer, rows, bytes, deflated, sizeof deflated);
        libdeflate_free_compressor(storer);
        REQUIRE(made);
        put_chunk(out, "IDAT", deflated, made / 2);
        put_chunk(out, "IDAT", deflated + made / 2, made - made / 2);
    }
    if (at < size)
        dc_buffer_append(out, data + at, size - at);
}

static void require_same_pixels(const dc_picture *a, const dc_picture *b, dc_box part)
{
    size_t pixel = (size_t)a->format.channels * dc_dtype_size(a->format.type);

    REQUIRE(memcmp(&a->format, &b->format, sizeof a->format) == 0);
    for (int y = part.y; y < part.y + part.height; y++)
        REQUIRE(memcmp(a->data[0] + (y - a->y) * a->stride[0] + (size_t)(part.x - a->x) * pixel,
                       b->data[0] + (y - b->y) * b->stride[0] + (size_t)(part.x - b->x) * pixel,
                       (size_t)part.width * pixel) == 0);
}

/* The first bytes, which stand where the signature belongs, choose the use and the part. */
void fuzz_png(const uint8_t *data, size_t size)
{
    if (size < 8)
        return;
    dc_image *ours = dc_image_new(), *theirs = dc_image_new();
    dc_image_use use = data[0] & 2 ? DC_FOR_STORED : DC_FOR_COLOR;
    dc_buffer file = {0};
    dc_source source;
    dc_error err = {0};
    dc_picture got;

    make_png(data, size, &file);
    dc_source_from_memory(&source, file.data, file.size);
    const dc_image_info *info = dc_image_open(ours, &source, "", use, &fuzz_limits, &err);
    dc_box part = {0};
    if (info) {
        part = (dc_box){.x = data[1] % info->format.width, .y = data[2] % info->format.height};
        part.width = info->format.width - part.x;
        part.height = info->format.height - part.y - data[3] % (info->format.height - part.y);
    }
    if (info && dc_image_decode(ours, 0, part, &got, &err)) {
        dc_picture wanted = {.format = info->format};
        REQUIRE(dc_image_open(theirs, &source, "", use, &fuzz_limits, &err));
        if (dc_png_decode_any(theirs, theirs->states[theirs->codec], &wanted, &err))
            require_same_pixels(&got, &wanted, part);
    } else {
        require_refusal(&err);
    }
    dc_image_free(ours);
    dc_image_free(theirs);
    dc_buffer_free(&file);
}
