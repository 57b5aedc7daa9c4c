/* Any PNG, through libpng. */
#include <libdeflate.h>
#include <png.h>
#include <string.h>

#include "image/png_file.h"

#define LEAST_READ 64 /* bytes; libpng loses all of a read that the file's end cuts short */

typedef struct {
    dc_image *image;
    bool lenient;
    int64_t offset, end;
    dc_error *err;
} reading;

static void on_error(png_structp png, png_const_charp text)
{
    const reading *r = png_get_error_ptr(png);
    dc_fail_at(r->err, r->offset, "%s", text);
    png_longjmp(png, 1);
}

/* libpng only warns of a bad checksum over the pixels if it has already handed over the last row. */
static void on_warning(png_structp png, png_const_charp text)
{
    if (strncmp(text, "IDAT", 4) == 0 && (strstr(text, "data check") || strstr(text, "ADLER32")))
        on_error(png, text);
}

static void on_read(png_structp png, png_bytep into, size_t size)
{
    reading *r = png_get_io_ptr(png);
    if ((int64_t)size > r->end - r->offset || !dc_image_peek(r->image, r->offset, into, size))
        png_error(png, "the file is cut: it ends inside the picture");
    r->offset += (int64_t)size;
}

/* What follows the pixels is not read: its chunks cost no pixel, and the pixels' own have been checked. */
static bool read_rows(png_structp png, png_infop info, const dc_png *header, reading *r,
                      const dc_picture *picture)
{
    bool stored = r->image->use == DC_FOR_STORED;

    if (setjmp(png_jmpbuf(png)))
        return r->lenient;
    png_set_read_fn(png, r, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* profiles and text go unread */
    if (r->lenient) {
        png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
        png_set_compression_buffer_size(png, LEAST_READ);
    }
    png_read_info(png, info);
    if (!stored)
        png_set_expand(png);
    else if (header->color_type & DC_PNG_PALETTE)
        png_set_packing(png);
    else if (header->depth < 8)
        png_set_expand_gray_1_2_4_to_8(png);
    if (!picture->format.has_alpha)
        png_set_strip_alpha(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != (size_t)picture->stride[0])
        png_error(png, "its chunks disagree about its channels");
    for (int pass = 0; pass < passes; pass++) {
        for (int y = 0; y < picture->format.height; y++) {
            png_bytep row = (png_bytep)picture->data[0] + y * picture->stride[0];
            /* In the second place, a pass's pixels also stand in for those of the later ones. */
            png_read_row(png, r->lenient ? NULL : row, r->lenient ? row : NULL);
        }
    }
    return true;
}

static bool decode(reading *r, const dc_png *header, dc_picture *picture)
{
    uint8_t *pixels = dc_image_pixels(r->image, picture, r->err);

    if (!pixels)
        return false;
    if (r->lenient)
        memset(pixels, 0, r->image->pixels.size);
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, r, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    bool ok = info ? read_rows(png, info, header, r, picture) : dc_fail_memory(r->err);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

bool dc_png_decode_any(dc_image *image, const dc_png *header, dc_picture *picture, dc_error *err)
{
    return decode(&(reading){image, false, 0, image->source->size, err}, header, picture);
}

bool dc_png_salvage(dc_image *image, void *png, dc_picture *picture, dc_error *err)
{
    return decode(&(reading){image, true, 0, dc_image_data_end(image), err}, png, picture);
}

void dc_png_put_version(dc_buffer *out)
{
    dc_buffer_printf(out, "libpng %s\nlibdeflate " LIBDEFLATE_VERSION_STRING "\n", png_get_libpng_ver(NULL));
}
