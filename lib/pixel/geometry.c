#include "pixel/geometry.h"

#include <math.h>
#include <string.h>

typedef struct {
    int64_t width, height;
} extent;

static int64_t scaled(int64_t side, int64_t to, int64_t from)
{
    return DC_MAX(dc_ratio_floor(dc_ratio_of((dc_wide)side * to, from)), 1);
}

static extent shown_size(const dc_pixel_options *o, const dc_format *format, dc_ratio aspect)
{
    int64_t width = format->width;
    if (o->square_pixels && aspect.num > 0)
        width = DC_CLAMP(dc_ratio_round(dc_ratio_mul(dc_whole(width), aspect)), 1, INT32_MAX);
    return format->orientation & DC_TRANSPOSE ? (extent){format->height, width}
                                              : (extent){width, format->height};
}

static extent apply_sides(const dc_pixel_options *o, extent size)
{
    int width = o->size.width, height = o->size.height;
    if (o->short_side)
        *(size.width <= size.height ? &width : &height) = o->short_side;
    else if (o->long_side)
        *(size.width >= size.height ? &width : &height) = o->long_side;
    if (!width && !height)
        return size;
    return (extent){width ? width : scaled(size.width, height, size.height),
                    height ? height : scaled(size.height, width, size.width)};
}

/* `side` times the root of area / (side * other), in whole multiples. Its square is area * side / other, so
 * no rounding enters before the end. */
static int64_t side_for_area(int64_t side, int64_t other, dc_ratio area, int64_t multiple, bool up)
{
    dc_ratio square = dc_ratio_mul(area, dc_ratio_of(side, (dc_wide)other * multiple * multiple));
    int64_t whole = up ? dc_ratio_ceil(square) : dc_ratio_floor(square),
            root = (int64_t)sqrt((double)whole) + 1;
    while ((dc_wide)root * root > whole)
        root--;
    root += up && root * root < whole;
    return DC_MAX(root, 1) * multiple;
}

static extent apply_area(const dc_pixel_options *o, extent size)
{
    int64_t m = DC_MAX(o->multiple, 1);
    extent rounded = {DC_MAX(dc_ratio_round(dc_ratio_of(size.width, m)), 1) * m,
                      DC_MAX(dc_ratio_round(dc_ratio_of(size.height, m)), 1) * m};
    dc_ratio area = dc_ratio_of((dc_wide)rounded.width * rounded.height, 1);
    bool over = dc_given(o->max_pixels) && dc_ratio_compare(area, o->max_pixels) > 0;

    if (!over && area.num >= o->min_pixels)
        return rounded;
    area = over ? o->max_pixels : dc_whole(o->min_pixels);
    return (extent){side_for_area(size.width, size.height, area, m, !over),
                    side_for_area(size.height, size.width, area, m, !over)};
}

static dc_box place_randomly(dc_draw *draw, dc_size within, int width, int height)
{
    int y = (int)dc_draw_below(draw, within.height - height + 1);
    return (dc_box){(int)dc_draw_below(draw, within.width - width + 1), y, width, height};
}

static dc_box place_centrally(dc_size within, int width, int height)
{
    return (dc_box){(within.width - width) / 2, (within.height - height) / 2, width, height};
}

/* As torchvision's RandomResizedCrop: ten tries at 8% to 100% of the area and an aspect of 3:4 to 4:3. */
static dc_box draw_box(dc_draw *draw, dc_size within)
{
    const double widest = 4.0 / 3, area = (double)within.width * within.height;
    for (int attempt = 0; attempt < 10; attempt++) {
        double part = area * dc_draw_between(draw, 0.08, 1);
        double aspect = exp(dc_draw_between(draw, -log(widest), log(widest)));
        long width = lrint(sqrt(part * aspect)), height = lrint(sqrt(part / aspect));
        if (width > 0 && width <= within.width && height > 0 && height <= within.height)
            return place_randomly(draw, within, (int)width, (int)height);
    }
    return place_centrally(within, DC_MIN(within.width, (int)lrint(within.height * widest)),
                           DC_MIN(within.height, (int)lrint(within.width * widest)));
}

