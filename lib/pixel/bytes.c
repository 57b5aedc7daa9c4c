/* The byte engine. As Pillow does, it resamples along the rows first and clips to 8 bits before it sums down
 * the columns. A filter that overshoots magnifies any error in the first pass, so that has Pillow's own
 * precision. */
#include <math.h>
#include <string.h>

#include "pixel/plan.h"

#define SPREAD 12 /* that the kernel allows */
#define LAPS 2    /* the ring holds this many runs of rows */

bool dc_bytes_suit(const dc_plan *plan)
{
    const dc_format *format = &plan->format;
    bool mixes_channels = plan->blends || plan->maps_tones || (plan->to_gray && format->model == DC_RGB);

    if (format->type != DC_U8 || format->orientation & DC_TRANSPOSE || mixes_channels)
        return false;
    if (plan->options.filter > DC_LANCZOS || plan->channels % 2 == 0)
        return false;
    return plan->rows.longest <= DC_MOST_Q14_TAPS && dc_taps_lie_within(&plan->columns, SPREAD);
}

static void prepare_filter(dc_plan *plan)
{
    const dc_taps *taps = &plan->columns;
    size_t count = dc_round_up((size_t)taps->count, 8), width = dc_round_up((size_t)taps->longest, 2);
    int32_t *starts = dc_plan_row(plan, count / 4, sizeof *starts);
    int16_t *weights = dc_plan_row(plan, 2 * count * width, sizeof *weights);
    uint16_t *shuffles = dc_plan_row(plan, 2 * count, sizeof *shuffles);

    plan->bytes.filter = (dc_row_filter){(int)count, (int)width, starts, weights, (uint8_t *)shuffles};
    for (size_t i = 0; !plan->failed && i < (size_t)taps->count; i++) {
        const float *own = dc_taps_weights(taps, (int)i);
        int16_t *out = weights + i / 8 * 16 * width + i % 8 * 2;
        if (i % 4 == 0)
            starts[i / 4] = dc_taps_group_start(taps, (int)i);
        /* A shuffle clears the bytes whose top bit is set. */
        shuffles[2 * i] = (uint16_t)(0x8000 + dc_taps_start(taps, (int)i) - starts[i / 4]);
        shuffles[2 * i + 1] = (uint16_t)(shuffles[2 * i] + 1);
        for (size_t k = 0, length = (size_t)taps->runs.at[i].length; k < length; k++) {
            int weight = (int)lrintf(own[k] * (1 << DC_Q22_BITS));
            out[k / 2 * 32 + k % 2] = (int16_t)(weight >> 8);
            out[k / 2 * 32 + k % 2 + 16] = (int16_t)(weight & 0xff);
        }
    }
}

void dc_bytes_prepare(dc_plan *plan)
{
    dc_byte_engine *e = &plan->bytes;
    size_t channels = (size_t)plan->channels;

    prepare_filter(plan);
    dc_fixed_weigh_rows(plan, &e->down, &plan->rows);
    e->width = e->filter.count;
    e->stride = (ptrdiff_t)dc_round_up((size_t)e->width * channels, 32);
    e->plane_width = (ptrdiff_t)dc_round_up(
        (size_t)(plan->columns.end - plan->columns.first) + (size_t)e->filter.taps + 16, 32);
    for (e->held_count = 1; e->held_count < LAPS * plan->rows.longest;)
        e->held_count *= 2;
    e->held = dc_plan_row(plan, (size_t)(e->held_count + plan->rows.longest) * (size_t)e->stride, 1);
    e->held_numbers = dc_plan_row(plan, (size_t)e->held_count, sizeof(int));
    e->planes = dc_plan_row(plan, channels * (size_t)e->plane_width, 1);
    e->out = dc_plan_row(plan, (size_t)e->stride, 1);
}

static void load_row(const dc_plan *plan, const dc_picture *picture, int y)
{
    const dc_byte_engine *e = &plan->bytes;
    int n = plan->columns.end - plan->columns.first;
    ptrdiff_t step = plan->format.step;

    if (step == 3 && plan->channels == 3) {
        int lowest = picture->data[2] < picture->data[0] ? 2 : 0;
        uint8_t *planes[] = {e->planes + lowest * e->plane_width, e->planes + e->plane_width,
                             e->planes + (2 - lowest) * e->plane_width};
        const uint8_t *row = dc_source_row(picture, lowest, y, &plan->columns);
        /* The picture has left the nearer caches, and its rows are too short for the processor to foresee. */
        for (int i = 0; i < 3 * n + 63; i += 64)
            __builtin_prefetch(row + 2 * picture->stride[0] + i);
        plan->kernels->split_bytes(planes, row, n);
        return;
    }
    for (int c = 0; c < plan->channels; c++) {
        const uint8_t *in = dc_source_row(picture, c, y, &plan->columns);
        uint8_t *out = e->planes + c * e->plane_width;
        if (step == 1)
            memcpy(out, in, (size_t)n);
        for (int i = 0; step > 1 && i < n; i++)
            out[i] = in[i * step];
    }
}

/* The ring's first rows are repeated after its last, so that any run lies in one piece. */
static void hold_row(dc_plan *plan, const dc_picture *picture, int y)
{
    dc_byte_engine *e = &plan->bytes;
    int slot = y & (e->held_count - 1);
    uint8_t *held = e->held + slot * e->stride;

    e->held_numbers[slot] = y;
    load_row(plan, picture, y);
    plan->kernels->row_bytes(held, e->width, e->planes, e->plane_width, plan->channels, &e->filter);
    if (slot < plan->rows.longest)
        memcpy(held + e->held_count * e->stride, held, (size_t)e->stride);
}

void dc_bytes_run(dc_plan *plan, const dc_picture *picture)
{
    dc_byte_engine *e = &plan->bytes;
    void *rows[4] = {0};

    for (int c = 0; c < plan->channels; c++)
        rows[c] = e->out + c * e->width;
    memset(e->held_numbers, -1, (size_t)e->held_count * sizeof(int));
    for (int y = 0; y < plan->rows.count; y++) {
        dc_tap_run run = plan->rows.runs.at[y];
        for (int row = run.start; row < run.start + run.length; row++)
            if (e->held_numbers[row & (e->held_count - 1)] != row)
                hold_row(plan, picture, row);
        plan->kernels->column_bytes(e->out, e->held + (run.start & (e->held_count - 1)) * e->stride,
                                    e->stride, e->down.row_weights + (ptrdiff_t)y * e->down.row_stride,
                                    run.length, (int)e->stride);
        dc_store_row(plan, y, rows);
    }
}
