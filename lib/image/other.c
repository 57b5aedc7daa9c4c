/* Every other format, through FFmpeg. Its decoders tell a picture's format only by decoding it, so that
 * happens on opening. The common headers are read here, for DC_FOR_INFO and to check sizes first. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "image/other.h"
#include "image/png_file.h"
#include "input/inputs.h"

#define BMP_FILE_HEADER 14
#define PROBE_BYTES 4096

typedef struct {
    dc_still still;
    int64_t width, height; /* 0 if only the decoder can tell */
    bool opaque;           /* although FFmpeg gives it alpha */
    int64_t start, end;    /* of the part of the file to decode */
    int64_t bitmap_data;   /* for a bitmap without a file header: where its pixels start */
    int64_t plain_rows;    /* for a PGM or PPM of bytes: where they start */
    bool in_icon;
    int64_t mask; /* for a bitmap in an icon: where the bits that make it transparent start */

    dc_frame *frame;
    dc_picture picture;
    dc_unpacker unpacker;
    dc_buffer patched;
} reading;

static bool name_it(dc_image *image, reading *r, const char *name, const char *decoder, int channels,
                    int bits)
{
    image->info = (dc_image_info){.name = name, .channels = channels, .bits = bits};
    r->still.decoder = decoder;
    return true;
}

/* 0 past the end. */
static uint8_t byte_at(dc_image *image, int64_t offset)
{
    uint8_t byte;
    return dc_image_peek(image, offset, &byte, 1) ? byte : 0;
}

/* Goes as far as the first picture, to learn which of its colours is transparent. Dropping alpha must show
 * that colour, and FFmpeg would show white. */
static bool read_gif(dc_image *image, reading *r)
{
    const uint8_t *head = image->head;
    uint8_t block[10] = {0}, colour[3] = {0};
    int64_t table = 13, at = table + (head[10] & 0x80 ? 6 << (head[10] & 7) : 0), clear = -1;

    if (memcmp(head, "GIF87a", 6) != 0 && memcmp(head, "GIF89a", 6) != 0)
        return false;
    while (dc_image_peek(image, at, block, sizeof block) && block[0] == '!') {
        if (block[1] == 0xf9)
            clear = block[3] & 1 ? block[6] : -1;
        for (at += 2; (block[0] = byte_at(image, at++));)
            at += block[0];
    }
    if (block[0] == ',' && block[9] & 0x80)
        table = at + 10;
    if (clear >= 0)
        dc_image_peek(image, table + 3 * clear, colour, 3);
    r->still.clear = (uint32_t)dc_load_be(colour, 3);
    r->opaque = clear < 0;
    r->width = (int64_t)dc_load_le(head + 6, 2);
    r->height = (int64_t)dc_load_le(head + 8, 2);
    if (block[0] == ',') { /* a screen too small for the first picture grows, as in browsers */
        r->width = DC_MAX(r->width, (int64_t)(dc_load_le(block + 1, 2) + dc_load_le(block + 5, 2)));
        r->height = DC_MAX(r->height, (int64_t)(dc_load_le(block + 3, 2) + dc_load_le(block + 7, 2)));
    }
    return name_it(image, r, "gif", "gif", 1, 8);
}

static int64_t bitmap_row_bytes(int64_t width, int bits)
{
    return (width * bits + 31) / 32 * 4;
}

