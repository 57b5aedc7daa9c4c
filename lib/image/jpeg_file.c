#include "image/jpeg_file.h"

#include <string.h>

#include "base/bytes.h"
#include "codec/blank.h"

enum { TEM = 0x01, SOF0 = 0xc0, SOF1, SOF2, SOF3, RST0 = 0xd0, SOI = 0xd8, EOI, SOS, APP2 = 0xe2 };

#define PROFILE_NAME "ICC_PROFILE"

static bool starts_segment(uint8_t marker)
{
    return marker > TEM && marker != 0xff && (marker < RST0 || marker > SOI);
}

bool dc_jpeg_next_segment(dc_image *image, dc_jpeg_segment *segment)
{
    uint8_t block[512], length[2];
    size_t got;

    for (int64_t at = segment->end; (got = dc_image_read(image, at, block, sizeof block)) > 1;
         at += (int64_t)got - 1) {
        for (const uint8_t *byte = block; (byte = memchr(byte, 0xff, (size_t)(block + got - 1 - byte)));
             byte++) {
            if (!starts_segment(byte[1]))
                continue;
            at += byte - block + 2;
            *segment = (dc_jpeg_segment){byte[1], at, at};
            if (segment->marker == EOI)
                return true;
            if (!dc_image_peek(image, at, length, 2))
                return false;
            segment->start += 2;
            segment->end += (int64_t)DC_MAX(dc_load_be(length, 2), 2);
            return true;
        }
    }
    return false;
}

static bool next_in_header(dc_image *image, dc_jpeg_segment *segment)
{
    return dc_jpeg_next_segment(image, segment) && segment->marker != SOS;
}

/* Each piece is led by the name, its number from 1 and the count of them. With one missing, none is given. */
bool dc_jpeg_profile(dc_image *image, void *state, dc_buffer *out)
{
    dc_jpeg_segment pieces[UINT8_MAX + 1] = {0};
    uint8_t lead[sizeof PROFILE_NAME + 2];
    int count = 0;

    (void)state;
    for (dc_jpeg_segment s = {0}; next_in_header(image, &s);) {
        if (s.marker != APP2 || s.end - s.start < (int64_t)sizeof lead)
            continue;
        if (!dc_image_peek(image, s.start, lead, sizeof lead) ||
            memcmp(lead, PROFILE_NAME, sizeof PROFILE_NAME) != 0)
            continue;
        pieces[DC_MAX(lead[sizeof PROFILE_NAME], 1)] =
            (dc_jpeg_segment){APP2, s.start + (int64_t)sizeof lead, s.end};
        count = DC_MAX(lead[sizeof PROFILE_NAME + 1], 1);
    }
    for (int i = 1; i <= count; i++) {
        if (!pieces[i].marker) {
            dc_buffer_clear(out);
            break;
        }
        dc_image_append(image, pieces[i].start, (size_t)(pieces[i].end - pieces[i].start), out);
    }
    return count > 0;
}

bool dc_rare_jpeg_identify(dc_image *image, dc_rare_jpeg *jpeg)
{
    uint8_t frame[9]; /* the bits, height, width and count of channels, and the first channel */
    dc_jpeg_segment s = {0};

    while (s.marker < SOF0 || s.marker > SOF3)
        if (!next_in_header(image, &s))
            return false;
    if (!dc_image_peek(image, s.start, frame, sizeof frame))
        return false;
    bool is_lossless = s.marker == SOF3;
    if (is_lossless ? frame[0] != DC_CLAMP(frame[0], 2, 16) : frame[0] != 12)
        return false;
    jpeg->bits = frame[0];
    jpeg->in_low_bits = is_lossless && frame[5] == 3 && frame[7] == 0x11;
    image->info =
        (dc_image_info){"jpeg", frame[5], frame[0], .format.orientation = image->info.format.orientation};
    image->info.format.height = (int)dc_load_be(frame + 1, 2);
    image->info.format.width = (int)dc_load_be(frame + 3, 2);
    return true;
}

/* FFmpeg's decoder takes the file's end for the picture's, and zeros for data. */
static bool check_whole(dc_image *image, dc_error *err)
{
    size_t blank = dc_blank_in_jpeg(image->source->memory, (size_t)image->source->size);

    for (dc_jpeg_segment s = {0}; s.marker != EOI;)
        if (!dc_jpeg_next_segment(image, &s))
            return dc_image_fail_cut(image, err);
    if (blank)
        return dc_fail_at(err, blank, "damaged near byte %zu: part of the picture is blank", blank);
    return true;
}

/* Makes the greatest stored value white. */
static void stretch(const dc_rare_jpeg *jpeg)
{
    const dc_format *format = &jpeg->picture.format;
    unsigned top = (1U << format->bits) - 1;
    unsigned white = ((1U << jpeg->bits) - 1) << (jpeg->in_low_bits ? 0 : format->bits - jpeg->bits);
    size_t end = (size_t)format->width * (size_t)format->step;

    for (int c = 0; c < format->channels; c++) {
        for (int y = 0; y < format->height; y++) {
            void *row = (void *)dc_picture_row(&jpeg->picture, c, y);
            for (size_t i = 0; i < end; i += (size_t)format->step)
                dc_set_sample(format->type, row, i,
                              DC_MIN(dc_dtype_value(format->type, row, i) * top / white + 0.5, top));
        }
    }
}

bool dc_rare_jpeg_open(dc_image *image, dc_rare_jpeg *jpeg, dc_error *err)
{
    dc_image_info *info = &image->info;
    dc_still still = {"mjpeg", .limits = image->limits};

    if (!dc_image_describe(image, info->format.width, info->format.height, 1, DC_U8, err))
        return false;
    if (image->use == DC_FOR_INFO)
        return true;
    if (info->channels != 1 && info->channels != 3)
        return dc_fail(err, DC_UNSUPPORTED, "a lossless or 12-bit JPEG of %d channels is not supported",
                       info->channels);
    if (!dc_image_load(image, err))
        return false;
    still.bytes = image->source->memory;
    still.size = (size_t)image->source->size;
    dc_frame_free(jpeg->frame);
    jpeg->frame = check_whole(image, err) ? dc_still_decode(&still, err) : NULL;
    if (!jpeg->frame && dc_salvage(err, image->damage)) {
        still.lenient = image->salvaged = true;
        jpeg->frame = dc_still_decode(&still, err);
    }
    if (!jpeg->frame || !dc_still_picture(jpeg->frame, &jpeg->unpacker, &jpeg->picture, err))
        return false;
    if (jpeg->bits < jpeg->picture.format.bits && jpeg->picture.format.model != DC_YUV)
        stretch(jpeg);
    jpeg->picture.format.orientation = info->format.orientation;
    info->format = jpeg->picture.format;
    return true;
}

void dc_rare_jpeg_free(dc_rare_jpeg *jpeg)
{
    dc_frame_free(jpeg->frame);
    dc_unpacker_free(&jpeg->unpacker);
}
