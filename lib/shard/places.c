#include "shard/places.h"

#include <inttypes.h>
#include <isa-l.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "input/spelling.h"

#define MAGIC "DCPLACES"
#define VERSION 1
#define WORD ((size_t)8)
#define HEADER (2 * WORD)
#define TRAILER (2 * WORD)
#define CRC 4
#define LARGEST_ENTRY (64 * DC_MIB)

/* The words of a shard's row in the directory, and the numbers of a member */
enum { ENTRIES_AT, TABLE_AT, SAMPLES, SHARD_BYTES, IS_STREAMED, ROW_WORDS };
enum { FORM, SIZE, HEADER_AT, HEADER_BYTES, HEADER_CRC, STORED_BYTES, DATA_CRC, MEMBER_NUMBERS };

#define ROW (ROW_WORDS * WORD)

void dc_sample_place_free(dc_sample_place *place)
{
    free(place->members.at);
    dc_buffer_free(&place->bytes);
}

/* Reading */

static bool fail_damaged(const char *how, dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "%s; make it again with shardcat index", how);
}

static int64_t word_at(const uint8_t *bytes, size_t number)
{
    return (int64_t)dc_load_le(bytes + number * WORD, WORD);
}

static bool is_row_of(const uint8_t *row, const dc_listed_shard *shard)
{
    return word_at(row, SAMPLES) == shard->samples &&
           DC_IS_ONE_OF(shard->bytes, -1, word_at(row, SHARD_BYTES));
}

static bool is_sound(const uint8_t *row, int64_t directory_at)
{
    int64_t table_at = word_at(row, TABLE_AT);

    if (!dc_in_range(word_at(row, ENTRIES_AT), (int64_t)HEADER, table_at) || word_at(row, SHARD_BYTES) < 0)
        return false;
    return (dc_wide)table_at + ((dc_wide)word_at(row, SAMPLES) + 1) * WORD <= directory_at;
}

static bool take_rows(dc_index *index, const uint8_t *rows, int64_t directory_at, dc_error *err)
{
    for (size_t i = 0; i < index->shard_count; i++) {
        if (!is_row_of(rows + i * ROW, &index->shards[i]))
            return true;
        if (!is_sound(rows + i * ROW, directory_at))
            return fail_damaged("its directory is broken", err);
    }
    for (dc_listed_shard *shard = index->shards; shard < index->shards + index->shard_count;
         shard++, rows += ROW) {
        shard->entries_at = word_at(rows, ENTRIES_AT);
        shard->table_at = word_at(rows, TABLE_AT);
        shard->bytes = word_at(rows, SHARD_BYTES);
        shard->is_streamed = word_at(rows, IS_STREAMED);
    }
    index->state = DC_PLACES_OPEN;
    return true;
}

static bool check_header(dc_source *file, dc_error *err)
{
    uint8_t header[HEADER] = {0};

    if (!dc_source_read(file, 0, header, HEADER, &(size_t){0}, err))
        return false;
    if (!dc_starts_with(header, HEADER, MAGIC))
        return fail_damaged("not a file of places", err);
    if (file->size < (int64_t)(HEADER + TRAILER))
        return fail_damaged("it is cut", err);
    if (word_at(header, 1) != VERSION)
        return dc_fail(err, DC_UNSUPPORTED, "it is of version %" PRId64 ", and this release reads %d",
                       word_at(header, 1), VERSION);
    return true;
}

static bool read_rows(dc_index *index, uint8_t *rows, size_t bytes, const uint8_t *trailer, dc_error *err)
{
    int64_t start = index->places.size - (int64_t)(TRAILER + bytes);

    if (!dc_source_need(&index->places, start, rows, bytes, "its directory", err))
        return false;
    if (crc32_gzip_refl(0, rows, bytes) != dc_load_le(trailer + WORD, CRC))
        return fail_damaged("its directory fails its checksum", err);
    return take_rows(index, rows, start, err);
}

static bool read_directory(dc_index *index, dc_error *err)
{
    dc_source *file = &index->places;
    uint8_t trailer[TRAILER];

    if (!dc_source_make_seekable(file, err) || !check_header(file, err))
        return false;
    if (!dc_source_need(file, file->size - (int64_t)TRAILER, trailer, TRAILER, "its trailer", err))
        return false;
    size_t count = (size_t)word_at(trailer, 0), bytes = dc_mul(count, ROW);
    if (bytes > (size_t)file->size - HEADER - TRAILER || memcmp(trailer + WORD + CRC, MAGIC, WORD - CRC) != 0)
        return fail_damaged("it is cut", err);
    index->state = DC_PLACES_STALE;
    if (count != index->shard_count)
        return true;
    uint8_t *rows = dc_alloc(bytes + 1, err);
    bool ok = rows && read_rows(index, rows, bytes, trailer, err);
    free(rows);
    return ok;
}

