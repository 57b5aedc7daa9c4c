/* JPEG, through libjpeg-turbo. */
#include <inttypes.h>
#include <string.h>

#include "base/library.h"
#include "codec/blank.h"
#include "image/jpeg_file.h"
#include "image/libjpeg.h"

#define MOST_SCANS 500 /* each costs a pass over the picture, and a file can have any number */
#define ROWS_AT_ONCE 16
#define LEAST_PADDING 3 /* repeats of a byte other than 0 that are taken for no accident */
#define START_OF_SCAN 0xda
#define READ_AHEAD 10 /* bytes: what the entropy decoder may hold unused, and a scan's own last zeros */

typedef struct {
    dc_libjpeg host;
    struct jpeg_decompress_struct jpeg;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    bool created;

    dc_image *image;
    int64_t position; /* after the bytes that libjpeg has been handed */
    int64_t end;      /* where the file is taken to stop */
    int64_t decoded;  /* where the scans that have been read stop */
    bool ran_out, has_exif;
    bool lenient;
    dc_jpeg_segment passed; /* the latest that has been looked at for stray bytes */
    bool has_strays;        /* between the segments after a scan, where they may be all that is left of one */
    int64_t short_padding;  /* where it starts, if too few bytes were left over to tell them from damage */
    uint8_t block[4096];

    bool is_rare;
    dc_rare_jpeg rare;
} decoder;

static int64_t offset_of(const decoder *d)
{
    return d->position - (d->ran_out ? 0 : (int64_t)d->source.bytes_in_buffer);
}

static bool note_place(const decoder *d, dc_error *err)
{
    return err->fault == DC_DAMAGED && !err->place.has_offset && dc_at_byte(err, offset_of(d));
}

static _Noreturn void fail_cut(decoder *d)
{
    int64_t size = d->image->source->size;
    dc_fail_at(d->host.err, size, "the file is cut: it ends at byte %" PRId64 ", inside %s", size,
               d->jpeg.input_scan_number ? "the picture" : "its header");
    longjmp(d->host.escape, 1);
}

/* At the end libjpeg is given an end marker, since a file may lack no more than that. */
static boolean fill(j_decompress_ptr jpeg)
{
    decoder *d = jpeg->client_data;
    dc_source *source = d->image->source;
    size_t got = (size_t)DC_MAX(d->end - d->position, 0);

    d->source.next_input_byte = source->memory && got ? source->memory + d->position : d->block;
    if (!source->memory && !dc_source_read(source, d->position, d->block, sizeof d->block, &got, d->host.err))
        longjmp(d->host.escape, 1);
    d->position += (int64_t)got;
    d->source.bytes_in_buffer = got ? got : 2;
    if (got)
        return TRUE;
    bool is_cut = d->ran_out || jpeg->arith_code; /* the arithmetic coder takes any end for its own */
    if (!jpeg->input_scan_number || (is_cut && !d->lenient))
        fail_cut(d);
    d->ran_out = true;
    memcpy(d->block, "\xff\xd9", 2);
    return TRUE;
}

static void skip(j_decompress_ptr jpeg, long count)
{
    decoder *d = jpeg->client_data;
    size_t wanted = (size_t)DC_MAX(count, 0), buffered = DC_MIN(wanted, d->source.bytes_in_buffer);
    d->source.next_input_byte += buffered;
    d->source.bytes_in_buffer -= buffered;
    d->position += (int64_t)(wanted - buffered);
}

static void do_nothing(j_decompress_ptr jpeg)
{
    (void)jpeg;
}

static boolean read_app1(j_decompress_ptr jpeg)
{
    decoder *d = jpeg->client_data;
    uint8_t start[7]; /* the length, and the block's name */
    int64_t at = offset_of(d);

    if (!dc_image_peek(d->image, at, start, sizeof start))
        fail_cut(d);
    long length = DC_MAX(start[0] << 8 | start[1], 2);
    if (!d->has_exif && !jpeg->input_scan_number && memcmp(start + 2, "Exif", 5) == 0) {
        d->has_exif = true;
        d->image->info.format.orientation =
            dc_orientation_of_tag(dc_image_exif_at(d->image, at + 2, (size_t)length - 2));
    }
    skip(jpeg, length);
    return TRUE;
}

