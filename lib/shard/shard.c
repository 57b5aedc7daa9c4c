#include "shard/shard.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "shard/key.h"

#define SMALL_MEMBER (2 * DC_KIB) /* has been read along with its header */
#define MOST_FIELDS 10000

static bool advance(dc_shard *s, const dc_shard_request *request, dc_error *err)
{
    s->begun = true;
    s->gap.fault = DC_OK;
    for (;;) {
        if (dc_archive_next(s->archive, &s->member, &s->has_member, err)) {
            if (!s->has_member || dc_end_of_key(s->member.name))
                return true;
            continue;
        }
        s->has_member = false;
        if (!request->salvage || !dc_salvage(err, &s->damage))
            return false;
        dc_salvage(err, &s->gap);
        if (!dc_archive_can_resume(s->archive))
            return true;
    }
}

/* Returns whether it was there already. */
static bool put_hash(uint64_t *table, size_t capacity, uint64_t hash)
{
    size_t at = (hash >> 1) & (capacity - 1);
    while (table[at] && table[at] != hash)
        at = (at + 1) & (capacity - 1);
    bool known = table[at] != 0;
    table[at] = hash;
    return known;
}

static bool remember_key(dc_shard *s, dc_shard_sample *sample, dc_error *err)
{
    if (2 * s->seen_count >= s->seen_capacity) {
        size_t capacity = DC_MAX(2 * s->seen_capacity, 1024);
        uint64_t *table = calloc(capacity, sizeof *table);
        if (!table)
            return dc_fail_memory(err);
        for (size_t i = 0; i < s->seen_capacity; i++)
            if (s->seen[i])
                put_hash(table, capacity, s->seen[i]);
        free(s->seen);
        s->seen = table;
        s->seen_capacity = capacity;
    }
    sample->returning = put_hash(s->seen, s->seen_capacity, dc_hash_text(dc_sample_key(sample)) | 1);
    s->seen_count += !sample->returning;
    return true;
}

static bool add_name(dc_shard_sample *sample, const dc_member *member, dc_error *err)
{
    dc_sample_part part = {sample->text.size, (size_t)member->size, .where = DC_PART_UNREAD};

    dc_put_name(&sample->text, dc_end_of_key(member->name) + 1);
    dc_buffer_putc(&sample->text, 0);
    if (sample->text.failed || !DC_PUSH(&sample->parts, part))
        return dc_fail_memory(err);
    for (size_t i = part.field; i < sample->text.size; i++)
        sample->text.data[i] = (uint8_t)tolower(sample->text.data[i]);
    return sample->parts.count <= MOST_FIELDS ||
           dc_fail(err, DC_LIMIT, "a sample has more than %d fields", MOST_FIELDS);
}

static bool take_bytes(dc_shard *s, const dc_shard_request *request, dc_shard_sample *sample, dc_error *err)
{
    const dc_member *m = &s->member;
    dc_sample_part *part = &sample->parts.at[sample->parts.count - 1];
    const char *field = dc_sample_field(sample, sample->parts.count - 1);

    for (size_t i = 0; i + 1 < sample->parts.count; i++)
        if (strcmp(dc_sample_field(sample, i), field) == 0)
            return dc_fail(err, DC_DAMAGED, "the field occurs twice");
    if (request->names_only ||
        (request->fields && !dc_span_is_listed(dc_span_of(field), request->fields, ',')))
        return true;
    if (request->may_leave && m->offset >= 0 && part->size > SMALL_MEMBER) {
        part->where = DC_PART_IN_SOURCE;
        part->place = m->offset;
        sample->file = sample->file ? sample->file : dc_shard_file_hold(s->file);
        return true;
    }
    part->where = DC_PART_IN_SAMPLE;
    part->place = (int64_t)sample->data.size;
    bool ok = dc_archive_read(s->archive, &sample->data, err);
    part->size = sample->data.size - (size_t)part->place;
    part->spoilt = !ok;
    return ok;
}

static bool has_key(const dc_member *member, const char *key)
{
    size_t length = (size_t)(dc_end_of_key(member->name) - member->name);
    return strlen(key) == length && memcmp(member->name, key, length) == 0;
}

/* A member that cannot be taken costs its sample, unless that is salvaged. */
static bool add_member(dc_shard *s, const dc_shard_request *request, dc_shard_sample *sample, dc_error *err)
{
    if (!add_name(sample, &s->member, err))
        return false;
    if (sample->flaw.fault || take_bytes(s, request, sample, err))
        return true;
    dc_error_prefix(err, "%s", dc_sample_field(sample, sample->parts.count - 1));
    if (request->salvage && dc_salvage(err, &sample->damage))
        return true;
    sample->flaw = *err;
    return !dc_archive_is_broken(s->archive) || dc_context(err, "%s", dc_sample_key(sample));
}

bool dc_shard_next(dc_shard *s, const dc_shard_request *request, dc_shard_sample *sample, bool *found,
                   dc_error *err)
{
    if (!s->begun && !advance(s, request, err))
        return false;
    if (!s->has_member && !s->seen_count && s->damage.fault) {
        *err = s->damage;
        return false;
    }
    if (!(*found = s->has_member)) {
        if (!s->damage.fault)
            dc_source_vouch(&s->file->source);
        return true;
    }
    sample->offset = dc_archive_position(s->archive);
    dc_buffer_append(&sample->text, s->member.name, (size_t)(dc_end_of_key(s->member.name) - s->member.name));
    dc_buffer_putc(&sample->text, 0);
    if (!dc_buffer_check(&sample->text, err) || !remember_key(s, sample, err))
        return false;
    /* The members that a gap has taken may be of the sample on either side of it. */
    dc_salvage(&s->gap, &sample->damage);
    do {
        if (!add_member(s, request, sample, err))
            return false;
        if (!advance(s, request, err))
            return dc_context(err, "in or after %s", dc_sample_key(sample));
        dc_salvage(&s->gap, &sample->damage);
    } while (s->has_member && has_key(&s->member, dc_sample_key(sample)));
    sample->is_remnant = s->count++ && s->gap.fault && !s->has_member;
    return true;
}

bool dc_shard_open(dc_shard *s, dc_source *source, bool opened, const dc_limits *limits, dc_error *err)
{
    *s = (dc_shard){.file = opened ? dc_alloc(sizeof *s->file, err) : NULL};
    if (!s->file) {
        dc_source_close(source);
        return false;
    }
    *s->file = (dc_shard_file){.holders = 1, .source = *source};
    s->archive = dc_archive_open(&s->file->source, limits, err);
    return s->archive != NULL;
}

void dc_shard_close(dc_shard *shard)
{
    dc_archive_close(shard->archive);
    dc_shard_file_release(shard->file);
    free(shard->seen);
    *shard = (dc_shard){0};
}
