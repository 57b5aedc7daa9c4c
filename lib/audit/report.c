#include "audit/report.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/map.h"
#include "base/text.h"
#include "io/output.h"
#include "io/source.h"

#define BLOCK (256 * DC_KIB)
#define LONGEST_LINE (16 * DC_MIB)
#define DEEPEST 16

/* The report is read a block at a time, so that memory goes by the inputs alone. */
typedef struct {
    const dc_inputs *inputs;
    dc_map firsts; /* from each identity to the first input that has it */
    dc_arena identities;
    bool *listed;
    dc_buffer source, key, spelled;
} reading;

/* Rows of a manifest may share a file, so their keys count too. The length keeps the two apart. */
static const char *identity(reading *r, const char *source, const char *key)
{
    if (strcmp(source, key) == 0)
        return source;
    dc_buffer_clear(&r->spelled);
    dc_buffer_printf(&r->spelled, "\1%zu:%s%s", strlen(source), source, key);
    return dc_buffer_text(&r->spelled);
}

/* Replaces `name` with a JSON string's text. */
static void take_string(dc_buffer *name, dc_span value)
{
    dc_buffer_clear(name);
    if (value.length < 2 || *value.text != '"')
        return;
    if (!memchr(value.text, '\\', value.length)) {
        dc_buffer_append(name, value.text + 1, value.length - 2);
        return;
    }
    dc_buffer_append(name, value.text, value.length);
    cJSON *string = dc_json_parse(dc_buffer_text(name));
    dc_buffer_clear(name);
    dc_buffer_puts(name, cJSON_IsString(string) ? string->valuestring : "");
    cJSON_Delete(string);
}

static void unescape(reading *r, dc_buffer *name)
{
    dc_buffer escaped = *name;
    *name = r->spelled;
    r->spelled = escaped;
    dc_buffer_clear(name);
    dc_put_unescaped_name(name, dc_buffer_text(&r->spelled));
}

/* Members may come in any order and spacing, since the report may have been through jq or Python. */
static void read_line(reading *r, dc_span line)
{
    bool source_escaped = false, key_escaped = false;
    dc_span name, value;
    dc_error ignored;
    size_t first;

    if (!dc_json_check(line.text, line.length, &(dc_json_rules){.max_depth = DEEPEST}, &ignored))
        return;
    dc_buffer_clear(&r->source);
    dc_buffer_clear(&r->key);
    while (dc_json_next_member(&line, &name, &value)) {
        if (dc_span_is(name, "\"source\""))
            take_string(&r->source, value);
        else if (dc_span_is(name, "\"key\""))
            take_string(&r->key, value);
        source_escaped |= dc_span_is(name, "\"source:escaped\"");
        key_escaped |= dc_span_is(name, "\"key:escaped\"");
    }
    if (source_escaped)
        unescape(r, &r->source);
    if (key_escaped)
        unescape(r, &r->key);
    const char *source = dc_buffer_text(&r->source), *key = r->key.size ? dc_buffer_text(&r->key) : source;
    if (dc_map_get(&r->firsts, identity(r, source, key), &first))
        r->listed[first] = true;
}

static bool read_lines(reading *r, dc_source *source, dc_error *err)
{
    dc_buffer text = {0};
    size_t got = 1;
    bool ok = true;

    for (int64_t offset = 0; ok && got; offset += (int64_t)got) {
        size_t kept = text.size;
        void *room = dc_buffer_extend(&text, BLOCK);
        if (!(ok = (room || dc_fail_memory(err)) && dc_source_read(source, offset, room, BLOCK, &got, err)))
            break;
        char *start = (char *)text.data, *end = start + kept + got;
        start += offset ? 0 : dc_utf8_bom(start, got);
        for (char *newline; (newline = memchr(start, '\n', (size_t)(end - start))); start = newline + 1)
            read_line(r, (dc_span){start, (size_t)(newline - start)});
        text.size = (size_t)(end - start);
        memmove(text.data, start, text.size);
        ok = text.size <= LONGEST_LINE || dc_fail(err, DC_INVALID, "it is not a report: a line has no end");
    }
    if (ok) /* a line that lacks only its newline will be whole once that is added */
        read_line(r, (dc_span){dc_buffer_text(&text), text.size});
    dc_buffer_free(&text);
    return ok;
}

static bool index_inputs(reading *r, dc_error *err)
{
    for (size_t i = r->inputs->list.count; i-- > 0;) {
        const dc_input *input = &r->inputs->list.at[i];
        const char *name = identity(r, input->path, input->key);
        if (name != input->path)
            name = dc_arena_text(&r->identities, name, strlen(name));
        if (!name || !dc_map_put(&r->firsts, name, i))
            return dc_fail_memory(err);
    }
    return (r->listed = calloc(r->inputs->list.count + 1, sizeof *r->listed)) || dc_fail_memory(err);
}

bool dc_report_leave_out(dc_inputs *inputs, const char *path, dc_error *err)
{
    reading r = {.inputs = inputs};
    dc_source source;
    size_t kept = 0, first = 0;

    if (strcmp(path, "-") != 0 && !dc_is_url(path) && access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    bool ok =
        dc_source_open(&source, path, NULL, err) && index_inputs(&r, err) && read_lines(&r, &source, err);
    for (size_t i = 0; ok && i < inputs->list.count; i++) {
        const dc_input *input = &inputs->list.at[i];
        if (!dc_map_get(&r.firsts, identity(&r, input->path, input->key), &first) || !r.listed[first])
            inputs->list.at[kept++] = *input;
    }
    inputs->list.count = ok ? kept : inputs->list.count;
    dc_source_close(&source);
    dc_map_free(&r.firsts);
    dc_arena_free(&r.identities);
    free(r.listed);
    dc_buffer_free(&r.source);
    dc_buffer_free(&r.key);
    dc_buffer_free(&r.spelled);
    return ok;
}

static bool continue_file(int fd, const char *path, const struct stat *facts, dc_error *err)
{
    dc_source source;
    char last = '\n';
    bool ok =
        dc_source_open(&source, path, NULL, err) &&
        (!facts->st_size || dc_source_need(&source, facts->st_size - 1, &last, 1, "its last line", err));

    dc_source_close(&source);
    return ok && (lseek(fd, 0, SEEK_END) >= 0 || dc_fail_errno(err)) &&
           (last == '\n' || dc_write_all(fd, &(struct iovec){"\n", 1}, 1, err));
}

static bool is_file(const char *path, const struct stat *facts)
{
    struct stat own;
    return path && stat(path, &own) == 0 && own.st_dev == facts->st_dev && own.st_ino == facts->st_ino;
}

static bool is_named(const dc_input_options *inputs, const struct stat *facts)
{
    for (size_t i = 0; facts->st_size && i < inputs->path_count; i++)
        if (is_file(inputs->paths[i], facts))
            return true;
    return is_file(inputs->files_from, facts) || is_file(inputs->manifest, facts);
}

bool dc_report_open(const char *path, const char *resumed, const dc_input_options *inputs, int *fd,
                    dc_error *err)
{
    bool standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    struct stat ours;

    *fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (*fd < 0 || fstat(*fd, &ours) != 0)
        return dc_fail_errno(err);
    if (!S_ISREG(ours.st_mode))
        return true;
    if (is_file(resumed, &ours))
        return continue_file(*fd, resumed, &ours, err);
    if (!standard && is_named(inputs, &ours))
        return dc_fail(err, DC_INVALID, "it is an input, and -o would replace it");
    return standard || ftruncate(*fd, 0) == 0 || dc_fail_errno(err);
}
