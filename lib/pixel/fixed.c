/* The fixed-point engine. It sums down the columns first, which vectors do best, then along the few rows that
 * are left, and converts YUV last, at the output's size. */
#include <math.h>

#include "pixel/plan.h"

static bool is_yuv(const dc_format *format)
{
    return format->model == DC_YUV || format->limited_range;
}

bool dc_fixed_suits(const dc_plan *plan)
{
    int filter = plan->options.filter, longest = DC_MAX(plan->rows.longest, plan->columns.longest);
    /* Pillow clips between its passes, which shows wherever a filter overshoots. */
    bool pillow_differs =
        filter == DC_BICUBIC || filter == DC_LANCZOS || plan->keeps_alpha || longest > DC_MOST_Q14_TAPS;

    if (is_yuv(&plan->format))
        return true;
    if (plan->format.type != DC_U8 || plan->maps_tones || plan->blends)
        return false;
    if (plan->to_gray && plan->format.model == DC_RGB)
        return false;
    return longest <= 1 || !pillow_differs;
}

/* Rounds the running total, so that the weights sum to exactly 1 and flat areas stay flat. They land `gap`
 * items apart, two by two. */
static void quantise_weights(int16_t *out, ptrdiff_t gap, const dc_taps *taps, int output)
{
    const float *weights = dc_taps_weights(taps, output);
    int length = taps->runs.at[output].length, given = 0;
    float total = 0;

    for (int k = 0; k < length; k++) {
        total += weights[k];
        int due = k + 1 < length ? (int)lrintf(total * (1 << DC_Q14_BITS)) : 1 << DC_Q14_BITS;
        out[k / 2 * gap + k % 2] = (int16_t)(due - given);
        given = due;
    }
}

static void prepare_filter(dc_plan *plan, dc_fixed_pass *pass)
{
    const dc_taps *taps = pass->columns;
    bool near = taps->longest <= 8 && dc_taps_lie_within(taps, 6);
    size_t count = dc_round_up((size_t)taps->count, 8),
           width = dc_round_up((size_t)taps->longest, near ? 2 : 8);
    int32_t *starts = dc_plan_row(plan, count, sizeof *starts);
    int16_t *weights = dc_plan_row(plan, count * width, sizeof *weights);
    uint8_t *shuffles = dc_plan_row(plan, near ? count : 0, 4);

    pass->filter = (dc_row_filter){(int)count, (int)width, starts, weights, shuffles};
    pass->run_filter = near ? plan->kernels->row_near : plan->kernels->row_far;
    for (size_t i = 0; !plan->failed && i < count; i++) {
        int start = dc_taps_start(taps, (int)i), output = DC_MIN((int)i, taps->count - 1);
        if (!near) {
            starts[i] = start;
            quantise_weights(weights + i * width, 2, taps, output);
            continue;
        }
        if (i % 4 == 0)
            starts[i / 4] = dc_taps_group_start(taps, (int)i);
        for (int byte = 0; byte < 4; byte++)
            shuffles[4 * i + (size_t)byte] = (uint8_t)(2 * (start - starts[i / 4]) + byte);
        quantise_weights(weights + i / 8 * 8 * width + i % 8 * 2, 16, taps, output);
    }
}

void dc_fixed_weigh_rows(dc_plan *plan, dc_fixed_pass *pass, const dc_taps *rows)
{
    size_t stride = dc_round_up((size_t)rows->longest, 2);
    *pass =
        (dc_fixed_pass){rows, .row_weights = dc_plan_row(plan, (size_t)rows->count * stride, sizeof(int16_t)),
                        .row_stride = (int)stride};
    for (int y = 0; !plan->failed && y < rows->count; y++)
        quantise_weights(pass->row_weights + (size_t)y * stride, 2, rows, y);
}

static void prepare_pass(dc_plan *plan, dc_fixed_pass *pass, const dc_taps *rows, const dc_taps *columns)
{
    dc_fixed_weigh_rows(plan, pass, rows);
    pass->columns = columns;
    if (!dc_taps_copy(columns))
        prepare_filter(plan, pass);
}

