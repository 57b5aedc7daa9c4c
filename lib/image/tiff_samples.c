#include "image/tiff_samples.h"

#include <math.h>
#include <string.h>
#include <tiff.h>

#include "base/bytes.h"

static bool is_float(const dc_tiff_kind *kind)
{
    return kind->sample_format == SAMPLEFORMAT_IEEEFP;
}

bool dc_tiff_is_unsigned(const dc_tiff_kind *kind)
{
    return kind->sample_format == SAMPLEFORMAT_UINT || kind->sample_format == SAMPLEFORMAT_VOID;
}

/* Other numbers have no level for white, and keep their values. */
static bool has_levels(const dc_tiff_kind *kind)
{
    return dc_tiff_is_unsigned(kind) && kind->bits <= 16;
}

static bool is_lab(const dc_tiff_kind *kind)
{
    return kind->photometric == PHOTOMETRIC_CIELAB || kind->photometric == PHOTOMETRIC_ICCLAB;
}

/* 0 if they are not plain. */
static int count_colours(const dc_tiff_kind *kind)
{
    if (kind->photometric <= PHOTOMETRIC_RGB)
        return kind->photometric == PHOTOMETRIC_RGB ? 3 : 1;
    if (!has_levels(kind) || kind->bits % 8)
        return 0;
    return kind->is_cmyk ? 4 : is_lab(kind) ? 3 : 0;
}

bool dc_tiff_is_plain(const dc_tiff_kind *kind)
{
    int colours = count_colours(kind), bits = kind->bits;

    if (!colours || kind->samples < colours)
        return false;
    if (is_float(kind))
        return bits == 16 || bits == 24 || bits == 32 || bits == 64;
    if (kind->sample_format == SAMPLEFORMAT_INT || dc_tiff_is_unsigned(kind))
        return bits == 64 || bits == DC_CLAMP(bits, 1, 32);
    return false;
}

dc_format dc_tiff_read_format(const dc_tiff_kind *kind, dc_image_use use)
{
    int colours = count_colours(kind);
    /* A fourth sample after RGB is alpha by custom. */
    bool is_customary = use != DC_FOR_STORED && kind->photometric == PHOTOMETRIC_RGB && kind->samples == 4;
    bool alpha = kind->samples > colours && (kind->alpha || is_customary);
    dc_dtype type = !has_levels(kind) ? DC_F32 : kind->bits > 8 ? DC_U16 : DC_U8;
    dc_format format = dc_plain_format(0, 0, colours + alpha, type);
    /* Extra samples may be an editor's masks, but several after a gray one are a sensor's bands. */
    bool needs_all = use == DC_FOR_STORED ? !is_lab(kind) : colours == 1 && kind->samples > 2;

    format.has_alpha = alpha;
    format.bits = type == DC_U16 ? kind->bits : format.bits;
    if (kind->is_cmyk && use == DC_FOR_PROFILE) {
        dc_format_make_opaque(&format);
    } else if (needs_all && (kind->is_cmyk || kind->samples > format.channels)) {
        dc_format_make_opaque(&format);
        format.channels = kind->samples;
    }
    format.step = format.channels > 4 && format.model == DC_OPAQUE_VALUES ? 1 : format.channels;
    return format;
}

int dc_tiff_final_channels(const dc_tiff_kind *kind, const dc_format *read)
{
    return read->channels - (kind->is_cmyk && read->model == DC_RGB);
}

/* Samples of whole bytes are in the machine's order. Others are packed, from each byte's top bit. */
static uint64_t load_bits(const uint8_t *row, size_t index, unsigned bits)
{
    size_t start = index * bits, span = start % 8 + bits;

    if (bits % 8 == 0)
        return dc_load_le(row + start / 8, (int)bits / 8);
    return dc_load_be(row + start / 8, (int)(span + 7) / 8) >> -span % 8 & ((UINT64_C(1) << bits) - 1);
}

/* Adobe's: a sign, 7 bits of exponent and 16 of fraction. */
static double float24(uint64_t stored)
{
    int exponent = (int)(stored >> 16 & 0x7f), fraction = (int)(stored & 0xffff);
    double size = exponent ? ldexp(fraction + 0x10000, exponent - 79) : ldexp(fraction, -78);

    if (exponent == 0x7f)
        size = fraction ? NAN : INFINITY;
    return stored >> 23 ? -size : size;
}

static double value_of(const dc_tiff_kind *kind, uint64_t stored)
{
    uint64_t sign = UINT64_C(1) << (kind->bits - 1);

    if (is_float(kind))
        return kind->bits == 24 ? float24(stored)
                                : dc_dtype_value(kind->bits == 16   ? DC_F16
                                                 : kind->bits == 32 ? DC_F32
                                                                    : DC_F64,
                                                 &stored, 0);
    if (kind->sample_format == SAMPLEFORMAT_INT)
        return (double)(int64_t)((stored ^ sign) - sign);
    return (double)(kind->bits < 8 ? stored * 255 / (2 * sign - 1) : stored);
}

static inline void copy_samples(const uint8_t *row, dc_sample_run run, size_t size, uint8_t *out)
{
    for (size_t i = 0; i < run.count; i++)
        memcpy(out + i * run.out_step * size, row + (run.first + i * run.in_step) * size, size);
}

/* Bilevel scans are large and common. */
static void unpack_bilevel(const uint8_t *row, dc_sample_run run, uint8_t *out)
{
    for (size_t i = 0, at = run.first; i < run.count; i++, at += run.in_step)
        out[i * run.out_step] = row[at / 8] << at % 8 & 0x80 ? 255 : 0;
}

