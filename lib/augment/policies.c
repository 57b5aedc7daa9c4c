/* Policies only draw operations, with the chances and strengths that torchvision and timm give them. */
#include <math.h>

#include "augment/list.h"

#define NOTHING (-1) /* in place of an operation */
#define LAST_BIN 30

static void add(dc_steps *steps, int op, double value)
{
    if (op != NOTHING)
        steps->at[steps->count++] =
            (dc_step){op, dc_step_value(DC_CLAMP(value, dc_ops[op].least, dc_ops[op].most))};
}

static double draw_sign(dc_rng *rng)
{
    return dc_rng_below(rng, 2) ? -1 : 1;
}

void dc_draw_op(const dc_augment_entry *e, dc_size size, dc_rng *rng, dc_steps *steps)
{
    double low = e->values[0], high = e->values[1];

    (void)size;
    add(steps, e->op,
        dc_ops[e->op].is_whole ? floor(dc_rng_between(rng, low, high + 1)) : dc_rng_between(rng, low, high));
}

void dc_draw_jitter(const dc_augment_entry *e, dc_size size, dc_rng *rng, dc_steps *steps)
{
    int order[] = {DC_OP_BRIGHTNESS, DC_OP_CONTRAST, DC_OP_SATURATION, DC_OP_HUE}; /* as its values are */

    (void)size;
    dc_rng_shuffle(rng, order, DC_COUNT(order), sizeof *order);
    for (size_t i = 0; i < DC_COUNT(order); i++) {
        double spread = e->values[order[i]], neutral = order[i] != DC_OP_HUE;
        double value = dc_rng_between(rng, fmax(neutral - spread, dc_ops[order[i]].least), neutral + spread);
        if (spread > 0)
            add(steps, order[i], value);
    }
}

/* torchvision */

/* What the last bin does. */
typedef struct {
    double shear, shift_x, shift_y, degrees, enhancement, bits_lost;
} strengths;

static double binned_value(int op, const strengths *most, double bin, double sign)
{
    switch (op) {
    case DC_OP_SHEAR_X:
    case DC_OP_SHEAR_Y:
        return sign * most->shear * bin / LAST_BIN;
    case DC_OP_TRANSLATE_X:
        return sign * floor(most->shift_x * bin / LAST_BIN);
    case DC_OP_TRANSLATE_Y:
        return sign * floor(most->shift_y * bin / LAST_BIN);
    case DC_OP_ROTATE:
        return sign * most->degrees * bin / LAST_BIN;
    case DC_OP_POSTERIZE:
        return 8 - rint(most->bits_lost * bin / LAST_BIN);
    case DC_OP_SOLARIZE:
        return 255 - 255 * bin / LAST_BIN;
    default:
        return 1 + sign * most->enhancement * bin / LAST_BIN;
    }
}

static void draw_binned(const strengths *most, double bin, dc_rng *rng, dc_steps *steps)
{
    static const int ops[] = {
        NOTHING,         DC_OP_SHEAR_X,    DC_OP_SHEAR_Y,      DC_OP_TRANSLATE_X, DC_OP_TRANSLATE_Y,
        DC_OP_ROTATE,    DC_OP_BRIGHTNESS, DC_OP_SATURATION,   DC_OP_CONTRAST,    DC_OP_SHARPNESS,
        DC_OP_POSTERIZE, DC_OP_SOLARIZE,   DC_OP_AUTOCONTRAST, DC_OP_EQUALIZE};
    int op = ops[dc_rng_below(rng, DC_COUNT(ops))];

    add(steps, op, binned_value(op, most, bin, draw_sign(rng)));
}

void dc_draw_trivial(const dc_augment_entry *e, dc_size size, dc_rng *rng, dc_steps *steps)
{
    static const strengths most = {0.99, 32, 32, 135, 0.99, 6};

    (void)e;
    (void)size;
    draw_binned(&most, (double)dc_rng_below(rng, LAST_BIN + 1), rng, steps);
}

void dc_draw_randaugment(const dc_augment_entry *e, dc_size size, dc_rng *rng, dc_steps *steps)
{
    strengths most = {0.3, 150.0 * size.width / 331, 150.0 * size.height / 331, 30, 0.9, 4};

    for (int i = 0; i < e->count; i++)
        draw_binned(&most, e->magnitude, rng, steps);
}

/* timm */

static double draw_level(const dc_augment_entry *e, dc_rng *rng)
{
    double first = dc_rng_between(rng, 0, 1), second = dc_rng_between(rng, 0, 2 * M_PI);
    double level = e->deviation > 100 ? first * e->magnitude
                                      : e->magnitude + e->deviation * sqrt(-2 * log(1 - first)) * cos(second);

    return DC_CLAMP(level, 0, e->most_magnitude);
}

/* `share` is the level over 10. */
static double timm_value(int op, bool increasing, dc_size size, double share, double sign)
{
    switch (op) {
    case DC_OP_SHEAR_X:
    case DC_OP_SHEAR_Y:
        return sign * 0.3 * share;
    case DC_OP_TRANSLATE_X:
        return sign * 0.45 * share * size.width;
    case DC_OP_TRANSLATE_Y:
        return sign * 0.45 * share * size.height;
    case DC_OP_ROTATE:
        return sign * 30 * share;
    case DC_OP_POSTERIZE:
        return increasing ? 4 - floor(4 * share) : floor(4 * share);
    case DC_OP_SOLARIZE:
        return increasing ? 256 - floor(256 * share) : floor(256 * share);
    case DC_OP_SOLARIZE_ADD:
        return fmin(128, floor(110 * share));
    default:
        return increasing ? fmax(0.1, 1 + sign * 0.9 * share) : 0.1 + 1.8 * share;
    }
}

void dc_draw_timm(const dc_augment_entry *e, dc_size size, dc_rng *rng, dc_steps *steps)
{
    static const int ops[] = {DC_OP_AUTOCONTRAST, DC_OP_EQUALIZE,    DC_OP_INVERT,       DC_OP_ROTATE,
                              DC_OP_POSTERIZE,    DC_OP_SOLARIZE,    DC_OP_SOLARIZE_ADD, DC_OP_SATURATION,
                              DC_OP_CONTRAST,     DC_OP_BRIGHTNESS,  DC_OP_SHARPNESS,    DC_OP_SHEAR_X,
                              DC_OP_SHEAR_Y,      DC_OP_TRANSLATE_X, DC_OP_TRANSLATE_Y};

    for (int i = 0; i < e->count; i++) {
        int op = ops[dc_rng_below(rng, DC_COUNT(ops))];
        double share = draw_level(e, rng) / 10, sign = draw_sign(rng);
        if (dc_rng_between(rng, 0, 1) < e->each_chance)
            add(steps, op, timm_value(op, e->increasing, size, share, sign));
    }
}
