/* Each kernel that this processor runs must give its portable twin's bits, and stay inside its rows. */
#include <string.h>

#include "base/cpu.h"
#include "base/size.h"
#include "chance.h"
#include "check.h"
#include "pixel/kernels.h"

#define LONGEST 150
#define GUARD 64
#define UNTOUCHED 0xa5
#define ROOM (GUARD + 4 * (LONGEST + DC_ROW_SLACK) + GUARD)

/* The portable kernels are side 0 and the best are side 1. Each side writes up to four rows of its own. */
static const dc_kernels *sides[2];
static _Alignas(64) uint8_t outputs[2][4][ROOM];

static void *out(int side, int row)
{
    return outputs[side][row] + GUARD;
}

/* Whether the sides agree on n items of each row and wrote no more than `slack` others. Clears the rows. */
static bool agree(int rows, int n, size_t item_size, int slack)
{
    size_t bytes = (size_t)n * item_size, allowed = bytes + (size_t)slack * item_size;
    bool ok = true;

    for (int row = 0; row < 4; row++) {
        check_result(out(1, row), row < rows ? bytes : 0);
        ok &= row >= rows || memcmp(out(0, row), out(1, row), bytes) == 0;
        for (size_t i = 0; i < ROOM; i++)
            if (row >= rows || i < GUARD || i >= GUARD + allowed)
                ok &= outputs[0][row][i] == UNTOUCHED && outputs[1][row][i] == UNTOUCHED;
    }
    memset(outputs, UNTOUCHED, sizeof outputs);
    return ok;
}

static int16_t *shorts(int count, int low, int high)
{
    int16_t *values = noise((size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (int16_t)between(low, high);
    return values;
}

/* In eighths half of the time, so that ties come up. */
static float *floats(int count, int low, int high)
{
    float *values = noise((size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] =
            one_in(2) ? (float)between(8 * low, 8 * high) / 8 : (float)dc_rng_between(&chance, low, high);
    return values;
}

static void column_u8(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        int taps = between(1, 7), stride = n + between(0, 5), bytes = (taps - 1) * stride + n;
        uint8_t *rows = noise((size_t)bytes);
        int16_t *weights = shorts(taps + taps % 2, -6000, 20000);
        if (taps == 1 && n % 2)
            weights[0] = 1 << DC_Q14_BITS;
        for (int s = 0; s < 2; s++)
            sides[s]->column_u8(out(s, 0), rows, stride, weights, taps, n);
        CHECK(agree(1, n, 2, DC_ROW_SLACK));
        free(rows);
        free(weights);
    }
}

/* Weights that sum to 1 take a shorter way, whose sums only just fit where pixels are black or white. */
static void column_u8_of_a_filter(void)
{
    enum { WIDTH = 70, MOST_TAPS = 18 };

    for (int round = 0; round < 4000; round++) {
        int taps = between(2, MOST_TAPS), left = 1 << DC_Q14_BITS;
        uint8_t *rows = noise((size_t)taps * WIDTH);
        int16_t weights[MOST_TAPS] = {0};
        for (int k = 0; k < taps; k++) {
            int share = k + 1 < taps ? between(0, 2 * left / (taps - k)) : left;
            left -= weights[k] = (int16_t)share;
            for (int i = 0; i < 4; i++) /* white under the weights that each rounding leaves short, or long */
                rows[k * WIDTH + i] = (share >> (5 + i / 2) & 1) == i % 2 ? 255 : 0;
            rows[k * WIDTH + 4] = 255;
        }
        for (int s = 0; s < 2; s++)
            sides[s]->column_u8(out(s, 0), rows, WIDTH, weights, taps, WIDTH);
        CHECK(agree(1, WIDTH, 2, DC_ROW_SLACK));
        free(rows);
    }
}

static void column_u16(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        int taps = between(1, 6), stride = n + between(0, 5), bits = between(9, 14);
        int16_t *rows = shorts((taps - 1) * stride + n, 0, (1 << bits) - 1);
        int16_t *weights = shorts(taps + taps % 2, -6000, 20000);
        for (int s = 0; s < 2; s++)
            sides[s]->column_u16(out(s, 0), (uint8_t *)rows, 2 * (ptrdiff_t)stride, weights, taps, n, bits);
        CHECK(agree(1, n, 2, DC_ROW_SLACK));
        free(rows);
        free(weights);
    }
}

static void split(void)
{
    for (int step = 2; step <= 4; step++) {
        for (int n = 0; n <= LONGEST; n++) {
            int16_t *in = shorts(n * step + DC_ROW_SLACK, INT16_MIN, INT16_MAX);
            for (int s = 0; s < 2; s++)
                sides[s]->split((int16_t *[]){out(s, 0), out(s, 1), out(s, 2), out(s, 3)}, in, step, n);
            CHECK(agree(step, n, 2, DC_ROW_SLACK));
            free(in);
        }
    }
}

static void column_bytes(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        int taps = between(1, 13), stride = n + between(0, 5);
        uint8_t *rows = noise((size_t)taps * (size_t)stride + DC_ROW_SLACK);
        int16_t *weights = shorts(taps + taps % 2, -8000 / taps, 30000 / taps);
        for (int s = 0; s < 2; s++)
            sides[s]->column_bytes(out(s, 0), rows, stride, weights, taps, n);
        CHECK(agree(1, n, 1, DC_ROW_SLACK));
        free(rows);
        free(weights);
    }
}