static void prepare_matrix(dc_plan *plan)
{
    static const double ycgco[3][2] = {{-1, 1}, {1, 0}, {-1, -1}};
    const dc_format *format = &plan->format;
    dc_fixed_engine *e = &plan->fixed;
    double red = dc_luma_weights[format->matrix][0], blue = dc_luma_weights[format->matrix][1],
           green = 1 - red - blue;
    double usual[3][2] = {
        {0, 2 - 2 * red}, {-2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green}, {2 - 2 * blue, 0}};
    /* Spans, in 8-bit levels. Full range ends at 1023 in 10 bits, which is 255.75. */
    double full = 256 - 256.0 / (1 << format->bits);
    double luma = format->limited_range ? 219 : full, chroma = format->limited_range ? 224 : full;

    e->to_u8.black = format->limited_range ? 16 << DC_Q6_BITS : 0;
    e->to_u8.luma = (int16_t)lrint(8192 * 255 / luma);
    e->to_float.black = e->to_u8.black;
    e->to_float.luma = (float)(1 / (64 * luma));
    for (int c = 0; c < 3; c++) {
        for (int k = 0; k < 2; k++) {
            double factor = plan->channels == 1 ? 0 : format->matrix == DC_YCGCO ? ycgco[c][k] : usual[c][k];
            e->to_u8.chroma[c][k] = (int16_t)lrint(8192 * 255 * factor / chroma);
            e->to_float.chroma[c][k] = (float)(factor / (64 * chroma));
        }
    }
}

static void prepare_chroma(dc_plan *plan)
{
    const dc_format *f = &plan->format;
    dc_fixed_engine *e = &plan->fixed;
    int width = ((f->width - 1) >> f->chroma_shift_x) + 1,
        height = ((f->height - 1) >> f->chroma_shift_y) + 1;

    if (dc_taps_for_chroma(&e->chroma_columns, &plan->columns, f->chroma_shift_x, width) &&
        dc_taps_for_chroma(&e->chroma_rows, &plan->rows, f->chroma_shift_y, height))
        prepare_pass(plan, &e->chroma, &e->chroma_rows, &e->chroma_columns);
    else
        plan->failed = true;
}

void dc_fixed_prepare(dc_plan *plan)
{
    dc_fixed_engine *e = &plan->fixed;
    /* A run's padding of zero weights reaches past the last sample. */
    size_t read = (size_t)(plan->columns.end - plan->columns.first) + (size_t)plan->columns.longest + 2;

    e->from_yuv = is_yuv(&plan->format);
    plan->store.floats =
        plan->maps_tones || (e->from_yuv && plan->format.bits > 8 && plan->options.type != DC_U8);
    plan->store.top = plan->store.floats ? 1 : 255;
    prepare_pass(plan, &e->luma, &plan->rows, &plan->columns);
    if (e->from_yuv && plan->channels == 3)
        prepare_chroma(plan);
    if (e->from_yuv)
        prepare_matrix(plan);
    e->summed =
        dc_plan_row(plan, plan->format.step > 1 ? read * (size_t)plan->format.step : 0, sizeof(int16_t));
    for (int c = 0; c < 4; c++) {
        e->planar[c] = dc_plan_row(plan, read, sizeof(int16_t));
        e->resized[c] = dc_plan_row(plan, (size_t)plan->columns.count, sizeof(int16_t));
        e->out[c] = dc_plan_row(plan, (size_t)plan->columns.count, plan->store.floats ? sizeof(float) : 1);
    }
}

static void sum_rows(const dc_plan *plan, const dc_fixed_pass *pass, const dc_picture *picture, int c, int y,
                     int16_t *out, int samples)
{
    dc_tap_run run = pass->rows->runs.at[y];
    const uint8_t *rows = dc_source_row(picture, c, run.start, pass->columns);
    const int16_t *weights = pass->row_weights + (ptrdiff_t)y * pass->row_stride;

    if (plan->format.type == DC_U8)
        plan->kernels->column_u8(out, rows, picture->stride[c], weights, run.length, samples);
    else
        plan->kernels->column_u16(out, rows, picture->stride[c], weights, run.length, samples,
                                  plan->format.bits);
}

static const int16_t *filter_row(const dc_fixed_pass *pass, int16_t *out, const int16_t *in)
{
    if (!pass->run_filter)
        return in;
    pass->run_filter(out, in, &pass->filter);
    return out;
}

static void resample_planes(dc_plan *plan, const dc_picture *picture, int y, const int16_t *out[4])
{
    dc_fixed_engine *e = &plan->fixed;
    for (int c = 0; c < plan->channels; c++) {
        const dc_fixed_pass *pass = e->from_yuv && c ? &e->chroma : &e->luma;
        sum_rows(plan, pass, picture, c, y, e->planar[c], pass->columns->end - pass->columns->first);
        out[c] = filter_row(pass, e->resized[c], e->planar[c]);
    }
}

