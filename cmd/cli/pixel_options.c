/* The options of the pixel pipeline, in the order of its steps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "augment/list.h"
#include "base/parse.h"
#include "cli/groups.h"
#include "cli/views.h"
#include "pixel/options.h"

enum { WIDTH = 1, HEIGHT, LONG };

/* Of the four ways to give a size, the last one used wins. */
static void forget_sizes(dc_pixel_options *o, bool keeps_sides)
{
    o->short_side = o->short_spread = o->long_side = 0;
    o->cover = (dc_size){0};
    if (!keeps_sides)
        o->size = (dc_size){0};
}

static bool parse_side(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    int *sides[] = {[WIDTH] = &o->size.width, [HEIGHT] = &o->size.height, [LONG] = &o->long_side};

    forget_sizes(o, option->code != LONG);
    return cli_int(&(cli_option){.code = 1}, text, sides[option->code], err);
}

static bool parse_short(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    dc_span second = dc_span_of(text), first;
    int64_t least, most;

    forget_sizes(o, false);
    dc_span_split(&second, ':', &first);
    if (!second.text)
        return cli_int(&(cli_option){.code = 1}, text, &o->short_side, err);
    bool are_whole = dc_parse_int(first, &least) && dc_parse_int(second, &most);
    if (!are_whole || least < 1 || !dc_in_range(most, least, INT32_MAX))
        return cli_expected(err, "N or a rising A:B in whole pixels, such as 256:320");
    o->short_side = (int)least;
    o->short_spread = (int)(most - least);
    return true;
}

static bool parse_size(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_span second = dc_span_of(text), first;
    int64_t width, height;

    dc_span_split(&second, strchr(text, 'X') ? 'X' : 'x', &first);
    if (!dc_parse_int(first, &width) || !dc_parse_int(second.text ? second : first, &height) || width < 1 ||
        height < 1 || width > INT32_MAX || height > INT32_MAX)
        return cli_expected(err, "N or WxH in pixels, such as 224 or 320x240");
    *(dc_size *)member = (dc_size){(int)width, (int)height};
    return true;
}

static bool parse_cover(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    forget_sizes(o, false);
    return parse_size(option, text, &o->cover, err);
}

static bool parse_number(dc_span text, double *value)
{
    dc_ratio ratio;
    *value = text.text && dc_parse_ratio(text, &ratio) ? dc_ratio_value(ratio) : NAN;
    return !isnan(*value);
}

/* The option's code says whether these are shares of a whole. */
static bool parse_interval(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_interval *range = member;
    dc_span second = dc_span_of(text), first;

    dc_span_split(&second, ':', &first);
    bool rises = parse_number(first, &range->least) && parse_number(second, &range->most) &&
                 range->least <= range->most;
    if (!option->code)
        return (rises && range->least > 0) || cli_expected(err, "a rising A:B above 0, such as 3/4:4/3");
    bool are_shares = rises && range->least >= 0 && range->most > 0;
    return (are_shares && range->most <= 1) ||
           cli_expected(err, "a rising A:B between 0 and 1, such as 0.08:1");
}

static bool parse_chance(const cli_option *option, const char *text, void *member, dc_error *err)
{
    double *chance = member;
    return (parse_number(dc_span_of(text), chance) && *chance >= 0 && *chance <= 1) ||
           cli_expected(err, "a probability from 0 to 1");
}

static bool parse_augment(const cli_option *option, const char *text, void *member, dc_error *err)
{
    static dc_arena entries;
    return dc_parse_augmentation(text, &entries, member, err);
}

bool cli_mask_fill(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 0, UINT16_MAX, member, err);
}

static bool parse_crop(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    o->crop = option->code;
    return parse_size(option, text, &o->crop_size, err);
}

static bool parse_box(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return dc_parse_box(text, member) || cli_expected(err, "X,Y,W,H in whole pixels, such as 0,60,640,360");
}

static bool parse_flip(const cli_option *option, const char *text, void *member, dc_error *err)
{
    *(int *)member = option->code;
    return true;
}

static bool parse_max_pixels(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_ratio *area = member;
    area->den = 1;
    return cli_pixels(option, text, &area->num, err);
}

static bool parse_rgb(const cli_option *option, const char *text, void *member, dc_error *err)
{
    uint8_t *rgb = member;
    dc_span rest = dc_span_of(text), part;
    uint64_t level;
    int count = 0;

    for (; count < 3 && dc_span_split(&rest, ',', &part) && dc_parse_unsigned(part, &level) && level <= 255;
         count++)
        rgb[count] = (uint8_t)level;
    return (count == 3 && !rest.text) || cli_expected(err, "R,G,B, each from 0 to 255");
}

