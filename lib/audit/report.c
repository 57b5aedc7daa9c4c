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
#include "input/secrets.h"
#include "io/output.h"
#include "io/source.h"

#define BLOCK (256 * DC_KIB)
#define LONGEST_LINE (16 * DC_MIB)
#define DEEPEST 16

/* Inputs may come to one name once their secrets are gone. They stand in a ring, and since every run writes
 * its lines in the inputs' order, each line is about the next in the ring that is not yet settled. */
typedef struct {
    size_t next;
    size_t turn; /* for the first of a ring: whose line comes next */
    size_t open; /* likewise: how many are not settled */
    bool settled;
} namesake;

/* The report is read a block at a time, so that memory goes by the inputs alone. */
typedef struct {
    dc_map firsts; /* from each identity to the first input that has it */
    dc_arena identities;
    namesake *rings;
    dc_buffer text, source, key, spelled;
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

static void clean(dc_buffer *out, const char *name)
{
    size_t prefix = strlen(DC_COMMAND_PREFIX);
    bool is_command = strncmp(name, DC_COMMAND_PREFIX, prefix) == 0;

    dc_buffer_puts(out, is_command ? DC_COMMAND_PREFIX : "");
    if (is_command)
        dc_put_command_name(out, name + prefix);
    else if (dc_has_scheme(name))
        dc_put_url_name(out, name);
    else
        dc_buffer_puts(out, name);
}

/* Release 0.2 wrote names in full. A segment's key is its source, and then the times. */
static bool find_by_full_name(reading *r, const char *source, const char *key, size_t *first)
{
    dc_buffer clean_source = {0}, clean_key = {0};
    bool starts_alike = strncmp(key, source, strlen(source)) == 0;

    clean(&clean_source, source);
    clean(&clean_key, starts_alike ? source : key);
    dc_buffer_puts(&clean_key, starts_alike ? key + strlen(source) : "");
    bool found =
        dc_map_get(&r->firsts, identity(r, dc_buffer_text(&clean_source), dc_buffer_text(&clean_key)), first);
    dc_buffer_free(&clean_source);
    dc_buffer_free(&clean_key);
    return found;
}

static void take_turn(namesake *rings, size_t first, bool settles)
{
    namesake *ring = &rings[first];

    if (!ring->open)
        return;
    while (rings[ring->turn].settled)
        ring->turn = rings[ring->turn].next;
    rings[ring->turn].settled = settles;
    ring->open -= settles;
    ring->turn = rings[ring->turn].next;
}

/* Members may come in any order and spacing, since the report may have been through jq or Python. */
static void read_line(reading *r, dc_span line)
{
    bool source_escaped = false, key_escaped = false, retry = false;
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
        retry |= dc_span_is(name, "\"retry\"") && dc_span_is(value, "true");
        source_escaped |= dc_span_is(name, "\"source:escaped\"");
        key_escaped |= dc_span_is(name, "\"key:escaped\"");
    }
    if (source_escaped)
        unescape(r, &r->source);
    if (key_escaped)
        unescape(r, &r->key);
    const char *source = dc_buffer_text(&r->source), *key = r->key.size ? dc_buffer_text(&r->key) : source;
    if (dc_map_get(&r->firsts, identity(r, source, key), &first) || find_by_full_name(r, source, key, &first))
        take_turn(r->rings, first, !retry);
}

static bool read_lines(reading *r, dc_source *source, dc_error *err)
{
    dc_buffer *text = &r->text;
    size_t got = 1;

    for (int64_t offset = 0; got; offset += (int64_t)got) {
        size_t kept = text->size;
        void *room = dc_buffer_extend(text, BLOCK);
        if (!room)
            return dc_fail_memory(err);
        if (!dc_source_read(source, offset, room, BLOCK, &got, err))
            return false;
        char *start = (char *)text->data, *end = start + kept + got;
        start += offset ? 0 : dc_utf8_bom(start, got);
        for (char *newline; (newline = memchr(start, '\n', (size_t)(end - start))); start = newline + 1)
            read_line(r, (dc_span){start, (size_t)(newline - start)});
        text->size = (size_t)(end - start);
        memmove(text->data, start, text->size);
        if (text->size > LONGEST_LINE)
            return dc_fail(err, DC_INVALID, "it is not a report: a line has no end");
    }
    /* A line that lacks only its newline will be whole once that is added. */
    read_line(r, (dc_span){dc_buffer_text(text), text->size});
    return true;
}

/* Until all are in, a ring's turn is its last member. */
static bool index_inputs(reading *r, const dc_input_list *inputs, dc_error *err)
{
    if (!(r->rings = dc_alloc((inputs->count + 1) * sizeof *r->rings, err)))
        return false;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *source = inputs->at[i]->source.name, *name = identity(r, source, inputs->at[i]->key);
        size_t first = i;
        if (dc_map_get(&r->firsts, name, &first)) {
            r->rings[r->rings[first].turn].next = i;
        } else {
            name = name == source ? name : dc_arena_text(&r->identities, name, strlen(name));
            if (!name || !dc_map_put(&r->firsts, name, i))
                return dc_fail_memory(err);
        }
        r->rings[i].next = first;
        r->rings[first].turn = i;
        r->rings[first].open++;
    }
    for (size_t i = 0; i < inputs->count; i++)
        r->rings[i].turn = i;
    return true;
}

bool dc_report_leave_out(dc_input_list *inputs, dc_locator report, dc_error *err)
{
    bool is_file = !dc_locator_is_standard_input(report) && !dc_locator_is_remote(report);
    reading r = {0};
    dc_source source;
    size_t kept = 0;

    if (is_file && access(report.name, F_OK) != 0 && errno == ENOENT)
        return true;
    bool ok = dc_locator_open(&source, report, false, NULL, err) && index_inputs(&r, inputs, err) &&
              read_lines(&r, &source, err);
    for (size_t i = 0; ok && i < inputs->count; i++)
        if (!r.rings[i].settled)
            inputs->at[kept++] = inputs->at[i];
    inputs->count = ok ? kept : inputs->count;
    dc_source_close(&source);
    dc_map_free(&r.firsts);
    dc_arena_free(&r.identities);
    free(r.rings);
    dc_buffer_free(&r.text);
    dc_buffer_free(&r.source);
    dc_buffer_free(&r.key);
    dc_buffer_free(&r.spelled);
    return ok;
}

static bool continue_file(int fd, const char *path, const struct stat *info, dc_error *err)
{
    dc_source source;
    char last = '\n';
    bool ok = dc_source_open(&source, path, NULL, err);

    if (ok && info->st_size)
        ok = dc_source_need(&source, info->st_size - 1, &last, 1, "its last line", err);
    dc_source_close(&source);
    if (!ok)
        return false;
    if (lseek(fd, 0, SEEK_END) < 0)
        return dc_fail_errno(err);
    return last == '\n' || dc_write_all(fd, &(struct iovec){"\n", 1}, 1, err);
}

static bool is_file(const char *path, const struct stat *info)
{
    struct stat own;
    return path && stat(path, &own) == 0 && own.st_dev == info->st_dev && own.st_ino == info->st_ino;
}

bool dc_report_is_resumed(const char *path, const char *resumed)
{
    struct stat info;
    return stat(path, &info) == 0 && is_file(resumed, &info);
}

bool dc_report_open(const char *path, const char *resumed, int *fd, dc_error *err)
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
    if (!standard && ftruncate(*fd, 0) != 0)
        return dc_fail_errno(err);
    return true;
}
