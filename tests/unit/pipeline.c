/* dc_convert against the same steps done one at a time, on whole pictures, in double precision. */
#include <math.h>
#include <string.h>

#include "chance.h"
#include "check.h"
#include "pixel/convert.h"

#define SIDE 80
#define CASES 700

/* Levels from 0 to 255. A gray picture has its value in all of the first three channels; alpha is last. */
typedef struct {
    int width, height;
    double at[SIDE][SIDE][4];
} image;

typedef struct {
    dc_picture picture;
    void *blocks[4];
    dc_pixel_options options;
    dc_geometry geometry;
} trial;

static image now, before;
static dc_converter *converter; /* shared by all cases, so that a stale plan would show */

static void begin_step(int width, int height)
{
    for (int y = 0; y < now.height; y++)
        memcpy(before.at[y], now.at[y], (size_t)now.width * sizeof now.at[y][0]);
    before.width = now.width;
    before.height = now.height;
    now.width = width;
    now.height = height;
}

static int plane_side(int side, int shift, int c)
{
    return c ? ((side - 1) >> shift) + 1 : side;
}

static double sample(const dc_picture *p, int c, int x, int y)
{
    return dc_dtype_value(p->format.type, p->data[c] + y * p->stride[c], (size_t)x * (size_t)p->format.step);
}

static double chroma(const dc_picture *p, int c, int x, int y)
{
    const dc_format *f = &p->format;
    int right = plane_side(f->width, f->chroma_shift_x, c) - 1;
    int bottom = plane_side(f->height, f->chroma_shift_y, c) - 1;
    double u = fmax(ldexp(x + 0.5, -f->chroma_shift_x) - 0.5, 0), du = u - floor(u);
    double v = fmax(ldexp(y + 0.5, -f->chroma_shift_y) - 0.5, 0), dv = v - floor(v), sum = 0;

    for (int j = 0; j < 2; j++)
        for (int i = 0; i < 2; i++)
            sum += (i ? du : 1 - du) * (j ? dv : 1 - dv) *
                   sample(p, c, DC_MIN((int)u + i, right), DC_MIN((int)v + j, bottom));
    return sum - (1 << (f->bits - 1));
}

/* Not clipped, since video is resized before it is converted. */
static void read_yuv(const trial *t, int x, int y, double rgb[3])
{
    static const double shares[][2] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};
    const dc_format *f = &t->picture.format;
    double unit = 1 << (f->bits - 8), full = (1 << f->bits) - 1;
    double luma = sample(&t->picture, 0, x, y), red = shares[f->matrix][0], blue = shares[f->matrix][1];
    double gain = t->geometry.channels == 1 ? 0 : 255 / (f->limited_range ? 224 * unit : full);

    luma = 255 * (f->limited_range ? (luma / unit - 16) / 219 : luma / full);
    rgb[0] = luma + 2 * (1 - red) * gain * chroma(&t->picture, 2, x, y);
    rgb[2] = luma + 2 * (1 - blue) * gain * chroma(&t->picture, 1, x, y);
    rgb[1] = (luma - red * rgb[0] - blue * rgb[2]) / (1 - red - blue);
}

static double luma_of(double red, double green, double blue)
{
    return 0.299 * red + 0.587 * green + 0.114 * blue;
}

static void read_pixel(const trial *t, int x, int y, double pixel[4])
{
    const dc_format *f = &t->picture.format;
    double scale = 255.0 / ((1 << f->bits) - 1);
    double alpha = f->has_alpha ? scale * sample(&t->picture, f->channels - 1, x, y) : 255;
    bool keeps_alpha = t->geometry.channels % 2 == 0;

    for (int c = 0; f->model != DC_YUV && c < 3; c++) {
        pixel[c] = scale * sample(&t->picture, f->model == DC_RGB ? c : 0, x, y);
        if (t->options.has_background && !keeps_alpha)
            pixel[c] += (t->options.background[c] - pixel[c]) * (1 - alpha / 255);
    }
    if (f->model == DC_YUV)
        read_yuv(t, x, y, pixel);
    if (t->geometry.channels <= 2)
        pixel[0] = pixel[1] = pixel[2] = luma_of(pixel[0], pixel[1], pixel[2]);
    pixel[3] = keeps_alpha ? alpha : 255;
}

