/* Resampling keeps a tone's time and level at any pair of rates, and a window is a slice of the whole. */
#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/size.h"
#include "chance.h"
#include "check.h"
#include "dsp/resample.h"

#define COUNT 1500

static dc_resampler resampler;

static double tone(double seconds, double hertz, int channel)
{
    return 0.5 * sin(2 * M_PI * hertz * seconds + channel);
}

static void resample_tone(int in_rate, double hertz, int channels, int64_t first, int64_t count, float *out)
{
    int64_t from, until;
    dc_error err;

    dc_resampler_reads(&resampler, first, count, &from, &until);
    float *in = noise((size_t)((until - from) * channels) * sizeof *in);
    for (int64_t i = 0; i < (until - from) * channels; i++) {
        int64_t row = from + i / channels;
        in[i] = (float)tone((double)row / in_rate, hertz, (int)(i % channels));
    }
    CHECK(dc_resample(&resampler, in, channels, first, count, out, &err));
    free(in);
}

static void tones_and_windows(void)
{
    static const int usual[] = {8000, 11025, 16000, 22050, 44100, 48000};
    float whole[3 * COUNT], window[3 * COUNT];
    dc_error err;

    for (int round = 0; round < 60; round++) {
        int in_rate = one_in(3) ? between(2000, 50000) : usual[between(0, 5)];
        int out_rate = one_in(3) ? between(2000, 50000) : usual[between(0, 5)], channels = between(1, 3);
        int first = between(-2000, 2000000), skip = between(0, COUNT - 1), count = between(1, COUNT - skip);
        double hertz = dc_rng_between(&chance, 0, 0.35 * DC_MIN(in_rate, out_rate));

        CHECK(dc_resampler_set(&resampler, in_rate, out_rate, &err));
        resample_tone(in_rate, hertz, channels, first, COUNT, whole);
        for (int i = 0; i < COUNT * channels; i++) {
            int row = first + i / channels;
            CHECK(fabs(whole[i] - tone((double)row / out_rate, hertz, i % channels)) < 1e-4);
        }
        resample_tone(in_rate, hertz, channels, first + skip, count, window);
        for (int i = 0; i < count * channels; i++)
            CHECK(window[i] == whole[skip * channels + i]);
        if (1.2 * out_rate < in_rate) { /* a tone that the new rate cannot hold */
            resample_tone(in_rate, 0.6 * out_rate, 1, first, COUNT, whole);
            for (int i = 0; i < COUNT; i++)
                CHECK(fabsf(whole[i]) < 1e-4);
        }
    }
    dc_resampler_free(&resampler);
}

#ifdef __x86_64__
static void vector_twin(void)
{
    float samples[300], sums[2][4];

    for (int taps = 8; taps <= 128; taps += 8) {
        const float *runs[4];
        for (size_t i = 0; i < DC_COUNT(samples); i++)
            samples[i] = (float)dc_rng_between(&chance, -1, 1);
        for (int i = 0; i < 4; i++)
            runs[i] = samples + between(0, 300 - taps);
        dc_weigh_four_portable(sums[0], runs, samples + 5, taps);
        dc_weigh_four_avx2(sums[1], runs, samples + 5, taps);
        for (int i = 0; i < 4; i++)
            CHECK(sums[0][i] == sums[1][i]);
    }
}
#endif

int main(void)
{
    RUN(tones_and_windows);
#ifdef __x86_64__
    if (dc_cpu_has_avx2())
        RUN(vector_twin);
#endif
    return check_status();
}
