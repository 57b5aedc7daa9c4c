/* The pipeline's last step: an engine's rows turned upright, padded, normalised and laid out. */
#include <string.h>

#include "pixel/plan.h"

#define TILE_ROWS 16 /* what the kernel transposes */
#define TILE_COLUMNS 32
#define LINE_BYTES 64 /* of the cache */

static bool is_planar(const dc_plan *plan)
{
    return plan->options.layout != DC_HWC;
}

static size_t sample_size(const dc_store *s)
{
    return s->floats ? sizeof(float) : 1;
}

/* A picture is turned in strips as wide as a cache line, so that none is fetched twice. */
static size_t strip_columns(const dc_store *s)
{
    return LINE_BYTES / sample_size(s);
}

static void *constant_row(dc_plan *plan, float level)
{
    const dc_store *s = &plan->store;
    int width = plan->geometry.output.width;
    void *row = dc_plan_row(plan, (size_t)width, sample_size(s));

    if (!row)
        return NULL;
    if (!s->floats)
        return memset(row, (int)level, (size_t)width);
    for (int i = 0; i < width; i++)
        ((float *)row)[i] = level * s->top / 255;
    return row;
}

static void prepare_background(dc_plan *plan)
{
    const uint8_t *rgb = plan->options.background;
    int channels = plan->geometry.channels;

    if (plan->options.is_mask) { /* its values are not scaled */
        float *row = plan->store.background[0] = constant_row(plan, (float)plan->options.mask_fill);
        for (int i = 0; row && plan->store.floats && i < plan->geometry.output.width; i++)
            row[i] = (float)plan->options.mask_fill;
        return;
    }
    for (int c = 0; c < channels; c++) {
        float level = channels <= 2 ? (float)(int)(dc_luma(rgb[0], rgb[1], rgb[2]) + 0.5F)
                                    : (float)rgb[plan->options.color == DC_COLOR_BGR ? 2 - c : c % 3];
        bool alpha = channels % 2 == 0 && c == channels - 1;
        plan->store.background[c] = constant_row(plan, plan->format.model == DC_OPAQUE_VALUES ? 0
                                                       : alpha                                ? 255
                                                                                              : level);
    }
}

static float value_for(const dc_per_channel *values, int c, float otherwise)
{
    return values->count ? values->values[c % values->count] : otherwise;
}

/* A mean and a gain for each element of an output row, in the layout's order. */
static void prepare_values(dc_plan *plan, size_t elements)
{
    const dc_pixel_options *o = &plan->options;
    dc_store *s = &plan->store;
    size_t width = (size_t)plan->geometry.output.width, channels = (size_t)plan->geometry.channels;

    s->divisor = s->top / (o->scale != 0 ? o->scale : 1);
    s->mean = dc_plan_row(plan, elements, sizeof(float));
    s->gain = dc_plan_row(plan, elements, sizeof(float));
    s->values = dc_plan_row(plan, elements, sizeof(float));
    for (size_t c = 0; !plan->failed && c < channels; c++) {
        float mean = value_for(&o->mean, (int)c, 0), gain = 1 / value_for(&o->std, (int)c, 1);
        for (size_t x = 0; x < width; x++) {
            size_t at = is_planar(plan) ? c * width + x : x * channels + c;
            s->mean[at] = mean;
            s->gain[at] = gain;
        }
    }
}

void dc_store_prepare(dc_plan *plan)
{
    const dc_geometry *g = &plan->geometry;
    dc_store *s = &plan->store;
    size_t elements = (size_t)g->output.width * (size_t)g->channels, channels = (size_t)plan->channels;

    s->pixels = dc_plan_row(plan, elements, sample_size(s));
    if (plan->order[g->channels - 1] == DC_OPAQUE)
        s->opaque = constant_row(plan, 255);
    if (plan->content.width < g->output.width || plan->content.height < g->output.height)
        prepare_background(plan);
    if (dc_dtype_class(plan->options.type) == 'f')
        prepare_values(plan, elements);
    if (plan->format.orientation & DC_TRANSPOSE && plan->content.width) {
        size_t rows = dc_round_up((size_t)plan->rows.count, TILE_ROWS);
        /* Odd numbers of cache lines, so that a tile's rows do not all fall in one set. */
        s->unturned_stride =
            dc_round_up((size_t)plan->columns.count * sample_size(s), LINE_BYTES) | LINE_BYTES;
        s->turned_stride = dc_round_up((rows + DC_ROW_SLACK) * sample_size(s), LINE_BYTES) | LINE_BYTES;
        s->unturned = dc_plan_row(plan, channels * rows * s->unturned_stride, 1);
        s->turned = dc_plan_row(plan, channels * strip_columns(s) * s->turned_stride, 1);
    }
}

