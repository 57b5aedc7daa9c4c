/* Radiance's RGBE: three mantissas and an exponent that they share. The values are given as stored, without
 * the header's exposure. */
#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "image/codec.h"

#define LONGEST_HEADER (64 * DC_KIB)
#define EXPONENT_BIAS 136 /* 128, and the mantissa's eight bits */

typedef struct {
    size_t data; /* where the rows start */
    dc_buffer scratch;
} reading;

/* A sign and an axis, such as -Y, and a count. */
static bool read_axis(dc_span *line, char name[2], int64_t *count)
{
    dc_span word;

    *line = dc_span_trim(*line);
    if (!dc_span_split(line, ' ', &word) || !dc_span_is_listed(word, "-X +X -Y +Y", ' '))
        return false;
    memcpy(name, word.text, 2);
    if (!line->text)
        return false;
    *line = dc_span_trim(*line);
    return dc_span_split(line, ' ', &word) && dc_parse_int(word, count);
}

/* The axis along which the rows follow each other comes first. Upright is -Y, then +X. */
static bool read_size(dc_image *image, dc_span line, dc_error *err)
{
    char down[2], across[2];
    int64_t height, width;

    bool has_two = read_axis(&line, down, &height) && line.text && read_axis(&line, across, &width);
    if (!has_two || down[1] == across[1])
        return dc_fail(err, DC_DAMAGED, "its Radiance header has no valid size");
    bool turned = down[1] == 'X';
    image->info =
        (dc_image_info){"hdr", 3, 32,
                        .format.orientation = (turned ? DC_TRANSPOSE : 0) |
                                              (down[0] == (turned ? '-' : '+') ? DC_MIRROR_Y : 0) |
                                              (across[0] == (turned ? '+' : '-') ? DC_MIRROR_X : 0)};
    return dc_image_describe(image, width, height, 3, DC_F32, err);
}

/* Lines of text, an empty one, and the size. */
static bool open_radiance(dc_image *image, void *state, dc_error *err)
{
    reading *r = state;
    bool ended = false;

    dc_buffer_clear(&r->scratch);
    dc_image_append(image, 0, LONGEST_HEADER, &r->scratch);
    if (!dc_buffer_check(&r->scratch, err))
        return false;
    const char *start = dc_buffer_text(&r->scratch);
    for (dc_span rest = {start, r->scratch.size}, line; dc_span_split(&rest, '\n', &line) && rest.text;) {
        line.length -= line.length && line.text[line.length - 1] == '\r';
        r->data = (size_t)(rest.text - start);
        if (ended)
            return read_size(image, line, err);
        if (dc_span_is(dc_span_trim(line), "FORMAT=32-bit_rle_xyze"))
            return dc_fail(err, DC_UNSUPPORTED, "Radiance pictures in XYZ are not supported");
        ended = !line.length;
    }
    return dc_fail(err, DC_DAMAGED, "its Radiance header is cut or broken");
}

typedef struct {
    const uint8_t *at, *end;
    bool is_cut;
} input;

static const uint8_t *take(input *in, size_t count)
{
    if ((in->is_cut = count > (size_t)(in->end - in->at)))
        return NULL;
    in->at += count;
    return in->at - count;
}

/* One channel of a row: a count over 128 repeats one byte, and any other leads so many. */
static bool read_runs(input *in, uint8_t *out, size_t width)
{
    for (size_t x = 0; x < width;) {
        const uint8_t *code = take(in, 1);
        if (!code)
            return false;
        size_t step = *code <= 128, count = step ? *code : *code - 128U;
        if (!count || count > width - x)
            return false;
        const uint8_t *bytes = take(in, step ? count : 1);
        if (!bytes)
            return false;
        for (size_t i = 0; i < count; i++)
            out[4 * x++] = bytes[i * step];
    }
    return true;
}

/* The pixel 1, 1, 1, N repeats the one before it. In a series of those, each N is the count's next byte. */
static bool read_pixels(input *in, uint8_t *row, size_t width)
{
    for (size_t x = 0, weight = 1; x < width;) {
        const uint8_t *pixel = take(in, 4);
        if (!pixel)
            return false;
        bool repeats = x && memcmp(pixel, "\1\1\1", 3) == 0;
        size_t count = repeats ? dc_mul(pixel[3], weight) : 1;
        if (count > width - x)
            return false;
        pixel = repeats ? row + 4 * (x - 1) : pixel;
        weight = repeats ? dc_mul(weight, 256) : 1;
        while (count--)
            memcpy(row + 4 * x++, pixel, 4);
    }
    return true;
}

/* Runs are led by 2, 2 and the width, which is under 32768. No pixel looks so, as one mantissa is over 127.
 */
static bool read_row(input *in, uint8_t *row, size_t width)
{
    uint64_t lead = in->end - in->at >= 4 ? dc_load_be(in->at, 4) : 0;

    if (lead >> 15 != 0x02020000 >> 15)
        return read_pixels(in, row, width);
    if ((lead & 0xffff) != width)
        return false;
    in->at += 4;
    for (int c = 0; c < 4; c++)
        if (!read_runs(in, row + c, width))
            return false;
    return true;
}

static bool decode_radiance(dc_image *image, void *state, dc_box part, dc_picture *picture, dc_error *err)
{
    reading *r = state;
    size_t width = (size_t)picture->format.width;
    float scales[256] = {0};

    (void)part;
    float *out = dc_image_load(image, err) ? (float *)dc_image_pixels(image, picture, err) : NULL;
    if (!out)
        return false;
    uint8_t *row = dc_buffer_scratch(&r->scratch, 4 * width);
    if (!row)
        return dc_fail_memory(err);
    for (int exponent = 1; exponent < 256; exponent++)
        scales[exponent] = ldexpf(1, exponent - EXPONENT_BIAS);
    const uint8_t *file = image->source->memory;
    input in = {file + r->data, file + image->source->size, false};
    for (int y = 0; y < picture->format.height; y++) {
        if (!read_row(&in, row, width)) {
            if (in.is_cut)
                dc_image_fail_cut(image, err);
            else
                dc_fail_at(err, in.at - file, "its Radiance data is broken at byte %td", in.at - file);
            if ((image->salvaged = dc_salvage(err, image->damage)))
                memset(out, 0, (size_t)((picture->format.height - y) * picture->stride[0]));
            return image->salvaged;
        }
        for (size_t x = 0; x < width; x++)
            for (size_t c = 0; c < 3; c++)
                *out++ = (float)row[4 * x + c] * scales[row[4 * x + 3]];
    }
    return true;
}

static bool matches(const uint8_t head[DC_SIGNATURE_BYTES])
{
    return memcmp(head, "#?RADIANCE", 10) == 0 || memcmp(head, "#?RGBE", 6) == 0;
}

static void free_reading(void *state)
{
    dc_buffer_free(&((reading *)state)->scratch);
}

const dc_image_codec dc_radiance_codec = {matches,      open_radiance, decode_radiance, NULL, sizeof(reading),
                                          free_reading, NULL};
