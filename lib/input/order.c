#include "input/order.h"

#include <stdlib.h>

void dc_shuffle_inputs(dc_inputs *inputs, dc_draw draw, dc_part part)
{
    dc_input *list = inputs->list.at;
    size_t count = inputs->list.count, step = (size_t)DC_MAX(part.count, 1);

    for (size_t i = count; i > 1; i--) {
        size_t other = (size_t)dc_draw_below(&draw, (int64_t)i);
        dc_input held = list[i - 1];
        list[i - 1] = list[other];
        list[other] = held;
    }
    inputs->list.count = 0;
    for (size_t i = (size_t)part.index; i < count; i += step)
        list[inputs->list.count++] = list[i];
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
