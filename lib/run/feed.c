#include "run/feed.h"

#include <stdlib.h>

#define COMPRESSED "tgz gz tbz tbz2 bz2 txz xz tzst zst zstd zip"
/* Of samples that wait in a feed. A compressed shard that is read alone gains only as much as it gets ahead.
 */
#define FEW_BYTES (2 * DC_MIB)
#define MANY_BYTES (64 * DC_MIB)

struct dc_feed {
    const dc_feeder *feeder;
    const dc_input *input;
    dc_shard shard;
    dc_error failure;
    bool begun, has_thread;

    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    dc_pending *first, *last;
    size_t bytes, most_bytes;
    bool ended, closing;
};

void dc_pending_free(dc_pending *p)
{
    if (p)
        dc_shard_sample_free(&p->sample);
    free(p);
}

static void run_pending(dc_job *job, void *argument)
{
    dc_pending *p = argument;
    dc_run_task(job, &p->task);
    dc_pending_free(p);
}

void dc_pending_spawn(dc_job *job, dc_pending *pending)
{
    dc_job_spawn(job, run_pending, pending);
}

static bool read_into(dc_feed *f, dc_pending *p, bool names_only, bool *found, dc_error *err)
{
    dc_run *run = f->feeder->run;
    dc_shard_request request = f->feeder->request;
    bool is_open = f->begun;

    f->begun = true;
    request.names_only = names_only;
    if (dc_is_stopped(f->feeder->stop))
        return dc_fail_stopped(err);
    if (!is_open &&
        !dc_shard_open_input(&f->shard, &run->inputs, f->input, f->feeder->stop, &run->options->limits, err))
        return false;
    if (!dc_shard_next(&f->shard, &request, &p->sample, found, err))
        return false;
    p->task = (dc_task){run, f->input, &p->sample, .done = dc_source_share(&f->shard.file->source)};
    return true;
}

static dc_pending *read_sample(dc_feed *f, bool names_only)
{
    dc_error err;
    dc_pending *p = dc_alloc(sizeof *p, &err);
    bool found = false;

    if (!p || !read_into(f, p, names_only, &found, &err))
        f->failure = err;
    else if (found)
        return p;
    dc_pending_free(p);
    return NULL;
}

static size_t weight(const dc_pending *p)
{
    return sizeof *p + p->sample.data.capacity;
}

/* A file's next samples are sure to come soon, so its reader is not woken for each. */
static bool is_worth_waking(const dc_feed *f)
{
    const dc_source *source = &f->shard.file->source;
    return !source->seekable || source->remote || f->bytes >= DC_MIN(f->most_bytes, FEW_BYTES) / 4;
}

/* Once it is full it rests until half has been taken, so as not to be woken for every sample. */
static void *read_ahead(void *argument)
{
    dc_feed *f = argument;

    for (bool more = true; more;) {
        dc_pending *p = read_sample(f, false);
        pthread_mutex_lock(&f->lock);
        if (p) {
            *(f->first ? &f->last->next : &f->first) = p;
            f->last = p;
            f->bytes += weight(p);
        }
        f->ended = !p;
        if (!p || is_worth_waking(f))
            pthread_cond_signal(&f->changed);
        for (bool is_full = p && f->bytes > f->most_bytes; is_full && !f->closing;
             is_full = f->bytes > f->most_bytes / 2)
            pthread_cond_wait(&f->changed, &f->lock);
        more = p && !f->closing;
        pthread_mutex_unlock(&f->lock);
    }
    return NULL;
}

/* By its name, since a thread is only faster: the content still decides how it is read. */
static bool inflates_aside(const dc_feeder *feeder, const dc_input *input)
{
    return feeder->run->workers > 1 && dc_has_extension(input->source.name, COMPRESSED);
}

/* How many shards like this are worth starting ahead of their turn. */
static size_t depth_for(const dc_feeder *feeder, const dc_input *input)
{
    if (inflates_aside(feeder, input) && feeder->at_once == 1)
        return DC_MIN((size_t)feeder->run->workers - 1, DC_MOST_AHEAD);
    return dc_locator_is_remote(input->source) || inflates_aside(feeder, input);
}

/* If the system has no more threads, it is read in its turn. */
static void start_thread(dc_feed *f)
{
    const dc_feeder *feeder = f->feeder;
    size_t depth = depth_for(feeder, f->input);
    size_t useful = inflates_aside(feeder, f->input) && feeder->at_once == 1 ? MANY_BYTES : FEW_BYTES;

    f->most_bytes = DC_MIN(useful, feeder->run->options->memory / 4 / (feeder->at_once + depth));
    f->has_thread = depth && pthread_create(&f->thread, NULL, read_ahead, f) == 0;
}

static dc_feed *new_feed(const dc_feeder *feeder, const dc_input *input)
{
    dc_feed *f = malloc(sizeof *f);

    if (f)
        *f = (dc_feed){feeder, input, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return f;
}

bool dc_feeder_expect(dc_feeder *feeder, const dc_input *input)
{
    dc_feed *f = feeder->ahead_count < depth_for(feeder, input) ? new_feed(feeder, input) : NULL;

    if (!f)
        return false;
    feeder->ahead[feeder->ahead_count++] = f;
    start_thread(f);
    return true;
}

dc_feed *dc_feeder_take(dc_feeder *feeder, const dc_input *input)
{
    dc_feed *f;

    while (feeder->ahead_count) {
        f = feeder->ahead[0];
        for (size_t i = 1; i < feeder->ahead_count; i++)
            feeder->ahead[i - 1] = feeder->ahead[i];
        feeder->ahead_count--;
        if (f->input == input)
            return f;
        dc_feed_close(f);
    }
    if (!(f = new_feed(feeder, input)))
        feeder->run->out_of_memory = true;
    return f;
}

void dc_feeder_close(dc_feeder *feeder)
{
    while (feeder->ahead_count)
        dc_feed_close(feeder->ahead[--feeder->ahead_count]);
}

void dc_feed_start(dc_feed *f)
{
    if (!f->has_thread && !f->ended)
        start_thread(f);
}

dc_pending *dc_feed_next(dc_feed *f, bool is_skipped)
{
    if (!is_skipped)
        dc_feed_start(f);
    if (!f->has_thread) {
        dc_pending *p = f->ended ? NULL : read_sample(f, is_skipped);
        f->ended = !p;
        return p;
    }
    pthread_mutex_lock(&f->lock);
    while (!f->first && !f->ended)
        pthread_cond_wait(&f->changed, &f->lock);
    dc_pending *p = f->first;
    if (p) {
        f->first = p->next;
        f->bytes -= weight(p);
    }
    if (f->bytes <= f->most_bytes / 2)
        pthread_cond_signal(&f->changed);
    pthread_mutex_unlock(&f->lock);
    return p;
}

static void end_thread(dc_feed *f)
{
    if (!f->has_thread)
        return;
    pthread_mutex_lock(&f->lock);
    f->closing = true;
    pthread_cond_signal(&f->changed);
    pthread_mutex_unlock(&f->lock);
    pthread_join(f->thread, NULL);
    f->has_thread = false;
}

dc_shard *dc_feed_outcome(dc_feed *f, dc_error *err)
{
    end_thread(f);
    *err = f->failure;
    return &f->shard;
}

void dc_feed_close(dc_feed *f)
{
    if (!f)
        return;
    end_thread(f);
    for (dc_pending *next; f->first; f->first = next) {
        next = f->first->next;
        dc_pending_free(f->first);
    }
    dc_shard_close(&f->shard);
    pthread_cond_destroy(&f->changed);
    pthread_mutex_destroy(&f->lock);
    free(f);
}
