#include "shot/thumbnail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum { CELL = DC_PLANE_WIDTH / DC_THUMB_WIDTH };

#define ROWS 71        /* a prime, so that they keep step with neither fields nor macroblocks */
#define BLACK_LEVEL 16 /* a black frame has hardly a cell above this, */
#define STRAY_CELLS 4  /* and its mean is below half of it */
#define BAR_LEVEL 12   /* the brightest that a bar can be */
#define LEAST_INSIDE 8 /* cells each way */

/* A plane of 8-bit codes, as stored. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t stride;
    int width, height;
} plane;

static bool convert(dc_converter **converter, const dc_picture *picture, int color, dc_size size, void *out,
                    dc_error *err)
{
    static const dc_pixel_options options[] = {
        [DC_COLOR_RGB] = {.color = DC_COLOR_RGB, .type = DC_U8, .no_tonemap = true, .filter = DC_NEAREST},
        [DC_COLOR_GRAY] = {.color = DC_COLOR_GRAY, .type = DC_U8, .no_tonemap = true}};
    dc_geometry geometry = {.resized = size,
                            .padded = size,
                            .crop = {0, 0, size.width, size.height},
                            .output = size,
                            .channels = dc_color_channels(color)};

    if (!*converter)
        *converter = dc_converter_new();
    if (!*converter || !out)
        return dc_fail_memory(err);
    return dc_convert(*converter, &options[color], &geometry, picture, (dc_target){out, 0}, err);
}

/* Gray of 8 bits, as stored: the decoder's own plane, if it has one. */
static bool find_luma(dc_reducer *r, const dc_picture *picture, dc_picture *luma, dc_error *err)
{
    dc_format *format = &luma->format;
    dc_size size = {picture->format.width, picture->format.height};

    *luma = *picture;
    format->orientation = 0;
    if (format->model == DC_YUV) {
        *format = dc_plain_format(size.width, size.height, 1, format->type);
        format->bits = picture->format.bits;
        format->limited_range = picture->format.limited_range;
    }
    if (format->channels == 1 && format->type == DC_U8)
        return true;
    void *gray = dc_buffer_scratch(&r->gray, (size_t)size.width * (size_t)size.height);
    if (!convert(&r->to_gray, luma, DC_COLOR_GRAY, size, gray, err))
        return false;
    *format = dc_plain_format(size.width, size.height, 1, DC_U8);
    dc_picture_interleave(luma, gray, (size_t)size.width);
    return true;
}

/* Two rows for each of the plane's are enough. The plane keeps the picture's codes, whatever their range. */
static bool make_plane(dc_reducer *r, dc_picture luma, uint8_t *pixels, dc_error *err)
{
    int step = DC_MAX(DC_MIN(luma.format.width, luma.format.height) / (2 * DC_PLANE_HEIGHT), 1);

    luma.data[0] += step / 2 * luma.stride[0];
    luma.stride[0] *= step;
    luma.format.height /= step;
    luma.format.limited_range = false;
    return convert(&r->to_plane, &luma, DC_COLOR_GRAY, (dc_size){DC_PLANE_WIDTH, DC_PLANE_HEIGHT}, pixels,
                   err);
}

static bool sample_rows(const dc_picture *luma, dc_luma_rows *rows, dc_error *err)
{
    int64_t height = luma->format.height, count = DC_MIN(height, ROWS);

    dc_buffer_clear(&rows->codes);
    rows->width = luma->format.width;
    rows->black = luma->format.limited_range ? 16 : 0;
    rows->gain = luma->format.limited_range ? 255.0f / 219 : 1;
    for (int64_t i = 0; i < count; i++)
        dc_buffer_append(&rows->codes, luma->data[0] + (2 * i + 1) * height / (2 * count) * luma->stride[0],
                         (size_t)rows->width);
    return dc_buffer_check(&rows->codes, err);
}

static void sum_cells(const uint8_t *pixels, uint16_t sums[DC_THUMB_WIDTH])
{
    uint16_t columns[DC_PLANE_WIDTH] = {0};

    for (int row = 0; row < CELL; row++, pixels += DC_PLANE_WIDTH)
        for (int x = 0; x < DC_PLANE_WIDTH; x++)
            columns[x] += pixels[x];
    for (int x = 0; x < DC_THUMB_WIDTH; x++) {
        sums[x] = 0;
        for (int column = 0; column < CELL; column++)
            sums[x] += columns[x * CELL + column];
    }
}

