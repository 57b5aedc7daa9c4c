#include "shard/shard.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "shard/key.h"

static bool advance(dc_shard *s, const dc_shard_request *request, dc_error *err)
{
    s->gap.fault = DC_OK;
    for (;;) {
        if (dc_archive_next(s->archive, &s->member, &s->has_member, err)) {
            bool wanted;
            if (!s->has_member)
                return true;
            if (!dc_roll_call(&s->roll, s->member.name, &wanted, err))
                return false;
            if (wanted && dc_end_of_key(s->member.name))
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

/* A shard that is salvaged is known not to match its index, which only a subset cannot do without. */
static bool begin(dc_shard *s, const dc_shard_request *request, dc_error *err)
{
    s->begun = true;
    if (request->salvage && s->roll.listed && !s->roll.listed->index->is_subset)
        s->roll.listed = NULL;
    return dc_roll_begin(&s->roll, &s->file->source, err) && advance(s, request, err);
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
    return sample->parts.count <= DC_MOST_FIELDS ||
           dc_fail(err, DC_LIMIT, "a sample has more than %d fields", DC_MOST_FIELDS);
}

bool dc_shard_request_wants(const dc_shard_request *request, const char *field)
{
    if (dc_filter_reads(&request->filter, field))
        return true;
    if (request->names_only)
        return false;
    return !request->fields || dc_span_is_listed(dc_span_of(field), request->fields, ',');
}

static bool take_bytes(dc_shard *s, const dc_shard_request *request, dc_shard_sample *sample, dc_error *err)
{
    const dc_member *m = &s->member;
    dc_sample_part *part = &sample->parts.at[sample->parts.count - 1];
    const char *field = dc_sample_field(sample, sample->parts.count - 1);

    for (size_t i = 0; i + 1 < sample->parts.count; i++)
        if (strcmp(dc_sample_field(sample, i), field) == 0)
            return dc_fail(err, DC_DAMAGED, "the field occurs twice");
    if (!dc_shard_request_wants(request, field))
        return true;
    if (request->may_leave && m->offset >= 0 && part->size > DC_SMALL_MEMBER) {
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

static bool add_place(dc_shard *s, dc_sample_place *place, dc_error *err)
{
    dc_placed_member member = {0};

    if (!dc_archive_locate(s->archive, &member.place, err))
        return false;
    return DC_PUSH(&place->members, member) || dc_fail_memory(err);
}

/* A flawed sample is left to be read from the shard's front, which finds the flaw again. */
static void name_places(dc_sample_place *place, const dc_shard_sample *sample)
{
    place->key = dc_sample_key(sample);
    for (size_t i = 0; i < place->members.count; i++) {
        place->members.at[i].field = dc_sample_field(sample, i);
        if (sample->flaw.fault)
            place->members.at[i].place.form = DC_UNPLACED;
    }
}

/* A member that cannot be taken costs its sample, unless that is salvaged. */
static bool add_member(dc_shard *s, const dc_shard_request *request, dc_shard_sample *sample, dc_error *err)
{
    if (!add_name(sample, &s->member, err))
        return false;
    if (request->place && !add_place(s, request->place, err))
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
    if (!s->begun && !begin(s, request, err))
        return false;
    if (!s->has_member && !s->seen_count && s->damage.fault) {
        *err = s->damage;
        return false;
    }
    if (!(*found = s->has_member)) {
        if (!s->damage.fault)
            dc_source_vouch(&s->file->source);
        return dc_roll_end(&s->roll, err);
    }
    int64_t called = s->roll.seen;
    if (request->place) {
        request->place->number = s->roll.listed ? called - 1 : (int64_t)s->count;
        request->place->members.count = 0;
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
    } while (s->has_member && s->roll.seen == called && has_key(&s->member, dc_sample_key(sample)));
    if (request->place)
        name_places(request->place, sample);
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

bool dc_shard_open_input(dc_shard *s, const dc_inputs *inputs, const dc_input *input, const atomic_bool *stop,
                         const dc_limits *limits, dc_error *err)
{
    dc_source source;
    bool ok = dc_shard_open(s, &source, dc_input_open(inputs, input, &source, stop, err), limits, err);

    s->roll.listed = input->listed;
    return ok;
}

void dc_shard_close(dc_shard *shard)
{
    dc_roll_free(&shard->roll);
    dc_archive_close(shard->archive);
    dc_shard_file_release(shard->file);
    free(shard->seen);
    *shard = (dc_shard){0};
}