static bool read_bitmap(dc_image *image, reading *r, const uint8_t *header, bool bare)
{
    static const uint8_t sizes[] = {12, 40, 52, 56, 64, 108, 124}; /* of the header's versions */
    uint64_t size = dc_load_le(header, 4);
    bool old = size == 12;
    int bits = (int)dc_load_le(header + (old ? 10 : 14), 2), field = old ? 2 : 4;

    bool known = memchr(sizes, (int)DC_MIN(size, UINT8_MAX), sizeof sizes);
    if (!known || dc_load_le(header + (old ? 8 : 12), 2) != 1)
        return false;
    r->width = (int32_t)dc_load_le(header + 4, field);
    r->height = llabs((int32_t)dc_load_le(header + 4 + field, field)) /
                (r->in_icon ? 2 : 1); /* an icon's mask follows */
    if (bare) {
        uint64_t colours = old ? 0 : dc_load_le(header + 32, 4),
                 masks = size == 40 && header[16] == 3 ? 12 : 0;
        colours = colours || bits > 8 ? colours : 1U << bits;
        r->bitmap_data = (int64_t)(size + masks + colours * (old ? 3 : 4));
    }
    bool has_mask = r->in_icon && bits < 32;
    if (has_mask && r->width > 0 && r->width <= UINT16_MAX)
        r->mask = r->start + r->bitmap_data + bitmap_row_bytes(r->width, bits) * r->height;
    int channels = bits == 32 ? 4 : 3;
    return name_it(image, r, "bmp", "bmp", bits <= 8 ? 1 : channels, bits == 16 ? 5 : DC_MIN(bits, 8));
}

/* After any white space and comments. */
static int64_t read_pnm_number(dc_image *image, int64_t *at)
{
    int64_t number = 0;
    uint8_t byte;

    for (bool comment = false; dc_image_peek(image, *at, &byte, 1); ++*at) {
        if (comment)
            comment = byte != '\n' && byte != '\r';
        else if (byte == '#')
            comment = true;
        else if (!isspace(byte))
            break;
    }
    for (; isdigit(byte = byte_at(image, *at)) && number < INT32_MAX; ++*at)
        number = 10 * number + (byte - '0');
    return number;
}

static bool read_pnm(dc_image *image, reading *r)
{
    int64_t at = 2;
    int kind = (image->head[1] - '1') % 3;

    if (image->head[0] != 'P' || !dc_in_range(image->head[1], '1', '6') || !isspace(image->head[2]))
        return false;
    r->width = read_pnm_number(image, &at);
    r->height = read_pnm_number(image, &at);
    if (!kind)
        return name_it(image, r, "pnm", "pbm", 1, 1);
    int64_t white = read_pnm_number(image, &at);
    int bits = white > 255 ? 16 : 8;
    if (white == 255 && image->head[1] >= '5')
        r->plain_rows = at + 1;
    return name_it(image, r, "pnm", kind == 2 ? "ppm" : "pgm", kind == 2 ? 3 : 1, bits);
}

static bool read_bmp(dc_image *image, reading *r)
{
    if (memcmp(image->head, "BM", 2) == 0)
        return read_bitmap(image, r, image->head + BMP_FILE_HEADER, false);
    return read_bitmap(image, r, image->head, true);
}

static bool read_qoi(dc_image *image, reading *r)
{
    if (memcmp(image->head, "qoif", 4) != 0)
        return false;
    r->width = (int64_t)dc_load_be(image->head + 4, 4);
    r->height = (int64_t)dc_load_be(image->head + 8, 4);
    return name_it(image, r, "qoi", "qoi", image->head[12], 8);
}

/* An icon holds one picture at several sizes, each a PNG or a bare bitmap. The largest is taken. */
static bool read_icon(dc_image *image, reading *r)
{
    uint8_t entry[16], header[DC_SIGNATURE_BYTES] = {0};
    uint64_t best = 0, count = memcmp(image->head, "\0\0\1\0", 4) == 0 ? dc_load_le(image->head + 4, 2) : 0;

    for (uint64_t i = 0; i < count && dc_image_peek(image, (int64_t)(6 + 16 * i), entry, sizeof entry); i++) {
        uint64_t rank = (uint64_t)(entry[0] ? entry[0] : 256) * (entry[1] ? entry[1] : 256U) * 256 + entry[6];
        if (rank > best) {
            best = rank;
            r->start = (int64_t)dc_load_le(entry + 12, 4);
            r->end = r->start + (int64_t)dc_load_le(entry + 8, 4);
        }
    }
    r->in_icon = best && dc_image_peek(image, r->start, header, 40);
    if (!r->in_icon)
        return false;
    if (read_bitmap(image, r, header, true))
        return name_it(image, r, "ico", "bmp", image->info.channels, image->info.bits);
    return memcmp(header, DC_PNG_SIGNATURE, 8) == 0 && name_it(image, r, "ico", "png", 0, 0);
}

