#include "run/schedule.h"

#include <math.h>
#include <stdlib.h>

#include "base/permutation.h"

static uint64_t divide_up(uint64_t total, uint64_t size)
{
    return total / size + (total % size > 0);
}

/* How many of 0 to total - 1 are among first, first + stride, ... */
static uint64_t count_strided(uint64_t total, uint64_t first, uint64_t stride)
{
    return divide_up(total - DC_MIN(total, first), stride);
}

static uint64_t size_of(const dc_schedule *s, size_t operand)
{
    return s->bounds[operand + 1] - s->bounds[operand];
}

/* The most inputs that one step can have records of. */
static uint64_t inputs_in_step(const dc_schedule *s)
{
    return divide_up(s->batch - 1, s->copies) + 1;
}

static void count_even_turns(dc_schedule *s, bool drops_last)
{
    const dc_order_options *o = s->options;
    uint64_t left = s->items - DC_MIN(s->items, (uint64_t)o->skip);

    s->own = divide_up(s->items, s->parts);
    s->turns = drops_last ? left / s->parts / s->batch * s->batch : divide_up(left, s->parts);
    s->records = o->repeat ? UINT64_MAX : dc_mul(s->turns, s->copies);
    s->steps = divide_up(s->records, s->batch);
    if (o->steps.count) {
        s->steps = count_strided(s->steps, (uint64_t)o->steps.index, (uint64_t)o->steps.count);
        s->turns = dc_mul(s->steps, inputs_in_step(s));
    }
    s->pass = o->repeat ? s->own : s->turns;
}

static void count_turns(dc_schedule *s, const dc_batch_options *batch)
{
    const dc_order_options *o = s->options;

    s->pass = s->own = s->files ? s->files->count : count_strided(s->items, s->part, s->parts);
    s->turns = s->own - DC_MIN(s->own, (uint64_t)o->skip);
    if (o->even)
        count_even_turns(s, batch->drop_last);
    for (size_t i = 0; i < s->mixture.count; i++) {
        double share = s->mixture.inputs[i].share;
        double turns = share > 0 ? fmin((double)(size_of(s, i) + s->operands) / share, 0x1p63) : 0;
        s->own = s->pass = DC_MAX(s->pass, (uint64_t)turns);
    }
    if (o->repeat)
        s->turns = s->own ? UINT64_MAX : 0;
}

bool dc_mixture_for(dc_mixture *mixture, const dc_order_options *options, uint64_t seed, dc_error *err)
{
    dc_rng rng = dc_rng_start(options->shuffle ? seed : 0, (uint64_t)options->epoch, "");
    return dc_mixture_open(mixture, &options->weights, dc_rng_for(rng, "mixture"), err);
}

bool dc_schedule_open(dc_schedule *s, const dc_run_options *options, dc_order *order, const uint64_t *starts,
                      dc_error *err)
{
    const dc_weights *weights = &options->order.weights;

    *s = (dc_schedule){.options = &options->order,
                       .files = starts || weights->count ? NULL : order,
                       .seed = order->seed,
                       .operands = DC_MAX(weights->count, 1),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .part = (uint64_t)order->part.index,
                       .parts = (uint64_t)order->part.count,
                       .batch = (uint64_t)DC_MAX(options->batch.size, 1),
                       .copies = (uint64_t)DC_MAX(options->copies, 1)};
    if (!(s->bounds = dc_alloc((s->operands + 1) * sizeof *s->bounds, err)))
        return false;
    for (size_t i = 1; i <= s->operands; i++) {
        size_t end = weights->count ? order->inputs->operands.at[i] : order->all;
        s->bounds[i] = starts ? starts[end] : end;
        if (weights->count && !size_of(s, i - 1))
            return dc_fail(err, DC_ABSENT, "input %zu has no sample for --weights to draw", i);
    }
    s->items = s->bounds[s->operands];
    if (weights->count && !dc_mixture_for(&s->mixture, s->options, s->seed, err))
        return false;
    count_turns(s, &options->batch);
    return true;
}

