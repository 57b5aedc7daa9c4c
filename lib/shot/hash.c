/* The perceptual hash. It is worked in integers, so that every machine gives the same. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "shot/thumbnail.h"

enum { FREQUENCIES = 8, BITS = FREQUENCIES * FREQUENCIES, ONE = 1024 };

/* For each length, the cosines of frequencies 1 to 8. Those of 0 would mostly tell where the sky is. */
static int16_t cosines[DC_THUMB_WIDTH + 1][FREQUENCIES][DC_THUMB_WIDTH];

static void make_cosines(void)
{
    for (int length = 2; length <= DC_THUMB_WIDTH; length += 2) /* bars come in pairs */
        for (int f = 0; f < FREQUENCIES; f++)
            for (int i = 0; i < length; i++)
                cosines[length][f][i] = (int16_t)lround(ONE * cos(M_PI * (f + 1) * (i + 0.5) / length));
}

static void transform(const dc_thumbnail *thumbnail, int32_t terms[BITS])
{
    const dc_box box = thumbnail->inside;
    int64_t sums[BITS] = {0};

    for (int y = 0; y < box.height; y++) {
        const uint8_t *row = &thumbnail->cells[box.y + y][box.x];
        for (int u = 0; u < FREQUENCIES; u++) {
            int32_t across = 0;
            for (int x = 0; x < box.width; x++)
                across += (int16_t)row[x] * cosines[box.width][u][x];
            for (int v = 0; v < FREQUENCIES; v++)
                sums[v * FREQUENCIES + u] += (int64_t)across * cosines[box.height][v][y];
        }
    }
    for (int i = 0; i < BITS; i++)
        terms[i] = (int32_t)(sums[i] / ONE);
}

uint64_t dc_thumbnail_hash(const dc_thumbnail *thumbnail)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int32_t terms[BITS];
    uint64_t hash = 0;

    if (thumbnail->contrast < DC_FLAT_CONTRAST / 2)
        return 0;
    pthread_once(&once, make_cosines);
    transform(thumbnail, terms);
    for (int i = 0; i < BITS; i++) {
        int lower = 0;
        for (int other = 0; other < BITS; other++)
            lower += terms[other] < terms[i];
        hash = hash << 1 | (lower >= BITS / 2);
    }
    return hash;
}
