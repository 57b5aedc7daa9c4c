/* A manifest's rows as samples. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "pack/packing.h"

/* Of the file, without a URL's query. It is empty if there is none. */
static dc_span extension_of(const dc_input *input)
{
    const char *name = input->source.name;
    size_t length = dc_locator_is_remote(input->source) ? strcspn(name, "?#") : strlen(name);
    const char *dot = memrchr(name, '.', length), *slash = memrchr(name, '/', length);

    if (!dot || (slash && dot < slash))
        return (dc_span){"", 0};
    return (dc_span){dot + 1, (size_t)(name + length - dot - 1)};
}

bool dc_pack_check_rows(const dc_packing *p, dc_error *err)
{
    const dc_inputs *inputs = &p->task->run->inputs;
    char field[16];

    for (size_t i = 0; i < inputs->list.count; i++) {
        const dc_input *input = &inputs->list.at[i];
        if (!input->row || input->problem)
            continue;
        dc_span extension = extension_of(input);
        snprintf(field, sizeof field, "%.*s", (int)extension.length, extension.text);
        bool is_boxed = input->row->box.width && !dc_recodes(&p->options->recoding, field);
        if (dc_transcodes(&p->options->recoding, field) || !(dc_input_has_segment(input) || is_boxed))
            continue;
        p->task->run->tally.misused = true;
        return dc_fail(err, DC_INVALID, "%.300s: cutting its %s needs --to, with a format for its kind",
                       input->name, is_boxed ? "box" : "segment");
    }
    return true;
}

/* The row's, less the file's extension, and with no dot in its last part, where one would end it. */
static void put_key(dc_buffer *out, const dc_input *input, dc_span extension)
{
    const char *segment = dc_key_segment(input->key);
    dc_span stem = {input->key, (size_t)(segment - input->key)};

    if (dc_locator_is_remote(input->source))
        stem.length = DC_MIN(stem.length, strcspn(stem.text, "?"));
    if (stem.length > extension.length + 1)
        dc_drop_suffix(&stem, extension);
    dc_buffer_append(out, stem.text, stem.length);
    dc_buffer_puts(out, segment);
    for (size_t i = out->size; i-- && out->data[i] != '/';)
        out->data[i] = out->data[i] == '.' ? '_' : out->data[i];
}

static bool add_text(dc_catalog *c, const dc_input *input, dc_buffer *name, size_t key, const char *field,
                     const char *text, dc_error *err)
{
    name->size = key;
    dc_buffer_puts(name, field);
    return !text || dc_catalog_add_encoded(c, input, dc_buffer_text(name), text, strlen(text), err);
}

static bool add_members(dc_catalog *c, const dc_input *input, dc_buffer *name, dc_error *err)
{
    dc_span extension = extension_of(input);
    size_t before = c->entries.count;

    if (!extension.length)
        return dc_fail(err, DC_INVALID, "it has no extension to name its member by");
    put_key(name, input, extension);
    dc_buffer_putc(name, '.');
    size_t key = name->size;
    for (size_t i = 0; i < extension.length; i++)
        dc_buffer_putc(name, tolower((unsigned char)extension.text[i]));
    if (!dc_buffer_check(name, err) || !dc_catalog_add_file(c, input, dc_buffer_text(name), err))
        return false;
    if (c->entries.count == before)
        return dc_fail(err, DC_INVALID, "its key cannot name a sample in a shard");
    return add_text(c, input, name, key, "txt", input->row->text, err) &&
           add_text(c, input, name, key, "json", input->row->meta, err);
}

bool dc_pack_add_row(dc_packing *p, const dc_input *input, dc_error *err)
{
    dc_buffer name = {0};
    bool ok = add_members(&p->catalog, input, &name, err);

    dc_buffer_free(&name);
    return ok;
}
