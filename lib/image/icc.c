#include "image/icc.h"

#include <lcms2.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"
#include "pixel/convert.h"

#define FUNCTIONS(X)                                                                                         \
    X(cmsCloseProfile)                                                                                       \
    X(cmsCreateGrayProfile)                                                                                  \
    X(cmsCreateTransform)                                                                                    \
    X(cmsCreate_sRGBProfile)                                                                                 \
    X(cmsD50_xyY)                                                                                            \
    X(cmsDeleteTransform)                                                                                    \
    X(cmsDoTransform)                                                                                        \
    X(cmsGetColorSpace)                                                                                      \
    X(cmsOpenProfileFromMem)                                                                                 \
    X(cmsReadTag)

static struct {
    FUNCTIONS(DC_LIBRARY_POINTER)
} cms;

static const char *const names[] = {FUNCTIONS(DC_LIBRARY_NAME) NULL};
static dc_library library = {"liblcms2.so.2", names, &cms, NULL, false};

#define KEPT_PROFILES 8
/* The profiles that go by the name of sRGB differ by a level. A plain gamma of 2.2 is nine levels away. */
#define SRGB_TOLERANCE 2
#define GRID 6 /* steps of each primary, in the test for sRGB */

typedef struct {
    dc_buffer bytes;
    cmsHPROFILE handle;
    cmsColorSpaceSignature space;
    dc_icc_verdict verdict;
    cmsHTRANSFORM transform;
    cmsUInt32Number layout; /* of the pixels that the transform takes */
} profile;

struct dc_icc {
    cmsHPROFILE srgb, srgb_gray;
    profile kept[KEPT_PROFILES], *chosen;
    size_t met;
    dc_format result; /* as planned; its step is also that of the pixels before they are transformed */
    dc_converter *converter;
    dc_buffer pixels;
};

static void forget_transform(profile *p)
{
    if (p->transform)
        cms.cmsDeleteTransform(p->transform);
    p->transform = NULL;
}

static void forget(profile *p)
{
    forget_transform(p);
    if (p->handle)
        cms.cmsCloseProfile(p->handle);
    dc_buffer_free(&p->bytes);
    *p = (profile){0};
}

void dc_icc_free(dc_icc *icc)
{
    if (!icc)
        return;
    for (size_t i = 0; i < KEPT_PROFILES; i++)
        forget(&icc->kept[i]);
    if (icc->srgb)
        cms.cmsCloseProfile(icc->srgb);
    if (icc->srgb_gray)
        cms.cmsCloseProfile(icc->srgb_gray);
    dc_converter_free(icc->converter);
    dc_buffer_free(&icc->pixels);
    free(icc);
}

static dc_icc *new_icc(dc_error *err)
{
    dc_icc *icc = dc_library_load(&library, err) ? dc_alloc(sizeof *icc, err) : NULL;

    if (!icc)
        return NULL;
    icc->converter = dc_converter_new();
    icc->srgb = cms.cmsCreate_sRGBProfile();
    if (icc->srgb)
        icc->srgb_gray =
            cms.cmsCreateGrayProfile(cms.cmsD50_xyY(), cms.cmsReadTag(icc->srgb, cmsSigGreenTRCTag));
    if (icc->converter && icc->srgb_gray)
        return icc;
    dc_icc_free(icc);
    dc_error_memory(err);
    return NULL;
}

/* Every level of gray, then a grid of colours, as RGBX. Gray and CMYK read what they need of that. */
static dc_icc_verdict judge(const dc_icc *icc, const profile *p)
{
    uint8_t given[256 + GRID * GRID * GRID][4], made[DC_COUNT(given)][4];
    bool is_gray = p->space == cmsSigGrayData, is_cmyk = p->space == cmsSigCmykData;
    cmsUInt32Number layout = is_gray ? TYPE_GRAY_8 | EXTRA_SH(3) : is_cmyk ? TYPE_CMYK_8 : TYPE_RGBA_8;
    cmsHTRANSFORM transform = cms.cmsCreateTransform(p->handle, layout, icc->srgb, TYPE_RGBA_8,
                                                     INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    size_t count = is_gray ? 256 : DC_COUNT(given);
    int worst = 0;

    if (!transform)
        return DC_ICC_BROKEN;
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0, digits = i; c < 4; c++, digits /= GRID)
            given[i][c] = (uint8_t)(i < 256 ? i : digits % GRID * 255 / (GRID - 1));
    cms.cmsDoTransform(transform, given, made, (cmsUInt32Number)count);
    cms.cmsDeleteTransform(transform);
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < 3; c++)
            worst = DC_MAX(worst, abs(made[i][c] - given[i][c]));
    return is_cmyk || worst > SRGB_TOLERANCE ? DC_ICC_OTHER : DC_ICC_SRGB;
}

static profile *find(dc_icc *icc, const dc_buffer *bytes)
{
    for (profile *p = icc->kept; p < icc->kept + KEPT_PROFILES; p++)
        if (p->bytes.size == bytes->size && memcmp(p->bytes.data, bytes->data, bytes->size) == 0)
            return p;
    return NULL;
}