static void read_upright(const trial *t)
{
    const dc_format *f = &t->picture.format;
    now.width = dc_upright_width(f);
    now.height = dc_upright_height(f);
    for (int y = 0; y < f->height; y++) {
        for (int x = 0; x < f->width; x++) {
            int u = f->orientation & DC_MIRROR_X ? f->width - 1 - x : x;
            int v = f->orientation & DC_MIRROR_Y ? f->height - 1 - y : y;
            read_pixel(t, x, y, f->orientation & DC_TRANSPOSE ? now.at[u][v] : now.at[v][u]);
        }
    }
}

static double kernel(int filter, double x)
{
    double a = filter == DC_BICUBIC ? -0.5 : -0.75;
    if (filter == DC_BILINEAR || filter == DC_CV_LINEAR)
        return fmax(1 - x, 0);
    if (filter == DC_LANCZOS)
        return x >= 3 ? 0 : x == 0 ? 1 : 3 * sin(M_PI * x) * sin(M_PI * x / 3) / (M_PI * x * M_PI * x);
    return x >= 2 ? 0 : x >= 1 ? a * (x - 1) * (x - 2) * (x - 2) : (x - 1) * ((a + 2) * x * x - x - 1);
}

/* The share of each of `from` samples in output i of `to`. */
static void weigh(int filter, int from, int to, int i, double weights[SIDE])
{
    bool opencv = filter >= DC_CV_LINEAR;
    double step = (double)from / to, centre = step / 2, sum = 0;

    for (int k = 0; k < i; k++)
        centre += step;
    memset(weights, 0, SIDE * sizeof *weights);
    if (filter == DC_NEAREST) {
        weights[(int)centre] = 1;
        return;
    }
    for (int k = opencv ? -3 : 0; k < from + (opencv ? 3 : 0); k++) {
        double weight = kernel(filter, fabs(k + 0.5 - centre) / (opencv ? 1 : fmax(step, 1)));
        weights[DC_CLAMP(k, 0, from - 1)] += weight;
        sum += weight;
    }
    for (int k = 0; k < from; k++)
        weights[k] /= sum;
}

static void resize_axis(int filter, bool down, int to)
{
    int from = down ? now.height : now.width, lines = down ? now.width : now.height;
    double weights[SIDE];

    begin_step(down ? lines : to, down ? to : lines);
    for (int i = 0; i < to; i++) {
        weigh(filter, from, to, i, weights);
        for (int line = 0; line < lines; line++) {
            double *pixel = memset(down ? now.at[i][line] : now.at[line][i], 0, sizeof now.at[0][0]);
            for (int k = 0; k < from; k++)
                for (int c = 0; weights[k] != 0 && c < 4; c++)
                    pixel[c] += weights[k] * (down ? before.at[k][line][c] : before.at[line][k][c]);
        }
    }
}

typedef enum { CLIP, TIMES_ALPHA, OVER_ALPHA } adjustment;

static void adjust(bool wanted, adjustment how)
{
    for (int y = 0; wanted && y < now.height; y++) {
        for (int x = 0; x < now.width; x++) {
            double *pixel = now.at[y][x], alpha = pixel[3] / 255;
            for (int c = 0; c < (how == CLIP ? 4 : 3); c++)
                pixel[c] = how == CLIP          ? DC_CLAMP(pixel[c], 0, 255)
                           : how == TIMES_ALPHA ? pixel[c] * alpha
                                                : pixel[c] / alpha;
        }
    }
}

/* Pillow weights colour by alpha, and clips 8-bit samples between its passes. */
static void resize(int filter, dc_size to, bool bytes)
{
    bool pillow = filter <= DC_LANCZOS;
    adjust(pillow, TIMES_ALPHA);
    resize_axis(filter, false, to.width);
    adjust(pillow && bytes, CLIP);
    resize_axis(filter, true, to.height);
    adjust(bytes, CLIP);
    for (int y = 0; y < now.height; y++)
        for (int x = 0; x < now.width; x++)
            now.at[y][x][3] = fmin(now.at[y][x][3], 255);
    adjust(pillow, OVER_ALPHA);
    adjust(true, CLIP);
}

