#include "input/classes.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/unicode.h"
#include "input/table.h"

static const char *compose(dc_classes *c, dc_span word)
{
    dc_buffer_clear(&c->text);
    dc_put_respelled(&c->text, word, DC_COMPOSED);
    c->failed |= c->text.failed;
    return dc_buffer_text(&c->text);
}

/* False if it was there already. */
static bool add(dc_classes *c, dc_span word)
{
    if (dc_map_get(&c->numbers, compose(c, word), NULL))
        return false;
    const char *kept = dc_arena_text(&c->words, word.text, word.length);
    c->failed |=
        !kept || !dc_map_put_copy(&c->numbers, &c->words, compose(c, word), c->count) || !DC_PUSH(c, kept);
    c->has_numbers |= kept && dc_parse_whole(dc_span_of(kept), &(int64_t){0});
    return true;
}

void dc_classes_add(dc_classes *c, dc_span word)
{
    if (!c->is_fixed)
        add(c, word);
}

/* Bytes of UTF-8 sort as Python sorts the characters, so the numbers are torchvision's. */
static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void dc_classes_sort(dc_classes *c)
{
    if (c->is_fixed || !c->count)
        return;
    qsort(c->at, c->count, sizeof *c->at, by_bytes);
    for (size_t i = 0; i < c->count; i++)
        c->failed |= !dc_map_put_copy(&c->numbers, &c->words, compose(c, dc_span_of(c->at[i])), i);
}

bool dc_classes_number(dc_classes *c, dc_span word, int64_t *number, dc_error *err)
{
    size_t found;

    if (!dc_map_get(&c->numbers, compose(c, word), &found))
        return dc_fail(err, DC_INVALID, "--classes lacks the label '%.200s'", dc_buffer_text(&c->text));
    *number = (int64_t)found;
    return true;
}

static bool add_once(dc_classes *c, dc_span word, dc_error *err)
{
    return add(c, word) || dc_fail(err, DC_INVALID, "it lists '%.200s' twice", dc_buffer_text(&c->text));
}

static bool read_index(dc_classes *c, const char *text, dc_error *err)
{
    cJSON *index = dc_json_parse(text);
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(index, "classes"),
                *word = cJSON_IsArray(list) ? list->child : NULL;
    bool ok = true;

    for (; ok && word && cJSON_IsString(word); word = word->next)
        ok = add_once(c, dc_span_of(word->valuestring), err);
    if (ok && (word || !c->count))
        ok = dc_fail(err, DC_INVALID, "expected a word on each line, or an index that has a list of classes");
    cJSON_Delete(index);
    return ok;
}

/* An empty line between words would shift the numbers one way or the other, as its writer meant. */
static bool read_lines(dc_classes *c, dc_span text, dc_error *err)
{
    size_t empty = 0;
    dc_span line;

    for (size_t number = 1; dc_next_line(&text, &line); number++) {
        line = dc_span_trim((dc_span){line.text, strcspn(line.text, "\r\n")});
        if (!line.length)
            empty = empty ? empty : number;
        else if (empty)
            return dc_fail(err, DC_INVALID, "line %zu is empty; remove it, or give that number a word",
                           empty);
        else if (!add_once(c, line, err))
            return false;
    }
    return c->count || dc_fail(err, DC_INVALID, "it lists no word");
}

bool dc_classes_read(dc_classes *c, dc_locator file, const dc_limits *limits, dc_error *err)
{
    dc_table_file loaded;
    bool ok = dc_table_load(&loaded, file, limits, err);

    if (ok && loaded.text.text[strspn(loaded.text.text, " \t\r\n")] == '{')
        ok = read_index(c, loaded.text.text, err);
    else if (ok)
        ok = read_lines(c, loaded.text, err);
    dc_buffer_free(&loaded.bytes);
    c->is_fixed = true;
    if (c->failed)
        ok = dc_fail_memory(err);
    return ok || dc_context(err, "--classes %s", file.name);
}

void dc_classes_free(dc_classes *c)
{
    free(c->at);
    dc_map_free(&c->numbers);
    dc_arena_free(&c->words);
    dc_buffer_free(&c->text);
}
