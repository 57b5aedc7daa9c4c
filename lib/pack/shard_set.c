#include "pack/shard_set.h"

#include <cjson/cJSON.h>
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "io/update.h"
#include "shard/scan.h"

#define DIGITS "0123456789"
#define LARGEST_INDEX (256 * DC_MIB)

const char *const dc_pack_format_names[] = {"webdataset", "paddle", NULL};

/* printf's %d and %06d, as WebDataset's users write them, become {n} and {n:06}. */
static void put_as_pattern(dc_buffer *out, const char *output)
{
    for (const char *at = output; *at; at++) {
        size_t width = strspn(at + 1, DIGITS);
        if (*at == '%' && at[1 + width] == 'd') {
            dc_buffer_printf(out, "{n:0%.*s}", (int)width, at + 1);
            at += width + 1;
        } else {
            dc_buffer_putc(out, *at);
            at += strncmp(at, "%%", 2) == 0;
        }
    }
}

const char *dc_shard_set_path(dc_shard_set *s, int64_t number, dc_error *err)
{
    return dc_pattern_name(&s->pattern, number, NULL, err);
}

/* The stem ends where the names of the least and the greatest number part. */
static bool find_stem(dc_shard_set *s, dc_error *err)
{
    const char *path = dc_shard_set_path(s, 0, err);
    size_t same = 0;

    if (!path)
        return false;
    dc_buffer_puts(&s->stem, path);
    if (!(path = dc_shard_set_path(s, INT64_MAX, err)))
        return false;
    while (same < s->stem.size && (char)s->stem.data[same] == path[same])
        same++;
    s->stem.size = same;
    return dc_buffer_check(&s->stem, err);
}