static bool is_targa(dc_image *image)
{
    char footer[18];
    return dc_has_extension(image->name, "tga icb vda vst") ||
           (dc_image_peek(image, image->source->size - 18, footer, 18) &&
            memcmp(footer, "TRUEVISION-XFILE.", 18) == 0);
}

/* FFmpeg would give the inks as red, green, blue and alpha. */
static bool is_cmyk_jpeg2000(const uint8_t *start, size_t size)
{
    const uint8_t *box = memmem(start, size, "colr\1", 5);
    return box && (size_t)(box - start) + 11 <= size && dc_load_be(box + 7, 4) == 12;
}

static bool identify(dc_image *image, reading *r, dc_error *err)
{
    static bool (*const readers[])(dc_image *, reading *) = {read_gif, read_pnm, read_qoi, read_bmp,
                                                             read_icon};
    uint8_t start[PROBE_BYTES];
    const char *decoder, *text = (const char *)image->head;
    size_t got;

    for (size_t i = 0; i < DC_COUNT(readers); i++)
        if (readers[i](image, r))
            return true;
    r->start = 0;
    r->end = image->source->size;
    if (memcmp(text, "P7\n", 3) == 0) /* which FFmpeg's probe misses */
        return name_it(image, r, "pam", "pam", 0, 0);
    if (dc_looks_like_web_page(image->head, sizeof image->head))
        return dc_fail(err, DC_FOREIGN, "not a picture: it holds a web page");
    if (!dc_source_read(image->source, 0, start, sizeof start, &got, err))
        return false;
    if (!dc_still_identify(start, got, &decoder, err))
        return false;
    decoder = decoder ? decoder : "";
    if (is_targa(image) && (!*decoder || strcmp(decoder, "pcx") == 0)) { /* whose signature can fit one */
        r->still.gray_and_alpha = (text[2] & 7) == 3 && text[16] == 16;
        return name_it(image, r, "tga", "targa", 0, 0);
    }
    if (strcmp(decoder, "jpeg2000") == 0 && is_cmyk_jpeg2000(start, got))
        return dc_fail(err, DC_UNSUPPORTED, "CMYK is not supported in JPEG 2000");
    if (*decoder)
        return name_it(image, r, decoder + (strncmp(decoder, "lib", 3) == 0 ? 3 : 0), decoder, 0, 0);
    return dc_fail(err, DC_FOREIGN, "not a picture: its format is not recognised");
}

static bool widen_gif_screen(reading *r, dc_error *err)
{
    dc_buffer_clear(&r->patched);
    dc_buffer_append(&r->patched, r->still.bytes, r->still.size);
    if (!dc_buffer_check(&r->patched, err))
        return false;
    dc_store_le(r->patched.data + 6, 2, (uint64_t)r->width);
    dc_store_le(r->patched.data + 8, 2, (uint64_t)r->height);
    r->still.bytes = r->patched.data;
    if (DC_MAX(r->width, r->height) > UINT16_MAX)
        return dc_fail(err, DC_DAMAGED, "its first picture lies beyond any screen");
    return true;
}

