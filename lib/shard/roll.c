#include "shard/roll.h"

#include <inttypes.h>
#include <string.h>

#include "shard/key.h"

bool dc_fail_unlisted(const dc_listed_shard *listed, dc_error *err)
{
    err->fault = DC_DAMAGED;
    return dc_context(err, "it does not match its index, %.200s", listed->index->source.name);
}

bool dc_check_listed_size(const dc_listed_shard *listed, const dc_source *shard, dc_error *err)
{
    if (!shard->seekable || DC_IS_ONE_OF(listed->bytes, -1, shard->size))
        return true;
    dc_error_set(err, DC_DAMAGED, "it has %" PRId64 " bytes, not %" PRId64, shard->size, listed->bytes);
    return dc_fail_unlisted(listed, err);
}

bool dc_roll_begin(dc_roll *roll, const dc_source *shard, dc_error *err)
{
    if (!roll->listed)
        return true;
    return dc_places_open(roll->listed->index, err) && dc_check_listed_size(roll->listed, shard, err);
}

/* Whether the latest sample is the one that the places have next. */
static bool match_place(dc_roll *roll, dc_error *err)
{
    const char *key = dc_buffer_text(&roll->key);

    if (!roll->has_due && !dc_places_read(roll->listed, roll->taken, &roll->due, err))
        return false;
    roll->has_due = roll->due.number >= roll->seen;
    roll->is_listed = !roll->has_due;
    if (roll->has_due || strcmp(key, roll->due.key) == 0)
        return true;
    dc_error_set(err, DC_DAMAGED, "%.100s stands where %.100s was", key, roll->due.key);
    return dc_fail_unlisted(roll->listed, err);
}

static bool call_sample(dc_roll *roll, dc_error *err)
{
    const dc_listed_shard *listed = roll->listed;

    roll->seen++;
    roll->is_listed = roll->taken < listed->samples;
    if (!roll->is_listed) {
        if (listed->index->is_subset)
            return true;
        dc_error_set(err, DC_DAMAGED, "it has more than %" PRId64 " samples", listed->samples);
        return dc_fail_unlisted(listed, err);
    }
    if (listed->index->state == DC_PLACES_OPEN && !match_place(roll, err))
        return false;
    roll->taken += roll->is_listed;
    return true;
}

bool dc_roll_call(dc_roll *roll, const char *name, bool *wanted, dc_error *err)
{
    const char *end = roll->listed ? dc_end_of_key(name) : NULL;

    *wanted = true;
    if (!end)
        return true;
    dc_span key = {name, (size_t)(end - name)};
    if (!roll->seen || !dc_span_is(key, dc_buffer_text(&roll->key))) {
        dc_buffer_clear(&roll->key);
        dc_buffer_append(&roll->key, key.text, key.length);
        if (!dc_buffer_check(&roll->key, err) || !call_sample(roll, err))
            return false;
    }
    *wanted = roll->is_listed;
    return true;
}

bool dc_roll_end(const dc_roll *roll, dc_error *err)
{
    if (!roll->listed || roll->taken == roll->listed->samples)
        return true;
    dc_error_set(err, DC_DAMAGED, "it ends after %" PRId64 " of %" PRId64 " samples", roll->taken,
                 roll->listed->samples);
    return dc_fail_unlisted(roll->listed, err);
}

void dc_roll_free(dc_roll *roll)
{
    dc_buffer_free(&roll->key);
    dc_sample_place_free(&roll->due);
}