static bool choose_crop(dc_geometry *g, const dc_pixel_options *o, dc_draw draw, dc_error *err)
{
    g->output = o->crop ? o->crop_size : g->padded;
    if (o->crop == DC_RANDOM_RESIZED_CROP)
        g->crop = draw_box(&draw, g->padded);
    else if (g->output.width > g->padded.width || g->output.height > g->padded.height)
        return dc_fail(err, DC_INVALID,
                       "a crop of %dx%d does not fit a picture of %dx%d; add --short or --pad",
                       g->output.width, g->output.height, g->padded.width, g->padded.height);
    else if (o->crop == DC_RANDOM_CROP)
        g->crop = place_randomly(&draw, g->padded, g->output.width, g->output.height);
    else
        g->crop = place_centrally(g->padded, g->output.width, g->output.height);
    return true;
}

static bool check_mean_picture(const dc_geometry *g, const dc_pixel_options *o, dc_error *err)
{
    int64_t height = g->output.height, width = g->output.width;
    const dc_shape *wanted = o->mean_shape.rank == 2 && g->channels == 1 ? DC_SHAPE(height, width)
                             : o->layout == DC_HWC ? DC_SHAPE(height, width, g->channels)
                                                   : DC_SHAPE(g->channels, height, width);
    dc_buffer text = {0};

    if (o->mean_shape.rank == wanted->rank &&
        memcmp(o->mean_shape.sides, wanted->sides, (size_t)wanted->rank * sizeof *wanted->sides) == 0)
        return true;
    dc_put_sides(&text, o->mean_shape.rank, o->mean_shape.sides);
    dc_buffer_puts(&text, ", but an output picture is ");
    dc_put_sides(&text, wanted->rank, wanted->sides);
    dc_error_set(err, DC_INVALID, "--mean-file holds %s", dc_buffer_text(&text));
    dc_buffer_free(&text);
    return false;
}

bool dc_geometry_choose(dc_geometry *g, const dc_pixel_options *o, const dc_format *format, dc_ratio aspect,
                        dc_draw draw, const dc_limits *limits, dc_error *err)
{
    extent size = apply_sides(o, shown_size(o, format, aspect));
    dc_draw coin = dc_draw_for(draw, "flip");

    if (o->multiple || o->min_pixels || dc_given(o->max_pixels))
        size = apply_area(o, size);
    extent padded = {DC_MAX(size.width, o->pad.width), DC_MAX(size.height, o->pad.height)};
    if (!dc_limit_picture(limits, padded.width, padded.height, err))
        return false;
    *g = (dc_geometry){
        .resized = {(int)size.width, (int)size.height},
        .padded = {(int)padded.width, (int)padded.height},
        .flip = o->flip == DC_RANDOM_FLIP ? (int)dc_draw_below(&coin, 2) : o->flip == DC_FLIP,
        .channels = o->color == DC_COLOR_KEEP ? format->channels : dc_color_channels(o->color),
    };
    return choose_crop(g, o, dc_draw_for(draw, "crop"), err) &&
           dc_limit_picture(limits, g->output.width, g->output.height, err) &&
           dc_pixel_options_fit(o, g->channels, err) && (!o->mean_picture || check_mean_picture(g, o, err));
}

size_t dc_geometry_bytes(const dc_geometry *g, dc_dtype type)
{
    return dc_shape_bytes(DC_SHAPE(g->output.height, g->output.width, g->channels), type);
}

double dc_geometry_reduction(const dc_geometry *g, const dc_format *format)
{
    double across = (double)dc_upright_width(format) / g->resized.width;
    double down = (double)dc_upright_height(format) / g->resized.height;
    if (across != 1 || down != 1 || g->padded.width != g->resized.width ||
        g->padded.height != g->resized.height)
        return fmin(across, down);
    return fmin((double)g->crop.width / g->output.width, (double)g->crop.height / g->output.height);
}
