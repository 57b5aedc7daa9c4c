#include "pixel/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t width, height;
} extent;

static int64_t scaled(int64_t side, int64_t to, int64_t from)
{
    return DC_MAX(dc_ratio_floor(dc_ratio_of((dc_wide)side * to, from)), 1);
}

static extent shown_size(const dc_pixel_options *o, const dc_format *format, dc_box source, dc_ratio aspect)
{
    extent size = {source.width, source.height};
    int64_t *stored_width = format->orientation & DC_TRANSPOSE ? &size.height : &size.width;

    if (o->square_pixels && aspect.num > 0)
        *stored_width = DC_CLAMP(dc_ratio_round(dc_ratio_mul(dc_whole(*stored_width), aspect)), 1, INT32_MAX);
    return size;
}

static extent with_sides(extent size, int64_t width, int64_t height)
{
    if (!width && !height)
        return size;
    return (extent){width ? width : scaled(size.width, height, size.height),
                    height ? height : scaled(size.height, width, size.width)};
}

/* torchvision's max_size works from the sides as they have been rounded. */
static extent apply_short(const dc_pixel_options *o, extent size, dc_rng rng)
{
    int64_t side = o->short_side + dc_rng_below(&rng, (int64_t)o->short_spread + 1);
    bool is_tall = size.width <= size.height;

    size = with_sides(size, is_tall ? side : 0, is_tall ? 0 : side);
    if (!o->max_long || DC_MAX(size.width, size.height) <= o->max_long)
        return size;
    return with_sides(size, is_tall ? 0 : o->max_long, is_tall ? o->max_long : 0);
}

