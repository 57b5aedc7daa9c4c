/* Pillow's GaussianBlur: three boxes along the rows and three down the columns, with the edge repeated. Four
 * more bits are kept between the passes than Pillow keeps. */
#include <math.h>

#include "augment/ops.h"

#define PASSES 3

/* Two planes that take turns, each with a margin on every side. */
typedef struct {
    int16_t *from, *to;
    ptrdiff_t width, height, margin, stride;
    double inner, outer;
    dc_blur_box box;
} blurring;

/* The box whose variance is a third of the Gaussian's. */
static void choose_box(blurring *b, double sigma)
{
    double variance = sigma * sigma / PASSES, reach = floor((sqrt(12 * variance + 1) - 1) / 2);
    double end =
        (2 * reach + 1) * (reach * (reach + 1) - 3 * variance) / (6 * (variance - (reach + 1) * (reach + 1)));

    b->inner = 1 / (2 * reach + 1 + 2 * end);
    b->outer = end * b->inner;
    b->box = (dc_blur_box){.reach = (int)reach,
                           .inner = (int16_t)(reach > 0 ? lrint(b->inner * 32768) : 0),
                           .outer = (int16_t)lrint(b->outer * 32768)};
    b->margin = b->box.reach <= DC_MOST_BOX_REACH ? b->box.reach + 1 : 0;
}

static void repeat_sides(const blurring *b)
{
    int16_t *end = b->from + b->height * b->stride;

    for (ptrdiff_t k = 1; k <= b->margin; k++) {
        for (int16_t *row = b->from; row < end; row += b->stride) {
            row[-k] = row[0];
            row[b->width - 1 + k] = row[b->width - 1];
        }
    }
}

static void repeat_top_and_bottom(const blurring *b)
{
    int16_t *last = b->from + (b->height - 1) * b->stride;

    for (ptrdiff_t k = 1; k <= b->margin; k++) {
        memcpy(b->from - k * b->stride, b->from, (size_t)b->width * sizeof *last);
        memcpy(last + k * b->stride, last, (size_t)b->width * sizeof *last);
    }
}

/* A wide box keeps a running sum, so its cost does not grow with its reach. */
static void slide(const blurring *b, ptrdiff_t start, ptrdiff_t step, ptrdiff_t length)
{
    const int16_t *in = b->from + start;
    ptrdiff_t reach = b->box.reach, last = length - 1, inside = DC_MIN(reach, last);
    int64_t sum = reach * in[0] + (reach - inside) * in[last * step];

    for (ptrdiff_t k = 0; k <= inside; k++)
        sum += in[k * step];
    for (ptrdiff_t i = 0; i < length; i++) {
        int before = in[DC_MAX(i - reach - 1, 0) * step], after = in[DC_MIN(i + reach + 1, last) * step];
        b->to[start + i * step] = (int16_t)((double)sum * b->inner + (before + after) * b->outer + 0.5);
        sum += after - in[DC_MAX(i - reach, 0) * step];
    }
}

static void pass(blurring *b, const dc_augment_kernels *kernels, bool down)
{
    int16_t *spent = b->from;

    b->box.step = down ? b->stride : 1;
    if (b->margin) {
        (down ? repeat_top_and_bottom : repeat_sides)(b);
        kernels->box(b->to, b->from, &b->box, (size_t)(b->height * b->stride));
    } else {
        for (ptrdiff_t line = 0; line < (down ? b->width : b->height); line++)
            slide(b, down ? line : line * b->stride, b->box.step, down ? b->height : b->width);
    }
    b->from = b->to;
    b->to = spent;
}

static void widen(int16_t *restrict out, const uint8_t *in, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] = (int16_t)(in[i] << DC_BLUR_BITS);
}

static void narrow(uint8_t *restrict out, const int16_t *in, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        int16_t level = (int16_t)((int16_t)(in[i] + (1 << (DC_BLUR_BITS - 1))) >> DC_BLUR_BITS);
        out[i] = (uint8_t)DC_MIN(level, 255);
    }
}

bool dc_blur(dc_canvas *canvas, double sigma)
{
    blurring b = {.width = canvas->width, .height = canvas->height};

    choose_box(&b, sigma);
    b.stride = (ptrdiff_t)dc_round_up((size_t)(b.width + 2 * b.margin), 16);
    size_t size = (size_t)((b.height + 2 * b.margin) * b.stride) + DC_ROW_SLACK;
    int16_t *memory = dc_buffer_scratch(&canvas->spare, 2 * size * sizeof *memory + 32);
    if (!memory)
        return false;
    b.from = memory + -(uintptr_t)memory % 32 / sizeof *memory + b.margin * b.stride;
    b.to = b.from + size;
    for (int c = 0; c < canvas->colours; c++) {
        for (ptrdiff_t y = 0; y < b.height; y++)
            widen(b.from + y * b.stride, canvas->planes[c] + y * b.width, b.width);
        for (int i = 0; i < 2 * PASSES; i++)
            pass(&b, canvas->kernels, i >= PASSES);
        for (ptrdiff_t y = 0; y < b.height; y++)
            narrow(canvas->planes[c] + y * b.width, b.from + y * b.stride, b.width);
    }
    return true;
}
