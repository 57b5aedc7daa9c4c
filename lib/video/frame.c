#include "video/frame.h"

#include "ffmpeg/ffmpeg.h"
#include "video/planes.h"

#define ROW_PIXELS 64 /* swscale's fast paths write whole vectors */

dc_frame *dc_frame_keep(const dc_frame *frame)
{
    return dc_av.av_frame_clone(frame);
}

void dc_frame_free(dc_frame *frame)
{
    if (frame)
        dc_av.av_frame_free(&frame);
}

char dc_frame_type(const dc_frame *frame)
{
    static const char letters[] = {
        [AV_PICTURE_TYPE_I] = 'I', [AV_PICTURE_TYPE_P] = 'P',  [AV_PICTURE_TYPE_B] = 'B',
        [AV_PICTURE_TYPE_S] = 'S', [AV_PICTURE_TYPE_SI] = 'i', [AV_PICTURE_TYPE_SP] = 'p',
        [AV_PICTURE_TYPE_BI] = 'b'};
    return letters[(size_t)frame->pict_type < sizeof letters ? frame->pict_type : AV_PICTURE_TYPE_NONE];
}

static const dc_frame_rules *rules_of(const AVFrame *frame)
{
    static const dc_frame_rules none;
    return frame->opaque ? frame->opaque : &none;
}

static dc_box shown_part(const AVFrame *frame)
{
    const dc_frame_rules *rules = rules_of(frame);
    bool is_cropped = frame->width == rules->width && frame->height == rules->height;
    return is_cropped ? rules->crop : (dc_box){0, 0, frame->width, frame->height};
}

static bool is_limited(const AVFrame *frame, const AVPixFmtDescriptor *d, const dc_format *format)
{
    const dc_frame_rules *rules = rules_of(frame);
    bool is_gray = format->model == DC_GRAY;

    if (is_gray ? rules->keeps_gray || format->has_alpha : format->model != DC_YUV)
        return false;
    if (rules->range)
        return rules->range == DC_RANGE_LIMITED;
    if (is_gray)
        return frame->color_range == AVCOL_RANGE_MPEG;
    return frame->color_range != AVCOL_RANGE_JPEG && strncmp(d->name, "yuvj", 4) != 0;
}

static bool matrix_of(const AVFrame *frame, dc_matrix *matrix, dc_error *err)
{
    if (rules_of(frame)->matrix) {
        *matrix = (dc_matrix)(rules_of(frame)->matrix - 1);
        return true;
    }
    switch (frame->colorspace) {
    case AVCOL_SPC_BT709:
        *matrix = DC_BT709;
        return true;
    case AVCOL_SPC_BT2020_NCL:
        *matrix = DC_BT2020;
        return true;
    case AVCOL_SPC_FCC:
        *matrix = DC_FCC;
        return true;
    case AVCOL_SPC_SMPTE240M:
        *matrix = DC_SMPTE240;
        return true;
    case AVCOL_SPC_YCGCO:
        *matrix = DC_YCGCO;
        return true;
    case AVCOL_SPC_BT2020_CL:
    case AVCOL_SPC_SMPTE2085:
    case AVCOL_SPC_CHROMA_DERIVED_NCL:
    case AVCOL_SPC_CHROMA_DERIVED_CL:
    case AVCOL_SPC_ICTCP:
        return dc_fail(err, DC_UNSUPPORTED, "its colour matrix, %s, is not supported",
                       dc_av.av_color_space_name(frame->colorspace));
    default:
        *matrix = DC_BT601;
        return true;
    }
}

bool dc_frame_format(const dc_frame *frame, dc_format *format, dc_error *err)
{
    const AVPixFmtDescriptor *d = dc_av.av_pix_fmt_desc_get(frame->format);
    if (!d || DC_MIN(frame->width, frame->height) <= 0)
        return dc_fail(err, DC_DAMAGED, "a frame has no pixels");
    bool rgb = d->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL) || strncmp(d->name, "xyz", 3) == 0;
    int alpha = (d->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
    dc_model model = rgb ? DC_RGB : d->nb_components > 2 ? DC_YUV : DC_GRAY;

    *format = (dc_format){.width = shown_part(frame).width,
                          .height = shown_part(frame).height,
                          .model = model,
                          .channels = (model == DC_GRAY ? 1 : 3) + alpha,
                          .has_alpha = alpha,
                          .type = d->comp[0].depth > 8 ? DC_U16 : DC_U8,
                          .bits = d->comp[0].depth};
    dc_format_set_light(format, frame->color_trc, frame->color_primaries);
    format->limited_range = is_limited(frame, d, format);
    if (format->model != DC_YUV)
        return true;
    format->chroma_shift_x = d->log2_chroma_w;
    format->chroma_shift_y = d->log2_chroma_h;
    return matrix_of(frame, &format->matrix, err);
}

