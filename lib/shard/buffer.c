#include "shard/buffer.h"

#define OPEN_SHARDS 6

/* Where holes cannot be punched in a spool, starting another now and then bounds what they all take. */
static bool spill(dc_sample_buffer *b, dc_shard_sample *sample, dc_error *err)
{
    if (!b->spool || b->spilled >= b->shuffler.size) {
        dc_shard_file_release(b->spool);
        if (!(b->spool = dc_alloc(sizeof *b->spool, err)))
            return false;
        *b->spool = (dc_shard_file){.holders = 1, .is_spool = true};
        b->spilled = 0;
    }
    b->spilled++;
    dc_sample_detach(sample, b->limits);
    return dc_sample_spill(sample, b->spool, err) || dc_context(err, "the shuffle buffer is over --memory");
}

static bool hold(dc_sample_buffer *b, dc_shard_sample *sample, dc_error *err)
{
    bool fits = !sample->data.size || b->held_bytes + sample->data.capacity <= b->memory;
    bool ok = fits || spill(b, sample, err);

    b->held_bytes += sample->data.capacity;
    return ok;
}

static dc_shard_sample *release(dc_sample_buffer *b, dc_shard_sample *sample)
{
    b->held_bytes -= sample ? sample->data.capacity : 0;
    return sample;
}

bool dc_sample_buffer_put(dc_sample_buffer *b, dc_shard_sample *in, dc_shard_sample **out, dc_error *err)
{
    void *ready;

    if (!hold(b, in, err)) {
        release(b, in);
        return false;
    }
    if (!dc_shuffler_put(&b->shuffler, in, &ready))
        return dc_fail_memory(err);
    *out = release(b, ready);
    return true;
}

dc_shard_sample *dc_sample_buffer_drain(dc_sample_buffer *b)
{
    return release(b, dc_shuffler_drain(&b->shuffler));
}

void dc_sample_buffer_end_shard(dc_sample_buffer *b, dc_shard_file *file)
{
    if (file)
        file->ended = ++b->ended;
    for (size_t i = 0; i < b->shuffler.held.count; i++) {
        dc_shard_sample *sample = b->shuffler.held.at[i];
        size_t ended = sample->file ? sample->file->ended : 0;
        if (!ended || b->ended - ended < OPEN_SHARDS)
            continue;
        dc_sample_detach(release(b, sample), b->limits);
        hold(b, sample, &sample->flaw);
    }
}
