/* An index, and its file of places. */
#include "fuzz.h"

#include <isa-l.h>

#include "base/bytes.h"
#include "shard/placed.h"

#define ROW 40
#define TRAILER 16
#define MOST_SHARDS 4

void fuzz_index(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    dc_arena arena = {0};
    dc_error err;
    const dc_index *index = dc_index_parse((dc_locator){.name = "a/index.json"}, text, &arena, &err);

    if (!index)
        require_refusal(&err);
    for (size_t i = 0; index && i < index->shard_count; i++)
        REQUIRE(index->shards[i].source.name && index->shards[i].samples >= 0 &&
                index->shards[i].bytes >= -1);
    dc_arena_free(&arena);
    free(text);
}

/* The fuzzer could not guess a checksum, and would never get past one. */
static void mend_entry(uint8_t *file, const dc_listed_shard *shard, int64_t sample)
{
    const uint8_t *bounds = file + shard->table_at + 8 * sample;
    uint64_t start = dc_load_le(bounds, 8), end = dc_load_le(bounds + 8, 8);
    uint8_t *entries = file + shard->entries_at;

    if (end <= (uint64_t)(shard->table_at - shard->entries_at) && dc_add(start, 4) <= end)
        dc_store_le(entries + end - 4, 4,
                    crc32_gzip_refl((uint32_t)sample, entries + start, end - 4 - start));
}

/* The file serves as the shard too. */
static void read_sample(const dc_listed_shard *listed, int64_t number, dc_shard_file *shard)
{
    dc_shard_request request = {.salvage = number & 1};
    dc_sample_place place = {0};
    dc_shard_sample sample = {0};
    dc_error err;
    bool ok = dc_places_read(listed, number, &place, &err);

    for (size_t i = 0; ok && i < place.members.count; i++) {
        dc_member_place *p = &place.members.at[i].place;
        if (p->form && p->header + p->header_bytes <= shard->source.size)
            p->header_crc = crc32_gzip_refl(0, shard->source.memory + p->header, (size_t)p->header_bytes);
    }
    if (ok && dc_sample_is_placed(&place, &request))
        ok = dc_read_placed(listed, shard, &place, &request, &fuzz_limits, &sample, &err);
    if (!ok)
        require_refusal(&err);
    for (size_t i = 0; ok && i < sample.parts.count; i++)
        if (sample.parts.at[i].where == DC_PART_IN_SAMPLE)
            REQUIRE((size_t)sample.parts.at[i].place + sample.parts.at[i].size <= sample.data.size);
    dc_shard_sample_free(&sample);
    dc_sample_place_free(&place);
}

/* The index is made to agree with the directory. */
static void list_shards(uint8_t *file, size_t size, dc_index *index)
{
    uint64_t count = size >= TRAILER ? dc_load_le(file + size - TRAILER, 8) : 0;

    if (!count || count > MOST_SHARDS || count * ROW > size - TRAILER)
        return;
    uint8_t *rows = file + size - TRAILER - count * ROW;
    dc_store_le(file + size - 8, 4, crc32_gzip_refl(0, rows, count * ROW));
    for (; index->shard_count < count; rows += ROW)
        index->shards[index->shard_count++] =
            (dc_listed_shard){index, .samples = (int64_t)dc_load_le(rows + 16, 5), .bytes = -1};
}

void fuzz_places(const uint8_t *data, size_t size)
{
    dc_listed_shard shards[MOST_SHARDS];
    dc_index index = {{.name = "a.json"}, {.name = "a.places"}, shards, .places = DC_NO_SOURCE};
    dc_shard_file shard = {.holders = 1};
    uint8_t *file = malloc(size + 1);
    dc_error err;

    REQUIRE(file);
    list_shards(memcpy(file, data, size), size, &index);
    dc_source_from_memory(&shard.source, file, size);
    if (!dc_places_adopt(&index, &shard.source, &err))
        require_refusal(&err);
    for (size_t i = 0; index.state == DC_PLACES_OPEN && i < index.shard_count; i++) {
        for (int64_t sample = 0; sample < DC_MIN(shards[i].samples, 8); sample++) {
            mend_entry(file, &shards[i], sample);
            read_sample(&shards[i], sample, &shard);
        }
    }
    free(file);
}
