/* Any PNG, through libpng. */
#include <libdeflate.h>
#include <png.h>
#include <string.h>

#include "image/png_file.h"

typedef struct {
    dc_image *image;
    int64_t offset;
    dc_error *err;
} reading;

static void on_error(png_structp png, png_const_charp text)
{
    const reading *r = png_get_error_ptr(png);
    dc_error_set(r->err, DC_DAMAGED, "%s", text);
    dc_at_byte(r->err, r->offset);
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
    if (!dc_image_look(r->image, r->offset, into, size))
        png_error(png, "the file is cut: it ends inside the picture");
    r->offset += (int64_t)size;
}

/* What follows the pixels is not read: its chunks cost no pixel, and the pixels' own have been checked. */
static bool read_rows(png_structp png, png_infop info, const dc_png *facts, bool stored,
                      const dc_picture *picture)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* profiles and text go unread */
    png_read_info(png, info);
    if (!stored)
        png_set_expand(png);
    else if (facts->color_type & DC_PNG_PALETTE)
        png_set_packing(png);
    else if (facts->depth < 8)
        png_set_expand_gray_1_2_4_to_8(png);
    if (!picture->format.has_alpha)
        png_set_strip_alpha(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != (size_t)picture->stride[0])
        png_error(png, "its chunks disagree about its channels");
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < picture->format.height; y++)
            png_read_row(png, (png_bytep)picture->data[0] + y * picture->stride[0], NULL);
    return true;
}

bool dc_png_decode_any(dc_image *image, const dc_png *facts, dc_picture *picture, dc_error *err)
{
    reading r = {image, 0, err};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &r, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    bool ok = (info || dc_fail_memory(err)) && dc_image_pixels(image, picture, err);

    if (ok) {
        png_set_read_fn(png, &r, on_read);
        ok = read_rows(png, info, facts, image->use == DC_FOR_STORED, picture);
    }
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

void dc_png_put_version(dc_buffer *out)
{
    dc_buffer_printf(out, "libpng %s\nlibdeflate " LIBDEFLATE_VERSION_STRING "\n", png_get_libpng_ver(NULL));
}