static void split_bytes(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        uint8_t *in = noise(3 * (size_t)n);
        for (int s = 0; s < 2; s++)
            sides[s]->split_bytes((uint8_t *[]){out(s, 0), out(s, 1), out(s, 2)}, in, n);
        CHECK(agree(3, n, 1, DC_ROW_SLACK));
        free(in);
    }
}

static void row_bytes(void)
{
    enum { WIDTH = 100, STRIDE = WIDTH + DC_ROW_SLACK };
    int32_t starts[LONGEST];
    uint16_t shuffles[2 * LONGEST];

    for (int round = 0; round < 400; round++) {
        int n = 8 * between(1, LONGEST / 8), taps = 2 * between(1, 12), rows = one_in(4) ? 1 : 3;
        int16_t *weights = shorts(2 * n * taps, -8000 / taps, 30000 / taps);
        uint8_t *in = noise((size_t)3 * STRIDE);

        for (int i = 0; i < 2 * n * taps; i++)
            weights[i] &= i / 16 % 2 ? 0xff : -1;
        for (ptrdiff_t i = 0; i < n; i++) {
            starts[i] = between(0, WIDTH - 1);
            shuffles[2 * i] = (uint16_t)(0x8000 + between(0, 12));
            shuffles[2 * i + 1] = (uint16_t)(shuffles[2 * i] + 1);
        }
        for (int s = 0; s < 2; s++)
            sides[s]->row_bytes(out(s, 0), ROOM, in, STRIDE, rows,
                                &(dc_row_filter){n, taps, starts, weights, (uint8_t *)shuffles});
        CHECK(agree(rows, n, 1, 0));
        free(in);
        free(weights);
    }
}

static void row_near_far_and_float(void)
{
    enum { WIDTH = 100, MOST_TAPS = 32 };
    int32_t starts[LONGEST];
    uint8_t shuffles[4 * LONGEST];

    for (int round = 0; round < 200; round++) {
        int n = 8 * between(1, LONGEST / 8);
        int16_t *in = shorts(WIDTH + DC_ROW_SLACK, -8000, 24000),
                *weights = shorts(n * MOST_TAPS, -2000, 2700);
        float *wide = floats(WIDTH + DC_ROW_SLACK, 0, 255), *wide_weights = floats(n * MOST_TAPS, -1, 1);
        dc_row_filter near = {n, 2 * between(1, 4), starts, weights, shuffles};
        dc_row_filter far = {n, 8 * between(1, 4), starts, weights, NULL};
        dc_row_filter floating = {n, 4 * between(1, 8), starts, wide_weights, NULL};

        for (int i = 0; i < n; i++) {
            starts[i] = between(0, WIDTH - 1);
            for (int byte = 0, first = 2 * between(0, 6); byte < 4; byte++)
                shuffles[4 * i + byte] = (uint8_t)(first + byte);
        }
        for (int s = 0; s < 2; s++)
            sides[s]->row_near(out(s, 0), in, &near);
        CHECK(agree(1, n, 2, 0));
        for (int s = 0; s < 2; s++)
            sides[s]->row_far(out(s, 0), in, &far);
        CHECK(agree(1, n, 2, 0));
        for (int s = 0; s < 2; s++)
            sides[s]->row_float(out(s, 0), wide, &floating);
        CHECK(agree(1, n, 4, 0));
        free(in);
        free(weights);
        free(wide);
        free(wide_weights);
    }
}

