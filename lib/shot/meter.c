#include "shot/meter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "shot/match.h"

#define RING (DC_LOOK_BACK + 1)
#define STANDARD_CONTRAST 32
#define NOISE_CONTRAST 3 /* levels; added to a picture's, so that coding noise is not magnified with it */
#define FLAT_STEP 64     /* levels between flat pictures that are a change of 1 */
#define LEAST_FIT 0.3f

typedef struct {
    dc_thumbnail thumbnail;
    dc_normalised normalised; /* inside its own bars */
} frame;

struct dc_meter {
    dc_size shown;
    dc_match *match;
    dc_reducer reducer;
    size_t count;
    frame ring[RING];
    dc_luma_rows rows[2];

    /* For joining */
    dc_thumbnail first[DC_LOOK_BACK];
    size_t first_count;
    dc_luma_rows first_rows;
};

dc_meter *dc_meter_new(dc_size shown, dc_error *err)
{
    dc_meter *meter = dc_alloc(sizeof *meter, err);

    if (meter) {
        meter->shown = shown;
        meter->match = dc_best_match();
    }
    return meter;
}

void dc_meter_free(dc_meter *meter)
{
    if (!meter)
        return;
    dc_reducer_free(&meter->reducer);
    dc_buffer_free(&meter->rows[0].codes);
    dc_buffer_free(&meter->rows[1].codes);
    dc_buffer_free(&meter->first_rows.codes);
    free(meter);
}

static void normalise(const dc_thumbnail *thumbnail, dc_box box, dc_normalised *out)
{
    float mean, deviation;

    dc_thumbnail_levels(thumbnail, box, &mean, &deviation);
    float gain = STANDARD_CONTRAST / (deviation + NOISE_CONTRAST), offset = 128.5f - mean * gain;
    memset(out, 128, sizeof *out);
    for (int y = box.y; y < box.y + box.height; y++) {
        uint8_t *restrict row = &out->cells[DC_REACH_Y + y][DC_REACH_X];
        for (int x = box.x; x < box.x + box.width; x++) {
            float value = (float)thumbnail->cells[y][x] * gain + offset;
            row[x] = (uint8_t)DC_CLAMP(value, 0, 255);
        }
        memset(row - DC_REACH_X, row[0], DC_REACH_X);
        memset(row + DC_THUMB_WIDTH, row[DC_THUMB_WIDTH - 1], DC_REACH_X);
    }
    for (int y = 0; y < DC_REACH_Y; y++) {
        const int last = DC_REACH_Y + DC_THUMB_HEIGHT - 1;
        memcpy(out->cells[y], out->cells[DC_REACH_Y], sizeof *out->cells);
        memcpy(out->cells[last + 1 + y], out->cells[last], sizeof *out->cells);
    }
}

/* Of two centred boxes. */
static dc_box enclose(dc_box a, dc_box b)
{
    return (dc_box){DC_MIN(a.x, b.x), DC_MIN(a.y, b.y), DC_MAX(a.width, b.width), DC_MAX(a.height, b.height)};
}

static const dc_normalised *normalised_in(const frame *f, dc_box box, dc_normalised *scratch)
{
    if (memcmp(&box, &f->thumbnail.inside, sizeof box) == 0)
        return &f->normalised;
    normalise(&f->thumbnail, box, scratch);
    return scratch;
}

static float mean_distance(const uint8_t *a, const uint8_t *b, size_t count)
{
    unsigned sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += (unsigned)abs(a[i] - b[i]);
    return (float)sum / (float)count;
}

static float cell_distance(const dc_thumbnail *a, const dc_thumbnail *b)
{
    return mean_distance((const uint8_t *)a->cells, (const uint8_t *)b->cells, sizeof a->cells);
}

/* A flat picture has no shapes to match, so its level and colour must tell. */
static float flat_change(const dc_thumbnail *a, const dc_thumbnail *b)
{
    if (DC_MIN(a->contrast, b->contrast) >= DC_FLAT_CONTRAST)
        return 0;
    bool both = DC_MAX(a->contrast, b->contrast) < DC_FLAT_CONTRAST;
    float levels = both ? mean_distance(a->tint, b->tint, sizeof a->tint) : cell_distance(a, b);
    return fminf(levels / FLAT_STEP, 1);
}

static float change_between(const dc_meter *meter, const frame *now, const frame *before)
{
    dc_box box = enclose(now->thumbnail.inside, before->thumbnail.inside);
    dc_normalised scratch[2];
    unsigned sum =
        meter->match(normalised_in(now, box, &scratch[0]), normalised_in(before, box, &scratch[1]));
    float unmatched = (float)sum / (float)(box.width * box.height * STANDARD_CONTRAST);

    return fmaxf(unmatched, flat_change(&now->thumbnail, &before->thumbnail));
}

