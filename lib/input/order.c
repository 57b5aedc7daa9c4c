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
    size_t count = count_listed(order->inputs), *places = order->places;

    for (size_t i = 0; i < count; i++)
        places[i] = i;
    dc_rng_shuffle(&rng, places, count, sizeof *places);
    order->epoch = epoch;
}

bool dc_order_open(dc_order *order, const dc_inputs *inputs, dc_part part, const dc_order_options *options,
                   uint64_t seed, dc_error *err)
{
    size_t all = count_listed(inputs), parts = (size_t)DC_MAX(part.count, 1);
    size_t own = all / parts + ((size_t)part.index < all % parts);

    *order = (dc_order){inputs, own + inputs->unlisted,           own, {part.index, (int64_t)parts},
                        seed,   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!options->shuffle)
        return true;
    if (!(order->places = dc_alloc((all + 1) * sizeof *order->places, err)))
        return false;
    permute(order, (uint64_t)options->epoch);
    return true;
}

dc_digest dc_order_digest(const dc_order *order, int64_t buffer)
{
    dc_digester digester = dc_digest_start();

    if (order->places)
        dc_digest_add(&digester, (uint64_t[]){order->seed, (uint64_t)buffer}, 2 * sizeof(uint64_t));
    for (size_t i = 0; i < order->inputs->list.count; i++) {
        const dc_input *input = &order->inputs->list.at[i];
        const char *name = input->key, *slash = strrchr(name, '/');
        if (strncmp(name, DC_COMMAND_PREFIX, strlen(DC_COMMAND_PREFIX)) == 0)
            name += strlen(DC_COMMAND_PREFIX);
        dc_digest_add_text(&digester, slash ? slash + 1 : name);
    }
    return dc_digest_finish(&digester);
}

const dc_input *dc_order_input(dc_order *order, uint64_t epoch, size_t number)
{
    size_t place = (size_t)order->part.index + number * (size_t)order->part.count;

    if (number >= order->own)
        return &order->inputs->list.at[count_listed(order->inputs) + number - order->own];
    if (order->places) {
        pthread_mutex_lock(&order->lock);
        if (epoch != order->epoch)
            permute(order, epoch);
        place = order->places[place];
        pthread_mutex_unlock(&order->lock);
    }
    return &order->inputs->list.at[place];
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