bool dc_places_adopt(dc_index *index, dc_source *source, dc_error *err)
{
    dc_source_close(&index->places);
    index->places = *source;
    if (read_directory(index, err))
        return true;
    index->state = DC_PLACES_UNSEEN;
    return false;
}

/* Stores answer 403 as well as 404 for what they lack. */
static bool is_absent(dc_locator locator, const dc_error *cause)
{
    return dc_locator_is_remote(locator) ? cause->fault != DC_TRANSIENT : !dc_name_exists(locator.name);
}

static bool look_for(dc_index *index, dc_error *err)
{
    dc_source source;

    if (dc_locator_open(&source, index->places_source, false, NULL, err))
        return dc_places_adopt(index, &source, err);
    dc_source_close(&source);
    if (!is_absent(index->places_source, err))
        return false;
    index->state = DC_PLACES_ABSENT;
    return true;
}

bool dc_places_open(dc_index *index, dc_error *err)
{
    pthread_mutex_lock(&index->lock);
    bool ok = index->state != DC_PLACES_UNSEEN || look_for(index, err);
    if (ok && index->is_subset && index->state != DC_PLACES_OPEN)
        ok = dc_fail(err, DC_SYSTEM, "it is %s, and only it can tell which samples are in the subset",
                     index->state == DC_PLACES_STALE ? "of another index" : "missing");
    pthread_mutex_unlock(&index->lock);
    return ok || dc_context(err, "%s", index->places_source.name);
}

typedef struct {
    const uint8_t *at, *end;
    bool failed; /* a number or a text ran past the end, or was too large */
} cursor;

static int64_t take_number(cursor *c)
{
    int64_t value = 0;

    for (int shift = 0; c->at < c->end && shift < 63; shift += 7) {
        value |= (int64_t)(*c->at & 0x7f) << shift;
        if (*c->at++ < 0x80)
            return value;
    }
    c->failed = true;
    return 0;
}

static const char *take_text(cursor *c)
{
    const uint8_t *text = c->at, *end = memchr(text, 0, (size_t)(c->end - text));

    c->failed |= !end;
    c->at = end ? end + 1 : c->end;
    return (const char *)text;
}

static bool take_member(cursor *c, int64_t shard_bytes, dc_placed_member *member)
{
    int64_t n[MEMBER_NUMBERS];

    member->field = take_text(c);
    for (int i = 0; i < MEMBER_NUMBERS; i++)
        n[i] = take_number(c);
    if (c->failed || n[FORM] > DC_PLACED_DEFLATED)
        return false;
    member->place = (dc_member_place){(int)n[FORM],
                                      n[SIZE],
                                      n[HEADER_AT],
                                      n[HEADER_BYTES],
                                      (uint32_t)n[HEADER_CRC],
                                      n[STORED_BYTES],
                                      (uint32_t)n[DATA_CRC]};
    if (n[FORM] == DC_UNPLACED)
        return true;
    if (!dc_in_range(n[HEADER_BYTES], 1, (dc_wide)shard_bytes - n[HEADER_AT] - n[STORED_BYTES]))
        return false;
    return n[FORM] == DC_PLACED_DEFLATED || n[STORED_BYTES] == n[SIZE];
}

static bool parse_entry(dc_sample_place *place, int64_t shard_bytes, dc_error *err)
{
    cursor c = {place->bytes.data, place->bytes.data + place->bytes.size - CRC, false};

    place->number = take_number(&c);
    place->key = take_text(&c);
    for (place->members.count = 0; c.at < c.end;) {
        dc_placed_member member;
        if (place->members.count == DC_MOST_FIELDS || !take_member(&c, shard_bytes, &member))
            return fail_damaged("a sample's entry is broken", err);
        if (!DC_PUSH(&place->members, member))
            return dc_fail_memory(err);
    }
    return place->members.count || fail_damaged("a sample's entry is broken", err);
}

