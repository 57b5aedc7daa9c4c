#include "image/encode.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "base/size.h"
#include "image/libjpeg.h"
#include "input/inputs.h"

#define STEP_BYTES (64 * DC_KIB)

const char *const dc_encoding_names[] = {"jpeg", "png", NULL};

typedef struct dc_jpeg_encoder {
    dc_libjpeg host;
    struct jpeg_compress_struct jpeg;
    struct jpeg_destination_mgr destination;
    bool created;
    dc_buffer *out;
} jpeg_encoder;

int dc_encoding_for_name(const char *name)
{
    return dc_has_extension(name, "jpg jpeg jpe jfif") ? DC_JPEG
           : dc_has_extension(name, "png")             ? DC_PNG
                                                       : -1;
}

static boolean make_room(j_compress_ptr jpeg)
{
    jpeg_encoder *e = jpeg->client_data;
    e->destination.free_in_buffer = STEP_BYTES;
    if (!(e->destination.next_output_byte = dc_buffer_extend(e->out, STEP_BYTES)))
        ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
    return TRUE;
}

static void begin_output(j_compress_ptr jpeg)
{
    make_room(jpeg);
}

static void end_output(j_compress_ptr jpeg)
{
    jpeg_encoder *e = jpeg->client_data;
    e->out->size -= e->destination.free_in_buffer;
}

/* libjpeg's defaults are Pillow's: baseline, 4:2:0, and the standard Huffman tables. */
static bool write_jpeg(jpeg_encoder *e, int quality, const dc_raster *raster)
{
    struct jpeg_compress_struct *jpeg = &e->jpeg;

    if (setjmp(e->host.escape))
        return false;
    if (!e->created) {
        dc_libjpeg_catch_errors(&e->host, (j_common_ptr)jpeg);
        jpeg_create_compress(jpeg);
        e->created = true;
        dc_libjpeg_lend_memory(&e->host, (j_common_ptr)jpeg);
        e->destination = (struct jpeg_destination_mgr){NULL, 0, begin_output, make_room, end_output};
        jpeg->dest = &e->destination;
    }
    jpeg_abort_compress(jpeg);
    jpeg->image_width = (JDIMENSION)raster->width;
    jpeg->image_height = (JDIMENSION)raster->height;
    jpeg->input_components = raster->channels;
    jpeg->in_color_space = raster->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = (JSAMPROW)raster->pixels +
                       (size_t)jpeg->next_scanline * jpeg->image_width * (size_t)raster->channels;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

bool dc_encode(dc_encoder *encoder, const dc_encoding *encoding, const dc_raster *raster, dc_buffer *out,
               dc_error *err)
{
    if (raster->channels > 4)
        return dc_fail(err, DC_INVALID, "neither JPEG nor PNG holds %d channels", raster->channels);
    if (encoding->format == DC_PNG)
        return dc_encode_png(encoder, encoding->compression, raster, out, err);
    if (raster->channels % 2 == 0)
        return dc_fail(err, DC_INVALID,
                       "JPEG holds 1 or 3 channels, not %d; write PNG, or drop alpha with --color rgb",
                       raster->channels);
    if (!encoder->jpeg && !(encoder->jpeg = calloc(1, sizeof *encoder->jpeg)))
        return dc_fail_memory(err);
    encoder->jpeg->host.err = err;
    encoder->jpeg->out = out;
    return write_jpeg(encoder->jpeg, encoding->quality, raster);
}

void dc_encoder_free(dc_encoder *encoder)
{
    if (encoder->jpeg && encoder->jpeg->created)
        jpeg_destroy_compress(&encoder->jpeg->jpeg);
    if (encoder->jpeg)
        dc_arena_free(&encoder->jpeg->host.arena);
    free(encoder->jpeg);
    libdeflate_free_compressor(encoder->deflater);
    dc_buffer_free(&encoder->filtered);
    dc_buffer_free(&encoder->rows);
}