/* Samples take every value, since a sharp filter overshoots. The factors are BT.2020's, which are largest. */
static void narrow_and_yuv(void)
{
    const dc_yuv_fixed fixed = {1024, 9539, {{0, 13752}, {-1535, -5328}, {17545, 0}}};
    const dc_yuv_float wide = {1024, 7.1e-5F, {{0, 1e-4F}, {-1.1e-5F, -4e-5F}, {1.3e-4F, 0}}};

    for (int n = 0; n <= LONGEST; n++) {
        int16_t *planes[3];
        for (int c = 0; c < 3; c++)
            planes[c] =
                shorts(n + DC_ROW_SLACK, n % 2 ? INT16_MIN : 0, n % 2 ? INT16_MAX : 255 << DC_Q6_BITS);
        const int16_t *yuv[] = {planes[0], planes[1], planes[2]};
        for (int s = 0; s < 2; s++)
            sides[s]->narrow(out(s, 0), yuv[0], n);
        CHECK(agree(1, n, 1, DC_ROW_SLACK));
        for (int s = 0; s < 2; s++)
            sides[s]->yuv_to_u8((uint8_t *[]){out(s, 0), out(s, 1), out(s, 2)}, yuv, &fixed, n);
        CHECK(agree(3, n, 1, DC_ROW_SLACK));
        for (int s = 0; s < 2; s++)
            sides[s]->yuv_to_float((float *[]){out(s, 0), out(s, 1), out(s, 2)}, yuv, &wide, n);
        CHECK(agree(3, n, 4, DC_ROW_SLACK));
        for (int c = 0; c < 3; c++)
            free(planes[c]);
    }
}

static void half_chroma(void)
{
    const dc_yuv_fixed matrices[] = {{1024, 9539, {{0, 13752}, {-1535, -5328}, {17545, 0}}},
                                     {0, 8192, {{-8192, 8192}, {8192, 0}, {-8192, -8192}}}};

    for (int n = 0; n <= LONGEST; n++) {
        uint8_t *luma = noise((size_t)n);
        int16_t *u = shorts((n + 1) / 2 + 2, 0, 255 << DC_Q6_BITS),
                *v = shorts((n + 1) / 2 + 2, 0, 255 << DC_Q6_BITS);
        for (size_t m = 0; m < DC_COUNT(matrices); m++) {
            for (int s = 0; s < 2; s++)
                sides[s]->half_chroma_to_u8((uint8_t *[]){out(s, 0), out(s, 1), out(s, 2)}, luma,
                                            (const int16_t *[]){u + 1, v + 1}, &matrices[m], n);
            CHECK(agree(3, n, 1, 0));
        }
        free(luma);
        free(u);
        free(v);
    }
}

static void transpose(void)
{
    for (int stride = 16; stride < 26; stride++) {
        int in_stride = between(32, 70);
        uint8_t *in = noise(15 * (size_t)in_stride + 32);
        for (int s = 0; s < 2; s++)
            sides[s]->transpose(out(s, 0), stride, in, in_stride);
        CHECK(((uint8_t *)out(1, 0))[19 * stride + 7] == in[7 * in_stride + 19]);
        CHECK(agree(1, 31 * stride + 16, 1, 0));
        free(in);
    }
}

static void widen(void)
{
    for (int step = 1; step <= 4; step++) {
        for (int n = 0; n <= LONGEST; n++) {
            uint8_t *in = noise((size_t)DC_MAX((n - 1) * step + 1, 0));
            for (int s = 0; s < 2; s++)
                sides[s]->widen(out(s, 0), in, step, n);
            CHECK(agree(1, n, 4, DC_ROW_SLACK));
            free(in);
        }
    }
}

static void accumulate_and_quantise(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        float *start = floats(n, -20, 280), *in = floats(n + DC_ROW_SLACK, 0, 255);
        for (int s = 0; s < 2; s++) {
            sides[s]->accumulate(memcpy(out(s, 0), start, (size_t)n * sizeof *start), in, -0.3F, n);
            sides[s]->quantise(memcpy(out(s, 1), start, (size_t)n * sizeof *start), n);
        }
        CHECK(agree(2, n, 4, DC_ROW_SLACK));
        free(start);
        free(in);
    }
}