/* Whether these bytes lie between two segments, and not after a scan's data. */
static bool follow_segment(decoder *d, int count)
{
    int64_t marker = offset_of(d);

    for (dc_jpeg_segment next = d->passed; dc_jpeg_next_segment(d->image, &next) && next.end <= marker;)
        d->passed = next;
    bool follow = d->passed.marker != START_OF_SCAN && marker - d->passed.end >= count;
    d->has_strays |= follow;
    return follow;
}

/* Bytes left over after a scan mean that its decoding went astray, unless they are a camera's padding, which
 * is one byte repeated. Those that the scan took for its own are a wiped stretch of it. */
static bool are_padding(decoder *d, int count, int next_marker)
{
    const uint8_t *file = d->image->source->memory;
    int64_t marker = offset_of(d), start = marker - 1;

    while (start > 0 && file[start - 1] == file[marker - 1])
        start--;
    if (marker - start < count || marker - start > (int64_t)count + READ_AHEAD)
        return false;
    if (!file[start] || marker - start >= LEAST_PADDING)
        return true;
    d->short_padding = start;
    return next_marker == JPEG_EOI && !d->jpeg.restart_interval;
}

static bool are_harmless(decoder *d, int count, int next_marker)
{
    if (!d->jpeg.input_scan_number)
        return true;
    if (!d->image->source->memory || d->ran_out)
        return false;
    return follow_segment(d, count) || are_padding(d, count, next_marker);
}

/* libjpeg only warns of damage, and goes on with gray. */
static void on_message(j_common_ptr object, int level)
{
    decoder *d = object->client_data;

    if (level >= 0 || d->lenient)
        return;
    switch (object->err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM:
    case JWRN_NOT_SEQUENTIAL:
        return;
    case JWRN_EXTRANEOUS_DATA:
        if (are_harmless(d, object->err->msg_parm.i[0], object->err->msg_parm.i[1]))
            return;
        break;
    default:
        if (d->ran_out)
            fail_cut(d);
    }
    object->err->error_exit(object);
}

static void on_progress(j_common_ptr object)
{
    decoder *d = object->client_data;
    d->decoded = offset_of(d) - (d->jpeg.unread_marker && !d->ran_out ? 2 : 0);
    if (d->jpeg.input_scan_number <= MOST_SCANS)
        return;
    dc_error_set(d->host.err, DC_LIMIT, "it has more than %d progressive scans", MOST_SCANS);
    longjmp(d->host.escape, 1);
}

static void create(decoder *d)
{
    dc_libjpeg_catch_errors(&d->host, (j_common_ptr)&d->jpeg);
    d->host.errors.emit_message = on_message;
    jpeg_create_decompress(&d->jpeg);
    d->created = true;
    dc_libjpeg_lend_memory(&d->host, (j_common_ptr)&d->jpeg);
    d->host.lends_everything = true;
    d->source = (struct jpeg_source_mgr){NULL, 0, do_nothing, fill, skip, jpeg_resync_to_restart, do_nothing};
    d->progress.progress_monitor = on_progress;
    d->jpeg.src = &d->source;
    d->jpeg.progress = &d->progress;
    jpeg_set_marker_processor(&d->jpeg, JPEG_APP0 + 1, read_app1);
}

/* libjpeg keeps tables for the next picture, which would then decode or not by what came before it. They are
 * in the arena, and go with the picture. A file without Huffman tables, as in Motion JPEG, is given the
 * standard ones. */
static void forget_tables(struct jpeg_decompress_struct *jpeg)
{
    for (int i = 0; i < NUM_QUANT_TBLS; i++)
        jpeg->quant_tbl_ptrs[i] = NULL;
    for (int i = 0; i < NUM_HUFF_TBLS; i++)
        jpeg->dc_huff_tbl_ptrs[i] = jpeg->ac_huff_tbl_ptrs[i] = NULL;
}

static bool describe(decoder *d, dc_error *err)
{
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    dc_image *image = d->image;
    bool inks = jpeg->out_color_space == JCS_CMYK, keeps_inks = inks && image->use >= DC_FOR_STORED;

    image->info.name = "jpeg";
    image->info.channels = jpeg->num_components;
    image->info.bits = jpeg->data_precision;
    image->info.most_shrink = 3;
    image->info.inks = image->inverted_inks = inks;
    if (jpeg->data_precision != 8)
        return dc_fail(err, DC_UNSUPPORTED, "a JPEG of %d bits is not supported", jpeg->data_precision);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return dc_fail(err, DC_UNSUPPORTED, "a JPEG of %d channels has no known colours",
                       jpeg->num_components);
    if (image->use == DC_FOR_GRAY && jpeg->jpeg_color_space == JCS_YCbCr)
        jpeg->out_color_space = JCS_GRAYSCALE;
    int channels = jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (!dc_image_describe(image, jpeg->image_width, jpeg->image_height, keeps_inks ? 4 : channels, DC_U8,
                           err))
        return false;
    if (keeps_inks)
        dc_format_make_opaque(&image->info.format);
    return true;
}

