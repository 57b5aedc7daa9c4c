#include "pixel/taps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "pixel/options.h"

static double triangle(double x)
{
    return x < 1 ? 1 - x : 0;
}

static double cubic(double x, double a)
{
    double near = ((a + 2) * x - (a + 3)) * x * x + 1, far = (((x - 5) * x + 8) * x - 4) * a;

    far = x < 2 ? far : 0;
    return x < 1 ? near : far;
}

static double lanczos(double x)
{
    if (x >= 3 || x == floor(x))
        return x == 0;
    return 3 * sin(M_PI * x) * sin(M_PI * x / 3) / (M_PI * M_PI * x * x);
}

static bool begin(dc_taps *taps, int count, int stride)
{
    size_t total = (size_t)count * (size_t)stride;
    taps->count = count;
    taps->stride = stride;
    if (!DC_RESERVE(&taps->runs, (size_t)count) || !DC_RESERVE(&taps->weights, total))
        return false;
    memset(taps->weights.at, 0, total * sizeof(float));
    return true;
}

/* Drops zeros from the ends of each run, makes it sum to 1, and finds the table's extent. */
static void finish(dc_taps *taps)
{
    taps->longest = taps->end = 0;
    taps->first = INT32_MAX;
    for (int i = 0; i < taps->count; i++) {
        dc_tap_run *run = &taps->runs.at[i];
        float *weights = dc_taps_weights(taps, i);
        double sum = 0;
        int zeros = 0;
        while (run->length > 1 && weights[run->length - 1] == 0)
            run->length--;
        while (zeros < run->length - 1 && weights[zeros] == 0)
            zeros++;
        *run = (dc_tap_run){run->start + zeros, run->length - zeros};
        for (int k = 0; k < run->length; k++)
            sum += weights[zeros + k];
        for (int k = 0; k < run->length; k++)
            weights[k] = (float)(weights[zeros + k] / sum);
        taps->longest = DC_MAX(taps->longest, run->length);
        taps->first = DC_MIN(taps->first, run->start);
        taps->end = DC_MAX(taps->end, run->start + run->length);
    }
}

/* Pillow steps through the source by repeated addition, and its rounding decides ties. */
static void make_nearest(dc_taps *taps, const dc_axis *axis, int low, int high)
{
    double step = axis->length / axis->resized, at = axis->origin - low + step / 2;
    for (int i = -axis->skip; i < axis->count; i++) {
        if (i >= 0) {
            taps->runs.at[i] = (dc_tap_run){DC_MIN(low + (int)at, high - 1), 1};
            *dc_taps_weights(taps, i) = 1;
        }
        at += step;
    }
}

/* Without a call, which floor is on the oldest x86-64. */
static int round_down(double value)
{
    return (int)value - (value < (int)value);
}

/* Each random crop needs a new table, so the common filters get loops without branches. */
static void weigh_run(float *weights, int filter, int start, int length, double centre, double widening)
{
    for (int k = 0; filter == DC_BILINEAR && k < length; k++)
        weights[k] = (float)triangle(fabs(start + k + 0.5 - centre) / widening);
    for (int k = 0; filter == DC_BICUBIC && k < length; k++)
        weights[k] = (float)cubic(fabs(start + k + 0.5 - centre) / widening, -0.5);
    for (int k = 0; filter == DC_LANCZOS && k < length; k++)
        weights[k] = (float)lanczos(fabs(start + k + 0.5 - centre) / widening);
}

/* Pillow widens its filter when it shrinks, and at an edge shares out the weight that falls beyond it. OpenCV
 * never widens, and repeats the edge's sample. */
