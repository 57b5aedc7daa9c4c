/* The second half of packing: jobs read runs of samples, and re-encode their pictures, video and audio. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pack/media.h"
#include "pack/members.h"
#include "pack/packing.h"
#include "shard/key.h"

/* What a job aims at: few hand-overs, and still in the cache when written. */
#define RUN_BYTES (256 * DC_KIB)
#define LONGEST_RUN 64         /* samples */
#define MOST_HELD (4 * DC_MIB) /* by a job; members beyond that are copied as they are written */

typedef struct {
    dc_packing *packing;
    size_t first, end; /* samples */

    dc_job *job;
    dc_recoder recoder;
    dc_entry_reader reader;
    dc_item *item; /* has the pieces as its bytes, and theirs in its record's arena */
    size_t held;
} filler;

static void *hold(filler *f, size_t size, dc_error *err)
{
    if (!dc_task_reserve(f->job, f->packing->task, size + sizeof(dc_piece), err))
        return NULL;
    f->held += size;
    void *room = dc_arena_take(&f->item->record.arena, DC_MAX(size, 1));
    return room || dc_fail_memory(err) ? room : NULL;
}

static bool read_whole(filler *f, const dc_piece *piece, dc_error *err)
{
    dc_buffer *stored = &f->recoder.scratch->stored;

    if (!dc_limit_member(f->recoder.limits, piece->size, err))
        return false;
    if (!dc_buffer_scratch(stored, piece->size + 1))
        return dc_fail_memory(err);
    return dc_entry_read(&f->reader, stored->data, piece->size, err);
}

static bool take_encoded(filler *f, const char *key, const char *field, const char *extension,
                         dc_piece *piece, dc_error *err)
{
    const dc_buffer *out = &f->recoder.scratch->encoded;
    void *room = hold(f, out->size, err);

    if (!room)
        return false;
    piece->size = out->size;
    piece->bytes = memcpy(room, out->data, piece->size);
    piece->name = dc_member_name(&f->item->record.arena, key, field, extension);
    return piece->name || dc_fail_memory(err);
}

/* A file of its own is read where it lies, however long it is. */
static bool recode(filler *f, const char *key, const char *field, const dc_transcoding *media,
                   dc_piece *piece, dc_error *err)
{
    const dc_entry *entry = piece->entry;
    const char *extension;
    const uint8_t *bytes = NULL;

    if (!media || entry->where != DC_IN_FILE) {
        if (!dc_entry_open(&f->reader, &f->packing->catalog, entry, &piece->size, err) ||
            !read_whole(f, piece, err))
            return false;
        bytes = f->recoder.scratch->stored.data;
    }
    f->recoder.box = entry->input->row ? entry->input->row->box : (dc_box){0};
    bool ok = media ? dc_recode_media(&f->recoder, media, entry->input, bytes, piece->size, &extension, err)
                    : dc_recode_member(&f->recoder, field, bytes, piece->size, &extension, err);
    return ok && take_encoded(f, key, field, extension, piece, err);
}

/* New extensions may have made two names one. */
static bool check_names(const dc_piece *pieces, size_t count, const dc_entry **at, dc_error *err)
{
    for (size_t i = 0; i < count; i++) {
        *at = pieces[i].entry;
        for (size_t other = 0; pieces[i].name != (*at)->name && other < count; other++)
            if (other != i && strcasecmp(pieces[i].name, pieces[other].name) == 0)
                return dc_fail(err, DC_INVALID, "it and %.200s would both be named %.200s",
                               pieces[other].entry->name, pieces[i].name);
    }
    return true;
}

static bool fetch(filler *f, const dc_pack_sample *sample, const char *field, dc_piece *piece, dc_error *err)
{
    dc_packing *p = f->packing;

    const dc_transcoding *media = dc_transcodes(&p->options->recoding, field);

    if (piece->entry->where != DC_ENCODED && (media || dc_recodes(&p->options->recoding, field)))
        return recode(f, sample->key, field, media, piece, err);
    if (!dc_entry_open(&f->reader, &p->catalog, piece->entry, &piece->size, err))
        return false;
    if (f->held + piece->size > MOST_HELD)
        return hold(f, 0, err) != NULL;
    void *room = hold(f, piece->size, err);
    piece->bytes = room;
    return room && dc_entry_read(&f->reader, room, piece->size, err);
}

static bool make_label(filler *f, const dc_pack_sample *sample, dc_piece *piece, dc_error *err)
{
    char digits[24];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRId64, sample->label);
    dc_arena *arena = &f->item->record.arena;

    *piece = (dc_piece){dc_member_name(arena, sample->key, "cls", ""), size,
                        .bytes = dc_arena_text(arena, digits, size)};
    return (piece->name && piece->bytes) || dc_fail_memory(err);
}

