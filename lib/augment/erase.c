#include "augment/erase.h"

#include <math.h>
#include <pthread.h>

#define CELLS 1024 /* of the normal distribution, each as likely as the next */
#define CURVED 4   /* of them at each end, where a straight line would not do */

dc_box dc_erase_choose(double chance, dc_size size, dc_rng rng)
{
    if (dc_rng_between(&rng, 0, 1) >= chance)
        return (dc_box){0};
    for (int attempt = 0; attempt < 10; attempt++) {
        double area = (double)size.width * size.height * dc_rng_between(&rng, 0.02, 0.33);
        double ratio = exp(dc_rng_between(&rng, log(0.3), log(3.3)));
        long height = lrint(sqrt(area * ratio)), width = lrint(sqrt(area / ratio));
        if (height < size.height && width < size.width)
            return DC_MIN(height, width) > 0 ? dc_place_randomly(&rng, size, (int)width, (int)height)
                                             : (dc_box){0};
    }
    return (dc_box){0};
}

/* What this share of a standard normal distribution lies below, by Newton's method on its tail's logarithm.
 */
static double quantile(double share)
{
    double tail = fmin(share, 1 - share), x = sqrt(-2 * log(2 * tail));

    for (int i = 0; i < 4; i++) {
        double beyond = erfc(x * M_SQRT1_2) / 2;
        x += log(beyond / tail) * beyond * sqrt(2 * M_PI) * exp(x * x / 2);
    }
    return share < 0.5 ? -x : x;
}

static float edges[CELLS];

static void find_edges(void)
{
    for (int i = 1; i < CELLS; i++)
        edges[i] = (float)quantile((double)i / CELLS);
}

static float normal(uint32_t bits)
{
    const uint32_t each = UINT32_MAX / CELLS + 1, cell = bits / each;

    if (cell < CURVED || cell >= CELLS - CURVED)
        return (float)quantile((bits + 0.5) * 0x1p-32);
    return edges[cell] + (edges[cell + 1] - edges[cell]) * ((float)(bits % each) / (float)each);
}

static void put_noise(void *row, dc_dtype type, size_t step, size_t count, dc_rng *rng)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++) {
        bits = i % 2 ? bits >> 32 : dc_rng_bits(rng);
        if (type == DC_F32)
            ((float *)row)[i * step] = normal((uint32_t)bits);
        else if (type == DC_U8)
            ((uint8_t *)row)[i * step] = (uint8_t)bits;
        else if (type == DC_U16)
            ((uint16_t *)row)[i * step] = (uint16_t)bits;
        else
            ((uint16_t *)row)[i * step] =
                (type == DC_F16 ? dc_f16_from_float : dc_bf16_from_float)(normal((uint32_t)bits));
    }
}

/* The noise does not depend on the layout. */
void dc_erase(const dc_pixel_options *o, const dc_geometry *g, dc_box box, dc_rng noise, dc_target target)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool planar = o->layout != DC_HWC;
    size_t size = dc_dtype_size(o->type), step = planar ? 1 : (size_t)g->channels;

    if (o->erase_fill == DC_ERASE_NOISE)
        pthread_once(&once, find_edges);
    for (size_t c = 0; c < (size_t)g->channels; c++) {
        for (int y = box.y; y < box.y + box.height; y++) {
            size_t pixel = (size_t)y * (size_t)g->output.width + (size_t)box.x;
            uint8_t *row =
                (uint8_t *)target.data + c * (planar ? target.channel_bytes : size) + pixel * step * size;
            if (o->erase_fill == DC_ERASE_NOISE)
                put_noise(row, o->type, step, (size_t)box.width, &noise);
            else if (planar || !c)
                memset(row, 0, (size_t)box.width * step * size);
        }
    }
}