/* Here codes become levels, in sixteenths until they are stored. */
static void average_cells(const uint8_t *pixels, const dc_luma_rows *range, dc_thumbnail *thumbnail,
                          dc_measures *measures)
{
    const float gain = 16 * range->gain / (CELL * CELL), offset = 0.5f - 16 * range->black * range->gain;
    int total = 0, lit = 0;

    for (ptrdiff_t y = 0; y < DC_THUMB_HEIGHT; y++) {
        uint16_t sums[DC_THUMB_WIDTH];
        sum_cells(pixels + y * CELL * DC_PLANE_WIDTH, sums);
        for (int x = 0; x < DC_THUMB_WIDTH; x++) {
            int level = (int)((float)sums[x] * gain + offset);
            level = DC_CLAMP(level, 0, 16 * 255);
            thumbnail->cells[y][x] = (uint8_t)((level + 8) / 16);
            total += level;
            lit += level > 16 * BLACK_LEVEL;
        }
    }
    measures->mean = (float)total / (16 * DC_THUMB_WIDTH * DC_THUMB_HEIGHT);
    measures->black = lit <= STRAY_CELLS && 2 * measures->mean < BLACK_LEVEL;
}

typedef struct {
    int thickness;
    bool is_straight;
} bar;

/* A row or a column, counted from one side. */
typedef struct {
    const uint8_t *codes;
    ptrdiff_t step;
    int length;
} line;

static line line_from(const plane *p, int side, int number)
{
    if (DC_IS_ONE_OF(side, DC_TOP, DC_BOTTOM))
        return (line){p->data + (side == DC_TOP ? number : p->height - 1 - number) * p->stride, 1, p->width};
    return (line){p->data + (side == DC_LEFT ? number : p->width - 1 - number), p->stride, p->height};
}

static float mean_code(line l)
{
    unsigned sum = 0;

    if (l.step == 1) /* which compilers turn into vector code */
        for (int i = 0; i < l.length; i++)
            sum += l.codes[i];
    else
        for (int i = 0; i < l.length; i++)
            sum += l.codes[i * l.step];
    return (float)sum / (float)l.length;
}

static bool is_lit_along(line l, int dark)
{
    int lit = 0;

    for (int i = 0; i < l.length; i++)
        lit += l.codes[i * l.step] > dark;
    return 3 * lit > l.length;
}

/* A bar lasts while its lines stay as dark as its first. The brighter the picture, the more a codec lets it
 * ring into the bar. */
static bar measure_bar(const plane *p, int side, int lines, float black, float mean)
{
    float first = fmaxf(mean_code(line_from(p, side, 0)), black), ringing = DC_CLAMP(mean / 16, 1.5f, 6);
    int count = 0;

    if (first > black + BAR_LEVEL)
        return (bar){0};
    while (count < lines && mean_code(line_from(p, side, count)) <= first + ringing)
        count++;
    int inside = DC_MIN(count + 2 + lines / 400, lines - 1); /* past an edge that resizing has softened */
    return (bar){count, is_lit_along(line_from(p, side, inside), (int)(first + 2 * ringing + 3))};
}

static void find_bars(const dc_picture *luma, const dc_luma_rows *rows, float mean, bar bars[DC_SIDES])
{
    const plane whole = {luma->data[0], luma->stride[0], luma->format.width, luma->format.height};
    const plane some = {rows->codes.data, rows->width, rows->width, DC_MIN(whole.height, ROWS)};

    for (int side = DC_LEFT; side <= DC_TOP; side++) {
        const plane *p = side == DC_TOP ? &whole : &some;
        int lines = side == DC_TOP ? p->height : p->width;
        bars[side] = measure_bar(p, side, lines, rows->black, mean);
        bars[side + 2] = measure_bar(p, side + 2, lines, rows->black, mean);
        if (bars[side].thickness + bars[side + 2].thickness >= lines)
            bars[side] = bars[side + 2] = (bar){0};
    }
}

/* From stored bars to those of the picture in this orientation, in pixels of `size`, rounded up. */
static void orient_bars(const bar stored[DC_SIDES], const dc_format *format, int orientation, dc_size size,
                        bar bars[DC_SIDES])
{
    for (int side = 0; side < DC_SIDES; side++) {
        int from = orientation & DC_TRANSPOSE ? side ^ 1 : side;
        int64_t length = from % 2 ? format->height : format->width,
                scaled = side % 2 ? size.height : size.width;
        from ^= orientation & (from % 2 ? DC_MIRROR_Y : DC_MIRROR_X) ? 2 : 0;
        bars[side] =
            (bar){(int)((stored[from].thickness * scaled + length - 1) / length), stored[from].is_straight};
    }
}

/* A dark part of the scene can pass for a bar, but seldom on both sides. The filter spreads a bar's edge over
 * one more pixel of the plane. */
static int cells_of_bars(bar one, bar other, int cells)
{
    int pixels = DC_MIN(one.thickness, other.thickness), covered = pixels ? pixels / CELL + 1 : 0;
    return DC_MIN(covered, (cells - LEAST_INSIDE) / 2);
}