void dc_tiff_unpack(const dc_tiff_kind *kind, const uint8_t *row, dc_sample_run run, dc_dtype type, void *out)
{
    size_t size = dc_dtype_size(type);
    bool is_as_stored = kind->bits == 8 * size && is_float(kind) == (type == DC_F32);

    if (is_as_stored && run.in_step * run.out_step == 1)
        memcpy(out, row + run.first * size, run.count * size);
    else if (is_as_stored && size == 1)
        copy_samples(row, run, 1, out);
    else if (is_as_stored && size == 2)
        copy_samples(row, run, 2, out);
    else if (type == DC_U8 && kind->bits == 1)
        unpack_bilevel(row, run, out);
    else
        for (size_t i = 0; i < run.count; i++)
            dc_set_sample(type, out, i * run.out_step,
                          value_of(kind, load_bits(row, run.first + i * run.in_step, kind->bits)));
}

static double encode_srgb(double light)
{
    light = DC_CLAMP(light, 0, 1);
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

/* Lab's white becomes sRGB's. The matrix is from XYZ, each as a share of D50's, by Bradford's adaptation. */
static void lab_to_srgb(const dc_tiff_kind *kind, double top, double pixel[3])
{
    static const double matrix[3][3] = {
        {3.021727, -1.616867, -0.404860}, {-0.943768, 1.916141, 0.027627}, {0.069386, -0.228991, 1.159605}};
    double unit = (top + 1) / 256, middle = (top + 1) / 2, ab[2], xyz[3];
    bool is_icc = kind->photometric == PHOTOMETRIC_ICCLAB;
    double y = (100 * pixel[0] / (is_icc ? 255 * unit : top) + 16) / 116;

    for (int c = 0; c < 2; c++) /* ICC's have an offset, and the CIE's a sign */
        ab[c] = ((is_icc ? pixel[c + 1] : (unsigned)pixel[c + 1] ^ (unsigned)middle) - middle) / unit;
    double roots[] = {y + ab[0] / 500, y, y - ab[1] / 200};
    for (int c = 0; c < 3; c++)
        xyz[c] = roots[c] > 6.0 / 29 ? roots[c] * roots[c] * roots[c] : (roots[c] - 4.0 / 29) * 108 / 841;
    for (int c = 0; c < 3; c++)
        pixel[c] =
            0.5 + top * encode_srgb(matrix[c][0] * xyz[0] + matrix[c][1] * xyz[1] + matrix[c][2] * xyz[2]);
}

static void from_lab(const dc_tiff_kind *kind, const dc_format *format, void *samples, size_t count)
{
    for (size_t at = 0; count--; at += (size_t)format->step) {
        double pixel[3];
        for (size_t c = 0; c < 3; c++)
            pixel[c] = dc_dtype_value(format->type, samples, at + c);
        lab_to_srgb(kind, (1 << format->bits) - 1, pixel);
        for (size_t c = 0; c < 3; c++)
            dc_set_sample(format->type, samples, at + c, pixel[c]);
    }
}

static inline unsigned level_at(dc_dtype type, const void *samples, size_t index)
{
    return type == DC_U8 ? ((const uint8_t *)samples)[index] : ((const uint16_t *)samples)[index];
}

/* Each pixel loses a channel, so they close up. */
static inline void from_inks(dc_dtype type, bool alpha, void *samples, size_t count)
{
    unsigned top = type == DC_U8 ? UINT8_MAX : UINT16_MAX;

    for (size_t in = 0, out = 0; count--; in += 4U + alpha) {
        unsigned light = top - level_at(type, samples, in + 3);
        for (size_t c = 0; c < 3U + alpha; c++) {
            unsigned level = c < 3 ? (top - level_at(type, samples, in + c)) * light / top
                                   : level_at(type, samples, in + 4);
            dc_set_sample(type, samples, out++, level);
        }
    }
}

static void invert(const dc_format *format, void *samples, size_t count)
{
    size_t step = (size_t)format->step;
    double top = format->type == DC_F32 ? 1 : (1 << format->bits) - 1;

    for (size_t at = 0; at < count * step; at += step) {
        if (format->type == DC_U8)
            ((uint8_t *)samples)[at] ^= UINT8_MAX;
        else
            dc_set_sample(format->type, samples, at, top - dc_dtype_value(format->type, samples, at));
    }
}

void dc_tiff_finish(const dc_tiff_kind *kind, dc_picture *picture)
{
    dc_format *format = &picture->format;
    size_t count = (size_t)format->width * (size_t)format->height;
    void *samples = (void *)picture->data[0];
    bool has_white = has_levels(kind) || is_float(kind);

    if (format->model == DC_OPAQUE_VALUES || !has_white)
        return;
    if (format->has_alpha && kind->alpha == DC_PREMULTIPLIED_ALPHA)
        dc_unpremultiply(picture);
    if (kind->photometric == PHOTOMETRIC_MINISWHITE) {
        invert(format, samples, count);
    } else if (is_lab(kind)) {
        from_lab(kind, format, samples, count);
    } else if (kind->is_cmyk) {
        from_inks(format->type, format->has_alpha, samples, count);
        format->channels--;
        dc_picture_interleave(picture, samples,
                              (size_t)format->width * (size_t)format->channels * dc_dtype_size(format->type));
    }
}
