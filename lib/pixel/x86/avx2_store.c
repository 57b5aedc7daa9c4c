/* Turning, interleaving, normalising and narrowing to the record's type. */
#include "pixel/x86/avx2.h"

/* A record is larger than the nearer caches, so its memory is asked for well before it is written. */
static inline void fetch_for_writing(const void *at)
{
    __builtin_prefetch((const char *)at + 2048, 1);
}

/* Interleaving rows k and k + 8 rotates a byte's 8-bit address by one, so four rounds swap row and column. */
static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride)
{
    vector rows[2][16]; /* a square in each half */
    for (int k = 0; k < 16; k++)
        rows[0][k] = _mm256_loadu_si256((const void *)(in + k * in_stride));
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        const vector *from = rows[round % 2];
        vector *to = rows[1 - round % 2];
        for (ptrdiff_t k = 0; k < 8; k++) {
            to[2 * k] = _mm256_unpacklo_epi8(from[k], from[k + 8]);
            to[2 * k + 1] = _mm256_unpackhi_epi8(from[k], from[k + 8]);
        }
    }
    for (int k = 0; k < 16; k++)
        _mm256_storeu2_m128i((void *)(out + (k + 16) * out_stride), (void *)(out + k * out_stride),
                             rows[0][k]);
}

/* A shuffle puts each channel's 16 samples where one of the three outputs needs them, and blends pick them
 * out. */
static void interleave3(uint8_t *out, const uint8_t *const rows[4], int n)
{
    const vector place0 = twice(_mm_setr_epi8(0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5));
    const vector place1 = twice(_mm_setr_epi8(5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10));
    const vector place2 = twice(_mm_setr_epi8(10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15));
    const vector third1 = twice(_mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0));
    const vector third2 = twice(_mm_setr_epi8(0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0));
    const uint8_t *reds = rows[0], *greens = rows[1], *blues = rows[2];

    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector r = _mm256_shuffle_epi8(load(reds + i), place0),
               g = _mm256_shuffle_epi8(load(greens + i), place1);
        vector b = _mm256_shuffle_epi8(load(blues + i), place2);
        vector first = _mm256_blendv_epi8(_mm256_blendv_epi8(r, g, third1), b, third2);
        vector second = _mm256_blendv_epi8(_mm256_blendv_epi8(g, b, third1), r, third2);
        vector third = _mm256_blendv_epi8(_mm256_blendv_epi8(b, r, third1), g, third2);
        uint8_t *at = out + 3 * (ptrdiff_t)i;
        fetch_for_writing(at);
        fetch_for_writing(at + 64);
        store(at, _mm256_permute2x128_si256(first, second, 0x20));
        store(at + 32, _mm256_blend_epi32(third, first, 0xf0));
        store(at + 64, _mm256_permute2x128_si256(second, third, 0x31));
    }
}

static void interleave4(uint8_t *out, const uint8_t *const rows[4], int n)
{
    for (int i = 0; i < n; i = advance(i, 32, n)) {
        vector r = load(rows[0] + i), g = load(rows[1] + i), b = load(rows[2] + i), a = load(rows[3] + i);
        vector rg[2] = {_mm256_unpacklo_epi8(r, g), _mm256_unpackhi_epi8(r, g)};
        vector ba[2] = {_mm256_unpacklo_epi8(b, a), _mm256_unpackhi_epi8(b, a)};
        for (ptrdiff_t half = 0; half < 2; half++) {
            vector low = _mm256_unpacklo_epi16(rg[half], ba[half]),
                   high = _mm256_unpackhi_epi16(rg[half], ba[half]);
            uint8_t *at = out + 4 * (ptrdiff_t)i + 32 * half;
            store(at, _mm256_permute2x128_si256(low, high, 0x20));
            store(at + 64, _mm256_permute2x128_si256(low, high, 0x31));
        }
    }
}

static void interleave(uint8_t *out, const uint8_t *const rows[4], int channels, int n)
{
    if (n >= 32 && channels == 3)
        interleave3(out, rows, n);
    else if (n >= 32 && channels == 4)
        interleave4(out, rows, n);
    else
        dc_portable_kernels.interleave(out, rows, channels, n);
}

static inline void store_normalised(float *out, __m256 values, const float *mean, const float *gain)
{
    _mm256_storeu_ps(out, (values - _mm256_loadu_ps(mean)) * _mm256_loadu_ps(gain));
}

static inline __m256 load_bytes(const uint8_t *in)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(in)));
}

/* Dividing is slow. A byte times 0x1.01p-8 is exact, and adding the rest of 1/255 then rounds as a division
 * does. */
static void normalise_u8(float *out, const uint8_t *in, float divisor, const float *mean, const float *gain,
                         int n)
{
    int i = 0;
    for (; divisor == 255 && i + 16 <= n; i += 16) {
        fetch_for_writing(out + i);
        for (int at = i; at < i + 16; at += 8) {
            __m256 bytes = load_bytes(in + at);
            store_normalised(out + at, bytes * 0x1.01p-8F + bytes * 0x1.010102p-24F, mean + at, gain + at);
        }
    }
    for (; i + 8 <= n; i += 8)
        store_normalised(out + i, load_bytes(in + i) / divisor, mean + i, gain + i);
    if (i < n)
        dc_portable_kernels.normalise_u8(out + i, in + i, divisor, mean + i, gain + i, n - i);
}

static void normalise(float *out, const float *in, float divisor, const float *mean, const float *gain, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8)
        store_normalised(out + i, _mm256_loadu_ps(in + i) / divisor, mean + i, gain + i);
    dc_portable_kernels.normalise(out + i, in + i, divisor, mean + i, gain + i, n - i);
}

static __m256i levels(const float *in, float factor)
{
    __m256 above_black = _mm256_max_ps(_mm256_loadu_ps(in) * factor, _mm256_setzero_ps());
    return _mm256_cvttps_epi32(_mm256_min_ps(above_black, _mm256_set1_ps(255)) + 0.5F);
}

static void to_u8(uint8_t *out, const float *in, float factor, int n)
{
    const __m256i across_halves = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    int i = 0;

    for (; i + 32 <= n; i += 32) {
        __m256i first = _mm256_packs_epi32(levels(in + i, factor), levels(in + i + 8, factor)),
                second = _mm256_packs_epi32(levels(in + i + 16, factor), levels(in + i + 24, factor));
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), across_halves));
    }
    dc_portable_kernels.to_u8(out + i, in + i, factor, n - i);
}

static void to_f16(uint16_t *out, const float *in, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
    dc_portable_kernels.to_f16(out + i, in + i, n - i);
}

static void to_bf16(uint16_t *out, const float *in, int n)
{
    int i = 0;
    for (; i + 8 <= n; i += 8) {
        __m256 values = _mm256_loadu_ps(in + i);
        vector bits = _mm256_castps_si256(values),
               nan = _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
        vector odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
        bits =
            _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7fff)), odd), 16);
        bits = _mm256_blendv_epi8(bits, _mm256_set1_epi32(0x7fc0), nan);
        _mm_storeu_si128((void *)(out + i),
                         _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1)));
    }
    dc_portable_kernels.to_bf16(out + i, in + i, n - i);
}

void dc_add_avx2_storing(dc_kernels *kernels)
{
    kernels->transpose = transpose;
    kernels->interleave = interleave;
    kernels->normalise_u8 = normalise_u8;
    kernels->normalise = normalise;
    kernels->to_u8 = to_u8;
    kernels->to_f16 = to_f16;
    kernels->to_bf16 = to_bf16;
}
