#include "input/order.h"

#include <stdlib.h>
#include <string.h>

static size_t count_listed(const dc_inputs *inputs)
{
    return inputs->list.count - inputs->unlisted;
}

static void permute(dc_order *order, uint64_t epoch)
{
    dc_rng rng = dc_rng_for(dc_rng_start(order->seed, epoch, ""), "order");
    size_t count = order->all, *places = order->places;

    for (size_t i = 0; i < count; i++)
        places[i] = i;
    dc_rng_shuffle(&rng, places, count, sizeof *places);
    order->epoch = epoch;
}

static bool divide(dc_order *order, dc_part part, const dc_order_options *options, dc_error *err)
{
    size_t parts = (size_t)DC_MAX(part.count, 1);

    order->part = (dc_part){part.index, (int64_t)parts};
    order->own = order->all / parts + ((size_t)part.index < order->all % parts);
    order->count += order->own;
    if (!options->shuffle)
        return true;
    if (!(order->places = dc_alloc((order->all + 1) * sizeof *order->places, err)))
        return false;
    permute(order, (uint64_t)options->epoch);
    return true;
}

bool dc_order_open(dc_order *order, const dc_inputs *inputs, dc_part part, const dc_order_options *options,
                   uint64_t seed, dc_error *err)
{
    *order = (dc_order){
        inputs, 0, count_listed(inputs), inputs->unlisted, .seed = seed, .lock = PTHREAD_MUTEX_INITIALIZER};
    return divide(order, part, options, err);
}

bool dc_order_open_operand(dc_order *order, const dc_inputs *inputs, size_t operand, dc_part part,
                           const dc_order_options *options, uint64_t seed, dc_error *err)
{
    const size_t *bounds = inputs->operands.at + operand;

    *order = (dc_order){inputs, bounds[0], bounds[1] - bounds[0],
                        .seed = dc_rng_nth((dc_rng){seed}, operand).state, .lock = PTHREAD_MUTEX_INITIALIZER};
    return divide(order, part, options, err);
}

static void digest_number(dc_digester *digester, uint64_t number)
{
    dc_digest_add(digester, &number, sizeof number);
}

dc_digest dc_order_digest(const dc_order *order, const dc_weights *weights, dc_mixing mixing)
{
    dc_digester digester = dc_digest_start();

    if (order->places) {
        digest_number(&digester, order->seed);
        dc_digest_add(&digester, &mixing, sizeof mixing);
    }
    for (size_t i = 0; i < weights->count; i++) {
        dc_digest_add(&digester, &weights->at[i], sizeof *weights->at);
        digest_number(&digester, order->inputs->operands.at[i]);
    }
    for (size_t i = 0; i < order->inputs->list.count; i++) {
        const dc_input *input = &order->inputs->list.at[i];
        const char *name = input->key, *slash = strrchr(name, '/');
        if (strncmp(name, DC_COMMAND_PREFIX, strlen(DC_COMMAND_PREFIX)) == 0)
            name += strlen(DC_COMMAND_PREFIX);
        dc_digest_add_text(&digester, slash ? slash + 1 : name);
        if (input->listed)
            digest_number(&digester, (uint64_t)input->listed->samples);
    }
    return dc_digest_finish(&digester);
}

const dc_input *dc_order_input_at(dc_order *order, uint64_t epoch, size_t place)
{
    if (order->places) {
        pthread_mutex_lock(&order->lock);
        if (epoch != order->epoch)
            permute(order, epoch);
        place = order->places[place];
        pthread_mutex_unlock(&order->lock);
    }
    return &order->inputs->list.at[order->first + place];
}

const dc_input *dc_order_input(dc_order *order, uint64_t epoch, size_t number)
{
    if (number >= order->own)
        return &order->inputs->list.at[count_listed(order->inputs) + number - order->own];
    return dc_order_input_at(order, epoch, (size_t)order->part.index + number * (size_t)order->part.count);
}

void dc_order_free(dc_order *order)
{
    free(order->places);
    order->places = NULL;
}

static void *take_one(dc_shuffler *s)
{
    void **place = &s->held.at[dc_rng_below(&s->rng, (int64_t)s->held.count)], *taken = *place;
    *place = s->held.at[--s->held.count];
    return taken;
}

bool dc_shuffler_put(dc_shuffler *s, void *in, void **out)
{
    if (!DC_PUSH(&s->held, in))
        return false;
    *out = s->held.count >= s->size ? take_one(s) : NULL;
    return true;
}

void *dc_shuffler_drain(dc_shuffler *s)
{
    if (s->held.count)
        return take_one(s);
    free(s->held.at);
    *s = (dc_shuffler){0};
    return NULL;
}