static bool is_stream(const char *path)
{
    struct stat info;
    if (strcmp(path, "-") == 0 || fnmatch("/dev/@(std|fd/)*", path, FNM_EXTMATCH) == 0)
        return true;
    return stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

/* Without a number, all.tar.gz has all-index.json. */
static void name_index(dc_shard_set *s)
{
    const char *stem = dc_buffer_text(&s->stem), *name = basename(stem), *end = strstr(name, ".tar");

    if (s->format == DC_PADDLE) {
        dc_buffer_printf(&s->index, "%.*s.txt", (int)(name - 1 - stem), stem);
    } else if (s->numbered) {
        dc_buffer_printf(&s->index, "%sindex.json", stem);
    } else if (!is_stream(stem)) {
        end = end ? end : strrchr(name, '.');
        dc_buffer_printf(&s->index, "%.*s-index.json", (int)(end ? (size_t)(end - stem) : s->stem.size),
                         stem);
    }
}

static bool name_paddle_folder(dc_shard_set *s, const char *output, dc_error *err)
{
    size_t length = strlen(output);

    while (length && output[length - 1] == '/')
        length--;
    for (size_t i = 0; i < length; i++)
        dc_buffer_fill(&s->text, output[i], strchr("{}", output[i]) ? 2 : 1);
    const char *folder = dc_buffer_text(&s->text), *name = basename(folder);
    if (strspn(name, ".") == strlen(name) || strcmp(folder, "-") == 0)
        return dc_fail(err, DC_INVALID, "expected the name of a folder for the batches");
    dc_buffer_puts(&s->text, "/batch_{n}");
    return true;
}

static bool check_shard_name(dc_shard_set *s, const char *output, dc_error *err)
{
    struct stat info;

    if (!*basename(output) || (stat(output, &info) == 0 && S_ISDIR(info.st_mode)))
        return dc_fail(err, DC_INVALID, "expected a name for the shards, such as DIR/train-%%06d.tar");
    put_as_pattern(&s->text, output);
    return dc_packaging_for_name(output, &s->packaging, err);
}

bool dc_shard_set_open(dc_shard_set *s, const char *output, int format, dc_error *err)
{
    *s = (dc_shard_set){.format = format};
    if (!(format == DC_PADDLE ? name_paddle_folder : check_shard_name)(s, output, err))
        return false;
    if (!dc_pattern_open(&s->pattern, dc_buffer_text(&s->text), err))
        return false;
    if (s->pattern.keyed)
        return dc_fail(err, DC_INVALID, "a shard has no key; number them with %%06d or {n:06}");
    s->numbered = s->pattern.varies;
    if (!find_stem(s, err))
        return false;
    name_index(s);
    s->writer.path = dc_buffer_text(&s->index);
    s->index.failed |= s->text.failed;
    return dc_buffer_check(&s->index, err);
}

void dc_shard_set_close(dc_shard_set *s)
{
    dc_buffer_free(&s->text);
    dc_pattern_close(&s->pattern);
    dc_buffer_free(&s->stem);
    dc_index_writer_close(&s->writer);
    dc_buffer_free(&s->index);
    dc_buffer_free(&s->entries);
    free(s->old.at);
    dc_map_free(&s->old_names);
    dc_map_free(&s->indexed);
    dc_arena_free(&s->arena);
}

/* The index */

/* From the index's folder, which is the stem's. */
static const char *relative(dc_shard_set *s, const char *path)
{
    const char *stem = dc_buffer_text(&s->stem);
    return path + (basename(stem) - stem);
}

/* Its headers are read back, so that the places are those that any reader finds. */
static bool index_shard(dc_shard_set *s, const char *path, dc_error *err)
{
    dc_shard_places places = {0};
    dc_source source;
    dc_shard shard;
    bool ok =
        dc_shard_open(&shard, &source, dc_source_open(&source, path, NULL, err), &dc_default_limits, err) &&
        dc_scan_shard(&shard, &(dc_scan){0}, &places, err) &&
        dc_index_writer_add(&s->writer, relative(s, path), &places, err);

    dc_shard_places_free(&places);
    dc_shard_close(&shard);
    return ok;
}

bool dc_shard_set_add(dc_shard_set *s, const char *path, dc_error *err)
{
    char absolute[PATH_MAX];

    if (s->format != DC_PADDLE)
        return !s->index.size || index_shard(s, path, err);
    if (!realpath(path, absolute))
        return dc_fail_errno(err);
    dc_buffer_printf(&s->entries, "%s\n", absolute);
    return dc_buffer_check(&s->entries, err);
}

/* Paddle's list has no place for the classes, so they get a file beside the batches. */
static bool write_paddle_lists(dc_shard_set *s, const dc_classes *classes, dc_error *err)
{
    const char *stem = dc_buffer_text(&s->stem);
    dc_buffer path = {0}, text = {0};

    dc_buffer_printf(&path, "%.*s.classes.txt", (int)(basename(stem) - 1 - stem), stem);
    for (size_t i = 0; i < classes->count; i++) {
        dc_put_cell(&text, classes->at[i]);
        dc_buffer_putc(&text, '\n');
    }
    bool ok = dc_buffer_check(&path, err);
    if (ok && classes->count)
        ok = dc_update_file(dc_buffer_text(&path), &text, err);
    dc_buffer_free(&path);
    dc_buffer_free(&text);
    return ok && dc_update_file(dc_buffer_text(&s->index), &s->entries, err);
}

bool dc_shard_set_write_index(dc_shard_set *s, const dc_classes *classes, dc_error *err)
{
    if (s->format == DC_PADDLE)
        return write_paddle_lists(s, classes, err) || dc_context(err, "%s", dc_buffer_text(&s->index));
    return !s->index.size || dc_index_writer_finish(&s->writer, s->part, classes->at, classes->count, err);
}

/* Earlier runs */

static bool put_name(dc_shard_set *s, dc_map *map, dc_span name, size_t value)
{
    const char *kept = dc_arena_text(&s->arena, name.text, name.length);
    return kept && dc_map_put(map, kept, value);
}

/* An index that cannot be read lists nothing. */
static bool read_old_index(dc_shard_set *s)
{
    dc_buffer text = {0};
    dc_source source;
    dc_error ignored;
    bool ok = true;

    if (dc_source_open(&source, dc_buffer_text(&s->index), NULL, &ignored) && source.seekable)
        dc_source_read_all(&source, LARGEST_INDEX, &text, &ignored);
    dc_source_close(&source);
    dc_span rest = dc_span_of(dc_buffer_text(&text)), line;
    while (s->format == DC_PADDLE && dc_span_split(&rest, '\n', &line))
        ok &= put_name(s, &s->indexed, line, 0);
    cJSON *index = dc_json_parse(dc_buffer_text(&text));
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(index, "shardlist"), *shard;
    cJSON_ArrayForEach(shard, list)
    {
        const char *url = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(shard, "url"));
        double size = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(shard, "filesize"));
        if (url && size > 0 && size < 0x1p53)
            ok &= put_name(s, &s->indexed, dc_span_of(url), (size_t)size);
    }
    const char *part = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(index, "part"));
    dc_parse_part(part ? part : "", &s->old_part);
    cJSON_Delete(index);
    dc_buffer_free(&text);
    return ok;
}

static bool note_old(dc_shard_set *s, int64_t number, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    if (!DC_PUSH(&s->old, (dc_old_file){number, info.st_dev, info.st_ino, info.st_size}))
        return false;
    return put_name(s, &s->old_names, dc_span_of(basename(path)), 0);
}