static extent apply_sides(const dc_pixel_options *o, extent size, dc_rng rng)
{
    if (o->short_side)
        return apply_short(o, size, rng);
    if (o->long_side)
        return size.width >= size.height ? with_sides(size, o->long_side, 0)
                                         : with_sides(size, 0, o->long_side);
    if (o->cover.width * size.height > o->cover.height * size.width)
        return with_sides(size, o->cover.width, 0);
    return o->cover.width ? with_sides(size, 0, o->cover.height)
                          : with_sides(size, o->size.width, o->size.height);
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

dc_box dc_place_randomly(dc_rng *rng, dc_size within, int width, int height)
{
    int y = (int)dc_rng_below(rng, within.height - height + 1);
    return (dc_box){(int)dc_rng_below(rng, within.width - width + 1), y, width, height};
}

static int halve(int margin, int rounding)
{
    return margin / 2 + (rounding == DC_ROUND_EVEN && margin % 4 == 3);
}

static dc_box place_centrally(dc_size within, int width, int height, int rounding)
{
    return (dc_box){halve(within.width - width, rounding), halve(within.height - height, rounding), width,
                    height};
}

/* As torchvision's RandomResizedCrop: ten tries at 8% to 100% of the area and an aspect of 3:4 to 4:3. */
static int side_within(double side, int most)
{
    return (int)DC_CLAMP(rint(side), 1, most);
}

/* As torchvision's RandomResizedCrop: ten tries, and then the centre. */
static dc_box draw_box(const dc_pixel_options *o, dc_rng *rng, dc_size within)
{
    dc_interval shares = o->crop_area.most > 0 ? o->crop_area : (dc_interval){0.08, 1};
    dc_interval ratios = o->crop_ratio.most > 0 ? o->crop_ratio : (dc_interval){3.0 / 4, 4.0 / 3};

    for (int attempt = 0; attempt < 10; attempt++) {
        double part = (double)within.width * within.height * dc_rng_between(rng, shares.least, shares.most);
        double aspect = exp(dc_rng_between(rng, log(ratios.least), log(ratios.most)));
        long width = lrint(sqrt(part * aspect)), height = lrint(sqrt(part / aspect));
        if (dc_in_range(width, 1, within.width) && dc_in_range(height, 1, within.height))
            return dc_place_randomly(rng, within, (int)width, (int)height);
    }
    return place_centrally(within, side_within(within.height * ratios.most, within.width),
                           side_within(within.width / ratios.least, within.height), DC_ROUND_DOWN);
}

static bool choose_crop(dc_geometry *g, const dc_pixel_options *o, dc_rng rng, dc_error *err)
{
    g->output = o->crop ? o->crop_size : g->padded;
    if (o->crop == DC_RANDOM_RESIZED_CROP)
        g->crop = draw_box(o, &rng, g->padded);
    else if (g->output.width > g->padded.width || g->output.height > g->padded.height)
        return dc_fail(err, DC_INVALID,
                       "a crop of %dx%d does not fit a picture of %dx%d; add --short or --pad",
                       g->output.width, g->output.height, g->padded.width, g->padded.height);
    else if (o->crop == DC_RANDOM_CROP)
        g->crop = dc_place_randomly(&rng, g->padded, g->output.width, g->output.height);
    else
        g->crop = place_centrally(g->padded, g->output.width, g->output.height, o->crop_round);
    return true;
}

static bool check_mean_picture(const dc_geometry *g, const dc_pixel_options *o, dc_error *err)
{
    int64_t height = g->output.height, width = g->output.width;
    const dc_shape *wanted =
        o->layout == DC_HWC ? DC_SHAPE(height, width, g->channels) : DC_SHAPE(g->channels, height, width);
    dc_buffer text = {0};

    wanted = o->mean_shape.rank == 2 && g->channels == 1 ? DC_SHAPE(height, width) : wanted;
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

/* Pictures that belong together */

static bool is_same_size(dc_size a, dc_size b)
{
    return a.width == b.width && a.height == b.height;
}

bool dc_is_same_aspect(dc_size a, dc_size b)
{
    int64_t skew = (int64_t)a.width * b.height - (int64_t)a.height * b.width;
    return llabs(skew) <= DC_MAX(DC_MAX(a.width, a.height), DC_MAX(b.width, b.height));
}

static const struct dc_framed *find_framed(const dc_framing *framing, dc_size shown,
                                           bool (*alike)(dc_size, dc_size))
{
    for (int i = 0; i < framing->count; i++)
        if (alike(framing->pictures[i].shown, shown))
            return &framing->pictures[i];
    return NULL;
}

/* The picture whose box this one takes, or NULL if it chooses its own. */
static const struct dc_framed *find_leader(const dc_framing *framing, const dc_pixel_options *o,
                                           dc_size shown)
{
    const struct dc_framed *leader = find_framed(framing, shown, is_same_size);

    if (!leader)
        leader = find_framed(framing, shown, dc_is_same_aspect);
    if (leader || !framing->count)
        return leader;
    return o->crop == DC_RANDOM_RESIZED_CROP && !o->is_mask ? framing->pictures : NULL;
}

static bool fail_mask(const struct dc_framed *picture, dc_size mask, dc_error *err)
{
    const char *advice = "";

    if (picture->on_its_side && dc_is_same_aspect(picture->shown, (dc_size){mask.height, mask.width}))
        advice = "; Exif turns the picture and not the mask, and --no-orient leaves both as stored";
    return dc_fail(err, DC_INVALID, "the mask is %dx%d, which is not the aspect of its picture, %dx%d%s",
                   mask.width, mask.height, picture->shown.width, picture->shown.height, advice);
}

static void scale_span(int *start, int *length, int to, int from)
{
    int end = (int)dc_ratio_round(dc_ratio_of((dc_wide)(*start + *length) * to, from));

    *start = (int)dc_ratio_round(dc_ratio_of((dc_wide)*start * to, from));
    *start = DC_MIN(*start, to - 1);
    *length = DC_MAX(end - *start, 1);
}

void dc_scale_box(dc_box *box, dc_size to, dc_size from)
{
    scale_span(&box->x, &box->width, to.width, from.width);
    scale_span(&box->y, &box->height, to.height, from.height);
}

/* A box does not scale across padding, and a size that differs only by rounding is not worth a second resize.
 * In both cases the picture is brought to its leader's size. */
static void follow(dc_geometry *g, const dc_geometry *leader, bool crops)
{
    bool pads = !is_same_size(g->resized, g->padded) || !is_same_size(leader->resized, leader->padded);
    bool near =
        abs(g->resized.width - leader->resized.width) + abs(g->resized.height - leader->resized.height) <= 1;

    g->crop = leader->crop;
    g->output = leader->output;
    if (pads || (crops && near)) {
        g->resized = leader->resized;
        g->padded = leader->padded;
    } else if (crops) {
        dc_scale_box(&g->crop, g->padded, leader->padded);
    } else {
        g->output = g->padded;
        g->crop = (dc_box){0, 0, g->padded.width, g->padded.height};
    }
}

static bool choose_box(dc_geometry *g, const dc_pixel_options *o, struct dc_framed *own, dc_framing *framing,
                       dc_error *err)
{
    const struct dc_framed *leader = find_leader(framing, o, own->shown);

    if (leader)
        follow(g, &leader->geometry, o->crop != DC_NO_CROP);
    else if (o->is_mask && framing->still.shown.width)
        return fail_mask(&framing->still, own->shown, err);
    else if (!choose_crop(g, o, dc_rng_for(framing->rng, "crop"), err))
        return false;
    own->geometry = *g;
    if (o->is_mask)
        return true;
    if (!o->is_video && !framing->still.shown.width)
        framing->still = *own;
    if (framing->count < DC_MOST_FRAMED && !find_framed(framing, own->shown, is_same_size))
        framing->pictures[framing->count++] = *own;
    return true;
}

/* A mask of another size than its picture gets the same relative box. */
static bool cut_source(dc_geometry *g, const dc_pixel_options *o, const dc_format *format,
                       dc_framing *framing, dc_error *err)
{
    dc_size upright = {dc_upright_width(format), dc_upright_height(format)};
    dc_box *box = &g->source;

    *g = (dc_geometry){.source = o->box};
    if (!box->width)
        return true;
    if (!framing->boxed.width)
        framing->boxed = upright;
    if (o->is_mask)
        dc_scale_box(box, upright, framing->boxed);
    if (box->width > upright.width - box->x || box->height > upright.height - box->y)
        return dc_fail(err, DC_INVALID, "the box %d,%d,%d,%d leaves a picture of %dx%d", box->x, box->y,
                       box->width, box->height, upright.width, upright.height);
    return true;
}

dc_box dc_geometry_source(const dc_geometry *g, const dc_format *format)
{
    return g->source.width ? g->source : (dc_box){0, 0, dc_upright_width(format), dc_upright_height(format)};
}

bool dc_geometry_choose(dc_geometry *g, const dc_pixel_options *o, const dc_format *format, dc_ratio aspect,
                        dc_framing *framing, const dc_limits *limits, dc_error *err)
{
    if (!cut_source(g, o, format, framing, err))
        return false;
    extent shown = shown_size(o, format, dc_geometry_source(g, format), aspect);
    extent size = apply_sides(o, shown, dc_rng_for(framing->rng, "short"));
    struct dc_framed own = {{(int)shown.width, (int)shown.height},
                            .on_its_side = format->orientation & DC_TRANSPOSE};
    dc_rng coin = dc_rng_for(framing->rng, "flip");

    if (o->multiple || o->min_pixels || dc_given(o->max_pixels))
        size = apply_area(o, size);
    extent padded = {DC_MAX(size.width, o->pad.width), DC_MAX(size.height, o->pad.height)};
    if (!dc_limit_picture(limits, padded.width, padded.height, err))
        return false;
    *g = (dc_geometry){
        .source = g->source,
        .resized = {(int)size.width, (int)size.height},
        .padded = {(int)padded.width, (int)padded.height},
        .flip = o->flip == DC_RANDOM_FLIP ? (int)dc_rng_below(&coin, 2) : o->flip == DC_FLIP,
        .channels = o->color == DC_COLOR_KEEP ? format->channels : dc_color_channels(o->color),
    };
    if (!choose_box(g, o, &own, framing, err))
        return false;
    if (!dc_limit_picture(limits, g->output.width, g->output.height, err) ||
        !dc_pixel_options_fit(o, g->channels, err))
        return false;
    if (o->is_mask && o->type == DC_U8 && o->mask_fill > UINT8_MAX)
        return dc_fail(err, DC_INVALID, "--mask-fill %d does not fit a mask of 8 bits", o->mask_fill);
    return !o->mean_picture || check_mean_picture(g, o, err);
}

bool dc_geometry_crops_source(const dc_geometry *g, const dc_format *format)
{
    dc_box source = dc_geometry_source(g, format);
    dc_size upright = {source.width, source.height};
    return is_same_size(g->resized, upright) && is_same_size(g->padded, upright);
}

size_t dc_geometry_bytes(const dc_geometry *g, dc_dtype type)
{
    return dc_shape_bytes(DC_SHAPE(g->output.height, g->output.width, g->channels), type);
}

double dc_geometry_reduction(const dc_geometry *g, const dc_format *format)
{
    if (dc_geometry_crops_source(g, format))
        return fmin((double)g->crop.width / g->output.width, (double)g->crop.height / g->output.height);
    dc_box source = dc_geometry_source(g, format);
    return fmin((double)source.width / g->resized.width, (double)source.height / g->resized.height);
}

dc_affine dc_geometry_affine(const dc_geometry *g, const dc_format *format)
{
    dc_box source = dc_geometry_source(g, format);
    double across = (double)g->resized.width / source.width, down = (double)g->resized.height / source.height;
    double wider = (double)g->output.width / g->crop.width,
           taller = (double)g->output.height / g->crop.height;
    int left = (g->padded.width - g->resized.width) / 2 - g->crop.x,
        top = (g->padded.height - g->resized.height) / 2 - g->crop.y;
    dc_affine cut = {{{across, 0, left - source.x * across}, {0, down, top - source.y * down}}};

    return dc_affine_then(
        cut, (dc_affine){{{g->flip ? -wider : wider, 0, g->flip * g->output.width}, {0, taller, 0}}});
}