static void pad_and_crop(const trial *t)
{
    const dc_geometry *g = &t->geometry;
    const uint8_t *rgb = t->options.background;
    double gray = floor(luma_of(rgb[0], rgb[1], rgb[2]) + 0.5);

    begin_step(g->crop.width, g->crop.height);
    for (int y = 0; y < now.height; y++) {
        for (int x = 0; x < now.width; x++) {
            int u = g->crop.x + x - (g->padded.width - before.width) / 2;
            int v = g->crop.y + y - (g->padded.height - before.height) / 2;
            bool inside = u >= 0 && u < before.width && v >= 0 && v < before.height;
            for (int c = 0; c < 4; c++)
                now.at[y][x][c] = inside             ? before.at[v][u][c]
                                  : c == 3           ? 255
                                  : g->channels <= 2 ? gray
                                                     : rgb[c];
        }
    }
}

static bool same_size(dc_size size, int width, int height)
{
    return size.width == width && size.height == height;
}

/* Returns how many times the picture was resampled. */
static int follow_steps(const trial *t)
{
    const dc_geometry *g = &t->geometry;
    bool is_yuv = t->picture.format.model == DC_YUV, bytes = t->picture.format.type == DC_U8;

    read_upright(t);
    bool first = !same_size(g->resized, now.width, now.height);
    bool second = !same_size(g->output, g->crop.width, g->crop.height);
    bool still_yuv = is_yuv && !first && same_size(g->padded, now.width, now.height);
    if (first)
        resize(t->options.filter, g->resized, bytes && !is_yuv);
    adjust(!(second && still_yuv), CLIP);
    pad_and_crop(t);
    if (second)
        resize(t->options.filter, g->output, bytes && !still_yuv);
    return first + second;
}

/* The largest difference from the reference, in levels. */
static double distance(const trial *t, const void *data)
{
    const dc_pixel_options *o = &t->options;
    int channels = t->geometry.channels;
    double worst = 0, white = o->type == DC_U8    ? 255
                              : o->type == DC_U16 ? 65535
                              : o->scale != 0     ? o->scale
                                                  : 1;

    for (int i = 0; i < now.height * now.width * channels; i++) {
        int c = i % channels, pixel = i / channels, x = pixel % now.width;
        int from = channels % 2 == 0 && c == channels - 1 ? 3 : o->color == DC_COLOR_BGR ? 2 - c : c;
        int at = o->layout == DC_HWC ? i : c * now.width * now.height + pixel;
        double value = dc_dtype_value(o->type, data, (size_t)at);
        if (o->mean.count)
            value = value * o->std.values[c] + o->mean.values[c];
        double apart =
            value * 255 / white - now.at[pixel / now.width][t->geometry.flip ? now.width - 1 - x : x][from];
        worst = isnan(apart) ? INFINITY : fmax(worst, fabs(apart));
    }
    return worst;
}

/* Alpha stays high: dividing by a small one magnifies Pillow's roundings without bound. */
static void make_picture(trial *t)
{
    dc_picture *p = &t->picture;
    const dc_format *f = &p->format;
    size_t size = dc_dtype_size(f->type);
    bool backwards = one_in(2);
    int top = (1 << f->bits) - 1;

    for (int c = 0; c < f->channels; c++) {
        int width = plane_side(f->width, f->chroma_shift_x, c),
            height = plane_side(f->height, f->chroma_shift_y, c);
        size_t row = (size_t)width * (size_t)f->step * size, stride = row + (backwards ? 3 * size : 0);
        if (!c || f->step == 1)
            t->blocks[c] = noise((size_t)(height - 1) * stride + row);
        uint8_t *data = f->step == 1
                            ? t->blocks[c]
                            : (uint8_t *)t->blocks[0] + size * (size_t)(backwards ? f->step - 1 - c : c);
        p->data[c] = data;
        p->stride[c] = (ptrdiff_t)stride;
        for (int i = 0; i < width * height; i++) {
            int value = between(f->has_alpha && c == f->channels - 1 ? top - top / 4 : 0, top);
            memcpy(data + (size_t)(i / width) * stride + (size_t)(i % width) * (size_t)f->step * size, &value,
                   size);
        }
    }
}

static dc_format any_format(dc_model model, int bits, int has_alpha)
{
    dc_format f = {.width = between(1, one_in(4) ? 4 : SIDE),
                   .height = between(1, 40),
                   .orientation = one_in(2) ? between(0, 7) : 0,
                   .model = model,
                   .channels = (model == DC_GRAY ? 1 : 3) + has_alpha,
                   .has_alpha = has_alpha,
                   .type = bits > 8 ? DC_U16 : DC_U8,
                   .bits = bits,
                   .step = 1};
    if (model == DC_YUV) {
        f.limited_range = between(0, 1);
        f.matrix = (dc_matrix)between(DC_BT601, DC_BT2020);
        f.chroma_shift_x = between(0, 2);
        f.chroma_shift_y = between(0, 1);
    } else if (one_in(2)) {
        f.step = f.channels == 3 ? between(3, 4) : f.channels;
    }
    return f;
}