void dc_schedule_free(dc_schedule *schedule)
{
    free(schedule->bounds);
    dc_mixture_free(&schedule->mixture);
}

/* `place` counts on through the epochs of the turn's operand. */
static void take_item(const dc_schedule *s, uint64_t place, dc_turn *turn)
{
    uint64_t size = size_of(s, turn->operand);

    turn->epoch += place / size;
    place %= size;
    if (s->files) {
        place = (uint64_t)(dc_order_input_at(s->files, turn->epoch, place) - s->files->inputs->list.at);
    } else if (s->options->shuffle) {
        dc_rng rng = dc_rng_for(dc_rng_start(s->seed, turn->epoch, ""), "order");
        place = dc_permute(dc_rng_nth(rng, turn->operand), size, place);
    }
    turn->item = s->bounds[turn->operand] + place;
}

/* `place` is in the order that all parts share. */
static void take_place(dc_schedule *s, uint64_t place, dc_turn *turn)
{
    if (s->mixture.count) {
        pthread_mutex_lock(&s->lock);
        turn->operand = dc_mixture_at(&s->mixture, place, &place);
        pthread_mutex_unlock(&s->lock);
    }
    take_item(s, place, turn);
}

/* Which of the part's inputs a turn under --steps is for, and which of its records lie in the step. */
static uint64_t find_in_step(const dc_schedule *s, uint64_t number, dc_turn *turn)
{
    dc_part steps = s->options->steps;
    uint64_t step = (uint64_t)steps.index + number / inputs_in_step(s) * (uint64_t)steps.count;
    uint64_t first = step * s->batch, end = DC_MIN(first + s->batch, s->records);
    uint64_t input = first / s->copies + number % inputs_in_step(s), own = input * s->copies;

    turn->first_copy = first - DC_MIN(first, own);
    turn->end_copy = end - DC_MIN(end, own);
    return input;
}

static void take_even(dc_schedule *s, uint64_t number, dc_turn *turn)
{
    const dc_order_options *o = s->options;
    uint64_t input = o->steps.count ? find_in_step(s, number, turn) : number;

    turn->position = (uint64_t)o->skip + s->part + input * s->parts;
    turn->ends_pass = number + 1 == s->pass;
    if (o->repeat || turn->position < s->items)
        take_place(s, turn->position, turn);
    else
        dc_schedule_stand_in(s, turn, 0, turn);
}

dc_turn dc_schedule_turn(dc_schedule *s, uint64_t number)
{
    dc_turn turn = {(uint64_t)s->options->skip + number, (uint64_t)s->options->epoch, .end_copy = UINT64_MAX};
    uint64_t own = turn.position % s->own;

    turn.ends_pass = own + 1 == s->own;
    if (s->options->even) {
        take_even(s, number, &turn);
    } else if (s->mixture.count) {
        take_place(s, s->part + turn.position * s->parts, &turn);
    } else if (s->files) {
        turn.epoch += turn.position / s->own;
        turn.item = (uint64_t)(dc_order_input(s->files, turn.epoch, own) - s->files->inputs->list.at);
    } else {
        turn.epoch += turn.position / s->own;
        take_item(s, s->part + own * s->parts, &turn);
    }
    return turn;
}

bool dc_schedule_pass_is_partial(const dc_schedule *s, uint64_t number)
{
    const dc_order_options *o = s->options;

    if (!o->even)
        return number + 1 < s->pass;
    return o->steps.index || (o->skip && !o->repeat);
}

bool dc_schedule_stand_in(const dc_schedule *s, const dc_turn *turn, uint64_t attempt, dc_turn *stand_in)
{
    uint64_t size = size_of(s, turn->operand);
    dc_rng rng = dc_rng_nth(dc_rng_for(dc_rng_start(0, turn->epoch, ""), "stand-in"), turn->position);

    if (attempt >= size)
        return false;
    *stand_in = *turn;
    stand_in->is_stand_in = true;
    stand_in->item = s->bounds[turn->operand] + dc_permute(rng, size, attempt);
    return true;
}