static void resample_pixels(dc_plan *plan, const dc_picture *picture, int y, const int16_t *out[4])
{
    dc_fixed_engine *e = &plan->fixed;
    int step = plan->format.step, width = plan->columns.end - plan->columns.first, lowest = 0, highest = 0;

    for (int c = 1; c < plan->channels; c++) {
        lowest = picture->data[c] < picture->data[lowest] ? c : lowest;
        highest = picture->data[c] > picture->data[highest] ? c : highest;
    }
    sum_rows(plan, &e->luma, picture, lowest, y, e->summed,
             (width - 1) * step + (int)(picture->data[highest] - picture->data[lowest]) + 1);
    plan->kernels->split(e->planar, e->summed, step, width);
    for (int c = 0; c < plan->channels; c++)
        out[c] = filter_row(&e->luma, e->resized[c], e->planar[picture->data[c] - picture->data[lowest]]);
}

static void convert_row(dc_plan *plan, const int16_t *rows[4])
{
    dc_fixed_engine *e = &plan->fixed;
    int n = plan->columns.count;

    if (!e->from_yuv) {
        for (int c = 0; c < plan->channels; c++)
            plan->kernels->narrow(e->out[c], rows[c], n);
        return;
    }
    if (plan->channels == 1) /* the matrix ignores them */
        rows[1] = rows[2] = rows[0];
    if (plan->store.floats)
        plan->kernels->yuv_to_float((float *[]){e->out[0], e->out[1], e->out[2]}, rows, &e->to_float, n);
    else
        plan->kernels->yuv_to_u8((uint8_t *[]){e->out[0], e->out[1], e->out[2]}, rows, &e->to_u8, n);
}

static bool resamples(const dc_plan *plan)
{
    return plan->fixed.luma.run_filter || plan->rows.longest > 1;
}

/* Whether this is ordinary video at its own size, whose chroma needs only doubling along the rows. */
static bool doubles_chroma(const dc_plan *plan)
{
    const dc_format *format = &plan->format;
    bool ordinary = format->type == DC_U8 && format->step == 1 && format->chroma_shift_x == 1;
    bool in_pairs = plan->columns.first % 2 == 0 && plan->columns.count % 2 == 0;

    if (!plan->fixed.from_yuv || plan->channels != 3 || plan->store.floats)
        return false;
    return ordinary && in_pairs && !resamples(plan);
}

/* The same row as the general steps give, in one. Beyond the picture's edges, chroma repeats. */
static void convert_doubling(dc_plan *plan, const dc_picture *picture, int y)
{
    dc_fixed_engine *e = &plan->fixed;
    int read = e->chroma_columns.end - e->chroma_columns.first;
    const int16_t *chroma[2];

    for (int c = 1; c < 3; c++) {
        int16_t *row = e->planar[c] + 1;
        sum_rows(plan, &e->chroma, picture, c, y, row, read);
        row[-1] = row[0];
        row[read] = row[read - 1];
        chroma[c - 1] = row + plan->columns.first / 2 - e->chroma_columns.first;
    }
    plan->kernels->half_chroma_to_u8((uint8_t *[]){e->out[0], e->out[1], e->out[2]},
                                     dc_source_row(picture, 0, plan->rows.runs.at[y].start, &plan->columns),
                                     chroma, &e->to_u8, plan->columns.count);
}

/* Whether the source's rows are the output's as they stand. */
static bool passes_through(const dc_plan *plan, const dc_picture *picture)
{
    int channels = plan->geometry.channels;
    if (plan->fixed.from_yuv || resamples(plan) || plan->format.orientation & DC_TRANSPOSE)
        return false;
    if (plan->format.step != channels || (plan->options.layout != DC_HWC && channels > 1))
        return false;
    for (int c = 0; c < channels; c++)
        if (plan->order[c] == DC_OPAQUE || picture->data[plan->order[c]] != picture->data[plan->order[0]] + c)
            return false;
    return true;
}

void dc_fixed_run(dc_plan *plan, const dc_picture *picture)
{
    bool as_they_stand = passes_through(plan, picture), doubling = doubles_chroma(plan);
    for (int y = 0; y < plan->rows.count; y++) {
        const int16_t *rows[4] = {0};
        if (as_they_stand) {
            dc_store_pixels(
                plan, y, dc_source_row(picture, plan->order[0], plan->rows.runs.at[y].start, &plan->columns));
            continue;
        }
        if (doubling) {
            convert_doubling(plan, picture, y);
        } else {
            (plan->format.step > 1 ? resample_pixels : resample_planes)(plan, picture, y, rows);
            convert_row(plan, rows);
        }
        dc_store_row(plan, y, plan->fixed.out);
    }
}
