#include "input/index.h"

#include <cjson/cJSON.h>
#include <string.h>

#include "base/json.h"
#include "base/size.h"
#include "base/text.h"

#define ENDING ".json"
#define LARGEST_INDEX (256 * DC_MIB)
#define MOST_SAMPLES 0x1p40 /* in a shard, so that no sum of them overflows */

/* Less any query. */
static dc_span path_of(dc_locator locator)
{
    return (dc_span){locator.name, strcspn(locator.name, dc_locator_is_remote(locator) ? "?#" : "")};
}

bool dc_is_named_as_index(dc_locator locator)
{
    dc_span path = path_of(locator);
    size_t length = strlen(ENDING);

    return path.length >= length &&
           dc_span_is_like((dc_span){path.text + path.length - length, length}, dc_span_of(ENDING));
}

void dc_put_places_name(dc_buffer *out, dc_span index_name)
{
    dc_buffer_append(out, index_name.text, index_name.length - DC_MIN(index_name.length, strlen(ENDING)));
    dc_buffer_puts(out, ".places");
}

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static bool read_count(const cJSON *number, double most, int64_t *count)
{
    double value = cJSON_GetNumberValue(number);

    if (!(value >= 0 && value <= most))
        return false;
    *count = (int64_t)value;
    return (double)*count == value;
}

/* wids puts its `base` before each relative name. */
static bool locate_shard(dc_listed_shard *shard, const cJSON *row, const char *base, dc_arena *arena)
{
    const char *url = cJSON_GetStringValue(member(row, "url"));
    dc_buffer path = {0};

    if (*base && *url != '/' && !strstr(url, "://"))
        dc_buffer_printf(&path, "%s%s", base, dc_span_ends_in(dc_span_of(base), "/") ? "" : "/");
    (member(row, "url:escaped") ? dc_put_unescaped_name : dc_buffer_puts)(&path, url);
    bool ok =
        dc_locator_beside(&shard->source, shard->index->source, dc_buffer_text(&path), arena) && !path.failed;
    dc_buffer_free(&path);
    return ok;
}

static bool read_shards(dc_index *index, const cJSON *top, dc_arena *arena, dc_error *err)
{
    const cJSON *list = member(top, "shardlist"), *row;
    const char *base = cJSON_GetStringValue(member(top, "base"));

    if (!(index->shards =
              dc_arena_take(arena, ((size_t)cJSON_GetArraySize(list) + 1) * sizeof *index->shards)))
        return dc_fail_memory(err);
    cJSON_ArrayForEach(row, list)
    {
        dc_listed_shard *shard = &index->shards[index->shard_count++];
        const cJSON *size = member(row, "filesize");
        *shard = (dc_listed_shard){index, .bytes = -1};
        if (!cJSON_IsString(member(row, "url")) ||
            !read_count(member(row, "nsamples"), MOST_SAMPLES, &shard->samples))
            return dc_fail(err, DC_DAMAGED, "shard %zu of its list lacks a url, or a whole nsamples",
                           index->shard_count);
        if (cJSON_IsNumber(size) && !read_count(size, 0x1p53, &shard->bytes))
            return dc_fail(err, DC_DAMAGED, "shard %zu of its list has an impossible filesize",
                           index->shard_count);
        if (!locate_shard(shard, row, base ? base : "", arena))
            return dc_fail_memory(err);
    }
    return true;
}

static bool read_classes(dc_index *index, const cJSON *list, dc_arena *arena)
{
    const cJSON *name;

    if (!(index->classes =
              dc_arena_take(arena, ((size_t)cJSON_GetArraySize(list) + 1) * sizeof *index->classes)))
        return false;
    cJSON_ArrayForEach(name, list)
    {
        const char *text = cJSON_GetStringValue(name);
        if (text && !(index->classes[index->class_count++] = dc_arena_text(arena, text, strlen(text))))
            return false;
    }
    return true;
}

static bool locate_places(dc_index *index, dc_arena *arena)
{
    dc_buffer path = {0};

    dc_put_places_name(&path, path_of(index->source));
    bool ok =
        dc_locator_beside(&index->places_source, index->source, basename(dc_buffer_text(&path)), arena) &&
        !path.failed;
    dc_buffer_free(&path);
    return ok;
}

static bool read_members(dc_index *index, const cJSON *top, dc_arena *arena, dc_error *err)
{
    const char *kind = cJSON_GetStringValue(member(top, "__kind__"));

    if (member(top, "wids_version") && cJSON_GetArraySize(member(top, "datasets")))
        return dc_fail(err, DC_UNSUPPORTED, "it refers to other indexes (datasets); name those instead");
    if (!cJSON_IsArray(member(top, "shardlist")))
        return dc_fail(err, DC_FOREIGN, "not an index: %s",
                       top ? "it has no shardlist" : "it is not JSON, or is cut");
    if (kind && !dc_is_listed(kind, DC_WIDS_KIND " " DC_SUBSET_KIND))
        return dc_fail(err, DC_UNSUPPORTED, "an index of the kind %.100s, which this release does not know",
                       kind);
    index->is_subset = kind && strcmp(kind, DC_SUBSET_KIND) == 0;
    if (!read_classes(index, member(top, "classes"), arena) || !locate_places(index, arena))
        return dc_fail_memory(err);
    return read_shards(index, top, arena, err);
}

dc_index *dc_index_parse(dc_locator source, const char *text, dc_arena *arena, dc_error *err)
{
    /* shardcat pack asks of every sample's JSON that is named to it. */
    if (!strstr(text, "\"shardlist\"") && !strstr(text, "\"wids_version\"")) {
        dc_error_set(err, DC_FOREIGN, "not an index: it has no shardlist");
        return NULL;
    }
    dc_index *index = dc_arena_take(arena, sizeof *index);
    if (!index) {
        dc_error_memory(err);
        return NULL;
    }
    *index = (dc_index){source, .lock = PTHREAD_MUTEX_INITIALIZER, .places = DC_NO_SOURCE};
    cJSON *top = dc_json_parse(text + dc_utf8_bom(text, strlen(text)));
    bool ok = read_members(index, top, arena, err);
    cJSON_Delete(top);
    return ok ? index : NULL;
}

dc_index *dc_index_read(dc_locator source, dc_arena *arena, dc_error *err)
{
    dc_buffer text = {0};
    dc_source file;
    bool ok = dc_locator_open(&file, source, false, NULL, err) &&
              dc_source_read_all(&file, LARGEST_INDEX, &text, err);
    dc_index *index = ok ? dc_index_parse(source, dc_buffer_text(&text), arena, err) : NULL;

    dc_source_close(&file);
    dc_buffer_free(&text);
    return index;
}

void dc_index_close(dc_index *index)
{
    for (; index; index = index->next)
        dc_source_close(&index->places);
}
