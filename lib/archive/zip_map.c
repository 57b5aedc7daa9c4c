#include "archive/zip_map.h"

#include <inttypes.h>
#include <isa-l.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/parse.h"

/* The fixed parts of the records */
#define HEADER 30
#define LISTING 46
#define END 22
#define LOCATOR 20
#define WIDE_END 56

#define FROM_UNIX 3
#define LONGEST_TEXT 65535 /* a name or a comment */
#define WIDE UINT32_MAX    /* in place of a number: it is in the zip64 field */

typedef struct {
    uint64_t start, bytes, count;
} directory;

static bool fail_directory(const char *how, dc_error *err)
{
    return dc_fail(err, DC_DAMAGED, "the zip is cut or damaged: its directory %s", how);
}

/* The directory must lie just before its end record, counting from the start of the file. */
static bool find_directory(dc_source *source, directory *d, dc_error *err)
{
    uint8_t tail[WIDE_END + LOCATOR + END + LONGEST_TEXT];
    int64_t seen = DC_MIN((int64_t)sizeof tail, source->size), start = source->size - seen, at = seen - END;

    if (!dc_source_need(source, start, tail, (size_t)seen, "its directory", err))
        return false;
    while (at >= 0 && memcmp(tail + at, "PK\5\6", 4) != 0)
        at--;
    if (at < 0)
        return fail_directory("cannot be found", err);
    int64_t after = at + END + (int64_t)dc_load_le(tail + at + 20, 2);
    bool followed = dc_starts_with(tail + DC_MIN(after, seen), (size_t)DC_MAX(seen - after, 0), "PK\3\4");
    *d = (directory){dc_load_le(tail + at + 16, 4), dc_load_le(tail + at + 12, 4),
                     dc_load_le(tail + at + 10, 2)};
    if (at >= WIDE_END + LOCATOR && memcmp(tail + at - LOCATOR - WIDE_END, "PK\6\6", 4) == 0) {
        at -= WIDE_END + LOCATOR;
        *d = (directory){dc_load_le(tail + at + 48, 8), dc_load_le(tail + at + 40, 8),
                         dc_load_le(tail + at + 32, 8)};
    }
    uint64_t end = (uint64_t)(start + at);
    if (followed || dc_add(d->start, d->bytes) != end)
        return fail_directory(
            "is not where it should be, or is that of another zip, within it or joined to it", err);
    return true;
}

/* The zip64 field has just those of the size, the stored size and the offset that did not fit. */
static void widen(uint64_t numbers[3], const uint8_t *extras, size_t bytes)
{
    size_t at = 0;

    while (at + 4 <= bytes && dc_load_le(extras + at, 2) != 1)
        at += 4 + dc_load_le(extras + at + 2, 2);
    at += 4;
    for (int i = 0; i < 3 && at + 8 <= bytes; i++) {
        if (numbers[i] == WIDE) {
            numbers[i] = dc_load_le(extras + at, 8);
            at += 8;
        }
    }
}