static dc_blend blend_between(const dc_meter *meter, const frame *start, const frame *middle,
                              const frame *end)
{
    const uint8_t *a = (const uint8_t *)start->thumbnail.cells, *m = (const uint8_t *)middle->thumbnail.cells,
                  *b = (const uint8_t *)end->thumbnail.cells;
    int32_t apart = 0, off = 0;

    for (size_t i = 0; i < sizeof start->thumbnail.cells; i++) {
        int16_t step = (int16_t)(a[i] - b[i]), error = (int16_t)(2 * m[i] - a[i] - b[i]);
        apart += step * step;
        off += error * error;
    }
    float fit = apart ? 1 - sqrtf((float)off / (float)apart) / 2 : 0;
    if (fit < LEAST_FIT)
        return (dc_blend){0};
    float ends = (start->thumbnail.detail + end->thumbnail.detail) / 2;
    return (dc_blend){change_between(meter, end, start), fit,
                      2 * (ends - middle->thumbnail.detail) / (ends + 1),
                      fabsf(ends - end->thumbnail.detail) / (ends + 1)};
}

/* Coding noise is spread thinly, and anything that moves shows in some cell. */
static float stir_between(const dc_thumbnail *now, const dc_thumbnail *before)
{
    const uint8_t *a = (const uint8_t *)now->cells, *b = (const uint8_t *)before->cells;
    uint8_t most = 0;

    for (size_t i = 0; i < sizeof now->cells; i++) {
        uint8_t step = (uint8_t)(DC_MAX(a[i], b[i]) - DC_MIN(a[i], b[i]));
        most = DC_MAX(most, step);
    }
    return (float)most / (1.5f + now->contrast / 12);
}

static float jolt_between(const dc_thumbnail *now, const dc_thumbnail *before)
{
    enum { CELLS = DC_THUMB_HEIGHT * 3 / 4 * DC_THUMB_WIDTH };
    const uint8_t *a = (const uint8_t *)now->cells, *b = (const uint8_t *)before->cells;
    int32_t sum = 0, spread = 0;

    for (int i = 0; i < CELLS; i++)
        sum += a[i] - b[i];
    for (int i = 0, mean = sum / CELLS; i < CELLS; i++)
        spread += abs(a[i] - b[i] - mean);
    return (float)spread / CELLS;
}

static frame *frame_back(dc_meter *meter, int lag)
{
    return &meter->ring[(meter->count - (size_t)lag) % RING];
}

/* For the frame that has just been put in the ring, and is not yet counted. */
static void measure_motion(dc_meter *meter, const dc_luma_rows *rows, dc_measures *measures)
{
    const dc_thumbnail *now = &frame_back(meter, 0)->thumbnail, *before = &frame_back(meter, 1)->thumbnail;
    const dc_luma_rows *earlier = &meter->rows[(meter->count - 1) % 2];
    bool is_same_format = rows->width == earlier->width && rows->codes.size == earlier->codes.size &&
                          rows->gain == earlier->gain;

    measures->motion =
        is_same_format ? rows->gain * mean_distance(rows->codes.data, earlier->codes.data, rows->codes.size)
                       : cell_distance(now, before);
    measures->jolt = jolt_between(now, before);
    measures->stir = stir_between(now, before);
}

/* Likewise, and then it is counted. */
static void measure_changes(dc_meter *meter, dc_measures *measures)
{
    frame *now = frame_back(meter, 0);

    normalise(&now->thumbnail, now->thumbnail.inside, &now->normalised);
    if (meter->count >= DC_DRIFT_LAG)
        measures->drift = stir_between(&now->thumbnail, &frame_back(meter, DC_DRIFT_LAG)->thumbnail);
    for (int i = 0; i < DC_LAGS && (size_t)dc_lags[i] <= meter->count; i++)
        measures->change[i] = change_between(meter, now, frame_back(meter, dc_lags[i]));
    for (int i = 0; i < DC_SPANS && (size_t)dc_spans[i] <= meter->count; i++)
        measures->blends[i] =
            blend_between(meter, frame_back(meter, dc_spans[i]), frame_back(meter, dc_spans[i] / 2), now);
    meter->count++;
}

bool dc_meter_put(dc_meter *meter, const dc_picture *picture, dc_measures *measures, dc_error *err)
{
    dc_thumbnail *thumbnail = &frame_back(meter, 0)->thumbnail;
    dc_luma_rows *rows = &meter->rows[meter->count % 2];

    if (!dc_reduce(&meter->reducer, picture, meter->shown, thumbnail, rows, measures, err))
        return false;
    if (meter->count) {
        measure_motion(meter, rows, measures);
    } else {
        meter->first_rows = *rows;
        meter->first_rows.codes = (dc_buffer){0};
        dc_buffer_append(&meter->first_rows.codes, rows->codes.data, rows->codes.size);
    }
    if (meter->count < DC_LOOK_BACK)
        meter->first[meter->first_count++] = *thumbnail;
    measure_changes(meter, measures);
    return dc_buffer_check(&meter->first_rows.codes, err);
}

void dc_meter_join(dc_meter *before, const dc_meter *after, dc_measures *measures)
{
    for (size_t i = 0; i < after->first_count; i++) {
        frame_back(before, 0)->thumbnail = after->first[i];
        if (!i)
            measure_motion(before, &after->first_rows, measures);
        measure_changes(before, &measures[i]);
    }
}