static bool parse_background(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    return o->has_background = parse_rgb(option, text, o->background, err);
}

static bool parse_type(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    int type = 0;
    o->has_type = cli_choice(option, text, &type, err);
    o->type = (dc_dtype)type;
    return o->has_type;
}

static bool parse_color(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    return o->has_color = cli_choice(option, text, &o->color, err);
}

static bool parse_layout(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *o = member;
    return o->has_layout = cli_choice(option, text, &o->layout, err);
}

static bool parse_float(dc_span span, bool zero_allowed, float *value)
{
    char *end;
    span = dc_span_trim(span);
    *value = strtof(span.text, &end);
    return span.length && end == span.text + span.length && isfinite(*value) &&
           (zero_allowed || isnormal(*value));
}

static bool parse_scale(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return (parse_float(dc_span_of(text), false, member) && *(float *)member > 0) ||
           cli_expected(err, "a number above 0, such as 255");
}

/* The option's code says whether 0 is refused. */
static bool parse_per_channel(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_per_channel *list = member;
    dc_span rest = dc_span_of(text), part;

    for (*list = (dc_per_channel){0}; dc_span_split(&rest, ',', &part); list->count++)
        if (list->count == DC_COUNT(list->values) ||
            !parse_float(part, !option->code, &list->values[list->count]))
            return cli_expected(err, "a number%s, or one for each channel with commas",
                                option->code ? " other than 0" : "");
    return true;
}

/* 0 is left for "as tagged". */
static bool parse_tag(const cli_option *option, const char *text, void *member, dc_error *err)
{
    if (!cli_choice(option, text, member, err))
        return false;
    ++*(int *)member;
    return true;
}

#define AT(member) offsetof(dc_pixel_options, member)
#define WHOLE 0 /* the parser sets several members */