/* Whole samples of one size, evenly spaced. YUV must be in planes, and fit the fixed-point engine. */
static bool is_plain(const AVPixFmtDescriptor *d, const dc_format *format)
{
    int size = (int)dc_dtype_size(format->type);
    bool yuv = format->model == DC_YUV || format->limited_range;
    uint64_t allowed = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_ALPHA;
    int step = yuv ? size : d->comp[0].step;

    if (d->flags & ~allowed || !dc_in_range(format->bits, 8, yuv ? 14 : 16))
        return false;
    if (yuv ? format->has_alpha : strncmp(d->name, "xyz", 3) == 0)
        return false;
    for (int c = 0; c < format->channels; c++) {
        const AVComponentDescriptor *part = &d->comp[c];
        bool is_whole = part->depth == format->bits && !part->shift;
        if (!is_whole || part->step != step || (part->offset | step) % size)
            return false;
    }
    return step <= 4 * size;
}

/* For every frame, since a kept context has the matrix and range of the one before. */
static bool set_colours(struct SwsContext *scaler, const dc_format *format)
{
    static const int tables[] = {
        [DC_BT601] = SWS_CS_ITU601, [DC_BT709] = SWS_CS_ITU709,       [DC_BT2020] = SWS_CS_BT2020,
        [DC_FCC] = SWS_CS_FCC,      [DC_SMPTE240] = SWS_CS_SMPTE240M, [DC_YCGCO] = -1};

    if (tables[format->matrix] < 0)
        return false;
    const int *table = dc_sws.sws_getCoefficients(tables[format->matrix]);
    if (format->model != DC_YUV)
        return true;
    return dc_sws.sws_setColorspaceDetails(scaler, table, !format->limited_range, table, 1, 0, 1 << 16,
                                           1 << 16) >= 0;
}

/* From gray to gray, swscale only copies: it chose to before it was told the range. */
static void stretch_gray(uint16_t *samples, size_t stride, int width, int height)
{
    const int black = 16 << 8, span = 219 << 8;

    for (uint16_t *row = samples; height-- > 0; row += stride)
        for (int x = 0; x < width; x++)
            row[x] = (uint16_t)(((unsigned)DC_CLAMP(row[x] - black, 0, span) * UINT16_MAX + span / 2) / span);
}

/* Whether its rows of chroma belong to the two fields in turn. */
static bool has_field_chroma(const AVFrame *frame, const dc_format *format)
{
    return format->chroma_shift_y == 1 && dc_av_field_order(frame) && frame->height >= 4;
}

/* Each field as a picture of its own, if there are two. */
static bool scale_fields(struct SwsContext *scaler, const AVFrame *frame, int fields, uint8_t *out,
                         int stride)
{
    for (ptrdiff_t field = 0; field < fields; field++) {
        const uint8_t *planes[4];
        int strides[4], height = frame->height / fields;
        for (int i = 0; i < 4; i++) {
            planes[i] = frame->data[i] ? frame->data[i] + field * frame->linesize[i] : NULL;
            strides[i] = fields * frame->linesize[i];
        }
        if (dc_sws.sws_scale(scaler, planes, strides, 0, height, (uint8_t *[4]){out + field * stride},
                             (int[4]){fields * stride}) != height)
            return false;
    }
    return true;
}

