/* The permutation, the mixture and the schedule, by their properties and by seeded statistics. */
#include <math.h>

#include "base/permutation.h"
#include "chance.h"
#include "check.h"
#include "run/schedule.h"

static dc_rng fresh_rng(void)
{
    static uint64_t epoch;
    return dc_rng_for(dc_rng_start(1, epoch++, ""), "order");
}

/* Whether the counts are as even as chance makes them, to five deviations either way. */
static bool is_uniform(const int *counts, int cells, double freedom)
{
    double total = 0, chi_squared = 0;

    for (int i = 0; i < cells; i++)
        total += counts[i];
    for (int i = 0; i < cells; i++)
        chi_squared += pow(counts[i] - total / cells, 2) / (total / cells);
    return fabs(chi_squared - freedom) < 5 * sqrt(2 * freedom);
}

static void a_permutation_takes_each_item_once(void)
{
    static const int counts[] = {1, 2, 3, 255, 256, 257, 511, 512, 513, 1000, 4097};

    for (size_t c = 0; c < DC_COUNT(counts); c++) {
        bool seen[4097] = {0};
        dc_rng rng = fresh_rng();
        for (int place = 0; place < counts[c]; place++) {
            uint64_t item = dc_permute(rng, (uint64_t)counts[c], (uint64_t)place);
            if (!CHECK(item < (uint64_t)counts[c] && !seen[item]))
                return;
            seen[item] = true;
            check_result(&item, sizeof item);
        }
    }
    CHECK(dc_permute(fresh_rng(), INT64_MAX, INT64_MAX - 1) < INT64_MAX);
    CHECK(check_digest == 0x04d72bac); /* users' seeds depend on it */
}

static void every_order_of_five_is_as_likely(void)
{
    int counts[120] = {0};

    for (int trial = 0; trial < 6000; trial++) {
        dc_rng rng = fresh_rng();
        uint64_t order[5];
        int rank = 0;
        for (int i = 0; i < 5; i++)
            order[i] = dc_permute(rng, 5, (uint64_t)i);
        for (int i = 0; i < 5; i++) {
            rank *= 5 - i;
            for (int later = i + 1; later < 5; later++)
                rank += order[later] < order[i];
        }
        counts[rank]++;
    }
    CHECK(is_uniform(counts, 120, 119));
}

/* Neighbours share a batch, and places a stride apart share a rank. */
static void places_tell_nothing_of_their_items_or_of_each_other(void)
{
    static const uint64_t counts[] = {320, 1000000, 1000000000, (uint64_t)1 << 40}, strides[] = {1, 8, 16};

    for (size_t c = 0; c < DC_COUNT(counts); c++) {
        for (size_t s = 0; s < DC_COUNT(strides); s++) {
            int high[256] = {0}, low[256] = {0}, by_place[256] = {0};
            uint64_t count = counts[c];
            dc_rng rng = fresh_rng();
            for (int trial = 0; trial < 10000; trial++) {
                uint64_t place = (uint64_t)dc_rng_below(&chance, (int64_t)count);
                rng = count < 1000 ? fresh_rng() : rng;
                uint64_t a = dc_permute(rng, count, place),
                         b = dc_permute(rng, count, (place + strides[s]) % count);
                high[a * 16 / count * 16 + b * 16 / count]++;
                low[a % 16 * 16 + b % 16]++;
                by_place[place * 16 / count * 16 + a * 16 / count]++;
            }
            CHECK(is_uniform(high, 256, 255));
            CHECK(is_uniform(low, 256, 255));
            CHECK(is_uniform(by_place, 256, 255));
        }
    }
}

static void check_mixture(const dc_weights *weights, double total, uint64_t start)
{
    dc_mixture walked, sought;
    dc_rng rng = fresh_rng();
    dc_error err;
    uint64_t next[6] = {0}, taken, again;

    if (!CHECK(dc_mixture_open(&walked, weights, rng, &err) && dc_mixture_open(&sought, weights, rng, &err)))
        abort();
    for (uint64_t position = start; position < start + 300; position++) {
        size_t input = dc_mixture_at(&walked, position, &taken);
        CHECK(weights->at[input] > 0 && (taken == next[input] || (start && !next[input])));
        next[input] = taken + 1;
        CHECK(fabs((double)taken - (double)position * weights->at[input] / total) <= (double)weights->count);
        dc_mixture_at(&sought, (uint64_t)between(0, 1000), &again);
        CHECK(dc_mixture_at(&sought, position, &again) == input && again == taken);
    }
    dc_mixture_free(&walked);
    dc_mixture_free(&sought);
}