const cli_option cli_pixel_options[] = {
    {"preset", "NAME", cli_preset, WHOLE, .choices = cli_preset_names,
     .help = "a list of options, which later ones override; help prints them"},
    {"view", "NAME[:COUNT]", cli_view, WHOLE,
     .help = "give FIELD.NAME, made by the pixel options that follow", .needs = DC_MET_PIXELS},
    {"box", "X,Y,W,H", parse_box, AT(box), .help = "first cut this from the upright picture",
     .needs = DC_MET_PIXELS},
    {"color", "NAME", parse_color, WHOLE, .choices = dc_color_names, .help = "channels; the first is usual",
     .needs = DC_MET_PIXELS},
    {"background", "R,G,B", parse_background, WHOLE, .help = "blend alpha onto this colour, and pad with it",
     .needs = DC_MET_PIXELS},
    {"width", "N", parse_side, WHOLE, .code = WIDTH,
     .help = "resize to this width; alone, it keeps the aspect", .needs = DC_MET_PIXELS},
    {"height", "N", parse_side, WHOLE, .code = HEIGHT, .help = "resize to this height; likewise",
     .needs = DC_MET_PIXELS},
    {"short", "N|A:B", parse_short, WHOLE, .help = "resize the shorter side to N, or to a random size",
     .needs = DC_MET_PIXELS},
    {"max-long", "N", cli_int, AT(max_long), .code = 1, .help = "but keep the longer side within N",
     .needs = DC_MET_SHORT},
    {"long", "N", parse_side, WHOLE, .code = LONG, .help = "resize the longer side to N",
     .needs = DC_MET_PIXELS},
    {"cover", "N|WxH", parse_cover, WHOLE, .help = "resize to the least size that covers this",
     .needs = DC_MET_PIXELS},
    {"multiple", "M", cli_count, AT(multiple), .code = 1, .help = "round each side to a multiple of M",
     .needs = DC_MET_PIXELS},
    {"max-pixels", "N", parse_max_pixels, AT(max_pixels), .help = "shrink to at most this area",
     .needs = DC_MET_PIXELS},
    {"min-pixels", "N", cli_pixels, AT(min_pixels), .help = "enlarge to at least this area",
     .needs = DC_MET_PIXELS},
    {"filter", "NAME", cli_choice, AT(filter), .choices = dc_filter_names, .fallback = "bilinear",
     .help = "Pillow's or OpenCV's", .needs = DC_MET_RESIZE},
    {"pad", "N|WxH", parse_size, AT(pad), .help = "centre a smaller picture on the background",
     .needs = DC_MET_PIXELS},
    {"crop", "N|WxH", parse_crop, WHOLE, .code = DC_CENTRE_CROP, .help = "keep the centre",
     .needs = DC_MET_PIXELS},
    {"crop-round", "HOW", cli_choice, AT(crop_round), .choices = dc_rounding_names,
     .help = "its offset, as Paddle (the default) or torchvision", .needs = DC_MET_CENTRE_CROP},
    {"random-crop", "N|WxH", parse_crop, WHOLE, .code = DC_RANDOM_CROP, .help = "keep a random part",
     .needs = DC_MET_PIXELS},
    {"random-resized-crop", "N|WxH", parse_crop, WHOLE, .code = DC_RANDOM_RESIZED_CROP,
     .help = "resize a random part to this, as torchvision does", .needs = DC_MET_PIXELS},
    {"crop-area", "A:B", parse_interval, AT(crop_area), .code = true,
     .help = "that part's share of the picture (default 0.08:1)", .needs = DC_MET_RESIZED_CROP},
    {"crop-ratio", "A:B", parse_interval, AT(crop_ratio),
     .help = "its width over its height (default 3/4:4/3)", .needs = DC_MET_RESIZED_CROP},
    {"flip", NULL, parse_flip, AT(flip), .code = DC_FLIP, .help = "mirror left and right",
     .needs = DC_MET_PIXELS},
    {"random-flip", NULL, parse_flip, AT(flip), .code = DC_RANDOM_FLIP, .help = "mirror half of the time",
     .needs = DC_MET_PIXELS},
    {"augment", "OPS", parse_augment, AT(augment),
     .help = "such as 'hue=-0.1:0.1 gray@0.2'; see decant-augment(7)", .needs = DC_MET_PIXELS},
    {"fill", "R,G,B", parse_rgb, AT(fill),
     .help = "what turning, shearing and shifting bring in (default black)", .needs = DC_MET_WARP},
    {"mask-fill", "N", cli_mask_fill, AT(mask_fill),
     .help = "the same for masks, and their padding (default 0)", .needs = DC_MET_MASK},
    {"dtype", "TYPE", parse_type, WHOLE, .choices = dc_pixel_type_names,
     .help = "u8, or f32 with the next four; one of", .needs = DC_MET_PIXELS},
    {"scale", "N", parse_scale, AT(scale), .help = "floats run from 0 to N, not to 1",
     .needs = DC_MET_PIXELS},
    {"mean", "M[,M...]", parse_per_channel, AT(mean), .help = "then subtract this", .needs = DC_MET_PIXELS},
    {"mean-file", "X.npy", cli_locator, AT(mean_file), .help = "or this picture", .needs = DC_MET_PIXELS},
    {"std", "S[,S...]", parse_per_channel, AT(std), .code = true, .help = "then divide by this",
     .needs = DC_MET_PIXELS},
    {"random-erase", "P", parse_chance, AT(erase_chance), .help = "blank a random box with this probability",
     .needs = DC_MET_PIXELS},
    {"erase-fill", "NAME", cli_choice, AT(erase_fill), .choices = dc_erase_fill_names,
     .help = "what it gets; the first is usual", .needs = DC_MET_ERASE},
    {"layout", "NAME", parse_layout, WHOLE, .choices = dc_layout_names,
     .help = "order of the axes; the first is usual", .needs = DC_MET_PIXELS},
    {"affine", NULL, cli_flag, AT(affine),
     .help = "add the map from the source's coordinates to the output's", .needs = DC_MET_PIXELS},
    {0},
};

const cli_option cli_decoding_options[] = {
    {"no-orient", NULL, cli_flag, AT(no_orient), .help = "leave pictures as stored, not turned upright",
     .needs = DC_MET_PIXELS},
    {"square-pixels", NULL, cli_flag, AT(square_pixels), .help = "correct the width of anamorphic video",
     .needs = DC_MET_VIDEO},
    {"deinterlace", NULL, cli_flag, AT(deinterlace), .help = "show interlaced frames as at their first field",
     .needs = DC_MET_VIDEO},
    {"color-matrix", "NAME", parse_tag, AT(matrix), .choices = dc_matrix_names,
     .help = "overrule a video's tag", .needs = DC_MET_VIDEO},
    {"color-range", "NAME", parse_tag, AT(range), .choices = dc_range_names, .help = "likewise",
     .needs = DC_MET_VIDEO},
    {"no-tonemap", NULL, cli_flag, AT(no_tonemap), .help = "leave HDR as it is coded, not mapped to SDR",
     .needs = DC_MET_PIXELS},
    {"srgb", NULL, cli_flag, AT(srgb), .help = "convert pictures to sRGB by their ICC profiles",
     .needs = DC_MET_PICTURE},
    {"fast", NULL, cli_flag, AT(fast), .help = "allow shortcuts that change pixels slightly",
     .needs = DC_MET_PIXELS},
    {0},
};