static int by_number(const void *left, const void *right)
{
    const dc_old_file *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static bool note_numbered(dc_shard_set *s, dc_error *err)
{
    const char *stem = dc_buffer_text(&s->stem), *start = basename(stem);
    const char *folder_name = start > stem ? dc_arena_text(&s->arena, stem, (size_t)(start - stem)) : ".";
    DIR *folder = folder_name ? opendir(folder_name) : NULL;
    bool ok = true;
    int64_t number;

    if (!folder) /* it may be yet to be made */
        return folder_name != NULL;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strncmp(name, start, strlen(start)) != 0)
            continue;
        if (!dc_parse_int((dc_span){name + strlen(start), strspn(name + strlen(start), DIGITS)}, &number))
            continue;
        const char *path = dc_shard_set_path(s, number, err);
        if (!path)
            ok = false;
        else if (dc_span_is((dc_span){relative(s, path), strcspn(relative(s, path), "/")}, name))
            ok = note_old(s, number, path);
    }
    closedir(folder);
    if (s->old.count)
        qsort(s->old.at, s->old.count, sizeof *s->old.at, by_number);
    return ok;
}

bool dc_shard_set_survey(dc_shard_set *s, dc_error *err)
{
    if (!s->index.size)
        return true;
    dc_buffer places = {0};
    bool ok = note_old(s, -1, dc_buffer_text(&s->index));
    if (s->format != DC_PADDLE)
        dc_put_places_name(&places, dc_span_of(dc_buffer_text(&s->index)));
    ok &= note_old(s, -1, dc_buffer_text(&places)) && !places.failed;
    dc_buffer_free(&places);
    ok &= read_old_index(s);
    ok &= s->numbered ? note_numbered(s, err) : note_old(s, 0, dc_buffer_text(&s->stem));
    return ok || dc_fail_memory(err);
}

bool dc_shard_set_holds(const dc_shard_set *s, const char *path, bool thorough)
{
    struct stat info;
    bool may_be_old = thorough ? s->old.count : dc_map_get(&s->old_names, basename(path), NULL);

    if (!may_be_old || stat(path, &info) != 0)
        return false;
    for (size_t i = 0; i < s->old.count; i++)
        if (s->old.at[i].device == info.st_dev && s->old.at[i].inode == info.st_ino)
            return true;
    return false;
}

bool dc_shard_set_is_in(dc_shard_set *s, const char *folder)
{
    const char *stem = dc_buffer_text(&s->stem);
    char given[PATH_MAX], own[PATH_MAX], other[PATH_MAX];

    snprintf(given, sizeof given, "%.*s.", (int)(basename(stem) - stem), stem);
    if (!realpath(given, own) || !realpath(folder, other))
        return false;
    if (strncmp(own, other, strlen(other)) != 0)
        return false;
    return strcspn(own + strlen(other), "/") == 0;
}

static bool was_indexed(dc_shard_set *s, const dc_old_file *old, const char *path)
{
    char absolute[PATH_MAX];
    size_t size;

    if (s->format == DC_PADDLE)
        return realpath(path, absolute) && dc_map_get(&s->indexed, absolute, NULL);
    return dc_map_get(&s->indexed, relative(s, path), &size) && size == (size_t)old->size;
}

void dc_shard_set_clear_stale(dc_shard_set *s, int64_t count, bool may_remove, dc_problem_handler *on_problem,
                              void *context)
{
    struct {
        size_t count;
        int64_t first;
    } tallies[2] = {0}; /* of those that stay, and those that went */
    dc_error err;

    for (size_t i = 0; i < s->old.count; i++) {
        const dc_old_file *old = &s->old.at[i];
        const char *path = old->number >= count ? dc_shard_set_path(s, old->number, &err) : NULL;
        if (!path)
            continue;
        bool gone = may_remove && was_indexed(s, old, path) && unlink(path) == 0;
        if (!tallies[gone].count++)
            tallies[gone].first = old->number;
    }
    for (int gone = 0; gone < 2; gone++) {
        const char *path = tallies[gone].count ? dc_shard_set_path(s, tallies[gone].first, &err) : NULL;
        if (!path)
            continue;
        dc_error_set(
            &err, DC_INVALID, "%s: %.300s (%zu in all)",
            gone ? "removed the shards that an earlier, longer run left"
                 : "shards that are not from this run remain; remove them, or a pattern will read them too",
            path, tallies[gone].count);
        on_problem(context, NULL, true, &err);
    }
}