static dc_box inside_bars(const bar bars[DC_SIDES])
{
    int x = cells_of_bars(bars[DC_LEFT], bars[DC_RIGHT], DC_THUMB_WIDTH);
    int y = cells_of_bars(bars[DC_TOP], bars[DC_BOTTOM], DC_THUMB_HEIGHT);
    return (dc_box){x, y, DC_THUMB_WIDTH - 2 * x, DC_THUMB_HEIGHT - 2 * y};
}

/* Curvature over slope, which contrast does not change. The constant keeps a flat picture's noise from
 * passing for detail. */
static void measure_detail(const uint8_t *pixels, float gain, dc_thumbnail *thumbnail, dc_measures *measures)
{
    const dc_box box = thumbnail->inside;
    const int left = box.x * CELL + 1, right = (box.x + box.width) * CELL - 1;
    int64_t slopes = 0, curves = 0, count = 0;

    for (int y = box.y * CELL + 1; y < (box.y + box.height) * CELL - 1; y += 2) {
        const uint8_t *row = pixels + (ptrdiff_t)y * DC_PLANE_WIDTH;
        int32_t slope = 0, curve = 0;
        for (int x = left; x < right; x++) {
            int16_t across = (int16_t)(row[x + 1] - row[x]),
                    down = (int16_t)(row[x + DC_PLANE_WIDTH] - row[x]);
            int16_t bend = (int16_t)(across + down + row[x - 1] + row[x - DC_PLANE_WIDTH] - 2 * row[x]);
            slope += across * across + down * down;
            curve += bend * bend;
        }
        slopes += slope;
        curves += curve;
        count += right - left;
    }
    float scale = gain * gain / (float)count;
    thumbnail->detail = scale * (float)slopes;
    measures->sharpness = sqrtf(scale * (float)curves / (thumbnail->detail + 8)) / 2;
}

void dc_thumbnail_levels(const dc_thumbnail *thumbnail, dc_box box, float *mean, float *deviation)
{
    int32_t sum = 0, squares = 0;
    int64_t count = (int64_t)box.width * box.height;

    for (int y = box.y; y < box.y + box.height; y++) {
        for (int x = box.x; x < box.x + box.width; x++) {
            int16_t cell = thumbnail->cells[y][x];
            sum += cell;
            squares += cell * cell;
        }
    }
    *mean = (float)sum / (float)count;
    *deviation = sqrtf((float)(squares * count - (int64_t)sum * sum)) / (float)count;
}

bool dc_reduce(dc_reducer *r, const dc_picture *picture, dc_size shown, dc_thumbnail *thumbnail,
               dc_luma_rows *rows, dc_measures *measures, dc_error *err)
{
    const dc_format *format = &picture->format;
    const dc_size plane_size = {DC_PLANE_WIDTH, DC_PLANE_HEIGHT};
    uint8_t *pixels = dc_buffer_scratch(&r->plane, (size_t)DC_PLANE_WIDTH * DC_PLANE_HEIGHT);
    bar stored[DC_SIDES] = {0}, bars[DC_SIDES];
    dc_picture luma;
    float mean;

    if (!find_luma(r, picture, &luma, err) || !sample_rows(&luma, rows, err))
        return false;
    luma.format.orientation = format->orientation ^ (shown.height > shown.width ? DC_TRANSPOSE : 0);
    if (!make_plane(r, luma, pixels, err))
        return false;
    *measures = (dc_measures){0};
    average_cells(pixels, rows, thumbnail, measures);
    if (!measures->black)
        find_bars(&luma, rows, measures->mean, stored);
    orient_bars(stored, format, format->orientation, shown, bars);
    for (int side = 0; side < DC_SIDES; side++) {
        measures->bars[side] = (uint16_t)DC_MIN(bars[side].thickness, UINT16_MAX);
        measures->is_straight[side] = bars[side].is_straight;
    }
    orient_bars(stored, format, luma.format.orientation, plane_size, bars);
    thumbnail->inside = inside_bars(bars);
    measure_detail(pixels, rows->gain, thumbnail, measures);
    dc_thumbnail_levels(thumbnail, thumbnail->inside, &mean, &thumbnail->contrast);
    measures->contrast = thumbnail->contrast;
    measures->hash = dc_thumbnail_hash(thumbnail);
    if (thumbnail->contrast >= DC_FLAT_CONTRAST)
        return true;
    return convert(&r->to_tint, picture, DC_COLOR_RGB, (dc_size){1, 1}, thumbnail->tint, err);
}

void dc_reducer_free(dc_reducer *r)
{
    dc_converter_free(r->to_gray);
    dc_converter_free(r->to_plane);
    dc_converter_free(r->to_tint);
    dc_buffer_free(&r->gray);
    dc_buffer_free(&r->plane);
}
