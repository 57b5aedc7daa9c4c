#include "input/order.h"

#include <stdlib.h>

dc_order dc_order_as_listed(const dc_inputs *inputs)
{
    return (dc_order){inputs, inputs->list.count, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void permute(dc_order *order, uint64_t epoch)
{
    dc_draw draw = dc_draw_for(dc_draw_start(order->seed, epoch, ""), "order");
    size_t count = order->inputs->list.count, *places = order->places;

    for (size_t i = 0; i < count; i++)
        places[i] = i;
    dc_draw_shuffle(&draw, places, count, sizeof *places);
    order->epoch = epoch;
}

bool dc_order_shuffled(dc_order *order, const dc_inputs *inputs, dc_part part, uint64_t seed, uint64_t epoch,
                       dc_error *err)
{
    size_t all = inputs->list.count;

    *order = dc_order_as_listed(inputs);
    order->part = (dc_part){part.index, DC_MAX(part.count, 1)};
    order->count = all / (size_t)order->part.count + ((size_t)part.index < all % (size_t)order->part.count);
    order->seed = seed;
    if (!(order->places = calloc(all + 1, sizeof *order->places)))
        return dc_fail_memory(err);
    permute(order, epoch);
    return true;
}

const dc_input *dc_order_input(dc_order *order, uint64_t epoch, size_t number)
{
    if (order->places) {
        pthread_mutex_lock(&order->lock);
        if (epoch != order->epoch)
            permute(order, epoch);
        number = order->places[(size_t)order->part.index + number * (size_t)order->part.count];
        pthread_mutex_unlock(&order->lock);
    }
    return &order->inputs->list.at[number];
}

void dc_order_free(dc_order *order)
{
    free(order->places);
    order->places = NULL;
}

static void *take_one(dc_shuffler *s)
{
    void **place = &s->held.at[dc_draw_below(&s->draw, (int64_t)s->held.count)], *taken = *place;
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