bool dc_icc_choose(dc_icc **state, const dc_buffer *bytes, dc_icc_verdict *verdict, dc_error *err)
{
    *verdict = DC_ICC_BROKEN;
    if (bytes->size < sizeof(cmsICCHeader) || bytes->size > UINT32_MAX)
        return true;
    if (!*state && !(*state = new_icc(err)))
        return false;
    dc_icc *icc = *state;
    profile *p = find(icc, bytes);
    if (!p) {
        p = &icc->kept[icc->met++ % KEPT_PROFILES];
        forget(p);
        dc_buffer_append(&p->bytes, bytes->data, bytes->size);
        if (!dc_buffer_check(&p->bytes, err))
            return false;
        p->handle = cms.cmsOpenProfileFromMem(bytes->data, (cmsUInt32Number)bytes->size);
        p->space = p->handle ? cms.cmsGetColorSpace(p->handle) : 0;
        p->verdict = p->handle ? judge(icc, p) : DC_ICC_BROKEN;
    }
    icc->chosen = p;
    *verdict = p->verdict;
    return true;
}

static cmsUInt32Number layout_of(int space, int colours, const dc_format *format)
{
    return (cmsUInt32Number)(COLORSPACE_SH(space) | CHANNELS_SH(colours) | EXTRA_SH(format->step - colours) |
                             FLOAT_SH(format->type == DC_F32) | BYTES_SH((int)dc_dtype_size(format->type)));
}

/* It works in place, and passes over alpha. Little CMS's shortcuts are good enough only for 8 bits. */
static bool make_transform(const dc_icc *icc, profile *p, bool inverted_inks)
{
    const dc_format *format = &icc->result;
    bool is_gray = p->space == cmsSigGrayData;
    cmsUInt32Number to = is_gray ? layout_of(PT_GRAY, 1, format) : layout_of(PT_RGB, 3, format), from = to;

    if (p->space == cmsSigCmykData)
        from = layout_of(PT_CMYK, 4, format) | FLAVOR_SH((unsigned)inverted_inks);
    if (p->transform && p->layout == from)
        return true;
    forget_transform(p);
    p->layout = from;
    p->transform = cms.cmsCreateTransform(p->handle, from, is_gray ? icc->srgb_gray : icc->srgb, to,
                                          INTENT_PERCEPTUAL, format->type == DC_U8 ? 0 : cmsFLAGS_NOOPTIMIZE);
    return p->transform != NULL;
}

/* Gray may have a profile of RGB, and then goes through it as three equal channels. */
bool dc_icc_plan(dc_icc *icc, bool inverted_inks, dc_format *format, dc_error *err)
{
    profile *p = icc->chosen;
    bool is_gray = format->model == DC_GRAY, has_inks = format->model == DC_OPAQUE_VALUES;
    cmsColorSpaceSignature space = has_inks ? cmsSigCmykData : cmsSigRgbData;

    if (is_gray && p->space == cmsSigGrayData)
        space = cmsSigGrayData;
    if (p->space != space)
        return dc_fail(err, DC_DAMAGED, "its ICC profile is not for %s, so --srgb cannot convert it",
                       has_inks  ? "CMYK"
                       : is_gray ? "gray"
                                 : "RGB");
    icc->result =
        dc_plain_format(format->width, format->height, (is_gray ? 1 : 3) + format->has_alpha, format->type);
    icc->result.orientation = format->orientation;
    if (space != cmsSigGrayData)
        icc->result.step = has_inks ? 4 : 3 + format->has_alpha;
    if (!make_transform(icc, p, inverted_inks))
        return dc_fail(err, DC_DAMAGED, "its ICC profile is broken, so --srgb cannot convert it");
    *format = icc->result;
    return true;
}

bool dc_icc_convert(dc_icc *icc, dc_box part, dc_picture *picture, dc_error *err)
{
    const dc_format *result = &icc->result;
    int shrink = picture->format.shrink;
    dc_size whole = {((result->width - 1) >> shrink) + 1, ((result->height - 1) >> shrink) + 1};
    dc_geometry geometry = {.resized = whole,
                            .padded = whole,
                            .crop = part,
                            .output = {part.width, part.height},
                            .channels = result->step};
    size_t size = dc_dtype_size(result->type), stride = (size_t)part.width * (size_t)result->step * size;
    uint8_t *pixels = dc_buffer_scratch(&icc->pixels, dc_mul(stride, (size_t)part.height));

    if (!pixels)
        return dc_fail_memory(err);
    picture->format.width = whole.width;
    picture->format.height = whole.height;
    picture->format.orientation = picture->format.shrink = 0;
    if (!dc_convert(icc->converter, &(dc_pixel_options){.color = DC_COLOR_KEEP, .type = result->type},
                    &geometry, picture, (dc_target){pixels, 0}, err))
        return false;
    for (uint8_t *row = pixels; row < pixels + icc->pixels.size; row += stride)
        cms.cmsDoTransform(icc->chosen->transform, row, row, (cmsUInt32Number)part.width);
    *picture = (dc_picture){*result, .x = part.x, .y = part.y};
    picture->format.shrink = shrink;
    dc_picture_pick(picture, pixels, stride);
    return true;
}
