/* Warnings of what packing will do as asked, though it is seldom what was meant. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "field/unmatched.h"
#include "pack/packing.h"
#include "shard/key.h"

static void warn(const dc_packing *p, const dc_error *err)
{
    p->catalog.on_problem(p->catalog.context, NULL, true, err);
}

typedef bool field_test(const char *field, const void *context);

/* The name of the first member whose field passes, or NULL. */
static const char *find_member(const dc_packing *p, field_test *test, const void *context)
{
    for (size_t i = 0; i < p->catalog.entries.count; i++) {
        const char *name = p->catalog.entries.at[i].name, *dot = dc_end_of_key(name);
        if (!dot)
            continue;
        if (test(dot + 1, context))
            return name;
    }
    return NULL;
}

static bool is_named(const char *field, const void *name)
{
    return strcasecmp(field, name) == 0;
}

static bool is_recoded(const char *field, const void *recoding)
{
    return dc_recodes(recoding, field) || dc_transcodes(recoding, field);
}

static void advise_on_recoding(const dc_packing *p)
{
    const dc_recoding *recoding = &p->options->recoding;
    dc_unmatched unmatched = {0};
    dc_error err;

    if (dc_recoding_is_wanted(recoding) && !find_member(p, is_recoded, recoding) && !p->task->run->met) {
        dc_error_set(&err, DC_INVALID, "no member is of a kind that the options would re-encode");
        warn(p, &err);
    }
    dc_unmatched_add_rules(&unmatched, "as", &recoding->as);
    for (size_t i = 0; unmatched.names.count && i < p->catalog.entries.count; i++) {
        const char *dot = dc_end_of_key(p->catalog.entries.at[i].name);
        dc_unmatched_see(&unmatched, dot ? dot + 1 : "");
    }
    while (dc_unmatched_take(&unmatched, &err))
        warn(p, &err);
    dc_task_note_pixels(p->task, &recoding->pixels, DC_MET_PICTURE); /* the warning above speaks for all */
}

static void advise_on_nesting(const dc_packing *p)
{
    const char *first = NULL;
    size_t count = 0;
    dc_error err;

    for (size_t i = 0; i < p->catalog.entries.count; i++) {
        const dc_entry *entry = &p->catalog.entries.at[i];
        if (!entry->input->within || !dc_has_extension(entry->name, dc_shard_files.extensions))
            continue;
        if (!count++)
            first = entry->input->source.name;
    }
    if (2 * count < p->catalog.entries.count)
        return;
    dc_error_set(
        &err, DC_INVALID,
        "archives in a folder, such as %.300s, are packed as files; to take their members, name them", first);
    warn(p, &err);
}

void dc_pack_warn(const dc_packing *p)
{
    const dc_part *part = &p->shard_set.part, *old = &p->shard_set.old_part;
    dc_error err;

    if (!p->catalog.entries.count)
        return;
    const char *label = dc_pack_is_labelled(p->options) ? find_member(p, is_named, "cls") : NULL;
    if (label && !p->catalog.ungrouped) {
        dc_error_set(&err, DC_INVALID, "the labels replace the cls members, such as %.300s", label);
        warn(p, &err);
    }
    if (old->count && old->count == part->count && old->index != part->index) {
        dc_error_set(&err, DC_INVALID,
                     "this replaces the shards of --part %" PRId64 "/%" PRId64 "; give each part its own -o",
                     old->index, old->count);
        warn(p, &err);
    }
    advise_on_recoding(p);
    advise_on_nesting(p);
}