static void interleave(void)
{
    for (int channels = 2; channels <= 4; channels++) {
        for (int n = 0; n <= LONGEST; n++) {
            uint8_t *in[] = {noise((size_t)n), noise((size_t)n), noise((size_t)n), noise((size_t)n)};
            for (int s = 0; s < 2; s++)
                sides[s]->interleave(out(s, 0), (const uint8_t *[]){in[0], in[1], in[2], in[3]}, channels, n);
            CHECK(agree(1, n * channels, 1, 0));
            for (int c = 0; c < 4; c++)
                free(in[c]);
        }
    }
}

static void normalise(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        uint8_t *bytes = noise((size_t)n);
        float *in = floats(n, 0, 255), *mean = floats(n, 0, 1), *gain = floats(n, -5, 5);
        for (int i = 0; n >= 128 && i < 128; i++) /* every byte comes up */
            bytes[i] = (uint8_t)(2 * i + n % 2);
        for (int s = 0; s < 2; s++) {
            sides[s]->normalise_u8(out(s, 0), bytes, n % 3 ? 255 : 1, mean, gain, n);
            sides[s]->normalise(out(s, 1), in, 255, mean, gain, n);
            sides[s]->normalise(out(s, 2), memcpy(out(s, 2), in, (size_t)n * sizeof *in), 255, mean, gain, n);
        }
        CHECK(agree(3, n, 4, 0));
        free(bytes);
        free(in);
        free(mean);
        free(gain);
    }
}

static void squeeze_light(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        size_t bytes = (size_t)n * sizeof(float);
        for (int c = 0; c < 3; c++) {
            float *light = floats(n, -1, n % 2 ? 1 : 50);
            for (int s = 0; s < 2; s++)
                memcpy(out(s, c), light, bytes);
            free(light);
        }
        for (int s = 0; s < 2; s++)
            sides[s]->squeeze_light((float *[]){out(s, 0), out(s, 1), out(s, 2)}, n);
        for (int i = 0; i < n; i++)
            CHECK(((float *)out(1, 0))[i] >= 0 && ((float *)out(1, 0))[i] < 1);
        CHECK(agree(3, n, 4, DC_ROW_SLACK));
    }
}

static void to_u8(void)
{
    for (int n = 0; n <= LONGEST; n++) {
        float *levels = floats(n, -20, 300), *fractions = floats(n, 0, 1),
              *any = noise((size_t)n * sizeof *any);
        for (int s = 0; s < 2; s++) {
            sides[s]->to_u8(out(s, 0), levels, 1, n);
            sides[s]->to_u8(out(s, 1), fractions, 255, n);
            sides[s]->to_u8(out(s, 2), any, 255, n);
        }
        CHECK(agree(3, n, 1, 0));
        free(levels);
        free(fractions);
        free(any);
    }
}

/* Any bits at all, NaN and subnormals among them; then values that often lie halfway. */
static void to_f16_and_bf16(void)
{
    for (int round = 0; round < 10; round++) {
        for (int n = 0; n <= LONGEST; n++) {
            void *in = round % 2 ? noise((size_t)n * sizeof(float)) : floats(n, -1000, 1000);
            for (int s = 0; s < 2; s++) {
                sides[s]->to_f16(out(s, 0), in, n);
                sides[s]->to_bf16(out(s, 1), in, n);
            }
            CHECK(agree(2, n, 2, 0));
            free(in);
        }
    }
}

int main(void)
{
    sides[0] = &dc_portable_kernels;
    sides[1] = dc_best_kernels();
    memset(outputs, UNTOUCHED, sizeof outputs);
    RUN(column_u8);
    RUN(column_u8_of_a_filter);
    RUN(column_u16);
    RUN(split);
    RUN(column_bytes);
    RUN(split_bytes);
    RUN(row_bytes);
    RUN(row_near_far_and_float);
    RUN(narrow_and_yuv);
    RUN(half_chroma);
    RUN(transpose);
    RUN(widen);
    RUN(accumulate_and_quantise);
    RUN(interleave);
    RUN(normalise);
    RUN(squeeze_light);
    RUN(to_u8);
    RUN(to_f16_and_bf16);
#ifdef __x86_64__
    if (dc_cpu_has_avx512()) { /* which hid these of AVX2 */
        static dc_kernels avx2;
        dc_add_avx2_kernels(&avx2);
        sides[1] = &avx2;
        RUN(column_u8);
        RUN(column_u8_of_a_filter);
        RUN(row_near_far_and_float);
    }
#endif
    return check_status();
}
