#include "pixel/options.h"

#include <string.h>

#include "base/parse.h"
#include "base/size.h"

const char *const dc_color_names[] = {"rgb", "bgr", "gray", "rgba", "keep", NULL};
const char *const dc_filter_names[] = {"bilinear",  "bicubic",  "lanczos", "nearest",
                                       "cv-linear", "cv-cubic", NULL};
const char *const dc_layout_names[] = {"hwc", "chw", "cthw", NULL};
const char *const dc_pixel_type_names[] = {"u8", "u16", "f32", "f16", "bf16", NULL}; /* in dc_dtype's order */
const char *const dc_matrix_names[] = {"bt601", "bt709", "bt2020", NULL};
const char *const dc_range_names[] = {"limited", "full", NULL};
const char *const dc_rounding_names[] = {"down", "even", NULL};
const char *const dc_erase_fill_names[] = {"zero", "noise", NULL};

bool dc_parse_box(const char *text, dc_box *box)
{
    int *members[] = {&box->x, &box->y, &box->width, &box->height};

    text += strspn(text, " \t[(");
    for (size_t i = 0; i < DC_COUNT(members); i++) {
        size_t length = strcspn(text, ", \t])");
        int64_t value;
        if (!dc_parse_whole((dc_span){text, length}, &value) || !dc_in_range(value, i >= 2, INT32_MAX))
            return false;
        *members[i] = (int)value;
        text += length + strspn(text + length, " \t");
        text += i < 3 && *text == ',';
        text += strspn(text, i < 3 ? " \t" : " \t])");
    }
    return !*text;
}

int dc_color_channels(int color)
{
    return color == DC_COLOR_KEEP ? 0 : color == DC_COLOR_GRAY ? 1 : color == DC_COLOR_RGBA ? 4 : 3;
}

static bool fits(const dc_per_channel *values, const char *option, int channels, dc_error *err)
{
    if (values->count <= 1 || values->count == channels)
        return true;
    return dc_fail(err, DC_INVALID, "%s--%s has %d values, but the output has %d channel%s",
                   values->from_preset ? "the preset's " : "", option, values->count, channels,
                   channels == 1 ? "" : "s");
}

bool dc_pixel_options_fit(const dc_pixel_options *o, int channels, dc_error *err)
{
    return fits(&o->mean, "mean", channels, err) && fits(&o->std, "std", channels, err);
}

static bool finish_view(dc_pixel_options *o, dc_error *err)
{
    bool integers = o->has_type && dc_dtype_class(o->type) != 'f';

    if (o->mean.from_preset && (integers || o->mean_file.name))
        o->mean = (dc_per_channel){0};
    if (o->std.from_preset && integers)
        o->std = (dc_per_channel){0};
    if (o->scale != 0 || o->mean.count || o->std.count || o->mean_file.name) {
        if (integers)
            return dc_fail(err, DC_INVALID,
                           "--scale, --mean, --std and --mean-file need a float --dtype, not %s",
                           dc_pixel_type_names[o->type]);
        o->type = o->has_type ? o->type : DC_F32;
        o->has_type = true;
    }
    if (o->mean.count && o->mean_file.name)
        return dc_fail(err, DC_INVALID, "expected only one of --mean and --mean-file");
    if (dc_given(o->max_pixels) && dc_ratio_compare(dc_whole(o->min_pixels), o->max_pixels) > 0)
        return dc_fail(err, DC_INVALID, "--min-pixels is more than --max-pixels");
    if (o->common_augment.most_steps + o->augment.most_steps > DC_MOST_STEPS)
        return dc_fail(err, DC_INVALID, "--augment may come to at most %d operations", DC_MOST_STEPS);
    return o->color == DC_COLOR_KEEP || dc_pixel_options_fit(o, dc_color_channels(o->color), err);
}

bool dc_pixel_options_finish(dc_pixel_options *o, dc_error *err)
{
    for (size_t i = 0; i < o->views.count; i++)
        if (!finish_view(&o->views.at[i], err))
            return dc_context(err, "--view %s", o->views.at[i].name);
    return o->views.count || finish_view(o, err);
}

void dc_keep_values(dc_pixel_options *o)
{
    o->mean = o->std = (dc_per_channel){0};
    o->mean_file = (dc_locator){0};
    o->mean_picture = NULL;
    o->scale = 0;
}

bool dc_pixel_options_are_given(const dc_pixel_options *o)
{
    static const dc_pixel_options untouched;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both start as static zeros, padding too */
    return memcmp(o, &untouched, sizeof untouched) != 0;
}

static bool is_random(const dc_pixel_options *o)
{
    bool cuts = DC_IS_ONE_OF(o->crop, DC_RANDOM_CROP, DC_RANDOM_RESIZED_CROP) || o->short_spread;
    bool augments = o->common_augment.is_random || o->augment.is_random;
    return cuts || augments || o->flip == DC_RANDOM_FLIP || o->erase_chance > 0;
}

bool dc_pixel_options_are_random(const dc_pixel_options *o)
{
    for (size_t i = 0; i < dc_view_count(o); i++)
        if (is_random(dc_view_options(o, i)))
            return true;
    return false;
}

bool dc_pixel_options_keep_color(const dc_pixel_options *o)
{
    for (size_t i = 0; i < dc_view_count(o); i++)
        if (dc_view_options(o, i)->color != DC_COLOR_KEEP)
            return false;
    return true;
}

bool dc_pixel_options_suit_files(const dc_pixel_options *o, dc_error *err)
{
    if (!o->views.count && !o->affine)
        return true;
    return dc_fail(err, DC_INVALID,
                   "only records hold the results of --view and --affine, so give those when this is read");
}

bool dc_pixel_options_augment(const dc_pixel_options *o)
{
    return o->common_augment.count + o->augment.count > 0;
}

bool dc_pixel_options_touch_colours(const dc_pixel_options *o)
{
    return o->has_color || o->pad.width || dc_pixel_options_augment(o) || o->erase_chance > 0;
}

bool dc_pixel_options_resize(const dc_pixel_options *o)
{
    bool by_side = o->size.width | o->size.height | o->cover.width | o->short_side | o->long_side;
    bool by_area = o->multiple || o->min_pixels || dc_given(o->max_pixels);
    return by_side || by_area || o->square_pixels || o->crop == DC_RANDOM_RESIZED_CROP;
}
