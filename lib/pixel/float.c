/* The float engine. It converts colour first and resamples across the upright picture before down it. For
 * 8-bit pictures it rounds and clips after each step, as Pillow does. */
#include <string.h>

#include "pixel/plan.h"

#define HELD_BYTES (32 * DC_MIB) /* rows that do not fit are loaded again when they are needed again */

static void prepare_filter(dc_plan *plan)
{
    const dc_taps *taps = &plan->columns;
    size_t count = dc_round_up((size_t)taps->count, 8), width = dc_round_up((size_t)taps->longest, 4);
    int32_t *starts = dc_plan_row(plan, count, sizeof *starts);
    float *weights = dc_plan_row(plan, count * width, sizeof *weights);

    plan->wide.filter = (dc_row_filter){(int)count, (int)width, starts, weights, NULL};
    for (int i = 0; !plan->failed && i < taps->count; i++) {
        starts[i] = taps->runs.at[i].start - taps->first;
        memcpy(weights + (size_t)i * width, dc_taps_weights(taps, i),
               (size_t)taps->runs.at[i].length * sizeof *weights);
    }
}

void dc_float_prepare(dc_plan *plan)
{
    dc_float_engine *e = &plan->wide;
    const dc_format *format = &plan->format;
    size_t read = (size_t)(plan->columns.end - plan->columns.first), made = (size_t)plan->columns.count;
    bool pillow = plan->options.filter <= DC_LANCZOS;

    *e = (dc_float_engine){
        .rows_first = format->orientation & DC_TRANSPOSE,
        .rounds = format->type == DC_U8,
        .rounds_between = format->type == DC_U8 && pillow,
        .weighs_alpha = plan->keeps_alpha && pillow && DC_MAX(plan->rows.longest, plan->columns.longest) > 1,
    };
    plan->store.floats = true;
    plan->store.top = dc_dtype_class(format->type) == 'f' ? 1 : (float)((1 << format->bits) - 1);
    if (!dc_taps_copy(&plan->columns))
        prepare_filter(plan);
    e->held_width = dc_round_up(e->rows_first ? read : made, 16) + DC_ROW_SLACK;
    size_t row_bytes = e->held_width * (size_t)plan->channels * sizeof(float);
    e->held_count = (int)DC_CLAMP(HELD_BYTES / row_bytes, 1, (size_t)plan->rows.longest);
    e->held = dc_plan_row(plan, (size_t)e->held_count * row_bytes, 1);
    e->held_numbers = dc_plan_row(plan, (size_t)e->held_count, sizeof(int));
    for (int c = 0; c < 4; c++) { /* a run's padding of zero weights reaches past the last sample */
        e->loaded[c] = dc_plan_row(plan, read + (size_t)plan->columns.longest, sizeof(float));
        e->summed[c] = dc_plan_row(plan, DC_MAX(read + (size_t)plan->columns.longest, made), sizeof(float));
        e->resized[c] = dc_plan_row(plan, made, sizeof(float));
    }
}

static void load_channel(const dc_plan *plan, float *out, const uint8_t *in, int n)
{
    ptrdiff_t step = plan->format.step;
    if (plan->format.type == DC_U8) {
        plan->kernels->widen(out, in, (int)step, n);
    } else if (plan->format.type == DC_U16) {
        for (int i = 0; i < n; i++)
            out[i] = ((const uint16_t *)in)[i * step];
    } else if (plan->format.type == DC_F32) {
        for (int i = 0; i < n; i++)
            out[i] = ((const float *)in)[i * step];
    } else {
        for (int i = 0; i < n; i++)
            out[i] = (float)dc_dtype_value(plan->format.type, in, (size_t)(i * step));
    }
}

static void round_if(const dc_plan *plan, bool wanted, float *row, int n)
{
    if (wanted)
        plan->kernels->quantise(row, n);
}

static void blend(const dc_plan *plan, float *const rgb[4], int colours, const float *alpha, int n)
{
    float top = plan->store.top;
    for (int c = 2; c >= 0; c--) { /* backwards, since gray is the source of all three */
        const float *from = rgb[colours == 1 ? 0 : c];
        float behind = (float)plan->options.background[c] * top / 255;
        for (int i = 0; i < n; i++)
            rgb[c][i] = behind + (from[i] - behind) * (alpha[i] / top);
        round_if(plan, plan->wide.rounds, rgb[c], n);
    }
}

