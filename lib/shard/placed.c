#include "shard/placed.h"

#include <fcntl.h>
#include <isa-l.h>
#include <libdeflate.h>
#include <string.h>

/* Bytes between two members that cost less than a further read. */
#define LOCAL_GAP (8 * DC_KIB)
#define REMOTE_GAP (64 * DC_KIB)
#define LARGE_MEMBER DC_MIB /* is left to the system to fetch, and to its worker to read */
#define BEST_RATIO 1032     /* of deflate */

typedef struct {
    const dc_listed_shard *listed;
    dc_shard_file *shard;
    const dc_sample_place *place;
    const dc_shard_request *request;
    const dc_limits *limits;
    dc_shard_sample *sample;
} reading;

bool dc_sample_is_placed(const dc_sample_place *place, const dc_shard_request *request)
{
    for (size_t i = 0; i < place->members.count; i++) {
        const dc_placed_member *m = &place->members.at[i];
        if (m->place.form == DC_UNPLACED && (!i || dc_shard_request_wants(request, m->field)))
            return false;
    }
    return true;
}

size_t dc_placed_bytes(const dc_sample_place *place, const dc_shard_request *request)
{
    size_t bytes = 0;

    for (size_t i = 0; i < place->members.count; i++) {
        const dc_member_place *p = &place->members.at[i].place;
        if (dc_shard_request_wants(request, place->members.at[i].field))
            bytes = dc_add(bytes, dc_add((size_t)p->header_bytes, (size_t)p->size));
    }
    return bytes;
}

static void note_flaw(const reading *r, size_t member, dc_error *cause)
{
    dc_shard_sample *sample = r->sample;

    dc_error_prefix(cause, "%s", dc_sample_field(sample, member));
    if (r->request->salvage && dc_salvage(cause, &sample->damage))
        sample->parts.at[member].spoilt = true;
    else if (!sample->flaw.fault)
        sample->flaw = *cause;
}

static bool is_left(const reading *r, const dc_member_place *place)
{
    bool is_large = place->form == DC_PLACED_PLAIN && (size_t)place->size >= LARGE_MEMBER;
    return is_large && r->request->may_leave && !r->shard->source.remote;
}

static bool add_names(const reading *r, dc_error *err)
{
    dc_shard_sample *sample = r->sample;

    dc_buffer_append(&sample->text, r->place->key, strlen(r->place->key) + 1);
    for (size_t i = 0; i < r->place->members.count; i++) {
        const dc_placed_member *m = &r->place->members.at[i];
        dc_sample_part part = {sample->text.size, (size_t)m->place.size, .where = DC_PART_UNREAD};
        dc_error cause;
        dc_buffer_append(&sample->text, m->field, strlen(m->field) + 1);
        if (sample->text.failed || !DC_PUSH(&sample->parts, part))
            return dc_fail_memory(err);
        if (!dc_shard_request_wants(r->request, m->field))
            continue;
        if (dc_limit_member(r->limits, part.size, &cause))
            sample->parts.at[i].where = is_left(r, &m->place) ? DC_PART_IN_SOURCE : DC_PART_IN_SAMPLE;
        else
            note_flaw(r, i, &cause);
    }
    return true;
}

static bool is_wanted(const reading *r, size_t member)
{
    return r->sample->parts.at[member].where != DC_PART_UNREAD;
}

static int64_t end_of(const reading *r, size_t member)
{
    const dc_member_place *p = &r->place->members.at[member].place;
    bool is_read = r->sample->parts.at[member].where == DC_PART_IN_SAMPLE;
    return p->header + p->header_bytes + (is_read ? p->stored_bytes : 0);
}

static void leave_part(const reading *r, dc_sample_part *part, const dc_member_place *place)
{
    part->place = place->header + place->header_bytes;
    posix_fadvise(r->shard->source.fd, part->place, place->size, POSIX_FADV_WILLNEED);
    if (!r->sample->file)
        r->sample->file = dc_shard_file_hold(r->shard);
}

static size_t next_wanted(const reading *r, size_t from)
{
    while (from < r->place->members.count && !is_wanted(r, from))
        from++;
    return from;
}

