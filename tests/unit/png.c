/* PNG's own code against its portable twin and against libpng, and the reading of Exif blocks. */
#include <png.h>
#include <string.h>

#include "chance.h"
#include "check.h"
#include "image/codec.h"
#include "image/encode.h"
#include "image/unfilter.h"

#define OVERRUN 32 /* that an unfilter may read and write past a row */

static dc_image *image; /* shared, so that whatever one picture leaves behind meets the next */
static dc_error err;

static void paeth_is_the_standards(void)
{
    for (int i = 0; i < 1 << 24; i++) {
        int left = i & 255, above = i >> 8 & 255, corner = i >> 16, guess = left + above - corner;
        int a = abs(guess - left), b = abs(guess - above), c = abs(guess - corner);
        if (!CHECK(dc_paeth(left, above, corner) == (a <= b && a <= c ? left : b <= c ? above : corner)))
            return;
    }
}

static void compare_unfilters(int filter, size_t step, size_t n)
{
    uint8_t *memory = noise(DC_UNFILTER_SLACK + n + OVERRUN), *in = memory + DC_UNFILTER_SLACK;
    uint8_t *above = noise(n + OVERRUN), *wanted = noise(n), *got = noise(n + OVERRUN);

    dc_unfilter_portable(filter, wanted, in, above, step, n);
    dc_best_unfilter()(filter, got, in, above, step, n);
    CHECK(memcmp(got, wanted, n) == 0);
    dc_best_unfilter()(filter, memory, in, above, step, n); /* in place, as the decoder does it */
    CHECK(memcmp(memory, wanted, n) == 0);
    free(memory);
    free(above);
    free(wanted);
    free(got);
}

static void the_best_unfilter_equals_the_portable_one(void)
{
    static const int steps[] = {1, 2, 3, 4, 6, 8};
    for (int filter = 0; filter < DC_PNG_FILTERS; filter++)
        for (size_t i = 0; i < DC_COUNT(steps); i++)
            for (int pixels = 1; pixels < 1000; pixels += pixels < 140 ? 1 : 97)
                compare_unfilters(filter, (size_t)steps[i], (uint16_t)(pixels * steps[i]));
}

static void the_best_pair_equals_the_portable_one(void)
{
    for (size_t step = 1; step <= 8; step++) {
        for (size_t n = step; n < 400; n += step) {
            size_t in = 2 * n + DC_UNFILTER_SLACK, size = in + 2 * n + 1 + OVERRUN;
            uint8_t *wanted = noise(size), *got = memcpy(noise(size), wanted, size);
            dc_unfilter_pair_portable(wanted + n, wanted + in, step, n);
            dc_best_unfilter_pair()(got + n, got + in, step, n);
            CHECK(memcmp(got, wanted, 3 * n) == 0);
            free(wanted);
            free(got);
        }
    }
}

static size_t row_bytes(const dc_raster *raster)
{
    return (size_t)raster->width * (size_t)raster->channels * (size_t)raster->bytes;
}

/* Some rows follow their neighbours, so that the encoder has a use for every filter. */
static dc_raster random_raster(void)
{
    dc_raster raster = {NULL, between(1, 70), between(1, 20), between(1, 4), .bytes = between(1, 2)};
    size_t n = row_bytes(&raster), step = n / (size_t)raster.width;
    uint8_t *pixels = noise(n * (size_t)raster.height);

    for (uint8_t *row = pixels + n; row < pixels + n * (size_t)raster.height; row += n) {
        for (size_t i = 0; i < n; i++)
            row[i] %= 4;
        dc_unfilter_portable(between(0, DC_PNG_FILTERS - 1), row, row, row - n, step, n);
    }
    raster.pixels = pixels;
    return raster;
}

static bool decode(const dc_buffer *file, size_t size, dc_box part, dc_picture *picture)
{
    dc_source source;
    dc_source_from_memory(&source, file->data, size);
    return dc_image_open(image, &source, "", DC_FOR_COLOR, &dc_default_limits, &err) &&
           dc_image_decode(image, 0, part, picture, &err);
}

static bool decodes_to(const dc_buffer *file, const dc_raster *raster)
{
    int top = between(0, raster->height - 1);
    dc_box part = {0, top, raster->width, between(1, raster->height - top)};
    size_t n = row_bytes(raster);
    dc_picture picture;
    bool same = decode(file, file->size, part, &picture) && picture.format.width == raster->width &&
                picture.format.height == raster->height && picture.format.channels == raster->channels &&
                picture.format.bits == 8 * raster->bytes;

    for (int y = top; same && y < top + part.height; y++)
        same = memcmp(picture.data[0] + (y - picture.y) * picture.stride[0], raster->pixels + (size_t)y * n,
                      n) == 0;
    return same;
}

/* libpng aborts on an error, which fails the test. */
static bool libpng_reads(const dc_buffer *file, const dc_raster *raster)
{
    FILE *stream = fmemopen(file->data, file->size, "r");
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    size_t n = row_bytes(raster);

    png_init_io(png, stream);
    png_read_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, NULL);
    bool same = png_get_rowbytes(png, info) == n && (int)png_get_image_height(png, info) == raster->height;
    for (int y = 0; same && y < raster->height; y++)
        same = memcmp(png_get_rows(png, info)[y], raster->pixels + (size_t)y * n, n) == 0;
    png_destroy_read_struct(&png, &info, NULL);
    fclose(stream);
    return same;
}