static const char *field_of(const dc_entry *entry)
{
    const char *dot = dc_end_of_key(entry->name);
    return dot ? dot + 1 : "";
}

/* On failure, *at is the member at fault. Masks are made last, since they follow the pictures. */
static bool add_sample(filler *f, const dc_pack_sample *sample, const dc_entry **at, dc_error *err)
{
    const dc_catalog *catalog = &f->packing->catalog;
    const dc_recoding *recoding = &f->packing->options->recoding;
    bool gets_cls = sample->labelled && !catalog->ungrouped;
    dc_buffer *pieces = &f->item->bytes;
    size_t start = pieces->size;
    dc_piece piece;

    for (const dc_entry *e = dc_first_entry(catalog, sample); e; e = dc_next_entry(catalog, e)) {
        piece = (dc_piece){
            .name = e->name, .entry = e, .ends_sample = !e->next && !gets_cls, .label = sample->label};
        if (!gets_cls || strcasecmp(field_of(e), "cls") != 0)
            dc_buffer_append(pieces, &piece, sizeof piece);
    }
    f->recoder.framing = (dc_framing){.rng = dc_task_rng(f->packing->task, sample->key)};
    for (int masks = 0; masks <= (recoding->as.count > 0); masks++) {
        for (size_t offset = start; offset < pieces->size; offset += sizeof piece) {
            dc_piece *own = (dc_piece *)(pieces->data + offset);
            *at = own->entry;
            if (dc_recodes_as_mask(recoding, field_of(*at)) == masks &&
                !fetch(f, sample, field_of(*at), own, err))
                return false;
        }
    }
    if (!pieces->failed &&
        !check_names((dc_piece *)(pieces->data + start), (pieces->size - start) / sizeof piece, at, err))
        return false;
    if (gets_cls) {
        if (!make_label(f, sample, &piece, err))
            return false;
        piece.ends_sample = true;
        dc_buffer_append(pieces, &piece, sizeof piece);
    }
    return dc_buffer_check(pieces, err);
}

static void send_samples(filler *f, size_t end)
{
    dc_error reported;
    f->item->progress = (float)end / (float)f->packing->catalog.samples.count;
    dc_task_emit(f->job, f->item, SIZE_MAX, true, &reported);
}

/* A member that cannot be read or decoded costs its sample. */
static void fill(dc_job *job, void *argument)
{
    filler *f = argument;
    const dc_catalog *catalog = &f->packing->catalog;
    dc_task *task = f->packing->task;
    dc_error err;

    f->job = job;
    f->recoder = dc_packing_recoder(job, f->packing, &err);
    f->item = f->recoder.scratch ? dc_task_item(task, DC_ITEM_BYTES, &err) : NULL;
    for (size_t i = f->first; f->item && i < f->end; i++) {
        size_t before = f->item->bytes.size;
        const dc_entry *at = dc_first_entry(catalog, &catalog->samples.at[i]);
        if (add_sample(f, &catalog->samples.at[i], &at, &err))
            continue;
        f->item->bytes.size = before;
        if (at->where != DC_IN_FILE)
            dc_error_prefix(&err, "%s", at->name);
        send_samples(f, i); /* ahead of the report, which may stop the run */
        dc_task_report_on(job, task, at->input, DC_ITEM_FLAW, &err);
        f->item = dc_task_item(task, DC_ITEM_BYTES, &err);
    }
    dc_entry_reader_close(&f->reader);
    dc_packing_return(f->packing, &f->recoder);
    if (f->item)
        send_samples(f, f->end);
    else
        dc_task_report(job, task, DC_ITEM_FAILURE, &err);
    free(f);
}

/* Sizes are known only once files are open, so those written so far stand in for the rest. The length of a
 * run changes no byte of a shard. */
static size_t run_length(const dc_packing *p)
{
    size_t samples = p->samples;

    if (!samples || dc_recoding_is_wanted(&p->options->recoding))
        return 1;
    size_t length = RUN_BYTES / (p->bytes / samples + 1);
    return DC_CLAMP(length, 1, LONGEST_RUN);
}

bool dc_pack_fill(dc_packing *p, dc_error *err)
{
    for (size_t first = 0, end; first < p->catalog.samples.count; first = end) {
        filler *f = dc_task_alive(p->job, p->task, err) ? malloc(sizeof *f) : NULL;
        if (!f)
            return dc_task_alive(p->job, p->task, err) && dc_fail_memory(err);
        end = first + run_length(p);
        end = DC_MIN(end, p->catalog.samples.count);
        *f = (filler){.packing = p, .first = first, .end = end};
        dc_job_spawn(p->job, fill, f);
    }
    return true;
}