/* Finds the bytes for FFmpeg, giving a bare bitmap the file header that it expects. */
static bool prepare_bytes(dc_image *image, reading *r, dc_error *err)
{
    const dc_source *file = image->source;
    if (r->end > file->size)
        return dc_image_fail_cut(image, err);
    if (!r->still.lenient && !dc_still_is_whole(r->still.decoder, file->memory, (size_t)file->size))
        return dc_image_fail_cut(image, err);
    r->still.bytes = file->memory + r->start;
    r->still.size = (size_t)(r->end - r->start);
    if (strcmp(r->still.decoder, "gif") == 0)
        return widen_gif_screen(r, err);
    if (!r->bitmap_data)
        return dc_mend_file(&r->still, &r->patched, err);
    dc_buffer_clear(&r->patched);
    dc_buffer_puts(&r->patched, "BM");
    dc_buffer_fill(&r->patched, 0, BMP_FILE_HEADER - 2);
    dc_buffer_append(&r->patched, r->still.bytes, r->still.size);
    if (!dc_buffer_check(&r->patched, err))
        return false;
    dc_store_le(r->patched.data + 2, 4, r->patched.size);
    dc_store_le(r->patched.data + 10, 4, (uint64_t)(BMP_FILE_HEADER + r->bitmap_data));
    if (r->in_icon && r->still.size >= 12)
        dc_store_le(r->patched.data + BMP_FILE_HEADER + 8, 4, (uint64_t)r->height);
    r->still.bytes = r->patched.data;
    r->still.size = r->patched.size;
    return true;
}

/* Makes alpha of an icon's mask, whose rows run upwards. Some programs leave it out. */
static bool apply_mask(dc_image *image, reading *r, dc_error *err)
{
    dc_picture from = r->picture;
    dc_format *format = &r->picture.format;
    int64_t stride = bitmap_row_bytes(format->width, 1);

    if (!r->mask || format->has_alpha || r->mask + stride * format->height > r->end)
        return true;
    format->has_alpha = true;
    format->channels++;
    uint8_t *out = dc_image_pixels(image, &r->picture, err);
    if (!out)
        return false;
    for (int y = 0; y < format->height; y++) {
        const uint8_t *bits = image->source->memory + r->mask + stride * (format->height - 1 - y);
        for (ptrdiff_t x = 0; x < format->width; x++) {
            for (int c = 0; c < from.format.channels; c++)
                *out++ = from.data[c][y * from.stride[c] + x * from.format.step];
            *out++ = bits[x / 8] & 0x80 >> x % 8 ? 0 : 255;
        }
    }
    return true;
}

static bool decode_frame(dc_image *image, reading *r, dc_error *err)
{
    if (!prepare_bytes(image, r, err))
        return false;
    r->frame = dc_still_decode(&r->still, err);
    if (r->frame)
        return true;
    if (err->fault == DC_DAMAGED)
        return dc_context(err, "its %s data is cut or broken", image->info.name);
    if (err->fault == DC_UNSUPPORTED)
        return dc_context(err, "this kind of %s is not supported", image->info.name);
    return false;
}

/* Most of these decoders refuse a file that is too short, and take zeros for black. */
static bool salvage_frame(dc_image *image, reading *r, dc_error *err)
{
    if (!dc_salvage(err, image->damage))
        return false;
    r->still.lenient = image->salvaged = true;
    for (bool grown; err->fault == DC_DAMAGED;) {
        if (!dc_image_pad(image, &grown, err))
            return false;
        if (!grown)
            break;
        r->end = r->in_icon ? r->end : image->source->size;
        if (decode_frame(image, r, err))
            return true;
    }
    *err = *image->damage;
    return false;
}

/* Such a file is its own picture, so FFmpeg need not even be loaded. Any that is not just whole goes there.
 */
static bool use_plain_rows(dc_image *image, reading *r)
{
    const dc_source *file = image->source;
    size_t stride = (size_t)r->width * (size_t)image->info.channels;

    if (!r->plain_rows ||
        dc_add(dc_mul(stride, (size_t)r->height), (size_t)r->plain_rows) != (size_t)file->size)
        return false;
    if (!isspace(file->memory[r->plain_rows - 1]))
        return false;
    r->picture.format = dc_plain_format((int)r->width, (int)r->height, image->info.channels, DC_U8);
    dc_picture_interleave(&r->picture, file->memory + r->plain_rows, stride);
    image->info.format = r->picture.format;
    return true;
}