/* Leaves the source's row y in `rows`, one for each of the engine's channels. */
static void load_row(const dc_plan *plan, const dc_picture *picture, int y, float *rows[4])
{
    const dc_float_engine *e = &plan->wide;
    int n = plan->columns.end - plan->columns.first, colours = plan->format.channels - plan->format.has_alpha;
    float *alpha = e->loaded[3], top = plan->store.top;

    memcpy(rows, e->loaded, sizeof e->loaded);
    for (int c = 0; c < colours; c++)
        load_channel(plan, rows[c], dc_source_row(picture, c, y, &plan->columns), n);
    if (plan->blends || plan->keeps_alpha)
        load_channel(plan, alpha, dc_source_row(picture, colours, y, &plan->columns), n);
    if (plan->blends)
        blend(plan, rows, colours, alpha, n);
    if (plan->to_gray && (colours == 3 || plan->blends)) {
        for (int i = 0; i < n; i++)
            rows[0][i] = dc_luma(rows[0][i], rows[1][i], rows[2][i]);
        round_if(plan, e->rounds, rows[0], n);
    }
    if (plan->keeps_alpha)
        rows[plan->channels - 1] = alpha;
    for (int c = 0; e->weighs_alpha && c < plan->channels - 1; c++) {
        for (int i = 0; i < n; i++)
            rows[c][i] = rows[c][i] * alpha[i] / top;
        round_if(plan, e->rounds, rows[c], n);
    }
}

static void filter_row(const dc_plan *plan, float *out, const float *in)
{
    if (plan->wide.filter.count)
        plan->kernels->row_float(out, in, &plan->wide.filter);
    else
        memcpy(out, in, (size_t)plan->columns.count * sizeof *out);
}

/* The source's row y as the pass down the columns takes it: its channels, `held_width` apart. */
static const float *hold_row(dc_plan *plan, const dc_picture *picture, int y)
{
    dc_float_engine *e = &plan->wide;
    int slot = y % e->held_count;
    float *held = e->held + (size_t)slot * (size_t)plan->channels * e->held_width, *rows[4];

    if (e->held_numbers[slot] == y)
        return held;
    e->held_numbers[slot] = y;
    load_row(plan, picture, y, rows);
    for (int c = 0; c < plan->channels; c++) {
        float *out = held + (size_t)c * e->held_width;
        if (e->rows_first) {
            memcpy(out, rows[c], (size_t)(plan->columns.end - plan->columns.first) * sizeof *out);
        } else {
            filter_row(plan, out, rows[c]);
            round_if(plan, e->rounds_between, out, plan->columns.count);
        }
    }
    return held;
}

static void clip(float *row, float top, int n)
{
    for (int i = 0; i < n; i++)
        row[i] = DC_MIN(DC_MAX(row[i], 0), top);
}

static void finish_row(const dc_plan *plan, float *const rows[4])
{
    const dc_float_engine *e = &plan->wide;
    const float *alpha = rows[plan->channels - 1];
    int n = plan->columns.count;
    float top = plan->store.top;

    for (int c = plan->channels - 1; c >= 0; c--) { /* alpha first */
        float *row = rows[c];
        round_if(plan, e->rounds, row, n);
        bool weighted = e->weighs_alpha && row != alpha;
        for (int i = 0; weighted && i < n; i++) {
            float value = alpha[i] > 0 ? row[i] * top / alpha[i] : row[i];
            row[i] = e->rounds ? (float)(int)value : value; /* Pillow rounds this one down */
        }
        if (plan->format.type == DC_U16 || (weighted && e->rounds))
            clip(row, top, n);
    }
}

void dc_float_run(dc_plan *plan, const dc_picture *picture)
{
    dc_float_engine *e = &plan->wide;
    int n = e->rows_first ? plan->columns.end - plan->columns.first : plan->columns.count;
    float *const *out = e->rows_first ? e->resized : e->summed;

    memset(e->held_numbers, -1, (size_t)e->held_count * sizeof(int));
    for (int y = 0; y < plan->rows.count; y++) {
        dc_tap_run run = plan->rows.runs.at[y];
        for (int c = 0; c < plan->channels; c++)
            memset(e->summed[c], 0, (size_t)n * sizeof(float));
        for (int k = 0; k < run.length; k++) {
            const float *held = hold_row(plan, picture, run.start + k);
            for (int c = 0; c < plan->channels; c++)
                plan->kernels->accumulate(e->summed[c], held + (size_t)c * e->held_width,
                                          dc_taps_weights(&plan->rows, y)[k], n);
        }
        for (int c = 0; e->rows_first && c < plan->channels; c++) {
            round_if(plan, e->rounds_between, e->summed[c], n);
            filter_row(plan, e->resized[c], e->summed[c]);
        }
        finish_row(plan, out);
        dc_store_row(plan, y, (void *[]){out[0], out[1], out[2], out[3]});
    }
}