static void store_integers(const dc_plan *plan, void *out, const void *in, int n)
{
    bool bytes = plan->options.type == DC_U8;
    float most = bytes ? 255 : 65535, factor = most / plan->store.top;

    if (!plan->store.floats && bytes) {
        memcpy(out, in, (size_t)n);
    } else if (!plan->store.floats) {
        for (int i = 0; i < n; i++)
            ((uint16_t *)out)[i] = (uint16_t)(((const uint8_t *)in)[i] * 257);
    } else if (bytes) {
        plan->kernels->to_u8(out, in, factor, n);
    } else {
        for (int i = 0; i < n; i++)
            ((uint16_t *)out)[i] =
                (uint16_t)(DC_MIN(DC_MAX(((const float *)in)[i] * factor, 0), most) + 0.5F);
    }
}

static uint8_t *target_at(const dc_plan *plan, int c, int x, int y)
{
    size_t pixel = (size_t)y * (size_t)plan->geometry.output.width + (size_t)x;
    size_t size = dc_dtype_size(plan->options.type) * (size_t)(is_planar(plan) ? 1 : plan->geometry.channels);
    return (uint8_t *)plan->target.data + (size_t)c * plan->target.channel_bytes + pixel * size;
}

/* `count` pixels from x, y: channel c of a planar layout, or whole pixels with c == 0. */
static void store_line(const dc_plan *plan, int c, int x, int y, const void *in, int count)
{
    const dc_store *s = &plan->store;
    dc_dtype type = plan->options.type;
    ptrdiff_t width = plan->geometry.output.width, each = is_planar(plan) ? 1 : plan->geometry.channels;
    void *out = target_at(plan, c, x, y);
    int n = count * (int)each;

    if (dc_dtype_class(type) != 'f') {
        store_integers(plan, out, in, n);
        return;
    }
    const float *mean = s->mean + (c * width + x) * each, *gain = s->gain + (c * width + x) * each;
    float *values = type == DC_F32 ? out : s->values;
    if (plan->options.mean_picture)
        mean = plan->options.mean_picture +
               (((ptrdiff_t)c * plan->geometry.output.height + y) * width + x) * each;
    if (s->floats)
        plan->kernels->normalise(values, in, s->divisor, mean, gain, n);
    else
        plan->kernels->normalise_u8(values, in, s->divisor, mean, gain, n);
    if (type != DC_F32)
        (type == DC_F16 ? plan->kernels->to_f16 : plan->kernels->to_bf16)(out, values, n);
}

/* `count` pixels from x, y, from a row for each of the output's channels. */
static void store_span(const dc_plan *plan, int x, int y, void *const rows[4], int count)
{
    const dc_store *s = &plan->store;
    int channels = plan->geometry.channels;

    if (is_planar(plan) || channels == 1) {
        for (int c = 0; c < channels; c++)
            store_line(plan, c, x, y, rows[c], count);
    } else if (s->floats && plan->options.type == DC_U8) { /* bytes are quicker to interleave */
        const uint8_t *bytes[4] = {0};
        for (int c = 0; c < channels; c++) {
            uint8_t *row = (uint8_t *)s->pixels + (size_t)c * (size_t)count;
            store_integers(plan, row, rows[c], count);
            bytes[c] = row;
        }
        plan->kernels->interleave(target_at(plan, 0, x, y), bytes, channels, count);
    } else if (s->floats) {
        for (int c = 0; c < channels; c++)
            for (int i = 0; i < count; i++)
                ((float *)s->pixels)[i * channels + c] = ((const float *)rows[c])[i];
        store_line(plan, 0, x, y, s->pixels, count);
    } else {
        bool direct = plan->options.type == DC_U8;
        plan->kernels->interleave(direct ? target_at(plan, 0, x, y) : s->pixels,
                                  (const uint8_t *[]){rows[0], rows[1], rows[2], rows[3]}, channels, count);
        if (!direct)
            store_line(plan, 0, x, y, s->pixels, count);
    }
}