static int by_offset(const void *left, const void *right)
{
    const dc_zip_entry *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Some writers for Windows mend the slashes of only one of a name's two copies. */
static uint32_t sum_name(uint8_t *name, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        name[i] = name[i] == '\\' ? '/' : name[i];
    return crc32_gzip_refl(0, name, bytes);
}

static bool list_entries(dc_zip_map *map, const directory *d, uint8_t *bytes, dc_error *err)
{
    size_t at = 0;
    uint64_t checksums = 0;

    while (at + LISTING <= d->bytes && memcmp(bytes + at, "PK\1\2", 4) == 0) {
        uint8_t *listing = bytes + at, *name = listing + LISTING;
        size_t name_bytes = dc_load_le(listing + 28, 2), extra_bytes = dc_load_le(listing + 30, 2);
        uint64_t numbers[3] = {dc_load_le(listing + 24, 4), dc_load_le(listing + 20, 4),
                               dc_load_le(listing + 42, 4)};

        if ((at += LISTING + name_bytes + extra_bytes + dc_load_le(listing + 32, 2)) > d->bytes)
            break;
        widen(numbers, name + name_bytes, extra_bytes);
        if (numbers[0] > INT64_MAX || numbers[2] >= d->start)
            return fail_directory("is broken", err);
        checksums |= dc_load_le(listing + 16, 4);
        bool is_link = listing[5] == FROM_UNIX && S_ISLNK(dc_load_le(listing + 40, 2));
        if (!DC_PUSH(&map->entries,
                     (dc_zip_entry){(int64_t)numbers[2], (int64_t)numbers[0], sum_name(name, name_bytes),
                                    (uint16_t)name_bytes, is_link, (int64_t)DC_MIN(numbers[1], INT64_MAX),
                                    (uint32_t)dc_load_le(listing + 16, 4)}))
            return dc_fail_memory(err);
    }
    /* Some writers let the count wrap round, rather than use zip64. */
    if (at != d->bytes || !map->entries.count || (uint16_t)map->entries.count != (uint16_t)d->count)
        return fail_directory("is broken", err);
    map->lacks_checksums = !checksums;
    qsort(map->entries.at, map->entries.count, sizeof *map->entries.at, by_offset);
    for (size_t i = 1; i < map->entries.count; i++)
        if (map->entries.at[i].offset == map->entries.at[i - 1].offset)
            return fail_directory("is broken", err);
    return true;
}

bool dc_zip_map_read(dc_zip_map *map, dc_source *source, const dc_limits *limits, dc_error *err)
{
    directory d;

    if (!find_directory(source, &d, err))
        return false;
    if (!dc_limit_member(limits, d.bytes, err))
        return false;
    uint8_t *bytes = dc_alloc(d.bytes + 1, err);
    if (bytes && dc_source_need(source, (int64_t)d.start, bytes, d.bytes, "its directory", err))
        map->has_directory = list_entries(map, &d, bytes, err);
    free(bytes);
    return map->has_directory;
}

static bool check_header(dc_source *source, const dc_zip_entry *entry, dc_error *err)
{
    uint8_t header[HEADER + LONGEST_TEXT];

    if (!dc_source_need(source, entry->offset, header, HEADER + entry->name_bytes, "a member's header", err))
        return false;
    bool same_name = dc_load_le(header + 26, 2) == entry->name_bytes &&
                     sum_name(header + HEADER, entry->name_bytes) == entry->name_crc;
    if (memcmp(header, "PK\3\4", 4) == 0 && same_name)
        return true;
    return dc_fail_at(err, entry->offset,
                      "damaged at byte %" PRId64 ": a member's header is not as the directory lists it",
                      entry->offset);
}

/* Moves *at to the next header, or to the end. */
static bool search(dc_source *source, int64_t *at, dc_error *err)
{
    uint8_t block[4 * DC_KIB];

    for (size_t got;; *at += sizeof block - 3) {
        if (!dc_source_read(source, *at, block, sizeof block, &got, err))
            return false;
        const uint8_t *header = memmem(block, got, "PK\3\4", 4);
        if (header || got < sizeof block) {
            *at += header ? header - block : (int64_t)got;
            return true;
        }
    }
}

/* A member ends where another starts, or what is left of a directory. */
static bool find_next(dc_zip_map *map, dc_source *source, int64_t ended, dc_zip_entry *entry, dc_error *err)
{
    int64_t at = DC_MAX(ended, map->searched);
    char mark[5] = "";

    if (!dc_source_read(source, at, mark, 4, &(size_t){0}, err))
        return false;
    map->astray = !map->astray && !dc_is_listed(mark, "PK\3\4 PK\1\2");
    if (map->astray)
        return dc_fail_at(err, at, "cut or damaged at byte %" PRId64 ": no member starts there", at);
    if (!search(source, &at, err))
        return false;
    *entry = (dc_zip_entry){.offset = at, .size = -1};
    map->searched = at + 1;
    return true;
}

bool dc_zip_map_next(dc_zip_map *map, dc_source *source, int64_t ended, dc_zip_entry *entry, bool *found,
                     dc_error *err)
{
    if (!map->has_directory) {
        *found = false;
        if (!find_next(map, source, ended, entry, err))
            return false;
        *found = entry->offset < source->size;
        return true;
    }
    if (!(*found = map->next < map->entries.count))
        return true;
    *entry = map->entries.at[map->next++];
    return check_header(source, entry, err);
}

void dc_zip_map_free(dc_zip_map *map)
{
    free(map->entries.at);
}
