#include "transcode/planes.h"

#include <math.h>
#include <string.h>

#include "base/size.h"
#include "encode/video.h"
#include "pixel/to_yuv.h"

#define H273_BT709 1

static bool stays_yuv(const dc_format *source, const dc_pixel_options *options)
{
    bool maps_tones = source->transfer != DC_SDR && !options->no_tonemap;
    return source->model == DC_YUV && source->matrix != DC_YCGCO && !maps_tones &&
           !dc_pixel_options_touch_colours(options);
}

/* Keeping the picture's proportions keeps a pixel's, but for rounding. */
static dc_ratio choose_aspect(const dc_pixel_options *o, const dc_video_info *info)
{
    bool is_reshaped =
        o->square_pixels || (o->size.width && o->size.height) || o->crop == DC_RANDOM_RESIZED_CROP;

    if (!info || info->aspect.num <= 0 || is_reshaped)
        return dc_whole(1);
    return info->format.orientation & DC_TRANSPOSE ? dc_ratio_div(dc_whole(1), info->aspect) : info->aspect;
}

static void choose_exact(dc_format *f, const dc_view *view, const dc_format *first, bool keeps_planes)
{
    bool is_deep = view->options.has_type ? view->options.type == DC_U16 : first->type == DC_U16;
    int channels = view->geometry.channels;

    f->type = is_deep ? DC_U16 : DC_U8;
    if (keeps_planes && f->type == first->type) {
        f->bits = first->bits;
        f->chroma_shift_x = first->chroma_shift_x;
        f->chroma_shift_y = first->chroma_shift_y;
        if (dc_ffv1_holds(f))
            return;
    }
    *f = dc_plain_format(f->width, f->height, channels == 2 && is_deep ? 4 : channels, f->type);
}

bool dc_choose_planes(dc_streams *s, const dc_media_encoding *encoding, const dc_views *views,
                      const dc_format *first, const dc_video_info *info, bool *is_cut, dc_error *err)
{
    const dc_view *view = views->at;
    dc_size size = view->geometry.output;
    bool is_y4m = encoding->codec == DC_RAW_VIDEO;
    bool keeps_planes = stays_yuv(first, &view->options) && (!is_y4m || first->matrix == DC_BT601);
    bool keeps_light = info && (keeps_planes || (first->transfer != DC_SDR && view->options.no_tonemap));
    dc_format *f = &s->picture;

    *f = (dc_format){size.width,
                     size.height,
                     .model = DC_YUV,
                     .channels = 3,
                     .type = DC_U8,
                     .bits = 8,
                     .step = 1,
                     .limited_range = keeps_planes ? first->limited_range : true,
                     .matrix = keeps_planes ? first->matrix
                               : is_y4m     ? DC_BT601
                                            : DC_BT709,
                     .chroma_shift_x = 1,
                     .chroma_shift_y = 1};
    s->has_video = true;
    s->aspect = choose_aspect(&view->options, info);
    s->primaries = keeps_light ? info->primaries_number : H273_BT709;
    s->transfer = keeps_light ? info->transfer_number : H273_BT709;
    if (encoding->codec == DC_FFV1) {
        choose_exact(f, view, first, keeps_planes);
        return true;
    }
    *is_cut |= (size.width | size.height) & 1;
    f->width &= ~1;
    f->height &= ~1;
    return (f->width && f->height) ||
           dc_fail(err, DC_INVALID, "a picture of %dx%d is too small for 4:2:0; ffv1 holds it", size.width,
                   size.height);
}

/* One plane as a gray picture, whose codes the pipeline leaves as they are. Chroma passes for a picture that
 * its decoder has halved, so that a box can start half-way through a sample. */
static dc_picture plane_of(const dc_picture *picture, int c, const dc_format *to)
{
    const dc_format *from = &picture->format;
    int width = !c || from->chroma_shift_x == 1 ? from->width : 2 * dc_plane_width(from, c);
    int height = !c || from->chroma_shift_y == 1 ? from->height : 2 * dc_plane_height(from, c);
    dc_picture plane = {
        dc_plain_format(width, height, 1, from->type), {picture->data[c]}, .stride = {picture->stride[c]}};

    plane.format.orientation = from->orientation;
    plane.format.shrink = c > 0;
    if (from->type != to->type)
        plane.format.bits = from->bits;
    return plane;
}

static void cut_span(int *start, int *length, double from, double to, int size)
{
    *start = DC_CLAMP((int)lround(from), 0, size - 1);
    *length = DC_CLAMP((int)lround(to) - *start, 1, size - *start);
}

/* Chroma is resized straight from the part of the source that the luma shows. */
static dc_geometry chroma_geometry(const dc_geometry *g, const dc_format *from, const dc_format *plane,
                                   const dc_format *to)
{
    dc_box source = dc_geometry_source(g, from);
    dc_size size = {dc_plane_width(to, 1), dc_plane_height(to, 1)};
    dc_geometry chroma = {.resized = size,
                          .padded = size,
                          .crop = {0, 0, size.width, size.height},
                          .output = size,
                          .flip = g->flip,
                          .channels = 1};
    double across = (double)source.width / g->resized.width, down = (double)source.height / g->resized.height;
    double width = (double)g->crop.width * to->width / g->output.width,
           height = (double)g->crop.height * to->height / g->output.height;
    double x = source.x + across * (g->crop.x + (g->flip ? g->crop.width - width : 0)),
           y = source.y + down * g->crop.y;
    double x_scale = (double)dc_upright_width(plane) / dc_upright_width(from),
           y_scale = (double)dc_upright_height(plane) / dc_upright_height(from);

    cut_span(&chroma.source.x, &chroma.source.width, x * x_scale, (x + across * width) * x_scale,
             dc_upright_width(plane));
    cut_span(&chroma.source.y, &chroma.source.height, y * y_scale, (y + down * height) * y_scale,
             dc_upright_height(plane));
    return chroma;
}

