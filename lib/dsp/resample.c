#include "dsp/resample.h"

#include <math.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/size.h"

#define LENGTH 32    /* of the filter, in samples of the lower rate */
#define CUT_OFF 0.97 /* of what the new rate can hold */
#define KAISER_BETA 9
#define MOST_PHASES 1024
#define MOST_WEIGHTS 262144

/* Float addition depends on its order, so this keeps eight sums as the vector twin does. */
void dc_weigh_four_portable(float sums[4], const float *const runs[4], const float *weights, int taps)
{
    for (int run = 0; run < 4; run++) {
        float s[8] = {0};
        for (int k = 0; k < taps; k += 8)
            for (int lane = 0; lane < 8; lane++)
                s[lane] += runs[run][k + lane] * weights[k + lane];
        sums[run] = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
    }
}

static dc_weigh_four *best_kernel(void)
{
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        return dc_weigh_four_avx2;
#endif
    return dc_weigh_four_portable;
}

/* The modified Bessel function of order 0, at the root of `square`. */
static double bessel(double square)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-10 * sum; k++)
        sum += term *= square / (4 * k * k);
    return sum;
}

static double weight_at(double distance, double narrowing, int length)
{
    double x = M_PI * distance * narrowing, across = 2 * distance / length;
    return (x == 0 ? 1 : sin(x) / x) * bessel(KAISER_BETA * KAISER_BETA * fmax(1 - across * across, 0));
}

/* There is a row of weights for each phase, and one more to interpolate towards. */
bool dc_resampler_set(dc_resampler *r, int in_rate, int out_rate, dc_error *err)
{
    dc_ratio step = dc_ratio_of(in_rate, out_rate);
    double narrowing = fmin(out_rate * CUT_OFF / in_rate, 1), total = 0;

    if (r->step.num == step.num && r->step.den == step.den)
        return true;
    int length = (int)dc_round_up((size_t)ceil(LENGTH / narrowing), 2);
    r->step = (dc_ratio){0};
    r->before = (length - 1) / 2;
    r->taps = (int)dc_round_up((size_t)length, 8);
    r->phases = step.den <= MOST_PHASES && step.den * r->taps <= MOST_WEIGHTS
                    ? (int)step.den
                    : (int)fmin(ceil(MOST_PHASES * narrowing), (double)step.den);
    if (!DC_RESERVE(&r->weights, (size_t)(r->phases + 1) * (size_t)r->taps))
        return dc_fail_memory(err);
    for (int k = 0; k < length; k++)
        total += weight_at(k - r->before, narrowing, length);
    float *weight = r->weights.at;
    for (int phase = 0; phase <= r->phases; phase++)
        for (int k = 0; k < r->taps; k++)
            *weight++ =
                k < length
                    ? (float)(weight_at(k - r->before - (double)phase / r->phases, narrowing, length) / total)
                    : 0;
    r->step = step;
    return true;
}

/* The input row at or before an output's time. */
static int64_t row_at(const dc_resampler *r, int64_t output)
{
    return dc_ratio_floor(dc_ratio_of((dc_wide)output * r->step.num, r->step.den));
}

void dc_resampler_reads(const dc_resampler *r, int64_t first, int64_t count, int64_t *from, int64_t *until)
{
    *from = row_at(r, first) - r->before;
    *until = row_at(r, first + count - 1) - r->before + r->taps;
}

/* `part` is how far the outputs lie past their rows, in units of 1 / step.den. */
static void weigh(const dc_resampler *r, dc_weigh_four *kernel, const float *const runs[4], int64_t part,
                  float sums[4])
{
    bool exact = r->phases == r->step.den;
    const float *weights = r->weights.at + (exact ? part : part * r->phases / r->step.den) * r->taps;
    float next[4];

    kernel(sums, runs, weights, r->taps);
    if (exact)
        return;
    float share = (float)(part * r->phases % r->step.den) / (float)r->step.den;
    kernel(next, runs, weights + r->taps, r->taps);
    for (int i = 0; i < 4; i++)
        sums[i] += (next[i] - sums[i]) * share;
}

/* Outputs that lie step.den apart have the same weights, so they are made four at a time. */
static void resample_channel(const dc_resampler *r, const float *in, int64_t first_part, int64_t count,
                             float *out, int channels)
{
    dc_weigh_four *kernel = best_kernel();
    int64_t num = r->step.num, den = r->step.den, whole = num / den, rest = num % den;

    for (int64_t base = 0; base < count; base += 4 * den) {
        const float *row = in + base / den * num;
        for (int64_t at = base, part = first_part; at < DC_MIN(base + den, count); at++) {
            const float *runs[4];
            float sums[4];
            for (int i = 0; i < 4; i++)
                runs[i] = at + i * den < count ? row + i * num : row;
            weigh(r, kernel, runs, part, sums);
            for (int i = 0; i < 4 && at + i * den < count; i++)
                out[(at + i * den) * channels] = sums[i];
            bool carries = part + rest >= den;
            part += rest - (carries ? den : 0);
            row += whole + carries;
        }
    }
}

bool dc_resample(dc_resampler *r, const float *in, int channels, int64_t first, int64_t count, float *out,
                 dc_error *err)
{
    int64_t from, until,
        part = (int64_t)((dc_wide)first * r->step.num - (dc_wide)row_at(r, first) * r->step.den);

    dc_resampler_reads(r, first, count, &from, &until);
    if (channels > 1 && !DC_RESERVE(&r->channel, (size_t)(until - from)))
        return dc_fail_memory(err);
    for (int c = 0; c < channels; c++) {
        for (int64_t i = 0; channels > 1 && i < until - from; i++)
            r->channel.at[i] = in[i * channels + c];
        resample_channel(r, channels > 1 ? r->channel.at : in, part, count, out + c, channels);
    }
    return true;
}

void dc_resampler_free(dc_resampler *resampler)
{
    free(resampler->weights.at);
    free(resampler->channel.at);
    *resampler = (dc_resampler){0};
}
