#include "input/mixture.h"

#include <math.h>
#include <stdlib.h>

static void move_to(dc_ingredient *input, uint64_t taken)
{
    dc_rng rng = dc_rng_nth(input->rng, taken);

    input->taken = taken;
    input->due = input->share > 0 ? ((double)taken + dc_rng_between(&rng, 0, 1)) / input->share : INFINITY;
}

/* By any time t, between t - count and t + count items have fallen due. The rest of the margin is for
 * rounding. */
static void move_near(dc_mixture *m, uint64_t position)
{
    const double slightly_less = 1 - 0x1p-44;
    double time = fmax((double)position * slightly_less - (double)m->count - 1, 0);

    m->position = 0;
    for (dc_ingredient *input = m->inputs; input < m->inputs + m->count; input++) {
        move_to(input, (uint64_t)fmax(time * input->share * slightly_less - 1, 0));
        while (input->due < time)
            move_to(input, input->taken + 1);
        m->position += input->taken;
    }
}

static dc_ingredient *earliest(const dc_mixture *m)
{
    dc_ingredient *first = m->inputs;

    for (dc_ingredient *input = first + 1; input < m->inputs + m->count; input++)
        if (input->due < first->due)
            first = input;
    return first;
}

bool dc_mixture_open(dc_mixture *m, const dc_weights *weights, dc_rng rng, dc_error *err)
{
    double total = 0;

    *m = (dc_mixture){dc_alloc(weights->count * sizeof *m->inputs, err), .count = weights->count};
    if (!m->inputs)
        return false;
    for (size_t i = 0; i < m->count; i++)
        total += weights->at[i];
    for (size_t i = 0; i < m->count; i++)
        m->inputs[i] = (dc_ingredient){weights->at[i] / total, .rng = dc_rng_nth(rng, i)};
    move_near(m, 0);
    return true;
}

size_t dc_mixture_at(dc_mixture *m, uint64_t position, uint64_t *taken)
{
    if (position < m->position || position - m->position > 4 * m->count + (position >> 40))
        move_near(m, position);
    dc_ingredient *input = earliest(m);
    for (; m->position < position; m->position++) {
        move_to(input, input->taken + 1);
        input = earliest(m);
    }
    *taken = input->taken;
    return (size_t)(input - m->inputs);
}

void dc_mixture_free(dc_mixture *mixture)
{
    free(mixture->inputs);
    *mixture = (dc_mixture){0};
}
