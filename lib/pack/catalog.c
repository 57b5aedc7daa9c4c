#include "pack/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "shard/key.h"

void dc_catalog_free(dc_catalog *c)
{
    free(c->entries.at);
    free(c->samples.at);
    dc_arena_free(&c->names);
    dc_buffer_free(&c->text);
    free(c->folders.at);
    dc_spool_close(&c->spool);
}

void dc_put_member_name(dc_buffer *out, const char *path)
{
    size_t start = out->size;
    dc_span rest = dc_span_of(path), part;

    while (dc_span_split(&rest, '/', &part)) {
        if (dc_span_is(part, "..")) {
            out->size = start;
        } else if (part.length && !dc_span_is(part, ".")) {
            if (out->size > start)
                dc_buffer_putc(out, '/');
            dc_buffer_append(out, part.text, part.length);
        }
    }
}

/* Whether a name is in no sample only because it has no extension. */
static bool is_bare(dc_catalog *c)
{
    size_t length = c->text.size;
    dc_buffer_puts(&c->text, ".x");
    bool bare = dc_end_of_key(dc_buffer_text(&c->text)) != NULL;
    c->text.size = length;
    return bare;
}

/* Windows leaves these in folders, where it hides them. */
static bool is_litter(const char *path)
{
    return dc_span_is_listed(dc_span_of(basename(path)), "thumbs.db ehthumbs.db desktop.ini", ' ');
}

bool dc_catalog_add_folder(dc_catalog *c, const char *path, dc_error *err)
{
    dc_buffer_clear(&c->text);
    dc_put_member_name(&c->text, path);
    size_t length = strcspn(dc_buffer_text(&c->text), "/");
    c->text.size = length;
    dc_buffer_puts(&c->text, "/x.x");
    if (!length || *dc_buffer_text(&c->text) == '.' || !dc_end_of_key(dc_buffer_text(&c->text)))
        return dc_buffer_check(&c->text, err);
    const char *name = dc_arena_text(&c->names, dc_buffer_text(&c->text), length);
    if (!name || !DC_PUSH(&c->folders, name))
        return dc_fail_memory(err);
    return true;
}

/* *entry is NULL if the name is left out. It lasts until the next is added. */
static bool add(dc_catalog *c, const dc_input *input, const char *path, dc_entry **entry, dc_error *err)
{
    *entry = NULL;
    dc_buffer_clear(&c->text);
    dc_put_member_name(&c->text, path);
    bool bare = !dc_end_of_key(dc_buffer_text(&c->text));
    if (is_litter(path) || (bare && !is_bare(c)))
        return dc_buffer_check(&c->text, err);
    const char *name = dc_arena_text(&c->names, dc_buffer_text(&c->text), c->text.size);
    if (!name || c->text.failed)
        return dc_fail_memory(err);
    if (bare && !c->ungrouped) {
        c->first_bare = c->bare_count++ ? c->first_bare : name;
        return true;
    }
    if (!DC_PUSH(&c->entries, (dc_entry){.name = name, .input = input, .origin = c->origin}))
        return dc_fail_memory(err);
    *entry = &c->entries.at[c->entries.count - 1];
    return true;
}

static bool spool(dc_catalog *c, dc_entry *entry, dc_whereabouts where, const void *bytes, size_t size,
                  dc_error *err)
{
    c->spool_failed = !dc_spool_append(&c->spool, bytes, size, &entry->offset, err);
    entry->where = where;
    entry->size = size;
    return !c->spool_failed;
}

bool dc_catalog_add_file(dc_catalog *c, const dc_input *input, const char *name, dc_error *err)
{
    dc_entry *entry;
    return add(c, input, name, &entry, err);
}

bool dc_catalog_add_encoded(dc_catalog *c, const dc_input *input, const char *name, const void *bytes,
                            size_t size, dc_error *err)
{
    dc_entry *entry;
    if (!add(c, input, name, &entry, err))
        return false;
    return !entry || spool(c, entry, DC_ENCODED, bytes, size, err);
}

bool dc_catalog_add_member(dc_catalog *c, const dc_input *input, dc_archive *archive, const dc_member *member,
                           dc_error *err)
{
    dc_entry *entry;

    if (member->type == DC_MEMBER_FOLDER)
        return dc_catalog_add_folder(c, member->name, err);
    if (!add(c, input, member->name, &entry, err))
        return false;
    if (!entry)
        return true;
    if (member->offset >= 0) {
        entry->where = DC_IN_INPUT;
        entry->offset = member->offset;
        entry->size = (size_t)member->size;
        return true;
    }
    dc_buffer_clear(&c->text);
    if (dc_archive_read(archive, &c->text, err))
        return spool(c, entry, DC_IN_SPOOL, c->text.data, c->text.size, err);
    entry->where = DC_LOST;
    dc_error_prefix(err, "%s", entry->name);
    if (dc_archive_is_broken(archive))
        return false;
    c->on_problem(c->context, input, false, err);
    return true;
}

void dc_catalog_arrange(dc_catalog *c, dc_rng *rng, dc_part part)
{
    dc_pack_sample *samples = c->samples.at;
    size_t count = 0;

    for (size_t i = 0; i < c->samples.count; i++)
        if (!samples[i].dropped)
            samples[count++] = samples[i];
    if (rng)
        dc_rng_shuffle(rng, samples, count, sizeof *samples);
    c->samples.count = 0;
    for (size_t i = (size_t)part.index; i < count; i += (size_t)DC_MAX(part.count, 1))
        samples[c->samples.count++] = samples[i];
}

bool dc_entry_open(dc_entry_reader *r, dc_catalog *c, const dc_entry *entry, size_t *size, dc_error *err)
{
    struct stat info;

    r->offset = entry->offset;
    r->source = entry->where <= DC_IN_INPUT ? &r->own : &c->spool;
    if (r->source == &r->own && r->input != entry->input) {
        dc_entry_reader_close(r);
        if (!dc_input_open(c->inputs, entry->input, &r->own, NULL, err)) {
            dc_source_close(&r->own);
            return false;
        }
        r->input = entry->input;
    }
    if (!r->source->seekable && (fstat(r->own.fd, &info) != 0 || !S_ISREG(info.st_mode)))
        return dc_fail(err, DC_UNSUPPORTED, "it is a pipe or a device, not a file");
    *size = entry->where == DC_IN_FILE ? (size_t)DC_MAX(r->own.size, 0) : entry->size;
    return true;
}

bool dc_entry_read(dc_entry_reader *r, void *into, size_t size, dc_error *err)
{
    r->offset += (int64_t)size;
    return dc_source_need(r->source, r->offset - (int64_t)size, into, size, "a member", err);
}

void dc_entry_reader_close(dc_entry_reader *r)
{
    if (r->input)
        dc_source_close(&r->own);
    r->input = NULL;
}