static bool unpack(const AVFrame *frame, dc_unpacker *unpacker, dc_picture *picture, dc_error *err)
{
    static const enum AVPixelFormat targets[4][2] = {{AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16},
                                                     {AV_PIX_FMT_YA8, AV_PIX_FMT_YA16},
                                                     {AV_PIX_FMT_RGB24, AV_PIX_FMT_RGB48},
                                                     {AV_PIX_FMT_RGBA, AV_PIX_FMT_RGBA64}};
    dc_format *format = &picture->format;
    enum AVPixelFormat target = targets[format->channels - 1][format->type == DC_U16];
    int fields = has_field_chroma(frame, format) && frame->height % 2 == 0 ? 2 : 1,
        height = frame->height / fields;
    size_t stride = dc_round_up((size_t)frame->width + 1, ROW_PIXELS) * (size_t)format->channels *
                    dc_dtype_size(format->type);
    uint8_t *pixels = dc_buffer_scratch(&unpacker->pixels, dc_add(dc_mul(stride, (size_t)frame->height), 64));

    if (!pixels)
        return dc_fail_memory(err);
    if (!dc_sws_load(err))
        return false;
    pixels += -(uintptr_t)pixels % 64;
    unpacker->scaler = dc_sws.sws_getCachedContext(
        unpacker->scaler, frame->width, height, frame->format, frame->width, height, target,
        (format->type == DC_U16 ? DC_SWS_DEEP_FILTER : SWS_BILINEAR) | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT,
        NULL, NULL, NULL);
    if (!unpacker->scaler || !set_colours(unpacker->scaler, format))
        return dc_fail(err, DC_UNSUPPORTED, "its pixel format, %s, is not supported",
                       dc_av.av_pix_fmt_desc_get(frame->format)->name);
    if (!scale_fields(unpacker->scaler, frame, fields, pixels, (int)stride))
        return dc_fail(err, DC_UNSUPPORTED, "its pixels cannot be converted");
    if (target == AV_PIX_FMT_GRAY16 && format->limited_range)
        stretch_gray((void *)pixels, stride / sizeof(uint16_t), frame->width, frame->height);
    *format = (dc_format){.width = frame->width,
                          .height = frame->height,
                          .model = format->model == DC_GRAY ? DC_GRAY : DC_RGB,
                          .channels = format->channels,
                          .has_alpha = format->has_alpha,
                          .type = format->type,
                          .bits = format->type == DC_U16 ? 16 : 8,
                          .transfer = format->transfer,
                          .primaries = format->primaries};
    dc_picture_interleave(picture, pixels, stride);
    return true;
}

static void point_at_planes(const AVFrame *frame, const AVPixFmtDescriptor *d, dc_picture *picture)
{
    picture->format.width = frame->width;
    picture->format.height = frame->height;
    picture->format.step = d->comp[0].step / (int)dc_dtype_size(picture->format.type);
    for (int c = 0; c < picture->format.channels; c++) {
        picture->data[c] = frame->data[d->comp[c].plane] + d->comp[c].offset;
        picture->stride[c] = frame->linesize[d->comp[c].plane];
    }
}

/* From the whole frame to what is shown of it. False if memory ran out. */
static bool apply_rules(const AVFrame *frame, dc_unpacker *unpacker, dc_picture *picture)
{
    const dc_format *format = &picture->format;
    dc_field_order order = rules_of(frame)->deinterlaces ? dc_av_field_order(frame) : DC_PROGRESSIVE;
    dc_box box = shown_part(frame);
    bool by_field = !order && has_field_chroma(frame, format);

    if (order && !dc_keep_field(picture, order == DC_BOTTOM_FIRST, &unpacker->progressive))
        return false;
    bool needs_rows = by_field || box.y % (1 << format->chroma_shift_y);
    if (needs_rows && !dc_expand_chroma_rows(picture, by_field, &unpacker->chroma_rows))
        return false;
    if (box.x % (1 << format->chroma_shift_x) &&
        !dc_expand_chroma_columns(picture, &unpacker->chroma_columns))
        return false;
    dc_crop_picture(picture, box);
    return true;
}

bool dc_frame_picture(const dc_frame *frame, bool needs_alpha, dc_unpacker *unpacker, dc_picture *picture,
                      dc_error *err)
{
    const AVPixFmtDescriptor *d = dc_av.av_pix_fmt_desc_get(frame->format);
    dc_format *format = &picture->format;

    *picture = (dc_picture){0};
    if (!dc_frame_format(frame, format, err))
        return false;
    if (needs_alpha && rules_of(frame)->lacks_alpha)
        return dc_fail(err, DC_UNSUPPORTED, "its alpha needs an FFmpeg that has libvpx");
    if (format->model == DC_YUV && !needs_alpha) {
        format->has_alpha = false;
        format->channels = 3;
    }
    if (is_plain(d, format))
        point_at_planes(frame, d, picture);
    else if (!unpack(frame, unpacker, picture, err))
        return false;
    return apply_rules(frame, unpacker, picture) || dc_fail_memory(err);
}

void dc_unpacker_free(dc_unpacker *unpacker)
{
    if (unpacker->scaler)
        dc_sws.sws_freeContext(unpacker->scaler);
    dc_buffer_free(&unpacker->pixels);
    dc_buffer_free(&unpacker->chroma_rows);
    dc_buffer_free(&unpacker->chroma_columns);
    dc_buffer_free(&unpacker->progressive);
}