static bool read_header(decoder *d, int64_t end, bool lenient, dc_error *err)
{
    d->host.err = err;
    if (setjmp(d->host.escape))
        return note_place(d, err);
    if (!d->created)
        create(d);
    jpeg_abort_decompress(&d->jpeg);
    forget_tables(&d->jpeg);
    d->position = d->decoded = d->jpeg.input_scan_number = 0;
    d->end = end;
    d->lenient = lenient;
    d->source.bytes_in_buffer = 0;
    d->ran_out = d->has_exif = d->has_strays = false;
    d->passed = (dc_jpeg_segment){0};
    d->short_padding = 0;
    jpeg_read_header(&d->jpeg, TRUE);
    return describe(d, err);
}

static bool open_jpeg(dc_image *image, void *state, dc_error *err)
{
    decoder *d = state;
    d->image = image;
    d->is_rare = false;
    if (read_header(d, image->source->size, false, err))
        return true;
    d->is_rare = err->fault == DC_UNSUPPORTED && dc_rare_jpeg_identify(image, &d->rare);
    return d->is_rare && dc_rare_jpeg_open(image, &d->rare, err);
}

/* The values are inverted, as Adobe's programs write them. */
static void inks_to_rgb(uint8_t *row, size_t count)
{
    for (size_t x = 0; x < count; x++) {
        unsigned black = row[4 * x + 3];
        for (size_t c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)((row[4 * x + c] * black + 127) / 255);
    }
}

/* A file that stops between two scans, with no end marker, gives libjpeg nothing to warn of. */
static bool has_every_scan(const struct jpeg_decompress_struct *jpeg)
{
    for (int c = 0; c < jpeg->num_components; c++) {
        if (!jpeg->comp_info[c].quant_table)
            return false;
        for (int k = 0; jpeg->coef_bits && k < DCTSIZE2; k++)
            if (jpeg->coef_bits[c][k])
                return false;
    }
    return true;
}

static void read_rows(struct jpeg_decompress_struct *jpeg, uint8_t *pixels, size_t stride, JDIMENSION count)
{
    JSAMPROW rows[ROWS_AT_ONCE];
    for (JDIMENSION done = 0; done < count;) {
        JDIMENSION wanted = DC_MIN(count - done, ROWS_AT_ONCE);
        for (JDIMENSION i = 0; i < wanted; i++)
            rows[i] = pixels + (done + i) * stride;
        done += jpeg_read_scanlines(jpeg, rows, wanted);
    }
}

/* Skipping to the very end would read nothing, and hide any damage there. Skipping to the last row runs the
 * entropy decoder over everything. With several scans, all have been read already. */
static void check_rest(decoder *d, uint8_t *spare_row)
{
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    JDIMENSION left = jpeg->output_height - jpeg->output_scanline;

    if (jpeg_has_multiple_scans(jpeg)) {
        if (d->ran_out && !has_every_scan(jpeg))
            fail_cut(d);
        if (d->has_strays && !has_every_scan(jpeg)) {
            dc_error_set(d->host.err, DC_DAMAGED, "one of its scans has lost its marker");
            longjmp(d->host.escape, 1);
        }
        return;
    }
    if (left > 1)
        jpeg_skip_scanlines(jpeg, left - 1);
    if (left)
        read_rows(jpeg, spare_row, 0, 1);
    jpeg_finish_decompress(jpeg);
}

/* When it scales, libjpeg-turbo 2.1 misjudges the chroma of a crop at 4x2 and 2x4 sampling. */
static bool can_crop(const struct jpeg_decompress_struct *jpeg)
{
    return jpeg->output_width > 64 &&
           (jpeg->scale_denom == 1 || DC_MAX(jpeg->max_h_samp_factor, jpeg->max_v_samp_factor) <= 2);
}