/* Reads the member `first` and the wanted ones that closely follow it, at once. *next is the one after. */
static bool read_stretch(const reading *r, size_t first, size_t *next, dc_error *err)
{
    const dc_placed_member *members = r->place->members.at;
    dc_buffer *data = &r->sample->data;
    int64_t start = members[first].place.header, end = end_of(r, first);
    size_t gap = r->shard->source.remote ? REMOTE_GAP : LOCAL_GAP, base = data->size;

    for (*next = first; (*next = next_wanted(r, *next + 1)) < r->place->members.count; end = end_of(r, *next))
        if (!dc_in_range(members[*next].place.header - end, 0, gap))
            break;
    if (!dc_source_need(&r->shard->source, start, NULL, (size_t)(end - start), r->place->key, err))
        return false;
    uint8_t *bytes = dc_buffer_extend(data, (size_t)(end - start));
    if (!bytes)
        return dc_fail_memory(err);
    if (!dc_source_need(&r->shard->source, start, bytes, (size_t)(end - start), r->place->key, err))
        return false;
    for (size_t i = first; i < *next; i = next_wanted(r, i + 1)) {
        const dc_member_place *p = &members[i].place;
        if (crc32_gzip_refl(0, bytes + (p->header - start), (size_t)p->header_bytes) != p->header_crc) {
            dc_error_set(err, DC_DAMAGED, "%.200s is not where it was", r->place->key);
            return dc_fail_unlisted(r->listed, err);
        }
        r->sample->parts.at[i].place = (int64_t)base + p->header - start + p->header_bytes;
        if (r->sample->parts.at[i].where == DC_PART_IN_SOURCE)
            leave_part(r, &r->sample->parts.at[i], p);
    }
    return true;
}

static bool inflate_part(dc_buffer *data, dc_sample_part *part, size_t stored_bytes, dc_error *err)
{
    size_t from = (size_t)part->place, size = part->size;

    part->size = 0;
    if (size / BEST_RATIO > stored_bytes)
        return dc_fail(err, DC_DAMAGED, "it does not inflate");
    part->place = (int64_t)data->size;
    uint8_t *room = dc_buffer_extend(data, size);
    struct libdeflate_decompressor *inflater = room ? libdeflate_alloc_decompressor() : NULL;
    if (!inflater)
        return dc_fail_memory(err);
    int result = libdeflate_deflate_decompress(inflater, data->data + from, stored_bytes, room, size, NULL);
    libdeflate_free_decompressor(inflater);
    if (result != LIBDEFLATE_SUCCESS)
        return dc_fail(err, DC_DAMAGED, "it does not inflate");
    part->size = size;
    return true;
}

static bool unpack(dc_buffer *data, dc_sample_part *part, const dc_member_place *place, dc_error *err)
{
    if (place->form == DC_PLACED_PLAIN || !part->size)
        return true;
    if (place->form == DC_PLACED_DEFLATED && !inflate_part(data, part, (size_t)place->stored_bytes, err))
        return false;
    if (crc32_gzip_refl(0, data->data + part->place, part->size) != place->crc)
        return dc_fail(err, DC_DAMAGED, "it fails its checksum");
    return true;
}

bool dc_read_placed(const dc_listed_shard *listed, dc_shard_file *shard, const dc_sample_place *place,
                    const dc_shard_request *request, const dc_limits *limits, dc_shard_sample *sample,
                    dc_error *err)
{
    const reading r = {listed, shard, place, request, limits, sample};
    size_t count = place->members.count;

    if (!add_names(&r, err))
        return false;
    /* If nothing is wanted, the first header still shows that the sample is there. */
    for (size_t member = next_wanted(&r, 0) < count ? next_wanted(&r, 0) : 0; member < count;)
        if (!read_stretch(&r, member, &member, err))
            return false;
    for (size_t i = next_wanted(&r, 0); i < count; i = next_wanted(&r, i + 1)) {
        dc_error cause;
        if (!unpack(&sample->data, &sample->parts.at[i], &place->members.at[i].place, &cause))
            note_flaw(&r, i, &cause);
    }
    return true;
}