static void a_mixture_keeps_its_shares_and_is_the_same_from_anywhere(void)
{
    for (int trial = 0; trial < 60; trial++) {
        double values[6], total = 0;
        dc_weights weights = {values, .count = (size_t)between(1, 6)};
        for (size_t i = 0; i < weights.count; i++)
            total += values[i] = i && one_in(5) ? 0 : between(1, 1000) / 7.0;
        check_mixture(&weights, total, trial % 2 ? 0 : (uint64_t)between(1, 1000) << between(0, 36));
    }
}

enum { MOST_ITEMS = 40, MOST_COPIES = 3, MOST_RECORDS = MOST_ITEMS * MOST_COPIES };

typedef struct {
    uint64_t position, item, copy;
    bool valid;
} record;

/* What a run through an index of that many samples gives. */
static size_t play(const dc_run_options *options, uint64_t items, record *records)
{
    dc_order order = {.all = 1, .part = options->inputs.part, .seed = 7};
    dc_schedule schedule;
    dc_error err;
    size_t count = 0;

    if (!CHECK(dc_schedule_open(&schedule, options, &order, (uint64_t[]){0, items}, &err)))
        abort();
    for (uint64_t number = 0; number < schedule.turns; number++) {
        dc_turn turn = dc_schedule_turn(&schedule, number);
        for (uint64_t copy = turn.first_copy; copy < DC_MIN(turn.end_copy, schedule.copies); copy++)
            if (CHECK(count < MOST_RECORDS && turn.item < items))
                records[count++] = (record){turn.position, turn.item, copy, !turn.is_stand_in};
    }
    CHECK(schedule.steps == (count + schedule.batch - 1) / schedule.batch);
    dc_schedule_free(&schedule);
    return count;
}

static void check_steps(dc_run_options options, uint64_t items, const record *part, size_t count)
{
    record own[MOST_RECORDS];
    size_t batch = (size_t)options.batch.size, first = (size_t)between(0, 5), stride = (size_t)between(1, 3),
           at = 0;

    options.order.steps = (dc_part){(int64_t)first, (int64_t)stride};
    size_t own_count = play(&options, items, own);
    for (size_t i = first * batch; i < count; i++) {
        if ((i / batch - first) % stride || !CHECK(at < own_count))
            continue;
        CHECK(own[at].position == part[i].position && own[at].item == part[i].item &&
              own[at].copy == part[i].copy);
        at++;
    }
    CHECK(at == own_count);
}

static void even_parts_are_equal_and_take_turns_in_one_order(void)
{
    for (int trial = 0; trial < 500; trial++) {
        record whole[MOST_RECORDS], part[MOST_RECORDS];
        dc_run_options o = {.order = {.shuffle = true, .even = true}, .inputs.part = {0, 1}};
        int items = between(1, MOST_ITEMS), parts = between(1, 5), copies = 1, valid = 0;
        CHECK(play(&o, (uint64_t)items, whole) == (size_t)items);
        o.order.skip = between(0, items + 1);
        o.batch = (dc_batch_options){.size = between(1, 5), .drop_last = one_in(3)};
        int left = DC_MAX(items - (int)o.order.skip, 0), batch = (int)o.batch.size;
        int each = o.batch.drop_last ? left / (parts * batch) * batch : (left + parts - 1) / parts;
        for (o.inputs.part = (dc_part){0, parts}; o.inputs.part.index < parts; o.inputs.part.index++) {
            size_t count = play(&o, (uint64_t)items, part);
            CHECK(count == (size_t)each * (size_t)copies);
            for (size_t i = 0; i < count; i++) {
                int position = (int)(o.order.skip + o.inputs.part.index) + (int)i / copies * parts;
                CHECK(part[i].position == (uint64_t)position && part[i].valid == (position < items));
                CHECK(position >= items || part[i].item == whole[position].item);
                valid += part[i].valid;
            }
            check_steps(o, (uint64_t)items, part, count);
        }
        CHECK(valid == DC_MIN(left, each * parts) * copies);
    }
}

int main(void)
{
    RUN(a_permutation_takes_each_item_once);
    RUN(every_order_of_five_is_as_likely);
    RUN(places_tell_nothing_of_their_items_or_of_each_other);
    RUN(a_mixture_keeps_its_shares_and_is_the_same_from_anywhere);
    RUN(even_parts_are_equal_and_take_turns_in_one_order);
    return check_status();
}
