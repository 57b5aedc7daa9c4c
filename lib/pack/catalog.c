#include "pack/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/key.h"
#include "base/parse.h"
#include "io/output.h"

void dc_catalog_free(dc_catalog *c)
{
    free(c->entries.at);
    free(c->samples.at);
    dc_arena_free(&c->names);
    dc_buffer_free(&c->text);
    if (c->spool.seekable)
        dc_source_close(&c->spool);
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

/* *entry is NULL if the name is left out. It lasts until the next is added. */
static bool add(dc_catalog *c, const dc_input *input, const char *path, dc_entry **entry, dc_error *err)
{
    *entry = NULL;
    dc_buffer_clear(&c->text);
    dc_put_member_name(&c->text, path);
    bool bare = !dc_end_of_key(dc_buffer_text(&c->text));
    if (bare && !is_bare(c))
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
    int fd;

    if (!c->spool.seekable && dc_open_spool(&fd, err))
        c->spool = (dc_source){.fd = fd, .seekable = true};
    c->spool_failed =
        !c->spool.seekable || !dc_write_all(c->spool.fd, &(struct iovec){(void *)bytes, size}, 1, err);
    if (c->spool_failed)
        return dc_context(err, "cannot keep its members in %s (TMPDIR chooses that)", dc_spool_folder());
    entry->where = where;
    entry->offset = c->spool.size;
    entry->size = size;
    c->spool.size += (int64_t)size;
    return true;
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
    return add(c, input, name, &entry, err) && (!entry || spool(c, entry, DC_ENCODED, bytes, size, err));
}

bool dc_catalog_add_member(dc_catalog *c, const dc_input *input, dc_archive *archive, const dc_member *member,
                           dc_error *err)
{
    dc_entry *entry;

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
    c->complain(c->context, input, false, err);
    return true;
}

void dc_catalog_arrange(dc_catalog *c, dc_draw *draw, dc_part part)
{
    dc_pack_sample *samples = c->samples.at;
    size_t count = 0;

    for (size_t i = 0; i < c->samples.count; i++)
        if (!samples[i].dropped)
            samples[count++] = samples[i];
    if (draw)
        dc_draw_shuffle(draw, samples, count, sizeof *samples);
    c->samples.count = 0;
    for (size_t i = (size_t)part.index; i < count; i += (size_t)DC_MAX(part.count, 1))
        samples[c->samples.count++] = samples[i];
}

bool dc_entry_open(dc_entry_reader *r, dc_catalog *c, const dc_entry *entry, size_t *size, dc_error *err)
{
    struct stat facts;

    r->offset = entry->offset;
    r->source = entry->where <= DC_IN_INPUT ? &r->own : &c->spool;
    if (r->source == &r->own && r->input != entry->input) {
        dc_entry_reader_close(r);
        if (!dc_source_open(&r->own, entry->input->path, NULL, err))
            return false;
        r->input = entry->input;
    }
    if (!r->source->seekable && (fstat(r->own.fd, &facts) != 0 || !S_ISREG(facts.st_mode)))
        return dc_fail(err, DC_UNSUPPORTED, "it is a pipe or a device, not a file");
    *size = entry->where == DC_IN_FILE ? (size_t)DC_MAX(r->own.size, 0) : entry->size;
    return true;
}

bool dc_entry_read(dc_entry_reader *r, void *into, size_t size, dc_error *err)
{
    size_t got;
    if (!dc_source_read(r->source, r->offset, into, size, &got, err))
        return false;
    r->offset += (int64_t)got;
    return got == size || dc_fail(err, DC_DAMAGED, "it grew shorter while it was being packed");
}

void dc_entry_reader_close(dc_entry_reader *r)
{
    if (r->input)
        dc_source_close(&r->own);
    r->input = NULL;
}