static bool read_entry(const dc_listed_shard *shard, int64_t sample, dc_sample_place *place, dc_error *err)
{
    dc_source *file = &shard->index->places;
    uint8_t bounds[2 * WORD];

    if (!dc_source_need(file, shard->table_at + sample * (int64_t)WORD, bounds, sizeof bounds, "a table",
                        err))
        return false;
    int64_t start = word_at(bounds, 0), end = word_at(bounds, 1);
    int64_t room = shard->table_at - shard->entries_at;
    if (start < 0 || !dc_in_range((dc_wide)end - start, CRC, DC_MIN(room - start, (int64_t)LARGEST_ENTRY)))
        return fail_damaged("a table is broken", err);
    size_t size = (size_t)(end - start);
    uint8_t *bytes = dc_buffer_scratch(&place->bytes, size);
    if (!bytes)
        return dc_fail_memory(err);
    if (!dc_source_need(file, shard->entries_at + start, bytes, size, "a sample's entry", err))
        return false;
    if (crc32_gzip_refl((uint32_t)sample, bytes, size - CRC) != dc_load_le(bytes + size - CRC, CRC))
        return fail_damaged("a sample's entry fails its checksum", err);
    return parse_entry(place, shard->bytes, err);
}

bool dc_places_read(const dc_listed_shard *shard, int64_t sample, dc_sample_place *place, dc_error *err)
{
    return read_entry(shard, sample, place, err) || dc_context(err, "%s", shard->index->places_source.name);
}

/* Writing */

static void put_number(dc_buffer *out, int64_t value)
{
    for (; value >= 0x80; value >>= 7)
        dc_buffer_putc(out, (int)(value & 0x7f) | 0x80);
    dc_buffer_putc(out, (int)value);
}

bool dc_shard_places_add(dc_shard_places *places, const dc_sample_place *sample, dc_error *err)
{
    dc_buffer *out = &places->entries;
    size_t start = out->size;

    put_number(out, sample->number);
    dc_buffer_append(out, sample->key, strlen(sample->key) + 1);
    for (size_t i = 0; i < sample->members.count; i++) {
        const char *field = sample->members.at[i].field;
        const dc_member_place *p = &sample->members.at[i].place;
        int64_t numbers[MEMBER_NUMBERS] = {p->form,       p->size,         p->header, p->header_bytes,
                                           p->header_crc, p->stored_bytes, p->crc};
        dc_buffer_append(out, field, strlen(field) + 1);
        for (int k = 0; k < MEMBER_NUMBERS; k++)
            put_number(out, numbers[k]);
    }
    if (!dc_buffer_check(out, err))
        return false;
    dc_buffer_put_le(out, CRC,
                     crc32_gzip_refl((uint32_t)places->samples++, out->data + start, out->size - start));
    dc_buffer_put_le(&places->table, WORD, out->size);
    return dc_buffer_check(out, err) && dc_buffer_check(&places->table, err);
}

void dc_shard_places_free(dc_shard_places *places)
{
    dc_buffer_free(&places->entries);
    dc_buffer_free(&places->table);
}

static bool put(dc_places_writer *w, const void *bytes, size_t size, dc_error *err)
{
    w->size += (int64_t)size;
    return !size || w->put(w->context, bytes, size, err);
}

static bool begin(dc_places_writer *w, dc_error *err)
{
    uint8_t header[HEADER] = MAGIC;

    dc_store_le(header + WORD, WORD, VERSION);
    return w->size || put(w, header, HEADER, err);
}

bool dc_places_write_shard(dc_places_writer *w, const dc_shard_places *places, dc_error *err)
{
    static const uint8_t first_start[WORD];

    if (!begin(w, err))
        return false;
    int64_t row[ROW_WORDS] = {w->size, w->size + (int64_t)places->entries.size, places->samples,
                              places->bytes, places->is_streamed};
    for (int i = 0; i < ROW_WORDS; i++)
        dc_buffer_put_le(&w->directory, WORD, (uint64_t)row[i]);
    if (!put(w, places->entries.data, places->entries.size, err) || !put(w, first_start, WORD, err))
        return false;
    return put(w, places->table.data, places->table.size, err);
}

bool dc_places_write_end(dc_places_writer *w, dc_error *err)
{
    dc_buffer *out = &w->directory;
    uint32_t crc = crc32_gzip_refl(0, out->data, out->size);

    dc_buffer_put_le(out, WORD, out->size / ROW);
    dc_buffer_put_le(out, CRC, crc);
    dc_buffer_append(out, MAGIC, WORD - CRC);
    return dc_buffer_check(out, err) && begin(w, err) && put(w, out->data, out->size, err);
}
