/* A file of places that lists any subset of a shard's samples, read by place and from the shard's front. */
#include <string.h>

#include "archive/writer.h"
#include "chance.h"
#include "check.h"
#include "shard/placed.h"
#include "shard/scan.h"

enum { SAMPLES = 12 };

static bool append(void *buffer, const void *bytes, size_t size, dc_error *err)
{
    dc_buffer_append(buffer, bytes, size);
    return dc_buffer_check(buffer, err);
}

/* Two keys take turns, so a subset can bring two samples of one key together. */
static void make_shard(dc_packaging packaging, dc_buffer *shard)
{
    dc_error err;
    dc_archive_writer *writer = dc_archive_writer_open(packaging, 1, append, shard, &err);

    for (int i = 0; writer && i < 2 * SAMPLES; i++) {
        char name[200];
        snprintf(name, sizeof name, "%0*d.%s", i & 2 ? 150 : 1, 0, i & 1 ? "txt" : "cls");
        CHECK(dc_archive_writer_begin(writer, name, 1, &err) &&
              dc_archive_writer_put(writer, &(char){(char)(i / 2)}, 1, &err));
    }
    CHECK(writer && dc_archive_writer_finish(writer, &err));
    dc_archive_writer_free(writer);
}

static int number_of(const dc_shard_sample *sample)
{
    uint8_t number = UINT8_MAX;
    dc_error err;

    if (CHECK(sample->parts.count == 2 && !sample->flaw.fault))
        CHECK(dc_sample_read(sample, &sample->parts.at[1], &number, &err));
    return number;
}

static bool choose(void *chosen, dc_shard *shard, dc_shard_sample *sample, bool *keeps, dc_error *err)
{
    (void)shard, (void)err;
    *keeps = *(unsigned *)chosen >> number_of(sample) & 1;
    return true;
}

static void open_shard(dc_shard *shard, const dc_buffer *bytes)
{
    dc_source source;
    dc_error err;

    dc_source_from_memory(&source, bytes->data, bytes->size);
    if (!CHECK(dc_shard_open(shard, &source, true, &dc_default_limits, &err)))
        abort();
}

static void make_index(const dc_buffer *bytes, unsigned chosen, dc_buffer *file, dc_index *index)
{
    dc_places_writer writer = {append, .context = file};
    dc_shard_places places;
    dc_source source;
    dc_shard shard;
    dc_error err;

    dc_where *where = dc_where_compile("true", &err); /* so that the text is read */
    open_shard(&shard, bytes);
    CHECK(dc_scan_shard(&shard, &(dc_scan){{where, NULL}, choose, &chosen}, &places, &err));
    dc_where_free(where);
    CHECK(places.samples == __builtin_popcount(chosen) && places.is_subset == (places.samples < SAMPLES));
    CHECK(dc_places_write_shard(&writer, &places, &err) && dc_places_write_end(&writer, &err));
    *index->shards = (dc_listed_shard){index, .samples = places.samples, .bytes = (int64_t)bytes->size};
    index->is_subset = places.is_subset;
    dc_source_from_memory(&source, file->data, file->size);
    CHECK(dc_places_adopt(index, &source, &err) && index->state == DC_PLACES_OPEN);
    dc_buffer_free(&writer.directory);
    dc_shard_places_free(&places);
    dc_shard_close(&shard);
}

static void check_sample(dc_shard *shard, int64_t listed, int number)
{
    dc_shard_sample streamed = {0}, placed = {0};
    dc_shard_request all = {0};
    dc_sample_place place = {0};
    dc_error err;
    bool found;

    CHECK(dc_shard_next(shard, &all, &streamed, &found, &err) && found && number_of(&streamed) == number);
    CHECK(dc_places_read(shard->roll.listed, listed, &place, &err) && place.number == number);
    if (CHECK(dc_sample_is_placed(&place, &all) != shard->roll.listed->is_streamed) &&
        !shard->roll.listed->is_streamed) {
        CHECK(
            dc_read_placed(shard->roll.listed, shard->file, &place, &all, &dc_default_limits, &placed, &err));
        CHECK(number_of(&placed) == number && strcmp(dc_sample_key(&placed), dc_sample_key(&streamed)) == 0);
    }
    dc_sample_place_free(&place);
    dc_shard_sample_free(&streamed);
    dc_shard_sample_free(&placed);
}

static void any_subset_reads_alike_both_ways(void)
{
    static const dc_packaging packagings[] = {DC_TAR, DC_TAR_GZIP, DC_ZIP, DC_STORED_ZIP};

    for (int trial = 0; trial < 80; trial++) {
        unsigned all = (1 << SAMPLES) - 1, chosen = trial < 4   ? all
                                                    : trial < 8 ? 0
                                                                : (unsigned)between(0, (int)all);
        dc_index index = {.shards = &(dc_listed_shard){0},
                          .shard_count = 1,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .places = DC_NO_SOURCE};
        dc_buffer bytes = {0}, file = {0};
        dc_shard shard;
        dc_error err;
        bool found;
        make_shard(packagings[trial % 4], &bytes);
        make_index(&bytes, chosen, &file, &index);
        open_shard(&shard, &bytes);
        shard.roll.listed = index.shards;
        for (int number = 0, listed = 0; number < SAMPLES; number++)
            if (chosen >> number & 1)
                check_sample(&shard, listed++, number);
        CHECK(dc_shard_next(&shard, &(dc_shard_request){0}, &(dc_shard_sample){0}, &found, &err) && !found);
        dc_shard_close(&shard);
        dc_buffer_free(&bytes);
        dc_buffer_free(&file);
    }
}

int main(void)
{
    RUN(any_subset_reads_alike_both_ways);
    return check_status();
}