bool dc_taps_make(dc_taps *taps, int filter, const dc_axis *axis)
{
    static const int reaches[] = {[DC_BILINEAR] = 1, [DC_BICUBIC] = 2,   [DC_LANCZOS] = 3,
                                  [DC_NEAREST] = 1,  [DC_CV_LINEAR] = 1, [DC_CV_CUBIC] = 2};
    bool opencv = filter >= DC_CV_LINEAR;
    double step = axis->length / axis->resized, widening = opencv || step < 1 ? 1 : step;
    double reach = reaches[filter] * widening;
    int low = (int)axis->origin, high = (int)ceil(axis->origin + axis->length);

    if (!begin(taps, axis->count, filter == DC_NEAREST ? 1 : DC_MIN((int)(2 * reach) + 2, high - low)))
        return false;
    if (filter == DC_NEAREST)
        make_nearest(taps, axis, low, high);
    for (int i = 0; filter != DC_NEAREST && i < axis->count; i++) {
        double centre = axis->origin + (axis->skip + i + 0.5) * step;
        int from = round_down(centre - reach + 0.5), to = round_down(centre + reach + 0.5);
        int start = DC_CLAMP(from, low, high - 1), last = DC_CLAMP(to - 1, start, high - 1);
        float *weights = dc_taps_weights(taps, i);
        taps->runs.at[i] = (dc_tap_run){start, last - start + 1};
        if (!opencv)
            weigh_run(weights, filter, start, last - start + 1, centre, widening);
        for (int k = from; opencv && k < to; k++)
            weights[DC_CLAMP(k, start, last) - start] +=
                (float)(filter == DC_CV_CUBIC ? cubic(fabs(k + 0.5 - centre), -0.75)
                                              : triangle(fabs(k + 0.5 - centre)));
    }
    finish(taps);
    return true;
}

static void swap(float *a, float *b)
{
    float held = *a;
    *a = *b;
    *b = held;
}

void dc_taps_mirror(dc_taps *taps, int size)
{
    int first = taps->first;
    for (int i = 0; i < taps->count; i++) {
        dc_tap_run *run = &taps->runs.at[i];
        float *weights = dc_taps_weights(taps, i);
        run->start = size - run->start - run->length;
        for (int k = 0; k < run->length / 2; k++)
            swap(&weights[k], &weights[run->length - 1 - k]);
    }
    taps->first = size - taps->end;
    taps->end = size - first;
}

void dc_taps_reverse(dc_taps *taps)
{
    for (int i = 0, j = taps->count - 1; i < j; i++, j--) {
        dc_tap_run held = taps->runs.at[i];
        taps->runs.at[i] = taps->runs.at[j];
        taps->runs.at[j] = held;
        for (int k = 0; k < taps->longest; k++)
            swap(dc_taps_weights(taps, i) + k, dc_taps_weights(taps, j) + k);
    }
}

static float chroma_position(int luma, int shift, int size)
{
    float position = ((float)luma + 0.5F) / (float)(1 << shift) - 0.5F;
    return DC_CLAMP(position, 0, (float)(size - 1));
}

bool dc_taps_for_chroma(dc_taps *taps, const dc_taps *luma, int shift, int size)
{
    if (!begin(taps, luma->count, (luma->longest >> shift) + 3))
        return false;
    for (int i = 0; i < luma->count; i++) {
        dc_tap_run run = luma->runs.at[i];
        const float *from = dc_taps_weights(luma, i);
        float *to = dc_taps_weights(taps, i);
        int start = (int)chroma_position(run.start, shift, size);
        for (int k = 0; k < run.length; k++) {
            float position = chroma_position(run.start + k, shift, size), share = position - floorf(position);
            to[(int)position - start] += from[k] * (1 - share);
            to[(int)position - start + 1] += from[k] * share;
        }
        taps->runs.at[i] = (dc_tap_run){start, taps->stride};
    }
    finish(taps);
    return true;
}

bool dc_taps_copy(const dc_taps *taps)
{
    for (int i = 0; i < taps->count; i++)
        if (taps->runs.at[i].length != 1 || taps->runs.at[i].start != taps->first + i)
            return false;
    return true;
}

bool dc_taps_lie_within(const dc_taps *taps, int spread)
{
    for (int first = 0; first < taps->count; first += 4) {
        int lowest = dc_taps_group_start(taps, first);
        for (int i = first; i < first + 4; i++)
            if (dc_taps_start(taps, i) - lowest > spread)
                return false;
    }
    return true;
}

void dc_taps_free(dc_taps *taps)
{
    free(taps->runs.at);
    free(taps->weights.at);
    *taps = (dc_taps){0};
}