static void choose_options(trial *t)
{
    dc_pixel_options *o = &t->options;
    dc_error err;

    o->color = between(DC_COLOR_RGB, DC_COLOR_KEEP);
    o->filter = between(DC_BILINEAR, DC_CV_CUBIC);
    o->layout = between(DC_HWC, DC_CTHW);
    o->flip = between(DC_NO_FLIP, DC_RANDOM_FLIP);
    o->type = (dc_dtype)between(DC_U8, DC_BF16);
    o->has_background = one_in(2);
    for (int c = 0; o->has_background && c < 3; c++)
        o->background[c] = (uint8_t)between(0, 255);
    if (!one_in(3))
        o->size = (dc_size){between(1, one_in(3) ? 8 : SIDE), between(1, 40)};
    if (one_in(3))
        o->pad = (dc_size){between(1, SIDE), between(1, SIDE)};
    CHECK(dc_geometry_choose(&t->geometry, o, &t->picture.format, (dc_ratio){0}, &(dc_framing){.rng = chance},
                             &dc_default_limits, &err));
    o->crop = between(DC_NO_CROP, DC_RANDOM_RESIZED_CROP);
    dc_size most = o->crop == DC_RANDOM_RESIZED_CROP ? (dc_size){SIDE, 40} : t->geometry.padded;
    o->crop_size = (dc_size){between(1, most.width), between(1, most.height)};
    if (dc_dtype_class(o->type) == 'f' && one_in(2)) {
        o->scale = one_in(2) ? 255 : 0;
        o->mean = (dc_per_channel){t->geometry.channels, {0.5F, 0.25F, 0.4F, 0.1F}, false};
        o->std = (dc_per_channel){t->geometry.channels, {0.2F, 2, 0.7F, -1}, false};
    }
    CHECK(dc_geometry_choose(&t->geometry, o, &t->picture.format, (dc_ratio){0}, &(dc_framing){.rng = chance},
                             &dc_default_limits, &err));
}

/* `rounding` is the error in levels that converting the colour may bring, and `each` that of one resize. */
static void compare(dc_model model, int bits, int has_alpha, double rounding, double each)
{
    for (int number = 0; number < CASES; number++) {
        trial t = {.picture.format = any_format(model, bits, has_alpha)};
        dc_error err;

        make_picture(&t);
        choose_options(&t);
        dc_dtype type = t.options.type;
        size_t bytes = dc_geometry_bytes(&t.geometry, type);
        dc_target target = {
            noise(bytes), dc_shape_bytes(DC_SHAPE(t.geometry.output.height, t.geometry.output.width), type)};
        CHECK(dc_convert(converter, &t.options, &t.geometry, &t.picture, target, &err));
        check_result(target.data, bytes);
        double stored = type == DC_BF16 ? 1 : type == DC_F16 ? 0.13 : type == DC_U8 && bits > 8 ? 0.5 : 0;
        double allowed = rounding + each * follow_steps(&t) + stored, found = distance(&t, target.data);
        if (!CHECK(found <= allowed) && check_failures < 5)
            printf("# case %d is %g levels off, with filter %d\n", number, found, t.options.filter);
        free(target.data);
        for (int c = 0; c < 4; c++)
            free(t.blocks[c]);
    }
}

static void gray_and_rgb(void)
{
    compare(DC_GRAY, 8, 0, 0.01, 1.4);
    compare(DC_RGB, 8, 0, 0.51, 1.4);
}

static void sixteen_bits(void)
{
    compare(DC_RGB, 16, 0, 0.01, 0.01);
    compare(DC_RGB, 16, 1, 0.01, 0.01);
}

static void alpha(void)
{
    compare(DC_GRAY, 8, 1, 1.01, 4);
    compare(DC_RGB, 8, 1, 1.01, 4);
}

static void yuv(void)
{
    compare(DC_YUV, 8, 0, 0.7, 1);
    compare(DC_YUV, 10, 0, 0.2, 0.15);
}

int main(void)
{
    converter = dc_converter_new();
    RUN(gray_and_rgb);
    RUN(sixteen_bits);
    RUN(alpha);
    RUN(yuv);
    dc_converter_free(converter);
    return check_status();
}
