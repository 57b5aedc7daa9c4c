/* From a catalog's members to its samples. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "pack/catalog.h"
#include "shard/key.h"

/* Where a sample stood before the members of its latest origin. */
typedef struct {
    size_t last;
    uint32_t origin;
    bool refuses; /* that origin clashed with an earlier one */
} milestone;

typedef struct {
    dc_catalog *catalog;
    dc_map samples, members; /* by key; and by name, with the field in lower case as readers have it */
    milestone *milestones;   /* for each sample */
    dc_arena folded;
} grouper;

static const char *field_of(const dc_entry *entry)
{
    return dc_end_of_key(entry->name) + 1;
}

static const char *fold(grouper *g, const dc_entry *entry)
{
    const char *field = g->catalog->ungrouped ? "" : field_of(entry);
    if (!field[strcspn(field, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return entry->name;
    char *copy = dc_arena_text(&g->folded, entry->name, strlen(entry->name));
    if (!copy)
        return NULL;
    for (char *at = copy + (field - entry->name); *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

static void complain_of_clash(const dc_catalog *c, const dc_entry *entry, const dc_entry *earlier)
{
    dc_error err;

    if (strcmp(entry->name, earlier->name) != 0)
        dc_error_set(&err, DC_INVALID, "%.200s: to a reader this is the same name as %.200s, which is kept",
                     entry->name, earlier->name);
    else if (entry->input == earlier->input)
        dc_error_set(&err, DC_INVALID, "%.300s: the name occurs twice; the first is kept", entry->name);
    else
        dc_error_set(&err, DC_INVALID, "%.200s: the name occurs twice; the one from %.200s is kept",
                     entry->name, earlier->input->name);
    c->on_problem(c->context, entry->input, false, &err);
}

/* Two inputs that share a name have two samples of one key, so the later one's other members go too: joined
 * to the first, they would describe the wrong picture. */
static bool join(grouper *g, size_t number, size_t place, const char *folded)
{
    dc_catalog *c = g->catalog;
    dc_entry *entries = c->entries.at, *entry = &entries[number];
    dc_pack_sample *sample = &c->samples.at[place];
    milestone *mark = &g->milestones[place];
    size_t earlier;

    if (mark->origin != entry->origin)
        *mark = (milestone){sample->last, entry->origin, false};
    if (mark->refuses)
        return true;
    if (entry->input->row && entry->input != entries[sample->first].input) {
        dc_error err;
        dc_error_set(&err, DC_INVALID,
                     "its key, %.200s, is also that of %.200s, which is kept; give each row its own with "
                     "--column key=COLUMN",
                     sample->key, entries[sample->first].input->name);
        c->on_problem(c->context, entry->input, false, &err);
        return mark->refuses = true;
    }
    if (dc_map_get(&g->members, folded, &earlier)) {
        complain_of_clash(c, entry, &entries[earlier]);
        if ((mark->refuses = entries[earlier].origin != entry->origin))
            entries[sample->last = mark->last].next = 0;
        return true;
    }
    sample->last = entries[sample->last].next = number;
    return dc_map_put(&g->members, folded, number);
}

static bool place_entry(grouper *g, size_t number)
{
    dc_catalog *c = g->catalog;
    const dc_entry *entry = &c->entries.at[number];
    size_t length = c->ungrouped ? strlen(entry->name) : (size_t)(field_of(entry) - 1 - entry->name), place;
    const char *folded = fold(g, entry);

    dc_buffer_clear(&c->text);
    dc_buffer_append(&c->text, entry->name, length);
    if (!folded || c->text.failed)
        return false;
    if (dc_map_get(&g->samples, dc_buffer_text(&c->text), &place))
        return join(g, number, place, folded);
    g->milestones[c->samples.count] = (milestone){number, entry->origin, false};
    const char *key = dc_arena_text(&c->names, entry->name, length);
    if (!key || !dc_map_put(&g->samples, key, c->samples.count) || !dc_map_put(&g->members, folded, number))
        return false;
    return DC_PUSH(&c->samples, (dc_pack_sample){.key = key, .first = number, .last = number});
}

/* The fields that have a dot in them. */
typedef struct {
    dc_map uses;
    size_t numbered; /* how many of them have a digit or a space before their last */
} dotted_fields;

static bool is_numbered(const char *field)
{
    return strcspn(field, "0123456789 ") < (size_t)(strrchr(field, '.') - field);
}

/* Fields such as left.jpg and 0.npy recur from sample to sample, and there are few of them. The tail of a
 * name with a dot in it, as in cat.17.jpg or "Dr. No.png", has a digit or a space, or is the only one of its
 * kind. */
static bool is_tail_of_name(const dc_catalog *c, const dotted_fields *fields, const char *field)
{
    size_t count, samples = c->samples.count;

    if (!dc_map_get(&fields->uses, field, &count))
        return false;
    return is_numbered(field) ? count < samples || fields->numbered > samples : count == 1 && samples > 1;
}

/* A member of the sample with the extension of one that has such a tail, which becomes *odd; or NULL. */
static const dc_entry *find_joined(const dc_catalog *c, const dotted_fields *fields,
                                   const dc_pack_sample *sample, const dc_entry **odd)
{
    *odd = dc_first_entry(c, sample);
    if ((*odd)->where == DC_ENCODED) /* a record says what its sample is */
        return NULL;
    while (!is_tail_of_name(c, fields, field_of(*odd)))
        if (!(*odd = dc_next_entry(c, *odd)))
            return NULL;
    for (const dc_entry *e = dc_first_entry(c, sample); e; e = dc_next_entry(c, e))
        if (e != *odd && strcasecmp(strrchr(e->name, '.'), strrchr((*odd)->name, '.')) == 0)
            return e;
    return NULL;
}

static bool warn_of_dots(dc_catalog *c)
{
    const dc_entry *one = NULL, *other = NULL;
    dotted_fields fields = {0};
    size_t joined = 0;
    bool ok = true;
    dc_error err;

    for (size_t i = 0; ok && i < c->entries.count; i++) {
        const char *field = field_of(&c->entries.at[i]);
        size_t count = 0;
        if (!strchr(field, '.'))
            continue;
        if (!dc_map_get(&fields.uses, field, &count))
            fields.numbered += is_numbered(field);
        ok = dc_map_put(&fields.uses, field, count + 1);
    }
    for (size_t i = 0; ok && fields.uses.count && i < c->samples.count; i++) {
        const dc_entry *odd, *twin = find_joined(c, &fields, &c->samples.at[i], &odd);
        if (twin && !joined++) {
            one = DC_MIN(odd, twin);
            other = DC_MAX(odd, twin);
        }
    }
    dc_map_free(&fields.uses);
    if (one) {
        dc_error_set(&err, DC_INVALID,
                     "a key ends at the first dot, so %.150s and %.150s are one sample (%zu such in all); "
                     "if they are not, rename them, or list them in a --manifest",
                     one->name, other->name, joined);
        c->on_problem(c->context, NULL, true, &err);
    }
    return ok;
}

static void drop_lost(dc_catalog *c)
{
    for (size_t i = 0; i < c->samples.count; i++)
        for (const dc_entry *e = dc_first_entry(c, &c->samples.at[i]); e; e = dc_next_entry(c, e))
            c->samples.at[i].dropped |= e->where == DC_LOST;
}

bool dc_catalog_group(dc_catalog *c, dc_error *err)
{
    if (c->bare_count) {
        dc_error_set(err, DC_INVALID, "files without an extension are left out: %.300s (%zu in all)",
                     c->first_bare, c->bare_count);
        c->on_problem(c->context, NULL, true, err);
    }
    grouper g = {.catalog = c, .milestones = malloc((c->entries.count + 1) * sizeof(milestone))};
    bool ok = g.milestones != NULL;

    for (size_t i = 0; ok && i < c->entries.count; i++)
        ok = place_entry(&g, i);
    dc_map_free(&g.samples);
    dc_map_free(&g.members);
    free(g.milestones);
    dc_arena_free(&g.folded);
    if (ok && !c->ungrouped)
        ok = warn_of_dots(c);
    drop_lost(c);
    return ok || dc_fail_memory(err);
}