static bool decode_part(decoder *d, dc_box part, dc_picture *picture, dc_error *err)
{
    struct jpeg_decompress_struct *jpeg = &d->jpeg;

    jpeg->scale_num = 1;
    jpeg->scale_denom = 1U << picture->format.shrink;
    jpeg_start_decompress(jpeg);
    /* Chroma is interpolated wrongly at the edges of a crop, so it is taken wider. */
    JDIMENSION x = (JDIMENSION)DC_MAX(part.x - 2, 0);
    JDIMENSION width = DC_MIN((JDIMENSION)(part.x + part.width + 4), jpeg->output_width) - x;
    if (can_crop(jpeg))
        jpeg_crop_scanline(jpeg, &x, &width);
    else
        x = 0;
    size_t stride = dc_round_up((size_t)jpeg->output_width * (size_t)jpeg->output_components, 64);
    uint8_t *pixels = dc_buffer_scratch(&d->image->pixels, stride * ((size_t)part.height + 1) + 64);
    if (!pixels)
        return dc_fail_memory(err);
    /* libjpeg-turbo writes aligned rows past the cache, and they are about to be read. */
    pixels += -(uintptr_t)pixels % 32 + 8;
    if (part.y)
        jpeg_skip_scanlines(jpeg, (JDIMENSION)part.y);
    read_rows(jpeg, pixels, stride, (JDIMENSION)part.height);
    if (jpeg->output_components > picture->format.channels)
        for (int y = 0; y < part.height; y++)
            inks_to_rgb(pixels + (size_t)y * stride, jpeg->output_width);
    if (!d->lenient)
        check_rest(d, pixels + (size_t)part.height * stride);
    dc_picture_interleave(picture, pixels, stride);
    picture->x = (int)x;
    picture->y = part.y;
    return true;
}

static bool try_decoding(decoder *d, dc_box part, dc_picture *picture, dc_error *err)
{
    d->host.err = err;
    if (setjmp(d->host.escape))
        return note_place(d, err);
    return decode_part(d, part, picture, err);
}

/* libjpeg does not count the bytes that it has read ahead. If the picture can do without the one before the
 * padding, then more was left over than padding. */
static bool check_short_padding(decoder *d, dc_box part, dc_picture *picture, dc_error *err)
{
    int64_t start = d->short_padding;

    if (read_header(d, start - 1, false, err) && try_decoding(d, part, picture, err))
        return dc_fail_at(err, start, "Corrupt JPEG data: bytes are left over after its last scan");
    return read_header(d, d->image->source->size, false, err) && try_decoding(d, part, picture, err);
}

static bool decode_jpeg(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    decoder *d = state;

    if (d->is_rare) {
        *picture = d->rare.picture;
        return true;
    }
    if (!dc_image_load(image, err) || !try_decoding(d, part, picture, err))
        return false;
    if (d->short_padding && !check_short_padding(d, part, picture, err))
        return false;
    size_t blank = d->lenient ? 0 : dc_blank_in_jpeg(image->source->memory, (size_t)image->source->size);
    if (blank)
        return dc_fail_at(err, blank, "damaged near byte %zu: part of the picture is blank", blank);
    return true;
}

/* libjpeg reads on through bad data, but not through a bad marker between scans. The second try stops before
 * that. */
static bool salvage_jpeg(dc_image *image, void *state, dc_picture *picture, dc_error *err)
{
    decoder *d = state;
    int shrink = picture->format.shrink;
    dc_box all = {0, 0, ((picture->format.width - 1) >> shrink) + 1,
                  ((picture->format.height - 1) >> shrink) + 1};

    if (read_header(d, dc_image_data_end(image), true, err) && decode_jpeg(image, d, all, picture, err))
        return true;
    return read_header(d, d->decoded, true, err) && decode_jpeg(image, d, all, picture, err);
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return memcmp(head, "\xff\xd8", 2) == 0;
}

static void free_decoder(void *state)
{
    decoder *d = state;
    if (d->created)
        jpeg_destroy_decompress(&d->jpeg);
    dc_arena_free(&d->host.arena);
    dc_rare_jpeg_free(&d->rare);
}

const dc_image_codec dc_jpeg_codec = {matches,         open_jpeg,    decode_jpeg,    salvage_jpeg,
                                      sizeof(decoder), free_decoder, dc_jpeg_profile};

void dc_jpeg_put_version(dc_buffer *out)
{
#define SPELLED(version) DC_QUOTE(version)
    dc_buffer_puts(out, "libjpeg-turbo " SPELLED(LIBJPEG_TURBO_VERSION) "\n");
}