static void what_is_encoded_comes_back_here_and_in_libpng(void)
{
    dc_encoder encoder = {0};
    dc_buffer file = {0};

    for (int i = 0; i < 400; i++) {
        dc_raster raster = random_raster();
        dc_buffer_clear(&file);
        if (CHECK(dc_encode(&encoder, &(dc_encoding){DC_PNG, 0, i % 10}, &raster, &file, &err))) {
            CHECK(decodes_to(&file, &raster));
            CHECK(libpng_reads(&file, &raster));
        }
        free((void *)raster.pixels);
    }
    dc_buffer_free(&file);
    dc_encoder_free(&encoder);
}

static void append(png_structp png, png_bytep bytes, size_t size)
{
    dc_buffer_append(png_get_io_ptr(png), bytes, size);
}

/* With one filter for all rows, and the stream split among many chunks. */
static void libpng_write(dc_buffer *file, const dc_raster *raster, int filter, bool interlaced)
{
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);

    dc_buffer_clear(file);
    png_set_write_fn(png, file, append, NULL);
    png_set_compression_buffer_size(png, (size_t)between(16, 600));
    png_set_filter(png, 0, PNG_FILTER_NONE << filter);
    png_set_IHDR(png, info, (png_uint_32)raster->width, (png_uint_32)raster->height, 8 * raster->bytes,
                 types[raster->channels - 1], interlaced, 0, 0);
    png_write_info(png, info);
    png_set_swap(png);
    for (int passes = png_set_interlace_handling(png); passes; passes--)
        for (int y = 0; y < raster->height; y++)
            png_write_row(png, raster->pixels + (size_t)y * row_bytes(raster));
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
}

static void what_libpng_writes_is_read(void)
{
    dc_buffer file = {0};
    for (int i = 0; i < 400; i++) {
        dc_raster raster = random_raster();
        libpng_write(&file, &raster, i % DC_PNG_FILTERS, one_in(4));
        CHECK(decodes_to(&file, &raster));
        free((void *)raster.pixels);
    }
    dc_buffer_free(&file);
}

/* Only the first row is asked for. The signature and the last chunk hold no pixel. */
static void any_cut_or_changed_bit_is_noticed(void)
{
    dc_buffer file = {0};
    dc_picture picture;

    for (int i = 0; i < 400; i++) {
        dc_raster raster = random_raster();
        libpng_write(&file, &raster, i % DC_PNG_FILTERS, one_in(4));
        size_t at = (size_t)between(8, (int)file.size - 13);
        CHECK(!decode(&file, at, (dc_box){0, 0, 1, 1}, &picture) && err.fault == DC_DAMAGED);
        file.data[at] ^= (uint8_t)(1 << between(0, 7));
        CHECK(!decode(&file, file.size, (dc_box){0, 0, 1, 1}, &picture) || decodes_to(&file, &raster));
        free((void *)raster.pixels);
    }
    dc_buffer_free(&file);
}

/* From a block of just that size, so that a sanitizer sees any step past its end. */
static int orientation_in(const char *bytes, size_t size)
{
    uint8_t *block = memcpy(noise(size), bytes, size);
    int orientation = dc_orientation_of_tag(dc_exif_tag(block, size));
    free(block);
    return orientation;
}

static void a_broken_exif_block_has_no_orientation(void)
{
    static const char big[] = "Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\3\0\0",
                      little[] = "II*\0\10\0\0\0\1\0\22\1\4\0\1\0\0\0\2\0\0\0";
    char changed[sizeof little];

    CHECK(orientation_in(big, sizeof big - 1) == (DC_MIRROR_X | DC_MIRROR_Y));
    CHECK(orientation_in(little, sizeof little - 1) == DC_MIRROR_X);
    for (size_t size = 0; size < sizeof big - 1; size++)
        CHECK(orientation_in(big, size) == 0);
    /* The byte order, the directory's place, the tag, its type and its value. */
    for (const char *at = "\1\4\7\12\14\22\25"; *at; at++) {
        memcpy(changed, little, sizeof little);
        changed[(int)*at] = '\xff';
        CHECK(orientation_in(changed, sizeof little - 1) == 0);
    }
    for (int i = 0; i < 5000; i++) {
        memcpy(changed, little, sizeof little);
        changed[between(2, 21)] = (char)between(0, 255);
        changed[between(2, 21)] = (char)between(0, 255);
        CHECK((unsigned)orientation_in(changed, sizeof little - 1) < 8);
    }
}

int main(void)
{
    if (!(image = dc_image_new()))
        return 1;
    RUN(paeth_is_the_standards);
    RUN(the_best_unfilter_equals_the_portable_one);
    RUN(the_best_pair_equals_the_portable_one);
    RUN(what_is_encoded_comes_back_here_and_in_libpng);
    RUN(what_libpng_writes_is_read);
    RUN(any_cut_or_changed_bit_is_noticed);
    RUN(a_broken_exif_block_has_no_orientation);
    dc_image_free(image);
    return check_status();
}
