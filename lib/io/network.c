#include "io/network.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/size.h"
#include "base/text.h"
#include "io/source.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

dc_network_options dc_network = {.retry_seconds = {600, 1}};

static bool is_header(dc_span line)
{
    dc_span value = line, name = {0};

    for (size_t i = 0; i < line.length; i++)
        if ((uint8_t)line.text[i] < ' ' && line.text[i] != '\t')
            return false;
    dc_span_split(&value, ':', &name);
    return name.length && strspn(name.text, NAME_LETTERS) == name.length && dc_span_trim(value).length;
}

static bool add_header(dc_headers *headers, dc_span line, dc_error *err)
{
    if (!is_header(line))
        return dc_fail(err, DC_INVALID, "expected 'Name: value', as one word");
    char *copy = strndup(line.text, line.length);
    if (copy && DC_PUSH(headers, copy))
        return true;
    free(copy);
    return dc_fail_memory(err);
}

static bool add_header_lines(dc_headers *headers, dc_buffer *text, dc_error *err)
{
    size_t bom = dc_utf8_bom(dc_buffer_text(text), text->size), before = headers->count;
    dc_span rest = {dc_buffer_text(text) + bom, text->size - bom}, line;

    for (int number = 1; dc_span_split(&rest, '\n', &line); number++) {
        line.length -= dc_span_ends_in(line, "\r");
        line = dc_span_trim(line);
        if (line.length && *line.text != '#' && !add_header(headers, line, err))
            return dc_context(err, "line %d", number);
    }
    if (headers->count == before)
        return dc_fail(err, DC_INVALID, "it has no header");
    return true;
}

bool dc_headers_add(dc_headers *headers, const char *given, dc_error *err)
{
    dc_buffer text = {0};
    dc_source file;

    if (*given != '@')
        return add_header(headers, dc_span_trim(dc_span_of(given)), err);
    bool ok = dc_source_open(&file, given + 1, NULL, err) && dc_source_read_all(&file, DC_MIB, &text, err) &&
              add_header_lines(headers, &text, err);
    dc_source_close(&file);
    dc_buffer_free(&text);
    return ok || dc_context(err, "%s", given + 1);
}

void dc_network_warn(const char *subject, const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (dc_network.warn)
        dc_network.warn(dc_network.context, subject, text);
}

/* Each host has DELIVERED, and above it the count of its waiters. If memory runs out, one is forgotten. */
enum { DELIVERED = 1, WAITER = 2 };

static size_t update_host(const char *host, size_t flags, int waiters)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static dc_map places;
    static dc_arena names;
    static DC_VECTOR(size_t) states;
    size_t place, state = 0;

    pthread_mutex_lock(&lock);
    bool known = dc_map_get(&places, host, &place);
    if (!known && DC_PUSH(&states, 0)) {
        place = states.count - 1;
        known = dc_map_put_copy(&places, &names, host, place) != NULL;
    }
    if (known)
        state = states.at[place] = (states.at[place] | flags) + (size_t)waiters * WAITER;
    pthread_mutex_unlock(&lock);
    return state;
}

void dc_host_note_delivery(const char *host)
{
    update_host(host, DELIVERED, 0);
}

bool dc_host_has_delivered(const char *host)
{
    return update_host(host, 0, 0) & DELIVERED;
}

int dc_host_count_waiting(const char *host, int change)
{
    return (int)(update_host(host, 0, change) / WAITER);
}