static bool is_untouched(const dc_geometry *g, const dc_format *from, const dc_format *to)
{
    dc_geometry whole = {.resized = {from->width, from->height},
                         .crop = {0, 0, from->width, from->height},
                         .channels = g->channels};
    bool has_same_planes = from->bits == to->bits && from->chroma_shift_x == to->chroma_shift_x &&
                           from->chroma_shift_y == to->chroma_shift_y;

    whole.padded = whole.output = whole.resized;
    return has_same_planes && !from->orientation && memcmp(g, &whole, sizeof whole) == 0;
}

static void copy_plane(const uint8_t *from, ptrdiff_t stride, const dc_format *to, int c, uint8_t *planes)
{
    size_t row = (size_t)dc_plane_width(to, c) * dc_dtype_size(to->type);

    planes += dc_plane_offset(to, c);
    for (ptrdiff_t y = 0; y < dc_plane_height(to, c); y++)
        memcpy(planes + (size_t)y * row, from + y * stride, row);
}

/* A sharp filter may overshoot. */
static void clip_codes(uint16_t *samples, size_t count, int bits)
{
    for (size_t i = 0; i < count; i++)
        samples[i] = (uint16_t)DC_MIN(samples[i], (1 << bits) - 1);
}

static bool resize_planes(dc_scratch *scratch, const dc_view *given, const dc_picture *picture,
                          const dc_format *to, uint8_t *planes, dc_error *err)
{
    dc_view view = {{.color = DC_COLOR_KEEP, .filter = given->options.filter, .type = to->type},
                    .geometry = given->geometry};
    dc_picture plane = plane_of(picture, 0, to);
    dc_raster raster;

    view.geometry.channels = 1;
    if (!dc_scratch_raster(scratch, &view, &plane, &raster, err))
        return false;
    copy_plane(raster.pixels, (ptrdiff_t)raster.width * raster.bytes, to, 0, planes);
    for (int c = 1; c < 3; c++) {
        plane = plane_of(picture, c, to);
        view.geometry = chroma_geometry(&given->geometry, &picture->format, &plane.format, to);
        if (!dc_view_convert(&view, &scratch->chroma_converters, &plane,
                             (dc_target){planes + dc_plane_offset(to, c), 0}, err))
            return false;
    }
    if (to->type == DC_U16)
        clip_codes((uint16_t *)planes, dc_planes_bytes(to) / 2, to->bits);
    return true;
}

static bool pass_through_rgb(dc_scratch *scratch, dc_view view, const dc_picture *picture,
                             const dc_format *to, uint8_t *planes, dc_error *err)
{
    dc_raster raster;

    view.options.type = to->type;
    view.options.layout = DC_CHW;
    if (to->model != DC_YUV) {
        view.geometry.channels = to->channels;
        return dc_view_convert(&view, &scratch->converters, picture,
                               (dc_target){planes, dc_plane_offset(to, 1)}, err);
    }
    if (to->bits != 8 || to->chroma_shift_x != 1 || to->chroma_shift_y != 1 || (to->width | to->height) & 1)
        return dc_fail(err, DC_INVALID,
                       "its pixel format changes, and ffv1 keeps the first; give --color rgb");
    view.geometry.channels = view.options.color == DC_COLOR_GRAY ? 1 : 3;
    size_t bytes = dc_geometry_bytes(&view.geometry, DC_U8),
           apart = view.geometry.channels == 1 ? 0 : bytes / 3;
    raster = (dc_raster){dc_buffer_scratch(&scratch->pixels, bytes), .width = view.geometry.output.width};
    if (!raster.pixels)
        return dc_fail_memory(err);
    if (!dc_view_convert(&view, &scratch->converters, picture, (dc_target){scratch->pixels.data, apart}, err))
        return false;
    dc_rgb_to_yuv420((const uint8_t *[]){raster.pixels, raster.pixels + apart, raster.pixels + 2 * apart},
                     (size_t)raster.width, to, planes);
    return true;
}

bool dc_make_planes(dc_scratch *scratch, const dc_view *view, const dc_picture *picture, const dc_format *to,
                    uint8_t *planes, dc_error *err)
{
    const dc_format *from = &picture->format;
    bool has_same_codes = from->matrix == to->matrix && from->limited_range == to->limited_range &&
                          (to->bits == 8 || from->bits == to->bits);

    if (to->model != DC_YUV || !has_same_codes || !stays_yuv(from, &view->options))
        return pass_through_rgb(scratch, *view, picture, to, planes, err);
    if (!is_untouched(&view->geometry, from, to))
        return resize_planes(scratch, view, picture, to, planes, err);
    for (int c = 0; c < 3; c++)
        copy_plane(picture->data[c], picture->stride[c], to, c, planes);
    return true;
}