void dc_store_padding(dc_plan *plan)
{
    const dc_box *content = &plan->content;
    void *const *background = plan->store.background;
    int width = plan->geometry.output.width, right = content->x + content->width;

    for (int y = 0; background[0] && y < plan->geometry.output.height; y++) {
        bool beside = y >= content->y && y < content->y + content->height;
        store_span(plan, 0, y, background, beside ? content->x : width);
        if (beside)
            store_span(plan, right, y, background, width - right);
    }
}

static void store_upright(const dc_plan *plan, int y, void *const rows[4])
{
    void *ordered[4] = {0};
    for (int c = 0; c < plan->geometry.channels; c++)
        ordered[c] = plan->order[c] == DC_OPAQUE ? plan->store.opaque : rows[plan->order[c]];
    store_span(plan, plan->content.x, plan->content.y + y, ordered, plan->content.width);
}

static uint8_t *unturned_row(const dc_plan *plan, int c, int y)
{
    size_t rows = dc_round_up((size_t)plan->rows.count, TILE_ROWS);
    return plan->store.unturned + ((size_t)c * rows + (size_t)y) * plan->store.unturned_stride;
}

static void map_tones(const dc_plan *plan, float *const rgb[3])
{
    dc_map_tones(plan->tones, rgb, plan->store.top, plan->columns.count);
    for (int i = 0; plan->gray_after && i < plan->columns.count; i++)
        rgb[0][i] = dc_luma(rgb[0][i], rgb[1][i], rgb[2][i]);
}

void dc_store_row(dc_plan *plan, int y, void *const rows[4])
{
    if (plan->maps_tones)
        map_tones(plan, (float *[]){rows[0], rows[1], rows[2]});
    if (!plan->store.unturned)
        store_upright(plan, y, rows);
    for (int c = 0; plan->store.unturned && c < plan->channels; c++)
        memcpy(unturned_row(plan, c, y), rows[c], (size_t)plan->columns.count * sample_size(&plan->store));
}

void dc_store_pixels(dc_plan *plan, int y, const uint8_t *pixels)
{
    store_line(plan, 0, plan->content.x, plan->content.y + y, pixels, plan->content.width);
}

/* The strip of channel c that starts at column `first` becomes rows. */
static void turn_strip(const dc_plan *plan, int c, int first, uint8_t *out)
{
    const dc_store *s = &plan->store;
    for (int y = 0; !s->floats && y < plan->rows.count; y += TILE_ROWS) {
        const uint8_t *in = unturned_row(plan, c, y) + first;
        /* Each row is on another page, where the processor does not look ahead. */
        for (size_t k = 0; k < TILE_ROWS; k++)
            __builtin_prefetch(in + k * s->unturned_stride + LINE_BYTES, 0, 2);
        for (size_t x = 0; x < LINE_BYTES; x += TILE_COLUMNS)
            plan->kernels->transpose(out + x * s->turned_stride + y, (ptrdiff_t)s->turned_stride, in + x,
                                     (ptrdiff_t)s->unturned_stride);
    }
    for (int y = 0; s->floats && y < plan->rows.count; y++) {
        const float *in = (const float *)unturned_row(plan, c, y) + first;
        for (size_t x = 0; x < LINE_BYTES / sizeof(float); x++)
            ((float *)(out + x * s->turned_stride))[y] = in[x];
    }
}

void dc_store_finish(dc_plan *plan)
{
    const dc_store *s = &plan->store;
    int strip = (int)strip_columns(s);

    for (int first = 0; s->unturned && first < plan->columns.count; first += strip) {
        for (int c = 0; c < plan->channels; c++)
            turn_strip(plan, c, first, s->turned + (size_t)(c * strip) * s->turned_stride);
        for (int y = 0; y < DC_MIN(strip, plan->columns.count - first); y++) {
            void *rows[4] = {0};
            for (int c = 0; c < plan->channels; c++)
                rows[c] = s->turned + (size_t)(c * strip + y) * s->turned_stride;
            store_upright(plan, plan->bottom_up ? plan->columns.count - 1 - first - y : first + y, rows);
        }
    }
}