static bool open_other(dc_image *image, void *state, dc_error *err)
{
    reading *r = state;
    dc_format *format = &r->picture.format;

    dc_frame_free(r->frame);
    *r = (reading){.still.limits = image->limits,
                   .end = image->source->size,
                   .unpacker = r->unpacker,
                   .patched = r->patched};
    if (!identify(image, r, err))
        return false;
    if (image->info.channels) { /* its header has been read */
        if (!dc_image_describe(image, r->width, r->height, 1, DC_U8, err))
            return false;
        if (image->use == DC_FOR_INFO)
            return true;
    }
    if (!dc_image_load(image, err))
        return false;
    if (use_plain_rows(image, r))
        return true;
    if (!decode_frame(image, r, err) && !salvage_frame(image, r, err))
        return false;
    if (!dc_still_picture(r->frame, &r->unpacker, &r->picture, err) || !apply_mask(image, r, err))
        return false;
    dc_mend_picture(r->still.decoder, image->source, &r->picture);
    if (format->has_alpha && r->opaque) {
        format->has_alpha = false;
        format->channels--;
    }
    image->info.format = *format;
    image->info.channels = image->info.channels ? image->info.channels : format->channels;
    image->info.bits = image->info.bits ? image->info.bits : format->bits;
    return true;
}

static bool decode_other(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    (void)image, (void)part, (void)err;
    *picture = ((reading *)state)->picture;
    return true;
}

/* A box of JPEG 2000, a resource of PSD, or what a bitmap's longest header points at. */
static bool find_profile(dc_image *image, const char *decoder, int64_t *start, size_t *size)
{
    const uint8_t *file = image->source->memory;
    size_t length = (size_t)image->source->size;
    uint8_t header[124];

    if (strcmp(decoder, "jpeg2000") == 0) {
        const uint8_t *box = memmem(file + 4, DC_MIN(length - 4, PROBE_BYTES), "colr", 4);
        *start = box ? box - file + 7 : 0;
        *size = box ? DC_MAX(dc_load_be(box - 4, 4), 11) - 11 : 0;
        return box && byte_at(image, *start - 3) >> 1 == 1; /* its method is 2 or 3 */
    }
    if (strcmp(decoder, "psd") == 0) {
        const uint8_t *resource = memmem(file, length, "8BIM\x04\x0f\0\0", 8);
        if (!resource || !dc_image_peek(image, resource - file + 8, header, 4))
            return false;
        *start = resource - file + 12;
        *size = dc_load_be(header, 4);
        return true;
    }
    if (memcmp(image->head, "BM", 2) != 0 || !dc_image_peek(image, BMP_FILE_HEADER, header, sizeof header))
        return false;
    *start = BMP_FILE_HEADER + (int64_t)dc_load_le(header + 112, 4);
    *size = dc_load_le(header + 116, 4);
    return header[0] == sizeof header && memcmp(header + 56, "DEBM", 4) == 0;
}

static bool read_profile(dc_image *image, void *state, dc_buffer *out)
{
    const reading *r = state;
    int64_t start;
    size_t size;

    if (!r->frame)
        return false;
    if (!find_profile(image, r->still.decoder, &start, &size))
        return dc_still_profile(r->frame, out);
    dc_image_append(image, start, size, out);
    return true;
}

static void free_reading(void *state)
{
    reading *r = state;
    dc_frame_free(r->frame);
    dc_unpacker_free(&r->unpacker);
    dc_buffer_free(&r->patched);
}

const dc_image_codec dc_other_codec = {NULL,         open_other,  decode_other, NULL, sizeof(reading),
                                       free_reading, read_profile};
